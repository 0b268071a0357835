"""Plain gaps part groups of any size, and chance makes none."""

import numpy as np
import obvious
import pytest
from numpy.testing import assert_allclose
from scipy.cluster.hierarchy import linkage
from sklearn.datasets import make_circles
from sklearn.metrics import adjusted_rand_score

import valleys
from valleys.auto.density.gaps import find_groups
from valleys.auto.density.linkage import link_parts, spanning_forest
from valleys.auto.density.sample import draw_sample
from valleys.runtime.job import Job
from valleys.space.space import check_space


def spanned(points):
    nearest = draw_sample(check_space(points), Job(1)).nearest
    forest, parts = spanning_forest(nearest, Job(1))
    return nearest, forest.join(link_parts(nearest, parts, Job(1)))


@pytest.mark.parametrize(("rows", "columns"), [(2, 1), (300, 1), (300, 2), (300, 5), (3000, 1)])
def test_the_edges_are_those_of_single_linkage(rows, columns):
    rng = np.random.default_rng(rows + columns)
    points = rng.normal(30 * rng.normal(size=(5, columns))[np.arange(rows) % 5])

    nearest, edges = spanned(points)

    assert_allclose(np.sort(edges.lengths) + nearest.unit, np.log(linkage(points)[:, 2]), atol=1e-4)


@pytest.mark.parametrize("columns", [1, 2, 3, 10])
def test_chance_pairs_in_a_cloud_are_no_groups(columns):
    rng = np.random.default_rng(columns)
    clouds = [
        draw(size=(rows, columns))
        for draw in (rng.normal, rng.uniform)
        for rows in range(20, 800, 20)
    ]

    assert all(find_groups(*spanned(cloud), Job(1))[0].max() < 0 for cloud in clouds)


def test_missing_rows_do_not_cut_an_even_curve():
    along = np.flatnonzero(np.random.default_rng(0).random(2000) > 0.02) / 300

    assert find_groups(*spanned(np.c_[along, np.sin(along) / 9]), Job(1))[0].max() < 0


@pytest.mark.parametrize("settings", [{}, {"min_cluster_size": 2}])
@pytest.mark.parametrize(("count", "columns", "singles"), [(6, 2, 0), (200, 3, 0), (150, 16, 100)])
def test_groups_stand_from_two_rows_upwards(count, columns, singles, settings):
    rng = np.random.default_rng(0)
    truth = np.repeat(
        np.arange(count + singles), np.r_[rng.integers(2, 9, count), [1] * singles].astype(int)
    )
    points = rng.normal(50 * obvious.spread_out(rng, count + singles, columns)[truth])

    clusters = valleys.cluster(points, **settings)

    assert adjusted_rand_score(np.where(truth < count, truth, -1), clusters.labels) == 1


@pytest.mark.parametrize("seed", range(5))
def test_small_balls_with_one_far_tighter(seed):
    rng, truth = np.random.default_rng(seed), np.arange(105) // 15
    rays = rng.normal(size=(105, 3))
    rays *= rng.random((105, 1)) ** (1 / 3) / np.linalg.norm(rays, axis=1, keepdims=True)
    centres = 3 * np.r_[np.zeros((1, 3)), np.eye(3), -np.eye(3)][truth]

    clusters = valleys.cluster(centres + rays / np.where(truth, 1, 10)[:, None])

    assert adjusted_rand_score(truth, clusters.labels) == 1


@pytest.mark.parametrize(("rows", "factor"), [(100, 0.8), (60, 0.6), (400, 0.94)])
def test_rings_side_by_side_are_parted(rows, factor):
    points, truth = make_circles(rows, factor=factor, random_state=0)

    assert adjusted_rand_score(truth, valleys.cluster(points).labels) == 1


@pytest.mark.parametrize("jitter", [0.02, 1e-6, 0])
def test_a_least_size_of_two_finds_duplicates_among_single_rows(jitter):
    rng = np.random.default_rng(0)
    truth = np.r_[np.arange(1500), np.arange(100), np.arange(30)]
    points = rng.normal(rng.normal(size=(1500, 10))[truth], jitter)

    pairs, triples = (valleys.cluster(points, min_cluster_size=size).labels for size in (2, 3))

    assert adjusted_rand_score(np.where(truth < 100, truth, -1), pairs) == 1
    assert adjusted_rand_score(np.where(truth < 30, truth, -1), triples) == 1
    assert valleys.cluster(points).n_clusters == 1
    assert valleys.cluster(points[:1500], min_cluster_size=2).n_clusters == 1
