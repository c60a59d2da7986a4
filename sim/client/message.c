/* message.c: buffers for requests and replies. Both ends share one machine's byte order. */
#include "standin.h"

#include <stdlib.h>
#include <string.h>

uint8_t *message_extend(Message *message, size_t length)
{
    if (!message->data || message->capacity - message->length < length) {
        message->capacity = message->length + length + (message->length + length) / 4 + 32;
        uint8_t *data = realloc(message->data, message->capacity);
        if (!data)
            abort();
        message->data = data;
    }
    message->length += length;
    return message->data + message->length - length;
}

void message_put(Message *message, const void *data, size_t length)
{
    uint8_t *end = message_extend(message, length);
    if (length > 0)
        memcpy(end, data, length);
}

void message_put_u32(Message *message, uint32_t value)
{
    message_put(message, &value, sizeof value);
}

void message_put_text(Message *message, const void *text, size_t length)
{
    message_put_u32(message, (uint32_t)length);
    message_put(message, text, length);
}

const uint8_t *message_take(Message *message, size_t length)
{
    /* A short reply is a defect of the simulator, not a condition to report. */
    if (message->length - message->position < length)
        abort();
    message->position += length;
    return message->data + message->position - length;
}

uint32_t message_take_u32(Message *message)
{
    uint32_t value;
    memcpy(&value, message_take(message, sizeof value), sizeof value);
    return value;
}
