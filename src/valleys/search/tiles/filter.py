"""What the search asks of dense and of sparse rows alike."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from copy import copy
from typing import Any, TypeVar

import numpy as np

from valleys.runtime.arrays import Floats, Integers
from valleys.runtime.job import Job
from valleys.search.interface import Search
from valleys.search.tiles.bounds import Bounds, ErrorBound
from valleys.search.tiles.gaps import Gaps
from valleys.search.tiles.shortlists import NO_MASK, PANEL, ComponentMask, Shortlists
from valleys.space.pairs import Vectors
from valleys.space.sites import Sites

Result = TypeVar("Result")

# The multiplications in one block of work: a twentieth of a second or so.
BLOCK_WORK = 1 << 33
# With fewer, the Python around them takes longer, and threads only wait for each other.
_LEAST_WORK = 1 << 29
# An exact distance costs as much as this many bounds.
_EXACT_COST = 32
_BLOCK_ENTRIES = 1 << 18


class CandidateFilter(ABC):
    """Fills shortlists by bounding the distance from each query to every site."""

    vectors: Vectors
    sites: Sites
    error_bound: ErrorBound
    cost: int  # Of one bound, in multiplications.
    block_work = BLOCK_WORK
    gaps: Gaps | None = None  # Beyond their reach, the bounds may fall far short.
    tree: Search | None = None  # It has the same sites, and finds those longer distances.
    _surplus = 0.0

    @abstractmethod
    def shortlist(
        self,
        vectors: Any,
        rows: Integers,
        cutoffs: Bounds,
        room: int,
        component_mask: ComponentMask = NO_MASK,
    ) -> Shortlists:
        """Make the shortlists of some rows. With a mask, the cutoffs may come out higher."""

    @abstractmethod
    def shortlist_all(self, cutoffs: Bounds, room: int, job: Job) -> Shortlists:
        """Make the shortlists of all the sites."""

    def query_order(self, vectors: Any, rows: Integers, job: Job) -> Integers:
        """Outside rows in the order in which the most tiles can be skipped."""
        return rows

    def beyond(self, surplus: float) -> "CandidateFilter":
        """This filter for pairs whose reduced distances exceed the closed ones by so much."""
        shifted = copy(self)
        shifted._surplus = surplus
        return shifted

    def cutoffs(self, distances: Floats) -> Bounds:
        return self.error_bound.cutoffs(self.vectors.transform.rule, distances, self._surplus)

    def block(self, room: int, is_sifted: bool = False) -> int:
        """The most queries that make a block of work."""
        most = min(BLOCK_WORK // (self.cost * _EXACT_COST * room), _BLOCK_ENTRIES // room)
        if not is_sifted:
            most = min(most, max(PANEL, self.block_work // (self.cost * self.sites.size)))
        return max(1, most if most < PANEL else most - most % PANEL)

    def least_block(self, sites: int) -> int:
        """The fewest queries worth a block, if each is bounded against so many sites."""
        return max(PANEL, _LEAST_WORK // (self.cost * sites))

    def widen(
        self,
        attempt: Callable[[Integers, int], tuple[Result, Integers]],
        queries: Integers,
        room: int,
        job: Job,
        title: str = "",
    ) -> list[Result]:
        """Run ``attempt(queries, room)``, and again with more room on those that it hands back.

        Each batch is finished before the next, so that masses of ties are found out early.
        """

        def finish(batch: Integers) -> list[Result]:
            outcomes = job.map(
                lambda start, stop: attempt(batch[start:stop], room),
                len(batch),
                self.block(room),
                # A large batch has whole blocks enough, and most of its tiles may be skipped.
                least=max(self.least_block(self.sites.size), len(batch) // (2 * job.threads)),
            )
            results, left = zip(*outcomes, strict=True)
            return [*results, *self.widen(attempt, np.concatenate(left), 8 * room, job)]

        # A list with room for all the sites never fills.
        room = min(room, self.sites.size + 1)
        step, results = 4 * job.threads * self.block(room), []
        with job.stage(title, len(queries)) as advance:
            for start in range(0, len(queries), step):
                results += finish(queries[start : start + step])
                advance(min(step, len(queries) - start))
        return results
