"""FastOPTICS's random partitions, which link each site to others that are probably near."""

from typing import NamedTuple

import numpy as np

from valleys.runtime.arrays import INDEX, Floats, Integers, Records
from valleys.runtime.kernel import inline, kernel
from valleys.runtime.simd import larger, prefetch, smaller, where
from valleys.search.forest import EDGE

_HALF = 32  # Bits for each end of a link.


class Partition(NamedTuple):
    """One partition: what it splits, and its random choices."""

    projections: Floats  # By direction and site.
    sizes: Floats  # What each site adds to the size of a set.
    limit: int  # A larger set is split.
    directions: Integers  # The one to use at each depth.
    pivots: Floats  # In [0, 1), by the position at which a set starts plus its depth.


class Scratch(NamedTuple):
    members: Integers  # Each set is a span of these.
    upper: Integers
    stack: Integers  # The stop and the depth of each set that waits. Its start is the last stop.


def link_once(
    projections: Floats, sizes: Floats, limit: int, rng: np.random.Generator
) -> tuple[Integers, Integers]:
    """Partition the sites. Returns the links, and the sites set by set.

    A link is one number, with its lower site in the high half.
    """
    count = len(sizes)
    partition = Partition(
        projections, sizes, limit, rng.permutation(len(projections)), rng.random(count)
    )
    room = 4 * count
    while True:
        members = np.arange(count, dtype=INDEX)
        scratch = Scratch(members, np.empty_like(members), np.empty((count, 2), np.int64))
        links = np.empty(room, np.int64)
        if (found := _partition(partition, scratch, links)) >= 0:
            return links[:found], members
        room *= 2


def count_links(links: Integers) -> tuple[Records, Integers]:
    """Sort the links of many partitions. Returns the distinct ones as edges, and their counts."""
    links.sort()
    edges, times = np.empty(len(links), EDGE), np.zeros(len(links), INDEX)
    count = _count_repeats(links, edges, times)
    return edges[:count], times[:count]


@kernel
def _count_repeats(links: Integers, edges: Records, times: Integers) -> int:
    last, previous = -1, -1
    for number in range(len(links)):
        link = links[number]
        last, previous = last + (link != previous), link
        edges[last].source, edges[last].target = link >> _HALF, link & (1 << _HALF) - 1
        times[last] += 1
    return last + 1


@kernel
def sum_links(
    edges: Records, times: Integers, sizes: Floats, totals: Floats, weights: Floats
) -> None:
    """Add each link's cost to both its ends, weighted by its count and the other end's size."""
    for number in range(len(edges)):
        one, other, cost = edges[number].source, edges[number].target, edges[number].cost
        there, back = times[number] * sizes[other], times[number] * sizes[one]
        totals[one], weights[one] = totals[one] + there * cost, weights[one] + there
        totals[other], weights[other] = totals[other] + back * cost, weights[other] + back


@kernel
def _partition(partition: Partition, scratch: Scratch, links: Integers) -> int:
    """Split sets from left to right. Returns the number of links, or -1 if room runs out."""
    stack, start, top, found = scratch.stack, 0, 0, 0
    stack[0, 0], stack[0, 1] = len(partition.sizes), 0
    while top >= 0:
        stop, depth = stack[top, 0], stack[top, 1]
        size = 0.0
        for position in range(start, stop):
            size += partition.sizes[scratch.members[position]]
            if size > 2 * partition.limit:
                break
        if partition.limit < 3 * size < 5 * partition.limit:
            if found + stop - start > len(links):
                return -1
            found = _link(
                partition, scratch, _direction_at(partition, depth), (start, stop), links, found
            )
        if size > partition.limit:
            share = partition.pivots[(start + depth) % len(partition.pivots)]
            middle = _split(partition, scratch, depth, (start, stop), share)
            stack[top, 1] = stack[top + 1, 1] = depth + 1
            stack[top + 1, 0] = middle
            top += 1
        else:
            start, top = stop, top - 1
    return found


@inline
def _direction_at(partition: Partition, depth: int) -> int:
    return partition.directions[depth % len(partition.directions)]


@inline
def _split(
    partition: Partition, scratch: Scratch, depth: int, span: tuple[int, int], share: float
) -> int:
    """Move the sites that project beyond a random member to the end, and return where they start.

    Both parts keep their order, so that the reads of later splits stay in sequence.
    """
    (start, stop), members = span, scratch.members
    direction, upcoming = _direction_at(partition, depth), _direction_at(partition, depth + 1)
    pivot = partition.projections[direction, members[start + int(share * (stop - start))]]
    middle, beyond = start, 0
    for position in range(start, stop):
        site = members[position]
        prefetch(partition.projections, (upcoming, site))
        is_beyond = partition.projections[direction, site] > pivot
        members[middle] = scratch.upper[beyond] = site
        middle, beyond = middle + 1 - is_beyond, beyond + is_beyond
    for offset in range(beyond):
        members[middle + offset] = scratch.upper[offset]
    return where(beyond > 0, middle, (start + stop) // 2)


@inline
def _link(
    partition: Partition,
    scratch: Scratch,
    direction: int,
    span: tuple[int, int],
    links: Integers,
    found: int,
) -> int:
    """Link the member with the median projection to all others."""
    (start, stop), members = span, scratch.members
    centre = _median(partition, scratch, direction, span)
    for position in range(start, stop):
        site = members[position]
        links[found] = smaller(site, centre) << _HALF | larger(site, centre)
        found += site != centre
    return found


@inline
def _median(partition: Partition, scratch: Scratch, direction: int, span: tuple[int, int]) -> int:
    """Quickselect. Each round keeps only the side of the pivot that holds the median."""
    items, length = scratch.upper, span[1] - span[0]
    for item in range(length):
        items[item] = scratch.members[span[0] + item]
    rank = length // 2
    while True:
        site = items[int(partition.pivots[length - 1] * length)]
        pivot, below, within = partition.projections[direction, site], 0, 0
        for item in range(length):
            below += partition.projections[direction, items[item]] < pivot
            within += partition.projections[direction, items[item]] <= pivot
        if below <= rank < within:
            return site
        side, kept = -1.0 if rank < below else 1.0, 0
        for item in range(length):
            items[kept] = items[item]
            kept += side * partition.projections[direction, items[item]] > side * pivot
        rank, length = rank if rank < below else rank - within, kept
