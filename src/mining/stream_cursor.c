#include "mining/stream_cursor.h"

#include "base/map.h"

/* Enough of a row to know it again. */
typedef struct Print {
    RedoAddress address;
    uint64_t slot;
    uint32_t object_id;
    uint8_t operation;
    bool is_undo;
} Print;

typedef struct ThreadStream {
    uint16_t thread;
    VEC(Print) tail; /* the anchor, then each row admitted since */
    bool is_past_anchor;
    size_t replayed; /* how much of the tail this step has shown again */
    size_t old_count;
    uint32_t first_sequence;  /* of this step's logs */
    uint32_t wanted_sequence; /* the next step must go back to this log */
    uint32_t lost_sequence;   /* or could not */
} ThreadStream;

/* The latest transaction in an undo slot. */
typedef struct Slot {
    bool is_open;
    uint16_t thread; /* 0 until one of its rows is seen */
    uint32_t xid_sequence;
    RedoAddress statement;
    Scn scn; /* of its latest row */
} Slot;

struct StreamCursor {
    VEC(ThreadStream) threads;
    IntMap slots;
    Arena arena;
    VEC(TransactionFloor) floors;
};

StreamCursor *stream_cursor_new(void)
{
    return mem_new(sizeof(StreamCursor));
}

void stream_cursor_free(StreamCursor *cursor)
{
    if (!cursor)
        return;
    for (size_t i = 0; i < cursor->threads.count; i++)
        VEC_FREE(cursor->threads.items[i].tail);
    VEC_FREE(cursor->threads);
    VEC_FREE(cursor->floors);
    intmap_free(&cursor->slots);
    arena_free(&cursor->arena);
    free(cursor);
}

static ThreadStream *find_thread(const StreamCursor *cursor, uint16_t thread)
{
    for (size_t i = 0; i < cursor->threads.count; i++)
        if (cursor->threads.items[i].thread == thread)
            return &cursor->threads.items[i];
    return NULL;
}

static Slot *slot_of(StreamCursor *cursor, Xid xid)
{
    Slot *slot = intmap_get(&cursor->slots, xid_slot_key(xid));
    if (!slot) {
        slot = arena_new(&cursor->arena, sizeof *slot);
        intmap_put(&cursor->slots, xid_slot_key(xid), slot);
    }
    return slot;
}

void stream_cursor_seed(StreamCursor *cursor, const OpenTransactions *open)
{
    for (size_t i = 0; i < open->count; i++)
        *slot_of(cursor, open->items[i].xid) =
            (Slot){.is_open = true, .xid_sequence = open->items[i].xid.sequence};
}

static bool is_open_on(const Slot *slot, uint16_t thread)
{
    return slot->is_open && (slot->thread == thread || slot->thread == 0);
}

static int compare_floors(const void *a, const void *b)
{
    return redo_address_compare(((const TransactionFloor *)a)->address,
                                ((const TransactionFloor *)b)->address);
}

static void add_floor(StreamCursor *cursor, const ThreadStream *stream, MiningStep *step)
{
    RedoAddress anchor = stream->tail.items[0].address;
    cursor->floors.count = 0;
    size_t at = 0;
    for (const MapSlot *entry; (entry = intmap_next(&cursor->slots, &at));) {
        const Slot *slot = entry->value;
        if (is_open_on(slot, stream->thread) && redo_address_compare(slot->statement, anchor) < 0)
            VEC_PUSH(cursor->floors, (TransactionFloor){slot->xid_sequence, slot->statement});
    }
    ThreadFloor floor = {.thread = stream->thread, .address = anchor, .anchor = anchor};
    if (cursor->floors.count) {
        qsort(cursor->floors.items, cursor->floors.count, sizeof(TransactionFloor), compare_floors);
        /* An undo row that lacks its XID's sequence may be of any of them. */
        VEC_PUSH(cursor->floors, (TransactionFloor){0});
        memmove(cursor->floors.items + 1, cursor->floors.items,
                (cursor->floors.count - 1) * sizeof(TransactionFloor));
        cursor->floors.items[0].xid_sequence = XID_PARTIAL;
        floor.transaction_count = MIN(cursor->floors.count, LOGMINER_MAX_FLOORS);
        memcpy(floor.transactions, cursor->floors.items,
               floor.transaction_count * sizeof(TransactionFloor));
    }
    if (cursor->floors.count > LOGMINER_MAX_FLOORS)
        floor.address = cursor->floors.items[LOGMINER_MAX_FLOORS].address;
    VEC_PUSH(step->floors, floor);
}

