"""OPTICS in few columns: the headline ratios, threads, growth, memory and start-up."""

import tempfile
from functools import partial

import numpy as np
import quitefastmst
import sklearn.cluster

import shapes
import valleys
from harness import Bench, in_process, show_seconds, timed


def run(bench: Bench) -> None:
    against_spanning_tree(bench)
    against_scikit_learn(bench)
    on_the_earth(bench)
    growth(bench)
    start_up(bench)


def same_tree(ordering: valleys.Ordering, peer: tuple[np.ndarray, ...]) -> bool:
    """Whether the ordering holds a spanning tree with the weights of quitefastmst's."""
    weights = np.maximum(ordering.reachability, ordering.core_distances)[ordering.order[1:]]
    return np.allclose(np.sort(weights), np.sort(peer[0]), rtol=1e-5, atol=0)


def beside_quitefastmst(bench: Bench, case: str, points: np.ndarray, min_samples: int = 10) -> None:
    points = points.astype(float)
    peer = {"quitefastmst": lambda: quitefastmst.mst_euclid(points, M=min_samples - 1)}
    bench.compare(case, lambda: valleys.optics(points, min_samples), peer, same_tree)


def against_spanning_tree(bench: Bench) -> None:
    bench.table("The whole of OPTICS against a spanning tree alone")
    beside_quitefastmst(bench, "blobs, 1,000,000 x 2", shapes.blobs(1_000_000))
    for case, places in bench.real("places"):
        beside_quitefastmst(bench, f"{case}, as unit vectors", shapes.unit_vectors(places))
    for case, points in bench.real("cloud", "pixels", "table"):
        beside_quitefastmst(bench, case, points)


def against_scikit_learn(bench: Bench) -> None:
    bench.table("OPTICS against scikit-learn")
    for rows in 200, 20_000:
        points = shapes.blobs(rows)
        bench.compare(
            f"`OPTICS().fit` with xi, {rows:,} x 2",
            lambda: valleys.OPTICS(min_samples=10).fit(points),
            {"its OPTICS": lambda: sklearn.cluster.OPTICS(min_samples=10).fit(points)},
            lambda ours, theirs: np.array_equal(ours.labels_, theirs.labels_),
        )
    for rows in 100_000, 1_000_000:
        points = shapes.blobs(rows)
        eps = np.quantile(valleys.optics(points, 10).core_distances, 0.8)
        peer = sklearn.cluster.DBSCAN(eps, min_samples=10, n_jobs=-1)
        bench.compare(
            f"`optics` with no radius, {rows:,} x 2",
            lambda: valleys.optics(points, 10),
            {"its DBSCAN at one radius": lambda: peer.fit(points)},
        )


def on_the_earth(bench: Bench) -> None:
    bench.table("Latitude and longitude")
    for case, places in bench.real("places"):
        vectors = shapes.unit_vectors(places)
        bench.compare(
            f"earth, {case}",
            lambda: valleys.optics(places, 10, metric="earth"),
            {"our Euclidean on unit vectors": lambda: valleys.optics(vectors, 10)},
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


def threads(points: np.ndarray) -> str:
    one, two = (timed(lambda: valleys.optics(points, 10, n_jobs=n)).seconds for n in (1, 2))
    # By Amdahl's law, two = serial + (one - serial) / 2.
    return f"{one / two:.2f} times as fast; {2 * two / one - 1:.0%} of one thread's time is serial"


def tenfold() -> str:
    small, large = (
        timed(partial(valleys.optics, shapes.blobs(rows), 10)).seconds for rows in (10**6, 10**7)
    )
    return f"{show_seconds(large)} against {show_seconds(small)}: {large / small:.1f} times as long"


def growth(bench: Bench) -> None:
    bench.table("Threads, size and copies")
    points = shapes.blobs(1_000_000)
    for shape in "blobs", "uniform", "tracks":
        case = f"Two threads against one, 1M {shape}"
        bench.report(case, lambda: threads(getattr(shapes, shape)(len(points))))
    bench.report("10M blobs against 1M", tenfold)
    for rows, min_samples in (10**6, 10), (10**7, 10), (5 * 10**7, 10), (200_000, 1000):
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
