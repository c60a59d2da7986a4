#include "base/metrics.h"

#include <stdatomic.h>

static _Atomic uint64_t values[METRIC_COUNT];

void metric_add(Metric metric, uint64_t amount)
{
    atomic_fetch_add_explicit(&values[metric], amount, memory_order_relaxed);
}

void metric_set(Metric metric, uint64_t value)
{
    atomic_store_explicit(&values[metric], value, memory_order_relaxed);
}

uint64_t metric_get(Metric metric)
{
    return atomic_load_explicit(&values[metric], memory_order_relaxed);
}
