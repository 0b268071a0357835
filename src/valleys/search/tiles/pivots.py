"""Grouping rows by their nearest pivot, of which there are about the root of their number."""

import math
from typing import Any

import numpy as np

from valleys.runtime.arrays import INDEX, Integers
from valleys.runtime.job import Job
from valleys.runtime.kernel import kernel
from valleys.runtime.sampling import sample_indices, sorted_by
from valleys.runtime.simd import WIDTH, load, rows_of_lanes, smaller, store, where
from valleys.search.tiles.bounds import Bounds
from valleys.search.tiles.panels import Panels, TileRule, fill_tile
from valleys.search.tiles.quantiser import Quantiser
from valleys.search.tiles.shortlists import PANEL

_BLOCK = 2048
_DRAWS = 4  # Of pivots. All but the first keep the one in four that is worst served so far.
_MEMBERS = 15  # The rows of a group from which its middle is found.


def group_rows(panels: Panels, size: int, quantiser: Quantiser, job: Job) -> Integers:
    """The group of each of so many rows, numbered without gaps."""

    # A cluster that gets no pivot is scattered over the others' groups, and spoils their floors.
    count = 1 + math.isqrt(size) // 3
    chosen = sample_indices(size, count)
    for seed in range(1, _DRAWS):
        candidates = sample_indices(size, 4 * count, seed)
        pivots, rows = panels.take(chosen), panels.take(candidates)
        bounds, _ = nearest_pivots(quantiser, pivots, rows, len(candidates), job)
        chosen = np.r_[chosen, candidates[bounds.argsort(kind="stable")[-count:]]]
    _, groups = nearest_pivots(quantiser, panels.take(chosen), panels, size, job)
    return ((np.bincount(groups) > 0).cumsum() - 1)[groups]


def nearest_pivots(
    quantiser: Quantiser, pivots: Panels, rows: Panels, count: int, job: Job
) -> tuple[Bounds, Integers]:
    """For each of so many rows, the least bound to a pivot, and which one that is."""
    parts = job.map(
        lambda *span: nearest_in_runs(quantiser, pivots, len(pivots.values), rows.part(*span)),
        len(rows.values),
        _BLOCK // PANEL,
    )
    bounds, nearest = (np.hstack(arrays)[0, :count] for arrays in zip(*parts, strict=True))
    return bounds, nearest


def middles(points: Any, rows: Integers, groups: Integers, job: Job) -> Any:
    """For each group, the medians of the columns in a few of its rows."""
    members, sizes = rows[sorted_by(groups)], np.bincount(groups)[:, None]
    places = sizes.cumsum(axis=0) - sizes + sizes * np.arange(_MEMBERS) // _MEMBERS

    def find(start: int, stop: int) -> Any:
        by_column = points[members[places[start:stop]]].transpose(0, 2, 1).copy()
        by_column.sort()
        return by_column[:, :, _MEMBERS // 2].copy()

    return np.concatenate(job.map(find, len(places), 1 + 4 * _BLOCK // points.shape[1]))


def nearest_in_runs(
    quantiser: Quantiser, rows: Panels, span: int, others: Panels
) -> tuple[Bounds, Integers]:
    """By run of so many panels of rows, and by other row: the least bound, and which row has it."""
    shape = -(-len(rows.values) // span), len(others.margins)
    bounds, nearest = np.full(shape, math.inf, np.float32), np.zeros(shape, INDEX)
    tile = rows_of_lanes(PANEL).view(np.float32)
    _fill_nearest(
        quantiser.rule, quantiser.error_bound.shrink, rows, span, others, tile, bounds, nearest
    )
    return bounds, nearest


@kernel
def _fill_nearest(
    rule: TileRule,
    shrink: float,
    rows: Panels,
    span: int,
    others: Panels,
    tile: Bounds,
    bounds: Bounds,
    nearest: Integers,
) -> None:
    for panel in range(len(rows.values)):
        for other in range(len(others.values)):
            fill_tile(rule, shrink, rows, panel, others, other, tile)
            for half in range(0, PANEL, WIDTH):
                place = panel // span, other * PANEL + half
                lowest, which = load(bounds, place), load(nearest, place)
                for row in range(PANEL):
                    new = load(tile, (row, half))
                    which = where(new < lowest, panel * PANEL + row, which)
                    lowest = smaller(new, lowest)
                store(bounds, place, lowest)
                store(nearest, place, which)
