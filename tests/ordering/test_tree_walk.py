from unittest.mock import Mock

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import naive
import samples
import valleys
from valleys.ordering import optics as engine
from valleys.ordering.walks import far
from valleys.ordering.walks import tree as tree_walk
from valleys.ordering.walks.assembly import assemble
from valleys.runtime.job import Job
from valleys.search.interface import TooManyEdges
from valleys.search.tree.search import TreeSearch
from valleys.space.space import check_space


@pytest.fixture(params=["stored", "found late"])
def long_edges(request, monkeypatch):
    if request.param == "found late":
        monkeypatch.setattr(tree_walk, "spanning_forest", Mock(side_effect=TooManyEdges))


def order_in_tree(points, min_samples, max_eps=np.inf, weights=None, alpha=1.0):
    space = check_space(points, sample_weight=weights)
    with Job(2) as job:
        search = TreeSearch(space, job)
        walked = tree_walk.walk_tree(search, int(min_samples), float(max_eps), alpha, False)
        return assemble(search, walked, min_samples, max_eps)


@pytest.mark.parametrize("shape", samples.SHAPES)
def test_equals_the_textbook(shape, long_edges):
    for seed in range(25):
        case = samples.random_case(shape, seed, most_rows=500)
        naive.assert_same_ordering(order_in_tree(*case), naive.optics(*case))


@pytest.mark.parametrize("alpha", [0.3, 2.0])
def test_alpha_scales_the_core_distances(alpha, long_edges):
    points = samples.points("rounded", np.random.default_rng(0), 600, 2)
    matrix = naive.distances(points)
    costs = np.maximum(alpha * naive.core_distances(matrix, 7)[:, None], matrix)
    ordering = order_in_tree(points, 7, alpha=alpha)
    found = ordering.order, ordering.reachability, ordering.predecessor
    np.testing.assert_array_equal(found, naive.walk(costs))


@pytest.mark.parametrize(
    ("metric", "step"), [("chebyshev", 5), ("euclidean", 1e7), ("euclidean", 1e9)]
)
def test_far_slabs_stay_in_the_tree(metric, step, searched, monkeypatch):
    monkeypatch.setattr(TreeSearch, "edge_budget", lambda search, count: 40_000)
    monkeypatch.setattr(tree_walk, "make_lazy_prim", spy := Mock(wraps=tree_walk.make_lazy_prim))
    monkeypatch.setattr(far, "make_lazy_prim", spy)
    monkeypatch.setattr(engine, "walk_rows", pytest.fail)
    rng = np.random.default_rng(0)
    points = np.c_[step * rng.integers(4, size=1200), rng.random((1200, 2)).round(2)]
    matrix = naive.distances(points) if metric == "euclidean" else cdist(points, points, metric)

    ordering = valleys.optics(points, 4, metric=metric)

    naive.assert_same_ordering(ordering, naive.optics_of_matrix(matrix, 4))
    spy.assert_called_once()


@pytest.mark.parametrize("shape", ["gaussian", "blobs", "rounded", "lattice", "duplicates"])
def test_a_region_of_little_weight_equals_the_textbook(shape, long_edges):
    for seed in range(8):
        rng = np.random.default_rng(seed)
        points = samples.points(shape, rng, 700, rng.integers(1, 4))
        # One side is heavy, or both are, with a light region between them.
        low, high = np.quantile(points[:, 0], [rng.choice([0, 0.15]), 0.8])
        is_heavy = (points[:, 0] < low) | (points[:, 0] >= high)
        weights = np.where(is_heavy, 1, rng.choice([0, 0, 1e-3, 0.05]))
        case = points, rng.choice([1, 2, 5, 20]), rng.choice([np.inf, np.inf, 1.0]), weights
        naive.assert_same_ordering(order_in_tree(*case), naive.optics(*case))


@pytest.mark.parametrize("light", [0, 0.005])
def test_lists_are_stored_only_if_the_light_rows_are_scattered(light, monkeypatch):
    monkeypatch.setattr(engine, "walk_lists", spy := Mock(wraps=engine.walk_lists))
    points = np.random.default_rng(0).normal(size=(4000, 2))
    valleys.optics(points, sample_weight=np.where(points[:, 0] > 0, 1, light))
    spy.assert_not_called()
    valleys.optics(points, sample_weight=np.where(np.arange(4000) % 2, 1, light))
    spy.assert_called_once()


@pytest.mark.parametrize("min_samples", [2, 4, 7])
def test_core_distances_of_half_a_turn_still_give_edges(min_samples, searched):
    poles = np.repeat([[90.0, 0], [-90, 0], [0, 0], [0, 180]], [3, 1, 2, 1], axis=0)
    matrix = np.array(
        [[valleys.optics([a, b], 2, metric="earth").plot[1] for a in poles] for b in poles]
    )
    with Job(1) as job:
        search = TreeSearch(check_space(poles, "earth"), job)
        walked = tree_walk.walk_tree(search, min_samples, np.inf, 1.0, False)
        ordering = assemble(search, walked, min_samples, np.inf)

    naive.assert_same_ordering(ordering, naive.optics_of_matrix(matrix, min_samples))
