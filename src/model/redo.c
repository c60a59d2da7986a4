#include "model/redo.h"

/* Reads one to eight hex digits. */
static bool read_hex(const char **at, const char *end, uint32_t *out)
{
    const char *start = *at;
    uint32_t value = 0;
    for (; *at < end; (*at)++) {
        unsigned digit = (unsigned)(**at - '0');
        if (digit > 9) {
            digit = (unsigned)((**at | 0x20) - 'a');
            if (digit > 5)
                break;
            digit += 10;
        }
        value = value << 4 | digit;
    }
    *out = value;
    return *at > start && *at - start <= 8;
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
