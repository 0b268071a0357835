import numpy as np
import pytest
from numpy.testing import assert_array_equal

import naive
import samples
from valleys.ordering.optics import order_sites
from valleys.ordering.walks import lists as list_walk
from valleys.runtime.job import Job
from valleys.search.kept import KeptSearch
from valleys.search.tiles.dense import DenseFilter
from valleys.search.tiles.search import TileSearch
from valleys.search.tree.search import TreeSearch
from valleys.space.space import check_space


def coded(rng, points, columns, share, code):
    points[:, :columns][rng.random((len(points), columns)) < share] = code
    return points


def dated(rng, points, start, step):
    points[:, -1] = start + step * rng.integers(6, size=len(points))
    return points


APART = {
    "one code": lambda rng, points: coded(rng, points, 1, 0.3, -999_999),
    "a rare code": lambda rng, points: coded(rng, points, 1, 0.03, 9999),
    "mostly codes": lambda rng, points: coded(rng, points, 2, 0.7, -9999),
    "codes all over": lambda rng, points: coded(rng, points, 8, 0.08, -999_999),
    "a huge code": lambda rng, points: coded(rng, points, 1, 0.3, -9.99e35),
    "huge codes all over": lambda rng, points: coded(rng, points, 3, 0.1, -1e30),
    "seconds": lambda rng, points: dated(rng, points, 1.7e9, 86400),
    "nanoseconds": lambda rng, points: dated(rng, points, 1.7e18, 86400e9),
    "both": lambda rng, points: dated(rng, coded(rng, points, 1, 0.2, -1e9), 1.7e9, 86400),
}


def table(kind, rng, rows=300):
    shape = rng.choice(["gaussian", "rounded", "blobs", "duplicates"])
    return APART[kind](rng, samples.points(shape, rng, rows, rng.choice([9, 21])))


@pytest.mark.parametrize("kind", APART)
def test_equals_the_textbook(kind):
    closed = 0
    for seed in range(10):
        rng = np.random.default_rng(seed)
        points, weights = table(kind, rng), samples.weights(rng, 300)
        count, radius = rng.choice([1, 2, 5, 12, 80]), rng.choice([np.inf, np.inf, 4, 1e6])
        with Job(2) as job:
            search = TileSearch(check_space(points, sample_weight=weights), job)
            ordering = order_sites(search, int(count), float(radius))
        closed += bool(search.filter.gaps)
        naive.assert_same_ordering(ordering, naive.optics(points, count, radius, weights))
    assert closed >= 4


@pytest.mark.parametrize("days", [[0, 1], [0, 1, 2, 5, 6], [0, 31, 59, 90], [0, 1, 1 + 2**-40, 2]])
def test_edges_across_steps_equal_the_textbook(days):
    steps = 0
    for seed in range(12):
        rng = np.random.default_rng(seed)
        points = samples.points(rng.choice(["gaussian", "rounded"]), rng, 300, 12)
        columns = rng.choice(12, rng.choice([1, 2]), replace=False)
        unit = rng.choice([1000.1, 86400, 2e6])
        points[:, columns] = 1.7e9 + unit * rng.choice(days, (300, len(columns)))
        points[:3, np.setdiff1d(range(12), columns)] *= 10  # These lie beyond the gaps' reach.
        count = int(rng.choice([1, 2, 5, 30]))
        with Job(2) as job:
            search = TileSearch(check_space(points), job)
            ordering = order_sites(search, count, np.inf)
        steps += bool(search.filter.gaps and search.filter.gaps.step)
        naive.assert_same_ordering(ordering, naive.optics(points, count, np.inf, None))
    assert steps >= 3


