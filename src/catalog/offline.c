#include "catalog/offline.h"

#include <stdio.h>

#include "base/log.h"
#include "base/text_file.h"
#include "catalog/layout_json.h"
#include "catalog/table.h"

/* Comments that catalog_write_schema adds for what CREATE TABLE cannot say. */
#define OBJECT_NOTE "-- redotap object "
#define STORAGE_NOTE "-- redotap storage "
#define CHARSET_NOTE "-- redotap charset "
/* The owner of a table that the schema file leaves unqualified: it stands for any. */
#define ANY_OWNER "?"

enum { SCHEMA_MAX_BYTES = 256 << 20 };

typedef struct Mapping {
    const char *pdb; /* NULL for any */
    ObjectName name;
    struct Mapping *next; /* of the same id */
} Mapping;

typedef struct Template {
    Layout *layout;
    json_t *storage; /* a recorded table's note, or NULL */
} Template;

struct Offline {
    Arena arena;
    VEC(Template *) templates;
    StrMap by_name;
    IntMap mappings;
    IntMap unmapped; /* ids that were warned of */
    ContainerFacts facts;
    uint32_t last_id;
};

void offline_free(Offline *offline)
{
    if (!offline)
        return;
    for (size_t i = 0; i < offline->templates.count; i++) {
        layout_free(offline->templates.items[i]->layout);
        json_decref(offline->templates.items[i]->storage);
    }
    VEC_FREE(offline->templates);
    strmap_free(&offline->by_name);
    intmap_free(&offline->mappings);
    intmap_free(&offline->unmapped);
    arena_free(&offline->arena);
    free(offline);
}

static Template *template_of(const Offline *offline, ObjectName name)
{
    char key[OBJECT_KEY_SIZE];
    Template *template = strmap_get(&offline->by_name, object_name_key(name, key));
    return template ? template
                    : strmap_get(&offline->by_name,
                                 object_name_key((ObjectName){ANY_OWNER, name.name}, key));
}

bool offline_lists(const Catalog *catalog, ObjectName name)
{
    return catalog->offline && template_of(catalog->offline, name);
}

uint32_t offline_next_id(Catalog *catalog)
{
    return ++catalog->offline->last_id;
}

void offline_name_columns(Catalog *catalog, Table *table)
{
    const Version *version = table_newest(table);
    Object *object = intmap_get(&table->scope->objects, version->shared.object_id);
    if (catalog->offline && object)
        object->names = name_map_of_layout(version->layout);
}

bool offline_meet(Catalog *catalog, Scope *scope, ObjectName name, Error *err)
{
    const Template *template = catalog->offline ? template_of(catalog->offline, name) : NULL;
    if (!template || scope_holder(scope, name) ||
        selection_excludes(catalog->selection, scope->pdb, name))
        return true;
    Finding finding = {{layout_copy(template->layout), .object_id = offline_next_id(catalog)},
                       .path = PATH_BASELINE};
    Layout *layout = finding.definition.layout;
    layout->owner = arena_strdup(&layout->arena, name.owner);
    Joining joining = {.name = name, .arrival = {.is_initial = true}};
    if (chain_from_json(json_object_get(template->storage, "chain"), &catalog->offline->arena,
                        &joining.chain) &&
        joining.chain.count > 1)
        joining.name = joining.chain.links[0].name;
    else
        joining.chain = (Chain){0};
    Table *table = table_join(catalog, scope, &joining, &finding);
    offline_name_columns(catalog, table);
    const Version *version = table_newest(table);
    return table_check_fit(catalog, scope, version->layout, &version->shaped, err);
}

static Scope *scope_of(Catalog *catalog, Str pdb, Error *err)
{
    if (str_equal(pdb, STR("CDB$ROOT")))
        pdb = STR("");
    for (size_t i = 0; i < catalog->scopes.count; i++)
        if (str_equal(str_of(catalog->scopes.items[i]->pdb), pdb))
            return catalog->scopes.items[i];
    Container container = {.uid = pdb.len ? (uint32_t)catalog->scopes.count + 1 : 0,
                           .is_open = true,
                           .is_captured = true};
    snprintf(container.name, sizeof container.name, "%.*s", STR_ARG(pdb));
    return scope_new(catalog, &container, &catalog->offline->facts, err);
}

