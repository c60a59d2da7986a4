/* parking.h: key changes. A row moves to its new key with all that the target holds of it, the
 * values that redo leaves out included. A row that still stands on that key (see key_tracker.h)
 * waits in a temporary table until its own change arrives, or until the key is free again.
 *
 * Keys are given as whole rows. One thread at a time. */
#pragma once
#include "sink/target/target.h"

/* Moves a row from one key to another. is_displaced says that it is a parked one. */
bool parking_move(Target *target, TargetTable *table, const Value *from, const Value *to,
                  bool is_displaced, Error *err);
/* Lets the row at a key and the one that has waited longest for it change places. */
bool parking_swap(Target *target, TargetTable *table, const Value *key, Error *err);
/* Returns a parked row, if there is one, to a key that has just become free. */
bool parking_restore(Target *target, TargetTable *table, const Value *key, Error *err);
bool parking_discard(Target *target, TargetTable *table, const Value *key, Error *err);
/* At the end of a source transaction. */
bool parking_clear(Target *target, Error *err);
