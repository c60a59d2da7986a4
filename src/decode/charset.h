/* charset.h: Oracle's character sets, to UTF-8. A Charset is immutable and safe on any thread; a
 * Converter belongs to one. */
#pragma once
#include <iconv.h>

#include "base/error.h"
#include "model/record.h"

typedef enum CharsetKind {
    CHARSET_UTF8,
    CHARSET_CESU8,
    CHARSET_UTF16,
    CHARSET_SINGLE_BYTE,
    CHARSET_MULTI_BYTE,
} CharsetKind;

typedef struct Charset {
    const char *name; /* Oracle's */
    const char *iconv_name;
    CharsetKind kind;
    uint16_t upper_half[128]; /* of a single-byte set: the code point of each byte, 0 for none */
} Charset;

/* Empty when zeroed. */
typedef struct Converter {
    const char *iconv_name; /* of the open handle */
    iconv_t handle;
} Converter;

bool charset_init(Charset *charset, const char *name, Error *err);

/* The value borrows the bytes when they need no conversion, and is otherwise in the arena. False
 * for bytes that the set does not have, unless replace_invalid asks for U+FFFD in their place. */
bool charset_decode(const Charset *charset, Converter *converter, Str bytes, bool replace_invalid,
                    Arena *arena, Value *out);

void converter_free(Converter *converter);
