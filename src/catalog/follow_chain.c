#include "catalog/follow_chain.h"

#include <stdio.h>

#include "base/log.h"
#include "catalog/objects.h"
#include "catalog/resolver.h"
#include "catalog/watch.h"

/* ---- Acting on a walk ---- */

bool chains_target_changed(const Table *table, ObjectName target, Error *err)
{
    ObjectName pinned = table_physical_name(table);
    error_record(err, ERR_TARGET_CHANGED,
                 "%s: target table changed. CDC cannot proceed. It is pinned to %s.%s and now "
                 "leads to %s.%s",
                 table->label, NAME_ARG(pinned), NAME_ARG(target));
    return error_remedy(err,
                        "Point it back and run `redotap reset --table %s`; or, to capture the new "
                        "table, add --accept-new-target.",
                        table->label);
}

bool chains_grace_is_over(const Catalog *catalog, const Table *table, int64_t time)
{
    int64_t grace_ms = config_int(catalog->config, OPT_SYNONYMS_DROP_GRACE_MS);
    /* Redo tells the time in whole seconds, and the doubt goes to the chain. */
    return grace_ms == 0 || time > table->broken_time + (grace_ms + 999) / 1000;
}

bool chains_check_grace(Catalog *catalog, Table *table, int64_t time, Error *err)
{
    if (table->quarantine_code || !chains_grace_is_over(catalog, table, time))
        return true;
    error_record(err, ERR_CHAIN_BROKEN, "%s no longer resolves: %s", table->label,
                 table->broken_cause);
    return table_fault(catalog, table, err);
}

static bool break_chain(Resolver *resolver, Table *table, const ChainWalk *walk, Error *err)
{
    Catalog *catalog = resolver->catalog;
    if (!table->is_exact && walk->chain.links[0].kind == LINK_ABSENT) {
        table_remove(catalog, table, TABLE_DESELECTED, "was dropped", resolver->ddl);
        return true;
    }
    /* The chain keeps its pin, and notes what became of its links. */
    table->chain = chain_copy(table->chain, &table->arena);
    for (size_t i = 0; i + 1 < table->chain.count; i++) {
        const Link *now = chain_link_named(walk->chain, table->chain.links[i].name);
        if (resolver->stated &&
            object_name_equal(resolver->stated->name, table->chain.links[i].name))
            now = resolver->stated;
        if (now)
            table->chain.links[i] = link_copy(now, &table->arena);
    }
    bool is_news = !table->broken_cause;
    if (is_news)
        table->broken_time = resolver->time;
    table->broken_cause = arena_strdup(&table->arena, walk->fault->cause);
    if (!chains_check_grace(catalog, table, resolver->time, err))
        return false;
    if (is_news && !table->quarantine_code) {
        log_warn("%s no longer resolves (%s); waiting out cdc.synonyms.drop.grace.ms", table->label,
                 table->broken_cause);
        event_raise(catalog, CATALOG_NOTICE, table, "chain-broken",
                    json_pack("{so}", "cause", json_text(table->broken_cause)), resolver->ddl);
        watch_recheck(catalog, &table->grace_watch);
    }
    return true;
}

static bool has_same_view(const Table *table, Arena *arena)
{
    const Version *version = table_newest(table);
    ViewColumn *columns = NULL;
    size_t count = table_map_view(chain_view(table->chain), version->layout, NULL, arena, &columns);
    if (count != version->view_count || !columns != !version->view)
        return false;
    for (size_t i = 0; columns && i < count; i++)
        if (columns[i].column_id != version->view[i].column_id ||
            !str_same(columns[i].logical, version->view[i].logical))
            return false;
    return true;
}

/* Whether a published column now shows other stored values than it did, or is new. */
static bool shows_other_values(const Shape *before, const Shape *after)
{
    for (size_t i = 0; i < after->column_count; i++) {
        bool is_kept = false;
        for (size_t j = 0; j < before->column_count; j++)
            is_kept |= before->columns[j].id == after->columns[i].id &&
                       before->columns[j].position == after->columns[i].position;
        if (!is_kept)
            return true;
    }
    return false;
}

/* A new view that does not fit the layout must not quietly publish fewer columns. */
static bool check_new_view(const Table *table, const Link *view, Scn scn, Error *err)
{
    const Link *former = chain_view(table->chain);
    if (!view || (former && link_equal(former, view)))
        return true;
    for (size_t i = 0; i < view->column_count; i++)
        if (!layout_column_named(table_newest(table)->layout, str_of(view->columns[i].physical)))
            return error_set(
                err, ERR_DICTIONARY_UNAVAILABLE,
                "the editioning view of %s reads column %s, which its table lacks at SCN %" PRIu64,
                table->label, view->columns[i].physical, scn);
    return true;
}

