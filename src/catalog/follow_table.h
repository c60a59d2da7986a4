/* follow_table.h: what committed DDL does to the captured tables. Each statement is acted on once:
 * a table remembers the last that it took in. */
#pragma once
#include "catalog/table.h"

/* Moves a table to the object that an online redefinition gave its name, taking the finding. */
bool follow_redefinition(Catalog *catalog, Table *table, Finding *finding, Scn scn, Error *err);

/* The fault of a name that is not to be followed to a new table. True when it was quarantined. */
bool follow_reincarnation(Catalog *catalog, Table *table, uint32_t object_id, Error *err);
