"""The hdbscan package's functions for new points and for soft clustering."""

import warnings
from typing import Any, NamedTuple

import numpy as np

from valleys.compat.hdbscan.hierarchy import Hierarchy
from valleys.explain.membership import Subset
from valleys.extraction.tree import nearest_marked
from valleys.runtime.arrays import Flags, Floats, Integers
from valleys.runtime.job import Job
from valleys.space.checks import as_floats
from valleys.space.gaps import find_gaps
from valleys.space.space import Space
from valleys.tables.selection import spread


class Joined(NamedTuple):
    """Where new points would enter the condensed tree: beside which row, and at what height."""

    rows: Integers
    exits: Floats
    is_finite: Flags


class PredictionData:
    """What a fitted model needs for new points. Its searches are built on first use."""

    def __init__(self, hierarchy: Hierarchy, n_jobs: int | None) -> None:
        self.hierarchy, self._n_jobs = hierarchy, n_jobs
        self._ordering = hierarchy.tree.ordering
        self._space = self._ordering.space("Prediction")
        self._fitted = Subset(self._space, np.arange(len(self._space)))
        self.raw_data, self.core_distances = self._ordering.points, self._ordering.core_distances

    def join(self, points: Any) -> Joined:
        """Attach each point to the row that is nearest by mutual reachability."""
        queries, is_finite = self._queries(points)
        if queries is None:
            return Joined(np.empty(0, np.intp), np.empty(0), is_finite)
        others = self._ordering.min_samples - 1
        with Job(self._n_jobs) as job:
            distances, rows = self._fitted.nearest(queries, max(1, 2 * others), job)
        own_core = distances[:, others - 1, None] if others else 0
        heights = np.maximum(np.maximum(distances, own_core), self.core_distances[rows])
        heights[distances[:, 0] == 0, 0] = 0  # A copy of a fitted row is that row.
        best = np.arange(len(rows)), heights.argmin(axis=1)
        exits = np.maximum(heights[best], self.hierarchy.tree.exits[rows[best]])
        return Joined(rows[best], exits, is_finite)

    def membership(self, points: Any = None) -> Floats:
        """Return dense membership vectors for new points, or for the fitted rows."""
        members = self.hierarchy.clusters._members
        if points is None:
            return spread(members.matrix(None, self._n_jobs, True), self.hierarchy.is_finite, 0)
        queries, is_finite = self._queries(points)
        if queries is None:
            return np.zeros((len(is_finite), self.hierarchy.clusters.n_clusters))
        return spread(members.matrix(queries, self._n_jobs, True), is_finite, 0)

    def _queries(self, points: Any) -> tuple[Space | None, Flags]:
        points, is_finite = finite_rows(points, self._space.is_precomputed)
        return (self._space.outside(points) if is_finite.any() else None), is_finite


def finite_rows(data: Any, is_precomputed: bool) -> tuple[Any, Flags]:
    """Set aside the rows that hold NaN or infinity, which are noise. A distance may be infinite."""
    points = as_floats(data)
    if is_precomputed or (found := find_gaps(points)) is None:
        return points, np.ones(points.shape[0], bool)
    return found[0], found[1].is_finite


def approximate_predict(
    clusterer: Any, points_to_predict: Any, return_connecting_points: bool = False
) -> tuple[Any, ...]:
    """Label new points by where they would enter the fitted tree, which stays as it is.

    Parameters
    ----------
    clusterer : HDBSCAN
        Fitted with ``prediction_data=True``.
    points_to_predict : array-like of shape (rows, columns)
    return_connecting_points : bool, default=False
        Also return the fitted row through which each point enters.

    Returns
    -------
    labels, probabilities : ndarray
        As ``labels_`` and ``probabilities_`` are for the fitted rows.
    """
    data = _prediction_data(clusterer)
    (rows, exits, is_finite), hierarchy = data.join(points_to_predict), data.hierarchy
    tree, labels = hierarchy.tree, hierarchy.clusters.labels[rows]
    nodes = np.append(hierarchy.selected, 0)[labels]
    # The root is never born. Where it is the cluster, it reaches as high as its rows do.
    top = tree.exits[hierarchy.clusters.labels >= 0].max(initial=0)
    labels[np.where(nodes == 0, exits > top, exits >= tree.birth[nodes])] = -1
    with np.errstate(all="ignore"):
        strength = np.fmin(np.maximum(tree.death, hierarchy.floors)[nodes] / exits, 1)
    strength[labels < 0] = 0
    found = spread(labels, is_finite, -1), spread(strength, is_finite, 0)
    if not return_connecting_points:
        return found
    return *found, spread(np.flatnonzero(hierarchy.is_finite)[rows], is_finite, -1)


def approximate_predict_scores(clusterer: Any, points_to_predict: Any) -> Floats:
    """Return the GLOSH score of each new point, as ``outlier_scores_`` has it for fitted rows.

    Parameters
    ----------
    clusterer, points_to_predict
        As for ``approximate_predict``.
    """
    data = _prediction_data(clusterer)
    (rows, exits, is_finite), tree = data.join(points_to_predict), data.hierarchy.tree
    floors, nodes = data.hierarchy.floors, tree.nodes[rows]
    # Within a pile of copies there is no floor, so a point outside takes the pile's own.
    outer = nearest_marked(tree.parent, (floors < np.inf) | (tree.parent < 0))[nodes]
    floor = floors[np.where(exits < tree.birth[nodes], nodes, outer)]
    with np.errstate(all="ignore"):
        return spread(1 - np.fmin(floor / exits, 1) * (exits < np.inf), is_finite, 1)


def membership_vector(clusterer: Any, points_to_predict: Any) -> Floats:
    """Return ``Clusters.membership`` of new points, as a dense array of rows by clusters.

    Parameters
    ----------
    clusterer, points_to_predict
        As for ``approximate_predict``.
    """
    return _prediction_data(clusterer).membership(as_floats(points_to_predict))


def all_points_membership_vectors(clusterer: Any) -> Floats:
    """Return ``membership_vector`` for the fitted rows. With no cluster it is a 0 for each.

    Parameters
    ----------
    clusterer : HDBSCAN
        Fitted with ``prediction_data=True``.
    """
    vectors = _prediction_data(clusterer, warn=False).membership()
    return vectors if vectors.shape[1] else np.zeros(len(vectors))


def _prediction_data(clusterer: Any, warn: bool = True) -> PredictionData:
    data = getattr(clusterer, "prediction_data_", None)
    if not isinstance(data, PredictionData):
        raise ValueError(
            "The clusterer has no prediction data. Fit valleys.compat.hdbscan.HDBSCAN with "
            "prediction_data=True, or call its generate_prediction_data()."
        )
    if warn and not data.hierarchy.clusters.n_clusters:
        message = "Clusterer does not have any defined clusters, so all new points are noise."
        warnings.warn(message, stacklevel=3)
    return data