static bool adopt_chain(Resolver *resolver, Table *table, Chain chain, Error *err)
{
    Catalog *catalog = resolver->catalog;
    if (table->broken_cause && !chains_check_grace(catalog, table, resolver->time, err))
        return false;
    if (!check_new_view(table, chain_view(chain), resolver->scn, err))
        return table_fault(catalog, table, err);
    bool is_news = resolver->occasion == OCCASION_DDL || !chain_equal(table->chain, chain);
    table->chain = chain_copy(chain, &table->arena);
    table->broken_cause = NULL;
    if (!is_news || table->quarantine_code)
        return true;
    const Shape *before = table_newest(table)->shared.shape;
    bool is_remapped = !has_same_view(table, &resolver->arena);
    if (is_remapped)
        table_revise(catalog, table, NULL, resolver->scn);
    const char *text = chain_text(table->chain, &resolver->arena);
    const char *path = path_name(resolver->path ? resolver->path : PATH_DDL_TEXT);
    log_info("%s resolved again at SCN %" PRIu64 " by %s: %s", table->label, resolver->scn, path,
             text);
    event_raise(catalog, CATALOG_NOTICE, table, "chain-changed",
                json_pack("{so so}", "chain", json_text(text), "path", json_text(path)),
                resolver->ddl);
    if (!is_remapped)
        return true;
    table_announce(catalog, table, "schema-changed", resolver->ddl);
    if (shows_other_values(before, table_newest(table)->shared.shape))
        event_drift(catalog, table, "snapshot-needed",
                    "its editioning view now shows other stored columns for existing rows",
                    resolver->ddl);
    return true;
}

static bool apply_walks(Resolver *resolver, Error *err)
{
    Catalog *catalog = resolver->catalog;
    for (size_t i = 0; i < resolver->tables.count; i++) {
        Table *table = resolver->tables.items[i];
        const ChainWalk *walk = &resolver->walks[i];
        ObjectName target = chain_table(walk->chain)->name;
        bool ok = true;
        if (walk->fault)
            ok = break_chain(resolver, table, walk, err);
        else if (object_name_equal(target, table_physical_name(table)))
            ok = adopt_chain(resolver, table, walk->chain, err);
        else
            ok = chains_target_changed(table, target, err) || table_fault(catalog, table, err);
        if (!ok)
            return false;
        store_touch(catalog, table);
    }
    if (resolver->path == PATH_CURRENT && resolver->occasion != OCCASION_CHECK)
        watch_recheck(catalog, &resolver->scope->chains_watch);
    return true;
}

static bool follows_chain(const Table *table, const Scope *scope, Scn scn)
{
    return table->scope == scope && table->chain.count && !table->quarantine_code &&
           table->baseline_scn < scn;
}

static void enlist_all(Resolver *resolver)
{
    const Catalog *catalog = resolver->catalog;
    for (size_t i = 0; i < catalog->captured.count; i++)
        if (follows_chain(catalog->captured.items[i], resolver->scope, resolver->scn))
            resolver_enlist(resolver, catalog->captured.items[i]);
}

/* ---- The default edition ---- */

static bool cut_over(Catalog *catalog, Scope *scope, const char *edition, Scn scn, int64_t time,
                     const char *ddl, Error *err)
{
    if (scn <= scope->edition_scn || str_same(edition, scope->edition))
        return true;
    log_info("the default edition%s%s changed from %s to %s at SCN %" PRIu64,
             scope->pdb ? " of " : "", scope->pdb ? scope->pdb : "", scope->edition, edition, scn);
    json_t *details = json_pack("{so so so}", "from", json_text(scope->edition), "edition",
                                json_text(edition), "edition_scn", json_u64(scn));
    if (scope->pdb)
        json_object_set_new(details, "pdb", json_text(scope->pdb));
    event_raise(catalog, CATALOG_NOTICE, NULL, "edition-changed", details, ddl);
    snprintf(scope->edition, sizeof scope->edition, "%s", edition);
    scope->edition_scn = scn;
    scope->is_dirty = true;
    watch_relocate(catalog, &scope->edition_watch);
    /* Mining again takes new sessions. Those in the old edition would obstruct its cleanup. */
    catalog->rewind.wanted = true;

    Resolver resolver = {catalog, scope, OCCASION_CUTOVER, scn, time, .ddl = ddl};
    enlist_all(&resolver);
    bool ok = resolver_walk(&resolver, err) && apply_walks(&resolver, err);
    for (size_t i = 0; i < resolver.tables.count; i++)
        resolver.tables.items[i]->staged = (Chain){0};
    resolver_free(&resolver);
    return ok;
}

