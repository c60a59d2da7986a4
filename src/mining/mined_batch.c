#include "mining/mined_batch.h"

void mined_batch_free(void *batch)
{
    MinedBatch *mined = batch;
    if (!mined)
        return;
    buf_free(&mined->rows);
    VEC_FREE(mined->marks);
    VEC_FREE(mined->census);
    free(mined);
}
