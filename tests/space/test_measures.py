import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import nan_euclidean_distances

import naive
from valleys.space.metric import Metric
from valleys.space.metrics.counting import BOOLEAN

SIZES = [(1, 1), (17, 3), (32, 64), (50, 130)]


def measure_against(points, metric):
    return metric.definition.measure(points, metric)


@pytest.mark.parametrize("name", [*BOOLEAN, "hamming"])
@pytest.mark.parametrize("size", SIZES)
def test_counts_equal_scipy_s(name, size):
    rng = np.random.default_rng(0)
    for values in 2, 4, 1000:
        # The new rows hold values that the points lack, below, between and above theirs.
        points = 2.0 * rng.integers(values, size=size)
        rows = np.r_[points[:3], rng.integers(-1, 2 * values + 1, size=(9, size[1]))]
        tables = (rows, points) if name == "hamming" else (rows != 0, points != 0)
        expected = np.nan_to_num(cdist(*tables, name.replace("matching", "hamming")))
        assert_array_equal(measure_against(points, Metric(name))(rows), expected)


@pytest.mark.parametrize("size", SIZES)
def test_sums_go_from_left_to_right(size):
    points = np.random.default_rng(0).normal(size=size).round(1).clip(-0.5)
    points[0] = 0
    one, other = points[:, None], points[None]
    with np.errstate(invalid="ignore"):
        canberra = naive.column_sums(np.nan_to_num(abs(one - other) / (abs(one) + abs(other))))
        braycurtis = naive.column_sums(abs(one - other)) / naive.column_sums(abs(one + other))
    assert_array_equal(measure_against(points, Metric("canberra"))(points), canberra)
    assert_array_equal(
        measure_against(points, Metric("braycurtis"))(points), np.fmax(braycurtis, 0)
    )


@pytest.mark.parametrize("params", [{}, {"squared": True}, {"missing_values": 0}])
def test_gaps_are_skipped_as_in_scikit_learn(params):
    points = np.random.default_rng(0).integers(3, size=(40, 3)).astype(float)
    points[points == 0] = params.get("missing_values", np.nan)
    points[:, 0] = np.where(np.arange(40) % 2, points[:, 0], 7)
    expected = nan_euclidean_distances(points, points.copy(), **params)
    found = measure_against(points, Metric("nan_euclidean", params))(points)
    assert_allclose(found, np.where(np.isnan(expected), np.inf, expected))
