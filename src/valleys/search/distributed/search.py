"""The client's side of the search on Dask: dealing the points out, and putting answers together."""

from operator import attrgetter
from typing import Any

import numpy as np

from valleys.runtime.arrays import INDEX, Floats, Integers
from valleys.runtime.job import Job
from valleys.runtime.scheduler import Future, Tasks
from valleys.search.distributed import cells, lists
from valleys.search.distributed.bridges import Bridges
from valleys.search.distributed.cells import Box
from valleys.search.distributed.chunk import Census, Chunk, Division, Layout
from valleys.search.forest import Forest
from valleys.search.interface import (
    EdgeFinder,
    Neighbours,
    SpanningSearch,
    Tally,
    TooManyEdges,
    join_neighbours,
)
from valleys.space.embedding import Embedding
from valleys.space.sites import Sites
from valleys.space.space import Space

_CHUNK_ROWS = 400_000
_SAMPLE_PER_CHUNK = 256  # Evens the chunks to within about a tenth.


class DaskSearch(SpanningSearch):
    """Sites are numbered chunk by chunk. The client holds a few numbers for each, and no points."""

    def __init__(self, space: Space, embedding: Embedding, job: Job) -> None:
        self.space, self.job, self.tasks = space, job, Tasks(job)
        with self.tasks.running():
            wanted = max(2 * self.tasks.threads, -(-len(space) // _CHUNK_ROWS))
            sample = _sample(space, wanted * _SAMPLE_PER_CHUNK)
            coordinates = np.unique(embedding.coordinates(sample), axis=0)
            self.division = Division(embedding, cells.choose_cuts(coordinates, wanted))
            everywhere = np.full(coordinates.shape[1], np.inf)
            self.chunks = self._deal(
                cells.walls_of_cells(self.division.cut, Box(-everywhere, everywhere))
            )
            censuses = self._gather_field("census", self.chunks, "Partitioning")
        self.sites = _join_sites(censuses, len(space))
        self.clearances = np.concatenate([census.clearances for census in censuses])
        self.layout = Layout(
            np.cumsum([0, *(census.sites.size for census in censuses)]),
            Box(*map(np.stack, zip(*(census.box for census in censuses), strict=True))),
        )

    def _deal(self, walls: list[Box]) -> list[Future]:
        """Move the rows from the user's blocks into our chunks, from worker to worker."""
        from dask import delayed

        points, weights = self.space.points, self.space.weights
        split = delayed(self.division.split, nout=len(walls))
        firsts = np.cumsum([0, *points.chunks[0]]).tolist()
        pieces = [
            split(block, first, None if weights is None else weights[first:stop])
            for block, first, stop in zip(
                points.to_delayed().ravel(), firsts, firsts[1:], strict=False
            )
        ]
        assemble = delayed(self.division.assemble)
        return self.tasks.start(
            [assemble(at, box, [parts[at] for parts in pieces]) for at, box in enumerate(walls)]
        )

    def _gather_field(self, name: str, futures: list[Future], title: str) -> list[Any]:
        parts = [self.tasks.submit(attrgetter(name), future) for future in futures]
        return self.tasks.gather(parts, title)

    def find_neighbours(
        self, count: int, radius: float, queries: range | Space, lean: bool
    ) -> Neighbours:
        question = lists.Question(count, radius, self.edge_budget(count))
        tally = Tally(question.budget, len(queries) * self.expected_length(count))
        with self.tasks.running():
            owners, groups = self._group(queries)
            parts = self._gather_field("lists", self._search(question, groups), "Neighbours")
        tally.add(sum(len(part.sites) for part in parts))
        return join_neighbours(parts)._replace(owners=owners)

    def _group(self, queries: range | Space) -> tuple[Integers, dict[int, Any]]:
        """The queries in the order of their answers, and their points by home chunk.

        None stands for all of a chunk's own sites.
        """
        if isinstance(queries, Space):
            rows = self.division.sort(queries.points)
            groups = {at: queries.points[some] for at, some in enumerate(rows) if len(some)}
            return np.concatenate(rows), groups
        groups, firsts = {}, self.layout.firsts
        for at, chunk in enumerate(self.chunks):
            start, stop = np.clip([queries.start, queries.stop], *firsts[at : at + 2]) - firsts[at]
            if stop - start == firsts[at + 1] - firsts[at]:
                groups[at] = None
            elif start < stop:
                groups[at] = self.tasks.submit(Chunk.points, chunk, slice(start, stop))
        return self.all_sites[queries.start : queries.stop], groups

    def _search(self, question: lists.Question, groups: dict[int, Any]) -> list[Future]:
        """Start the tasks that end in each group's lists."""

        def submit(task: Any, at: int, *arguments: Any) -> Future:
            return self.tasks.submit(task, self.chunks[at], self.layout, question, *arguments)

        homes = [submit(lists.at_home, at, points) for at, points in groups.items()]
        visits = [
            submit(lists.plan_visits, at, points, home)
            for (at, points), home in zip(groups.items(), homes, strict=True)
        ]
        plans = self.tasks.gather([self.tasks.submit(list, each) for each in visits], "Neighbours")
        return [
            self.tasks.submit(
                lists.merge, question, [home, *(submit(lists.abroad, at, each) for at in hosts)]
            )
            for home, each, hosts in zip(homes, visits, plans, strict=True)
        ]

    def edge_finder(self, forest: Forest) -> EdgeFinder:
        return Bridges(self.tasks, self.chunks, self.layout, self.clearances, forest)

    def edges_from(self, site: int) -> tuple[Integers, Floats]:
        # Only the walk without stored edges asks, and it would cross the network at every step.
        raise TooManyEdges


def _sample(space: Space, size: int) -> Any:
    rows = np.random.default_rng(0).choice(len(space), min(size, len(space)), replace=False)
    return space.points[np.sort(rows)].compute()


def _join_sites(censuses: list[Census], count: int) -> Sites:
    next_row = np.full(count, -1, INDEX)
    for rows, sites, _, _ in censuses:
        has_next = sites.next_row >= 0
        next_row[rows[has_next]] = rows[sites.next_row[has_next]]
    return Sites(
        np.concatenate([census.rows[census.sites.rows] for census in censuses]),
        np.concatenate([census.sites.copies for census in censuses]),
        np.concatenate([census.sites.units for census in censuses]),
        next_row,
    )
