/* assembler.h: buffers mined rows by transaction, and hands commits to the publisher in delivery
 * order: redo order within a thread, and commit SCN across threads, up to the point that every
 * thread has reached. Main thread. */
#pragma once
#include "pipeline/publisher.h"

typedef struct Assembler {
    const Config *config;
    Catalog *catalog;
    Progress *progress;
    Publisher *publisher;
    bool is_merging;
} Assembler;

/* Takes in a batch whose rows the catalog has confirmed. */
bool assembler_ingest(Assembler *assembler, MinedBatch *batch, Error *err);
