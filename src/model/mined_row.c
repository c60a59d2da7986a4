#include "model/mined_row.h"

Str mined_row_text(const MinedRow *row, RowText which)
{
    Str text = mined_row_sql(row);
    for (RowText i = ROW_USER; i <= which; i++)
        text = (Str){text.ptr + text.len, row->text_len[i]};
    return text;
}

MinedRow *mined_row_append(Buf *rows, const MinedRow *header, const Str texts[ROW_TEXT_COUNT])
{
    size_t size = sizeof(MinedRow);
    for (RowText i = ROW_SQL; i < ROW_TEXT_COUNT; i++)
        size += texts[i].len;
    size = (size + 7) & ~(size_t)7;

    char *start = buf_reserve(rows, size);
    rows->len += size;
    memset(start + size - 8, 0, 8);
    MinedRow *row = memcpy(start, header, sizeof *header);
    row->size = (uint32_t)size;
    row->sql_len = (uint32_t)texts[ROW_SQL].len;
    char *at = row->text;
    for (RowText i = ROW_SQL; i < ROW_TEXT_COUNT; i++) {
        row->text_len[i] = i == ROW_SQL ? 0 : (uint16_t)texts[i].len;
        size_t length = i == ROW_SQL ? row->sql_len : row->text_len[i];
        if (length)
            at = mempcpy(at, texts[i].ptr, length);
    }
    return row;
}

bool mined_row_is_lob_piece(const MinedRow *row)
{
    switch (row->operation) {
    case OP_LOB_LOCATOR:
    case OP_LOB_WRITE:
    case OP_LOB_TRIM:
    case OP_LOB_ERASE_DOCUMENTED:
    case OP_LOB_ERASE:
    case OP_XML_BEGIN:
    case OP_XML_WRITE:
    case OP_XML_END:
    case OP_STRING_BEGIN:
    case OP_STRING_WRITE:
    case OP_STRING_END:
        return true;
    default:
        return false;
    }
}
