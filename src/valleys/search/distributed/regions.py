"""In few columns a chunk is a region of space, and only points near its walls look beyond it."""

from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

from valleys.runtime.arrays import INDEX, Floats, Integers, Records
from valleys.runtime.job import Job
from valleys.search.distributed import boxes
from valleys.search.distributed.boxes import Box
from valleys.search.distributed.chunk import Chunk, Division, Hosts, Visit
from valleys.search.forest import Forest
from valleys.search.tree.build import as_columns
from valleys.search.tree.search import TreeSearch
from valleys.space.embedding import Embedding
from valleys.space.space import Space, column_bounds


@dataclass(eq=False)
class Region(Chunk):
    """Its atlas holds the boxes around the points of all regions."""

    walls: Box

    def make_search(self) -> TreeSearch:
        return TreeSearch(self.space, self.embedding, Job(1))

    def box(self) -> Box:
        return Box(*column_bounds(self.embedding.coordinates(self.space.points)))

    def clearances(self, atlas: Box) -> Floats:
        coordinates = self.embedding.coordinates(self.space.points)
        by_row = boxes.clearances(self.embedding.rule, coordinates, self.walls)
        return by_row[self.search.sites.rows]

    def hosts(self, atlas: Box, points: Any, sites: Integers | None, bounds: Floats) -> Hosts:
        if not len(points):
            return {}
        rule, coordinates = self.embedding.rule, self.embedding.coordinates(points)
        is_near = boxes.gaps_to(rule, atlas, Box(*column_bounds(coordinates))) <= bounds.max()
        is_near[self.number] = False
        hosts: Hosts = {}
        for host in np.flatnonzero(is_near).tolist():
            box = Box(atlas.low[host], atlas.high[host])
            gaps = boxes.gaps_to(rule, Box(coordinates, coordinates), box)
            if len(guests := np.flatnonzero(gaps <= bounds)):
                hosts[host] = Visit(guests, gaps[guests, None])
        return hosts

    def guest_edges(self, points: Any, floors: Floats, forest: Forest) -> list[Records]:
        host: Any = copy(self.search)
        # The guests are in no node of the tree, so they can ask but are never found.
        size, guests = host.sites.size, as_columns(self.embedding.coordinates(points), host.job)
        host.tree = host.tree._replace(columns=np.hstack([host.tree.columns[:, :size], guests]))
        return host.edge_finder(forest)(np.arange(size, size + len(points), dtype=INDEX))


class Regions(Division):
    def __init__(self, embedding: Embedding, sample: Any, wanted: int) -> None:
        coordinates = np.unique(embedding.coordinates(sample), axis=0)
        self.embedding, self._cut = embedding, boxes.choose_cuts(coordinates, wanted)
        far = np.full(coordinates.shape[1], np.inf)
        self._walls = boxes.walls_of_cells(self._cut, Box(-far, far))
        self.size = len(self._walls)

    def sort(self, points: Any) -> tuple[list[Integers], None]:
        rows = np.arange(len(points), dtype=INDEX)
        return boxes.sort_into_cells(self._cut, self.embedding.coordinates(points), rows), None

    def make_chunk(self, number: int, space: Space, rows: Integers) -> Region:
        return Region(number, space, self.embedding, rows, self._walls[number])
