"""Whether each cluster would be there in another sample (Hennig 2007)."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from valleys.auto import auto, order_for_auto
from valleys.auto.min_samples import default_min_samples, exceeds_default
from valleys.extract import METHODS
from valleys.extraction.clusters import Clusters
from valleys.extraction.threshold import threshold
from valleys.extraction.tree import nearest_marked
from valleys.ordering.fast_optics import fast_optics
from valleys.ordering.value import Ordering
from valleys.runtime.arrays import Floats, Integers
from valleys.runtime.job import Job
from valleys.space.checks import check_count
from valleys.space.space import Space

# Small data gets the most refits, since its clusters vary most and its refits cost nothing.
_FEWEST_REFITS, _MOST_REFITS, _ROWS_IN_ALL_REFITS = 4, 20, 2_000_000
_LAYOUT_COST = 20  # A row that is laid out takes as long as so many others.
# The parameters that count rows, and the least value of each.
_COUNTS = {
    "min_samples": 2,
    "min_cluster_size": 2,
    "max_cluster_size": 1,
    "n_neighbors": 2,
    "window": 1,
}


def stability(
    clusters: Clusters,
    n_resamples: int | None,
    random_state: Any,
    n_jobs: int | None,
    progress: bool,
) -> Floats:
    """Do the work of ``Clusters.stability``."""
    space = _own_space(clusters.ordering)
    if n_resamples is None:
        cost = len(space) * (_LAYOUT_COST if clusters.ordering.layout else 1)
        n_resamples = min(max(_FEWEST_REFITS, 2 * (_ROWS_IN_ALL_REFITS // cost)), _MOST_REFITS)
    n_resamples, random = (
        check_count("n_resamples", n_resamples),
        np.random.default_rng(random_state),
    )
    if not clusters.n_clusters:
        return np.zeros(0)
    if clusters.method != "ranges":
        return _mean_overlaps(clusters, space, n_resamples, random, Job(n_jobs, progress))
    # A cluster that was joined from several spans is as stable as those are.
    groups = [np.reshape(group, (-1, 2)) for group in clusters.parameters["spans"]]
    spans = METHODS["ranges"](clusters.ordering, np.concatenate(groups))
    scores = _mean_overlaps(spans, space, n_resamples, random, Job(n_jobs, progress))
    owners = np.repeat(np.arange(len(groups)), [*map(len, groups)])
    sizes = np.bincount(spans.labels + 1)[1:]
    return np.bincount(owners, sizes * scores) / np.bincount(owners, sizes)


def _own_space(ordering: Ordering) -> Space:
    """The user's rows. A layout draws chance groups together, so any half of it would have them."""
    if layout := ordering.layout:
        ordering = replace(ordering, points=layout.points, metric=layout.metric, layout=None)
    ordering.require_points("stability")
    return ordering.space("stability")


