"""Each cluster's medians and shares, in the columns where the clusters differ most."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from valleys.explain.describe import as_any_table, holds_the_labels, kinds_to_describe
from valleys.explain.traits.base import Groups, percent, plain, quantiles
from valleys.explain.traits.categories import encode_cells, encode_numbers, without_aside
from valleys.explain.traits.numbers import spell, split_unit
from valleys.runtime.arrays import Floats, Integers
from valleys.tables.table import Table

_VALUES_OF_A_COLUMN = 3


class Profile(NamedTuple):
    """One column of numbers, or one value of a category."""

    title: str
    # By cluster, from -1 to 1: how far its median or share lies below or above that of all rows.
    # For a median that is twice the share of the rows between the two. It is NaN without values.
    shifts: Floats
    cells: list[str]  # By cluster, and then for all rows.


def find_profiles(frame: Any, labels: Integers, weights: Floats | None, most: int) -> list[Profile]:
    """Profile labels from 0 up, in the order of the table's columns."""
    table = as_any_table(frame, len(labels))
    groups = Groups(labels, weights, len(table.names))
    found = [*_each_profile(table, groups)]
    worth = [-_worth(each.shifts, groups) for each in found]
    return [found[at] for at in sorted(np.argsort(worth, kind="stable")[:most])]


def _worth(shifts: Floats, groups: Groups) -> float:
    """A small cluster counts for less than a large one, but for more than its rows."""
    return round(float(np.nansum(np.sqrt(groups.sizes) * shifts**2)), 9)


def _each_profile(table: Table, groups: Groups) -> Iterator[Profile]:
    rows, is_matrix = groups.sample.rows, table.origin.is_matrix
    for column, kind in enumerate(kinds_to_describe(table, ())):
        name = plain(table.names[column], 40)
        if holds_the_labels(table, column, groups):
            continue
        if kind == "category":
            yield from _of_category(name, *encode_cells(table.strings(column).take(rows)), groups)
        elif kind == "number":
            values = table.column(column)[rows]
            if encoded := encode_numbers(name, values, is_matrix):
                yield from _of_category(name, *encoded, groups)
            elif np.isfinite(values).any():
                yield _of_numbers(name, values, groups)


def _of_numbers(column: str, values: Floats, groups: Groups) -> Profile:
    is_present = np.isfinite(values)
    values = values[is_present].astype(float)
    group, weights = groups.sample.groups[is_present], groups.sample.weights[is_present]
    parts = [*(group == label + 1 for label in range(groups.count)), group >= 0]
    medians = [
        quantiles(values[part], weights[part], [0.5])[0] if part.any() else np.nan for part in parts
    ]
    ranks = np.array([weights @ np.sign(median - values) for median in medians]) / weights.sum()
    step = np.ptp(quantiles(values, weights, [0.25, 0.75])) / 10
    is_whole = not (values % 1).any()
    cells = [
        "" if np.isnan(median) else spell(median, max(min(step, abs(median) / 10), is_whole))
        for median in medians
    ]
    name, unit = split_unit(column)
    title = f"{name} ({unit.strip()})" if unit else name
    return Profile(title, (ranks[:-1] - ranks[-1]).clip(-1, 1), cells)


def _of_category(
    name: str, codes: Integers, spellings: list[str], groups: Groups
) -> Iterator[Profile]:
    """Yield the most telling of the commonest values. Of two, one says all."""
    _, group, weights, _ = groups.sample
    sizes, counts, found = groups.totals(group, weights), np.bincount(codes, weights), []
    common = np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), 50)]
    if len(common) <= 2:  # Of a flag's values, 1, true and yes sort last.
        common = np.array(sorted(common, key=lambda code: spellings[code].lower())[1:])
    for code in common:
        inside, total = groups.totals(group, weights * (codes == code))
        with np.errstate(invalid="ignore"):
            shares = np.append(inside / sizes[0], total / sizes[1])
        cells = [percent(share) if share > 0 else "none" for share in shares]
        title = f"{name}: {plain(without_aside(spellings[code]), 24)}"
        found.append(Profile(title, shares[:-1] - shares[-1], cells))
    found.sort(key=lambda each: -_worth(each.shifts, groups))
    yield from found[:_VALUES_OF_A_COLUMN]
