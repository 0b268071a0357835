"""The History value: what a result remembers of the runs before it, in a fixed amount of room."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from valleys.extraction.table import SHOWN, Table
from valleys.runtime.arrays import Floats, Integers


@dataclass(frozen=True, eq=False, kw_only=True)
class History:
    points: Any  # A sample of the rows of this run and the earlier ones.
    weights: Floats
    labels: Integers  # The clustering's own labels, and after those the absent clusters.
    numbers: Integers  # By those labels, before any edit. An absent cluster has no row now.
    changes: Mapping[str, Any]  # The columns of ``Clusters.changes`` that no edit can alter.

    def numbers_after(self, number_of_label: Integers) -> Integers:
        """Return the ``numbers`` after the user's merges, which the absent clusters follow."""
        edited = np.arange(self.numbers.max(initial=-1) + 1)
        edited[self.numbers[: len(number_of_label)]] = number_of_label
        return np.append(number_of_label, edited[self.numbers[len(number_of_label) :]])

    def table(self, number_of_label: Integers, sizes: Any, names: Mapping[int, str]) -> Table:
        """Complete the changes, given the sizes of the noise and then of each label."""
        held = {name: np.array(column) for name, column in self.changes.items()}
        listed, numbers = held["label"], self.numbers_after(number_of_label)
        is_merged = ~np.isin(self.numbers, numbers)
        rows = listed.searchsorted(self.numbers[is_merged])
        change = held["change"].astype(object)
        change[rows], held["other"][rows] = "merged", numbers[is_merged]
        now = np.zeros(len(listed), sizes.dtype)
        np.add.at(now, listed.searchsorted(number_of_label), sizes[1:])
        former = zip(listed.tolist(), held["name"].tolist(), strict=True)
        named = np.array([names.get(number, name) for number, name in former], str)
        table = Table(
            label=listed,
            **({"name": named} if (named != "").any() else {}),
            change=change.astype(str),
            other=held["other"],
            size_then=held["size_then"],
            size_now=now,
            share_then=held["share_then"],
            share_now=now / sizes.sum(),
            description=held["description"],
        )
        if len(listed) > SHOWN:  # New clusters have the last numbers, and must not be cut off.
            table.shown = telling_changes(table, SHOWN)
        return table

    def fits(self, clusters: int, points: Any) -> bool:
        """Whether the arrays fit together, as those of a damaged file may not."""
        return (
            self.points.shape == (*self.labels.shape, points.shape[1])
            and self.weights.shape == self.labels.shape
            and -1 <= self.labels.min() <= self.labels.max() < len(self.numbers)
            and clusters <= len(self.numbers)
        )


def telling_changes(changes: Table, count: int) -> Integers:
    """Return some rows of the changes: first the events, and then the shares that moved most."""
    moved = np.abs(changes["share_now"] - changes["share_then"])
    return np.lexsort((-moved, changes["change"] == "kept"))[:count]


def spell_change(change: str, other: int) -> str:
    return change if other < 0 else f"{change} {'from' if change == 'split' else 'into'} {other}"
