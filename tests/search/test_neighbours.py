import numpy as np
import pytest
from numpy.testing import assert_array_equal

import naive
import samples
from valleys.runtime.job import Job
from valleys.search.choice import choose_search
from valleys.space.space import check_space


def assert_lists(search, blocks, matrix, count, radius):
    """``matrix`` has a row for each query and a column for each of the space's rows."""
    radii = naive.core_distances(matrix, count, radius, search.space.weights)
    assert sorted(np.concatenate([block.owners for block in blocks])) == list(range(len(matrix)))
    for block in blocks:
        assert_array_equal(block.radii, radii[block.owners])
        for owner, start, stop in zip(block.owners, block.starts, block.starts[1:], strict=False):
            distances, sites = matrix[owner, search.sites.rows], block.sites[start:stop]
            assert_array_equal(
                np.sort(sites), np.flatnonzero(distances <= min(radii[owner], radius))
            )
            assert_array_equal(block.distances[start:stop], distances[sites])


@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
@pytest.mark.parametrize("in_parts", [False, True])
def test_lists_of_own_and_outside_points(metric, in_parts, monkeypatch):
    for seed, shape in enumerate([*samples.SHAPES] * 2):
        rng = np.random.default_rng(seed)
        points, outside = np.split(samples.points(shape, rng, 130, rng.integers(1, 4)), [90])
        own, across = naive.distances(points), naive.distances(outside, points)
        if metric == "precomputed":
            points, outside = own, across
        space = check_space(points, metric, sample_weight=samples.weights(rng, 90))
        count, radius = rng.choice([1, 4, 41]), rng.choice([np.inf, np.median(own)])
        with Job() as job:
            search = choose_search(space, job)
            if in_parts:
                monkeypatch.setattr(type(search), "edge_budget", lambda *_: 300)
            for queries, matrix in (None, own[search.sites.rows]), (space.outside(outside), across):
                blocks = list(search.neighbour_blocks(count, radius, queries))
                assert_lists(search, blocks, matrix, count, radius)
