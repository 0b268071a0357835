"""What a user is told about each cluster and each of its rows."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from valleys.extraction.copies import core_yardsticks
from valleys.extraction.table import Table
from valleys.ordering.value import Ordering
from valleys.runtime.arrays import Floats, Integers
from valleys.space.checks import is_sparse
from valleys.space.chunked import map_chunks
from valleys.space.pairs import make_vectors
from valleys.space.rules import Squares, finish
from valleys.space.space import Space
from valleys.space.transform import Transform

# Rows are measured in blocks, since all of them at once may not fit in memory twice.
_BLOCK_ROWS, _BLOCK_VALUES = 1 << 12, 1 << 20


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
    if ordering.has_space:
        table["extent"] = _extents(_without_time(ordering.space("summary")), labels, representative)
    elif ordering.points is None:
        table.note = "Extents need the points, and this ordering has none."
    else:
        table.note = "Extents need the metric's function, which a saved file lacks."
    return table


def periods(times: Any, labels: Integers, is_dated: bool) -> Table:
    """Return each cluster's first and last time and its duration. Dates come as seconds."""
    rows, count = np.flatnonzero(labels >= 0), int(labels.max()) + 1
    times, owners = np.asarray(times)[rows], labels[rows]
    first, last = _least(times, owners, count), -_least(-times, owners, count)
    if is_dated:
        unit, scale = ("ms", 1000) if (np.append(first, last) % 1).any() else ("s", 1)
        first, last = (
            (scale * each).round().astype(f"datetime64[{unit}]") for each in (first, last)
        )
    return Table(first=first, last=last, duration=last - first)


def membership(ordering: Ordering, labels: Integers) -> Floats:
    """Return the core distance at its cluster's densest place over each row's; 0 for noise."""
    rows = np.flatnonzero(labels >= 0)
    owners = labels[rows]
    cores = np.minimum(ordering.core_distances[rows], ordering.max_eps)
    weights = np.ones(len(rows)) if ordering.weights is None else ordering.weights[rows]
    yardsticks = core_yardsticks(cores, owners, weights, int(labels.max()) + 1)[owners]
    strength = np.zeros(len(labels))
    strength[rows] = np.divide(yardsticks, cores, out=np.ones(len(rows)), where=cores > yardsticks)
    return strength


def _without_time(space: Space) -> Space:
    """An extent is a length, so a cluster that lasts long is no wider for that."""
    if "speed" not in (params := space.metric.params):
        return space
    metric = replace(
        space.metric, params={name: params[name] for name in params.keys() - {"speed"}}
    )
    return Space(space.points[:, :-1], metric)


def _extents(space: Space, labels: Integers, centres: Integers) -> Floats:
    """Return the distance from each cluster's centre to the farthest of its rows."""
    extents = np.zeros(len(centres))
    if not len(centres):
        return extents
    if space.transform is None:
        members = np.split(np.argsort(labels), np.cumsum(np.bincount(labels + 1)))[1:]
        for label, centre in enumerate(centres):
            measure = space.metric.definition.measure(space.points[members[label]], space.metric)
            extents[label] = measure(space.points[[centre]]).max()
        return extents
    farthest = partial(_farthest, space.take(centres).points, space.transform)
    if space.is_chunked:
        return np.max(map_chunks(farthest, space.points, labels), axis=0)
    return farthest(space.points, labels)


def _farthest(centres: Any, transform: Transform, points: Any, labels: Integers) -> Floats:
    # The usual case needs no kernel, which a first run of the command would have to compile.
    is_plain = type(transform.rule) is Squares and not is_sparse(points)
    hubs: Any = transform.coordinates(centres) if is_plain else make_vectors(centres, transform)
    rows, step = np.flatnonzero(labels >= 0), max(_BLOCK_ROWS, _BLOCK_VALUES // points.shape[1])
    extents = np.zeros(centres.shape[0])
    for start in range(0, len(rows), step):
        some = rows[start : start + step]
        if is_plain:
            gaps = transform.coordinates(points[some]) - hubs.take(labels[some], 0)
            reduced = np.einsum("ri,ri->r", gaps, gaps)
        else:
            reduced = hubs.like(points[some]).reduced(np.arange(len(some)), hubs, labels[some])
        np.maximum.at(extents, labels[some], reduced)
    return np.array([finish(transform.rule, each) for each in extents.tolist()], float)


def _least(values: Floats | Integers, owners: Integers, count: int) -> Floats:
    least = np.full(count, np.inf)
    np.minimum.at(least, owners, values.astype(float, copy=False))
    return least
