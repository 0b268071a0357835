"""In few columns a chunk is a region of space, and only points near its walls look beyond it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from valleys.runtime.arrays import INDEX, Floats, Integers
from valleys.search.distributed import boxes
from valleys.search.distributed.boxes import Box
from valleys.search.distributed.chunk import Chunk, Division, Hosts, Visit
from valleys.search.interface import Search
from valleys.space.space import Space, column_bounds


@dataclass(eq=False)
class Region(Chunk):
    """Its atlas holds the boxes around the points of all regions."""

    walls: Box

    def box(self) -> Box:
        return Box(*column_bounds(self.space.known_transform.coordinates(self.space.points)))

    def clearances(self, atlas: Box) -> Floats:
        coordinates = self.space.known_transform.coordinates(self.space.points)
        whole = Box(atlas.low.min(axis=0), atlas.high.max(axis=0))
        by_row = boxes.clearances(self.space.known_transform.rule, coordinates, self.walls, whole)
        return by_row[self.search.sites.rows]

    def hosts(self, atlas: Box, points: Any, sites: Integers | None, bounds: Floats) -> Hosts:
        if not len(points):
            return {}
        rule, coordinates = (
            self.space.known_transform.rule,
            self.space.known_transform.coordinates(points),
        )
        is_near = boxes.gaps_to(rule, atlas, Box(*column_bounds(coordinates))) <= bounds.max()
        is_near[self.number] = False
        hosts: Hosts = {}
        for host in np.flatnonzero(is_near).tolist():
            box = Box(atlas.low[host], atlas.high[host])
            gaps = boxes.gaps_to(rule, Box(coordinates, coordinates), box)
            if len(queries := np.flatnonzero(gaps <= bounds)):
                hosts[host] = Visit(queries, gaps[queries, None])
        return hosts


class Regions(Division):
    def __init__(self, space: Space, local: type[Search], sample: Any, wanted: int) -> None:
        super().__init__(space, local, sample)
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
