"""Checking a layout's clusters against the rows themselves.

A layout knows only who is near whom. So it cuts a ring or a skewed cloud into pieces, and makes a
cluster of rows that have only in common that they belong nowhere. The rows' coordinates show both.
"""

from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np

from valleys.auto.layout.graph import first_rows
from valleys.auto.layout.value import Layout
from valleys.auto.ward.pieces import LINKED, components
from valleys.runtime.arrays import Flags, Floats, Integers
from valleys.runtime.job import Job
from valleys.space.algebra import multiply
from valleys.space.space import Space
from valleys.space.transform import Transform

_SAMPLE, _FEWEST, _MOST = 4000, 16, 200  # Rows in all, and of each cluster.
_BLOCK = 1 << 10
# Unrelated rows have under this share of the usual cluster's cohesion.
_UNRELATED = 0.15
_MANY_STRAYS, _FEWEST_STRAYS = 0.03, 30
_FLAT = 0.99  # Of the centres' variance. Those of a few classes of images passed 0.97.
# Kurtosis less squared skewness is 1 for two points, 1.8 for a box and 3 for a Gaussian. Real
# topics that had no dips measured up to 2.2. They were never many, as the cells of a box are.
_BELL, _MANY_CLUSTERS = 2.3, 16
_TOUCHING = 3  # Each cluster is compared with those to which it has the most edges.
_WINDOWS, _WINDOW = np.linspace(0, 1, 7), 0.2  # From one cluster's median to the other's.
_GAP = 0.2  # So low a density between two clusters parts them, however few their rows are.


class _Dip(NamedTuple):
    """The least that counts as a dip in the density between two clusters."""

    height: float  # Over that of the lower peak.
    deviations: float  # Of the counts of rows.


# The arcs of a ring pile up at their ends when seen along a line, which makes slight dips.
_SLIGHT, _DEEP = _Dip(0.7, 2), _Dip(0.5, 3)


class Sample(NamedTuple):
    """By cluster, the coordinates of some of its rows, their mean, and their variance."""

    points: list[Floats]
    centres: Floats
    variances: Floats
    weights: Floats  # The rows for which each one stands.

    @property
    def errors(self) -> Floats:
        """The expected square of each centre's error."""
        return self.variances / [len(each) for each in self.points]


def can_review(space: Space, labels: Integers) -> bool:
    return not space.is_sparse and space.transform is not None and labels.max() > 0


