"""The periodic box, the sky, space and time, and columns that are read by their names."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.cluster import DBSCAN
from sklearn.metrics.pairwise import haversine_distances

import naive
import samples
import valleys
from valleys.extraction.centres import centroids
from valleys.ordering.optics import order_space
from valleys.ordering.plan import Plan
from valleys.runtime.job import Job
from valleys.search.direct import FoldedSearch
from valleys.search.tiles.search import TileSearch
from valleys.search.tree.search import TreeSearch
from valleys.space.metrics.spacetime import speed_for
from valleys.space.space import check_space

PLANS = [Plan(FoldedSearch, "rows"), *(Plan(TreeSearch, w) for w in ("lists", "tree", "lazy tree"))]
RADIUS, DAY = 6_371_008.8, 86_400


def in_box(points, box, others=None):
    periods = np.array([np.inf if side is None else side for side in box])
    gaps = abs(points[:, None] - (points if others is None else others)[None]) % periods
    return np.sqrt(naive.column_sums(np.minimum(gaps, periods - gaps) ** 2))


def with_time(matrix, times, speed):
    return np.maximum(matrix, speed * abs(times[:, None] - times))


def assert_textbook(points, params, matrix, rng):
    count, weights = rng.choice([1, 2, 5, 12]), samples.weights(rng, len(points))
    radius = rng.choice([np.inf, rng.choice(matrix[0])])
    expected = naive.optics_of_matrix(matrix, count, radius, weights)
    space = check_space(points, metric_params=params, sample_weight=weights)
    for plan in PLANS:
        naive.assert_same_ordering(order_space(space, count, radius, Job(2), plan=plan), expected)


@pytest.mark.parametrize("shape", samples.SHAPES)
def test_a_box_gives_the_textbook_s_bits_on_every_walk(shape):
    for seed in range(8):
        rng = np.random.default_rng(seed)
        points = samples.points(shape, rng, 300, rng.integers(1, 4))
        # Where a side is the whole span, the rows at its two ends coincide.
        box = [rng.choice([None, span or 1, 1 + 1.1 * span]) for span in np.ptp(points, axis=0)]
        assert_textbook(points, {"box": box}, in_box(points, box), rng)


@pytest.mark.parametrize("shape", samples.SHAPES)
def test_space_and_time_give_the_textbook_s_bits_on_every_walk(shape):
    for seed in range(6):
        rng = np.random.default_rng(seed)
        places, speed = samples.points(shape, rng, 300, 2), rng.choice([0.3, 1, 400]) / DAY
        times = 1.7e9 + rng.integers(40 * DAY, size=300) // [1, DAY][seed % 2] * [1, DAY][seed % 2]
        matrix = with_time(naive.distances(places), times, speed)
        assert_textbook(np.c_[places, times], {"speed": speed}, matrix, rng)


def test_a_box_with_time_and_rows_outside_it(searched):
    rng = np.random.default_rng(0)
    points = rng.integers(-200, 200, (400, 3)) / 8
    matrix = with_time(in_box(points[:, :2], [10, None]), points[:, 2], 0.3)
    found = valleys.optics(points, metric_params={"box": [10, None], "speed": 0.3})
    naive.assert_same_ordering(found, naive.optics_of_matrix(matrix, 5))


def test_a_box_in_many_columns_never_goes_to_the_tiles():
    angles = np.random.default_rng(0).uniform(-180, 180, (700, 300))
    found = valleys.optics(angles, metric_params={"box": 360})
    expected = [np.sort(in_box(row[None], [360] * 300, angles))[0, 4] for row in angles[:20]]
    assert_array_equal(found.core_distances[:20], expected)


def test_the_tiles_refuse_a_rule_that_they_cannot_bound():
    with pytest.raises(ValueError, match="no error bound"):
        TileSearch(check_space(np.eye(9), metric_params={"box": 2}), Job(1))


def corner_and_middle():
    """One droplet around the corner of a box of 10, and one in its middle."""
    points = np.random.default_rng(0).normal(0, 0.3, (800, 2))
    points[400:] += 5
    return points % 10


def test_every_algorithm_joins_a_cluster_across_the_sides():
    points, options = corner_and_middle(), {"metric_params": {"box": 10}}
    matrix = in_box(points, [10, 10])
    expected = DBSCAN(0.2, metric="precomputed").fit_predict(matrix)
    assert_array_equal(valleys.DBSCAN(0.2, **options).fit_predict(points), expected)
    naive.assert_same_ordering(
        valleys.deliclu(points, **options), naive.optics_of_matrix(matrix, 5)
    )
    scores = valleys.outliers.lof(points, **options)
    assert_array_equal(scores, valleys.outliers.lof(matrix, metric="precomputed"))
    for ordering in valleys.fast_optics(points, **options), valleys.optics(points, **options):
        clusters = valleys.extract.threshold(ordering, 1.5)
        assert clusters.labels.tolist() == [0] * 400 + [1] * 400
    assert clusters.predict([[10.01, -0.01], [25, -5]]).tolist() == [0, 1]
    assert clusters.summary()["extent"].max() < 2
    assert in_box(centroids(clusters), [10, 10], np.array([[0, 0], [5, 5]])).diagonal().max() < 0.1


def test_the_sky_is_in_degrees_and_whole_across_zero():
    rng = np.random.default_rng(0)
    stars = np.r_[rng.normal([0, 60], 0.5, (200, 2)), rng.normal([200, -30], 0.5, (200, 2))]
    stars[:, 0] %= 360
    ordering = valleys.optics(stars, metric="sky")
    matrix = np.degrees(haversine_distances(np.radians(stars[:, ::-1])))
    assert_allclose(ordering.core_distances, naive.core_distances(matrix, 5), rtol=1e-9)
    clusters = valleys.extract.threshold(ordering, 3)
    centres = centroids(clusters)
    assert in_box(centres, [360, None], np.array([[0, 60], [200, -30]])).diagonal().max() < 0.2
    assert (centres[:, 0] >= 0).all()
    assert ordering.metric.unit == "deg"


@pytest.mark.parametrize("spread", [0.001, 5, 90])
def test_time_on_earth_leaves_all_digits_of_the_distance(spread, either_way):
    rng = np.random.default_rng(0)
    places, times = rng.uniform(-spread, spread, (300, 2)) * [1, 2], rng.uniform(0, DAY, 300)
    matrix, speed = RADIUS * haversine_distances(np.radians(places)), spread
    for count in 5, 290:
        found = valleys.optics(
            np.c_[places, times], count, metric="earth", metric_params={"speed": speed}
        )
        expected = naive.core_distances(with_time(matrix, times, speed), count)
        assert_allclose(found.core_distances, expected, rtol=1e-9)
    space = check_space(np.c_[places, times], "earth", {"speed": speed})
    first, *others = (order_space(space, 4, np.inf, Job(1), plan=plan) for plan in PLANS)
    for other in others:
        naive.assert_same_ordering(other, first)
    still = valleys.optics(np.c_[places, 0 * times], metric="earth", metric_params={"speed": 1})
    plain = valleys.optics(places, metric="earth")
    assert_allclose(still.core_distances, plain.core_distances, rtol=2e-15)


@pytest.mark.parametrize(("eps", "days"), [(400, 1), (700, 3), (1234.5, 7)])
def test_a_cut_is_st_dbscan_also_at_whole_days(eps, days):
    rng = np.random.default_rng(0)
    places, day = rng.normal([41.9, -87.7], 0.02, (900, 2)), rng.integers(30 * days, size=900)
    is_near = RADIUS * haversine_distances(np.radians(places)) <= eps
    is_near &= abs(day[:, None] - day) <= days
    expected = DBSCAN(0.5, min_samples=3, metric="precomputed").fit_predict(1.0 - is_near)
    dates = pd.Timestamp("2020-01-01", tz="UTC") + pd.to_timedelta(day, "D")
    events = pd.DataFrame({"when": dates, "lon": places[:, 1], "lat": places[:, 0]})
    params = {"speed": speed_for(eps, days * DAY)}

    model = valleys.DBSCAN(eps, min_samples=3, metric="earth", metric_params=params).fit(events)

    assert expected.max() > 1
    assert_array_equal(model.labels_, expected)


@pytest.mark.parametrize(
    ("metric", "first", "second"),
    [
        ("earth", "lat", "lon"),
        ("earth", "Latitude", "LONGITUDE"),
        ("earth", "pickup_lat", "pickupLng"),
        ("earth", "y", "Long"),
        ("sky", "RA", "Dec"),
        ("sky", "_RAJ2000", "_DEJ2000"),
        ("sky", "right_ascension", "declination"),
    ],
)
def test_names_say_which_column_is_which(metric, first, second):
    points = corner_and_middle() + np.array([70, 20])
    eps = 1.0 if metric == "sky" else 1e5
    frame = pd.DataFrame({second: points[:, 1], first: points[:, 0]})
    found, expected = (
        valleys.extract.threshold(valleys.optics(X, metric=metric), eps) for X in (frame, points)
    )
    naive.assert_same_ordering(found.ordering, expected.ordering)
    for new in frame, frame[[first, second]]:
        assert_array_equal(found.predict(new), expected.labels)


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_an_estimator_reads_names_beside_gaps_and_keeps_their_order():
    points = corner_and_middle() + np.array([70, 120])
    points[3, 0] = np.nan
    frame = pd.DataFrame({"lon": points[:, 1], "lat": points[:, 0]})
    found, expected = (
        valleys.HDBSCAN(30, metric="earth", store_centers="centroid").fit(X)
        for X in (frame, points)
    )
    assert_array_equal(found.centroids_, expected.centroids_[:, ::-1])
    for new in frame, frame[["lat", "lon"]], frame.to_numpy():
        assert_array_equal(found.predict(new), expected.labels_)


def test_a_saved_box_predicts_as_before(tmp_path):
    clusters = valleys.cluster(corner_and_middle(), metric_params={"box": [10, None]})
    valleys.save(clusters, tmp_path / "run.npz")
    moved = corner_and_middle() + np.array([20, 0])
    assert_array_equal(valleys.load(tmp_path / "run.npz").predict(moved), clusters.predict(moved))


@pytest.mark.parametrize(
    ("X", "metric", "params", "message"),
    [
        (np.eye(6), "euclidean", {"box": [1, 2]}, "or 6 of them"),
        (np.eye(6), "euclidean", {"box": -1}, "above 0"),
        (np.eye(6), "euclidean", {"box": "ten"}, "above 0"),
        (np.eye(6), "cosine", {"box": 1}, "no parameter 'box'"),
        (sparse.eye_array(6), "euclidean", {"box": 1}, "dense X"),
        (np.eye(6), "euclidean", {"speed": 0}, "speed must be a number above 0"),
        (np.eye(6), "euclidean", {"speed": 1e300}, "too large"),
        (np.eye(6), "minkowski", {"speed": 1, "p": 3}, "p must be 1, 2 or inf"),
        (np.eye(6)[:, :2], "earth", {"speed": 1}, "takes 3 columns"),
        (np.eye(6)[:, :2] * 100, "sky", {}, "declination 100"),
    ],
)
def test_bad_input_is_named(X, metric, params, message):
    with pytest.raises(ValueError, match=message):
        valleys.optics(X, metric=metric, metric_params=params)
