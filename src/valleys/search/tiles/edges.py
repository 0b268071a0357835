"""The cheapest edges between components, for Borůvka's rounds, from shortlists."""

from typing import Any

import numpy as np

from valleys.runtime.arrays import INDEX, Flags, Floats, Integers, Records
from valleys.runtime.job import Job
from valleys.search.forest import Forest, join_edges, offer_edges
from valleys.search.gathering import Tally
from valleys.search.tiles.bounds import Bounds
from valleys.search.tiles.filter import CandidateFilter
from valleys.search.tiles.shortlists import (
    ComponentMask,
    Shortlists,
    entries_below,
    make_shortlists,
    padded,
)

_BLOCK = 1 << 12
_FEW = 256  # So few queries search at once, since each pass ends in a partly empty panel.
_SCOUTS = 1024  # The most in the second pass. They are scattered, and so can skip few tiles.


class TileEdges:
    """Answers from the sites' shortlists while those reach far enough, and renews the others."""

    def __init__(
        self,
        filter: CandidateFilter,
        forest: Forest,
        budget: int,
        job: Job,
        lists: Shortlists | None = None,
        outside: Any = None,
    ) -> None:
        self.filter, self.forest, self.tally, self.job = filter, forest, Tally(budget), job
        self.lists = lists or make_shortlists(np.zeros(len(forest.core), np.float32), 32)
        # Where the queries' coordinates are. Outside points are numbered after the sites.
        self.vectors, self.rows = filter.vectors, filter.sites.rows
        if outside is not None:
            self.vectors = filter.vectors.like(outside)
            self.rows = np.append(self.rows, np.arange(len(outside), dtype=INDEX))

    def __call__(self, queries: Integers) -> list[Records]:
        edges, floor = self._search(queries), self.forest.floor
        if self.vectors is not self.filter.vectors:
            # Their lists are not kept, so what those show goes to the floors.
            floor[queries] = np.maximum(floor[queries], self._floors(queries))
        return edges

    def _search(self, queries: Integers) -> list[Records]:
        components = padded(self.forest.component)
        self.component_mask = ComponentMask(components, components)
        edges = self.job.map(
            lambda start, stop: self._offer(
                queries[start:stop], self.lists, queries[start:stop], self.component_mask
            ),
            len(queries),
            _BLOCK,
        )
        queries = queries[self._falls_short(queries, self.lists.cutoffs[queries])]
        # One query from each component goes first, and then a few more. The edges that they find
        # let the rest skip most of their tiles.
        is_first_pass = np.full(len(queries), len(queries) <= _FEW)
        is_first_pass[np.unique(components[queries], return_index=True)[1]] = True
        edges += self._look(queries[is_first_pass])
        rest = queries[~is_first_pass]
        some = slice(None, None, max(64, len(rest) // _SCOUTS))
        edges += self._look(rest[some])
        edges += self._look(np.delete(rest, some))
        return edges

    def _floors(self, queries: Integers) -> Floats:
        """After a search, a length that no edge out of the component is below, for each query."""
        least = self.lists.cutoffs[queries]
        starts, _, bounds = entries_below(self.lists, queries, least, self.component_mask)
        np.minimum.at(least, np.arange(len(queries)).repeat(np.diff(starts)), bounds)
        return self.filter.error_bound.distances(self.filter.vectors.transform.rule, least)

    def _look(self, queries: Integers) -> list[Records]:
        queries = queries[self._falls_short(queries, self.lists.cutoffs[queries])]
        return self.filter.widen(self._renew, queries, self.lists.room, self.job)

    def _best(self, sites: Integers) -> Floats:
        return self.forest.best[self.forest.component[sites]]

    def _falls_short(self, queries: Integers, cutoffs: Bounds) -> Flags:
        """Which queries may have an edge that matters beyond these cutoffs."""
        best = self._best(queries)
        return (self.forest.core[queries] < best) & (cutoffs < self.filter.cutoffs(best))

    def _renew(self, queries: Integers, room: int) -> tuple[Records, Integers]:
        filter, kept = self.filter, self.lists
        component_mask = self.component_mask._replace(
            of_lists=padded(self.forest.component[queries])
        )
        needed = filter.cutoffs(self._best(queries))
        lists = filter.shortlist(self.vectors, self.rows[queries], needed, room, component_mask)
        if lists.room == kept.room:
            for old, new in zip(kept, lists, strict=True):
                old[queries] = new[: len(queries)]
        edges = self._offer(queries, lists, np.arange(len(queries)), component_mask)
        return edges, queries[self._falls_short(queries, lists.cutoffs[: len(queries)])]

    def _offer(
        self, queries: Integers, lists: Shortlists, chosen: Integers, component_mask: ComponentMask
    ) -> Records:
        """Measure each component's most promising entries, and then those that can match them."""
        forest, filter = self.forest, self.filter
        starts, targets, bounds = entries_below(
            lists, chosen, filter.cutoffs(self._best(queries)), component_mask
        )
        sources = queries.repeat(np.diff(starts))
        cores = np.maximum(forest.core[sources], forest.core[targets])
        hopes = np.maximum(bounds, filter.cutoffs(cores))
        roots, numbers = np.unique(forest.component[sources], return_inverse=True)
        least = np.full(len(roots), np.inf, np.float32)
        np.minimum.at(least, numbers, hopes)
        is_first = hopes == least[numbers]
        first = self._measure(sources[is_first], targets[is_first])
        best = forest.best[roots][numbers]
        is_open = ~is_first & (cores < best) & (bounds < filter.cutoffs(best))
        return join_edges([first, self._measure(sources[is_open], targets[is_open])])

    def _measure(self, sources: Integers, targets: Integers) -> Records:
        lengths = self.vectors.distances(
            self.rows[sources], self.filter.vectors, self.rows[targets]
        )
        edges = offer_edges(self.forest, sources, targets, lengths)
        self.tally.add(len(edges))
        return edges
