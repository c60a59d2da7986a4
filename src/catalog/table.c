#include "catalog/table.h"

#include <ctype.h>

#include "base/log.h"
#include "catalog/objects.h"
#include "catalog/watch.h"

/* Logical columns whose physical column's id is taken get ids from here on. */
enum { FIRST_SPARE_ID = 1 << 20 };

Table *table_new(Catalog *catalog, Scope *scope, ObjectName name)
{
    char key[OBJECT_KEY_SIZE];
    Table *table = mem_new(sizeof *table);
    table->scope = scope;
    table->status = TABLE_DESELECTED;
    table->name = object_name_copy(name, &table->arena);
    table->label = arena_printf(&table->arena, "%s%s%s.%s", scope->pdb ? scope->pdb : "",
                                scope->pdb ? "." : "", NAME_ARG(name));
    table->identity_watch = (Watch){.kind = WATCH_IDENTITY, .scope = scope, .table = table};
    table->layout_watch = (Watch){.kind = WATCH_LAYOUT, .scope = scope, .table = table};
    table->grace_watch = (Watch){.kind = WATCH_GRACE, .scope = scope, .table = table};
    strmap_put(&scope->by_name, object_name_key(name, key), table);
    VEC_PUSH(catalog->tables, table);
    return table;
}

void version_free(Version *version)
{
    decode_plan_free(version->plan);
    shape_free(version->shaped.shape);
    layout_free(version->layout);
    arena_free(&version->arena);
    free(version);
}

void table_free(Table *table)
{
    for (size_t i = 0; i < table->versions.count; i++)
        version_free(table->versions.items[i]);
    VEC_FREE(table->versions);
    VEC_FREE(table->segments);
    arena_free(&table->arena);
    free(table);
}

ObjectName table_physical_name(const Table *table)
{
    return table->chain.count ? chain_table(table->chain)->name : table->name;
}

bool table_check_fit(const Catalog *catalog, const Scope *scope, const Layout *layout,
                     const Shaped *shaped, Error *err)
{
    bool is_silent = false;
    if (catalog->offline)
        return shaped->key_source != KEY_UNKNOWN_COLUMN || shaped_key_fault(shaped, err);
    if (!shaper_check_minable(layout, shaped->shape, &is_silent, err))
        return false;
    if (shaped_lacks_key(shaped))
        return shaped_key_fault(shaped, err);
    if (scope->logs_all_columns || layout->logs_all_columns)
        return true;
    error_record(err, ERR_TABLE_REFUSED, "table %s has no supplemental logging of all columns",
                 shaped->shape->label);
    DottedName plain;
    Arena arena = {0};
    const char *name = arena_printf(&arena, "%s.%s", NAME_ARG(*layout));
    if (!dotted_name_parse(str_of(name), &arena, &plain) || plain.count != 2 ||
        !object_name_equal((ObjectName){plain.parts[0], plain.parts[1]},
                           (ObjectName){NAME_ARG(*layout)}))
        name = arena_printf(&arena, "\"%s\".\"%s\"", NAME_ARG(*layout));
    error_record_remedy(err, "Run%s%s: ALTER TABLE %s ADD SUPPLEMENTAL LOG DATA (ALL) COLUMNS;",
                        scope->pdb ? " in " : "", scope->pdb ? scope->pdb : "", name);
    arena_free(&arena);
    return false;
}

void table_append_take(Catalog *catalog, Table *table, Version *version, uint32_t object_id)
{
    const Scope *scope = table->scope;
    const Layout *layout = version->layout;
    const ShapeRequest request = {scope->pdb,
                                  table->name,
                                  layout,
                                  version->view,
                                  version->view_count,
                                  version->former_key,
                                  version->keeps_former_key};
    version->shaped = shaper_shape(catalog->shaper, &request);
    version->plan = decode_plan_new(scope->codecs, layout, version->shaped.shape);
    version->shared = (TableVersion){
        .table = table,
        .container = &scope->container,
        .layout = layout,
        .shape = version->shaped.shape,
        .plan = version->plan,
        .object_id = object_id,
        .drops_unpublished =
            version->view && !config_bool(catalog->config, OPT_SYNONYMS_BACKFILL_EMIT),
        .is_synonym = table->chain.count > 0,
    };
    for (size_t i = 0; i < layout->column_count; i++)
        version->shared.has_lobs |=
            layout->columns[i].role != ROLE_VIRTUAL && column_is_large(&layout->columns[i]);
    Error ignored;
    version->is_unfit = !table_check_fit(catalog, scope, layout, &version->shaped, &ignored);
    VEC_PUSH(table->versions, version);
    catalog->has_history |= table->versions.count > 1;
}

