"""DeLi-Clu (Achtert, Böhm and Kröger 2006): the result of OPTICS by another road."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from valleys.ordering.value import Ordering
from valleys.ordering.walks.assembly import assemble
from valleys.ordering.walks.incoming import Borders, incoming_edges
from valleys.ordering.walks.pair_ranking import rank_pairs
from valleys.runtime.arrays import Floats
from valleys.runtime.job import Job
from valleys.search.interface import TooManyEdges
from valleys.search.tree.search import TreeSearch
from valleys.search.tree.sources import find_sources
from valleys.space.space import check_space


def deliclu(
    X: Any,
    min_samples: int | float = 5,
    *,
    metric: Any = "euclidean",
    metric_params: Mapping[str, Any] | None = None,
    sample_weight: Any = None,
    n_jobs: int | None = None,
    progress: bool = False,
) -> Ordering:
    """Order the rows by a closest-pair ranking over a tree (Achtert, Böhm and Kröger 2006).

    The result equals that of ``optics`` with no ``max_eps``, bit for bit. It uses no spanning
    tree, so each checks the other. ``optics`` is the faster.

    Parameters
    ----------
    X : array-like or data frame
        One row for each point.
    min_samples, metric, metric_params, sample_weight, n_jobs, progress
        As for ``optics``. The metric must be one that a tree can search: Minkowski's and its
        relatives, cosine, correlation, earth, sky or haversine.

    Returns
    -------
    Ordering

    Examples
    --------
    >>> import valleys
    >>> valleys.deliclu([[0], [10], [1], [11]], min_samples=2).plot
    array([inf,  1.,  9.,  1.])
    """
    space = check_space(X, metric, metric_params, sample_weight)
    count = space.check_min_samples(min_samples)
    space.require_transform("deliclu")
    with Job(n_jobs, progress) as job:
        search = TreeSearch(space, job)
        core, borders = _cores_and_borders(search, count)
        walked = rank_pairs(search, core), core, borders
        return assemble(search, walked, count, np.inf, "deliclu")


def _cores_and_borders(search: TreeSearch, count: int) -> tuple[Floats, Borders]:
    if search.mean_length(count) <= search.longest_list(search.space):
        with suppress(TooManyEdges):
            lists = search.neighbours(count, lean=True)
            return lists.radii, incoming_edges(search, lists)[1]
    core = search.find_radii(count, np.inf)
    found, _ = find_sources(search.tree, search.rule, core, np.inf, search.job)
    return core, Borders(found.costs, found.sources)