static bool read_edition(Dictionary *dictionary, void *edition, Error *err)
{
    return dictionary_default_edition(dictionary, edition, err);
}

/* With no past to ask: the edition after the position's, on the way to today's default. */
static bool next_edition(Catalog *catalog, Scope *scope, char edition[NAME_SIZE], Error *err)
{
    Arena arena = {0};
    Lineage lineage;
    bool ok = scope_enter(catalog, scope, err) && read_edition(catalog->dictionary, edition, err) &&
              dictionary_lineage(catalog->dictionary, edition, &arena, &lineage, err);
    for (size_t i = 1; ok && i < lineage.count; i++)
        if (str_same(lineage.editions[i], scope->edition))
            snprintf(edition, NAME_SIZE, "%s", lineage.editions[i - 1]);
    arena_free(&arena);
    return ok;
}

bool chains_hint_edition(Catalog *catalog, Scope *scope, const Commit *commit, Error *err)
{
    char edition[NAME_SIZE];
    DefinitionPath path = PATH_NONE;
    if (commit->scn <= scope->edition_scn)
        return true;
    return finding_read_past(catalog, scope, commit->scn, read_edition, edition, &path, err) &&
           (path != PATH_NONE || next_edition(catalog, scope, edition, err)) &&
           cut_over(catalog, scope, edition, commit->scn, commit->time, NULL, err);
}

bool chains_meet_edition(Catalog *catalog, Scope *scope, Error *err)
{
    Watch *watch = &scope->edition_watch;
    Watch due = *watch;
    char edition[NAME_SIZE];
    DefinitionPath path = PATH_NONE;
    if (due.is_exact &&
        !finding_read_past(catalog, scope, due.due_scn, read_edition, edition, &path, err))
        return false;
    if (path == PATH_NONE && !next_edition(catalog, scope, edition, err))
        return false;
    if (str_same(edition, scope->edition)) {
        watch_disarm(watch);
        return true;
    }
    if (!due.is_exact)
        log_warn("the default edition changed between SCN %" PRIu64 " and %" PRIu64
                 " with no trace in the redo; without flashback the later one is assumed",
                 due.since_scn, due.due_scn);
    Scn scn = MAX(due.due_scn, scope->edition_scn + 1);
    if (!cut_over(catalog, scope, edition, scn, INT64_MAX, NULL, err))
        return false;
    for (size_t i = 0; !due.is_exact && i < catalog->captured.count; i++) {
        Table *table = catalog->captured.items[i];
        if (table->scope == scope && table_newest(table)->from_scn == scn &&
            table->last_row_scn > due.since_scn)
            event_drift(catalog, table, "snapshot-needed",
                        "rows around the cutover may have been read through the former edition",
                        NULL);
    }
    return true;
}

bool chains_meet_cleanup(Catalog *catalog, Scope *scope, const Commit *commit, Error *err)
{
    Watch *watch = &scope->edition_watch;
    if (!watch->is_armed || !watch->is_located || watch->is_exact)
        return true;
    watch->due_scn = commit->scn - 1;
    return chains_meet_edition(catalog, scope, err);
}

static bool keep_properties(Catalog *catalog, Scope *scope, Error *err)
{
    const ObjectName name = {"SYS", "PROPS$"};
    DictionaryObject table;
    Arena arena = {0};
    bool ok = dictionary_find_tables(catalog->dictionary, &name, 1, &arena, &table, err);
    arena_free(&arena);
    if (!ok)
        return false;
    /* Without the DBA_ views it is out of sight, and polling alone tells of a cutover. */
    scope->properties_id = table.id ? table.id : UINT32_MAX;
    objects_spare(catalog, scope, scope->properties_id);
    return true;
}

bool chains_poll_edition(Catalog *catalog, Scope *scope, Error *err)
{
    char edition[NAME_SIZE];
    Watch *watch = &scope->edition_watch;
    Scn scn = 0;
    if (!scope->chain_count)
        return true;
    if (!scope_enter(catalog, scope, err) ||
        (!scope->properties_id && !keep_properties(catalog, scope, err)) ||
        !read_edition(catalog->dictionary, edition, err) ||
        !dictionary_follow_edition(catalog->dictionary, edition, err))
        return false;
    uint64_t fingerprint = str_hash(str_of(edition));
    if (watch->is_armed ? watch->fingerprint == fingerprint : str_same(edition, scope->edition))
        return true;
    if (!catalog_current_scn(catalog, &scn, err))
        return false;
    watch->fingerprint = fingerprint;
    watch_locate(catalog, watch, scn);
    return true;
}

