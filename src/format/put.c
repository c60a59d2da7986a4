#include "format/put.h"

#include <endian.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

Piece piece_take(Arena *arena, Buf *text)
{
    char *copy = arena_new(arena, MAX(text->len + 1, (size_t)PIECE_BLOCK));
    Piece piece = {copy, text->len};
    put_str(copy, buf_str(text));
    text->len = 0;
    return piece;
}

enum { EIGHT_DIGITS = 100000000 };

/* A number below 10^8 as eight digit values, the first in the lowest byte. It is split into halves,
 * pairs and digits, each step dividing all lanes of the word with one multiplication. */
static inline uint64_t spread_digits(uint32_t value)
{
    uint64_t halves = value / 10000 | (uint64_t)(value % 10000) << 32;
    uint64_t hundreds = halves * 10486 >> 20 & 0x0000007f0000007f;
    uint64_t pairs = hundreds | (halves - hundreds * 100) << 16;
    uint64_t tens = pairs * 103 >> 10 & 0x000f000f000f000f;
    return tens | (pairs - tens * 10) << 8;
}

static inline char *put_spread(char *at, uint64_t digits, int skipped)
{
    uint64_t text = htole64((digits | 0x3030303030303030) >> skipped * 8);
    memcpy(at, &text, sizeof text);
    return at + sizeof text - skipped;
}

static inline char *put_short(char *at, uint32_t value)
{
    uint64_t digits = spread_digits(value);
    return put_spread(at, digits, __builtin_ctzll(digits | 1ULL << 56) / 8);
}

char *put_nanos(char *at, uint32_t nanos)
{
    *at = (char)('0' + nanos / EIGHT_DIGITS);
    return put_spread(at + 1, spread_digits(nanos % EIGHT_DIGITS), 0);
}

char *put_u64(char *at, uint64_t value)
{
    if (value < EIGHT_DIGITS)
        return put_short(at, (uint32_t)value);
    uint64_t high = value / EIGHT_DIGITS;
    if (high < EIGHT_DIGITS)
        at = put_short(at, (uint32_t)high);
    else
        at = put_spread(put_short(at, (uint32_t)(high / EIGHT_DIGITS)),
                        spread_digits(high % EIGHT_DIGITS), 0);
    return put_spread(at, spread_digits(value % EIGHT_DIGITS), 0);
}

char *put_i64(char *at, int64_t value)
{
    if (value >= 0)
        return put_u64(at, (uint64_t)value);
    *at = '-';
    return put_u64(at + 1, -(uint64_t)value);
}

char *put_hex(char *at, uint64_t value, int width)
{
    for (int i = width - 1; i >= 0; i--, value >>= 4)
        at[i] = "0123456789abcdef"[value & 15];
    return at + width;
}

char *put_base64(char *at, const uint8_t *bytes, size_t count, bool url_safe)
{
    const char *letters = url_safe
                              ? "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"
                              : "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t i = 0; i < count; i += 3, at += 4) {
        size_t left = count - i;
        uint32_t group = (uint32_t)bytes[i] << 16 | (left > 1 ? (uint32_t)bytes[i + 1] << 8 : 0) |
                         (left > 2 ? bytes[i + 2] : 0);
        at[0] = letters[group >> 18];
        at[1] = letters[group >> 12 & 63];
        at[2] = (char)(left > 1 ? letters[group >> 6 & 63] : '=');
        at[3] = (char)(left > 2 ? letters[group & 63] : '=');
    }
    return at;
}

static inline unsigned nibble(char digit)
{
    return (digit & 15U) + (digit > '9' ? 9 : 0);
}

void hex_to_bytes(const char *hex, size_t count, uint8_t *bytes)
{
    for (size_t i = 0; i < count; i++)
        bytes[i] = (uint8_t)(nibble(hex[2 * i]) << 4 | nibble(hex[2 * i + 1]));
}

static char *put_unit(char *at, uint32_t unit)
{
    at = PUT(at, "\\u");
    for (int shift = 12; shift >= 0; shift -= 4)
        *at++ = "0123456789ABCDEF"[unit >> shift & 15];
    return at;
}

