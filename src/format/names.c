#include "format/names.h"

#include "base/buf.h"

enum { MAX_TOPIC_LENGTH = 249 };

static bool skip(Str *rest, Str word)
{
    if (!str_starts_with(*rest, word))
        return false;
    *rest = (Str){rest->ptr + word.len, rest->len - word.len};
    return true;
}

char *names_expand(const char *template, const char *prefix, const Shape *shape)
{
    Buf name = {0};
    for (Str rest = str_of(template); rest.len > 0;) {
        if (skip(&rest, STR("${prefix}"))) {
            buf_add(&name, str_of(prefix));
        } else if (shape && skip(&rest, STR("${schema}"))) {
            buf_add(&name, str_of(shape->owner));
        } else if (shape && skip(&rest, STR("${table}"))) {
            buf_add(&name, str_of(shape->name));
        } else if (shape && skip(&rest, STR("${pdb}"))) {
            buf_add(&name, str_of(shape->pdb));
            if (!shape->pdb && !skip(&rest, STR(".")))
                skip(&rest, STR("_"));
        } else if (skip(&rest, STR("${"))) {
            buf_free(&name);
            return NULL;
        } else {
            buf_add_char(&name, *rest.ptr++);
            rest.len--;
        }
    }
    return buf_take(&name);
}

bool names_check(const Config *config, Option option, bool is_per_table, Error *err)
{
    const Shape sample = {.pdb = "P", .owner = "O", .name = "T"};
    const char *template = config_text(config, option);
    if (!template)
        return true;
    char *name = names_expand(template, "prefix", is_per_table ? &sample : NULL);
    bool ok = name && *name;
    free(name);
    return ok ||
           error_set(err, ERR_CONFIG, "%s=%s must give a name, and may use only %s",
                     config_key(option), template,
                     is_per_table ? "${prefix}, ${pdb}, ${schema} and ${table}" : "${prefix}");
}

char *names_sanitise_topic(const char *topic)
{
    Buf name = {0};
    bool is_dots = str_same(topic, ".") || str_same(topic, "..");
    for (const unsigned char *c = (const unsigned char *)topic; *c; c++) {
        bool is_letter = (*c | 0x20) >= 'a' && (*c | 0x20) <= 'z';
        if (!is_dots && (is_letter || strchr("0123456789._-", *c)))
            buf_add_char(&name, (char)*c);
        else if ((*c & 0xc0) != 0x80) /* an underscore for each UTF-16 unit */
            buf_add(&name, *c >= 0xf0 ? STR("__") : STR("_"));
    }
    name.len = MIN(name.len, (size_t)MAX_TOPIC_LENGTH);
    return buf_take(&name);
}

char *names_own_topic(const Config *config, Option option)
{
    char *topic =
        names_expand(config_text(config, option), config_text(config, OPT_TOPIC_PREFIX), NULL);
    ASSERT(topic);
    if (!config_is(config, OPT_SINK, "kafka"))
        return topic;
    char *sanitised = names_sanitise_topic(topic);
    free(topic);
    return sanitised;
}
