"""Borůvka's rounds over mutual reachability, written once for all searches."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from valleys.runtime.arrays import INDEX, Floats, Integers, Records
from valleys.runtime.atomic import fetch_add
from valleys.runtime.disjoint import find_root, unite
from valleys.runtime.kernel import kernel
from valleys.runtime.simd import bits_of, from_bits, larger, prefetch, smaller, where
from valleys.search.forest import EDGE, Forest, join_edges, list_queries, offer_edge
from valleys.search.interface import Neighbours, Search

_BLOCK, _ROOTS = 1 << 16, 1 << 13
_NO_EXIT = 0x7FF << 52  # The bits of inf. Without AVX-512, only integers are chosen with no branch.


class SpanningForest(NamedTuple):
    edges: list[Records]
    # If it is whole: the components that the edges join, by site, and their sizes. Within each, a
    # site's edge towards the root costs its own core distance.
    components: Integers
    sizes: Integers


def spanning_forest(
    search: Search,
    neighbours: Neighbours,
    radius: float,
    uphill: Integers | None = None,
    is_whole: bool = False,
) -> SpanningForest:
    """Find the edges of all minimum spanning trees that are longer than both core distances.

    They come in either direction, and with some others. ``neighbours`` gives the core distances,
    and its lists save searching. If they are empty, ``uphill`` names for each site a neighbour with
    a smaller core distance, or -1: the edge to that one is a cheapest edge already. A forest that
    ``is_whole`` also has the shorter edges.
    """
    if uphill is None:
        parents = np.empty(search.sites.size, INDEX)
        climb = partial(_climb, neighbours, parents)
        search.job.map(climb, len(parents), _BLOCK, least=_BLOCK // 8)
    else:
        parents = np.where((uphill >= 0) & (neighbours.radii < np.inf), uphill, search.all_sites)
    rounds = _Rounds(search, neighbours, radius, parents)
    first = rounds.number_components() if is_whole else (parents[:0], parents[:0])
    return SpanningForest(rounds.run(is_whole), *first)


def core_components(search: Search, neighbours: Neighbours, radius: float) -> Integers:
    """Name each site's component by one of its sites, joining core sites within the radius."""
    parents = search.all_sites.copy()
    _join_lists(neighbours, parents)
    _Rounds(search, neighbours, radius, parents).run()
    return parents


