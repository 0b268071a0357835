"""The cheapest edges between components, for Borůvka's rounds, from shortlists."""

import numpy as np

from valleys.runtime.arrays import Flags, Floats, Integers, Records
from valleys.runtime.job import Job
from valleys.runtime.kernel import kernel
from valleys.search.forest import EDGE, Forest, join_edges, offer_edge
from valleys.search.gathering import Tally
from valleys.search.tiles.gauge import Bounds
from valleys.search.tiles.shortlists import Fence, Shortlists, entries_below, padded
from valleys.search.tiles.sieve import Sieve

_BLOCK = 1 << 12
_FEW = 256  # So few askers are all scouts, since each look ends in a partly empty panel.


class Bridges:
    """Answers from the sites' shortlists while those reach far enough, and renews the others."""

    def __init__(
        self, sieve: Sieve, lists: Shortlists, forest: Forest, tally: Tally, job: Job
    ) -> None:
        self.sieve, self.lists, self.forest, self.tally, self.job = sieve, lists, forest, tally, job

    def __call__(self, askers: Integers) -> list[Records]:
        components = padded(self.forest.component)
        self.fence = Fence(components, components)
        edges = self.job.map(
            lambda start, stop: self._offer(
                askers[start:stop], self.lists, askers[start:stop], self.fence
            ),
            len(askers),
            _BLOCK,
        )
        askers = askers[self._falls_short(askers, self.lists.ceilings[askers])]
        # A scout from each component goes first, and then a few more. The edges that they find
        # let the rest skip most of their tiles.
        is_scout = np.full(len(askers), len(askers) <= _FEW)
        is_scout[np.unique(components[askers], return_index=True)[1]] = True
        edges += self._look(askers[is_scout])
        rest = askers[~is_scout]
        edges += self._look(rest[::64])
        self.sieve.expect(rest, self.sieve.ceilings(self._best(rest)), self.job)
        edges += self._look(np.delete(rest, slice(None, None, 64)))
        return edges

    def floors(self, askers: Integers) -> Floats:
        """After a call, a length that no edge out of the component is below, for each asker."""
        least = self.lists.ceilings[askers]
        starts, _, bounds = entries_below(self.lists, askers, least, self.fence)
        np.minimum.at(least, np.arange(len(askers)).repeat(np.diff(starts)), bounds)
        return self.sieve.gauge.distances(self.sieve.table.embedding.rule, least)

    def _look(self, askers: Integers) -> list[Records]:
        askers = askers[self._falls_short(askers, self.lists.ceilings[askers])]
        return self.sieve.widen(self._renew, askers, self.lists.room, self.job)

    def _best(self, sites: Integers) -> Floats:
        return self.forest.best[self.forest.component[sites]]

    def _falls_short(self, askers: Integers, ceilings: Bounds) -> Flags:
        """Which askers may have an edge that matters beyond these ceilings."""
        best = self._best(askers)
        return (self.forest.core[askers] < best) & (ceilings < self.sieve.ceilings(best))

    def _renew(self, askers: Integers, room: int) -> tuple[Records, Integers]:
        sieve, kept = self.sieve, self.lists
        fence = self.fence._replace(of_lists=padded(self.forest.component[askers]))
        needed = sieve.ceilings(self._best(askers))
        lists = sieve.shortlist(sieve.table, sieve.sites.rows[askers], needed, room, fence)
        if lists.room == kept.room:
            for old, new in zip(kept, lists, strict=True):
                old[askers] = new[: len(askers)]
        edges = self._offer(askers, lists, np.arange(len(askers)), fence)
        return edges, askers[self._falls_short(askers, lists.ceilings[: len(askers)])]

    def _offer(
        self, askers: Integers, lists: Shortlists, chosen: Integers, fence: Fence
    ) -> Records:
        """Measure each component's most promising entries, and then those that can match them."""
        forest, sieve = self.forest, self.sieve
        starts, targets, bounds = entries_below(
            lists, chosen, sieve.ceilings(self._best(askers)), fence
        )
        sources = askers.repeat(np.diff(starts))
        cores = np.maximum(forest.core[sources], forest.core[targets])
        hopes = np.maximum(bounds, sieve.ceilings(cores))
        roots, least = forest.component[sources], np.full(len(forest.core), np.inf, np.float32)
        np.minimum.at(least, roots, hopes)
        is_first = hopes == least[roots]
        first = self._measure(sources[is_first], targets[is_first])
        best = forest.best[roots]
        is_open = ~is_first & (cores < best) & (bounds < sieve.ceilings(best))
        return join_edges([first, self._measure(sources[is_open], targets[is_open])])

    def _measure(self, sources: Integers, targets: Integers) -> Records:
        table, rows = self.sieve.table, self.sieve.sites.rows
        lengths = table.distances(rows[sources], table, rows[targets])
        edges = offer_edges(self.forest, sources, targets, lengths)
        self.tally.add(len(edges))
        return edges


def offer_edges(forest: Forest, sources: Integers, targets: Integers, lengths: Floats) -> Records:
    """Those of some edges between components that are the cheapest yet, or long ones that tie."""
    out = np.empty(len(sources), EDGE)
    return out[: _offer_all(forest, sources, targets, lengths, out)]


@kernel
def _offer_all(
    forest: Forest, sources: Integers, targets: Integers, lengths: Floats, out: Records
) -> int:
    found = 0
    for pair in range(len(sources)):
        found = offer_edge(forest, sources[pair], targets[pair], lengths[pair], out, found)
    return found
