"""Rows as they come: in piles, with jitter, in categories, on sheets and in heavy backgrounds."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import make_circles, make_swiss_roll
from sklearn.metrics import adjusted_rand_score

import valleys


def blobs(rng, count, size, apart=12):
    truth = np.repeat(np.arange(count), size)
    return rng.normal(apart * np.c_[np.divmod(truth, 2)]), truth


@pytest.mark.parametrize("count", [12, 13, 40])
def test_a_few_places_with_many_rows_each_are_clusters(count):
    places = np.random.default_rng(0).random((count, 2))

    assert valleys.cluster(places.repeat(50, axis=0)).n_clusters == count


def test_piles_in_a_row_are_not_taken_for_rounding():
    places = 10.0 * np.c_[:4, :4]

    assert valleys.cluster(places.repeat([50, 60, 40, 70], axis=0)).n_clusters == 4


def test_piles_of_most_rows_stand_out_of_a_scatter():
    rng = np.random.default_rng(0)

    clusters = valleys.cluster(np.r_[rng.random((5, 2)).repeat(100, axis=0), rng.random((100, 2))])

    assert adjusted_rand_score(np.arange(500) // 100, clusters.labels[:500]) == 1


@pytest.mark.parametrize("count", [4, 7])
def test_evenly_spaced_lines_far_apart_are_clusters(count):
    truth = np.repeat(np.arange(count), 200)
    points = 10 * np.c_[np.random.default_rng(0).random(len(truth)), truth]

    assert adjusted_rand_score(truth, valleys.cluster(points).labels) > 0.99


@pytest.mark.parametrize("jitter", [1e-6, 1e-3])
@pytest.mark.parametrize("is_even", [True, False])
def test_visits_with_jitter_do_not_shatter_the_clusters(jitter, is_even):
    rng = np.random.default_rng(0)
    points, truth = blobs(rng, 3, 300)
    visits = 5 if is_even else rng.geometric(0.3, 900)

    clusters = valleys.cluster(rng.normal(points.repeat(visits, axis=0), jitter))

    assert adjusted_rand_score(truth.repeat(visits), clusters.labels) > 0.97


def test_a_swiss_roll_stays_whole():
    rolls = (make_swiss_roll(1500, random_state=seed)[0] for seed in range(20))

    assert sum(valleys.cluster(roll).n_clusters > 1 for roll in rolls) <= 1


def test_two_small_circles_are_parted():
    points, truth = make_circles(200, noise=0.03, factor=0.5, random_state=0)

    assert adjusted_rand_score(truth, valleys.cluster(points).labels) == 1


@pytest.mark.parametrize("strays", [3000, 10_000])
def test_hot_spots_stand_out_of_a_background_of_most_rows(strays):
    rng = np.random.default_rng(0)
    points, truth = blobs(rng, 4, 300, apart=30)

    clusters = valleys.cluster(np.r_[points, rng.uniform(-30, 60, (strays, 2))])

    assert clusters.n_clusters == 4
    assert adjusted_rand_score(np.r_[truth, np.full(strays, -1)], clusters.labels) > 0.8


def converted(rng):
    return (rng.normal(60, 5, (3000, 2)).round() * 2.54).round()


def nearly_all_whole(rng):
    values = rng.normal(57, 2, 5000)
    mixed = np.where(rng.random(5000) < 0.02, values.round(1), values.round())
    return np.c_[mixed, rng.normal(0, 1.4, 5000)]


def with_a_sum(rng):
    return np.c_[values := rng.normal(20, 3, (4000, 2)).round(), values.sum(axis=1)]


def with_a_ratio(rng):
    return np.c_[values := rng.normal(20, 3, (4000, 2)).round(), 20 * values[:, 0] / values[:, 1]]


def amounts(rng):
    return rng.exponential(size=(2000, 12))


def flags(rng):
    return rng.integers(2, size=(3000, 7))


def rare_flags(rng):
    return rng.random((3000, 12)) < 0.2


def ratings(rng):
    return rng.integers(1, 6, (2000, 3))


@pytest.mark.parametrize(
    "make",
    [converted, nearly_all_whole, with_a_sum, with_a_ratio, amounts, flags, rare_flags, ratings],
)
def test_how_one_cloud_was_written_down_makes_no_clusters(make):
    clusters = valleys.cluster(make(np.random.default_rng(0)))

    assert clusters.n_clusters == 1
    assert clusters.n_noise < 0.02 * len(clusters.labels)


def test_a_column_of_three_levels_does_not_triple_the_clusters():
    points = np.random.default_rng(0).normal([15, 0] * np.c_[np.arange(600) % 3])
    points[:, 1] = points[:, 1].round().clip(-1, 1)

    assert valleys.cluster(points).n_clusters == 3


@pytest.mark.parametrize("copies", [2, 5, 8])
def test_an_ordering_without_points_keeps_copies_together(copies):
    points = blobs(np.random.default_rng(0), 3, 60, apart=15)[0].repeat(copies, axis=0)

    ordering = valleys.optics(cdist(points, points), 5, metric="precomputed")

    assert valleys.extract.auto(ordering).n_clusters == 3


@pytest.mark.parametrize("motions", [0, 2])
@pytest.mark.parametrize("members", [80, 400])
def test_one_cluster_in_a_field_leaves_the_field_as_noise(members, motions):
    rng = np.random.default_rng(0)
    field = np.c_[rng.uniform(-2, 2, (3000, 2)), rng.normal(size=(3000, motions))]
    cluster = rng.normal(0.5, 0.1 if motions else 0.05, (members, 2 + motions))

    clusters = valleys.cluster(np.r_[cluster, field])

    assert adjusted_rand_score(np.arange(members + 3000) < members, clusters.labels) > 0.8


@pytest.mark.parametrize("kind", ["patchy", "clumpy"])
def test_an_uneven_background_is_noise(kind):
    rng = np.random.default_rng(0)
    points, truth = blobs(rng, 4, 300, apart=40)
    strays = rng.uniform(-30, 70, (3000, 2))
    if kind == "patchy":
        strays = strays[rng.random(3000) < 0.65 + 0.35 * np.sin(strays / 8).prod(axis=1)]
    else:
        strays = rng.normal(strays[:600].repeat(3, axis=0), 0.6)

    labels = valleys.cluster(np.r_[points, strays]).labels

    assert adjusted_rand_score(np.r_[truth, np.full(len(strays), -1)], labels) > 0.8


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("is_even", [True, False])
def test_the_clumps_of_a_background_are_no_clusters(seed, is_even):
    rng = np.random.default_rng(seed)
    points, truth = blobs(rng, 4, 300, apart=30)
    visits = 5 if is_even else rng.geometric(0.2, 200)
    strays = rng.normal(rng.uniform(-20, 50, (200, 2)).repeat(visits, axis=0), 0.3)

    labels = valleys.cluster(np.r_[points, strays]).labels

    assert adjusted_rand_score(np.r_[truth, np.full(len(strays), -1)], labels) > 0.85


@pytest.mark.parametrize("rows", [60, 6000])
def test_rows_that_the_metric_cannot_tell_apart_are_copies(rows):
    rng, truth = np.random.default_rng(0), np.arange(rows) % 3
    directions = rng.normal(np.eye(3)[truth], 0.03)

    labels = valleys.cluster(np.r_[directions, 2 * directions], metric="cosine").labels

    assert adjusted_rand_score(np.r_[truth, truth], labels) > 0.99
