"""Rough coordinates in panels of rows, and the tiles of bounds between two panels."""

import math
from typing import NamedTuple

import numpy as np
from numba.core import codegen, config

from valleys.runtime.arrays import INDEX, Floats, Integers
from valleys.runtime.job import Job
from valleys.runtime.kernel import inline, kernel
from valleys.runtime.lanes import (
    WIDTH,
    first_lanes,
    larger,
    least,
    load,
    registers,
    rows_of_lanes,
    smaller,
    spread,
    store,
    transpose,
    where,
)
from valleys.search.tiles.gauge import Bounds, Gauge, make_gauge
from valleys.search.tiles.rough import Rough, combine, roughen
from valleys.search.tiles.shortlists import PANEL
from valleys.search.tiles.tables import DenseRows, DenseTable, coordinates_of
from valleys.space.rules import Rule, fold

_BLOCK = 32  # Panels that a thread fills at once.
# The rows of a tile whose sums fit in the processor's vector registers together.
_STRIP = 8 if "+avx512f" in (config.CPU_FEATURES or codegen.get_host_cpu_features()) else 2


class Panels(NamedTuple):
    values: Bounds  # By panel, axis and row of the panel.
    margins: Bounds  # By row. Padding has -inf, which puts it out of reach.


class Lens(NamedTuple):
    """The way from rows to rough coordinates, and from those to bounds."""

    rule: Rough
    gauge: Gauge
    centre: Floats  # Padded for lanes.

    def pack(self, table: DenseTable, rows: Integers, job: Job | None = None) -> Panels:
        count, rows = -(-len(rows) // PANEL), rows.astype(INDEX)
        values = rows_of_lanes(count * table.columns).view(np.float32).reshape(count, -1, PANEL)
        margins = np.empty(count * PANEL, np.float32)

        def fill(start: int, stop: int) -> None:
            part = slice(start * PANEL, stop * PANEL)
            panels = Panels(values[start:stop], margins[part])
            _fill_panels(*self, table.rows, rows[part], panels, rows_of_lanes(WIDTH))

        if job is None:
            fill(0, count)
        else:
            job.map(fill, count, _BLOCK)
        return Panels(values, margins)


def make_lens(rule: Rule, sample: Floats) -> Lens:
    """Fit a lens to the coordinates of a few rows. Medians keep outliers from moving it."""
    centre = np.sort(sample, axis=0)[len(sample) // 2]
    centred = sample - centre
    gauge = make_gauge(rule, np.abs(centred).max(axis=1), len(centre))
    return Lens(*roughen(rule, gauge, centred), np.pad(centre, (0, WIDTH)))


@kernel
def _fill_panels(
    rule: Rough,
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
                row = rows[smaller(first + number, len(rows) - 1)]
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
    rule: Rough, shrink: float, queries: Panels, panel: int, sites: Panels, other: int, tile: Bounds
) -> float:
    """Bound all pairs of two panels, by query and site, and return the least bound."""
    sums, lowest = registers(), spread(np.float32(math.inf))
    for top in range(0, PANEL, _STRIP):
        for first in range(0, _STRIP * PANEL, WIDTH):
            store(sums, first, 0.0)
        for axis in range(sites.values.shape[1]):
            for row in range(_STRIP):
                own = queries.values[panel, axis, top + row]
                for half in range(0, PANEL, WIDTH):
                    theirs, place = load(sites.values, (other, axis, half)), row * PANEL + half
                    store(sums, place, combine(rule, load(sums, place), theirs, own))
        for row in range(_STRIP):
            margin = queries.margins[panel * PANEL + top + row]
            for half in range(0, PANEL, WIDTH):
                margins = load(sites.margins, other * PANEL + half) + margin
                bounds = load(sums, row * PANEL + half) * shrink - margins
                store(tile, (top + row, half), bounds)
                lowest = smaller(lowest, bounds)
    return least(lowest)
