/* report.h: what `redotap tables` and `redotap resolve` show, from today's dictionary. Each call
 * makes a connection of its own and reads no state, so it is safe on any thread. The caller
 * releases the result, which is NULL on failure. */
#pragma once
#include "base/json.h"
#include "oracle/oracle.h"

/* An array with an object for each table that the capture user sees, and for each configured name:
 * `name`, `selected` and `capturable`; `chain` and `table` for a synonym; `key` and `key_source`;
 * and `code`, `cause` and `remedy` for one that cannot be captured. */
json_t *report_tables(const Config *config, OracleClient *client, Error *err);

/* The same for these names or patterns, or for the configured ones if there are none. Each also has
 * `hops`, and `columns` with the physical column that each comes `from`. */
json_t *report_names(const Config *config, OracleClient *client, const char *const *names,
                     size_t count, Error *err);
