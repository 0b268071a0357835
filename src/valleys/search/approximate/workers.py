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
from valleys.space.chunked import map_chunks
from valleys.space.space import Space

# A task holds its rows twice while it joins them, has several queries for each of its own, and
# shares the memory with what waits for other tasks.
_REGIONS_IN_MEMORY = 64


def on_blocks(
    function: Callable[..., Any], space: Space, rows: Integers, job: Job
) -> tuple[list[Any], list[Integers]]:
    """Call ``function(points, rows, job=job)`` where some distinct rows lie.

    Returns the results, and for each the places of its rows among those that were given.
    """
    if not space.is_chunked:
        return [function(space.points, rows, job=job)], [np.arange(len(rows))]
    is_wanted = np.zeros(len(space), bool)
    is_wanted[rows] = True
    results = map_chunks(partial(_on_wanted, function), space.points, is_wanted)
    places = [part for part in _by_chunk(space, rows) if len(part)]
    return [result for result in results if result is not None], places


def map_rows(function: Callable[..., Any], space: Space, rows: Integers, job: Job) -> Any:
    """``on_blocks`` for a function that gives an array by row."""
    results, places = on_blocks(function, space, rows, job)
    if not space.is_chunked:
        return results[0]
    return np.concatenate(results)[np.concatenate(places).argsort()]


def _by_chunk(space: Space, rows: Integers) -> list[Integers]:
    order = rows.argsort()
    return np.split(order, np.searchsorted(rows[order], np.cumsum(space.points.chunks[0][:-1])))


def _on_wanted(function: Callable[..., Any], points: Any, is_wanted: Flags) -> Any:
    return function(points, np.flatnonzero(is_wanted), job=Job(1)) if is_wanted.any() else None


def search_on_workers(
    index: Index, space: Space, rows: Integers, probes: Integers, count: int, job: Job
) -> Found:
    """``Index.search`` in all cells."""
    from dask import delayed

    tasks, shape = Tasks(job), (len(rows), count)
    fewest = 1 + space.points.nbytes * _REGIONS_IN_MEMORY // tasks.thread_bytes
    regions = _find_regions(index, max(tasks.threads, fewest), job)
    blocks, edges = space.points.to_delayed().ravel(), np.cumsum([0, *space.points.chunks[0]])
    shared, calls, queries = delayed(index, traverse=False), [], []
    for region in np.unique(regions[probes[:, 0]]):
        is_here = regions == region
        queries.append(np.flatnonzero(is_here[probes].any(axis=1)).astype(INDEX))
        parts = _by_chunk(space, own := rows[queries[-1]])
        pieces = [
            delayed(np.take)(block, own[part] - first, axis=0)
            for block, part, first in zip(blocks, parts, edges, strict=False)
            if len(part)
        ]
        wanted = np.concatenate(parts).argsort(), probes[queries[-1]], is_here, count
        calls.append(delayed(_search_region)(shared, pieces, *wanted))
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
    index: Index, pieces: list[Any], rows: Integers, probes: Integers, is_here: Flags, count: int
) -> Found:
    return index.search(np.concatenate(pieces), rows, probes, is_here, count, Job(1))
