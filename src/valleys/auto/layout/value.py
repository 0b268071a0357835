"""The Layout value: where each row lies, and what is needed to map it and to place new rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from valleys.auto.layout import graph
from valleys.auto.layout.draw import COLUMNS, draw, flatten, make_edges
from valleys.auto.layout.forces import Edges, Positions
from valleys.runtime.arrays import Flags, Floats, Integers
from valleys.runtime.job import Job
from valleys.runtime.memory import require_memory
from valleys.search.kept import KeptSearch
from valleys.search.nearest_rows import nearest_rows
from valleys.space.metric import Metric
from valleys.space.space import Space, no_distances

_BYTES_PER_EDGE, _BYTES_PER_CELL = 47, 2  # At the peak, beside the points.
_BLOCK = 1 << 12


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Layout:
    """The rows' graph of nearest neighbours, laid out in a few columns.

    Each distinct row is a *node*. The ordering's ``points`` are ``positions[nodes]``.

    Attributes
    ----------
    nodes : ndarray of int
        Each row's node.
    positions : ndarray of float
        Where each node lies. Only what is near what has a meaning, and not how far.
    neighbours : ndarray of int
        Each node's nearest others, from the nearest on, with -1 in the gaps.
    looseness : ndarray of float
        How far each node is from those, by which strays are told.
    is_stray : ndarray of bool
        Which nodes are unrelated even to those.
    dimension : float
        How many dimensions the rows fill around a typical one.
    words : float
        The mean number of entries in a row, if the rows are nearly all zeros. Otherwise 0.
    recall : float
        The estimated share of the true neighbours that were found.
    points : array, sparse matrix or None
        The rows that were laid out, not copied. None for a precomputed matrix.
    metric : Metric
        Under which they are neighbours.
    columns : tuple of str or None
        Their columns' names, where the input had any.
    """

    nodes: Integers
    positions: Positions
    neighbours: Integers
    looseness: Floats
    is_stray: Flags
    dimension: float
    words: float
    recall: float
    points: Any
    metric: Metric
    columns: tuple[str, ...] | None

    def __repr__(self) -> str:
        return f"<Layout of {len(self.nodes):,} rows in {self.positions.shape[1]} columns>"

    def fits(self, rows: int) -> bool:
        """Whether the arrays fit together, as those of a damaged file may not."""
        size = len(self.looseness)
        return (
            self.nodes.shape == (rows,)
            and self.positions.shape == (size, COLUMNS)
            and self.neighbours.shape == (size, graph.count_neighbours(rows, self.words))
            and (self.is_stray.shape, self.is_stray.dtype) == ((size,), bool)
            and (self.points is None or self.points.shape[0] == rows)
            and np.array_equal(np.unique(self.nodes), np.arange(size))
            and -1 <= self.neighbours.min() <= self.neighbours.max() < size
        )

    def edges(self) -> Edges:
        return make_edges(self.neighbours, self.is_stray)

    def with_strays(self, is_stray: Flags, job: Job) -> "Layout":
        """Lay the nodes out again, with these as the strays."""
        positions = draw(make_edges(self.neighbours, is_stray), COLUMNS, job)
        return replace(self, positions=positions, is_stray=is_stray)

    def map(self, n_jobs: int | None = None) -> Floats:
        """Return each row's place in the plane, as ``valleys.layout`` does. It is computed once."""
        if "_map" not in vars(self):
            with Job(n_jobs) as job:
                vars(self)["_map"] = self.flattened(2, job)
        return vars(self)["_map"]

    def flattened(self, columns: int, job: Job) -> Floats:
        """Return each row's place in so many columns, at most the layout's own."""
        is_own = columns == self.positions.shape[1]
        positions = (
            self.positions if is_own else flatten(self.edges(), self.positions, columns, job)
        )
        return positions.astype(float)[self.nodes]

    def stand_ins(self, X: Any, n_jobs: int | None = None) -> Integers:
        """Return for each new row the fitted row whose place it takes, or -1 for a stray.

        That is a copy of it, or else the neighbour that lies among most of its other neighbours.
        """
        space = self._search.space
        queries = space.outside(X)
        with Job(n_jobs) as job:
            count = graph.listed(queries, len(self.nodes))
            distances, rows = nearest_rows(self._search.on(job), count, queries)
            strangers = graph.stranger_distances(
                space, self._anchors, queries, np.arange(len(rows)), job
            )
            lengths = graph.as_lengths(space, distances)
            nodes = graph.without_strangers(self.nodes[rows], lengths, strangers)
            votes = job.map(lambda start, stop: self._central(nodes[start:stop]), len(rows), _BLOCK)
        own = graph.find_looseness(lengths, strangers)
        is_stray = graph.are_strays(own, nodes, self.looseness, self.is_stray)
        is_stray |= np.append(self.is_stray, False)[nodes].mean(axis=1) > 0.5
        chosen = np.where(is_stray, -1, rows[np.arange(len(rows)), np.concatenate(votes)])
        return np.where(distances[:, 0] == 0, rows[:, 0], chosen)

    def place(self, X: Any, n_jobs: int | None = None) -> Positions:
        """Return where new rows lie in the layout. Strays lie far outside it."""
        rows = self.stand_ins(X, n_jobs)
        outside = self.positions.max(axis=0) + 4 * np.ptp(self.positions) + 1
        return np.where(rows[:, None] < 0, outside, self.positions[self.nodes[rows]])

    def _central(self, nodes: Integers) -> Integers:
        """For each list of nodes, the slot of the one that the others pull most."""
        weights = np.arange(1, nodes.shape[1] + 1) ** -0.5 * ((nodes >= 0) & ~self.is_stray[nodes])
        places = self.positions[nodes]
        squares = np.square(places[:, :, None] - places[:, None]).sum(axis=3)
        return ((weights[:, None] / (1 + squares)).sum(axis=2) * (weights > 0)).argmax(axis=1)

    @cached_property
    def _anchors(self) -> Integers:
        return graph.choose_anchors(self.nodes)

    @cached_property
    def _search(self) -> KeptSearch:
        if self.metric.name == "precomputed":
            return KeptSearch(Space(no_distances(len(self.nodes)), self.metric))
        if self.points is None or (self.metric.name == "callable" and not self.metric.function):
            raise ValueError(
                "Placing new rows needs the points and their metric, and a saved file holds "
                "neither a Dask array nor a function."
            )
        return KeptSearch(Space(self.points, self.metric, columns=self.columns))


