"""The Debezium format, as lines. Expected values follow from Debezium's rules, not from a run."""

import base64
import json
from decimal import Decimal
from random import Random

import pytest
from support.destinations import require
from support.every_type import DEFINITION, INSERT, insert
from support.kafka import Kafka, connect_check

DEBEZIUM = {"output_format": "debezium"}
DEFAULTS = {
    "ID": 7,
    "TINY": -42,
    "SHORT": 9999,
    "BIG": 999999999999999999,
    "HUGE": base64.b64encode((1 - 10**38).to_bytes(16, signed=True)).decode(),
    "HUNDREDS": 12300,
    "WIDE": "ew==",
    "PRICE": "+x4=",
    "FREE": {
        "scale": 19,
        "value": base64.b64encode((12345678901234567890123456789).to_bytes(12)).decode(),
    },
    "SMALL": {"scale": 4, "value": "AQ=="},
    "SINGLE": Decimal("1.5"),
    "TWICE": Decimal("12345678.9"),
    "PADDED": "ab  ",
    "WORDS": 'it\'s "é😀"\t\\N\n\\.',
    "NATIONAL": "€",
    "BYTES": "3q2+7w==",
    "DAY": -1000,
    "MILLIS": 1773480413123,
    "MICROS": 1773480413123456,
    "NANOS": 1773480413999999999,
    "ZONED": "2026-03-14T09:26:53.120000+05:30",
    "YEARS": -47336400000000,
    "DAYS": -183845500000,
    "NOTHING": None,
}
MODES = {
    ("decimal_mode", "precise"): {},
    ("decimal_mode", "string"): {
        "ID": "7",
        "TINY": "-42",
        "SHORT": "9999",
        "BIG": "9" * 18,
        "HUGE": "-" + "9" * 38,
        "WIDE": "12300",
        "PRICE": "-12.50",
        "FREE": "1234567890.1234567890123456789",
        "SMALL": "0.0001",
    },
    ("decimal_mode", "double"): {
        "BIG": Decimal("1E18"),
        "HUGE": Decimal("-1E38"),
        "WIDE": 12300,
        "PRICE": Decimal("-12.5"),
        "FREE": Decimal("1234567890.1234567"),
        "SMALL": Decimal("0.0001"),
    },
    ("temporal_mode", "iso_string"): {
        "DAY": "1969-12-31T23:59:59Z",
        "MILLIS": "2026-03-14T09:26:53.123Z",
        "MICROS": "2026-03-14T09:26:53.123456Z",
        "NANOS": "2026-03-14T09:26:53.999999999Z",
    },
    ("temporal_mode", "connect"): {"MICROS": 1773480413123, "NANOS": 1773480413999},
    ("temporal_mode", "microseconds"): {
        "DAY": -(10**6),
        "MILLIS": 1773480413123000,
        "NANOS": 1773480413999999,
    },
    ("temporal_mode", "nanoseconds"): {
        "DAY": -(10**9),
        "MILLIS": 1773480413123000000,
        "MICROS": 1773480413123456000,
    },
    ("interval_mode", "string"): {"YEARS": "P-1Y-6M0DT0H0M0S", "DAYS": "P0Y0M-2DT-3H-4M-5.5S"},
    ("binary_mode", "base64"): {},
    ("binary_mode", "base64-url-safe"): {"BYTES": "3q2-7w=="},
    ("binary_mode", "hex"): {"BYTES": "deadbeef"},
}


def rows_in(records):
    return [record for record in records if ".APP." in record["topic"]]


def brief(records):
    return [(r["key"]["ID"], r["value"] and r["value"]["op"]) for r in rows_in(records)]


def raw_parts(stdout):
    """The text of each key and value, as Kafka would get it."""
    decoder, parts = json.JSONDecoder(), []
    for line in stdout.split("\n")[:-1]:
        end = 0
        for member in (',"key":', ',"value":') if '"event":' not in line else ():
            start = line.index(member, end) + len(member)
            end = decoder.raw_decode(line, start)[1]
            parts.append(line[start:end])
    return [part for part in parts if part != "null"]


@pytest.mark.parametrize(("option", "mode"), MODES)
def test_every_type_in_every_mode(replay, option, mode):
    (record,) = rows_in(replay(DEFINITION, INSERT, **DEBEZIUM, **{option: mode}).records)
    assert record["value"]["after"] == DEFAULTS | MODES[option, mode]


