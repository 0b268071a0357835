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


@pytest.mark.parametrize(
    "strays",
    [[[31.4, -95.4]] * 3, [[0, 0]] * 30, [[0, 0]] * 30 + [[31.4, -95.4], [29.8, 95.4]]],
    ids=["the state's middle", "null island", "both, and a lost sign"],
)
def test_a_few_bad_geocodes_stay_outside_the_frame(strays):
    city = np.random.default_rng(0).uniform([29.5, -95.7], [30.1, -95.1], (800, 2))

    plane = flatten(np.vstack([city, strays]), Metric("earth"), None)

    assert_allclose(plane.frame(), [[-95.7, -95.1], [29.5, 30.1]], atol=0.03)


def test_a_gaussians_tails_stay_inside_the_frame():
    plane = flatten(np.random.default_rng(0).normal(size=(100_000, 2)), Metric(), None)

    assert plane.frame() == plane.bounds()


@pytest.mark.parametrize("elsewhere", [[51.5, -0.1], [51.5, 0.1], [40.7, -74], [-34, 18]])
def test_a_far_place_does_not_tear_fiji(elsewhere):
    fiji = np.random.default_rng(0).normal([-17, 180], 1, (400, 2))
    fiji[:, 1] = (fiji[:, 1] + 180) % 360 - 180

    plane = flatten(np.vstack([fiji, elsewhere]), Metric("earth"), None)

    assert np.ptp(plane.x[:400]) < np.ptp(plane.frame()[0]) < 10


def test_places_all_round_the_world_keep_the_usual_map():
    places = np.random.default_rng(0).uniform([-60, -180], [60, 180], (5000, 2))

    assert_allclose(flatten(places, Metric("earth"), None).x, places[:, 1])


@pytest.mark.parametrize(
    ("names", "tallest", "ground"),
    [
        (None, 20, [0, 1]),
        (["X", "Y", "Z"], 500, [0, 1]),
        (["z (m)", "y (m)", "x (m)"], 20, [2, 1]),
        (["Northing", "Easting", "Elevation"], 20, [1, 0]),
        (["mass", "wing", "beak"], 20, None),
        (None, 500, None),
    ],
)
def test_scans_are_drawn_from_above(names, tallest, ground):
    scan = np.random.default_rng(0).uniform(0, [100, 90, tallest], (500, 3))

    plane = flatten(scan, Metric(), names)

    if ground:
        assert_allclose(plane[:2], scan[:, ground].T)
        assert plane.aspect == 1
    else:
        assert plane.names[0] == "First component"


def test_the_sky_has_east_to_the_left_and_is_whole_across_zero():
    plane = flatten(np.array([[359, 10], [1, 11], [2, 12]]), Metric("sky"), None)

    assert_allclose(np.diff(plane.x), [-2, -1])
    assert_allclose([[*map(plane.as_read, plane.x)], plane.y], [[359, 1, 2], [10, 11, 12]])


def test_time_is_no_axis_of_the_picture(points):
    plane = flatten(points[:, :3], Metric("euclidean", {"speed": 1}), ["a", "b", "when"])

    assert plane.names == ("a", "b")


def test_columns_are_chosen_by_name_or_number(points):
    plane = flatten(points[:, :3], Metric(), ["a", "b", "c"], ("c", 0))

    assert plane.names == ("c", "a")
    assert_allclose(plane[:2], points[:, [2, 0]].T)


@pytest.mark.parametrize("columns", [(0,), (0, 3), ("a", "z")])
def test_other_columns_are_refused(points, columns):
    with pytest.raises(ValueError, match="two of the points' 3 columns"):
        flatten(points[:, :3], Metric(), ["a", "b", "c"], columns)
