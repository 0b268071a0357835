"""Each site's likely neighbours, from as many cells as it takes to find a given share of them."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from valleys.runtime.arrays import INDEX, Floats, Integers
from valleys.runtime.job import Job
from valleys.runtime.sampling import sample_indices
from valleys.search.approximate.index import Found, Index, fit_index, merge
from valleys.search.approximate.workers import map_rows, on_blocks, search_on_workers
from valleys.search.nearest_rows import sort_lists
from valleys.search.neighbours import Neighbours
from valleys.space.sites import separate_sites
from valleys.space.space import Space

_FEW_ROWS = 4000  # Up to here, comparing all pairs takes no longer than finding cells.
_CELLS = 1.5  # Times the root of the rows. More cells are sharper, but take longer to choose among.
_SAMPLE_PER_CELL = 24
_BLOCK = 1 << 14


class Effort(NamedTuple):
    recall: float  # Search so many cells that this share of the neighbours is found,
    most_cells: float  # but no more than these.
    trials: int = 256  # The rows whose true neighbours tell how many that is.
    fewest_rows: int = 0  # Up to so many, compare all pairs even where cells are a little faster.


class Candidates(NamedTuple):
    """By site, other sites in the order of their distances. A gap holds -1, at distance inf."""

    sites: Integers
    distances: Floats
    homes: Integers  # Each site's cell.
    recall: float  # In a sample.


def count_cells(rows: int) -> int:
    return 1 if rows <= _FEW_ROWS else round(_CELLS * math.sqrt(rows))


def find_candidates(
    space: Space, rows: Integers, count: int, effort: Effort, job: Job
) -> Candidates:
    """Find ``count`` neighbours for each of some distinct dense rows. Their order settles ties."""
    cells = count_cells(len(rows)) if len(rows) > effort.fewest_rows else 1
    sample = space.take(rows[sample_indices(len(rows), _SAMPLE_PER_CELL * max(cells, 3))]).points
    index = fit_index(sample, space.known_transform, cells, job)
    width, recall = (1, 1.0) if cells == 1 else _calibrate(index, space, rows, count, effort, job)
    probes = map_rows(partial(index.probes, count=width), space, rows, job)
    # Each row finds itself too.
    if space.is_chunked:
        found = search_on_workers(index, space, rows, probes, count + 1, job)
    else:
        found = index.search(space.points, rows, probes, np.ones(cells, bool), count + 1, job)
    return Candidates(*_others(found, np.arange(len(rows)), job), probes[:, 0].copy(), recall)


def _true_neighbours(
    index: Index, space: Space, rows: Integers, queries: Integers, count: int, job: Job
) -> Integers:
    """The nearest others of a few sites, from comparing those with all."""
    search = partial(index.search_all, queries=space.take(rows[queries]).points, count=count + 1)
    parts, places = on_blocks(search, space, rows, job)
    parts = [
        part._replace(numbers=np.append(own, -1)[part.numbers])
        for part, own in zip(parts, places, strict=True)
    ]
    return _others(merge(parts, count + 1), queries, job)[0]


def _calibrate(
    index: Index, space: Space, rows: Integers, count: int, effort: Effort, job: Job
) -> tuple[int, float]:
    """How many cells each row is to search, and the share of its neighbours that lie in them."""
    queries = sample_indices(len(rows), effort.trials, seed=1)
    true = _true_neighbours(index, space, rows, queries, count, job)
    points = space.take(rows[np.r_[queries, true.ravel()]]).points
    most = int(min(effort.most_cells, len(index.centres)))
    probes = index.probes(points, np.arange(len(queries)), most, job)
    homes = index.probes(points, np.arange(len(queries), len(points)), 1, job).reshape(true.shape)
    shares = (probes[:, None] == homes[:, :, None]).mean(axis=(0, 1)).cumsum()
    width = min(int(np.searchsorted(shares, effort.recall)) + 1, most)
    return width, min(float(shares[width - 1]), 1.0)


def _others(found: Found, own: Integers, job: Job) -> tuple[Integers, Floats]:
    """Sort the lists by distance, without the query itself, or else without the farthest."""
    shape = len(own), found.numbers.shape[1] - 1
    numbers, distances = np.empty(shape, INDEX), np.empty(shape)

    sites = separate_sites(np.empty(max(found.numbers.max(), 0) + 1, np.int64))

    def fill(start: int, stop: int) -> None:
        some = found.numbers[start:stop].astype(INDEX)
        lengths = np.asarray(found.distances[start:stop], float)
        starts = np.arange(len(some) + 1) * some.shape[1]
        owners = own[start:stop].astype(INDEX)
        lists = Neighbours(owners, np.empty(0), starts, some.ravel(), lengths.ravel())
        distances[start:stop], numbers[start:stop] = sort_lists(lists, sites, shape[1], True)

    job.map(fill, len(own), _BLOCK)
    return numbers, distances
