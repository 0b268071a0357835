"""FastOPTICS (Schneider and Vlachos 2013): the walk over links that random projections suggest."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from valleys.ordering.partitions import count_links, link_once, sum_links
from valleys.ordering.value import Ordering
from valleys.ordering.walks.assembly import assemble
from valleys.ordering.walks.frontier import make_frontier
from valleys.ordering.walks.graph import Graph, group_edges, walk_graph
from valleys.ordering.walks.incoming import incoming_edges
from valleys.runtime.arrays import Floats, Integers, Records
from valleys.runtime.job import Job
from valleys.runtime.memory import require_memory
from valleys.search.forest import EDGE
from valleys.search.interface import Neighbours, SiteSet
from valleys.space.algebra import multiply
from valleys.space.checks import check_count
from valleys.space.pairs import make_vectors
from valleys.space.sites import find_sites
from valleys.space.space import UNIT, Space, check_space
from valleys.space.transform import Transform

_PROJECTIONS_PER_BIT = 3  # Of the number of rows.
_GAPS_PER_DIRECTION = 4
_FIRST_PROJECTIONS, _FIRST_SIZE = 12, 16
_BYTES_PER_PROJECTION = 100  # For each row, where nearly all links differ.
_BLOCK_CELLS = 1 << 20
_BLOCK_SITES = 1 << 14


def fast_optics(
    X: Any,
    min_samples: int | float = 5,
    *,
    n_projections: int | None = None,
    random_state: Any = 0,
    metric: Any = "euclidean",
    metric_params: Mapping[str, Any] | None = None,
    sample_weight: Any = None,
    n_jobs: int | None = None,
    progress: bool = False,
) -> Ordering:
    """Approximate the OPTICS ordering by random projections (Schneider and Vlachos 2013).

    The rows are split at random, again and again, into sets of about ``min_samples``, and the walk
    takes only links within those sets. A core distance is the mean length of a row's links, so
    heights do not carry over from ``optics``.

    Parameters
    ----------
    X : array-like or data frame
        One row for each point.
    n_projections : int, optional
        How many directions and partitions to draw. By default it grows with the logarithm of the
        number of rows. More are slower, and vary less with the seed.
    random_state : int, numpy.random.Generator, numpy.random.RandomState or None
        One seed gives one result, with any number of threads. None draws a new seed.
    min_samples, metric, metric_params, sample_weight, n_jobs, progress
        As for ``optics``. The metric must be Euclidean underneath, as are cosine, correlation,
        Mahalanobis, earth, sky and haversine.

    Returns
    -------
    Ordering

    Examples
    --------
    >>> import numpy as np, valleys
    >>> X = np.random.default_rng(0).normal(size=(300, 20))
    >>> X[100:] += 10
    >>> np.bincount(valleys.extract.auto(valleys.fast_optics(X, 10)).labels)
    array([100, 200])
    """
    space = check_space(X, metric, metric_params, sample_weight)
    count, transform = space.check_min_samples(min_samples), space.require_transform("fast_optics")
    if not transform.is_euclidean:
        raise ValueError(f"fast_optics needs a Euclidean distance, not {space.metric.name}.")
    if n_projections is None:
        n_projections = int(_PROJECTIONS_PER_BIT * math.log2(len(space) + 1))
    rounds, rng = check_count("n_projections", n_projections), _generator(random_state)
    require_memory(len(space) * rounds * _BYTES_PER_PROJECTION, f"{rounds:,} projections")
    with Job(n_jobs, progress) as job:
        site_set = _arrange_sites(space, transform, job, rng)
        # A site stands for its copies, but even a heavy one must share its sets with other sites.
        sizes = np.minimum(site_set.sites.units / UNIT, max(2, count) / 2)
        projections = _project(site_set, transform, _directions(site_set, transform, rounds, rng))
        links, times = _find_links(site_set, projections, sizes, count, rng)
        _measure(site_set, transform, links)
        core = _core_distances(site_set, links, times, sizes, count)
        loops = np.zeros(len(core), EDGE)  # A site's first row leads to its copies.
        loops["source"] = loops["target"] = site_set.all_sites
        far = group_edges([loops], [links], len(core), Job(1))
        del projections, links, times
        lists = Neighbours(site_set.all_sites, core, far.starts[:-1], far.targets, far.costs)
        borders = incoming_edges(site_set, lists)[1]
        np.maximum(far.costs, core.repeat(lists.lengths), out=far.costs)
        frontier = make_frontier(site_set.sites, job)
        walk_graph(frontier, Graph(site_set.no_lists(core), far, site_set.sites.rows), job)
        walked = frontier, core, borders
        return assemble(site_set, walked, count, np.inf, "fast_optics")


def _generator(random_state: Any) -> np.random.Generator:
    try:
        return np.random.default_rng(random_state)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"random_state must be a whole number of at least 0, a generator or None, "
            f"not {random_state!r}."
        ) from error


def _arrange_sites(
    space: Space, transform: Transform, job: Job, rng: np.random.Generator
) -> SiteSet:
    """Number the sites by a first partition, so that those that are near in space are so in memory.

    The result depends on their order, which therefore comes from the seed alone.
    """
    site_set = SiteSet(space, job)
    site_set.sites = find_sites(space.points, space.units, job)
    columns = transform.flattened(space.points[:1]).shape[1]
    projections = _project(site_set, transform, rng.standard_normal((columns, _FIRST_PROJECTIONS)))
    _, members = link_once(projections, np.ones(site_set.sites.size), _FIRST_SIZE, rng)
    site_set.sites = site_set.sites.take(members)
    return site_set


def _directions(
    site_set: SiteSet, transform: Transform, rounds: int, rng: np.random.Generator
) -> Floats:
    """Random blends of the gaps between successive sites, which are the ways that near rows differ.

    In many columns these part fewer neighbours than directions that are drawn evenly.
    """
    points, rows, blends = site_set.space.points, site_set.sites.rows, []
    for _ in range(_GAPS_PER_DIRECTION):
        sites = rng.integers(len(rows), size=rounds)
        one, other = (transform.flattened(points[rows[at]]) for at in (sites, sites - 1))
        gaps = (one - other).T
        widest = np.abs(gaps).max(axis=0)
        blends.append(gaps / np.where(widest > 0, widest, 1) * rng.standard_normal(rounds))
    return np.ascontiguousarray(sum(blends))


def _project(site_set: SiteSet, transform: Transform, directions: Floats) -> Floats:
    points, rows = site_set.space.points, site_set.sites.rows
    origin = transform.flattened(points[:1])  # An offset would cost digits.
    projections = np.empty((directions.shape[1], len(rows)))

    def work(start: int, stop: int) -> None:
        coordinates = transform.flattened(points[rows[start:stop]]) - origin
        projections[:, start:stop] = multiply(coordinates, directions).T

    site_set.job.map(work, len(rows), 1 + _BLOCK_CELLS // 8 // max(directions.shape), "Projecting")
    return projections


def _find_links(
    site_set: SiteSet, projections: Floats, sizes: Floats, count: int, rng: np.random.Generator
) -> tuple[Records, Integers]:
    """The links from each site to higher ones, and how often each was made."""
    seeds = rng.integers(2**63, size=len(projections))

    def work(start: int, stop: int) -> Integers:
        # The blocks do not depend on the threads, so each can have a generator of its own.
        own, limit = np.random.default_rng(seeds[start]), max(2, count)
        return np.hstack([link_once(projections, sizes, limit, own)[0] for _ in range(start, stop)])

    parts = site_set.job.map(work, len(seeds), 1 + _BLOCK_SITES // len(sizes), "Partitioning")
    links = np.concatenate(parts)
    del parts
    return count_links(links)


def _measure(site_set: SiteSet, transform: Transform, links: Records) -> None:
    """Give the links their lengths as costs."""
    vectors, rows = make_vectors(site_set.space.points, transform), site_set.sites.rows

    def work(start: int, stop: int) -> None:
        some = links[start:stop]
        some["cost"] = vectors.distances(rows[some["source"]], vectors, rows[some["target"]])

    block = 1 + 4 * _BLOCK_CELLS // max(site_set.space.points.shape[1], 16)
    site_set.job.map(work, len(links), block, "Links")


def _core_distances(
    site_set: SiteSet, links: Records, times: Integers, sizes: Floats, count: int
) -> Floats:
    """The mean length of each site's links."""
    total, weight = np.zeros((2, len(sizes)))
    sum_links(links, times, sizes, total, weight)
    # A site's own copies are its nearest neighbours, so with enough of them its core distance is 0.
    lacking = np.clip((count - site_set.sites.units / UNIT) / max(1, count - 1), 0, 1)
    core = np.divide(total * lacking, weight, out=np.full(len(sizes), np.inf), where=weight > 0)
    core[lacking == 0] = 0
    return core
