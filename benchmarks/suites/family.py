"""DBSCAN, HDBSCAN, LOF and FastOPTICS, each beside its peers."""

from collections.abc import Callable, Iterator
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np
import sklearn.cluster
import sklearn.neighbors
from scipy.spatial.distance import cdist
from scipy.stats import spearmanr

import shapes
import texts
import valleys
from harness import Bench, Timed, alike, in_process, installed, peer, show_seconds, timed
from programs import exact_hdbscan, like_lof

Calls = dict[str, Callable[[], Any]]


def run(bench: Bench) -> None:
    headline(bench)
    hdbscan(bench)
    dbscan(bench)
    dbscan_radii(bench)
    precomputed(bench)
    fast_or_exact(bench)
    new_points(bench)


def few_columns(bench: Bench) -> Iterator[tuple[str, np.ndarray]]:
    million = bench.rows(1_000_000)
    yield f"blobs, {million:,} x 2", shapes.blobs(million)
    for case, places in bench.real("places"):
        yield f"{case}, as unit vectors", shapes.unit_vectors(places)


def headline(bench: Bench) -> None:
    bench.table("HDBSCAN, DBSCAN and LOF")
    for case, points in few_columns(bench):
        compare_hdbscan(bench, f"HDBSCAN, {case}", points)
    beside_hdbscan_rs(bench, f"An inexact HDBSCAN, {case}", points)
    for case, points in few_columns(bench):
        eps = choose_eps(points)
        bench.compare(
            f"DBSCAN, {case}",
            lambda: valleys.DBSCAN(eps, min_samples=10).fit_predict(points),
            {"the dbscan package": lambda: peer("dbscan").DBSCAN(points, eps, 10)[0]},
            alike,  # In 3 columns it misses a few core points that scikit-learn finds.
        )
    for case, points in (*few_columns(bench), *bench.real("text")):
        model = sklearn.neighbors.LocalOutlierFactor(n_jobs=-1)
        bench.compare(
            f"LOF, {case}",
            lambda: valleys.LocalOutlierFactor().fit(points).negative_outlier_factor_,
            {"scikit-learn": lambda: model.fit(points).negative_outlier_factor_},
            like_lof,
        )
    for case, points in bench.real("text"):
        compare_hdbscan(bench, f"HDBSCAN, {case}", points)


def compare_hdbscan(bench: Bench, case: str, points: np.ndarray, count: int = 10) -> None:
    """The peers remove tied edges one by one, so their labels can differ a little from ours."""
    if points.shape[1] > 30:
        model = sklearn.cluster.HDBSCAN(10, count, algorithm="brute", n_jobs=-1, copy=True)
        peers: Calls = {"scikit-learn": partial(model.fit_predict, points)}
    else:
        peers = {"quitefastmst and scikit-learn": partial(exact_hdbscan, points, 10, count)}
    bench.compare(case, lambda: valleys.HDBSCAN(10, count).fit_predict(points), peers, alike)


def beside_hdbscan_rs(bench: Bench, case: str, points: np.ndarray) -> None:
    bench.compare(
        case,
        lambda: valleys.HDBSCAN(10).fit_predict(points),
        {"hdbscan-rs": lambda: peer("hdbscan_rs").HDBSCAN(10, min_samples=10).fit_predict(points)},
        lambda *labels: alike(*labels)._replace(is_enough=True),
    )


def hdbscan(bench: Bench) -> None:
    bench.table("HDBSCAN on more inputs")
    for case, points in bench.real("cloud", "table"):
        compare_hdbscan(bench, case, points)
    points = shapes.blobs(bench.rows(200_000))
    for count in 2, 100:
        compare_hdbscan(bench, f"blobs, {len(points):,} x 2, `min_samples={count}`", points, count)


def choose_eps(points: np.ndarray, min_samples: int = 10) -> float:
    # The factor keeps eps off a distance that occurs, where a peer's rounding would decide.
    return np.quantile(valleys.optics(points, min_samples).core_distances, 0.8) * (1 + 1e-7)


def dbscan(bench: Bench) -> None:
    bench.table("DBSCAN against scikit-learn")
    for case, points in few_columns(bench):
        if bench.wants(case):
            options = {"eps": choose_eps(points), "min_samples": 10, "n_jobs": -1}
            bench.compare(
                case,
                lambda: valleys.DBSCAN(**options).fit_predict(points),
                {"scikit-learn": lambda: sklearn.cluster.DBSCAN(**options).fit_predict(points)},
                np.array_equal,
            )
    bench.table("DBSCAN with an eps that covers all of 1,000,000 blobs")
    points = shapes.blobs(1_000_000)
    bench.compare(
        "Time",
        lambda: valleys.DBSCAN(1e6, min_samples=10).fit(points),
        {"our optics": lambda: valleys.optics(points, 10)},
    )
    code = "import shapes, valleys; valleys.DBSCAN(1e6, min_samples=10).fit(shapes.blobs(10**6))"
    bench.report(
        "Peak memory of the process", lambda: f"{in_process('-c', code).peak_bytes / 1e6:.0f} MB"
    )


