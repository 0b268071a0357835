"""The client's side of the search on Dask: dealing the points out, and putting answers together."""

import math
from abc import abstractmethod
from functools import partial
from itertools import combinations, pairwise
from operator import attrgetter
from typing import Any, ClassVar

import numpy as np

from valleys.runtime.arrays import INDEX, Floats, Integers, Records
from valleys.runtime.job import Job
from valleys.runtime.scheduler import Future, Tasks
from valleys.search.costs import Survey
from valleys.search.distributed import lists
from valleys.search.distributed.boxes import Box
from valleys.search.distributed.chunk import Chunk, Division
from valleys.search.distributed.edges import RemoteEdges
from valleys.search.distributed.lists import Question
from valleys.search.distributed.pairs import RunTiles
from valleys.search.distributed.regions import Region, Regions
from valleys.search.distributed.runs import MOST_PIVOTS, Run, Runs
from valleys.search.forest import EDGE, Forest, join_edges, offer_edges
from valleys.search.gathering import Tally, join_neighbours
from valleys.search.interface import Ability, EdgeFinder, Neighbours, Search, TooManyEdges
from valleys.search.tree.search import TreeSearch
from valleys.space.chunked import sample_rows
from valleys.space.sites import Sites
from valleys.space.space import Space

_SAMPLE_PER_CHUNK = 256  # Evens the chunks to within about a tenth.
_SPARE_SAMPLE = 2048  # Evens a few chunks better.
_SAMPLE_CELLS = 1 << 21
_CHUNKS_IN_MEMORY = 24  # A task holds several copies of two chunks, beside what its worker keeps.
# The lists come in small cuts, so that neither the scheduler nor the client holds them twice.
_FETCHED_ENTRIES = 1 << 21
_FAN_IN = 8  # Answers that are merged at once. More would pile up in the workers' memory.


