"""What anyone would see is found, however the rows were recorded."""

import numpy as np
import obvious
import pytest
from sklearn.metrics import adjusted_rand_score

import valleys


def failures(make, seeds):
    cases = [make(seed, most_rows=6000) for seed in seeds]
    results = [valleys.cluster(case.points, sample_weight=case.weights) for case in cases]
    pairs = zip(cases, results, strict=True)
    return [f"{case.story}: {got}" for case, got in pairs if not obvious.is_right(case, got.labels)]


def test_groups_far_apart_are_all_found():
    assert len(wrong := failures(obvious.groups, range(200))) <= 2, wrong


def test_a_single_shape_stays_whole():
    assert len(wrong := failures(obvious.single, range(200))) <= 4, wrong


@pytest.mark.parametrize(
    ("count", "size", "columns"),
    [(5, 10, 2), (2000, 10, 2), (400, 50, 2), (200, 25, 50), (50, 10, 1)],
)
def test_many_small_groups_twelve_deviations_apart(count, size, columns):
    rng = np.random.default_rng(0)
    truth = np.repeat(np.arange(count), size)
    points = rng.normal(12 * obvious.spread_out(rng, count, columns)[truth])

    assert adjusted_rand_score(truth, valleys.cluster(points).labels) > 0.999


def test_small_groups_keep_their_rows_in_a_coarsely_rounded_column():
    rng = np.random.default_rng(0)
    truth = np.repeat(np.arange(30), [10, 200] * 15)

    labels = valleys.cluster((rng.normal(15 * truth) / 0.7).round()[:, None]).labels

    assert adjusted_rand_score(truth, labels) > 0.999


@pytest.mark.parametrize("seed", range(4))
def test_weights_beside_one_rounded_column_are_no_counts_of_cells(seed):
    rng = np.random.default_rng(seed)
    truth = np.repeat(np.arange(12), 12)
    points = rng.normal(13 * obvious.spread_out(rng, 12, 2)[truth])
    points[:, 0] = (points[:, 0] * 2).round() / 2

    clusters = valleys.cluster(points, sample_weight=rng.lognormal(1, 0.5, len(points)))

    assert clusters.n_clusters == 12


def test_skewed_weights_in_coarse_cells_make_no_clusters():
    rng = np.random.default_rng(0)
    points = (rng.random((12_000, 2)) * [80, 7]).round() * [0.26, 0.65]

    assert valleys.cluster(points, sample_weight=rng.lognormal(1, 2, 12_000)).n_clusters == 1


@pytest.mark.parametrize("seed", [65_400, 65_587])
def test_a_background_has_no_clusters_of_its_own(seed):
    case = obvious.groups(seed, 15_000)

    assert "background" in case.story
    assert obvious.is_right(case, valleys.cluster(case.points).labels)


def test_sparse_groups_beside_a_dense_sheet_are_no_background():
    rng = np.random.default_rng(0)
    ground = np.c_[rng.uniform(0, 60, (20_000, 2)), rng.normal(0, 0.02, 20_000)]
    trees = rng.normal(np.c_[np.arange(8) * 8, np.full(8, 30), np.full(8, 12)].repeat(150, 0))

    labels = valleys.cluster(np.r_[trees, ground]).labels[:1200]

    assert adjusted_rand_score(np.arange(8).repeat(150), labels) > 0.8


def test_touching_groups_are_parted_among_many_rows_too():
    rng = np.random.default_rng(0)
    truth = rng.integers(64, size=50_000)

    clusters = valleys.cluster(rng.normal(4.5 * np.c_[np.divmod(truth, 8)]))

    assert clusters.n_clusters == 64
    assert adjusted_rand_score(truth, clusters.labels) > 0.85


def test_a_ring_that_is_blurred_in_many_columns_stays_whole():
    rng = np.random.default_rng(0)
    points, angles = rng.normal(size=(1500, 100)), rng.uniform(0, 2 * np.pi, 1500)
    points[:, :2] += 40 * np.c_[np.cos(angles), np.sin(angles)]

    assert valleys.cluster(points).n_clusters == 1


def test_rounded_places_are_one_cluster():
    places = np.random.default_rng(0).normal([48.1, 11.6], 0.005, (2000, 2)).round(3)

    assert valleys.cluster(places, metric="earth").n_clusters == 1


def test_whole_years_beside_an_income_make_no_stripes():
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=3000)
    people = rng.normal(np.array([[25, 20], [45, 50], [68, 25]])[truth], 2.5)
    people[:, 0] = people[:, 0].round()

    assert adjusted_rand_score(truth, valleys.cluster(people).labels) > 0.99


def test_categories_and_days_are_not_taken_for_rounding():
    rng = np.random.default_rng(0)
    lines = np.c_[rng.uniform(0, 10, 900), rng.integers(3, size=900)]
    visits = np.c_[rng.normal(50, 0.1, (6000, 2)), 1.7e18 + 86400e9 * rng.integers(12, size=6000)]

    days = valleys.cluster(visits)

    assert valleys.cluster(lines).n_clusters == 3
    assert (days.n_clusters, days.ordering.min_samples) == (12, 14)


def test_weights_that_follow_the_place_make_clusters():
    rng = np.random.default_rng(0)
    points = rng.uniform(-6, 6, (4000, 2))
    weights = 100 * np.exp(-((np.abs(points[:, 0]) - 3) ** 2 + points[:, 1] ** 2) / 2)

    clusters = valleys.cluster(points, sample_weight=weights)

    assert adjusted_rand_score(points[weights > 20, 0] > 0, clusters.labels[weights > 20]) == 1
    assert clusters.n_clusters == 2


def test_a_histogram_has_the_clusters_of_its_rows():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(20_000, 2)) + np.outer(rng.integers(3, size=20_000), [4.5, 0])
    cells, counts = np.unique((rows * 4).round(), axis=0, return_counts=True)

    assert valleys.cluster(cells, sample_weight=counts).n_clusters == 3


@pytest.mark.parametrize("copies", [10, 60])
@pytest.mark.parametrize("apart", [1e-9, 1e-6])
def test_near_copies_leave_their_cluster_whole(copies, apart):
    rng = np.random.default_rng(0)

    clusters = valleys.cluster(
        np.r_[rng.normal(size=(1000, 2)), rng.normal(0.3, apart, (copies, 2))]
    )

    assert (clusters.n_clusters, clusters.n_noise) == (1, 0)


@pytest.mark.parametrize("layout", ["auto", False])
def test_vectors_of_no_topic_are_noise(layout):
    rng = np.random.default_rng(0)
    topics = rng.normal(np.repeat(rng.normal(size=(12, 64)), 200, axis=0), 0.7)
    vectors = np.r_[topics, rng.normal(size=(300, 64))]

    labels = valleys.cluster(vectors, metric="cosine", layout=layout).labels

    assert labels.max() == 11
    assert np.mean(labels[:2400] < 0) < 0.02 and np.mean(labels[2400:] < 0) > 0.9
