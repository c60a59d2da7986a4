/* topic_claims.h: refuses two topics that become one when they are sanitised for Kafka, such as
 * ORD$X and ORD_X. Claims are notes, so they outlast a restart. One thread at a time. */
#pragma once
#include "sink/notes.h"
#include "sink/sink.h"

/* The shapes that were checked. Empty when zeroed. */
typedef struct TopicClaims {
    IntMap by_serial;
} TopicClaims;

bool topic_claims_check(TopicClaims *claims, Notes *notes, const SinkBatch *batch, Error *err);
void topic_claims_forget(TopicClaims *claims);
