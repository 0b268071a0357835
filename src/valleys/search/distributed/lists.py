"""The tasks that find neighbours: in a query's home chunk, and then in the chunks around it."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from valleys.runtime.arrays import INDEX, Integers
from valleys.search.distributed.chunk import Chunk, Layout
from valleys.search.interface import Neighbours, Tally, join_neighbours
from valleys.search.settle import settle
from valleys.space.space import Space


class Question(NamedTuple):
    wanted: int  # The weight that a list must hold.
    radius: float
    budget: int


class Found(NamedTuple):
    """Lists whose owners count within one group of queries, and whose sites count in the whole."""

    lists: Neighbours
    units: Integers  # Beside the sites.


class Visit(NamedTuple):
    """The queries of one group that must also look in one other chunk."""

    owners: Integers
    points: Any
    radius: float


def at_home(chunk: Chunk, layout: Layout, question: Question, points: Any) -> Found:
    """Search one chunk from some points, or with None from its own sites."""
    search = chunk.search
    queries = None if points is None else Space(points, search.space.metric)
    blocks = search.neighbour_blocks(question.wanted, question.radius, queries)
    return label(chunk, layout, _join_within(blocks, question.budget))


def label(chunk: Chunk, layout: Layout, lists: Neighbours) -> Found:
    """Make a chunk's lists fit to be merged with those of others."""
    sites = lists.sites + INDEX(layout.firsts[chunk.number])
    return Found(lists._replace(sites=sites), chunk.search.sites.units.take(lists.sites))


def plan_visits(
    chunk: Chunk, layout: Layout, question: Question, points: Any, home: Found
) -> dict[int, Visit]:
    """By chunk, the queries for which it may hold a neighbour as near as those found at home."""
    owners, bounds = home.lists.owners, np.minimum(home.lists.radii, question.radius)
    if points is None:
        on_rim = chunk.census.clearances <= bounds
        owners, bounds = owners[on_rim], bounds[on_rim]
    points = chunk.points(owners) if points is None else points[owners]
    return {
        host: Visit(owners[near], points[near], bounds[near].max())
        for host, near in chunk.hosts(points, bounds, layout).items()
    }


def abroad(host: Chunk, layout: Layout, question: Question, visits: dict[int, Visit]) -> Found:
    visit = visits[host.number]
    found = at_home(host, layout, question._replace(radius=visit.radius), visit.points)
    return found._replace(lists=found.lists._replace(owners=visit.owners[found.lists.owners]))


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


def _join_within(blocks: Iterable[Neighbours], budget: int) -> Neighbours:
    tally, parts = Tally(budget), []
    for block in blocks:
        tally.add(len(block.sites))
        parts.append(block)
    return join_neighbours(parts)
