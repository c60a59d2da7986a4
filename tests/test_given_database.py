"""`make test-oracle`, with a simulator standing where the user's database would."""

import os
import re
import subprocess
import sys

import pytest
from orasim.client import Simulator, client_directory
from support import real
from support.paths import ROOT

FREE = ROOT / "tests" / "oracle-free"
EVERYTHING = """
    SELECT username FROM dba_users UNION ALL SELECT edition_name FROM dba_editions
    UNION ALL SELECT synonym_name FROM dba_synonyms
    UNION ALL SELECT property_value FROM database_properties WHERE property_name LIKE '%EDITION';"""
TRAP_6 = "tests/scenarios/test_traps.py::test_trap_6_a_rollback_to_a_savepoint"
EDITION_PROBE = "tests/probes/test_report.py", "-k", "edition_change"


@pytest.fixture
def free(tmp_path):
    """A bare database, prepared as the Compose file prepares Oracle Database Free."""
    bare = {"archivelog": False, "force_logging": False, "supplemental": "none"}
    with Simulator.start(tmp_path / "db", ["FREEPDB1"], **bare) as simulator:
        simulator.sql((FREE / "setup.sql").read_text())
        yield simulator


def run_tests(simulator, *arguments, status=0, **settings):
    given = dict(re.findall(r"^export (\w+)='?([^'\n]*)", (FREE / "env").read_text(), re.MULTILINE))
    settings |= {"DSN": simulator.dsn(), "PDB_DSN": simulator.dsn("FREEPDB1"), "PASSWORD": "oracle"}
    settings["CLIENT_DIR"] = str(client_directory())
    env = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    env |= given | {f"REDOTAP_ORACLE_{name}": value for name, value in settings.items()}
    before = simulator.sql(EVERYTHING)
    command = [sys.executable, "-m", "pytest", "-q", "-rs", *arguments]
    command.append(f"--basetemp={simulator.directory.parent}/inner")
    result = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)
    assert result.returncode == status, result.stdout + result.stderr
    assert simulator.sql(EVERYTHING) == before
    return result.stdout + result.stderr


def test_scenarios_run_or_skip_and_leave_nothing_behind(free):
    output = run_tests(free, "tests/scenarios/test_traps.py", "-k", "trap_6 or trap_8 or trap_9")
    assert "2 passed, 4 skipped" in output
    assert "it drives the simulator" in output and "it sets up the simulator" in output


def test_the_probes_report_the_databases_behaviour(free):
    free.set(edition_change="both", raw_range_online=False)
    output = run_tests(free, "tests/probes/test_report.py", "-k", "edition or raw_range")
    assert "probe: edition_change=both" in output and "probe: raw_range_online=off" in output


def test_editions_are_left_alone_unless_the_database_is_disposable(free):
    assert "1 skipped" in run_tests(free, *EDITION_PROBE, DISPOSABLE="")


def test_a_schema_that_already_exists_is_not_touched(free):
    free.sql("ALTER SESSION SET CONTAINER = freepdb1;")
    free.sql("CREATE USER app IDENTIFIED BY theirs; CREATE TABLE app.t (n NUMBER);")
    assert "need the name APP" in run_tests(free, TRAP_6, status=1)
    assert free.sql("SELECT COUNT(*) FROM app.t;") == [(0,)]


def test_the_tests_that_a_cdb_skips_exist():
    sources = "".join(path.read_text() for path in (ROOT / "tests/scenarios").glob("*.py"))
    assert {name for name in real.SPELL_OUT_NAMES if f"def {name}(" not in sources} == set()
