"""HiSC, HiCO and DiSH as their papers state them, one pair at a time."""

from itertools import combinations

import numpy as np

import naive


def length(gap, columns):
    return np.sqrt(naive.column_sums(np.where(columns, gap * gap, 0)))


def walk(rows, pair, min_samples):
    """Return the order, and by row the level, the length and the predecessor."""
    keys, predecessor, order = [(np.inf, np.inf)] * rows, [-1] * rows, []
    waiting = list(range(rows))
    while waiting:
        row = min(waiting, key=keys.__getitem__)
        waiting.remove(row)
        order.append(row)
        pairs = [pair(row, other) for other in range(rows)]
        core = sorted(pairs)[min_samples - 1]
        for other in waiting:
            if max(core, pairs[other]) < keys[other]:
                keys[other], predecessor[other] = max(core, pairs[other]), row
    levels, lengths = np.transpose(keys)
    return order, np.where(np.isinf(levels), -1, levels), lengths, predecessor


def neighbourhoods(points, n_neighbors):
    return [points[row <= np.sort(row)[n_neighbors]] for row in naive.distances(points)]


def hisc(points, n_neighbors, alpha, tolerance):
    near = neighbourhoods(points, n_neighbors)
    narrow = [
        ((others - own) ** 2).mean(axis=0) < alpha for own, others in zip(points, near, strict=True)
    ]

    def pair(p, q):
        gap, wide = points[p] - points[q], ~(narrow[p] & narrow[q])
        apart = max(length(gap, narrow[p]), length(gap, narrow[q])) > tolerance
        return wide.sum() + apart, length(gap, wide)

    return walk(len(points), pair, 1)


def strong_vectors(near, alpha):
    variances, vectors = np.linalg.eigh(np.atleast_2d(np.cov(near.T)))
    if not np.ptp(near, axis=0).any():
        return []
    explained = np.cumsum(variances[::-1]) / variances.sum()
    return list(vectors.T[::-1][: 1 + np.argmax(explained >= alpha)])


def hico(points, min_samples, n_neighbors, alpha, delta):
    strong = [strong_vectors(near, alpha) for near in neighbourhoods(points, n_neighbors)]

    def grow(basis, vectors):
        for vector in vectors:
            rest = vector - sum((other @ vector) * other for other in basis)
            if len(basis) < len(vector) and np.linalg.norm(rest) > delta:
                basis = [*basis, rest / np.linalg.norm(rest)]
        return len(basis)

    def pair(p, q):
        level = max(grow(strong[p], strong[q]), grow(strong[q], strong[p]))
        return level, length(points[p] - points[q], True)

    return walk(len(points), pair, min_samples)


def max_intersection(slabs, min_samples):
    chosen, shared = [], np.ones(slabs.shape[1], bool)
    while True:
        supports = (slabs & shared).sum(axis=1)
        supports[chosen] = 0
        if supports.max() < min_samples:
            return chosen
        chosen.append(supports.argmax())
        shared &= slabs[chosen[-1]]


def apriori(slabs, min_samples):
    columns = range(len(slabs))
    sets = [list(some) for size in range(len(slabs) + 1) for some in combinations(columns, size)]
    enough = [some for some in sets if slabs[some].all(axis=0).sum() >= min_samples]
    return max(enough, key=lambda some: (len(some), slabs[some].all(axis=0).sum()))


def dish(points, eps, min_samples, strategy):
    choose = {"max_intersection": max_intersection, "apriori": apriori}[strategy]
    narrow = np.zeros(points.shape, bool)
    for row, own in enumerate(points):
        narrow[row, choose((np.abs(points - own) <= eps).T, min_samples)] = True

    def pair(p, q):
        gap, both = points[p] - points[q], narrow[p] & narrow[q]
        nested = (both == narrow[p]).all() or (both == narrow[q]).all()
        return (~both).sum() + (nested and length(gap, both) > 2 * eps), length(gap, ~both)

    return walk(len(points), pair, min_samples)