def test_numbers_keep_every_digit(replay):
    random = Random(1)
    edges = [
        sign * (2**bits + step)
        for bits in range(7, 120, 8)
        for step in (-1, 0, 1)
        for sign in (1, -1)
    ]
    numbers = [f"{number}" for number in (0, *edges)] + [
        f"{Decimal(f'{random.randrange(-(10**d), 10**d) * 10 + 1}E{random.randint(-100, 80)}'):f}"
        for d in [*range(1, 38)] * 10
    ]
    statements = [insert(ID=f"'{i}'", N=f"'{number}'") for i, number in enumerate(numbers)]
    columns = "id NUMBER(9) PRIMARY KEY, n NUMBER"
    precise, doubles = (
        rows_in(replay(columns, *statements, **DEBEZIUM, decimal_mode=mode).records)
        for mode in ("precise", "double")
    )
    for number, exact, double in zip(numbers, precise, doubles, strict=True):
        unscaled, scale = int(number.replace(".", "")), len(number.partition(".")[2])
        shortest = unscaled.to_bytes((unscaled + (unscaled < 0)).bit_length() // 8 + 1, signed=True)
        assert exact["value"]["after"]["N"] == {
            "scale": scale,
            "value": base64.b64encode(shortest).decode(),
        }
        assert float(double["value"]["after"]["N"]) == float(number)


@pytest.mark.parametrize(
    ("column", "value", "remedy"),
    [
        ("TIMESTAMP(9)", "TO_TIMESTAMP('9999-12-31 00:00:00.000000000')", "cdc.temporal.mode"),
        ("DATE", "TO_DATE('1500-02-29 00:00:00', 'YYYY-MM-DD HH24:MI:SS')", "cdc.temporal.mode"),
        ("INTERVAL DAY(9) TO SECOND", "TO_DSINTERVAL('+999999999 00:00:00')", "cdc.interval.mode"),
    ],
)
def test_a_value_that_its_type_cannot_hold_stops(replay, column, value, remedy):
    columns, row = f"id NUMBER PRIMARY KEY, v {column}", insert(ID="'1'", V=value)
    result = replay(columns, row, **DEBEZIUM, status=3)
    assert "column V of APP.T" in result.stderr and remedy in result.stderr
    assert rows_in(result.records) == []


def test_connects_converter_reads_everything_and_would_write_the_same_bytes(db, tap, replay):
    require(Kafka)
    parts = []
    for option, mode in MODES:
        result = replay(DEFINITION, INSERT, **DEBEZIUM, schemas_enable="true", **{option: mode})
        parts += raw_parts(result.stdout)
    db.sql("CREATE TABLE t (id VARCHAR2(20) PRIMARY KEY, n NUMBER(5) DEFAULT 3, b BLOB)")
    tap.configure(**DEBEZIUM, schemas_enable=True, truncate_emit=True, schema_topic_enabled=True)
    tap.configure(transactions_topic_enabled=True, heartbeat_topic_enabled=True).start()
    db.sql("INSERT INTO t VALUES ('😀\"é', NULL, NULL); UPDATE t SET id = 'b'; COMMIT")
    db.sql("ALTER TABLE t ADD x DATE; TRUNCATE TABLE t")
    tap.wait_until(lambda: all(s in tap.output.read_text() for s in ('"op":"t"', "Heartbeat")))
    tap.stop()
    parts += raw_parts(tap.output.read_text())

    answers = connect_check(parts)
    for part, answer in zip(parts, answers, strict=True):
        # Only keys need Java's escapes; and how a double prints depends on Java's version.
        assert json.loads(answer["written"]) == json.loads(part)
        assert answer["written"] == part or '.Envelope"' in part
    assert answers[1]["read"]["after"] == DEFAULTS | {
        "HUGE": "-" + "9" * 38,
        "WIDE": "12300",
        "PRICE": "-12.50",
        "FREE": "1234567890.1234567890123456789",
        "SMALL": "0.0001",
        "TWICE": 12345678.9,
        "BYTES": "deadbeef",
    }
    names = {json.loads(part)["schema"]["name"].rpartition(".")[2] for part in parts}
    assert names >= {"Envelope", "Heartbeat", "TransactionMetadataValue", "SchemaChangeValue"}


@pytest.fixture
def lines(db, tap):
    db.sql("CREATE TABLE t (id NUMBER(9) PRIMARY KEY, v VARCHAR2(9))")
    return tap.configure(**DEBEZIUM)


def test_the_envelope_and_its_source(db, lines):
    lines.once()
    db.sql("INSERT INTO t VALUES (1, 'a'); UPDATE t SET v = 'b'; DELETE FROM t; COMMIT")
    lines.once()
    records = rows_in(lines.records())
    assert brief(records) == [(1, "c"), (1, "u"), (1, "d"), (1, None)]
    value = records[1]["value"]
    assert list(value) == [
        "before",
        "after",
        "source",
        "transaction",
        "op",
        "ts_ms",
        "ts_us",
        "ts_ns",
    ]
    assert (value["before"], value["after"]) == ({"ID": 1, "V": "a"}, {"ID": 1, "V": "b"})
    source = value["source"]
    assert (source["schema"], source["table"], source["user_name"]) == ("APP", "T", "APP")
    assert (source["snapshot"], source["txSeq"], source["pdb"]) == ("false", 2, None)
    assert int(source["start_scn"]) <= int(source["scn"]) <= int(source["commit_scn"])
    assert source["db"] and source["ts_ns"] == source["ts_ms"] * 10**6 > 0


def test_the_transaction_id_is_the_xids_bytes(replay):
    (record,) = rows_in(replay("id NUMBER PRIMARY KEY", insert(ID="'1'"), **DEBEZIUM).records)
    assert record["value"]["source"]["txId"] == "0a001100c4030000"
    assert record["value"]["source"]["ts_ms"] == 1773480413000


def test_a_key_change_is_a_delete_a_tombstone_and_a_create(db, lines):
    db.sql("INSERT INTO t VALUES (1, 'a'); COMMIT")
    lines.configure(transactions_topic_enabled=True).once()
    db.sql("UPDATE t SET id = 2; UPDATE t SET id = 3; COMMIT")
    lines.once()
    records = rows_in(lines.records())
    assert brief(records) == [(1, "d"), (1, None), (2, "c"), (2, "d"), (2, None), (3, "c")]
    new, old = {"__debezium.newkey": {"ID": 2}}, {"__debezium.oldkey": {"ID": 1}}
    assert [record["headers"] for record in records[:3]] == [new, new, old]
    assert [r["value"]["transaction"]["total_order"] for r in records if r["value"]] == [1, 2, 3, 4]
    begin, end = (r["value"] for r in lines.records() if r["topic"] == "redotap.cdc.transactions")
    assert (begin["status"], end["status"], end["event_count"]) == ("BEGIN", "END", 4)
    assert end["data_collections"][0]["data_collection"].endswith(".APP.T")
    assert begin["id"] == end["id"] == records[0]["value"]["source"]["txId"]


def test_a_suppressed_truncate_is_warned_of(db, lines):
    lines.once()
    db.sql("TRUNCATE TABLE t")
    assert "cdc.truncate.emit=false" in lines.once().stderr
    assert rows_in(lines.records()) == []


def test_an_unknown_value_is_the_placeholder(db, tap):
    db.sql("CREATE TABLE t (id NUMBER(9) PRIMARY KEY, c CLOB, b BLOB)")
    db.sql("INSERT INTO t VALUES (1, 'c', HEXTORAW('01')); COMMIT")
    tap.configure(**DEBEZIUM, lob_mode="inline", unavailable_placeholder="gone").once()
    db.sql("DELETE FROM t; COMMIT")
    tap.once()
    assert rows_in(tap.records())[0]["value"]["before"] == {"ID": 1, "C": "gone", "B": "Z29uZQ=="}


def test_tables_that_collide_on_a_sanitised_topic_are_refused(db, tap):
    db.sql("CREATE TABLE ord$x (id NUMBER PRIMARY KEY)")
    tap.configure(**DEBEZIUM).once()
    db.sql("CREATE TABLE ord_x (id NUMBER PRIMARY KEY); INSERT INTO ord_x VALUES (1); COMMIT")
    message = tap.once(status=None).stderr
    assert "CDC-6004" in message and "ORD$X" in message and "redotap.APP.ORD_X" in message
    assert rows_in(tap.records()) == []
