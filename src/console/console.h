/* console.h: the web page, its API, the metrics and the health probes, around a pipeline that runs
 * on the calling thread. */
#pragma once
#include "pipeline/run.h"

typedef struct ConsoleSettings {
    const Config *config;         /* for cdc.http.* and cdc.state.dir */
    const ConfigSources *sources; /* what the page reads, edits and starts pipelines from */
    const RunSettings *run;       /* the pipeline to run; NULL to wait until the page starts one */
    Latch *stop;
} ConsoleSettings;

/* Serves until `stop` is set, or until `run` ends, whose result it then returns. */
bool console_serve(const ConsoleSettings *settings, Error *err);
