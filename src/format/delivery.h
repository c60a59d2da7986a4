/* delivery.h: the part of a format that depends on order: transaction markers and counters, and
 * keeping a row's departure from deleting a key that another row has taken. One thread at a time.
 */
#pragma once
#include "format/draft.h"
#include "format/settings.h"

typedef struct Delivery Delivery;

/* Borrows the settings. */
Delivery *delivery_new(const FormatSettings *settings);
void delivery_free(Delivery *delivery);

typedef struct DraftedBatch {
    const Record *records;
    size_t record_count;
    const char *text;
    const Draft *drafts;
    size_t draft_count;
} DraftedBatch;

bool delivery_send(Delivery *delivery, const DraftedBatch *batch, MessageTaker taker, Error *err);
bool delivery_heartbeat(Delivery *delivery, MessageTaker taker, Error *err);
