"""Whether the tree or the tiles will be faster, judged from the surroundings of a few rows.

The number of columns does not tell: a curve in 50 suits the tree, and a cloud in 12 does not. The
constants were fitted to both searches' times on seven shapes in 8 to 384 columns.
"""

import math

import numpy as np

from valleys.runtime.arrays import Floats, read_only
from valleys.runtime.kernel import kernel
from valleys.runtime.lanes import WIDTH, lane, load, spread
from valleys.space.embedding import SPHERICAL, Embedding
from valleys.space.rules import Largest, Magnitudes, Powers, Rule, Squares
from valleys.space.space import Space

# What one coordinate of one visited point costs the tree, by rule.
_VISIT_COSTS: dict[type[Rule], float] = {Largest: 0.7, Squares: 1, Magnitudes: 1.5, Powers: 150}
# In the same unit: what a row costs the tiles beside its bounds, and one coordinate of a bound.
_ROW_COST, _BOUND_COST = 14_000, 1 / 128
# Past this, moving whole rows while it is built costs the tree all that it could save.
_MOST_COLUMNS = 256
_BLOCK_CELLS = 1 << 16


def suits_tree(space: Space, embedding: Embedding) -> bool:
    if embedding.metric.name in SPHERICAL:
        return True
    rows, columns = space.points.shape
    if space.is_sparse or columns > _MOST_COLUMNS:
        return False
    visit_cost = columns * _VISIT_COSTS[type(embedding.rule)]
    # The tree visits about the points within twice the radius of a leaf's worth of neighbours.
    # Where more lie there than doubling explains, they are a cluster, which it skips whole.
    most_visits = min(rows, WIDTH << columns)
    if most_visits * visit_cost <= _ROW_COST or rows <= WIDTH:
        return True
    visits, bounds = _crowds(space, embedding)
    bound_cost = (columns + 8) * _BOUND_COST * (16 if isinstance(embedding.rule, Powers) else 1)
    return (
        visits.clip(max=most_visits).mean() * visit_cost <= _ROW_COST + bounds.mean() * bound_cost
    )


def _crowds(space: Space, embedding: Embedding) -> Floats:
    """For some rows: how many others the tree would visit, and how many the tiles would bound."""
    rows, columns = space.points.shape
    probes = space.points[np.random.default_rng(0).integers(rows, size=WIDTH)]
    packet, squares = embedding.coordinates(probes).T.copy(), np.empty((WIDTH, rows))
    step = _BLOCK_CELLS // columns
    for start in range(0, rows, step):
        others = embedding.coordinates(space.points[start : start + step])
        _fill_squares(packet, read_only(others), start, squares)
    # The tiles group the rows by as many pivots as a group has rows.
    group = max(WIDTH, math.isqrt(rows))
    squares.partition(group)
    leaf = np.partition(squares[:, : group + 1], WIDTH)[:, [WIDTH]]
    with np.errstate(over="ignore"):
        within = squares <= 2**2 * leaf, squares <= 4**2 * squares[:, [group]]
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
