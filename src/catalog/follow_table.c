#include "catalog/follow_table.h"

#include "base/log.h"
#include "catalog/follow_chain.h"
#include "catalog/layout_match.h"
#include "catalog/objects.h"
#include "catalog/offline.h"
#include "catalog/watch.h"

typedef VEC(Statement) Statements;

static ObjectName subject_of(const Statement *statement)
{
    return (ObjectName){NAME_ARG(statement->ddl)};
}

static ObjectName new_name_of(const Statement *statement)
{
    const Ddl *ddl = &statement->ddl;
    return (ObjectName){ddl->owner, ddl->new_name ? ddl->new_name : ddl->name};
}

static Table *captured_from(const Scope *scope, ObjectName physical)
{
    Table *table = physical.name ? scope_holder(scope, physical) : NULL;
    return table_is_captured(table) ? table : NULL;
}

static void mark_applied(Catalog *catalog, Table *table, DdlMark mark)
{
    table->applied = mark;
    store_touch(catalog, table);
}

static void log_path(const Table *table, Scn scn)
{
    const Version *version = table_newest(table);
    log_write(version->path == PATH_CURRENT ? LOG_WARN : LOG_INFO,
              "%s changed at SCN %" PRIu64 "; definition by %s%s", table->label, scn,
              path_name(version->path),
              version->path == PATH_CURRENT
                  ? ", that is today's dictionary, as no other path worked"
                  : "");
}

bool follow_reincarnation(Catalog *catalog, Table *table, uint32_t object_id, Error *err)
{
    error_record(err, ERR_REINCARNATED,
                 ERROR_REINCARNATED_TEXT " Table %s was dropped or renamed, and its name now "
                                         "belongs to a new table (object %u, formerly %u)",
                 table->label, object_id, table_newest(table)->shared.object_id);
    error_record_remedy(err, "Rebuild the table's target, then run `redotap reset --table %s`.",
                        table->label);
    return table_fault(catalog, table, err);
}

bool follow_redefinition(Catalog *catalog, Table *table, Finding *finding, Scn scn, Error *err)
{
    const char *refusal = finding->definition.refusal;
    uint64_t before = layout_fingerprint(table_newest(table)->layout);
    const Version *version = table_revise(catalog, table, finding, scn);
    log_path(table, scn);
    table->has_doubt = false;
    watch_relocate(catalog, &table->identity_watch);
    if (!table_vet(catalog, table, refusal, err))
        return false;
    if (before != layout_fingerprint(version->layout) || table->owes_arrival)
        table_announce(catalog, table, "schema-changed", NULL);
    json_t *details = json_pack("{sI}", "object_id", (json_int_t)version->shared.object_id);
    event_raise(catalog, CATALOG_NOTICE, table, "table-redefined", details, NULL)->rows_moved =
        true;
    return true;
}

/* ---- Tables that arrive ---- */

static bool cannot_establish(ObjectName name, const Statement *statement, const char *why,
                             Error *err)
{
    return error_set(err, ERR_UNSUPPORTED_DDL,
                     "the definition of %s.%s after the DDL at SCN %" PRIu64
                     " cannot be established: the dictionary no longer shows it, and %s",
                     NAME_ARG(name), statement->commit->scn, why);
}

/* A newcomer with no definition gets an empty one, so that it can be quarantined by name. */
static bool join_unknown(Catalog *catalog, Scope *scope, const Joining *joining, Finding *finding,
                         const Statement *statement, Error *err)
{
    const Column unknown = {.name = "UNKNOWN",
                            .type = TYPE_RAW,
                            .type_name = "RAW",
                            .position = 1,
                            .order = 1,
                            .length = 1,
                            .nullable = true,
                            .guard_bit = -1};
    finding->definition.layout = layout_new(NAME_ARG(joining->name));
    finding->definition.object_id = statement->row->object_id;
    layout_add_column(finding->definition.layout, &unknown);
    Table *table = table_join(catalog, scope, joining, finding);
    /* Its rows, if it had any, are what stops capture. */
    if (statement->row->object_id)
        return true;
    cannot_establish(joining->name, statement, "the statement does not list its columns", err);
    return table_fault(catalog, table, err);
}