class DaskSearch(Search):
    """Sites are numbered chunk by chunk. The client holds a few numbers for each, and no points."""

    local: ClassVar[type[Search]]  # What searches each chunk.
    indexes: list[Any]  # The global index of each chunk, as futures.

    @classmethod
    def serves(cls, space: Space) -> bool:
        no_rows = np.empty((0, space.points.shape[1]))
        return space.is_chunked and cls.local.serves(space.part(no_rows))

    @classmethod
    def seconds(cls, survey: Survey) -> float:
        return cls.local.seconds(survey)

    def __init__(self, space: Space, job: Job) -> None:
        self.space, self.job, self.tasks = space, job, Tasks(job)
        with self.tasks.running():
            self.division = self.divide()
            self.chunks = self._deal()
            self.indexes = self.first_indexes()
            site_tables = self.tasks.collect(Chunk.site_table, self.chunks, "Partitioning")
            self.firsts = np.cumsum([0, *(len(site_table[1]) for site_table in site_tables)])
        self.sites = _join_sites(site_tables, len(space))

    @property
    def is_lost(self) -> bool:
        """Whether the chunks are gone: Ctrl-C cancels them, and so does closing their client."""
        return any(chunk.cancelled() for chunk in self.chunks)

    @abstractmethod
    def divide(self) -> Division: ...

    @abstractmethod
    def first_indexes(self) -> list[Any]: ...

    @property
    def rows_in_memory(self) -> int:
        """The most rows in a chunk for which a worker has room, with their neighbour lists."""
        row_bytes = self.space.points.shape[1] * self.space.points.dtype.itemsize + 100
        return max(1, self.tasks.thread_bytes // (row_bytes * _CHUNKS_IN_MEMORY))

    def _deal(self) -> list[Future]:
        """Move the rows from the user's blocks into our chunks, from worker to worker."""
        from dask import annotate, delayed

        points, weights, size = self.space.points, self.space.weights, self.division.size
        division = delayed(self.division, traverse=False)
        spans = pairwise(np.cumsum([0, *points.chunks[0]]).tolist())
        pieces = [
            delayed(Division.split)(
                division, block, first, None if weights is None else weights[first:stop]
            )
            for block, (first, stop) in zip(points.to_delayed().ravel(), spans, strict=True)
        ]
        chunks = []
        for at in range(size):
            own = [parts[at] for parts in pieces]
            with annotate(**self.tasks.preference(at)):
                chunks.append(delayed(Division.assemble)(division, at, own))
        return self.tasks.start(chunks)

    def find_neighbours(
        self, count: int, radius: float, queries: range | Space, lean: bool
    ) -> Neighbours:
        question = Question(count, radius, self.edge_budget(count), self.firsts)
        expected = len(queries) * self.expected_length(count) if radius == np.inf else 0
        with self.tasks.running():
            return self.answer(question, queries, Tally(question.budget, expected))

    def _group(self, queries: range | Space) -> dict[int, tuple[Integers, Any]]:
        """By home chunk, its queries and their points, which are None if all the sites ask."""
        if isinstance(queries, Space):
            rows, _ = self.division.sort(queries.points)
            return {at: (some, queries.points[some]) for at, some in enumerate(rows) if len(some)}
        groups, submit = {}, self.tasks.submit
        for at, (first, last) in enumerate(pairwise(self.firsts)):
            owners = self.all_sites[slice(*np.clip([queries.start, queries.stop], first, last))]
            if len(queries) == self.sites.size:
                groups[at] = owners, None
            elif len(owners):
                groups[at] = owners, submit(Chunk.points, self.chunks[at], owners - first, place=at)
        return groups

    def answer(self, question: Question, queries: range | Space, tally: Tally) -> Neighbours:
        """Each query searches its home chunk, and a batch of them the other chunks."""
        tasks, groups, homes, batches = self.tasks, self._group(queries), [], []
        for at, (_, points) in groups.items():
            arguments = self.chunks[at], question, self.indexes[at], points
            homes.append(
                tasks.submit(lists.search_local, self.chunks[at], question, points, place=at)
            )
            batches.append(tasks.submit(lists.plan_requests, *arguments, homes[-1], place=at))
        remotes, left = zip(*tasks.collect(_summary, batches, "Neighbours"), strict=True)
        merged = map(partial(self._ask_remote, question), groups, batches, homes, remotes)
        returned = tasks.collect(attrgetter("lists"), list(merged), "Neighbours")

        entries = np.add(left, [len(part.sites) for part in returned]).tolist()
        tally.add(sum(entries))
        members = {at: owners for at, (owners, _) in groups.items()}
        found = self._fetch(members, homes, returned, entries)
        is_in_order = isinstance(queries, Space) or len(queries) == self.sites.size
        return found if is_in_order else found.take(found.owners.argsort())

    def _fetch(
        self,
        members: dict[int, Integers],
        homes: list[Future],
        returned: list[Neighbours],
        entries: list[int],
    ) -> Neighbours:
        """Lay all groups' lists end to end, given how many entries each has."""
        groups, tasks = list(members.items()), self.tasks
        spans, total = np.cumsum([0, *map(len, members.values())]).tolist(), sum(entries)
        owners, radii = np.empty(spans[-1], INDEX), np.empty(spans[-1])
        starts = np.zeros(spans[-1] + 1, np.int64)
        out = Neighbours(owners, radii, starts, np.empty(total, INDEX), np.empty(total))
        step = 1 + _FETCHED_ENTRIES * spans[-1] // (total + 1)

        def fetch(group: int, _: int) -> None:
            (at, queries), entry = groups[group], sum(entries[:group])
            first, ask = int(self.firsts[at]), partial(tasks.submit, lists.cut, place=at)
            cuts = {one: ask(homes[group], one, one + step) for one in range(0, len(queries), step)}
            for start, future in cuts.items():
                home, done = Neighbours(*tasks.gather([future])[0]), spans[group] + start
                owners[done : done + len(home.owners)] = queries[home.owners]
                rest = out._replace(radii=radii[done:], starts=starts[done:])
                entry = lists.splice(home, start, first, returned[group], entry, rest)

        self.job.map(fetch, len(groups), 1)
        return out

    def _ask_remote(
        self, question: Question, at: int, batch: Future, home: Future, remotes: list[int]
    ) -> Future:
        """Start the tasks that end in a batch's lists."""
        submit, chunks = self.tasks.submit, self.chunks
        found = submit(lists.local_lists, chunks[at], question, batch, home, place=at)
        for start in range(0, len(remotes), _FAN_IN):
            answers = [
                submit(lists.search_remote, chunks[remote], question, batch, place=remote)
                for remote in remotes[start : start + _FAN_IN]
            ]
            found = submit(lists.merge, question, [found, *answers])
        return found

    def edge_finder(self, forest: Forest) -> EdgeFinder:
        return RemoteEdges(
            self.tasks, self.chunks, self.indexes, self.firsts, forest, self.rows_in_memory
        )

    def edges_from(self, site: int) -> tuple[Integers, Floats]:
        # Only the walk without stored edges asks, and it would cross the network at every step.
        raise TooManyEdges


class RegionSearch(DaskSearch):
    """For few columns. The work is about linear in the rows."""

    name, abilities, local = "tree on Dask", Ability.EDGES | Ability.LINEAR, TreeSearch
    _MOST_ROWS = 1_000_000  # Keeps a task to seconds.

    def divide(self) -> Division:
        rows = min(self._MOST_ROWS, self.rows_in_memory)
        threads = self.tasks.threads  # Each gets equally many.
        wanted = threads * math.ceil(len(self.space) / (rows * threads))
        sample = sample_rows(self.space.points, wanted * _SAMPLE_PER_CHUNK + _SPARE_SAMPLE)
        return Regions(self.space, sample, wanted)

    def first_indexes(self) -> list[Any]:
        submit = self.tasks.submit
        boxes = [submit(Region.box, region, place=at) for at, region in enumerate(self.chunks)]
        return [submit(_stack_boxes, boxes)] * len(boxes)


class RunSearch(DaskSearch):
    """For many columns. Every pair of chunks is a task."""

    name, abilities, local = "tiles on Dask", Ability.EDGES, RunTiles
    # Short runs keep a task to seconds, but the scheduler must be able to hold all the pairs.
    _ROWS, _MOST_CHUNKS = 32_000, 400
    _shortcuts = np.empty(0, EDGE)

    def divide(self) -> Division:
        points = self.space.points
        wanted = min(math.ceil(len(points) / self._ROWS), self._MOST_CHUNKS)
        # Each thread gets a few pairs. More would even the load, but each pair has its cost.
        wanted = max(wanted, math.ceil(math.sqrt(8 * self.tasks.threads)))
        wanted = max(wanted, math.ceil(len(points) / self.rows_in_memory))
        # Of long rows the client takes fewer, and the chunks are a little less even.
        size = max(wanted * _SAMPLE_PER_CHUNK // 4, _SAMPLE_CELLS // points.shape[1])
        sample = sample_rows(points, min(size, MOST_PIVOTS + wanted * _SAMPLE_PER_CHUNK))
        return Runs(self.space, sample, wanted)

    def first_indexes(self) -> list[Any]:
        submit, count = self.tasks.submit, len(self.chunks)
        return [submit(Run.blank_index, run, count, place=at) for at, run in enumerate(self.chunks)]

    def edge_finder(self, forest: Forest) -> EdgeFinder:
        """Start each round from the shortcuts. With lower bounds, fewer queries are sent."""
        find, edges = super().edge_finder(forest), self._shortcuts
        ends, lengths = np.stack([edges["source"], edges["target"]]), edges["cost"]

        def find_from_shortcuts(queries: Integers) -> list[Records]:
            is_open = np.not_equal(*forest.component[ends])
            both_ways = ends[:, is_open].ravel(), ends[::-1, is_open].ravel()
            return [offer_edges(forest, *both_ways, np.tile(lengths[is_open], 2)), *find(queries)]

        return find_from_shortcuts

    def answer(self, question: Question, queries: range | Space, tally: Tally) -> Neighbours:
        if queries != range(self.sites.size):
            return super().answer(question, queries, tally)
        submit, chunks = self.tasks.submit, self.chunks
        homes = [
            submit(lists.search_chunk, chunk, question, None, place=at)
            for at, chunk in enumerate(chunks)
        ]
        radii = [submit(attrgetter("lists.radii"), home) for home in homes]
        known = [submit(lists.Side, *both) for both in zip(homes, self.indexes, strict=True)]
        waiting: list[list[Any]] = [[] for _ in chunks]
        steps = []
        for one, other in combinations(range(len(chunks)), 2):
            sides = submit(
                lists.search_pair, chunks[one], question, chunks[other], [radii[one], radii[other]]
            )
            for side, (at, remote) in enumerate([(one, other), (other, one)]):
                waiting[at].append((remote, side, sides))
                if len(waiting[at]) == _FAN_IN:
                    known[at] = submit(lists.absorb, question, known[at], waiting[at])
                    waiting[at] = []
            if self.job.progress:
                steps.append(submit(len, sides))  # Watching the result itself would keep it alive.
        known = [submit(lists.absorb, question, *both) for both in zip(known, waiting, strict=True)]
        self.tasks.watch(steps, "Pairs of chunks")
        self.indexes = [submit(attrgetter("gaps"), side) for side in known]
        news = self.tasks.collect(attrgetter("found.lists", "shortcuts"), known, "Neighbours")
        parts, self._shortcuts = [own for own, _ in news], join_edges([edges for _, edges in news])
        tally.add(sum(len(part.sites) for part in parts))
        return join_neighbours(parts)._replace(owners=self.all_sites)


def _stack_boxes(boxes: list[Box]) -> Box:
    return Box(*map(np.stack, zip(*boxes, strict=True)))


def _summary(batch: lists.QueryBatch) -> tuple[list[int], int]:
    return list(batch.requests), batch.entries_left


def _join_sites(site_tables: list[tuple[Integers, ...]], count: int) -> Sites:
    next_row, parts = np.full(count, -1, INDEX), []
    for rows, lowest, copies, units, following in site_tables:
        has_next = np.flatnonzero(following >= 0)
        next_row[rows[has_next]] = rows[following[has_next]]
        parts.append((rows.take(lowest), copies, units))
    rows, copies, units = map(np.concatenate, zip(*parts, strict=True))
    return Sites(rows, copies, units, next_row)
