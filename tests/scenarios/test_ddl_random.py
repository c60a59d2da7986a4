"""Seeded storms of DDL on columns and on whole tables, judged by what the database showed."""

from random import Random

import pytest
from support.history import restrict

INTERVAL = "PARTITION BY RANGE (id) INTERVAL (10) (PARTITION p VALUES LESS THAN (10))"


class Storm:
    """Tables named T... are selected, and tables named X... are not."""

    def __init__(self, db, seed, has_past):
        self.db, self.random, self.has_past = db, Random(seed), has_past
        self.tables, self.expected, self.serial = {}, [], 0

    def fresh(self, prefix):
        self.serial += 1
        return f"{prefix}{self.serial}"

    def create(self, _):
        name = self.fresh(self.random.choice("TTX"))
        # Without the past, nothing tells whose a vanished partition or top index was.
        storage = self.random.choice(["", INTERVAL, "ORGANIZATION INDEX"]) * self.has_past
        self.db.sql(f"CREATE TABLE {name} (id NUMBER PRIMARY KEY, a NUMBER, b NUMBER) {storage};")
        self.tables[name] = ["A", "B"]

    def drop(self, name):
        self.db.sql(f"DROP TABLE {name} {self.random.choice(['', 'PURGE'])};")
        del self.tables[name]

    def rename(self, name):
        new = self.fresh(self.random.choice("TX") if self.has_past or name[0] == "T" else "X")
        self.db.sql(f"ALTER TABLE {name} RENAME TO {new};")
        self.tables[new] = self.tables.pop(name)

    def add_column(self, name):
        self.tables[name].append(self.fresh("C"))
        self.db.sql(f"ALTER TABLE {name} ADD {self.tables[name][-1]} NUMBER;")

    def drop_column(self, name):
        if len(self.tables[name]) > 2:
            column = self.tables[name].pop(self.random.randrange(3))
            self.db.sql(
                f"ALTER TABLE {name} {self.random.choice(['DROP', 'SET UNUSED'])} ({column});"
            )

    def swap_columns(self, name):
        columns = self.tables[name]
        for old, new in ((columns[0], "SPARE"), (columns[1], columns[0]), ("SPARE", columns[1])):
            self.db.sql(f"ALTER TABLE {name} RENAME COLUMN {old} TO {new};")
        columns[:2] = columns[1], columns[0]

    def insert(self, name):
        columns = ["ID", *self.tables[name]]
        row = {column: int(self.fresh("")) for column in columns}
        self.db.sql(f"INSERT INTO {name} VALUES ({', '.join(map(str, row.values()))}); COMMIT;")
        if name[0] == "T":
            self.expected.append((name, list(row.items())))

    def step(self):
        actions = [self.create, self.drop, self.rename, self.add_column, self.drop_column]
        action = self.random.choice(actions + [self.swap_columns] + [self.insert] * 6)
        if len(self.tables) < 3:
            self.create(None)
        action(self.random.choice(sorted(self.tables)))


@pytest.mark.parametrize("path", ["flashback", "no_grant"])
@pytest.mark.parametrize("how", ["live", "lagging", "killed"])
@pytest.mark.parametrize("seed", [1, 2])
def test_every_row_arrives_under_its_own_names(db, tap, seed, how, path):
    if seed % 2:
        db.sim.set(rename_column="new_names", recycled_rows="named")
    restrict(db, path)
    storm = Storm(db, seed, path == "flashback")
    storm.create(None)
    tap.configure(tables_include=r"APP\.T.*")
    tap.once() if how == "lagging" else tap.start()
    for step in range(90):
        storm.step()
        if how == "killed" and step % 30 == 29:
            tap.kill()
            tap.start()
    tap.once() if how == "lagging" else tap.wait_for_changes(len(storm.expected))
    found = [(r["source"]["table"], list(r["after"].items())) for r in tap.changes()]
    assert found == storm.expected
