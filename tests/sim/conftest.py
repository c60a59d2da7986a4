"""A simulator for each test, reached through Oracle's own driver."""

import oracledb
import pytest
from orasim.client import Simulator, client_directory

NAMED, RAW = 2128, 2112
APP = """create user app identified by app;
grant connect, resource, create view, create synonym to app;
alter user app enable editions;"""
NLS = """alter session set nls_date_format = 'YYYY-MM-DD HH24:MI:SS'
    nls_timestamp_format = 'YYYY-MM-DD HH24:MI:SS.FF9'
    nls_timestamp_tz_format = 'YYYY-MM-DD HH24:MI:SS.FF9 TZH:TZM' time_zone = '00:00'"""


class Lab:
    def __init__(self, directory, pdbs=(), **switches):
        self.sim = Simulator.start(directory, pdbs, **switches)
        self.connections = []
        for setup in [f"alter session set container = {pdb};" for pdb in pdbs] or [""]:
            self.sim.sql(setup + APP)
        self.app = self.connect("app", pdbs[0] if pdbs else None)
        self.capture = self.connect("c##redotap" if pdbs else "redotap", password="redotap")
        self.mark()

    def connect(self, user, pdb=None, password=None):
        connection = oracledb.connect(user=user, password=password or user, dsn=self.sim.dsn(pdb))
        self.connections.append(connection)
        cursor = connection.cursor()
        cursor.execute(NLS)
        return cursor

    def mark(self):
        """Later mining starts here."""
        self.sim.switch_log()
        self.start = self.sim.scn()

    def run(self, script):
        for statement in filter(str.strip, script.split(";")):
            self.app.execute(statement)

    def rows(self, sql, **binds):
        return self.capture.execute(sql, binds).fetchall()

    def begin_mining(self, options=NAMED):
        logs = self.rows(
            """select name from v$archived_log where next_change# > :scn union all
               select member from v$logfile f join v$log l on l.group# = f.group#
               where l.archived = 'NO'""",
            scn=self.start,
        )
        for position, (name,) in enumerate(logs):
            option = "addfile" if position else "new"
            add = f"begin sys.dbms_logmnr.add_logfile(:name, sys.dbms_logmnr.{option}); end;"
            self.capture.execute(add, name=name)
        start = "begin dbms_logmnr.start_logmnr(startscn => :scn, options => :options); end;"
        self.capture.execute(start, scn=self.start, options=options)

    def mine(self, columns="sql_redo", where="operation_code in (1, 2, 3)", options=NAMED):
        self.begin_mining(options)
        own = "data_obj# not between 1 and 999"
        rows = self.rows(f"select {columns} from v$logmnr_contents where {own} and ({where})")
        return rows if "," in columns else [value for (value,) in rows]

    @staticmethod
    def fails(code):
        return pytest.raises(oracledb.Error, match=f"ORA-0*{code}\\b")


@pytest.fixture
def start_lab(tmp_path):
    oracledb.init_oracle_client(lib_dir=str(client_directory()))
    labs = []

    def start(*pdbs, **switches):
        labs.append(Lab(tmp_path / str(len(labs)), pdbs, **switches))
        return labs[-1]

    yield start
    for lab in labs:
        lab.sim.stop()
        assert (lab.sim.directory / "server.log").read_text() == ""


@pytest.fixture
def lab(start_lab):
    return start_lab()
