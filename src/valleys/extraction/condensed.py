"""The condensed tree of HDBSCAN* (Campello, Moulavi and Sander 2013)."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from valleys.extraction.checks import check_ordering, check_size
from valleys.extraction.clustering import Clustering
from valleys.extraction.mutual import Bars, mutual_plot
from valleys.extraction.sizes import Scales, is_large, scales_for, span_sizes
from valleys.extraction.tree import Tree, look_up, nearest_marked, number
from valleys.ordering.value import Ordering
from valleys.runtime.arrays import Flags, Floats, Integers
from valleys.runtime.kernel import inline, kernel


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Condensed:
    """The clusters that exist at some height, with one entry of most arrays per node.

    As the height falls, a cluster is born, sheds rows, and then splits or vanishes. Node 0 is the
    root. The nodes are in depth-first order, from left to right, so each subtree is a slice.

    Attributes
    ----------
    ordering : Ordering
    parent, size, start, stop, height : ndarray
        As in ``Tree``. The size is that at birth.
    death : ndarray of float
        The height at which the node splits into two or more, or vanishes.
    floor : ndarray of float
        The height at which its last descendant vanishes.
    nodes : ndarray of int
        For each row, the last node that it belongs to.
    exits : ndarray of float
        For each row, the height at which it leaves that node.

    Examples
    --------
    >>> import valleys
    >>> ordering = valleys.optics([[0], [1], [2], [10], [12], [14], [50]], min_samples=2)
    >>> tree = valleys.extract.condense(ordering, min_cluster_size=3)
    >>> tree.size, tree.birth, tree.death
    (array([7, 3, 3]), array([inf,  8.,  8.]), array([8., 1., 2.]))
    """

    ordering: Ordering
    parent: Integers
    size: NDArray[Any]
    start: Integers
    stop: Integers
    height: Floats
    death: Floats
    floor: Floats
    nodes: Integers
    exits: Floats

    def __len__(self) -> int:
        return len(self.parent)

    @property
    def birth(self) -> Floats:
        """The height at which each node parts from its siblings; inf for the root."""
        return np.append(np.inf, self.death[self.parent[1:]])

    @property
    def stability(self) -> Floats:
        """Each node's excess of mass: the sum over its rows of their range of ``1 / height``."""
        with np.errstate(divide="ignore", over="ignore"):
            # A birth is above 0, but its inverse must also stay finite.
            born, stay = 1 / self.birth.clip(min=1e-290), 1 / self.exits
        stay -= born[self.nodes]
        if (weights := self.ordering.weights) is not None:
            stay = np.where(weights > 0, stay, 0) * weights
        parent = self.parent[1:]
        to_the_end = np.bincount(parent, self.size[1:] * (born[1:] - born[parent]), len(self))
        return np.add(np.bincount(self.nodes, stay, len(self)), to_the_end, dtype=float)

    def clusters(
        self,
        selected: Flags,
        method: str,
        parameters: Mapping[str, Any],
        noise: Flags | None = None,
    ) -> Clustering:
        """Label each row by its nearest selected node, unless it is marked as ``noise``.

        The result's tree has all nodes, but the root only if that is selected.
        """
        label = number(selected)
        labels = look_up(label, nearest_marked(self.parent, selected))[self.nodes]
        if noise is not None:
            labels[noise] = -1
        first = 0 if selected[0] else 1
        tree = Tree(
            parent=self.parent[first:] - first,
            size=self.size[first:],
            start=self.start[first:],
            stop=self.stop[first:],
            height=self.height[first:],
            label=label[first:],
        )
        return Clustering(
            ordering=self.ordering,
            labels=labels,
            tree=tree,
            nodes=self.nodes - first,
            method=method,
            parameters=parameters,
        )


class Growing(NamedTuple):
    """The arrays of ``Condensed`` while they are filled, children before parents."""

    parent: Integers
    low: Integers  # The node's span in the mutual plot.
    high: Integers
    stop: Integers
    height: Floats
    death: Floats
    floor: Floats
    nodes: Integers  # These two are by position in the mutual plot.
    exits: Floats


class Blocks(NamedTuple):
    """A stack of adjacent spans. Each ends where the one below it starts."""

    start: Integers
    node: Integers  # -1 while the block is too small to be a cluster.


def condense(ordering: Ordering, min_cluster_size: float | None = None) -> Condensed:
    """Build the hierarchy of HDBSCAN*, without the parts that are too small to be clusters.

    Edges of equal height are removed together, so the order of the rows does not matter.

    Parameters
    ----------
    ordering : Ordering
    min_cluster_size : float, optional
        At least 2. By default the ordering's ``min_samples``.

    Returns
    -------
    Condensed

    Examples
    --------
    >>> import valleys
    >>> ordering = valleys.optics([[0], [1], [2], [10], [12], [14], [50]], min_samples=2)
    >>> valleys.extract.condense(ordering, min_cluster_size=3).exits
    array([ 1.,  1.,  1.,  2.,  2.,  2., 36.])
    """
    check_ordering(ordering)
    min_cluster_size = check_size(min_cluster_size, ordering.min_samples)
    return condense_plot(ordering, mutual_plot(ordering), min_cluster_size)


