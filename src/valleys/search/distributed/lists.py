"""The tasks that find neighbours: in a query's home chunk, and then in the other chunks."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from valleys.runtime.arrays import INDEX, Floats, Integers
from valleys.search.distributed.chunk import Chunk, Hosts
from valleys.search.distributed.runs import Meeting, count_parts
from valleys.search.interface import Neighbours, Tally, join_neighbours
from valleys.search.settle import settle
from valleys.space.space import Space


class Question(NamedTuple):
    wanted: int  # The weight that a list must hold.
    radius: float
    budget: int
    firsts: Integers  # Where each chunk's sites start in the numbering of the whole.


class Found(NamedTuple):
    """Lists whose owners count within one group of queries, and whose sites count in the whole."""

    lists: Neighbours
    units: Integers  # Beside the sites.


class Party(NamedTuple):
    """The queries of one group that must also look in other chunks."""

    owners: Integers
    points: Any
    bounds: Floats
    hosts: Hosts


class Side(NamedTuple):
    """What one run learns from meeting another."""

    found: Found
    gaps: Floats


def at_home(chunk: Chunk, question: Question, points: Any) -> Found:
    """Search one chunk from some points, or with None from its own sites."""
    queries = None if points is None else Space(points, chunk.space.metric)
    blocks = chunk.search.neighbour_blocks(question.wanted, question.radius, queries)
    lists = _join_within(blocks, question.budget)
    sites = lists.sites + INDEX(question.firsts[chunk.number])
    return Found(lists._replace(sites=sites), chunk.search.sites.units.take(lists.sites))


def plan_visits(chunk: Chunk, question: Question, atlas: Any, points: Any, home: Found) -> Party:
    """Find the chunks that may hold a neighbour as near as those found at home."""
    owners, bounds = home.lists.owners, np.minimum(home.lists.radii, question.radius)
    if points is None:
        on_rim = chunk.clearances(atlas) <= bounds
        owners, bounds = owners[on_rim], bounds[on_rim]
    points = chunk.points(owners) if points is None else points[owners]
    return Party(owners, points, bounds, chunk.hosts(atlas, points, None, bounds))


def abroad(host: Chunk, question: Question, party: Party) -> Found:
    guests = party.hosts[host.number].guests
    lists, units = at_home(
        host, question._replace(radius=party.bounds[guests].max()), party.points[guests]
    )
    return Found(lists._replace(owners=party.owners[guests[lists.owners]]), units)


def meet(one: Chunk, question: Question, other: Chunk, radii: Sequence[Floats]) -> list[Side]:
    """Search two runs from each other in one pass, given their sites' radii at home."""
    search = Meeting(one, other.space)
    lists = search.neighbours_within(question.wanted, question.radius, np.concatenate(radii))
    owners, split, sides = lists.owners.repeat(lists.lengths), search.split, []
    for own, host, gaps in zip(
        (0, split),
        (other, one),
        search.floors_across(count_parts(len(question.firsts) - 1)),
        strict=True,
    ):
        is_across = (
            (owners >= split) & (lists.sites < split)
            if own
            else (owners < split) & (lists.sites >= split)
        )
        sites, count = lists.sites[is_across], int(is_across.sum())
        # Merging needs no more than an owner for each entry, so each makes a list of its own.
        entries = Neighbours(
            owners[is_across] - own,
            np.empty(count),
            np.arange(count + 1),
            sites + INDEX(question.firsts[host.number] - (split - own)),
            lists.distances[is_across],
        )
        sides.append(Side(Found(entries, search.sites.units[sites]), gaps))
    return sides


def merge(question: Question, parts: Sequence[Found]) -> Found:
    """Settle a group's lists from different chunks. The first part has one for every query."""
    size = len(parts[0].lists.owners)
    lists = join_neighbours([part.lists for part in parts])
    units = np.concatenate([part.units for part in parts])
    owners = np.repeat(lists.owners, lists.lengths)
    entries = np.argsort(owners, kind="stable").astype(INDEX)
    starts = np.cumulative_sum(np.bincount(owners, minlength=size), include_initial=True)
    kept = settle(
        np.arange(size, dtype=INDEX),
        starts,
        entries,
        lists.distances.take(entries),
        units,
        question.wanted,
        question.radius,
    )
    Tally(question.budget).add(len(kept.sites))
    return Found(kept._replace(sites=lists.sites.take(kept.sites)), units.take(kept.sites))


def absorb(
    question: Question, known: Side, meetings: Sequence[tuple[int, int, list[Side]]]
) -> Side:
    """Add to a run's lists and atlas what it learnt from some hosts, each on some side."""
    atlas = known.gaps.copy()
    for host, side, sides in meetings:
        atlas[:, host] = sides[side].gaps
    found = merge(question, [known.found, *(sides[side].found for _, side, sides in meetings)])
    return Side(found, atlas)


def _join_within(blocks: Iterable[Neighbours], budget: int) -> Neighbours:
    tally, parts = Tally(budget), []
    for block in blocks:
        tally.add(len(block.sites))
        parts.append(block)
    return join_neighbours(parts)
