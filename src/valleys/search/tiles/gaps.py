"""Closing the wide gaps in columns, such as a code for "missing" or a date in seconds leaves.

Rows far from the centre get bounds too blunt to tell their neighbours apart. So the bounds are
computed on *closed* coordinates, in which each such gap is only a little wider than the groups that
it parts. That shortens distances, so bounds stay bounds, and those within ``reach`` stay sharp.

Across a *step*, the least gap where it parts two single values as it does two days, closing takes
the same *surplus* from every squared distance. With that added back, those bounds are sharp too.
"""

from typing import Any, NamedTuple

import numpy as np

from valleys.runtime.arrays import Flags, Floats, Integers
from valleys.runtime.sampling import sample_indices
from valleys.search.tiles.bounds import power_of
from valleys.search.tiles.quantiser import coordinates
from valleys.space.pairs import DenseVectors, finish_all
from valleys.space.rules import Rule, Squares
from valleys.space.transform import Linear

_PROBES, _SAMPLE = 16, 512
# Groups are far apart from this many times their width on, for each column that parts them. The
# more columns do, the more their distances differ, and the longer the bounds tell them apart.
_JUMP = 16
# In widths of the groups: the reach, a gap once it is closed, and the least gap that is.
_REACH, _CLOSED, _WIDE = 1.25, 1.5, 4
_MOST_LOSS = 0.02  # Of the squared width: what bounds across a step may lose.
_PIECE_ROWS = 8  # With fewer rows in the mean piece, a column is thinly spread and has no groups.


class Pieces(NamedTuple):
    """The stretches of one column between its wide gaps, each of which moves as a whole."""

    cuts: Floats
    anchors: Floats  # The value of each that is nearest to the centre.
    places: Floats  # Where that goes.
    below: Floats  # How far each extends from its anchor, with its share of the closed gaps.
    above: Floats

    def close(self, values: Floats) -> Floats:
        """The centre goes to 0, so this rounds in proportion to the result, as centring does."""
        piece = self.cuts.searchsorted(values)
        offsets = (values - self.anchors[piece]).clip(self.below[piece], self.above[piece])
        return self.places[piece] + offsets


class Step(NamedTuple):
    start: float  # No distance within a group is so long, and none across is shorter.
    reach: float  # The bounds across are sharp up to this distance.
    surplus: float  # Closing takes at least this from each reduced distance across.


class Gaps(NamedTuple):
    pieces: dict[int, Pieces]  # By column.
    reach: float  # Closing changes no distance up to this one.
    step: Step | None

    def close(self, vectors: DenseVectors, rows: Any = slice(None)) -> DenseVectors:
        """The closed coordinates of some rows."""
        closed = np.array(coordinates(vectors, rows))
        for column, pieces in self.pieces.items():
            closed[:, column] = pieces.close(closed[:, column])
        return DenseVectors(closed, Linear(vectors.transform.rule))