def condense_plot(ordering: Ordering, plot: Bars, min_cluster_size: float) -> Condensed:
    """Do the work of ``condense`` for a caller that has the mutual plot already."""
    grown, root = _grow(ordering, plot, min_cluster_size)
    # The scan ran from the right and finished children first: reversed, that is depth-first order.
    flip = np.arange(root, -1, -1)
    nodes, exits = np.empty_like(grown.nodes), np.empty_like(grown.exits)
    nodes[plot.rows] = np.subtract(root, grown.nodes, out=grown.nodes)
    exits[plot.rows] = grown.exits
    return Condensed(
        ordering=ordering,
        parent=np.append(-1, root - grown.parent[flip[1:]]),
        size=span_sizes(ordering.weights, plot.rows, grown.low[flip], grown.high[flip]),
        start=plot.positions[grown.low[flip]],
        stop=grown.stop[flip],
        height=grown.height[flip],
        death=grown.death[flip],
        floor=grown.floor[flip],
        nodes=nodes,
        exits=exits,
    )


def _grow(ordering: Ordering, plot: Bars, min_cluster_size: float) -> tuple[Growing, int]:
    """Return the filled arrays, and the root."""
    count, scales = len(ordering), scales_for(ordering.weights, plot.rows, min_cluster_size)
    room = 2 * min(count, scales.before[-1] // scales.least) + 1
    parent, low, high, stop = np.empty((4, room), np.intp)
    height, death, floor = np.empty((3, room))
    nodes, exits = np.empty(count, np.intp), np.empty(count)
    blocks = Blocks(np.empty(count + 1, np.intp), np.empty(count + 1, np.intp))
    grown = Growing(parent, low, high, stop, height, death, floor, nodes, exits)
    return grown, _condense(plot, scales, blocks, grown) - 1


@kernel
def _condense(plot: Bars, scales: Scales, blocks: Blocks, tree: Growing) -> int:
    """Merge blocks across their bars, lower bars first, and return the number of nodes."""
    bars, count = plot.heights, len(plot.heights)
    blocks.start[0] = count
    top = made = 0
    for position in range(count - 1, -1, -1):
        top += 1
        blocks.start[top], blocks.node[top] = position, -1
        # A heavy row is a cluster by itself, as its copies would be, down to its core distance.
        core = plot.cores[position]
        is_heavy = is_large(scales, position, position + 1) and core < bars[position]
        if count == 1 or (is_heavy and (top == 1 or core < bars[position + 1])):
            made = _merge(plot, blocks, (top, top), core, tree, made)
        while top > 1 and (position == 0 or bars[blocks.start[top - 1]] < bars[position]):
            height, bottom = bars[blocks.start[top - 1]], top - 1
            while bottom > 1 and bars[blocks.start[bottom - 1]] == height:
                bottom -= 1
            stop = blocks.start[bottom - 1]
            if stop - position == count or is_large(scales, position, stop):
                made = _merge(plot, blocks, (bottom, top), height, tree, made)
            blocks.start[bottom], top = position, bottom
    return made


@inline
def _merge(
    plot: Bars, blocks: Blocks, group: tuple[int, int], height: float, tree: Growing, made: int
) -> int:
    """Join a group of blocks into one cluster, and return the new number of nodes."""
    bottom, top = group
    node, large = made, 0
    for block in range(bottom, top + 1):
        if blocks.node[block] >= 0:
            node, large = blocks.node[block], large + 1
    # With one large part, that cluster goes on. With none or several, another ends here.
    if large != 1:
        node, made = made, made + 1
        tree.death[node], tree.floor[node], tree.stop[node] = height, height, 0
    for block in range(bottom, top + 1):
        part = blocks.node[block]
        if part < 0:
            for position in range(blocks.start[block], blocks.start[block - 1]):
                tree.nodes[position], tree.exits[position] = node, height
                tree.stop[node] = max(tree.stop[node], plot.positions[position] + 1)
        elif part != node:
            tree.parent[part] = node
            tree.stop[node] = max(tree.stop[node], tree.stop[part])
            tree.floor[node] = min(tree.floor[node], tree.floor[part])
    tree.low[node], tree.high[node] = blocks.start[top], blocks.start[bottom - 1]
    tree.height[node], blocks.node[bottom] = height, node
    return made
