"""OPTICS on many small groups in one call, where Python would take longer than the walks."""

import math
from typing import Any, NamedTuple

import numpy as np

from valleys.ordering.value import Ordering
from valleys.ordering.walks.frontier import Frontier, make_frontier
from valleys.ordering.walks.incoming import Borders
from valleys.ordering.walks.rows import RowWalk, finish_walk, start_walk, walk_dense
from valleys.runtime.arrays import INDEX, Floats, Integers, read_only
from valleys.runtime.job import Job
from valleys.runtime.kernel import inline, kernel
from valleys.runtime.simd import WIDTH, Lanes, lane, ramp, where
from valleys.search.settle import make_pool
from valleys.space.formulas import Folded, as_blocks, as_rows, measure
from valleys.space.rules import FLAT, ROOT, Rule, finish
from valleys.space.sites import separate_sites
from valleys.space.space import UNIT, Space

MOST_ROWS = 256  # In a group. A longer walk hides Python.
_BATCH_CELLS = 1 << 16


class Window(NamedTuple):
    """A formula for the blocks from ``first`` on, under any curve."""

    reduced: Folded
    rule: Rule
    first: int

    def measure(self, rows: Any, row: int, block: int) -> Lanes:
        found = measure(self.reduced, rows, row, self.first + block)
        if self.rule.curve > ROOT:  # Lanes have neither an arcsine nor a power.
            for at in range(WIDTH):
                found = where(ramp() == at, finish(self.rule, lane(found, at)), found)
        return found


class Found(NamedTuple):
    """The arrays of an ``Ordering``."""

    order: Integers
    reachability: Floats
    core_distances: Floats
    predecessor: Integers
    border_distances: Floats
    border_source: Integers


def serves(space: Space) -> bool:
    """Whether rows are measured here as in their group alone, where an origin would differ."""
    if space.is_sparse or space.is_chunked or space.transform is None:
        return False
    return getattr(space.transform, "origin", None) is None


def order_small_groups(
    space: Space, sizes: Integers, min_samples: Integers, max_eps: float, job: Job
) -> Ordering:
    """Walk all pairs within each run of rows. ``sizes`` and ``min_samples`` are by run."""
    transform, units = space.known_transform, space.units
    rule, starts = transform.rule, np.cumulative_sum(sizes, include_initial=True)
    reduced = rule if rule.curve <= ROOT else rule._replace(curve=FLAT, scale=1.0)
    found = Found(*(np.empty(len(space), kind) for kind in (int, float, float, int, float, int)))

    def work(first: int, last: int) -> None:
        # Each group starts a block of its own, and the rows after it fill its last one.
        padded = -(-sizes[first:last] // WIDTH) * WIDTH
        rows = np.repeat(starts[first:last] - (padded.cumsum() - padded), padded)
        rows = np.minimum(rows + np.arange(len(rows)), len(space) - 1)
        blocks = as_blocks(space.points, rows, transform.coordinates)
        window, walk = Window(Folded(blocks, reduced), rule.plain, 0), _spare_walk(max_eps)
        own = starts[first : last + 1], min_samples[first:last]
        _walk_groups(walk, window, read_only(as_rows(blocks)), units, *own, found)

    cells = (sizes.mean() + WIDTH) * space.points.shape[1]
    job.map(work, len(sizes), 1 + int(_BATCH_CELLS // cells), "Ordering")
    return Ordering(**found._asdict(), min_samples=int(min_samples.max()), max_eps=max_eps)


def _spare_walk(radius: float) -> RowWalk:
    """Room for the largest group, in which each row is a site."""
    sites, room = separate_sites(np.zeros(MOST_ROWS, np.int64)), MOST_ROWS + WIDTH
    borders, core = Borders(np.empty(room), np.empty(room, INDEX)), np.empty(room)
    pools = make_pool(room), make_pool(room)
    frontier = make_frontier(sites, Job(1))
    return RowWalk(frontier, core, borders, sites.rows, *pools, 0, radius, 1.0)


@kernel
def _walk_groups(
    spare: RowWalk,
    window: Window,
    rows: Floats,
    units: Integers,
    starts: Integers,
    min_samples: Integers,
    found: Found,
) -> None:
    block = 0
    for group in range(len(min_samples)):
        start, size = starts[group], starts[group + 1] - starts[group]
        walk = _fresh_walk(spare, size, min_samples[group] * UNIT)
        site = start_walk(walk, units[start : start + size])
        own = Window(window.reduced, window.rule, block)
        walk_dense(walk, site, size, own, rows, -block * WIDTH)
        finish_walk(walk)
        _keep(walk, start, found)
        block += (size + WIDTH - 1) // WIDTH


@inline
def _fresh_walk(spare: RowWalk, size: int, need: int) -> RowWalk:
    """Clear the first rows of the spare walk, and return a walk over just those."""
    old, (costs, sources) = spare.frontier, spare.borders
    for site in range(size):
        state = old.states[site]
        old.reach[site], state.row, state.left, state.source = math.inf, site, 1, -1
    counts = old.counts[0]
    counts.size = counts.visited = counts.restart = old.heap[0].key = 0
    frontier = Frontier(
        old.reach, old.states, old.heap, old.counts, old.next_row, old.site_of_row,
        old.order[:size], old.plot, old.sources,
    )  # fmt: skip
    borders = Borders(costs[: size + WIDTH], sources[: size + WIDTH])
    core, radius = spare.core[:size], spare.radius
    return RowWalk(frontier, core, borders, spare.rows, spare.row, spare.scratch, need, radius, 1.0)


@inline
def _keep(walk: RowWalk, start: int, found: Found) -> None:
    frontier, (costs, sources) = walk.frontier, walk.borders
    for at in range(len(walk.core)):
        row, source = start + frontier.order[at], frontier.sources[at]
        found.order[start + at], found.reachability[row] = row, frontier.plot[at]
        found.predecessor[row] = where(source < 0, -1, start + source)
        found.core_distances[start + at] = walk.core[at]
        found.border_distances[start + at] = costs[at]
        found.border_source[start + at] = where(sources[at] < 0, -1, start + sources[at])
