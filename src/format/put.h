/* put.h: the hot path's text writers. Each writes at a cursor and returns the cursor after its
 * text; the caller reserves room first, with PUT_SLACK to spare. Stateless; safe on any thread. */
#pragma once
#include "base/arena.h"
#include "base/buf.h"

enum {
    PUT_SLACK = 64,        /* writers may scribble this far beyond their text */
    PUT_ESCAPE_GROWTH = 6, /* the most that one byte grows by in a JSON string */
};

#define PUT(at, literal) \
    ((char *)memcpy((at), "" literal, sizeof(literal) - 1) + sizeof(literal) - 1)

/* Most values are short, and two overlapping moves beat a call to memcpy. */
static inline char *put_bytes(char *at, const char *from, size_t count)
{
    if (count > 32) {
        memcpy(at, from, count);
    } else if (count >= 16) {
        memcpy(at, from, 16);
        memcpy(at + count - 16, from + count - 16, 16);
    } else if (count >= 8) {
        memcpy(at, from, 8);
        memcpy(at + count - 8, from + count - 8, 8);
    } else if (count >= 4) {
        memcpy(at, from, 4);
        memcpy(at + count - 4, from + count - 4, 4);
    } else if (count > 0) {
        at[0] = from[0];
        at[count / 2] = from[count / 2];
        at[count - 1] = from[count - 1];
    }
    return at + count;
}

static inline char *put_str(char *at, Str text)
{
    return put_bytes(at, text.ptr, text.len);
}

/* Prepared text, padded so that it can be copied in whole blocks. */
typedef struct Piece {
    const char *ptr;
    size_t len;
} Piece;

enum { PIECE_BLOCK = 32 };

/* Moves the buffer's contents into the arena, and empties the buffer. */
Piece piece_take(Arena *arena, Buf *text);

static inline char *put_piece(char *at, Piece piece)
{
    memcpy(at, piece.ptr, PIECE_BLOCK);
    if (piece.len > PIECE_BLOCK)
        memcpy(at + PIECE_BLOCK, piece.ptr + PIECE_BLOCK, piece.len - PIECE_BLOCK);
    return at + piece.len;
}

char *put_u64(char *at, uint64_t value);
char *put_i64(char *at, int64_t value);
/* Nine digits, with leading zeros. */
char *put_nanos(char *at, uint32_t nanos);
/* The last `width` hex digits, in lower case. */
char *put_hex(char *at, uint64_t value, int width);
char *put_base64(char *at, const uint8_t *bytes, size_t count, bool url_safe);
/* Reads count bytes from twice as many hex digits. */
void hex_to_bytes(const char *hex, size_t count, uint8_t *bytes);

/* A JSON string with its quotes, from valid UTF-8. */
char *put_json_string(char *at, Str text);
/* The same without vector instructions. */
char *put_json_string_portable(char *at, Str text);
/* The same as Java writes it: characters beyond U+FFFF become escaped surrogate pairs. */
char *put_json_string_java(char *at, Str text);

/* For cold paths: appends a JSON string as Java writes it, or null for NULL. */
void buf_add_json(Buf *buf, const char *text);
