"""Neighbours and edges across closed gaps, which a tree finds.

Such distances differ only in digits that no float32 bound has. A tree's boxes have them all.
"""

from functools import cached_property

import numpy as np

from valleys.runtime.arrays import INDEX, Integers, Records
from valleys.search.forest import Forest
from valleys.search.gathering import join_neighbours
from valleys.search.interface import EdgeFinder, Neighbours, SiteSet
from valleys.search.tree.search import TreeSearch
from valleys.space.space import Space


class Across:
    """Completes the answers that the tiles give up to ``reach``."""

    def __init__(self, tiles: SiteSet, reach: float) -> None:
        self.space, self.sites, self.reach = tiles.space, tiles.sites, reach
        self.tree = TreeSearch(tiles.space, tiles.job)

    @cached_property
    def _in_tiles(self) -> Integers:
        """The tiles' number for each of the tree's sites."""
        return self.sites.of_rows()[self.tree.sites.rows]

    def neighbours(
        self, near: Neighbours, count: int, radius: float, queries: range | Space
    ) -> Neighbours:
        """Replace the lists that hold too little."""
        is_short = near.radii == np.inf
        if not is_short.any():
            return near
        owners = near.owners[is_short]
        is_own = isinstance(queries, range)
        source = self.space if isinstance(queries, range) else queries
        far = self.tree.neighbours(
            count, radius, source.take(self.sites.rows[owners] if is_own else owners)
        )
        far = far._replace(owners=owners[far.owners], sites=self._in_tiles[far.sites])
        found = join_neighbours([near.take(np.flatnonzero(~is_short)), far])
        return found.take(found.owners.argsort())

    def edge_finder(self, find_near: EdgeFinder, forest: Forest) -> EdgeFinder:
        """Ask the tree for the components that have no edge within reach."""
        in_tiles, in_tree = self._in_tiles, self._in_tiles.argsort().astype(INDEX)
        # The components keep their names, so both forests share ``best``.
        own = Forest(
            forest.component[in_tiles], forest.core[in_tiles], forest.floor[in_tiles], forest.best
        )
        find_far = self.tree.edge_finder(own)

        def find(queries: Integers) -> list[Records]:
            roots = forest.component[queries]
            known = forest.best[roots]
            forest.best[roots] = np.minimum(known, self.reach)
            near = find_near(queries)
            is_far = forest.best[roots] == self.reach
            forest.best[roots[is_far]] = known[is_far]
            if not is_far.any():
                return near
            own.component[:] = forest.component[in_tiles]
            far = find_far(np.sort(in_tree[queries[is_far]]))
            forest.floor[in_tiles] = own.floor
            for edges in far:
                for end in ("source", "target"):
                    edges[end] = in_tiles[edges[end]]
            return near + far

        return find
