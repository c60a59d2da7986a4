"""one transaction of five million rows with a 64 MB budget, also killed midway"""

import signal
import subprocess
import time

from bench.measure import ORDERS, Bench, Cost, bench, target

ROWS = 5_000_000


def prepare(run: Bench, rows: int) -> None:
    run.settings |= {"cdc.buffer.memory.max.bytes": 64 << 20, "cdc.sink": "file"}
    run.settings["cdc.sink.path"] = run.folder / "out.jsonl"
    run.once()
    run.sim.bulk_redo("APP.ORDERS", rows, rows_per_transaction=rows)


def check_output(run: Bench, rows: int) -> None:
    found = subprocess.check_output(["grep", "-c", '"op":', run.folder / "out.jsonl"])
    if int(found) != rows:
        raise RuntimeError(f"the file holds {int(found)} changes instead of {rows}")


def deliver(rows: int) -> Cost:
    with bench(ORDERS) as run:
        prepare(run, rows)
        cost = run.once()
        check_output(run, rows)
    print(f"{rows:,} rows: {cost.cpu_seconds / rows * 1e6:.2f} µs of CPU a row")
    return cost


def deliver_with_a_kill() -> list[Cost]:
    with bench(ORDERS) as run:
        prepare(run, ROWS)
        since, process = time.monotonic(), run.start("--once")
        while (run.folder / "out.jsonl").stat().st_size < ROWS * 250:
            time.sleep(0.02)
        process.send_signal(signal.SIGKILL)
        costs = [run.finish(process, since, -signal.SIGKILL), run.once()]
        check_output(run, ROWS)
    print(f"killed midway: the second run delivered the last {costs[1].changes:,} rows")
    return costs


def main() -> None:
    small, large, killed = deliver(ROWS // 10), deliver(ROWS), deliver_with_a_kill()
    target("peak memory, MB", large.peak_megabytes, most=128)
    target("peak memory with the kill, MB", max(cost.peak_megabytes for cost in killed), most=128)
    target("time a row against a tenth the size", small.rate / large.rate, most=2)
    with_kill = ROWS / sum(cost.cpu_seconds for cost in killed)
    target("the same with the kill, both runs together", small.rate / with_kill, most=2)
