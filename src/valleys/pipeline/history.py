"""The History value: what a result remembers of the runs before it, in a fixed amount of room."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from valleys.extraction.table import Table
from valleys.runtime.arrays import Integers


@dataclass(frozen=True, eq=False, kw_only=True)
class History:
    points: Any  # A sample of the rows of this run and the earlier ones.
    labels: Integers  # Theirs: the clustering's own labels, and after those the absent clusters.
    absent: Integers  # The numbers of clusters with no row now, though that may be chance.
    next_number: int
    changes: Mapping[str, Any]  # The columns of ``Clusters.changes``, but for the names.
    former_names: tuple[str, ...]  # Beside those.

    def table(self, names: Mapping[int, str]) -> Table:
        """Return the changes, with the names that the clusters have now or had last."""
        label, *others = ((name, np.asarray(each)) for name, each in self.changes.items())
        former = zip(label[1].tolist(), self.former_names, strict=True)
        named = np.array([names.get(number, name) for number, name in former], str)
        return Table([label, *[("name", named)] * bool(named.any()), *others])

    def fits(self, clusters: int, points: Any) -> bool:
        """Whether the arrays fit together, as those of a damaged file may not."""
        return self.points.shape == (
            *self.labels.shape,
            points.shape[1],
        ) and -1 <= self.labels.min() <= self.labels.max() < clusters + len(self.absent)


def telling_changes(changes: Table, count: int) -> Integers:
    """Return some rows of the changes: first the events, and then the shares that moved most."""
    moved = np.abs(changes["share_now"] - changes["share_then"])
    return np.lexsort((-moved, changes["change"] == "kept"))[:count]


def spell_change(change: str, other: int) -> str:
    return change if other < 0 else f"{change} {'from' if change == 'split' else 'into'} {other}"
