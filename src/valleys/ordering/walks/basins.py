"""Basins: the parts of the graph that the walk, once it is inside, finishes before it leaves.

A *basin* is a connected component of the edges whose mutual reachability is below some *level*. The
walk enters it at no less than that level, so nothing else that it has reached costs less. Here the
basins are the largest clusters of single linkage that stay below a given size.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from valleys.ordering.walks.graph import Graph
from valleys.ordering.walks.incoming import Borders
from valleys.runtime.arrays import INDEX, Floats, Integers, Records
from valleys.runtime.atomic import fetch_add
from valleys.runtime.disjoint import find_root, unite
from valleys.runtime.job import Job
from valleys.runtime.kernel import inline, kernel
from valleys.runtime.simd import smaller, where
from valleys.search.boruvka import SpanningForest
from valleys.search.forest import EDGE, join_edges

_LARGEST_SHARE = 1 / 10  # Of the sites: a thread's longest piece of the walk.
_LEAST_SIZE = 16  # Handing over a smaller basin takes longer than walking it.
_BLOCK = 1 << 14


class Basins(NamedTuple):
    """By basin. Number 0 stands for the sites that are in none."""

    of_sites: Integers
    levels: Floats
    rows: Integers  # How many it has.
    starts: Integers
    exits: Records  # The edges out that the walk may take, from ``starts[basin]`` to the next's.


def cut_forest(forest: SpanningForest) -> tuple[Integers, Floats]:
    """Return the basin of each of the forest's first components, and the level of each basin."""
    edges, count = join_edges(forest.edges), len(forest.sizes)
    ends = forest.components[[edges["source"], edges["target"]]].T
    # Equal costs may come in any order: the levels change, but not the walk.
    order = edges["cost"].argsort()
    ends, costs = ends.take(order, axis=0), edges["cost"].take(order)
    parents, levels = np.arange(count), np.full(count, np.inf)
    most = int(_LARGEST_SHARE * len(forest.components))
    _find_levels(ends, costs, most, parents, forest.sizes.copy(), levels)
    is_root = (parents == np.arange(count)) & (levels > 0)
    return (is_root.cumsum() * is_root)[parents], np.append(0, levels[is_root])


def find_basins(
    graph: Graph,
    borders: Borders,
    copies: Integers,
    components: Integers,
    cut: tuple[Integers, Floats],
    job: Job,
) -> Basins:
    """Put the sites into the basins of ``cut_forest``. Their numbers overwrite the components."""
    (numbers, levels), count = cut, len(components)
    job.map(partial(_assign, graph.near.radii, numbers, levels, components), count, 4 * _BLOCK)
    # Counting two places ahead lets the starts serve as the cursors for filling.
    rows, starts = np.zeros(len(levels), np.int64), np.zeros(len(levels) + 2, np.int64)
    basins = Basins(components, levels, rows, starts, np.empty(0, EDGE))
    exit_counts = np.empty(count, INDEX)
    job.map(partial(_count_exits, graph, borders, copies, basins, exit_counts), count, _BLOCK)
    basins = basins._replace(exits=np.empty(np.cumsum(starts, out=starts)[-1], EDGE))
    job.map(partial(_file_exits, graph, borders, basins, exit_counts), count, _BLOCK)
    return basins


@kernel
def _find_levels(
    ends: Integers, costs: Floats, most: int, parents: Integers, sizes: Integers, levels: Floats
) -> None:
    """Kruskal's algorithm, in which a cluster stops at the edge that would make it too large."""
    for edge in range(len(costs)):
        one, other = find_root(parents, ends[edge, 0]), find_root(parents, ends[edge, 1])
        size, cost = sizes[one] + sizes[other], costs[edge]
        if one == other:
            continue
        if size <= most and smaller(levels[one], levels[other]) == math.inf:
            sizes[unite(parents, one, other)] = size
        else:
            levels[one], levels[other] = smaller(levels[one], cost), smaller(levels[other], cost)
    # Parents have lower numbers than their children.
    for item in range(len(parents)):
        own = where(sizes[item] >= _LEAST_SIZE, levels[item], 0.0)
        levels[item] = where(parents[item] == item, own, levels[parents[item]])
        parents[item] = item
    # An edge that ties with the level is not below it, so the clusters are joined again without.
    for edge in range(len(costs)):
        if costs[edge] < levels[ends[edge, 0]]:
            unite(parents, ends[edge, 0], ends[edge, 1])
    for item in range(len(parents)):
        parents[item] = parents[parents[item]]


@kernel
def _assign(
    cores: Floats, numbers: Integers, levels: Floats, components: Integers, start: int, stop: int
) -> None:
    for site in range(start, stop):
        basin = numbers[components[site]]
        components[site] = where(cores[site] < levels[basin], basin, 0)


@kernel
def _count_exits(
    graph: Graph,
    borders: Borders,
    copies: Integers,
    basins: Basins,
    counts: Integers,
    start: int,
    stop: int,
) -> None:
    of_sites, rows, exits = basins.of_sites, 0, 0
    for site in range(start, stop):
        basin = of_sites[site]
        own = _list_exits(graph, borders, basins, site, 0) if basin else 0
        counts[site], rows, exits = own, rows + copies[site], exits + own
        if site + 1 == stop or of_sites[site + 1] != basin:
            if basin:
                fetch_add(basins.rows, basin, rows)
                fetch_add(basins.starts, basin + 2, exits)
            rows = exits = 0


@kernel
def _file_exits(
    graph: Graph, borders: Borders, basins: Basins, counts: Integers, start: int, stop: int
) -> None:
    for site in range(start, stop):
        if counts[site]:
            slot = fetch_add(basins.starts, basins.of_sites[site] + 1, counts[site])
            _list_exits(graph, borders, basins, site, slot)


@inline
def _list_exits(graph: Graph, borders: Borders, basins: Basins, site: int, slot: int) -> int:
    """Advance a slot for each of a site's exits, and write them there if there is room."""
    near, far, basin = graph.near, graph.far, basins.of_sites[site]
    for edge in range(near.starts[site], near.starts[site + 1]):
        if basins.of_sites[near.sites[edge]] != basin:
            slot += _file_exit(borders, basins, slot, site, near.sites[edge], near.radii[site])
    for edge in range(far.starts[site], far.starts[site + 1]):
        if basins.of_sites[far.targets[edge]] != basin:
            slot += _file_exit(borders, basins, slot, site, far.targets[edge], far.costs[edge])
    return slot


@inline
def _file_exit(
    borders: Borders, basins: Basins, slot: int, source: int, target: int, cost: float
) -> bool:
    """Most edges out are no exits, since the same basin has the target's cheaper border edge."""
    of_sites = basins.of_sites
    if cost > borders.costs[target] and of_sites[borders.sources[target]] == of_sites[source]:
        return False
    if len(basins.exits):
        edge = basins.exits[slot]
        edge.source, edge.target, edge.cost = source, target, cost
    return True
