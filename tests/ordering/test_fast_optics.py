import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import spearmanr

import naive
import samples
import valleys


@pytest.mark.parametrize(("name", "min_samples"), [("nested2d", 10), ("subspace6d", 15)])
@pytest.mark.parametrize("seed", range(3))
def test_reachabilities_rank_as_elkis_do(name, min_samples, seed):
    path = f"elki-0.7.1-fixed/{name}.fastoptics_m{min_samples}_s1.order.csv"
    expected = samples.reference_table(path)
    ordering = valleys.fast_optics(samples.reference_input(name), min_samples, random_state=seed)
    assert spearmanr(ordering.reachability[expected["id"]], expected["reachability"])[0] > 0.9


@pytest.mark.parametrize("shape", samples.SHAPES)
def test_each_step_costs_the_true_distance_or_the_core(shape):
    for seed in range(12):
        rng = np.random.default_rng(seed)
        points = samples.points(shape, rng, rng.integers(1, 150), rng.choice([1, 2, 40]))
        weights = samples.weights(rng, len(points)) if len(points) > 50 else None
        min_samples = min(len(points), rng.choice([1, 2, 5, 20]))
        ordering = valleys.fast_optics(points, min_samples, sample_weight=weights)
        assert_array_equal(np.sort(ordering.order), np.arange(len(points)))
        rows = np.flatnonzero(ordering.predecessor >= 0)
        sources = ordering.predecessor[rows]
        costs = np.maximum(naive.distances(points)[sources, rows], ordering.core_distances[sources])
        assert_array_equal(ordering.reachability[rows], costs)
        assert (ordering.positions[sources] < ordering.positions[rows]).all()


@pytest.mark.parametrize("columns", [3, 100])
def test_a_seed_gives_one_result_for_any_number_of_threads(columns):
    points = np.random.default_rng(0).normal(size=(1500, columns))
    one, two = (valleys.fast_optics(points, random_state=7, n_jobs=jobs) for jobs in (1, 2))
    naive.assert_same_ordering(one, two)
    for other in 8, None, np.random.RandomState(7):
        cores = valleys.fast_optics(points[:200], random_state=other).core_distances
        assert (cores != valleys.fast_optics(points[:200], random_state=7).core_distances).any()


def test_no_tuning_of_the_searches_changes_a_seed_s_result(monkeypatch):
    points = np.random.default_rng(0).normal(size=(500, 3))
    expected = valleys.fast_optics(points)
    monkeypatch.setattr("valleys.search.costs.TREE_COLUMNS", 0)
    naive.assert_same_ordering(valleys.fast_optics(points), expected)


def test_unit_and_offset_do_not_matter():
    points = np.random.default_rng(0).integers(1000, size=(400, 3))
    plot = valleys.fast_optics(points).plot
    assert_array_equal(valleys.fast_optics(points + 1e12).plot, plot)
    assert_allclose(valleys.fast_optics(points * 2.0**-300).plot * 2.0**300, plot)


def test_a_stack_of_copies_is_one_valley_of_height_zero():
    points = np.vstack([np.zeros((100, 2)), np.random.default_rng(0).normal(size=(100, 2))])
    assert_array_equal(valleys.fast_optics(points).plot[1:100], 0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": "manhattan"}, "needs a Euclidean distance"),
        ({"n_projections": 0}, "n_projections must be"),
        ({"random_state": "seven"}, "random_state must be"),
    ],
)
def test_bad_parameters_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        valleys.fast_optics(np.eye(9), **options)
