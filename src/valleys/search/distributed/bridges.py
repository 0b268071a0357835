"""A round of Borůvka on the cluster: askers search their own chunk, and then visit the others."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from valleys.runtime.arrays import INDEX, Floats, Integers, Records
from valleys.runtime.scheduler import Future, Tasks
from valleys.search.distributed.chunk import Chunk, Layout
from valleys.search.forest import EDGE, Forest

# Where more than this share of all sites would leave home, one in so many goes first, and the
# edges that those find keep most of the others from having to go.
_CROWD, _SCOUTING = 0.02, 256


class Askers(NamedTuple):
    sites: Integers  # Numbered in the whole.
    component: Integers
    core: Floats
    best: Floats
    points: Any = None

    def take(self, some: Any) -> "Askers":
        return Askers(*(None if field is None else field[some] for field in self))


class Answer(NamedTuple):
    edges: Records
    sites: Integers
    floors: Floats  # No edge into the chunk that was searched costs less from those sites.


class Bridges:
    """The client's side, which keeps a site's floors at home and abroad apart."""

    def __init__(
        self,
        tasks: Tasks,
        chunks: Sequence[Future],
        layout: Layout,
        clearances: Floats,
        forest: Forest,
    ) -> None:
        self.tasks, self.chunks, self.layout, self.forest = tasks, chunks, layout, forest
        self.home_floor, self.away_floor = forest.floor.copy(), np.maximum(forest.floor, clearances)
        with tasks.running():
            self.cores = [tasks.submit(np.copy, core) for core in self._by_chunk(forest.core)]

    def __call__(self, askers: Integers) -> list[Records]:
        with self.tasks.running():
            edges = self._at_home(self._hopeful(askers, self.home_floor))
            leaving = self._hopeful(askers, self.away_floor)
            if len(leaving) > _CROWD * len(self.away_floor):
                edges += self._abroad(leaving[::_SCOUTING])
                leaving = self._hopeful(np.delete(leaving, np.s_[::_SCOUTING]), self.away_floor)
            edges += self._abroad(leaving)
        self.forest.floor[askers] = np.minimum(self.home_floor[askers], self.away_floor[askers])
        return edges

    def _by_chunk(self, values: Any) -> list[Any]:
        return np.split(values, self.layout.firsts[1:-1])

    def _hopeful(self, sites: Integers, floor: Floats) -> Integers:
        best = self.forest.best[self.forest.component[sites]]
        return sites[(self.forest.core[sites] < best) & (floor[sites] <= best)]

    def _groups(self, sites: Integers) -> dict[int, Askers]:
        """Sorted sites, by their chunks."""
        component = self.forest.component[sites]
        askers = Askers(sites, component, self.forest.core[sites], self.forest.best[component])
        bounds = np.searchsorted(sites, self.layout.firsts)
        return {
            number: askers.take(slice(bounds[number], bounds[number + 1]))
            for number in np.flatnonzero(np.diff(bounds)).tolist()
        }

    def _at_home(self, sites: Integers) -> list[Records]:
        answers = self._ask(_search_at_home, self._groups(sites))
        for answer in answers:
            self.home_floor[answer.sites] = np.maximum(self.home_floor[answer.sites], answer.floors)
        return [answer.edges for answer in answers]

    def _abroad(self, sites: Integers) -> list[Records]:
        parties = [
            self.tasks.submit(_plan_visits, self.chunks[number], self.layout, askers)
            for number, askers in self._groups(sites).items()
        ]
        plans = self.tasks.gather([self.tasks.submit(list, party) for party in parties])
        visitors = defaultdict(list)
        for party, hosts in zip(parties, plans, strict=True):
            for host in hosts:
                visitors[host].append(party)
        # A chunk that a site passes over is farther than the best edge that was known then.
        floors = self.forest.best[self.forest.component[sites]]
        answers = self._ask(_search_abroad, visitors)
        for answer in answers:
            np.minimum.at(floors, np.searchsorted(sites, answer.sites), answer.floors)
        self.away_floor[sites] = np.maximum(self.away_floor[sites], floors)
        return [answer.edges for answer in answers]

    def _ask(self, search: Any, askers_by_chunk: dict[int, Any]) -> list[Answer]:
        components, firsts = self._by_chunk(self.forest.component), self.layout.firsts.tolist()
        answers = self.tasks.gather(
            [
                self.tasks.submit(
                    search, self.chunks[at], firsts[at], components[at], self.cores[at], askers
                )
                for at, askers in askers_by_chunk.items()
            ]
        )
        for edges, _, _ in answers:
            np.minimum.at(self.forest.best, self.forest.component[edges["source"]], edges["cost"])
        return answers


def _search_at_home(
    chunk: Chunk, first: int, component: Integers, core: Floats, askers: Askers
) -> Answer:
    forest, sites = _local_forest(component, core, askers), askers.sites - first
    edges = _join(chunk.search.edge_finder(forest)(sites))
    edges["source"] += first
    edges["target"] += first
    return Answer(edges, askers.sites, forest.floor[sites])


def _plan_visits(chunk: Chunk, layout: Layout, askers: Askers) -> dict[int, Askers]:
    points = chunk.points(askers.sites - layout.firsts[chunk.number])
    askers = askers._replace(points=points)
    return {
        host: askers.take(near) for host, near in chunk.hosts(points, askers.best, layout).items()
    }


def _search_abroad(
    host: Chunk, first: int, component: Integers, core: Floats, parties: list[dict[int, Askers]]
) -> Answer:
    fields = zip(*(party[host.number] for party in parties), strict=True)
    guests = Askers(*map(np.concatenate, fields))
    forest = _local_forest(
        np.append(component, guests.component), np.append(core, guests.core), guests
    )
    edges = _join(host.guest_edges(guests.points, forest))
    edges["source"] = guests.sites[edges["source"] - len(core)]
    edges["target"] += first
    return Answer(edges, guests.sites, forest.floor[len(core) :])


def _local_forest(component: Integers, core: Floats, askers: Askers) -> Forest:
    # Components keep their names from the whole. Pages that are never touched cost nothing.
    best = np.zeros(component.max() + 1)
    best[askers.component] = askers.best
    # Arrays that came over the wire may be read-only, for which the kernels would compile anew.
    return Forest(component.astype(INDEX), core.copy(), core.copy(), best)


def _join(edges: list[Records]) -> Records:
    return np.concatenate([np.empty(0, EDGE), *edges])
