"""What both rules of the default give: a hierarchy, from which any number of clusters is read."""

from typing import Protocol

from valleys.runtime.arrays import Integers


class Hierarchy(Protocol):
    """A frozen dataclass of arrays and numbers, so that a result can save it.

    ``least`` is the user's ``min_cluster_size``, or 0.
    """

    def labels(self, n_clusters: int | None = None, least: float = 0) -> Integers:
        """Label the rows from 0 without gaps, and noise -1. By default the rule picks the count."""

    def layer_counts(self, least: float = 0) -> list[int]:
        """The counts of a few nested clusterings in rising order, with the rule's own."""

    def fits(self, rows: int) -> bool:
        """Whether the arrays fit together, as those of a damaged file may not."""


class NoSuchCount(ValueError):
    """The hierarchy has no clustering with the count that was asked for."""


def check_range(n_clusters: int, fewest: int, most: int) -> None:
    """Refuse a count outside those that exist. If all rows are noise, ``most`` is 0."""
    if not most:
        raise NoSuchCount(f"n_clusters={n_clusters:,} cannot be had: all rows are noise.")
    if not fewest <= n_clusters <= most:
        counts = f"from {fewest:,} to {most:,} clusters" if fewest < most else f"only {most:,}"
        reason = " No cluster spans rows that max_eps keeps apart." * int(n_clusters < fewest)
        raise NoSuchCount(
            f"n_clusters={n_clusters:,} cannot be had: this data has {counts}.{reason}"
        )
