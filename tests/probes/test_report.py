"""Reports which way a real database goes. `make test-oracle` runs it."""

from contextlib import closing

import pytest
from support import real
from support.database import Database

from probes import PROBES, Lab

pytestmark = pytest.mark.skipif(not real.is_given(), reason="no real database is given")


@pytest.mark.parametrize("switch", PROBES)
def test_the_simulator_can_behave_as_the_database_does(switch, tmp_path, capsys):
    with closing(Database(tmp_path / "db", PROBES[switch].topology)) as db:
        outcome = PROBES[switch].run(Lab(db))
    with capsys.disabled():
        print(f"\nprobe: {switch}={outcome} ", end="")
    assert outcome in PROBES[switch].outcomes
