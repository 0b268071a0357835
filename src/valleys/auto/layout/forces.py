"""Moving the nodes of a graph until neighbours lie together and all others apart.

The forces are those of neighbour embeddings such as LargeVis and UMAP: edges pull, and a few random
nodes push. Here a step moves every node from the last step's positions, and the random nodes come
from a hash. So the result does not depend on how threads share the nodes.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from valleys.runtime.arrays import Integers
from valleys.runtime.job import Job
from valleys.runtime.kernel import inline, kernel
from valleys.runtime.simd import WIDTH, Lanes, load, load_some, registers, spread, store

Positions = NDArray[np.float32]
_Index = int | np.intp
Count = tuple[int, ...]

_BLOCK = 1 << 12
_PUSHERS = 8  # Random nodes for each node and step.
_POOL = 1 << 12  # They come from so many, drawn afresh each step, which stay in the cache.
_MOMENTUM = np.float32(0.7)
_ONE = np.float32(1)
# Knuth's generator, and 2^64 over the golden ratio to set the nodes' streams apart.
_MULTIPLIER, _GOLDEN = np.uint64(6364136223846793005), np.uint64(0x9E3779B97F4A7C15)


class Edges(NamedTuple):
    """Node i is pulled by ``nodes[starts[i]:starts[i + 1]]``, whose weights sum to 1."""

    starts: Integers
    nodes: Integers
    weights: Positions


class Schedule(NamedTuple):
    steps: int
    rate: float  # Of the first step. It falls evenly to nothing.
    repulsion: float  # Against an attraction of 1.
    softness: float  # The squared distance below which the push stops growing.


class _Step(NamedTuple):
    """A node's row has the first coordinate in each layout, then the second, and so on."""

    before: Positions
    after: Positions
    velocities: Positions
    pool: Positions
    salt: np.uint64
    rate: np.float32
    push: np.float32
    softness: np.float32


def relax(
    edges: Edges, layouts: Sequence[Positions], schedules: Sequence[Schedule], job: Job
) -> list[Positions]:
    """Return where the forces take the nodes from each of a few starts."""
    before = np.stack(layouts, axis=2, dtype=np.float32).reshape(len(layouts[0]), -1)
    after, velocities = np.empty_like(before), np.zeros_like(before)
    random = np.random.default_rng(0)
    # A tuple's length is part of its type, so the loops over the axes are unrolled.
    move = partial(_move, (0,) * layouts[0].shape[1], (0,) * len(layouts), edges)
    settings = [
        np.array([rate * (1 - number / steps), -repulsion / _PUSHERS, softness], np.float32)
        for steps, rate, repulsion, softness in schedules
        for number in range(steps)
    ]
    with job.stage("Layout", len(settings)) as advance:
        for setting in settings:
            is_small = len(before) <= _POOL
            pool = before if is_small else before.take(random.integers(len(before), size=_POOL), 0)
            salt = random.integers(1 << 63, dtype=np.uint64)
            step = _Step(before, after, velocities, pool, salt, *setting)
            job.map(partial(move, step), len(before), _BLOCK, least=_BLOCK // 8)
            before, after = after, before
            advance(1)
    return [before[:, at :: len(layouts)].copy() for at in range(len(layouts))]


@kernel
def _move(axes: Count, layouts: Count, edges: Edges, step: _Step, start: int, stop: int) -> None:
    """Each layout has a lane, so four take little longer than one."""
    own, forces, packed = registers(), registers(), registers()
    for node in range(start, stop):
        for axis in range(len(axes)):
            store(own, axis * WIDTH, _coordinates(layouts, step.before, node, axis))
            store(forces, axis * WIDTH, np.float32(0))
        for edge in range(edges.starts[node], edges.starts[node + 1]):
            other = np.intp(edges.nodes[edge])
            pull = edges.weights[edge] / (_ONE + _square(axes, layouts, step.before, other, own))
            _add_force(axes, layouts, step.before, other, own, pull, forces)
        state = np.uint64(node) * _GOLDEN + step.salt
        for _ in range(_PUSHERS):
            state = (state ^ state >> np.uint64(29)) * _MULTIPLIER
            other = np.intp((state >> np.uint64(32)) * np.uint64(len(step.pool)) >> np.uint64(32))
            square = _square(axes, layouts, step.pool, other, own)
            push = step.push / ((_ONE + square) * (step.softness + square))
            _add_force(axes, layouts, step.pool, other, own, push, forces)
        for axis in range(len(axes)):
            store(packed, axis * len(layouts), load(forces, axis * WIDTH))
        for cell in range(len(axes) * len(layouts)):
            velocity = step.velocities[node, cell] * _MOMENTUM + packed[cell] * step.rate
            step.velocities[node, cell] = velocity
            step.after[node, cell] = step.before[node, cell] + velocity


@inline
def _coordinates(layouts: Count, positions: Positions, node: _Index, axis: int) -> Lanes:
    return load_some(positions, (node, axis * len(layouts)), (1 << len(layouts)) - 1)


@inline
def _square(
    axes: Count, layouts: Count, positions: Positions, node: _Index, own: Positions
) -> Lanes:
    total = spread(np.float32(0))
    for axis in range(len(axes)):
        gap = _coordinates(layouts, positions, node, axis) - load(own, axis * WIDTH)
        total = total + gap * gap
    return total


@inline
def _add_force(
    axes: Count, layouts: Count, positions: Positions, node: _Index, own: Positions, factor: Lanes,
    forces: Positions,
) -> None:  # fmt: skip
    for axis in range(len(axes)):
        gap = _coordinates(layouts, positions, node, axis) - load(own, axis * WIDTH)
        store(forces, axis * WIDTH, load(forces, axis * WIDTH) + gap * factor)
