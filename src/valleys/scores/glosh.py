"""GLOSH, the outlier score of HDBSCAN* (Campello, Moulavi, Zimek and Sander 2015)."""

import numpy as np

from valleys.extraction.condensed import Condensed, condense
from valleys.extraction.floors import floors
from valleys.ordering.value import Ordering
from valleys.runtime.arrays import Floats


def glosh(ordering: Ordering, min_cluster_size: float | None = None) -> Floats:
    """Compare the height at which each row leaves its cluster with that at which the last row does.

    A pile of copies or near copies counts as one row in that, and its own rows score 0.

    Parameters
    ----------
    ordering : Ordering
        It need not hold the points.
    min_cluster_size : float, optional
        At least 2. By default the ordering's ``min_samples``.

    Returns
    -------
    ndarray of float
        0 for the densest rows of a cluster, and up to 1 for a row that is far from all.

    Examples
    --------
    >>> import valleys
    >>> valleys.outliers.glosh(valleys.optics([[0], [1], [2], [4], [14]], min_samples=2))
    array([0. , 0. , 0. , 0.5, 0.9])
    """
    return score_exits(condense(ordering, min_cluster_size))


def score_exits(tree: Condensed) -> Floats:
    """Do the work of ``glosh`` for a caller that has the condensed tree already."""
    with np.errstate(all="ignore"):
        share = np.fmin(floors(tree)[tree.nodes] / tree.exits, 1)  # 0/0, for duplicates, becomes 1.
    share[tree.exits == np.inf] = 0
    return 1 - share
