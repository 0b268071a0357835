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
from sklearn.metrics import adjusted_rand_score

import shapes
import valleys
from harness import Bench, in_process, installed, show_seconds, timed

Calls = dict[str, Callable[[], Any]]


def run(bench: Bench) -> None:
    hdbscan(bench)
    dbscan(bench)
    dbscan_radii(bench)
    lof(bench)
    precomputed(bench)
    fast_or_exact(bench)
    new_points(bench)


def few_columns(bench: Bench) -> Iterator[tuple[str, np.ndarray]]:
    yield "blobs, 1,000,000 x 2", shapes.blobs(1_000_000)
    for case, places in bench.real("places"):
        yield f"{case}, as unit vectors", shapes.unit_vectors(places)
    for case, points in bench.real("cloud"):
        yield case, points.astype(float)


def hdbscan_peers(points: np.ndarray, min_samples: int = 10) -> Calls:
    peers: Calls = {}
    if installed("hdbscan_rs"):
        import hdbscan_rs

        model = hdbscan_rs.HDBSCAN(min_cluster_size=10, min_samples=min_samples)
        peers["hdbscan-rs"] = partial(model.fit_predict, points.astype(float))
    # On more rows these two take far longer than hdbscan-rs. fast_hdbscan is exact in few columns.
    if installed("fast_hdbscan") and len(points) <= 150_000 and points.shape[1] <= 30:
        import fast_hdbscan

        model = fast_hdbscan.HDBSCAN(min_cluster_size=10, min_samples=min_samples - 1)
        peers["fast_hdbscan"] = partial(model.fit_predict, points)
    if len(points) <= 10_000:
        algorithm = "brute" if points.shape[1] > 30 else "auto"
        model = sklearn.cluster.HDBSCAN(10, min_samples, algorithm=algorithm, n_jobs=-1, copy=True)
        peers["scikit-learn"] = partial(model.fit_predict, points)
    return peers


def hdbscan(bench: Bench) -> None:
    bench.table("HDBSCAN")
    for case, points in (*few_columns(bench), *bench.real("text")):
        bench.compare(case, lambda: valleys.HDBSCAN(10).fit(points), hdbscan_peers(points))
    points = shapes.blobs(200_000)
    for count in 2, 100:
        bench.compare(
            f"blobs, 200,000 x 2, `min_samples={count}`",
            lambda: valleys.HDBSCAN(10, count).fit(points),
            hdbscan_peers(points, count),
        )
    # The peers remove tied edges one by one, so their labels change with the order of the rows.
    # With min_samples=2 no heights tie, and the results can be compared.
    points = shapes.blobs(10_000)
    bench.compare(
        "blobs, 10,000 x 2, `min_samples=2`",
        lambda: valleys.HDBSCAN(10, 2).fit_predict(points),
        {"scikit-learn": lambda: sklearn.cluster.HDBSCAN(10, 2, copy=True).fit_predict(points)},
        nearly_same,
    )


