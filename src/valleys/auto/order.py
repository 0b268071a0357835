"""The default's ordering: of the rows or of their layout, with the hierarchy that suits it."""

from typing import Any, NamedTuple

from valleys.auto.density.hierarchy import density_hierarchy
from valleys.auto.density.nearest import Nearest, read_nearest
from valleys.auto.hierarchy import Hierarchy
from valleys.auto.laying_out import order_layout, saved_hierarchy
from valleys.auto.layout.value import Layout
from valleys.auto.min_samples import default_min_samples
from valleys.ordering.optics import order_space
from valleys.ordering.value import Ordering
from valleys.runtime.job import Job
from valleys.search.interface import Search
from valleys.search.neighbours import Neighbours
from valleys.space.space import Space


class Ordered(NamedTuple):
    ordering: Ordering
    layout: Layout | None = None
    hierarchy: Hierarchy | None = None


def order_rows(
    space: Space,
    min_samples: Any,
    max_eps: Any,
    layout: Any,
    approximate: bool,
    job: Job,
    needs_hierarchy: bool = True,
) -> Ordered:
    """Run OPTICS with ``cluster``'s settings. The job lends its threads, and is not ended."""
    if laid_out := order_layout(space, layout, min_samples, max_eps, job, approximate):
        ordering, hierarchy = laid_out
        return Ordered(ordering, hierarchy.layout, hierarchy)
    if min_samples is None:
        min_samples = default_min_samples(space.points, space.weights)
    known: list[Nearest | None] = [None]

    def read(search: Search, _: int, lists: Neighbours) -> None:
        known[0] = read_nearest(search, lists)

    reader, own = read if needs_hierarchy else None, Job(job.threads, job.progress)
    ordering = order_space(space, min_samples, max_eps, own, reader, approximate)
    if not needs_hierarchy:
        return Ordered(ordering)
    with Job(job.threads, job.progress) as own:
        return Ordered(ordering, None, density_hierarchy(ordering, space, own, known.pop()))


def find_hierarchy(ordering: Ordering, layout: Layout | None, job: Job) -> Hierarchy:
    """Build the hierarchy of an ordering that came without one."""
    if layout is not None:
        return saved_hierarchy(ordering, layout)
    return density_hierarchy(ordering, ordering.space("auto") if ordering.has_space else None, job)
