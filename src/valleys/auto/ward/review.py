"""Checking a layout's clusters against the rows themselves.

A layout knows only who is near whom, and so cuts a ring or a stretched cloud into slices. The
coordinates show that the density has no dip between those.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from valleys.auto.layout.choice import has_independent_columns, is_skewed
from valleys.auto.layout.graph import SAMPLE, sample_of
from valleys.auto.ward.components import connect
from valleys.auto.ward.rule import WardHierarchy
from valleys.extraction.tree import look_up
from valleys.runtime.arrays import Flags, Floats, Integers
from valleys.runtime.job import Job
from valleys.space.algebra import multiply
from valleys.space.space import Space

_FEWEST, _MOST = 16, 200  # Rows that are sampled from each cluster.
_FLAT = 0.99  # Of the centres' variance. Those of a few classes of images passed 0.97.
# Kurtosis less squared skewness is 1 for two points, 1.8 for a box and 3 for a Gaussian. Single
# real clouds had 2 or more, and real classes with no dips up to 1.65. Those were never many, as
# the cells of a box are.
_BELL, _MANY_CLUSTERS = 1.9, 16
_TOUCHING = 3  # Each cluster is compared with those to which it has the most edges.
_FEW_DIPS = 1 / 3  # Of the pairs. Skewed clouds had up to 0.3, and real topics from 0.4.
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
    sizes: Integers  # Of the whole clusters.

    def weights(self, clusters: Any) -> Floats:
        """For each sampled row of these clusters, the rows for which it stands."""
        counts = [len(self.points[each]) for each in clusters]
        return (self.sizes[clusters] / counts).repeat(counts)

    @property
    def errors(self) -> Floats:
        """The expected square of each centre's error."""
        return self.variances / [len(each) for each in self.points]


def review(space: Space, hierarchy: WardHierarchy, job: Job) -> WardHierarchy:
    """Join the clusters that no dip in density parts.

    Real topics often shade into each other. So they are joined only if their whole component of
    the graph is one cloud, or if their centres lie along a curve or a sheet.
    """
    count = hierarchy.count
    if count < 2 or space.is_sparse or not (space.transform or space.is_precomputed):
        return hierarchy
    sample, (ends, others) = _draw_sample(space, hierarchy), _touching(hierarchy)
    components, joint = connect(ends, others, count), np.arange(count)
    for component in np.flatnonzero(np.bincount(components) > 1):
        members = np.flatnonzero(components == component)
        if np.median(sample.sizes[members]) < _FEWEST / 2:
            continue  # So few rows show no dip, and the slices of a cloud are larger.
        pairs = np.c_[ends, others][components[ends] == component]
        if _is_flat(sample.centres[members], sample.errors[members]):
            joined = pairs[~_have_dips(sample, pairs, _DEEP)]
            joint[members] = connect(joined[:, 0], joined[:, 1], count)[members]
        elif _has_few_dips(sample, members, pairs) and _has_one_peak(sample, members, pairs):
            joint[members] = members[0]
        elif _are_tails(sample, members):
            rows = hierarchy.layout.rows[np.isin(hierarchy.default, members)]
            joint[members] = members[0] if has_independent_columns(space, rows, job) else members
    return hierarchy.with_default(look_up(joint, hierarchy.default))


def _landmark_mds(space: Space, rows: Integers) -> Callable[[Any], Floats]:
    """Coordinates for the rows of a matrix of distances (de Silva and Tenenbaum, 2004)."""
    landmarks = sample_of(rows, _MOST)
    among = space.points[np.ix_(landmarks, landmarks)]
    unit = 2 * among.max(where=among < np.inf, initial=1e-300).astype(float)

    def centred(points: Any) -> Floats:
        squares = np.square((points[:, landmarks] / unit).clip(max=len(rows)))
        return (squares.mean(axis=1, keepdims=True) - squares) / 2

    products = centred(space.points[landmarks])
    variances, axes = np.linalg.eigh(products - products.mean(axis=0))
    is_kept = variances > 1e-9 * variances[-1]
    return lambda points: multiply(centred(points), axes[:, is_kept] / variances[is_kept] ** 0.5)


