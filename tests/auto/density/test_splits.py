"""The graph and its splits, against plain versions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

import naive
import samples
import valleys
from valleys.auto.density.basins import find_basins, find_borders
from valleys.auto.density.graph import graph_of_sample
from valleys.auto.density.nearest import find_nearest
from valleys.auto.density.sample import draw_sample
from valleys.auto.density.splits import BELOW, SIZE, find_splits, sum_by_node
from valleys.runtime.job import Job
from valleys.space.space import check_space


@pytest.mark.parametrize("shape", ["blobs", "lattice", "duplicates"])
def test_neighbours_are_the_nearest_distinct_rows_and_ties_go_to_the_first(shape):
    points = samples.points(shape, np.random.default_rng(0), 300, 2)
    distinct = np.unique(points, axis=0)
    distances = naive.distances(distinct).astype(np.float32)

    nearest, _ = find_nearest(check_space(distinct), Job(1), approximate=False)

    expected = np.argsort(distances, axis=1, kind="stable")[:, 1:13]
    assert_array_equal(nearest.neighbours, expected)
    lengths = np.log(np.take_along_axis(distances, expected, axis=1))
    assert_allclose(nearest.lengths + nearest.unit, lengths, atol=1e-5)


@pytest.mark.parametrize("seed", range(4))
def test_each_split_joins_two_components_at_their_lowest_edge(seed):
    points = samples.points("blobs", np.random.default_rng(seed), 400, 2)
    ordering, job = valleys.optics(points), Job(1)
    graph = graph_of_sample(draw_sample(check_space(points), job), ordering, job)
    basins = find_basins(graph, job)

    splits = find_splits(graph, basins, find_borders(graph, basins, job), job)

    one, other = np.repeat(np.arange(400), 12), graph.neighbours.ravel()
    heights = np.max([graph.heights[one], graph.heights[other], graph.lengths.ravel()], axis=0)
    count = len(splits.heights) + 1
    totals = sum_by_node(splits, np.bincount(basins.of_point, graph.radii)[:, None])
    for split, saddle in enumerate(splits.heights):
        earlier = coo_array((np.ones(split), splits.basins[:split].T), shape=(count, count))
        components = connected_components(earlier, directed=False)[1]
        sides = components[basins.of_point] == components[splits.basins[split], None]
        across = (sides[0, one] & sides[1, other]) | (sides[1, one] & sides[0, other])
        assert not (sides[0] & sides[1]).any()
        assert splits.edges[split] == across.sum()
        assert saddle <= heights[across].min(initial=np.inf)
        assert_array_equal(splits.sums[split, :, SIZE], np.sort(sides.sum(axis=1)))
        assert_allclose(totals[splits.nodes[split], 0], sides @ graph.radii, atol=1e-3)
        assert_array_equal(splits.sums[split, :, BELOW], (sides & (graph.heights <= saddle)).sum(1))


def test_threads_and_the_source_of_the_neighbours_change_nothing():
    rng = np.random.default_rng(0)
    points = rng.normal(rng.uniform(0, 60, (80, 2))[rng.integers(80, size=70_000)])

    clusters = valleys.cluster(points, n_jobs=2)

    afresh = valleys.extract.auto(valleys.optics(points, 20), n_jobs=1)
    assert_array_equal(clusters.labels, afresh.labels)
