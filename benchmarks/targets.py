"""Which splits a set's known classes call for, and what it costs to misjudge each."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import breadth_first_order, connected_components

from valleys.auto.density.splits import Splits


def between_classes(splits: Splits, table: coo_array) -> np.ndarray:
    """Mark the splits with a class's core on each side. The table has basins by classes."""
    holds = [False] * len(splits.first)
    for core in _cores(splits, table):
        holds[core] = True
    for node, (one, other) in enumerate(splits.nodes.tolist(), table.shape[0]):
        holds[node] = holds[one] or holds[other]
    return np.array(holds)[splits.nodes].all(axis=1)


def improved(ends: np.ndarray, table: np.ndarray, is_kept: np.ndarray) -> tuple[np.ndarray, ...]:
    """Reverse verdicts while that raises the adjusted Rand index. Returns them and their worth."""
    is_kept = is_kept.copy()
    while (gains := _gains(ends, table, is_kept)).max() > 0.02:
        is_kept[gains.argmax()] ^= True
    return is_kept, (-gains).clip(min=0)


def clusters(ends: np.ndarray, is_kept: np.ndarray) -> np.ndarray:
    """Label the basins by the clusters that the kept splits part."""
    edges = ends[~is_kept]
    graph = coo_array((np.ones(len(edges)), edges.T), shape=(len(ends) + 1,) * 2)
    return connected_components(graph, directed=False)[1]


def _cores(splits: Splits, table: coo_array) -> list[int]:
    """Return for each class the basin from which its largest component has grown."""
    classes, sizes = table.argmax(axis=1).tolist(), table.max(axis=1).toarray().tolist()
    components = [*zip(sizes, classes, range(len(sizes)), strict=True)]
    for one, other in splits.nodes.tolist():
        (added, its_class, _), (size, own_class, core) = sorted(
            [components[one], components[other]]
        )
        components.append((size + added * (its_class == own_class), own_class, core))
    return [*{own_class: core for size, own_class, core in sorted(components) if size}.values()]


def _gains(ends: np.ndarray, table: np.ndarray, is_kept: np.ndarray) -> np.ndarray:
    """Return how the index changes if one verdict is reversed, for each in turn."""
    tree = coo_array((np.ones(len(ends)), ends.T), shape=(len(table),) * 2)
    order, parents = breadth_first_order(tree.tocsr(), 0, directed=False)
    labels, below = clusters(ends, is_kept), table.copy()
    for basin in order[:0:-1]:
        if labels[basin] == labels[parents[basin]]:
            below[parents[basin]] += below[basin]
    sums = np.zeros((labels.max() + 1, table.shape[1]))
    np.add.at(sums, labels, table)
    child = np.where(parents[ends[:, 0]] == ends[:, 1], ends[:, 0], ends[:, 1])
    one = below[child]
    other = sums[labels[parents[child]]] - one * ~is_kept[:, None]
    both, found, true, whole = (
        np.sum(counts * (counts - 1))
        for counts in (sums, sums.sum(axis=1), sums.sum(axis=0), sums.sum())
    )

    def index(both, found):
        chance = found * true / whole
        return (both - chance) / ((found + true) / 2 - chance)

    sign = np.where(is_kept, 2, -2)
    across, across_in_class = one.sum(axis=1) * other.sum(axis=1), (one * other).sum(axis=1)
    return index(both + sign * across_in_class, found + sign * across) - index(both, found)
