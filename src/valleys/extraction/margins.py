"""Finding the cluster of a point's nearest row, without finding that row.

In many columns a search must look at all rows of the point's own cluster. But a sample gives a row
that is near, and where planes hold all other clusters farther off, the nearest has the same label.
"""

import math

import numpy as np

from valleys.runtime.arrays import Floats, Integers
from valleys.runtime.job import Job
from valleys.runtime.sampling import sample_indices
from valleys.search.kept import KeptSearch
from valleys.search.nearest_rows import nearest_rows
from valleys.space.rules import Squares
from valleys.space.space import UNIT, Space

_LEAST_COLUMNS = 8  # In fewer, a tree of all rows answers nearly as soon as one of the sample.
_SAMPLE_ROOTS = 8  # The sample has so many times the root of the rows.
_LEAST_SAVING = 8  # The search must have so many times the work of the sample and of the planes.
_SLACK = 1e-9  # Of the largest coordinate. It covers all rounding.


class Margins:
    """A sample of the rows, and for each pair of clusters a plane behind which the second lies."""

    @staticmethod
    def suit(space: Space, labels: Integers) -> bool:
        rule = space.transform and space.transform.rule
        if type(rule) is not Squares or space.is_sparse or space.is_chunked:
            return False
        sampled = _sample_size(len(space)) + np.count_nonzero(labels < 0)
        return bool(
            space.points.shape[1] >= _LEAST_COLUMNS
            and _LEAST_SAVING * max(sampled, (labels.max() + 1) ** 2) <= len(space)
            and (space.units >= UNIT).any()
        )

    def __init__(self, space: Space, labels: Integers) -> None:
        # No plane holds off noise, so all of it is searched.
        is_sampled, whole = labels < 0, np.flatnonzero(space.units >= UNIT)
        is_sampled[whole[sample_indices(len(whole), _sample_size(len(space)))]] = True
        self._search = KeptSearch(space.part(space.points[is_sampled]))
        self._labels, self._coordinates = labels[is_sampled], space.known_transform.coordinates
        coordinates = self._coordinates(space.points)
        self._sample, self._scale = coordinates[is_sampled], np.abs(coordinates).max()

        members = [coordinates[rows] for rows in _rows_by_label(labels, labels.max() + 1)]
        self._centres = np.array([each.sum(axis=0) / max(len(each), 1) for each in members])
        # By two clusters: how far the first reaches in the direction of the second.
        self._extents = np.array(
            [self._along(*each).max(axis=0, initial=-np.inf) for each in enumerate(members)]
        )
        np.fill_diagonal(self._extents, -np.inf)

    def settle(self, queries: Space, reach: Floats, job: Job) -> Integers:
        """Return the label of each query's nearest row if that is sure and in reach, or else -1."""
        distances, found = nearest_rows(self._search.on(job), 1, queries)
        distances, near = distances[:, 0], found[:, 0]
        labels, coordinates = self._labels[near], self._coordinates(queries.points)
        lengths = np.linalg.norm(coordinates - self._sample[near], axis=1)
        lengths += _SLACK * (lengths + self._scale)
        for label, rows in enumerate(_rows_by_label(labels, len(self._centres))):
            margins = -self._extents[:, label] - self._along(label, coordinates[rows])
            is_sure = (lengths[rows] < margins.min(axis=1)) & (distances[rows] <= reach[label])
            labels[rows[~is_sure]] = -1
        return labels

    def _along(self, label: int, coordinates: Floats) -> Floats:
        """Project on the unit vectors from one cluster's centre to each of the others."""
        steps = self._centres - self._centres[label]
        lengths = np.linalg.norm(steps, axis=1).clip(_SLACK * self._scale + 1e-150)
        return np.einsum("ri,ic->rc", coordinates, np.ascontiguousarray(steps.T / lengths))


def _sample_size(rows: int) -> int:
    return _SAMPLE_ROOTS * math.isqrt(rows)


def _rows_by_label(labels: Integers, count: int) -> list[Integers]:
    ends = np.bincount(labels + 1, minlength=count + 1).cumsum()
    return [*np.split(labels.argsort(), ends)[1:-1]]
