/* change.h: a change while it is being decoded, and the plan behind it. Private to decoding. */
#pragma once
#include "decode/codecs.h"

/* What a stored position is for, besides an index into the shape's columns. */
enum { SLOT_IGNORED = -1, SLOT_GUARD = -2 };

struct DecodePlan {
    const Codecs *codecs;
    const Layout *layout;
    const Shape *shape;
    const NameMap *own_names; /* for a row that carries no name map */
    int position_count;
    int row_id_column; /* in the shape, or -1 */
    bool has_fast_defaults;
    int slots[]; /* by position, from 1 */
};

enum { DECODER_CACHED_MAPS = 256, CHANGE_ALL_CLAUSES = (1 << CLAUSE_END) - 1 };

/* The text of an INSERT up to its first value, which lists positions 1 to count. */
typedef struct Opening {
    const NameMap *names; /* NULL while none is remembered */
    bool is_raw;
    int count;
    Buf text;
} Opening;

struct Decoder {
    Reader reader;
    Buf target;    /* for lob_piece_read */
    Buf assembled; /* the LOB that is being put together */
    const NameMap *maps[DECODER_CACHED_MAPS];
    Opening openings[DECODER_CACHED_MAPS]; /* by object id */
};

typedef struct Change {
    Decoder *decoder;
    const DecodePlan *plan;
    Value *before; /* NULL where the change has no such image */
    Value *after;
    bool *needs_reselect; /* NULL until a column does */
    Value guard;          /* of the before image, in hex */
    bool is_raw;
    int last_listed;     /* the highest position in a row that we mined; any after it are NULL */
    bool has_old_values; /* its WHERE names a column */
    Str row_id;          /* from its WHERE */
    Error *err;
} Change;

/* Finds what a name in the row's text stands for: an index into the shape's columns, or a SLOT. */
bool change_find_column(Change *change, const MinedRow *row, Str name, int *slot, bool *is_raw);
/* Reads a statement of the row into the images. `clauses` has a bit for each Clause to read. */
bool change_read(Change *change, const MinedRow *row, Str sql, unsigned clauses);
/* Reads all of a change's first statement, or returns false with the images partly written. */
bool change_read_quickly(Change *change, const MinedRow *row, const NameMap *names);
/* Sets a column of the after image. An unknown value marks the column as needing a reselect. */
void change_write(Change *change, size_t column, Value value);

/* Applies the LOB pieces among the rows. *has_written says whether any of them changes a value. */
bool change_apply_pieces(Change *change, Str rows, bool *has_written);
/* Fills in what the statement leaves to be understood: trailing NULLs and fast defaults. */
void change_complete_before(Change *change, bool is_delete);
void change_complete_insert(Change *change);