static bool is_reincarnation(const Table *former, uint32_t object_id)
{
    return former && (former->is_exact || former->chain.count) &&
           object_id != table_newest(former)->shared.object_id;
}

static bool join(Catalog *catalog, Scope *scope, const Statement *statement, Joining *joining,
                 Finding *finding, Error *err)
{
    Definition *definition = &finding->definition;
    bool is_created = statement->ddl.effect == DDL_CREATE;
    const char *refusal = definition->refusal;
    if (!definition->layout && catalog->offline)
        return true;
    if (!definition->layout) {
        uint32_t id = statement->row->object_id;
        if (id && objects_spare(catalog, scope, id))
            return objects_widen(catalog, err);
        return join_unknown(catalog, scope, joining, finding, statement, err);
    }
    if (definition->is_auxiliary && !selection_names(catalog->selection, scope->pdb, joining->name))
        return true;
    if (catalog->offline)
        definition->object_id = offline_next_id(catalog);
    else if (!objects_reveal(catalog, scope, definition, err))
        return false;
    Table *table = table_join(catalog, scope, joining, finding);
    table_newest(table)->takes_ddl_rows = is_created;
    table->ddl_scn = statement->commit->scn;
    offline_name_columns(catalog, table);
    if (!table_vet(catalog, table, refusal, err))
        return false;
    /* A table that is renamed into place is finished, while a new one may yet get its key. */
    return is_created || table_make_fit(catalog, table, err);
}

/* A table takes a name, by CREATE, by a rename or from the recycle bin. `stated` is taken. */
static bool arrive(Catalog *catalog, Scope *scope, const Statement *statement, uint32_t object_id,
                   Layout *stated, Error *err)
{
    ObjectName name = new_name_of(statement);
    Table *former = scope_holder(scope, name);
    Expectation expected = {
        .name = name, .object_id = object_id, .scn = statement->commit->scn, .stated = stated};
    Finding finding;
    if (!finding_at(catalog, scope, expected, &finding, err))
        return false;
    object_id = object_id ? object_id : finding.definition.object_id;
    bool ok = true;
    if (!catalog->offline && is_reincarnation(former, object_id)) {
        mark_applied(catalog, former, statement->mark);
        ok = follow_reincarnation(catalog, former, object_id, err);
    } else {
        bool holds_rows = statement->ddl.effect != DDL_CREATE || statement->ddl.brings_rows;
        Joining joining = {.name = former ? former->name : name,
                           .chain = former ? former->chain : (Chain){0},
                           .baseline_scn = statement->commit->scn - 1,
                           .applied = statement->mark,
                           .arrival = {.holds_rows = holds_rows},
                           .ddl = statement->sql};
        ok = join(catalog, scope, statement, &joining, &finding, err);
    }
    definition_free(&finding.definition);
    return ok;
}

static bool is_awaited(Catalog *catalog, const Scope *scope, const Statement *statement)
{
    ObjectName name = new_name_of(statement);
    const Table *former = scope_holder(scope, name);
    const Table *named = former ? former : scope_table(scope, name);
    if (named && table_has_applied(named, statement->mark))
        return false;
    if (catalog->offline)
        return offline_lists(catalog, name);
    if (!former && table_is_captured(named))
        return false; /* the name is that of a synonym, whose chain says what becomes of it */
    return former || scope_selects(scope, catalog->selection, name, false);
}

static bool follow_create(Catalog *catalog, Scope *scope, const Statement *statement, Error *err)
{
    uint32_t object_id = catalog->offline ? 0 : statement->row->object_id;
    if (statement->is_internal || statement->ddl.is_temporary ||
        !is_awaited(catalog, scope, statement)) {
        if (object_id)
            objects_note_table(scope, object_id);
        return true;
    }
    Table *former = scope_holder(scope, new_name_of(statement));
    if (table_is_captured(former) && object_id == table_newest(former)->shared.object_id)
        return true;
    Error ignored;
    Layout *stated = ddl_create(str_of(statement->sql), statement->user, &ignored);
    if (!stated && former &&
        (catalog->offline || object_id == table_newest(former)->shared.object_id))
        stated = layout_copy(table_newest(former)->layout);
    if (table_is_captured(former) && !catalog->offline)
        table_remove(catalog, former, TABLE_REMOVED, "was replaced", statement->sql);
    return arrive(catalog, scope, statement, object_id, stated, err);
}

