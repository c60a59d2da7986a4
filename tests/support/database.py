"""The source database of a scenario, driven with python-oracledb and plain SQL.

It is a simulator of the test's own, unless REDOTAP_ORACLE_DSN names a real database. `sim` is the
one door to what only the simulator can do, and skips the test on a real database.
"""

import functools
import os

import oracledb
import pytest
from orasim import script
from orasim.client import Simulator, client_directory

REAL_DSN = os.environ.get("REDOTAP_ORACLE_DSN")
PASSWORD = "Scratch_pw_1"
TOPOLOGIES = ("noncdb", "root", "pdb")


@functools.cache
def load_client():
    oracledb.defaults.fetch_decimals = True
    oracledb.init_oracle_client(
        lib_dir=os.environ.get("REDOTAP_ORACLE_CLIENT_DIR") if REAL_DSN else str(client_directory())
    )


class Session:
    """One database session. Nothing commits unless the SQL says so."""

    def __init__(self, connection):
        self.connection = connection

    def sql(self, text, **binds):
        """Runs statements that end in semicolons, and gives the rows of the last query."""
        rows = None
        with self.connection.cursor() as cursor:
            for step in script.split(text):
                if step.sql:
                    cursor.execute(step.sql, binds)
                    rows = cursor.fetchall() if cursor.description else rows
        return rows

    def fails(self, text, code):
        """Runs a statement that must be refused with this ORA number."""
        with pytest.raises(oracledb.DatabaseError) as failure:
            self.sql(text)
        assert failure.value.args[0].code == code


class Database:
    """`topology` says how redotap connects: to a non-CDB, a CDB's root, or inside a PDB."""

    def __init__(self, directory, topology="noncdb", pdbs=(), **switches):
        load_client()
        self.topology = "root" if pdbs and topology == "noncdb" else topology
        self.pdbs = list(pdbs) or ([] if self.topology == "noncdb" else ["PDB1"])
        self.pdb = self.pdbs[0] if self.pdbs else None
        self._simulator = Simulator.start(directory, self.pdbs, **switches)
        self._connections = []
        self._main = None
        for pdb in self.pdbs or [None]:
            self.create_user("APP", pdb)

    def close(self):
        for connection in self._connections:
            try:
                connection.close()
            except oracledb.Error:
                continue  # The test may have killed it.
        self._simulator.stop()

    @property
    def sim(self):
        return self._simulator

    @property
    def properties(self):
        """The file with redotap's connection settings."""
        return self._simulator.properties(self.pdb if self.topology == "pdb" else None)

    def connect(self, user, password, pdb):
        connection = oracledb.connect(user=user, password=password, dsn=self._simulator.dsn(pdb))
        self._connections.append(connection)
        return Session(connection)

    def admin(self, pdb=None):
        """A new administrator's session, in the root unless a PDB is named."""
        return self.connect("SYSTEM", "oracle", pdb)

    def create_user(self, name, pdb=None):
        """A schema that may do anything, in the first PDB unless another is named."""
        self.admin(pdb or self.pdb).sql(
            f"CREATE USER {name} IDENTIFIED BY {PASSWORD} QUOTA UNLIMITED ON USERS;"
            f"GRANT DBA TO {name};"
        )

    def session(self, user="APP", pdb=None):
        """A new session of a schema made by create_user."""
        return self.connect(user, PASSWORD, pdb or self.pdb)

    @property
    def main(self):
        self._main = self._main or self.session()
        return self._main

    def reconnect(self):
        """Replaces the main session, after a restart or a kill."""
        self._main = None

    def sql(self, text, **binds):
        """Runs SQL in APP's main session."""
        return self.main.sql(text, **binds)

    def scn(self):
        return int(self.sql("SELECT current_scn FROM v$database")[0][0])

    def switch_log(self, count=1):
        """Gives the sequence of the log that was current before."""
        root = self.admin()
        ((sequence,),) = root.sql("SELECT MIN(sequence#) FROM v$log WHERE status = 'CURRENT'")
        for _ in range(count):
            root.sql("ALTER SYSTEM ARCHIVE LOG CURRENT")
        return int(sequence)

    def label(self, name):
        """OWNER.TABLE as status, events and patterns have it."""
        return f"{self.pdb}.{name}" if self.pdb else name
