#include "decode/bytes.h"

/* A digit's value, with 0x10 set to tell a 0 from a byte that is no digit. */
static const unsigned char digits[256] = {
    ['0'] = 0x10, 0x11, 0x12, 0x13, 0x14, 0x15, 0x16, 0x17, 0x18, 0x19, /* 0 to 9 */
    ['A'] = 0x1A, 0x1B, 0x1C, 0x1D, 0x1E, 0x1F,                         /* A to F */
    ['a'] = 0x1A, 0x1B, 0x1C, 0x1D, 0x1E, 0x1F,                         /* a to f */
};

bool bytes_from_hex_portable(Str hex, unsigned char *out)
{
    unsigned valid = 0x10;
    for (size_t i = 0; i + 1 < hex.len; i += 2) {
        unsigned high = digits[(unsigned char)hex.ptr[i]];
        unsigned low = digits[(unsigned char)hex.ptr[i + 1]];
        valid &= high & low;
        *out++ = (unsigned char)(high << 4 | (low & 0xF));
    }
    return valid && hex.len % 2 == 0;
}

#ifdef __SSE2__
static inline __m128i at_most(__m128i block, char most)
{
    return _mm_cmpeq_epi8(_mm_min_epu8(block, _mm_set1_epi8(most)), block);
}

static inline bool convert_block(const char *hex, unsigned char *out)
{
    __m128i block = bytes_load(hex);
    __m128i digit = _mm_sub_epi8(block, _mm_set1_epi8('0'));
    __m128i letter = _mm_sub_epi8(_mm_or_si128(block, _mm_set1_epi8(0x20)), _mm_set1_epi8('a'));
    __m128i values = _mm_min_epu8(digit, _mm_add_epi8(letter, _mm_set1_epi8(10)));
    __m128i pairs = _mm_or_si128(_mm_slli_epi16(values, 4), _mm_srli_epi16(values, 8));
    pairs = _mm_and_si128(pairs, _mm_set1_epi16(0xFF));
    _mm_storel_epi64((__m128i *)(void *)out, _mm_packus_epi16(pairs, pairs));
    return _mm_movemask_epi8(_mm_or_si128(at_most(digit, 9), at_most(letter, 5))) == 0xFFFF;
}
#endif

bool bytes_from_hex(Str hex, unsigned char *out)
{
#ifdef __SSE2__
    if (hex.len >= 16 && hex.len % 2 == 0) {
        size_t last = hex.len - 16;
        for (size_t at = 0; at < last; at += 16)
            if (!convert_block(hex.ptr + at, out + at / 2))
                return false;
        return convert_block(hex.ptr + last, out + last / 2);
    }
#endif
    return bytes_from_hex_portable(hex, out);
}
