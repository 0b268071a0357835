"""Rows of flags, grades or categories lie on a lattice: nearly at one place, or a step apart.

Taken as they are, such distances would make a clique of each combination of answers, and an outlier
of every other row.
"""

import numpy as np

from valleys.auto.layout.draw import principal_axes
from valleys.auto.layout.forces import Positions
from valleys.auto.layout.graph import distances_to, sample_of
from valleys.runtime.arrays import Floats, Integers
from valleys.runtime.job import Job
from valleys.runtime.sampling import sample_indices
from valleys.runtime.simd import WIDTH
from valleys.space.checks import is_sparse
from valleys.space.space import Space

_SAMPLE = 256
_SHAPE = 2  # The coarse shape's spread, over the layout's. From 1 to 3 the clusters score alike.
_PEAK, _PEAK_NEIGHBOURS = 8, 8  # A peak has so many times the usual copies, and tops so many rows.
_MOST_LEVELS = 11  # As of marks from 0 to 10.


def lattice_step(space: Space, rows: Integers) -> float:
    """The length between two rows that differ by one step in one column, or 0 off a lattice."""
    params = space.metric.params
    if np.any(is_category := params.get("categorical")):
        return float(np.sqrt(params["w"][is_category].mean() / params["w"].sum()))
    if space.metric.name != "euclidean" or params:
        return 0.0
    sample = space.take(sample_of(rows, _SAMPLE)).points
    sample = sample.toarray() if is_sparse(sample) else sample
    gaps = np.diff(np.sort(sample, axis=0), axis=0)
    counts = np.count_nonzero(gaps, axis=0)
    is_graded = (counts > 0) & (counts < min(_MOST_LEVELS, len(sample) / 4))
    if 2 * is_graded.sum() <= np.count_nonzero(counts):
        return 0.0
    return float(np.median(np.where(gaps > 0, gaps, np.inf).min(axis=0)[is_graded]))


def blurred(lengths: Floats, step: float) -> Floats:
    """Add two steps in quadrature. With one, a row with two odd answers is still an outlier."""
    return np.hypot(lengths, 2 * step)


def anchor_distances(space: Space, rows: Integers, seed: int, job: Job) -> Floats:
    """Standardised distances to random rows, from which a layout can start.

    A lattice's graph often falls apart, and noise would put the parts in no order.
    """
    anchors = np.resize(rows[sample_indices(len(rows), WIDTH, seed)], WIDTH)
    distances = distances_to(space, anchors, space, rows, job)
    distances = distances.clip(max=distances.max(where=distances < np.inf, initial=0))
    return distances / (distances.std() or 1)


def in_order(positions: Positions, start: Floats, space: Space) -> Positions:
    """Add the start's coarse shape to a layout of rows that have numbers beside their categories.

    Each frequent combination of categories is then a blob of its own, and the forces scatter those.
    """
    if np.all(space.metric.params.get("categorical", True)):
        return positions
    shape = principal_axes(start.astype(np.float32), positions.shape[1])
    return positions + np.float32(_SHAPE * positions.std() / (shape.std() or 1)) * shape


def around_peaks(positions: Positions, neighbours: Integers, masses: Floats) -> Integers | None:
    """Number the nodes by their nearest peak of copies, if there are several such peaks.

    In few columns every combination occurs, so the graph is even and only the counts tell.
    """
    heaviest = np.append(masses, 0)[neighbours[:, :_PEAK_NEIGHBOURS]].max(axis=1)
    peaks = np.flatnonzero(masses > np.maximum(2 * heaviest, _PEAK * np.median(masses)))
    if not 1 < len(peaks) <= 2 * len(masses) / _PEAK_NEIGHBOURS:
        return None
    return np.argmin([np.square(positions - positions[at]).sum(axis=1) for at in peaks], axis=0)
