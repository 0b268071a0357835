"""How the time grows with the rows and columns, and how it would fall with more cores."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
import psutil

import shapes
import texts
import valleys
from harness import Bench, in_process, once, show_ratio, show_seconds, timed
from projection import locked_share, projected_seconds

CORES = 16
optics = partial(valleys.optics, min_samples=10)
CALLS = {"optics": optics, "cluster": valleys.cluster}


def run(bench: Bench) -> None:
    many_cores(bench)
    columns(bench)
    new_rows(bench)
    ten_million(bench)


def many_cores(bench: Bench) -> None:
    bench.table(f"Projected to {CORES} cores")
    million, [(_, cloud)] = bench.rows(1_000_000), bench.real("cloud")
    for name, call in CALLS.items():
        rows = bench.rows(30_000 if name == "optics" else 100_000)
        for case, make in {
            f"generated GPS tracks, {million:,} x 2": partial(shapes.tracks, million),
            "five clouds side by side": partial(shapes.side_by_side, cloud, 5),
            texts.name(bench.folder, rows): partial(texts.vectors, bench.folder, rows),
        }.items():
            if bench.wants(case := f"`{name}`, {case}"):
                bench.row({"Case": case, **project(partial(call, make()))})


def project(call: Callable[..., Any]) -> dict[str, str]:
    def on(cores: int) -> Any:
        return call(n_jobs=cores)

    many, one = projected_seconds(on, CORES), projected_seconds(on, 1)
    return {
        "One core": show_seconds(one),
        "Times as fast": f"{one / many:.1f}",
        "Holding the lock": f"{locked_share(on, CORES):.0%}",
    }


def against(
    bench: Bench, case: str, seconds: Callable[[], float], base: Callable[[], float]
) -> None:
    if bench.wants(case):
        short, long = base(), seconds()
        cells = {"Time": show_seconds(long), "Against": show_seconds(short)}
        bench.row({"Case": case, **cells, "Times as long": show_ratio(long / short)})


def timer(call: Callable[..., Any], make: Callable[..., Any], *shape: int) -> Callable[[], float]:
    return cache(lambda: timed(partial(call, make(*shape))).seconds)


def columns(bench: Bench) -> None:
    bench.table("Growth with the rows and columns")
    rows = bench.rows(1_000_000)
    flat = timer(valleys.cluster, shapes.groups, rows, 2)
    for count in 12, 32:
        small, large = (timer(valleys.cluster, shapes.groups, n, count) for n in (rows // 10, rows))
        case = f"`cluster`, 25 groups, {rows:,} x {count}, against"
        against(bench, f"{case} a tenth of the rows", large, small)
        against(bench, f"{case} two columns", large, flat)
    by_cluster, by_optics = (timer(call, shapes.tracks, rows) for call in (valleys.cluster, optics))
    against(bench, f"`cluster`, {rows:,} GPS points, against `optics`", by_cluster, by_optics)


def new_rows(bench: Bench) -> None:
    """Both the fitted rows and the new ones grow."""
    bench.table("Growth with the rows and columns")

    @cache
    def fitted(rows: int) -> tuple[valleys.Clusters, np.ndarray]:
        old, new = np.split(shapes.groups(2 * rows, 12), 2)
        return valleys.cluster(old), new

    def label(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        noise = np.random.default_rng(0).normal(size=(2, len(labels), 256))
        return noise[0] + noise[1, labels], labels

    for case, call, make, rows in [
        ("`predict`, 25 groups, {:,} x 12", lambda fit: fit[0].predict(fit[1]), fitted, 100_000),
        ("`membership`, 25 groups, {:,} x 12", lambda fit: fit[0].membership(), fitted, 100_000),
        (
            "`validity`, clusters of 50, {:,} x 256",
            lambda data: valleys.validity(*data),
            lambda rows: label(np.arange(rows) // 50),
            50_000,
        ),
    ]:
        rows = bench.rows(rows)
        large, small = timer(call, make, rows), timer(call, make, rows // 10)
        against(bench, f"{case.format(rows)}, against a tenth of the rows", large, small)


def ten_million(bench: Bench) -> None:
    bench.table("Ten million rows")
    rows = bench.rows(10_000_000)
    for name in CALLS:
        if bench.wants(case := f"`{name}`, blobs, {rows:,} x 2"):
            usage = in_process("-c", f"from suites.growth import grow; grow({name!r}, {rows})")
            small, before, large = map(float, usage.output.split())
            bench.row(
                {
                    "Case": case,
                    "Time": show_seconds(large),
                    "Times as long as a tenth": f"{large / small:.1f}",
                    "Bytes a row beyond the input": f"{(usage.peak_bytes - before) / rows:,.0f}",
                }
            )


def grow(name: str, rows: int) -> None:
    """Run in a process of its own, whose peak of memory is then this call's."""

    small, points = timer(CALLS[name], shapes.blobs, rows // 10)(), shapes.blobs(rows)
    before = psutil.Process().memory_info().rss
    # The first run also waits for memory that the machine has never used.
    print(small, before, min(once(partial(CALLS[name], points)).seconds for _ in range(2)))
