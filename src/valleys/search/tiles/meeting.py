"""The tiles for a part of the rows, and between two parts."""

import math
from functools import partial
from typing import Any

import numpy as np

from valleys.runtime.arrays import Floats, Integers, Records
from valleys.runtime.job import Job
from valleys.search.forest import EDGE, Forest
from valleys.search.interface import EdgeFinder, Meeting, Neighbours, Outside
from valleys.search.tiles.dense import DenseFilter
from valleys.search.tiles.search import TileSearch
from valleys.space.space import Space

_CELLS_PER_SHORTCUT = 8
_ORDERED = partial(DenseFilter, is_grouped=True)


class RunTiles(TileSearch):
    """For a *run*: rows in an order in which those that are alike lie together.

    The sites stay in that order, so no machine's rounding can change their numbers.
    """

    def __init__(self, space: Space, job: Job) -> None:
        super().__init__(space, job, _ORDERED)

    def edge_finder(
        self, forest: Forest, outside: Outside | None = None, once: bool = False
    ) -> EdgeFinder:
        if outside is None:
            return super().edge_finder(forest, once=once)
        sides = _Sides(self.space, self.space.part(outside.points))
        sides.raise_floors(outside.floors)
        return sides.edge_finder(forest, once=once)

    @classmethod
    def meet(
        cls,
        spaces: tuple[Space, Space],
        count: int,
        radius: float,
        limits: Floats,
        stride: int,
        parts: int,
    ) -> Meeting:
        sides = _Sides(*spaces)
        lists = sides.neighbours_within(count, radius, limits)
        return Meeting(
            lists, sides.sites.units, sides.floors_across(stride, parts), sides.shortcuts()
        )


class _Sides(TileSearch):
    """The sites of a run, and from ``split`` on some others. It looks from each side at the other.

    A few pairs from one side may be found as well.
    """

    filter: DenseFilter

    def __init__(self, run: Space, other: Space) -> None:
        sides = run, other
        weights = [np.ones(len(side)) if side.weights is None else side.weights for side in sides]
        points = np.concatenate([side.points for side in sides])
        both = run.part(points, np.concatenate(weights))
        super().__init__(both, Job(1), _ORDERED)
        self.split, cells = int(np.searchsorted(self.sites.rows, len(run))), self.filter.cells
        # One cell may hold sites of both sides, and is then in neither of these.
        self._before, self._after = self.split // cells.size, math.ceil(self.split / cells.size)
        cells.floors[: self._before, : self._before] = np.inf
        cells.floors[self._after :, self._after :] = np.inf

    def neighbours_within(self, count: int, radius: float, limits: Floats) -> Neighbours:
        """Lists that are sure to be complete only up to each site's own limit."""
        self._limits = np.minimum(limits, radius)
        # A tile that is skipped now keeps a loose floor, and its sites would travel in each round.
        floors = self.filter.cells.floors
        floors[floors < np.inf] = 0
        return self.neighbours(count, radius)

    def first_limits(self, size: int, radius: float) -> Floats:
        return self._limits.copy()

    def floors_across(self, stride: int, parts: int) -> list[Floats]:
        """For each side, the floors that are known, by its strides and by the other's parts."""
        cells, sides, answers = (
            self.filter.cells,
            [(0, self.split), (self.split, self.sites.size)],
            [],
        )
        for (start, stop), others in zip(sides, sides[::-1], strict=True):
            by_part = _least(cells.floors, *_part_spans(*others, parts), cells.size)
            firsts = np.arange(start, stop, stride)
            floors = _least(by_part.T, firsts, np.minimum(firsts + stride, stop), cells.size)
            distances = self.filter.error_bound.distances(self.space.embedded.rule, floors.ravel())
            answers.append(distances.reshape(floors.shape))
        return answers

    def shortcuts(self) -> Records:
        """Some short edges across, with their lengths, from the tiles with the least floors."""
        cells, size = self.filter.cells, self.filter.cells.size
        across = cells.floors[: self._before, self._after : cells.count // size]
        if not across.size:
            return np.empty(0, EDGE)
        own = np.r_[np.arange(len(across)), across.argmin(axis=0)]
        other = np.r_[across.argmin(axis=1), np.arange(across.shape[1])]
        # Of successive cells, which are alike, only the one with the least floor is measured.
        floors = across[own, other]
        groups = np.array_split(np.arange(len(own)), math.ceil(len(own) / _CELLS_PER_SHORTCUT))
        chosen = [group[floors[group].argmin()] for group in groups]
        here, there = np.divmod(np.arange(size * size), size)
        sources, targets = (
            own[chosen, None] * size + here,
            (other[chosen, None] + self._after) * size + there,
        )
        lengths = self.between(sources.ravel(), targets.ravel()).reshape(sources.shape)
        best, edges = (np.arange(len(chosen)), lengths.argmin(axis=1)), np.empty(len(chosen), EDGE)
        edges["source"], edges["target"], edges["cost"] = (
            sources[best],
            targets[best],
            lengths[best],
        )
        return edges

    def raise_floors(self, floors: Floats) -> None:
        """Take in what is known, by site of the second side and by part of the first."""
        cells, (starts, _) = self.filter.cells, _part_spans(0, self.split, floors.shape[1])
        own, remote = cells.starts[: self._before], cells.starts[self._after :] - self.split
        if not (len(own) and len(remote)):
            return
        # A cell reaches from the part that holds its first site to the one that holds its last.
        first, last = np.searchsorted(starts, [own, own + cells.size - 1], side="right") - 1
        distances = _least(np.minimum.reduceat(floors, remote).T, first, last + 1, 1)
        known = self.filter.error_bound.floors(self.space.embedded.rule, distances.ravel())
        across = slice(self._before), slice(self._after, None)
        cells.floors[across] = np.maximum(cells.floors[across], known.reshape(distances.shape))
        cells.floors[across[::-1]] = cells.floors[across].T


def _part_spans(start: int, stop: int, parts: int) -> tuple[Integers, Integers]:
    """Cut a range into so many parts. In a short range they overlap, so that none is empty."""
    cuts = start + np.arange(parts + 1) * (stop - start) // parts
    return cuts[:-1], np.maximum(cuts[1:], cuts[:-1] + 1)


def _least(rows: Any, starts: Integers, stops: Integers, size: int) -> Any:
    """The least values over some spans of items, of which each row stands for ``size``."""
    spans = zip((starts // size).tolist(), (-(-stops // size)).tolist(), strict=True)
    return np.stack([rows[start:stop].min(axis=0) for start, stop in spans])
