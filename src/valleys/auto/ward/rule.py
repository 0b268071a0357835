"""Choosing the clusters of a layout.

A layout keeps who is near whom, but evens out the density, so the depth of a valley says little.
Its clusters are round and compact instead. So the smallest valleys are joined by Ward's criterion,
up to the level with the best silhouette.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from valleys.auto.hierarchy import check_range
from valleys.auto.layout.value import Layout
from valleys.auto.ward.borders import (
    Nodes,
    has_bottleneck,
    has_topics,
    keep_clusters,
    modularity,
    settle_borders,
)
from valleys.auto.ward.pieces import find_parts, find_valleys, intersect
from valleys.auto.ward.ward import Dendrogram, join_pieces
from valleys.extraction.tree import look_up, number
from valleys.ordering.value import Ordering
from valleys.runtime.arrays import Floats, Integers
from valleys.runtime.sampling import sample_indices

_SAMPLE = 2048  # Nodes whose silhouettes are measured.
_STEP = 1.06  # From one count that is tried to the next.
# Below the default, a split's size counts for less: large clusters were found to be whole.
_FINE_POWER = 0.75
_SCALES = (1 / 18, 1 / 6), (1 / 6, 1 / 2), (2, 4)  # Of the layers, against the default count.
_MANY_STRAYS, _LARGE = 0.02, 50


def ward_hierarchy(
    ordering: Ordering, layout: Layout, default: Integers | None = None
) -> "WardHierarchy":
    """Take an ordering of the layout. ``default`` is each node's cluster, if that is settled."""
    masses = np.bincount(layout.nodes, ordering.weights).astype(float)
    parts = find_parts(ordering, layout, masses)
    found = WardHierarchy(layout, masses, parts, find_valleys(ordering, layout), parts)
    return found.with_default(default)


