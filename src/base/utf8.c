#include "base/utf8.h"

char *utf8_put(char *out, uint32_t code)
{
    if (code < 0x80) {
        *out = (char)code;
        return out + 1;
    }
    static const unsigned char leads[] = {0, 0xC0, 0xE0, 0xF0};
    int tail = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    *out++ = (char)(leads[tail] | code >> (6 * tail));
    while (tail--)
        *out++ = (char)(0x80 | (code >> (6 * tail) & 0x3F));
    return out;
}

void utf8_add(Buf *out, uint32_t code)
{
    char *start = buf_reserve(out, UTF8_MAX_BYTES);
    out->len += (size_t)(utf8_put(start, code) - start);
}

static inline bool is_tail(unsigned char byte)
{
    return (byte & 0xC0) == 0x80;
}

static inline size_t char_length(const unsigned char *at, size_t left)
{
    if (at[0] < 0x80)
        return 1;
    if (left < 2 || !is_tail(at[1]) || at[0] < 0xC2)
        return 0;
    if (at[0] < 0xE0)
        return 2;
    if (left < 3 || !is_tail(at[2]))
        return 0;
    unsigned first_two = (unsigned)at[0] << 8 | at[1];
    if (at[0] < 0xF0)
        return first_two < 0xE0A0 || (first_two >= 0xEDA0 && first_two <= 0xEDBF) ? 0 : 3;
    return left >= 4 && is_tail(at[3]) && first_two >= 0xF090 && first_two <= 0xF48F ? 4 : 0;
}

size_t utf8_char_length(Str text)
{
    return text.len ? char_length((const unsigned char *)text.ptr, text.len) : 0;
}

size_t utf8_valid_length(Str text)
{
    const unsigned char *bytes = (const unsigned char *)text.ptr;
    size_t at = 0;
    while (at < text.len) {
        uint64_t word;
        if (bytes[at] < 0x80 && text.len - at >= sizeof word) {
            memcpy(&word, bytes + at, sizeof word);
            if (!(word & 0x8080808080808080U)) {
                at += sizeof word;
                continue;
            }
        }
        size_t length = char_length(bytes + at, text.len - at);
        if (!length)
            break;
        at += length;
    }
    return at;
}

size_t utf8_count(Str text)
{
    size_t count = 0;
    for (size_t i = 0; i < text.len; i++)
        count += !is_tail((unsigned char)text.ptr[i]);
    return count;
}
