"""An inverted file: k-means cells, of which each row searches the few that are nearest to it.

The methods take any block of rows, so they serve one machine and Dask's workers alike.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from valleys.runtime.arrays import Flags, Floats, Integers
from valleys.runtime.job import Job
from valleys.search.approximate.scan import pack_members, scan
from valleys.search.tiles.bounds import Bounds
from valleys.search.tiles.quantiser import SAMPLE, Quantiser, fit_quantiser
from valleys.space.pairs import DenseVectors
from valleys.space.transform import Transform

_ROUNDS = 4  # Of Lloyd's algorithm.
_SPARED = 0.04  # One pair of the sample. Bounds rank the rows here, so blunt ones cost recall.
_BLOCK = 1 << 10


class Found(NamedTuple):
    """By query, its nearest rows in the order of their bounds. A gap holds -1, at distance inf."""

    numbers: Integers
    bounds: Bounds
    distances: Floats | Bounds  # The bounds again, until the rows are measured.


@dataclass(frozen=True, eq=False)
class Index:
    transform: Transform
    quantiser: Quantiser
    centres: Any  # Of the cells, as rows.

    def probes(self, points: Any, rows: Integers, count: int, job: Job) -> Integers:
        """For each of some rows, so many cells from the nearest on. The first is its *home*."""
        centres = DenseVectors(self.centres, self.transform)
        members = pack_members(self.quantiser, centres, np.arange(len(self.centres)))
        vectors = centres.like(points)
        return scan(self.quantiser, members, vectors, rows, count, job, title="Cells").numbers

    def search(
        self, points: Any, rows: Integers, probes: Integers, is_here: Flags, count: int, job: Job
    ) -> Found:
        """Search the rows in the cells that are here. The answer numbers them as ``rows`` does."""
        vectors = DenseVectors(points, self.transform)
        homes = np.where(is_here[probes[:, 0]], probes[:, 0], -1)
        members = pack_members(self.quantiser, vectors, rows, homes, job)
        lists = scan(self.quantiser, members, vectors, rows, count, job, probes, "Neighbours")
        del members
        return Found(*lists, _measure(vectors, rows, vectors, rows, lists.numbers, job))

    def search_all(self, points: Any, rows: Integers, queries: Any, count: int, job: Job) -> Found:
        """Compare a few outside points with all of some rows."""
        vectors, numbers = DenseVectors(points, self.transform), np.arange(len(queries))
        outside = vectors.like(queries)

        def work(start: int, stop: int) -> Found:
            members = pack_members(self.quantiser, vectors, rows[start:stop])
            found, bounds = scan(self.quantiser, members, outside, numbers, count, Job(1))
            return Found(np.where(found < 0, -1, found + start), bounds, bounds)

        found = merge(job.map(work, len(rows), 16 * _BLOCK), count)
        distances = _measure(outside, numbers, vectors, rows, found.numbers, job)
        return found._replace(distances=distances)


def fit_index(sample: Any, transform: Transform, cells: int, job: Job) -> Index:
    """Find so many cells for rows like those of a sample, which is in random order."""
    vectors, rows = DenseVectors(sample, transform), np.arange(len(sample))
    quantiser = fit_quantiser(vectors, rows[:SAMPLE], _SPARED)
    # Without the allowance for rounding, which differs by row, the bounds rank more truly.
    quantiser = quantiser._replace(error_bound=quantiser.error_bound._replace(step_error=0.0))
    index = Index(transform, quantiser, sample[:cells])
    for _ in range(_ROUNDS if cells > 1 else 0):
        homes = index.probes(sample, rows, 1, job)[:, 0]
        sizes = np.bincount(homes, minlength=cells)
        shares = (1 / sizes[homes]).astype(sample.dtype)
        means = csr_array((shares, (homes, rows)), (cells, len(rows))) @ sample
        index = replace(index, centres=np.where(sizes[:, None] > 0, means, index.centres))
    return index


def merge(parts: list[Found], count: int) -> Found:
    """Keep the nearest of several answers to the same queries."""
    fields: list[Any] = [np.hstack(arrays) for arrays in zip(*parts, strict=True)]
    whole = Found(*fields)
    best = whole.bounds.argsort(axis=1, kind="stable")[:, :count]
    return Found(*(np.take_along_axis(array, best, axis=1) for array in fields))


def _measure(
    queries: DenseVectors,
    query_rows: Integers,
    vectors: DenseVectors,
    rows: Integers,
    numbers: Integers,
    job: Job,
) -> Floats:
    """The exact distance from each query to the rows on its list."""
    out, count = np.empty(numbers.shape), numbers.shape[1]

    def fill(start: int, stop: int) -> None:
        some = numbers[start:stop]
        flat = queries.distances(query_rows[start:stop].repeat(count), vectors, rows[some.ravel()])
        out[start:stop] = np.where(some < 0, np.inf, flat.reshape(some.shape))

    job.map(fill, len(out), _BLOCK, "Distances")
    return out
