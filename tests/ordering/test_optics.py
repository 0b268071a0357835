from unittest.mock import Mock

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import naive
import samples
import valleys
from valleys.ordering import direct_walk, tree_walk
from valleys.ordering import optics as engine
from valleys.runtime.job import Job
from valleys.search.choice import choose_search
from valleys.search.tree import build
from valleys.search.tree.search import TreeSearch
from valleys.space.space import check_space


def random_case(shape, seed, most_rows=200):
    """Points, min_samples, max_eps and weights. The radius is often exactly some distance."""
    rng = np.random.default_rng([seed, list(samples.SHAPES).index(shape)])
    rows = int(rng.integers(1, most_rows))
    points, weights = (
        samples.points(shape, rng, rows, rng.integers(1, 5)),
        samples.weights(rng, rows),
    )
    if weights is not None:
        weights[0] += 1
    total = rows if weights is None else int(weights.sum() - 1e-9) or 1
    min_samples = min(total, rng.choice([1, 2, 3, 4, 5, 10, 50, rows]))
    distance = naive.distances(points[rng.integers(rows, size=2)])[0, 1]
    return points, min_samples, rng.choice([np.inf, np.inf, distance, distance / 5]), weights


@pytest.mark.parametrize("shape", samples.SHAPES)
def test_equals_the_textbook(shape):
    for seed in range(300):
        case = random_case(shape, seed)
        naive.assert_same_ordering(valleys.optics(*case, n_jobs=1 + seed % 2), naive.optics(*case))


@pytest.mark.parametrize("shape", samples.SHAPES)
@pytest.mark.parametrize("walk", [tree_walk.walk_tree, direct_walk.walk_all])
def test_walks_without_lists_equal_the_textbook(shape, walk):
    for seed in range(40):
        points, min_samples, max_eps, weights = case = random_case(shape, seed)
        with Job() as job:
            search = choose_search(check_space(points, sample_weight=weights), job)
            walked = walk(search, min_samples, max_eps)
            ordering = engine.assemble(search, walked, min_samples, max_eps)
        naive.assert_same_ordering(ordering, naive.optics(*case))


@pytest.mark.parametrize("shape", ["blobs", "islands", "rounded", "exponential"])
def test_equals_the_textbook_over_many_blocks(shape, monkeypatch):
    monkeypatch.setattr(Job, "share", lambda job, total, least, most: 7)
    monkeypatch.setattr(build, "_SUBTREE", 100)
    points = samples.points(shape, np.random.default_rng(0), 1500, 3)
    for min_samples in 1, 2, 7, 60:
        expected = naive.optics(points, min_samples)
        naive.assert_same_ordering(valleys.optics(points, min_samples, n_jobs=2), expected)


@pytest.mark.parametrize(("budget", "min_samples"), [(900, 40), (20, 2)])
def test_equals_the_textbook_past_the_budget_of_edges(budget, min_samples, monkeypatch):
    # The first budget holds the spanning edges but not the lists, and the second neither.
    monkeypatch.setattr(TreeSearch, "edge_budget", lambda search, count: 4 * budget)
    monkeypatch.setattr(engine, "walk_tree", Mock(wraps=tree_walk.walk_tree))
    points = samples.points("islands", np.random.default_rng(0), 400, 3)
    naive.assert_same_ordering(
        valleys.optics(points, min_samples), naive.optics(points, min_samples)
    )
    engine.walk_tree.assert_called_once()


def test_different_sums_with_one_root_are_tied():
    # 1 and 1 + 2^-52 have the same square root, so both are neighbours and the lower row is first.
    points = np.array([[0, 0], [-1, 2.0**-26], [1, 0], [5, 5]])
    ordering = valleys.optics(points, 2)
    assert ordering.order.tolist() == [0, 1, 2, 3]
    naive.assert_same_ordering(ordering, naive.optics(points, 2))


@pytest.mark.parametrize(
    ("name", "min_samples", "max_eps"),
    [
        ("nested2d", 10, np.inf),
        ("nested2d", 10, 0.8),
        ("subspace6d", 15, np.inf),
        ("ties2d", 5, np.inf),
        ("ties2d", 5, 3.2),
    ],
)
def test_equals_elki(name, min_samples, max_eps):
    radius = f"_e{max_eps}" if max_eps < np.inf else ""
    elki = samples.reference_table(f"elki-0.7.1/{name}.optics_m{min_samples}{radius}.order.csv")
    rows = elki["id"] if radius else samples.highest_first(len(elki))

    ordering = valleys.optics(samples.reference_input(name)[rows], min_samples, max_eps)

    assert_array_equal(rows[ordering.order], elki["id"])
    assert_array_equal(np.r_[rows, -1][ordering.predecessor[ordering.order]], elki["predecessor"])
    assert_allclose(ordering.plot, elki["reachability"], rtol=1e-14)


@pytest.mark.parametrize("exponent", [-900, -300, -31, 40, 300])
@pytest.mark.parametrize("shape", ["rounded", "lattice"])
def test_a_power_of_two_changes_only_the_unit(shape, exponent):
    points = samples.points(shape, np.random.default_rng(1), 300, 3)
    plain, scaled = valleys.optics(points, 5), valleys.optics(points * 2.0**exponent, 5)
    assert_array_equal(scaled.order, plain.order)
    assert_array_equal(scaled.predecessor, plain.predecessor)
    assert_array_equal(scaled.reachability, plain.reachability * 2.0**exponent)


@pytest.mark.parametrize("metric", ["euclidean", "seuclidean", "mahalanobis"])
def test_an_offset_changes_nothing(metric):
    points = samples.points("islands", np.random.default_rng(2), 300, 3)
    moved = valleys.optics(points + 1e12, 5, metric=metric)
    naive.assert_same_ordering(moved, valleys.optics(points, 5, metric=metric))


def test_whole_weights_count_as_copies():
    rng = np.random.default_rng(3)
    points, weights = rng.normal(size=(200, 2)), rng.integers(1, 5, size=200)
    weighted = valleys.optics(points, 9, sample_weight=weights)
    repeated = valleys.optics(points.repeat(weights, axis=0), 9)
    assert_array_equal(weighted.core_distances.repeat(weights), repeated.core_distances)


def test_a_share_of_the_rows_is_a_count():
    assert valleys.optics(np.arange(200.0)[:, None], 0.1).min_samples == 20
