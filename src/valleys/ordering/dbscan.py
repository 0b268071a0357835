"""DBSCAN at one radius (Ester, Kriegel, Sander and Xu 1996), which needs no walk.

Until they are numbered, clusters go by their *seed*: their lowest core row. A border point joins
the neighbouring cluster with the lowest seed. That is what expanding from each row in turn gives.
"""

import math
from contextlib import suppress
from functools import partial

import numpy as np

from valleys.ordering.spanning import core_components
from valleys.runtime.arrays import INDEX, Flags, Integers
from valleys.runtime.kernel import kernel
from valleys.runtime.lanes import smaller
from valleys.search.interface import Neighbours, Search, SpanningSearch, TooManyEdges
from valleys.space.space import UNIT


def dbscan_labels(search: Search, eps: float, min_samples: int) -> tuple[Integers, Flags]:
    """Return each row's label, numbered as in scikit-learn, and whether it is a core point."""
    rows = len(search.space)
    if min_samples > search.space.total_weight:
        return np.full(rows, -1), np.zeros(rows, bool)
    seeds, is_core = _find_seeds(search, min_samples, eps)
    is_seed = np.zeros(rows + 1, bool)
    is_seed[seeds] = True
    label_of_seed = np.cumsum(is_seed, dtype=INDEX) - 1
    label_of_seed[rows] = -1
    site_of_row = search.sites.of_rows()
    return label_of_seed.take(seeds).take(site_of_row).astype(np.intp), is_core.take(site_of_row)


def _find_seeds(search: Search, count: int, radius: float) -> tuple[Integers, Flags]:
    """By site: the seed, or the number of rows for noise, and whether it is core."""
    if isinstance(search, SpanningSearch):
        with suppress(TooManyEdges):
            return _by_components(search, count, radius)
    return _by_expansion(search, count, radius)


def _by_components(search: SpanningSearch, count: int, radius: float) -> tuple[Integers, Flags]:
    """Join the core sites by Borůvka's rounds, so that a wide radius costs nothing."""
    try:
        lists = search.neighbours(count, radius, lean=True)
        blocks = iter([lists])
    except TooManyEdges:
        core = [block.radii for block in search.neighbour_blocks(count, radius, lean=True)]
        lists = search.no_lists(np.concatenate(core))
        blocks = search.neighbour_blocks(count, radius, lean=True)
    is_core, noise = lists.radii < np.inf, len(search.space)
    components = core_components(search, lists, radius)
    lowest = np.full(search.sites.size, noise, INDEX)
    np.minimum.at(lowest, components, np.where(is_core, search.sites.rows, noise))
    core_seeds = lowest.take(components)
    seeds = core_seeds.copy()
    for block in blocks:
        search.job.map(partial(_join_borders, block, core_seeds, seeds), len(block.owners), 1 << 16)
    return seeds, is_core


def _by_expansion(search: Search, count: int, radius: float) -> tuple[Integers, Flags]:
    """Expand from each row in turn, as the paper does. Distances need not be symmetric."""
    sites, noise = search.sites, len(search.space)
    seeds, is_core = np.full(sites.size, noise, INDEX), np.zeros(sites.size, bool)
    is_seen = np.zeros(sites.size, bool)
    radius = min(radius, np.finfo(float).max)
    with search.job.stage("Expanding", sites.size) as advance:
        for seed in np.argsort(sites.rows).tolist():
            waiting = [seed]
            while waiting:
                if is_seen[site := waiting.pop()]:
                    continue
                targets, lengths = search.edges_from(site)
                near = targets[lengths <= radius]
                is_seen[site], is_core[site] = True, sites.units.take(near).sum() >= count * UNIT
                if is_core[site]:
                    fresh = near[seeds.take(near) == noise]
                    seeds[fresh] = sites.rows[seed]
                    waiting += fresh.tolist()
                advance(1)
    return seeds, is_core


@kernel
def _join_borders(
    lists: Neighbours, core_seeds: Integers, seeds: Integers, start: int, stop: int
) -> None:
    """Give each site that is not core the lowest seed in its list, which holds all in reach."""
    for number in range(start, stop):
        if lists.radii[number] == math.inf:
            site = lists.owners[number]
            for entry in range(lists.starts[number], lists.starts[number + 1]):
                seeds[site] = smaller(seeds[site], core_seeds[lists.sites[entry]])
