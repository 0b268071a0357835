"""The steps of a descent for one site or box, for walks that store no lists.

Here lanes hold the targets, and not the queries.
"""

from typing import NamedTuple

import numpy as np

from valleys.runtime.arrays import INDEX, Floats, Integers
from valleys.runtime.kernel import inline, kernel
from valleys.runtime.simd import WIDTH, Lanes, larger, load, spread, store
from valleys.search.tree.build import HIGH, LOW, Tree
from valleys.space.rules import Rule, finish, fold

# Scanning a node of so many sites is cheaper than testing the boxes below it.
SCANNED = 4 * WIDTH


class Probe(NamedTuple):
    """One thread's query and its stack."""

    box: Floats  # By axis and LOW or HIGH. A site's box is a point.
    stack: Integers
    floors: Floats  # Beside the stack.


def make_probe(tree: Tree) -> Probe:
    depth = tree.stack_size()
    return Probe(np.empty((len(tree.columns), 2)), np.empty(depth, INDEX), np.empty(depth))


@inline
def aim_at_site(tree: Tree, site: int, probe: Probe) -> None:
    for axis in range(len(tree.columns)):
        probe.box[axis, LOW] = probe.box[axis, HIGH] = tree.columns[axis, site]


@inline
def aim_at_node(tree: Tree, number: int, probe: Probe) -> None:
    for axis in range(len(tree.columns)):
        probe.box[axis, LOW] = tree.boxes[number, axis, LOW]
        probe.box[axis, HIGH] = tree.boxes[number, axis, HIGH]


@inline
def to_node(tree: Tree, rule: Rule, box: Floats, number: int) -> float:
    """The reduced gap between a box and a node."""
    total = 0.0
    for axis in range(len(box)):
        low, high = tree.boxes[number, axis, LOW], tree.boxes[number, axis, HIGH]
        total = fold(rule, total, larger(larger(low - box[axis, HIGH], box[axis, LOW] - high), 0.0))
    return total


@inline
def across_node(tree: Tree, rule: Rule, box: Floats, number: int) -> float:
    """The reduced distance between the farthest corners of a box and a node."""
    total = 0.0
    for axis in range(len(box)):
        low, high = tree.boxes[number, axis, LOW], tree.boxes[number, axis, HIGH]
        total = fold(rule, total, larger(box[axis, HIGH] - low, high - box[axis, LOW]))
    return total


@inline
def box_to_points(columns: Floats, rule: Rule, box: Floats, position: int) -> Lanes:
    """The reduced distances from a box to the sites from a position on."""
    total = spread(0.0)
    for axis in range(len(columns)):
        values = load(columns, (axis, position))
        gaps = larger(box[axis, LOW] - values, values - box[axis, HIGH])
        total = fold(rule, total, larger(gaps, 0.0))
    return total


@inline
def to_points(columns: Floats, rule: Rule, site: int, position: int) -> Lanes:
    """The reduced distances from one site to those from a position on."""
    total = spread(0.0)
    for axis in range(len(columns)):
        total = fold(rule, total, load(columns, (axis, position)) - columns[axis, site])
    return total


@kernel
def measure_all(columns: Floats, rule: Rule, site: int, out: Floats) -> None:
    """Compute the distances from one site to all, and to the padding."""
    for position in range(0, len(out) - WIDTH, WIDTH):
        store(out, position, to_points(columns, rule, site, position))
    for position in range(len(out) - WIDTH):
        out[position] = finish(rule, out[position])
