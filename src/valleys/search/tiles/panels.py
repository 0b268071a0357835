"""Rough coordinates in panels of rows, and the tiles of bounds between two panels."""

import math
from typing import NamedTuple

import numpy as np
from llvmlite.binding import get_host_cpu_features

from valleys.runtime.arrays import Floats, Integers
from valleys.runtime.kernel import inline, kernel
from valleys.runtime.lanes import (
    WIDTH,
    Lanes,
    first_lanes,
    fraction,
    from_pattern,
    larger,
    load,
    magnitude,
    multiply_add,
    registers,
    rows_of_lanes,
    smaller,
    spread,
    store,
    to_pattern,
    transpose,
    where,
)
from valleys.search.tiles.gauge import ROUNDING, Bounds, Gauge
from valleys.search.tiles.shortlists import PANEL
from valleys.search.tiles.tables import DenseRows, coordinates_of
from valleys.space.rules import Powers, Rule, Squares, fold

# The rows of a tile whose sums fit in the processor's vector registers together.
_STRIP = 8 if get_host_cpu_features().get("avx512f") else 2


class RoughSquares(Rule):
    def fold(self, total: Lanes, gap: Lanes) -> Lanes:
        return multiply_add(gap, gap, total)


class RoughPowers(Rule):
    """A float's bits are nearly its logarithm. With a cubic's help, both ways are good to 2^-9."""

    def fold(self, total: Lanes, gap: Lanes) -> Lanes:
        log = multiply_add(to_pattern(magnitude(gap)), 2.0**-23, spread(np.float32(-127)))
        part = fraction(log)
        log = multiply_add(part - part * part, 0.4229 - 0.1592 * part, log) * self.power
        part = fraction(log)
        log = multiply_add(part * part - part, 0.3045 + 0.0783 * part, log)
        return total + from_pattern(larger(log + 127, 0) * 2.0**23)


def roughen(rule: Rule, gauge: Gauge, columns: int) -> tuple[Rule, Gauge]:
    """The rule by which tiles are summed, and a gauge that allows for their errors."""
    shrink = gauge.shrink * (1 - ROUNDING) ** (2 * columns)
    if isinstance(rule, Powers):
        rule, shrink = RoughPowers(*rule), shrink * 2.0 ** (-(rule.power + 1) / 512)
    elif isinstance(rule, Squares):
        rule = RoughSquares(*rule)
    return rule, gauge._replace(shrink=shrink)


class Panels(NamedTuple):
    values: Bounds  # By panel, axis and row of the panel.
    margins: Bounds  # By row. Padding has -inf, which puts it out of reach.


def make_panels(count: int, columns: int) -> Panels:
    panels = -(-count // PANEL)
    values = rows_of_lanes(panels * columns).view(np.float32).reshape(panels, columns, PANEL)
    return Panels(values, np.empty(panels * PANEL, np.float32))


@kernel
def fill_panels(
    rule: Rule,
    gauge: Gauge,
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
                row = np.int64(rows[smaller(first + number, len(rows) - 1)])
                values = (coordinates_of(source, row, axis) - load(centre, axis)) * gauge.zoom
                store(square, (number, 0), larger(smaller(values, gauge.clip), -gauge.clip))
            transpose(square)
            for offset in range(smaller(WIDTH, columns - axis)):
                place = first // PANEL, axis + offset, first % PANEL
                store(panels.values, place, load(square, (offset, 0)))
                norms = fold(rule, norms, load(panels.values, place))
        is_row = first_lanes(larger(len(rows) - first, 0))
        store(panels.margins, first, where(is_row, norms * gauge.sliver + gauge.dust, -math.inf))


@inline
def fill_tile(
    rule: Rule, shrink: float, queries: Panels, panel: int, sites: Panels, other: int, tile: Bounds
) -> Lanes:
    """Bound all pairs of two panels, by query and site. Returns lanes that hold the least bound."""
    sums, lowest = registers(), spread(np.float32(math.inf))
    for top in range(0, PANEL, _STRIP):
        for first in range(0, _STRIP * PANEL, WIDTH):
            store(sums, first, 0.0)
        for axis in range(sites.values.shape[1]):
            for row in range(_STRIP):
                # Unsigned indices spare a test for counting from the end.
                own = queries.values[np.uint64(panel), np.uint64(axis), np.uint64(top + row)]
                for half in range(0, PANEL, WIDTH):
                    gaps = load(sites.values, (other, axis, half)) - own
                    place = row * PANEL + half
                    store(sums, place, fold(rule, load(sums, place), gaps))
        for row in range(_STRIP):
            margin = queries.margins[panel * PANEL + top + row]
            for half in range(0, PANEL, WIDTH):
                margins = load(sites.margins, other * PANEL + half) + margin
                bounds = load(sums, row * PANEL + half) * shrink - margins
                store(tile, (top + row, half), bounds)
                lowest = smaller(lowest, bounds)
    return lowest
