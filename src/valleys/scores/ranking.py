"""The few rows that a picture or a summary singles out."""

import numpy as np

from valleys.runtime.arrays import Floats, Integers


def highest_rows(scores: Floats, count: int) -> Integers:
    """Return the rows of the highest scores, the first of equals first, and none that is NaN.

    >>> highest_rows(np.array([1, 5, np.nan, 9, 5]), 3)
    array([3, 1, 4])
    """
    # Sorting values is ten times as fast as sorting rows, so only the winners' rows are sorted.
    least = np.sort(scores[~np.isnan(scores)])[-count:].min(initial=np.inf)
    rows = np.flatnonzero(scores >= least)
    return rows[np.argsort(-scores[rows], kind="stable")[:count]]