static inline char *put_json_byte(char *at, unsigned char byte)
{
    static const char short_forms['\\' + 1] = {
        ['\b'] = 'b', ['\t'] = 't', ['\n'] = 'n',  ['\f'] = 'f',
        ['\r'] = 'r', ['"'] = '"',  ['\\'] = '\\',
    };
    if (byte >= ' ' && byte != '"' && byte != '\\') {
        *at = (char)byte;
        return at + 1;
    }
    if (!short_forms[byte])
        return put_unit(at, byte);
    at[0] = '\\';
    at[1] = short_forms[byte];
    return at + 2;
}

char *put_json_string_portable(char *at, Str text)
{
    *at++ = '"';
    for (size_t i = 0; i < text.len; i++)
        at = put_json_byte(at, (unsigned char)text.ptr[i]);
    return PUT(at, "\"");
}

#ifdef __SSE2__
/* A bit for each byte that JSON escapes. SSE2 is part of x86-64, so nothing is chosen at run time;
 * column values are too short for wider vectors to pay. */
static inline unsigned escapes_in(__m128i block)
{
    __m128i control = _mm_cmpeq_epi8(_mm_min_epu8(block, _mm_set1_epi8(' ' - 1)), block);
    __m128i quote = _mm_cmpeq_epi8(block, _mm_set1_epi8('"'));
    __m128i backslash = _mm_cmpeq_epi8(block, _mm_set1_epi8('\\'));
    return (unsigned)_mm_movemask_epi8(_mm_or_si128(control, _mm_or_si128(quote, backslash)));
}

/* Whether the last `count` bytes, 4 to 16 of them, need no escape. Reads nothing beyond them. */
static inline bool tail_is_clean(const char *from, size_t count)
{
    if (count >= 8)
        return !escapes_in(_mm_unpacklo_epi64(_mm_loadl_epi64((const void *)from),
                                              _mm_loadl_epi64((const void *)(from + count - 8))));
    int32_t first;
    int32_t last;
    memcpy(&first, from, 4);
    memcpy(&last, from + count - 4, 4);
    return !escapes_in(_mm_set_epi32(first, last, first, last));
}

char *put_json_string(char *at, Str text)
{
    const char *from = text.ptr;
    size_t left = text.len;
    *at++ = '"';
    while (left >= 16) {
        __m128i block = _mm_loadu_si128((const void *)from);
        _mm_storeu_si128((void *)at, block);
        size_t clean = (size_t)__builtin_ctz(escapes_in(block) | 1U << 16);
        at += clean;
        if (clean < 16)
            at = put_json_byte(at, (unsigned char)from[clean++]);
        from += clean;
        left -= clean;
    }
    if (left >= 4 && tail_is_clean(from, left))
        at = put_bytes(at, from, left);
    else
        for (size_t i = 0; i < left; i++)
            at = put_json_byte(at, (unsigned char)from[i]);
    return PUT(at, "\"");
}
#else
char *put_json_string(char *at, Str text)
{
    return put_json_string_portable(at, text);
}
#endif

char *put_json_string_java(char *at, Str text)
{
    const unsigned char *bytes = (const unsigned char *)text.ptr;
    *at++ = '"';
    for (size_t i = 0; i < text.len; i++) {
        if (bytes[i] < 0xf0 || text.len - i < 4) {
            at = put_json_byte(at, bytes[i]);
            continue;
        }
        uint32_t beyond = ((bytes[i] & 7U) << 18 | (bytes[i + 1] & 63U) << 12 |
                           (bytes[i + 2] & 63U) << 6 | (bytes[i + 3] & 63U)) -
                          0x10000;
        at = put_unit(put_unit(at, 0xd800 | beyond >> 10), 0xdc00 | (beyond & 0x3ff));
        i += 3;
    }
    return PUT(at, "\"");
}

void buf_add_json(Buf *buf, const char *text)
{
    Str slice = str_of(text);
    char *at = buf_reserve(buf, slice.len * PUT_ESCAPE_GROWTH + PUT_SLACK);
    at = text ? put_json_string_java(at, slice) : PUT(at, "null");
    buf->len = (size_t)(at - buf->ptr);
}