@pytest.mark.parametrize("kind", ["a huge code", "nanoseconds", "huge codes all over"])
@pytest.mark.parametrize("search_kind", [TileSearch, TreeSearch])
def test_lists_are_kept_where_all_far_edges_tie(kind, search_kind, monkeypatch):
    walks, walk_far = [], list_walk.walk_far
    monkeypatch.setattr(list_walk, "walk_far", lambda *call: walks.append(walk_far(*call)))
    monkeypatch.setattr(TreeSearch, "edge_budget", lambda _, count: 10**6 if count else 8000)
    for seed in range(10):
        rng = np.random.default_rng(seed)
        points, weights = table(kind, rng), samples.weights(rng, 300)
        count, radius = int(rng.choice([1, 2, 5, 12])), rng.choice([np.inf, np.inf, 1e36])
        with Job(2) as job:
            search = search_kind(check_space(points, sample_weight=weights), job)
            ordering = order_sites(search, count, radius)
        naive.assert_same_ordering(ordering, naive.optics(points, count, radius, weights))
    assert len(walks) >= 3


def test_a_kept_search_looks_across_gaps_on_new_threads():
    rng = np.random.default_rng(0)
    points = APART["one code"](rng, rng.normal(size=(3000, 40)))
    space = check_space(points[:1000])
    kept, far = KeptSearch(space), space.outside(points[1000:] + 1000)
    with Job(2) as job:
        assert kept.on(job).filter.gaps
    with Job(2) as job:
        found, expected = (
            one.neighbours(3, queries=far) for one in (kept.on(job), TreeSearch(space, job))
        )
    assert_array_equal(found.radii, expected.radii[expected.owners.argsort()])


@pytest.mark.parametrize("kind", ["codes all over", "seconds"])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "sqeuclidean"])
def test_own_and_outside_rows_get_the_trees_lists(kind, metric):
    rng = np.random.default_rng(0)
    points = APART[kind](rng, rng.normal(size=(500, 12))).astype(np.float32)
    space = check_space(points[:400], metric)
    points = points[400:].copy()
    points[:30] *= rng.uniform(-2, 2, (30, 1))  # Into the gaps, and beyond the ends.

    def listed(search, queries):
        lists, rows = search.neighbours(6, queries=queries), search.sites.rows
        owners = (lists.owners if queries else rows[lists.owners]).repeat(lists.lengths)
        return sorted(zip(owners, rows[lists.sites], lists.distances, strict=True))

    with Job(2) as job:
        tiles, tree = TileSearch(space, job), TreeSearch(space, job)
        assert tiles.filter.gaps
        for queries in (None, space.outside(points)):
            assert_array_equal(listed(tiles, queries), listed(tree, queries))


@pytest.mark.parametrize("kind", APART)
def test_bounds_are_true_and_sharp_within_reach(kind):
    rng = np.random.default_rng(0)
    points = APART[kind](rng, rng.normal(size=(200, 20)))
    points[:20] = points[20:40] * (1 + rng.normal(size=(20, 20)) * 2.0**-50)
    filter = DenseFilter(check_space(points), Job(1), may_close=True)
    rows, count = filter.sites.rows, filter.sites.size
    lists = filter.shortlist(filter.vectors, rows, np.full(count, np.inf, np.float32), count + 1)
    targets = rows[lists.sites[:count, :count].ravel()]
    truths = filter.vectors.reduced(rows.repeat(count), filter.vectors, targets)
    bounds = lists.bounds[:count, :count].ravel() / filter.error_bound.unit
    assert (bounds <= truths).all()
    is_near = (truths > 1) & (truths <= filter.gaps.reach**2)
    assert np.quantile(bounds[is_near] / truths[is_near], 0.01) > 0.9


def test_tables_without_wide_gaps_stay_as_they_are():
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(2000, 30))
    tight_in_wide = noise * np.where(np.arange(2000) < 1200, 1e-5, 1)[:, None]
    blobs = noise + 50 * rng.normal(size=(4, 30)).repeat(500, axis=0)
    for points in (noise, tight_in_wide, blobs):
        assert not TileSearch(check_space(points), Job(1)).filter.gaps
