/* key_tracker.h: finds passing key collisions. Oracle checks a key when the statement ends, so
 * `SET id = id + 1` moves row A onto key 2 while row B still holds it, and only then moves B on. A
 * consumer that took B's departure for "delete key 2" would lose A.
 *
 * The tracker remembers, for one transaction, which row last arrived at each key. It tells rows
 * apart by ROWID or, where redo gives none, by their values. Beyond a few megabytes it keeps them
 * in a temporary file. One thread at a time. */
#pragma once
#include "base/error.h"
#include "model/record.h"

typedef struct KeyTracker KeyTracker;

KeyTracker *key_tracker_new(void);
void key_tracker_free(KeyTracker *tracker);

/* Forgets everything, at the start of a transaction. */
void key_tracker_reset(KeyTracker *tracker);
/* Takes each insert, update and delete in order. *is_displaced says that another row has arrived at
 * the key that this row had before the change. */
bool key_tracker_note(KeyTracker *tracker, const Record *record, bool *is_displaced, Error *err);
