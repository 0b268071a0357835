"""HiCO: hierarchies of clusters in flats of any orientation."""

from functools import partial
from math import isqrt
from typing import Any, NamedTuple

import numpy as np

from valleys.runtime.arrays import Floats, Integers
from valleys.runtime.job import Job
from valleys.runtime.memory import require_memory
from valleys.search.choice import choose_search
from valleys.search.interface import Search
from valleys.subspace.checks import check_min_size, check_neighbors, check_positive, check_table
from valleys.subspace.clusters import SubspaceClustering, assemble
from valleys.subspace.models import HiCOModel
from valleys.subspace.neighbourhoods import describe_neighbourhoods, repeats
from valleys.subspace.runs import Seeds, find_flats
from valleys.subspace.walk import walk

SAMPLE = 250
# A neighbourhood is clearly flat if one principal variance is below this share of the one before.
CLEAR_DROP = 0.01


def hico(
    X: Any,
    min_samples: int | None = None,
    n_neighbors: int | None = None,
    alpha: float | None = None,
    delta: float | None = None,
    *,
    min_cluster_size: int | None = None,
    n_jobs: int | None = None,
    progress: bool = False,
) -> SubspaceClustering:
    """Find clusters whose columns obey linear equations, from each row's nearest neighbours.

    Parameters that are left out are derived from the data, and reported in the result.

    Parameters
    ----------
    X : array-like or data frame of shape (rows, columns)
        The columns should be on comparable scales.
    min_samples : int, optional
        The number of rows, itself included, that set a row's core level and length.
    n_neighbors : int, optional
        The size of a row's neighbourhood, without the row itself. It should be well above the
        clusters' dimension.
    alpha : float, optional
        A row's dimension is the least number of principal components that explain this share of
        its neighbourhood's variance.
    delta : float, optional
        A direction is outside a subspace if the sine of their angle exceeds this.
    min_cluster_size : int, optional
        The fewest rows of a cluster. It has no effect on the ordering.
    n_jobs : int, optional
        The number of threads; all cores by default.
    progress : bool
        Whether to show progress bars.

    Returns
    -------
    SubspaceClusters

    References
    ----------
    Achtert, Böhm, Kröger and Zimek, "Mining Hierarchies of Correlation Clustering", SSDBM 2006.

    Examples
    --------
    >>> import valleys
    >>> X = [[x, x / 2 + 3] for x in range(40)] + [[x, 90 - x / 4] for x in range(40)]
    >>> sorted(subspace.equations for subspace in valleys.hico(X).subspaces)
    [('x1 = -0.25*x0 + 90',), ('x1 = 0.5*x0 + 3',)]
    """
    space = check_table(X)
    rows = len(space)
    n_neighbors = check_neighbors(n_neighbors, rows)
    alpha, delta = check_positive("alpha", alpha, 1), check_positive("delta", delta, 1)

    with Job(n_jobs, progress) as job:
        search = choose_search(space, job)
        if n_neighbors is None or alpha is None or delta is None:
            survey = _survey(search, n_neighbors) if n_neighbors else _choose_neighbors(search)
            n_neighbors = survey.n_neighbors
            alpha, delta = alpha or survey.alpha, delta or survey.delta
        min_size = check_min_size(min_cluster_size, n_neighbors, search)
        # A core of this size keeps a few rows that line up by chance from making a valley.
        default = min(15, 1 + rows // 10)
        min_samples = space.check_min_samples(default if min_samples is None else min_samples)
        dimensions, variances, strong = _local_models(search, n_neighbors, alpha)
        model = HiCOModel(space.points, dimensions.astype(float), strong, delta)
        result = walk(model, min_samples, job, scratch_rows=(2 * strong.shape[1]) ** 2)

    seeds = Seeds(space.points, variances, n_neighbors, _principal_axes)
    parameters = {
        "min_samples": min_samples,
        "n_neighbors": n_neighbors,
        "alpha": alpha,
        "delta": delta,
        "min_cluster_size": min_size,
    }
    found = find_flats(seeds, result, min_size)
    return assemble("hico", parameters, space, result, found, dimensions)


def _principal_axes(centred: Floats) -> Floats:
    return np.linalg.eigh(centred.T @ centred)[1].T[::-1]


def _components(gaps: Floats, shares: Floats) -> tuple[Floats, Floats]:
    """Return each neighbourhood's principal variances, falling, and their directions as rows."""
    centred = (gaps - shares[:, None] @ gaps) * np.sqrt(shares)[..., None]
    variances, vectors = np.linalg.eigh(centred.mT @ centred)
    return variances[:, ::-1].clip(min=0), vectors.mT[:, ::-1]


def _local_models(
    search: Search, n_neighbors: int, alpha: float
) -> tuple[Integers, Floats, Floats]:
    """Return each row's dimension, its principal variances and its strong vectors."""
    described = describe_neighbourhoods(search, n_neighbors, partial(_split, alpha))
    dimensions, variances, blocks = zip(*described, strict=True)
    width = max(block.shape[1] for block in blocks)
    # The walk holds two more copies while it lays them out in tiles.
    require_memory(3 * 8 * width * search.space.points.size, "HiCO's local models")
    strong = [np.pad(block, [(0, 0), (0, width - block.shape[1]), (0, 0)]) for block in blocks]
    sites = search.sites.of_rows()
    return np.hstack(dimensions)[sites], np.vstack(variances)[sites], np.vstack(strong)[sites]


def _split(alpha: float, gaps: Floats, shares: Floats) -> tuple[Integers, Floats, Floats]:
    variances, vectors = _components(gaps, shares)
    explained = np.cumsum(variances, axis=1)
    # A component is strong if those before it are not enough. Identical rows have none.
    is_strong = explained - variances < alpha * explained[:, -1:]
    dimensions = np.count_nonzero(is_strong, axis=1)
    width = dimensions[dimensions < gaps.shape[2]].max(initial=0)
    strong = vectors[:, :width] * is_strong[:, :width, None]
    return dimensions, variances, strong


class Survey(NamedTuple):
    """Where the principal variances of a typical neighbourhood drop most steeply."""

    n_neighbors: int
    last_strong: float  # The share of the total in the last variance before the drop.
    drop: float  # The next variance over that one.

    @property
    def alpha(self) -> float:
        """Leave out half of the last strong variance, but no more than the paper does."""
        return float(np.clip(1 - self.last_strong / 2, 0.85, 0.99))

    @property
    def delta(self) -> float:
        """Allow twice the angle by which the first weak component can tilt a strong one."""
        return float(np.clip(2 * np.sqrt(self.drop), 0.1, 0.35))


def _survey(search: Search, n_neighbors: int) -> Survey:
    sample = search.space.take(slice(None, None, 1 + len(search.space) // SAMPLE))
    blocks = describe_neighbourhoods(search, n_neighbors, _components, sample)
    # Few neighbours span few dimensions, and constant columns none. Neither makes a true drop.
    rank = min(n_neighbors, np.count_nonzero(np.ptp(search.space.points, axis=0)))
    variances = np.vstack([block[0] for block in blocks])[:, :rank]
    variances = variances[variances.any(axis=1)]
    if not variances[:, 1:].size:
        return Survey(n_neighbors, 1.0, 0.0)
    shares = (variances / variances.sum(axis=1, keepdims=True)).clip(min=1e-12)
    drops = shares[:, 1:] / shares[:, :-1]
    last_strong = np.take_along_axis(shares, drops.argmin(axis=1, keepdims=True), axis=1)
    return Survey(n_neighbors, float(np.median(last_strong)), float(np.median(drops.min(axis=1))))


def _choose_neighbors(search: Search) -> Survey:
    """Double the neighbours until they reach well beyond the jitter, if they ever do.

    Fewer are better: a line is seen inside a plane only while its neighbours are mostly its own.
    """
    rows, columns = search.space.points.shape
    distinct = search.sites.size
    size = max(min(3 * columns - 2, distinct // 10), isqrt(distinct // 16), 5)
    surveys = [_survey(search, min(size * repeats(search), rows) - 1)]
    while surveys[-1].drop > CLEAR_DROP and 2 * surveys[-1].n_neighbors <= min(rows // 16, 250):
        surveys.append(_survey(search, 2 * surveys[-1].n_neighbors))
    return min(surveys, key=lambda survey: survey.drop)
