"""The searches that look at every distance: computed a row at a time, or given as a matrix."""

from abc import abstractmethod
from typing import Any

import numpy as np

from valleys.runtime.arrays import INDEX, Floats, Integers, read_only
from valleys.runtime.job import Job
from valleys.search.costs import Survey, pair_seconds
from valleys.search.gathering import Tally, join_neighbours
from valleys.search.interface import Neighbours, Search
from valleys.search.settle import settle
from valleys.space.formulas import Folded, Stored, as_rows
from valleys.space.graph import with_zero_diagonal
from valleys.space.measures import Compiled, Measure
from valleys.space.rules import FLAT, ROOT
from valleys.space.sites import Sites, find_sites, separate_sites
from valleys.space.space import Space

_BLOCK_ENTRIES = (
    1 << 16
)  # Distances in a block: Python's overhead is small, and they fit the cache.
# With more cells, a row of distances outlasts Python's overhead, so the kernels need no copy.
_MOST_COPIED = 1 << 22


class RowSearch(Search):
    """A search that has only whole rows of distances."""

    @classmethod
    def seconds(cls, survey: Survey) -> float:
        return pair_seconds(survey.space)

    @abstractmethod
    def distances(self, points: Any) -> Floats:
        """A new array of the distances from some points to all sites."""

    def edges_from(self, site: int) -> tuple[Integers, Floats]:
        return self.all_sites, self._from_sites(range(site, site + 1))[0]

    def _from_sites(self, sites: range) -> Floats:
        distances = self.distances(self.space.points[self.sites.rows[sites.start : sites.stop]])
        np.fill_diagonal(distances[:, sites.start :], 0)
        return distances

    def candidates(self, queries: range | Space, start: int, stop: int) -> tuple[Any, Any, Floats]:
        """The starts, sites and distances of everything that some queries can reach."""
        if isinstance(queries, range):
            rows = self._from_sites(queries[start:stop])
        else:
            rows = self.distances(queries.points[start:stop])
        starts = np.arange(len(rows) + 1) * self.sites.size
        return starts, np.tile(self.all_sites, len(rows)), rows.ravel()

    def row_length(self, queries: range | Space) -> int:
        return self.sites.size

    def find_neighbours(
        self, count: int, radius: float, queries: range | Space, lean: bool
    ) -> Neighbours:
        tally = Tally(self.edge_budget(count), len(queries) * self.expected_length(count))
        first = queries.start if isinstance(queries, range) else 0

        def work(start: int, stop: int) -> Neighbours:
            owners = np.arange(first + start, first + stop, dtype=INDEX)
            candidates = self.candidates(queries, start, stop)
            lists = settle(owners, *candidates, self.sites.units, count, radius)
            tally.add(len(lists.sites))
            return lists

        block = max(1, _BLOCK_ENTRIES // self.row_length(queries))
        return join_neighbours(self.job.map(work, len(queries), block, "Neighbours"))


class DirectSearch(RowSearch):
    """For the metrics that have no transform, in quadratic time."""

    name = "all pairs"

    @classmethod
    def serves(cls, space: Space) -> bool:
        return space.transform is None and not space.is_precomputed

    def __init__(self, space: Space, job: Job, sites: Sites | None = None) -> None:
        # A user's function may not be safe in threads, and holds the GIL anyway.
        super().__init__(space, Job(1, job.progress) if space.metric.function else job)
        definition, units = space.metric.definition, space.units
        if sites is None and definition.copies_coincide:
            sites = find_sites(space.points, units, job)
        self.sites = sites or separate_sites(units)
        self._use(definition.measure(space.points[self.sites.rows], space.metric))

    def _use(self, measure: Measure) -> None:
        self._measure = measure
        if isinstance(measure, Compiled) and measure.blocks.size <= _MOST_COPIED:
            self.compiled = measure.formula, read_only(as_rows(measure.blocks))

    def distances(self, points: Any) -> Floats:
        return self._measure(points)


class FoldedSearch(DirectSearch):
    """All pairs under a transform, for a walk over few rows or one that cannot store its lists.

    Only a plan asks for it. Unless it is given sites, each row is one.
    """

    @classmethod
    def serves(cls, space: Space) -> bool:
        if space.transform is None or space.is_sparse or space.is_chunked:
            return False
        return space.transform.rule.curve in (FLAT, ROOT)

    def __init__(self, space: Space, job: Job, sites: Sites | None = None) -> None:
        self.space, self.job, self.sites = space, job, sites or separate_sites(space.units)
        transform, rows = space.known_transform, self.sites.rows
        self._use(Compiled(space.points, transform.coordinates, Folded, transform.rule, rows=rows))


class MatrixSearch(RowSearch):
    """For precomputed distances, dense or sparse. Row p holds the distances out of p.

    A missing entry is infinite, and each row is at distance 0 from itself whatever is stored.
    """

    name = "matrix"

    @classmethod
    def serves(cls, space: Space) -> bool:
        return space.is_precomputed

    def __init__(self, space: Space, job: Job) -> None:
        self.space, self.job, self.sites = space, job, separate_sites(space.units)
        self._graph = with_zero_diagonal(space.points) if space.is_sparse else None
        matrix = space.points
        if (
            not space.is_sparse
            and matrix.flags.c_contiguous
            and matrix.dtype in (np.float32, float)
        ):
            self.compiled = Stored(len(space)), read_only(matrix)

    def by_rows(self) -> Search:
        if self._graph is not None:
            self.graph = self.candidates(range(self.sites.size), 0, self.sites.size)
        return self

    def edges_from(self, site: int) -> tuple[Integers, Floats]:
        if self._graph is None:
            return super().edges_from(site)
        return self.candidates(range(site, site + 1), 0, 1)[1:]

    def distances(self, points: Any) -> Floats:
        return np.add(points, 0.0, dtype=float, order="C")  # Adding zero also turns -0.0 into 0.0.

    def candidates(self, queries: range | Space, start: int, stop: int) -> tuple[Any, Any, Floats]:
        if (graph := self._graph_of(queries)) is None:
            return super().candidates(queries, start, stop)
        first = queries.start if isinstance(queries, range) else 0
        starts = graph.indptr[first + start : first + stop + 1].astype(np.int64)
        entries = slice(starts[0], starts[-1])
        return starts - starts[0], graph.indices[entries].astype(INDEX), graph.data[entries] + 0.0

    def row_length(self, queries: range | Space) -> int:
        graph = self._graph_of(queries)
        return self.sites.size if graph is None else 1 + graph.nnz // graph.shape[0]

    def _graph_of(self, queries: range | Space) -> Any:
        if isinstance(queries, range):
            return self._graph
        return queries.points if queries.is_sparse else None
