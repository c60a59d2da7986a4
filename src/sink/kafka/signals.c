#include "sink/kafka/signals.h"

#include "base/log.h"
#include "sink/kafka/state_topic.h"

struct KafkaSignals {
    KafkaClient *client;
    rd_kafka_topic_t *topic;
    bool is_started;
    rd_kafka_resp_err_t reported;
};

KafkaSignals *kafka_signals_open(const KafkaSettings *settings, const char *topic,
                                 const char *position, Error *err)
{
    uint64_t next;
    int64_t offset =
        str_to_u64(str_of(position), &next) ? (int64_t)next : RD_KAFKA_OFFSET_BEGINNING;
    KafkaSignals *signals = mem_new(sizeof *signals);
    signals->client = kafka_client_new(settings, KAFKA_LISTENER, err);
    if (signals->client) {
        signals->topic = kafka_topic_new(signals->client, topic, NULL);
        signals->is_started = signals->topic && !rd_kafka_consume_start(signals->topic, 0, offset);
        if (signals->is_started)
            return signals;
        kafka_fail(signals->client, rd_kafka_last_error(), "read the signal topic", err);
    }
    kafka_signals_close(signals);
    return NULL;
}

void kafka_signals_close(KafkaSignals *signals)
{
    if (!signals)
        return;
    if (signals->is_started)
        rd_kafka_consume_stop(signals->topic, 0);
    if (signals->topic)
        rd_kafka_topic_destroy(signals->topic);
    kafka_client_free(signals->client);
    free(signals);
}

/* Pipelines can share a signal topic, and then the key says which one is meant. */
static bool is_for_us(const KafkaSignals *signals, const rd_kafka_message_t *message)
{
    Str prefix = str_of(config_text(signals->client->settings.config, OPT_TOPIC_PREFIX));
    return message->len > 0 &&
           (message->key_len == 0 || str_equal((Str){message->key, message->key_len}, prefix));
}

void kafka_signals_take(KafkaSignals *signals, char **signal, State *receipt)
{
    rd_kafka_poll(signals->client->handle, 0);
    for (rd_kafka_message_t *message;
         !*signal && (message = rd_kafka_consume(signals->topic, 0, 0));) {
        if (message->err && message->err != signals->reported) {
            signals->reported = message->err;
            log_warn("cannot read the signal topic %s: %s", rd_kafka_topic_name(signals->topic),
                     rd_kafka_message_errstr(message));
        } else if (!message->err && is_for_us(signals, message)) {
            *signal = str_dup((Str){message->payload, message->len});
            state_put_json(receipt, STATE_TOPIC_SIGNAL_KEY, json_integer(message->offset + 1));
        }
        rd_kafka_message_destroy(message);
    }
}
