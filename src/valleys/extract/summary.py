"""What a user is told about each cluster and each of its rows."""

import numpy as np

from valleys.extract.table import Table
from valleys.ordering.value import Ordering
from valleys.runtime.arrays import Floats, Integers


def summarise(ordering: Ordering, labels: Integers) -> Table:
    """Return each cluster's label, size, representative row and extent."""
    count = int(labels.max()) + 1
    rows = np.flatnonzero(labels >= 0)
    owners, cores = labels[rows], ordering.core_distances[rows]
    densest = cores == _least(cores, owners, count)[owners]
    representative = _least(rows[densest], owners[densest], count).astype(np.intp)
    return Table(
        label=np.arange(count),
        size=np.bincount(labels + 1, ordering.weights)[1:],
        representative=representative,
        extent=np.full(count, np.nan),
    )


def membership(ordering: Ordering, labels: Integers) -> Floats:
    """Return the least core distance in each row's cluster over its own, and 0 for noise."""
    rows = np.flatnonzero(labels >= 0)
    owners = labels[rows]
    cores = np.minimum(ordering.core_distances[rows], ordering.max_eps)
    # Duplicates are infinitely dense. As the yardstick, they would leave all other rows at 0.
    yardsticks = _least(np.where(cores > 0, cores, np.inf), owners, int(labels.max()) + 1)[owners]
    strength = np.zeros(len(labels))
    strength[rows] = np.divide(yardsticks, cores, out=np.ones(len(rows)), where=cores > yardsticks)
    return strength


def _least(values: Floats | Integers, owners: Integers, count: int) -> Floats:
    least = np.full(count, np.inf)
    np.minimum.at(least, owners, values.astype(float, copy=False))
    return least
