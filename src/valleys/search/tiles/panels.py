"""Quantised coordinates in panels of rows, and the tiles of bounds between two panels."""

import math
from typing import NamedTuple

import numpy as np

from valleys.runtime.arrays import INDEX, Integers
from valleys.runtime.job import Job
from valleys.runtime.kernel import by_type, inline, kernel
from valleys.runtime.simd import (
    WIDTH,
    Lanes,
    has_feature,
    least,
    load,
    multiply_add,
    registers,
    rows_of_lanes,
    smaller,
    spread,
    store,
)
from valleys.search.tiles.bounds import Bounds, ErrorBound
from valleys.search.tiles.shortlists import PANEL
from valleys.space.rules import Rule, fold

# The rows of a tile whose sums fit in the processor's vector registers together.
_STRIP = 8 if has_feature("avx512f") else 2
_BLOCK_VALUES = 1 << 17


class Panels(NamedTuple):
    values: Bounds  # By panel, axis and row of the panel. Whole numbers come several axes in one.
    margins: Bounds  # By row. Padding has -inf, which puts it out of reach.
    steps: Bounds  # By row: what its values count in.

    def part(self, start: int, stop: int) -> "Panels":
        rows = slice(start * PANEL, stop * PANEL)
        return Panels(self.values[start:stop], self.margins[rows], self.steps[rows])

    def take(self, rows: Integers, job: Job | None = None) -> "Panels":
        """Some rows in panels of their own. A row of -1 is padding."""
        out = make_panels(len(rows), self.values.shape[1])
        rows = np.append(rows, np.full(-len(rows) % PANEL, -1)).astype(INDEX)

        def copy(start: int, stop: int) -> None:
            _copy_rows(self, rows[start * PANEL : stop * PANEL], out.part(start, stop))

        (job or Job(1)).map(copy, len(out.values), 1 + _BLOCK_VALUES // self.values[0].size)
        return out


def make_panels(rows: int, axes: int) -> Panels:
    count = -(-rows // PANEL)
    values = rows_of_lanes(count * axes).view(np.float32).reshape(count, axes, PANEL)
    return Panels(values, np.empty(count * PANEL, np.float32), np.ones(count * PANEL, np.float32))


def join_panels(first: Panels, split: int, second: Panels) -> Panels:
    """The first's rows, padding up to the start of some panel, and from there the second's."""
    out = make_panels(split + len(second.margins), first.values.shape[1])
    padding = out.part(len(first.values), split // PANEL)
    padding.values[:], padding.margins[:] = 0, -math.inf
    for whole, head, tail in zip(out, first, second, strict=True):
        whole[: len(head)], whole[-len(tail) :] = head, tail
    return out


@kernel
def _copy_rows(panels: Panels, rows: Integers, out: Panels) -> None:
    for place in range(len(rows)):
        row = max(rows[place], 0)
        for axis in range(panels.values.shape[1]):
            value = panels.values[row // PANEL, axis, row % PANEL]
            out.values[place // PANEL, axis, place % PANEL] = value
        out.margins[place] = panels.margins[row] if rows[place] >= 0 else -math.inf
        out.steps[place] = panels.steps[row]


class TileRule(Rule):
    """How rows are stored and summed. As it stands, that is in float32 and in one go."""

    def axes_for(self, columns: int) -> int:
        return columns

    def round(self, error_bound: ErrorBound, floats: Panels, out: Panels) -> None:
        """Store panels of float32 coordinates in this rule's form."""
        for source, target in zip(floats, out, strict=True):
            target[:] = source

    def stretch(self, axes: int) -> tuple[int, int]:
        """The axes that are summed in one go, and how many of those only serve ``begin``."""
        return axes, 0

    def begin(self, theirs: Lanes, own: Lanes) -> Lanes:
        return spread(np.float32(0))

    def combine(self, part: Lanes, theirs: Lanes, own: Lanes) -> Lanes:
        return fold(self, part, theirs - own, 0)

    def carry(self, total: Lanes, part: Lanes) -> Lanes:
        return part

    def read(self, total: Lanes) -> Lanes:
        return total


@by_type
def stretch(self: TileRule, axes: int) -> tuple[int, int]:
    return self.stretch(axes)


@by_type
def begin(self: TileRule, theirs: Lanes, own: Lanes) -> Lanes:
    """The sums of a stretch before anything is added, given its first axis."""
    return self.begin(theirs, own)


@by_type
def combine(self: TileRule, part: Lanes, theirs: Lanes, own: Lanes) -> Lanes:
    """Add one axis of a query and of some sites to their sums."""
    return self.combine(part, theirs, own)


@by_type
def carry(self: TileRule, total: Lanes, part: Lanes) -> Lanes:
    """Add the sums of a stretch to those of the earlier ones."""
    return self.carry(total, part)


@by_type
def read(self: TileRule, total: Lanes) -> Lanes:
    """The sums as numbers."""
    return self.read(total)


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
    sums, parts, lowest = registers(), registers(), spread(np.float32(math.inf))
    length, skipped = stretch(rule, sites.values.shape[1])
    for top in range(0, PANEL, _STRIP):
        for place in range(0, _STRIP * PANEL, WIDTH):
            store(sums, place, 0.0)
        is_padding = queries.margins[panel * PANEL + top] == -math.inf  # As most are for one query.
        first = 0
        while first < (0 if is_padding else sites.values.shape[1]):
            for place in range(0, _STRIP * PANEL, WIDTH):
                own = queries.values[panel, first, top + place // PANEL]
                theirs = load(sites.values, (other, first, place % PANEL))
                store(parts, place, begin(rule, theirs, own))
            for axis in range(first + skipped, first + length):
                for row in range(_STRIP):
                    own = queries.values[panel, axis, top + row]
                    for half in range(0, PANEL, WIDTH):
                        theirs, place = load(sites.values, (other, axis, half)), row * PANEL + half
                        store(parts, place, combine(rule, load(parts, place), theirs, own))
            for place in range(0, _STRIP * PANEL, WIDTH):
                store(sums, place, carry(rule, load(sums, place), load(parts, place)))
            first += length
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
