"""What a worker holds: the points of one cell with their local search, and how they get there."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from valleys.runtime.arrays import INDEX, Floats, Integers, Records
from valleys.runtime.job import Job
from valleys.search.distributed import cells
from valleys.search.distributed.cells import Box, Cut
from valleys.search.forest import Forest
from valleys.search.tree.build import as_columns
from valleys.search.tree.search import TreeSearch
from valleys.space.embedding import Embedding
from valleys.space.sites import Sites
from valleys.space.space import Space, column_bounds


class Piece(NamedTuple):
    """The rows of one block of the user's array that belong to one chunk."""

    points: Any
    rows: Integers
    weights: Floats | None


class Census(NamedTuple):
    """What the client is told about a chunk."""

    rows: Integers
    sites: Sites  # Their rows are positions in ``rows``.
    box: Box
    clearances: Floats


class Layout(NamedTuple):
    """What a chunk is told about the others."""

    firsts: Integers  # Where each chunk's sites start in the numbering of the whole.
    boxes: Box


@dataclass(frozen=True)
class Division:
    """The rule by which points go to chunks. Equal points go together, so no site is split."""

    embedding: Embedding
    cut: Cut | None

    def sort(self, points: Any) -> list[Integers]:
        """The rows that belong to each chunk."""
        rows = np.arange(len(points), dtype=INDEX)
        return cells.sort_into_cells(self.cut, self.embedding.coordinates(points), rows)

    def split(self, block: Any, first: int, weights: Floats | None) -> list[Piece]:
        return [
            Piece(block[rows], first + rows, None if weights is None else weights[rows])
            for rows in self.sort(block)
        ]

    def assemble(self, number: int, walls: Box, pieces: Sequence[Piece]) -> "Chunk":
        points, rows, weights = (
            None if parts[0] is None else np.concatenate(parts)
            for parts in zip(*pieces, strict=True)
        )
        search = TreeSearch(Space(points, self.embedding.metric, weights), self.embedding, Job(1))
        coordinates = self.embedding.coordinates(points)
        clearances = cells.clearances(search.rule, coordinates, walls)[search.sites.rows]
        census = Census(rows, search.sites, Box(*column_bounds(coordinates)), clearances)
        return Chunk(number, search, census)


@dataclass(frozen=True)
class Chunk:
    number: int
    search: TreeSearch
    census: Census

    def __sizeof__(self) -> int:
        """Dask goes by this when it decides what to move, and what to spill to disk."""
        arrays = (self.search.space.points, *self.search.tree, *self.search.sites)
        return sum(array.nbytes for array in arrays)

    def points(self, sites: Integers) -> Any:
        return self.search.space.points[self.search.sites.rows[sites]]

    def hosts(self, points: Any, bounds: Floats, layout: Layout) -> dict[int, Integers]:
        """By other chunk, those of some points from which it may be no farther than their bound."""
        if not len(points):
            return {}
        rule, coordinates = self.search.rule, self.search.embedding.coordinates(points)
        is_near = (
            cells.gaps_to(rule, layout.boxes, Box(*column_bounds(coordinates))) <= bounds.max()
        )
        is_near[self.number] = False
        hosts = {}
        for host in np.flatnonzero(is_near).tolist():
            box = Box(layout.boxes.low[host], layout.boxes.high[host])
            hosts[host] = np.flatnonzero(
                cells.gaps_to(rule, Box(coordinates, coordinates), box) <= bounds
            )
        return {host: near for host, near in hosts.items() if len(near)}

    def guest_edges(self, points: Any, forest: Forest) -> list[Records]:
        """Search from outside points, which follow the own sites in the forest."""
        host, size = copy(self.search), self.search.sites.size
        # The guests are in no node of the tree, so they can ask but are never found.
        guests = as_columns(host.embedding.coordinates(points))
        host.tree = host.tree._replace(columns=np.hstack([host.tree.columns[:, :size], guests]))
        return host.edge_finder(forest)(np.arange(size, size + len(points), dtype=INDEX))
