#include "doctor/visit.h"

#include "catalog/table.h"
#include "oracle/instance.h"

bool visit_connect(Visit *visit, const Config *config, Error *err)
{
    return (visit->client = oracle_client_new(config, err)) &&
           (visit->oracle = oracle_connect(visit->client, "doctor", err)) &&
           health_account(visit->oracle, &visit->account, err);
}

bool visit_describe(Visit *visit, const Config *config, Error *err)
{
    return instance_describe(visit->oracle, config, &visit->database, err);
}

static const Error *keep_fault(Visit *visit, const Error *fault)
{
    return memcpy(arena_alloc(&visit->arena, sizeof *fault), fault, sizeof *fault);
}

static void add_subject(Visit *visit, const Survey *survey, const Candidate *candidate,
                        StrMap *topics)
{
    const Scope *scope = survey->scope;
    const Definition *definition = &candidate->finding.definition;
    Subject subject = {
        .container = &scope->container,
        .pdb = scope->pdb,
        .label = arena_printf(&visit->arena, "%s%s%s.%s", scope->container.name,
                              scope->pdb ? "." : "", NAME_ARG(candidate->name)),
        .name = candidate->name,
        .chain = candidate->chain,
        .fault = candidate->fault,
    };
    Error fault;
    if (!subject.fault && !definition->layout) {
        error_record(&fault, ERR_TABLE_REFUSED, "object not found or no permission: %s.%s",
                     NAME_ARG(candidate->physical));
        subject.fault = keep_fault(visit, &fault);
    }
    if (!subject.fault) {
        subject.definition = definition;
        subject.shaped = candidate_shape(survey, candidate);
        subject.codecs = scope->codecs;
        subject.logs_all_columns = scope->logs_all_columns || definition->layout->logs_all_columns;
        if (!table_check_topic(visit->catalog, subject.shaped.shape, topics, &visit->arena, &fault))
            subject.fault = keep_fault(visit, &fault);
    }
    VEC_PUSH(visit->subjects, subject);
}

bool visit_list_subjects(Visit *visit, const Config *config, Error *err)
{
    Catalog *catalog = visit->catalog =
        catalog_open(config, &visit->database, visit->client, &(State){0}, 0, err);
    if (!catalog)
        return false;
    survey_check_containers(catalog, catalog->selection, &visit->strays);
    visit->surveys = arena_new(&visit->arena, catalog->scopes.count * sizeof(Survey));
    StrMap topics = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < catalog->scopes.count; i++) {
        Survey *survey = &visit->surveys[i];
        *survey = (Survey){catalog, catalog->scopes.items[i], .selection = catalog->selection};
        ok = survey_today(survey, err);
        for (size_t j = 0; ok && j < survey->candidates.count; j++)
            if (candidate_counts(survey->candidates.items[j]))
                add_subject(visit, survey, survey->candidates.items[j], &topics);
    }
    strmap_free(&topics);
    return ok;
}

bool visit_open(Visit *visit, const Config *config, Error *err)
{
    return visit_connect(visit, config, err) && visit_describe(visit, config, err) &&
           visit_list_subjects(visit, config, err);
}

void visit_close(Visit *visit)
{
    for (size_t i = 0; i < visit->subjects.count; i++)
        shape_free(visit->subjects.items[i].shaped.shape);
    for (size_t i = 0; visit->catalog && i < visit->catalog->scopes.count; i++)
        survey_free(&visit->surveys[i]);
    catalog_close(visit->catalog);
    oracle_close(visit->oracle);
    oracle_client_free(visit->client);
    VEC_FREE(visit->subjects);
    VEC_FREE(visit->strays);
    VEC_FREE(visit->database.containers);
    arena_free(&visit->arena);
    *visit = (Visit){0};
}

void visit_index_objects(Visit *visit, IntMap *subjects)
{
    for (size_t i = 0; i < visit->subjects.count; i++) {
        Subject *subject = &visit->subjects.items[i];
        const Definition *definition = subject->definition;
        uint32_t container = subject->container->uid;
        if (!definition)
            continue;
        intmap_put(subjects, redo_object_key(container, definition->object_id), subject);
        for (size_t j = 0; j < definition->segments.count; j++)
            intmap_put(subjects, redo_object_key(container, definition->segments.items[j]),
                       subject);
    }
}
