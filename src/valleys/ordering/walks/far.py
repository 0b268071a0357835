"""The walk over stored lists, where groups lie so far apart that all distances between them tie.

A code such as -1e30, or a date in nanoseconds, leaves no digits for the other columns. The edges
up to some length are then stored as ever, and lazy Prim finds the few that are taken beyond it.
"""

import math
import sys

import numpy as np

from valleys.ordering.walks.frontier import Frontier, is_first_visit, visit_next
from valleys.ordering.walks.graph import Graph, Scope, offer_edges
from valleys.ordering.walks.lazy_prim import LazyPrim, make_lazy_prim, note_visit, offer_due
from valleys.runtime.arrays import Floats
from valleys.runtime.kernel import kernel
from valleys.runtime.simd import larger
from valleys.search.tree.build import Tree
from valleys.search.tree.search import TreeSearch
from valleys.space.rules import Rule

# In usual core distances. From 2^26 on, a squared gap absorbs all that the neighbours differ by.
_FAR = 2.0**20
_STEPS = 1 << 12  # Visits between two looks at Ctrl-C.


def far_length(core: Floats) -> float:
    """A length below which no distances tie for want of digits."""
    usual = core[(core > 0) & (core < np.inf)]
    return _FAR * float(np.median(usual)) if len(usual) else math.inf


def walk_far(
    frontier: Frontier, graph: Graph, search: TreeSearch, stored: float, radius: float
) -> None:
    """Walk a fresh frontier to its end. The graph has the long edges up to ``stored``."""
    rows, prim = len(frontier.order), make_lazy_prim(search.tree, min(radius, sys.float_info.max))
    with search.job.stage("Ordering", rows) as advance:
        for start in range(0, rows, _STEPS):
            stop = min(start + _STEPS, rows)
            _walk(search.tree, search.rule, frontier, graph, prim, stored, start, stop)
            advance(stop - start)


@kernel
def _walk(
    tree: Tree,
    rule: Rule,
    frontier: Frontier,
    graph: Graph,
    prim: LazyPrim,
    stored: float,
    start: int,
    stop: int,
) -> None:
    for position in range(start, stop):
        offer_due(tree, rule, frontier, prim)
        site = visit_next(frontier)
        note_visit(tree, frontier, prim, site, position, larger(graph.near.radii[site], stored))
        if is_first_visit(frontier, graph.rows, site):
            offer_edges(frontier, graph, site, Scope(math.inf))
