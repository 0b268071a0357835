"""Where the borders between clusters run in the graph."""

import math
from typing import NamedTuple

import numpy as np

from valleys.auto.layout.draw import COLUMNS
from valleys.auto.layout.forces import Positions
from valleys.extraction.tree import number
from valleys.runtime.arrays import INDEX, Flags, Floats, Integers
from valleys.runtime.kernel import kernel

_ROUNDS = 6


class Nodes(NamedTuple):
    """Some nodes of a layout, numbered among themselves."""

    points: Floats
    neighbours: Integers
    affinities: Positions
    masses: Floats

    def among(self, is_kept: Flags) -> "Nodes":
        numbers = np.append(number(is_kept), -1).astype(INDEX)
        kept = Nodes._make(array[is_kept] for array in self)
        return kept._replace(neighbours=numbers[kept.neighbours])


def to_nearest_centres(nodes: Nodes, labels: Integers) -> Integers:
    """Lloyd's algorithm, in which a node chooses only among its neighbours' clusters."""
    for _ in range(_ROUNDS):
        before, labels = labels, labels.copy()
        _to_nearest_centre(nodes, np.zeros((labels.max() + 1, COLUMNS + 1)), before, labels)
    return labels


def to_most_votes(nodes: Nodes, labels: Integers) -> Integers:
    """Move each node to the cluster with which it has the most affinity, a few times over."""
    for _ in range(_ROUNDS):
        before, labels = labels, labels.copy()
        _to_most_votes(
            nodes.neighbours, nodes.affinities, np.zeros(labels.max() + 1), before, labels
        )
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
    return (sizes < 2) | (np.bincount(labels, nodes.masses, count) < least)


@kernel
def _to_nearest_centre(nodes: Nodes, centres: Floats, labels: Integers, out: Integers) -> None:
    for node in range(len(labels)):
        centres[labels[node], COLUMNS] += 1
        for axis in range(COLUMNS):
            centres[labels[node], axis] += nodes.points[node, axis]
    for label in range(len(centres)):
        for axis in range(COLUMNS):
            centres[label, axis] /= centres[label, COLUMNS]
    for node in range(len(labels)):
        lowest, last = math.inf, -1
        for slot in range(-1, nodes.neighbours.shape[1]):
            other = node if slot < 0 else nodes.neighbours[node, slot]
            if other < 0 or labels[other] == last:
                continue
            last, square = labels[other], 0.0
            for axis in range(COLUMNS):
                square += (nodes.points[node, axis] - centres[last, axis]) ** 2
            if square < lowest:
                lowest, out[node] = square, last


@kernel
def _to_most_votes(
    neighbours: Integers, weights: Positions, votes: Floats, labels: Integers, out: Integers
) -> None:
    for node in range(len(labels)):
        best = labels[node]
        votes[best] = weights[node, 0]
        for slot in range(weights.shape[1]):
            if neighbours[node, slot] >= 0:
                label = labels[neighbours[node, slot]]
                votes[label] += weights[node, slot]
                best = label if votes[label] > votes[best] else best
        out[node], votes[labels[node]] = best, 0
        for slot in range(weights.shape[1]):
            if neighbours[node, slot] >= 0:
                votes[labels[neighbours[node, slot]]] = 0
