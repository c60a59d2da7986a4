"""Every type and several character sets, from SQL to records, with and without a dictionary."""

import pytest
from support.replay import as_text

ISO = "'SYYYY-MM-DD HH24:MI:SS'"
# A type, then pairs of an SQL expression and its canonical value.
VALUES = {
    "NUMBER": {
        "0": "0",
        "-.05": "-0.05",
        "1e125": "1" + "0" * 125,
        "-1e-130": "-0." + "0" * 129 + "1",
        "9" * 38: "9" * 38,
    },
    "NUMBER(6,2)": {"19.90": "19.9"},
    "FLOAT": {"-42.5": "-42.5"},
    "BINARY_FLOAT": {"2.7": "2.7", "BINARY_FLOAT_NAN": "NaN"},
    "BINARY_DOUBLE": {"-0.1": "-0.1", "-BINARY_DOUBLE_INFINITY": "-Infinity"},
    "CHAR(4)": {"'ab'": "ab  "},
    "VARCHAR2(40)": {"'it''s \"é\" \\ 😀' || CHR(10) || CHR(0)": 'it\'s "é" \\ 😀\n\0'},
    "NCHAR(3)": {"N'é'": "é  "},
    "NVARCHAR2(20)": {"N'☃ \\ '' 😀'": "☃ \\ ' 😀"},
    "DATE": {
        f"TO_DATE('2026-02-28 13:45:59', {ISO})": "2026-02-28T13:45:59",
        f"TO_DATE('-0753-04-21 06:00:00', {ISO})": "-0752-04-21T06:00:00",
        "DATE '9999-12-31'": "9999-12-31T00:00:00",
    },
    "TIMESTAMP(0)": {"TIMESTAMP '2026-03-29 01:30:00'": "2026-03-29T01:30:00"},
    "TIMESTAMP(9)": {"TIMESTAMP '2026-03-29 01:30:00.000000012'": "2026-03-29T01:30:00.000000012"},
    "TIMESTAMP WITH TIME ZONE": {
        "TIMESTAMP '2026-01-01 02:15:00.5 +05:30'": "2026-01-01T02:15:00.5+05:30",
        "TIMESTAMP '2025-12-31 22:00:00 -03:30'": "2025-12-31T22:00:00-03:30",
    },
    "TIMESTAMP WITH LOCAL TIME ZONE": {
        "TIMESTAMP '2026-01-01 02:15:00.5 +05:30'": "2025-12-31T20:45:00.5Z"
    },
    "INTERVAL YEAR(4) TO MONTH": {"TO_YMINTERVAL('-12-3')": "-P12Y3M"},
    "INTERVAL DAY(5) TO SECOND": {"TO_DSINTERVAL('5 04:03:02.5')": "P5DT4H3M2.5S"},
    "RAW(8)": {"HEXTORAW('00DEADBEEF')": "00deadbeef"},
    "ROWID": {"CHARTOROWID('AAAR+oAAFAAAARfACG')": "AAAR+oAAFAAAARfACG"},
}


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
def test_character_sets(db, tap, dictionary, text):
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
