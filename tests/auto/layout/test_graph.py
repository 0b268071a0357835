import numpy as np
from numpy.testing import assert_allclose
from sklearn.metrics import adjusted_rand_score

import valleys
from valleys.auto.layout.graph import NEIGHBOURS, find_graph
from valleys.runtime.job import Job
from valleys.space.space import check_space

BOX = {"box": 360}


def angles():
    """Groups of 60 angles, of which many lie on both sides of zero."""
    random, y = np.random.default_rng(0), np.arange(4).repeat(60)
    return (random.normal(0, 30, (4, 60))[y] + random.normal(0, 10, (len(y), 60))) % 360, y


def test_neighbours_in_a_periodic_box_are_the_nearest_around_it():
    X, _ = angles()
    graph = find_graph(check_space(X, "euclidean", BOX), np.arange(len(X)), NEIGHBOURS, Job(1))
    gaps = np.abs(X[:, None] - X)
    distances = np.sort(np.linalg.norm(np.minimum(gaps, 360 - gaps), axis=2), axis=1)
    assert_allclose(graph.distances, distances[graph.rows, 1 : NEIGHBOURS + 1], 1e-6)


def test_wide_rows_in_a_periodic_box_are_clustered_in_a_layout():
    X, y = angles()
    clusters = valleys.cluster(X, metric_params=BOX, layout=True)
    assert adjusted_rand_score(y, clusters.labels) > 0.95
