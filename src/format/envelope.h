/* envelope.h: row changes in the Debezium format (docs/formats.md). Each message is written as a
 * line, {"topic":T,"key":K,"value":V}, of which Kafka takes the parts. One thread at a time. */
#pragma once
#include "format/source_block.h"

/* A shape's text, prepared once. */
typedef struct EnvelopePlan EnvelopePlan;

/* Empty when zeroed. */
typedef struct EnvelopeCache {
    SourceCache source;
    CachedText stamp; /* the producer's clock, as the envelope's last members */
} EnvelopeCache;

EnvelopePlan *envelope_plan_new(const FormatSettings *settings, const Shape *shape, Arena *arena);
/* Sets the time that the following records bear. */
void envelope_stamp(EnvelopeCache *cache, int64_t now_ns);
/* For inserts, updates, deletes, snapshot rows and truncates. */
bool envelope_encode(const EnvelopePlan *plan, EnvelopeCache *cache, const Record *record,
                     Drafts *drafts, Error *err);

#define ENVELOPE_NEW_KEY_HEADER "__debezium.newkey"
#define ENVELOPE_OLD_KEY_HEADER "__debezium.oldkey"
