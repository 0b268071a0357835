"""The tiles within one run, and between a pair of runs."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from valleys.runtime.arrays import INDEX, Floats, Records
from valleys.runtime.job import Job
from valleys.search.forest import EDGE
from valleys.search.gathering import Tally
from valleys.search.interface import Neighbours
from valleys.search.tiles.bounds import Bounds
from valleys.search.tiles.cells import Cells, least_over, part_spans
from valleys.search.tiles.dense import DenseFilter
from valleys.search.tiles.nearest import Nearest
from valleys.search.tiles.panels import join_panels
from valleys.search.tiles.quantiser import Quantiser
from valleys.search.tiles.search import MOST_KEPT_ROOM, TileSearch
from valleys.search.tiles.shortlists import Shortlists, make_shortlists
from valleys.search.tiles.triangle import sweep_triangle
from valleys.space.space import Space

_CELLS_PER_SHORTCUT = 8


class PairResult(NamedTuple):
    """What the sites of one run learn about those of another."""

    lists: Neighbours  # Complete up to each site's limit.
    floors: Floats  # By ``stride`` of its sites, and by equal part of the other's.
    shortcuts: Records  # Some short edges to the other, with their lengths as costs.


class RunTiles(TileSearch):
    """For a *run*: rows in an order in which those that are alike lie together.

    The sites stay in that order, so no machine's rounding can change their numbers. All the runs
    of one space have the same quantiser, so two can be compared without being packed again.
    """

    filter: DenseFilter

    def __init__(self, space: Space, job: Job, quantiser: Quantiser) -> None:
        super().__init__(space, job, partial(DenseFilter, of_run=quantiser))

    def search_pair(
        self,
        other: "RunTiles",
        count: int,
        radius: float,
        limits: list[Floats],
        stride: int,
        parts: int,
    ) -> list[PairResult]:
        """Search two runs from each other in one pass."""
        sides, tally = [self, other], Tally(self.edge_budget(count) + other.edge_budget(count))
        nearest = [
            Nearest(
                remote.filter,
                own_side.filter.vectors,
                own_side.sites.rows,
                count,
                radius,
                np.minimum(own, radius),
                tally,
            )
            for own_side, remote, own in zip(sides, sides[::-1], limits, strict=True)
        ]
        cutoffs = [self.filter.cutoffs(request.limits) for request in nearest]
        room = min(self.room_for(count, radius), other.room_for(count, radius), MOST_KEPT_ROOM)
        lists, floors, size = self._sweep_across(other, cutoffs, room)
        found = [request.finish(own, self.job) for request, own in zip(nearest, lists, strict=True)]
        shortcuts = self._shortcuts(other, floors, size)
        return [
            PairResult(found[0], self._floors_to(other, floors, size, stride, parts), shortcuts),
            PairResult(
                found[1], other._floors_to(self, floors.T, size, stride, parts), shortcuts[:0]
            ),
        ]

    def _sweep_across(
        self, other: "RunTiles", cutoffs: list[Bounds], room: int
    ) -> tuple[list[Shortlists], Bounds, int]:
        """Each side's shortlists of the other's sites, and the floors between cells of some size.

        No tile is skipped, since with a loose floor its sites would be sent over in each round.
        """
        cells = Cells(self.sites.size + other.sites.size)
        gap = -self.sites.size % cells.size  # The other side starts with a cell.
        split = self.sites.size + gap
        cells, first = Cells(split + other.sites.size, cells.span), split // cells.size
        cells.floors[:first, :first] = cells.floors[first:, first:] = np.inf
        panels = join_panels(self.filter.panels, split, other.filter.panels)
        lists = make_shortlists(np.concatenate([np.pad(cutoffs[0], (0, gap)), cutoffs[1]]), room)
        sweep_triangle(self.filter.quantiser, panels, cells, lists, self.job)
        lists.sites[:split] -= split
        return [lists.part(0, split), lists.part(split)], cells.floors[:first, first:], cells.size

    def _floors_to(
        self, other: "RunTiles", floors: Bounds, size: int, stride: int, parts: int
    ) -> Floats:
        """Turn floors by cells into distances, by own strides and by the other's parts."""
        by_part = least_over(floors, *part_spans(other.sites.size, parts), size)
        firsts = np.arange(0, self.sites.size, stride)
        by_both = least_over(by_part.T, firsts, np.minimum(firsts + stride, self.sites.size), size)
        return self.filter.error_bound.distances(self.space.known_transform.rule, by_both.T)

    def _shortcuts(self, other: "RunTiles", floors: Bounds, size: int) -> Records:
        """Some short edges across, with their lengths, from the tiles with the least floors."""
        own = np.r_[np.arange(len(floors)), floors.argmin(axis=0)]
        theirs = np.r_[floors.argmin(axis=1), np.arange(floors.shape[1])]
        # Of successive cells, which are alike, only the one with the least floor is measured.
        least = floors[own, theirs]
        groups = np.array_split(np.arange(len(own)), math.ceil(len(own) / _CELLS_PER_SHORTCUT))
        chosen = [group[least[group].argmin()] for group in groups]
        here, there = np.divmod(np.arange(size * size, dtype=INDEX), size)
        sources = np.minimum(own[chosen, None] * size + here, self.sites.size - 1)
        targets = np.minimum(theirs[chosen, None] * size + there, other.sites.size - 1)
        lengths = self.filter.vectors.distances(
            self.sites.rows[sources.ravel()],
            other.filter.vectors,
            other.sites.rows[targets.ravel()],
        ).reshape(sources.shape)
        best, edges = (np.arange(len(chosen)), lengths.argmin(axis=1)), np.empty(len(chosen), EDGE)
        edges["source"], edges["target"] = sources[best], targets[best]
        edges["cost"] = lengths[best]
        return edges
