"""From neighbour lists, which hold sites and all ties, to a fixed number of rows."""

from functools import partial

import numpy as np

from valleys.runtime.arrays import Floats, Integers
from valleys.runtime.kernel import inline, kernel
from valleys.search.interface import Neighbours, Search
from valleys.space.sites import Sites
from valleys.space.space import Space


def nearest_rows(search: Search, count: int, queries: Space | None) -> tuple[Floats, Integers]:
    """The distances and numbers of each query's nearest rows, by distance and then by row.

    The queries are outside points, or the search's own rows, which then leave themselves out. The
    search must have no weights.
    """
    shape = (search.sites.size, count + 1) if queries is None else (len(queries), count)
    distances, rows = np.full(shape, np.inf), np.full(shape, -1)
    for lists in search.neighbour_blocks(shape[1], np.inf, queries):
        work = partial(_sort_lists, lists, search.sites, distances, rows)
        search.job.map(work, len(lists.owners), 1 + (1 << 17) // count)
    if rows[:, -1].min() < 0:
        raise ValueError(f"Some rows have fewer than {count} neighbours at a finite distance.")
    if queries is not None:
        return distances, rows
    site_of_row = search.sites.of_rows()
    distances, rows = distances[site_of_row], rows[site_of_row]
    is_other = rows != np.arange(len(rows))[:, None]
    is_other[is_other.all(axis=1), -1] = False  # Lower copies have crowded the row itself out.
    return distances[is_other].reshape(-1, count), rows[is_other].reshape(-1, count)


@kernel
def _sort_lists(
    lists: Neighbours, sites: Sites, distances: Floats, rows: Integers, start: int, stop: int
) -> None:
    count = rows.shape[1]
    for number in range(start, stop):
        owner, filled = lists.owners[number], 0
        for entry in range(lists.starts[number], lists.starts[number + 1]):
            site = lists.sites[entry]
            row = sites.rows[site]
            for _ in range(min(sites.copies[site], count)):
                _insert(distances, rows, owner, filled, lists.distances[entry], row)
                row, filled = sites.next_row[row], min(filled + 1, count)


@inline
def _insert(
    distances: Floats, rows: Integers, owner: int, slot: int, distance: float, row: int
) -> None:
    """Move a row up from ``slot`` to its place. Whatever passes the end is dropped."""
    while slot and (distance, row) < (distances[owner, slot - 1], rows[owner, slot - 1]):
        if slot < rows.shape[1]:
            distances[owner, slot] = distances[owner, slot - 1]
            rows[owner, slot] = rows[owner, slot - 1]
        slot -= 1
    if slot < rows.shape[1]:
        distances[owner, slot], rows[owner, slot] = distance, row
