"""Every type and several character sets, from SQL to records, with and without a dictionary."""

import pytest
from support.replay import as_text
from support.values import VALUES


def capture(db, tap, types, statements):
    columns = ", ".join(f"c{i} {name}" for i, name in enumerate(types))
    db.sql(f"CREATE TABLE t (id NUMBER PRIMARY KEY, {columns});")
    tap.once()
    db.sql(statements + "COMMIT;")
    tap.once()
    return tap.changes()


def test_every_type_in_every_image(db, tap, dictionary):
    pairs = [(name, *pair) for name, values in VALUES.items() for pair in values.items()]
    nulls = ", ".join(f"c{i} = NULL" for i in range(len(pairs)))
    values = ", ".join(f"c{i} = {pair[1]}" for i, pair in enumerate(pairs))
    found = capture(
        db,
        tap,
        [pair[0] for pair in pairs],
        f"INSERT INTO t VALUES (1, {', '.join(pair[1] for pair in pairs)});"
        f"UPDATE t SET {nulls}; UPDATE t SET {values}; DELETE FROM t;",
    )
    full = {"ID": "1"} | {f"C{i}": pair[2] for i, pair in enumerate(pairs)}
    empty = dict.fromkeys(full) | {"ID": "1"}
    images = [(as_text(change.get("before")), as_text(change.get("after"))) for change in found]
    assert images == [(None, full), (full, empty), (empty, full), (full, None)]


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(text, id=charset, marks=pytest.mark.sim(charset=charset, national_charset=n))
        for charset, n, text in [
            ("WE8MSWIN1252", "AL16UTF16", "é€"),
            ("WE8ISO8859P15", "UTF8", "é€"),
            ("UTF8", "UTF8", "é😀"),
            ("ZHS16GBK", "AL16UTF16", "中文"),
            ("JA16SJIS", "AL16UTF16", "表示\\"),
        ]
    ],
)
def test_trap_33_character_sets(db, tap, dictionary, text):
    types = ["VARCHAR2(20)", "NVARCHAR2(20)", "CLOB"]
    capture(
        db, tap, types, f"INSERT INTO t VALUES (1, '{text}', UNISTR('\\D83D\\DE00'), '{text}');"
    )
    assert tap.brief() == [("c", 1, text, "😀", text)]


def test_invalid_bytes_stop_capture_until_replacing_is_allowed(db, tap, dictionary):
    db.sql("CREATE TABLE t (id NUMBER PRIMARY KEY, note VARCHAR2(9));")
    tap.once()
    db.sql("INSERT INTO t VALUES (1, UTL_RAW.CAST_TO_VARCHAR2(HEXTORAW('61ff62'))); COMMIT;")
    assert "NOTE" in tap.once(status=3).stderr
    assert tap.brief() == []
    tap.configure(text_invalid="replace").once()
    assert tap.brief() == [("c", 1, "a\ufffdb")]


@pytest.mark.parametrize(
    "zone",
    [
        pytest.param(zone, marks=pytest.mark.sim(db_time_zone=zone))
        for zone in ("-07:00", "Europe/Berlin")
    ],
)
@pytest.mark.parametrize("literal_zone", ["session", "database"])
def test_time_zones_keep_the_instant(db, tap, dictionary, zone, literal_zone):
    db.sim.set(ltz_literal_zone=literal_zone)
    winter = "TIMESTAMP '2014-02-27 16:02:32.212 US/Pacific'"
    summer = "TIMESTAMP '2046-07-01 23:00:00 America/New_York'"
    capture(
        db,
        tap,
        ["TIMESTAMP WITH TIME ZONE", "TIMESTAMP WITH LOCAL TIME ZONE"],
        f"INSERT INTO t VALUES (1, {winter}, {winter});"
        f"INSERT INTO t VALUES (2, {summer}, {summer});",
    )
    assert tap.brief() == [
        ("c", 1, "2014-02-27T16:02:32.212-08:00", "2014-02-28T00:02:32.212Z"),
        ("c", 2, "2046-07-01T23:00:00-04:00", "2046-07-02T03:00:00Z"),
    ]


@pytest.mark.sim(trailing_nulls="omitted")
def test_trailing_nulls_that_redo_leaves_out(db, tap, dictionary):
    capture(db, tap, ["NUMBER", "DATE"], "INSERT INTO t (id, c0) VALUES (1, 2); DELETE FROM t;")
    assert tap.brief() == [("c", 1, 2, None), ("d", 1, 2, None)]


def test_inline_lobs_need_no_reselect(db, tap, dictionary):
    tap.configure(lob_mode="inline")
    text = "it's é " * 60
    quoted = text.replace("'", "''")
    capture(
        db,
        tap,
        ["CLOB", "NCLOB", "BLOB", "CLOB"],
        f"INSERT INTO t VALUES (1, '{quoted}', N'😀', HEXTORAW('0054'), NULL);",
    )
    assert tap.brief() == [("c", 1, text, "😀", "0054", None)]


@pytest.mark.parametrize(
    "layout",
    [pytest.param(name, marks=pytest.mark.sim(lob_layout=name)) for name in ("whole", "split")],
)
def test_values_written_in_pieces_are_assembled(db, tap, layout):
    tap.configure(lob_mode="inline")
    db.sql(
        "CREATE TABLE t (id NUMBER PRIMARY KEY, doc CLOB, pic BLOB, x XMLTYPE, s VARCHAR2(9000));"
    )
    tap.once()
    text, data, xml = "it's 😀 " * 900, bytes(range(256)) * 20, "<a b='c'/>"
    db.sql(
        "INSERT INTO t VALUES (1, :t, :d, XMLTYPE(:x), :s)", t=text, d=data, x=xml, s=text[:5000]
    )
    db.sql("UPDATE t SET doc = :t", t=text[::-1])
    db.sql("COMMIT")
    tap.once()
    assert tap.brief() == [("c", 1, text, data.hex(), xml, text[:5000]), ("u", 1, text[::-1])]
