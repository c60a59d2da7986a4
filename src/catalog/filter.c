/* The id ranges that the mining query leaves out: the gaps between the ids that are kept below the
 * floor, and single foreign ids above it. Those that rows have hit come first. */
#include "catalog/private.h"

enum { MOST_RANGES = 100 };

typedef struct Gap {
    uint32_t first;
    uint32_t last;
    uint64_t hits;
} Gap;

typedef VEC(Gap) Gaps;

static int compare(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static int by_id(const void *left, const void *right)
{
    return compare((*(Object *const *)left)->id, (*(Object *const *)right)->id);
}

static int by_worth(const void *left, const void *right)
{
    const Gap *a = left;
    const Gap *b = right;
    if (a->hits != b->hits)
        return compare(b->hits, a->hits);
    int by_width = compare(b->last - b->first, a->last - a->first);
    return by_width ? by_width : compare(a->first, b->first);
}

static int by_first(const void *left, const void *right)
{
    return compare(((const Gap *)left)->first, ((const Gap *)right)->first);
}

static void close_gap(Gaps *gaps, Gap gap, uint32_t last)
{
    gap.last = last;
    if (gap.first <= last)
        VEC_PUSH(*gaps, gap);
}

static void list_gaps(const Scope *scope, Gaps *gaps)
{
    Object **objects = mem_new((scope->objects.count + 1) * sizeof(Object *));
    size_t count = 0;
    const MapSlot *slot = NULL;
    for (size_t at = 0; (slot = intmap_next(&scope->objects, &at));)
        objects[count++] = slot->value;
    qsort(objects, count, sizeof(Object *), by_id);
    Gap gap = {.first = 1};
    for (size_t i = 0; i < count; i++) {
        const Object *object = objects[i];
        if (object->id > scope->floor) {
            if (object->is_foreign)
                VEC_PUSH(*gaps, (Gap){object->id, object->id, object->hits});
        } else if (object->is_foreign) {
            gap.hits += object->hits;
        } else if (object->id) {
            close_gap(gaps, gap, object->id - 1);
            gap = (Gap){.first = object->id + 1};
        }
    }
    close_gap(gaps, gap, scope->floor);
    free(objects);
}

static void add_scope(const Scope *scope, ObjectFilter *filter)
{
    Gaps gaps = {0};
    list_gaps(scope, &gaps);
    if (gaps.count > MOST_RANGES) {
        qsort(gaps.items, gaps.count, sizeof(Gap), by_worth);
        gaps.count = MOST_RANGES;
    }
    if (gaps.count)
        qsort(gaps.items, gaps.count, sizeof(Gap), by_first);
    for (size_t i = 0; i < gaps.count; i++)
        VEC_PUSH(*filter, (IdRange){scope->container.uid, gaps.items[i].first, gaps.items[i].last});
    VEC_FREE(gaps);
}

bool catalog_filter(Catalog *catalog, bool always, ObjectFilter *filter)
{
    if (!always && !catalog->filter_is_stale)
        return false;
    catalog->filter_is_stale = false;
    filter->count = 0;
    for (size_t i = 0; catalog->database && i < catalog->scopes.count; i++)
        add_scope(catalog->scopes.items[i], filter);
    return true;
}
