import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.metrics import pairwise_distances
from sklearn.metrics.pairwise import _VALID_METRICS, haversine_distances

import naive
import samples
import valleys
from valleys.space.metrics.counting import BOOLEAN


def gaps(points):
    return np.abs(points[:, None] - points[None])


def directions(points):
    return points / np.sqrt(naive.column_sums(points**2))[:, None]


# NumPy's own power is vectorised, and rounds differently from the C library's.
power = np.vectorize(math.pow)
DEFINITIONS = {
    "manhattan": lambda points: naive.column_sums(gaps(points)),
    "chebyshev": lambda points: gaps(points).max(axis=2),
    "sqeuclidean": lambda points: naive.column_sums(gaps(points) ** 2),
    "minkowski": lambda points: power(naive.column_sums(power(gaps(points), 3)), 1 / 3),
    "cosine": lambda points: naive.column_sums(gaps(directions(points)) ** 2) / 2,
    "hamming": lambda points: (gaps(points) > 0).mean(axis=2),
}


@pytest.mark.parametrize("metric", DEFINITIONS)
def test_equals_the_textbook_bit_for_bit(metric, either_way):
    for seed, shape in enumerate([*samples.SHAPES] * 6):
        rng = np.random.default_rng(seed)
        points = samples.points(shape, rng, rng.integers(9, 70), rng.integers(1, 5)) + 0.25
        matrix, params = DEFINITIONS[metric](points), {"p": 3} if metric == "minkowski" else None
        case = rng.integers(1, 9), rng.choice([np.inf, rng.choice(matrix[0])])
        ordering = valleys.optics(points, *case, metric=metric, metric_params=params)
        naive.assert_same_ordering(ordering, naive.optics_of_matrix(matrix, *case))


@pytest.mark.parametrize("metric", sorted(set(_VALID_METRICS) - {"wminkowski"}))
def test_every_name_means_what_it_does_in_scikit_learn(metric):
    rng = np.random.default_rng(0)
    points = rng.random((60, 70)) < 0.4 if metric in BOOLEAN else rng.normal(0, 0.3, (60, 2))
    if metric == "nan_euclidean":
        points[::7, 0] = np.nan
    matrix = pairwise_distances(points, metric=metric) * (1 - np.eye(60))
    ordering = valleys.optics(points, 5, metric=metric)
    assert_allclose(ordering.core_distances, naive.core_distances(matrix, 5), atol=1e-12)


@pytest.mark.parametrize(
    ("metric", "params"),
    [
        ("minkowski", {"p": 3, "w": [1, 0, 2.5]}),
        ("minkowski", {"p": 0.5}),
        ("minkowski", {"p": np.inf}),
        ("seuclidean", {"V": [1, 4, 0.1]}),
        ("mahalanobis", {"VI": [[2, 1, 0], [1, 2, 0], [0, 0, 5]]}),
        *[(name, {"w": [1, 0, 2.5]}) for name in ("euclidean", "chebyshev", "cosine", "canberra")],
        ("correlation", {"w": [1, 3, 2.5]}),
    ],
)
def test_parameters_mean_what_they_do_in_scipy(metric, params, either_way):
    points = np.random.default_rng(1).normal(size=(60, 3))
    ordering = valleys.optics(points, 5, metric=metric, metric_params=params)
    matrix = cdist(points, points, metric, **params)
    assert_allclose(ordering.core_distances, naive.core_distances(matrix, 5), atol=1e-12)


def test_a_function_gets_its_parameters_and_cannot_change_the_input():
    def uphill(start, end, toll):
        distance = abs(end[0] - start[0]) + toll * (end[0] > start[0])
        start[1] = end[1] = 99
        return distance

    points = samples.points("lattice", np.random.default_rng(0), 40, 2)
    before, rises = points.copy(), points[None, :, 0] - points[:, None, 0]
    ordering = valleys.optics(points, 8, metric=uphill, metric_params={"toll": 2})
    naive.assert_same_ordering(ordering, naive.optics_of_matrix(abs(rises) + 2 * (rises > 0), 8))
    assert_array_equal(points, before)


def test_earth_gives_metres_anywhere():
    rng = np.random.default_rng(2)
    places = np.c_[rng.uniform(-90, 90, 200), rng.uniform(-180, 180, 200)]
    matrix = haversine_distances(np.radians(places)) * 6_371_008.8
    for min_samples, max_eps in (5, np.inf), (5, 2e6), (200, np.inf):
        ordering = valleys.optics(places, min_samples, max_eps, metric="earth")
        expected = naive.optics_of_matrix(matrix, min_samples, max_eps)
        assert_allclose(ordering.plot, expected.plot, rtol=1e-9)


@pytest.mark.parametrize(
    ("pair", "metres"),
    [
        ([[0, 179.9995], [0, -179.9995]], 111.195),
        ([[10, 180], [10, -180]], 0),
        ([[10, 350], [10, -10]], 0),
        ([[90, 0], [90, 123]], 0),
        ([[-89.9995, 0], [-89.9995, 180]], 111.195),
        ([[52, 13], [52.00000001, 13]], 0.00111195),
    ],
)
def test_earth_at_the_date_line_and_the_poles(pair, metres):
    assert_allclose(valleys.optics(pair, 2, metric="earth").core_distances, metres, rtol=1e-5)


@pytest.mark.parametrize(("metric", "blank"), [("cosine", 0.0), ("correlation", 0.1)])
def test_rows_without_direction_are_at_one_from_the_rest(metric, blank, either_way):
    points = np.array([[1, 2, 3], [blank] * 3, [1, 2, 3], [2 * blank] * 3])
    assert_allclose(valleys.optics(points, 2, metric=metric).plot, [np.inf, 0, 1, 0])


def test_cosine_ignores_each_row_s_magnitude(either_way):
    points = np.random.default_rng(3).normal(size=(80, 3))
    scaled = points * 2.0 ** np.linspace(-900, 900, 80).round()[:, None]
    expected = valleys.optics(points, 4, metric="cosine")
    naive.assert_same_ordering(valleys.optics(scaled, 4, metric="cosine"), expected)
