"""The Trait value, and the comparisons of a cluster with the other rows that all kinds share."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from valleys.runtime.arrays import Flags, Floats, Integers

# Traits are ranked on about this many rows, and on no fewer of each cluster than the second.
_SAMPLE_ROWS, _SAMPLE_ROWS_EACH = 60_000, 100
_CHANCE = 0.02  # At most this share of clusters get a trait from columns that say nothing.
# With the marks that would reorder the rest of a line.
_UNPRINTABLE = re.compile(r"[\s\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]+")


@dataclass(frozen=True)
class Trait:
    """One thing that sets a cluster apart.

    Attributes
    ----------
    column : str
    kind : {"number", "category", "words", "date", "place", "examples"}
    text : str
        As it stands in the cluster's line.
    short : str
        As it stands in the cluster's name; empty if it holds for too few of the rows to name them.
    score : float
        From 0 to 1: how well it tells the cluster's rows from the others.
    facts : mapping
        The figures behind the text, unrounded.
    """

    column: str
    kind: str
    text: str
    short: str
    score: float
    facts: Mapping[str, Any]


class Finding(NamedTuple):
    """What one column says. Only the traits that are good enough to be shown are put in words."""

    scores: Floats  # By label; 0 where it says nothing.
    trait: Callable[[int], Trait]


class Sample(NamedTuple):
    rows: Integers
    groups: Integers  # The labels plus 1, so that noise is group 0.
    weights: Floats  # Raised to stand for the rows that were passed over too.
    share: Floats  # By label: the share of its rows that were taken.


class Groups:
    """The rows by cluster, with their weights. ``n_columns`` says how many chances chance has."""

    def __init__(self, labels: Integers, weights: Floats | None, n_columns: int) -> None:
        self.weights = np.ones(len(labels)) if weights is None else weights
        self.groups, self.count, self._n_columns = labels + 1, int(labels.max()) + 1, n_columns
        self.sizes = self.totals(self.groups, self.weights)[0]
        self._stops = np.bincount(self.groups).cumsum()

    def by_group(self, groups: Integers, values: Floats) -> Floats:
        return np.bincount(groups, values, self.count + 1).astype(float)

    def totals(self, groups: Integers, values: Floats) -> tuple[Floats, float]:
        """Sum values by label, and over all rows with the noise."""
        sums = self.by_group(groups, values)
        return sums[1:], float(sums.sum())

    def members(self, label: int) -> Integers:
        return self._by_group[self._stops[label] : self._stops[label + 1]]

    @cached_property
    def _by_group(self) -> Integers:
        # NumPy sorts short integers by radix, which is several times as fast.
        return np.argsort(self.groups.astype(np.min_scalar_type(self.count)), kind="stable")

    @cached_property
    def sample(self) -> Sample:
        """All rows of a small table. Of a large one, a like number from each cluster."""
        counts = np.bincount(self.groups).clip(1)
        most = max(_SAMPLE_ROWS_EACH, _SAMPLE_ROWS // len(counts))
        share = (
            np.minimum(most / counts, 1) if counts.sum() > _SAMPLE_ROWS else np.ones(len(counts))
        )
        is_drawn = np.random.default_rng(0).random(len(self.groups)) < share[self.groups]
        rows = np.flatnonzero(is_drawn & (self.weights > 0))
        groups = self.groups[rows]
        return Sample(rows, groups, self.weights[rows] / share[groups], share[1:])

    def beats_chance(self, evidence: Floats, n_values: Any = 1) -> Flags:
        """Judge twice a log-likelihood ratio, given how many values of the column were tried."""
        return evidence > 2 * math.log(self._n_columns * max(n_values, 1) / _CHANCE)


class Counts(NamedTuple):
    """The values that are more common in a cluster than outside it, an entry for each pair."""

    labels: Integers
    values: Integers
    inside: Floats  # The share of the cluster's rows that have the value.
    outside: Floats
    overall: Floats
    evidence: Floats  # Twice the log-likelihood ratio of two shares against one.

    def take(self, entries: Any) -> "Counts":
        return Counts(*(column[entries] for column in self))

    def ranked(self, scores: Floats, count: int) -> tuple["Counts", Integers]:
        """Sort by label and then by falling score, and say where each label's entries start."""
        counts = self.take(np.lexsort([self.values, -scores, self.labels]))
        return counts, counts.labels.searchsorted(np.arange(count + 1))


def count_values(groups: Integers, values: Integers, weights: Floats, sizes: Floats) -> Counts:
    """Compare shares, given an entry for each value that a row has, and the groups' sizes."""
    width = int(values.max(initial=0)) + 1
    keys = groups.astype(np.intp) * width + values
    if len(sizes) * width <= len(keys):  # Then counting is quicker than sorting.
        pairs = np.arange(len(sizes) * width)
    else:
        pairs, keys = np.unique(keys, return_inverse=True)
    (group, value), found = np.divmod(pairs, width), np.bincount(keys, weights, len(pairs))
    everywhere = np.bincount(value, found)[value]
    size, total = sizes[group], sizes.sum()
    with np.errstate(divide="ignore", invalid="ignore"):
        inside, overall = (found / size).clip(0, 1), (everywhere / total).clip(0, 1)
        outside = ((everywhere - found) / (total - size)).clip(0, 1)
        evidence: Any = 2 * sum(
            rows * (_surprise(share, overall) + _surprise(1 - share, 1 - overall))
            for rows, share in ((size, inside), (total - size, outside))
        )
    counts = Counts(group - 1, value, inside, outside, overall, evidence)
    return counts.take((group > 0) & (inside > outside + 1e-9) & (size < total * (1 - 1e-12)))


def _surprise(share: Floats, expected: Floats) -> Floats:
    """A term of the relative entropy. Importing SciPy's would add a fifth to a short run."""
    return np.where(share > 0, share * np.log(share / expected), 0)


def quantiles(values: Floats, weights: Floats, shares: list[float]) -> list[float]:
    """The values below which these shares of the weight lie. Even halves give their midpoint."""
    order = values.argsort()
    below = weights[order].cumsum()
    wanted = np.array(shares) * below[-1]
    low, high = (below.searchsorted(wanted * slack) for slack in (1 - 1e-12, 1 + 1e-12))
    return (values[order[low]] / 2 + values[order[high.clip(max=len(order) - 1)]] / 2).tolist()


def plain(text: str, most: int = 60) -> str:
    """Put a user's text on one line, with nothing in it that a terminal would obey."""
    text = _UNPRINTABLE.sub(" ", text[: 20 * most]).strip()
    return text if len(text) <= most else text[: most - 1].rstrip() + "…"


def percent(share: float) -> str:
    """Never round up to all or down to none."""
    if share > 1 - 1e-12:
        return "all"
    return "under 1%" if share < 0.005 else f"{min(share, 0.99):.0%}"