def _mean_overlaps(
    clusters: Clusters, space: Space, n_resamples: int, random: np.random.Generator, job: Job
) -> Floats:
    overlaps: list[Floats] = []
    # A user's own metric may not be safe in threads.
    with Job(1, job.progress) if space.metric.function else job as job:
        # The two halves of a split run side by side, in the memory of one fit of all rows.
        threads = max(1, job.threads // 2)

        def refit(halves: list[Floats], at: int, _: int) -> Floats:
            return _overlaps(clusters, space, halves[at], threads)

        with job.stage("Stability", n_resamples) as advance:
            while left := n_resamples - len(overlaps):
                halves = _split(space, random)[:left]
                overlaps += job.map(partial(refit, halves), len(halves), 1)
                advance(len(halves))
    return np.nansum(overlaps, axis=0) / np.isfinite(overlaps).sum(axis=0).clip(1)


def _split(space: Space, random: np.random.Generator) -> list[Floats]:
    """Deal the rows into two halves, and return each row's weight in each."""
    if space.weights is None:
        first = (random.permutation(len(space)) % 2).astype(float)
        return [first, 1 - first]
    # A weight counts copies, and each copy is dealt by itself.
    rest, copies = np.modf(space.weights)
    dealt, side = random.binomial(copies.astype(np.int64), 0.5), random.integers(2, size=len(rest))
    return [dealt + rest * side, copies - dealt + rest * (1 - side)]


def _overlaps(clusters: Clusters, space: Space, weights: Floats, threads: int) -> Floats:
    """Each cluster's best overlap with a cluster of one half; NaN if it has no row there."""
    rows = np.flatnonzero(weights)
    labels, weights = clusters.labels[rows], weights[rows]
    sizes = np.bincount(labels + 1, weights, clusters.n_clusters + 1)[1:]
    if weights.sum() < 2:
        return np.where(sizes > 0, 0, np.nan)
    half = space.part(space.points[rows], None if space.weights is None else weights)
    if clusters.method == "ranges":
        best = _against_cuts(clusters, rows, weights, _reorder(clusters.ordering, half, threads))
    else:
        best = best_jaccard(labels, _refit(clusters, half, threads).labels, weights, len(sizes))
    return np.where(sizes > 0, best, np.nan)


def best_jaccard(labels: Integers, others: Integers, weights: Floats, count: int) -> Floats:
    """For each of ``count`` labels, its greatest intersection over union with one of the others."""
    from scipy.sparse import csr_array

    sizes, other_sizes = np.bincount(labels + 1, weights), np.bincount(others + 1, weights)
    shared = csr_array((weights, (labels + 1, others + 1))).tocoo()
    overlaps = shared.data / (sizes[shared.row] + other_sizes[shared.col] - shared.data)
    best = np.zeros(count + 1)
    np.maximum.at(best, shared.row, overlaps * (shared.col > 0))
    return best[1:]


def _refit(clusters: Clusters, half: Space, threads: int) -> Clusters:
    parameters = _halved(clusters.parameters)
    is_filled = parameters.pop("filled", False)
    if clusters.method == "auto":
        # Like the ``eps`` of a cut, the count that it chose is kept. Its test of significance has
        # less power in half of the rows, and would merge clusters that any whole sample parts.
        parameters["n_clusters"] = clusters.n_clusters
        refit = _by_auto(clusters.ordering, half, parameters, threads)
    elif clusters.method in METHODS:
        refit = METHODS[clusters.method](_reorder(clusters.ordering, half, threads), **parameters)
    elif clusters.method in ("dish", "hico", "hisc"):
        method = getattr(import_module(f"valleys.subspace.{clusters.method}"), clusters.method)
        refit = method(half.points, **parameters, n_jobs=threads)
    else:
        raise ValueError(f"stability cannot repeat the selection of {clusters.method}.")
    return refit.filled(n_jobs=threads) if is_filled and refit.n_clusters else refit


def _by_auto(ordering: Ordering, half: Space, parameters: dict[str, Any], threads: int) -> Clusters:
    if ordering.layout or ordering.algorithm == "fast_optics":
        again = _reorder(ordering, half, threads)
    else:
        count = min(ordering.min_samples, default_min_samples(half.points, half.weights))
        is_approximate = ordering.recall is not None
        again = order_for_auto(half, count, ordering.max_eps, Job(threads), is_approximate)
    # To ``auto``, a ``min_samples`` above the default is the least size of a cluster.
    if exceeds_default(ordering.min_samples, ordering.points, ordering.weights):
        parameters = _halved({"min_cluster_size": ordering.min_samples}) | parameters
    try:
        return auto(again, **parameters, n_jobs=threads)
    except ValueError:
        # A half may not have as many clusters as the whole. It then gives the nearest layer.
        wanted = parameters.pop("n_clusters")
        layers = auto(again, **parameters, n_jobs=threads).layers
        return min(layers, key=lambda layer: abs(layer.n_clusters - wanted))


def _halved(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """In half of the rows, half as many stand for the same density and the same size."""
    return {
        name: max(math.ceil(value / 2), min(value, _COUNTS[name]))
        if name in _COUNTS and value not in (None, math.inf)
        else value
        for name, value in parameters.items()
    }


def _reorder(ordering: Ordering, half: Space, threads: int) -> Ordering:
    if ordering.levels is not None:
        raise ValueError(f"stability cannot find spans of the plot of {ordering.algorithm} again.")
    count = _halved({"min_samples": ordering.min_samples})["min_samples"]
    count = min(count, int(half.total_weight))
    if ordering.algorithm == "fast_optics":  # Its heights are not those of OPTICS.
        metric: Any = {"metric": half.metric.name, "metric_params": half.metric.params}
        return fast_optics(half.points, count, sample_weight=half.weights, n_jobs=threads, **metric)
    is_approximate, is_laid_out = ordering.recall is not None, bool(ordering.layout)
    return order_for_auto(
        half, count, ordering.max_eps, Job(threads), is_approximate, is_laid_out, False
    )


def _against_cuts(clusters: Clusters, rows: Integers, weights: Floats, half: Ordering) -> Floats:
    """Spans that a user chose have no rule to repeat, so cut the new plot at each one's height."""
    tree, nodes, best = clusters.tree, clusters.nodes[rows], np.zeros(clusters.n_clusters)
    for node, label in enumerate(tree.label):
        is_inside = np.append(nearest_marked(tree.parent, tree.label == label) >= 0, False)[nodes]
        counted = ~is_inside | (nodes == node)  # The spans within it have taken their rows.
        if counted.any():
            cut = threshold(half, min(tree.height[node], half.max_eps)).labels
            best[label] = best_jaccard(is_inside[counted] - 1, cut[counted], weights[counted], 1)[0]
    return best
