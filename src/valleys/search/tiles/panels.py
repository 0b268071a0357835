"""Quantised coordinates in panels of rows, and the tiles of bounds between two panels."""

import math
from typing import NamedTuple

import numpy as np
from numba.core import codegen, config

from valleys.runtime.arrays import INDEX, Floats, Integers
from valleys.runtime.job import Job
from valleys.runtime.kernel import inline, kernel
from valleys.runtime.simd import (
    WIDTH,
    first_lanes,
    larger,
    least,
    load,
    multiply_add,
    registers,
    rows_of_lanes,
    smaller,
    spread,
    store,
    to_halves,
    transpose,
    where,
)
from valleys.search.tiles.bounds import Bounds, ErrorBound, make_error_bound
from valleys.search.tiles.floats import FLOAT_RULES, TileRule, combine, in_floats, read
from valleys.search.tiles.integers import IntegerRule, in_integers, step_for
from valleys.search.tiles.shortlists import PANEL
from valleys.space.pairs import DenseRows, DenseVectors, coordinates_of
from valleys.space.rules import Rule, fold

_BLOCK_CELLS = 1 << 17  # Coordinates that a thread packs at once.
# The rows of a tile whose sums fit in the processor's vector registers together.
_STRIP = 8 if "+avx512f" in (config.CPU_FEATURES or codegen.get_host_cpu_features()) else 2


class Panels(NamedTuple):
    values: Bounds  # By panel, axis and row of the panel. Whole numbers come two axes in one.
    margins: Bounds  # By row. Padding has -inf, which puts it out of reach.
    steps: Bounds  # By row: what its values count in.

    def part(self, start: int, stop: int) -> "Panels":
        rows = slice(start * PANEL, stop * PANEL)
        return Panels(self.values[start:stop], self.margins[rows], self.steps[rows])


