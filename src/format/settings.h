/* settings.h: the options that shape messages, read once. Immutable once encoding starts. */
#pragma once
#include "format/format.h"
#include "model/database.h"

typedef struct FormatSettings {
    const Config *config;
    bool is_debezium;
    bool has_key_schemas;
    bool has_value_schemas;
    bool has_tombstones;
    bool has_truncates;
    const char *prefix;
    char *topics[CHANNEL_COUNT]; /* NULL for a channel that is off, and for CHANNEL_TABLE */
    char database[NAME_SIZE];
} FormatSettings;

void format_settings_read(FormatSettings *settings, const Config *config);
void format_settings_free(FormatSettings *settings);
