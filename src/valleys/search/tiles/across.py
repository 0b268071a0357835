"""Neighbours and edges across closed gaps, which a tree with the same sites finds.

Such distances differ only in digits that no float32 bound has. A tree's boxes have them all.
"""

import math
from copy import copy

import numpy as np

from valleys.runtime.arrays import Integers, Records
from valleys.search.gathering import join_neighbours
from valleys.search.interface import EdgeFinder, Neighbours, Search
from valleys.search.tiles.edges import TileEdges
from valleys.search.tiles.gaps import Gaps
from valleys.space.space import Space


def neighbours_across(
    tree: Search, near: Neighbours, count: int, radius: float, queries: range | Space
) -> Neighbours:
    """Replace the lists that hold too little."""
    is_short = near.radii == np.inf
    if not is_short.any():
        return near
    owners = near.owners[is_short]
    if isinstance(queries, range):
        far = tree.neighbours(count, radius, tree.space.take(tree.sites.rows[owners]))
    else:
        far = tree.neighbours(count, radius, queries.take(owners))
    far = far._replace(owners=owners[far.owners])
    found = join_neighbours([near.take(np.flatnonzero(~is_short)), far])
    return found.take(found.owners.argsort())


def edges_across(tree: Search, tiles: TileEdges, gaps: Gaps) -> EdgeFinder:
    """Look further and further, each time for the components that have no edge so far."""
    forest, step = tiles.forest, gaps.step
    in_tree = tree.edge_finder(forest)
    stages: list[tuple[EdgeFinder, float]] = [(tiles, gaps.reach), (in_tree, math.inf)]
    # An edge within a group would cost as much as a step if the core distance of an end did.
    if step and not ((forest.core >= step.start) & (forest.core <= step.reach)).any():
        over_step = copy(tiles)
        over_step.filter = tiles.filter.beyond(step.surplus)
        stages[1:1] = (in_tree, step.start), (over_step, step.reach)

    def find(queries: Integers) -> list[Records]:
        edges = []
        for find_within, reach in stages:
            roots = forest.component[queries]
            known = forest.best[roots]
            forest.best[roots] = np.minimum(known, reach)
            edges += find_within(queries)
            is_far = forest.best[roots] == reach
            forest.best[roots[is_far]] = known[is_far]
            if not len(queries := queries[is_far]):
                break
        return edges

    return find
