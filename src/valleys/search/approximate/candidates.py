"""Likely neighbours, from faiss's HNSW index (Malkov and Yashunin, 2020)."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from valleys.runtime.arrays import INDEX, Integers
from valleys.runtime.job import Job
from valleys.search.tiles.dense import DenseSieve
from valleys.search.tiles.gauge import Bounds

# On 10,000 sentence embeddings these find 98% of the 20 nearest.
_LINKS, _BUILD_BREADTH, _LEAST_BREADTH = 16, 40, 32
_BATCH = 1 << 14
_LARGEST_HALF = float(np.finfo(np.float16).max)


class Candidates(NamedTuple):
    sites: Integers  # By site, a row of the others. A gap holds the site itself.
    reach: Bounds  # By site, about how far its row goes, as the sieve bounds distances.


def find_candidates(sieve: DenseSieve, width: int, job: Job) -> Candidates:
    """For each site, so many sites that are probably its nearest."""
    faiss: Any = import_module("faiss")

    size = sieve.sites.size
    # The sieve's coordinates are centred and of unit size, so 16 bits hold them well.
    index = faiss.IndexHNSWSQ(sieve.table.columns, faiss.ScalarQuantizer.QT_fp16, _LINKS)
    index.hnsw.efConstruction, index.hnsw.efSearch = _BUILD_BREADTH, max(width, _LEAST_BREADTH)
    # Sites that are alike have successive numbers, but the index must grow evenly everywhere.
    shuffled = np.random.default_rng(0).permutation(size).astype(INDEX)
    found = Candidates(np.empty((size, width), INDEX), np.empty(size, np.float32))

    def add(start: int, stop: int) -> None:
        index.add(_coordinates(sieve, shuffled[start:stop]))

    def look_up(start: int, stop: int) -> None:
        own = np.arange(start, stop)
        squares, entries = index.search(_coordinates(sieve, own), width)
        found.sites[own] = np.where(entries < 0, own[:, None], shuffled[entries])
        found.reach[own] = np.where(entries < 0, 0, squares).max(axis=1)

    # faiss has threads of its own, and looks for Ctrl-C only on the main one.
    with _threads(faiss, job.threads), Job(1, job.progress) as alone:
        alone.map(add, size, _BATCH, "Indexing")
        alone.map(look_up, size, _BATCH, "Neighbours")
    return found


def _coordinates(sieve: DenseSieve, sites: Integers) -> Bounds:
    panels = sieve.lens.pack(sieve.table, sieve.sites.rows[sites]).values
    rows = panels.transpose(0, 2, 1).reshape(-1, sieve.table.columns)[: len(sites)]
    return rows.clip(-_LARGEST_HALF, _LARGEST_HALF)


@contextmanager
def _threads(faiss: Any, count: int) -> Iterator[None]:
    before = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(count)
    try:
        yield
    finally:
        faiss.omp_set_num_threads(before)
