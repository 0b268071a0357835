"""Scaling columns, so that none drowns the rest by its unit alone."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from valleys.files import names
from valleys.runtime.arrays import Floats

# Columns whose spreads are within this factor drown nothing, and distances keep their unit.
ALIKE = 2
# Numbered columns are most often one kind of thing, so it takes this to prove them otherwise.
UNLIKE = 20
# Past this many numbers, evenly spaced rows settle that.
JUDGED = 5_000_000


@dataclass(frozen=True)
class Scaling:
    """A rule by name, and what it subtracts from each column and then divides it by."""

    name: str = "none"
    offsets: Sequence[float] = ()
    divisors: Sequence[float] = ()

    def apply(self, values: Floats) -> Floats:
        return values if self.name == "none" else (values - self.offsets) / self.divisors

    def undo(self, values: Floats) -> Floats:
        return values if self.name == "none" else values * self.divisors + self.offsets


def choose_scaling(values: Floats, columns: Sequence[str], rule: str) -> Scaling:
    """Fit the rule ``auto``, ``none``, ``standard`` or ``range``."""
    if rule == "none" or (rule == "auto" and names.share_a_unit(columns)):
        return Scaling()
    if rule == "range":
        offsets = values.min(axis=0).astype(float)
        return _scaling(rule, offsets, values.max(axis=0) - offsets)
    if rule == "auto" and not _drowns(_spreads(values[:: 1 + values.size // JUDGED]), columns):
        return Scaling()
    spreads = _spreads(values)
    if rule == "auto":
        # The axes of one space share a divisor, which keeps its shapes.
        frames = np.array(names.frames(columns))
        spreads = np.array([spreads[frames == frame].max() for frame in frames])
    return _scaling("standard", values.mean(axis=0, dtype=float), spreads)


def _scaling(name: str, offsets: Floats, spreads: Floats) -> Scaling:
    return Scaling(name, offsets.tolist(), np.where(spreads > 0, spreads, 1).tolist())


def _spreads(values: Floats) -> Floats:
    """Return the standard deviations, with no overflow and with exactly 0 for a constant."""
    spreads = np.zeros(values.shape[1])
    for at, column in enumerate(values.T):
        shifted = np.subtract(column, column[0], dtype=float)
        if size := np.abs(shifted).max():
            spreads[at] = size * (shifted / size).std()
    return spreads


def _drowns(spreads: Floats, columns: Sequence[str]) -> bool:
    varying = np.sort(spreads[spreads > 0])
    if len(varying) < 2:
        return False
    if names.are_numbered(columns):
        return bool(varying[-1] > UNLIKE * varying[(len(varying) - 1) // 2])
    return bool(varying[-1] > ALIKE * varying[0])
