"""The tree as a search: cutting the questions into blocks, and giving the kernels room."""

import numpy as np

from valleys.runtime.arrays import INDEX, Flags, Floats, Integers, Records
from valleys.runtime.job import Job
from valleys.runtime.simd import WIDTH
from valleys.search.costs import LISTED_IN_TREE, Survey, tree_seconds
from valleys.search.direct import DirectSearch
from valleys.search.forest import EDGE, Forest
from valleys.search.gathering import ListWriter, Tally
from valleys.search.interface import Ability, EdgeFinder, Neighbours, Search
from valleys.search.tree import edges, joining, nearest, single, within
from valleys.search.tree.build import Tree, build_tree
from valleys.search.tree.packet import make_packet
from valleys.search.tree.radii import find_radii
from valleys.space.sites import find_sites
from valleys.space.space import UNIT, Space

_STEP_CELLS = 1 << 26


class TreeSearch(Search):
    """Sites are numbered in tree order, so those that are near in space are near in memory."""

    name, abilities = "tree", Ability.EDGES | Ability.RADIUS | Ability.TREE | Ability.LINEAR

    @classmethod
    def serves(cls, space: Space) -> bool:
        return space.transform is not None and not (space.is_sparse or space.is_chunked)

    @classmethod
    def seconds(cls, survey: Survey) -> float:
        return tree_seconds(survey)

    @classmethod
    def longest_list(cls, space: Space) -> float:
        rows, columns = space.points.shape
        return min(LISTED_IN_TREE * max(2, columns), _budget(rows) / rows)

    def __init__(self, space: Space, job: Job) -> None:
        transform = space.known_transform
        self.space, self.transform, self.rule, self.job = space, transform, transform.rule, job
        coordinates = transform.coordinates(space.points)
        sites = find_sites(coordinates, space.units, job)
        if sites.size < len(space):
            coordinates = job.take(coordinates, sites.rows)
        tree = build_tree(coordinates, job)
        is_plain = sites.size == len(space) and space.weights is None
        # Plain sites differ only in their rows.
        self.sites = sites._replace(rows=tree.rows) if is_plain else sites.take(tree.rows, job)
        self.tree = tree._replace(rows=self.sites.rows)
        self._stack_size = self.tree.stack_size()
        self._is_whole = space.weights is None or not (self.sites.units % UNIT).any()
        # Queries in a block: fewer where each is slow, to even the load and keep Ctrl-C prompt.
        self._block = max(16 * WIDTH, (1 << 15) >> (len(self.tree.columns) // 2))

    def edge_budget(self, count: int) -> int:
        return _budget(self.sites.size)

    def find_neighbours(
        self, count: int, radius: float, queries: range | Space, lean: bool
    ) -> Neighbours:
        if isinstance(queries, Space) and queries.has_gaps:  # No box can bound their distances.
            direct = DirectSearch(self.space, self.job, self.sites)
            return direct.find_neighbours(count, radius, queries, lean)
        length = self.expected_length(count)
        tally = Tally(self.edge_budget(count), len(queries) * length, 4 if lean else 12)
        if isinstance(queries, range):
            source, bounds = self.tree, self.tree.leaf_bounds(self.job)
            inner = bounds[slice(*np.searchsorted(bounds, [queries.start + 1, queries.stop]))]
            bounds = np.concatenate([[queries.start], inner, [queries.stop]])
            owners = self.all_sites[queries.start : queries.stop]
        else:
            source, lean = build_tree(self.transform.coordinates(queries.points), self.job), False
            bounds, owners = source.leaf_bounds(self.job), source.rows
        # Ties add a few entries. Pages that are never written take no memory.
        writer = ListWriter(owners, len(owners) * (length + 8), lean)

        def work(start: int, stop: int) -> None:
            lists = self._list(count, radius, source, bounds[start : stop + 1], tally)
            if not lean:
                lists = lists._replace(distances=self._measure(source, lists, 0, len(lists.owners)))
            writer.add(bounds[start] - bounds[0], lists)

        most = max(1, self._block // max(WIDTH, length))
        self.job.map(work, len(bounds) - 1, most, "Neighbours", least=1 + most // 8)
        return writer.finish()

    def _list(
        self, count: int, radius: float, source: Tree, bounds: Integers, tally: Tally
    ) -> Neighbours:
        owners = np.arange(bounds[0], bounds[-1], dtype=INDEX)
        wanted = nearest.Wanted(self.sites.units, count * UNIT, radius)
        packet = make_packet(self.tree, self._stack_size)
        ranks = count if self._is_whole and count <= nearest.MAX_RANKS else 0
        # Pages that are never touched cost nothing, so the first guess is generous.
        room = (len(owners) + 16 * WIDTH) * (2 * self.expected_length(count) + 16)
        while True:
            entries = min(room // WIDTH, self.sites.size + WIDTH)
            visitor = nearest.Nearest(wanted, nearest.make_log(entries, ranks))
            starts, sites = np.zeros(len(owners) + 1, np.int64), np.empty(room, INDEX)
            lists = Neighbours(owners, np.empty(len(owners)), starts, sites, np.empty(0))
            if nearest.list_nearest(
                self.tree, self.rule, visitor, source.columns, bounds, packet, lists
            ):
                tally.add(int(starts[-1]))
                return lists
            room = tally.grow(room, reserve=2 * WIDTH * self.sites.size)

    def find_radii(self, count: int, radius: float) -> Floats:
        """The radii of ``neighbours``, without its lists."""
        block = self.sites_per_step(count)
        return find_radii(self.tree, self.rule, self.sites.units, count, radius, self.job, block)

    def sites_per_step(self, count: int) -> int:
        """How many sites may go through all their neighbours between two looks at Ctrl-C."""
        cells = max(self.expected_length(count), 4096) * len(self.tree.columns)
        return max(1, _STEP_CELLS // cells)

    def list_distances(self, neighbours: Neighbours, start: int, stop: int) -> Floats:
        return self._measure(self.tree, neighbours, start, stop)

    def _measure(self, source: Tree, lists: Neighbours, start: int, stop: int) -> Floats:
        out = np.empty(lists.starts[stop] - lists.starts[start])
        nearest.measure_lists(self.tree.columns, self.rule, source.columns, lists, start, stop, out)
        return out

    def edge_finder(self, forest: Forest) -> EdgeFinder:
        return self.edge_finder_from(forest, self.tree.columns, 0)

    def edge_finder_from(self, forest: Forest, columns: Floats, first: int) -> EdgeFinder:
        """For queries that have these coordinates, and are in the forest from ``first`` on."""
        summaries = edges.Summaries(self.tree, self.rule, forest, self.job)
        tally = Tally(self.edge_budget(0) // 4)

        def search_from(queries: Integers) -> list[Records]:
            packet = make_packet(self.tree, self._stack_size)
            parts, room = [], len(queries) + 4 * edges.LEAF_EDGES
            while True:
                visitor = edges.make_visitor(summaries, np.empty(room, EDGE))
                done, found = edges.find_edges(
                    self.tree, self.rule, visitor, queries, columns, first, packet
                )
                parts.append(visitor.out[:found])
                tally.add(found)
                if done == len(queries):
                    return parts
                queries, room = queries[done:], tally.grow(room)

        def find(queries: Integers) -> list[Records]:
            summaries.update()
            blocks = self.job.map(
                lambda start, stop: search_from(queries[start:stop]),
                len(queries),
                self._block,
                # In late rounds most searches are over at once.
                least=min(self._block // 8, 48 * WIDTH),
            )
            return [part for parts in blocks for part in parts]

        return find

    def release(self) -> None:
        del self.tree

    def find_cores(self, count: int, radius: float) -> Flags:
        weigh = within.Sum(self.sites.units, np.empty(len(self.tree.nodes), np.int64), count * UNIT)
        nothing = np.zeros_like(self.sites.units)
        weights = within.total_within(self.tree, self.rule, radius, weigh, nothing, self.job)
        return weights >= weigh.enough

    def join_within(self, is_member: Flags, radius: float) -> Integers:
        return joining.join_within(self.tree, self.rule, radius, is_member, self.job)

    def least_within(self, values: Integers, radius: float, asking: Flags) -> Integers:
        least = within.Least(values, np.empty(len(self.tree.nodes), values.dtype))
        own = np.where(asking, values, -1)
        return within.total_within(self.tree, self.rule, radius, least, own, self.job)

    def edges_from(self, site: int) -> tuple[Integers, Floats]:
        distances = np.empty(self.sites.size + WIDTH)
        single.measure_all(self.tree.columns, self.rule, site, distances)
        return self.all_sites, distances[:-WIDTH]


def _budget(sites: int) -> int:
    """Longer lists are not worth their memory, since the tree walk can do without them."""
    return (1 << 22) + 128 * sites
