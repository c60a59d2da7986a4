/* What the pipeline collects after each call. */
#include "base/log.h"
#include "catalog/table.h"

CatalogEvent *event_raise(Catalog *catalog, CatalogEventKind kind, Table *table, const char *name,
                          json_t *details, const char *ddl)
{
    if (catalog->events_taken == catalog->events.count) {
        catalog->events.count = catalog->events_taken = 0;
        arena_reset(&catalog->event_arena);
    }
    CatalogEvent event = {.kind = kind, .version = table ? &table_newest(table)->shared : NULL};
    if (name) {
        json_t *members =
            table ? json_pack("{so}", "table", json_text(table->label)) : json_object();
        json_object_update(members, details);
        char *text = json_take_text(members);
        event.event = (Event){name, arena_strdup(&catalog->event_arena, text),
                              arena_strdup(&catalog->event_arena, ddl)};
        free(text);
    }
    json_decref(details);
    VEC_PUSH(catalog->events, event);
    return &catalog->events.items[catalog->events.count - 1];
}

json_t *event_columns(const Shape *shape)
{
    Arena arena = {0};
    json_t *columns = json_array();
    json_t *key = json_array();
    for (size_t i = 0; i < shape->column_count; i++) {
        const Column *column = &shape->columns[i];
        json_t *json = json_pack("{so so sb}", "name", json_text(column->name), "type",
                                 json_text(column_declared_type(column, &arena)), "nullable",
                                 column->nullable);
        if (column->default_text)
            json_object_set_new(json, "default", json_text(column->default_text));
        if (column->collation)
            json_object_set_new(json, "collation", json_text(column->collation));
        json_array_append_new(columns, json);
    }
    for (size_t i = 0; i < shape->key_count; i++)
        json_array_append_new(key, json_text(shape->columns[shape->key[i]].name));
    arena_free(&arena);
    return json_pack("{so so}", "columns", columns, "key", key);
}

void event_drift(Catalog *catalog, Table *table, const char *name, const char *reason,
                 const char *ddl)
{
    if (table->owes_arrival) {
        table->arrival.holds_rows = true;
        store_touch(catalog, table);
        return;
    }
    log_warn("%s needs a new snapshot: %s", table->label, reason);
    json_t *details = json_pack("{so sb}", "reason", json_text(reason), "needs_snapshot", true);
    event_raise(catalog, CATALOG_NOTICE, table, name, details, ddl)->has_drifted = true;
}

const CatalogEvent *catalog_take_event(Catalog *catalog)
{
    return catalog->events_taken < catalog->events.count
               ? &catalog->events.items[catalog->events_taken++]
               : NULL;
}

bool catalog_has_news(const Catalog *catalog)
{
    bool has_news = catalog->events_taken < catalog->events.count || catalog->dirty.count ||
                    catalog->changes.entries.count || catalog->rewind.wanted;
    for (size_t i = 0; !has_news && i < catalog->scopes.count; i++)
        has_news = catalog->scopes.items[i]->is_dirty;
    return has_news;
}

CatalogRewind catalog_take_rewind(Catalog *catalog)
{
    CatalogRewind rewind = catalog->rewind;
    catalog->rewind = (CatalogRewind){0};
    return rewind;
}
