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


@pytest.mark.parametrize("shape", ["blobs", "lattice", "gaussian", "equal"])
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


@pytest.mark.parametrize("min_samples", [2, 5, 15])
def test_clusters_of_unlike_density_are_no_piles(min_samples):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        blobs = [rng.normal(rng.uniform(-20, 20, 2), scale, (150, 2)) for scale in (0.05, 0.5, 2)]
        ordering = valleys.optics(np.vstack([*blobs, rng.uniform(-30, 30, (80, 2))]), min_samples)
        tree = valleys.extract.condense(ordering)
        assert_array_equal(glosh(ordering), 1 - tree.floor[tree.nodes] / tree.exits)


@pytest.mark.parametrize("min_samples", [5, 20])
@pytest.mark.parametrize("place", [0.1, 2.5], ids=["in the middle", "at the edge"])
@pytest.mark.parametrize(
    ("copies", "jitter"), [(40, 0), (40, 1e-13), (40, 1e-3), (400, 1e-4), (3000, 0), (3000, 1e-6)]
)
def test_a_pile_hardly_moves_the_scores_of_other_rows(min_samples, place, copies, jitter):
    rng = np.random.default_rng(0)
    rows = np.vstack([[100, 100], *(rng.normal(centre, 1, (600, 2)) for centre in (0, 10))])
    piled = np.vstack([rows, rng.normal(place, jitter, (copies, 2))])
    alone = glosh(valleys.optics(rows, min_samples))

    scores = valleys.HDBSCAN(min_cluster_size=min_samples).fit(piled).outlier_scores_

    assert scores[1:].max() < scores[0] < 1
    assert np.median(np.abs(scores[1:601] - alone[1:601])) < 0.15
    assert not scores[len(rows) :].any()


@pytest.mark.parametrize(
    ("piles", "others", "expected"),
    [
        ([0], [1, 5, 100], [0.5, 0.875, 1 - 0.5 / 95]),
        ([0, 9], [1, 49], [0.5, 0.8]),
        ([0, 1, 2], [6], [0.75]),
    ],
)
def test_among_nothing_but_piles_the_farthest_row_scores_highest(piles, others, expected):
    scores = glosh(valleys.optics(np.r_[others, np.repeat(piles, 9)][:, None], 2))

    assert_allclose(scores, np.r_[expected, np.zeros(9 * len(piles))])


def test_a_weight_counts_as_that_many_copies():
    for seed in range(30):
        rng = np.random.default_rng(seed)
        points, copies = rng.normal(size=(60, 2)), rng.choice([1, 1, 1, 1, 1, 2, 9], 60)
        weighted = glosh(valleys.optics(points, 4, sample_weight=copies))
        assert_allclose(weighted.repeat(copies), glosh(valleys.optics(points.repeat(copies, 0), 4)))
