"""Comparing each query with the rows of a few cells, a tile at a time.

A query's list depends on its own cells alone, and so not on how threads share the queries.
"""

import math
from typing import NamedTuple

import numpy as np

from valleys.runtime.arrays import INDEX, Integers
from valleys.runtime.job import Job
from valleys.runtime.kernel import inline, kernel
from valleys.runtime.sampling import sorted_by
from valleys.runtime.simd import WIDTH, load, lowest_bit, rows_of_lanes, smaller
from valleys.search.tiles.bounds import Bounds
from valleys.search.tiles.panels import Panels, TileRule, fill_tile
from valleys.search.tiles.quantiser import Quantiser
from valleys.search.tiles.shortlists import PANEL
from valleys.space.pairs import DenseVectors

# Enough queries that many of them share each cell that is fetched, and few enough for Ctrl-C.
_BLOCK, _LEAST_BLOCK = 2048, 512


class Members(NamedTuple):
    """Rows by cell. Each cell fills whole panels."""

    panels: Panels
    numbers: Integers  # By row of the panels: its place among the rows that were packed.
    firsts: Integers  # Cell i has the panels from ``firsts[i]`` to ``firsts[i + 1]``.


class Lists(NamedTuple):
    """By query, the members with the lowest bounds, in rising order. A gap holds -1."""

    numbers: Integers
    bounds: Bounds


class _Visits(NamedTuple):
    """Visit i takes ``queries[starts[i]:starts[i + 1]]`` to ``cells[i]``."""

    cells: Integers
    starts: Integers
    queries: Integers


def pack_members(
    quantiser: Quantiser,
    vectors: DenseVectors,
    rows: Integers,
    homes: Integers | None = None,
    job: Job | None = None,
) -> Members:
    """Pack rows into their home cells, by default all into one. A home of -1 leaves a row out."""
    homes = np.zeros(len(rows), INDEX) if homes is None else homes
    chosen = sorted_by(homes + 1)[np.count_nonzero(homes < 0) :]
    sizes = np.bincount(homes[chosen])
    firsts = np.cumulative_sum(-(-sizes // PANEL), include_initial=True)
    numbers = np.full(firsts[-1] * PANEL, -1, INDEX)
    padding = firsts[:-1] * PANEL - (sizes.cumsum() - sizes)
    numbers[np.arange(len(chosen)) + padding.repeat(sizes)] = chosen
    panels = quantiser.pack(vectors, rows[numbers], job)
    panels.margins[numbers < 0] = -np.inf
    return Members(panels, numbers, firsts)


def scan(
    quantiser: Quantiser,
    members: Members,
    vectors: DenseVectors,
    rows: Integers,
    count: int,
    job: Job,
    probes: Integers | None = None,
    title: str = "",
) -> Lists:
    """List for each of some rows the nearest members of its cells, which are a row of probes."""
    cells = np.zeros((len(rows), 1), INDEX) if probes is None else probes
    shape = len(rows), count
    out = Lists(np.empty(shape, INDEX), np.empty(shape, np.float32))
    order = sorted_by(cells[:, 0])  # Queries with the same home share most of their cells.

    def work(start: int, stop: int) -> None:
        some = order[start:stop]
        packed = quantiser.pack(vectors, rows[some])
        axes, shape = packed.values.shape[1], (len(some), count)
        by_row = np.ascontiguousarray(packed.values.transpose(0, 2, 1)).reshape(-1, 1, axes)
        lists = Lists(np.full(shape, -1, INDEX), np.full(shape, np.inf, np.float32))
        visits = _plan_visits(cells[some], len(members.firsts) - 1)
        tile = rows_of_lanes(PANEL).view(np.float32)
        queries, shrink = packed._replace(values=by_row), quantiser.error_bound.shrink
        panel = Panels(*(part.copy() for part in packed.part(0, 1)))
        _scan(quantiser.rule, shrink, queries, members, visits, lists, panel, tile)
        out.numbers[some], out.bounds[some] = lists

    job.map(work, len(rows), _BLOCK, title, _LEAST_BLOCK)
    return out


def _plan_visits(probes: Integers, cells: int) -> _Visits:
    """Turn each query's cells into each cell's queries."""
    queries, ranks = np.nonzero(probes < cells)
    # Home cells come first. They fill the lists with near rows, which few others then beat.
    keys = probes[queries, ranks] + cells * (ranks > 0)
    order = sorted_by(keys)
    starts = np.flatnonzero(np.diff(keys[order], prepend=-1, append=-1))
    return _Visits(keys[order[starts[:-1]]] % max(cells, 1), starts, queries[order])


@kernel
def _scan(
    rule: TileRule,
    shrink: float,
    queries: Panels,
    members: Members,
    visits: _Visits,
    lists: Lists,
    panel: Panels,
    tile: Bounds,
) -> None:
    for visit in range(len(visits.cells)):
        cell, stop = visits.cells[visit], visits.starts[visit + 1]
        if members.firsts[cell] == members.firsts[cell + 1]:
            continue
        for first in range(visits.starts[visit], stop, PANEL):
            size = smaller(stop - first, PANEL)
            for row in range(PANEL):
                panel.margins[row] = -math.inf
            for row in range(size):
                _gather(queries, visits.queries[first + row], panel, row)
            for other in range(members.firsts[cell], members.firsts[cell + 1]):
                fill_tile(rule, shrink, panel, np.intp(0), members.panels, other, tile)  # type: ignore[arg-type]
                for row in range(size):
                    _sift(tile, row, members.numbers, other, lists, visits.queries[first + row])


@inline
def _gather(queries: Panels, query: int, panel: Panels, row: int) -> None:
    """Copy a query, whose values lie together, into a row of a panel."""
    for axis in range(queries.values.shape[2]):
        panel.values[0, axis, row] = queries.values[query, 0, axis]
    panel.margins[row], panel.steps[row] = queries.margins[query], queries.steps[query]


@inline
def _sift(tile: Bounds, row: int, numbers: Integers, other: int, lists: Lists, query: int) -> None:
    """Insert into a query's list what its row of the tile has below the list's last bound."""
    last = lists.bounds.shape[1] - 1
    cutoff = lists.bounds[query, last]
    hits = (load(tile, (row, 0)) < cutoff) | (load(tile, (row, WIDTH)) < cutoff) << WIDTH
    while hits:
        column, hits = lowest_bit(hits), hits & (hits - 1)
        bound, slot = tile[row, column], last
        if bound < lists.bounds[query, last]:
            while slot and bound < lists.bounds[query, slot - 1]:
                lists.bounds[query, slot] = lists.bounds[query, slot - 1]
                lists.numbers[query, slot] = lists.numbers[query, slot - 1]
                slot -= 1
            lists.bounds[query, slot] = bound
            lists.numbers[query, slot] = numbers[other * PANEL + column]
