#include "model/redo.h"

/* Reads one to eight hex digits. */
static inline bool read_hex(const char **cursor, const char *end, uint32_t *out)
{
    /* Each digit's value plus one. A table, as letters and figures alternate unpredictably. */
    static const uint8_t digits[256] = {
        ['0'] = 1, 2,  3,  4,  5,  6,          7,  8,  9,  10, ['A'] = 11,
        12,        13, 14, 15, 16, ['a'] = 11, 12, 13, 14, 15, 16,
    };
    const char *start = *cursor;
    const char *at = start;
    uint32_t value = 0;
    for (; at < end && digits[(uint8_t)*at]; at++)
        value = value << 4 | (digits[(uint8_t)*at] - 1U);
    *out = value;
    *cursor = at;
    return at > start && at - start <= 8;
}

bool redo_address_parse(Str rs_id, RedoAddress *address)
{
    const char *at = rs_id.ptr;
    const char *end = at + rs_id.len;
    while (at < end && *at == ' ')
        at++;
    while (at < end && end[-1] == ' ')
        end--;
    if (end - at < 2 || at[0] != '0' || (at[1] | 0x20) != 'x')
        return false;
    at += 2;
    return read_hex(&at, end, &address->sequence) && at < end && *at++ == '.' &&
           read_hex(&at, end, &address->block) && at < end && *at++ == '.' &&
           read_hex(&at, end, &address->offset) && at == end;
}

bool redo_row_id_is_placeholder(const char row_id[ROW_ID_LENGTH])
{
    return row_id[0] == '\0' || memcmp(row_id, "AAAAAAAAAAAAAAAAAA", ROW_ID_LENGTH) == 0;
}
