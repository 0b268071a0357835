"""A round of Borůvka on the cluster: queries search their own chunk, and then visit the others."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from valleys.runtime.arrays import INDEX, Floats, Integers, Records
from valleys.runtime.scheduler import Future, Tasks
from valleys.search.distributed.chunk import Chunk, Hosts
from valleys.search.forest import Forest, join_edges
from valleys.search.interface import Outside

_SCOUTING = 64  # One in so many queries is a scout.


class Queries(NamedTuple):
    sites: Integers  # Numbered in the whole.
    component: Integers
    core: Floats
    best: Floats

    def take(self, some: Any) -> "Queries":
        return Queries(*(field[some] for field in self))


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


class Residents(NamedTuple):
    """The state of the sites of the chunk that is searched."""

    first: int
    component: Integers


class Answer(NamedTuple):
    edges: Records
    sites: Integers
    floors: Floats  # No edge into the chunk that was searched costs less from those sites.


class RemoteEdges:
    """The client's side, which keeps a site's floors at home and abroad apart."""

    def __init__(
        self,
        tasks: Tasks,
        chunks: Sequence[Future],
        atlases: Sequence[Any],
        firsts: Integers,
        forest: Forest,
        room: int,
    ) -> None:
        self.room = max(
            room, np.diff(firsts).max()
        )  # For the remote queries that one task receives.
        self.tasks, self.chunks, self.atlases = tasks, chunks, atlases
        self.firsts, self.forest = firsts.tolist(), forest
        with tasks.running():
            self.cores = [
                tasks.submit(np.copy, core) for core in np.split(forest.core, firsts[1:-1])
            ]
            clearances = tasks.gather(
                [tasks.submit(_clearances, *both) for both in zip(chunks, atlases, strict=True)]
            )
        self.home_floor = forest.floor.copy()
        self.away_floor = np.maximum(forest.floor, np.concatenate(clearances))

    def __call__(self, queries: Integers) -> list[Records]:
        with self.tasks.running():
            edges = self._at_home(self._hopeful(queries, self.home_floor))
            journey = self._plan(queries)
            # Where there would be more visits than sites, the edges that a few scouts find keep
            # most of the others from having to go.
            if sum(sum(visits.values()) for _, visits in journey.outlines) > len(self.away_floor):
                edges += self._abroad(self._plan(journey.sites[::_SCOUTING]))
                journey = self._plan(np.delete(journey.sites, np.s_[::_SCOUTING]))
            edges += self._abroad(journey)
        self.forest.floor[queries] = np.minimum(self.home_floor[queries], self.away_floor[queries])
        return edges

    def _hopeful(self, sites: Integers, floor: Floats) -> Integers:
        best = self.forest.best[self.forest.component[sites]]
        return sites[(self.forest.core[sites] < best) & (floor[sites] <= best)]

    def _groups(self, sites: Integers) -> Iterator[tuple[int, Queries]]:
        """Sorted sites, by their chunks."""
        component = self.forest.component[sites]
        queries = Queries(sites, component, self.forest.core[sites], self.forest.best[component])
        bounds = np.searchsorted(sites, self.firsts)
        for at in np.flatnonzero(np.diff(bounds)).tolist():
            yield at, queries.take(slice(bounds[at], bounds[at + 1]))

    def _at_home(self, sites: Integers) -> list[Records]:
        answers = self._ask(_search_at_home, self._groups(sites))
        for answer in answers:
            self.home_floor[answer.sites] = np.maximum(self.home_floor[answer.sites], answer.floors)
        return [answer.edges for answer in answers]

    def _plan(self, queries: Integers) -> Journey:
        sites, submit = self._hopeful(queries, self.away_floor), self.tasks.submit
        parties = [
            submit(_plan_visits, self.chunks[at], self.atlases[at], self.firsts[at], group)
            for at, group in self._groups(sites)
        ]
        return Journey(
            sites, parties, self.tasks.gather([submit(_outline, each) for each in parties])
        )

    def _abroad(self, journey: Journey) -> list[Records]:
        sites = journey.sites
        floors = np.concatenate([np.empty(0), *(outline.floors for outline in journey.outlines)])
        answers = self._ask(_search_abroad, self._receptions(journey))
        for answer in answers:
            np.minimum.at(floors, np.searchsorted(sites, answer.sites), answer.floors)
        self.away_floor[sites] = np.maximum(self.away_floor[sites], floors)
        return [answer.edges for answer in answers]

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
        futures, component = [], self.forest.component
        for at, queries in calls:
            residents = Residents(self.firsts[at], component[self.firsts[at] : self.firsts[at + 1]])
            futures.append(
                self.tasks.submit(search, self.chunks[at], residents, self.cores[at], queries)
            )
        answers = self.tasks.gather(futures)
        for edges, _, _ in answers:
            np.minimum.at(self.forest.best, component[edges["source"]], edges["cost"])
        return answers


def _clearances(chunk: Chunk, atlas: Any) -> Floats:
    return chunk.clearances(atlas)


def _search_at_home(chunk: Chunk, residents: Residents, core: Floats, queries: Queries) -> Answer:
    forest, sites = (
        _local_forest(residents.component, core, queries),
        queries.sites - residents.first,
    )
    edges = join_edges(chunk.search.edge_finder(forest, once=True)(sites))
    edges["source"] += residents.first
    edges["target"] += residents.first
    return Answer(edges, queries.sites, forest.floor[sites])


def _plan_visits(chunk: Chunk, atlas: Any, first: int, queries: Queries) -> Party:
    points = chunk.points(queries.sites - first)
    hosts = chunk.hosts(atlas, points, queries.sites - first, queries.best)
    return Party(queries, points, hosts, chunk.beyond(atlas, queries.sites - first, queries.best))


def _outline(party: Party) -> Outline:
    return Outline(party.floors, {host: len(visit.queries) for host, visit in party.hosts.items()})


def _search_abroad(host: Chunk, residents: Residents, core: Floats, parties: list[Party]) -> Answer:
    arrivals = []
    for party in parties:
        some, floors = party.hosts[host.number]
        arrivals.append((party.points[some], floors, *party.queries.take(some)))
    points, floors, *fields = map(np.concatenate, zip(*arrivals, strict=True))
    remote = Queries(*fields)
    component = np.append(residents.component, remote.component)
    forest = _local_forest(component, np.append(core, remote.core), remote)
    find = host.search.edge_finder(forest, Outside(points, floors), once=True)
    edges = join_edges(find(np.arange(len(core), len(component), dtype=INDEX)))
    names = np.append(residents.first + np.arange(len(core), dtype=INDEX), remote.sites)
    edges["source"], edges["target"] = names[edges["source"]], names[edges["target"]]
    return Answer(edges, remote.sites, forest.floor[len(core) :])


def _local_forest(component: Integers, core: Floats, queries: Queries) -> Forest:
    """Name each component by one of its sites that are here."""
    # This spans the whole, but pages that are never touched cost nothing.
    roots, best = np.empty(component.max() + 1, INDEX), np.zeros(len(core))
    roots[component] = np.arange(len(core), dtype=INDEX)
    best[roots[queries.component]] = queries.best
    # An array that came over the wire may be read-only, for which the kernels would compile anew.
    return Forest(roots[component], core.copy(), core.copy(), best)
