from dataclasses import dataclass, field

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster import hierarchy
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import squareform
from sklearn.cluster import HDBSCAN

import naive
import plots
import samples
from valleys import extract


@dataclass
class Node:
    rows: np.ndarray
    birth: float
    death: float = np.nan
    parent: "Node | None" = None
    exits: dict = field(default_factory=dict)


def textbook_tree(ordering, distances, min_cluster_size):
    """Remove all edges of one height at a time, from the top, and follow the large parts."""
    core, weights = ordering.core_distances, plots.weights_of(ordering)
    mutual = np.maximum(distances, np.maximum.outer(core, core))
    mutual[mutual > ordering.max_eps] = np.inf
    joins = np.diag(core)
    if len(core) > 1:
        merges = hierarchy.single(squareform(np.minimum(mutual, 1e300), checks=False))
        joins += squareform(hierarchy.cophenet(merges))
        joins[joins == 1e300] = np.inf
    nodes = [Node(np.arange(len(core)), np.inf)]
    for node in nodes:
        large = [node.rows]
        while len(large) == 1:
            rows = large.pop()
            inside = joins[np.ix_(rows, rows)]
            node.death = inside.max()
            count, parts = connected_components(inside < node.death)
            for part in (rows[parts == index] for index in range(count)):
                if weights[part].sum() > min_cluster_size - 1e-9 and core[part[0]] < node.death:
                    large.append(part)
                else:
                    node.exits |= dict.fromkeys(part, node.death)
        nodes += [Node(part, node.death, parent=node) for part in large]
    return nodes


def test_condensed_tree_equals_the_textbooks():
    for ordering, distances, rng in plots.cases(90):
        min_cluster_size = int(rng.integers(2, 7))
        expected = textbook_tree(ordering, distances, min_cluster_size)
        tree = extract.condense(ordering, min_cluster_size)

        assert len(tree) == len(expected)
        places = [ordering.positions[node.rows] for node in expected]
        spans = [(place.min(), place.max() + 1) for place in places]
        in_order = sorted(range(len(tree)), key=lambda k: (spans[k][0], -len(places[k])))
        for index, node in enumerate(expected[k] for k in in_order):
            own, members = list(node.exits), node.rows
            assert_array_equal(np.flatnonzero(tree.nodes == index), sorted(own))
            assert_array_equal(tree.exits[own], list(node.exits.values()))
            assert (tree.birth[index], tree.death[index]) == (node.birth, node.death)
            assert (tree.start[index], tree.stop[index]) == spans[in_order[index]]
            assert tree.floor[index] == tree.exits[members].min()
            assert tree.height[index] == max([node.death, *node.exits.values()])
            assert tree.size[index] == pytest.approx(plots.weights_of(ordering)[members].sum())
            if node.parent:
                assert expected[in_order[tree.parent[index]]] is node.parent


@pytest.mark.parametrize("method", ["eom", "leaf"])
@pytest.mark.parametrize("allow_single_cluster", [False, True])
def test_selection_equals_scikit_learns_where_no_heights_tie(method, allow_single_cluster):
    for seed in range(30):
        rng = np.random.default_rng(seed)
        points = samples.points(["blobs", "gaussian"][seed % 2], rng, 120, 2)
        options = {
            "min_cluster_size": int(rng.integers(2, 25)),
            "cluster_selection_method": method,
            "allow_single_cluster": allow_single_cluster,
            "max_cluster_size": [None, 45, None][seed % 3],
        }
        # With min_samples=2, mutual reachability is the distance itself.
        expected = HDBSCAN(min_samples=2, copy=True, **options).fit(points)
        clusters = extract.stable(naive.optics(points, 2), **options)
        assert plots.groups(clusters.labels) == plots.groups(expected.labels_)
        assert_allclose(clusters.strength, expected.probabilities_)


def textbook_selection(nodes, weights):
    best = {}
    for node in reversed(nodes):
        children = [best[id(child)] for child in nodes if child.parent is node]
        rows = node.rows[weights[node.rows] > 0]
        with np.errstate(divide="ignore"):
            leaving = 1 / np.array([node.exits.get(row, node.death) for row in rows])
        own = weights[rows] @ (leaving - 1 / node.birth)
        below = sum(total for total, _ in children)
        if node.parent and own >= below * (1 - 1e-10):
            best[id(node)] = own, [node.rows.tolist()]
        else:
            best[id(node)] = below, [rows for _, chosen in children for rows in chosen]
    return sorted(best[id(nodes[0])][1])


def test_selection_equals_the_textbooks_where_heights_tie():
    for ordering, distances, _ in plots.cases(60):
        nodes = textbook_tree(ordering, distances, 4)
        expected = textbook_selection(nodes, plots.weights_of(ordering))
        assert plots.groups(extract.stable(ordering, 4).labels) == expected


def test_row_order_does_not_matter():
    for ordering, _, rng in plots.cases(150):
        rows = rng.permutation(len(ordering))
        weights = plots.weights_of(ordering)[rows]
        other = naive.optics(ordering.points[rows], ordering.min_samples, ordering.max_eps, weights)
        clusters, shuffled = extract.stable(ordering), extract.stable(other)
        assert plots.groups(clusters.labels[rows]) == plots.groups(shuffled.labels)
        assert_array_equal(clusters.strength[rows], shuffled.strength)


def test_a_weight_counts_as_that_many_copies():
    for ordering, _, rng in plots.cases(60):
        copies = rng.integers(1, 4, len(ordering))
        options = {
            "min_cluster_size": rng.integers(2, 9),
            "allow_single_cluster": rng.random() < 0.5,
        }
        weighted = naive.optics(ordering.points, ordering.min_samples, weights=copies)
        repeated = naive.optics(ordering.points.repeat(copies, axis=0), ordering.min_samples)
        labels = extract.stable(weighted, **options).labels.repeat(copies)
        assert plots.groups(labels) == plots.groups(extract.stable(repeated, **options).labels)


def test_point_between_two_clusters_is_noise():
    ordering = plots.line(0, 1, 2, 3, 6, 9, 10, 11, 12, min_samples=2)
    assert_array_equal(extract.stable(ordering, 3).labels, [0, 0, 0, 0, -1, 1, 1, 1, 1])


@pytest.mark.parametrize("method", ["eom", "leaf"])
@pytest.mark.parametrize(
    ("epsilon", "single", "count"),
    [(4, False, 4), (5, False, 4), (20, False, 2), (20, True, 2), (90, False, 2), (90, True, 1)],
)
def test_splits_below_epsilon_are_undone(method, epsilon, single, count):
    values = np.add.outer([0, 8, 100, 108], np.arange(4)).ravel()
    clusters = extract.stable(
        plots.line(*values, min_samples=2),
        3,
        cluster_selection_method=method,
        cluster_selection_epsilon=epsilon,
        allow_single_cluster=single,
    )
    assert_array_equal(clusters.labels, np.repeat(np.arange(count), 16 // count))


@pytest.mark.parametrize("method", ["eom", "leaf"])
def test_no_split_gives_no_cluster(method):
    ordering = plots.line(0, 1, 2, 3, 50, 51, 52, 53, min_samples=6)
    clusters = extract.stable(ordering, cluster_selection_method=method)
    assert_array_equal(clusters.labels, [-1] * 8)
    assert len(clusters.tree) == 0
