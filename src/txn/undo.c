#include "txn/undo.h"

#include "decode/lob_group.h"

/* Past this many undo rows without a partner, the outcome is a stop whatever follows. */
enum { MOST_WAITING = 1024 };

typedef struct Pairing {
    TxnReader ahead;
    TxnReader behind;
    uint64_t row_count;
    uint64_t *dead;
    uint64_t *follows;       /* a bit for each row that continues the change before it */
    uint64_t *seams;         /* and for each of those that might as well begin a statement */
    bool is_ambiguous;       /* the newest waiting undo row met a seam */
    uint64_t top;            /* no row from here up to the current one survives */
    VEC(MinedRow *) waiting; /* headers of undo rows that may have come before their partner */
} Pairing;

static bool has_bit(const uint64_t *bits, uint64_t index)
{
    return bits[index / 64] >> (index % 64) & 1;
}

static void set_bit(uint64_t *bits, uint64_t index)
{
    bits[index / 64] |= (uint64_t)1 << (index % 64);
}

/* Moves *index down to the nearest surviving row below it. */
static bool find_survivor(const Pairing *pairing, uint64_t *index)
{
    while (*index) {
        if (*index % 64 == 0 && pairing->dead[*index / 64 - 1] == UINT64_MAX)
            *index -= 64;
        else if (!has_bit(pairing->dead, --*index))
            return true;
    }
    return false;
}

static bool is_same_row(const MinedRow *undo, const MinedRow *row)
{
    return undo->object_id == row->object_id &&
           (redo_row_id_is_placeholder(undo->row_id) || redo_row_id_is_placeholder(row->row_id) ||
            memcmp(undo->row_id, row->row_id, ROW_ID_LENGTH) == 0);
}

static bool is_inverse(const MinedRow *undo, const MinedRow *row)
{
    if (undo->operation == OP_UNSUPPORTED || row->operation == OP_UNSUPPORTED)
        return undo->operation == row->operation;
    if (undo->operation == OP_UPDATE)
        return row->operation == OP_UPDATE || mined_row_is_lob_piece(row);
    return row->operation == (undo->operation == OP_INSERT ? OP_DELETE : OP_INSERT);
}

/* Examines the change whose last surviving row is at *index, kills it if the undo row is its
 * partner, and leaves *index at its first row. */
static bool try_change(Pairing *pairing, const MinedRow *undo, uint64_t *index, bool *paired,
                       Error *err)
{
    uint64_t last = *index;
    bool same_row = true;
    bool ends_in_update = false;
    bool has_seam = false;
    const MinedRow *row;
    for (;;) {
        if (!(row = txn_reader_at(&pairing->behind, *index, err)))
            return false;
        same_row &= row->operation == OP_INTERNAL || is_same_row(undo, row);
        has_seam |= has_bit(pairing->seams, *index);
        ends_in_update |= *index == last && row->operation == OP_UPDATE;
        if (!has_bit(pairing->follows, *index) || !find_survivor(pairing, index))
            break;
    }
    *paired = same_row && is_inverse(undo, row);
    pairing->is_ambiguous = *paired && has_seam;
    /* An UPDATE that looked like the end of a LOB insert was a statement of its own. */
    if (same_row && !*paired && ends_in_update && undo->operation == OP_UPDATE) {
        *paired = true;
        *index = last;
    }
    for (uint64_t i = *index; *paired && i <= last; i++)
        set_bit(pairing->dead, i);
    return true;
}

/* Whether the row after an undo row is its partner, and whether it was surely written first. */
static bool look_ahead(Pairing *pairing, const MinedRow *undo, uint64_t index, bool *fits,
                       bool *is_older, Error *err)
{
    *fits = *is_older = false;
    if (index + 1 == pairing->row_count)
        return true;
    const MinedRow *next = txn_reader_at(&pairing->ahead, index + 1, err);
    if (!next)
        return false;
    *fits = !next->is_undo && is_same_row(undo, next) && is_inverse(undo, next);
    *is_older =
        *fits && (redo_address_compare(next->address, undo->address) < 0 || next->scn < undo->scn);
    return true;
}

