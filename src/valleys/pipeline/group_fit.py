"""``by``: order each group as if it were alone, and put the orderings end to end."""

from dataclasses import replace
from typing import Any

import numpy as np

from valleys.auto.min_samples import default_min_samples
from valleys.extraction.borders import label_as_dbscan
from valleys.extraction.clustering import Clustering
from valleys.extraction.tree import look_up
from valleys.ordering import small_groups
from valleys.ordering.value import Ordering
from valleys.pipeline import group_parts as parts
from valleys.pipeline.group_alone import can_supply, is_estimated, order_each, space_of
from valleys.pipeline.groups import GroupFit, Groups
from valleys.pipeline.keys import read_keys
from valleys.pipeline.methods import ORDERINGS, SUBSPACES
from valleys.pipeline.ordering import NEVER_LAID_OUT, FittedOrdering, fitted
from valleys.pipeline.points import Prepared
from valleys.pipeline.settings import Settings
from valleys.pipeline.steps import (
    bind_extraction,
    choose_method,
    fixed_max_eps,
    fixed_min_samples,
    wanted_layout,
)
from valleys.runtime.arrays import Flags, Integers
from valleys.runtime.job import Job
from valleys.space.checks import check_radius
from valleys.space.sites import find_sites
from valleys.space.space import Space

Piece = tuple[Integers, Ordering]  # Some positions in the order, and the ordering of their rows.


def cluster_groups(data: Any, prepared: Prepared, job: Job) -> Clustering:
    """Do the work of ``cluster_space`` for each group."""
    space, _, settings = prepared
    if settings.algorithm in SUBSPACES or space.is_chunked:
        other = "Dask" if space.is_chunked else settings.algorithm
        raise ValueError(f"Groups cannot be clustered with {other}. Give it each group alone.")
    extract = bind_extraction(settings, job)
    keys = read_keys("by", settings.by, data, len(prepared.kept))
    if not len(keys.values):
        raise ValueError("No row has a group: all those cells are empty.")
    groups = Groups(keys.values, keys.of_rows[prepared.kept])
    clustering = extract(_order_groups(groups, prepared, job))
    return (
        _label_as_dbscan(clustering, space, job) if settings.algorithm == "dbscan" else clustering
    )


def _order_groups(groups: Groups, prepared: Prepared, job: Job) -> FittedOrdering:
    space, sizes = prepared.space, np.diff(groups.starts)
    is_small = (sizes > 0) & (sizes <= small_groups.MOST_ROWS) & _is_plain(prepared)
    fits, pieces = _order_together(groups, is_small, prepared, job)
    others = np.flatnonzero(sizes * ~is_small).tolist()
    spaces = ((groups.keys[group], space_of(space, groups.rows_in(group))) for group in others)
    with job.stage("Groups", sizes[others].sum()) as advance:
        found = order_each(spaces, sizes[others], prepared, job.threads)
        for group, alone in zip(others, found, strict=True):
            if alone is not None:
                fits[group] = alone.fit
                pieces.append((np.arange(*groups.starts[group : group + 2]), alone.ordering))
            advance(sizes[group])
    return _end_to_end(replace(groups, fits=tuple(fits)), pieces, prepared)


def _is_plain(prepared: Prepared) -> bool:
    """Whether a group needs nothing but exact OPTICS on its rows as they are."""
    space, selection, settings = prepared
    layout = wanted_layout(settings)
    return (
        small_groups.serves(space)
        and not (settings.approximate or settings.algorithm in ORDERINGS or is_estimated(prepared))
        and (layout is False or (layout == "auto" and space.points.shape[1] <= NEVER_LAID_OUT))
        and (selection is None or selection.group_scale == "none")
        and choose_method(settings) != "auto"
    )


def _order_together(
    groups: Groups, is_chosen: Flags, prepared: Prepared, job: Job
) -> tuple[list[GroupFit | None], list[Piece]]:
    """Return a fit for each group, which is None but for the chosen, and their one ordering."""
    space, settings = prepared.space, prepared.settings
    counts = _min_samples(groups, is_chosen, space, settings, job)
    shared = {count: GroupFit(count) for count in {*counts.tolist()} - {0}}
    fits, sizes = [*map(shared.get, counts.tolist())], np.diff(groups.starts)
    if not shared:
        return fits, []
    positions = np.flatnonzero(np.repeat(counts > 0, sizes))
    own = replace(space_of(space, groups.rows[positions]), inherited=space.transform)
    radius = check_radius("max_eps", fixed_max_eps(settings))
    with Job(job.threads, job.progress) as job:
        found = small_groups.order_small_groups(
            own, sizes[counts > 0], counts[counts > 0], radius, job
        )
    return fits, [(positions, found)]


def _min_samples(
    groups: Groups, is_chosen: Flags, space: Space, settings: Settings, job: Job
) -> Integers:
    """Return each chosen group's ``min_samples``, or 0 if it cannot supply that."""
    counts, chosen = np.zeros(len(groups), np.int64), np.flatnonzero(is_chosen)
    if not len(chosen):
        return counts
    # Groups of one size get the same, unless they have weights or the default counts their copies.
    is_special = np.full(len(groups) + 1, space.weights is not None)
    if space.weights is None and fixed_min_samples(space, settings) is None:
        sites = find_sites(np.column_stack([space.points, groups.of_points]), space.units, job)
        is_special[groups.of_points[sites.rows[sites.copies > 1]]] = True
    kinds = np.where(is_special[chosen], -1 - chosen, np.diff(groups.starts)[chosen])
    _, firsts, kind_of_group = np.unique(kinds, return_index=True, return_inverse=True)

    def count_for(group: int) -> int:
        own = space_of(space, groups.rows_in(group))
        if not can_supply(own, count := fixed_min_samples(own, settings)):
            return 0
        with parts.naming_group(groups.keys[group]):
            return own.check_min_samples(count or default_min_samples(own.points, own.weights))

    counts[chosen] = np.array([*map(count_for, chosen[firsts])])[kind_of_group]
    return counts


def _end_to_end(groups: Groups, pieces: list[Piece], prepared: Prepared) -> FittedOrdering:
    """Nothing reaches the rows that were not ordered."""
    (space, selection, settings), each = prepared, [own for _, own in pieces]
    held: dict[str, Any] = {name: np.full(len(space), np.inf) for name in parts.DISTANCES}
    held |= {name: np.full(len(space), -1) for name in parts.SOURCES}
    held |= {"order": groups.rows.copy(), "min_samples": 1}
    if each:
        positions = np.concatenate([positions for positions, _ in pieces])
        rows, starts = groups.rows[positions], np.cumsum([0, *map(len, each[:-1])])
        for name in parts.DISTANCES:
            held[name][rows] = np.concatenate([getattr(own, name) for own in each])
        for name in "order", *parts.SOURCES:
            found = look_up(rows, parts.shifted([getattr(own, name) for own in each], starts))
            held[name][positions if name == "order" else rows] = found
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
        rows = space_of(space, groups.rows_in(group)) if space.is_precomputed else None
        found[group] = label_as_dbscan(own, rows or own.ordering.space("dbscan"), job.threads)
    return parts.join(ordering, found, cut.method, cut.parameters)