static bool follow_rename(Catalog *catalog, Scope *scope, const Statement *statement, Table *table,
                          Error *err)
{
    ObjectName name = new_name_of(statement);
    if (table && !table_has_applied(table, statement->mark)) {
        Arena arena = {0};
        table_remove(catalog, table, TABLE_REMOVED,
                     arena_printf(&arena, "was renamed to %s.%s", NAME_ARG(name)), statement->sql);
        arena_free(&arena);
        mark_applied(catalog, table, statement->mark);
    }
    /* This statement may be here for the second time, its first half done. */
    const Table *source = scope_holder(scope, subject_of(statement));
    bool is_known = source && source->status == TABLE_REMOVED && !source->quarantine_code &&
                    !source->lacks_definition && source->applied.scn == statement->mark.scn;
    if (!is_awaited(catalog, scope, statement) && !(catalog->offline && is_known))
        return true;
    Layout *stated = is_known ? layout_copy(table_newest(source)->layout) : NULL;
    if (stated)
        stated->name = arena_strdup(&stated->arena, name.name);
    uint32_t object_id =
        is_known ? table_newest(source)->shared.object_id : statement->row->object_id;
    if (!arrive(catalog, scope, statement, object_id, stated, err))
        return false;
    Table *renamed = captured_from(scope, name);
    for (size_t i = 0; is_known && renamed && i < source->segments.count; i++)
        if (table_newest(renamed)->shared.object_id == object_id)
            objects_attach(catalog, renamed, source->segments.items[i]);
    return true;
}

/* ---- Tables that change ---- */

static bool loses_view_column(const Version *version, const Layout *after)
{
    for (size_t i = 0; after && i < version->view_count; i++) {
        const Column *was = layout_column_by_id(version->layout, version->view[i].column_id);
        const Column *now = layout_column_by_id(after, version->view[i].column_id);
        if (was && was->role == ROLE_USER && (!now || now->role != ROLE_USER))
            return true;
    }
    return false;
}

/* The newest layout was read after this statement, so it already shows it. */
static bool follow_foreseen(Catalog *catalog, Table *table, const Statement *statement, Error *err)
{
    if (statement->ddl.effect != DDL_COLUMNS)
        return true;
    if (!table->was_used) {
        table_announce(catalog, table, "schema-changed", statement->sql);
        return true;
    }
    error_record(err, ERR_DICTIONARY_UNAVAILABLE,
                 "rows of %s before the DDL at SCN %" PRIu64
                 " were read by a later definition, as both fell in one second",
                 table->label, statement->commit->scn);
    return table_fault(catalog, table, err);
}

static bool revise(Catalog *catalog, Table *table, const Statement *statement, Finding *finding,
                   Error *err)
{
    const Layout *before = table_newest(table)->layout;
    const Layout *after = finding->definition.layout;
    Watch *edition = &table->scope->edition_watch;
    /* Cleanup follows cutover, so an edition change that could not be placed is behind us. */
    if (edition->is_armed && !edition->is_exact && loses_view_column(table_newest(table), after)) {
        edition->due_scn = statement->commit->scn - 1;
        if (!chains_meet_edition(catalog, table->scope, err))
            return false;
    }
    if (!catalog->offline && !objects_reveal(catalog, table->scope, &finding->definition, err))
        return false;
    bool is_news = statement->ddl.effect == DDL_COLUMNS ||
                   layout_fingerprint(before) != layout_fingerprint(after);
    bool adds_columns = after->next_column_id > before->next_column_id;
    const char *refusal = finding->definition.refusal;
    table_revise(catalog, table, finding, statement->commit->scn)->takes_ddl_rows = adds_columns;
    offline_name_columns(catalog, table);
    if (is_news)
        log_path(table, statement->commit->scn);
    if (!table_vet(catalog, table, refusal, err))
        return false;
    if (!table->quarantine_code)
        table_announce(catalog, table, is_news ? "schema-changed" : NULL, statement->sql);
    return true;
}

