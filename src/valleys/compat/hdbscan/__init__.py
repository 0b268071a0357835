"""The interface of the hdbscan package, on the engine of valleys.

Examples
--------
>>> from valleys.compat import hdbscan
>>> X = [[0], [1], [2], [10], [11], [12], [50]]
>>> model = hdbscan.HDBSCAN(min_cluster_size=3, min_samples=1, prediction_data=True).fit(X)
>>> hdbscan.approximate_predict(model, [[1.5], [30]])
(array([ 0, -1]), array([1., 0.]))
"""

from valleys.compat.hdbscan import plots, prediction, validity
from valleys.compat.hdbscan.estimator import HDBSCAN, hdbscan
from valleys.compat.hdbscan.prediction import (
    all_points_membership_vectors,
    approximate_predict,
    approximate_predict_scores,
    membership_vector,
)
from valleys.compat.hdbscan.validity import validity_index

__all__ = [
    "HDBSCAN",
    "all_points_membership_vectors",
    "approximate_predict",
    "approximate_predict_scores",
    "hdbscan",
    "membership_vector",
    "plots",
    "prediction",
    "validity",
    "validity_index",
]
