/* decimal.h: canonical number text in the forms that consumers want, digit for digit. Stateless. */
#pragma once
#include "format/put.h"

enum {
    DECIMAL_MAX_DIGITS = 48, /* Oracle keeps at most 40 */
    DECIMAL_MAX_BYTES = 320, /* of anything that is written here */
};

/* digits × 10^exponent, with no zero at either end of the digits. Zero has none. */
typedef struct Decimal {
    bool is_negative;
    int count;
    int exponent;
    char digits[DECIMAL_MAX_DIGITS];
} Decimal;

/* False for NaN, Infinity and anything else that is not a finite number. */
bool decimal_parse(Str text, Decimal *number);
bool decimal_equal(const Decimal *a, const Decimal *b);

/* The number times 10^scale, if that is whole and has at most 18 digits. */
bool decimal_to_int(Str text, int scale, int64_t *unscaled);
/* The count of digits after the point. */
int decimal_scale(Str text);

/* The number times 10^scale in two's complement, as a JSON string of base64. NULL unless whole. */
char *put_unscaled(char *at, Str text, int scale);
/* The nearest double, as Java prints it. `is_shortest` says that the digits are already the fewest
 * that identify it. NULL for text that is not a finite number. */
char *put_java_double(char *at, Str text, bool is_shortest);
