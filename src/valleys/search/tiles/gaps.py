"""Closing the wide gaps in columns, such as a code for "missing" or a date in seconds leaves.

Rows far from the centre get bounds too blunt to tell their neighbours apart. So the bounds are
computed on *closed* coordinates, in which each such gap is only a little wider than the groups that
it parts. That shortens distances, so bounds stay bounds, and those within ``reach`` stay sharp.
"""

from typing import Any, NamedTuple

import numpy as np

from valleys.runtime.arrays import Floats, Integers
from valleys.search.tiles.bounds import power_of
from valleys.search.tiles.pivots import drawn
from valleys.search.tiles.quantiser import coordinates
from valleys.space.embedding import Linear
from valleys.space.pairs import DenseVectors, finish_all

_PROBES, _SAMPLE = 16, 512
# Groups are far apart from this many times their width on, for each column that parts them. The
# more columns do, the more their distances differ, and the longer the bounds tell them apart.
_JUMP = 16
# In widths of the groups: the reach, a gap once it is closed, and the least gap that is.
_REACH, _CLOSED, _WIDE = 1.25, 1.5, 4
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


class Gaps(NamedTuple):
    pieces: dict[int, Pieces]  # By column.
    reach: float  # Closing changes no distance up to this one.

    def close(self, vectors: DenseVectors, rows: Any = slice(None)) -> DenseVectors:
        """The closed coordinates of some rows."""
        closed = np.array(coordinates(vectors, rows))
        for column, pieces in self.pieces.items():
            closed[:, column] = pieces.close(closed[:, column])
        return DenseVectors(closed, Linear(vectors.embedding.rule))


def find_gaps(vectors: DenseVectors, rows: Integers, central: Integers) -> Gaps | None:
    """Look for a jump in the distances that gaps explain. ``central`` rows give the centre."""
    if len(vectors.rows.norm) or len(rows) < 2 * _PROBES:
        return None
    rule, sample = vectors.embedding.rule, rows[drawn(len(rows), min(_SAMPLE, len(rows) // 2))]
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
        pieces = _cut_columns(vectors, central, width)
        is_parted = np.zeros(_PROBES, bool)
        for column, (cuts, *_) in pieces.items():
            is_parted |= cuts.searchsorted(own[:, column]) != cuts.searchsorted(theirs[:, column])
        if is_parted.all():
            reach = np.array([(_REACH * width) ** power])
            finish_all(rule.plain, reach)
            return Gaps(pieces, float(reach[0]))
    return None


def _cut_columns(vectors: DenseVectors, central: Integers, width: float) -> dict[int, Pieces]:
    table, found = coordinates(vectors, slice(None)), {}
    centre = np.sort(table[central], axis=0)[len(central) // 2]  # As the quantiser's.
    for column in np.flatnonzero(np.ptp(table, axis=0) > _WIDE * width):
        values = np.sort(table[:, column])
        ends = np.flatnonzero(np.diff(values) > _WIDE * width)
        if 0 < len(ends) < len(values) / _PIECE_ROWS:
            lows, highs = values[np.r_[0, ends + 1]], values[np.r_[ends, -1]]
            found[int(column)] = _lay_together(lows, highs, centre[column], _CLOSED * width)
    return found


def _lay_together(lows: Floats, highs: Floats, centre: float, gap: float) -> Pieces:
    cuts, anchors = highs[:-1] / 2 + lows[1:] / 2, np.clip(centre, lows, highs)
    # Between neighbouring floats, the middle may round up to the next piece.
    cuts = np.where(cuts < lows[1:], cuts, highs[:-1])
    below, above = lows - anchors - gap / 2, highs - anchors + gap / 2
    places = np.r_[0, np.cumsum(above[:-1] - below[1:])]
    below[0], above[-1] = -np.inf, np.inf
    return Pieces(cuts, anchors, places - places[cuts.searchsorted(centre)], below, above)