def lay_out(space: Space, job: Job, columns: int = COLUMNS) -> Layout:
    """Find the neighbours of checked points, and lay them out."""
    cells = (
        0 if space.is_chunked or space.transform is None or space.is_sparse else space.points.size
    )
    count = graph.count_neighbours(len(space), words := graph.count_words(space))
    needed = len(space) * count * _BYTES_PER_EDGE + cells * _BYTES_PER_CELL
    require_memory(needed, f"Laying out {len(space):,} rows")
    nodes, neighbours, distances, recall = graph.find_graph(space, job, count)
    rows, anchors = graph.first_rows(nodes), graph.choose_anchors(nodes)
    strangers = np.empty(len(rows))
    strangers[nodes[rows]] = graph.stranger_distances(space, anchors, space, rows, job)
    neighbours = graph.without_strangers(neighbours, distances, strangers)
    dimension = graph.local_dimension(distances)
    graph.without_blanks(neighbours, distances)
    looseness = graph.find_looseness(distances, strangers)
    del distances
    is_stray = graph.find_strays(neighbours, looseness)
    return Layout(
        nodes=nodes,
        positions=draw(make_edges(neighbours, is_stray), columns, job),
        neighbours=neighbours,
        looseness=looseness,
        is_stray=is_stray,
        dimension=dimension,
        words=words,
        recall=recall,
        points=None if space.is_precomputed else space.points,
        metric=space.metric,
        columns=space.columns,
    )
