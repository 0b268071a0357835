"""Odd input gives a defined result, and bad input an error that names the cause."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.sparse import csr_array
from sklearn.metrics import adjusted_rand_score

import planted
import samples
import valleys

each_method = pytest.mark.parametrize("method", [valleys.hisc, valleys.hico, valleys.dish])


@pytest.fixture(scope="module")
def truth():
    return planted.along_axes(np.random.default_rng(0), 3)


@each_method
def test_a_constant_column_is_narrow_everywhere(method, truth):
    clusters = method(np.c_[truth.points, np.full(len(truth.points), 7.0)])

    assert adjusted_rand_score(truth.labels, clusters.labels) >= 0.9
    assert all(np.abs(one.basis[:, 3]).max() < 1e-9 for one in clusters.subspaces)
    assert (clusters.labels[truth.labels < 0] < 0).mean() > 0.8


@each_method
def test_a_constant_column_makes_no_cluster_of_noise(method):
    noise = np.random.default_rng(0).random((300, 3))

    assert method(np.c_[noise, np.full(300, 7.0)]).n_clusters == method(noise).n_clusters


@each_method
def test_repeated_rows_keep_the_clusters(method, truth):
    clusters = method(np.tile(truth.points, (3, 1)))

    assert adjusted_rand_score(np.tile(truth.labels, 3), clusters.labels) >= 0.9


@each_method
@pytest.mark.parametrize("value", [0, 3.7])
def test_equal_rows_are_one_point(method, value):
    (point,) = method(np.full((50, 3), value)).subspaces

    assert (point.dimension, point.size) == (0, 50)


@each_method
@pytest.mark.parametrize("shape", samples.SHAPES)
@pytest.mark.parametrize("size", [(2, 1), (3, 5), (9, 2), (60, 1), (130, 3)])
def test_any_table_gets_an_ordering_and_labels(method, shape, size):
    points = samples.points(shape, np.random.default_rng(0), *size)
    clusters = method(points)

    assert sorted(clusters.ordering.order) == list(range(len(points)))
    assert np.isfinite(clusters.ordering.plot[1:]).all()
    assert all(one.size > 0 and one.equations for one in clusters.subspaces)
    assert len(clusters.summary()["label"]) == clusters.n_clusters


@each_method
def test_sparse_and_single_precision_input(method, truth):
    points = truth.points.astype(np.float32)

    assert_array_equal(method(csr_array(points)).labels, method(points.astype(float)).labels)


@each_method
@pytest.mark.parametrize(
    ("points", "message"),
    [
        ([[1, 2]], "at least 2 rows"),
        ([[1, 2], [3, np.nan]], "NaN"),
        ([[0], [1e200]], "Rescale"),
        ([[0], [1e-200]], "Rescale"),
    ],
)
def test_bad_tables_are_refused(method, points, message):
    with pytest.raises(ValueError, match=message):
        method(points)


@pytest.mark.parametrize(
    ("method", "name", "value"),
    [
        ("hisc", "n_neighbors", 10),
        ("hisc", "n_neighbors", 0),
        ("hisc", "alpha", -1),
        ("hisc", "tolerance", np.nan),
        ("hisc", "min_cluster_size", 1),
        ("hico", "n_neighbors", 10),
        ("hico", "min_samples", 11),
        ("hico", "alpha", 1.5),
        ("hico", "delta", "wide"),
        ("dish", "eps", -1),
        ("dish", "min_samples", 11),
        ("dish", "strategy", "greedy"),
    ],
)
def test_bad_parameters_are_refused_by_name(method, name, value):
    with pytest.raises(ValueError, match=f"^{name} must"):
        getattr(valleys, method)(np.eye(10), **{name: value})


def test_apriori_refuses_a_search_past_its_limit():
    points = np.random.default_rng(0).random((300, 40))

    assert valleys.dish(points[:, :16], 0.7, 100, "apriori").preferences.any()
    with pytest.raises(ValueError, match=r"65,536 sets.*max_intersection"):
        valleys.dish(points, 0.7, 100, "apriori")


def test_apriori_takes_many_columns_where_the_answer_is_plain():
    line = np.c_[np.arange(50), np.zeros((50, 69))]

    clusters = valleys.dish(np.r_[line, line + 1], 0.1, 5, "apriori")

    assert [len(one.columns) for one in clusters.subspaces] == [69, 69]


@each_method
def test_progress_is_shown_on_request(method, truth, capsys):
    method(truth.points)
    assert not capsys.readouterr().err
    method(truth.points, progress=True)
    assert "ordering" in capsys.readouterr().err
