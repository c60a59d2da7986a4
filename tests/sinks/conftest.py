import csv

import pytest
from support.tap import parse_lines, redotap


@pytest.fixture
def replay(tmp_path):
    """Replays statements on APP.T as one transaction, and gives the lines of standard output."""

    def run(columns, *statements, status=0, **settings):
        (tmp_path / "schema.sql").write_text(f"CREATE TABLE app.t ({columns});")
        with (tmp_path / "redo.csv").open("w", newline="") as file:
            rows = [("START", "set transaction read write")]
            rows += [(sql.split()[0].upper(), sql) for sql in (*statements, "commit")]
            writer = csv.writer(file)
            writer.writerow(("SCN", "TIMESTAMP", "XID", "OPERATION", "SQL_REDO"))
            for scn, row in enumerate(rows, 5000):
                writer.writerow((scn, "2026-03-14 09:26:53", "0A001100C4030000", *row))
        options = [f"-Dcdc.{key.replace('_', '.')}={value}" for key, value in settings.items()]
        files = (tmp_path / "redo.csv", "--schema", tmp_path / "schema.sql")
        result = redotap("replay", *files, *options, status=status, cwd=tmp_path)
        result.records = parse_lines(result.stdout)
        return result

    return run
