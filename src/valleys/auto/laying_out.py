"""The step from rows in many columns to an ordering of their layout."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from valleys.auto.layout.choice import PLAIN_COLUMNS, may_help
from valleys.auto.layout.draw import COLUMNS
from valleys.auto.layout.value import Layout, lay_out
from valleys.auto.min_samples import default_min_samples
from valleys.auto.ward import review
from valleys.auto.ward.rule import WardHierarchy, ward_hierarchy
from valleys.ordering.optics import order_space
from valleys.ordering.value import Ordering
from valleys.runtime.arrays import Floats
from valleys.runtime.job import Job
from valleys.space.checks import check_count, check_radius
from valleys.space.metric import Metric
from valleys.space.space import Space, check_space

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

    The same rows always give the same map, on any number of threads. Copies share a place. Only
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
        return lay_out(space, job, max(columns, COLUMNS)).flattened(columns, job)


def order_layout(
    space: Space, choice: Any, min_samples: Any, max_eps: Any, job: Job, approximate: bool = False
) -> tuple[Ordering, WardHierarchy] | None:
    """Run OPTICS on a layout of the points, if the user or else the data calls for that.

    ``choice`` is ``cluster``'s ``layout``. The job only lends its settings, and is not ended.
    """
    is_automatic = isinstance(choice, str) and choice == "auto"
    if not is_automatic and not isinstance(choice, bool | np.bool_):
        raise ValueError(f'layout must be "auto", True or False, not {choice!r}.')
    if min_samples is not None:
        space.check_min_samples(min_samples)
    has_radius = check_radius("max_eps", max_eps) < np.inf
    if not choice or (is_automatic and has_radius):
        return None
    if is_automatic and not may_help(space, Job(1)):
        return None
    with Job(job.threads, job.progress) as own:
        found = lay_out(space, own)

    def order(found: Layout) -> tuple[Ordering, WardHierarchy]:
        laid_out, count = Space(found.positions[found.nodes], Metric(), space.weights), min_samples
        if count is None:
            most = max(2, round(_MIN_SAMPLES * space.total_weight / len(space)))
            count = min(default_min_samples(laid_out.points, space.weights), most)
        ordering = order_space(laid_out, count, max_eps, Job(job.threads, job.progress))
        ordering = replace(ordering, recall=found.recall if approximate else None)
        return ordering, ward_hierarchy(ordering, found)

    ordering, hierarchy = _reviewed(space, found, order, job)
    is_optional = is_automatic and space.points.shape[1] <= PLAIN_COLUMNS
    return None if is_optional and hierarchy.is_plain else (ordering, hierarchy)


def _reviewed(
    space: Space, found: Layout, order: Callable[[Layout], tuple[Ordering, WardHierarchy]], job: Job
) -> tuple[Ordering, WardHierarchy]:
    """Order a layout, and correct its clusters where the rows themselves speak against them."""
    ordering, hierarchy = order(found)
    if not review.can_review(space, labels := hierarchy.default):
        return ordering, hierarchy
    groups = review.with_strays(labels)
    sample = review.draw_sample(space, found, groups)
    if (is_unrelated := review.find_unrelated(sample)).any():
        with Job(job.threads, job.progress) as own:
            is_stray = review.find_strays(space, found, groups, is_unrelated, own)
            found = found.with_strays(is_stray, own)
        ordering, hierarchy = order(found)
        if not review.can_review(space, labels := hierarchy.default):
            return ordering, hierarchy
        sample = review.draw_sample(space, found, labels)
    bodies = review.find_bodies(sample, found, labels)
    if len(np.unique(bodies)) < len(bodies):
        hierarchy = hierarchy.with_default(bodies[labels])
    return ordering, hierarchy
