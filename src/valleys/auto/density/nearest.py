"""Points in the order of their content, each with its nearest others."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from valleys.runtime.arrays import INDEX, Floats, Integers
from valleys.runtime.job import Job
from valleys.runtime.kernel import kernel
from valleys.runtime.simd import prefetch
from valleys.search.choice import choose_search
from valleys.search.interface import Search
from valleys.search.nearest_rows import sort_lists
from valleys.search.neighbours import Neighbours
from valleys.space.sites import separate_sites
from valleys.space.space import Space

Reals = NDArray[np.floating[Any]]  # What there is one of for each point has 32 bits.

NEIGHBOURS = 12
DENSITY_RANK = 6  # The distance to this neighbour gives the density.
BLOCK = 1 << 15  # Points for one task of a thread.
AHEAD = 8  # Points in the order of their content are scattered in memory, so they are prefetched.
# A search of its own is faster than lengthening over this share of the lists, or any of so few.
_SHORT, _FEW = 0.25, 5000
_LEAST = float(np.finfo(np.float32).tiny)


@dataclass(frozen=True, eq=False)
class Nearest:
    """Points and their neighbours, nearest first. A point is its own where it has too few."""

    space: Space
    rows: Integers  # By point: its row in ``space``.
    neighbours: Integers
    lengths: Reals  # The logs of the distances, less ``unit``, in 32 bits.
    unit: float
    is_approximate: bool = False

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def rank(self) -> int:
        """The neighbour that gives the density. A few dozen points can hold smaller clusters."""
        return int(np.clip(round(0.6 * len(self) ** 0.5), 1, DENSITY_RANK))

    def coordinates(self, points: Integers) -> Floats:
        rows = self.space.points.take(self.rows[points], axis=0)
        return np.ascontiguousarray(self.space.known_transform.flattened(rows))


class Listed(NamedTuple):
    """The lists that OPTICS has made, for ``min_samples=count``."""

    search: Search
    count: int  # type: ignore[assignment]
    lists: Neighbours


def has_coordinates(space: Space) -> bool:
    return space.transform is not None and not space.is_sparse and not space.is_chunked


def part_of(space: Space, rows: Integers) -> Space:
    """Some rows in the given order, without their weights."""
    points = space.points.take(rows, axis=0) if has_coordinates(space) else space.points[rows]
    return space.part(points[:, rows] if space.is_precomputed else points)


def find_nearest(space: Space, job: Job, approximate: bool) -> tuple[Nearest, Integers]:
    """List the neighbours of rows that are in content order already, and give each row's point.

    Rows that the metric cannot tell apart, as parallel ones under ``cosine``, share a point.
    """
    search = choose_search(space, job, approximate)
    is_first = np.zeros(len(space), bool)
    is_first[search.sites.rows] = True
    points = (is_first.cumsum(dtype=INDEX) - 1)[search.sites.rows]
    found = _sort(search, search.neighbour_blocks(min(NEIGHBOURS + 1, len(space))), points)
    nearest = Nearest(space, np.flatnonzero(is_first).astype(INDEX), *found, approximate)
    return nearest, points[search.sites.of_rows()]


def read_nearest(listed: Listed, space: Space, rows: Integers, points: Integers) -> Nearest | None:
    """Take the neighbours from the lists that OPTICS has made, if those serve.

    Approximate ones do not, since they depend on the order of the rows. ``points`` is by row.
    """
    (search, _, lists), sites = listed, listed.search.sites
    if search.recall is not None or len(rows) != sites.size or not sites.units.all():
        return None
    short = lists.owners[lists.lengths <= NEIGHBOURS]
    if len(short) > _SHORT * sites.size or sites.size < _FEW * (len(short) > 0):
        return None
    blocks = _lengthened(listed, short)
    return Nearest(space, rows, *_sort(search, blocks, search.job.take(points, sites.rows)))


def _lengthened(listed: Listed, short: Integers) -> Iterator[Neighbours]:
    """Yield the lists, and then longer ones for the sites whose lists were filled by copies."""
    search, count, lists = listed
    yield lists
    while len(short) and count <= search.space.total_weight:
        count, left = 2 * count, []
        for more in search.neighbour_blocks(
            count, np.inf, search.space.take(search.sites.rows[short])
        ):
            yield more._replace(owners=short[more.owners])
            left.append(short[more.owners[more.lengths <= NEIGHBOURS]])
        short = np.concatenate(left)


def _sort(
    search: Search, blocks: Iterable[Neighbours], points: Integers
) -> tuple[Integers, Reals, float]:
    """Keep the nearest of each list, which the searches give unsorted and with all ties.

    ``points`` has the number of each site's point.
    """
    shape = len(points), int(np.clip(len(points) - 1, 1, NEIGHBOURS))
    neighbours, lengths, scale = np.empty(shape, INDEX), np.empty(shape, np.float32), 0.0

    sites = separate_sites(points)._replace(rows=points)

    def sort_some(lists: Neighbours, start: int, stop: int) -> None:
        some = lists.part(start, stop)._replace(distances=search.list_distances(lists, start, stop))
        (distances, others), own = sort_lists(some, sites, shape[1], True), points[some.owners]
        _store(own, others, distances, 1 / scale, neighbours, lengths)

    for lists in blocks:
        # A power of two lets the distances fit 32 bits, and changes none of their digits.
        scale = scale or 2.0 ** max(np.frexp(_usual(lists.radii))[1] - 1, -1000)
        search.job.map(partial(sort_some, lists), len(lists.owners), BLOCK // 16)
    usual = np.float32(_usual(lengths[:, -1]))
    longest = max(search.job.map(lambda start, stop: lengths[start:stop].max(), shape[0], BLOCK))
    if longest == np.inf:
        is_missing = np.isinf(lengths)
        lengths[is_missing] = lengths.max(where=~is_missing, initial=usual)

    def take_logs(start: int, stop: int) -> None:
        some = lengths[start:stop]
        with np.errstate(over="ignore", under="ignore"):
            np.log(np.divide(some, usual, out=some).clip(_LEAST, 1 / _LEAST, some), some)

    search.job.map(take_logs, shape[0], BLOCK // 4)
    return neighbours, lengths, float(np.log(scale) + np.log(float(usual)))


def _usual(radii: Reals) -> float:
    some = radii[:: 1 + len(radii) // 1000]
    some = some[(some > 0) & (some < np.inf)]
    return float(np.median(some)) if len(some) else 1.0


@kernel
def _store(
    points: Integers,
    others: Integers,
    distances: Floats,
    factor: float,
    neighbours: Integers,
    lengths: Reals,
) -> None:
    for number in range(len(points)):
        point, later = points[number], points[min(number + AHEAD, len(points) - 1)]
        prefetch(neighbours, (later, 0))
        prefetch(lengths, (later, 0))
        for slot in range(others.shape[1]):
            neighbours[point, slot] = others[number, slot] if others[number, slot] >= 0 else point
            lengths[point, slot] = distances[number, slot] * factor
