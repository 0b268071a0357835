"""Each way from the plot to clusters, beside the ordering and beside peers; and `predict`."""

from collections.abc import Callable
from functools import partial

import numpy as np
import sklearn.cluster
from sklearn.neighbors import NearestNeighbors

import shapes
import valleys
from harness import Bench, show_seconds, timed
from valleys import extract


def run(bench: Bench) -> None:
    beside_the_ordering(bench)
    against_scikit_learn(bench)
    new_points(bench)


def usual_eps(ordering: valleys.Ordering) -> float:
    return np.quantile(ordering.core_distances, 0.8)


def methods(ordering: valleys.Ordering) -> dict[str, Callable[[], valleys.Clusters]]:
    count, eps = len(ordering), usual_eps(ordering)
    n_clusters = extract.threshold(ordering, eps).n_clusters
    spans = np.linspace(0, count, 20, dtype=int).reshape(-1, 2)
    return {
        "threshold": partial(extract.threshold, ordering, eps),
        "threshold, by count": partial(extract.threshold, ordering, n_clusters=n_clusters),
        "ranges": partial(extract.ranges, ordering, spans),
        **{
            name: partial(extract.METHODS[name], ordering)
            for name in ("xi", "maxima", "gradient", "stable", "auto")
        },
    }


def beside_the_ordering(bench: Bench) -> None:
    bench.table("Extraction from 1,000,000 x 2, with its share of the ordering's time")
    columns: dict[str, dict[str, str]] = {}
    for shape in shapes.blobs, shapes.uniform, shapes.tracks, shapes.lattice:
        if not bench.wants(shape.__name__):
            continue
        whole, ordering = timed(partial(valleys.optics, shape(1_000_000), 10))
        calls = methods(ordering) | {
            "linkage": partial(extract.linkage, ordering),
            "from_linkage": partial(extract.from_linkage, extract.linkage(ordering)),
            "summary of xi": extract.xi(ordering).summary,
        }
        times = {name: timed(call).seconds for name, call in calls.items()}
        columns[shape.__name__] = {"the ordering": show_seconds(whole)} | {
            name: f"{show_seconds(seconds)}, {seconds / whole:.1%}"
            for name, seconds in times.items()
        }
    for name in next(iter(columns.values()), ()):
        bench.row({"Step": name} | {shape: cells[name] for shape, cells in columns.items()})


def against_scikit_learn(bench: Bench) -> None:
    bench.table("Extraction from a finished ordering, against scikit-learn")
    for rows in 200, 20_000, 1_000_000:
        if bench.wants(f"xi, {rows:,} rows") or bench.wants(f"threshold, {rows:,} rows"):
            beside_its_functions(bench, valleys.optics(shapes.blobs(rows), 10))


def beside_its_functions(bench: Bench, ordering: valleys.Ordering) -> None:
    arrays = {"reachability": ordering.reachability, "ordering": ordering.order}
    xi = partial(sklearn.cluster.cluster_optics_xi, **arrays, predecessor=ordering.predecessor)
    bench.compare(
        f"xi, {len(ordering):,} rows",
        partial(extract.xi, ordering),
        {"`cluster_optics_xi`": partial(xi, min_samples=10)},
        # The rim rule moves only the ends of valleys.
        lambda ours, theirs: np.isin(ours.tree.start, theirs[1][:, 0]).all(),
    )
    eps, core = usual_eps(ordering), ordering.core_distances
    cut = partial(sklearn.cluster.cluster_optics_dbscan, **arrays, core_distances=core, eps=eps)
    bench.compare(
        f"threshold, {len(ordering):,} rows",
        partial(extract.threshold, ordering, eps),
        {"`cluster_optics_dbscan`, which loses border points": cut},
        lambda ours, theirs: np.array_equal(ours.labels[theirs >= 0], theirs[theirs >= 0]),
    )


def new_points(bench: Bench) -> None:
    bench.table("`predict`, against scikit-learn's nearest neighbour in a built index")
    for rows, columns in (20_000, 2), (1_000_000, 2), (20_000, 8), (20_000, 64):
        cases = {f"{count:,} new among {rows:,} x {columns}": count for count in (1, 20_000)}
        if not any(map(bench.wants, cases)):
            continue
        points, queries = np.split(shapes.blobs(rows + 20_000, columns), [rows])
        clusters = extract.stable(valleys.optics(points, 10))
        indexes = {
            f"`n_jobs={n_jobs}`": NearestNeighbors(n_neighbors=1, n_jobs=n_jobs).fit(points)
            for n_jobs in (1, -1)
        }
        for case, count in cases.items():
            bench.compare(
                case,
                partial(clusters.predict, queries[:count]),
                {name: partial(one.kneighbors, queries[:count]) for name, one in indexes.items()},
                partial(is_nearest_label, clusters.labels),
            )

    bench.table("The share of fitted rows to which `predict` gives their own label")
    for case, points in bench.real("places", "cloud", "pixels", "table"):
        if bench.wants(case):
            results = (call() for call in methods(valleys.optics(points, 10)).values())
            shares = {one.method: np.mean(one.predict(points) == one.labels) for one in results}
            bench.row({"Case": case} | {name: f"{share:.2%}" for name, share in shares.items()})


def is_nearest_label(labels: np.ndarray, ours: np.ndarray, peer: tuple[np.ndarray, ...]) -> bool:
    return np.array_equal(ours[ours >= 0], labels[peer[1][ours >= 0, 0]])
