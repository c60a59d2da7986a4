"""Runs the named benchmarks, or all. Exits 1 if a target is missed."""

import importlib
import pkgutil
import subprocess
import sys
from pathlib import Path

from bench import measure


def run_one(name: str) -> None:
    module = importlib.import_module(f"bench.{name}")
    print(f"\n== {name}: {module.__doc__}", flush=True)
    module.main()
    sys.exit(1 if measure.missed else 0)


def main() -> None:
    folder = Path(__file__).parent
    names = [
        module.name
        for module in pkgutil.iter_modules([str(folder)])
        if module.name != "__main__" and "\ndef main(" in (folder / f"{module.name}.py").read_text()
    ]
    wanted = sys.argv[1:] or names
    if unknown := set(wanted) - set(names):
        sys.exit(f"no benchmark {', '.join(unknown)}; there are: {', '.join(names)}")
    if len(wanted) == 1:
        run_one(wanted[0])
    # A child's peak memory starts at its parent's, so no benchmark may follow another in a process.
    short = [name for name in wanted if subprocess.call([sys.executable, "-m", "bench", name])]
    if short:
        sys.exit(f"\nShort of a target: {', '.join(short)}")


main()
