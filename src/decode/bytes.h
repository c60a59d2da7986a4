/* bytes.h: the byte loops that decoding spends its time in. Each uses SSE2, which every x86-64
 * processor has, and ends in a portable twin that other processors use throughout. None reads past
 * the text that it is given. Stateless; any thread. */
#pragma once
#include "base/str.h"

#ifdef __SSE2__
#include <emmintrin.h>

static inline __m128i bytes_load(const char *at)
{
    return _mm_loadu_si128((const __m128i *)(const void *)at);
}

static inline __m128i bytes_match(__m128i block, char c)
{
    return _mm_cmpeq_epi8(block, _mm_set1_epi8(c));
}
#endif

/* The first byte that is `stop` or is not plain (printable ASCII without " or \), else end. */
static inline const char *bytes_skip_plain_portable(const char *at, const char *end, char stop)
{
    while (at < end && (unsigned char)(*at - ' ') < 95 && *at != '"' && *at != '\\' && *at != stop)
        at++;
    return at;
}

static inline const char *bytes_skip_plain(const char *at, const char *end, char stop)
{
#ifdef __SSE2__
    for (; end - at >= 16; at += 16) {
        __m128i block = bytes_load(at);
        /* Adding 1 moves DEL in among the negative bytes, so one signed comparison does for all. */
        __m128i odd = _mm_cmplt_epi8(_mm_add_epi8(block, _mm_set1_epi8(1)), _mm_set1_epi8(' ' + 1));
        __m128i marks = _mm_or_si128(bytes_match(block, '"'), bytes_match(block, '\\'));
        int found =
            _mm_movemask_epi8(_mm_or_si128(_mm_or_si128(odd, marks), bytes_match(block, stop)));
        if (found)
            return at + __builtin_ctz((unsigned)found);
    }
#endif
    return bytes_skip_plain_portable(at, end, stop);
}

static inline bool bytes_are_plain(Str text)
{
    return !text.len || bytes_skip_plain(text.ptr, text.ptr + text.len, '"') == text.ptr + text.len;
}

/* The first c, else end. For short distances, where a call to memchr costs more than the search. */
static inline const char *bytes_find(const char *at, const char *end, char c)
{
#ifdef __SSE2__
    for (; end - at >= 16; at += 16) {
        int found = _mm_movemask_epi8(bytes_match(bytes_load(at), c));
        if (found)
            return at + __builtin_ctz((unsigned)found);
    }
#endif
    while (at < end && *at != c)
        at++;
    return at;
}

/* A bit for each of the 16 bytes that is not a digit. All of them must be there to read. */
static inline unsigned bytes_non_digits_portable(const char *at)
{
    unsigned found = 0;
    for (int i = 0; i < 16; i++)
        found |= (unsigned)(at[i] < '0' || at[i] > '9') << i;
    return found;
}

static inline unsigned bytes_non_digits(const char *at)
{
#ifdef __SSE2__
    __m128i moved = _mm_add_epi8(bytes_load(at), _mm_set1_epi8(0x80 - '0'));
    return (unsigned)_mm_movemask_epi8(_mm_cmpgt_epi8(moved, _mm_set1_epi8(INT8_MIN + 9)));
#else
    return bytes_non_digits_portable(at);
#endif
}

/* The end of the word, if it stands at `at`; else NULL. */
static inline __attribute__((always_inline)) const char *bytes_after(const char *at,
                                                                     const char *end, Str word)
{
    bool is_there = (size_t)(end - at) >= word.len && memcmp(at, word.ptr, word.len) == 0;
    return is_there ? at + word.len : NULL;
}

static inline uint64_t bytes_word(const char *at, size_t size)
{
    uint64_t word = 0;
    memcpy(&word, at, size);
    return word;
}

/* str_equal, without a call for the lengths that names have. */
static inline bool bytes_equal(Str a, Str b)
{
    if (a.len != b.len)
        return false;
    if (a.len >= 8 && a.len <= 16)
        return bytes_word(a.ptr, 8) == bytes_word(b.ptr, 8) &&
               bytes_word(a.ptr + a.len - 8, 8) == bytes_word(b.ptr + a.len - 8, 8);
    if (a.len >= 4 && a.len < 8)
        return bytes_word(a.ptr, 4) == bytes_word(b.ptr, 4) &&
               bytes_word(a.ptr + a.len - 4, 4) == bytes_word(b.ptr + a.len - 4, 4);
    return str_equal(a, b);
}

/* Writes hex.len / 2 bytes. False unless the text is pairs of hex digits, in either case. */
bool bytes_from_hex(Str hex, unsigned char *out);
bool bytes_from_hex_portable(Str hex, unsigned char *out);

static inline uint32_t bytes_u16(const unsigned char *at)
{
    return (uint32_t)at[0] << 8 | at[1];
}

static inline uint32_t bytes_u32(const unsigned char *at)
{
    return bytes_u16(at) << 16 | bytes_u16(at + 2);
}
