"""The tasks that find neighbours: in a query's home chunk, and then in the other chunks."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from valleys.runtime.arrays import INDEX, Floats, Integers, Records
from valleys.search.distributed.chunk import Chunk, Hosts
from valleys.search.distributed.runs import STRIDE, count_parts
from valleys.search.forest import EDGE, join_edges
from valleys.search.gathering import Tally, join_neighbours
from valleys.search.interface import Neighbours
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
    shortcuts: Records = np.empty(0, EDGE)  # With their lengths as costs.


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
    queries = party.hosts[host.number].queries
    lists, units = at_home(
        host, question._replace(radius=party.bounds[queries].max()), party.points[queries]
    )
    return Found(lists._replace(owners=party.owners[queries[lists.owners]]), units)


def meet(one: Chunk, question: Question, other: Chunk, radii: Sequence[Floats]) -> list[Side]:
    """Search two runs from each other in one pass, given their sites' radii at home."""
    firsts, limits, split = question.firsts, np.concatenate(radii), len(radii[0])
    lists, units, gaps, shortcuts = one.local.meet(
        (one.space, other.space),
        question.wanted,
        question.radius,
        limits,
        STRIDE,
        count_parts(len(firsts) - 1),
    )
    owners = lists.owners.repeat(lists.lengths)
    names = np.r_[
        firsts[one.number] : firsts[one.number + 1], firsts[other.number] : firsts[other.number + 1]
    ].astype(INDEX)
    shortcuts["source"], shortcuts["target"] = (
        names[shortcuts["source"]],
        names[shortcuts["target"]],
    )

    def found_by(is_second: bool) -> Found:
        is_across = ((owners >= split) == is_second) & ((lists.sites >= split) != is_second)
        sites, own = lists.sites[is_across], owners[is_across] - split * is_second
        # Merging needs no more than an owner for each entry, so each makes a list of its own.
        radii, starts = np.empty(len(own)), np.arange(len(own) + 1)
        entries = Neighbours(own, radii, starts, names[sites], lists.distances[is_across])
        return Found(entries, units[sites])

    return [Side(found_by(False), gaps[0], shortcuts), Side(found_by(True), gaps[1])]


def merge(question: Question, parts: Sequence[Found]) -> Found:
    """Add to the first part, which has a list for every query, what the others found."""
    known, news = _in_order(parts[0]), parts[1:]
    is_touched = np.zeros(len(known.lists.owners), bool)
    for lists, _ in news:
        is_touched[lists.owners] = True
    touched = np.flatnonzero(is_touched)
    if not len(touched):
        return known
    settled = _settle_together(question, touched, [_take(known, touched), *news])
    Tally(question.budget).add(len(settled.units))

    # Most lists are as they were, and masks move those several times faster than settling does.
    radii, lengths = known.lists.radii.copy(), known.lists.lengths
    stays = np.repeat(~is_touched, lengths)
    radii[touched], lengths[touched] = settled.lists.radii, settled.lists.lengths
    is_new = np.repeat(is_touched, lengths)

    def splice(old: Any, new: Any) -> Any:
        both = np.empty(len(is_new), old.dtype)
        both[~is_new], both[is_new] = old[stays], new
        return both

    sites, distances = map(splice, known.lists[-2:], settled.lists[-2:])
    starts = np.cumulative_sum(lengths, include_initial=True)
    lists = Neighbours(known.lists.owners, radii, starts, sites, distances)
    return Found(lists, splice(known.units, settled.units))


def absorb(
    question: Question, known: Side, meetings: Sequence[tuple[int, int, list[Side]]]
) -> Side:
    """Add to a run's lists and atlas what it learnt from some hosts, each on some side."""
    atlas = known.gaps.copy()
    for host, side, sides in meetings:
        atlas[:, host] = sides[side].gaps
    found = merge(question, [known.found, *(sides[side].found for _, side, sides in meetings)])
    shortcuts = [known.shortcuts, *(sides[side].shortcuts for _, side, sides in meetings)]
    return Side(found, atlas, join_edges(shortcuts))


def _in_order(found: Found) -> Found:
    owners = found.lists.owners
    return found if (np.diff(owners) > 0).all() else _take(found, owners.argsort())


def _take(found: Found, chosen: Integers) -> Found:
    return Found(found.lists.take(chosen), found.units[found.lists.entries(chosen)])


def _settle_together(question: Question, owners: Integers, parts: Sequence[Found]) -> Found:
    """One list for each of the sorted owners, from their lists in different chunks."""
    lists = join_neighbours([part.lists for part in parts])
    units = np.concatenate([part.units for part in parts])
    by_entry = lists.owners.repeat(lists.lengths)
    entries = np.argsort(by_entry, kind="stable").astype(INDEX)
    starts = np.append(np.searchsorted(by_entry[entries], owners), len(entries))
    # Entries stand in for sites, since the weights are known by entry.
    candidates = owners.astype(INDEX), starts, entries, lists.distances[entries]
    kept = settle(*candidates, units, question.wanted, question.radius)
    return Found(kept._replace(sites=lists.sites[kept.sites]), units[kept.sites])


def _join_within(blocks: Iterable[Neighbours], budget: int) -> Neighbours:
    tally, parts = Tally(budget), []
    for block in blocks:
        tally.add(len(block.sites))
        parts.append(block)
    return join_neighbours(parts)
