/* names.h: names at the destination. The caller frees each result. Stateless. */
#pragma once
#include "config/config.h"
#include "model/shape.h"

/* Fills in ${prefix} and, with a shape, ${pdb}, ${schema} and ${table}. In a non-CDB ${pdb} goes,
 * with the dot or underscore after it. NULL when the template names anything else. */
char *names_expand(const char *template, const char *prefix, const Shape *shape);
/* Refuses an option whose template names_expand would. An unset option passes. */
bool names_check(const Config *config, Option option, bool is_per_table, Error *err);

/* A name that Kafka accepts, made as Debezium makes it. */
char *names_sanitise_topic(const char *topic);
/* The topic that one of the topic options names, which must have passed names_check. It is
 * sanitised if it is bound for Kafka. */
char *names_own_topic(const Config *config, Option option);
