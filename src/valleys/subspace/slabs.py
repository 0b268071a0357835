"""DiSH's preference vectors: the columns in which many rows are close to a row at once.

A row's slab in a column holds the rows within ``eps`` of it there. The support of some columns is
the number of rows in all of their slabs. Slabs are bit sets, rebuilt for each row.
"""

from typing import NamedTuple

import numpy as np

from valleys.runtime.arrays import Flags, Floats, Integers
from valleys.runtime.job import Job
from valleys.runtime.kernel import by_type, inline, kernel
from valleys.runtime.simd import WIDTH, count_bits, load, magnitude

WORD = 64
# Sixteen columns have no more sets than this, so they are never refused.
APRIORI_LIMIT = 2**16
# About 0.05 s of comparisons. Apriori's blocks are shorter, since a row can take far longer.
BLOCK_CELLS = 2**28


class Slabs(NamedTuple):
    bits: Integers  # (column, word): the rows in the slab of the current row
    eps: float
    min_samples: int


class MaxIntersection(NamedTuple):
    """Keep adding the column that leaves the most rows."""

    shared: Integers  # (1, word): the rows in all slabs chosen so far

    @classmethod
    def allocate(cls, columns: int, words: int) -> "MaxIntersection":
        return cls(np.empty((1, words), np.int64))

    def choose(self, slabs: Slabs, narrow: Flags) -> bool:
        _fill(self.shared, 0)
        while True:
            best, most = -1, slabs.min_samples - 1
            for column in range(len(narrow)):
                support = 0 if narrow[column] else _support(self.shared, 0, slabs, column)
                if support > most:
                    best, most = column, support
            if best < 0:
                return True
            narrow[best] = True
            _intersect(self.shared, 0, slabs, best, 0)


class Apriori(NamedTuple):
    """Find the most columns, then the largest support, then the first such set.

    The search runs depth first, so it needs one bit set for each depth and not one for each set.
    """

    shared: Integers  # (depth, word): the rows in the slabs of the columns on the path
    options: Integers  # (depth, place): the later columns that can extend the path
    counts: Integers  # (depth,): the number of those
    taken: Integers  # (depth,): the place of the option on the path

    @classmethod
    def allocate(cls, columns: int, words: int) -> "Apriori":
        depths = columns + 1
        options = np.tile(np.arange(columns), (depths, 1))
        return cls(np.empty((depths, words), np.int64), options, *np.empty((2, depths), np.int64))

    def choose(self, slabs: Slabs, narrow: Flags) -> bool:
        _fill(self.shared, 0)
        self.counts[0], self.taken[0] = len(narrow), -1
        depth, tried, best = 0, 0, (0, 0)
        while depth >= 0 and tried <= APRIORI_LIMIT:
            self.taken[depth] += 1
            left = self.counts[depth] - self.taken[depth]
            if left == 0 or depth + left < best[0]:
                depth -= 1
                continue
            column = self.options[depth, self.taken[depth]]
            support = _support(self.shared, depth, slabs, column)
            # More columns never raise the support, so this bounds all that lies below.
            if support < slabs.min_samples or (depth + left, support) <= best:
                continue
            if (depth + 1, support) > best:
                best = (depth + 1, support)
                _mark_path(self, depth, narrow)
            _intersect(self.shared, depth, slabs, column, depth + 1)
            depth += 1
            _list_options(self, depth, slabs)
            tried += left - 1
        return tried <= APRIORI_LIMIT


Strategy = MaxIntersection | Apriori
STRATEGIES: dict[str, type[Strategy]] = {"max_intersection": MaxIntersection, "apriori": Apriori}


def preferences(points: Floats, eps: float, min_samples: int, strategy: str, job: Job) -> Flags:
    """Return, for each row and column, whether the row's surroundings are narrow there."""
    rows, columns = points.shape
    words = -(-rows // WORD)
    # NaN is in no slab.
    by_column = np.full((columns, words * WORD), np.nan)
    by_column[:, :rows] = points.T
    narrow = np.zeros(points.shape, np.bool_)

    def work(start: int, stop: int) -> None:
        slabs = Slabs(np.empty((columns, words), np.int64), eps, min_samples)
        search = STRATEGIES[strategy].allocate(columns, words)
        row = _choose_all(search, slabs, by_column, narrow, start, stop)
        if row < stop:
            raise ValueError(
                f"strategy='apriori' tries at most {APRIORI_LIMIT:,} sets of columns for a row, "
                f"and row {row} needs more. Use strategy='max_intersection', which has no limit, "
                "or a smaller eps, a larger min_samples or fewer columns."
            )

    block = BLOCK_CELLS // points.size // (16 if strategy == "apriori" else 1)
    job.map(work, rows, min(max(block, 1), 512), "preference vectors")
    return narrow


@by_type
def choose(search: Strategy, slabs: Slabs, narrow: Flags) -> bool:
    """Mark one row's narrow columns. Return False if the search passed its limit."""
    return search.choose(slabs, narrow)


@kernel
def _choose_all(
    search: Strategy,
    slabs: Slabs,
    by_column: Floats,
    narrow: Flags,
    start: int,
    stop: int,
) -> int:
    """Return the first row whose search failed, or ``stop``."""
    for row in range(start, stop):
        for column in range(len(by_column)):
            _cut_slab(slabs, column, by_column, by_column[column, row])
        if not choose(search, slabs, narrow[row]):
            return row
    return stop


@inline
def _cut_slab(slabs: Slabs, column: int, by_column: Floats, centre: float) -> None:
    for word in range(slabs.bits.shape[1]):
        bits = 0
        for bit in range(0, WORD, WIDTH):
            gaps = load(by_column, (column, word * WORD + bit)) - centre
            bits |= (magnitude(gaps) <= slabs.eps) << bit
        slabs.bits[column, word] = bits


@inline
def _list_options(search: Apriori, depth: int, slabs: Slabs) -> None:
    """Keep those of the remaining options, one depth up, that still have enough support."""
    search.counts[depth], search.taken[depth] = 0, -1
    for place in range(search.taken[depth - 1] + 1, search.counts[depth - 1]):
        column = search.options[depth - 1, place]
        if _support(search.shared, depth, slabs, column) >= slabs.min_samples:
            search.options[depth, search.counts[depth]] = column
            search.counts[depth] += 1


@inline
def _mark_path(search: Apriori, depth: int, narrow: Flags) -> None:
    for column in range(len(narrow)):
        narrow[column] = False
    for step in range(depth + 1):
        narrow[search.options[step, search.taken[step]]] = True


@inline
def _fill(shared: Integers, depth: int) -> None:
    for word in range(shared.shape[1]):
        shared[depth, word] = -1


@inline
def _intersect(shared: Integers, depth: int, slabs: Slabs, column: int, target: int) -> None:
    for word in range(shared.shape[1]):
        shared[target, word] = shared[depth, word] & slabs.bits[column, word]


@inline
def _support(shared: Integers, depth: int, slabs: Slabs, column: int) -> int:
    support = 0
    for word in range(shared.shape[1]):
        support += count_bits(shared[depth, word] & slabs.bits[column, word])
    return support
