"""Each probe reports each setting of its switch on the simulator."""

import re
from contextlib import closing

import pytest
from support.database import Database
from support.paths import ROOT

from probes import PROBES, Lab


@pytest.mark.parametrize("switch", PROBES)
def test_a_probe_tells_its_outcomes_apart(switch, tmp_path):
    probe = PROBES[switch]
    for outcome in probe.outcomes:
        switches = probe.switches | {switch: outcome}
        with closing(Database(tmp_path / outcome, probe.topology, **switches)) as db:
            assert probe.run(Lab(db)) == outcome


def test_every_uncertain_fact_has_a_probe():
    uncertain = (ROOT / "sim/orasim/switches.py").read_text().split("    late_redo:")[1]
    names = {"late_redo", *re.findall(r"^    (\w+): \w+ = ", uncertain, re.MULTILINE)}
    assert names - {"strand_records"} == set(PROBES)