static bool follow_alter(Catalog *catalog, Table *table, const Statement *statement, Error *err)
{
    const Version *version = table_newest(table);
    if (statement->commit->scn <= version->read_scn)
        return follow_foreseen(catalog, table, statement, err);
    Error why;
    Expectation expected = {table_physical_name(table), version->shared.object_id,
                            statement->commit->scn, .before = version->layout};
    expected.stated =
        ddl_apply(version->layout, str_of(statement->sql), statement->user, &expected.doubts, &why);
    /* DDL on an index moves no stored column, even when it cannot be read. */
    if (!expected.stated && statement->ddl.object == DDL_OBJECT_INDEX)
        expected.stated = layout_copy(version->layout);
    if (!expected.stated && catalog->offline) {
        log_warn("%s keeps its columns, as the DDL at SCN %" PRIu64 " cannot be applied: %s",
                 table->label, statement->commit->scn, why.cause);
        return true;
    }
    Finding finding;
    if (!finding_at(catalog, table->scope, expected, &finding, err))
        return false;
    bool ok = finding.definition.layout
                  ? revise(catalog, table, statement, &finding, err)
                  : cannot_establish(expected.name, statement, why.cause, err) ||
                        table_fault(catalog, table, err);
    definition_free(&finding.definition);
    return ok;
}

static bool follow_partitions(Catalog *catalog, Table *table, const Statement *statement,
                              Error *err)
{
    Finding today;
    if (!finding_today(catalog, table->scope, table->name, table_newest(table)->shared.object_id,
                       &today, err))
        return false;
    const Layout *layout = today.definition.layout;
    bool ok = !layout || objects_reveal(catalog, table->scope, &today.definition, err);
    if (ok && layout && layout->is_partitioned && !table_newest(table)->layout->is_partitioned)
        table_revise(catalog, table, NULL, statement->commit->scn)->layout->is_partitioned = true;
    if (ok)
        objects_attach_all(catalog, table, &today.definition);
    definition_free(&today.definition);
    return ok;
}

static void raise_storage_events(Catalog *catalog, Table *table, const Statement *statement)
{
    const Ddl *ddl = &statement->ddl;
    if (ddl->effect == DDL_TRUNCATE && !table->owes_arrival)
        event_raise(catalog, CATALOG_TRUNCATED, table, NULL, NULL, NULL)->event.ddl =
            arena_strdup(&catalog->event_arena, statement->sql);
    else if (ddl->changes_contents && ddl->effect != DDL_TRUNCATE)
        event_drift(catalog, table, "contents-changed",
                    "DDL changed its contents without row events", statement->sql);
    if (!ddl->moves_rows || table->owes_arrival)
        return;
    event_raise(catalog, CATALOG_NOTICE, table, NULL, NULL, NULL)->rows_moved = true;
    if (table_newest(table)->shaped.key_source == KEY_ROW_ID)
        event_drift(catalog, table, "snapshot-needed", "its rows moved, and it is keyed by ROWID",
                    statement->sql);
}

static bool changes_layout(const Statement *statement)
{
    const Ddl *ddl = &statement->ddl;
    return ddl->effect == DDL_COLUMNS || ddl->effect == DDL_KEY || ddl->changes_logging ||
           ddl->effect == DDL_UNKNOWN || ddl->object == DDL_OBJECT_INDEX;
}

static bool follow_change(Catalog *catalog, Table *table, const Statement *statement, Error *err)
{
    /* Oracle adds an interval partition on behalf of a transaction whose rows are real. */
    if (!statement->is_internal || statement->ddl.effect != DDL_PARTITIONS)
        table->ddl_scn = statement->commit->scn;
    if (table_has_applied(table, statement->mark) || table->quarantine_code)
        return true;
    if (statement->ddl.effect == DDL_DROP) {
        table_remove(catalog, table, TABLE_REMOVED, "was dropped", statement->sql);
    } else if (!table->lacks_definition) {
        if (statement->ddl.effect == DDL_PARTITIONS &&
            !follow_partitions(catalog, table, statement, err))
            return false;
        if (changes_layout(statement) && !follow_alter(catalog, table, statement, err))
            return false;
        raise_storage_events(catalog, table, statement);
    }
    mark_applied(catalog, table, statement->mark);
    return true;
}

