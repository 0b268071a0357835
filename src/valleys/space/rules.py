"""Distances that are built up axis by axis, as kernels compute them.

``fold`` adds one axis to a *reduced* distance, such as a sum of squares, which is cheap and good
enough for pruning. ``finish`` turns that into the distance, on which alone ties are judged.
"""

import math
import sys
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from valleys.runtime.arrays import Floats
from valleys.runtime.job import Job
from valleys.runtime.kernel import by_type, inline, kernel
from valleys.runtime.simd import WIDTH, Lanes, larger, magnitude, smaller, where

# Different reduced distances can finish as the same distance, so pruning leaves this much room.
SLACK = 1 + 2.0**-40

# How a reduced distance is finished. This is a value and not a type, so that the metrics that are
# Euclidean underneath share one compiled search.
FLAT, ROOT, ARC, POWER = range(4)

# A box along one axis: its lowest and highest value. For a point they are the same.
Side = tuple[Lanes, Lanes]

TINY = sys.float_info.min  # Below this, rounding errors outgrow SLACK.
WIDEST = sys.float_info.max / 4  # Of reduced distances, with room for slack.


class Rule(NamedTuple):
    """A metric may subclass this. ``fold`` must never lower a total, nor fall as the total rises.

    If it does not also rise with the size of the gap, override the two bounds as well.
    """

    curve: int
    scale: float = 1.0
    power: float = 2.0
    terms: Any = ()  # What else a subclass needs: a tuple of numbers, arrays and other rules.

    @property
    def plain(self) -> "Rule":
        """For kernels that only finish or reduce, which then compile once for all rules."""
        return Rule(self.curve, self.scale, self.power)

    def fold(self, total: Lanes, gap: Lanes, axis: int) -> Lanes:
        raise NotImplementedError

    def fold_least(self, total: Lanes, near: Lanes, far: Lanes, axis: int) -> Lanes:
        return fold(self, total, near, axis)

    def fold_greatest(self, total: Lanes, near: Lanes, far: Lanes, axis: int) -> Lanes:
        return fold(self, total, far, axis)


class Squares(Rule):
    def fold(self, total: Lanes, gap: Lanes, axis: int) -> Lanes:
        return total + gap * gap


class Magnitudes(Rule):
    def fold(self, total: Lanes, gap: Lanes, axis: int) -> Lanes:
        return total + magnitude(gap)


class Largest(Rule):
    def fold(self, total: Lanes, gap: Lanes, axis: int) -> Lanes:
        return larger(total, magnitude(gap))


class Powers(Rule):
    def fold(self, total: Lanes, gap: Lanes, axis: int) -> Lanes:
        return total + magnitude(gap) ** self.power


@by_type
def fold(self: Rule, total: Lanes, gap: Lanes, axis: int) -> Lanes:
    """Add one axis to a reduced distance, in lanes or in a scalar."""
    return self.fold(total, gap, axis)


@by_type
def fold_least(self: Rule, total: Lanes, near: Lanes, far: Lanes, axis: int) -> Lanes:
    """No more than ``fold`` gives for any gap whose size is from ``near`` to ``far``."""
    return self.fold_least(total, near, far, axis)


@by_type
def fold_greatest(self: Rule, total: Lanes, near: Lanes, far: Lanes, axis: int) -> Lanes:
    """No less than it gives for any of those."""
    return self.fold_greatest(total, near, far, axis)


@inline
def _gaps_between(one: Side, other: Side) -> tuple[Lanes, Lanes]:
    near = larger(larger(other[0] - one[1], one[0] - other[1]), 0.0)
    return near, larger(one[1] - other[0], other[1] - one[0])


@inline
def fold_nearest(rule: Rule, total: Lanes, one: Side, other: Side, axis: int) -> Lanes:
    """Add one axis to a lower bound on the reduced distances between two boxes."""
    near, far = _gaps_between(one, other)
    return fold_least(rule, total, near, far, axis)


@inline
def fold_clamped(rule: Rule, total: Lanes, values: Lanes, side: Side, axis: int) -> Lanes:
    """``fold_nearest`` from points, in fewer steps."""
    near = magnitude(values - smaller(larger(values, side[0]), side[1]))
    return fold_least(rule, total, near, _gaps_between((values, values), side)[1], axis)


@inline
def fold_farthest(rule: Rule, total: Lanes, one: Side, other: Side, axis: int) -> Lanes:
    """Add one axis to an upper bound on them."""
    near, far = _gaps_between(one, other)
    return fold_greatest(rule, total, near, far, axis)


@inline
def finish(rule: Rule, reduced: float) -> float:
    """The distance that a reduced distance stands for."""
    if rule.curve == ROOT:
        return rule.scale * math.sqrt(reduced)
    if rule.curve == FLAT or reduced == math.inf:
        return rule.scale * reduced
    if rule.curve == ARC:
        return rule.scale * (2 * math.asin(smaller(math.sqrt(reduced) / 2, 1.0)))
    return rule.scale * reduced ** (1 / rule.power)


@inline
def reduce(rule: Rule, distance: float) -> float:
    """The reverse of ``finish``, to within ``SLACK``."""
    length = distance * (1 / rule.scale)
    if rule.curve == ROOT:
        return length * length
    if rule.curve == FLAT:
        return length
    if rule.curve == POWER:
        return length**rule.power
    return 4 * math.sin(length / 2) ** 2 if length < math.pi else math.inf


@inline
def bound_of(rule: Rule, distance: float) -> float:
    """The bound for pruning: no reduced distance above it finishes within the distance.

    It is as tight as the curve allows. Between far slabs, any slack takes in masses of pairs.
    """
    return reduce(rule, distance) * (1 + 2.0**-50 if rule.curve <= ROOT else SLACK)


@inline
def with_slack(cost: Lanes) -> Lanes:
    """No reduced distance or reduced core distance above this can tie with the cost."""
    return (cost + TINY) * (SLACK * SLACK)


def reduce_cores(rule: Rule, cores: Floats, job: Job) -> Floats:
    """Core distances that can be compared with reduced distances, padded for lanes."""
    reduced = np.empty(len(cores) + WIDTH)
    job.map(partial(_reduce_cores, rule.plain, cores, reduced), len(cores), 1 << 16)
    return reduced


@kernel
def _reduce_cores(rule: Rule, cores: Floats, out: Floats, start: int, stop: int) -> None:
    for site in range(start, stop):
        # Half a turn of a sphere reduces to inf, which would say that the site has no edges.
        reduced = smaller(reduce(rule, cores[site]), WIDEST)
        out[site] = where(cores[site] < math.inf, reduced, math.inf)
