"""A snapshot gives the values that redo gives, and any type of key can bound its chunks."""

import pytest
from support.snapshots import table_reads
from support.values import VALUES

LARGE = {
    "CLOB": ["'it''s é 😀'", "EMPTY_CLOB()", "RPAD(TO_CLOB('é'), 9000, 'x')"],
    "NCLOB": ["N'☃ 😀'"],
    "BLOB": ["HEXTORAW('00ff')", "EMPTY_BLOB()"],
    "XMLTYPE": ["XMLTYPE('<a>é</a>')"],
    "LONG": ["'long é'"],
    "VARCHAR2(9000)": ["'extended'"],
}
KEYS = {
    "NUMBER": ["-1e-130", "0.5", "9" * 38],
    "BINARY_DOUBLE": ["-BINARY_DOUBLE_INFINITY", "0.1", "1e100"],
    "CHAR(3)": ["'a'", "'a!'", "'é'"],
    "VARCHAR2(9)": ["'A'", "'a' || CHR(0)", "'a'' \\'"],
    "NVARCHAR2(9)": ["N'\\'", "UNISTR('\\2603')", "UNISTR('\\D83D\\DE00')"],
    "DATE": ["TO_DATE('-0753-04-21', 'SYYYY-MM-DD')", "DATE '0001-01-01'", "SYSDATE"],
    "TIMESTAMP(9)": [
        "TIMESTAMP '2026-01-01 00:00:00'",
        "TIMESTAMP '2026-01-01 00:00:00.000000001'",
    ],
    "TIMESTAMP WITH LOCAL TIME ZONE": ["TIMESTAMP '2026-01-01 02:15:00.5 +05:30'", "SYSTIMESTAMP"],
    "INTERVAL YEAR TO MONTH": ["TO_YMINTERVAL('-1-3')", "TO_YMINTERVAL('0-0')"],
    "INTERVAL DAY TO SECOND": ["TO_DSINTERVAL('-5 04:03:02.5')", "TO_DSINTERVAL('0 00:00:00')"],
    "RAW(4)": ["HEXTORAW('00')", "HEXTORAW('0000')", "HEXTORAW('ff')"],
}


def stream_then_snapshot(db, tap, inserts):
    """The rows as redo gives them, and as a snapshot does."""
    tap.once()
    db.sql(inserts + "COMMIT;")
    tap.once()
    tap.command("reset", "--all", "--yes")
    tap.configure(snapshot_mode="initial").once()
    return [
        sorted(((c["topic"], c["after"]) for c in tap.changes() if c["op"] == op), key=repr)
        for op in "cr"
    ]


def test_every_type_has_the_same_value_in_both(db, tap, dictionary):
    pairs = [(name, sql) for name, values in (VALUES | LARGE).items() for sql in values]
    columns = ", ".join(f"c{i} {name}" for i, (name, _) in enumerate(pairs))
    db.sql(f"CREATE TABLE t (id NUMBER PRIMARY KEY, {columns}, seen NUMBER INVISIBLE DEFAULT 4);")
    streamed, read = stream_then_snapshot(
        db,
        tap,
        f"INSERT INTO t VALUES (1, {', '.join(sql for _, sql in pairs)});"
        "INSERT INTO t (id) VALUES (2);",
    )
    assert [len(row) for _, row in read] == [len(pairs) + 2] * 2
    assert streamed == read


@pytest.mark.sim(db_time_zone="-07:00", charset="WE8MSWIN1252")
def test_trap_34_time_zones_and_character_sets_agree(db, tap, dictionary):
    db.sql("""CREATE TABLE t (id NUMBER PRIMARY KEY, z TIMESTAMP WITH TIME ZONE,
        l TIMESTAMP WITH LOCAL TIME ZONE, s VARCHAR2(3), n NVARCHAR2(3), nc NCLOB);""")
    time, snow = "TIMESTAMP '2014-07-27 16:02:32.212 US/Pacific'", "UNISTR('\\2603')"
    streamed, read = stream_then_snapshot(
        db, tap, f"INSERT INTO t VALUES (1, {time}, {time}, '€€€', {snow}, {snow});"
    )
    times = ["2014-07-27T16:02:32.212-07:00", "2014-07-27T23:02:32.212Z"]
    assert list(read[0][1].values()) == [1, *times, "€€€", "☃", "☃"]
    assert streamed == read


def test_every_type_of_key_bounds_chunks(db, tap):
    inserts = ""
    for i, (name, values) in enumerate(KEYS.items()):
        db.sql(f"CREATE TABLE t{i} (a {name}, b NUMBER, PRIMARY KEY (a, b)) ORGANIZATION INDEX")
        inserts += "".join(f"INSERT INTO t{i} VALUES ({a}, {b});" for a in values for b in range(3))
    streamed, read = stream_then_snapshot(db, tap.configure(snapshot_chunk_rows=2), inserts)
    assert len(read) == 3 * sum(map(len, KEYS.values()))
    assert streamed == read
    assert len(table_reads(db)) >= 3 * len(KEYS)


def test_a_key_that_allows_nulls_loses_no_row(db, tap):
    db.sql("CREATE TABLE t (a NUMBER, b NUMBER, UNIQUE (a, b))")
    inserts = "".join(f"INSERT INTO t VALUES ({row});" for row in ("1, NULL", "NULL, 1", "1, 1"))
    streamed, read = stream_then_snapshot(db, tap.configure(snapshot_chunk_rows=1), inserts)
    assert len(read) == 3 and streamed == read


def test_invalid_text_sets_its_table_aside_or_is_replaced(db, tap):
    db.sql("""CREATE TABLE t (id VARCHAR2(9) PRIMARY KEY); CREATE TABLE u (id NUMBER PRIMARY KEY);
        INSERT INTO t VALUES (UTL_RAW.CAST_TO_VARCHAR2(HEXTORAW('61ff')));
        INSERT INTO t VALUES ('b'); INSERT INTO u VALUES (1); COMMIT;""")
    tap.configure(snapshot_mode="initial", snapshot_chunk_rows=1, on_table_error="quarantine")
    assert "column ID" in tap.once(status=3).stderr
    assert tap.brief() == [("r", 1)]
    tap.configure(text_invalid="replace").command("reset", "--table", "APP.T", "--yes")
    tap.once()
    assert tap.brief("T") == [("t",), ("r", "a\ufffd"), ("r", "b")]
