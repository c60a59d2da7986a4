#include <stdio.h>

#include "catalog/report.h"
#include "cli/cli.h"

static void print_table(const json_t *table, int width)
{
    const json_t *key = json_object_get(table, "key");
    const char *chain = json_get_text(table, "chain");
    printf("%-*s  %-8s  ", width, json_get_text(table, "name"),
           json_get_bool(table, "selected") ? "yes" : "no");
    if (!json_get_bool(table, "capturable")) {
        printf("cannot be captured: %s\n%*s%s\n", json_get_text(table, "cause"), width + 12, "",
               json_get_text(table, "remedy"));
        return;
    }
    for (size_t i = 0; i < json_array_size(key); i++)
        printf("%s%s", json_string_value(json_array_get(key, i)),
               i + 1 < json_array_size(key) ? ", " : " ");
    printf("(%s)%s%s\n", json_get_text(table, "key_source"), chain ? "  " : "", chain ? chain : "");
}

static void print_tables(const json_t *tables)
{
    size_t width = strlen("TABLE");
    for (size_t i = 0; i < json_array_size(tables); i++)
        width = MAX(width, strlen(json_get_text(json_array_get(tables, i), "name")));
    printf("%-*s  SELECTED  KEY\n", (int)width, "TABLE");
    for (size_t i = 0; i < json_array_size(tables); i++)
        print_table(json_array_get(tables, i), (int)width);
    if (json_array_size(tables) == 0)
        puts("The capture user sees no table. `redotap setup-sql` prints the grants.");
}

static bool run(const Invocation *invocation, Error *err)
{
    OracleClient *client = oracle_client_new(invocation->config, err);
    json_t *tables = client ? report_tables(invocation->config, client, err) : NULL;
    oracle_client_free(client);
    if (!tables)
        return false;
    if (invocation->json) {
        cli_print_json(tables);
    } else {
        print_tables(tables);
        json_decref(tables);
    }
    return true;
}

const Command tables_command = {
    .name = "tables",
    .summary = "List the database's tables: which are selected, and which can be captured.",
    .reports = true,
    .run = run,
};
