"""The steps of DBCV in few columns, over one k-d tree with a branch for each cluster."""

import numpy as np

from valleys.explain.validity import spanning, sums
from valleys.runtime.arrays import Floats, Integers
from valleys.runtime.job import Job
from valleys.search.tree.build import build_tree
from valleys.space.space import Space, column_bounds

_MOST_COLUMNS = 16  # With more, the tree saves nothing, and the powers can overflow.
EXACT_PAIRS = 4e8  # Up to so many pairs within the clusters, the sums are exact.


class Trees:
    """Answers what ``AllPairs`` does. The sums of large clusters take far rows in groups."""

    @staticmethod
    def suit(space: Space, power: float) -> bool:
        has_coordinates = space.transform is not None and not space.is_sparse
        return has_coordinates and max(space.points.shape[1], power) <= _MOST_COLUMNS

    def __init__(self, space: Space, rows: Integers, labels: Integers, job: Job) -> None:
        assert space.transform is not None
        self.rule, self.labels, self.job = space.transform.rule, labels, job
        coordinates = space.transform.coordinates(space.take(rows).points)
        # The cluster is a last coordinate, wider than all others, so the first cuts part clusters.
        low, high = column_bounds(coordinates)
        last = labels * (2 * (high - low).max() or 1)
        self.tree = build_tree(np.column_stack([coordinates, last]), job)

    def distance_sums(self, weights: Floats, power: int) -> Floats:
        is_exact = np.square(np.bincount(self.labels), dtype=float).sum() <= EXACT_PAIRS
        return sums.distance_sums(self.tree, self.rule, weights, power, is_exact, self.job)

    def spanning_edges(self, cores: Floats) -> tuple[Integers, Floats]:
        return spanning.spanning_edges(self.tree, self.rule, cores, self.labels, self.job)