/* ---- Checking against today ---- */

/* Keeps only the tables whose chains differ from today's, and sums up those differences. */
static uint64_t keep_differences(Resolver *resolver)
{
    uint64_t fingerprint = 0;
    size_t kept = 0;
    for (size_t i = 0; i < resolver->tables.count; i++) {
        Table *table = resolver->tables.items[i];
        const ChainWalk *walk = &resolver->walks[i];
        if (walk->fault ? table->broken_cause != NULL : chain_equal(table->chain, walk->chain))
            continue;
        char *text = json_take_text(chain_to_json(walk->chain));
        fingerprint += str_hash(str_of(text)) | 1;
        free(text);
        resolver->walks[kept] = *walk;
        resolver->tables.items[kept++] = table;
    }
    resolver->tables.count = kept;
    return fingerprint;
}

bool chains_verify(Catalog *catalog, Watch *watch, Error *err)
{
    Scope *scope = watch->scope;
    Resolver resolver = {catalog, scope, OCCASION_CHECK,
                         .scn = MAX(watch->due_scn, catalog->scn) + 1,
                         .time = scope->polled_time - catalog->server_offset};
    enlist_all(&resolver);
    bool ok = resolver_walk(&resolver, err);
    uint64_t fingerprint = ok ? keep_differences(&resolver) : 0;
    watch_disarm(watch);
    /* A difference counts once it has outlasted all the DDL that came before it was seen. An
     * edition that is on its way out is not worth checking. */
    if (fingerprint && resolver.is_in_edition && !scope->edition_watch.is_armed) {
        Scn scn = 0;
        if (fingerprint == watch->fingerprint)
            ok = apply_walks(&resolver, err);
        else if ((ok = catalog_current_scn(catalog, &scn, err)))
            watch_arm(catalog, watch, scn);
        watch->fingerprint = fingerprint;
    }
    resolver_free(&resolver);
    return ok;
}

/* ---- DDL on a link ---- */

/* False when the text does not say what the name now stands for. */
static bool link_of_text(const Statement *statement, Arena *arena, Link *link)
{
    const Ddl *ddl = &statement->ddl;
    Str edition = mined_row_text(statement->row, ROW_EDITION);
    *link = (Link){.name = {NAME_ARG(*ddl)},
                   .edition = edition.len ? arena_copy(arena, edition).ptr : NULL};
    if (ddl->is_drop || ddl->effect == DDL_RENAME)
        return true;
    if (ddl->effect != DDL_CHAIN || !ddl->target_name ||
        (ddl->object == DDL_OBJECT_VIEW && !ddl->is_editioning))
        return false;
    link->kind = ddl->object == DDL_OBJECT_VIEW ? LINK_EDITIONING_VIEW : LINK_SYNONYM;
    link->target = (ObjectName){ddl->target_owner, ddl->target_name};
    link->database_link = ddl->target_link;
    link->column_count = ddl->view_column_count;
    link->columns = arena_alloc(arena, link->column_count * sizeof(LinkColumn));
    for (size_t i = 0; i < link->column_count; i++)
        link->columns[i] =
            (LinkColumn){ddl->view_columns[i].logical, ddl->view_columns[i].physical};
    return true;
}

static void stage(Catalog *catalog, Table *table, const Link *link)
{
    Chain staged = {arena_alloc(&table->arena, (table->staged.count + 1) * sizeof(Link)), 0};
    for (size_t i = 0; i < table->staged.count; i++) {
        const Link *other = &table->staged.links[i];
        if (!object_name_equal(other->name, link->name) || !str_same(other->edition, link->edition))
            staged.links[staged.count++] = *other;
    }
    staged.links[staged.count++] = link_copy(link, &table->arena);
    table->staged = staged;
    store_touch(catalog, table);
}

