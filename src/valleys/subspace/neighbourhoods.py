"""The neighbourhoods from which HiSC and HiCO make their local models."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

import numpy as np

from valleys.runtime.arrays import Floats
from valleys.search.interface import Neighbours, Search
from valleys.space.space import Space

Result = TypeVar("Result")
# From the gaps to the neighbours (query, neighbour, column) and their shares (query, neighbour).
Describe = Callable[[Floats, Floats], Result]

BLOCK_CELLS = 2**17


def describe_neighbourhoods(
    search: Search, n_neighbors: int, describe: Describe[Result], sample: Space | None = None
) -> list[Result]:
    """Describe the neighbourhoods of all sites in order, or of a sample, a block at a time.

    One holds the row itself and all ties. Its shares sum to 1, and shorter lists are padded with 0.
    """
    points = search.space.points
    queries = points[search.sites.rows] if sample is None else sample.points
    columns = points.shape[1]
    results: list[Result] = []
    for lists in search.neighbour_blocks(n_neighbors + 1, queries=sample, lean=True):
        block = max(1, BLOCK_CELLS // (columns * max(columns, lists.lengths.max())))
        work = partial(_describe_block, search, queries, lists, describe)
        results += search.job.map(work, len(lists.owners), block, "local models")
    return results


def repeats(search: Search) -> int:
    """How often a typical row occurs. Copies show no shape, so default counts grow with this."""
    return int(np.median(search.sites.copies))


def _describe_block(
    search: Search,
    queries: Floats,
    lists: Neighbours,
    describe: Describe[Result],
    start: int,
    stop: int,
) -> Result:
    lengths = np.diff(lists.starts[start : stop + 1])
    filled = np.arange(lengths.max()) < lengths[:, None]
    sites = np.zeros(filled.shape, np.intp)
    sites[filled] = lists.sites[lists.starts[start] : lists.starts[stop]]
    # Searches list neighbours in any order, and the sums must not depend on it.
    rows = np.where(filled, search.sites.rows[sites], len(search.space))
    sites = np.take_along_axis(sites, rows.argsort(axis=1), axis=1)

    gaps = search.space.points.take(search.sites.rows[sites], axis=0)
    gaps -= queries[lists.owners[start:stop], None]
    copies = search.sites.copies[sites] * filled
    return describe(gaps, copies / copies.sum(axis=1, keepdims=True))