@dataclass(frozen=True, eq=False)
class WardHierarchy:
    """The default clusters, and coarser and finer ones. The arrays are by node of the layout."""

    layout: Layout
    masses: Floats
    parts: Integers  # -1 for noise, as in ``default``.
    valleys: Integers
    default: Integers

    def with_default(self, default: Integers | None) -> "WardHierarchy":
        """Take these as the default clusters of the nodes, or for None choose them."""
        kept, labels = self.parts >= 0, np.full(len(self.parts), -1)
        if default is not None:
            labels[kept] = np.unique(default[kept], return_inverse=True)[1]
        elif kept.any():
            labels[kept] = self._choose(self.layout)
        return replace(self, default=labels)

    def fits(self, rows: int) -> bool:
        nodes, labels = len(self.layout.positions), (self.parts, self.valleys, self.default)
        return (
            self.layout.fits(rows)
            and all(each.shape == (nodes,) for each in (self.masses, *labels))
            and all(-1 <= each.min() <= each.max() < rows for each in labels)
            and np.array_equal(self.parts < 0, self.default < 0)
        )

    @cached_property
    def _nodes(self) -> Nodes:
        """The nodes that are no noise. All private arrays are by these."""
        layout, kept = self.layout, self.parts >= 0
        neighbours = look_up(number(kept).astype(np.int32), layout.neighbours[kept])
        positions = layout.positions[kept].astype(float)
        return Nodes(positions, neighbours.astype(np.int32), self.masses[kept])

    @cached_property
    def _of_rows(self) -> Integers:
        return number(self.parts >= 0)[self.layout.nodes]

    @cached_property
    def _parts(self) -> Integers:
        return self.parts[self.parts >= 0]

    @cached_property
    def _valleys(self) -> Integers:
        return self.valleys[self.parts >= 0]

    @cached_property
    def _default(self) -> Integers:
        return self.default[self.parts >= 0]

    @property
    def count(self) -> int:
        """The number of default clusters."""
        return int(self._default.max(initial=-1)) + 1

    @property
    def is_plain(self) -> bool:
        """Whether the rows as given would show as much: groups that gaps set apart, or just one."""
        if not self.count:
            return True
        clusters_in_part = np.bincount(intersect(self._default, self._parts)[1])
        if np.mean(clusters_in_part[self._parts] > 1) >= 0.5:
            return False
        # Strays beside large groups are told better here. Beside small ones they make false parts.
        has_strays = np.mean(self._of_rows < 0) > _MANY_STRAYS
        return not (has_strays and self.count > 1 and np.bincount(self._default).min() >= _LARGE)

    def labels(self, n_clusters: int | None = None, least: float = 0) -> Integers:
        count = n_clusters
        if not self.count and count is not None:
            check_range(count, 1, 0)
        if not self.count or (count in (None, self.count) and not least):
            return look_up(self._default, self._of_rows)
        if self._nodes.masses.sum() < least and count is None:
            return np.full(len(self._of_rows), -1)
        if count is None or count in self.layer_counts(least):
            splits = self._allowed(*self._tree, self._nested, least)
            labels = _cut(*self._tree, splits[: (count or self._default_count(least)) - 1])
        else:
            labels = self._tightest(count, least)
        return look_up(labels, self._of_rows)

    def _tightest(self, count: int, least: float) -> Integers:
        """A count that is no layer's need not nest, so a few cuts compete for it, as in k-means."""
        found, most = [], 1
        for tree, pieces, power in (
            (*self._free_tree, 1),
            (*self._free_tree, 0.5),
            (*self._tree, _FINE_POWER),
        ):
            splits = tree.splits((self.count - 1, tree.gains()), (tree.pieces, tree.gains(power)))
            splits = self._allowed(tree, pieces, splits, least)
            most = max(most, len(splits) + 1)
            if count <= len(splits) + 1:
                first = _cut(tree, pieces, splits[: count - 1])
                found.append(
                    keep_clusters(self._nodes, first, settle_borders(self._nodes, first), least)
                )
        check_range(count, 1, most)
        return min(found, key=self._squares)

    def _squares(self, labels: Integers) -> float:
        """The sum of the squared distances from the clusters' centres."""
        points, sizes = self._nodes.points, np.bincount(labels)
        between = sum((np.bincount(labels, axis) ** 2 / sizes).sum() for axis in points.T)
        return float(np.square(points).sum() - between)

    def layer_counts(self, least: float = 0) -> list[int]:
        """The counts of some nested clusterings: the default, and the best at other scales."""
        own, splits = self._default_count(least), self._allowed(*self._tree, self._nested, least)
        counts = [own]
        for low, high in _SCALES:
            first, last = max(2, int(own * low) + 1), min(int(own * high), len(splits) + 1)
            if first <= last:
                counts.append(self._best_count(*self._tree, splits, first, last))
        return sorted(counts)

    def _default_count(self, least: float) -> int:
        return 1 + len(self._allowed(*self._tree, self._nested[: self.count - 1], least))

    def _allowed(
        self, tree: Dendrogram, pieces: Integers, splits: Integers, least: float
    ) -> Integers:
        """Those of some splits, from the root down, that leave so much mass on both sides."""
        if not least:
            return splits
        masses = np.bincount(pieces, self._nodes.masses).tolist()
        for one, other in tree.children.tolist():
            masses.append(masses[one] + masses[other])
        is_reached = np.arange(len(masses)) == len(masses) - 1
        for node, sides in zip(splits, tree.children[splits - tree.pieces], strict=True):
            is_reached[sides] = is_reached[node] and min(masses[side] for side in sides) >= least
        return splits[is_reached[tree.children[splits - tree.pieces, 0]]]

    def _choose(self, layout: Layout) -> Integers:
        pieces, groups = intersect(self._valleys, self._parts)
        tree = join_pieces(self._nodes.points, pieces, groups)
        parts = len(np.unique(groups))
        splits = tree.splits((tree.pieces, _groups_first(tree, tree.gains())))
        if len(splits):
            splits = splits[
                : self._best_count(tree, pieces, splits, max(parts, 2), tree.pieces) - 1
            ]
        first = _cut(tree, pieces, splits)
        for part in np.unique(tree.groups[splits[parts - 1 :]]):
            is_inside = tree.groups[splits] == part
            if not (
                has_topics(self._nodes, first, self._parts == part, layout.words)
                or has_bottleneck(self._nodes, tree, pieces, splits[is_inside], layout.dimension)
            ):
                splits = splits[~is_inside]
        labels = _cut(tree, pieces, splits)
        # A node's farther neighbours may lie in another part, which must not draw it over.
        neighbours = self._nodes.neighbours.copy()
        neighbours[self._parts[neighbours] != self._parts[:, None]] = -1
        labels = settle_borders(self._nodes._replace(neighbours=neighbours), labels)
        return number(np.bincount(labels) > 0)[labels]

    def _best_count(
        self, tree: Dendrogram, pieces: Integers, splits: Integers, first: int, last: int
    ) -> int:
        steps = 2 + int(np.log(last / first) / np.log(_STEP))
        counts = np.unique(np.geomspace(first, last, steps).round().astype(int))
        some = sample_indices(len(pieces), _SAMPLE)
        points, around = self._nodes.points[some], look_up(pieces, self._nodes.neighbours[some])

        def score(count: int) -> float:
            nodes, labels = np.unique(tree.cut(splits[: count - 1]), return_inverse=True)
            own = labels[pieces[some]]
            # Alone, the silhouette is drawn to two clusters, and to the layout's smallest clumps.
            return tree.silhouette(nodes, points, own) * max(
                modularity(own, look_up(labels, around)), 0
            )

        return max(counts.tolist(), key=score)

    @cached_property
    def _tree(self) -> tuple[Dendrogram, Integers]:
        """A tree that has the default clusters as nodes, and each node's piece in it."""
        pieces, groups = intersect(self._valleys, self._default)
        return join_pieces(self._nodes.points, pieces, groups), pieces

    @cached_property
    def _nested(self) -> Integers:
        """An order of the splits that passes through the default."""
        tree = self._tree[0]
        coarse = self.count - 1, _groups_first(tree, tree.gains())
        return tree.splits(coarse, (tree.pieces, tree.gains(_FINE_POWER)))

    @cached_property
    def _free_tree(self) -> tuple[Dendrogram, Integers]:
        """A tree that heeds neither the parts nor the default clusters."""
        pieces, groups = intersect(self._valleys, np.zeros_like(self._parts))
        return join_pieces(self._nodes.points, pieces, groups), pieces


def _cut(tree: Dendrogram, pieces: Integers, splits: Integers) -> Integers:
    return np.unique(tree.cut(splits), return_inverse=True)[1][pieces]


def _groups_first(tree: Dendrogram, gains: Floats) -> Floats:
    return gains + np.where(tree.groups < 0, gains.max() + 1, 0)
