"""Rows as they come: in piles, with jitter, in categories, on sheets and in heavy backgrounds."""

import numpy as np
import pytest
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
