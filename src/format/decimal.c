#include "format/decimal.h"

#include <float.h>
#include <stdio.h>

enum { INT_DIGITS = 18, WIDE_BYTES = 128, WIDE_DIGITS = 300, MAX_EXPONENT = 9999 };

static bool parse_exponent(Str text, int *exponent)
{
    bool has_sign = text.len > 0 && (text.ptr[0] == '-' || text.ptr[0] == '+');
    uint64_t size;
    if (!str_to_u64((Str){text.ptr + has_sign, text.len - has_sign}, &size) || size > MAX_EXPONENT)
        return false;
    *exponent += text.ptr[0] == '-' ? -(int)size : (int)size;
    return true;
}

bool decimal_parse(Str text, Decimal *number)
{
    number->is_negative = text.len > 0 && text.ptr[0] == '-';
    number->count = number->exponent = 0;
    bool in_fraction = false;
    int zeros = 0;
    size_t i = number->is_negative;
    if (i == text.len || text.len > MAX_EXPONENT)
        return false;
    for (; i < text.len && (text.ptr[i] | 0x20) != 'e'; i++) {
        char c = text.ptr[i];
        if (c == '.' && !in_fraction) {
            in_fraction = true;
            continue;
        }
        if (c < '0' || c > '9')
            return false;
        number->exponent -= in_fraction;
        if (c == '0') {
            zeros += number->count > 0;
            continue;
        }
        if (number->count + zeros >= DECIMAL_MAX_DIGITS)
            return false;
        for (; zeros > 0; zeros--)
            number->digits[number->count++] = '0';
        number->digits[number->count++] = c;
    }
    number->exponent += zeros;
    if (i < text.len &&
        !parse_exponent((Str){text.ptr + i + 1, text.len - i - 1}, &number->exponent))
        return false;
    if (number->count == 0)
        number->exponent = 0;
    return true;
}

bool decimal_equal(const Decimal *a, const Decimal *b)
{
    return a->count == b->count && a->exponent == b->exponent &&
           (a->count == 0 || a->is_negative == b->is_negative) &&
           memcmp(a->digits, b->digits, (size_t)a->count) == 0;
}

bool decimal_to_int(Str text, int scale, int64_t *unscaled)
{
    bool is_negative = text.len > 0 && text.ptr[0] == '-';
    uint64_t size = 0;
    int digits = 0;
    size_t point = 0;
    for (size_t i = is_negative; i < text.len; i++) {
        unsigned digit = (unsigned)(text.ptr[i] - '0');
        if (digit <= 9) {
            size = size * 10 + digit;
            digits++;
        } else if (text.ptr[i] == '.' && !point) {
            point = i + 1;
        } else {
            return false;
        }
    }
    int zeros = scale - (point ? (int)(text.len - point) : 0);
    if (digits == 0 || zeros < 0 || digits + zeros > INT_DIGITS)
        return false;
    for (; zeros > 0; zeros--)
        size *= 10;
    *unscaled = is_negative ? -(int64_t)size : (int64_t)size;
    return true;
}

int decimal_scale(Str text)
{
    for (size_t i = 0; i < text.len; i++)
        if (text.ptr[i] == '.')
            return (int)(text.len - i - 1);
    return 0;
}

/* Drops the leading bytes that only repeat the sign. */
static char *put_shortest(char *at, const uint8_t *bytes, size_t count)
{
    while (count > 1 && bytes[0] == (bytes[1] & 0x80 ? 0xff : 0)) {
        bytes++;
        count--;
    }
    return PUT(put_base64(PUT(at, "\""), bytes, count, false), "\"");
}

static char *put_wide_unscaled(char *at, Str text, int scale)
{
    Decimal number;
    if (!decimal_parse(text, &number))
        return NULL;
    int zeros = number.count ? number.exponent + scale : 0;
    if (zeros < 0 || number.count + zeros > WIDE_DIGITS)
        return NULL;

    uint8_t bytes[WIDE_BYTES] = {0};
    int first = WIDE_BYTES - 1; /* the byte before the number, which stays clear for the sign */
    for (int i = 0; i < number.count + zeros; i++) {
        unsigned carry = i < number.count ? (unsigned)(number.digits[i] - '0') : 0;
        for (int k = WIDE_BYTES - 1; k >= first; k--, carry >>= 8) {
            carry += bytes[k] * 10U;
            bytes[k] = (uint8_t)carry;
        }
        first -= bytes[first] != 0;
    }
    unsigned carry = 1;
    for (int k = WIDE_BYTES - 1; number.is_negative && k >= first; k--, carry >>= 8) {
        carry += (uint8_t)~bytes[k];
        bytes[k] = (uint8_t)carry;
    }
    return put_shortest(at, bytes + first, (size_t)(WIDE_BYTES - first));
}

char *put_unscaled(char *at, Str text, int scale)
{
    int64_t unscaled;
    if (!decimal_to_int(text, scale, &unscaled))
        return put_wide_unscaled(at, text, scale);
    size_t count = (size_t)(64 - __builtin_clrsbll(unscaled) + 7) / 8;
    uint8_t bytes[sizeof unscaled];
    for (size_t i = 0; i < count; i++)
        bytes[i] = (uint8_t)((uint64_t)unscaled >> (count - 1 - i) * 8);
    return PUT(put_base64(PUT(at, "\""), bytes, count, false), "\"");
}

/* Up to DBL_DIG digits survive a double unchanged, so only longer numbers come here. */
static bool round_to_double(Decimal *number)
{
    char text[DECIMAL_MAX_DIGITS + 16];
    snprintf(text, sizeof text, "%s%.*se%d", number->is_negative ? "-" : "", number->count,
             number->digits, number->exponent);
    double nearest = strtod(text, NULL);
    for (int digits = DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        snprintf(text, sizeof text, "%.*e", digits - 1, nearest);
        if (strtod(text, NULL) == nearest)
            break;
    }
    return decimal_parse(str_of(text), number);
}

/* The digits with the point after `whole` of them, and at least one digit on each side. */
static char *put_pointed(char *at, const Decimal *number, int whole)
{
    if (whole <= 0)
        *at++ = '0';
    for (int i = MIN(whole, 0); i < MAX(number->count, whole + 1); i++) {
        if (i == whole)
            *at++ = '.';
        *at++ = (char)(i >= 0 && i < number->count ? number->digits[i] : '0');
    }
    return at;
}

char *put_java_double(char *at, Str text, bool is_shortest)
{
    Decimal number;
    if (!decimal_parse(text, &number) ||
        (!is_shortest && number.count > DBL_DIG && !round_to_double(&number)))
        return NULL;
    if (number.is_negative)
        *at++ = '-';
    int whole = number.count + number.exponent;
    if (whole > -3 && whole <= 7)
        return put_pointed(at, &number, whole);
    return put_i64(PUT(put_pointed(at, &number, 1), "E"), whole - 1);
}
