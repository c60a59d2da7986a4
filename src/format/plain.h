/* plain.h: the plain format, one JSON object a record (docs/formats.md). One thread at a time. */
#pragma once
#include "format/draft.h"

/* A shape's text, prepared once. */
typedef struct PlainPlan PlainPlan;

/* The text of the newest timestamp, which many records share. Empty when zeroed. */
typedef struct PlainClock {
    int64_t time;
    size_t len;
    char text[PIECE_BLOCK];
} PlainClock;

PlainPlan *plain_plan_new(const Shape *shape, Arena *arena);
/* For inserts, updates, deletes, snapshot rows and truncates. */
void plain_encode_change(const PlainPlan *plan, PlainClock *clock, const Record *record,
                         Drafts *drafts);
/* Events take this form in every format. */
void plain_encode_event(const char *topic, const Record *record, Drafts *drafts);