/* Kafka replaces what a topic may not hold, so names that differ only there collide. */
static Str topic_key(const Catalog *catalog, const Shape *shape, Arena *arena)
{
    char *key = arena_strdup(arena, shape->topic);
    for (char *c = key; *c && config_is(catalog->config, OPT_SINK, "kafka"); c++)
        if (!isalnum((unsigned char)*c) && !strchr("._-", *c))
            *c = '_';
    return str_of(key);
}

bool table_check_topic(const Catalog *catalog, const Shape *shape, StrMap *claimed, Arena *arena,
                       Error *err)
{
    if (shaper_shares_topics(catalog->shaper))
        return true;
    Str key = topic_key(catalog, shape, arena);
    const Table *holder = strmap_get(&catalog->topics, key);
    const char *other =
        claimed ? strmap_put(claimed, key, arena_strdup(arena, shape->label)) : NULL;
    if (!claimed && holder && holder->label && !str_same(holder->label, shape->label))
        other = holder->label;
    return !other ||
           error_set(err, ERR_NAME_COLLISION, "tables %s and %s would share the topic %.*s", other,
                     shape->label, STR_ARG(key));
}

/* Takes the topic unless another table has it, or gives it up. */
static void set_topic(Catalog *catalog, Table *table, bool is_held)
{
    Arena arena = {0};
    Str key = topic_key(catalog, table_newest(table)->shared.shape, &arena);
    const Table *holder = strmap_get(&catalog->topics, key);
    if (!holder || holder == table)
        strmap_put(&catalog->topics, key, is_held ? table : NULL);
    arena_free(&arena);
}

void table_index(Catalog *catalog, Table *table)
{
    char storage[OBJECT_KEY_SIZE];
    Scope *scope = table->scope;
    ObjectName physical = table_physical_name(table);
    if (table->status == TABLE_DESELECTED ||
        (table->status == TABLE_REMOVED && scope_holder(scope, physical)))
        return;
    strmap_put(&scope->by_physical, object_name_key(physical, storage), table);
    if (table->status != TABLE_CAPTURED)
        return;
    VEC_PUSH(catalog->captured, table);
    scope->chain_count += table->chain.count > 0;
    catalog->quarantined_count += table->quarantine_code != NULL;
    set_topic(catalog, table, true);
    objects_bind(catalog, table);
}

static void unindex(Catalog *catalog, Table *table, bool keeps_name)
{
    char storage[OBJECT_KEY_SIZE];
    Scope *scope = table->scope;
    ObjectName physical = table_physical_name(table);
    if (!keeps_name && scope_holder(scope, physical) == table)
        strmap_put(&scope->by_physical, object_name_key(physical, storage), NULL);
    if (table->status != TABLE_CAPTURED)
        return;
    size_t kept = 0;
    for (size_t i = 0; i < catalog->captured.count; i++)
        if (catalog->captured.items[i] != table)
            catalog->captured.items[kept++] = catalog->captured.items[i];
    catalog->captured.count = kept;
    scope->chain_count -= table->chain.count > 0;
    catalog->quarantined_count -= table->quarantine_code != NULL;
    set_topic(catalog, table, false);
    objects_release(table);
    table->quarantine_code = table->quarantine_cause = table->broken_cause = NULL;
    table->is_unverified = table->was_used = table->has_doubt = false;
}

static const Column *shape_column_named(const Shape *shape, const char *name)
{
    for (size_t i = 0; shape && i < shape->column_count; i++)
        if (str_same(shape->columns[i].name, name))
            return &shape->columns[i];
    return NULL;
}