class _Rounds:
    """Grows a forest, given as parents, until no component has an edge out within the radius."""

    def __init__(self, search: Search, lists: Neighbours, radius: float, parents: Integers) -> None:
        self.search, self.lists, self.radius = search, lists, radius
        # By root: the far end of the edge along which it merges.
        self.exits = np.empty_like(parents)
        # Edges that earlier searches found. They give the next ones a bound to start from.
        self.spares: list[Records] = []
        self._flatten(parents)
        self.sizes = search.job.full(len(parents), INDEX(0))
        floors, self.listed = np.empty((2, len(parents)))  # No listed edge leads out for less.
        self.forest = Forest(parents, lists.radii, floors, np.empty(len(parents)))
        self.roots = np.concatenate(self._map(self._start))

    def _start(self, start: int, stop: int) -> Integers:
        roots = np.empty(stop - start, np.intp)
        return roots[: _start(self.forest, self.listed, self.sizes, start, stop, roots)]

    def number_components(self) -> tuple[Integers, Integers]:
        """By site a number for its component, and their sizes. Number 0 has those not core."""
        numbers = self.search.job.full(len(self.sizes), INDEX(0))
        numbers[self.roots] = np.arange(1, 1 + len(self.roots))
        sizes = np.append(0, self.sizes[self.roots])
        return self.search.job.take(numbers, self.forest.component), sizes

    def run(self, keeps_short: bool = False) -> list[Records]:
        long_edges, find = [], self.search.edge_finder(self.forest)
        rounds = len(self.roots).bit_length()
        with self.search.job.stage("Spanning tree", rounds) as advance:
            while len(self.roots) > 1:
                self.forest.best[self.roots] = np.nextafter(self.radius, np.inf)
                # The largest component would search longest, and its neighbours find it anyway.
                largest = self.roots[self.sizes[self.roots].argmax()]
                self.forest.best[largest] = 0
                edges = self._map(self._list_edges, _BLOCK // 8) + self._spare_edges()
                found = find(np.concatenate(self._map(partial(list_queries, self.forest))))
                # More edges are masses of ties: too many to copy, and no better bounds than a few.
                if sum(map(len, found)) <= len(self.listed):
                    self.spares += found
                    edges, found = edges + found, []
                long_edges += self._merge([join_edges(edges), *found], largest, keeps_short)
                advance(rounds - (rounds := len(self.roots).bit_length()))
        return long_edges

    def _map(self, work: Callable[[int, int], Any], least: int = _BLOCK // 2) -> list[Any]:
        return self.search.job.map(work, self.search.sites.size, 4 * _BLOCK, least=least)

    def _flatten(self, parents: Integers) -> None:
        self._map(partial(_flatten, parents))

    def _list_edges(self, start: int, stop: int) -> Records:
        chosen, out = np.empty(256, INDEX), np.empty(stop - start, EDGE)
        return out[: _offer_lists(self.lists, self.forest, self.listed, start, stop, chosen, out)]

    def _spare_edges(self) -> list[Records]:
        spares = join_edges(self.spares)

        def work(start: int, stop: int) -> tuple[Records, Records]:
            out = np.empty(2 * (stop - start), EDGE)
            kept, found = _offer_spares(self.forest, spares[start:stop], out)
            return spares[start : start + kept], out[:found]

        parts = self.search.job.map(work, len(spares), _BLOCK // 2)
        self.spares = [kept for kept, _ in parts]
        return [found for _, found in parts]

    def _merge(self, parts: list[Records], largest: int, keeps_short: bool) -> list[Records]:
        """Merge each component along one cheapest edge. Returns the edges to keep."""
        forest, roots = self.forest, self.roots
        forest.best[roots], self.exits[roots] = self.radius, -1
        for edges in parts:
            _choose(forest, edges, self.exits)
        forest.best[largest] = 0  # It did not search.

        def keep(edges: Records, start: int, stop: int) -> Records:
            some = edges[start:stop]
            return _shrunk(some, _keep_cheapest(forest, some, self.exits, keeps_short))

        kept = [self.search.job.map(partial(keep, one), len(one), _BLOCK // 16) for one in parts]
        self._on_roots(partial(_unite, forest.component, self.exits))
        self.roots = np.concatenate(self._on_roots(partial(self._close, largest)))
        self._flatten(forest.component)
        return [edges for pieces in kept for edges in pieces]

    def _on_roots(self, work: Callable[[Integers], Any]) -> list[Any]:
        roots = self.roots
        return self.search.job.map(lambda start, stop: work(roots[start:stop]), len(roots), _ROOTS)

    def _close(self, largest: int, roots: Integers) -> Integers:
        return roots[: _close(self.forest, self.exits, self.sizes, largest, roots)]


def _shrunk(edges: Records, count: int) -> Records:
    """The first of some edges. They are copied if that frees most of the memory."""
    return join_edges([edges[:count]]) if 4 * count < len(edges) else edges[:count]


@kernel
def _climb(lists: Neighbours, parents: Integers, start: int, stop: int) -> None:
    """Join each site to its densest neighbour. Ties lead to lower sites, so no cycle forms."""
    for site in range(start, stop):
        least, parent = bits_of(lists.radii[site]), site
        for entry in range(lists.starts[site], lists.starts[site + 1]):
            other = lists.sites[entry]
            core = bits_of(lists.radii[other])
            parent = where(core - (other < site) < least, other, parent)
            least = smaller(core, least)
        parents[site] = where(lists.radii[site] < math.inf, parent, site)


@kernel
def _start(
    forest: Forest, listed: Floats, sizes: Integers, start: int, stop: int, roots: Integers
) -> int:
    """Fill in some sites and count them towards their components. Lists the core roots."""
    count = size = 0
    for site in range(start, stop):
        root, size = forest.component[site], size + 1
        forest.floor[site] = listed[site] = forest.core[site]
        forest.best[site], roots[count] = 0, site
        count += (root == site) & (forest.core[site] < math.inf)
        if site + 1 == stop or forest.component[site + 1] != root:
            fetch_add(sizes, root, size)
            size = 0
    return count


@kernel
def _flatten(parents: Integers, start: int, stop: int) -> None:
    """Point some sites straight at their roots."""
    for site in range(start, stop):
        root = parents[parents[site]]
        while parents[root] != root:
            root = parents[root]
        # Only this thread's own sites are written, so that no root is overwritten by a race.
        step, parents[site] = parents[site], root
        while parents[step] != root and start <= step < stop:
            parents[step], step = root, parents[step]


@kernel
def _offer_lists(
    lists: Neighbours,
    forest: Forest,
    listed: Floats,
    start: int,
    stop: int,
    chosen: Integers,
    out: Records,
) -> int:
    """Offer each site's cheapest listed edge out. Its length is within the site's core distance."""
    found = 0
    for first in range(start, stop, len(chosen)):
        # Listing the sites that matter spares a branch for each, and lets their lists be fetched.
        count = 0
        for site in range(first, smaller(first + len(chosen), stop)):
            chosen[count] = site
            count += listed[site] < forest.best[forest.component[site]]
        for number in range(count):
            site, later = chosen[number], chosen[smaller(number + 8, count - 1)]
            prefetch(lists.sites, lists.starts[later])
            prefetch(lists.sites, lists.starts[later + 1])
            root, least, target = forest.component[site], _NO_EXIT, site
            for entry in range(lists.starts[site], lists.starts[site + 1]):
                other = lists.sites[entry]
                is_inside = forest.component[other] == root
                core = larger(bits_of(forest.core[other]), where(is_inside, _NO_EXIT, 0))
                target, least = where(core < least, other, target), smaller(core, least)
            listed[site] = larger(forest.core[site], from_bits(least))
            if listed[site] < forest.best[root]:
                found = offer_edge(forest, site, target, 0.0, out, found)
    return found


@kernel
def _offer_spares(forest: Forest, spares: Records, out: Records) -> tuple[int, int]:
    """Offer both ways the edges that still join two components, and move them to the front."""
    kept = found = 0
    for number in range(len(spares)):
        source, target, cost = spares[number].source, spares[number].target, spares[number].cost
        if forest.component[source] != forest.component[target]:
            spares[kept].source, spares[kept].target, spares[kept].cost = source, target, cost
            kept += 1
            found = offer_edge(forest, source, target, cost, out, found)
            found = offer_edge(forest, target, source, cost, out, found)
    return kept, found


@kernel
def _choose(forest: Forest, edges: Records, exits: Integers) -> None:
    """Pick each component's exit."""
    for number in range(len(edges)):
        edge = edges[number]
        root = forest.component[edge.source]
        exits[root] = where(edge.cost <= forest.best[root], edge.target, exits[root])
        forest.best[root] = smaller(edge.cost, forest.best[root])


@kernel
def _keep_cheapest(forest: Forest, edges: Records, exits: Integers, keeps_short: bool) -> int:
    """Move each component's cheapest edges to the front, and count them."""
    found = 0
    for number in range(len(edges)):
        source, target, cost = edges[number].source, edges[number].target, edges[number].cost
        edges[found].source, edges[found].target, edges[found].cost = source, target, cost
        is_long = cost > larger(forest.core[source], forest.core[target])
        root, other = forest.component[source], forest.component[target]
        # One that is the cheapest for both ends was found twice. An exit stays in any case, since
        # an approximate search may have missed its twin.
        is_twin = (cost == forest.best[other]) & (other < root) & (target != exits[root])
        found += (is_long | keeps_short) & (cost == forest.best[root]) & (not is_twin)
    return found


@kernel
def _unite(parents: Integers, exits: Integers, roots: Integers) -> None:
    for number in range(len(roots)):
        if exits[roots[number]] >= 0:
            unite(parents, roots[number], exits[roots[number]])


@kernel
def _close(forest: Forest, exits: Integers, sizes: Integers, largest: int, roots: Integers) -> int:
    """Count some old roots towards the new ones, and move those that go on to the front."""
    count = 0
    for number in range(len(roots)):
        old = roots[count] = roots[number]
        # Then no site is more than two steps from its root, which makes flattening quick.
        root = forest.component[old] = find_root(forest.component, old)
        forest.best[old] = 0
        if root != old:
            fetch_add(sizes, root, sizes[old])
        # A component that searched in vain is complete, and nothing will join it.
        count += (root == old) & ((exits[old] >= 0) | (old == largest))
    return count


@kernel
def _join_lists(lists: Neighbours, parents: Integers) -> None:
    """Join each core site with the core sites in its list."""
    for site in range(len(parents)):
        if lists.radii[site] < math.inf:
            root = find_root(parents, site)
            for entry in range(lists.starts[site], lists.starts[site + 1]):
                other = lists.sites[entry]
                if parents[other] != root and lists.radii[other] < math.inf:
                    root = unite(parents, root, other)
