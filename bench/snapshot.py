"""a snapshot of the orders table in the plain format, and of one ten times the size"""

import shutil
from statistics import median

from bench.measure import ORDERS, REPEATS, Cost, bench, spread, target

ROWS = 500_000
# The small table must be able to fill the budget too, or the two would differ by its unused part.
BUDGET = 8 << 20


def measure(rows: int) -> list[Cost]:
    costs = []
    with bench(ORDERS) as run:
        run.sim.bulk_rows("APP.ORDERS", rows)
        for _ in range(REPEATS):
            costs.append(run.once(snapshot_mode="snapshot_only", snapshot_memory_max_bytes=BUDGET))
            if costs[-1].changes != rows:
                raise RuntimeError(f"{costs[-1].changes} rows arrived instead of {rows}")
            shutil.rmtree(run.folder / "state")
    print(
        f"{rows:,} rows: {spread([cost.rate for cost in costs])} per CPU-second,"
        f" {spread([cost.peak_megabytes for cost in costs], 1)} MB"
    )
    return costs


def main() -> None:
    small, large = measure(ROWS), measure(10 * ROWS)
    target("rows per CPU-second", median(cost.rate for cost in large), least=400_000)
    before, after = (median(cost.peak_megabytes for cost in runs) for runs in (small, large))
    target("memory for ten times the table, as a ratio", after / before, most=1.25)
