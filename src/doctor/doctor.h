/* doctor.h: checks that the database, the configuration and the destination are fit for capture,
 * and says how to mend what is not. It changes nothing. Any one thread; it makes its own
 * connections. docs/doctor.md describes the reports, which the caller releases. */
#pragma once
#include "base/json.h"
#include "oracle/oracle.h"

/* Runs every check that can be run. Whatever goes wrong is a finding. */
json_t *doctor_report(const Config *config);
/* Only logs on, and describes the database. */
json_t *doctor_greet(const Config *config, Error *err);
/* Refuses an SCN that the database has not reached. */
bool doctor_check_scn(const Config *config, Scn scn, Error *err);

/* The checks of the database that block a start; the catalog makes those of the tables. A pipeline
 * that has a position skips those about keeping archives, as refusing to run would only lose more
 * of them. Logs every blocking finding but the last, which it returns. */
bool doctor_check_start(Oracle *oracle, const Config *config, const Database *database,
                        bool is_first_start, Error *err);

/* These mine the newest log_count logs of each thread. */
json_t *doctor_cross_check(const Config *config, uint32_t log_count, Error *err);
json_t *doctor_redo_profile(const Config *config, uint32_t log_count, Error *err);
