"""DBSCAN at one radius (Ester, Kriegel, Sander and Xu 1996), which needs no walk.

Until they are numbered, clusters go by their *seed*: their lowest core row. A border point joins
the neighbouring cluster with the lowest seed. That is what expanding from each row in turn gives.
"""

import math
from contextlib import suppress
from functools import partial

import numpy as np

from valleys.flat.expansion import expand
from valleys.runtime.arrays import INDEX, Flags, Integers
from valleys.runtime.disjoint import find_root
from valleys.runtime.job import Job
from valleys.runtime.kernel import kernel
from valleys.runtime.simd import smaller, where
from valleys.search import costs
from valleys.search.boruvka import core_components
from valleys.search.choice import choose_search
from valleys.search.direct import FoldedSearch
from valleys.search.interface import Ability, Neighbours, Search, TooManyEdges
from valleys.space.space import Space

_WIDEST = float(np.finfo(float).max) / 2  # No radius takes in an infinite distance.
_BLOCK = 1 << 16


def search_for_dbscan(space: Space, job: Job, approximate: bool) -> Search:
    """``choose_search``, except that a few rows are soonest expanded over all their pairs."""
    is_small = len(space) <= costs.SMALL_FOR_DBSCAN and costs.is_small(space)
    if is_small and FoldedSearch.serves(space) and not approximate:
        return FoldedSearch(space, job)
    return choose_search(space, job, approximate)


def dbscan_labels(search: Search, eps: float, min_samples: int) -> tuple[Integers, Flags]:
    """Return each row's label, numbered as in scikit-learn, and whether it is a core point."""
    rows = len(search.space)
    if min_samples > search.space.total_weight:
        return np.full(rows, -1), np.zeros(rows, bool)
    seeds, is_core = _find_seeds(search, min_samples, min(eps, _WIDEST))
    labels, row_is_core = np.empty(rows, np.intp), np.empty(rows, bool)
    numbers = np.zeros(rows + 1, INDEX)
    _number_seeds(seeds, numbers)
    label = partial(
        _label_rows, search.sites.of_rows(), seeds, is_core, numbers, labels, row_is_core
    )
    search.job.map(label, rows, _BLOCK)
    return labels, row_is_core


def _find_seeds(search: Search, count: int, radius: float) -> tuple[Integers, Flags]:
    """By site: the seed, or the number of rows for noise, and whether it is core."""
    if Ability.RADIUS in search.abilities:
        return _by_totals(search, count, radius)
    if Ability.EDGES in search.abilities:
        with suppress(TooManyEdges):
            return _by_lists(search, count, radius)
    return expand(search, count, radius)


def _by_lists(search: Search, count: int, radius: float) -> tuple[Integers, Flags]:
    """Join the core sites in each other's lists, and the rest by Borůvka's rounds."""
    lists = search.neighbours(count, radius, lean=True)
    is_core = lists.radii < np.inf
    # At one cost for all edges, a component stops searching as soon as it has found any.
    level = lists._replace(radii=np.where(is_core, radius, np.inf))
    core_seeds = _seeds_of(search, core_components(search, level, radius), is_core)
    seeds = core_seeds.copy()
    search.job.map(partial(_join_borders, lists, core_seeds, seeds), len(seeds), _BLOCK)
    return seeds, is_core


def _by_totals(search: Search, count: int, radius: float) -> tuple[Integers, Flags]:
    """Find cores, components and borders with no lists, so that a wide radius costs no more."""
    is_core = search.find_cores(count, radius)
    seeds = _seeds_of(search, search.join_within(is_core, radius), is_core)
    # Where two rows suffice, a row that is not core has none in reach.
    if (count > 2 or search.space.weights is not None) and not is_core.all():
        seeds = np.where(is_core, seeds, search.least_within(seeds, radius, ~is_core))
    return seeds, is_core


def _seeds_of(search: Search, parents: Integers, is_core: Flags) -> Integers:
    """Give each core site the lowest row in its tree of a forest. The others are noise."""
    seeds = np.full(len(parents), len(search.space), INDEX)
    _spread_lowest(parents, search.sites.rows, is_core, seeds)
    return seeds


@kernel
def _spread_lowest(parents: Integers, rows: Integers, is_core: Flags, seeds: Integers) -> None:
    for site in range(len(parents)):
        root = parents[site] = find_root(parents, site)
        seeds[root] = smaller(seeds[root], where(is_core[site], rows[site], seeds[root]))
    for site in range(len(parents)):
        seeds[site] = seeds[parents[site]]


@kernel
def _number_seeds(seeds: Integers, numbers: Integers) -> None:
    """Give the rows that are seeds their labels. The spare last entry is for noise."""
    for site in range(len(seeds)):
        numbers[seeds[site]] = 1
    count = 0
    for row in range(len(numbers)):
        numbers[row], count = count, count + numbers[row]
    numbers[-1] = -1


@kernel
def _label_rows(
    site_of_row: Integers,
    seeds: Integers,
    is_core: Flags,
    numbers: Integers,
    labels: Integers,
    row_is_core: Flags,
    start: int,
    stop: int,
) -> None:
    for row in range(start, stop):
        site = site_of_row[row]
        labels[row], row_is_core[row] = numbers[seeds[site]], is_core[site]


@kernel
def _join_borders(
    lists: Neighbours, core_seeds: Integers, seeds: Integers, start: int, stop: int
) -> None:
    """Give each site that is not core the lowest seed in its list, which holds all in reach."""
    for site in range(start, stop):
        if lists.radii[site] == math.inf:
            for entry in range(lists.starts[site], lists.starts[site + 1]):
                seeds[site] = smaller(seeds[site], core_seeds[lists.sites[entry]])