def draw_sample(space: Space, layout: Layout, labels: Integers, most: int | None = None) -> Sample:
    """``labels`` are by node, here and below."""
    count = labels.max() + 1
    most = most or int(np.clip(_SAMPLE // count, _FEWEST, _MOST))
    rows = np.random.default_rng(0).permutation(first_rows(layout.nodes))
    owners = labels[layout.nodes[rows]]
    groups = np.split(rows[owners.argsort(kind="stable")], np.bincount(owners + 1).cumsum()[:-1])
    rows = np.sort(np.concatenate([group[:most] for group in groups[1:]]))
    points, flatten = space.take(rows).points, cast(Transform, space.transform).flattened
    chosen = [flatten(points[np.searchsorted(rows, group[:most])]) for group in groups[1:]]
    centres = np.array([each.mean(axis=0) for each in chosen])
    gaps = (each - centre for each, centre in zip(chosen, centres, strict=True))
    variances = [np.einsum("ri,ri", each, each) / max(1, len(each) - 1) for each in gaps]
    weights = [len(group) / len(each) for group, each in zip(groups[1:], chosen, strict=True)]
    return Sample(chosen, centres, np.array(variances), np.array(weights))


def with_strays(labels: Integers) -> Integers:
    """Many strays are one more cluster, which shows where the unrelated rows lie."""
    are_many = np.count_nonzero(labels < 0) > max(_MANY_STRAYS * len(labels), _FEWEST_STRAYS)
    return np.where(labels < 0, labels.max() + 1, labels) if are_many else labels


def find_unrelated(sample: Sample) -> Flags:
    """Mark the clusters whose rows are hardly nearer to one another than to those of others."""
    centres, count = sample.centres - sample.centres.mean(axis=0), len(sample.centres)
    some = np.arange(0, count, 1 + count // _MOST)
    squares = np.square(centres).sum(axis=1) - sample.errors
    products = multiply(centres, centres[some].T.copy())
    between = squares[:, None] + (squares + sample.variances)[some] - 2 * products
    between[some, np.arange(len(some))] = np.nan
    cohesion = np.nanmedian(between, axis=1) - sample.variances
    usual = np.median(cohesion)
    return (cohesion < _UNRELATED * usual) & (usual > 0) & (count > 2)


def find_strays(
    space: Space, layout: Layout, labels: Integers, is_unrelated: Flags, job: Job
) -> Flags:
    """Add the nodes that are nearest to an unrelated cluster's centre, and about as loose as it is.

    The second test spares the small topics that were lost among those rows.
    """
    from valleys.search.approximate.workers import on_blocks

    centres = draw_sample(space, layout, labels, _MOST).centres
    find = partial(_nearest, cast(Transform, space.transform), centres)
    rows, nearest = first_rows(layout.nodes), np.empty_like(labels)
    nearest[layout.nodes[rows]] = np.concatenate(on_blocks(find, space, rows, job)[0])
    is_among, looseness = is_unrelated[nearest], layout.looseness.clip(1e-150, 1e150)
    if is_among.all() or not is_among.any():
        return layout.is_stray
    limit = np.sqrt(np.median(looseness[is_among]) * np.median(looseness[~is_among]))
    return layout.is_stray | (is_among & (looseness > limit))


def _nearest(
    transform: Transform, centres: Floats, points: Any, rows: Integers, job: Job
) -> Integers:
    origin = centres.mean(axis=0)
    axes = (centres - origin).T.copy()

    def work(start: int, stop: int) -> Integers:
        products = multiply(transform.flattened(points[rows[start:stop]]) - origin, axes)
        return (np.square(axes).sum(axis=0) - 2 * products).argmin(axis=1)

    return np.concatenate(job.map(work, len(rows), _BLOCK))


def find_bodies(sample: Sample, layout: Layout, labels: Integers) -> Integers:
    """By cluster, a number that it shares with those from which no dip in density parts it.

    Real topics often shade into each other. So they are joined only if their whole part of the
    graph is one cloud, or if their centres lie along a curve or a sheet.
    """
    count = labels.max() + 1
    ends, others = _touching(layout.neighbours, labels)
    parts, bodies = components(ends, others, count), np.arange(count)
    for part in np.flatnonzero(np.bincount(parts) > 1):
        members, pairs = np.flatnonzero(parts == part), np.c_[ends, others][parts[ends] == part]
        is_flat = _is_flat(sample.centres[members], sample.errors[members])
        joined = _join(sample, pairs, _DEEP if is_flat else _SLIGHT, is_flat)
        found = components(joined[:, 0], joined[:, 1], count)[members]
        if is_flat or ((found == found[0]).all() and _is_one_cloud(sample, members, pairs)):
            bodies[members] = found
    return bodies


def _touching(neighbours: Integers, labels: Integers) -> tuple[Integers, Integers]:
    """Pairs of clusters with many edges between them, in the order of the first."""
    count, around = labels.max() + 1, np.append(labels, -1)[neighbours[:, :LINKED]]
    nodes, slots = np.nonzero((around != labels[:, None]) & (around >= 0) & (labels[:, None] >= 0))
    one, other = labels[nodes], around[nodes, slots]
    keys, edges = np.unique(np.r_[one * count + other, other * count + one], return_counts=True)
    ends, others = np.divmod(keys[np.lexsort((-edges, keys // count))], count)
    is_kept = np.arange(len(ends)) - np.searchsorted(ends, ends) < _TOUCHING
    return ends[is_kept], others[is_kept]


def _is_flat(centres: Floats, errors: Floats) -> bool:
    """Whether the centres lie in three dimensions or fewer, and in fewer than any so many do."""
    axes = min(3, len(centres) - 2)
    centres = centres[:: 1 + len(centres) // _MOST]
    centred = centres - centres.mean(axis=0)
    variances = np.linalg.eigvalsh(multiply(centred, centred.T.copy()))[::-1]
    rest = variances[axes:].sum() - errors.mean() * (len(centres) - 1 - axes)
    return bool(axes and rest < (1 - _FLAT) * variances.sum())


def _is_one_cloud(sample: Sample, members: Integers, pairs: Integers) -> bool:
    """Whether some clusters' rows have a single peak along each line between two of them.

    Among a few hundred rows, a dip that is real can be too slight to count. It flattens the peak.
    """
    if len(members) >= _MANY_CLUSTERS:
        return True
    chosen = [sample.points[each] for each in members]
    weights = sample.weights[members].repeat([len(each) for each in chosen])
    mean = partial(np.average, axis=0, weights=weights)
    lines = sample.centres[pairs[:, 0]] - sample.centres[pairs[:, 1]]
    places = multiply(np.vstack(chosen) - sample.centres[members[0]], lines.T)
    places -= mean(places)
    places /= np.abs(places).max(axis=0).clip(1e-300)  # Their squares could overflow.
    places /= np.sqrt(mean(places**2)).clip(1e-300)
    return bool((mean(places**4) - mean(places**3) ** 2).min() > _BELL)


def _join(sample: Sample, pairs: Integers, least: _Dip, needs_all: bool) -> Integers:
    """The pairs with no dip. Unless all are needed, stop at a cluster that dips on every side."""
    joined: list[Integers] = []
    for own in np.split(pairs, np.flatnonzero(np.diff(pairs[:, 0])) + 1):
        found = [pair for pair in own if not _has_dip(sample, pair[0], pair[1], least)]
        if not found and not needs_all:
            return pairs[:0]
        joined += found
    return np.array(joined, np.intp).reshape(-1, 2)


def _has_dip(sample: Sample, one: int, other: int, least: _Dip) -> bool:
    """Count two clusters' rows in windows along the line between them."""
    near, far = _along(sample, one, other), 1 - _along(sample, other, one)
    start, stop = np.median(near), np.median(far)
    places = start + _WINDOWS[:, None] * (stop - start)
    weights = sample.weights[[one, other]].repeat([len(near), len(far)])
    is_inside = np.abs(np.r_[near, far] - places) <= _WINDOW * (stop - start)
    counts = (is_inside * weights).sum(axis=1) / weights.mean()
    peaks = np.minimum(np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1])
    height = ((counts + 1) / (peaks + 1)).min()
    deviations = ((peaks - counts) / np.sqrt(peaks + counts + 1)).max()
    return bool(height < _GAP or (height < least.height and deviations > least.deviations))


def _along(sample: Sample, one: int, other: int) -> Floats:
    """How far each row of one cluster lies towards the other, from 0 to 1.

    In many columns a row draws its own centre towards itself, so it is left out of that.
    """
    gaps, size = sample.points[one] - sample.centres[one], max(2, len(sample.points[one]))
    lines = sample.centres[other] - sample.centres[one] + gaps / (size - 1)
    lengths = np.einsum("ri,ri->r", lines, lines).clip(1e-300)
    return np.einsum("ri,ri->r", gaps, lines) / lengths * size / (size - 1)
