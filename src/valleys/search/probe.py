"""How much work a search is, judged from the surroundings of a few rows, the *probes*.

The number of columns does not tell: a curve in 50 suits the tree, and a cloud in 12 does not.
"""

import math

import numpy as np

from valleys.runtime.arrays import Floats, Integers, read_only
from valleys.runtime.job import Job
from valleys.runtime.kernel import kernel
from valleys.runtime.simd import WIDTH, lane, load, spread
from valleys.space.sites import find_sites
from valleys.space.space import Space

# A row's neighbours, and ranks beyond them, to which the rows of a small cluster must look.
_NEIGHBOURS, _RANKS = 8, (8, 64, 256)
# Clusters further apart than so many times the distance to the neighbours get boxes of their own.
_WIDE_GAP = 16
# Small clusters in 12 to 64 columns took the tree 3 to 6 times as long as it seemed without these.
_GAP, _FLAT_GROWTH, _EXCESS_WEIGHT = 2, 16, 6
_BLOCK_CELLS = 1 << 16


def most_visits(rows: int, columns: int) -> int:
    """Few columns limit how many points can lie close around one."""
    return min(rows, 2 * _NEIGHBOURS << min(columns, 32))


def probe(space: Space, job: Job) -> tuple[Floats, float]:
    """How many rows the tree would visit from each probe, and the tiles would bound from a row."""
    rows = find_sites(space.points, space.units, job).rows
    if len(rows) <= _RANKS[-1]:
        return np.zeros(1), len(rows)
    visits, bounds = _count_work(_squares_from_probes(space, rows, job), space.points.shape[1])
    # Outliers, which so few probes miss, are bounded against all the rows.
    return visits, bounds.mean() + len(rows) / 32


def _count_work(squares: Floats, columns: int) -> tuple[Floats, Floats]:
    """For each probe: how many rows the tree would visit, and how many the tiles would bound."""
    # The tiles group the rows by about as many pivots as a group has rows.
    group = math.isqrt(squares.shape[1])
    kept = max(group, _RANKS[-1])
    squares.partition(kept)
    nearest = np.sort(squares[:, : kept + 1])

    def around(rank: int, limits: Floats | float = np.inf) -> Floats:
        """The rows within twice the distance of the one of this rank.

        Where there are more than doubling explains, they are a cluster, which is skipped whole.
        """
        is_within = squares < np.minimum(2**2 * nearest[:, [rank]], limits)
        return np.minimum([np.count_nonzero(flags) for flags in is_within], float(rank << columns))

    last = nearest[:, [_NEIGHBOURS]]

    def share(rank: int) -> Floats:
        """Of the rows around that rank, those that the mean row of a cluster so large visits."""
        count = around(rank, _WIDE_GAP**2 * last)
        # Past a gap, with rows all about it, no side of a small cluster is spared the search.
        is_past_gap = nearest[:, rank] > _GAP**2 * last[:, 0]
        excess = (count - _FLAT_GROWTH * rank).clip(0) * is_past_gap
        return (count + _EXCESS_WEIGHT * excess) * (_NEIGHBOURS / rank)

    # Ties tell of a grid, which the tree's boxes fit closely.
    ties = np.count_nonzero(nearest[:, :64] <= last, axis=1) / (_NEIGHBOURS + 1)
    with np.errstate(over="ignore"):
        counts = [share(rank) for rank in _RANKS]
        return np.sum(counts, axis=0) / ties**2, around(group)


def _squares_from_probes(space: Space, rows: Integers, job: Job) -> Floats:
    """The squared distances from a few of the rows to all of them."""
    transform = space.known_transform
    probes = space.points[np.random.default_rng(0).choice(rows, WIDTH)]
    packet, squares = transform.coordinates(probes).T.copy(), np.empty((WIDTH, len(rows)))

    def fill(start: int, stop: int) -> None:
        others = transform.coordinates(space.points.take(rows[start:stop], axis=0))
        _fill_squares(packet, read_only(others), start, squares)

    job.map(fill, len(rows), _BLOCK_CELLS // len(packet))
    return squares


@kernel
def _fill_squares(packet: Floats, others: Floats, start: int, out: Floats) -> None:
    for row in range(len(others)):
        total = spread(0.0)
        for axis in range(len(packet)):
            gaps = load(packet, (axis, 0)) - others[row, axis]
            total = total + gaps * gaps
        for number in range(WIDTH):
            out[number, start + row] = lane(total, number)
