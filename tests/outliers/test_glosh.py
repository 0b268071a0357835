import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse.csgraph import connected_components

import naive
import samples
import valleys
from valleys.outliers import glosh


def textbook(points, min_samples, min_cluster_size):
    """Raise the height until each row lies in a large component, whose first heights are known."""
    matrix = naive.distances(points)
    core = naive.core_distances(matrix, min_samples)
    mutual = np.maximum(matrix, np.maximum.outer(core, core))
    exits, scores = np.full(len(points), np.inf), np.zeros(len(points))
    for height in np.unique(mutual):
        _, parts = connected_components(mutual <= height)
        joining = (np.bincount(parts)[parts] >= min_cluster_size) & (exits == np.inf)
        exits[joining] = height
        for row in np.flatnonzero(joining & (height > 0)):
            scores[row] = 1 - exits[parts == parts[row]].min() / height
        if exits.max() < np.inf:
            break
    return scores


@pytest.mark.parametrize("shape", ["blobs", "lattice", "duplicates", "equal"])
def test_scores_equal_the_textbooks(shape):
    for seed in range(4):
        points = samples.points(shape, np.random.default_rng(seed), 30, 2)
        assert_allclose(glosh(valleys.optics(points, 2 + seed), 4), textbook(points, 2 + seed, 4))


def test_scores_follow_those_of_r():
    # R lets the rows of a small part leave at other heights, so its scores are only close.
    scores = glosh(valleys.optics(samples.reference_input("nested2d"), 10))
    expected = samples.reference_table("r-dbscan/nested2d.glosh_m10.scores.csv")["score"]
    assert np.corrcoef(scores, expected)[0, 1] > 0.94


def test_a_row_out_of_reach_scores_one():
    ordering = valleys.optics([[0], [1], [2], [50]], 2, max_eps=5)
    assert_array_equal(glosh(ordering), [0, 0, 0, 1])
