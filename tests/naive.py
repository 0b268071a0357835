"""Textbook OPTICS on a full distance matrix: the oracle for every fast path."""

import numpy as np

from valleys.ordering.value import Ordering


def column_sums(terms):
    """Sum the last axis from left to right, as the contract says; NumPy's sum pairs the terms."""
    return np.cumsum(terms, axis=-1)[..., -1]


def distances(points, others=None):
    points = np.asarray(points, dtype=float)
    others = points if others is None else np.asarray(others, dtype=float)
    return np.sqrt(column_sums((points[:, None] - others[None]) ** 2))


def core_distances(matrix, min_samples, max_eps=np.inf, weights=None):
    units = np.ceil((np.ones(matrix.shape[1]) if weights is None else np.asarray(weights)) * 2**30)
    by_distance = np.argsort(matrix, axis=1)
    enough = np.cumsum(units.astype(np.int64)[by_distance], axis=1) >= min_samples * 2**30
    core = np.where(enough, np.take_along_axis(matrix, by_distance, axis=1), np.inf).min(axis=1)
    return np.where(core <= max_eps, core, np.inf)


def walk(costs):
    """Return the order, reachability and predecessor for a matrix of directed costs."""
    count = len(costs)
    reachability, predecessor = np.full(count, np.inf), np.full(count, -1)
    waiting, order = np.ones(count, dtype=bool), []
    for _ in range(count):
        row = np.flatnonzero(waiting)[np.argmin(reachability[waiting])]
        waiting[row] = False
        order.append(row)
        better = waiting & (costs[row] < reachability)
        reachability[better], predecessor[better] = costs[row, better], row
    return np.array(order), reachability, predecessor


def optics_of_matrix(matrix, min_samples, max_eps=np.inf, weights=None, points=None):
    core = core_distances(matrix, min_samples, max_eps, weights)
    costs = np.where(matrix <= max_eps, np.maximum(core[:, None], matrix), np.inf)
    order, reachability, predecessor = walk(costs)
    is_border = costs.min(axis=0) < core
    return Ordering(
        order=order,
        reachability=reachability,
        core_distances=core,
        predecessor=predecessor,
        border_distances=np.where(is_border, costs.min(axis=0), np.inf),
        border_source=np.where(is_border, costs.argmin(axis=0), -1),
        min_samples=min_samples,
        max_eps=max_eps,
        weights=None if weights is None else np.asarray(weights, dtype=float),
        points=points,
    )


def optics(points, min_samples, max_eps=np.inf, weights=None):
    points = np.asarray(points, dtype=float)
    return optics_of_matrix(distances(points), min_samples, max_eps, weights, points)


def assert_same_ordering(actual, expected):
    for name in (
        "core_distances",
        "order",
        "reachability",
        "predecessor",
        "border_distances",
        "border_source",
    ):
        np.testing.assert_array_equal(getattr(actual, name), getattr(expected, name), err_msg=name)
