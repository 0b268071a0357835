"""The filter for sparse rows, which looks only at the columns that two rows share."""

from typing import Any, NamedTuple

import numpy as np

from valleys.runtime.arrays import INDEX, Floats, Integers
from valleys.runtime.job import Job
from valleys.runtime.kernel import kernel
from valleys.runtime.sampling import sample_indices
from valleys.runtime.simd import WIDTH, first_lanes, load, lowest_bit, store
from valleys.search.costs import SPARSE_ENTRY
from valleys.search.tiles.bounds import Bounds, make_error_bound
from valleys.search.tiles.filter import CandidateFilter
from valleys.search.tiles.shortlists import (
    NO_MASK,
    ComponentMask,
    Shortlists,
    make_shortlists,
    note,
    padded,
)
from valleys.space.pairs import SparseVectors, is_columnwise
from valleys.space.rules import Largest, Powers, Rule, fold
from valleys.space.sites import Sites, find_sites
from valleys.space.space import Space
from valleys.space.transform import Angular

# Of two rows' norms: more than taking up to 2^31 shared terms back out of them can lose.
_CANCELLATION = 2.0**-18
_SAMPLE = 64  # Rows in which the zeros of a dense table are counted.


class Lines(NamedTuple):
    """Quantised coordinates, compressed by row or by column."""

    starts: Integers
    indices: Integers
    values: Floats
    norms: Floats  # By row: the reduced norm, less the margin.


class SparseFilter(CandidateFilter):
    """For rules that sum: a reduced distance is both norms, corrected in the shared columns."""

    vectors: SparseVectors

    def __init__(self, space: Space, job: Job) -> None:
        transform = space.known_transform
        self.vectors = SparseVectors(space.points, transform)
        self.sites = sparse_sites(self.vectors, space.units, job)
        matrix = self.vectors.matrix
        sample = slice(None, None, 1 + matrix.nnz // 1000)
        sizes = np.abs(matrix.data[sample] - self.vectors.rows.absent[matrix.indices[sample]])
        self.error_bound = make_error_bound(transform.rule, sizes, matrix.shape[1])
        if isinstance(transform.rule, Largest):
            # A maximum cannot be corrected, so all bounds are 0 and every pair gets measured.
            self.error_bound = self.error_bound._replace(shrink=0.0)
        quantised, norms = self._quantise(self.vectors, self.sites.rows)
        self._columns = _lines(quantised.tocsc(), norms)
        shared = np.square(np.diff(self._columns.starts), dtype=float).sum() / self.sites.size**2
        term = 1024 if isinstance(transform.rule, Powers) else 64
        # The second part stands for the exact distances.
        self.cost = int(16 + term * (shared + quantised.nnz / self.sites.size / 8))

    def _quantise(self, vectors: SparseVectors, rows: Integers) -> tuple[Any, Floats]:
        quantised, error_bound = vectors.matrix[rows], self.error_bound
        with np.errstate(over="ignore"):
            values = (quantised.data - vectors.rows.absent[quantised.indices]) * error_bound.scale
        quantised.data = values.clip(-error_bound.clip, error_bound.clip)
        norms = np.empty(len(rows))
        _fill_norms(vectors.transform.rule, _lines(quantised, norms))
        return quantised, padded(
            norms * (1 - error_bound.norm_share - _CANCELLATION) - error_bound.underflow
        )

    def shortlist(
        self,
        vectors: SparseVectors,
        rows: Integers,
        cutoffs: Bounds,
        room: int,
        component_mask: ComponentMask = NO_MASK,
    ) -> Shortlists:
        # Every site is bounded anyway, so a search for an edge out gains nothing from a low cutoff.
        lists = make_shortlists(cutoffs + np.inf if component_mask.is_set else cutoffs, room)
        self._fill(vectors, rows, lists, component_mask)
        return lists

    def shortlist_all(self, cutoffs: Bounds, room: int, job: Job) -> Shortlists:
        lists = make_shortlists(cutoffs, room)

        def work(start: int, stop: int) -> None:
            self._fill(self.vectors, self.sites.rows[start:stop], lists.part(start, stop), NO_MASK)

        size = self.sites.size
        job.map(work, size, self.block(room), "Neighbours", self.least_block(size))
        return lists

    def _fill(
        self,
        vectors: SparseVectors,
        rows: Integers,
        lists: Shortlists,
        component_mask: ComponentMask,
    ) -> None:
        queries, totals = _lines(*self._quantise(vectors, rows)), np.zeros(len(self._columns.norms))
        rule, shrink = vectors.transform.rule, self.error_bound.shrink
        _scan(rule, shrink, queries, self._columns, self.sites.size, lists, component_mask, totals)


def suits_sparse(space: Space) -> bool:
    """Whether the rows are sparse, or so nearly all zeros that they are best made so."""
    if space.is_sparse:
        return True
    transform = space.known_transform
    if not is_columnwise(transform) or (isinstance(transform, Angular) and transform.is_centred):
        return False
    filled = (space.points[sample_indices(len(space), _SAMPLE)] != 0).mean(axis=0)
    # The entries that one bound goes through.
    entries = 4 * filled.sum() if isinstance(transform.rule, Largest) else np.square(filled).sum()
    return bool(filled.mean() < 1 / 40 and SPARSE_ENTRY * (entries + 0.15) < len(filled))


def sparse_sites(vectors: SparseVectors, units: Integers, job: Job) -> Sites:
    """Join the rows with identical coordinates."""
    starts, columns, values, _ = vectors.rows
    numbers: dict[bytes, int] = {}
    keys = [
        numbers.setdefault(columns[start:stop].tobytes() + values[start:stop].tobytes(), start)
        for start, stop in zip(starts[:-1].tolist(), starts[1:].tolist(), strict=True)
    ]
    return find_sites(np.array(keys, dtype=float)[:, None], units, job)


def _lines(matrix: Any, norms: Floats) -> Lines:
    return Lines(matrix.indptr.astype(np.int64), matrix.indices.astype(INDEX), matrix.data, norms)


@kernel
def _fill_norms(rule: Rule, rows: Lines) -> None:
    for row in range(len(rows.norms)):
        norm = 0.0
        for entry in range(rows.starts[row], rows.starts[row + 1]):
            norm = fold(rule, norm, rows.values[entry], rows.indices[entry])
        rows.norms[row] = norm


@kernel
def _scan(
    rule: Rule,
    shrink: float,
    queries: Lines,
    columns: Lines,
    count: int,
    lists: Shortlists,
    component_mask: ComponentMask,
    totals: Floats,
) -> None:
    for query in range(len(queries.starts) - 1):
        for first in range(0, count, WIDTH):
            store(totals, first, load(columns.norms, first) + queries.norms[query])
        for entry in range(queries.starts[query], queries.starts[query + 1]):
            column, own = queries.indices[entry], queries.values[entry]
            term = fold(rule, 0.0, own, column)
            for other in range(columns.starts[column], columns.starts[column + 1]):
                value = columns.values[other]
                correction = fold(rule, 0.0, own - value, column) - fold(rule, term, value, column)
                totals[columns.indices[other]] += correction
        for first in range(0, count, WIDTH):
            hits = load(totals, first) * shrink < lists.cutoffs[query]
            hits &= first_lanes(count - first)
            if len(component_mask.of_sites):
                hits &= load(component_mask.of_sites, first) != component_mask.of_lists[query]
            while hits:
                site = first + lowest_bit(hits)
                hits &= hits - 1
                note(lists, query, site, totals[site] * shrink)