/* A logical name keeps its id. A new one takes that of its physical column, if that is free. */
static void identify_view_columns(ViewColumn *columns, size_t count, const Shape *earlier)
{
    uint32_t spare = FIRST_SPARE_ID;
    for (size_t i = 0; i < count; i++) {
        const Column *before = shape_column_named(earlier, columns[i].logical);
        columns[i].shape_id = before ? before->id : 0;
    }
    for (size_t i = 0; earlier && i < earlier->column_count; i++)
        if (earlier->columns[i].position != SHAPE_ROW_ID)
            spare = MAX(spare, earlier->columns[i].id + 1);
    for (size_t i = 0; i < count; i++) {
        if (columns[i].shape_id)
            continue;
        bool is_taken = false;
        for (size_t j = 0; earlier && j < count; j++)
            is_taken |= columns[j].shape_id == columns[i].column_id;
        columns[i].shape_id = is_taken ? spare++ : columns[i].column_id;
    }
}

size_t table_map_view(const Link *view, const Layout *layout, const Shape *earlier, Arena *arena,
                      ViewColumn **out)
{
    *out = NULL;
    if (!view)
        return 0;
    size_t most = view->column_count ? view->column_count : layout->column_count;
    size_t count = 0;
    ViewColumn *columns = arena_new(arena, most * sizeof *columns);
    for (size_t i = 0; i < most; i++) {
        const Column *column = view->column_count
                                   ? layout_column_named(layout, str_of(view->columns[i].physical))
                                   : &layout->columns[i];
        if (!column || (!view->column_count && !column->order))
            continue;
        const char *logical = view->column_count ? view->columns[i].logical : column->name;
        columns[count++] =
            (ViewColumn){.logical = arena_strdup(arena, logical), .column_id = column->id};
    }
    identify_view_columns(columns, count, earlier);
    *out = columns;
    return count;
}

static KeyIds copy_key(KeyIds key, Arena *arena)
{
    KeyIds copy = {key.count ? arena_alloc(arena, key.count * sizeof(uint32_t)) : NULL, key.count};
    for (size_t i = 0; i < key.count; i++)
        copy.ids[i] = key.ids[i];
    return copy;
}

static void copy_view(Version *version, const Version *earlier)
{
    if (!earlier->view)
        return;
    version->view = arena_alloc(&version->arena, earlier->view_count * sizeof(ViewColumn));
    version->view_count = earlier->view_count;
    for (size_t i = 0; i < earlier->view_count; i++) {
        version->view[i] = earlier->view[i];
        version->view[i].logical = arena_strdup(&version->arena, earlier->view[i].logical);
    }
}

static void inherit_key(Version *version, const Version *earlier)
{
    const Shape *shape = earlier->shared.shape;
    version->former_key = copy_key(earlier->former_key, &version->arena);
    if (shape->key_count && earlier->shaped.key_source != KEY_ROW_ID) {
        version->former_key = (KeyIds){
            arena_alloc(&version->arena, shape->key_count * sizeof(uint32_t)), shape->key_count};
        for (size_t i = 0; i < shape->key_count; i++)
            version->former_key.ids[i] = shape->columns[shape->key[i]].id;
    }
    /* An online patch drops and rebuilds keys beneath the application, which still honours them. */
    version->keeps_former_key = version->view || earlier->shaped.key_source == KEY_FORMER;
}

static Version *version_like(const Version *earlier)
{
    Version *version = mem_new(sizeof *version);
    version->from_scn = earlier->from_scn;
    version->path = earlier->path;
    version->layout = layout_copy(earlier->layout);
    version->read_scn = earlier->read_scn;
    version->fits_from_time = earlier->fits_from_time;
    return version;
}

static Version *version_of_finding(Catalog *catalog, Table *table, Finding *finding)
{
    Definition *definition = &finding->definition;
    Version *version = mem_new(sizeof *version);
    version->path = finding->path;
    version->layout = definition->layout;
    definition->layout = NULL;
    version->read_scn = finding->path == PATH_CURRENT ? finding->read_scn : 0;
    if (version->read_scn || finding->may_be_later)
        version->fits_from_time = definition->last_ddl_time - catalog->server_offset;
    table->was_used &= finding->is_unverified;
    table->is_unverified = finding->is_unverified && !catalog->offline;
    if (table->is_unverified)
        watch_recheck(catalog, &table->layout_watch);
    return version;
}

