"""Sweeping over tiles, each of which is sifted into the shortlists while it is in the cache."""

import math
from typing import NamedTuple

import numpy as np

from valleys.runtime.arrays import Integers
from valleys.runtime.kernel import inline, kernel
from valleys.runtime.simd import (
    WIDTH,
    greatest,
    larger,
    load,
    lowest_bit,
    rows_of_lanes,
    smaller,
    spread,
    where,
)
from valleys.search.tiles.bounds import Bounds
from valleys.search.tiles.panels import Panels, TileRule, fill_tile
from valleys.search.tiles.quantiser import Quantiser
from valleys.search.tiles.shortlists import NO_MASK, PANEL, ComponentMask, Shortlists, note


class Schedule(NamedTuple):
    """Which cells of queries meet which cells of sites. A *cell* is a run of panels."""

    span: int  # Panels in a cell.
    query_cells: Integers
    site_cells: Integers
    # By query cell and site cell: no pair between them is nearer. The sweep sharpens these.
    floors: Bounds
    # The queries are the sites: each pair is met once, and goes on the lists of both.
    is_mirrored: bool = False


class Tile(NamedTuple):
    bounds: Bounds  # By query and site.
    rows: Integers  # The rows that have hits.
    hits: Integers  # Their masks: the low half for the query's list, the high for the sites'.


def sweep(
    quantiser: Quantiser,
    queries: Panels,
    sites: Panels,
    schedule: Schedule,
    lists: Shortlists,
    component_mask: ComponentMask = NO_MASK,
) -> None:
    """Fill the lists, of which there is one for each row of the queries' panels."""
    tile = Tile(rows_of_lanes(PANEL).view(np.float32), *np.empty((2, PANEL), np.int64))
    rule, shrink = quantiser.rule, quantiser.error_bound.shrink
    _sweep(rule, shrink, queries, sites, schedule, lists, component_mask, tile)


@kernel
def _sweep(
    rule: TileRule,
    shrink: float,
    queries: Panels,
    sites: Panels,
    schedule: Schedule,
    lists: Shortlists,
    component_mask: ComponentMask,
    tile: Tile,
) -> None:
    for site_number in range(len(schedule.site_cells)):
        for query_number in range(len(schedule.query_cells)):
            cell, site_cell = schedule.query_cells[query_number], schedule.site_cells[site_number]
            both = schedule.is_mirrored & (cell != site_cell)
            cutoff = _highest(lists.cutoffs, cell, schedule.span)
            if both:
                cutoff = larger(cutoff, _highest(lists.cutoffs, site_cell, schedule.span))
            if (both & (cell > site_cell)) | (schedule.floors[cell, site_cell] >= cutoff):
                continue
            floor = math.inf
            for other in _panels_of(site_cell, schedule.span, len(sites.values)):
                for panel in _panels_of(cell, schedule.span, len(queries.values)):
                    lowest = fill_tile(rule, shrink, queries, panel, sites, other, tile.bounds)
                    if lowest < cutoff:
                        _sift(tile, panel * PANEL, other * PANEL, both, lists, component_mask)
                    floor = smaller(floor, larger(lowest, 0.0))
            schedule.floors[cell, site_cell] = floor
            if both:
                schedule.floors[site_cell, cell] = floor


@inline
def _panels_of(cell: int, span: int, count: int) -> range:
    return range(cell * span, smaller((cell + 1) * span, count))


@inline
def _highest(cutoffs: Bounds, cell: int, span: int) -> float:
    highest = spread(np.float32(0))
    for first in range(
        cell * span * PANEL, smaller((cell + 1) * span * PANEL, len(cutoffs)), WIDTH
    ):
        highest = larger(highest, load(cutoffs, first))
    return greatest(highest)


@inline
def _sift(
    tile: Tile,
    first_query: int,
    first_site: int,
    both: bool,
    lists: Shortlists,
    component_mask: ComponentMask,
) -> None:
    """Hits are rare and erratic, so they are gathered and then noted with hardly a branch."""
    count = 0
    for row in range(PANEL):
        query, hits = first_query + row, 0
        for half in range(0, PANEL, WIDTH):
            bounds = load(tile.bounds, (row, half))
            mask = bounds < lists.cutoffs[query]
            if len(component_mask.of_sites):
                own = component_mask.of_lists[query]
                mask &= load(component_mask.of_sites, first_site + half) != own
            if both:
                mask |= (bounds < load(lists.cutoffs, first_site + half)) << PANEL
            hits |= mask << half
        tile.rows[count], tile.hits[count] = row, hits
        count += hits != 0
    number = 0
    while number < count:
        row, hits = tile.rows[number], tile.hits[number]
        bit, hits = lowest_bit(hits), hits & (hits - 1)
        tile.hits[number] = hits
        number += hits == 0
        query, site = first_query + row, first_site + (bit & (PANEL - 1))
        owner = where(bit < PANEL, query, site)
        note(lists, owner, query + site - owner, tile.bounds[row, site - first_site])
