/* progress.h: how far the stream has come, and from that the position that a restart would need.
 * It also holds the commits that wait for other redo threads. Main thread. */
#pragma once
#include "mining/mined_batch.h"
#include "txn/txn_store.h"

/* A COMMIT row, in its thread's order. */
typedef struct HeldCommit {
    Txn *txn; /* NULL when it has nothing to deliver */
    Xid xid;
    uint16_t thread;
    Scn scn;
    int64_t time;
    RedoAddress address;
    LogMark mark; /* the log that the row is in */
} HeldCommit;

typedef struct HeldThread {
    uint16_t thread;
    VEC(HeldCommit) commits;
    size_t first; /* those before it are delivered */
} HeldThread;

typedef struct Progress {
    TxnStore *store;
    /* Its marks are the logs that mining is in; progress_stamp moves them back to what is open. */
    Position position;
    bool has_marks;
    Scn void_from_scn; /* rows from here on may be missing from journals; 0 for none */
    VEC(HeldThread) held;
} Progress;

/* Takes over the store, and copies the position. */
void progress_init(Progress *progress, TxnStore *store, const Position *position);
void progress_free(Progress *progress);

/* Takes in where the miner stands after a batch, once its rows are buffered. */
void progress_follow(Progress *progress, const MinedBatch *batch);
/* The log that a row of the batch being buffered is in. */
LogMark progress_mark_of(const MinedBatch *batch, const MinedRow *row);

/* Whether a commit was delivered before, or precedes the start. */
bool progress_is_behind(Progress *progress, const HeldCommit *commit);
void progress_hold(Progress *progress, const HeldCommit *commit);
/* The next commit at or below a merge point: lowest SCN first, and never out of its own thread's
 * order. It stays held until progress_pass. */
const HeldCommit *progress_next_held(const Progress *progress, Scn through);
/* Moves the position past a commit, held or not. */
void progress_pass(Progress *progress, const HeldCommit *commit);
/* The miner's watermark, or less while a held commit lies under it. */
Scn progress_safe_watermark(const Progress *progress, Scn mined);

/* Writes the position to store, were all that has been published so far committed. */
void progress_stamp(const Progress *progress, Position *position);
