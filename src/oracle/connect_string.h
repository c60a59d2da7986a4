/* connect_string.h: the connect string that the cdc.database.* options describe. */
#pragma once
#include "config/config.h"

/* The caller frees the result. NULL when the options are incomplete or contradict each other. */
char *connect_string_build(const Config *config, Error *err);
