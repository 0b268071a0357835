"""What a worker holds: a chunk of the points with its local search, and how the rows get there."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, cast

import numpy as np

from valleys.runtime.arrays import INDEX, Floats, Integers
from valleys.runtime.job import Job
from valleys.search.distributed.residents import Residents
from valleys.search.interface import Search
from valleys.space.space import Space


class Visit(NamedTuple):
    """Those of some queries that must look in one other chunk, their *host*."""

    queries: Integers
    floors: Floats  # By query and part of the host: no distance between them is less.


Hosts = dict[int, Visit]


@dataclass(eq=False)
class Chunk(ABC):
    """Its search is built again wherever it is needed, and always numbers the sites alike.

    An *atlas* tells a chunk how far away the others are. Each kind of chunk has its own kind.
    """

    number: int
    space: Space
    local: Callable[[Space, Job], Search]
    rows: Integers  # Where its points are in the whole.
    residents = cast(Residents | None, None)  # Like the search, these do not travel.

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    def __sizeof__(self) -> int:
        """Dask spills to disk by this figure, which allows for the search."""
        return 2 * self.space.points.nbytes + 64 * len(self.rows)

    @cached_property
    def search(self) -> Search:
        return self.local(self.space, Job(1))

    def census(self) -> tuple[Integers, ...]:
        return self.rows, *self.search.sites

    def points(self, sites: Any) -> Any:
        return self.space.points[self.search.sites.rows[sites]]

    def beyond(self, atlas: Any, sites: Integers, bounds: Floats) -> Floats:
        """For some own sites, a floor for the chunks that are not among their ``hosts``."""
        return bounds

    @abstractmethod
    def clearances(self, atlas: Any) -> Floats:
        """For each site, a distance within which no other chunk has a point."""

    @abstractmethod
    def hosts(self, atlas: Any, points: Any, sites: Integers | None, bounds: Floats) -> Hosts:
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

    def __init__(self, space: Space, local: type[Search], sample: Any) -> None:
        # This travels to the workers, so it keeps the metric and its transform but no points.
        self.blank, self.local = space.part(None), local.for_parts(space.part(sample))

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
