"""Likely neighbours, from pynndescent's NN-descent (Dong, Charikar and Li, 2011)."""

import warnings
from threading import Lock
from typing import NamedTuple

import numba
import numpy as np

from valleys.runtime.arrays import INDEX, Integers
from valleys.runtime.job import Job
from valleys.search.tiles.bounds import Bounds
from valleys.search.tiles.dense import DenseFilter

_BLOCK = 1 << 8
# A little below the library's defaults, at a cost of about 0.1% of the neighbours.
_EFFORT = {"n_trees": 8, "delta": 0.01}
# Numba's plainest threading layer ends the process if two threads enter it at once.
_ONE_AT_A_TIME = Lock()


class Candidates(NamedTuple):
    sites: Integers  # By site, a row of sites. A gap holds the site itself.
    reach: Bounds  # By site, about how far its row goes, as the filter bounds distances.


def find_candidates(filter: DenseFilter, width: int, job: Job) -> Candidates:
    """For each site, so many sites that are probably its nearest. There must be more than that."""
    from pynndescent import NNDescent

    threads = min(job.threads, numba.config.NUMBA_NUM_THREADS)
    with job.stage("Neighbours", 1), _ONE_AT_A_TIME, warnings.catch_warnings():
        # The caller makes up for short rows, and measures the recall.
        warnings.filterwarnings("ignore", "Failed to correctly find n_neighbors")
        index = NNDescent(
            _coordinates(filter, job), n_neighbors=width, **_EFFORT, random_state=0, n_jobs=threads
        )
    sites, lengths = index.neighbor_graph
    is_gap, own = sites < 0, np.arange(len(sites), dtype=INDEX)[:, None]
    reach = lengths.max(axis=1, where=~is_gap, initial=0) ** 2
    return Candidates(np.where(is_gap, own, sites).astype(INDEX, copy=False), reach)


def _coordinates(filter: DenseFilter, job: Job) -> Bounds:
    """The filter's own: centred, of unit size, and with sites that are alike together in memory."""
    rows, columns = filter.sites.rows, filter.vectors.columns
    out = np.empty((len(rows), columns), np.float32)

    def fill(start: int, stop: int) -> None:
        panels = filter.quantiser.in_floats(filter.vectors, rows[start:stop]).values
        out[start:stop] = panels.transpose(0, 2, 1).reshape(-1, columns)[: stop - start]

    job.map(fill, len(rows), _BLOCK)
    return out
