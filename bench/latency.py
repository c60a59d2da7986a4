"""commit to delivery with 10 MB of online log, polling when scans are dear, and an idle database"""

import time
from random import Random
from statistics import median

from bench.live import Live, live, scaled
from bench.measure import Bench, bench, spread, target

SCHEMA = """
CREATE TABLE app.ticks (id NUMBER PRIMARY KEY);
CREATE USER other IDENTIFIED BY other QUOTA UNLIMITED ON users;
CREATE TABLE other.filler (id NUMBER, text VARCHAR2(4000));
"""
LOG_BYTES = 10_000_000
COMMITS_PER_SECOND = 5
# Assumed speeds of LogMiner, in bytes a second. Nobody has measured them for this project.
USUAL_SCAN, DEAR_SCAN = 100_000_000, 10_000_000


def fill_online_log(run: Bench) -> None:
    """With few, large rows, so that the throttle decides what a scan costs and Python does not."""
    run.sim.switch_log()
    run.sim.counters(reset=True)
    while run.sim.counters()["redo_bytes_written"] < LOG_BYTES:
        run.sim.sql("INSERT INTO other.filler VALUES (1, RPAD('x', 4000, 'x'));" * 50 + "COMMIT;")


def commit_at_random(run: Bench, pipeline: Live, commits: int) -> list[float]:
    """Gives the milliseconds from asking for each commit to reading its record."""
    random, first, asked = Random(1), len(pipeline.lines), []
    for key in range(first, first + commits):
        time.sleep(random.expovariate(COMMITS_PER_SECOND))
        run.sim.sql(f"INSERT INTO app.ticks VALUES ({key});")
        asked.append(time.monotonic())
        run.sim.sql("COMMIT;")
    pipeline.wait_for(first + commits)
    return [1000 * (b - a) for a, b in zip(asked, pipeline.arrivals[first:], strict=True)]


def light_load(run: Bench, pipeline: Live, speed: int) -> tuple[float, float]:
    """Gives the median delay, and the share of the time that the database spent scanning."""
    run.sim.set(scan_bytes_per_second=speed)
    run.sim.counters(reset=True)
    since = time.monotonic()
    delays = commit_at_random(run, pipeline, scaled(50))
    seconds, counters = time.monotonic() - since, run.sim.counters()
    share = counters["redo_bytes_scanned"] / speed / seconds
    print(
        f"simulated scans at {speed / 1e6:.0f} MB/s: {spread(delays)} ms to delivery,"
        f" {counters['mining_queries'] / seconds:.1f} scans a second, {share:.0%} of the time"
    )
    return median(delays), share


def idle(run: Bench, pipeline: Live) -> None:
    run.sim.counters(reset=True)
    since, used = time.monotonic(), pipeline.cpu_seconds()
    time.sleep(scaled(10))
    seconds, counters = time.monotonic() - since, run.sim.counters()
    print(f"idle: {counters['round_trips'] / seconds:.0f} round trips a second")
    target("idle, % of a core", 100 * (pipeline.cpu_seconds() - used) / seconds, most=1)
    target("idle, redo bytes scanned", counters["redo_bytes_scanned"], most=0)


def main() -> None:
    with bench(SCHEMA, log_bytes=10 * LOG_BYTES) as run:
        run.once()
        fill_online_log(run)
        with live(run) as pipeline:
            commit_at_random(run, pipeline, 1)
            delay, _ = light_load(run, pipeline, USUAL_SCAN)
            target("median from commit to delivery, ms", delay, most=250)
            idle(run, pipeline)
            # The aim is a half, and the window opens and closes with a scan. Polling that did not
            # slow down would give 0.95.
            _, share = light_load(run, pipeline, DEAR_SCAN)
            target("share of the time spent on dear scans", share, most=0.7)
