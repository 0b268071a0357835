import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from valleys.plot.plane import flatten
from valleys.space.metric import Metric


@pytest.fixture
def points():
    rng = np.random.default_rng(0)
    return rng.normal(size=(300, 30)) * 0.8 ** np.arange(30) @ rng.normal(size=(30, 30)) + 5


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "seuclidean"])
def test_many_columns_are_projected_on_their_principal_components(points, metric, container):
    divisor = {
        "euclidean": 1,
        "cosine": np.linalg.norm(points, axis=1, keepdims=True),
        "seuclidean": points.std(axis=0),
    }[metric]
    left, sizes, _ = np.linalg.svd(points / divisor - np.mean(points / divisor, axis=0))

    plane = flatten(container(points), Metric(metric, {"V": points.var(axis=0)}), None)

    assert_allclose(np.abs(plane[:2]), np.abs(left[:, :2] * sizes[:2]).T, atol=1e-6)


@pytest.mark.parametrize(("metric", "unit"), [("earth", np.asarray), ("haversine", np.radians)])
def test_places_become_a_map_with_their_latitudes_aspect(metric, unit):
    plane = flatten(unit([[59.9, 10.0], [60.1, 11.0]]), Metric(metric), None)

    assert_allclose(plane[:2], [[10, 11], [59.9, 60.1]])
    assert plane.aspect == pytest.approx(2)


def test_places_across_the_date_line_stay_together():
    plane = flatten(np.array([[-17, 179.5], [-17.2, -179.5]]), Metric("earth"), None)

    assert_allclose(plane.x, [179.5, 180.5])


def test_a_few_strays_do_not_shrink_the_rest_to_a_dot(points):
    points[0] = -9999

    plane = flatten(points[:, :2], Metric(), None)

    (left, right), _ = plane.frame()
    assert points[0, 0] < left < points[1:, 0].min() < points[1:, 0].max() < right


def test_columns_are_chosen_by_name_or_number(points):
    plane = flatten(points[:, :3], Metric(), ["a", "b", "c"], ("c", 0))

    assert plane.names == ("c", "a")
    assert_allclose(plane[:2], points[:, [2, 0]].T)


@pytest.mark.parametrize("columns", [(0,), (0, 3), ("a", "z")])
def test_other_columns_are_refused(points, columns):
    with pytest.raises(ValueError, match="two of the points' 3 columns"):
        flatten(points[:, :3], Metric(), ["a", "b", "c"], columns)
