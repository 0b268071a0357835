"""What holds for every Ordering and every Clusters, whatever made them."""

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

import plots
from valleys import SubspaceClusters


def assert_well_ordered(ordering):
    assert_array_equal(np.sort(ordering.order), np.arange(len(ordering)))
    for distances in ordering.reachability, ordering.core_distances, ordering.border_distances:
        assert ((distances >= 0) & ((distances <= ordering.max_eps) | np.isinf(distances))).all()
    is_reached, positions = ordering.predecessor >= 0, ordering.positions
    assert_array_equal(is_reached, np.isfinite(ordering.reachability))
    assert (positions[ordering.predecessor] < positions)[is_reached].all()
    assert f"{len(ordering):,} row" in repr(ordering)


def assert_well_formed(clusters):
    ordering, labels, tree = clusters.ordering, clusters.labels, clusters.tree
    assert_well_ordered(ordering)
    assert labels.shape == (len(ordering),)
    assert_array_equal(np.unique(labels[labels >= 0]), np.arange(clusters.n_clusters))
    assert_array_equal(np.sort(tree.label[tree.label >= 0]), np.arange(clusters.n_clusters))
    assert (tree.parent < np.arange(len(tree))).all()
    assert ((tree.start >= 0) & (tree.start < tree.stop) & (tree.stop <= len(ordering))).all()
    assert (tree.height >= 0).all()
    child = np.flatnonzero(tree.parent >= 0)
    for column in -tree.start, tree.stop, tree.size:
        assert (column[child] <= column[tree.parent[child]]).all()
    assert ((clusters.strength >= 0) & (clusters.strength <= (labels >= 0))).all()
    assert (clusters.labels_at(0)[labels >= 0] >= 0).all()

    summary, weights = clusters.summary(), plots.weights_of(ordering)
    assert_allclose(summary["size"], [weights[labels == k].sum() for k in summary["label"]])
    if not isinstance(clusters, SubspaceClusters):
        assert (tree.height[child] <= tree.height[tree.parent[child]]).all()
        assert_array_equal(labels[summary["representative"]], summary["label"])
        assert all(clusters.strength[labels == k].max() == 1 for k in summary["label"])
