"""What a worker holds: a chunk of the points with its local search, and how the rows get there."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, cast

import numpy as np

from valleys.runtime.arrays import INDEX, Floats, Integers
from valleys.runtime.job import Job
from valleys.search.distributed.local_forest import LocalForest
from valleys.search.forest import Forest
from valleys.search.interface import EdgeFinder, Search
from valleys.space.space import Space


class Request(NamedTuple):
    """Those of some queries that must search one other chunk."""

    queries: Integers
    floors: Floats  # By query and part of that chunk: no distance between them is less.


Requests = dict[int, Request]


@dataclass(eq=False)
class Chunk(ABC):
    """Its search is built again wherever it is needed, and always numbers the sites alike.

    A *global index* tells a chunk how far away the others are. Each kind of chunk has its own kind.
    """

    number: int
    space: Space
    local: Callable[[Space, Job], Search]
    rows: Integers  # Where its points are in the whole.
    local_forest = cast(LocalForest | None, None)  # Like the search, it is not pickled.

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    def __sizeof__(self) -> int:
        """Dask spills to disk by this figure, which allows for the search."""
        return 2 * self.space.points.nbytes + 64 * len(self.rows)

    @cached_property
    def search(self) -> Search:
        return self.local(self.space, Job(1))

    def site_table(self) -> tuple[Integers, ...]:
        return self.rows, *self.search.sites

    def points(self, sites: Any) -> Any:
        return self.space.points[self.search.sites.rows[sites]]

    @abstractmethod
    def edge_finder(self, forest: Forest, points: Any, floors: Floats) -> EdgeFinder:
        """``Search.edge_finder`` for remote queries, which follow the own sites in the forest.

        No distance from a query to one of some equal parts of the sites is less than its floor.
        """

    def beyond(self, index: Any, sites: Integers, bounds: Floats) -> Floats:
        """For some own sites, a floor for the chunks to which they send no request."""
        return bounds

    @abstractmethod
    def clearances(self, index: Any) -> Floats:
        """For each site, a distance within which no other chunk has a point."""

    @abstractmethod
    def requests(self, index: Any, points: Any, sites: Integers | None, bounds: Floats) -> Requests:
        """The other chunks that may lie within the bounds of some own sites, or outside points."""


class Piece(NamedTuple):
    """The rows of one block of the user's array that belong to one chunk."""

    points: Any
    rows: Integers
    weights: Floats | None
    keys: Any  # By which the chunk sorts its rows, or None.

    def take(self, some: Integers) -> "Piece":
        fields: list[Any] = [None if field is None else field[some] for field in self]
        return Piece(*fields)


class Division(ABC):
    """The rule by which points go to chunks. Equal points go together, and no chunk is empty."""

    size: int

    def __init__(self, space: Space, local: Callable[[Space, Job], Search]) -> None:
        # This is sent to the workers, so it keeps the metric and its transform but no points.
        self.blank, self.local = space.part(None), local

    @abstractmethod
    def sort(self, points: Any) -> tuple[list[Integers], Any]:
        """The rows that belong to each chunk, with equal points in order; and all rows' keys."""

    @abstractmethod
    def make_chunk(self, number: int, space: Space, rows: Integers) -> Chunk: ...

    def split(self, block: Any, first: int, weights: Floats | None) -> list[Piece]:
        members, keys = self.sort(block)
        whole = Piece(block, np.arange(first, first + len(block), dtype=INDEX), weights, keys)
        return [whole.take(rows) for rows in members]

    def assemble(self, number: int, pieces: Sequence[Piece]) -> Chunk:
        fields: list[Any] = [
            None if parts[0] is None else np.concatenate(parts)
            for parts in zip(*pieces, strict=True)
        ]
        whole = Piece(*fields)
        if whole.keys is not None:
            whole = whole.take(whole.keys.argsort(kind="stable"))
        space = self.blank.part(whole.points, whole.weights)
        return self.make_chunk(number, space, whole.rows)