static ThreadStream *stream_of(StreamCursor *cursor, uint16_t thread)
{
    if (!find_thread(cursor, thread))
        VEC_PUSH(cursor->threads, (ThreadStream){.thread = thread});
    return find_thread(cursor, thread);
}

void stream_cursor_begin(StreamCursor *cursor, MiningStep *step, bool knows_all_open)
{
    for (size_t i = 0; i < cursor->threads.count; i++) {
        ThreadStream *stream = &cursor->threads.items[i];
        stream->replayed = stream->first_sequence = 0;
        stream->old_count = stream->tail.count;
        stream->is_past_anchor = false;
    }
    step->floors.count = 0;
    for (size_t i = 0; i < step->logs.count; i++) {
        const RedoLog *log = &step->logs.items[i];
        if (i && log[-1].thread == log->thread)
            continue;
        ThreadStream *stream = stream_of(cursor, log->thread);
        stream->first_sequence = log->sequence;
        if (stream->wanted_sequence && stream->wanted_sequence < log->sequence)
            stream->lost_sequence = stream->wanted_sequence;
        stream->wanted_sequence = 0;
        if (stream->tail.count == 0)
            continue;
        /* Given only a range, Oracle also picks this thread's older logs that reach into it. */
        bool shows_older = step->by_range && log->first_scn > step->start_scn;
        stream->is_past_anchor =
            stream->tail.items[0].address.sequence < log->sequence && !shows_older;
        if (!stream->is_past_anchor && knows_all_open)
            add_floor(cursor, stream, step);
    }
}

static bool was_in_tail(ThreadStream *stream, const Print *print)
{
    /* The search may jump ahead, as a filter that has grown since hides some rows. */
    for (size_t i = stream->replayed; i < stream->old_count; i++) {
        const Print *old = &stream->tail.items[i];
        if (redo_address_compare(old->address, print->address) == 0 && old->slot == print->slot &&
            old->object_id == print->object_id && old->operation == print->operation &&
            old->is_undo == print->is_undo) {
            stream->replayed = i + 1;
            return true;
        }
    }
    return false;
}

static Print print_of(const MinedRow *row)
{
    return (Print){row->address, xid_slot_key(row->xid), row->object_id, row->operation,
                   row->is_undo};
}

static int compare_with_anchor(const ThreadStream *stream, const MinedRow *row)
{
    return stream->tail.count ? redo_address_compare(row->address, stream->tail.items[0].address)
                              : 1;
}

static bool is_new(ThreadStream *stream, const MinedRow *row)
{
    int order = compare_with_anchor(stream, row);
    stream->is_past_anchor |= order >= 0;
    if (order > 0)
        return true;
    Print print = print_of(row);
    return stream->is_past_anchor && !was_in_tail(stream, &print);
}

static void admit(ThreadStream *stream, const MinedRow *row)
{
    if (compare_with_anchor(stream, row) > 0)
        stream->tail.count = stream->old_count = stream->replayed = 0;
    VEC_PUSH(stream->tail, print_of(row));
}

/* A row with no thread comes again in every step, when its undo slot may have a new holder. */
static bool ends_earlier_holder(StreamCursor *cursor, const MinedRow *row)
{
    bool is_end = row->operation == OP_COMMIT || row->operation == OP_ROLLBACK;
    return is_end && row->scn < slot_of(cursor, row->xid)->scn;
}

