"""The user's names and merges. They change which numbers the labels show, and not the labels."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from valleys.extraction.clustering import Clustering, from_labels
from valleys.extraction.tree import look_up
from valleys.runtime.arrays import Integers
from valleys.tables.wording import listing


def renamed(names: Mapping[int, str], changes: Any, numbers: Integers) -> dict[int, str]:
    if not isinstance(changes, Mapping) or not all(
        isinstance(name, str | None) for name in changes.values()
    ):
        raise ValueError(f"Names go in a dict such as {{3: 'Boston'}}, not {changes!r:.60}.")
    changed = {
        **names,
        **dict(zip(_check_numbers(changes, numbers), changes.values(), strict=True)),
    }
    return {number: str(changed[number]) for number in sorted(changed) if changed[number]}


def merge(
    number_of_label: Integers, names: Mapping[int, str], groups: Iterable[Any]
) -> tuple[Integers, dict[int, str]]:
    """Return the numbers and the names after merging each group into its first member."""
    names = dict(names)
    for group in groups:
        if not isinstance(group, Iterable):
            raise ValueError(f"Clusters to merge go in a list, such as [25, 26], not {group!r}.")
        members = _check_numbers(group, np.unique(number_of_label))
        if len({*members}) < 2:
            raise ValueError(f"A merge needs two clusters or more, not {members}.")
        number_of_label = np.where(np.isin(number_of_label, members), members[0], number_of_label)
        if theirs := [names.pop(member) for member in members if member in names]:
            names[members[0]] = theirs[0]
    return number_of_label, dict(sorted(names.items()))


def joined(clustering: Clustering, number_of_label: Integers) -> Clustering:
    """Relabel a clustering in the order of its numbers, with one label for each."""
    places = np.unique(number_of_label, return_inverse=True)[1]
    if np.array_equal(places, np.arange(len(places))):
        return clustering
    labels = look_up(places, clustering.labels)
    found = from_labels(clustering.ordering, labels, clustering.method, clustering.parameters)
    return replace(found, probabilities=clustering.strength, is_filled=clustering.is_filled)


def _check_numbers(wanted: Iterable[Any], numbers: Integers) -> list[int]:
    known, found = {*numbers.tolist()}, list(wanted)
    for number in found:
        if not isinstance(number, Integral) or number not in known:
            there = listing([*map(str, numbers)], 12) or "none"
            raise ValueError(f"There is no cluster {number!r}. The clusters are: {there}.")
    return [*map(int, found)]
