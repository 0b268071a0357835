import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import naive
import samples
import valleys
from valleys.runtime.job import Job
from valleys.search.tree import build
from valleys.space import sites


@pytest.mark.parametrize("shape", samples.SHAPES)
def test_equals_the_textbook(shape, either_way):
    for seed in range(200):
        case = samples.random_case(shape, seed)
        naive.assert_same_ordering(valleys.optics(*case, n_jobs=1 + seed % 2), naive.optics(*case))


@pytest.mark.parametrize("shape", ["blobs", "islands", "rounded", "exponential"])
def test_equals_the_textbook_over_many_blocks(shape, monkeypatch):
    monkeypatch.setattr(Job, "cut", lambda job, total, least, most: range(0, total, min(7, most)))
    monkeypatch.setattr(build, "_SUBTREE", 100)
    points = samples.points(shape, np.random.default_rng(0), 1500, 3)
    for min_samples in 1, 2, 7, 60:
        expected = naive.optics(points, min_samples)
        naive.assert_same_ordering(valleys.optics(points, min_samples, n_jobs=2), expected)


def test_different_sums_with_one_root_are_tied(either_way):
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
def test_equals_elki(name, min_samples, max_eps, searched):
    radius = f"_e{max_eps}" if max_eps < np.inf else ""
    elki = samples.reference_table(f"elki-0.7.1/{name}.optics_m{min_samples}{radius}.order.csv")
    rows = elki["id"] if radius else samples.highest_first(len(elki))

    ordering = valleys.optics(samples.reference_input(name)[rows], min_samples, max_eps)

    assert_array_equal(rows[ordering.order], elki["id"])
    assert_array_equal(np.r_[rows, -1][ordering.predecessor[ordering.order]], elki["predecessor"])
    assert_allclose(ordering.plot, elki["reachability"], rtol=1e-14)


@pytest.mark.parametrize("exponent", [-900, -300, -31, 40, 300])
@pytest.mark.parametrize("shape", ["rounded", "lattice"])
def test_a_power_of_two_changes_only_the_unit(shape, exponent, either_way):
    points = samples.points(shape, np.random.default_rng(1), 300, 3)
    plain, scaled = valleys.optics(points, 5), valleys.optics(points * 2.0**exponent, 5)
    assert_array_equal(scaled.order, plain.order)
    assert_array_equal(scaled.predecessor, plain.predecessor)
    assert_array_equal(scaled.reachability, plain.reachability * 2.0**exponent)


@pytest.mark.parametrize("metric", ["euclidean", "seuclidean", "mahalanobis"])
def test_an_offset_changes_nothing(metric, either_way):
    points = samples.points("islands", np.random.default_rng(2), 300, 3)
    moved = valleys.optics(points + 1e12, 5, metric=metric)
    naive.assert_same_ordering(moved, valleys.optics(points, 5, metric=metric))


def test_whole_weights_count_as_copies(either_way):
    rng = np.random.default_rng(3)
    points, weights = rng.normal(size=(200, 2)), rng.integers(1, 5, size=200)
    weighted = valleys.optics(points, 9, sample_weight=weights)
    repeated = valleys.optics(points.repeat(weights, axis=0), 9)
    assert_array_equal(weighted.core_distances.repeat(weights), repeated.core_distances)


def test_a_share_of_the_rows_is_a_count():
    assert valleys.optics(np.arange(200.0)[:, None], 0.1).min_samples == 20


@pytest.mark.parametrize("threads", [2, 3])
def test_threads_find_the_same_copies(threads, monkeypatch):
    monkeypatch.setattr(sites, "_SHARE", 50)
    values = np.random.default_rng(0).integers(15, size=(500, 2)).astype(float)
    _, firsts, counts = np.unique(values, axis=0, return_index=True, return_counts=True)

    with Job(threads) as job:
        found = sites.find_sites(values, np.ones(500, np.int64), job)

    assert found.rows.tolist() == sorted(firsts)
    assert found.copies.tolist() == found.units.tolist() == counts[firsts.argsort()].tolist()
    np.testing.assert_array_equal(values[found.rows][found.of_rows()], values)
