"""The sample against which every row is scored. It follows from the rows' content alone."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from valleys.runtime.arrays import Flags, Floats, Integers
from valleys.runtime.job import Job
from valleys.scores.gaps import fill_gaps, has_gaps
from valleys.search.choice import choose_search
from valleys.search.direct import FoldedSearch, RowSearch
from valleys.space.space import Space

SAMPLE_SIZE = 2048


@dataclass(frozen=True, eq=False)
class Sample:
    """Rows that were drawn by weight. Of a smaller table, each is drawn several times."""

    space: Space  # The distinct ones. Of a matrix, it has their distances to all fitted rows.
    rows: Integers  # Their numbers among the fitted points.
    is_single: Flags  # A row at distance 0 from one without copies is that row, and no neighbour.
    draws: Integers  # Rows of ``space``, in random order.

    def __post_init__(self) -> None:
        """A saved file may be damaged, and the kernel indexes by the draws unchecked."""
        drawn = np.unique(self.draws)
        if len(self.draws) != SAMPLE_SIZE or not np.array_equal(drawn, range(len(self.space))):
            raise ValueError("its sample is not whole")

    def distances(self) -> Callable[[Any], Floats]:
        """Return a function from rows to their distances, with a column for each of ``rows``."""
        if self.space.is_precomputed:
            return lambda matrix: np.asarray(matrix[:, self.rows], float)
        return distances_to(self.space)


def draw_sample(space: Space, rows: Integers, weights: Floats) -> Sample:
    """Draw at even steps of weight along the distinct ``rows``, which are sorted by content."""
    if space.is_precomputed and space.is_sparse:
        raise ValueError(
            "This score needs the distances between far rows, which a sparse matrix lacks. "
            "Give a dense one, or use outliers.lof."
        )
    held = weights.cumsum()
    steps = (np.arange(SAMPLE_SIZE) + 0.5) * (held[-1] / SAMPLE_SIZE)
    drawn, draws = np.unique(held.searchsorted(steps), return_inverse=True)
    part = space.take(rows[drawn])
    if has_gaps(part) or part.metric.params.get("has_gaps"):  # The second is Gower's.
        part = replace(part, points=fill_gaps(part.points))
    return Sample(
        part, rows[drawn], weights[drawn] <= 1, np.random.default_rng(0).permutation(draws)
    )


def distances_to(targets: Space) -> Callable[[Any], Floats]:
    """Return a function from rows to their distances under any metric, with a column a target."""
    search = (FoldedSearch if FoldedSearch.serves(targets) else choose_search)(targets, Job(1))
    site_of_row = search.sites.of_rows()

    def measure(points: Any) -> Floats:
        if isinstance(search, RowSearch):
            return search.distances(points)[:, site_of_row]
        table = np.full((points.shape[0], search.sites.size), np.inf)
        for lists in search.neighbour_blocks(len(targets), queries=targets.part(points)):
            table[lists.owners.repeat(lists.lengths), lists.sites] = lists.distances
        return table[:, site_of_row]

    return measure
