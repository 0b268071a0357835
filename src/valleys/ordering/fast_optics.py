"""FastOPTICS (Schneider and Vlachos 2013): the walk over links that random projections suggest."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from valleys.ordering.partitions import HALF, link_once
from valleys.ordering.value import Ordering
from valleys.ordering.walks.assembly import assemble
from valleys.ordering.walks.frontier import make_frontier
from valleys.ordering.walks.graph import FarEdges, Graph, walk_graph
from valleys.ordering.walks.incoming import incoming_edges
from valleys.runtime.arrays import INDEX, Floats, Integers
from valleys.runtime.job import Job
from valleys.runtime.memory import require_memory
from valleys.search.interface import Neighbours, SiteSet
from valleys.space.algebra import multiply
from valleys.space.checks import check_count
from valleys.space.embedding import Embedding
from valleys.space.pairs import make_vectors
from valleys.space.sites import find_sites
from valleys.space.space import UNIT, Space, check_space

# ELKI takes 20. That raises the rank correlation with its results only from 0.95 to 0.96.
_PROJECTIONS_PER_BIT = 5
_FIRST_PROJECTIONS, _FIRST_SIZE = 12, 16
_BYTES_PER_PROJECTION = 120  # For each row, where nearly all links differ.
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
        size of ``X``. More are slower, and vary less with the seed.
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
    count, embedding = space.check_min_samples(min_samples), space.require_embedding("fast_optics")
    if not embedding.is_euclidean:
        raise ValueError(f"fast_optics needs a Euclidean distance, not {space.metric.name}.")
    if n_projections is None:
        n_projections = int(_PROJECTIONS_PER_BIT * math.log2(space.points.size + 1))
    rounds, rng = check_count("n_projections", n_projections), _generator(random_state)
    require_memory(len(space) * rounds * _BYTES_PER_PROJECTION, f"{rounds:,} projections")
    with Job(n_jobs, progress) as job:
        site_set = _arrange_sites(space, embedding, job, rng)
        # A site stands for its copies, but even a heavy one must find company in its sets.
        sizes = np.minimum(site_set.sites.units / UNIT, max(2, count) / 2)
        links = _find_links(site_set, _project(site_set, embedding, rounds, rng), sizes, count, rng)
        lists = _list_links(site_set, embedding, links, sizes, count)
        costs = np.maximum(lists.distances, np.repeat(lists.radii, lists.lengths))
        far = FarEdges(lists.starts, lists.sites, costs)
        frontier = make_frontier(site_set.sites)
        walk_graph(frontier, Graph(site_set.no_lists(lists.radii), far, site_set.sites.rows), job)
        walked = frontier, lists.radii, incoming_edges(site_set, lists)[1]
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
    space: Space, embedding: Embedding, job: Job, rng: np.random.Generator
) -> SiteSet:
    """Number the sites by a first partition, so that those that are near in space are so in memory.

    The result depends on their order, which therefore comes from the seed alone.
    """
    site_set = SiteSet(space, job)
    site_set.sites = find_sites(space.points, space.units, job)
    projections = _project(site_set, embedding, _FIRST_PROJECTIONS, rng)
    _, members = link_once(projections, np.ones(site_set.sites.size), _FIRST_SIZE, rng)
    site_set.sites = site_set.sites.take(members)
    return site_set


def _project(
    site_set: SiteSet, embedding: Embedding, rounds: int, rng: np.random.Generator
) -> Floats:
    """Project the sites on Gaussian directions."""
    points, rows = site_set.space.points, site_set.sites.rows
    origin = embedding.flattened(points[:1])  # An offset would cost digits.
    directions = rng.standard_normal((origin.shape[1], rounds))
    projections = np.empty((rounds, len(rows)))

    def work(start: int, stop: int) -> None:
        coordinates = embedding.flattened(points[rows[start:stop]]) - origin
        projections[:, start:stop] = multiply(coordinates, directions).T

    site_set.job.map(work, len(rows), 1 + _BLOCK_CELLS // 8 // max(directions.shape), "Projecting")
    return projections


def _find_links(
    site_set: SiteSet, projections: Floats, sizes: Floats, count: int, rng: np.random.Generator
) -> csr_array:
    """Count how often each site is linked to each higher one."""
    seeds = rng.integers(2**63, size=len(projections))

    def work(start: int, stop: int) -> Integers:
        # The blocks do not depend on the threads, so each can have a generator of its own.
        own, limit = np.random.default_rng(seeds[start]), max(2, count)
        return np.hstack([link_once(projections, sizes, limit, own)[0] for _ in range(start, stop)])

    parts = site_set.job.map(work, len(seeds), 1 + _BLOCK_SITES // len(sizes), "Partitioning")
    links = np.concatenate(parts)
    del parts
    # SciPy would sum the repeats too, but five times slower than this sort of plain integers.
    links.sort()
    bounds = np.flatnonzero(np.r_[len(links) > 0, links[1:] != links[:-1], True])
    links, times = links[bounds[:-1]], np.diff(bounds)
    ends = (links >> HALF).astype(INDEX), (links & (1 << HALF) - 1).astype(INDEX)
    return csr_array((times.astype(INDEX), ends), shape=(len(sizes),) * 2)


def _lengths(site_set: SiteSet, embedding: Embedding, links: csr_array) -> Floats:
    table, rows = make_vectors(site_set.space.points, embedding), site_set.sites.rows
    lower, higher = rows.repeat(np.diff(links.indptr)), rows[links.indices]
    lengths = np.empty(links.nnz)

    def work(start: int, stop: int) -> None:
        lengths[start:stop] = table.distances(lower[start:stop], table, higher[start:stop])

    site_set.job.map(
        work, links.nnz, 1 + 4 * _BLOCK_CELLS // site_set.space.points.shape[1], "Links"
    )
    return lengths


def _list_links(
    site_set: SiteSet, embedding: Embedding, links: csr_array, sizes: Floats, count: int
) -> Neighbours:
    """List each site's links in both directions, and its link to itself, with its core distance."""

    def with_data(data: Any) -> csr_array:
        return csr_array((data, links.indices, links.indptr), shape=links.shape)

    def weigh(values: Any) -> Floats:
        return with_data(values) @ sizes + sizes @ with_data(values)

    lengths = np.append(_lengths(site_set, embedding, links), 0)
    # A site's own copies are its nearest neighbours, so with enough of them its core distance is 0.
    lacking = np.clip((count - site_set.sites.units / UNIT) / max(1, count - 1), 0, 1)
    total, weight = weigh(links.data * lengths[:-1]), weigh(links.data)
    core = np.divide(total * lacking, weight, out=np.full(len(sizes), np.inf), where=weight > 0)
    core[lacking == 0] = 0
    # Sparse sums would drop a length of 0, so they carry the links' numbers, counted from 1.
    numbers = with_data(np.arange(1, len(lengths)))
    own = csr_array((np.full(len(sizes), len(lengths)), (site_set.all_sites,) * 2))
    both = numbers + numbers.T + own
    starts, ends = both.indptr.astype(np.int64), both.indices.astype(INDEX)
    return Neighbours(site_set.all_sites, core, starts, ends, lengths[both.data - 1])
