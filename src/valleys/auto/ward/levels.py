"""How good each level of a tree is, and which of them are on the best plateau."""

from typing import NamedTuple

import numpy as np

from valleys.auto.layout.draw import COLUMNS
from valleys.auto.layout.forces import Positions
from valleys.auto.layout.graph import sample_of
from valleys.auto.ward.borders import Nodes
from valleys.auto.ward.dendrogram import Dendrogram, join_leaves
from valleys.extraction.tree import look_up
from valleys.runtime.arrays import Floats, Integers
from valleys.runtime.kernel import inline, kernel
from valleys.runtime.simd import (
    WIDTH,
    Lanes,
    lane,
    larger,
    load,
    smaller,
    spread,
    square_root,
    store,
    where,
)

# Independent columns scored up to 0.1, or 0.15 if very skewed, and real data from 0.16. Texts of
# random words scored up to 0.02, and real ones from 0.06.
_CHANCE, _CHANCE_OF_WORDS = 0.125, 0.04
_TERCILES = np.array([1, 2]) / 3
_SHARPNESS = 20  # A level that scores 3.5% below the best has half of its weight.


class _Points(NamedTuple):
    """A sample of nodes in the order of the leaves. The last axes are padded for lanes."""

    axes: Positions
    places: Positions  # Of their leaves in that order.
    own: Positions  # The mean squared distance to the own cluster,
    other: Positions  # and to the nearest other.


def score_levels(tree: Dendrogram, splits: Integers, nodes: Nodes, leaves: Integers) -> Floats:
    """After each split, the silhouette times the modularity.

    Alone, the silhouette is drawn to two clusters, and to the layout's smallest clumps.
    """
    points, neighbours = nodes[:2]
    spans, some = tree.spans(), sample_of(np.arange(len(points)))
    places = spans[leaves, 0]
    some = some[places[some].argsort(kind="stable")]
    sides = tree.children[splits - tree.leaves]
    silhouettes = _silhouettes(tree, sides, spans, points[some], places[some])
    shares, members = np.zeros(len(spans)), np.searchsorted(places[some], spans)
    # The neighbours that carry the affinities always count, so chance pairs do not score.
    profile = nodes.affinities[some].sum(axis=0, dtype=float)
    sizes = (tree.sizes - 1).clip(profile.sum() ** 2 / (np.square(profile).sum() or 1))
    _sum_shares(sizes, spans, members, look_up(places, neighbours[some]), shares)
    shares = shares / len(some) - np.square(tree.sizes / len(points))
    modularities = shares[-1] + np.cumsum(shares[sides].sum(axis=1) - shares[splits])
    return silhouettes.clip(0) * modularities.clip(0)


def on_plateau(scores: Floats) -> Integers:
    """The terciles of the counts that score about the best. Unlike a peak, they move little."""
    scores = np.r_[0, scores]
    counts = 1 + np.arange(len(scores))
    weights = np.cumsum((scores / (scores.max() or 1)) ** _SHARPNESS / counts)
    return counts[np.searchsorted(weights, _TERCILES * weights[-1])]


def has_clusters(nodes: Nodes, labels: Integers, words: float) -> bool:
    """Whether the clusters of one component score higher than those that chance makes."""
    tree = join_leaves(nodes.points, labels)
    scores = score_levels(tree, tree.splits(), nodes, labels)
    return bool(scores.max() > (_CHANCE_OF_WORDS if words else _CHANCE))


def _silhouettes(
    tree: Dendrogram, sides: Integers, spans: Integers, points: Floats, places: Integers
) -> Floats:
    """The mean silhouette after each split, from root mean squares."""
    table = np.full((COLUMNS + 3, len(points) + WIDTH), -1, np.float32)
    table[: COLUMNS + 1, : len(points)], table[-1] = np.c_[points, places].T, np.inf
    nodes = np.c_[tree.centres, tree.variances, spans].astype(np.float32)
    sums = np.zeros(len(sides))
    _sum_silhouettes(_Points(table[:COLUMNS], *table[COLUMNS:]), nodes, sides, sums)
    return sums / len(points)


@kernel
def _sum_silhouettes(points: _Points, nodes: Floats, sides: Integers, sums: Floats) -> None:
    """One child is at least as near as its parent, so only the two children need measuring."""
    tiny = np.float32(1e-30)
    for split in range(len(sides)):
        total = spread(np.float32(0))
        for first in range(0, len(points.own) - WIDTH, WIDTH):
            places, own = load(points.places, first), load(points.own, first)
            other = load(points.other, first)
            for side in range(2):
                node = sides[split, side]
                squares = _mean_squares(points.axes, first, nodes, node)
                is_own = (places >= nodes[node, COLUMNS + 1]) & (places < nodes[node, COLUMNS + 2])
                own = where(is_own, squares, own)
                other = where(is_own, other, smaller(other, squares))
            store(points.own, first, own)
            store(points.other, first, other)
            margin = np.float32(1) - square_root(
                smaller(own, other) / larger(larger(own, other), tiny)
            )
            margin = where(own < other, margin, np.float32(0) - margin)
            total = total + where(places >= np.float32(0), margin, np.float32(0))
        for at in range(WIDTH):
            sums[split] += lane(total, at)


@inline
def _mean_squares(axes: Positions, first: int, nodes: Floats, node: int) -> Lanes:
    total = spread(nodes[node, COLUMNS])
    for axis in range(COLUMNS):
        gap = load(axes, (axis, first)) - nodes[node, axis]
        total = total + gap * gap
    return total


@kernel
def _sum_shares(
    sizes: Floats, spans: Integers, members: Integers, around: Integers, shares: Floats
) -> None:
    """By node of the tree, sum over its members the share of their neighbours that it holds.

    Only so many neighbours count as its size says, or small clusters would never score.
    """
    for node in range(len(sizes)):
        for member in range(members[node, 0], members[node, 1]):
            inside = listed = 0
            for slot in range(smaller(int(sizes[node]), around.shape[1])):
                place = around[member, slot]
                inside += spans[node, 0] <= place < spans[node, 1]
                listed += place >= 0
            shares[node] += inside / larger(listed, 1)
