#include "model/shape.h"

#include <stdatomic.h>

Shape *shape_new(const char *pdb, const char *owner, const char *name, const char *topic,
                 size_t max_columns)
{
    static _Atomic uint64_t last_serial;
    Shape *shape = mem_new(sizeof *shape);
    Arena *arena = &shape->arena;
    shape->serial = ++last_serial;
    shape->columns = arena_new(arena, max_columns * sizeof(Column));
    shape->key = arena_new(arena, max_columns * sizeof(size_t));
    shape->pdb = arena_strdup(arena, pdb);
    shape->owner = arena_strdup(arena, owner);
    shape->name = arena_strdup(arena, name);
    shape->topic = arena_strdup(arena, topic);
    shape->label = arena_printf(arena, "%s%s%s.%s", pdb ? pdb : "", pdb ? "." : "", owner, name);
    return shape;
}

void shape_free(Shape *shape)
{
    if (shape)
        arena_free(&shape->arena);
    free(shape);
}