Version *table_revise(Catalog *catalog, Table *table, Finding *finding, Scn scn)
{
    const Version *earlier = table_newest(table);
    uint32_t object_id = finding ? finding->definition.object_id : earlier->shared.object_id;
    Version *version =
        finding ? version_of_finding(catalog, table, finding) : version_like(earlier);
    version->from_scn = MAX(scn, earlier->from_scn);
    if (finding)
        copy_view(version, earlier);
    else
        version->view_count =
            table_map_view(chain_view(table->chain), version->layout, earlier->shared.shape,
                           &version->arena, &version->view);
    inherit_key(version, earlier);
    if (object_id != earlier->shared.object_id) {
        objects_release(table);
        table->segments.count = 0;
    }
    table_append_take(catalog, table, version, object_id);
    if (finding) {
        objects_bind(catalog, table);
        objects_attach_all(catalog, table, &finding->definition);
        definition_free(&finding->definition);
    }
    store_touch(catalog, table);
    return version;
}

Version *table_rekey(Catalog *catalog, Table *table, KeyIds key)
{
    const Version *earlier = table_newest(table);
    Version *version = version_like(earlier);
    copy_view(version, earlier);
    version->takes_ddl_rows = earlier->takes_ddl_rows;
    version->former_key = copy_key(key, &version->arena);
    version->keeps_former_key = true;
    table_append_take(catalog, table, version, earlier->shared.object_id);
    store_touch(catalog, table);
    return version;
}

static void announce_arrival(Catalog *catalog, Table *table, const char *ddl)
{
    Arrival arrival = table->arrival;
    const Version *version = table_newest(table);
    json_t *details = event_columns(version->shared.shape);
    json_object_set_new(details, "baseline_scn", json_u64(table->baseline_scn));
    if (arrival.is_restart)
        json_object_set_new(details, "reset", json_true());
    CatalogEvent *event =
        event_raise(catalog, arrival.is_restart ? CATALOG_RESTARTED : CATALOG_ADDED, table,
                    "table-added", details, ddl);
    event->is_initial = arrival.is_initial;
    event->holds_rows = arrival.holds_rows;
    event->is_returning = arrival.is_returning;
    table->owes_arrival = false;
    store_touch(catalog, table);
    log_write(arrival.is_initial ? LOG_DEBUG : LOG_INFO,
              "table-added: %s, after SCN %" PRIu64 " (definition by %s)", table->label,
              table->baseline_scn, path_name(version->path));
}

void table_announce(Catalog *catalog, Table *table, const char *event, const char *ddl)
{
    const Version *version = table_newest(table);
    Error why;
    if (table->lacks_definition)
        return;
    if (!table_check_fit(catalog, table->scope, version->layout, &version->shaped, &why))
        log_warn("%s; unless that is put right, its next row cannot be captured. %s", why.cause,
                 why.remedy);
    else if (version->shaped.key_source == KEY_NULLABLE_UNIQUE && table->owes_arrival)
        log_warn("%s is keyed by a unique key that allows NULLs, and rows with an all-NULL key "
                 "cannot be told apart; cdc.key.columns chooses another",
                 table->label);
    if (table->owes_arrival) {
        if ((!version->is_unfit || version->logs_today) && !catalog->holds_arrivals)
            announce_arrival(catalog, table, ddl);
    } else if (event) {
        json_t *details = event_columns(version->shared.shape);
        json_object_set_new(details, "path", json_text(path_name(version->path)));
        /* A destination must not follow a table through a passing state with no key. */
        event_raise(catalog,
                    shaped_lacks_key(&version->shaped) && !catalog->offline ? CATALOG_NOTICE
                                                                            : CATALOG_ALTERED,
                    table, event, details, ddl);
    }
}

