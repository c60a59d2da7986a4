/* stream_cursor.h: tells a step's new rows from those that earlier steps handed over.
 *
 * Every step reads its logs from their start, so it shows old rows again. Comparing addresses would
 * not do: they repeat, and they step back inside a LOB statement and for a row made of several redo
 * records. But LogMiner's order is repeatable. So the cursor keeps an anchor, the first row that
 * had the highest address so far, and the few rows that followed it. A step skips what precedes the
 * anchor in stream order, then those few, and admits all the rest whatever its address. A step that
 * fails in mid-fetch therefore needs no undoing: the next one carries on after the last whole row.
 *
 * To spare the network the query leaves out low addresses. A row that steps back belongs to an open
 * transaction and does not lie before that transaction's previous statement, so the cursor follows
 * open transactions and gives each its own floor. One thread. */
#pragma once
#include "oracle/instance.h"
#include "oracle/logminer.h"

typedef struct StreamCursor StreamCursor;

StreamCursor *stream_cursor_new(void);
void stream_cursor_free(StreamCursor *cursor);

/* Notes transactions that are open now, whose beginning may lie before the first log to be read. */
void stream_cursor_seed(StreamCursor *cursor, const OpenTransactions *open);

/* Prepares for a step's rows, and fills in the step's floors. Floors need every open transaction to
 * be known, which holds once mining has reached the moment of the seed. */
void stream_cursor_begin(StreamCursor *cursor, MiningStep *step, bool knows_all_open);
/* Removes the old rows from among packed rows. Fails on a row that makes going on unsafe, leaving
 * those before it. */
bool stream_cursor_sift(StreamCursor *cursor, Buf *rows, Error *err);

/* The log that the thread's newest row is in; 0 before any. */
uint32_t stream_cursor_sequence(const StreamCursor *cursor, uint16_t thread);
/* An earlier log that the next step must include, since a row began in it; or 0. */
uint32_t stream_cursor_wanted_sequence(const StreamCursor *cursor, uint16_t thread);
bool stream_cursor_has_open(const StreamCursor *cursor, uint16_t thread);
