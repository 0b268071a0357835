"""The tasks that find neighbours: in a query's home chunk, and then in the other chunks."""

from collections.abc import Sequence
from typing import Any, NamedTuple, cast

import numpy as np

from valleys.runtime.arrays import INDEX, Floats, Integers, Records, read_only
from valleys.runtime.kernel import inline, kernel
from valleys.search.distributed.chunk import Chunk, Requests
from valleys.search.distributed.pairs import RunTiles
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


class QueryBatch(NamedTuple):
    """The queries of one group that must also look in other chunks."""

    owners: Integers  # Which of the lists found at home are theirs.
    points: Any
    bounds: Floats
    requests: Requests
    entries_left: int  # In the lists of the other queries.


class Side(NamedTuple):
    """What one run learns about another."""

    found: Found
    gaps: Floats
    shortcuts: Records = np.empty(0, EDGE)  # With their lengths as costs.


def search_local(chunk: Chunk, question: Question, points: Any) -> Neighbours:
    """Search one chunk from some points, or with None from its own sites."""
    queries = None if points is None else Space(points, chunk.space.metric)
    tally, parts = Tally(question.budget), []
    for block in chunk.search.neighbour_blocks(question.wanted, question.radius, queries):
        tally.add(len(block.sites))
        parts.append(block)
    return join_neighbours(parts)


def search_chunk(chunk: Chunk, question: Question, points: Any) -> Found:
    return _as_found(chunk, question, search_local(chunk, question, points))


def _as_found(chunk: Chunk, question: Question, lists: Neighbours) -> Found:
    sites = lists.sites + INDEX(question.firsts[chunk.number])
    return Found(lists._replace(sites=sites), chunk.search.sites.units.take(lists.sites))


def plan_requests(
    chunk: Chunk, question: Question, index: Any, points: Any, home: Neighbours
) -> QueryBatch:
    """Find the chunks that may hold a neighbour as near as those found at home."""
    if points is None:
        clearances = chunk.clearances(index)
        owners = np.flatnonzero((clearances <= home.radii) & (clearances <= question.radius))
        points = chunk.points(owners)
    else:
        owners, points = np.arange(len(points)), points[home.owners]
    bounds = np.minimum(home.radii[owners], question.radius)
    left = len(home.sites) - int((home.starts[owners + 1] - home.starts[owners]).sum())
    return QueryBatch(
        owners.astype(INDEX), points, bounds, chunk.requests(index, points, None, bounds), left
    )


def local_lists(chunk: Chunk, question: Question, batch: QueryBatch, home: Neighbours) -> Found:
    """The lists that a batch's queries found in their home chunk."""
    return _as_found(chunk, question, home.take(batch.owners)._replace(owners=batch.owners))


def search_remote(remote: Chunk, question: Question, batch: QueryBatch) -> Found:
    queries = batch.requests[remote.number].queries
    question = question._replace(radius=batch.bounds[queries].max())
    lists, units = search_chunk(remote, question, batch.points[queries])
    return Found(lists._replace(owners=batch.owners[queries[lists.owners]]), units)


def search_pair(one: Chunk, question: Question, other: Chunk, radii: list[Floats]) -> list[Side]:
    """Search two runs from each other in one pass, given their sites' radii at home."""
    firsts, sides = question.firsts, []
    results = cast(RunTiles, one.search).search_pair(
        cast(RunTiles, other.search),
        question.wanted,
        question.radius,
        radii,
        STRIDE,
        count_parts(len(firsts) - 1),
    )
    for own_side, remote, (lists, gaps, shortcuts) in zip(
        (one, other), (other, one), results, strict=True
    ):
        shortcuts["source"] += firsts[own_side.number]
        shortcuts["target"] += firsts[remote.number]
        sides.append(Side(_as_found(remote, question, lists), gaps, shortcuts))
    return sides


def merge(question: Question, parts: Sequence[Found]) -> Found:
    """Add to the first part, which has the lists of all the owners in order, what others found."""
    lists = join_neighbours([part.lists for part in parts])
    units = np.concatenate([part.units for part in parts])
    owners, by_entry = parts[0].lists.owners, lists.owners.repeat(lists.lengths)
    entries = np.argsort(by_entry, kind="stable").astype(INDEX)
    starts = np.append(np.searchsorted(by_entry[entries], owners), len(entries))
    # Entries stand in for sites, since the weights are known by entry.
    candidates = owners.astype(INDEX), starts, entries, lists.distances[entries]
    kept = settle(*candidates, units, question.wanted, question.radius)
    Tally(question.budget).add(len(kept.sites))
    return Found(kept._replace(sites=lists.sites[kept.sites]), units[kept.sites])


def absorb(question: Question, known: Side, results: Sequence[tuple[int, int, list[Side]]]) -> Side:
    """Add to a run's lists and index its side of some pairs, given with the other's number."""
    index = known.gaps.copy()
    for remote, side, sides in results:
        index[:, remote] = sides[side].gaps
    found = merge(question, [known.found, *(sides[side].found for _, side, sides in results)])
    shortcuts = [known.shortcuts, *(sides[side].shortcuts for _, side, sides in results)]
    return Side(found, index, join_edges(shortcuts))


def cut(home: Neighbours, start: int, stop: int) -> tuple[Any, ...]:
    """The fields of some successive lists."""
    return tuple(home.part(start, stop))


def splice(
    home: Neighbours, start: int, first: int, returned: Neighbours, entry: int, out: Neighbours
) -> int:
    """Write a cut of a group's lists, from some entry on, and return the next entry.

    The merged lists of its batch replace those from the home chunk.
    """
    own = returned.take(np.arange(*returned.owners.searchsorted([start, start + len(home.owners)])))
    own = own._replace(owners=own.owners - INDEX(start))
    # Arrays that came over the wire may be read-only, and one kind of argument compiles once.
    home, own = (Neighbours._make(map(read_only, lists)) for lists in (home, own))
    return _splice(home, first, own, entry, out)


@kernel
def _splice(home: Neighbours, first: int, returned: Neighbours, entry: int, out: Neighbours) -> int:
    done = 0
    for owner in range(len(home.owners)):
        if done < len(returned.owners) and returned.owners[done] == owner:
            out.radii[owner], entry = returned.radii[done], _copy(returned, done, 0, out, entry)
            done += 1
        else:
            out.radii[owner], entry = home.radii[owner], _copy(home, owner, first, out, entry)
        out.starts[owner + 1] = entry
    return entry


@inline
def _copy(lists: Neighbours, number: int, first: int, out: Neighbours, entry: int) -> int:
    for source in range(lists.starts[number], lists.starts[number + 1]):
        out.sites[entry] = first + lists.sites[source]
        out.distances[entry] = lists.distances[source]
        entry += 1
    return entry
