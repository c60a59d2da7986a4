/* NUMBER, BINARY_FLOAT and BINARY_DOUBLE. A NUMBER is only ever handled as digits. */
#include <float.h>
#include <math.h>
#include <stdio.h>

#include "decode/canonical.h"

/* A NUMBER lies between 1e-130 and 1e126, and has at most 40 digits. */
enum { MOST_DIGITS = 48, LEAST_POINT = -135, MOST_POINT = 130 };

/* 0.digits times ten to the power of point. */
typedef struct Decimal {
    bool is_negative;
    int point;
    int count;
    char digits[MOST_DIGITS];
} Decimal;

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static size_t write_plain(const Decimal *number, char *out)
{
    char *at = out;
    if (number->count == 0) {
        *at = '0';
        return 1;
    }
    if (number->is_negative)
        *at++ = '-';
    if (number->point <= 0) {
        *at++ = '0';
        *at++ = '.';
        for (int i = number->point; i < 0; i++)
            *at++ = '0';
    }
    for (int i = 0; i < MAX(number->count, number->point); i++) {
        if (i == number->point && i > 0)
            *at++ = '.';
        *at++ = (char)(i < number->count ? number->digits[i] : '0');
    }
    return (size_t)(at - out);
}

static bool read_exponent(const char *at, const char *end, int *exponent)
{
    *exponent = 0;
    if (at == end)
        return true;
    if ((*at++ | 0x20) != 'e' || at == end)
        return false;
    bool is_negative = *at == '-';
    at += *at == '-' || *at == '+';
    uint64_t size;
    if (!str_to_u64((Str){at, (size_t)(end - at)}, &size) || size > 999)
        return false;
    *exponent = is_negative ? -(int)size : (int)size;
    return true;
}

static bool read_decimal(Str text, Decimal *number)
{
    if (text.len == 0 || text.len > 1000)
        return false;
    const char *at = text.ptr;
    const char *end = at + text.len;
    number->is_negative = *at == '-';
    at += *at == '-' || *at == '+';
    number->point = number->count = 0;
    bool has_digit = false;
    bool has_point = false;
    for (int zeros = 0; at < end && (is_digit(*at) || (*at == '.' && !has_point)); at++) {
        if (*at == '.') {
            has_point = true;
            continue;
        }
        has_digit = true;
        if (*at == '0' && number->count == 0) {
            number->point -= has_point;
            continue;
        }
        number->point += !has_point;
        if (*at == '0') {
            zeros++;
            continue;
        }
        if (number->count + zeros >= MOST_DIGITS)
            return false;
        for (; zeros; zeros--)
            number->digits[number->count++] = '0';
        number->digits[number->count++] = *at;
    }
    int exponent;
    if (!has_digit || !read_exponent(at, end, &exponent))
        return false;
    number->point = number->count ? number->point + exponent : 0;
    return true;
}

size_t canonical_number(Str text, char *out)
{
    Decimal number;
    if (!read_decimal(text, &number) || number.point < LEAST_POINT || number.point > MOST_POINT)
        return 0;
    return write_plain(&number, out);
}

bool canonical_is_number(Str text)
{
    if (text.len == 0 || text.len > MOST_DIGITS)
        return false;
    const char *end = text.ptr + text.len;
    const char *first = text.ptr + (text.ptr[0] == '-');
    const char *at = first;
    while (at < end && is_digit(*at))
        at++;
    if (at == first || (*first == '0' && at - first > 1))
        return false;
    if (at == end)
        return *first != '0' || first == text.ptr;
    if (*at++ != '.' || at == end)
        return false;
    while (at < end && is_digit(*at))
        at++;
    return at == end && end[-1] != '0';
}

size_t canonical_stored_number(const unsigned char *bytes, size_t count, char *out)
{
    enum { LONGEST = 21, ZERO = 0x80, NEGATIVE_END = 102 };
    if (count == 0 || count > LONGEST)
        return 0;
    Decimal number;
    number.is_negative = bytes[0] < ZERO;
    number.point = 2 * (number.is_negative ? 63 - bytes[0] : bytes[0] - 192);
    number.count = 0;
    if (number.is_negative && bytes[count - 1] == NEGATIVE_END)
        count--;
    else if (number.is_negative && count < LONGEST)
        return 0;
    for (size_t i = 1; i < count; i++) {
        unsigned pair = number.is_negative ? 101U - bytes[i] : bytes[i] - 1U;
        if (pair > 99)
            return 0;
        if (number.count || pair >= 10)
            number.digits[number.count++] = (char)('0' + pair / 10);
        else
            number.point--;
        if (number.count || pair)
            number.digits[number.count++] = (char)('0' + pair % 10);
        else
            number.point--;
    }
    while (number.count && number.digits[number.count - 1] == '0')
        number.count--;
    return number.count || bytes[0] == ZERO ? write_plain(&number, out) : 0;
}

static size_t write_word(const char *word, char *out)
{
    return (size_t)((char *)mempcpy(out, word, strlen(word)) - out);
}

/* Any decimal of up to FLT_DIG or DBL_DIG digits survives the trip through a normal number, so the
 * search for the shortest one that reads back can start there. */
static size_t write_shortest(double value, bool is_single, char *out)
{
    if (isnan(value))
        return write_word("NaN", out);
    if (isinf(value))
        return write_word(value < 0 ? "-Infinity" : "Infinity", out);
    int digits = is_single ? FLT_DIG : DBL_DIG;
    if (fabs(value) < (is_single ? FLT_MIN : DBL_MIN))
        digits = 1;
    char text[40];
    for (; digits <= DBL_DECIMAL_DIG; digits++) {
        snprintf(text, sizeof text, "%.*e", digits - 1, value);
        if (is_single ? strtof(text, NULL) == (float)value : strtod(text, NULL) == value)
            break;
    }
    Decimal number;
    ASSERT(read_decimal(str_of(text), &number));
    if (number.point > -6 && number.point <= 21)
        return write_plain(&number, out);
    int exponent = number.point - 1;
    number.point = 1;
    size_t length = write_plain(&number, out);
    snprintf(text, sizeof text, "e%+d", exponent);
    return length + write_word(text, out + length);
}

size_t canonical_float(float value, char *out)
{
    return write_shortest(value, true, out);
}

size_t canonical_double(double value, char *out)
{
    return write_shortest(value, false, out);
}
