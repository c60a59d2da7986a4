/* debezium_import.h: turns a Debezium Oracle connector's settings into ours, keeping its topics and
 * record shapes. Every setting is either carried over or listed. References such as ${env:NAME}
 * are passed on and never read. One thread. */
#pragma once
#include "base/arena.h"
#include "config/config.h"

/* A setting that was not carried over, or one that the connector left to its worker. */
typedef struct ImportRemark {
    const char *key;
    const char *reason;
    /* Going on without it would publish hidden data, or records of another shape. */
    bool blocks;
} ImportRemark;

typedef struct DebeziumImport {
    Arena arena;
    VEC(ConfigPair) options; /* with whole keys */
    VEC(ImportRemark) remarks;
} DebeziumImport;

/* Reads Connect's JSON or a properties file into a zeroed result. */
bool debezium_import_read(const char *path, DebeziumImport *result, Error *err);
void debezium_import_free(DebeziumImport *result);