static bool take_undo(Pairing *pairing, const MinedRow *undo, uint64_t index, Error *err)
{
    bool next_fits;
    bool next_is_older;
    bool paired = false;
    if (!look_ahead(pairing, undo, index, &next_fits, &next_is_older, err))
        return false;
    uint64_t at = pairing->top;
    for (bool is_top = true; !paired && !next_is_older && (is_top || !next_fits); is_top = false) {
        if (!find_survivor(pairing, &at))
            break;
        if (!try_change(pairing, undo, &at, &paired, err))
            return false;
        if (paired && is_top)
            pairing->top = at;
    }
    if (!paired || pairing->is_ambiguous)
        VEC_PUSH(pairing->waiting, memcpy(mem_new(sizeof *undo), undo, sizeof *undo));
    return true;
}

/* Whether an undo row that came early cancels this change. */
static bool was_undone_early(Pairing *pairing, const MinedRow *row)
{
    for (size_t i = 0; i < pairing->waiting.count; i++) {
        MinedRow *undo = pairing->waiting.items[i];
        if (is_same_row(undo, row) && is_inverse(undo, row)) {
            free(undo);
            pairing->waiting.items[i] = pairing->waiting.items[--pairing->waiting.count];
            return true;
        }
    }
    return false;
}

static bool pair_all(Pairing *pairing, RowJudge *judge, void *context, Error *err)
{
    LobGroup group = {0};
    bool is_cancelled = false;
    for (uint64_t i = 0;
         i < pairing->row_count && pairing->waiting.count < MOST_WAITING && !pairing->is_ambiguous;
         i++) {
        RowClass row_class;
        const MinedRow *row = txn_reader_at(&pairing->ahead, i, err);
        if (!row || !judge(context, row, &row_class, err))
            return false;
        if (row_class == ROW_IGNORED) {
            set_bit(pairing->dead, i);
            continue;
        }
        size_t columns_before = group.column_count;
        bool follows = lob_group_continues(&group, row, row_class == ROW_OF_LOB_TABLE);
        if (row->is_undo || (!follows && row->operation == OP_INTERNAL)) {
            MinedRow undo = *row;
            set_bit(pairing->dead, i);
            /* A statement's change to a row has one undo row of these kinds; pieces add nothing. */
            if (undo.is_undo && (mined_row_is_dml(&undo) || undo.operation == OP_UNSUPPORTED) &&
                !take_undo(pairing, &undo, i, err))
                return false;
            continue;
        }
        /* Writes to two LOBs of a row look the same whether one statement made them or two. */
        if (follows && !group.operation && columns_before && group.column_count > columns_before)
            set_bit(pairing->seams, i);
        if (follows)
            set_bit(pairing->follows, i);
        else
            is_cancelled = was_undone_early(pairing, row);
        if (is_cancelled)
            set_bit(pairing->dead, i);
        else
            pairing->top = i + 1;
    }
    return true;
}

bool undo_pair(const Txn *txn, RowJudge *judge, void *context, Undone *undone, Error *err)
{
    size_t bitmap_bytes = (txn->note.row_count / 64 + 1) * sizeof(uint64_t);
    Pairing pairing = {
        .row_count = txn->note.row_count,
        .dead = mem_new(bitmap_bytes),
        .follows = mem_new(bitmap_bytes),
        .seams = mem_new(bitmap_bytes),
    };
    txn_reader_open(&pairing.ahead, txn);
    txn_reader_open(&pairing.behind, txn);
    bool ok = pair_all(&pairing, judge, context, err);

    undone->dead = pairing.dead;
    undone->is_ambiguous = pairing.is_ambiguous;
    undone->has_orphan = pairing.waiting.count > 0;
    if (undone->has_orphan)
        memcpy(&undone->orphan, pairing.waiting.items[pairing.waiting.count - 1], sizeof(MinedRow));
    for (size_t i = 0; i < pairing.waiting.count; i++)
        free(pairing.waiting.items[i]);
    VEC_FREE(pairing.waiting);
    free(pairing.follows);
    free(pairing.seams);
    txn_reader_free(&pairing.ahead);
    txn_reader_free(&pairing.behind);
    return ok;
}
