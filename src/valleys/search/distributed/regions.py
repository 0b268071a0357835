"""In few columns a chunk is a region of space, and only points near its walls look beyond it."""

from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from valleys.runtime.arrays import INDEX, Floats, Integers
from valleys.search.distributed import boxes
from valleys.search.distributed.boxes import Box
from valleys.search.distributed.chunk import Chunk, Division, Request, Requests
from valleys.search.forest import Forest
from valleys.search.interface import EdgeFinder
from valleys.search.tree.build import as_columns
from valleys.search.tree.search import TreeSearch
from valleys.space.space import Space, column_bounds


@dataclass(eq=False)
class Region(Chunk):
    """Its global index holds the boxes around the points of all regions."""

    walls: Box

    def box(self) -> Box:
        return Box(*column_bounds(self.space.known_transform.coordinates(self.space.points)))

    def clearances(self, index: Box) -> Floats:
        coordinates = self.space.known_transform.coordinates(self.space.points)
        whole = Box(index.low.min(axis=0), index.high.max(axis=0))
        by_row = boxes.clearances(self.space.known_transform.rule, coordinates, self.walls, whole)
        return by_row[self.search.sites.rows]

    def edge_finder(self, forest: Forest, points: Any, floors: Floats) -> EdgeFinder:
        search = cast(TreeSearch, self.search)
        columns = as_columns(search.transform.coordinates(points), search.job)
        return search.edge_finder_from(forest, columns, search.sites.size)

    def requests(self, index: Box, points: Any, sites: Integers | None, bounds: Floats) -> Requests:
        if not len(points):
            return {}
        transform = self.space.known_transform
        rule, coordinates = transform.rule, transform.coordinates(points)
        is_near = boxes.gaps_to(rule, index, Box(*column_bounds(coordinates))) <= bounds.max()
        is_near[self.number] = False
        requests: Requests = {}
        for remote in np.flatnonzero(is_near).tolist():
            box = Box(index.low[remote], index.high[remote])
            gaps = boxes.gaps_to(rule, Box(coordinates, coordinates), box)
            if len(queries := np.flatnonzero(gaps <= bounds)):
                requests[remote] = Request(queries, gaps[queries, None])
        return requests


class Regions(Division):
    def __init__(self, space: Space, sample: Any, wanted: int) -> None:
        super().__init__(space, TreeSearch)
        coordinates = np.unique(space.known_transform.coordinates(sample), axis=0)
        self._cut = boxes.choose_cuts(coordinates, wanted)
        far = np.full(coordinates.shape[1], np.inf)
        self._walls = boxes.walls_of_cells(self._cut, Box(-far, far))
        self.size = len(self._walls)

    def sort(self, points: Any) -> tuple[list[Integers], None]:
        rows = np.arange(len(points), dtype=INDEX)
        return boxes.sort_into_cells(
            self._cut, self.blank.known_transform.coordinates(points), rows
        ), None

    def make_chunk(self, number: int, space: Space, rows: Integers) -> Region:
        return Region(number, space, self.local, rows, self._walls[number])
