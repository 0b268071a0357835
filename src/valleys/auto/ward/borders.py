"""The borders between clusters in the graph: whether one is real, and where it runs."""

import math
from typing import NamedTuple

import numpy as np

from valleys.auto.ward.ward import Dendrogram
from valleys.extraction.tree import look_up
from valleys.runtime.arrays import Flags, Floats, Integers
from valleys.runtime.kernel import kernel
from valleys.runtime.sampling import sample_indices

_SAMPLE = 1 << 14
_ROUNDS = 6
# The narrowness of the first three splits. Gaussians and boxes in 8 to 384 columns measured 0.9 or
# more, and 0.7 if stretched. Dense texts and images measured up to 0.7, and about 0.8 if few.
_FIRST, _NARROW, _NARROW_IF_FEW, _FEW = 3, 0.7, 0.75, 500
# Topics around a mixed middle split off later. Chance makes later splits narrower too, the more so
# the fewer the dimensions and the nodes.
_TESTED, _DIMENSIONS, _NARROW_IF_LATER, _LEAST_IF_LATER = 12, (10, 25), (0.35, 0.55), 100
_LAST, _NARROW_IF_LAST, _LEAST_IF_LAST = 32, 0.2, 50  # Further down, only a plain gap counts.
# Texts of w random words keep about 1.3 / w of their edges inside clusters, by one shared word.
# Chance adds to that, and most where the texts are few.
_BY_ONE_WORD, _MARGIN, _MARGIN_IN_ROWS = 1.45, 0.04, 35


class Nodes(NamedTuple):
    """The nodes that are not noise, numbered among themselves."""

    points: Floats
    neighbours: Integers
    masses: Floats


def has_topics(nodes: Nodes, labels: Integers, is_member: Flags, words: float) -> bool:
    """Whether the clusters of some texts have a higher modularity than those of random words.

    A text's words lead into all corners of the graph, which therefore has few bottlenecks.
    """
    if not words:
        return False
    own, around = labels[is_member], nodes.neighbours[is_member]
    chance = _BY_ONE_WORD / words + _MARGIN + _MARGIN_IN_ROWS / len(own)
    return modularity(own, look_up(labels, around)) > chance


def modularity(own: Integers, around: Integers) -> float:
    """The share of some nodes' edges that stay in their clusters, less that of random edges."""
    inside = np.count_nonzero(around == own[:, None]) / max(1, int(np.count_nonzero(around >= 0)))
    return float(inside - np.square(np.bincount(own) / len(own)).sum())


def has_bottleneck(
    nodes: Nodes, tree: Dendrogram, pieces: Integers, splits: Integers, dimension: float
) -> bool:
    """Whether any of a part's splits, from the top down, is narrower than chance makes one."""
    first = _NARROW if tree.sizes[splits[0]] > _FEW else _NARROW_IF_FEW
    later = np.interp(dimension, _DIMENSIONS, _NARROW_IF_LATER)
    for rank, split in enumerate(splits[:_LAST]):
        if rank >= _TESTED and tree.sizes[split] < _LEAST_IF_LAST:
            continue
        tops = tree.cut(np.array([split]))[pieces]
        sides = (np.flatnonzero(tops == side) for side in tree.children[split - tree.pieces])
        limit = later if tree.sizes[split] >= _LEAST_IF_LATER else _NARROW_IF_LATER[0]
        limit = first if rank < _FIRST else limit if rank < _TESTED else _NARROW_IF_LAST
        if narrowness(nodes, *sides) < limit:
            return True
    return False


def narrowness(nodes: Nodes, one: Integers, other: Integers) -> float:
    """The edges that cross between two sets of nodes, over those that cross inside either.

    A plane sweeps from one set's centre to the other's. Through one blob, or along a stripe, the
    edges that it cuts never dip, and the ratio is about 1.
    """
    members, size = np.r_[one, other], len(one) + len(other)
    direction = nodes.points[other].mean(axis=0) - nodes.points[one].mean(axis=0)
    order = np.einsum("ri,i->r", nodes.points[members], direction).argsort(kind="stable")
    ranks = np.full(len(nodes.points) + 1, -1)
    ranks[members[order]] = np.arange(size)
    some = members[sample_indices(size, _SAMPLE)]
    ends, starts = np.broadcast_arrays(ranks[nodes.neighbours[some]], ranks[some, None])
    ends, starts = ends[ends >= 0], starts[ends >= 0]
    low, high = np.minimum(starts, ends), np.maximum(starts, ends)
    crossing = np.cumsum(np.bincount(low, minlength=size) - np.bincount(high, minlength=size))
    before, after = np.maximum.accumulate(crossing), np.maximum.accumulate(crossing[::-1])[::-1]
    between = slice(len(one) // 2, len(one) + len(other) // 2)
    return float(((crossing + 1) / (np.minimum(before, after) + 1))[between].min())


def settle_borders(nodes: Nodes, labels: Integers) -> Integers:
    """Move each node to the nearest centre among its neighbours' clusters. Then let those vote."""
    count = labels.max() + 1
    weights = np.arange(1, nodes.neighbours.shape[1] + 1) ** -0.5
    for _ in range(_ROUNDS):
        sums = np.stack([np.bincount(labels, axis, count) for axis in nodes.points.T], axis=1)
        centres = sums / np.bincount(labels, None, count).clip(1)[:, None]
        before, labels = labels, labels.copy()
        _to_nearest_centre(nodes, centres, before, labels)
    for _ in range(_ROUNDS):
        before, labels = labels, labels.copy()
        _to_most_votes(nodes.neighbours, weights, np.zeros(count), before, labels)
    return labels


def keep_clusters(nodes: Nodes, first: Integers, labels: Integers, least: float) -> Integers:
    """Give its first nodes back to each cluster that has dwindled, or is lighter than ``least``."""
    count = first.max() + 1
    is_restored = np.zeros(count, bool)
    while (is_short := _fall_short(nodes, labels, count, least) & ~is_restored).any():
        is_restored |= is_short
        labels = np.where(is_short[first], first, labels)
    return labels


def _fall_short(nodes: Nodes, labels: Integers, count: int, least: float) -> Flags:
    sizes = np.bincount(labels, None, count)
    return (sizes < 3) | (np.bincount(labels, nodes.masses, count) < least)


@kernel
def _to_nearest_centre(nodes: Nodes, centres: Floats, labels: Integers, out: Integers) -> None:
    for node in range(len(labels)):
        lowest, last = math.inf, -1
        for slot in range(-1, nodes.neighbours.shape[1]):
            other = node if slot < 0 else nodes.neighbours[node, slot]
            if other < 0 or labels[other] == last:
                continue
            last, square = labels[other], 0.0
            for axis in range(centres.shape[1]):
                square += (nodes.points[node, axis] - centres[last, axis]) ** 2
            if square < lowest:
                lowest, out[node] = square, last


@kernel
def _to_most_votes(
    neighbours: Integers, weights: Floats, votes: Floats, labels: Integers, out: Integers
) -> None:
    for node in range(len(labels)):
        best = labels[node]
        votes[best] = weights[0]
        for slot in range(len(weights)):
            if neighbours[node, slot] >= 0:
                label = labels[neighbours[node, slot]]
                votes[label] += weights[slot]
                best = label if votes[label] > votes[best] else best
        out[node], votes[labels[node]] = best, 0
        for slot in range(len(weights)):
            if neighbours[node, slot] >= 0:
                votes[labels[neighbours[node, slot]]] = 0
