/* offline.h: the catalog of a replay. The schema file gives templates, since it may leave out
 * owners and knows no PDBs; a table is made from one when the export first mentions it. Without an
 * offline catalog, these do nothing. */
#pragma once
#include "catalog/private.h"

void offline_free(Offline *offline);
/* Whether the schema file has a table of that name. */
bool offline_lists(const Catalog *catalog, ObjectName name);
/* Makes the table, if it is listed and was never made. */
bool offline_meet(Catalog *catalog, Scope *scope, ObjectName name, Error *err);
/* Tables are told apart by ids of our own, as an export need not hold Oracle's. */
uint32_t offline_next_id(Catalog *catalog);
/* Named rows are taken to bear the names of the table's newest layout. */
void offline_name_columns(Catalog *catalog, Table *table);
