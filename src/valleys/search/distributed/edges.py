"""A round of Borůvka on the cluster: sites search their own chunk, and then the others.

Components only merge, so a chunk is told once which *initial component* each site has, and in each
round only what has become of those.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from valleys.runtime.arrays import INDEX, Floats, Integers, Records
from valleys.runtime.scheduler import Future, Tasks
from valleys.search.distributed.chunk import Chunk, Requests
from valleys.search.distributed.local_forest import (
    Floors,
    InitialComponents,
    LocalForest,
    Queries,
    Round,
    find_initial,
)
from valleys.search.forest import Forest, join_edges


class Answer(NamedTuple):
    edges: Records
    floors: Floors  # Of the sites that search other chunks.


class QueryBatch(NamedTuple):
    """The queries that one chunk sends to others, and what its sites found in it."""

    queries: Queries
    points: Any
    requests: Requests
    local_answer: Answer  # Its floors are for the chunks that each query passes over.


class RemoteEdges:
    """The client's side. The chunks pick their own queries, so the caller's are not needed."""

    def __init__(
        self,
        tasks: Tasks,
        chunks: Sequence[Future],
        indexes: Sequence[Any],
        firsts: Integers,
        forest: Forest,
        room: int,
    ) -> None:
        self.tasks, self.chunks, self.indexes, self.forest = tasks, chunks, indexes, forest
        # For the remote queries that one task receives.
        self.room = int(np.clip(room, np.diff(firsts).max(), firsts[-1]))
        self.spans = list(pairwise(firsts.tolist()))
        # The floors for other chunks are kept here, since a chunk that is spilled loses them.
        self.floor, self.has_floor = np.zeros(firsts[-1]), np.zeros(firsts[-1], bool)
        with tasks.running():
            self.initial = []
            for at, (start, stop) in enumerate(self.spans):
                state = start, forest.component[start:stop], forest.core[start:stop], self.room
                self.initial.append(tasks.submit(find_initial, *state, place=at))
            self.roots = tasks.collect(attrgetter("roots"), self.initial)

    def __call__(self, queries: Integers) -> list[Records]:
        with self.tasks.running():
            batches = [self._start_local(at) for at in range(len(self.chunks))]
            summaries = self.tasks.collect(_summary, batches)
            self._lower_best(local := [answer for answer, _ in summaries])
            groups = self._group_by_chunk(batches, summaries)
            remote = self.tasks.gather([self._submit(_search_remote, *one) for one in groups])
        self._lower_best(remote)
        self._raise_floors(local, remote)
        return [join_edges([answer.edges for answer in local + remote])]

    def _start_local(self, at: int) -> Future:
        start, stop = self.spans[at]
        sites = (start + np.flatnonzero(self.has_floor[start:stop])).astype(INDEX)
        return self._submit(_search_local, at, self.indexes[at], Floors(sites, self.floor[sites]))

    def _submit(self, search: Callable[..., Any], at: int, *arguments: Any) -> Future:
        roots = self.forest.component[self.roots[at]]
        state = self.chunks[at], self.initial[at], Round(roots, self.forest.best[roots])
        return self.tasks.submit(search, *state, *arguments, place=at)

    def _group_by_chunk(
        self, batches: list[Future], summaries: list[tuple[Answer, list[int]]]
    ) -> Iterator[tuple[int, list[tuple[Future, Floats]]]]:
        """Yield each chunk with as many batches as it has room for, and their best costs."""
        loads = [0] * len(self.chunks)
        waiting: dict[int, list[tuple[Future, Floats]]] = defaultdict(list)
        for batch, (answer, requests) in zip(batches, summaries, strict=True):
            sites = answer.floors.sites
            best = self.forest.best[self.forest.component[sites]]
            for remote in requests:
                if loads[remote] + len(sites) > self.room:
                    yield remote, waiting.pop(remote)
                    loads[remote] = 0
                waiting[remote].append((batch, best))
                loads[remote] += len(sites)
        yield from waiting.items()

    def _lower_best(self, answers: Sequence[Answer]) -> None:
        for edges, _ in answers:
            np.minimum.at(self.forest.best, self.forest.component[edges["source"]], edges["cost"])

    def _raise_floors(self, local: list[Answer], remote: list[Answer]) -> None:
        """A site's floor is the least of those for all the other chunks."""
        sites, costs = map(np.concatenate, zip(*(floors for _, floors in local), strict=True))
        for _, (queries, found) in remote:
            np.minimum.at(costs, sites.searchsorted(queries), found)
        self.floor[sites], self.has_floor[sites] = np.maximum(self.floor[sites], costs), True


def _local_forest(chunk: Chunk, initial: InitialComponents) -> LocalForest:
    local_forest = chunk.local_forest
    if local_forest is None or local_forest.initial is not initial:
        local_forest = chunk.local_forest = LocalForest(chunk.search, initial)
    return local_forest


def _search_local(
    chunk: Chunk, initial: InitialComponents, now: Round, index: Any, floors: Floors
) -> QueryBatch:
    edges, queries, best = _local_forest(chunk, initial).search(
        now, floors, partial(chunk.clearances, index)
    )
    sites = queries.sites - initial.first
    points, passed = chunk.points(sites), Floors(queries.sites, chunk.beyond(index, sites, best))
    return QueryBatch(
        queries, points, chunk.requests(index, points, sites, best), Answer(edges, passed)
    )


def _summary(batch: QueryBatch) -> tuple[Answer, list[int]]:
    return batch.local_answer, list(batch.requests)


def _search_remote(
    chunk: Chunk, initial: InitialComponents, now: Round, batches: list[tuple[QueryBatch, Floats]]
) -> Answer:
    received = []
    for batch, best in batches:
        some, floors = batch.requests[chunk.number]
        received.append([field[some] for field in (batch.points, best, *batch.queries)] + [floors])
    points, best, *fields, floors = map(np.concatenate, zip(*received, strict=True))
    finder = partial(chunk.edge_finder, points=points, floors=floors)
    return Answer(*_local_forest(chunk, initial).receive(now, Queries(*fields), best, finder))
