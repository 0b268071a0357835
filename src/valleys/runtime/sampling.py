"""Seeded samples and sorts that come out the same on every machine."""

import numpy as np

from valleys.runtime.arrays import Integers


def sample_indices(total: int, count: int, seed: int = 0) -> Integers:
    """Some numbers below the total. Even steps might fall in with a period of the rows."""
    return np.random.default_rng(seed).choice(total, min(total, count), replace=False)


def sorted_by(keys: Integers) -> Integers:
    """A quick stable ``argsort`` of 32-bit keys.

    NumPy's own quick one breaks ties by the processor, and a seeded result would follow it.
    """
    return np.sort(keys.astype(np.int64) << 31 | np.arange(len(keys))) & (1 << 31) - 1