static Table *table_of_index(const Catalog *catalog, const Scope *scope, const Ddl *ddl)
{
    if (ddl->target_name)
        return ddl->effect == DDL_KEY
                   ? captured_from(scope, (ObjectName){ddl->target_owner, ddl->target_name})
                   : NULL;
    if (ddl->effect == DDL_NONE && !ddl->new_name)
        return NULL;
    Table *found = NULL;
    for (size_t i = 0; i < catalog->captured.count; i++) {
        Table *table = catalog->captured.items[i];
        const Layout *layout = table_newest(table)->layout;
        for (size_t k = 0; table->scope == scope && k < layout->key_count; k++) {
            if (!str_same(layout->keys[k].name, ddl->name))
                continue;
            if (str_same(layout->owner, ddl->owner))
                return table;
            found = table; /* an index may have another owner than its table */
        }
    }
    return found;
}

static Table *table_of(const Catalog *catalog, const Scope *scope, const Statement *statement)
{
    Table *table = captured_from(scope, subject_of(statement));
    if (table || catalog->offline)
        return table;
    /* ALTER SESSION SET CURRENT_SCHEMA hides the owner of an unqualified name. */
    const Object *object = intmap_get(&scope->objects, statement->row->object_id);
    table = object ? object->table : NULL;
    return table && str_same(table_physical_name(table).name, statement->ddl.name) ? table : NULL;
}

static bool follow_table(Catalog *catalog, Scope *scope, const Statement *statement, Error *err)
{
    const Ddl *ddl = &statement->ddl;
    if (ddl->effect == DDL_CREATE)
        return follow_create(catalog, scope, statement, err);
    if (!offline_meet(catalog, scope, subject_of(statement), err))
        return false;
    Table *table = table_of(catalog, scope, statement);
    if (ddl->effect == DDL_RENAME)
        return (table || chains_follow_ddl(catalog, scope, statement, err)) &&
               follow_rename(catalog, scope, statement,
                             table && !table->quarantine_code ? table : NULL, err);
    if (table && !follow_change(catalog, table, statement, err))
        return false;
    /* An exchange changes the contents of both tables. */
    Table *other = ddl->effect == DDL_PARTITIONS
                       ? captured_from(scope, (ObjectName){ddl->target_owner, ddl->target_name})
                       : NULL;
    return !other || follow_change(catalog, other, statement, err);
}

static bool follow(Catalog *catalog, Scope *scope, const Statement *statement, Error *err)
{
    Table *table = NULL;
    switch (statement->ddl.object) {
    case DDL_OBJECT_TABLE:
        return follow_table(catalog, scope, statement, err);
    case DDL_OBJECT_INDEX:
        table = table_of_index(catalog, scope, &statement->ddl);
        return !table || follow_change(catalog, table, statement, err);
    case DDL_OBJECT_SYNONYM:
    case DDL_OBJECT_VIEW:
    case DDL_OBJECT_DATABASE:
        return chains_follow_ddl(catalog, scope, statement, err);
    case DDL_OBJECT_OTHER:
        break;
    }
    return true;
}

/* ---- Online redefinition: one transaction of renames that swaps two tables' names ---- */

typedef struct Swap {
    Table *table;
    Finding finding;
} Swap;

static bool is_rename(const Statement *statement)
{
    return statement->ddl.object == DDL_OBJECT_TABLE && statement->ddl.effect == DDL_RENAME;
}

/* The name that the table renamed by statement `at` had before the transaction. */
static ObjectName original_name(const Statements *statements, size_t at)
{
    ObjectName name = subject_of(&statements->items[at]);
    while (at-- > 0)
        if (is_rename(&statements->items[at]) &&
            object_name_equal(new_name_of(&statements->items[at]), name))
            name = subject_of(&statements->items[at]);
    return name;
}

/* The captured table whose name statement `at` hands to another, an earlier one having freed it. */
static Table *swapped_by(const Scope *scope, const Statements *statements, size_t at)
{
    const Statement *statement = &statements->items[at];
    for (size_t i = 0; is_rename(statement) && i < at; i++)
        if (is_rename(&statements->items[i]) &&
            object_name_equal(subject_of(&statements->items[i]), new_name_of(statement)))
            return captured_from(scope, new_name_of(statement));
    return NULL;
}

