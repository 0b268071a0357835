"""A round of Borůvka on the cluster: sites search their own chunk, and then visit the others.

The components at the first round are the *seeds*. They only merge, so a chunk is told once which
seed each site has, and in each round only what has become of the seeds.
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
from valleys.search.distributed.chunk import Chunk, Hosts
from valleys.search.distributed.residents import (
    Floors,
    Queries,
    Residents,
    Round,
    Seeds,
    find_seeds,
)
from valleys.search.forest import Forest, join_edges
from valleys.search.interface import Outside


class Answer(NamedTuple):
    edges: Records
    floors: Floors  # Of the sites that travel.


class Party(NamedTuple):
    """The queries that leave one chunk, and what its sites found at home."""

    queries: Queries
    points: Any
    hosts: Hosts
    at_home: Answer  # Its floors are for the chunks that each query passes over.


class RemoteEdges:
    """The client's side. The chunks pick their own queries, so the caller's are not needed."""

    def __init__(
        self,
        tasks: Tasks,
        chunks: Sequence[Future],
        atlases: Sequence[Any],
        firsts: Integers,
        forest: Forest,
        room: int,
    ) -> None:
        self.tasks, self.chunks, self.atlases, self.forest = tasks, chunks, atlases, forest
        # For the remote queries that one task receives.
        self.room = int(np.clip(room, np.diff(firsts).max(), firsts[-1]))
        self.spans = list(pairwise(firsts.tolist()))
        # What sites have learnt abroad is kept here, since a chunk that is spilled forgets it.
        self.floor, self.has_travelled = np.zeros(firsts[-1]), np.zeros(firsts[-1], bool)
        with tasks.running():
            self.seeds = []
            for at, (start, stop) in enumerate(self.spans):
                state = start, forest.component[start:stop], forest.core[start:stop], self.room
                self.seeds.append(tasks.submit(find_seeds, *state, place=at))
            self.roots = tasks.collect(attrgetter("roots"), self.seeds)

    def __call__(self, queries: Integers) -> list[Records]:
        with self.tasks.running():
            parties = [self._set_out(at) for at in range(len(self.chunks))]
            outlines = self.tasks.collect(_outline, parties)
            self._lower_best(at_home := [answer for answer, _ in outlines])
            receptions = self._receptions(parties, outlines)
            abroad = self.tasks.gather([self._submit(_search_abroad, *one) for one in receptions])
        self._lower_best(abroad)
        self._raise_floors(at_home, abroad)
        return [join_edges([answer.edges for answer in at_home + abroad])]

    def _set_out(self, at: int) -> Future:
        start, stop = self.spans[at]
        sites = (start + np.flatnonzero(self.has_travelled[start:stop])).astype(INDEX)
        return self._submit(_search_at_home, at, self.atlases[at], Floors(sites, self.floor[sites]))

    def _submit(self, search: Callable[..., Any], at: int, *arguments: Any) -> Future:
        roots = self.forest.component[self.roots[at]]
        state = self.chunks[at], self.seeds[at], Round(roots, self.forest.best[roots])
        return self.tasks.submit(search, *state, *arguments, place=at)

    def _receptions(
        self, parties: list[Future], outlines: list[tuple[Answer, list[int]]]
    ) -> Iterator[tuple[int, list[tuple[Future, Floats]]]]:
        """Yield each host with as many parties as it has room for, and their best costs by now."""
        crowds = [0] * len(self.chunks)
        waiting: dict[int, list[tuple[Future, Floats]]] = defaultdict(list)
        for party, (answer, hosts) in zip(parties, outlines, strict=True):
            sites = answer.floors.sites
            best = self.forest.best[self.forest.component[sites]]
            for host in hosts:
                if crowds[host] + len(sites) > self.room:
                    yield host, waiting.pop(host)
                    crowds[host] = 0
                waiting[host].append((party, best))
                crowds[host] += len(sites)
        yield from waiting.items()

    def _lower_best(self, answers: Sequence[Answer]) -> None:
        for edges, _ in answers:
            np.minimum.at(self.forest.best, self.forest.component[edges["source"]], edges["cost"])

    def _raise_floors(self, at_home: list[Answer], abroad: list[Answer]) -> None:
        """A floor abroad is the least of those in all the other chunks."""
        sites, costs = map(np.concatenate, zip(*(floors for _, floors in at_home), strict=True))
        for _, (visitors, found) in abroad:
            np.minimum.at(costs, sites.searchsorted(visitors), found)
        self.floor[sites], self.has_travelled[sites] = np.maximum(self.floor[sites], costs), True


def _residents(chunk: Chunk, seeds: Seeds) -> Residents:
    residents = chunk.residents
    if residents is None or residents.seeds is not seeds:
        residents = chunk.residents = Residents(chunk.search, seeds)
    return residents


def _search_at_home(chunk: Chunk, seeds: Seeds, now: Round, atlas: Any, floors: Floors) -> Party:
    edges, queries, best = _residents(chunk, seeds).search(
        now, floors, partial(chunk.clearances, atlas)
    )
    sites = queries.sites - seeds.first
    points, passed = chunk.points(sites), Floors(queries.sites, chunk.beyond(atlas, sites, best))
    return Party(queries, points, chunk.hosts(atlas, points, sites, best), Answer(edges, passed))


def _outline(party: Party) -> tuple[Answer, list[int]]:
    return party.at_home, list(party.hosts)


def _search_abroad(
    host: Chunk, seeds: Seeds, now: Round, parties: list[tuple[Party, Floats]]
) -> Answer:
    arrivals = []
    for party, best in parties:
        some, floors = party.hosts[host.number]
        arrivals.append([field[some] for field in (party.points, best, *party.queries)] + [floors])
    points, best, *fields, floors = map(np.concatenate, zip(*arrivals, strict=True))
    remote = Queries(*fields)
    return Answer(*_residents(host, seeds).receive(now, remote, best, Outside(points, floors)))
