"""Joining the basins from the lowest saddle up. Each join is a split that might be real."""

from typing import NamedTuple

import numpy as np

from valleys.auto.density.basins import Basins, Borders
from valleys.auto.density.graph import Graph
from valleys.auto.density.linkage import rising_order
from valleys.auto.density.nearest import Reals
from valleys.runtime.arrays import INDEX, Floats, Integers
from valleys.runtime.disjoint import find_root
from valleys.runtime.job import Job
from valleys.runtime.kernel import inline, kernel

# The columns of a side's sums.
SIZE, BELOW, HEIGHT_BELOW, COLUMNS = range(4)


class Splits(NamedTuple):
    """From the lowest saddle up. All but the heights and edges are pairs, the smaller side first.

    They form a spanning tree of the basins. Its nodes are the basins, and then the splits.
    """

    heights: Reals
    edges: Integers  # How many edges of the graph join the sides.
    basins: Integers  # These two are at the saddle.
    points: Integers
    nodes: Integers
    sums: Reals  # Over the side's points, and over those below the saddle.
    # By node: where its basins start and stop, in an order in which each node's are together.
    first: Integers
    last: Integers


class Components(NamedTuple):
    """Disjoint sets of basins, twice: to find a set quickly, and to find when two basins met."""

    roots: Integers
    joined_to: Integers
    joined_at: Integers
    nodes: Integers
    sums: Reals


def find_splits(graph: Graph, basins: Basins, borders: Borders, job: Job) -> Splits:
    """Join the basins across their borders and the links, lowest first."""
    count, rising = len(basins.starts) - 1, basins.rising
    borders = Borders._make(map(np.concatenate, zip(borders, _across(graph, basins), strict=True)))
    sums = np.zeros((count, COLUMNS))
    sums[:, SIZE] = np.bincount(basins.of_point, graph.counts)
    roots, joined_to, nodes = np.tile(np.arange(count, dtype=INDEX), (3, 1))
    components = Components(roots, joined_to, np.full(count, count, INDEX), nodes, sums)
    pairs, spans = np.empty((3, count - 1, 2), INDEX), np.zeros((2, 2 * count - 1), INDEX)
    heights, edges = np.empty(count - 1), np.zeros(count - 1, INDEX)
    splits = Splits._make([heights, edges, *pairs, np.empty((count - 1, 2, COLUMNS)), *spans])
    order = rising_order(borders.heights, job)
    own, heights, counts = (
        job.take(each, rising) for each in (basins.of_point, graph.heights, graph.counts)
    )
    _kruskal(borders, order, own, heights, counts, components, splits)
    return splits


def sum_by_node(splits: Splits, of_basins: Reals, of_splits: Reals | float = 0) -> Floats:
    """Add up some columns over the basins and the splits within each node."""
    sums = np.empty((len(splits.first), of_basins.shape[1]))
    sums[: len(of_basins)], sums[len(of_basins) :] = of_basins, of_splits
    _add_sides(splits.nodes, sums)
    return sums


def _across(graph: Graph, basins: Basins) -> Borders:
    """Return the links between different basins as borders."""
    links, of_point = graph.links, basins.of_point
    crossing = np.flatnonzero(of_point[links.points] != of_point[links.others])
    points = np.column_stack([links.points[crossing], links.others[crossing]]).astype(INDEX)
    ends = graph.heights[points]
    heights = np.maximum(np.maximum(ends[:, 0], ends[:, 1]), links.lengths[crossing])
    return Borders(of_point[points], points, heights, np.zeros(len(points), INDEX))


@kernel
def _add_sides(nodes: Integers, sums: Floats) -> None:
    for split in range(len(nodes)):
        node, one, other = len(nodes) + 1 + split, nodes[split, 0], nodes[split, 1]
        for column in range(sums.shape[1]):
            sums[node, column] += sums[one, column] + sums[other, column]


@kernel
def _kruskal(
    borders: Borders,
    order: Integers,
    basins: Integers,
    heights: Reals,
    counts: Reals,
    components: Components,
    splits: Splits,
) -> None:
    """Kruskal's algorithm, which also sums the points below each saddle."""
    made = below = 0
    total = len(components.roots)
    for basin in range(total):
        splits.last[basin] = 1  # Until the end, this holds each node's number of basins.
    for border in order:
        one, other = borders.basins[border, 0], borders.basins[border, 1]
        if find_root(components.roots, one) == find_root(components.roots, other):
            splits.edges[_when_joined(components, one, other)] += borders.edges[border]
            continue
        while below < len(heights) and heights[below] <= borders.heights[border]:
            component = find_root(components.roots, basins[below])
            components.sums[component, BELOW] += counts[below]
            components.sums[component, HEIGHT_BELOW] += counts[below] * heights[below]
            below += 1
        _join(borders, border, components, splits, made)
        made += 1
    for split in range(made - 1, -1, -1):
        start = splits.first[total + split]
        for side in range(2):
            node = splits.nodes[split, side]
            splits.first[node], start = start, start + splits.last[node]
            splits.last[node] = start


@inline
def _join(
    borders: Borders, border: int, components: Components, splits: Splits, split: int
) -> None:
    node = len(components.roots) + split
    splits.heights[split], splits.edges[split] = borders.heights[border], borders.edges[border]
    small = find_root(components.roots, borders.basins[border, 0])
    large = find_root(components.roots, borders.basins[border, 1])
    is_swapped = components.sums[large, SIZE] <= components.sums[small, SIZE]
    if is_swapped:
        large, small = small, large
    for side in range(2):
        component, end = large if side else small, side ^ is_swapped
        splits.basins[split, side] = borders.basins[border, end]
        splits.points[split, side] = borders.points[border, end]
        splits.nodes[split, side] = components.nodes[component]
        splits.last[node] += splits.last[components.nodes[component]]
        for column in range(COLUMNS):
            splits.sums[split, side, column] = components.sums[component, column]
    components.roots[small], components.joined_to[small], components.joined_at[small] = (
        large,
        large,
        split,
    )
    components.nodes[large] = node
    for column in range(COLUMNS):
        components.sums[large, column] += components.sums[small, column]


@inline
def _when_joined(components: Components, one: int, other: int) -> int:
    """Small sets join large ones, so each path is short, and its splits get later and later."""
    split = 0
    while one != other:
        if components.joined_at[one] > components.joined_at[other]:
            one, other = other, one
        split, one = components.joined_at[one], components.joined_to[one]
    return split
