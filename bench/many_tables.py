"""starting on 10,000 captured tables against 1,000"""

from statistics import median

from bench.live import scaled
from bench.measure import REPEATS, Cost, bench, spread, target

TABLES = scaled(1000)
COLUMNS = """id NUMBER(12) PRIMARY KEY, parent_id NUMBER, code VARCHAR2(30), name VARCHAR2(240),
  amount NUMBER(12,2), enabled CHAR(1), created_on DATE, updated_at TIMESTAMP(6)"""


def measure(tables: int) -> dict[str, list[Cost]]:
    with bench("".join(f"CREATE TABLE app.t{n} ({COLUMNS});" for n in range(tables))) as run:
        states = [run.folder / f"state{n}" for n in range(REPEATS)]
        first = [run.once(state_dir=state) for state in states]
        run.sim.sql(f"INSERT INTO app.t{tables - 1} (id) VALUES (1); COMMIT;")
        later = [run.once(state_dir=state) for state in states]
    if any(cost.changes != 1 for cost in later):
        raise RuntimeError("the change to the last table did not arrive")
    starts = {"first start": first, "restart": later}
    for kind, costs in starts.items():
        print(
            f"{tables:,} tables, {kind}: {spread([c.cpu_seconds for c in costs], 2)} s of CPU,"
            f" {spread([c.wall_seconds for c in costs], 2)} s with the simulator's own work"
        )
    return starts


def main() -> None:
    few, many = measure(TABLES), measure(10 * TABLES)
    for kind in many:
        before, after = (median(c.cpu_seconds for c in starts[kind]) for starts in (few, many))
        target(f"{kind}: CPU time for ten times the tables, as a ratio", after / before, most=12)
        target(f"{kind}: peak memory, MB", max(c.peak_megabytes for c in many[kind]), most=256)
