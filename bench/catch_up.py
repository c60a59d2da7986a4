"""an archived backlog on four connections against one, each throttled alike (simulated)"""

import time

from bench.live import live, scaled
from bench.measure import ORDERS, bench, target

CHANGES = 6400
LOG_BYTES = 16_000
CONNECTIONS = (1, 2, 4)


def main() -> None:
    seconds, lines = {}, {}
    with bench(ORDERS) as run:
        for count in CONNECTIONS:
            run.once(state_dir=run.folder / f"state{count}")
        backlog = run.sim.bulk_redo("APP.ORDERS", CHANGES, log_bytes=LOG_BYTES)
        # Far below the simulator's own rate, which all connections share.
        run.sim.set(scan_bytes_per_second=backlog["bytes"] // scaled(16))
        for count in CONNECTIONS:
            since, state = time.monotonic(), run.folder / f"state{count}"
            with live(run, state_dir=state, mining_catchup_parallelism=count) as pipeline:
                pipeline.wait_for(CHANGES)
            seconds[count], lines[count] = pipeline.arrivals[-1] - since, pipeline.lines
            print(
                f"{backlog['logs']} logs, {count} at a time: {seconds[count]:.2f} s with start-up"
            )
    if any(found != lines[1] for found in lines.values()):
        raise RuntimeError("the records depend on the number of connections")
    print("The records are the same. Nobody has measured how real LogMiner sessions scale.")
    target("simulated rate of 4 connections against 1", seconds[1] / seconds[4], least=3.4)
