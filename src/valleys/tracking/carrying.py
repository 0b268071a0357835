"""Labelling later rows by earlier clusters, and keeping a sample for the run after that."""

from typing import Any, NamedTuple

import numpy as np

from valleys.auto.distinct import find_distinct
from valleys.runtime.arrays import Flags, Floats, Integers
from valleys.runtime.job import Job
from valleys.runtime.sampling import sample_indices
from valleys.search.choice import choose_search
from valleys.search.nearest_rows import nearest_rows
from valleys.space.space import Space
from valleys.tracking.matching import Events, adopt_borders, follow
from valleys.tracking.pool import make_pool, stacked

MOST_ROWS = 100_000  # Of each sample. A new cluster needs about 20 rows among these.
# Each run replaces this share of the reference. More would let borders wander by chance, and less
# would lose sight of clusters that move.
_RENEWED = 0.1
_SPARED_ROWS = 3


class Reference(NamedTuple):
    """Labelled points, in an order that follows from their content."""

    points: Any
    weights: Floats  # They average about 1, so that runs in other units can be mixed.
    labels: Integers


def as_reference(space: Space, rows: Integers, labels: Integers) -> Reference:
    weights = np.ones(len(rows)) if space.weights is None else space.weights[rows]
    return Reference(space.points[rows], weights / weights.mean(), labels[rows])


def sample_rows(space: Space, job: Job) -> Integers:
    """Pick the rows that stand for a space. No shuffle changes what they hold."""
    rows = np.flatnonzero(space.units)
    rows = rows[np.lexsort((space.units[rows], find_distinct(space, job).of_rows[rows]))]
    return rows[np.sort(sample_indices(len(rows), MOST_ROWS))]


def carry(
    earlier: Reference,
    present: int,
    count: int,
    space: Space,
    predicted: Integers,
    fresh: Integers,
    job: Job,
) -> tuple[Integers, Events, Reference]:
    """Return the rows' labels, what happened to the ``count`` earlier ones, and the next reference.

    ``predicted`` are the earlier result's labels for the rows, and ``fresh`` those of a new fit.
    The first ``present`` labels had rows in the earlier result.
    """
    rows = sample_rows(space, job)
    later = as_reference(space, rows, predicted)
    sample = space.part(later.points)
    pool = make_pool(space.part(*earlier[:2]), space.part(*later[:2]), job)
    by_node = pool.later.by_node(predicted[rows]), pool.later.by_node(fresh[rows])
    found, events = follow(pool, pool.earlier.by_node(earlier.labels), *by_node, present, count)
    found, labels = found[pool.later.node_of_row], events.renamed(predicted)
    is_known = pool.earlier.counts[pool.later.node_of_row] > 0
    labels, is_fixed = _extend(space, rows, sample, labels, found, is_known, job)
    # A fresh fit's borders move by chance, so the reference does not learn them.
    reference = _renew(earlier, later._replace(labels=labels[rows]), events)
    return adopt_borders(labels, fresh, is_fixed), events, reference


def _extend(
    space: Space, rows: Integers, sample: Space, labels: Integers, found: Integers, is_known: Flags,
    job: Job,
) -> tuple[Integers, Flags]:  # fmt: skip
    """Let each row follow the nearest sampled one, where that one's label has changed.

    Also tells which rows the earlier run had too.
    """
    nearest, is_same = np.full(len(space), -1), np.ones(len(space), bool)
    nearest[rows] = np.arange(len(rows))
    if len(others := np.flatnonzero(nearest < 0)):
        distances, near = nearest_rows(choose_search(sample, job), 1, space.take(others))
        nearest[others], is_same[others] = near[:, 0], distances[:, 0] == 0
    has_changed = (found != labels[rows])[nearest] & (labels == labels[rows][nearest])
    return np.where(has_changed | is_same, found[nearest], labels), is_same & is_known[nearest]


def _renew(old: Reference, new: Reference, events: Events) -> Reference:
    """Mix the two into as many rows as the larger has. Of a changed cluster only new rows count."""
    changed = [*range(events.first_new, events.count), *(set(events.parents) - {-1})]
    size = max(len(old.labels), len(new.labels))
    is_taken = np.isin(new.labels, changed)
    wanted = max(round(_RENEWED * size), size - len(old.labels))
    is_taken[sample_indices(len(is_taken), wanted)] = True
    left = np.flatnonzero(~np.isin(old.labels, [*changed, *events.gone]))
    left = left[sample_indices(len(left), len(left), seed=1)]
    # A few rows of each cluster stay first, or a small one would be forgotten by chance.
    by_label = left[old.labels[left].argsort(kind="stable")]
    ranks = np.arange(len(left)) - old.labels[by_label].searchsorted(old.labels[by_label])
    is_spared = np.isin(left, by_label[ranks < _SPARED_ROWS])
    left = np.sort(left[np.argsort(~is_spared, kind="stable")][: size - is_taken.sum()])
    old = old._replace(labels=events.renamed(old.labels))
    return Reference._make(
        stacked(one[left], other[is_taken]) for one, other in zip(old, new, strict=True)
    )
