#include "format/format.h"

#include "base/map.h"
#include "format/plain.h"

/* Plans of shapes that are no longer used cannot be told from the rest, so all go at this size. */
enum { MAX_PLAN_BYTES = 48 << 20 };

struct Format {
    char *ops_topic;
};

struct FormatEncoder {
    const Format *format;
    Drafts drafts;
    Arena plan_arena;
    IntMap plans; /* by Shape.serial */
    uint64_t last_serial;
    void *last_plan;
    PlainClock clock;
};

Format *format_new(const Config *config)
{
    Format *format = mem_new(sizeof *format);
    format->ops_topic = mem_printf("%s.cdc.ops", config_text(config, OPT_TOPIC_PREFIX));
    return format;
}

void format_free(Format *format)
{
    if (format)
        free(format->ops_topic);
    free(format);
}

void format_set_source(Format *format, const char *database_name)
{
    (void)format;
    (void)database_name;
}

FormatEncoder *format_encoder_new(const Format *format)
{
    FormatEncoder *encoder = mem_new(sizeof *encoder);
    encoder->format = format;
    return encoder;
}

void format_encoder_free(FormatEncoder *encoder)
{
    if (!encoder)
        return;
    VEC_FREE(encoder->drafts.index);
    intmap_free(&encoder->plans);
    arena_free(&encoder->plan_arena);
    free(encoder);
}

static void *plan_of(FormatEncoder *encoder, const Shape *shape)
{
    if (encoder->last_serial == shape->serial)
        return encoder->last_plan;
    void *plan = intmap_get(&encoder->plans, shape->serial);
    if (!plan) {
        if (encoder->plan_arena.bytes > MAX_PLAN_BYTES) {
            intmap_free(&encoder->plans);
            arena_free(&encoder->plan_arena);
        }
        plan = plain_plan_new(shape, &encoder->plan_arena);
        intmap_put(&encoder->plans, shape->serial, plan);
    }
    encoder->last_serial = shape->serial;
    encoder->last_plan = plan;
    return plan;
}

/* The index follows the text, aligned, and its length comes last. */
static void append_index(const Drafts *drafts)
{
    static const char padding[_Alignof(Draft)];
    buf_add_bytes(drafts->text, padding, -drafts->text->len % sizeof padding);
    buf_add_bytes(drafts->text, drafts->index.items, drafts->index.count * sizeof(Draft));
    buf_add_bytes(drafts->text, &drafts->index.count, sizeof drafts->index.count);
}

static const Draft *find_index(Str encoded, size_t *count)
{
    const char *end = encoded.ptr + encoded.len - sizeof *count;
    memcpy(count, end, sizeof *count);
    return (const Draft *)(const void *)end - *count;
}

bool format_encode(FormatEncoder *encoder, const Record *records, size_t count, Buf *encoded,
                   size_t *failed, Error *err)
{
    (void)failed;
    (void)err;
    Drafts *drafts = &encoder->drafts;
    drafts->text = encoded;
    drafts->index.count = encoded->len = 0;
    for (size_t i = 0; i < count; i++) {
        const Record *record = &records[i];
        if (record->is_delivered || record->kind == RECORD_BEGIN || record->kind == RECORD_END)
            continue;
        drafts->record = (uint32_t)i;
        if (record->kind == RECORD_EVENT)
            plain_encode_event(encoder->format->ops_topic, record, drafts);
        else
            plain_encode_change(plan_of(encoder, record->shape), &encoder->clock, record, drafts);
    }
    append_index(drafts);
    return true;
}

bool format_deliver(Format *format, const Record *records, size_t count, Str encoded,
                    MessageTaker taker, Error *err)
{
    (void)format;
    const Draft *drafts = find_index(encoded, &count);
    for (size_t i = 0; i < count; i++) {
        Message message = {.shape = records[drafts[i].record].shape,
                           .line = {encoded.ptr + drafts[i].start, drafts[i].len},
                           .is_in_batch = true};
        if (!taker.take(taker.context, &message, err))
            return false;
    }
    return true;
}

bool format_heartbeat(Format *format, MessageTaker taker, Error *err)
{
    (void)format;
    (void)taker;
    (void)err;
    return true;
}
