"""Time valleys beside its peers, print the tables, and keep their rows in results.json."""

import argparse
import importlib
import importlib.metadata
import multiprocessing
import os
import platform
import time
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import llvmlite.binding
import psutil

from harness import Bench
from limited import kill
from valleys.runtime.simd.llvm_type import has_feature

SUITES = sorted(path.stem for path in (Path(__file__).parent / "suites").glob("*.py"))
# What docs/performance.md shows, the most important first, with the seconds that each may take.
HEADLINE = {
    "optics.against_spanning_tree": 80,
    "vectors.against_the_product": 50,
    "family.headline": 110,
    "auto": 50,
    "optics.threads": 40,
    "command.first_run": 60,
    "embeddings.beside_evoc": 120,
    "command.headline": 70,
    "optics.against_scikit_learn": 40,
    "explain.headline": 90,
    "maps.outlines": 40,
    "maps.round_trip": 40,
    "metrics.headline": 70,
    "cliffs": 40,
    "optics.few_rows": 20,
    "family.fast_or_exact": 90,
    "embeddings.many_beside_evoc": 120,
    "scale.two_workers": 100,
}
PACKAGES = (
    "numpy numba scikit-learn quitefastmst hdbscan hdbscan-rs fast_hdbscan dbscan evoc "
    "flowsom polars pandas dask"
)
# These would hold a peer or its BLAS to fewer cores, or to a smaller cache, than we get. The last
# would make each process compile its imports, which it need not after pip's install.
HANDICAPS = (
    "OMP_NUM_THREADS NUMBA_NUM_THREADS OPENBLAS_NUM_THREADS OPENBLAS_L2_SIZE "
    "MKL_NUM_THREADS POLARS_MAX_THREADS RAYON_NUM_THREADS PYTHONDONTWRITEBYTECODE"
)


def describe_run() -> dict[str, str]:
    versions = [f"Python {platform.python_version()}"]
    for package in PACKAGES.split():
        with suppress(importlib.metadata.PackageNotFoundError):
            versions.append(f"{package} {importlib.metadata.version(package)}")
    names = {"avx512f": "AVX-512", "avx2": "AVX2", "sve": "SVE", "neon": "NEON"}
    widest = next((name for key, name in names.items() if has_feature(key)), "no AVX2")
    return {
        "date": f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
        "machine": f"{os.cpu_count()} cores ({platform.machine()}, "
        f"{llvmlite.binding.get_host_cpu_name()}), kernels for {widest}, "
        f"{psutil.virtual_memory().total / 1e9:.0f} GB, {platform.system()}",
        "versions": ", ".join(versions),
    }


def run_part(part: str, bench: Bench) -> None:
    suite, _, function = part.partition(".")
    getattr(importlib.import_module(f"suites.{suite}"), function or "run")(bench)
    if bench.faults:
        raise SystemExit("\n".join(bench.faults))


def succeeds(part: str, bench: Bench, seconds: float | None) -> bool:
    """Run a part in its own process, so that a peer's crash or hang ends nothing else."""
    process = multiprocessing.get_context("spawn").Process(target=run_part, args=(part, bench))
    start = time.monotonic()
    process.start()
    process.join(seconds)
    if process.is_alive():
        kill(process)
        print(f"\n{part} was stopped.")
    print(f"\n{part} took {time.monotonic() - start:.0f} s.")
    return process.exitcode == 0


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("parts", nargs="*", metavar="SUITE[.FUNCTION]", help=f"of {', '.join(SUITES)}")
    add("--headline", action="store_true", help="run what docs/performance.md shows")
    add("--minutes", type=float, default=9, help="stop --headline after so long")
    add("--data", type=Path, help="a folder of real data; see README.md here")
    add("--only", default="", help="run the cases whose names contain this")
    add("--shrink", type=int, default=1, help="divide the rows by this, to try and to compile")
    add("--limit", type=float, default=5, help="seconds for a cell of width")
    add("--base", action="append", default=[], metavar="AXIS=VALUE", help="move width's base case")
    arguments = parser.parse_args()
    if unknown := {part.partition(".")[0] for part in arguments.parts} - set(SUITES):
        parser.error(f"there is no suite {unknown.pop()!r}; choose from {', '.join(SUITES)}")
    return arguments


def main() -> None:
    arguments, run = parse(), describe_run()
    for variable in HANDICAPS.split():
        os.environ.pop(variable, None)
    if "NUMBA_CPU_FEATURES" not in os.environ:  # Or else both sides are held to older instructions.
        os.environ.pop("OPENBLAS_CORETYPE", None)
    print("; ".join(run.values()))
    base = dict(setting.split("=") for setting in arguments.base)
    is_kept = arguments.data and arguments.shrink == 1 and not base
    bench = Bench(arguments.data, arguments.only, arguments.limit, base, arguments.shrink)
    bench.run = run if is_kept else None
    end, unfinished = time.monotonic() + 60 * arguments.minutes, []
    for part in arguments.parts or (HEADLINE if arguments.headline else SUITES):
        # A shrunk run is there to compile, which takes its time.
        is_limited = arguments.headline and arguments.shrink == 1
        seconds = min(HEADLINE.get(part, 600), end - time.monotonic()) if is_limited else None
        if (is_limited and seconds < 5) or not succeeds(part, bench, seconds):
            unfinished.append(part)
    if unfinished:
        raise SystemExit(f"Failed, disagreed or ran out of time: {' '.join(unfinished)}")


if __name__ == "__main__":
    main()
