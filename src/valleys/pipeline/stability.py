"""Repeating a fit on halves of its rows, with settings that suit half as many."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from valleys.auto.hierarchy import NoSuchCount
from valleys.auto.min_samples import exceeds_default
from valleys.explain.filling import fill
from valleys.explain.stability import best_jaccard, mean_overlaps
from valleys.extraction.clustering import Clustering
from valleys.extraction.ranges import ranges
from valleys.extraction.threshold import threshold
from valleys.extraction.tree import look_up, nearest_marked
from valleys.pipeline.auto import auto, nearest_layer
from valleys.pipeline.known import follow_classes, number_pieces
from valleys.pipeline.methods import METHODS, SUBSPACES
from valleys.pipeline.ordering import fitted
from valleys.pipeline.settings import Settings
from valleys.pipeline.steps import cluster_space, order
from valleys.runtime.arrays import Floats, Integers
from valleys.runtime.job import Job
from valleys.space.checks import check_count
from valleys.space.space import Space

# Small data gets the most refits, since its clusters vary most and its refits cost nothing.
_FEWEST_REFITS, _MOST_REFITS, _ROWS_IN_ALL_REFITS = 4, 20, 2_000_000
_LAYOUT_COST = 20  # A row that is laid out takes as long as so many others.
_COUNTS_OF_ALGORITHMS = {"min_samples": 2, "n_neighbors": 2}


def stability(
    whole: Clustering,
    n_resamples: int | None,
    random_state: Any,
    job: Job,
    classes: Integers | None = None,
) -> Floats:
    """Do the work of ``Clusters.stability``. A half knows the ``classes`` of its own rows."""
    ordering = fitted(whole.ordering)
    # A layout draws chance groups together, so any half of it would have them.
    space = ordering.given_space("stability", needs_points=True)
    if n_resamples is None:
        cost = len(space) * (_LAYOUT_COST if ordering.layout else 1)
        n_resamples = min(max(_FEWEST_REFITS, 2 * (_ROWS_IN_ALL_REFITS // cost)), _MOST_REFITS)
    count, random = check_count("n_resamples", n_resamples), np.random.default_rng(random_state)
    if not whole.n_clusters:
        return np.zeros(0)
    if classes is not None:
        numbers = number_pieces(whole.labels, classes)
        labels = look_up(numbers, whole.labels)
        refit = partial(_refit_with_classes, *_before_classes(whole), labels, classes)
        return mean_overlaps(space, labels, refit, count, random, job)[numbers]
    settings = _for_half(whole)
    if whole.method != "ranges":
        return mean_overlaps(
            space, whole.labels, partial(_refit, whole, settings), count, random, job
        )
    # A cluster that was joined from several spans is as stable as those are.
    groups = [np.reshape(group, (-1, 2)) for group in whole.parameters["spans"]]
    spans = ranges(ordering, np.concatenate(groups))
    scores = mean_overlaps(space, spans.labels, partial(_cut, spans, settings), count, random, job)
    owners = np.repeat(np.arange(len(groups)), [*map(len, groups)])
    sizes = np.bincount(spans.labels + 1)[1:]
    return np.bincount(owners, sizes * scores) / np.bincount(owners, sizes)


def _for_half(whole: Clustering) -> Settings:
    """In half of the rows, half as many stand for the same density and the same size."""
    ordering, method, parameters = fitted(whole.ordering), whole.method, dict(whole.parameters)
    if method not in METHODS and method not in SUBSPACES:
        raise ValueError(f"stability cannot repeat the selection of {method}.")
    if method == "ranges" and ordering.levels is not None:
        raise ValueError(f"stability cannot find spans of the plot of {ordering.algorithm} again.")
    settings = replace(ordering.settled(), layout=ordering.layout is not None)
    if method == "auto":
        # Like the ``eps`` of a cut, the count that it chose is kept. Its test of significance has
        # less power in half of the rows, and would merge clusters that any whole sample parts.
        parameters["n_clusters"] = whole.n_clusters or None
        # To ``auto``, a ``min_samples`` above the default is the least size of a cluster.
        if exceeds_default(ordering.min_samples, ordering.points, ordering.weights):
            parameters.setdefault("min_cluster_size", ordering.min_samples)
        settings = settings if ordering.layout else replace(settings, min_samples=None)
    counts = _COUNTS_OF_ALGORITHMS | dict(METHODS[method].counts if method in METHODS else {})
    halved = {
        name: max(math.ceil(value / 2), min(value, counts[name]))
        if name in counts and value not in (None, math.inf)
        else value
        for name, value in (settings.arguments() | parameters).items()
    }
    return replace(settings, method=method if method in METHODS else None, parameters=halved)


def _within_reach(settings: Settings, half: Space) -> Settings:
    count = settings.min_samples
    return replace(settings, min_samples=count and min(count, int(half.total_weight)))


def _refit(
    whole: Clustering, settings: Settings, half: Space, rows: Integers, threads: int
) -> Floats:
    found = _cluster_half(whole, settings, half, threads)
    return best_jaccard(whole.labels[rows], found.labels, half.weights, whole.n_clusters)


def _before_classes(whole: Clustering) -> tuple[Clustering, Settings]:
    """Return the clusters as their method found them, and the settings for a half."""
    if whole.method == "ranges":
        raise ValueError("stability cannot find spans again among known classes.")
    if whole.method == "auto":
        whole = replace(auto(whole.ordering, **whole.parameters), is_filled=whole.is_filled)
    return whole, _for_half(whole)


def _refit_with_classes(
    whole: Clustering, settings: Settings, labels: Integers, classes: Integers, half: Space,
    rows: Integers, threads: int,
) -> Floats:  # fmt: skip
    found = _cluster_half(whole, settings, half, threads)
    pieces = follow_classes(found, half, classes[rows], Job(threads)).labels
    others = look_up(number_pieces(pieces, classes[rows]), pieces)
    return best_jaccard(labels[rows], others, half.weights, labels.max() + 1)


def _cluster_half(whole: Clustering, settings: Settings, half: Space, threads: int) -> Clustering:
    settings, count = _within_reach(settings, half), whole.n_clusters
    if whole.method == "auto":
        ordering = order(half, settings, Job(threads))
        try:
            found = auto(ordering, count or None, settings.min_cluster_size, n_jobs=threads)
        except NoSuchCount:
            found = nearest_layer(ordering, count, settings.min_cluster_size, n_jobs=threads)
    else:
        found = cluster_space(half, settings, Job(threads))
    return fill(found, threads) if whole.is_filled and found.n_clusters else found


def _cut(
    spans: Clustering, settings: Settings, half: Space, rows: Integers, threads: int
) -> Floats:
    """Spans that a user chose have no rule to repeat, so cut the new plot at each one's height."""
    ordering = order(half, _within_reach(settings, half), Job(threads))
    tree, nodes, best = spans.tree, spans.nodes[rows], np.zeros(spans.n_clusters)
    for node, label in enumerate(tree.label):
        is_inside = np.append(nearest_marked(tree.parent, tree.label == label) >= 0, False)[nodes]
        counted = ~is_inside | (nodes == node)  # The spans within it have taken their rows.
        if counted.any():
            cut = threshold(ordering, min(tree.height[node], ordering.max_eps)).labels
            weights = None if half.weights is None else half.weights[counted]
            best[label] = best_jaccard(is_inside[counted] - 1, cut[counted], weights, 1)[0]
    return best