/* Makes *link what the default edition sees after the statement, or says that it sees no change. */
static bool judge_edition(Resolver *resolver, Link *link, bool is_stated, bool *applies, Error *err)
{
    const Link *stored = resolver_stored(resolver, link->name);
    bool is_editioned = stored && stored->edition;
    *applies = !is_editioned || str_same(link->edition, resolver->scope->edition);
    if (is_stated && *applies) {
        link->edition = is_editioned ? link->edition : NULL;
        return true;
    }
    if (is_stated && link->edition && !str_same(link->edition, stored->edition))
        return true;
    /* The text is unclear, or its edition is unknown or one that the default inherits from. */
    Link read;
    if (!resolver_read(resolver, &link->name, 1, &read, err))
        return false;
    bool is_past = resolver->path != PATH_CURRENT;
    bool is_visible = resolver->is_in_edition || (is_past && read.kind != LINK_SYNONYM);
    bool is_as_stated = is_stated && read.kind == link->kind &&
                        object_name_equal(read.target, link->target) &&
                        (!link->column_count || link_equal(&read, link));
    *applies = is_visible && (is_stated ? is_as_stated : is_past) &&
               !(stored && link_equal(stored, &read));
    if (*applies)
        *link = read;
    else if (!is_past)
        watch_recheck(resolver->catalog, &resolver->scope->chains_watch);
    return true;
}

static bool follow_link(Resolver *resolver, const Statement *statement, Error *err)
{
    Link link;
    bool is_stated = link_of_text(statement, &resolver->arena, &link);
    bool applies = false;
    if (!judge_edition(resolver, &link, is_stated, &applies, err))
        return false;
    resolver->stated = &link;
    bool ok = !applies || (resolver_walk(resolver, err) && apply_walks(resolver, err));
    resolver->stated = NULL;
    for (size_t i = 0; ok && i < resolver->tables.count; i++) {
        Table *table = resolver->tables.items[i];
        if (!applies && is_stated)
            stage(resolver->catalog, table, &link);
        table->applied = statement->mark;
    }
    return ok;
}

/* A synonym that is created may be a newcomer, or may lead a removed name back to its table. */
static void await_synonyms(Catalog *catalog, Scope *scope, const Statement *statement)
{
    ObjectName name = {NAME_ARG(statement->ddl)};
    if (statement->ddl.effect != DDL_CHAIN || statement->ddl.is_drop)
        return;
    if (!scope_table(scope, name) && statement->ddl.object == DDL_OBJECT_SYNONYM &&
        scope_selects(scope, catalog->selection, name, true))
        watch_newcomer(catalog, scope, name, 0, statement->commit->scn);
    for (size_t i = 0; catalog->tables.count > catalog->captured.count && i < catalog->tables.count;
         i++) {
        const Table *table = catalog->tables.items[i];
        if (table->scope == scope && table->status != TABLE_CAPTURED &&
            chain_link_named(table->chain, name))
            watch_newcomer(catalog, scope, table->name, 0, statement->commit->scn);
    }
}

/* Whether the statement drops the position's copy of a link that a newer edition has replaced. */
static bool drops_superseded(const Catalog *catalog, const Scope *scope, const Statement *statement)
{
    ObjectName name = {NAME_ARG(statement->ddl)};
    if (!statement->ddl.is_drop ||
        !str_equal(mined_row_text(statement->row, ROW_EDITION), str_of(scope->edition)))
        return false;
    for (size_t i = 0; i < catalog->captured.count; i++) {
        const Table *table = catalog->captured.items[i];
        const Link *staged = table->scope == scope ? chain_link_named(table->staged, name) : NULL;
        if (staged && staged->kind != LINK_ABSENT)
            return true;
    }
    return false;
}

bool chains_follow_ddl(Catalog *catalog, Scope *scope, const Statement *statement, Error *err)
{
    const Ddl *ddl = &statement->ddl;
    const Commit *commit = statement->commit;
    if (catalog->offline)
        return true;
    if (ddl->object == DDL_OBJECT_DATABASE)
        return ddl->effect != DDL_EDITION || !scope->chain_count || !ddl->new_name ||
               cut_over(catalog, scope, ddl->new_name, commit->scn, commit->time, statement->sql,
                        err);
    if (!ddl->name)
        return true;
    await_synonyms(catalog, scope, statement);
    if (drops_superseded(catalog, scope, statement) &&
        !chains_meet_cleanup(catalog, scope, commit, err))
        return false;
    Resolver resolver = {catalog,     scope,        OCCASION_DDL,
                         commit->scn, commit->time, .ddl = statement->sql};
    for (size_t i = 0; scope->chain_count && i < catalog->captured.count; i++) {
        Table *table = catalog->captured.items[i];
        if (follows_chain(table, scope, commit->scn) &&
            !table_has_applied(table, statement->mark) &&
            (table->broken_cause || chain_link_named(table->chain, (ObjectName){NAME_ARG(*ddl)})))
            resolver_enlist(&resolver, table);
    }
    bool ok = !resolver.tables.count || follow_link(&resolver, statement, err);
    resolver_free(&resolver);
    return ok;
}