def _make_panels(rows: int, axes: int) -> Panels:
    count = -(-rows // PANEL)
    values = rows_of_lanes(count * axes).view(np.float32).reshape(count, axes, PANEL)
    return Panels(values, np.empty(count * PANEL, np.float32), np.ones(count * PANEL, np.float32))


class Quantiser(NamedTuple):
    """The way from rows to quantised coordinates, and from those to bounds."""

    rule: TileRule
    error_bound: ErrorBound
    centre: Floats  # Padded for lanes.

    def pack(self, vectors: DenseVectors, rows: Integers, job: Job | None = None) -> Panels:
        axes = -(-vectors.columns // 2) if isinstance(self.rule, IntegerRule) else vectors.columns
        panels = _make_panels(len(rows), axes)

        def fill(start: int, stop: int) -> None:
            some, out = rows[start * PANEL : stop * PANEL], panels.part(start, stop)
            if isinstance(self.rule, IntegerRule):
                _round_panels(self.rule, self.error_bound, self.in_floats(vectors, some), out)
            else:
                self.in_floats(vectors, some, out)

        (job or Job(1)).map(fill, len(panels.values), 1 + _BLOCK_CELLS // (PANEL * vectors.columns))
        return panels

    def in_floats(self, vectors: DenseVectors, rows: Integers, out: Panels | None = None) -> Panels:
        """Pack some rows without rounding them to whole numbers."""
        out = out or _make_panels(len(rows), vectors.columns)
        _fill_panels(*self, vectors.rows, rows.astype(INDEX), out, rows_of_lanes(WIDTH))
        return out


def fit_quantiser(rule: Rule, sample: Floats, apart: Floats) -> Quantiser:
    """Fit a quantiser to a few rows and their reduced distances. Medians keep outliers out."""
    if type(rule) not in FLOAT_RULES:
        raise ValueError(f"The tiles have no error bound for the rule {type(rule).__name__}.")
    centre = np.sort(sample, axis=0)[len(sample) // 2]
    centred, columns = sample - centre, len(centre)
    error_bound = make_error_bound(rule, np.abs(centred).max(axis=1), columns)
    chosen = in_integers(rule, error_bound, centred, apart) or in_floats(rule, error_bound, columns)
    return Quantiser(*chosen, np.pad(centre, (0, WIDTH)))


@kernel
def _fill_panels(
    rule: TileRule,
    error_bound: ErrorBound,
    centre: Floats,
    source: DenseRows,
    rows: Integers,
    panels: Panels,
    square: Floats,
) -> None:
    columns = panels.values.shape[1]
    for first in range(0, len(panels.margins), WIDTH):
        norms = spread(np.float32(0))
        for axis in range(0, columns, WIDTH):
            for number in range(WIDTH):
                row = rows[smaller(first + number, len(rows) - 1)]
                values = (coordinates_of(source, row, axis) - load(centre, axis)) * error_bound.zoom
                store(
                    square,
                    (number, 0),
                    larger(smaller(values, error_bound.clip), -error_bound.clip),
                )
            transpose(square)
            for offset in range(smaller(WIDTH, columns - axis)):
                place = first // PANEL, axis + offset, first % PANEL
                store(panels.values, place, load(square, (offset, 0)))
                norms = fold(rule, norms, load(panels.values, place), axis + offset)
        is_row = first_lanes(larger(len(rows) - first, 0))
        store(
            panels.margins,
            first,
            where(is_row, norms * error_bound.sliver + error_bound.dust, -math.inf),
        )


@kernel
def _round_panels(rule: IntegerRule, error_bound: ErrorBound, floats: Panels, out: Panels) -> None:
    columns, zero = floats.values.shape[1], spread(np.float32(0))
    for first in range(0, len(out.margins), WIDTH):
        panel, row = first // PANEL, first % PANEL
        squares = own = zero
        for axis in range(columns):
            squares = fold(rule, squares, load(floats.values, (panel, axis, row)), axis)
        step = step_for(rule, squares)
        per_step = 1 / step
        for axis in range(0, columns, 2):
            second = load(floats.values, (panel, axis + 1, row)) if axis + 1 < columns else zero
            both = to_halves(load(floats.values, (panel, axis, row)) * per_step, second * per_step)
            store(out.values, (panel, axis // 2, row), both)
            own = combine(rule, own, both, both)
        margin = (read(rule, own) * (error_bound.shrink / 2) + error_bound.blur) * step * step
        store(out.margins, first, load(floats.margins, first) + margin)
        store(out.steps, first, step)


@inline
def fill_tile(
    rule: TileRule,
    shrink: float,
    queries: Panels,
    panel: int,
    sites: Panels,
    other: int,
    tile: Bounds,
) -> float:
    """Bound all pairs of two panels, by query and site, and return the least bound."""
    sums, lowest = registers(), spread(np.float32(math.inf))
    for top in range(0, PANEL, _STRIP):
        for first in range(0, _STRIP * PANEL, WIDTH):
            store(sums, first, 0.0)
        is_padding = queries.margins[panel * PANEL + top] == -math.inf  # As most are for one query.
        for axis in range(0 if is_padding else sites.values.shape[1]):
            for row in range(_STRIP):
                own = queries.values[panel, axis, top + row]
                for half in range(0, PANEL, WIDTH):
                    theirs, place = load(sites.values, (other, axis, half)), row * PANEL + half
                    store(sums, place, combine(rule, load(sums, place), theirs, own))
        for half in range(0, PANEL, WIDTH):
            factors = load(sites.steps, other * PANEL + half) * shrink
            credits = 0 - load(sites.margins, other * PANEL + half)
            for row in range(_STRIP):
                query = panel * PANEL + top + row
                totals = read(rule, load(sums, row * PANEL + half)) * queries.steps[query]
                bounds = multiply_add(totals, factors, credits - queries.margins[query])
                store(tile, (top + row, half), bounds)
                lowest = smaller(lowest, bounds)
    return least(lowest)
