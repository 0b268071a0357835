"""The default outlier score: against a naive one, and the same for inputs that mean the same."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist

import valleys
from valleys.outliers import find
from valleys.runtime.job import Job
from valleys.scores.multiscale import mean_distances
from valleys.space.space import check_space


def orders(rows=3000, seed=0):
    rng = np.random.default_rng(seed)
    columns = {"amount": rng.lognormal(3, 0.5, rows).round(2), "age": rng.normal(40, 9, rows)}
    return pd.DataFrame(columns | {"items": rng.poisson(3, rows), "is_new": rng.random(rows) < 0.2})


def top(scores, count):
    return sorted(np.argsort(-scores)[:count].tolist())


@pytest.mark.parametrize("metric", ["cityblock", "euclidean", "canberra"])
@pytest.mark.parametrize("rows", [37, 2500])
def test_mean_distances_are_those_to_the_nearest_other_row_of_each_group(metric, rows):
    points = np.random.default_rng(rows).integers(1, 7, size=(rows, 4)).astype(float)
    sample = find(points, metric=metric, scale="none").model.sample
    queries, drawn = points[:35], points[sample.rows[sample.draws]]
    distances = cdist(queries, drawn, metric)
    has_copies = (cdist(drawn, points) == 0).sum(axis=1) > 1
    distances[(distances == 0) & ~has_copies] = np.inf

    expected = [
        distances.reshape(35, -1, size).min(axis=2).mean(axis=1) for size in (8, 32, 128, 512)
    ]

    assert_allclose(mean_distances(sample, check_space(queries, metric), Job(1)), expected)


@pytest.mark.parametrize(("size", "spread"), [(1, 1), (50, 1), (50, 0), (250, 0.1)])
def test_far_rows_come_first_however_many_and_dense(size, spread):
    rng = np.random.default_rng(0)
    points = np.r_[rng.normal(12, spread, (size, 5)), rng.normal(size=(5000, 5))]

    assert top(find(points).scores, size) == list(range(size))


def test_a_row_between_tight_clusters_comes_first():
    rng = np.random.default_rng(0)
    grid = np.indices([6, 6]).reshape(2, -1).T.repeat(80, axis=0)
    points = np.r_[[[2.5, 2.5]], rng.normal(grid, 0.03)]

    assert find(points).scores.argmax() == 0


@pytest.mark.parametrize("options", [{}, {"metric": "cosine"}, {"sample_weight": "items"}])
def test_the_order_of_the_rows_and_the_threads_change_no_bit(options):
    frame = orders()
    frame.loc[::9, "age"] = np.nan
    shuffled = frame.sample(frac=1, random_state=0)

    scores = find(frame, n_jobs=1, **options).scores

    assert_array_equal(find(shuffled, n_jobs=3, **options).scores, scores[shuffled.index])


def test_units_shifts_and_constant_columns_do_not_count():
    points = orders().to_numpy(float)
    other = np.c_[points * [1000, 0.01, 7, 3] + [0, -50, 1e4, 2], np.full(len(points), 5)]

    assert_allclose(find(other).scores, find(points).scores, atol=1e-6)


def test_a_weight_counts_as_copies_and_a_row_without_any_disturbs_none():
    points = orders(500).to_numpy(float)
    weights = np.random.default_rng(0).integers(4, size=500)

    scores = find(points, sample_weight=weights).scores

    assert_array_equal(find(points.repeat(weights, axis=0)).scores, scores.repeat(weights))
    assert np.isfinite(scores).all()


def test_one_wild_cell_hides_no_other_outlier():
    frame = orders()
    frame.loc[0, "age"], frame.loc[1, "age"] = 1e30, 160

    assert np.argsort(-find(frame).scores)[:2].tolist() == [0, 1]


def test_sparse_rows_and_a_function_score_as_dense_rows_do():
    points = np.random.default_rng(0).poisson(0.7, (60, 9)).astype(float)
    expected = find(points, metric="euclidean", scale="none").scores

    assert_allclose(find(sparse.csr_array(points)).scores, expected, atol=1e-9)
    assert_allclose(
        find(points, metric=lambda a, b: np.linalg.norm(a - b)).scores, expected, atol=1e-9
    )


def test_a_matrix_scores_in_any_order_and_takes_later_rows():
    points = np.r_[[[9, 9]], np.random.default_rng(0).normal(size=(200, 2))]
    matrix = cdist(points, points)
    odd = find(matrix, metric="precomputed")

    assert odd.scores.argmax() == 0
    assert_array_equal(find(matrix[::-1, ::-1], metric="precomputed").scores[::-1], odd.scores)
    assert_array_equal(odd.predict(matrix[:5]), odd.scores[:5])
    with pytest.raises(ValueError, match=r"use outliers\.lof"):
        find(sparse.csr_array(matrix), metric="precomputed")


def test_a_row_with_a_gap_is_scored_by_its_other_columns():
    """A whole segment lacks one column, and a third of all rows lack another."""
    frame = orders().drop(columns="is_new")
    frame.loc[2000:, ["age", "items"]] = np.c_[frame.age[2000:] + 80, np.full(1000, np.nan)]
    frame.loc[::3, "amount"] = np.nan
    frame.loc[[3, 4, 5]] = [[np.nan, -90, 3], [900, np.nan, 3], [np.nan] * 3]

    scores = find(frame).scores

    assert np.flatnonzero(np.isnan(scores)).tolist() == [5]
    assert top(np.nan_to_num(scores), 2) == [3, 4]


def test_a_code_is_an_outlier_unless_it_is_declared():
    frame = orders()
    frame.loc[7, "amount"] = 9999

    assert find(frame).scores.argmax() == 7
    assert find(frame, missing=[9999]).scores[7] < 3


def test_later_rows_are_on_the_same_scale():
    odd = find(orders())
    later = odd.predict(orders(seed=1)[["items", "age", "amount", "is_new"]])

    shares = [0.1, 0.5, 0.9]
    assert_allclose(np.quantile(later, shares), np.quantile(odd.scores, shares), atol=0.25)
    assert np.isnan(odd.predict({"amount": [None], "age": [None], "items": [None]})).all()
    with pytest.raises(ValueError, match="age"):
        odd.predict(orders().drop(columns="age"))


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (orders(300), {}),
        (orders(300).to_numpy(np.float32), {}),
        (orders(300).to_numpy(float), {"metric": "mahalanobis"}),
        (sparse.csr_array(orders(300).to_numpy(float)), {"metric": "cosine"}),
        (orders(300).assign(lat=lambda f: f.age, lon=lambda f: f.amount), {}),
        (orders(300).assign(shop=["north", "south", "east"] * 100), {"metric": "gower"}),
    ],
)
def test_a_copy_gives_the_same_scores_and_reasons(tmp_path, data, options):
    odd = find(data, **options)
    valleys.save(odd, tmp_path / "odd.npz")

    for copy in odd, valleys.load(tmp_path / "odd.npz"), pickle.loads(pickle.dumps(odd)):
        assert_array_equal(copy.scores, odd.scores)
        assert_array_equal(copy.predict(data), odd.scores)
        assert copy.reasons(3) == odd.reasons(3)


def test_a_saved_function_and_a_damaged_sample_are_refused(tmp_path):
    path = tmp_path / "odd.npz"
    valleys.save(find([[0], [1], [5]], metric=lambda a, b: abs(a - b).sum()), path)
    with pytest.raises(ValueError, match="was a function"):
        valleys.load(path).predict([[2]])

    arrays = dict(np.load(path))
    np.savez(path, **arrays | {"result.model.sample.draws": np.full(2048, 10**9)})
    with pytest.raises(ValueError, match="damaged"):
        valleys.load(path)


@pytest.mark.parametrize("points", [[[3.0]], [[3.0, 1.0]] * 50, [[0.0], [1.0]]])
def test_rows_that_are_all_alike_score_zero(points):
    odd = find(points)

    assert_array_equal(odd.scores, 0)
    assert odd.reasons()[0].text


def test_a_long_tail_does_not_supply_all_the_top_rows():
    frame = orders().assign(balance=np.random.default_rng(1).lognormal(5, 2, 3000))
    frame.loc[0, "age"] = 190

    odd = find(frame)

    assert odd.reasons()[0].text.startswith("age 190, ")
    assert odd.selection.treatments["balance"] == ["logarithm"]