static void map_object(Offline *offline, uint32_t id, const char *pdb, ObjectName name)
{
    Mapping *mapping = arena_alloc(&offline->arena, sizeof *mapping);
    *mapping = (Mapping){arena_strdup(&offline->arena, pdb),
                         object_name_copy(name, &offline->arena), NULL};
    mapping->next = intmap_put(&offline->mappings, id, mapping);
}

static const Mapping *mapping_of(const Offline *offline, uint32_t id, const Scope *scope)
{
    const Mapping *mapping = intmap_get(&offline->mappings, id);
    while (mapping && mapping->pdb && scope->pdb && !str_same(mapping->pdb, scope->pdb))
        mapping = mapping->next;
    return mapping;
}

/* The name behind a row, which LogMiner shows as "OBJ# n" when it has none. */
static bool name_row(Catalog *catalog, const Scope *scope, uint32_t id, ObjectName *name)
{
    Offline *offline = catalog->offline;
    Str table = str_of(name->name);
    uint64_t number = 0;
    bool is_nameless = table.len == 0 || str_starts_with(table, STR("BIN$"));
    if (str_starts_with(table, STR("OBJ# ")) &&
        str_to_u64((Str){table.ptr + 5, table.len - 5}, &number)) {
        id = (uint32_t)number;
        is_nameless = true;
    }
    const Mapping *mapping = id ? mapping_of(offline, id, scope) : NULL;
    if (mapping &&
        (is_nameless || (!offline_lists(catalog, *name) && !scope_holder(scope, *name)))) {
        *name = mapping->name;
        return true;
    }
    if (!is_nameless && !mapping && id && offline_lists(catalog, *name))
        map_object(offline, id, scope->pdb, *name);
    if (is_nameless && id && table.len && !intmap_put(&offline->unmapped, id, offline))
        log_warn("rows of object %u bear no table name and are passed over; --object "
                 "%u=OWNER.TABLE names it",
                 id, id);
    return !is_nameless;
}

bool catalog_offline_object(Catalog *catalog, Str pdb, Str owner, Str table, uint32_t *container,
                            uint32_t *object_id, Error *err)
{
    Scope *scope = scope_of(catalog, pdb, err);
    if (!scope)
        return false;
    char owner_text[NAME_SIZE];
    char table_text[NAME_SIZE];
    snprintf(owner_text, sizeof owner_text, "%.*s", STR_ARG(owner));
    snprintf(table_text, sizeof table_text, "%.*s", STR_ARG(table));
    ObjectName name = {owner_text, table_text};
    bool is_named = name_row(catalog, scope, *object_id, &name);
    *container = scope->container.uid;
    *object_id = 0;
    if (!is_named)
        return true;
    if (!offline_meet(catalog, scope, name, err))
        return false;
    const Table *holder = scope_holder(scope, name);
    if (holder)
        *object_id = table_newest(holder)->shared.object_id;
    return true;
}

/* ---- Reading the schema file ---- */

static bool add_mapping(Offline *offline, Str text)
{
    Str digits = {0};
    uint64_t id = 0;
    DottedName name;
    if (!str_split(&text, '=', &digits) || !str_to_u64(str_trim(digits), &id) || id == 0 ||
        id > UINT32_MAX || !dotted_name_parse(text, &offline->arena, &name) || name.count < 2 ||
        name.count > 3)
        return false;
    map_object(offline, (uint32_t)id, name.count == 3 ? name.parts[0] : NULL,
               selection_entry_name(name));
    return true;
}

static bool add_objects(Offline *offline, const char *const *objects, size_t count, Error *err)
{
    for (size_t i = 0; i < count; i++) {
        if (!add_mapping(offline, str_of(objects[i])))
            return error_set(err, ERR_USAGE, "--object %s is not ID=OWNER.TABLE", objects[i]);
        const Mapping *mapping = intmap_get(&offline->mappings, strtoull(objects[i], NULL, 10));
        if (mapping && !template_of(offline, mapping->name))
            return error_set(err, ERR_USAGE,
                             "--object %s names a table that the schema file does not define",
                             objects[i]);
    }
    return true;
}

