import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, ward
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

from valleys.auto.ward.borders import Nodes
from valleys.auto.ward.consensus import majority_partition
from valleys.auto.ward.dendrogram import join_leaves
from valleys.auto.ward.levels import on_plateau, score_levels


def points_of(seed):
    random = np.random.default_rng(seed)
    return random.normal(size=(random.integers(2, 90), 8))


@pytest.mark.parametrize("seed", range(10))
def test_single_points_join_as_in_scipy(seed):
    points = points_of(seed)
    leaves = np.arange(len(points))
    tree = join_leaves(points, leaves, 0 * leaves)
    splits, expected = tree.splits(), ward(points)
    np.testing.assert_allclose(np.sqrt(2 * tree.gains()[splits]), expected[::-1, 2])
    for count in 2, len(points) // 2:
        labels = fcluster(expected, count, "maxclust")
        assert adjusted_rand_score(labels, tree.cut(splits[: count - 1])) == 1


@pytest.mark.parametrize("seed", range(10))
def test_each_group_is_a_node_even_among_ties(seed):
    points = points_of(seed).round().clip(0, 1)
    points[:, 2:] = 0
    leaves = np.arange(len(points))
    tree = join_leaves(points, leaves, leaves % 3)
    assert sorted(tree.children.ravel()) == [*range(2 * len(points) - 2)]
    assert adjusted_rand_score(leaves % 3, tree.cut(np.flatnonzero(tree.groups < 0))) == 1


def silhouette(points, labels):
    squares, each = cdist(points, points, "sqeuclidean"), np.arange(labels.max() + 1)
    means = np.sqrt([squares[:, labels == label].mean(axis=1) for label in each]).T
    is_own = labels[:, None] == each
    own, other = means[is_own], np.where(is_own, np.inf, means).min(axis=1)
    return np.mean((other - own) / np.maximum(own, other))


def modularity(neighbours, labels, fewest):
    sizes = np.bincount(labels)
    shares = [
        np.mean(labels[own[: max(fewest, sizes[label] - 1)]] == label)
        for own, label in zip(neighbours, labels, strict=True)
    ]
    return np.mean(shares) - np.square(sizes / len(labels)).sum()


@pytest.mark.parametrize("rows", [16, 17, 90])
def test_each_level_scores_as_if_it_were_measured_alone(rows):
    points = np.random.default_rng(rows).normal(size=(rows, 8))
    neighbours = cdist(points, points).argsort(axis=1)[:, 1:7]
    affinities = np.tile(np.float32([0.5, 0.5, 0, 0, 0, 0]), (rows, 1))
    tree = join_leaves(points, leaves := np.arange(rows))
    splits = tree.splits()
    cuts = [tree.cut(splits[:count]) for count in range(1, rows)]
    expected = [silhouette(points, each) * max(0, modularity(neighbours, each, 2)) for each in cuts]
    scores = score_levels(tree, splits, Nodes(points, neighbours, affinities, None), leaves)
    np.testing.assert_allclose(scores, expected, atol=1e-5)


def test_a_plateau_is_not_moved_by_where_its_peak_is():
    scores = np.r_[np.zeros(18), np.ones(41), np.zeros(30)]  # From 20 to 60 clusters.
    first, last = (on_plateau(scores + 0.002 * (np.arange(89) == at)) for at in (18, 58))
    assert np.abs(first - last).max() <= 1 and 20 < first[0] < first[1] < 60
    assert on_plateau(np.array([0.2, 0.6, 0.3])).tolist() == [3, 3]


@pytest.mark.parametrize("seed", range(5))
def test_the_majority_undoes_each_clusterings_own_mistakes(seed):
    random, truth = np.random.default_rng(seed), np.arange(10).repeat(30)
    cuts = np.array([random.permutation(11)[truth] for _ in range(7)]).T
    for column, cut in enumerate(cuts.T):
        cut[truth == column] = cut[truth == column + 1][0]
        cut[random.integers(300, size=5)] = random.integers(11, size=5)
    assert adjusted_rand_score(truth, majority_partition(cuts)) == 1
