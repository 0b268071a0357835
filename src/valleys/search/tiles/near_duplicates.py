"""Neighbours among near duplicates, which quantising has made equal, so that no bound helps.

A search of their own centres them anew. The first one then need only rule out all other sites.
"""

from collections.abc import Callable

import numpy as np

from valleys.runtime.arrays import INDEX, Flags, Integers
from valleys.search.interface import Neighbours, Search
from valleys.search.tiles.nearest import Nearest
from valleys.search.tiles.shortlists import ComponentMask, Shortlists, entries_below, padded
from valleys.space.space import UNIT

_LEAST_SIZE = 4  # In shortlists. Fewer near duplicates are measured as fast.
_MOST_SHARE = 0.9  # Of the sites, so that the recursion ends.


def list_near_duplicates(
    search: Search, nearest: Nearest, lists: Shortlists, build: Callable[..., Search]
) -> list[Neighbours]:
    """The lists that can be proven for the sites whose shortlists overflowed with bounds of 0."""
    sites, filter = search.sites, nearest.filter
    is_duplicate = lists.cutoffs[: sites.size] == 0
    duplicates = search.all_sites[is_duplicate]
    if not _LEAST_SIZE * lists.room < len(duplicates) < _MOST_SHARE * sites.size:
        return []
    points, weights = search.space.points[sites.rows[duplicates]], sites.units[duplicates] / UNIT
    among = build(search.space.part(points, weights), search.job)
    if among.sites.size < len(duplicates):  # Its tree joined rows that differ only before scaling.
        return []
    found, names = among.neighbours(nearest.count, nearest.radius), duplicates[among.sites.rows]
    found = found._replace(owners=names, sites=names[found.sites]).take(names.argsort())
    needed, members = filter.cutoffs(found.radii.clip(max=nearest.radius)), padded(is_duplicate)

    def prove(start: int, stop: int) -> Flags:
        queries: Integers = duplicates[start:stop]
        mask = ComponentMask(padded(np.ones_like(queries)), members.astype(INDEX))
        limits, rows = needed[start:stop], sites.rows[queries]
        others = filter.shortlist(filter.vectors, rows, limits, lists.room, mask)
        rivals = np.diff(entries_below(others, np.arange(len(rows)), limits).starts)
        return (others.cutoffs[: len(rows)] >= limits) & (rivals == 0)

    is_proven = np.concatenate(search.job.map(prove, len(duplicates), filter.block(lists.room)))
    return [found.take(np.flatnonzero(is_proven))]
