"""Time valleys beside its peers, and print the tables that docs/performance.md shows."""

import argparse
import importlib
import importlib.metadata
import os
import platform
from contextlib import suppress
from pathlib import Path

from harness import Bench

SUITES = sorted(path.stem for path in (Path(__file__).parent / "suites").glob("*.py"))
PACKAGES = [
    "valleys",
    "numpy",
    "numba",
    "scikit-learn",
    "quitefastmst",
    "hdbscan",
    "hdbscan-rs",
    "fast_hdbscan",
    "dbscan",
    "evoc",
]


def describe_machine() -> str:
    versions = [f"Python {platform.python_version()}"]
    for package in PACKAGES:
        with suppress(importlib.metadata.PackageNotFoundError):
            versions.append(f"{package} {importlib.metadata.version(package)}")
    return f"{os.cpu_count()} cores, {platform.machine()}; {', '.join(versions)}."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"of {', '.join(SUITES)}")
    parser.add_argument("--data", type=Path, help="a folder of real data; see README.md here")
    parser.add_argument("--only", default="", help="run the cases whose names contain this")
    parser.add_argument("--limit", type=float, default=5, help="seconds for a cell of width")
    parser.add_argument(
        "--base",
        action="append",
        default=[],
        metavar="AXIS=VALUE",
        help="change the base case of width",
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - set(SUITES):
        parser.error(f"there is no suite {unknown.pop()!r}; choose from {', '.join(SUITES)}")
    print(describe_machine())
    base = dict(setting.split("=") for setting in arguments.base)
    bench = Bench(arguments.data, arguments.only, arguments.limit, base)
    for name in arguments.suites or SUITES:
        importlib.import_module(f"suites.{name}").run(bench)
    if bench.disagreements:
        raise SystemExit(f"Results disagree: {'; '.join(bench.disagreements)}")


if __name__ == "__main__":
    main()