static void follow_transaction(StreamCursor *cursor, const MinedRow *row)
{
    Slot *slot = slot_of(cursor, row->xid);
    if (row->operation == OP_COMMIT || row->operation == OP_ROLLBACK) {
        slot->is_open = false;
        return;
    }
    if (!slot->is_open || row->operation == OP_START || mined_row_is_dml(row))
        slot->statement = row->address;
    if (row->xid.sequence != XID_PARTIAL)
        slot->xid_sequence = row->xid.sequence;
    slot->thread = row->thread;
    slot->scn = row->scn;
    slot->is_open = true;
}

static bool check_row(const MinedRow *row, Error *err)
{
    enum { STATUS_CORRUPT_BLOCK = 4, STATUS_HOLE = 1291 };
    if (row->operation == OP_MISSING_SCN || row->status == STATUS_HOLE)
        return error_set(err, ERR_LOG_GAP, "LogMiner reports missing redo at SCN %" PRIu64,
                         row->scn);
    if (row->status == STATUS_CORRUPT_BLOCK)
        return error_set(err, ERR_CORRUPTION, "LogMiner reports a corrupt block at SCN %" PRIu64,
                         row->scn);
    bool has_place = row->address.sequence && row->thread;
    if (!has_place && (mined_row_is_dml(row) || row->operation == OP_DDL))
        return error_set(err, ERR_CORRUPTION,
                         "a change at SCN %" PRIu64 " of transaction " XID_FORMAT
                         " has no redo address, so it cannot be placed in order",
                         row->scn, XID_ARG(row->xid));
    return true;
}

/* A row that began in a log before the step's reads as unsupported until that log is added. */
static bool check_uncut(ThreadStream *stream, const MinedRow *row, Error *err)
{
    uint32_t sequence = row->address.sequence;
    if (row->operation != OP_UNSUPPORTED || sequence >= stream->first_sequence ||
        sequence <= stream->lost_sequence)
        return true;
    stream->wanted_sequence = sequence;
    return error_set(err, ERR_MINING_STEP_RETRY,
                     "a row at SCN %" PRIu64 " began in log %u of thread %u", row->scn, sequence,
                     row->thread);
}

bool stream_cursor_sift(StreamCursor *cursor, Buf *rows, Error *err)
{
    Str rest = buf_str(rows);
    rows->len = 0;
    for (MinedRow *row; (row = mined_row_next(&rest));) {
        if (!check_row(row, err))
            return false;
        /* The COMMIT of an empty transaction can lack a thread, and a ROLLBACK an address. Neither
         * may become the anchor. */
        ThreadStream *stream = row->thread ? stream_of(cursor, row->thread) : NULL;
        if (stream && (row->address.sequence || stream->tail.count)) {
            if (!is_new(stream, row))
                continue;
            if (!check_uncut(stream, row, err))
                return false;
            admit(stream, row);
        } else if (ends_earlier_holder(cursor, row)) {
            continue;
        }
        follow_transaction(cursor, row);
        size_t size = row->size;
        if ((char *)row != rows->ptr + rows->len)
            memmove(rows->ptr + rows->len, row, size);
        rows->len += size;
    }
    return true;
}

uint32_t stream_cursor_sequence(const StreamCursor *cursor, uint16_t thread)
{
    const ThreadStream *stream = find_thread(cursor, thread);
    return stream && stream->tail.count ? stream->tail.items[0].address.sequence : 0;
}

bool stream_cursor_has_open(const StreamCursor *cursor, uint16_t thread)
{
    size_t at = 0;
    for (const MapSlot *entry; (entry = intmap_next(&cursor->slots, &at));)
        if (is_open_on(entry->value, thread))
            return true;
    return false;
}

uint32_t stream_cursor_wanted_sequence(const StreamCursor *cursor, uint16_t thread)
{
    const ThreadStream *stream = find_thread(cursor, thread);
    return stream ? stream->wanted_sequence : 0;
}
