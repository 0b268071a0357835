"""Ordering groups one by one, each with its own scaling, metric and layout."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import starmap
from typing import Any, NamedTuple

import numpy as np

from valleys.ordering.value import Ordering
from valleys.pipeline.group_parts import naming_group
from valleys.pipeline.groups import GroupFit
from valleys.pipeline.points import Prepared
from valleys.pipeline.settings import Settings
from valleys.pipeline.steps import fixed_min_samples, order
from valleys.runtime.arrays import Integers
from valleys.runtime.job import Job
from valleys.space.checks import check_share
from valleys.space.space import Space, check_space

# A small group's time is Python's, which threads cannot share. So many groups take about three
# times as long as a process needs to start.
_WORTH_PROCESSES, _GROUPS_IN_TASK = 2_000, 100
# Two groups side by side saved 23% at 10,000 rows each, and at 2,000 waited for Python's lock.
_ROWS_FOR_THREAD = 4_000
_MOST_SHARED = 200_000  # Larger groups fill the threads alone, and Ctrl-C would wait for them.


class Alone(NamedTuple):
    fit: GroupFit
    ordering: Ordering


class _Rule(NamedTuple):
    """What all groups share. It holds nothing by row, since it goes to other processes."""

    settings: Settings
    columns: tuple[str, ...]
    scale: str
    is_estimated: bool


def order_each(
    groups: Iterable[tuple[Any, Space]], sizes: Integers, prepared: Prepared, threads: int
) -> Iterator[Alone | None]:
    """Take groups of these sizes, each with its key. One that is too small gives None."""
    space, selection, settings = prepared
    scaling = (selection.columns, selection.group_scale) if selection else ((), "none")
    work = partial(_order_alone, _Rule(settings.without_data(), *scaling, is_estimated(prepared)))
    count = len(sizes)
    at_once = _threads_for(sizes, threads) if count < _WORTH_PROCESSES else threads
    if at_once == 1 or space.metric.function:
        yield from starmap(partial(work, threads), groups)
        return
    from joblib import Parallel, delayed

    if count < _WORTH_PROCESSES:
        pool = Parallel(at_once, backend="threading", return_as="generator")
        yield from pool(delayed(work)(threads // at_once, *group) for group in groups)
        return
    # The first group compiles the kernels, once for all processes.
    yield work(threads, *next(groups := iter(groups)))
    processes = min(threads, 1 + count * 2 // _WORTH_PROCESSES)
    pool = Parallel(processes, return_as="generator", batch_size=_GROUPS_IN_TASK, max_nbytes=None)
    yield from pool(delayed(work)(1, *group) for group in groups)


def _threads_for(sizes: Integers, threads: int) -> int:
    """How many groups to order side by side. No thread should wait long for the largest."""
    if not len(sizes) or sizes.max() > _MOST_SHARED:
        return 1
    return max(1, round(min(threads, sizes.sum() / sizes.max(), sizes.mean() // _ROWS_FOR_THREAD)))


def _order_alone(rule: _Rule, threads: int, key: Any, space: Space) -> Alone | None:
    settings, shared, scaling = rule.settings, space.metric, None
    if not can_supply(space, fixed_min_samples(space, settings)):
        return None
    if rule.scale != "none":
        from valleys.tables.scaling import choose_scaling  # An array needs none of the tables.

        found = choose_scaling(space.points[space.units > 0], rule.columns, rule.scale)
        if found.name != "none":
            space, scaling = replace(space, points=found.apply(space.points)), found
    if rule.is_estimated:
        with suppress(ValueError):  # A few rows have no covariance, and take that of all.
            space = check_space(space.points, shared.name, settings.metric_params, space.weights)
    with naming_group(key):
        own = order(space, settings, Job(threads))
    metric = None if own.metric is shared else own.metric
    points = None if own.layout is None else own.points
    return Alone(GroupFit(own.min_samples, scaling, metric, points, own.layout, own.hierarchy), own)


def space_of(space: Space, rows: Any) -> Space:
    points = space.points[rows][:, rows] if space.is_precomputed else space.points[rows]
    return Space(points, space.metric, None if space.weights is None else space.weights[rows])


def is_estimated(prepared: Prepared) -> bool:
    """Whether the metric took parameters from the rows. Gower's go with the table's scaling."""
    given = {"p", *(prepared.settings.metric_params or ())}
    metric = prepared.space.metric
    return metric.name != "gower" and not metric.params.keys() <= given


def can_supply(space: Space, min_samples: Any) -> bool:
    """Whether the rows weigh enough for a core point. A count that is no count is refused."""
    total = space.total_weight
    if min_samples is None:
        return total >= 1
    is_share = isinstance(min_samples, float) and 0 <= min_samples <= 1
    return total >= (2 if is_share else check_share("min_samples", min_samples, np.inf))
