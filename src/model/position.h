/* position.h: where delivery stands in the redo, and so where a restart resumes.
 *
 * The cursor is a redo address, never an SCN: many rows share an SCN, and late redo reaches the log
 * with old ones. A restart mines each thread from the start of the log that holds its oldest open
 * row, and drops every commit at or before the last one delivered. */
#pragma once
#include "base/error.h"
#include "base/json.h"
#include "model/database.h"

/* The start of a log. */
typedef struct LogMark {
    uint32_t sequence;
    Scn first_scn; /* 0 when not known */
    bool overlaps; /* a row may span from the log before, so add that too if it is at hand */
} LogMark;

typedef struct ThreadPosition {
    uint16_t thread;
    LogMark resume;     /* with the journals */
    LogMark full;       /* without them */
    RedoAddress commit; /* the last one delivered */
} ThreadPosition;

typedef enum NoteKind {
    NOTE_OPEN,      /* one of the oldest, for status alone */
    NOTE_JOURNALED, /* its rows up to `resume` are in a local file */
    NOTE_EXCLUDED,  /* its user is excluded, which later redo does not show */
    NOTE_UNPROVEN,  /* open at the first start, since an unknown time: its START must be seen */
    NOTE_PROVEN,    /* its START was seen, in a log that a restart does not read */
    NOTE_RELEASED,  /* dropped as unknown to the database: its commit would be a stop */
} NoteKind;

/* What a restart must know of one transaction. */
typedef struct TxnNote {
    NoteKind kind;
    Xid xid;
    uint16_t thread;
    char user[NAME_SIZE];
    Scn first_scn;
    int64_t first_time;
    uint64_t row_count;
    bool saw_start;
    LogMark resume;
    LogMark full;
    uint64_t token; /* names its journal, which no other attempt or machine can mistake */
    uint64_t journal_bytes;
    Scn journal_scn; /* the highest in its journal */
} TxnNote;

typedef struct Position {
    Scn start_scn;  /* commits through this were never ours to deliver */
    Scn watermark;  /* every commit through this is delivered */
    Scn commit_scn; /* the highest of a commit with records; some may lie beyond the watermark */
    int64_t time;   /* of the redo that delivery has reached */
    VEC(ThreadPosition) threads;
    VEC(TxnNote) notes;
    Xid partial_xid; /* a transaction of which the first partial_count changes are out */
    uint64_t partial_count;
    /* Mining must first go back to the logs that hold rewind_scn, and rewind_logs more. */
    Scn rewind_scn;
    uint32_t rewind_logs;
    /* Which transactions were open at a start SCN in the past cannot be known, so each that commits
     * through this SCN must be seen from its START. */
    Scn prove_until_scn;
    bool has_looked_back;
} Position;

/* `to` is empty or holds a position, whose memory is reused. */
void position_copy(Position *to, const Position *from);
void position_free(Position *position);

/* Adds the thread if it is new. The result is valid until another is added. */
ThreadPosition *position_thread(Position *position, uint16_t thread);
/* Makes a restart mine a transaction again from its first row if its journal reaches from_scn. The
 * others are kept, as their logs may be gone. */
void position_void_journals(Position *position, Scn from_scn);
/* Lowers *mark to other, if that is earlier. A sequence of 0 means no mark. */
void log_mark_lower(LogMark *mark, LogMark other);

json_t *position_to_json(const Position *position);
bool position_from_json(const json_t *json, Position *position, Error *err);
