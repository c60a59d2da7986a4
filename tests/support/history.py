"""Takes away the capture user's ways of reading the dictionary's past."""

PATHS = ("flashback", "as_of", "no_grant", "undo_expired")
PATH_NAMES = {"flashback": "DBMS_FLASHBACK", "as_of": "AS_OF_SCN"}
VIEWS = (
    "OBJECTS TABLES TAB_COLS CONSTRAINTS CONS_COLUMNS INDEXES IND_COLUMNS LOG_GROUPS "
    "OBJECTS_AE SYNONYMS EDITIONS EDITIONING_VIEWS_AE EDITIONING_VIEW_COLS_AE"
)


def restrict(db, path):
    """Leaves only this one of PATHS. Call it once the DDL has run, for undo to expire behind it."""
    user = "C##REDOTAP" if db.topology == "root" else "REDOTAP"
    script = [f"ALTER SESSION SET CONTAINER = {db.pdb}"] if db.pdb else []
    everywhere = ""
    if db.topology == "root":
        script, everywhere = ["ALTER SESSION SET CONTAINER = CDB$ROOT"], " CONTAINER = ALL"
    if path in ("as_of", "no_grant"):
        script.append(f"REVOKE EXECUTE ON SYS.DBMS_FLASHBACK FROM {user}{everywhere}")
    if path == "no_grant":
        views = [f"{prefix}_{view}" for view in VIEWS.split() for prefix in ("DBA", "ALL")]
        for view in [*views, "DATABASE_PROPERTIES"]:
            script.append(f"REVOKE FLASHBACK ON SYS.{view} FROM {user}{everywhere}")
    db.sim.sql("".join(f"{statement};\n" for statement in script), "history")
    if path == "undo_expired":
        db.sim.advance()
        db.sim.expire_undo()


def path_name(path):
    return PATH_NAMES.get(path, "DDL_TEXT")
