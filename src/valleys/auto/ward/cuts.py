"""Clusterings with other counts than the default's: its layers, and any that is asked for."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from valleys.auto.hierarchy import check_range
from valleys.auto.ward.borders import Nodes, keep_clusters, to_most_votes, to_nearest_centres
from valleys.auto.ward.components import intersect
from valleys.auto.ward.dendrogram import Dendrogram, join_leaves
from valleys.auto.ward.levels import score_levels
from valleys.runtime.arrays import Flags, Integers

# Below the default, a split's size counts for less: large clusters were found to be whole.
_FINE_POWER = 0.75
_SCALES = (1 / 18, 1 / 6), (1 / 6, 1 / 2), (2, 4)  # Of the layers, against the default count.


class _Tree(NamedTuple):
    dendrogram: Dendrogram
    leaves: Integers  # By node of the layout.
    is_heavy: Flags  # By node of the dendrogram.

    def splits(self, coarse: int, power: float) -> Integers:
        """So many by Ward's criterion, and between groups first. None leaves a side too light."""
        tree, gains = self.dendrogram, self.dendrogram.gains()
        first = tree.splits(gains + np.where(tree.groups < 0, gains.max() + 1, 0))
        first = first[self._is_allowed(first)][:coarse]
        priorities = tree.gains(power)
        priorities[first] = priorities.max() + 1
        rest = tree.splits(priorities)[len(first) :]
        return np.r_[first, rest[self._is_allowed(rest)]]

    def _is_allowed(self, splits: Integers) -> Flags:
        left, right = self.dendrogram.children[splits - self.dendrogram.leaves].T
        return self.is_heavy[left] & self.is_heavy[right]

    def cut(self, splits: Integers) -> Integers:
        return self.dendrogram.cut(splits)[self.leaves]


@dataclass(frozen=True, eq=False)
class Cuts:
    """All arrays are by these nodes. No cluster is lighter than ``least``."""

    nodes: Nodes
    microclusters: Integers
    default: Integers
    least: float = 0

    def labels(self, count: int | None) -> Integers:
        if count is None or count in self.layer_counts:
            return self._tree.cut(self._nested[: (count or self._count) - 1])
        # A count that is no layer's need not nest, so a few cuts compete for it, as in k-means.
        found, most = [], 1
        for tree, power in (self._free_tree, 1), (self._free_tree, 0.5), (self._tree, _FINE_POWER):
            splits = tree.splits(self._count - 1, power)
            most = max(most, len(splits) + 1)
            if count <= len(splits) + 1:
                first = tree.cut(splits[: count - 1])
                settled = to_most_votes(self.nodes, to_nearest_centres(self.nodes, first))
                found.append(keep_clusters(self.nodes, first, settled, self.least))
        check_range(count, 1, most)
        return max(found, key=self._between_squares)

    @cached_property
    def layer_counts(self) -> list[int]:
        """The counts of some nested clusterings: the default, and the best at other scales."""
        counts, splits = [self._count], self._nested[: self._count * _SCALES[-1][1]]
        scores = score_levels(self._tree.dendrogram, splits, self.nodes, self._tree.leaves)
        for low, high in _SCALES:
            first = max(2, int(self._count * low) + 1)
            if first <= (last := min(int(self._count * high), len(splits) + 1)):
                counts.append(first + int(scores[first - 2 : last - 1].argmax()))
        return sorted(counts)

    def _between_squares(self, labels: Integers) -> float:
        """The higher this is, the lower is the sum of squares within the clusters."""
        sums = np.array([np.bincount(labels, axis) for axis in self.nodes.points.T])
        return float((np.square(sums) / np.bincount(labels)).sum())

    @property
    def _count(self) -> int:
        return 1 + int(np.count_nonzero(self._tree.dendrogram.groups < 0))

    @cached_property
    def _nested(self) -> Integers:
        """An order of the splits that passes through the default."""
        return self._tree.splits(self._count - 1, _FINE_POWER)

    @cached_property
    def _tree(self) -> _Tree:
        """A tree that has the default clusters as nodes."""
        return self._grow(self.default)

    @cached_property
    def _free_tree(self) -> _Tree:
        return self._grow(np.zeros_like(self.default))

    def _grow(self, groups: Integers) -> _Tree:
        leaves, groups = intersect(self.microclusters, groups)
        masses = np.bincount(leaves, self.nodes.masses).astype(float)
        tree = join_leaves(self.nodes.points, leaves, groups, masses, self.least)
        return _Tree(tree, leaves, tree.totals(masses) >= self.least)
