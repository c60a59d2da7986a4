/* run.h: runs a pipeline until it is done, stopped or stuck. Every fault is met the way that a
 * crash would be: read the state again and start from it. So recovery is one path, and the one that
 * every restart exercises. One pipeline per process at a time. */
#pragma once
#include "base/latch.h"
#include "config/config.h"

typedef struct RunSettings {
    const Config *config;
    bool once;
    const char *record_dir; /* may be NULL */
    Latch *stop;
} RunSettings;

/* True when --once is done or a stop was requested. Otherwise the error is also left in the state,
 * as the last stop. */
bool run_pipeline(const RunSettings *settings, Error *err);
