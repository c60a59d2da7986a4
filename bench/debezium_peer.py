"""Feeds mined rows to the Java driver in bench/peer, and compares its records with ours."""

import json
import subprocess
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from orasim.client import Simulator

from bench.live import scaled
from bench.measure import REPEATS, ROOT

CLASSES = ROOT / "build" / "peer"
CLASS_PATH = f"{CLASSES}:{ROOT}/.deps/debezium/*"
# The serial collector spends the least CPU, and a large heap makes it run seldom.
JAVA = ["java", "-XX:+UseSerialGC", "-Xms1g", "-Xmx1g", "-cp", CLASS_PATH]
MINED = "scn timestamp thread# rs_id xid row_id username operation_code csf sql_redo"
COMMIT = 7

Row = dict[str, Any]


def build() -> None:
    sources = sorted((ROOT / "bench" / "peer").glob("*.java"))
    subprocess.run(["javac", "-cp", CLASS_PATH, "-d", CLASSES, *sources], check=True)


def mine(sim: Simulator, first_scn: int, last_scn: int, is_raw: bool) -> list[list[Row]]:
    """The transactions in commit order, each ending with its COMMIT row."""
    sim.sql("""ALTER SESSION SET nls_date_format = 'YYYY-MM-DD HH24:MI:SS';
        ALTER SESSION SET nls_timestamp_format = 'YYYY-MM-DD HH24:MI:SS.FF9';""")
    for (name,) in sim.sql(f"""SELECT name FROM v$archived_log
            WHERE next_change# > {first_scn} AND first_change# <= {last_scn};"""):
        sim.sql(f"EXEC DBMS_LOGMNR.ADD_LOGFILE('{name}')")
    options = "DBMS_LOGMNR.NO_ROWID_IN_STMT"
    options += "" if is_raw else " + DBMS_LOGMNR.DICT_FROM_ONLINE_CATALOG"
    sim.sql(
        f"EXEC DBMS_LOGMNR.START_LOGMNR(STARTSCN => {first_scn}, ENDSCN => {last_scn},"
        f" OPTIONS => {options})"
    )
    columns = MINED.replace(" ", ", ").replace("xid", "RAWTOHEX(xid)")
    found = sim.sql(f"SELECT {columns} FROM v$logmnr_contents WHERE operation_code <> 6;")
    pending: dict[str, list[Row]] = defaultdict(list)
    committed = []
    for values in found:
        row = dict(zip(MINED.split(), values, strict=True))
        rows = pending[row["xid"]]
        if rows and rows[-1]["csf"]:
            row["sql_redo"] = rows.pop()["sql_redo"] + (row["sql_redo"] or "")
        rows.append(row)
        if row["operation_code"] == COMMIT:
            committed.append(pending.pop(row["xid"]))
    return committed


def measure(
    sim: Simulator, table: str, transactions: list[list[Row]], folder: Path
) -> dict[bool, list[float]]:
    """The peer's changes per CPU-second, without and with schemas."""
    columns = sim.sql(f"""SELECT column_name, data_type, data_precision, data_scale, nullable
        FROM dba_tab_columns WHERE owner = 'APP' AND table_name = '{table}' ORDER BY column_id;""")
    workload = {"table": f"ORCL.APP.{table}", "columns": columns, "transactions": transactions}
    (folder / "workload.json").write_text(json.dumps(workload))
    output = subprocess.check_output([*JAVA, "Peer", folder, str(REPEATS), str(scaled(600))])
    return dict(zip((False, True), map(json.loads, output.splitlines()), strict=True))


def records(folder: Path, has_schemas: bool) -> list[bytes]:
    """What the peer wrote while it was measured."""
    return (folder / f"{str(has_schemas).lower()}.jsonl").read_bytes().splitlines()


def _comparable(line: bytes, is_ours: bool) -> Any:
    """Blanks the producer's clock and version, and drops source.pdb, which only we write."""
    record = json.loads(line)
    if value := record["value"]:
        envelope = value.get("payload", value)
        for name in ("ts_ms", "ts_us", "ts_ns"):
            envelope[name] = type(envelope[name])
        envelope["source"]["version"] = type(envelope["source"]["version"])
        if is_ours:
            del envelope["source"]["pdb"]
            if "schema" in value:
                source = next(f for f in value["schema"]["fields"] if f["field"] == "source")
                source["fields"] = [f for f in source["fields"] if f["field"] != "pdb"]
    return record


def _differences(ours: Any, theirs: Any, path: str) -> Iterator[str]:
    if isinstance(ours, list) and isinstance(theirs, list):
        ours, theirs = dict(enumerate(ours)), dict(enumerate(theirs))
    if not isinstance(ours, dict) or not isinstance(theirs, dict):
        if ours != theirs or type(ours) is not type(theirs):
            yield f"{path}: ours is {ours!r}, the peer's {theirs!r}"
    elif list(ours) != list(theirs):
        yield f"{path}: ours has {list(ours)}, the peer's {list(theirs)}"
    else:
        for name in ours:
            yield from _differences(ours[name], theirs[name], f"{path}/{name}")


def compare(ours: list[bytes], theirs: list[bytes]) -> None:
    """Raises unless names, order, types and values agree in every topic, key and value."""
    for number, (our, their) in enumerate(zip(ours, theirs, strict=True), 1):
        if found := list(_differences(_comparable(our, True), _comparable(their, False), "")):
            raise RuntimeError(f"record {number} differs:\n  " + "\n  ".join(found))
