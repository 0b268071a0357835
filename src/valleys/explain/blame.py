"""Which columns make a row an outlier, and which other rows are odd together with it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from valleys.runtime.arrays import Floats, Integers
from valleys.scores.sample import distances_to
from valleys.space.space import Space

_NEAREST, _PEERS = 5, 30  # Ordinary rows that say how far a row is, and what rows like it have.
_MOST_COLUMNS = 8
_LEAST_GAIN = 1 / 3  # Of the first column's. Another is named for that, or half its usual range.
_LEAST_PART = 0.02  # Of the distance. No column of an embedding has that much, and none is named.
_MEDOID_ROWS = 64
# A burst has so many rows, the next row is so much farther than its last, and rows that lie evenly
# on a line leave such a gap with this chance.
_LEAST_BURST, _LEAST_GAP, _CHANCE = 3, 1.2, 1e-3


class Fault(NamedTuple):
    columns: list[int]  # The most telling first.
    peers: Integers  # The ordinary rows that are nearest in the other columns.
    is_everywhere: bool  # Whether no other column is left, so that all of them are peers.
    partner: int | None  # A column that could as well be the wrong one, as only the pair is odd.


def find_fault(point: Floats, ordinary: Floats, categorical: Sequence[int]) -> Fault:
    """Leave out the column without which the row comes nearest to the others, and then the next."""
    gaps = np.nan_to_num(np.abs(ordinary - point, dtype=float), nan=0)
    gaps[:, [*categorical]] = gaps[:, [*categorical]] > 0
    left = np.flatnonzero(~np.isnan(point) & gaps.any(axis=0)).tolist()
    columns: list[int] = []
    rounds: list[dict[int, float]] = []
    while left and len(columns) < _MOST_COLUMNS:
        rounds.append(gains := dict(zip(left, _gains(gaps[:, left]), strict=True)))
        best = max(left, key=gains.__getitem__)
        if gains[best] < _LEAST_PART * gaps[:, left].sum(axis=1).min():
            break
        low, high = (0, 1) if best in categorical else usual_range(ordinary[:, best])
        if columns and gains[best] < min(_LEAST_GAIN * rounds[0][columns[0]], (high - low) / 2):
            break
        columns.append(best)
        left.remove(best)
    partner = None
    if len(columns) == 1 and left:
        second = max(left, key=rounds[0].__getitem__)
        partner = second if 2 * rounds[0][second] > rounds[0][columns[0]] else None
    distances = gaps[:, left if partner is None else [partner]].sum(axis=1)
    count = min(_PEERS, 1 + len(ordinary) // 5)
    peers = np.flatnonzero(distances <= np.partition(distances, count - 1)[count - 1])

    def is_usual(at: int) -> bool:
        low, high = usual_range(values := ordinary[peers, at])
        return point[at] in usual_codes(values) if at in categorical else low <= point[at] <= high

    return Fault([at for at in columns if not is_usual(at)], peers, not left, partner)


def usual_codes(codes: Floats) -> list[float]:
    """The commonest codes, which cover nine tenths of the rows."""
    distinct, counts = np.unique(codes[~np.isnan(codes)], return_counts=True)
    falling = np.argsort(-counts, kind="stable")
    needed = 1 + counts[falling].cumsum().searchsorted(0.9 * counts.sum())
    return distinct[falling[:needed]].tolist()


def usual_range(values: Floats) -> tuple[float, float]:
    """The middle nine tenths of the values."""
    ordered = np.sort(values[~np.isnan(values)])
    outer = len(ordered) // 20
    return (ordered[outer], ordered[-1 - outer]) if len(ordered) else (-math.inf, math.inf)


def _gains(gaps: Floats) -> Floats:
    """By column, how much nearer the nearest rows are without it."""
    count = min(_NEAREST, len(gaps))
    # Subtracting a wild column from the total would lose the others' digits.
    before, after = (
        np.cumulative_sum(each, axis=1, include_initial=True) for each in (gaps, gaps[:, ::-1])
    )
    distances = np.c_[before[:, :-1] + after[:, -2::-1], before[:, -1]]
    nearest = np.partition(distances, count - 1, axis=0)[:count].mean(axis=0)
    return nearest[-1] - nearest[:-1]


def find_burst(odd: Space, ordinary: Space, most: int) -> Integers:
    """Return the rows of ``odd`` that a gap sets apart together with its first, or none."""

    def measure(row: int) -> tuple[Floats, float]:
        to_row = distances_to(odd.take([row]))
        return to_row(odd.points)[:, 0], np.fmin.reduce(to_row(ordinary.points)[:, 0])

    distances, reach = measure(0)
    near = np.flatnonzero(distances < reach / 2)
    if len(near) < _LEAST_BURST:
        return near[:0]
    # The highest score is at a burst's far edge, and the gap shows best from its middle.
    some = odd.take(near := near[:: 1 + len(near) // _MEDOID_ROWS])
    distances, reach = measure(near[distances_to(some)(some.points).sum(axis=1).argmin()])
    radii = np.append(np.sort(distances[distances < reach]), reach)[: most + 1]
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios, sizes = radii[1:] / radii[:-1], np.arange(1, len(radii))
        is_gap = (
            (ratios > _LEAST_GAP)
            & (sizes * np.log(ratios) > -math.log(_CHANCE))
            & (sizes >= _LEAST_BURST)
        )
    ends = radii[:-1][is_gap & (radii[:-1] >= distances[0])]
    members = np.flatnonzero(distances <= ends.max(initial=-1))
    # A row that lies far from the rest of them has a reason of its own.
    return (
        members if len(members) and distances[0] <= 2 * distances[members[1:]].max() else near[:0]
    )
