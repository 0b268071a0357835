"""DBSCAN, HDBSCAN, the outlier scores, DeLi-Clu and FastOPTICS, each beside its peers."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import sklearn.cluster
import sklearn.neighbors
from scipy.stats import spearmanr
from sklearn.metrics import adjusted_rand_score

import elki
import shapes
import valleys
from harness import Bench, Timed, in_process, installed, show_seconds, timed

Calls = dict[str, Callable[[], Any]]


def run(bench: Bench) -> None:
    hdbscan(bench)
    dbscan(bench)
    lof(bench)
    against_elki(bench)
    fast_or_exact(bench)
    small_calls(bench)


def few_columns(bench: Bench) -> Iterator[tuple[str, np.ndarray]]:
    yield "blobs, 1,000,000 x 2", shapes.blobs(1_000_000)
    for case, places in bench.real("places"):
        yield f"{case}, as unit vectors", shapes.unit_vectors(places)
    for case, points in bench.real("cloud"):
        yield case, points.astype(float)


def hdbscan_peers(points: np.ndarray) -> Calls:
    peers: Calls = {}
    if installed("hdbscan_rs"):
        import hdbscan_rs

        model = hdbscan_rs.HDBSCAN(min_cluster_size=10, min_samples=10)
        peers["hdbscan-rs"] = partial(model.fit_predict, points.astype(float))
    # On more rows these two take far longer than hdbscan-rs. fast_hdbscan is exact in few columns.
    if installed("fast_hdbscan") and len(points) <= 150_000 and points.shape[1] <= 30:
        import fast_hdbscan

        model = fast_hdbscan.HDBSCAN(min_cluster_size=10, min_samples=9)
        peers["fast_hdbscan"] = partial(model.fit_predict, points)
    if len(points) <= 10_000:
        algorithm = "brute" if points.shape[1] > 30 else "auto"
        model = sklearn.cluster.HDBSCAN(10, algorithm=algorithm, n_jobs=-1, copy=True)
        peers["scikit-learn"] = partial(model.fit_predict, points)
    return peers


def hdbscan(bench: Bench) -> None:
    bench.table("HDBSCAN")
    for case, points in (*few_columns(bench), *bench.real("text")):
        bench.compare(case, lambda: valleys.HDBSCAN(10).fit(points), hdbscan_peers(points))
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


def dbscan(bench: Bench) -> None:
    def choose_eps(points: np.ndarray) -> float:
        # The factor keeps eps off a distance that occurs, where a peer's rounding would decide.
        return np.quantile(valleys.optics(points, 10).core_distances, 0.8) * (1 + 1e-7)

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


def against_elki(bench: Bench) -> None:
    bench.table("Against ELKI, 100,000 blobs x 3")
    points, optics = shapes.blobs(100_000, 3), "-algorithm clustering.optics"
    deliclu_tree = (
        "-db.index tree.spatial.rstarvariants.deliclu.DeLiCluTreeFactory -pagefile.pagesize 1024 "
        "-spatial.bulkstrategy SortTileRecursiveBulkSplit"
    )
    for case, ours, arguments in [
        (
            "OPTICS-OF",
            valleys.outliers.optics_of,
            f"{elki.KD_TREE} -algorithm outlier.OPTICSOF -optics.minpts 10",
        ),
        ("DeLi-Clu", valleys.deliclu, f"{deliclu_tree} {optics}.DeLiClu -deliclu.minpts 10"),
        ("FastOPTICS", valleys.fast_optics, f"{optics}.FastOPTICS -optics.minpts 10"),
    ]:
        peers = {"ELKI": lambda: Timed(elki.seconds(points, arguments))}
        bench.compare(case, lambda: ours(points, 10), peers if elki.installed() else {})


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


def small_calls(bench: Bench) -> None:
    bench.table("The family on 200 x 2")
    points = shapes.blobs(200)
    for name, peer in [
        ("DBSCAN", sklearn.cluster.DBSCAN()),
        ("HDBSCAN", sklearn.cluster.HDBSCAN(copy=True)),
        ("LocalOutlierFactor", sklearn.neighbors.LocalOutlierFactor()),
        ("OPTICS", sklearn.cluster.OPTICS()),
        ("DeLiClu", sklearn.cluster.OPTICS()),
        ("FastOPTICS", sklearn.cluster.OPTICS()),
    ]:
        ours = getattr(valleys, name)()
        bench.compare(name, lambda: ours.fit(points), {"scikit-learn": lambda: peer.fit(points)})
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
