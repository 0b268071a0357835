"""The sieve for sparse rows, which looks only at the columns that two rows share."""

from typing import Any, NamedTuple

import numpy as np

from valleys.runtime.arrays import INDEX, Floats, Integers
from valleys.runtime.job import Job
from valleys.runtime.kernel import kernel
from valleys.runtime.simd import WIDTH, first_lanes, load, lowest_bit, store
from valleys.search.tiles.gauge import Bounds, make_gauge
from valleys.search.tiles.pivots import drawn
from valleys.search.tiles.shortlists import (
    NO_FENCE,
    Fence,
    Shortlists,
    make_shortlists,
    note,
    padded,
)
from valleys.search.tiles.sieve import Sieve
from valleys.search.tiles.tables import SparseTable, is_columnwise
from valleys.space.embedding import Embedding
from valleys.space.rules import Largest, Powers, Rule, fold
from valleys.space.sites import Sites, find_sites
from valleys.space.space import Space

# Of two rows' norms: more than taking up to 2^31 shared terms back out of them can lose.
_CANCELLATION = 2.0**-18
_SAMPLE = 64  # Rows in which the zeros of a dense table are counted.


class Lines(NamedTuple):
    """Rough coordinates, compressed by row or by column."""

    starts: Integers
    indices: Integers
    values: Floats
    norms: Floats  # By row: the reduced norm, less the margin.


class SparseSieve(Sieve):
    """For rules that sum: a reduced distance is both norms, corrected in the shared columns."""

    table: SparseTable

    def __init__(self, space: Space, embedding: Embedding, job: Job) -> None:
        self.table = SparseTable(space.points, embedding)
        self.sites = sparse_sites(self.table, space.units, job)
        matrix = self.table.matrix
        sample = slice(None, None, 1 + matrix.nnz // 1000)
        sizes = np.abs(matrix.data[sample] - self.table.rows.absent[matrix.indices[sample]])
        self.gauge = make_gauge(embedding.rule, sizes, matrix.shape[1])
        if isinstance(embedding.rule, Largest):
            # A maximum cannot be corrected, so all bounds are 0 and every pair gets measured.
            self.gauge = self.gauge._replace(shrink=0.0)
        rough, norms = self._roughen(self.table, self.sites.rows)
        self._columns = _lines(rough.tocsc(), norms)
        shared = np.square(np.diff(self._columns.starts), dtype=float).sum() / self.sites.size**2
        term = 1024 if isinstance(embedding.rule, Powers) else 64
        # The second part stands for the exact distances.
        self.cost = int(16 + term * (shared + rough.nnz / self.sites.size / 8))

    def _roughen(self, table: SparseTable, rows: Integers) -> tuple[Any, Floats]:
        rough, gauge = table.matrix[rows], self.gauge
        with np.errstate(over="ignore"):
            values = (rough.data - table.rows.absent[rough.indices]) * gauge.zoom
        rough.data = values.clip(-gauge.clip, gauge.clip)
        norms = np.empty(len(rows))
        _fill_norms(table.embedding.rule, _lines(rough, norms))
        return rough, padded(norms * (1 - gauge.sliver - _CANCELLATION) - gauge.dust)

    def shortlist(
        self,
        table: SparseTable,
        rows: Integers,
        ceilings: Bounds,
        room: int,
        fence: Fence = NO_FENCE,
    ) -> Shortlists:
        # Every site is bounded anyway, so a search for a bridge may as well see far.
        lists = make_shortlists(ceilings + np.inf if fence.is_up else ceilings, room)
        self._fill(table, rows, lists, fence)
        return lists

    def shortlist_all(self, ceilings: Bounds, room: int, job: Job) -> Shortlists:
        lists = make_shortlists(ceilings, room)

        def work(start: int, stop: int) -> None:
            part = Shortlists._make(field[start:stop] for field in lists)
            self._fill(self.table, self.sites.rows[start:stop], part, NO_FENCE)

        size = self.sites.size
        job.map(work, size, self.block(room), "Neighbours", self.least_block(size))
        return lists

    def _fill(self, table: SparseTable, rows: Integers, lists: Shortlists, fence: Fence) -> None:
        queries, totals = _lines(*self._roughen(table, rows)), np.zeros(len(self._columns.norms))
        rule, shrink = table.embedding.rule, self.gauge.shrink
        _scan(rule, shrink, queries, self._columns, self.sites.size, lists, fence, totals)


def suits_sparse(space: Space, embedding: Embedding) -> bool:
    """Whether the rows are sparse, or so nearly all zeros that they are best made so."""
    if space.is_sparse:
        return True
    if embedding.metric.name == "correlation" or not is_columnwise(embedding):
        return False
    filled = (space.points[drawn(len(space), _SAMPLE)] != 0).mean(axis=0)
    # The entries that one bound goes through. Each costs as much as 200 columns of a tile.
    entries = 4 * filled.sum() if isinstance(embedding.rule, Largest) else np.square(filled).sum()
    return bool(filled.mean() < 1 / 40 and 200 * (entries + 0.15) < len(filled))


def sparse_sites(table: SparseTable, units: Integers, job: Job) -> Sites:
    """Join the rows with identical coordinates."""
    starts, columns, values, _ = table.rows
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
            norm = fold(rule, norm, rows.values[entry])
        rows.norms[row] = norm


@kernel
def _scan(
    rule: Rule,
    shrink: float,
    queries: Lines,
    columns: Lines,
    count: int,
    lists: Shortlists,
    fence: Fence,
    totals: Floats,
) -> None:
    for query in range(len(queries.starts) - 1):
        for first in range(0, count, WIDTH):
            store(totals, first, load(columns.norms, first) + queries.norms[query])
        for entry in range(queries.starts[query], queries.starts[query + 1]):
            column, own = queries.indices[entry], queries.values[entry]
            term = fold(rule, 0.0, own)
            for other in range(columns.starts[column], columns.starts[column + 1]):
                value = columns.values[other]
                correction = fold(rule, 0.0, own - value) - fold(rule, term, value)
                totals[columns.indices[other]] += correction
        for first in range(0, count, WIDTH):
            hits = load(totals, first) * shrink < lists.ceilings[query]
            hits &= first_lanes(count - first)
            if len(fence.of_sites):
                hits &= load(fence.of_sites, first) != fence.of_lists[query]
            while hits:
                site = first + lowest_bit(hits)
                hits &= hits - 1
                note(lists, query, site, totals[site] * shrink)
