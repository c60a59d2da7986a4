/* lob_group.h: finds where one statement's change to one row ends. LogMiner shows a row with LOBs
 * as several rows: an INSERT with empty values, pieces, then an UPDATE. They are one change, for
 * publishing and for undo. Fed a transaction's rows in order, on one thread. */
#pragma once
#include "model/mined_row.h"

/* The change that is being followed, in a transaction. Zeroed at its start. */
typedef struct LobGroup {
    uint32_t object_id;
    bool is_open;
} LobGroup;

/* Whether the row belongs to the change before it; if not, it starts the next one. Undo rows are
 * fed too: each stands alone, and ends the change before it. `has_lobs` says whether the row's
 * table stores large columns. */
bool lob_group_continues(LobGroup *group, const MinedRow *row, bool has_lobs);
