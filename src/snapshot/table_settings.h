/* table_settings.h: the snapshot options that name tables. Stateless. */
#pragma once
#include "catalog/catalog.h"

/* Refuses a name or a condition that is not well formed, and warns of a table that is not captured,
 * which may yet join. */
bool table_settings_check(const Config *config, const Catalog *catalog, Error *err);
/* The table's place in cdc.snapshot.tables.order, or the place after all of them. */
size_t table_settings_rank(const Config *config, const Shape *shape);
/* The configured condition joined with another, either of which may be absent. The caller frees it.
 */
char *table_settings_filter(const Config *config, const Shape *shape, const char *condition);
