"""A round of Borůvka on the cluster: sites search their own chunk, and then visit the others.

The components at the first round are the *seeds*. They only merge, so a chunk is told once which
seed each site has, and in each round only what has become of the seeds.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from valleys.runtime.arrays import INDEX, Floats, Integers, Records
from valleys.runtime.scheduler import Future, Tasks
from valleys.search.distributed.chunk import Chunk, Hosts
from valleys.search.distributed.residents import Queries, Residents, Round, Seeds, find_seeds
from valleys.search.forest import Forest, list_queries
from valleys.search.interface import Outside

_SCOUTING = 64  # One in so many queries is a scout.


class Party(NamedTuple):
    """The queries that leave one chunk."""

    queries: Queries
    points: Any
    hosts: Hosts
    floors: Floats


class Outline(NamedTuple):
    """What the client is told of a party."""

    floors: Floats  # By query, for the chunks that it passes over.
    visits: dict[int, int]  # How many go to each host.


class Journey(NamedTuple):
    """What the client knows of all the parties."""

    sites: Integers
    parties: list[Future]
    outlines: list[Outline]


class Answer(NamedTuple):
    edges: Records
    sites: Integers = np.empty(0, INDEX)  # Those that came from other chunks.
    floors: Floats = np.empty(0)  # No edge into the chunk that was searched costs less from them.


class RemoteEdges:
    """The client's side. It keeps the sites' floors abroad, and each chunk keeps those at home.

    Each picks its queries by its own floors, so those that the caller names are not needed.
    """

    def __init__(
        self,
        tasks: Tasks,
        chunks: Sequence[Future],
        atlases: Sequence[Any],
        firsts: Integers,
        forest: Forest,
        room: int,
    ) -> None:
        self.tasks, self.chunks, self.atlases, self.firsts = tasks, chunks, atlases, firsts.tolist()
        # For the remote queries that one task receives.
        self.room = int(np.clip(room, np.diff(firsts).max(), firsts[-1]))
        with tasks.running():
            self.seeds, clearances = [], []
            for at, (chunk, atlas) in enumerate(zip(chunks, atlases, strict=True)):
                own = slice(*self.firsts[at : at + 2])
                state = own.start, forest.component[own], forest.core[own], self.room
                self.seeds.append(tasks.submit(find_seeds, *state, place=at))
                clearances.append(tasks.submit(_clearances, chunk, atlas, place=at))
            self.roots = tasks.collect(attrgetter("roots"), self.seeds)
            floor = np.concatenate(tasks.gather(clearances))
        self.forest = forest._replace(floor=floor)

    def __call__(self, queries: Integers) -> list[Records]:
        with self.tasks.running():
            answers = self._ask(_search_at_home, [(at, []) for at in range(len(self.chunks))])
            journey = self._plan(list_queries(self.forest, 0, self.firsts[-1]))
            # Where there would be more visits than sites, the edges that a few scouts find keep
            # most of the others from having to go.
            if sum(sum(visits.values()) for _, visits in journey.outlines) > self.firsts[-1]:
                answers += self._abroad(self._plan(journey.sites[::_SCOUTING]))
                rest = list_queries(self.forest, 0, self.firsts[-1])
                journey = self._plan(np.setdiff1d(rest, journey.sites[::_SCOUTING], True))
            answers += self._abroad(journey)
        return [answer.edges for answer in answers]

    def _plan(self, sites: Integers) -> Journey:
        component, parties = self.forest.component[sites], []
        queries = Queries(sites, component, self.forest.core[sites], self.forest.best[component])
        bounds = np.searchsorted(sites, self.firsts)
        for at in np.flatnonzero(np.diff(bounds)).tolist():
            group = queries.take(slice(bounds[at], bounds[at + 1]))
            arguments = self.chunks[at], self.atlases[at], self.firsts[at], group
            parties.append(self.tasks.submit(_plan_visits, *arguments, place=at))
        return Journey(sites, parties, self.tasks.collect(_outline, parties))

    def _abroad(self, journey: Journey) -> list[Answer]:
        sites, floor = journey.sites, self.forest.floor
        floors = np.concatenate([np.empty(0), *(outline.floors for outline in journey.outlines)])
        answers = self._ask(_search_abroad, self._receptions(journey))
        for answer in answers:
            np.minimum.at(floors, np.searchsorted(sites, answer.sites), answer.floors)
        floor[sites] = np.maximum(floor[sites], floors)
        return answers

    def _receptions(self, journey: Journey) -> Iterator[tuple[int, list[Future]]]:
        """Yield each host with its parties, as many at once as it has room for."""
        crowds = [0] * len(self.chunks)
        waiting: dict[int, list[Future]] = defaultdict(list)
        for party, (floors, visits) in zip(journey.parties, journey.outlines, strict=True):
            for host in visits:
                if crowds[host] + len(floors) > self.room:
                    yield host, waiting.pop(host)
                    crowds[host] = 0
                waiting[host].append(party)
                crowds[host] += len(floors)
        yield from waiting.items()

    def _ask(self, search: Callable[..., Answer], calls: Iterable[tuple[int, Any]]) -> list[Answer]:
        futures, forest = [], self.forest
        for at, parties in calls:
            roots = forest.component[self.roots[at]]
            state = self.chunks[at], self.seeds[at], Round(roots, forest.best[roots])
            futures.append(self.tasks.submit(search, *state, parties, place=at))
        answers = self.tasks.gather(futures)
        for edges, _, _ in answers:
            np.minimum.at(forest.best, forest.component[edges["source"]], edges["cost"])
        return answers


def _clearances(chunk: Chunk, atlas: Any) -> Floats:
    return chunk.clearances(atlas)


def _residents(chunk: Chunk, seeds: Seeds) -> Residents:
    residents = chunk.residents
    if residents is None or residents.seeds is not seeds:
        residents = chunk.residents = Residents(chunk.search, seeds)
    return residents


def _search_at_home(chunk: Chunk, seeds: Seeds, now: Round, parties: list[Party]) -> Answer:
    return Answer(_residents(chunk, seeds).search(now))


def _plan_visits(chunk: Chunk, atlas: Any, first: int, queries: Queries) -> Party:
    points = chunk.points(queries.sites - first)
    hosts = chunk.hosts(atlas, points, queries.sites - first, queries.best)
    return Party(queries, points, hosts, chunk.beyond(atlas, queries.sites - first, queries.best))


def _outline(party: Party) -> Outline:
    return Outline(party.floors, {host: len(visit.queries) for host, visit in party.hosts.items()})


def _search_abroad(host: Chunk, seeds: Seeds, now: Round, parties: list[Party]) -> Answer:
    arrivals = []
    for party in parties:
        some, floors = party.hosts[host.number]
        arrivals.append((party.points[some], floors, *party.queries.take(some)))
    points, floors, *fields = map(np.concatenate, zip(*arrivals, strict=True))
    remote = Queries(*fields)
    edges, floors = _residents(host, seeds).receive(now, remote, Outside(points, floors))
    return Answer(edges, remote.sites, floors)