def dbscan_radii(bench: Bench) -> None:
    bench.table("DBSCAN at multiples of the usual eps, and times as fast as the dbscan package")
    for shape, rows, columns, min_samples in [
        (shapes.blobs, 200_000, 2, 2),
        (shapes.blobs, 200_000, 2, 10),
        (shapes.blobs, 200_000, 2, 1000),
        (shapes.blobs, 200_000, 3, 10),
        (shapes.blobs, 50_000, 5, 10),
        (shapes.blobs, 50_000, 8, 10),
        (shapes.uniform, 200_000, 3, 10),
        (shapes.heavy_tailed, 200_000, 2, 10),
        (shapes.tracks, 200_000, 2, 10),
        (shapes.lattice, 200_000, 2, 10),
    ]:
        case = f"{shape.__name__.replace('_', ' ')}, {rows:,} x {columns}, `{min_samples=}`"
        if not (bench.wants(case) and installed("dbscan")):
            continue
        from dbscan import DBSCAN

        points, cells = shape(rows, columns), {"Case": case}
        usual = choose_eps(points, min_samples)
        for factor in 0.25, 1, 4, 16, 64:
            ours = timed(lambda: valleys.dbscan(points, factor * usual, min_samples=min_samples))
            theirs = timed(lambda: DBSCAN(points, factor * usual, min_samples))
            ratio = theirs.seconds / ours.seconds
            cells[f"{factor} x"] = f"{show_seconds(ours.seconds)} ({ratio:.1f})"
            # In more columns the package misses core points that scikit-learn finds.
            if columns == 2 and not alike(ours.result[1], theirs.result[0]):
                bench.faults.append(f"{case} at {factor} x differs by dbscan")
        bench.row(cells)


def precomputed(bench: Bench) -> None:
    bench.table("Precomputed distances")
    few = shapes.uniform(3_000)
    graph = sklearn.neighbors.KNeighborsTransformer(n_neighbors=29).fit_transform(
        shapes.uniform(50_000)
    )
    mutual = sklearn.neighbors.kneighbors_graph(few, 30, mode="distance")
    mutual = mutual.maximum(mutual.T)
    mutual.setdiag(0)  # Or scikit-learn would not count the row itself.
    untied = {"min_samples": 2, "copy": True}  # With more, tied edges decide the labels of noise.
    matrix = cdist(few, few)
    scores, labels = "negative_outlier_factor_", "labels_"
    for case, distances, name, options, result, agree in [
        ("graph, 50,000 x 30", graph, "LocalOutlierFactor", {}, scores, np.allclose),
        ("graph, 50,000 x 30", graph, "DBSCAN", {"eps": 0.006}, labels, np.array_equal),
        ("graph, 3,000 x 30", mutual, "HDBSCAN", untied, labels, alike),
        ("matrix, 3,000 x 3,000", matrix, "LocalOutlierFactor", {}, scores, np.allclose),
        ("matrix, 3,000 x 3,000", matrix, "DBSCAN", {"eps": 0.025}, labels, np.array_equal),
        ("matrix, 3,000 x 3,000", matrix, "HDBSCAN", untied, labels, alike),
    ]:

        def fit(module: ModuleType) -> np.ndarray:
            model = getattr(module, name)(metric="precomputed", n_jobs=-1, **options)
            return getattr(model.fit(distances), result)

        other = sklearn.neighbors if result == scores else sklearn.cluster
        bench.compare(
            f"{name}, {case}", partial(fit, valleys), {"scikit-learn": partial(fit, other)}, agree
        )


def fast_or_exact(bench: Bench) -> None:
    bench.table("Inexact orderings against the exact one")
    rows = bench.rows(100_000)
    points, name = texts.vectors(bench.folder, rows), texts.name(bench.folder, rows)
    calls = {
        "`optics`": valleys.optics,
        "`fast_optics`": valleys.fast_optics,
        "`approximate=True`": partial(valleys.optics, approximate=True),
    }
    runs: dict[str, Timed] = {}
    for method, call in calls.items():
        call(points[:6000], 10)  # Loading kernels would otherwise spoil a long run.
        runs[method] = own = timed(partial(call, points, 10))
        exact = runs["`optics`"]
        agreement = spearmanr(own.result.core_distances, exact.result.core_distances)[0]
        bench.row(
            {
                "Case": f"{method}, {name}",
                "Time": show_seconds(own.seconds),
                "Times as fast": f"{exact.seconds / own.seconds:.2f}",
                "Rank correlation of core distances": f"{agreement:.2f}",
            }
        )


def new_points(bench: Bench) -> None:
    bench.table("LOF of new points among 100,000 blobs")
    points = shapes.blobs(100_000)
    for count in 1, 100_000:
        if bench.wants(case := f"{count:,} new"):
            ours = valleys.LocalOutlierFactor(novelty=True).fit(points)
            peers = {
                f"scikit-learn, `{n_jobs=}`": sklearn.neighbors.LocalOutlierFactor(
                    novelty=True, n_jobs=n_jobs
                ).fit(points)
                for n_jobs in (1, -1)
            }
            new = points[:count] + 0.01
            bench.compare(
                case,
                lambda: ours.score_samples(new),
                {name: partial(model.score_samples, new) for name, model in peers.items()},
                np.allclose,
            )
