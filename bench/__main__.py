"""Runs the named benchmarks, or all. Exits 1 if a target is missed."""

import importlib
import pkgutil
import sys
from pathlib import Path

from bench import measure


def main() -> None:
    names = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)])]
    modules = {n: importlib.import_module(f"bench.{n}") for n in names if not n.startswith("_")}
    benchmarks = {name: module for name, module in modules.items() if hasattr(module, "main")}
    if unknown := set(sys.argv[1:]) - set(benchmarks):
        sys.exit(f"no benchmark {', '.join(unknown)}; there are: {', '.join(benchmarks)}")
    for name in sys.argv[1:] or benchmarks:
        print(f"\n== {name}: {benchmarks[name].__doc__}", flush=True)
        benchmarks[name].main()
    if measure.missed:
        sys.exit("\nTargets missed:\n  " + "\n  ".join(measure.missed))


main()
