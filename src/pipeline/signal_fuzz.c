/* The input is a signal. */
#include "base/fuzz.h"
#include "base/log.h"
#include "pipeline/signal_request.h"

static Catalog *open_catalog(void)
{
    static const char schema[] = "CREATE TABLE app.item (id NUMBER PRIMARY KEY);";
    Error err;
    ErrorList problems = {0};
    const Config *config = config_load(&(ConfigSources){0}, &problems);
    return catalog_open_offline(config, fuzz_file((const uint8_t *)schema, strlen(schema)), NULL, 0,
                                &err);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const Database database = {.name = "ORCL"};
    static Catalog *catalog;
    log_configure(LOG_ERROR, false, false);
    catalog = catalog ? catalog : open_catalog();
    Error err = {0};
    SignalRequest request = {0};
    if (!signal_request_read(&request, (Str){(const char *)data, size}, catalog, &database, &err))
        ASSERT(err.code != ERR_NONE && err.cause[0]);
    signal_request_free(&request);
    return 0;
}
