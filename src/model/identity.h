/* identity.h: tells whether a database is still the one that a position was taken in. After a
 * clone, a RESETLOGS or a PDB refresh, SCNs and log sequences repeat with other contents. */
#pragma once
#include "base/error.h"
#include "base/json.h"
#include "model/database.h"

/* The database's identity and those of its captured PDBs. The caller releases it. */
json_t *identity_of(const Database *database);
/* Fails with ERR_REINCARNATED, saying what changed. A PDB that only one side has is not compared.
 */
bool identity_check(const json_t *stored, const Database *database, Error *err);
