"""What the searches and the walks cost. Every choice between exact paths rests on this file alone.

Times are seconds on one core. ``benchmarks/calibrate.py`` fits them, and the suite ``paths`` times
both sides of each choice. None of this changes a result.
"""

from dataclasses import dataclass, replace

import numpy as np

from valleys.runtime.job import Job
from valleys.runtime.scheduler import cluster_threads
from valleys.runtime.simd import WIDTH
from valleys.search.probe import most_visits, probe
from valleys.space.chunked import sample_rows
from valleys.space.rules import Largest, Magnitudes, Powers, Rule, Squares
from valleys.space.space import Space

ROW = 6e-7  # Borůvka's rounds and the walk, with either search.
# The tree: one coordinate of one visited row, by rule. A rule of another kind costs twice Squares.
VISIT: dict[type[Rule], float] = {
    Largest: 3e-10,
    Squares: 5.6e-10,
    Magnitudes: 9e-10,
    Powers: 4e-8,
}
# Longer searches waste less, since the queries of a packet then need the same leaves.
VISIT_POWER = 0.84
# The tiles: starting, a row and each of its coordinates, and one multiplication of a bound.
TILES_START, TILES_ROW, TILES_COORDINATE, TILES_PRODUCT = 8e-4, 2e-6, 1.3e-8, 5e-12
# All pairs: a pair, one number of it, the same in SciPy, and a call of the user's own function.
PAIR, PAIR_CELL, SCIPY_CELL, CALL = 7e-10, 6.5e-11, 1e-9, 2e-6

# Break-even points between two paths.
TREE_COLUMNS = 256  # Past this, moving whole rows while it is built costs all that it could save.
SMALL_ROWS, SMALL_CELLS = 60, 8e7  # For all pairs: 540 rows of 2 columns, or 500 of 384.
SMALL_FOR_DBSCAN = 500  # Rows.
# For stored lists: 90 to 250 neighbours in 2 columns, and a fifteenth of the rows in 32.
LISTED_IN_TREE, LISTED_IN_TILES = 64, 1e-3
SHARED_WALK = 1 << 15  # Sites, for the walk on several threads.
SPARSE_ENTRY = 200  # Columns of a tile that cost as much as one entry of a sparse bound.

# A sample understates the tiles' quadratic time, so up to this many columns Dask takes the tree.
_FEW_COLUMNS = 12
_SAMPLE_CELLS = 1 << 20


@dataclass(frozen=True)
class Survey:
    """What is known of a space before any search is built."""

    space: Space
    threads: int
    rows: int  # Those that were looked at: on Dask, a sample.
    visits: float  # The rows that the tree visits from one, to VISIT_POWER.
    bounds: float  # The rows against which the tiles bound one.

    @property
    def columns(self) -> int:
        return self.space.points.shape[1]

    def of_all_rows(self) -> "Survey":
        rows = len(self.space)
        return replace(self, rows=rows, bounds=self.bounds * rows / self.rows)


def assume_worst(space: Space, job: Job) -> Survey:
    """A survey that looks at no point. No search takes longer than it says."""
    (rows, columns), threads = space.points.shape, job.threads
    threads = cluster_threads() if space.is_chunked else threads
    return Survey(space, threads, rows, most_visits(rows, columns) ** VISIT_POWER, 1.04 * rows)


def take_survey(space: Space, job: Job) -> Survey:
    """Probe the points, unless the choice is clear without."""
    worst = assume_worst(space, job)
    if space.transform is None or space.is_sparse or worst.columns > TREE_COLUMNS:
        return worst
    if space.is_chunked:
        if worst.columns <= _FEW_COLUMNS:
            return replace(worst, visits=0)
        sample = space.part(sample_rows(space.points, 1 + _SAMPLE_CELLS // worst.columns))
        return replace(take_survey(sample, job), space=space, threads=worst.threads)
    if tree_seconds(worst) <= tile_seconds(replace(worst, bounds=0)):
        return worst
    return probed(worst, job)


def probed(survey: Survey, job: Job) -> Survey:
    visits, bounds = probe(survey.space, job)
    return replace(survey, visits=float(np.mean(visits**VISIT_POWER)), bounds=bounds)


def tree_seconds(survey: Survey) -> float:
    if survey.columns > TREE_COLUMNS:
        return 2 * tile_seconds(survey)
    visit = VISIT.get(type(survey.space.known_transform.rule), 2 * VISIT[Squares])
    return survey.rows * (ROW + survey.visits * survey.columns * visit) / survey.threads


def tile_seconds(survey: Survey) -> float:
    space = survey.space
    columns = space.points.nnz / len(space) if space.is_sparse else survey.columns
    products = survey.bounds * bound_products(space.known_transform.rule, columns)
    row = ROW + TILES_ROW + TILES_COORDINATE * columns + TILES_PRODUCT * products
    return (TILES_START + survey.rows * row) / survey.threads


def bound_products(rule: Rule, columns: float) -> float:
    """What one of the tiles' bounds costs, in multiplications."""
    return (columns + 8) * (32 if isinstance(rule, Powers) else 1)


def pair_seconds(space: Space) -> float:
    """For the walk over all pairs, which has one thread."""
    metric, (rows, columns) = space.metric, space.points.shape
    if space.is_precomputed:
        return space.points.size * 2 * PAIR
    if metric.function:
        return rows**2 * CALL
    if "w" in metric.params and space.transform is None:
        return rows**2 * columns * SCIPY_CELL
    return rows**2 * (PAIR + columns / metric.definition.packing * PAIR_CELL)


def is_small(space: Space) -> bool:
    """Whether walking all pairs takes less time than any search needs to get going."""
    rows, columns = space.points.shape
    cells = (rows + WIDTH) ** 2 * (columns + 32)
    return rows <= SMALL_ROWS * (columns + 7) and cells <= SMALL_CELLS
