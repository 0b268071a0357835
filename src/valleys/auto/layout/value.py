"""The Layout value: where each row lies, and what is needed to map it and to place new rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from valleys.auto.layout import graph, outliers
from valleys.auto.layout.draw import COLUMNS, flatten, make_edges
from valleys.auto.layout.forces import Edges, Positions
from valleys.auto.layout.lattice import blurred
from valleys.runtime.arrays import Flags, Floats, Integers
from valleys.runtime.job import Job
from valleys.search.kept import KeptSearch
from valleys.search.nearest_rows import nearest_rows
from valleys.space.metric import Metric
from valleys.space.space import Space, no_distances

_BLOCK = 1 << 12


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Layout:
    """The rows' graph of nearest neighbours, laid out in a few columns.

    Each distinct row with a weight is a *node*. The ordering's ``points`` are ``positions[nodes]``.

    Attributes
    ----------
    nodes : ndarray of int
        Each row's node. A row of no weight has that of a neighbour.
    rows : ndarray of int
        Each node's first row.
    positions : ndarray of float
        Where each node lies. Only what is near what has a meaning, and not how far.
    neighbours : ndarray of int
        Each node's nearest others, from the nearest on, with -1 in the gaps.
    affinities : ndarray of float
        The weights of those edges.
    outlier_scores : ndarray of float
        How far each node is from its neighbours.
    is_outlier : ndarray of bool
        Which nodes are unrelated even to those.
    cliques : ndarray of int
        For each node in a small group with a plain gap around it, that group's first. Else -1.
    is_apart : ndarray of bool
        For which nodes that gap is plain from the far side too.
    exponent : float
        The power of a distance that was taken for a length.
    step : float
        The length of one flag, grade or category, if the rows are made of those. Otherwise 0.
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
    rows: Integers
    positions: Positions
    neighbours: Integers
    affinities: Positions
    outlier_scores: Floats
    is_outlier: Flags
    cliques: Integers
    is_apart: Flags
    exponent: float
    step: float = 0.0
    words: float
    recall: float
    points: Any
    metric: Metric
    columns: tuple[str, ...] | None

    def __repr__(self) -> str:
        return f"<Layout of {len(self.nodes):,} rows in {self.positions.shape[1]} columns>"

    def fits(self, rows: int) -> bool:
        """Whether the arrays fit together, as those of a damaged file may not."""
        size, flags = len(self.rows), (self.is_outlier, self.is_apart)
        return (
            self.nodes.shape == (rows,)
            and self.positions.shape == (size, COLUMNS)
            and self.affinities.shape == self.neighbours.shape == (size, self.neighbours.shape[-1])
            and all(each.shape == (size,) for each in (self.outlier_scores, self.cliques, *flags))
            and all(each.dtype == bool for each in flags)
            and (self.points is None or self.points.shape[0] == rows)
            and np.array_equal(self.nodes.take(self.rows, mode="clip"), np.arange(size))
            and 0 <= self.nodes.min() <= self.nodes.max() < size
            and all(-1 <= own.min() <= own.max() < size for own in (self.neighbours, self.cliques))
        )

    def edges(self) -> Edges:
        return make_edges(self.neighbours, self.affinities, self.is_outlier)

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

    def place(self, X: Any, n_jobs: int | None = None) -> tuple[Positions, Floats]:
        """Return where new rows lie in the layout, and how familiar each is, from 0 to 1.

        A row takes the place of a copy, or else of the neighbour that lies among most of its other
        neighbours. One that is unlike all fitted rows lies far outside.
        """
        with Job(n_jobs) as job:
            nodes, is_outlier, novelty = self.find_nodes(self._search.space.outside(X), job)
        outside = self.positions.max(axis=0) + 4 * np.ptp(self.positions) + 1
        is_outside = is_outlier | (novelty > outliers.NOVEL)
        places = np.where(is_outside[:, None], outside, self.positions[nodes])
        return places, np.exp(-(novelty.clip(0, 30) ** 2) / 2)

    def find_nodes(self, queries: Space, job: Job) -> tuple[Integers, Flags, Floats]:
        """For checked rows: the nodes that stand in for them, the outliers, and the novelty."""
        space, each = self._search.space, np.arange(len(queries))
        count = graph.listed(queries, len(self.nodes))
        distances, rows = nearest_rows(self._search.on(job), count, queries)
        lengths, is_copy = distances**self.exponent, distances[:, 0] == 0
        typical = outliers.typical_distances(space, self.rows, queries, each, job) ** self.exponent
        nodes = outliers.without_unrelated(self.nodes[rows], lengths, typical)
        lengths, typical = blurred(lengths, self.step), blurred(typical, self.step)
        weights = graph.find_affinities(nodes, graph.find_steps(nodes, lengths))
        weights *= ~self.is_outlier[nodes]
        blocks = job.map(lambda a, b: self._central(nodes[a:b], weights[a:b]), len(rows), _BLOCK)
        slots = np.where(is_copy, 0, np.concatenate(blocks))
        own = outliers.score_outliers(lengths, typical)
        is_outlier = outliers.are_outliers(own, nodes, self.outlier_scores, self.is_outlier)
        is_outlier |= np.append(self.is_outlier, False)[nodes].mean(axis=1) > 0.5
        novelty = outliers.novelty(
            own, nodes, self.outlier_scores, self.neighbours, self.is_outlier
        )
        return self.nodes[rows[each, slots]], is_outlier & ~is_copy, np.where(is_copy, 0, novelty)

    def _central(self, nodes: Integers, weights: Positions) -> Integers:
        """For each list of nodes, the slot of the one that the others pull most."""
        places = self.positions[nodes]
        squares = np.square(places[:, :, None] - places[:, None]).sum(axis=3)
        return ((weights[:, None] / (1 + squares)).sum(axis=2) * (weights > 0)).argmax(axis=1)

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
