import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist

import naive
import naive_family
import samples
import valleys
from valleys.outliers import lof, optics_of
from valleys.search.tree.search import TreeSearch


def cases(shape, count=25):
    for seed in range(count):
        rng = np.random.default_rng(seed)
        points = samples.points(shape, rng, rng.integers(2, 150), rng.integers(1, 4))
        yield rng, points, min(len(points) - 1, rng.choice([1, 2, 5, 20, 60]))


@pytest.mark.parametrize("shape", samples.SHAPES)
def test_scores_equal_the_textbooks(shape):
    for _, points, k in cases(shape):
        matrix = naive.distances(points)
        assert_allclose(lof(points, k), naive_family.lof(matrix, k), rtol=1e-11)
        assert_allclose(optics_of(points, k), naive_family.optics_of(matrix, k), rtol=1e-11)


@pytest.mark.parametrize("shape", ["lattice", "duplicates", "equal"])
def test_copies_in_a_matrix_follow_the_same_rule(shape):
    for _, points, k in cases(shape, 8):
        matrix = naive.distances(points)
        spoilt = matrix + 0.25 * np.eye(len(matrix))
        assert_allclose(lof(spoilt, k, metric="precomputed"), naive_family.lof(matrix, k))


@pytest.mark.parametrize("shape", ["gaussian", "lattice", "duplicates"])
def test_new_points_equal_the_textbooks(shape):
    for rng, points, k in cases(shape):
        if len(np.unique(points, axis=0)) > 1:
            new = np.vstack([points[:9], samples.points(shape, rng, 20, points.shape[1])])
            model = valleys.LocalOutlierFactor(k, novelty=True).fit(points)
            expected = naive_family.lof(naive.distances(points), k, naive.distances(new, points))
            assert_allclose(-model.score_samples(new), expected, rtol=1e-11)


@pytest.mark.parametrize("score", [lof, optics_of])
def test_a_weight_counts_as_that_many_copies(score):
    for rng, points, k in cases("rounded"):
        weights = rng.integers(1, 5, size=len(points))
        copies = score(np.repeat(points, weights, axis=0), k)
        assert_array_equal(np.repeat(score(points, k, sample_weight=weights), weights), copies)


def test_rows_without_weight_are_scored_and_change_no_other():
    rng = np.random.default_rng(0)
    points, weights = rng.normal(size=(200, 2)).round(1), rng.integers(2, size=200)
    scores = lof(points, 2, sample_weight=weights)
    assert np.isfinite(scores).all()
    assert_allclose(scores[weights > 0], lof(points[weights > 0], 2))


def test_scores_are_the_same_bits_for_any_search_row_order_threads_or_unit():
    rng = np.random.default_rng(0)
    points, shuffle = rng.normal(size=(600, 3)), rng.permutation(600)
    scores = lof(points)
    assert_array_equal(lof(naive.distances(points), metric="precomputed"), scores)
    assert_array_equal(lof(points[shuffle], n_jobs=1), scores[shuffle])
    assert_array_equal(lof(points * 2.0**-300), scores)
    assert_array_equal(lof(points * 2.0**300), scores)


def test_lists_that_do_not_fit_at_once_give_the_same_scores(monkeypatch):
    points = np.random.default_rng(0).integers(40, size=(3000, 2))
    scores = lof(points, 4)
    monkeypatch.setattr(TreeSearch, "edge_budget", lambda *_: 5000)
    assert_array_equal(lof(points, 4), scores)


@pytest.mark.parametrize("metric", ["cityblock", "cosine", "canberra"])
def test_other_metrics(metric):
    points = np.random.default_rng(0).normal(size=(120, 4))
    matrix = cdist(points, points, metric) * (1 - np.eye(120))
    assert_allclose(lof(points, 7, metric=metric), naive_family.lof(matrix, 7), rtol=1e-9)


@pytest.mark.parametrize(
    ("score", "count", "path"),
    [
        (lof, 10, "elki-0.7.1/nested2d.lof_k10"),
        (lof, 10, "r-dbscan/nested2d.lof_k10"),
        (lof, 15, "elki-0.7.1/subspace6d.lof_k15"),
        (lof, 5, "elki-0.7.1/ties2d.lof_k5"),
        (optics_of, 10, "elki-0.7.1/nested2d.opticsof_m10"),
        (optics_of, 5, "elki-0.7.1/ties2d.opticsof_m5"),
    ],
)
def test_scores_equal_elkis_and_rs_away_from_stacks_of_copies(score, count, path):
    points = samples.reference_input(path.split("/")[1].split(".")[0])
    matrix = naive.distances(points)
    core = naive.core_distances(matrix, count + (score is lof))
    members = matrix <= core[:, None]
    is_clear = ~(members @ (members @ (core == 0)))
    expected = samples.reference_table(f"{path}.scores.csv")["score"]
    assert is_clear.mean() > 0.6
    assert_allclose(score(points, count)[is_clear], expected[is_clear], rtol=1e-9)


@pytest.mark.parametrize("score", [lof, optics_of])
def test_neighbours_of_a_stack_do_not_outrank_a_true_outlier(score):
    rng = np.random.default_rng(0)
    points = np.vstack([np.zeros((500, 2)), rng.normal(size=(300, 2)), [[30, 30]]])
    scores = score(points, 10)
    assert np.isfinite(scores).all()
    assert scores.argmax() == 800


def test_too_few_neighbours_are_refused():
    with pytest.raises(ValueError, match=r"n_neighbors must be no greater .* \(2\). Got 3"):
        lof([[0], [1], [2]], 3)
    graph = sparse.csr_array([[0, 1, 0], [1, 0, 0], [0, 0, 0]])
    with pytest.raises(ValueError, match="Row 2 has too few neighbours"):
        lof(graph, 1, metric="precomputed")
