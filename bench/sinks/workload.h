/* workload.h: the orders workload as records in memory. The simulator is slower than the
 * destinations, so their benchmarks start from here. */
#pragma once
#include "model/record.h"

enum { ORDER_COLUMNS = 12, CHANGES_PER_TRANSACTION = 10 };

typedef struct Workload {
    Arena arena;
    Shape *shape;
    VEC(Record) records;
} Workload;

/* Snapshot rows, or transactions of 60% inserts, 30% updates and 10% deletes. Updates and deletes
 * fall anywhere among the earlier rows. */
void workload_make(Workload *workload, size_t changes, bool is_snapshot);
void workload_free(Workload *workload);
