"""Whether the rows have so many dimensions that a layout may help."""

import numpy as np

from valleys.auto.layout.graph import find_graph, local_dimension
from valleys.runtime.arrays import Floats
from valleys.runtime.job import Job
from valleys.runtime.sampling import sample_indices
from valleys.space.space import Space

# On tables of a few hundred rows in 7 to 34 columns, a layout mostly did harm.
_LEAST_COLUMNS, _LEAST_CELLS, _LEAST_ROWS = 20, 30_000, 50
# Texts and images measured 6 to 25. Curves, sheets and tables that a few columns rule stay below.
_LEAST_DIMENSION = 4.5
_SAMPLE = 1000
# Up to so many columns, what is plain to see is found without a layout, and then the heights are
# the data's own. Past that, the layout is also much the faster way.
PLAIN_COLUMNS = 128


def may_help(space: Space, job: Job) -> bool:
    """Distances that the user supplied, as a matrix or a function, are always taken as they are."""
    rows, columns = space.points.shape
    if space.is_precomputed or space.metric.function is not None:
        return False
    if np.any(space.metric.params.get("categorical")) and rows >= _LEAST_ROWS:
        return True  # Under Gower's distance, each combination of categories is a peak of density.
    if columns < _LEAST_COLUMNS or rows < _LEAST_ROWS or rows * columns < _LEAST_CELLS:
        return False
    sample = space.take(np.sort(sample_indices(rows, _SAMPLE)))
    if columns <= PLAIN_COLUMNS and not space.is_sparse and _has_few_axes(sample.points):
        return False
    return local_dimension(find_graph(sample, job).distances) >= _LEAST_DIMENSION


def _has_few_axes(points: Floats) -> bool:
    """Whether four axes hold nearly all of the variance, or stand out from even noise.

    The density has its dips there, and a layout would cut a stripe or a ring.
    """
    centred = np.nan_to_num(points - points.mean(axis=0, dtype=float))
    spreads = np.linalg.svdvals(centred)
    if np.linalg.norm(spreads[:4]) > 0.85**0.5 * np.linalg.norm(spreads):
        return True
    return bool(spreads[0] > 1.5 * spreads[4] and spreads[4] < 1.25 * spreads[14])
