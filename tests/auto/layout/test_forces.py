import numpy as np
import pytest
from scipy.sparse import csr_array

from valleys.auto.layout.draw import make_edges
from valleys.auto.layout.forces import Schedule, relax
from valleys.runtime.job import Job


@pytest.fixture
def graph():
    random = np.random.default_rng(0)
    neighbours = np.array(
        [random.permutation(np.delete(np.arange(50), at))[:4] for at in range(50)]
    )
    neighbours[7, 2:] = -1
    is_outlier = np.arange(50) == 3
    affinities = np.tile(np.float32([0.4, 0.3, 0.2, 0.1]), (50, 1))
    edges = make_edges(neighbours.astype(np.int32), affinities, is_outlier)
    return neighbours, edges, csr_array((edges.weights, edges.nodes, edges.starts)).toarray()


def test_edges_go_both_ways_but_no_outlier_pulls(graph):
    neighbours, _, weights = graph
    expected = np.zeros((50, 51))
    expected[np.arange(50)[:, None], neighbours] = 0.4, 0.3, 0.2, 0.1
    expected = expected[:, :50]
    expected[:, 3] = 0
    expected /= 1 + expected.sum(axis=0)
    expected = expected + expected.T
    expected[:, 3] = 0
    np.testing.assert_allclose(weights, expected / expected.sum(axis=1, keepdims=True), rtol=1e-6)


@pytest.mark.parametrize(("columns", "layouts"), [(2, 1), (8, 4)])
def test_a_step_pulls_each_node_along_its_edges(graph, columns, layouts):
    _, edges, weights = graph
    starts = np.random.default_rng(1).normal(size=(layouts, 50, columns))
    moved = relax(edges, list(starts), [Schedule(1, 0.5, repulsion=0, softness=1)], Job(1))
    for start, found in zip(starts, moved, strict=True):
        gaps = start - start[:, None]
        pulls = (weights / (1 + np.square(gaps).sum(axis=2)))[:, :, None] * gaps
        np.testing.assert_allclose(found, start + 0.5 * pulls.sum(axis=1), atol=1e-6)
