#include "doctor/recent_redo.h"

#include "oracle/instance.h"

bool recent_redo_open(RecentRedo *redo, const Visit *visit, const Config *config,
                      uint32_t log_count, Error *err)
{
    Oracle *oracle = visit->oracle;
    /* Where online logs are not mined, the newest log that counts is the last archived one. */
    Position position = {.rewind_logs = log_count - config_is(config, OPT_CAPTURE_MODE, "online")};
    if (!instance_current_scn(oracle, &position.rewind_scn, err))
        return false;
    StreamCursor *cursor = stream_cursor_new();
    log_walk_init(&redo->walk, config, &visit->database, &position);
    bool ok = inventory_read_threads(&redo->walk.inventory, oracle, err) &&
              log_walk_list(&redo->walk, oracle, cursor, err) &&
              log_walk_plan(&redo->walk, cursor, log_count + 1, false, &redo->step, err);
    stream_cursor_free(cursor);
    if (ok && redo->step.logs.count == 0)
        return error_set(err, ERR_TOPOLOGY, "there is no log to mine yet");
    redo->miner =
        logminer_new(oracle, &visit->database, (uint32_t)config_int(config, OPT_MINING_FETCH_SIZE));
    return ok;
}

void recent_redo_close(RecentRedo *redo)
{
    if (redo->miner)
        logminer_end(redo->miner);
    logminer_free(redo->miner);
    VEC_FREE(redo->step.logs);
    log_walk_free(&redo->walk);
}

json_t *recent_redo_describe(const RecentRedo *redo)
{
    return json_pack("{sI so}", "logs", (json_int_t)redo->step.logs.count, "from_scn",
                     json_u64(redo->step.start_scn));
}
