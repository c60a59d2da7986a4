/* notices.h: Debezium's records about something other than a row: transaction markers, heartbeats
 * and schema changes. Each function builds one message in a Notice. One thread at a time. */
#pragma once
#include "format/draft.h"
#include "format/settings.h"

/* Empty when zeroed, and reusable. Release with buf_free(&line). */
typedef struct Notice {
    Buf line;
    Span key;
    Span value;
} Notice;

/* The changes of one table within a transaction. */
typedef struct TableCount {
    char *collection; /* DATABASE.OWNER.TABLE */
    uint64_t count;
} TableCount;

void notice_begin(Notice *notice, const FormatSettings *settings, const Commit *commit);
void notice_end(Notice *notice, const FormatSettings *settings, const Commit *commit,
                TableCount *const *tables, size_t table_count);
void notice_heartbeat(Notice *notice, const FormatSettings *settings, int64_t now_ms);
/* False when the event says nothing about a table's definition. */
bool notice_schema_change(Notice *notice, const FormatSettings *settings, const Record *record,
                          int64_t now_ms);