static bool add_template(Offline *offline, Layout *layout, Error *err)
{
    char storage[OBJECT_KEY_SIZE];
    Str key = object_name_key((ObjectName){NAME_ARG(*layout)}, storage);
    Template *template = arena_new(&offline->arena, sizeof *template);
    template->layout = layout;
    VEC_PUSH(offline->templates, template);
    return !strmap_put(&offline->by_name, key, template) ||
           error_set(err, ERR_INPUT, "table %s is defined twice", layout->name);
}

static bool read_statement(Offline *offline, Str sql, Error *err)
{
    Ddl ddl = ddl_classify(sql, ANY_OWNER, &offline->arena);
    if (ddl.object == DDL_OBJECT_TABLE && ddl.effect == DDL_CREATE) {
        Layout *layout = ddl_create(sql, ANY_OWNER, err);
        return layout && add_template(offline, layout, err);
    }
    bool is_index = ddl.object == DDL_OBJECT_INDEX && ddl.effect == DDL_KEY && ddl.target_name;
    bool is_alter =
        ddl.object == DDL_OBJECT_TABLE && (ddl.effect == DDL_COLUMNS || ddl.effect == DDL_KEY);
    Template *template = NULL;
    if (is_index || is_alter)
        template = template_of(offline, is_index ? (ObjectName){ddl.target_owner, ddl.target_name}
                                                 : (ObjectName){NAME_ARG(ddl)});
    if (!template)
        return true;
    DdlDoubts doubts;
    Layout *layout = ddl_apply(template->layout, sql, template->layout->owner, &doubts, err);
    if (!layout)
        return false;
    finding_evaluate_defaults(layout, 0);
    layout_free(template->layout);
    template->layout = layout;
    return true;
}

static bool read_storage_note(Offline *offline, Str text)
{
    json_t *json = json_parse(text);
    Layout *layout = layout_from_json(json_object_get(json, "layout"));
    Template *template = layout ? template_of(offline, (ObjectName){NAME_ARG(*layout)}) : NULL;
    if (!template) {
        layout_free(layout);
        json_decref(json);
        return false;
    }
    layout_free(template->layout);
    json_decref(template->storage);
    *template = (Template){layout, json};
    return true;
}

static bool read_charset_note(Offline *offline, Str text)
{
    const char **settings[] = {&offline->facts.charset, &offline->facts.nchar_charset,
                               &offline->facts.time_zone};
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        Str word;
        if (!str_split(&text, ' ', &word))
            return false;
        *settings[i] = arena_copy(&offline->arena, word).ptr;
    }
    return true;
}

static bool read_notes(Offline *offline, Str text, Error *err)
{
    const struct {
        Str prefix;
        bool (*read)(Offline *, Str);
    } notes[] = {{STR(OBJECT_NOTE), add_mapping},
                 {STR(STORAGE_NOTE), read_storage_note},
                 {STR(CHARSET_NOTE), read_charset_note}};
    Str line;
    for (size_t number = 1; text_next_line(&text, &line); number++) {
        for (size_t i = 0; i < COUNT_OF(notes); i++) {
            size_t skip = notes[i].prefix.len;
            if (str_starts_with(line, notes[i].prefix) &&
                !notes[i].read(offline, str_trim((Str){line.ptr + skip, line.len - skip})))
                return error_set(err, ERR_INPUT, "line %zu: the \"%.*s\" comment is not valid",
                                 number, STR_ARG(str_trim(notes[i].prefix)));
        }
    }
    return true;
}

