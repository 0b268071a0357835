import numpy as np
import pytest

import samples
from valleys.runtime.job import Job
from valleys.runtime.sampling import sorted_by
from valleys.search.tiles.dense import DenseFilter
from valleys.space.space import check_space

METRICS = [("euclidean",), ("cosine",), ("manhattan",), ("chebyshev",), ("minkowski", {"p": 3})]


def floors_and_truths(points, metric, is_grouped=False):
    """By pair of cells: the first floor, and the least reduced distance in the same unit."""
    space = check_space(points, *metric)
    with Job(1) as job:
        filter = DenseFilter(space, job)
        if is_grouped:
            filter = DenseFilter(space, job, of_run=filter.quantiser)
    rows, starts = filter.sites.rows, filter.cells.starts
    reduced = filter.vectors.reduced(
        rows.repeat(len(rows)), filter.vectors, np.tile(rows, len(rows))
    )
    least = np.minimum.reduceat(
        np.minimum.reduceat(reduced.reshape(len(rows), -1), starts).T, starts
    )
    with np.errstate(over="ignore"):
        return filter.cells.floors, least * filter.error_bound.unit


@pytest.mark.parametrize("is_grouped", [False, True])
@pytest.mark.parametrize("metric", METRICS)
def test_no_floor_exceeds_a_distance(metric, is_grouped):
    for seed, shape in enumerate([*samples.SHAPES] * 2):
        rng = np.random.default_rng(seed)
        columns = rng.choice([1, 2, 5, 40])
        points = samples.points(shape, rng, 384, columns)
        points += rng.normal(size=(3, columns)).repeat(128, axis=0) * 10.0 ** rng.integers(9)
        points[rng.integers(384)] *= 10.0 ** rng.choice([0, 0, 3, 30])
        floors, truths = floors_and_truths(
            points * 2.0 ** rng.integers(-60, 60), metric, is_grouped
        )
        assert (floors <= truths).all()


def test_floors_between_clusters_are_sharper_than_balls_allow():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(512, 200)) + rng.normal(0, 3, (4, 200)).repeat(128, axis=0)
    floors, truths = floors_and_truths(points, ("euclidean",))
    # The centres are 60 apart and the radii are 15, so balls would give a quarter.
    is_apart = truths > truths.max() / 2
    assert np.median(floors[is_apart] / truths[is_apart]) > 0.7


@pytest.mark.parametrize("metric", METRICS)
def test_new_rows_skip_the_cells_of_other_clusters_and_no_nearer_ones(metric):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(1280, 12)) + rng.normal(0, 20, (5, 12))[rng.integers(5, size=1280)]
    rows[-3:] *= [[3], [1e6], [1e25]]
    with Job(1) as job:
        filter = DenseFilter(check_space(rows[:640], *metric), job)
        new = filter.vectors.like(rows[640:])
        order = filter.query_order(new, np.arange(640), job)

    floors = filter._balls.floors_from(filter.quantiser.pack(new, order), filter.cells.span)

    reduced = new.reduced(order.repeat(640), filter.vectors, np.tile(filter.sites.rows, 640))
    least = reduced.reshape(20, 32, 20, 32).min(axis=(1, 3)) * filter.error_bound.unit
    assert sorted(order) == list(range(640))
    assert (floors <= least).all()
    assert np.mean(floors > 0) > 0.4


def test_equal_keys_keep_their_order_on_any_processor():
    keys = np.random.default_rng(0).choice([0, 1, 2**31, 2**32 - 1], 1000)
    assert sorted_by(keys).tolist() == keys.argsort(kind="stable").tolist()
