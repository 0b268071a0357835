"""The default's ordering: of the rows or of their layout, with the hierarchy that suits it."""

from functools import cache
from typing import Any, NamedTuple

from valleys.auto.density.hierarchy import density_hierarchy
from valleys.auto.density.nearest import Listed
from valleys.auto.density.sample import Sample, draw_sample
from valleys.auto.distinct import Distinct, find_distinct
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

    @cache
    def distinct() -> Distinct:
        with Job(job.threads) as own:
            return find_distinct(space, own)

    if laid_out := order_layout(space, distinct, layout, min_samples, max_eps, job, approximate):
        ordering, hierarchy = laid_out
        return Ordered(ordering, hierarchy.layout, hierarchy)
    if min_samples is None:
        copies = distinct().copies if needs_hierarchy else None
        min_samples = default_min_samples(space.points, space.weights, copies)
    samples: list[Sample | None] = [None]

    def read(search: Search, count: int, lists: Neighbours) -> None:
        listed, is_approximate = Listed(search, count, lists), search.recall is not None
        samples[0] = draw_sample(space, search.job, is_approximate, distinct(), listed)

    reader, own = read if needs_hierarchy else None, Job(job.threads, job.progress)
    ordering = order_space(space, min_samples, max_eps, own, reader, approximate)
    if not needs_hierarchy:
        return Ordered(ordering)
    with Job(job.threads, job.progress) as own:
        sample = samples.pop() or draw_sample(space, own, ordering.recall is not None, distinct())
        distinct.cache_clear()
        return Ordered(ordering, None, density_hierarchy(ordering, space, own, sample))


def find_hierarchy(ordering: Ordering, layout: Layout | None, job: Job) -> Hierarchy:
    """Build the hierarchy of an ordering that came without one."""
    if layout is not None:
        return saved_hierarchy(ordering, layout)
    return density_hierarchy(ordering, ordering.space("auto") if ordering.has_space else None, job)
