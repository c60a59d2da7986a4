/* object_filter.h: the object ids that the mining query may leave out. It excludes what is known to
 * be foreign and never lists what is ours, since new partitions and tables come unannounced. */
#pragma once
#include <stdint.h>

#include "base/mem.h"

typedef struct IdRange {
    uint32_t container;
    uint32_t first;
    uint32_t last;
} IdRange;

/* Sorted by container. Release with VEC_FREE. */
typedef VEC(IdRange) ObjectFilter;
