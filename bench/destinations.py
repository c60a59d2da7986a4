"""the encoders, and the Kafka and PostgreSQL sinks beside bare clients, fed from memory"""

import importlib
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import Any

from bench.measure import REPEATS, ROOT, spread, target

FEED = ROOT / "build" / "sink-feed"
CHANGES = 200_000
CHECKSUM = "SELECT count(*), sum(hashtext(o::text)::bigint) FROM app.orders o"


def feed(mode: str, *settings: str, changes: int = CHANGES) -> str:
    command = [str(FEED), mode, str(changes), *settings]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


@contextmanager
def serving(name: str, **attributes: object) -> Iterator[Any]:
    """One of the tests' servers, set up for speed rather than thrift."""
    kind = getattr(importlib.import_module(f"support.{name.lower()}"), name)
    if kind.missing():
        raise SystemExit(kind.missing())
    with tempfile.TemporaryDirectory() as root:
        server = kind(root)
        vars(server).update(attributes)
        try:
            yield server.start()
        finally:
            server.stop()


def compare(what: str, ours: Callable[[], float], peer: Callable[[], float], least: float) -> None:
    """Each gives its seconds. They take turns, after a round to warm up."""
    rounds = [(ours(), peer()) for _ in range(REPEATS + 1)][1:]
    for name, seconds in zip(("redotap", "peer"), zip(*rounds, strict=True), strict=True):
        print(f"  {name}: {spread([CHANGES / each for each in seconds])} a second")
    target(what, median(theirs / own for own, theirs in rounds), least=least)


def encoders() -> None:
    for name in ("plain", "debezium"):
        seconds = [float(feed("encode", f"cdc.output.format={name}")) for _ in range(REPEATS)]
        print(f"{name} format: {spread([s / CHANGES * 1e9 for s in seconds])} ns a change")


def kafka() -> None:
    with serving("Kafka", java_options=["-Xmx1g"]) as server:
        shared = ("cdc.sink=kafka", f"cdc.kafka.bootstrap.servers={server.address}")
        bare = ("transactional.id=bare", "socket.nagle.disable=true", "retry.backoff.ms=20")
        compare(
            "Kafka, against a bare transactional producer",
            lambda: float(feed("stream", *shared)),
            lambda: float(feed("bare-kafka", *shared, *(f"cdc.kafka.{each}" for each in bare))),
            least=0.7,
        )


def postgres() -> None:
    with serving("Postgres", settings={"unix_socket_directories": ""}) as server:
        settings = ("cdc.sink=postgres", f"cdc.sink.url={server.url()}")
        feed("snapshot", *settings, changes=0)
        rows = Path(server.folder, "rows")
        rows.write_text(feed("copy-text"))
        results = set()

        def timed(mode: str) -> float:
            server.sql("TRUNCATE app.orders")
            server.sql("CHECKPOINT")
            if mode == "psql":
                since = time.monotonic()
                subprocess.run(
                    ["psql", "-Xq", server.url(), "-c", rf"\copy app.orders FROM {rows}"]
                )
                seconds = time.monotonic() - since
            else:
                seconds = float(feed(mode, *settings))
            results.add(server.sql(CHECKSUM)[0])
            return seconds

        what = r"PostgreSQL snapshot, against psql's \copy"
        compare(what, lambda: timed("snapshot"), lambda: timed("psql"), least=0.7)
        what = "PostgreSQL stream, against one statement a row"
        compare(what, lambda: timed("stream"), lambda: timed("row-by-row"), least=5)
        if len(results) != 2:
            raise RuntimeError(f"redotap and its peers left different tables: {results}")


def main() -> None:
    encoders()
    kafka()
    postgres()
