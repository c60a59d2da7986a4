/* setup.h: the script that makes a capture user with no more rights than the configuration needs,
 * and turns on the logging. */
#pragma once
#include "oracle/health.h"

typedef struct SetupRequest {
    const char *user;     /* as typed; NULL for cdc.database.user */
    const char *topology; /* non-cdb, root or pdb; NULL to find out */
    const char *pdb;      /* of a local user; NULL to find out */
    bool is_rds;
    bool by_object_grants; /* FLASHBACK on dictionary views, in place of DBMS_FLASHBACK */
    bool any_table;        /* ANY privileges, in place of a grant on each table */
    bool is_offline;       /* do not try the configured connection */
} SetupRequest;

/* Appends the script. It looks the tables up when the configured connection works. */
bool setup_write(const Config *config, const SetupRequest *request, Buf *out, Error *err);

/* The account that the settings suggest, for `user` or else cdc.database.user. */
void setup_guess_account(const Config *config, const char *user, Account *account);
