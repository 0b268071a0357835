"""What a user is told about each cluster and each of its rows."""

import numpy as np

from valleys.extract.table import Table
from valleys.ordering.value import Ordering
from valleys.runtime.arrays import Floats, Integers, read_only
from valleys.runtime.job import Job
from valleys.runtime.kernel import kernel
from valleys.search.choice import choose_search
from valleys.space.rules import Rule, finish, fold
from valleys.space.space import Space

_BLOCK_VALUES = 1 << 18  # Coordinates are made this many at a time, never for all rows at once.


def summarise(ordering: Ordering, labels: Integers) -> Table:
    """Return each cluster's label, size, representative row and extent."""
    count = int(labels.max()) + 1
    rows = np.flatnonzero(labels >= 0)
    owners, cores = labels[rows], ordering.core_distances[rows]
    densest = cores == _least(cores, owners, count)[owners]
    representative = _least(rows[densest], owners[densest], count).astype(np.intp)
    table = Table(
        label=np.arange(count),
        size=np.bincount(labels + 1, ordering.weights)[1:],
        representative=representative,
        extent=np.full(count, np.nan),
    )
    if ordering.points is None:
        table.note = "Extents need the points, and this ordering has none."
    else:
        table["extent"] = _extents(ordering.space("summary"), rows, owners, representative)
    return table


def membership(ordering: Ordering, labels: Integers) -> Floats:
    """Return the least core distance in each row's cluster over its own, and 0 for noise."""
    rows = np.flatnonzero(labels >= 0)
    owners = labels[rows]
    cores = np.minimum(ordering.core_distances[rows], ordering.max_eps)
    # Duplicates are infinitely dense. As the yardstick, they would leave all other rows at 0.
    yardsticks = _least(np.where(cores > 0, cores, np.inf), owners, int(labels.max()) + 1)[owners]
    strength = np.zeros(len(labels))
    strength[rows] = np.divide(yardsticks, cores, out=np.ones(len(rows)), where=cores > yardsticks)
    return strength


def _extents(space: Space, rows: Integers, owners: Integers, centres: Integers) -> Floats:
    """Return the distance from each cluster's centre to the farthest of its rows."""
    extents = np.zeros(len(centres))
    if not space.is_sparse and (embedding := space.embedding):
        hubs = read_only(embedding.coordinates(space.points[centres]))
        step = max(1, _BLOCK_VALUES // hubs.shape[1])
        for block in (slice(start, start + step) for start in range(0, len(rows), step)):
            points = read_only(embedding.coordinates(space.points[rows[block]]))
            _stretch(embedding.rule, points, owners[block], hubs, extents)
        return extents
    members = np.split(rows[np.argsort(owners)], np.cumsum(np.bincount(owners))[:-1])
    with Job(1) as job:
        for label, centre in enumerate(centres):
            search = choose_search(space.take(np.append(centre, members[label])), job)
            extents[label] = search.edges_from(int(search.sites.rows.argmin()))[1].max()
    return extents


@kernel
def _stretch(rule: Rule, points: Floats, owners: Integers, hubs: Floats, extents: Floats) -> None:
    """Raise each owner's extent to the distances from its hub to these of its points."""
    for row in range(len(points)):
        owner, total = owners[row], 0.0
        for axis in range(points.shape[1]):
            total = fold(rule, total, points[row, axis] - hubs[owner, axis])
        extents[owner] = max(extents[owner], finish(rule, total))


def _least(values: Floats | Integers, owners: Integers, count: int) -> Floats:
    least = np.full(count, np.inf)
    np.minimum.at(least, owners, values.astype(float, copy=False))
    return least
