"""``by``: order each group as if it were alone, and put the orderings end to end."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from valleys.extraction.borders import label_as_dbscan
from valleys.extraction.clustering import Clustering
from valleys.ordering.value import Ordering
from valleys.pipeline import group_parts as parts
from valleys.pipeline.groups import GroupFit, Groups
from valleys.pipeline.keys import read_keys
from valleys.pipeline.methods import SUBSPACES
from valleys.pipeline.ordering import FittedOrdering, fitted
from valleys.pipeline.points import Prepared
from valleys.pipeline.steps import bind_extraction, fixed_min_samples, order
from valleys.runtime.job import Job
from valleys.space.checks import check_share
from valleys.space.space import Space, check_space

if TYPE_CHECKING:
    from valleys.tables.scaling import Scaling


def cluster_groups(data: Any, prepared: Prepared, job: Job) -> Clustering:
    """Do the work of ``cluster_space`` for each group."""
    space, selection, settings = prepared
    if settings.algorithm in SUBSPACES or space.is_chunked:
        other = "Dask" if space.is_chunked else settings.algorithm
        raise ValueError(f"Groups cannot be clustered with {other}. Give it each group alone.")
    extract = bind_extraction(settings, job)
    kept = np.ones(len(space), bool) if selection is None else selection.kept
    keys = read_keys("by", settings.by, data, len(kept))
    if not len(keys.values):
        raise ValueError("No row has a group: all those cells are empty.")
    groups = Groups(keys.values, keys.of_rows[kept])
    clustering = extract(_order_groups(groups, prepared, job))
    return (
        _label_as_dbscan(clustering, space, job) if settings.algorithm == "dbscan" else clustering
    )


def _order_groups(groups: Groups, prepared: Prepared, job: Job) -> FittedOrdering:
    space, settings = prepared.space, prepared.settings
    orderings: dict[int, Ordering] = {}
    fits: list[GroupFit | None] = [None] * len(groups)
    with job.stage("Groups", len(space)) as advance:
        for group in np.flatnonzero(np.diff(groups.starts)).tolist():
            with parts.naming_group(groups, group):
                own, scaling = _own_space(prepared, groups.rows_in(group))
                if _can_supply(own, fixed_min_samples(own, settings)):
                    quiet = Job(job.threads, job.progress and len(groups) == 1)
                    found = orderings[group] = order(own, settings, quiet)
                    fits[group] = _fit_of(found, scaling, space)
            advance(len(own))
    return _end_to_end(replace(groups, fits=tuple(fits)), orderings, prepared)


def _space_of(space: Space, rows: Any) -> Space:
    points = space.points[rows][:, rows] if space.is_precomputed else space.points[rows]
    return Space(points, space.metric, None if space.weights is None else space.weights[rows])


def _own_space(prepared: Prepared, rows: Any) -> "tuple[Space, Scaling | None]":
    """A group has its own scaling, and its own estimates of the metric's parameters."""
    whole, selection, settings = prepared
    space, scaling = _space_of(whole, rows), None
    if selection and selection.group_scale != "none":
        from valleys.tables.scaling import choose_scaling  # An array needs none of the tables.

        found = choose_scaling(space.points, selection.columns, selection.group_scale)
        if found.name != "none":
            space, scaling = replace(space, points=found.apply(space.points)), found
    if whole.metric.params.keys() - {"p", *(settings.metric_params or ())}:
        with suppress(ValueError):  # A few rows have no covariance, and take that of all.
            space = check_space(
                space.points, whole.metric.name, settings.metric_params, space.weights
            )
    return space, scaling


def _can_supply(space: Space, min_samples: Any) -> bool:
    """Whether the rows weigh enough for a core point. A count that is no count is refused."""
    total = space.total_weight
    if min_samples is None:
        return total >= 1
    is_share = isinstance(min_samples, float) and 0 <= min_samples <= 1
    return total >= (2 if is_share else check_share("min_samples", min_samples, np.inf))


def _fit_of(own: FittedOrdering, scaling: "Scaling | None", whole: Space) -> GroupFit:
    metric = None if own.metric is whole.metric else own.metric
    points = own.points if own.layout else None
    return GroupFit(own.min_samples, scaling, metric, points, own.layout, own.hierarchy)


def _end_to_end(
    groups: Groups, orderings: Mapping[int, Ordering], prepared: Prepared
) -> FittedOrdering:
    """Nothing reaches the rows that were not ordered."""
    (space, selection, settings), each = prepared, [*orderings.values()]
    held: dict[str, Any] = {name: np.full(len(space), np.inf) for name in parts.DISTANCES}
    held |= {name: np.full(len(space), -1) for name in parts.SOURCES}
    held |= {"order": groups.rows.copy(), "min_samples": 1}
    if each:
        is_ordered = np.append([fit is not None for fit in groups.fits], False)
        positions = is_ordered[groups.of_points[groups.rows]]
        rows, starts = groups.rows[positions], groups.starts[[*orderings]]
        points = partial(np.take, np.append(groups.rows, -1))
        held["order"][positions] = points(parts.shifted([own.order for own in each], starts))
        for name in parts.DISTANCES:
            held[name][rows] = np.concatenate([getattr(own, name) for own in each])
        for name in parts.SOURCES:
            held[name][rows] = points(parts.shifted([getattr(own, name) for own in each], starts))
        held |= {"max_eps": each[0].max_eps, "algorithm": each[0].algorithm}
        held["min_samples"] = max(own.min_samples for own in each)
        held["recall"] = min((own.recall for own in each if own.recall is not None), default=None)
    return FittedOrdering(
        **held,
        metric=space.metric,
        weights=space.weights,
        points=None if space.is_precomputed else space.points,
        columns=space.columns,
        settings=settings,
        selection=selection,
        groups=groups,
    )


def _label_as_dbscan(cut: Clustering, space: Space, job: Job) -> Clustering:
    ordering, found = fitted(cut.ordering), {}
    groups = parts.groups_of(ordering)
    for group in groups.fitted:
        own = parts.clustering_of(cut, group)[0]
        rows = _space_of(space, groups.rows_in(group)) if space.is_precomputed else None
        found[group] = label_as_dbscan(own, rows or own.ordering.space("dbscan"), job.threads)
    return parts.join(ordering, found, cut.method, cut.parameters)
