#include "base/text_file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/utf8.h"

enum { PIECE_BYTES = 65536, SNIFF_BYTES = 4 };

typedef enum Encoding { ENCODING_UNKNOWN, ENCODING_UTF8, ENCODING_LE, ENCODING_BE } Encoding;

struct TextFile {
    char *path;
    int fd;
    Encoding encoding;
    bool at_end;
    size_t start; /* the bytes from start to end are read and not handed out yet */
    size_t end;
    Buf converted;
    char bytes[PIECE_BYTES];
};

TextFile *text_file_open(const char *path, Error *err)
{
    bool is_stdin = str_same(path, "-");
    int fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        error_record_errno(err, ERR_IO, "cannot open %s", path);
        return NULL;
    }
    TextFile *file = mem_new(sizeof *file);
    file->path = mem_strdup(path);
    file->fd = fd;
    return file;
}

void text_file_close(TextFile *file)
{
    if (!file)
        return;
    close(file->fd);
    buf_free(&file->converted);
    free(file->path);
    free(file);
}

/* Reads until there are bytes enough for a byte order mark or a surrogate pair, or no more. */
static bool fill(TextFile *file, Error *err)
{
    file->end -= file->start;
    memmove(file->bytes, file->bytes + file->start, file->end);
    file->start = 0;
    while (!file->at_end && file->end < SNIFF_BYTES) {
        ssize_t got = read(file->fd, file->bytes + file->end, PIECE_BYTES - file->end);
        if (got < 0 && errno != EINTR)
            return error_set_errno(err, ERR_IO, "cannot read %s", file->path);
        file->at_end = got == 0;
        file->end += (size_t)MAX(got, 0);
    }
    return true;
}

static bool choose_encoding(TextFile *file, Error *err)
{
    static const struct {
        Str mark;
        const char *kind;
    } refused[] = {
        {{"\xFF\xFE\0\0", 4}, "UTF-32 text"},
        {{"\0\0\xFE\xFF", 4}, "UTF-32 text"},
        {{"PK\3\4", 4}, "a ZIP archive or a workbook"},
        {{"\xD0\xCF\x11\xE0", 4}, "an Office document"},
        {{"\x1F\x8B", 2}, "compressed with gzip"},
    };
    Str head = {file->bytes, file->end};
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        if (str_starts_with(head, refused[i].mark))
            return error_set(err, ERR_IO, "%s is %s; save it as plain text in UTF-8", file->path,
                             refused[i].kind);
    file->encoding = ENCODING_UTF8;
    if (str_starts_with(head, STR("\xEF\xBB\xBF"))) {
        file->start = 3;
    } else if (str_starts_with(head, STR("\xFF\xFE")) || str_starts_with(head, STR("\xFE\xFF"))) {
        file->encoding = head.ptr[0] == '\xFF' ? ENCODING_LE : ENCODING_BE;
        file->start = 2;
    } else if (head.len >= 2 && !head.ptr[0] != !head.ptr[1]) {
        /* The files that we read start with ASCII, which UTF-16 pairs with a zero byte. */
        file->encoding = head.ptr[0] ? ENCODING_LE : ENCODING_BE;
    }
    return true;
}

static uint32_t unit_at(const TextFile *file, size_t at)
{
    const unsigned char *pair = (const unsigned char *)file->bytes + at;
    bool is_big = file->encoding == ENCODING_BE;
    return (uint32_t)pair[!is_big] << 8 | pair[is_big];
}

static bool convert_utf16(TextFile *file, Error *err)
{
    file->converted.len = 0;
    while (file->end - file->start >= 2) {
        uint32_t code = unit_at(file, file->start);
        if (utf16_is_high(code)) {
            if (file->end - file->start < 4)
                break;
            file->start += 2;
            if (utf16_is_low(unit_at(file, file->start)))
                code = utf16_join(code, unit_at(file, file->start));
        }
        if (code <= 0xFFFF && (utf16_is_high(code) || utf16_is_low(code)))
            return error_set(err, ERR_IO, "%s is UTF-16 with half a surrogate pair", file->path);
        file->start += 2;
        utf8_add(&file->converted, code);
    }
    if (file->at_end && file->start < file->end)
        return error_set(err, ERR_IO, "%s is UTF-16, and ends inside a character", file->path);
    return true;
}

bool text_file_next(TextFile *file, Str *piece, Error *err)
{
    do {
        if (!fill(file, err) || (!file->encoding && !choose_encoding(file, err)))
            return false;
        if (file->encoding == ENCODING_UTF8) {
            *piece = (Str){file->bytes + file->start, file->end - file->start};
            file->start = file->end;
        } else {
            if (!convert_utf16(file, err))
                return false;
            *piece = buf_str(&file->converted);
        }
    } while (!piece->len && !file->at_end);
    return true;
}

bool text_file_read(const char *path, size_t max_bytes, Buf *out, Error *err)
{
    TextFile *file = text_file_open(path, err);
    bool ok = file != NULL;
    size_t start = out->len;
    Str piece;
    while (ok && (ok = text_file_next(file, &piece, err)) && piece.len) {
        buf_add(out, piece);
        if (out->len - start > max_bytes)
            ok = error_set(err, ERR_IO, "%s is larger than the limit of %g MiB (%zu bytes)", path,
                           (double)max_bytes / (1 << 20), max_bytes);
    }
    text_file_close(file);
    return ok;
}

bool text_next_line(Str *rest, Str *line)
{
    if (!rest->len)
        return false;
    size_t at = 0;
    while (at < rest->len && rest->ptr[at] != '\n' && rest->ptr[at] != '\r')
        at++;
    *line = (Str){rest->ptr, at};
    if (at < rest->len && rest->ptr[at] == '\r')
        at++;
    if (at < rest->len && rest->ptr[at] == '\n')
        at++;
    *rest = (Str){rest->ptr + at, rest->len - at};
    return true;
}
