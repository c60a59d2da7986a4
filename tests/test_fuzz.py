"""A short, seeded run of each libFuzzer target. `make fuzz` runs them for longer."""

import os
import subprocess

import pytest
from support.paths import ROOT

TARGETS = sorted(source.stem.removesuffix("_fuzz") for source in (ROOT / "src").rglob("*_fuzz.c"))
RUNS = 1000


@pytest.mark.parametrize("target", TARGETS)
def test_fuzz_target(target, tmp_path):
    result = subprocess.run(
        [ROOT / "scripts/fuzz", "-seed=1", f"-runs={RUNS}"],
        env=os.environ | {"FUZZ_TARGETS": target, "FUZZ_DIR": str(tmp_path)},
        capture_output=True,
        text=True,
        errors="replace",
    )
    assert result.returncode == 0, result.stderr
    assert "number_of_executed_units" in result.stderr
