"""Giving each noise row to the cluster that is nearest to it."""

from dataclasses import replace
from typing import Any

import numpy as np

from valleys.explain.membership import Members
from valleys.extraction.clustering import Clustering
from valleys.extraction.tree import Tree
from valleys.ordering.value import Ordering
from valleys.runtime.arrays import Floats, Integers, Records
from valleys.runtime.job import Job
from valleys.runtime.kernel import kernel
from valleys.search.choice import choose_search
from valleys.search.nearest_rows import nearest_rows
from valleys.space.space import Space, check_space

_WORTH_A_SEARCH = 100  # Rows with the same gaps. For fewer, all pairs cost less than a tree.


def fill(clusters: Clustering, n_jobs: int | None) -> Clustering:
    """Do the work of ``Clusters.filled``."""
    if not clusters.n_clusters:
        raise ValueError("All rows are noise, so there is no cluster to fill them into.")
    noise = np.flatnonzero(clusters.labels < 0)
    labels, strength = clusters.labels.copy(), clusters.strength.copy()
    if len(noise):
        nearest, strength[noise] = _nearest(clusters, noise, n_jobs)
        labels[noise] = labels[nearest]
    return assign(clusters, labels, strength)


def assign(clusters: Clustering, labels: Integers, strength: Floats) -> Clustering:
    """Take the labels and the strengths that noise rows were given, and bring the tree in line."""
    nodes, tree = clusters.nodes.copy(), clusters.tree
    if len(noise := np.flatnonzero(labels != clusters.labels)):
        is_labelled = tree.label >= 0
        nodes[noise] = np.flatnonzero(is_labelled)[np.argsort(tree.label[is_labelled])][
            labels[noise]
        ]
        tree = _resized(tree, nodes, clusters.ordering.weights)
    return replace(
        clusters,
        labels=labels,
        nodes=nodes,
        tree=tree,
        is_filled=True,
        probabilities=strength,
    )


def _nearest(clusters: Clustering, noise: Integers, n_jobs: int | None) -> tuple[Integers, Floats]:
    """Return each noise row's nearest clustered row, and its strength in that one's cluster."""
    ordering = clusters.ordering
    if not ordering.has_space:
        return _along_walk(ordering, clusters.labels, noise), np.zeros(len(noise))
    members = Members(clusters)
    with Job(n_jobs) as job:
        near = members.nearest(members.space.take(noise), job)
    return near.rows[:, 0], members.locate(near)[1] * clusters.strength[near.rows[:, 0]]


def _along_walk(ordering: Ordering, labels: Integers, noise: Integers) -> Integers:
    """Without the points, the only known distances are the steps of the walk."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import dijkstra

    rows = np.flatnonzero(ordering.predecessor >= 0)
    edges = rows.astype(np.int32), ordering.predecessor[rows].astype(np.int32)
    steps = csr_array((ordering.reachability[rows], edges), shape=(len(ordering),) * 2)
    members = np.flatnonzero(labels >= 0)
    *_, sources = dijkstra(steps, False, members, return_predecessors=True, min_only=True)
    if lost := np.count_nonzero(sources[noise] < 0):
        raise ValueError(
            f"{lost:,} of the noise rows have no known distance to any cluster, and this result "
            "has no points to measure it from."
        )
    return sources[noise]


def _resized(tree: Tree, nodes: Integers, weights: Floats | None) -> Tree:
    size = np.bincount(nodes + 1, weights, len(tree) + 1)[1:]
    _add_up(tree.parent, size)
    return replace(tree, size=size)


@kernel
def _add_up(parent: Integers, size: Records) -> None:
    for node in range(len(parent) - 1, -1, -1):
        if parent[node] >= 0:
            size[parent[node]] += size[node]


def nearest_by_known(space: Space, labels: Integers, gapped: Floats, job: Job) -> Integers:
    """Return the point nearest to each row in the columns that it has, or -1 if it has none."""
    # Ties go to the lowest row, and so to the largest cluster.
    ranked = np.argsort(-np.bincount(labels)[labels], kind="stable")
    points, nearest = np.asarray(space.points)[ranked], np.full(len(gapped), -1)
    name = space.metric.name if space.metric.definition.is_triangular else "euclidean"
    by_column = {
        key: np.asarray(each)
        for key, each in space.metric.params.items()
        if np.shape(each) == points.shape[1:] and name == space.metric.name
    }

    def place(rows: Integers, columns: Any, metric: str) -> None:
        params = {key: each[columns] for key, each in by_column.items()}
        members = check_space(points[:, columns], metric, params)
        queries = members.outside(gapped[rows][:, columns])
        nearest[rows] = ranked[nearest_rows(choose_search(members, job), 1, queries)[1][:, 0]]

    patterns, of_row = np.unique(~np.isnan(gapped), axis=0, return_inverse=True)
    sizes, is_plain = np.bincount(of_row), name == "euclidean" and not by_column
    is_rare = (sizes < _WORTH_A_SEARCH) & is_plain
    for pattern in np.flatnonzero(patterns.any(axis=1) & ~is_rare):
        place(np.flatnonzero(of_row == pattern), patterns[pattern], name)
    if len(rest := np.flatnonzero((patterns.any(axis=1) & is_rare)[of_row])):
        place(rest, slice(None), "nan_euclidean")
    return nearest
