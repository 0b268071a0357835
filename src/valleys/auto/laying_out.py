"""The step from rows in many columns to an ordering of their layout."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from valleys.auto.distinct import Distinct, find_distinct
from valleys.auto.layout import choice
from valleys.auto.layout.build import lay_out
from valleys.auto.layout.draw import COLUMNS
from valleys.auto.layout.forces import Positions
from valleys.auto.layout.graph import sample_of
from valleys.auto.layout.value import Layout
from valleys.auto.min_samples import default_min_samples
from valleys.auto.ward.review import review
from valleys.auto.ward.rule import WardHierarchy, ward_hierarchy
from valleys.extraction.tree import number
from valleys.ordering.optics import order_space
from valleys.ordering.value import Ordering
from valleys.runtime.arrays import Floats, Integers
from valleys.runtime.job import Job
from valleys.space.checks import check_count, check_radius
from valleys.space.metric import Metric
from valleys.space.space import Space, check_space

_LAYOUTS = 4  # Their consensus changes less with the data than any one of them.
_TRIAL = 2048  # Rows that show whether many more need a layout.
_LARGE = 8  # Rows of a group that the density rule is sure to find, if a gap sets it apart.
_MOST_COMPONENTS = 16
_MIN_SAMPLES = 5  # A layout is smooth already, and more would blur its smallest clusters.


def layout(
    X: Any,
    n_components: int = 2,
    *,
    metric: Any = "euclidean",
    metric_params: Mapping[str, Any] | None = None,
    n_jobs: int | None = None,
    progress: bool = False,
) -> Floats:
    """Map the rows to a few columns, so that each lies near its nearest neighbours.

    The same rows give the same map, in any order and on any threads. Copies share a place. Only
    what is near what has a meaning: sizes and long distances have none.

    Parameters
    ----------
    X : array, data frame or sparse matrix
        One row per point, or their distances if ``metric="precomputed"``.
    n_components : int
        The map's columns, at most 16. ``cluster`` orders the one with 8.
    metric, metric_params, n_jobs, progress
        As for ``optics``.

    Returns
    -------
    ndarray of float
        One row for each row of ``X``.

    Examples
    --------
    >>> import numpy as np, valleys
    >>> valleys.layout(np.random.default_rng(0).normal(size=(200, 50))).shape
    (200, 2)
    """
    if (columns := check_count("n_components", n_components)) > _MOST_COMPONENTS:
        raise ValueError(f"n_components must be at most {_MOST_COMPONENTS}, not {columns}.")
    space = check_space(X, metric, metric_params)
    with Job(n_jobs, progress) as job:
        found, _ = _lay_out(space, find_distinct(space, job), max(columns, COLUMNS), 1, job)
        return found.flattened(columns, job)


def order_layout(
    space: Space,
    distinct: Callable[[], Distinct],
    wanted: Any,
    min_samples: Any,
    max_eps: Any,
    job: Job,
    approximate: bool = False,
) -> tuple[Ordering, WardHierarchy] | None:
    """Run OPTICS on a layout of the points, if the user or else the data calls for that.

    ``wanted`` is ``cluster``'s ``layout``. The job only lends its settings, and is not ended.
    """
    is_automatic = isinstance(wanted, str) and wanted == "auto"
    if not is_automatic and not isinstance(wanted, bool | np.bool_):
        raise ValueError(f'layout must be "auto", True or False, not {wanted!r}.')
    if min_samples is not None:
        space.check_min_samples(min_samples)
    has_radius = check_radius("max_eps", max_eps) < np.inf
    if not wanted or (is_automatic and (has_radius or not choice.could_help(space))):
        return None
    with Job(job.threads, job.progress) as own:
        hierarchy = _cluster_if_wanted(space, distinct(), is_automatic, own)
    if hierarchy is None:
        return None
    found = hierarchy.layout
    laid_out = Space(found.positions[found.nodes], Metric(), space.weights)
    if min_samples is None:
        most = max(2, round(_MIN_SAMPLES * space.total_weight / len(space)))
        min_samples = min(default_min_samples(laid_out.points, space.weights), most)
    ordering = order_space(laid_out, min_samples, max_eps, Job(job.threads, job.progress))
    ordering = replace(ordering, recall=found.recall if approximate else None)
    return ordering, _within_radius(hierarchy, ordering)


def saved_hierarchy(ordering: Ordering, found: Layout) -> WardHierarchy:
    """The hierarchy of a layout that was saved without one."""
    masses = np.bincount(found.nodes, ordering.weights).astype(float)
    hierarchy = ward_hierarchy(found, masses, [found.positions], Job(1))
    return _within_radius(hierarchy, ordering)


def _within_radius(hierarchy: WardHierarchy, ordering: Ordering) -> WardHierarchy:
    is_beyond = np.isinf(ordering.core_distances) & (ordering.border_source < 0)
    return hierarchy.with_default(np.where(is_beyond[hierarchy.layout.rows], -1, hierarchy.default))


def _cluster_if_wanted(
    space: Space, distinct: Distinct, is_automatic: bool, job: Job
) -> WardHierarchy | None:
    if not (has_weight := distinct.weights > 0).all():
        rows, of_rows, weights, copies = distinct
        of_rows = number(has_weight)[of_rows]
        distinct = Distinct(rows[has_weight], of_rows, weights[has_weight], copies[has_weight])
    if is_automatic and not choice.may_help(space, job, distinct.rows):
        return None
    is_optional = is_automatic and not choice.is_needed(space, distinct.rows)
    # A layout would make a cluster of each column's tail, or of each corner of a box.
    if is_optional and choice.has_independent_columns(space, distinct.rows, job):
        return None
    if is_optional and (share := _TRIAL / len(distinct.rows)) < 0.5:
        if _is_plain(_trial(space, distinct.rows, job), share):
            return None
        is_optional = False
    hierarchy = _cluster(space, distinct, _LAYOUTS, job)
    if is_optional and _is_plain(hierarchy):
        return None
    weightless = np.flatnonzero(distinct.of_rows < 0)
    return _with_weightless(hierarchy, space, weightless, job) if len(weightless) else hierarchy


def _cluster(space: Space, distinct: Distinct, repeats: int, job: Job) -> WardHierarchy:
    found, layouts = _lay_out(space, distinct, COLUMNS, repeats, job)
    masses = distinct.weights[distinct.of_rows[found.rows]]
    return review(space, ward_hierarchy(found, masses, layouts, job), job).with_piles()


def _trial(space: Space, rows: Integers, job: Job) -> WardHierarchy:
    sample = space.among(sample_of(rows, _TRIAL))
    return _cluster(sample, find_distinct(sample, job), 1, job)


def _lay_out(
    space: Space, distinct: Distinct, columns: int, repeats: int, job: Job
) -> tuple[Layout, list[Positions]]:
    def has_clusters(rows: Integers) -> bool:
        is_plain = choice.has_independent_columns(space, rows, job)
        return not is_plain and _trial(space, rows, job).count > 1

    return lay_out(space, distinct, columns, repeats, has_clusters, job)


def _is_plain(hierarchy: WardHierarchy, share: float = 1) -> bool:
    """Whether the rows as given would show as much: large groups that gaps set apart, or one."""
    is_kept = hierarchy.default >= 0
    labels, components = hierarchy.default[is_kept], hierarchy.components[is_kept]
    sizes = np.bincount(labels)[labels]
    is_whole = (sizes == np.bincount(components)[components]) & (sizes >= _LARGE * share)
    return hierarchy.count <= 1 or is_whole.sum() > len(is_kept) / 2


def _with_weightless(
    hierarchy: WardHierarchy, space: Space, rows: Integers, job: Job
) -> WardHierarchy:
    """Place the rows of no weight as new rows are placed."""
    found, queries = hierarchy.layout, space.take(rows)
    if space.is_precomputed:
        queries = replace(queries, points=queries.points[:, found.rows].copy())
    each, points = np.arange(len(found.rows)), space.among(found.rows).points
    placed, is_outlier, _ = replace(found, nodes=each, rows=each, points=points).find_nodes(
        queries, job
    )
    nodes, kept = np.tile(found.nodes, (2, 1))
    nodes[rows], kept[rows] = placed, np.where(is_outlier, -1, placed)
    return replace(hierarchy, layout=replace(found, nodes=nodes), nodes=kept)
