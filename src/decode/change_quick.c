/* The short way through a statement, for the exact spelling that our mining sessions get. It reads
 * names and the common values in one pass, and gives up at anything else, faults included: then
 * change_read starts over, so this file decides speed and never the outcome. */
#include "decode/bytes.h"
#include "decode/change.h"

#define INLINE static inline __attribute__((always_inline))

INLINE const char *keep(const char *start, const char *quote, Value *out)
{
    *out = (Value){start, (uint32_t)(quote - start), VALUE_PRESENT, true};
    return quote + 1;
}

/* Each reader starts just inside the quote, and returns the end of the literal or NULL. */
INLINE const char *read_text(const char *at, const char *end, Value *out)
{
    const char *quote = bytes_skip_plain(at, end, '\'');
    if (quote == at || end - quote < 2 || quote[0] != '\'' || quote[1] == '\'')
        return NULL;
    return keep(at, quote, out);
}

INLINE const char *read_number(const char *at, const char *end, Value *out)
{
    if (end - at < 18)
        return NULL;
    unsigned others = bytes_non_digits(at) | 3U << 16;
    const char *stop = at + __builtin_ctz(others);
    if (stop == at || (*at == '0' && stop > at + 1))
        return NULL;
    if (*stop == '.') {
        stop = at + __builtin_ctz(others & (others - 1));
        if (stop[-1] == '0' || stop[-1] == '.')
            return NULL;
    }
    return stop < at + 16 && stop[0] == '\'' && stop[1] != '\'' ? keep(at, stop, out) : NULL;
}

/* Two digits, as a number that compares like them. */
INLINE unsigned pair_at(const char *at)
{
    return bytes_u16((const unsigned char *)at) & 0x0F0F;
}

/* " 2026-03-29 01:30:00.120000000" is canonical but for its blanks and its zeros. */
INLINE const char *read_datetime(const char *at, const char *end, Str closing, Arena *arena,
                                 Value *out)
{
    enum { SECONDS_END = 19, SEPARATORS = 1 << 4 | 1 << 7 | 1 << 10 | 1 << 13, ROOM = 32 };
    at += at < end && *at == ' ';
    if (end - at < 2 * 16 || bytes_non_digits(at) != SEPARATORS || at[4] != '-' || at[7] != '-' ||
        at[10] != ' ' || at[13] != ':' || at[16] != ':')
        return NULL;
    unsigned others = bytes_non_digits(at + 16) | 1U << 16;
    const char *stop = at + SECONDS_END;
    if ((others & 0xF) != 9 || pair_at(at + 5) - 1 >= 0x102 || pair_at(at + 8) - 1 >= 0x301 ||
        pair_at(at + 11) > 0x203 || at[14] > '5' || at[17] > '5')
        return NULL;
    size_t length = SECONDS_END;
    if (*stop == '.') {
        stop = at + 16 + __builtin_ctz(others & ~0xFU);
        if (stop - at > SECONDS_END + 10)
            return NULL;
        for (length = (size_t)(stop - at); at[length - 1] == '0';)
            length--;
        length -= at[length - 1] == '.';
    }
    char *text = memcpy(arena_alloc(arena, ROOM), at, ROOM);
    text[10] = 'T';
    *out = (Value){text, (uint32_t)length, VALUE_PRESENT, true};
    return bytes_after(stop, end, closing);
}

INLINE const char *read_common(const char *at, const char *end, ColumnType type, Arena *arena,
                               Value *out)
{
    const char *next;
    if (at < end && *at == '\'') {
        if (type == TYPE_VARCHAR2 || type == TYPE_CHAR)
            return read_text(at + 1, end, out);
        return type == TYPE_NUMBER ? read_number(at + 1, end, out) : NULL;
    }
    if (type == TYPE_DATE && (next = bytes_after(at, end, STR("TO_DATE('"))))
        return read_datetime(next, end, STR("', 'SYYYY-MM-DD HH24:MI:SS')"), arena, out);
    if (type == TYPE_TIMESTAMP && (next = bytes_after(at, end, STR("TO_TIMESTAMP('"))))
        return read_datetime(next, end, STR("')"), arena, out);
    *out = (Value){.state = VALUE_NULL};
    return bytes_after(at, end, STR("NULL"));
}

/* With no column, only passes the literal. */
static const char *read_other(Change *change, const char *at, const char *end, const Column *column,
                              bool is_raw, Value *out)
{
    Reader *reader = &change->decoder->reader;
    const char *hex = is_raw && column ? bytes_after(at, end, STR("HEXTORAW('")) : NULL;
    if (hex) {
        at = bytes_find(hex, end, '\'');
        at = codec_raw(reader, column, (Str){hex, (size_t)(at - hex)}, out)
                 ? bytes_after(at, end, STR("')"))
                 : NULL;
        return out->state == VALUE_UNKNOWN ? NULL : at;
    }
    Str rest = {at, (size_t)(end - at)};
    Literal literal;
    if (!literal_take(&rest, &literal))
        return NULL;
    if (column && ((is_raw && literal.kind == LITERAL_HEX) ||
                   !codec_named(reader, column, &literal, out) || out->state == VALUE_UNKNOWN))
        return NULL;
    return rest.ptr;
}

INLINE const char *read_value(Change *change, const char *at, const char *end, int slot,
                              bool is_raw, Value *image)
{
    if (slot < 0)
        return read_other(change, at, end, NULL, is_raw, NULL);
    const Column *column = &change->plan->shape->columns[slot];
    const char *next =
        read_common(at, end, column->type, change->decoder->reader.arena, &image[slot]);
    return next ? next : read_other(change, at, end, column, is_raw, &image[slot]);
}

