"""DBSCAN at one radius (Ester, Kriegel, Sander and Xu 1996), which needs no walk.

Until they are numbered, clusters go by their *seed*: their lowest core row. A border point joins
the neighbouring cluster with the lowest seed. That is what expanding from each row in turn gives.
"""

import math
from contextlib import suppress
from functools import partial

import numpy as np

from valleys.ordering.expansion import expand
from valleys.ordering.spanning import core_components
from valleys.runtime.arrays import INDEX, Flags, Integers
from valleys.runtime.kernel import kernel
from valleys.runtime.lanes import smaller
from valleys.search.interface import LocalSearch, Neighbours, Search, SpanningSearch, TooManyEdges

_WIDEST = float(np.finfo(float).max) / 2  # No radius takes in an infinite distance.
_MOST_LISTED = 16  # Lists and totals take equally long at a min_samples of 10 to 20.


def dbscan_labels(search: Search, eps: float, min_samples: int) -> tuple[Integers, Flags]:
    """Return each row's label, numbered as in scikit-learn, and whether it is a core point."""
    rows = len(search.space)
    if min_samples > search.space.total_weight:
        return np.full(rows, -1), np.zeros(rows, bool)
    seeds, is_core = _find_seeds(search, min_samples, min(eps, _WIDEST))
    is_seed = np.zeros(rows + 1, bool)
    is_seed[seeds] = True
    label_of_seed = np.cumsum(is_seed, dtype=INDEX) - 1
    label_of_seed[rows] = -1
    site_of_row = search.sites.of_rows()
    return label_of_seed.take(seeds).take(site_of_row).astype(np.intp), is_core.take(site_of_row)


def _find_seeds(search: Search, count: int, radius: float) -> tuple[Integers, Flags]:
    """By site: the seed, or the number of rows for noise, and whether it is core."""
    if isinstance(search, LocalSearch) and count > _MOST_LISTED:
        return _by_totals(search, count, radius)
    if isinstance(search, SpanningSearch):
        with suppress(TooManyEdges):
            return _by_lists(search, count, radius)
    if isinstance(search, LocalSearch):
        return _by_totals(search, count, radius)
    return expand(search, count, radius)


def _by_lists(search: SpanningSearch, count: int, radius: float) -> tuple[Integers, Flags]:
    """Join the core sites in each other's lists, and the rest by Borůvka's rounds."""
    lists = search.neighbours(count, radius, lean=True)
    is_core = lists.radii < np.inf
    core_seeds = _seed_cores(search, lists, is_core, radius, search.all_sites.copy())
    seeds = core_seeds.copy()
    search.job.map(partial(_join_borders, lists, core_seeds, seeds), len(seeds), 1 << 16)
    return seeds, is_core


def _by_totals(search: LocalSearch, count: int, radius: float) -> tuple[Integers, Flags]:
    """Join each core site with the lowest one in reach, and the rest by Borůvka's rounds."""
    is_core, sites = search.find_cores(count, radius), search.all_sites
    lowest = search.least_within(np.where(is_core, sites, len(sites)), radius, is_core)
    parents = np.where(is_core, lowest, sites)
    seeds = _seed_cores(search, search.no_lists(np.empty(len(sites))), is_core, radius, parents)
    return np.where(is_core, seeds, search.least_within(seeds, radius, ~is_core)), is_core


def _seed_cores(
    search: SpanningSearch, lists: Neighbours, is_core: Flags, radius: float, parents: Integers
) -> Integers:
    # At one cost for all edges, a component stops searching as soon as it has found any.
    lists = lists._replace(radii=np.where(is_core, radius, np.inf))
    components, noise = core_components(search, lists, radius, parents), len(search.space)
    lowest = np.full(search.sites.size, noise, INDEX)
    np.minimum.at(lowest, components, np.where(is_core, search.sites.rows, noise))
    return lowest.take(components)


@kernel
def _join_borders(
    lists: Neighbours, core_seeds: Integers, seeds: Integers, start: int, stop: int
) -> None:
    """Give each site that is not core the lowest seed in its list, which holds all in reach."""
    for site in range(start, stop):
        if lists.radii[site] == math.inf:
            for entry in range(lists.starts[site], lists.starts[site + 1]):
                seeds[site] = smaller(seeds[site], core_seeds[lists.sites[entry]])