def find_gaps(vectors: DenseVectors, rows: Integers, central: Integers) -> Gaps | None:
    """Look for a jump in the distances that gaps explain. ``central`` rows give the centre."""
    if len(vectors.rows.norm) or len(rows) < 2 * _PROBES:
        return None
    rule = vectors.transform.rule
    sample = rows[sample_indices(len(rows), min(_SAMPLE, len(rows) // 2))]
    probes, power = sample[:_PROBES], power_of(rule)
    reduced = vectors.reduced(probes.repeat(len(sample)), vectors, np.tile(sample, _PROBES))
    with np.errstate(over="ignore"):
        apart = (reduced ** (1 / power)).reshape(_PROBES, -1)
    nearest = np.sort(np.where(apart > 0, apart, np.inf).min(axis=1))
    lengths = np.sort(apart[(apart >= nearest[_PROBES // 4]) & (apart < np.inf)])
    for jump in np.flatnonzero(lengths[1:] / _JUMP > lengths[:-1]):
        width, beyond = lengths[jump : jump + 2]
        partners = sample[np.where(apart > width, apart, np.inf).argmin(axis=1)]
        own, theirs = coordinates(vectors, probes), coordinates(vectors, partners)
        parting = np.count_nonzero(np.abs(own - theirs) > _WIDE * width, axis=1)
        if beyond / width < _JUMP * np.median(parting):
            continue
        table = coordinates(vectors, slice(None))
        pieces, step = _close_columns(rule, table, central, width)
        is_parted = np.zeros(_PROBES, bool)
        for column, (cuts, *_) in pieces.items():
            is_parted |= cuts.searchsorted(own[:, column]) != cuts.searchsorted(theirs[:, column])
        if is_parted.all():
            return Gaps(pieces, _finish(rule, (_REACH * width) ** power), step)
    return None


def _finish(rule: Rule, reduced: float) -> float:
    finish_all(rule.plain, distance := np.array([reduced]))
    return float(distance[0])


def _close_columns(
    rule: Rule, table: Floats, central: Integers, width: float
) -> tuple[dict[int, Pieces], Step | None]:
    centre = np.sort(table[central], axis=0)[len(central) // 2]  # As the quantiser's.
    spans, ends = np.ptp(table, axis=0), {}
    for column in np.flatnonzero(spans > _WIDE * width).tolist():
        values = np.sort(table[:, column])
        last = np.flatnonzero(np.diff(values) > _WIDE * width)
        if 0 < len(last) < len(values) / _PIECE_ROWS:
            lows, highs = ends[column] = values[np.r_[0, last + 1]], values[np.r_[last, -1]]
            spans[column] = (highs - lows).max()
    if not ends:
        return {}, None
    gaps = np.concatenate([lows[1:] - highs[:-1] for lows, highs in ends.values()])
    is_single = [lows == highs for lows, highs in ends.values()]
    is_sharp = np.concatenate([flags[1:] & flags[:-1] for flags in is_single])
    closed, step = _size_gaps(rule, gaps, is_sharp, spans, width)
    sizes = np.split(closed, np.cumsum([len(flags) - 1 for flags in is_single[:-1]], dtype=int))
    pieces = {
        column: _lay_together(*ends[column], centre[column], own)
        for column, own in zip(ends, sizes, strict=True)
    }
    return pieces, step


@np.errstate(all="ignore")
def _size_gaps(
    rule: Rule, gaps: Floats, is_sharp: Flags, spans: Floats, width: float
) -> tuple[Floats, Step | None]:
    """How wide each gap stays, and the step if there is one. No group is wider than ``spans``."""
    least, narrow, loss = gaps.min() ** 2, _CLOSED * width, _MOST_LOSS * width**2
    # The other gaps stay twice as wide, so that no bound across them is mistaken for a step's.
    closed = np.where(is_sharp & (gaps**2 < least + loss / 2), narrow, 2 * narrow)
    # Each column's sum rounds once, and the gaps, the squares and the root a few times more.
    rounding = (len(spans) + 32) * 2.0**-52 * least
    surplus = (gaps**2 - closed**2).min() - rounding
    is_step = surplus > least - narrow**2 - loss and rounding < loss
    if not (is_step and isinstance(rule, Squares) and np.square(spans).sum() < least / 2):
        return np.full(len(gaps), narrow), None
    start, reach = _finish(rule, least * 3 / 4), _finish(rule, least + (_REACH * width) ** 2)
    return closed, Step(start, reach, float(surplus))


def _lay_together(lows: Floats, highs: Floats, centre: float, gaps: Floats) -> Pieces:
    cuts, anchors = highs[:-1] / 2 + lows[1:] / 2, np.clip(centre, lows, highs)
    # Between neighbouring floats, the middle may round up to the next piece.
    cuts = np.where(cuts < lows[1:], cuts, highs[:-1])
    below = lows - anchors - np.r_[np.inf, gaps / 2]
    above = highs - anchors + np.r_[gaps / 2, np.inf]
    places = np.r_[0, np.cumsum(above[:-1] - below[1:])]
    return Pieces(cuts, anchors, places - places[cuts.searchsorted(centre)], below, above)
