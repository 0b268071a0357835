"""Distances that are built up axis by axis, as kernels compute them.

``fold`` adds one axis to a *reduced* distance, such as a sum of squares, which is cheap and good
enough for pruning. ``finish`` turns that into the distance, on which alone ties are judged.
"""

import math
from typing import NamedTuple

from valleys.runtime.kernel import by_type, inline
from valleys.runtime.simd import Lanes, larger, magnitude, smaller

# Different reduced distances can finish as the same distance, so pruning leaves this much room.
SLACK = 1 + 2.0**-40

# How a reduced distance is finished. This is a value and not a type, so that the metrics that are
# Euclidean underneath share one compiled search.
FLAT, ROOT, ARC, POWER = range(4)


class Rule(NamedTuple):
    curve: int
    scale: float = 1.0
    power: float = 2.0

    def fold(self, total: Lanes, gap: Lanes) -> Lanes:
        raise NotImplementedError


class Squares(Rule):
    def fold(self, total: Lanes, gap: Lanes) -> Lanes:
        return total + gap * gap


class Magnitudes(Rule):
    def fold(self, total: Lanes, gap: Lanes) -> Lanes:
        return total + magnitude(gap)


class Largest(Rule):
    def fold(self, total: Lanes, gap: Lanes) -> Lanes:
        return larger(total, magnitude(gap))


class Powers(Rule):
    def fold(self, total: Lanes, gap: Lanes) -> Lanes:
        return total + magnitude(gap) ** self.power


@by_type
def fold(self: Rule, total: Lanes, gap: Lanes) -> Lanes:
    """Add one axis to a reduced distance, in lanes or in a scalar."""
    return self.fold(total, gap)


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
