"""A database that the suite did not start, given by REDOTAP_ORACLE_* variables.

Tests work in schemas that they create, and whatever a test creates is dropped after it. A statement
that reaches beyond those schemas skips its test.
"""

import os
import re
from contextlib import closing
from pathlib import Path

import oracledb
import pytest

from support.waiting import wait_until

NAME = r'("[^"]+"|[\w$#]+)'
# What a statement creates outside a schema, and how that is undone.
UNDO = {
    rf"CREATE USER {NAME}": "DROP USER {} CASCADE",
    rf"CREATE EDITION {NAME}": "DROP EDITION {} CASCADE",
    rf"CREATE PUBLIC SYNONYM {NAME}": "DROP PUBLIC SYNONYM {}",
}
NAMES_A_USER = rf"(?:(?:ALTER|DROP) USER|GRANT .* TO|REVOKE .* FROM) {NAME}"
DEFAULT_EDITION = r"ALTER (PLUGGABLE )?DATABASE DEFAULT EDITION\b"
NEEDS_DISPOSABLE = (
    rf"{DEFAULT_EDITION}|(CREATE|DROP)( OR REPLACE)? (EDITION|PUBLIC SYNONYM)\b"
    r"|(GRANT|REVOKE) .* (TO|FROM) PUBLIC\b"
)
NEVER = (
    r"ALTER (SYSTEM (?!ARCHIVE LOG CURRENT|SWITCH LOGFILE)|DATABASE)"
    r"|\w+ (PLUGGABLE|PUBLIC|TABLESPACE|ROLE|PROFILE)\b|PURGE DBA_"
)
IS_IN_USE, USER_EXISTS = (1940, 38805), 1920
# The object is already gone: the test itself dropped it.
IS_GONE = (1432, 1918, 38802)
# These tests expect the names of a non-CDB, or of a PDB called PDB1. Others use `db.label`.
SPELL_OUT_NAMES = set(Path(__file__).with_name("spell_out_names.txt").read_text().split())


def setting(name, default=None):
    return os.environ.get(f"REDOTAP_ORACLE_{name}") or default


def is_given():
    return setting("DSN") is not None


def refuse(reason):
    pytest.fail(reason, pytrace=False)


def required(name):
    return setting(name) or refuse(f"set REDOTAP_ORACLE_{name}")


class RealOracle:
    """Has those members of a Simulator that say where the database is, and `stop`."""

    def __init__(self, directory):
        if "PYTEST_XDIST_WORKER" in os.environ:
            refuse("tests share the database and its schema names: run them without -n")
        self.directory = directory
        self.administrator = (setting("USER", "SYSTEM"), required("PASSWORD"))
        self._undo, self._users = [], set()
        self.pdb = None
        self.topologies = self._find_topologies()

    def _ask(self, dsn, query):
        user, password = self.administrator
        with closing(oracledb.connect(user=user, password=password, dsn=dsn)) as connection:
            cursor = connection.cursor()
            cursor.execute(query)
            return cursor.fetchone() if cursor.description else None

    def _find_topologies(self):
        container = "SELECT SYS_CONTEXT('USERENV', 'CON_NAME') FROM dual"
        is_cdb, logging = self._ask(
            self.dsn(), "SELECT cdb, supplemental_log_data_all FROM v$database"
        )
        if logging != "YES":
            refuse("run ALTER DATABASE ADD SUPPLEMENTAL LOG DATA (ALL) COLUMNS")
        if is_cdb == "NO":
            return ["noncdb"]
        if self._ask(self.dsn(), container) != ("CDB$ROOT",):
            refuse("REDOTAP_ORACLE_DSN must name a non-CDB or a CDB's root")
        (self.pdb,) = self._ask(required("PDB_DSN"), container)
        return ["root", "pdb"] if setting("PDB_CAPTURE_USER") else ["root"]

    def dsn(self, pdb=None):
        return setting("PDB_DSN" if pdb else "DSN")

    def capture_user(self, pdb=None):
        return required("PDB_CAPTURE_USER" if pdb else "CAPTURE_USER"), required("CAPTURE_PASSWORD")

    def properties(self, pdb=None):
        settings = {
            "url": self.dsn(pdb),
            "user": self.capture_user(pdb)[0],
            "password": "${env:REDOTAP_ORACLE_CAPTURE_PASSWORD}",
            "pdbs": None if pdb else self.pdb,
            "client.dir": setting("CLIENT_DIR"),
        }
        self.directory.mkdir(exist_ok=True)
        path = self.directory / f"{pdb or 'connection'}.properties"
        path.write_text("".join(f"cdc.database.{k}={v}\n" for k, v in settings.items() if v))
        return path

    def _admit(self, words):
        if re.match(NEEDS_DISPOSABLE, words, re.I):
            if not setting("DISPOSABLE"):
                pytest.skip("it changes the whole database: set REDOTAP_ORACLE_DISPOSABLE=1")
        elif re.match(NEVER, words, re.I):
            pytest.skip("it reconfigures the database")
        elif (user := re.match(NAMES_A_USER, words, re.I)) and user[1].upper() not in self._users:
            pytest.skip("it changes a user that it did not create")

    def execute(self, cursor, sql, binds, pdb):
        """Runs a test's statement, and notes how to undo it."""
        words = " ".join(sql.split())
        self._admit(words)
        if re.match(DEFAULT_EDITION, words, re.I):
            query = "SELECT property_value FROM database_properties WHERE property_name = "
            (edition,) = self._ask(self.dsn(pdb), query + "'DEFAULT_EDITION'")
            self._undo.append((pdb, f'ALTER DATABASE DEFAULT EDITION = "{edition}"'))
        try:
            cursor.execute(sql, binds)
        except oracledb.DatabaseError as failure:
            if failure.args[0].code == USER_EXISTS:
                name = words.split()[2]
                refuse(f"the tests need the name {name}, and that schema exists")
            raise
        for creation, undo in UNDO.items():
            if made := re.match(creation, words, re.I):
                self._undo.append((pdb, undo.format(made[1])))
                if "USER" in undo:
                    self._users.add(made[1].upper())

    def _try_undo(self, pdb, sql):
        try:
            self._ask(self.dsn(pdb), sql)
        except oracledb.DatabaseError as failure:
            if failure.args[0].code not in IS_IN_USE + IS_GONE:
                raise
            return failure.args[0].code in IS_GONE
        return True

    def stop(self):
        """Undoes the test's work, newest first. Its sessions can take a moment to end."""
        while self._undo:
            pdb, sql = self._undo.pop()
            wait_until(lambda pdb=pdb, sql=sql: self._try_undo(pdb, sql), sql)
