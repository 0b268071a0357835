import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, ward
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

from valleys.auto.ward.ward import join_pieces


def points_of(seed):
    random = np.random.default_rng(seed)
    return random.normal(size=(random.integers(2, 90), 8))


@pytest.mark.parametrize("seed", range(10))
def test_single_points_join_as_in_scipy(seed):
    points = points_of(seed)
    pieces = np.arange(len(points))
    tree = join_pieces(points, pieces, 0 * pieces)
    splits, expected = tree.splits((len(points), tree.gains())), ward(points)
    np.testing.assert_allclose(np.sqrt(2 * tree.gains()[splits]), expected[::-1, 2])
    for count in 2, len(points) // 2:
        labels = fcluster(expected, count, "maxclust")
        assert adjusted_rand_score(labels, tree.cut(splits[: count - 1])) == 1


@pytest.mark.parametrize("seed", range(10))
def test_each_group_is_a_node_even_among_ties(seed):
    points = points_of(seed).round().clip(0, 1)
    points[:, 2:] = 0
    pieces = np.arange(len(points))
    tree = join_pieces(points, pieces, pieces % 3)
    assert sorted(tree.children.ravel()) == [*range(2 * len(points) - 2)]
    assert adjusted_rand_score(pieces % 3, tree.cut(np.flatnonzero(tree.groups < 0))) == 1


@pytest.mark.parametrize("count", [2, 16, 17, 40])
def test_the_silhouette_is_that_of_all_pairs(count):
    points, labels = np.random.default_rng(0).normal(size=(200, 8)), np.arange(200) % count
    squares = cdist(points, points, "sqeuclidean")
    means = np.sqrt([squares[:, labels == label].mean(axis=1) for label in range(count)]).T
    is_own = labels[:, None] == np.arange(count)
    own, other = means[is_own], np.where(is_own, np.inf, means).min(axis=1)
    tree = join_pieces(points, labels, np.zeros(count, int))
    expected = np.mean((other - own) / np.maximum(own, other))
    assert tree.silhouette(np.arange(count), points, labels) == pytest.approx(expected)