INLINE bool is_end(const char *at, const char *end)
{
    return at && (at == end || (at + 1 == end && *at == ';'));
}

/* Every INSERT into a table starts with the same text. One that lists the stored columns from the
 * first, without a gap, is remembered whole. */
static bool learn_opening(Opening *opening, const NameMap *names, Str sql, bool is_raw)
{
    Statement statement;
    Term term;
    opening->names = NULL;
    if (!statement_open(&statement, sql) || statement.verb != VERB_INSERT)
        return false;
    opening->text.len = 0;
    buf_add_bytes(&opening->text, sql.ptr, (size_t)(statement.at - sql.ptr));
    for (opening->count = 0; statement_next(&statement, &term);)
        if (++opening->count !=
            (is_raw ? statement_raw_position(term.name) : name_map_position(names, term.name)))
            return false;
    opening->names = statement.fault ? NULL : names;
    opening->is_raw = is_raw;
    return !statement.fault;
}

static bool read_insert(Change *change, const MinedRow *row, const NameMap *names, bool is_raw)
{
    Str sql = mined_row_sql(row);
    Opening *opening = &change->decoder->openings[row->object_id % DECODER_CACHED_MAPS];
    bool is_known = opening->names == names && opening->is_raw == is_raw &&
                    str_starts_with(sql, buf_str(&opening->text));
    if ((!is_known && !learn_opening(opening, names, sql, is_raw)) ||
        opening->count > change->plan->position_count)
        return false;
    const char *at = sql.ptr + opening->text.len;
    const char *end = sql.ptr + sql.len;
    for (int position = 1; position <= opening->count; position++) {
        at = read_value(change, at, end, change->plan->slots[position], is_raw, change->after);
        if (!at || at == end || *at++ != (position < opening->count ? ',' : ')'))
            return false;
    }
    change->last_listed = row->names ? opening->count : 0;
    return is_end(at, end);
}

/* Reads "NAME", which is most likely the column after the last. */
INLINE const char *read_position(const char *at, const char *end, const NameMap *names, bool is_raw,
                                 int *position)
{
    if (at == end || *at++ != '"')
        return NULL;
    if (!is_raw && (size_t)*position < names->count) {
        Str next = names->names[*position];
        if (next.len && (size_t)(end - at) > next.len && at[next.len] == '"' &&
            bytes_equal((Str){at, next.len}, next)) {
            ++*position;
            return at + next.len + 1;
        }
    }
    Str name = {at, (size_t)(bytes_find(at, end, '"') - at)};
    *position = is_raw ? statement_raw_position(name) : name_map_position(names, name);
    return *position && at + name.len < end ? at + name.len + 1 : NULL;
}

/* Reads SET or WHERE, and returns where it stops. */
INLINE const char *read_terms(Change *change, const char *at, const char *end, const NameMap *names,
                              bool is_raw, Clause clause, int *last_listed)
{
    Value *image = clause == CLAUSE_SET ? change->after : change->before;
    for (int position = 0;;) {
        at = read_position(at, end, names, is_raw, &position);
        if (!at || position > change->plan->position_count)
            return NULL;
        int slot = change->plan->slots[position];
        const char *next = bytes_after(at, end, STR(" = "));
        *last_listed = MAX(*last_listed, position);
        if (next)
            at = read_value(change, next, end, slot, is_raw, image);
        else if ((at = bytes_after(at, end, STR(" IS NULL"))) && slot >= 0)
            image[slot] = (Value){.state = VALUE_NULL};
        if (!at || slot == SLOT_GUARD)
            return NULL;
        next = clause == CLAUSE_SET ? bytes_after(at, end, STR(", "))
                                    : bytes_after(at, end, STR(" and "));
        if (!next)
            return at;
        at = next;
    }
}

/* Passes the verb and "OWNER"."TABLE". */
INLINE const char *skip_opening(Str sql, Str verb)
{
    const char *end = sql.ptr + sql.len;
    const char *at = bytes_after(sql.ptr, end, verb);
    at = at ? bytes_after(bytes_find(at, end, '"'), end, STR("\".\"")) : NULL;
    return at ? bytes_after(bytes_find(at, end, '"'), end, STR("\"")) : NULL;
}

static bool read_conditions(Change *change, const MinedRow *row, const NameMap *names, bool is_raw)
{
    Str sql = mined_row_sql(row);
    const char *end = sql.ptr + sql.len;
    const char *at;
    int last_listed = 0;
    if (row->operation == OP_UPDATE) {
        at = skip_opening(sql, STR("update \""));
        at = at ? bytes_after(at, end, STR(" set ")) : NULL;
        at = at ? read_terms(change, at, end, names, is_raw, CLAUSE_SET, &last_listed) : NULL;
    } else {
        at = skip_opening(sql, STR("delete from \""));
    }
    at = at ? bytes_after(at, end, STR(" where ")) : NULL;
    if (!at || !is_end(read_terms(change, at, end, names, is_raw, CLAUSE_WHERE, &last_listed), end))
        return false;
    change->last_listed = row->names ? last_listed : 0;
    change->has_old_values = true;
    return true;
}

bool change_read_quickly(Change *change, const MinedRow *row, const NameMap *names)
{
    /* A guess: with the wrong one, no column is found. */
    bool is_raw = row->status == 2;
    if (row->operation == OP_INSERT ? !read_insert(change, row, names, is_raw)
                                    : !read_conditions(change, row, names, is_raw))
        return false;
    change->is_raw = is_raw;
    return true;
}
