#include "model/identity.h"

#include "base/clock.h"

static json_t *database_facts(const Database *database)
{
    char time[CLOCK_TEXT_SIZE];
    clock_format(database->resetlogs_time, time);
    time[strcspn(time, "Z")] = '\0';
    return json_pack("{so so ss}", "DBID", json_u64(database->dbid), "RESETLOGS_CHANGE#",
                     json_u64(database->resetlogs_scn), "RESETLOGS_TIME", time);
}

static json_t *pdb_facts(const Container *pdb)
{
    return json_pack("{ss so so so}", "GUID", pdb->guid, "DBID", json_u64(pdb->dbid), "CON_UID",
                     json_u64(pdb->uid), "INCARNATION_SCN", json_u64(pdb->incarnation_scn));
}

json_t *identity_of(const Database *database)
{
    json_t *pdbs = json_object();
    for (size_t i = 0; database->is_cdb && i < database->containers.count; i++)
        if (database->containers.items[i].is_captured)
            json_object_set_new(pdbs, database->containers.items[i].name,
                                pdb_facts(&database->containers.items[i]));
    return json_pack("{so so so}", "name", json_text(database->name), "database",
                     database_facts(database), "pdbs", pdbs);
}

/* Releases `now`. */
static bool compare(const json_t *stored, json_t *now, const char *kind, const char *name,
                    Error *err)
{
    bool same = true;
    const char *fact;
    json_t *value;
    json_object_foreach(now, fact, value)
    {
        const char *was = json_get_text(stored, fact);
        if (same && !str_same(was, json_string_value(value)))
            same = error_set(err, ERR_REINCARNATED,
                             ERROR_REINCARNATED_TEXT " The %s of %s %s was %s and is now %s", fact,
                             kind, name, str_of(was).ptr, json_string_value(value));
    }
    json_decref(now);
    return same;
}

bool identity_check(const json_t *stored, const Database *database, Error *err)
{
    const json_t *facts = json_object_get(stored, "database");
    if (!json_is_object(facts))
        return error_set(err, ERR_STATE_DAMAGED, "the state does not say which database it is of");
    if (!compare(facts, database_facts(database), "database", database->name, err))
        return false;
    for (size_t i = 0; i < database->containers.count; i++) {
        const Container *pdb = &database->containers.items[i];
        facts = json_object_get(json_object_get(stored, "pdbs"), pdb->name);
        /* A closed PDB need not show its incarnation; it is compared once it opens. */
        if (facts && pdb->is_captured && pdb->is_open &&
            !compare(facts, pdb_facts(pdb), "PDB", pdb->name, err))
            return false;
    }
    return true;
}
