/* signals.h: reads partition 0 of the signal topic. One thread at a time. */
#pragma once
#include "model/state.h"
#include "sink/kafka/client.h"

typedef struct KafkaSignals KafkaSignals;

/* `position` is the state's entry from an earlier receipt, or NULL to read from the start. */
KafkaSignals *kafka_signals_open(const KafkaSettings *settings, const char *topic,
                                 const char *position, Error *err);
void kafka_signals_close(KafkaSignals *signals);
/* As sink_take_signal. */
void kafka_signals_take(KafkaSignals *signals, char **signal, State *receipt);
