"""What Borůvka's rounds share with the searches: the state of the forest, and its edges."""

from typing import NamedTuple

import numpy as np

from valleys.runtime.arrays import INDEX, Floats, Integers, Records
from valleys.runtime.kernel import inline, kernel
from valleys.runtime.simd import larger

# An array of edges between sites has this type.
EDGE = np.dtype([("source", INDEX), ("target", INDEX), ("cost", float)])


def join_edges(parts: list[Records]) -> Records:
    """Copy arrays of EDGE into one. As words, since NumPy copies records forty times slower."""
    words = [np.frombuffer(part, np.int64) for part in parts]
    return np.concatenate([np.empty(0, np.int64), *words]).view(EDGE)


class Forest(NamedTuple):
    """Borůvka's state, by site. An edge costs the largest of its length and its two cores."""

    component: Integers  # The root site of each site's component.
    core: Floats
    floor: Floats  # No edge out of the component costs less from this site. Searches raise it.
    best: Floats  # By root: the least cost of an edge out that is known. Searches lower it.


@inline
def must_search(forest: Forest, site: int) -> bool:
    """Whether a site may have an edge out that is as cheap as the best that is known."""
    best = forest.best[forest.component[site]]
    return (forest.core[site] < best) & (forest.floor[site] <= best)


def list_queries(forest: Forest, start: int, stop: int) -> Integers:
    """Those of a range of sites that must search."""
    out = np.empty(stop - start, INDEX)
    return out[: _list_queries(forest, start, stop, out)]


@kernel
def _list_queries(forest: Forest, start: int, stop: int, out: Integers) -> int:
    count = 0
    for site in range(start, stop):
        out[count] = site
        count += must_search(forest, site)
    return count


@inline
def offer_edge(
    forest: Forest, source: int, target: int, length: float, out: Records, found: int
) -> int:
    """Append an edge out of a component if it is the cheapest yet, or a long one that ties.

    Threads may overwrite each other's ``best``. That costs only pruning: it is always the cost of
    an edge that was kept, and the cheapest is chosen from the edges afterwards.
    """
    cores = larger(forest.core[source], forest.core[target])
    cost, root = larger(length, cores), forest.component[source]
    best = forest.best[root]
    if cost < best or (cost == best and length > cores):
        forest.best[root] = cost
        out[found].source, out[found].target, out[found].cost = source, target, cost
        return found + 1
    return found


def offer_edges(forest: Forest, sources: Integers, targets: Integers, lengths: Floats) -> Records:
    """Those of some edges between components that are the cheapest yet, or long ones that tie."""
    out = np.empty(len(sources), EDGE)
    return out[: _offer_all(forest, sources, targets, lengths, out)]


@kernel
def _offer_all(
    forest: Forest, sources: Integers, targets: Integers, lengths: Floats, out: Records
) -> int:
    found = 0
    for pair in range(len(sources)):
        found = offer_edge(forest, sources[pair], targets[pair], lengths[pair], out, found)
    return found
