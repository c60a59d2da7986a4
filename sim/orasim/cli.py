"""The oracle-sim command."""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

from .client import Simulator, SimulatorError

USAGE = """oracle-sim start DIR [--pdbs A,B] [--set SWITCH=VALUE]...
       oracle-sim sql DIR [FILE]
       oracle-sim stop DIR
       oracle-sim COMMAND DIR [NAME=VALUE]..."""


def _settings(pairs: list[str]) -> dict[str, Any]:
    settings = {}
    for pair in pairs:
        name, equals, text = pair.partition("=")
        if not equals:
            raise SimulatorError(f"expected NAME=VALUE, not {pair!r}")
        try:
            settings[name.replace("-", "_")] = json.loads(text)
        except ValueError:
            settings[name.replace("-", "_")] = text
    return settings


def _run(options: argparse.Namespace) -> None:
    simulator = Simulator(options.directory)
    if options.command == "start":
        pdbs = options.pdbs.split(",") if options.pdbs else []
        Simulator.start(options.directory, pdbs, detached=True, **_settings(options.set))
    elif options.command == "stop":
        simulator.stop()
    elif options.command == "sql":
        data = (
            Path(options.arguments[0]).read_bytes()
            if options.arguments
            else sys.stdin.buffer.read()
        )
        encoding = "utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
        for result in simulator.call("sql", data.decode(encoding)):
            for row in (result["columns"], *result["rows"]):
                line = "\t".join("" if value is None else str(value) for value in row)
                sys.stdout.buffer.write(line.encode(errors="surrogateescape") + b"\n")
    elif (result := simulator.call(options.command, **_settings(options.arguments))) is not None:
        print(json.dumps(result))


def main() -> int:
    parser = argparse.ArgumentParser(
        usage=USAGE,
        description="A simulated Oracle database; docs/simulator.md lists the commands.",
    )
    parser.add_argument("command", metavar="COMMAND")
    parser.add_argument("directory", metavar="DIR", help="the folder for its settings and logs")
    parser.add_argument("arguments", nargs="*", help="a script for sql; else NAME=VALUE pairs")
    parser.add_argument("--pdbs", metavar="A,B", help="start a CDB with these PDBs")
    parser.add_argument("--set", action="append", default=[], metavar="SWITCH=VALUE")
    try:
        _run(parser.parse_args())
    except (SimulatorError, OSError, UnicodeError) as error:
        print(f"oracle-sim: {error}", file=sys.stderr)
        return 1
    return 0
