"""In many columns a chunk is a run of one order, in which rows that are alike lie together.

No boxes keep such chunks apart, so every pair of them meets once. What that meeting shows about
their distances is kept, and spares Borůvka's rounds from repeating it.
"""

import math
from functools import partial
from typing import Any

import numpy as np

from valleys.runtime.arrays import INDEX, Floats, Integers, Records
from valleys.runtime.job import Job
from valleys.search.distributed.chunk import Chunk, Division, Hosts, Visit
from valleys.search.forest import EDGE, Forest
from valleys.search.interface import Neighbours, SpanningSearch
from valleys.search.tiles.cells import all_pairs, tour
from valleys.search.tiles.dense import DenseSieve
from valleys.search.tiles.search import TileSearch
from valleys.search.tiles.tables import make_table
from valleys.space.embedding import Embedding
from valleys.space.space import Space

# An atlas has a row for so many sites, and in each about so many floors: 64 bytes a site in all.
_STRIDE, _ATLAS_WIDTH = 32, 256
MOST_PIVOTS = 1024
_CELLS_PER_SHORTCUT = 8

# This leaves the rows in their order, which therefore no machine's rounding can change.
_ORDERED: Any = partial(DenseSieve, is_grouped=True)


class Run(Chunk):
    """Its atlas holds floors under distances, by own stride, by run and by part of that run."""

    def make_search(self) -> TileSearch:
        return TileSearch(self.space, self.embedding, Job(1), _ORDERED)

    def blank_atlas(self, runs: int) -> Floats:
        atlas = np.zeros((math.ceil(self.search.sites.size / _STRIDE), runs, count_parts(runs)))
        atlas[:, self.number] = np.inf
        return atlas

    def clearances(self, atlas: Floats) -> Floats:
        return atlas.min(axis=(1, 2)).repeat(_STRIDE)[: self.search.sites.size]

    def hosts(self, atlas: Floats, points: Any, sites: Integers | None, bounds: Floats) -> Hosts:
        if sites is None:
            # Nothing is known about outside points.
            atlas, sites = np.zeros((1, atlas.shape[1], 1)), np.zeros(len(points), INDEX)
        hosts: Hosts = {}
        strides, least = sites // _STRIDE, atlas.min(axis=2)
        for host in set(range(atlas.shape[1])) - {self.number}:
            if len(guests := np.flatnonzero(least[strides, host] <= bounds)):
                hosts[host] = Visit(guests, atlas[strides[guests], host])
        return hosts

    def beyond(self, atlas: Floats, sites: Integers, bounds: Floats) -> Floats:
        floors = np.full(len(sites), np.inf)
        for least in atlas.min(axis=2).T:
            gaps = least[sites // _STRIDE]
            np.minimum(floors, gaps, out=floors, where=gaps > bounds)
        return floors

    def guest_edges(self, points: Any, floors: Floats, forest: Forest) -> list[Records]:
        search = Meeting(self, Space(points, self.space.metric))
        search.raise_floors(floors)
        return _ask(search, search.all_sites[search.split :], forest)

    def own_edges(self, askers: Integers, forest: Forest) -> list[Records]:
        return _ask(self.search, askers, forest)


def _ask(search: SpanningSearch, askers: Integers, forest: Forest) -> list[Records]:
    """The tiles remember in their shortlists, which end with the task. Floors go to the client."""
    bridges: Any = search.edge_finder(forest)
    edges = bridges(askers)
    forest.floor[askers] = np.maximum(forest.floor[askers], bridges.floors(askers))
    return edges


class Runs(Division):
    """Rows are ordered by their nearest pivot, and then by the distance to it.

    That pair is a complex number, since NumPy sorts those by one part and then by the other.
    """

    def __init__(self, embedding: Embedding, sample: Any, wanted: int) -> None:
        pivots = sample[: min(MOST_PIVOTS, 1 + len(sample) // 3)]
        table = make_table(pivots, embedding)
        apart = all_pairs(
            np.arange(len(pivots)), lambda one, other: table.distances(one, table, other)
        )
        self.embedding, self._pivots = embedding, Space(pivots[tour(apart)], embedding.metric)
        keys = np.unique(self._keys(sample))
        self._limits = np.unique(keys[np.arange(1, wanted) * len(keys) // wanted])
        self._limits = self._limits[self._limits > keys[0]]
        self.size = len(self._limits) + 1

    def _keys(self, points: Any) -> Any:
        search, keys = (
            TileSearch(self._pivots, self.embedding, Job(1)),
            np.empty(len(points), complex),
        )
        for lists in search.neighbour_blocks(1, queries=Space(points, self._pivots.metric)):
            nearest = np.minimum.reduceat(search.sites.rows[lists.sites], lists.starts[:-1])
            keys[lists.owners] = nearest + 1j * lists.radii
        return keys

    def sort(self, points: Any) -> tuple[list[Integers], Any]:
        keys = self._keys(points)
        order = keys.argsort(kind="stable").astype(INDEX)
        return np.split(order, np.searchsorted(keys[order], self._limits)), keys

    def make_chunk(self, number: int, space: Space, rows: Integers) -> Run:
        return Run(number, space, self.embedding, rows)


class Meeting(TileSearch):
    """The sites of a run, and from ``split`` on some others. It looks from each side at the other.

    A few pairs from one side may be found as well.
    """

    sieve: DenseSieve

    def __init__(self, run: Chunk, other: Space) -> None:
        sides = run.space, other
        weights = [np.ones(len(side)) if side.weights is None else side.weights for side in sides]
        points = np.concatenate([side.points for side in sides])
        both = Space(points, other.metric, np.concatenate(weights))
        super().__init__(both, run.embedding, Job(1), _ORDERED)
        self.split, cells = int(np.searchsorted(self.sites.rows, len(run.space))), self.sieve.cells
        # One cell may hold sites of both sides, and is then in neither of these.
        self._before, self._after = self.split // cells.size, math.ceil(self.split / cells.size)
        cells.floors[: self._before, : self._before] = np.inf
        cells.floors[self._after :, self._after :] = np.inf

    def neighbours_within(self, count: int, radius: float, limits: Floats) -> Neighbours:
        """Lists that are sure to be complete only up to each site's own limit."""
        self._limits = np.minimum(limits, radius)
        # A tile that is skipped now keeps a loose floor, and its sites would travel in each round.
        floors = self.sieve.cells.floors
        floors[floors < np.inf] = 0
        return self.neighbours(count, radius)

    def first_limits(self, size: int, radius: float) -> Floats:
        return self._limits.copy()

    def floors_across(self, parts: int) -> list[Floats]:
        """For each side, the floors that are known, by its strides and by the other's parts."""
        cells, sides, answers = (
            self.sieve.cells,
            [(0, self.split), (self.split, self.sites.size)],
            [],
        )
        for (start, stop), others in zip(sides, sides[::-1], strict=True):
            by_part = _least(cells.floors, *_part_spans(*others, parts), cells.size)
            firsts = np.arange(start, stop, _STRIDE)
            floors = _least(by_part.T, firsts, np.minimum(firsts + _STRIDE, stop), cells.size)
            distances = self.sieve.gauge.distances(self.embedding.rule, floors.ravel())
            answers.append(distances.reshape(floors.shape))
        return answers

    def shortcuts(self) -> Records:
        """Some short edges across, with their lengths, from the tiles with the least floors."""
        cells, size = self.sieve.cells, self.sieve.cells.size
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
        cells, (starts, _) = self.sieve.cells, _part_spans(0, self.split, floors.shape[1])
        own, guests = cells.starts[: self._before], cells.starts[self._after :] - self.split
        if not (len(own) and len(guests)):
            return
        # A cell reaches from the part that holds its first site to the one that holds its last.
        first, last = np.searchsorted(starts, [own, own + cells.size - 1], side="right") - 1
        distances = _least(np.minimum.reduceat(floors, guests).T, first, last + 1, 1)
        known = self.sieve.gauge.floors(self.embedding.rule, distances.ravel())
        across = slice(self._before), slice(self._after, None)
        cells.floors[across] = np.maximum(cells.floors[across], known.reshape(distances.shape))
        cells.floors[across[::-1]], cells.is_loose[:] = cells.floors[across].T, False


def count_parts(runs: int) -> int:
    """Into how many parts an atlas cuts each run."""
    return math.ceil(_ATLAS_WIDTH / runs)


def _part_spans(start: int, stop: int, parts: int) -> tuple[Integers, Integers]:
    """Cut a range into so many parts. In a short range they overlap, so that none is empty."""
    cuts = start + np.arange(parts + 1) * (stop - start) // parts
    return cuts[:-1], np.maximum(cuts[1:], cuts[:-1] + 1)


def _least(rows: Any, starts: Integers, stops: Integers, size: int) -> Any:
    """The least values over some spans of items, of which each row stands for ``size``."""
    spans = zip((starts // size).tolist(), (-(-stops // size)).tolist(), strict=True)
    return np.stack([rows[start:stop].min(axis=0) for start, stop in spans])