static bool read_schema(Offline *offline, const char *path, Error *err)
{
    Buf text = {0};
    DdlScript script = {0};
    bool ok = text_file_read(path, SCHEMA_MAX_BYTES, &text, err);
    bool is_read = ok;
    ok = ok && ddl_split(buf_str(&text), &script, err);
    for (size_t i = 0; ok && i < script.count; i++)
        if (!read_statement(offline, script.items[i].sql, err))
            ok = error_context(err, "line %zu", script.items[i].line);
    if (ok && offline->templates.count == 0)
        ok = error_set(err, ERR_INPUT, "it holds no CREATE TABLE statement");
    ok = ok && read_notes(offline, buf_str(&text), err);
    VEC_FREE(script);
    buf_free(&text);
    if (!ok && is_read)
        error_record_context(err, "%s", path);
    return ok || error_recode(err, ERR_INPUT);
}

Catalog *catalog_open_offline(const Config *config, const char *schema_path,
                              const char *const *objects, size_t object_count, Error *err)
{
    Catalog *catalog = catalog_new(config, err);
    if (!catalog)
        return NULL;
    Offline *offline = catalog->offline = mem_new(sizeof *offline);
    offline->facts = (ContainerFacts){
        .charset = "AL32UTF8", .nchar_charset = "AL16UTF16", .time_zone = "+00:00"};
    if ((catalog->selection = selection_of_config(config, err)) &&
        read_schema(offline, schema_path, err) &&
        add_objects(offline, objects, object_count, err) && scope_of(catalog, STR(""), err))
        return catalog;
    catalog_close(catalog);
    return NULL;
}

/* ---- Writing one ---- */

static void write_create(const Version *version, Buf *out)
{
    const Layout *layout = version->layout;
    const char *joint = "(";
    Arena arena = {0};
    buf_printf(out, "CREATE TABLE \"%s\".\"%s\" ", NAME_ARG(*layout));
    for (size_t i = 0; i < layout->column_count; i++) {
        const Column *column = &layout->columns[i];
        if (column->role != ROLE_USER)
            continue;
        buf_printf(out, "%s\n    \"%s\" %s%s", joint, column->name,
                   column_declared_type(column, &arena), column->nullable ? "" : " NOT NULL");
        joint = ",";
    }
    for (size_t i = 0; i < layout->key_count; i++) {
        const UniqueKey *key = &layout->keys[i];
        for (size_t j = 0; key->is_primary && j < key->column_count; j++)
            buf_printf(out, "%s\"%s\"%s", j ? ", " : ",\n    PRIMARY KEY (",
                       layout_column_by_id(layout, key->column_ids[j])->name,
                       j + 1 == key->column_count ? ")" : "");
    }
    buf_add(out, STR("\n);\n"));
    arena_free(&arena);
}

static void write_object_note(const Table *table, uint32_t id, Buf *out)
{
    const char *pdb = table->scope->pdb;
    buf_printf(out, OBJECT_NOTE "%u=%s%s\"%s\".\"%s\"\n", id, pdb ? pdb : "", pdb ? "." : "",
               NAME_ARG(*table_newest(table)->layout));
}

static void write_storage_note(const Table *table, Buf *out)
{
    json_t *json = json_pack("{so}", "layout", layout_to_json(table_newest(table)->layout));
    if (table->chain.count)
        json_object_set_new(json, "chain", chain_to_json(table->chain));
    char *text = json_take_text(json);
    buf_printf(out, STORAGE_NOTE "%s\n", text);
    free(text);
}

void catalog_write_schema(const Catalog *catalog, Buf *out)
{
    const Database *database = catalog->database;
    StrMap written = {0};
    char key[OBJECT_KEY_SIZE];
    buf_add(out, STR("-- A \"redotap storage\" comment overrides the statement above it.\n"));
    if (database)
        buf_printf(out, CHARSET_NOTE "%s %s %s\n", database->charset, database->nchar_charset,
                   database->time_zone);
    for (size_t i = 0; i < catalog->captured.count; i++) {
        Table *table = catalog->captured.items[i];
        buf_add_char(out, '\n');
        if (!strmap_put(&written, object_name_key(table_physical_name(table), key), table)) {
            write_create(table_newest(table), out);
            write_storage_note(table, out);
        }
        write_object_note(table, table_newest(table)->shared.object_id, out);
        for (size_t j = 0; j < table->segments.count; j++)
            write_object_note(table, table->segments.items[j], out);
    }
    strmap_free(&written);
}
