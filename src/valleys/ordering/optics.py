"""OPTICS: the textbook walk, over only the edges that it can take."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, cast

import numpy as np

from valleys.ordering.plan import Plan, Walk, choose_walk, make_plan, walk_under_ties
from valleys.ordering.value import Ordering
from valleys.ordering.walks.assembly import Walked, assemble
from valleys.ordering.walks.lists import Reader, walk_lists
from valleys.ordering.walks.rows import walk_rows
from valleys.ordering.walks.tree import walk_tree
from valleys.runtime.job import Job
from valleys.runtime.memory import require_memory
from valleys.search.choice import build
from valleys.search.interface import Search, TooManyEdges
from valleys.search.tree.search import TreeSearch
from valleys.space.checks import check_radius
from valleys.space.space import Space, check_space

_BYTES_PER_ROW = 160  # At the peak, in two columns with short lists.


def optics(
    X: Any,
    min_samples: int | float = 5,
    max_eps: float = np.inf,
    sample_weight: Any = None,
    n_jobs: int | None = None,
    progress: bool = False,
    *,
    metric: Any = "euclidean",
    metric_params: Mapping[str, Any] | None = None,
    approximate: bool = False,
) -> Ordering:
    """Order the rows so that clusters are the valleys of their reachability.

    The result is that of the textbook algorithm (Ankerst, Breunig, Kriegel and Sander, 1999), bit
    for bit. Among equal reachabilities the lowest row goes first.

    Parameters
    ----------
    X : array-like, data frame or sparse matrix
        One row for each point, or a square matrix for ``metric="precomputed"``. A Dask array or
        data frame is searched on the active client's cluster.
    min_samples : int or float
        How many rows, the point itself among them, make a point's surroundings dense. A float up
        to 1 is a share of the rows.
    max_eps : float
        The longest distance to consider. It is not needed for speed.
    sample_weight : array-like, optional
        A row of weight w counts as w copies.
    n_jobs : int, optional
        The most threads to use. All cores by default.
    progress : bool
        Whether to show progress bars.
    metric : str or callable
        Any name that scikit-learn's OPTICS takes; ``"earth"``, for latitude and longitude in
        degrees and distances in metres; ``"sky"``, for right ascension and declination in degrees;
        or a function of two rows.
    metric_params : dict, optional
        The metric's parameters, such as ``{"p": 3}`` for ``"minkowski"``, ``{"box": 10}`` for
        periodic axes, or ``{"speed": 0.5}`` where the last column is the time.
    approximate : bool
        Whether to take the neighbours from an index, which is much faster on many rows of many
        columns. The result's ``recall`` says how many of the true ones it found.

    Returns
    -------
    Ordering

    Examples
    --------
    >>> import valleys
    >>> ordering = valleys.optics([[0, 0], [9, 9], [0, 1], [9, 7], [1, 0]], min_samples=2)
    >>> ordering.order
    array([0, 2, 4, 3, 1])
    >>> ordering.core_distances
    array([1., 2., 1., 2., 1.])
    """
    space = check_space(X, metric, metric_params, sample_weight)
    return order_space(space, min_samples, max_eps, Job(n_jobs, progress), approximate=approximate)


def order_space(
    space: Space,
    min_samples: Any,
    max_eps: Any,
    job: Job,
    reader: Reader | None = None,
    approximate: bool = False,
    alpha: float = 1.0,
    plan: Plan | None = None,
) -> Ordering:
    """Check the parameters, and run OPTICS on checked points. This ends the job.

    ``reader`` is shown the neighbour lists, if the walk stores them. ``alpha`` multiplies the core
    distances, for robust single linkage with no radius. ``plan`` overrides the choice.
    """
    count, radius = space.check_min_samples(min_samples), check_radius("max_eps", max_eps)
    require_memory(len(space) * _BYTES_PER_ROW, f"Ordering {len(space):,} rows")
    with job:
        chosen = plan or make_plan(space, count, job, approximate, alpha)
        search = build(chosen.search, space, job, approximate)
        # Only the search knows how the weights lie, and so how long the lists would be.
        walk = None if plan is None and chosen.walk == "lists" else chosen.walk
        return order_sites(search, count, radius, alpha, reader, walk)


def order_sites(
    search: Search,
    count: int,
    radius: float,
    alpha: float = 1.0,
    reader: Reader | None = None,
    walk: Walk | None = None,
) -> Ordering:
    """Run OPTICS on a search that is built already."""

    def take(walk: Walk) -> Walked:
        if walk == "lists":
            return walk_lists(search, count, radius, reader)
        if walk == "rows":
            return walk_rows(search, count, radius, alpha)
        return walk_tree(cast(TreeSearch, search), count, radius, alpha, walk == "lazy tree")

    walked = None
    length = search.mean_length(count) if radius == np.inf else search.space.rows_for(count)
    # The second try comes after the block, so that the first one's edges are freed.
    with suppress(TooManyEdges):
        walked = take(walk or choose_walk(type(search), search.space, length, alpha))
    return assemble(search, walked or take(walk_under_ties(type(search))), count, radius)
