"""Whether the tree or the tiles will be faster, judged from the surroundings of a few rows.

The number of columns does not tell: a curve in 50 suits the tree, and a cloud in 12 does not. The
constants were fitted to both searches' times on 148 sets of many shapes in 7 to 128 columns.
"""

import math

import numpy as np

from valleys.runtime.arrays import Floats, Integers, read_only
from valleys.runtime.job import Job
from valleys.runtime.kernel import kernel
from valleys.runtime.lanes import WIDTH, lane, load, spread
from valleys.search.tiles.rough import bound_cost
from valleys.space.embedding import SPHERICAL, Embedding
from valleys.space.rules import Largest, Magnitudes, Powers, Rule, Squares
from valleys.space.sites import find_sites
from valleys.space.space import Space

# What one coordinate of one visited point costs the tree, by rule.
_VISIT_COSTS: dict[type[Rule], float] = {Largest: 0.7, Squares: 1, Magnitudes: 1.5, Powers: 150}
# In the same unit, for the tiles: starting, a row beside its bounds, and a coordinate of a bound.
_START_COST, _ROW_COST, _BOUND_COST = 3e6, 9000, 1 / 128
# Past this, moving whole rows while it is built costs the tree all that it could save.
_MOST_COLUMNS = 256
_NEIGHBOURS = 8
_BLOCK_CELLS = 1 << 16


def suits_tree(space: Space, embedding: Embedding, job: Job) -> bool:
    columns = space.points.shape[1]
    if embedding.metric.name in SPHERICAL:
        return True
    if space.is_sparse or columns > _MOST_COLUMNS:
        return False
    visit_cost = columns * _VISIT_COSTS[type(embedding.rule)]
    # The tree visits about the points within twice the distance of the last neighbour. Where more
    # lie there than doubling explains, they are a cluster, which it skips whole.
    most_visits = _NEIGHBOURS << columns
    row_cost = _ROW_COST + _START_COST / len(space)
    if min(len(space), most_visits) * visit_cost <= row_cost:
        return True
    rows = find_sites(space.points, space.units, job).rows
    if len(rows) <= _NEIGHBOURS:
        return True
    visits, bounds = _crowds(space, rows, embedding)
    tiles = bounds.mean() * bound_cost(embedding.rule, columns) * _BOUND_COST
    tree = visits.clip(max=float(most_visits)).mean() * visit_cost
    return bool(tree <= row_cost + tiles)


def _crowds(space: Space, rows: Integers, embedding: Embedding) -> Floats:
    """For a few of the rows: how many the tree would visit, and how many the tiles would bound."""
    probes = space.points[np.random.default_rng(0).choice(rows, WIDTH)]
    packet, squares = embedding.coordinates(probes).T.copy(), np.empty((WIDTH, len(rows)))
    step = _BLOCK_CELLS // len(packet)
    for start in range(0, len(rows), step):
        others = embedding.coordinates(space.points.take(rows[start : start + step], axis=0))
        _fill_squares(packet, read_only(others), start, squares)
    # The tiles group the rows by as many pivots as a group has rows.
    group = max(_NEIGHBOURS, math.isqrt(len(rows)))
    squares.partition(group)
    last = np.partition(squares[:, : group + 1], _NEIGHBOURS)[:, [_NEIGHBOURS]]
    with np.errstate(over="ignore"):
        within = squares < 2**2 * last, squares < 4**2 * squares[:, [group]]
    return np.array([[np.count_nonzero(flags) for flags in part] for part in within], dtype=float)


@kernel
def _fill_squares(packet: Floats, others: Floats, start: int, out: Floats) -> None:
    for row in range(len(others)):
        total = spread(0.0)
        for axis in range(len(packet)):
            gaps = load(packet, (axis, 0)) - others[row, axis]
            total = total + gaps * gaps
        for number in range(WIDTH):
            out[number, start + row] = lane(total, number)