Table *table_join(Catalog *catalog, Scope *scope, const Joining *joining, Finding *finding)
{
    Table *table = scope_table(scope, joining->name);
    Arrival arrival = joining->arrival;
    const Shape *earlier = NULL;
    if (table) {
        earlier = table_newest(table)->shared.shape;
        arrival.is_returning =
            !arrival.is_restart && (!table->owes_arrival || table->arrival.is_returning);
        unindex(catalog, table, false);
        for (size_t i = 0; i < table->versions.count; i++)
            VEC_PUSH(catalog->retired, table->versions.items[i]);
        table->versions.count = table->segments.count = 0;
    } else {
        table = table_new(catalog, scope, joining->name);
    }
    table->status = TABLE_CAPTURED;
    table->lacks_definition = finding->path == PATH_NONE;
    table->is_exact =
        catalog->selection && selection_names(catalog->selection, scope->pdb, table->name);
    table->chain =
        joining->chain.count > 1 ? chain_copy(joining->chain, &table->arena) : (Chain){0};
    table->baseline_scn = joining->baseline_scn;
    table->applied = joining->applied;
    table->arrival = arrival;
    table->owes_arrival = true;

    Version *version = version_of_finding(catalog, table, finding);
    version->from_scn = joining->applied.scn;
    /* The dictionary shows only the newest default, which need not be the one that old rows got. */
    if (config_is(catalog->config, OPT_COLUMNS_OLD_DEFAULTS, "reselect"))
        for (size_t i = 0; i < version->layout->column_count; i++)
            version->layout->columns[i].fast_default = NULL;
    version->view_count = table_map_view(chain_view(table->chain), version->layout, earlier,
                                         &version->arena, &version->view);
    table_append_take(catalog, table, version, finding->definition.object_id);
    table_index(catalog, table);
    objects_attach_all(catalog, table, &finding->definition);
    definition_free(&finding->definition);
    watch_relocate(catalog, &table->identity_watch);
    store_touch(catalog, table);
    table_announce(catalog, table, NULL, joining->ddl);
    return table;
}

void table_remove(Catalog *catalog, Table *table, TableStatus status, const char *reason,
                  const char *ddl)
{
    if (table->status == TABLE_CAPTURED) {
        log_write(table->is_exact ? LOG_WARN : LOG_INFO, "table-removed: %s %s", table->label,
                  reason);
        if (!table->owes_arrival || table->arrival.is_restart)
            event_raise(catalog, CATALOG_REMOVED, table, "table-removed",
                        json_pack("{so}", "reason", json_text(reason)), ddl);
    }
    unindex(catalog, table, status == TABLE_REMOVED);
    table->status = status;
    store_touch(catalog, table);
}

void catalog_quarantine(Catalog *catalog, Table *table, const Error *why)
{
    if (table->quarantine_code || table->status != TABLE_CAPTURED)
        return;
    table->quarantine_code = error_info(why->code)->code;
    table->quarantine_cause = arena_strdup(&table->arena, why->cause);
    catalog->quarantined_count++;
    store_touch(catalog, table);
    log_error(LOG_ERROR, why);
    log_write(LOG_ERROR,
              "%s is quarantined: its changes are not delivered until `redotap reset --table %s`",
              table->label, table->label);
    event_raise(catalog, CATALOG_REMOVED, table, "table-quarantined",
                json_pack("{so so}", "code", json_text(table->quarantine_code), "cause",
                          json_text(why->cause)),
                NULL);
}

bool table_fault(Catalog *catalog, Table *table, Error *err)
{
    /* What refuses a start is, during capture, a stop that an operator must clear. */
    if (!catalog->offline && (err->code == ERR_TABLE_REFUSED || err->code == ERR_NAME_COLLISION))
        err->code = ERR_TABLE_UNFIT;
    if (!config_is(catalog->config, OPT_ON_TABLE_ERROR, "quarantine"))
        return false;
    if (table->status == TABLE_REMOVED) {
        /* It is listed again, so that it is reported until it is reset. */
        table->status = TABLE_CAPTURED;
        table_index(catalog, table);
    }
    catalog_quarantine(catalog, table, err);
    return true;
}

bool table_vet(Catalog *catalog, Table *table, const char *refusal, Error *err)
{
    const Version *version = table_newest(table);
    bool is_silent = false;
    Arena arena = {0};
    bool ok = table_check_topic(catalog, version->shared.shape, NULL, &arena, err);
    arena_free(&arena);
    if (ok && refusal)
        ok = error_set(err, ERR_TABLE_REFUSED, "table %s cannot be captured: %s", table->label,
                       refusal);
    if (ok && !catalog->offline)
        ok = shaper_check_minable(version->layout, version->shared.shape, &is_silent, err) ||
             !is_silent;
    return ok || table_fault(catalog, table, err);
}
