/* replay.h: runs an export of V$LOGMNR_CONTENTS through the pipeline, with no database and no
 * state. */
#pragma once
#include "base/latch.h"
#include "config/config.h"

typedef struct ReplaySettings {
    const Config *config;
    const char *export_path;
    const char *schema_path;
    const char *const *objects; /* ID=OWNER.TABLE */
    size_t object_count;
    Latch *stop;
} ReplaySettings;

bool replay_run(const ReplaySettings *settings, Error *err);
