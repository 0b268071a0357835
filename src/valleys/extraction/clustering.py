"""The Clustering value, which every extraction method returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from valleys.extraction.predict import Predictor
from valleys.extraction.summary import membership, summarise
from valleys.extraction.table import Table
from valleys.extraction.tree import Tree
from valleys.ordering.value import Ordering
from valleys.runtime.arrays import Floats, Integers


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Clustering:
    """Labels for an ordering's points, from 0 without gaps. Users get it inside ``Clusters``."""

    ordering: Ordering
    labels: Integers
    tree: Tree
    nodes: Integers
    method: str
    parameters: Mapping[str, Any] = field(default_factory=dict)
    probabilities: Floats | None = None  # The strengths, where the method defines its own.
    is_filled: bool = False  # Whether the noise was given to the nearest clusters.

    @property
    def n_clusters(self) -> int:
        return int(self.labels.max()) + 1

    @cached_property
    def strength(self) -> Floats:
        if self.probabilities is not None:
            return self.probabilities
        return membership(self.ordering, self.labels)

    @property
    def shown_parameters(self) -> dict[str, Any]:
        return {**self.parameters, **({"filled": True} if self.is_filled else {})}

    @property
    def rarity(self) -> Floats:
        """Least for the rows that are most typical of their clusters."""
        return self.ordering.core_distances if self.ordering.levels is None else -self.strength

    def summary(self) -> Table:
        return summarise(self.ordering, self.labels)

    def predict(self, points: Any, n_jobs: int | None = None) -> Integers:
        return self._predictor.predict(points, n_jobs)

    @cached_property
    def _predictor(self) -> Predictor:
        if self.method != "threshold" or self.is_filled:
            return Predictor.by_nearest_row(self.ordering, self.labels)
        eps, core = self.parameters["eps"], self.ordering.core_distances
        is_core = (core <= eps) & np.isfinite(core)
        return Predictor.by_core_points(self.ordering.space("predict"), self.labels, is_core, eps)


def from_labels(
    ordering: Ordering, labels: Integers, method: str, parameters: Mapping[str, Any]
) -> Clustering:
    """Make clusters that do not nest, from labels that count from 0 without gaps."""
    count = int(labels.max()) + 1
    # Noise has the label -1, so it collects in the spare last entry.
    in_order, positions = labels[ordering.order], np.arange(len(ordering))
    start, stop = np.full(count + 1, len(ordering)), np.zeros(count + 1, np.intp)
    np.minimum.at(start, in_order, positions)
    np.maximum.at(stop, in_order, positions + 1)
    bars, height = ordering.plot, np.zeros(count + 1)
    bars[start[:-1]] = 0
    np.maximum.at(height, in_order, bars)
    tree = Tree(
        parent=np.full(count, -1),
        size=np.bincount(labels + 1, ordering.weights)[1:],
        start=start[:-1],
        stop=stop[:-1],
        height=height[:-1],
        label=np.arange(count),
    )
    return Clustering(
        ordering=ordering,
        labels=labels,
        tree=tree,
        nodes=labels,
        method=method,
        parameters=parameters,
    )
