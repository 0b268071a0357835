"""What ``auto`` asks of this rule."""

import numpy as np

from valleys.extract.joined.rule import hierarchy_of
from valleys.extract.tree import look_up
from valleys.ordering.value import Ordering
from valleys.runtime.arrays import Integers


def joined_labels(
    ordering: Ordering, n_clusters: int | None = None, min_cluster_size: float | None = None
) -> Integers:
    """Label the rows of a layout. The clusters are numbered as they come in the plot."""
    labels = hierarchy_of(ordering).labels(n_clusters, min_cluster_size or 0)
    sizes = np.bincount(labels + 1)[1:]
    middles = np.bincount(labels + 1, ordering.positions)[1:] / sizes
    return look_up(middles.argsort(kind="stable").argsort(), labels)
