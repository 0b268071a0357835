"""The three orderings against their naive versions, on data full of ties and duplicates."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import naive_subspace
import planted
import samples
import valleys


def assert_walk(ordering, expected):
    found = ordering.order, ordering.levels, ordering.reachability, ordering.predecessor
    for ours, theirs in zip(found, expected, strict=True):
        assert_array_equal(ours, theirs)


def draw(shape, seed, columns=None):
    rng = np.random.default_rng(seed)
    return rng, samples.points(shape, rng, rng.integers(12, 40), columns or rng.integers(1, 6))


@pytest.mark.parametrize("shape", samples.SHAPES)
@pytest.mark.parametrize(("seed", "columns"), [(0, None), (1, None), (2, 70)])
def test_hisc_is_the_naive_walk(shape, seed, columns):
    rng, points = draw(shape, seed, columns)
    settings = rng.integers(1, 8), rng.uniform(0.1, 2), rng.choice([0.5, 1, 2, 9])

    assert_walk(valleys.hisc(points, *settings).ordering, naive_subspace.hisc(points, *settings))


# On a lattice, equal eigenvalues leave the strong vectors undetermined.
@pytest.mark.parametrize("shape", ["gaussian", "blobs", "duplicates", "equal", "collinear"])
@pytest.mark.parametrize(("seed", "columns"), [(0, 1), (1, 3), (2, 5), (3, 8), (4, 70)])
def test_hico_is_the_naive_walk(shape, seed, columns):
    rng, points = draw(shape, seed, columns)
    settings = rng.integers(1, 8), rng.integers(2, 9), rng.uniform(0.6, 0.95), rng.uniform(0.1, 0.9)

    assert_walk(valleys.hico(points, *settings).ordering, naive_subspace.hico(points, *settings))


@pytest.mark.parametrize("shape", samples.SHAPES)
@pytest.mark.parametrize(
    ("strategy", "seed", "columns"),
    [("apriori", 0, 3), ("apriori", 1, 6), ("max_intersection", 2, 4), ("max_intersection", 3, 70)],
)
def test_dish_is_the_naive_walk(shape, strategy, seed, columns):
    rng, points = draw(shape, seed, columns)
    settings = rng.choice([0.2, 0.5, 1]), rng.integers(2, 8), strategy

    assert_walk(valleys.dish(points, *settings).ordering, naive_subspace.dish(points, *settings))


@pytest.mark.parametrize("method", ["hisc", "hico", "dish"])
def test_threads_and_blocks_change_nothing(method, monkeypatch):
    points = planted.along_axes(np.random.default_rng(0), 4).points.round(3)
    one = getattr(valleys, method)(points, n_jobs=1)
    monkeypatch.setattr("valleys.subspace.walk.BLOCK_WORK", 20_000)
    many = getattr(valleys, method)(points, n_jobs=3)

    walk = one.ordering
    assert_walk(many.ordering, (walk.order, walk.levels, walk.reachability, walk.predecessor))
    assert_array_equal(many.labels, one.labels)