def nearly_same(ours: np.ndarray, theirs: np.ndarray) -> bool:
    return adjusted_rand_score(ours, theirs) > 0.99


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
    bench.table("DBSCAN against the dbscan package")
    for case, points in few_columns(bench):
        if bench.wants(case) and installed("dbscan"):
            from dbscan import DBSCAN

            eps = choose_eps(points)
            bench.compare(
                case,
                lambda: valleys.DBSCAN(eps, min_samples=10).fit_predict(points),
                {"dbscan": lambda: DBSCAN(points, eps, 10)[0]},
                nearly_same,  # In 3 columns it misses a few core points that scikit-learn finds.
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
            if columns == 2 and not nearly_same(ours.result[1], theirs.result[0]):
                bench.disagreements.append(f"{case} at {factor} x against dbscan")
        bench.row(cells)


def lof(bench: Bench) -> None:
    def compare(case: str, points: np.ndarray) -> None:
        peer = sklearn.neighbors.LocalOutlierFactor(n_jobs=-1)
        bench.compare(
            case,
            lambda: valleys.LocalOutlierFactor().fit(points).negative_outlier_factor_,
            {"scikit-learn": lambda: peer.fit(points).negative_outlier_factor_},
            # scikit-learn drops tied neighbours and adds a constant to the distances.
            lambda ours, theirs: np.isclose(ours, theirs, rtol=1e-3).mean() > 0.9,
        )

    bench.table("LOF with 20 neighbours")
    for case, points in (*few_columns(bench), *bench.real("text")):
        compare(case, points)
    compare("identical rows, 20,000 x 2", np.ones((20_000, 2)))


def precomputed(bench: Bench) -> None:
    bench.table("Precomputed distances")
    few = shapes.uniform(3_000)
    graph = sklearn.neighbors.KNeighborsTransformer(n_neighbors=29).fit_transform(
        shapes.uniform(50_000)
    )
    mutual = sklearn.neighbors.kneighbors_graph(few, 30, mode="distance")
    matrix = cdist(few, few)
    scores, labels = "negative_outlier_factor_", "labels_"
    for case, distances, name, options, result, agree in [
        ("graph, 50,000 x 30", graph, "LocalOutlierFactor", {}, scores, np.allclose),
        ("graph, 50,000 x 30", graph, "DBSCAN", {"eps": 0.006}, labels, np.array_equal),
        ("graph, 3,000 x 30", mutual.maximum(mutual.T), "HDBSCAN", {"copy": True}, labels, None),
        ("matrix, 3,000 x 3,000", matrix, "LocalOutlierFactor", {}, scores, np.allclose),
        ("matrix, 3,000 x 3,000", matrix, "DBSCAN", {"eps": 0.025}, labels, np.array_equal),
        ("matrix, 3,000 x 3,000", matrix, "HDBSCAN", {"copy": True}, labels, None),
    ]:

        def fit(module: ModuleType) -> np.ndarray:
            model = getattr(module, name)(metric="precomputed", n_jobs=-1, **options)
            return getattr(model.fit(distances), result)

        peer = sklearn.neighbors if result == scores else sklearn.cluster
        bench.compare(
            f"{name}, {case}", partial(fit, valleys), {"scikit-learn": partial(fit, peer)}, agree
        )


def fast_or_exact(bench: Bench) -> None:
    bench.table("FastOPTICS against our exact OPTICS")
    for shape, rows, columns in [
        (shapes.blobs, 100_000, 3),
        (shapes.uniform, 100_000, 32),
        (shapes.embeddings, 20_000, 384),
        (shapes.embeddings, 100_000, 384),
    ]:
        if bench.wants(case := f"{shape.__name__}, {rows:,} x {columns}"):
            points = shape(rows, columns)
            fast = timed(lambda: valleys.fast_optics(points, 10))
            exact = timed(lambda: valleys.optics(points, 10))
            agreement = spearmanr(fast.result.reachability, exact.result.reachability)[0]
            bench.row(
                {
                    "Case": case,
                    "`fast_optics`": show_seconds(fast.seconds),
                    "`optics`": show_seconds(exact.seconds),
                    "Rank correlation of reachabilities": f"{agreement:.2f}",
                }
            )


def new_points(bench: Bench) -> None:
    bench.table("LOF of new points among 100,000 blobs")
    points = shapes.blobs(100_000)
    for count in 1, 100_000:
        if bench.wants(case := f"{count:,} new"):
            ours = valleys.LocalOutlierFactor(novelty=True).fit(points)
            peer = sklearn.neighbors.LocalOutlierFactor(novelty=True).fit(points)
            new = points[:count] + 0.01
            bench.compare(
                case,
                lambda: ours.score_samples(new),
                {"scikit-learn": lambda: peer.score_samples(new)},
                np.allclose,
            )
