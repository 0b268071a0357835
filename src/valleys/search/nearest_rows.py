"""From neighbour lists, which are unsorted and hold sites and all ties, to the nearest rows."""

from functools import partial

import numpy as np

from valleys.runtime.arrays import INDEX, Floats, Integers
from valleys.runtime.kernel import inline, kernel
from valleys.runtime.simd import WIDTH, count_bits, first_lanes, load, smaller
from valleys.search.interface import Neighbours, Search
from valleys.space.sites import Sites
from valleys.space.space import Space

_Rows = tuple[Floats, Integers]  # Distances, and the rows that lie there.


def nearest_rows(search: Search, count: int, queries: Space | None) -> tuple[Floats, Integers]:
    """The distances and numbers of each query's nearest rows, by distance and then by row.

    The queries are outside points, or the search's own rows, which then leave themselves out. The
    search must have no weights.
    """
    shape = (search.sites.size, count + 1) if queries is None else (len(queries), count)
    distances, rows = np.empty(shape), np.empty(shape, np.intp)

    def fill(lists: Neighbours, start: int, stop: int) -> None:
        some = lists.part(start, stop)
        distances[some.owners], rows[some.owners] = sort_lists(some, search.sites, shape[1])

    for lists in search.neighbour_blocks(shape[1], np.inf, queries):
        search.job.map(partial(fill, lists), len(lists.owners), 1 + (1 << 17) // count)
    if rows[:, -1].min() < 0:
        raise ValueError(f"Some rows have fewer than {count} neighbours at a finite distance.")
    if queries is not None:
        return distances, rows
    site_of_row = search.sites.of_rows()
    distances, rows = distances[site_of_row], rows[site_of_row]
    is_other = rows != np.arange(len(rows))[:, None]
    is_other[is_other.all(axis=1), -1] = False  # Lower copies of the row fill its list.
    return distances[is_other].reshape(-1, count), rows[is_other].reshape(-1, count)


def sort_lists(
    lists: Neighbours, sites: Sites, count: int, skips_owner: bool = False
) -> tuple[Floats, Integers]:
    """By list, the distances and numbers of its nearest rows, with inf and -1 where it has too few.

    Ties go to the lowest row, whichever search found them. Entries at distance inf are left out,
    and no two others may have the same row.
    """
    shape, room = (len(lists.owners), count), 2 * count + 2 * WIDTH
    out, pool = (np.empty(shape), np.empty(shape, INDEX)), (np.empty(room), np.empty(room, INDEX))
    _sort_lists(lists, sites, skips_owner, pool, out)
    return out


@kernel
def _sort_lists(
    lists: Neighbours, sites: Sites, skips_owner: bool, pool: _Rows, out: _Rows
) -> None:
    count = out[1].shape[1]
    for number in range(len(lists.owners)):
        size, skipped = 0, lists.owners[number] if skips_owner else -1
        for entry in range(lists.starts[number], lists.starts[number + 1]):
            site, distance = lists.sites[entry], lists.distances[entry]
            if distance == np.inf:
                continue
            row = sites.rows[site]
            for copy in range(smaller(sites.copies[site], count)):
                row = sites.next_row[row] if copy else row
                pool[0][size], pool[1][size] = distance, row
                size += site != skipped
                # Dropping all but the nearest now and then keeps masses of ties linear.
                if size == len(pool[0]) - WIDTH:
                    size = _write_nearest(pool, size, out, number)
                    for slot in range(size):
                        pool[0][slot], pool[1][slot] = out[0][number, slot], out[1][number, slot]
        for slot in range(_write_nearest(pool, size, out, number), count):
            out[0][number, slot], out[1][number, slot] = np.inf, -1


@inline
def _write_nearest(pool: _Rows, size: int, out: _Rows, number: int) -> int:
    """Write each entry at its rank, and return how many fit. Counting in lanes needs no branch."""
    count = out[1].shape[1]
    for slot in range(size):
        distance, row, rank = pool[0][slot], pool[1][slot], 0
        for first in range(0, size, WIDTH):
            others, is_lower = load(pool[0], first), load(pool[1], first) < row
            precedes = (others < distance) | ((others == distance) & is_lower)
            rank += count_bits(precedes & first_lanes(size - first))
        if rank < count:
            out[0][number, rank], out[1][number, rank] = distance, row
    return smaller(size, count)
