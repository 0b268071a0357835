"""DeLi-Clu (Achtert, Böhm and Kröger 2006): the result of OPTICS by another road."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from valleys.ordering.value import Ordering
from valleys.ordering.walks.assembly import assemble
from valleys.ordering.walks.incoming import Borders, incoming_edges
from valleys.ordering.walks.pair_ranking import rank_pairs
from valleys.runtime.arrays import INDEX, Floats
from valleys.runtime.job import Job
from valleys.search.interface import Search
from valleys.search.tree.search import TreeSearch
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
    space.require_embedding("deliclu")
    with Job(n_jobs, progress) as job:
        search = TreeSearch(space, job)
        core, borders = _cores_and_borders(search, count)
        walked = rank_pairs(search, core), core, borders
        return assemble(search, walked, count, np.inf, "deliclu")


def _cores_and_borders(search: Search, count: int) -> tuple[Floats, Borders]:
    parts = []
    for lists in search.neighbour_blocks(count, lean=True):
        if len(lists.owners) == search.sites.size:
            return lists.radii, incoming_edges(search, lists)[1]
        parts.append(lists.radii)
    # The lists do not fit at once, and a border edge needs the core distances of a whole list.
    core = np.concatenate(parts)
    borders = Borders(np.empty(len(core)), np.empty(len(core), INDEX))
    for lists in search.neighbour_blocks(count, lean=True):
        first, stop = lists.owners[0], lists.owners[-1] + 1
        starts = np.pad(lists.starts, (first, len(core) - stop), mode="edge")
        padded = lists._replace(owners=search.all_sites, radii=core, starts=starts)
        for whole, part in zip(borders, incoming_edges(search, padded)[1], strict=True):
            whole[first:stop] = part[first:stop]
    return core, borders