static bool find_swap(Catalog *catalog, Scope *scope, const Statements *statements, size_t at,
                      Swap *swap, Error *err)
{
    const Statement *statement = &statements->items[at];
    const Version *version = table_newest(swap->table);
    Expectation expected = {new_name_of(statement), .scn = statement->commit->scn,
                            .before = version->layout};
    const Table *source = captured_from(scope, original_name(statements, at));
    if (source)
        expected.object_id = table_newest(source)->shared.object_id;
    else if (statement->row->object_id != version->shared.object_id)
        expected.object_id = statement->row->object_id;
    if (!finding_at(catalog, scope, expected, &swap->finding, err))
        return false;
    if (swap->finding.definition.layout)
        return objects_reveal(catalog, scope, &swap->finding.definition, err);
    if (source) {
        /* Such as the interim table, which is dropped soon after. */
        Layout *layout = layout_copy(table_newest(source)->layout);
        layout->name = arena_strdup(&layout->arena, expected.name.name);
        layout_inherit(layout, version->layout);
        swap->finding =
            (Finding){{.layout = layout, .object_id = expected.object_id}, .path = PATH_DDL_TEXT};
        return true;
    }
    cannot_establish(expected.name, statement, "an online redefinition does not state it", err);
    return table_fault(catalog, swap->table, err);
}

static bool follow_swaps(Catalog *catalog, Scope *scope, const Statements *statements,
                         bool *has_swapped, Error *err)
{
    VEC(Swap) swaps = {0};
    const Commit *commit = statements->items[0].commit;
    bool ok = true;
    for (size_t at = 0; ok && at < statements->count; at++) {
        Swap swap = {.table = swapped_by(scope, statements, at)};
        if (!swap.table)
            continue;
        *has_swapped = true;
        swap.table->ddl_scn = commit->scn;
        if (catalog->offline || swap.table->quarantine_code ||
            table_has_applied(swap.table, statements->items[at].mark))
            continue;
        ok = find_swap(catalog, scope, statements, at, &swap, err);
        VEC_PUSH(swaps, swap);
    }
    for (size_t i = 0; i < swaps.count; i++) {
        Swap *swap = &swaps.items[i];
        if (ok && swap->finding.definition.layout) {
            ok = follow_redefinition(catalog, swap->table, &swap->finding, commit->scn, err);
            mark_applied(catalog, swap->table, DDL_MARK_THROUGH(commit->scn));
        }
        definition_free(&swap->finding.definition);
    }
    VEC_FREE(swaps);
    return ok;
}

static Statement statement_of(const MinedRow *row, const Commit *commit, uint32_t index,
                              Arena *arena)
{
    Str user = mined_row_text(row, ROW_OWNER);
    if (user.len == 0 || str_equal(user, STR("UNKNOWN")) || str_equal(user, STR("PUBLIC")))
        user = mined_row_text(row, ROW_USER);
    if (user.len == 0 || str_equal(user, STR("UNKNOWN")))
        user = commit->user;
    Statement statement = {
        .row = row,
        .commit = commit,
        .mark = {commit->scn, index},
        .sql = arena_copy(arena, mined_row_sql(row)).ptr,
        .user = arena_copy(arena, user).ptr,
        .is_internal = str_starts_with(mined_row_text(row, ROW_INFO), STR("INTERNAL DDL")),
    };
    statement.ddl = ddl_classify(mined_row_sql(row), statement.user, arena);
    return statement;
}

bool catalog_apply_ddl(Catalog *catalog, Str ddl_rows, const Commit *commit, Error *err)
{
    Scope *scope = catalog_scope(catalog, commit->xid.container);
    if (!scope || ddl_rows.len == 0)
        return true;
    catalog->ddl_xid = commit->xid;
    catalog->ddl_scn = commit->scn;
    Arena arena = {0};
    Statements statements = {0};
    for (const MinedRow *row = NULL; (row = mined_row_next(&ddl_rows));)
        VEC_PUSH(statements, statement_of(row, commit, (uint32_t)statements.count, &arena));
    bool has_swapped = false;
    bool ok = !statements.count || follow_swaps(catalog, scope, &statements, &has_swapped, err);
    for (size_t i = 0; ok && i < statements.count; i++)
        if (!has_swapped || !is_rename(&statements.items[i]))
            ok = follow(catalog, scope, &statements.items[i], err);
    VEC_FREE(statements);
    arena_free(&arena);
    return ok;
}
