"""Sweeping over tiles, each of which is sifted into the shortlists while it is in the cache."""

import math
from typing import NamedTuple

import numpy as np

from valleys.runtime.arrays import Integers
from valleys.runtime.kernel import inline, kernel
from valleys.runtime.lanes import WIDTH, greatest, larger, least, load, lowest_bit, smaller, spread
from valleys.search.tiles.gauge import Bounds
from valleys.search.tiles.panels import Panels, fill_tile
from valleys.search.tiles.shortlists import PANEL, Fence, Shortlists, note
from valleys.space.rules import Rule


class Plan(NamedTuple):
    """Which cells of queries meet which cells of sites. A *cell* is a run of panels."""

    span: int  # Panels in a cell.
    query_cells: Integers
    site_cells: Integers
    # By query cell and site cell: no bound between them is lower. The sweep raises these.
    floors: Bounds
    # The queries are the sites: each pair is met once, and goes on the lists of both.
    is_mirrored: bool


@kernel
def sweep(
    rule: Rule,
    shrink: float,
    queries: Panels,
    sites: Panels,
    plan: Plan,
    lists: Shortlists,
    fence: Fence,
    tile: Bounds,
) -> None:
    """Fill the lists, of which there is one for each row of the queries' panels."""
    for site_number in range(len(plan.site_cells)):
        site_cell = plan.site_cells[site_number]
        for query_number in range(len(plan.query_cells)):
            cell = plan.query_cells[query_number]
            if plan.is_mirrored & (cell > site_cell):
                continue
            known, floor = larger(plan.floors[cell, site_cell], 0.0), math.inf
            for other in _panels_of(site_cell, plan.span, sites):
                for panel in _panels_of(cell, plan.span, queries):
                    both = plan.is_mirrored & (cell != site_cell)
                    ceiling = larger(
                        _highest(lists, panel), _highest(lists, other if both else panel)
                    )
                    lowest = known
                    if known < ceiling:
                        lowest = least(fill_tile(rule, shrink, queries, panel, sites, other, tile))
                    if lowest < ceiling:
                        _sift(tile, panel * PANEL, other * PANEL, both, lists, fence)
                    floor = smaller(floor, lowest)
            plan.floors[cell, site_cell] = floor


@inline
def _panels_of(cell: int, span: int, panels: Panels) -> range:
    return range(cell * span, smaller((cell + 1) * span, len(panels.values)))


@inline
def _highest(lists: Shortlists, panel: int) -> float:
    ceilings = spread(np.float32(0))
    for half in range(0, PANEL, WIDTH):
        ceilings = larger(ceilings, load(lists.ceilings, panel * PANEL + half))
    return greatest(ceilings)


@inline
def _sift(
    tile: Bounds, first_query: int, first_site: int, both: bool, lists: Shortlists, fence: Fence
) -> None:
    for row in range(PANEL):
        query, hits = first_query + row, 0
        for half in range(0, PANEL, WIDTH):
            bounds = load(tile, (row, half))
            mask = bounds < lists.ceilings[query]
            if len(fence.of_sites):
                mask &= load(fence.of_sites, first_site + half) != fence.of_lists[query]
            if both:
                mask |= (bounds < load(lists.ceilings, first_site + half)) << PANEL
            hits |= mask << half
        # The upper half of the bits is for the sites' lists. One loop mispredicts less than two.
        while hits:
            bit = lowest_bit(hits)
            hits &= hits - 1
            site = first_site + bit % PANEL
            owner = query if bit < PANEL else site
            note(lists, owner, query + site - owner, tile[row, bit % PANEL])
