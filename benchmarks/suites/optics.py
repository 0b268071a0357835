"""OPTICS in few columns: the headline ratios, threads, growth, memory and start-up."""

import statistics
import tempfile
from collections.abc import Iterator

import numpy as np
import sklearn.cluster

import shapes
import texts
import valleys
from harness import Bench, in_process, peer, show_ratio, show_seconds, timed
from programs import same_tree


def run(bench: Bench) -> None:
    against_spanning_tree(bench)
    few_rows(bench)
    against_scikit_learn(bench)
    threads(bench)
    growth(bench)
    start_up(bench)


def beside_quitefastmst(bench: Bench, case: str, points: np.ndarray) -> float | None:
    points = points.astype(float)
    tree = {"quitefastmst": lambda: peer("quitefastmst").mst_euclid(points, M=9)}
    return bench.compare(case, lambda: valleys.optics(points, 10), tree, same_tree)


def few_columns(bench: Bench) -> Iterator[tuple[str, np.ndarray]]:
    million = bench.rows(1_000_000)
    yield f"blobs, {million:,} x 2", shapes.blobs(million)
    yield f"generated GPS tracks, {million:,} x 2", shapes.tracks(million)
    for case, places in bench.real("places"):
        vectors = shapes.unit_vectors(places)
        yield f"{case}, as unit vectors", vectors
        sample = np.random.default_rng(0).permutation(vectors)[: bench.rows(42_000)]
        yield f"{len(sample):,} of those places", sample
    for case, cloud in bench.real("cloud"):
        yield case, cloud
        yield "five such clouds side by side", shapes.side_by_side(cloud, 5)
    yield from bench.real("table")


def against_spanning_tree(bench: Bench) -> None:
    bench.table("OPTICS against a spanning tree alone")
    ratios = [beside_quitefastmst(bench, *case) for case in few_columns(bench)]
    if all(ratios):
        mean = show_ratio(statistics.geometric_mean(ratios))
        bench.row({"Case": "Geometric mean of the rows above", "Times as fast": mean})
    # Most of these rows are copies, which we merge and the peer does not.
    for case, pixels in bench.real("pixels"):
        beside_quitefastmst(bench, case, pixels)


def few_rows(bench: Bench) -> None:
    bench.table("OPTICS of few rows against a spanning tree alone")
    for rows in 200, 2000, 20_000:
        beside_quitefastmst(bench, f"blobs, {rows:,} x 2", shapes.blobs(rows))


def against_scikit_learn(bench: Bench) -> None:
    bench.table("OPTICS against scikit-learn")
    points = shapes.blobs(bench.rows(20_000))
    bench.compare(
        f"`OPTICS().fit`, blobs, {len(points):,} x 2",
        lambda: valleys.OPTICS(min_samples=10).fit(points),
        # Its walk asks for one row's neighbours at a time, so threads cannot help it.
        {"scikit-learn": lambda: sklearn.cluster.OPTICS(min_samples=10).fit(points)},
        lambda ours, theirs: np.array_equal(ours.labels_, theirs.labels_),
    )


def in_own_process(rows: int, min_samples: int) -> str:
    """The time, and the memory beyond what a warm process that holds the input needs."""
    usage = in_process(
        "-c",
        "import psutil, shapes, time, valleys\n"
        f"points = shapes.blobs({rows})\n"
        f"valleys.optics(points[:100_000], {min_samples})\n"
        "before, start = psutil.Process().memory_info().rss, time.perf_counter()\n"
        f"valleys.optics(points, {min_samples})\n"
        "print(before, time.perf_counter() - start)",
    )
    before, seconds = map(float, usage.output.split())
    return (
        f"{show_seconds(seconds)}; {(usage.peak_bytes - before) / rows:,.0f} bytes a point "
        f"beyond the input; {usage.peak_bytes / 1e9:.2f} GB in all"
    )


def threads(bench: Bench) -> None:
    bench.table("Two threads against one")
    million, many = bench.rows(1_000_000), bench.rows(19_000)
    for case, points in {
        f"blobs, {million:,} x 2": shapes.blobs(million),
        f"generated GPS tracks, {million:,} x 2": shapes.tracks(million),
        texts.name(bench.folder, many): texts.vectors(bench.folder, many),
    }.items():
        if bench.wants(case):
            one, two = (timed(lambda: valleys.optics(points, 10, n_jobs=n)).seconds for n in (1, 2))
            # By Amdahl's law, two = serial + (one - serial) / 2.
            share = f"{2 * two / one - 1:.0%}"
            bench.row({"Case": case, "Times as fast": f"{one / two:.2f}", "Serial share": share})


def growth(bench: Bench) -> None:
    bench.table("Size and copies")
    points = shapes.blobs(1_000_000)

    for rows, min_samples in (10**6, 10), (5 * 10**7, 10), (200_000, 1000):
        bench.report(
            f"One run on {rows:,} blobs, `min_samples={min_samples}`",
            lambda: in_own_process(rows, min_samples),
        )
    for distinct in 100, 1:
        copies = points[np.random.default_rng(0).integers(distinct, size=len(points))]
        bench.report(
            f"1,000,000 rows, {distinct} distinct",
            lambda: show_seconds(timed(lambda: valleys.optics(copies, 10)).seconds),
        )


def start_up(bench: Bench) -> None:
    bench.table("Start-up, as the time of a whole process")
    script = "import shapes, valleys; valleys.optics(shapes.blobs({}, {}), metric={!r})"
    with tempfile.TemporaryDirectory() as folder:
        for case, rows, columns, metric in [
            ("First `optics` after installing, on 100,000 rows", 100_000, 2, "euclidean"),
            ("The same again", 100_000, 2, "euclidean"),
            ("Then the first in 5 columns", 100_000, 5, "euclidean"),
            ("Then the first with `manhattan`", 100_000, 2, "manhattan"),
            ("Then the first in 384 columns", 5000, 384, "cosine"),
            ("Then the first on 200 rows", 200, 2, "euclidean"),
        ]:
            code, cache = script.format(rows, columns, metric), {"NUMBA_CACHE_DIR": folder}
            bench.report(
                case,
                lambda: show_seconds(in_process("-c", code, environment=cache).seconds),
            )
