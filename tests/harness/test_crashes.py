"""Quick runs of the crash harness. `make soak` runs it for much longer."""

import shutil
import signal

import pytest
from support.shim import shim_environment

from harness.crash import CRAMPED, UNKIND, Crashes, FileDestination
from harness.workload import Workload

pytestmark = pytest.mark.sim(**UNKIND)
ROUNDS = 12


def survive(db, tap, seed, **workload):
    crashes = Crashes(db, tap, seed, **workload)
    verdict = crashes.run(ROUNDS)
    assert verdict.is_clean, verdict
    assert verdict.expected > 100 and crashes.counts["kills"] > ROUNDS / 2


def test_kills_and_faults(db, tap, dictionary):
    survive(db, tap, seed=1)


@pytest.mark.threads
def test_with_ddl(db, tap, dictionary):
    survive(db, tap, seed=2, ddl=True)


@pytest.mark.sim(threads=2)
def test_with_two_redo_threads(db, tap):
    survive(db, tap, seed=3, ddl=True, threads=2)


@pytest.mark.sim(pdbs=["ONE", "TWO"])
def test_with_two_pdbs_that_share_names_and_ids(db, tap, dictionary):
    survive(db, tap, seed=4, ddl=True)


@pytest.mark.sim(topology="pdb")
def test_in_range_mode(db, tap):
    survive(db, tap, seed=5, ddl=True)


@pytest.mark.parametrize("action", ["before", "torn"])
def test_a_kill_at_each_durable_write(db, tap, tmp_path, action):
    workload = Workload(db, seed=6)
    tap.configure(
        **CRAMPED | {"buffer_memory_max_bytes": 1 << 20, "mining_fetch_size": 1000}
    ).once()
    for _ in range(60):
        workload.step()
    workload.finish()
    start = shutil.copytree(tap.directory, tmp_path / "start")
    for write in range(1, 1000):
        shutil.copytree(start, tap.directory, dirs_exist_ok=True)
        for leftover in (*tap.state.glob("state.db-*"), *tap.state.glob("spill/*")):
            leftover.unlink()
        tap.env = shim_environment(tap.directory, action, write)
        process = tap.start("--once", wait=False).process
        status, tap.process, tap.env = process.wait(), None, {}
        assert status in (0, -signal.SIGKILL), tap.log
        tap.once()
        verdict = FileDestination(tap).judge(workload)
        assert verdict.is_clean, f"killed at write {write}: {verdict}"
        if status == 0:
            break
    assert 8 < write < 999
