/* listing.h: every table, private synonym and editioning view that the capture user sees, and every
 * configured name, each judged alone. Any one thread; it makes its own connections. */
#pragma once
#include "base/json.h"
#include "config/config.h"

/* An array, sorted by name, that docs/console.md describes under /api/tables. `pattern` is NULL, or
 * text or a regular expression to find in the name. The caller releases the result. */
json_t *listing_report(const Config *config, const char *pattern, Error *err);
