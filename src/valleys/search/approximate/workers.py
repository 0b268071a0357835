"""The search of cells on Dask. The client holds the cells' centres, and a few numbers for each row.

A task searches a *region*: cells that lie together. It gets their rows, and the other rows that
probe any of them. So a row is sent to a few regions, however many there are.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from valleys.runtime.arrays import INDEX, Flags, Integers
from valleys.runtime.job import Job
from valleys.runtime.sampling import sample_indices
from valleys.runtime.scheduler import Tasks
from valleys.search.approximate.index import Found, Index, fit_index, merge
from valleys.space.chunked import digest_rows, map_chunks
from valleys.space.sites import Sites, find_sites
from valleys.space.space import Space

# A task holds its rows twice while it joins them, has several queries for each of its own, and
# shares the memory with what waits for other tasks.
_REGIONS_IN_MEMORY = 64


def distinct_rows(space: Space, job: Job) -> Sites:
    """``find_sites`` for dense rows, wherever they lie."""
    if not space.is_chunked:
        return find_sites(space.points, space.units, job)
    return find_sites(np.concatenate(map_chunks(digest_rows, space.points)), space.units, job)


def on_blocks(
    function: Callable[..., Any], space: Space, rows: Integers, job: Job
) -> tuple[list[Any], Integers]:
    """Call ``function(points, rows, job=job)`` where the rows lie, which are in rising order.

    Returns the results, and for each the number of rows that came before.
    """
    if not space.is_chunked:
        return [function(space.points, rows, job=job)], np.zeros(1, INDEX)
    is_wanted = np.zeros(len(space), bool)
    is_wanted[rows] = True
    results = map_chunks(partial(_on_wanted, function), space.points, is_wanted)
    firsts = np.searchsorted(rows, np.cumsum([0, *space.points.chunks[0]]))
    return [result for result in results if result is not None], np.unique(firsts)[:-1]


def _on_wanted(function: Callable[..., Any], points: Any, is_wanted: Flags) -> Any:
    return function(points, np.flatnonzero(is_wanted), job=Job(1)) if is_wanted.any() else None


def search_on_workers(
    index: Index, space: Space, rows: Integers, probes: Integers, count: int, job: Job
) -> Found:
    """``Index.search`` in all cells."""
    from dask import delayed

    tasks, shape = Tasks(job), (len(rows), count)
    wanted = max(tasks.threads, 1 + space.points.nbytes * _REGIONS_IN_MEMORY // tasks.thread_bytes)
    regions = _find_regions(index, wanted, job)
    blocks, edges = space.points.to_delayed().ravel(), np.cumsum([0, *space.points.chunks[0]])
    shared, calls, queries = delayed(index, traverse=False), [], []
    for region in np.unique(regions[probes[:, 0]]):
        is_here = regions == region
        queries.append(np.flatnonzero(is_here[probes].any(axis=1)).astype(INDEX))
        parts = np.split(rows[queries[-1]], np.searchsorted(rows[queries[-1]], edges[1:-1]))
        pieces = [
            delayed(np.take)(block, part - first, axis=0)
            for block, part, first in zip(blocks, parts, edges, strict=False)
            if len(part)
        ]
        calls.append(delayed(_search_region)(shared, pieces, probes[queries[-1]], is_here, count))
    out = Found(np.full(shape, -1, INDEX), np.full(shape, np.inf, "f4"), np.full(shape, np.inf))
    with tasks.running():
        futures = tasks.start(calls)
        tasks.watch(futures, "Neighbours")
        for future, some in zip(futures, queries, strict=True):
            found = future.result()
            found = found._replace(numbers=np.append(some, INDEX(-1))[found.numbers])
            best = merge([Found._make(array[some] for array in out), found], count)
            out.numbers[some], out.bounds[some], out.distances[some] = best
    return out


def _find_regions(index: Index, count: int, job: Job) -> Integers:
    """Each cell's region: the cells of the cells."""
    cells = len(index.centres)
    coarse = fit_index(
        index.centres[sample_indices(cells, cells)], index.transform, min(count, cells), job
    )
    return coarse.probes(index.centres, np.arange(cells), 1, job)[:, 0]


def _search_region(
    index: Index, pieces: list[Any], probes: Integers, is_here: Flags, count: int
) -> Found:
    points = np.concatenate(pieces)
    return index.search(points, np.arange(len(points)), probes, is_here, count, Job(1))
