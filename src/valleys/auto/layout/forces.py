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
from valleys.runtime.simd import Lanes, lane, load_some, spread

Positions = NDArray[np.float32]

_BLOCK = 1 << 12
_PUSHERS = 8  # Random nodes for each node and step.
_POOL = 1 << 13  # They come from so many, drawn afresh each step, which stay in the cache.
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
    before: Positions
    after: Positions
    velocities: Positions
    pool: Positions
    salt: np.uint64
    rate: np.float32
    push: np.float32
    softness: np.float32


def relax(
    edges: Edges, positions: Positions, schedules: Sequence[Schedule], job: Job, seed: int = 0
) -> Positions:
    """Return where the forces take the nodes from these positions."""
    before = np.array(positions, np.float32, order="C")
    after, velocities = np.empty_like(before), np.zeros_like(before)
    random = np.random.default_rng(seed)
    # A tuple's length is part of its type, so the loops over the axes are unrolled.
    axes = (0,) * before.shape[1]
    settings = [
        np.array([rate * (1 - number / steps), repulsion / _PUSHERS, softness], np.float32)
        for steps, rate, repulsion, softness in schedules
        for number in range(steps)
    ]
    with job.stage("Layout", len(settings)) as advance:
        for setting in settings:
            is_small = len(before) <= _POOL
            pool = before if is_small else before.take(random.integers(len(before), size=_POOL), 0)
            salt = random.integers(1 << 63, dtype=np.uint64)
            step = _Step(before, after, velocities, pool, salt, *setting)
            job.map(partial(_move, axes, edges, step), len(before), _BLOCK, least=_BLOCK // 8)
            before, after = after, before
            advance(1)
    return before


@kernel
def _move(axes: tuple[int, ...], edges: Edges, step: _Step, start: int, stop: int) -> None:
    """Each axis has a lane."""
    mask = (1 << len(axes)) - 1
    for node in range(start, stop):
        own, force = load_some(step.before, (node, 0), mask), spread(np.float32(0))
        for edge in range(edges.starts[node], edges.starts[node + 1]):
            gap = load_some(step.before, (edges.nodes[edge], 0), mask) - own
            force = force + gap * (edges.weights[edge] / (_ONE + _square(axes, gap)))
        state = np.uint64(node) * _GOLDEN + step.salt
        for _ in range(_PUSHERS):
            state = (state ^ state >> np.uint64(29)) * _MULTIPLIER
            other = (state >> np.uint64(32)) * np.uint64(len(step.pool)) >> np.uint64(32)
            gap = load_some(step.pool, (other, 0), mask) - own
            square = _square(axes, gap)
            force = force - gap * (step.push / ((_ONE + square) * (step.softness + square)))
        velocity = load_some(step.velocities, (node, 0), mask) * _MOMENTUM + force * step.rate
        for axis in range(len(axes)):
            step.velocities[node, axis] = lane(velocity, axis)
            step.after[node, axis] = lane(own + velocity, axis)


@inline
def _square(axes: tuple[int, ...], gap: Lanes) -> float:
    squares = gap * gap
    total = lane(squares, 0)
    for axis in range(1, len(axes)):
        total += lane(squares, axis)
    return total
