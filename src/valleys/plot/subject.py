"""What a picture is of: clusters, or a bare ordering."""

from typing import NamedTuple

import numpy as np

from valleys.ordering.value import Ordering
from valleys.pipeline.clusters import Clusters
from valleys.pipeline.ordering import FittedOrdering, fitted
from valleys.plot.colours import NOISE, row_colours
from valleys.runtime.arrays import Flags, Integers


class Subject(NamedTuple):
    ordering: FittedOrdering
    clusters: Clusters | None
    colours: Integers  # Each row's index in the palette.

    @property
    def kept(self) -> Flags:
        """Which rows of the input these are. A table's others lacked a value."""
        return self.ordering.kept

    @property
    def eps(self) -> float | None:
        """The height of the cut, if the clusters come from one."""
        if self.clusters is None or self.clusters.method != "threshold":
            return None
        eps = self.clusters.parameters.get("eps", np.inf)  # Groups can each have their own.
        return float(eps) if np.isfinite(eps) else None


def check_subject(result: Clusters | Ordering) -> Subject:
    """Take either value, or a fitted estimator. An ordering is drawn in a single colour."""
    result = getattr(result, "clusters_", result)
    if isinstance(result, Clusters):
        return Subject(result.complete.ordering, result.complete, row_colours(result.complete))
    if isinstance(result, Ordering):
        ordering = fitted(result).complete
        return Subject(ordering, None, np.full(len(ordering), NOISE + 1, np.uint8))
    raise TypeError(
        "Expected Clusters, as from valleys.cluster(X), or an Ordering, as from "
        f"valleys.optics(X), not {type(result).__name__}."
    )
