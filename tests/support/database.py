"""The source database of a scenario, driven with python-oracledb and plain SQL.

It is a simulator of the test's own, unless REDOTAP_ORACLE_DSN names a real database. `sim` is the
one door to what only the simulator can do, and skips the test on a real database.
"""

import functools

import oracledb
import pytest
from orasim import script
from orasim.client import Simulator, client_directory

from support import real

PASSWORD = "Scratch_pw_1"
TOPOLOGIES = ("noncdb", "root", "pdb")


@functools.cache
def load_client():
    oracledb.defaults.fetch_decimals = True
    oracledb.init_oracle_client(
        lib_dir=real.setting("CLIENT_DIR") if real.is_given() else str(client_directory())
    )


class Session:
    """One database session. Nothing commits unless the SQL says so."""

    def __init__(self, connection, execute=oracledb.Cursor.execute):
        self.connection, self._execute = connection, execute

    def sql(self, text, **binds):
        """Runs statements that end in semicolons, and gives the rows of the last query."""
        rows = None
        with self.connection.cursor() as cursor:
            for step in script.split(text):
                if step.sql:
                    self._execute(cursor, step.sql, binds)
                    rows = cursor.fetchall() if cursor.description else rows
        return rows

    def fails(self, text, code):
        """Runs a statement that must be refused with this ORA number."""
        with pytest.raises(oracledb.DatabaseError) as failure:
            self.sql(text)
        assert failure.value.args[0].code == code


class Database:
    """`topology` says how redotap connects: to a non-CDB, a CDB's root, or inside a PDB."""

    def __init__(self, directory, topology=None, pdbs=(), **switches):
        """With no topology, it is the plainest that the database has."""
        load_client()
        self.is_real = real.is_given()
        self._connections, self._users, self._main = [], {"SYS", "SYSTEM"}, None
        if self.is_real:
            self._attach(directory, topology, pdbs or switches)
        else:
            self.topology = (
                "root" if pdbs and topology in (None, "noncdb") else topology or "noncdb"
            )
            self.pdbs = list(pdbs) or ([] if self.topology == "noncdb" else ["PDB1"])
            self._server = Simulator.start(directory, self.pdbs, **switches)
        self.pdb = self.pdbs[0] if self.pdbs else None
        for pdb in self.pdbs or [None]:
            self.create_user("APP", pdb)

    def _attach(self, directory, topology, wishes):
        if wishes:
            pytest.skip("it sets up the simulator")
        self._server = real.RealOracle(directory)
        self.topology = topology or self._server.topologies[0]
        if self.topology not in self._server.topologies:
            pytest.skip(f"the database has no {topology} topology")
        self.pdbs = [self._server.pdb] if self._server.pdb else []
        self.switch_log()  # As on a new simulator, the current log holds no other test's redo.

    def close(self):
        for connection in self._connections:
            try:
                connection.close()
            except oracledb.Error:
                continue  # The test may have killed it.
        self._server.stop()

    @property
    def sim(self):
        if self.is_real:
            pytest.skip("it drives the simulator")
        return self._server

    def product_statements(self):
        """The distinct SQL that anyone but the test sent. Only a simulator keeps it."""
        logged = [] if self.is_real else self._server.statements()
        return {entry["sql"] for entry in logged if entry["user"] not in self._users}

    @property
    def properties(self):
        """The file with redotap's connection settings."""
        return self._server.properties(self.pdb if self.topology == "pdb" else None)

    def connect(self, user, password, pdb):
        connection = oracledb.connect(user=user, password=password, dsn=self._server.dsn(pdb))
        self._connections.append(connection)
        if self.is_real:
            return Session(connection, functools.partial(self._server.execute, pdb=pdb))
        return Session(connection)

    def capture_session(self):
        """A new session of the user that redotap logs on as, in the same container."""
        pdb = self.pdb if self.topology == "pdb" else None
        if self.is_real:
            return self.connect(*self._server.capture_user(pdb), pdb)
        return self.connect("C##REDOTAP" if self.topology == "root" else "REDOTAP", "redotap", pdb)

    def admin(self, pdb=None):
        """A new administrator's session, in the root unless a PDB is named."""
        user, password = self._server.administrator if self.is_real else ("SYSTEM", "oracle")
        return self.connect(user, password, pdb)

    def create_user(self, name, pdb=None):
        """A schema that may do anything, in the first PDB unless another is named."""
        self._users.add(name.upper())
        self.admin(pdb or self.pdb).sql(
            f"CREATE USER {name} IDENTIFIED BY {PASSWORD} QUOTA UNLIMITED ON USERS;"
            f"GRANT DBA TO {name};"
        )

    def common_user(self, name):
        """A session, at the root, of a new user who may mine and has no CONTAINER_DATA."""
        self._users.add(name)
        self.admin().sql(
            f"CREATE USER {name} IDENTIFIED BY {PASSWORD} CONTAINER=ALL;"
            "GRANT CREATE SESSION, LOGMINING, EXECUTE_CATALOG_ROLE, SELECT_CATALOG_ROLE,"
            f" SELECT ANY TRANSACTION TO {name} CONTAINER=ALL;"
        )
        return self.connect(name, PASSWORD, None)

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
