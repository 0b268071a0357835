"""The way from rows to panels, in the fewest bits that still tell their neighbours apart."""

import math
from typing import NamedTuple

import numpy as np

from valleys.runtime.arrays import INDEX, Floats, Integers
from valleys.runtime.job import Job
from valleys.runtime.kernel import kernel
from valleys.runtime.simd import (
    WIDTH,
    first_lanes,
    larger,
    load,
    rows_of_lanes,
    smaller,
    spread,
    store,
    transpose,
    where,
)
from valleys.search.tiles.bounds import Bounds, ErrorBound, make_error_bound
from valleys.search.tiles.bytes import in_bytes
from valleys.search.tiles.floats import FLOAT_RULES, in_floats
from valleys.search.tiles.integers import in_integers
from valleys.search.tiles.panels import Panels, TileRule, make_panels
from valleys.search.tiles.shortlists import PANEL
from valleys.space.pairs import DenseRows, DenseVectors, all_pairs, coordinates_of
from valleys.space.rules import fold

SAMPLE = 63  # Rows to which a quantiser is fitted.
_BLOCK_CELLS = 1 << 17  # Coordinates that a thread packs at once.


class Quantiser(NamedTuple):
    rule: TileRule
    error_bound: ErrorBound
    centre: Floats  # Padded for lanes.

    def pack(self, vectors: DenseVectors, rows: Integers, job: Job | None = None) -> Panels:
        panels = make_panels(len(rows), self.rule.axes_for(vectors.columns))

        def fill(start: int, stop: int) -> None:
            some = rows[start * PANEL : stop * PANEL].astype(INDEX)
            floats = make_panels(len(some), vectors.columns)
            square = rows_of_lanes(WIDTH // 2).view(np.float32).reshape(WIDTH, WIDTH)
            _fill_panels(*self, vectors.rows, some, floats, square)
            self.rule.round(self.error_bound, floats, panels.part(start, stop))

        (job or Job(1)).map(fill, len(panels.values), 1 + _BLOCK_CELLS // (PANEL * vectors.columns))
        return panels


def fit_quantiser(vectors: DenseVectors, rows: Integers, spared: float = 0.2) -> Quantiser:
    """Fit a quantiser to a few rows. Medians keep outliers out.

    The ``spared`` share of them may lie too close to others for the bounds, as near copies do. An
    exact search measures all such pairs, which costs less than more bits for every pair.
    """
    rule, columns = vectors.transform.rule, vectors.columns
    if type(rule) not in FLOAT_RULES:
        raise ValueError(f"The tiles have no error bound for the rule {type(rule).__name__}.")
    sample = coordinates(vectors, rows)
    apart = all_pairs(rows, lambda one, other: vectors.reduced(one, vectors, other))
    centre = np.sort(sample, axis=0)[len(sample) // 2]
    centred = sample - centre
    error_bound = make_error_bound(rule, np.abs(centred).max(axis=1), columns)
    chosen = (
        in_bytes(rule, error_bound, centred, apart, spared)
        or in_integers(rule, error_bound, centred, apart, spared)
        or in_floats(rule, error_bound, columns)
    )
    return Quantiser(*chosen, np.pad(centre, (0, WIDTH)))


def coordinates(vectors: DenseVectors, rows: Integers | slice) -> Floats:
    """Those of some rows, but for an angular metric's last, which only exact distances see."""
    points, origin, stretch, shift, norm = vectors.rows
    values = points[rows].astype(float)
    if len(origin):
        values = (values - origin[: vectors.columns]) * stretch[: vectors.columns]
    return (values - shift[rows, None]) / norm[rows, None] if len(norm) else values


@kernel
def _fill_panels(
    rule: TileRule,
    error_bound: ErrorBound,
    centre: Floats,
    source: DenseRows,
    rows: Integers,
    panels: Panels,
    square: Bounds,
) -> None:
    columns, clip = panels.values.shape[1], error_bound.clip
    for first in range(0, len(panels.margins), WIDTH):
        norms = spread(np.float32(0))
        for axis in range(0, columns, WIDTH):
            for number in range(WIDTH):
                row = rows[smaller(first + number, len(rows) - 1)]
                values = (
                    coordinates_of(source, row, axis) - load(centre, axis)
                ) * error_bound.scale
                store(square, (number, 0), larger(smaller(values, clip), -clip))
            transpose(square)
            for offset in range(smaller(WIDTH, columns - axis)):
                values = load(square, (offset, 0))
                store(panels.values, (first // PANEL, axis + offset, first % PANEL), values)
                norms = fold(rule, norms, values, axis + offset)
        is_row = first_lanes(larger(len(rows) - first, 0))
        margins = norms * error_bound.norm_share + error_bound.underflow
        store(panels.margins, first, where(is_row, margins, -math.inf))