def _draw_sample(space: Space, hierarchy: WardHierarchy) -> Sample:
    labels, layout = hierarchy.default, hierarchy.layout
    flatten = space.transform.flattened if space.transform else _landmark_mds(space, layout.rows)
    most = int(np.clip(SAMPLE // hierarchy.count, _FEWEST, _MOST))
    nodes = np.random.default_rng(0).permutation(len(labels))
    sizes = np.bincount(labels + 1)
    groups = np.split(nodes[labels[nodes].argsort(kind="stable")], sizes.cumsum()[:-1])[1:]
    points = space.take(layout.rows[np.concatenate([group[:most] for group in groups])]).points
    counts = sizes[1:].clip(max=most)
    chosen = [flatten(each) for each in np.split(points, counts.cumsum()[:-1])]
    centres = np.array([each.mean(axis=0) for each in chosen])
    gaps = (each - centre for each, centre in zip(chosen, centres, strict=True))
    variances = np.array([np.einsum("ri,ri", each, each) for each in gaps]) / (counts - 1).clip(1)
    return Sample(chosen, centres, variances, sizes[1:])


def _touching(hierarchy: WardHierarchy) -> tuple[Integers, Integers]:
    """Pairs of clusters in one component with many edges between them, by the first of each."""
    count, labels, components = hierarchy.count, hierarchy.default, hierarchy.components
    neighbours = hierarchy.layout.neighbours
    nodes, slots = np.nonzero((labels[neighbours] != labels[:, None]) & (neighbours >= 0))
    others = neighbours[nodes, slots]
    is_inside = (components[nodes] == components[others]) & (labels[nodes] >= 0)
    one, other = labels[nodes[is_inside]], labels[others[is_inside]]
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


def _has_one_peak(sample: Sample, members: Integers, pairs: Integers) -> bool:
    """Whether some clusters' rows have a single peak along each line between two of them.

    Among a few hundred rows, a dip that is real can be too slight to count. It flattens the peak.
    """
    if len(members) >= _MANY_CLUSTERS:
        return True
    chosen = [sample.points[each] for each in members]
    weights = sample.weights(members)
    mean = partial(np.average, axis=0, weights=weights)
    lines = sample.centres[pairs[:, 0]] - sample.centres[pairs[:, 1]]
    places = multiply(np.vstack(chosen) - sample.centres[members[0]], lines.T)
    places -= mean(places)
    places /= np.abs(places).max(axis=0).clip(1e-300)  # Their squares could overflow.
    places /= np.sqrt(mean(places**2)).clip(1e-300)
    return bool((mean(places**4) - mean(places**3) ** 2).min() > _BELL)


def _are_tails(sample: Sample, members: Integers) -> bool:
    """Whether most of several clusters stand out in one column, skewed without them too."""
    squares = np.square(sample.centres[members] - np.median(sample.centres[members], axis=0))
    if len(members) <= _TOUCHING or np.mean(2 * squares.max(axis=1) > squares.sum(axis=1)) <= 0.5:
        return False
    columns = np.vstack([sample.points[each][:, squares.argmax(axis=1)] for each in members])
    owners = np.arange(len(members)).repeat([len(sample.points[each]) for each in members])
    return np.median([is_skewed(columns[owners != at, at, None]) for at in range(len(members))]) > 0


def _has_few_dips(sample: Sample, members: Integers, pairs: Integers) -> bool:
    """Whether few pairs have a dip, and the others connect all clusters."""
    if _have_dips(sample, sample_of(pairs, _TOUCHING * _MANY_CLUSTERS), _SLIGHT).mean() > _FEW_DIPS:
        return False
    joined = pairs[~_have_dips(sample, pairs, _SLIGHT)]
    return not np.ptp(connect(joined[:, 0], joined[:, 1], len(sample.sizes))[members])


def _have_dips(sample: Sample, pairs: Integers, least: _Dip) -> Flags:
    return np.array([_has_dip(sample, one, other, least) for one, other in pairs])


def _has_dip(sample: Sample, one: int, other: int, least: _Dip) -> bool:
    """Count two clusters' rows in windows along the line between them."""
    near, far = _along(sample, one, other), 1 - _along(sample, other, one)
    start, stop = np.median(near), np.median(far)
    places = start + _WINDOWS[:, None] * (stop - start)
    weights = sample.weights([one, other])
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
