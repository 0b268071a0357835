"""Which of a table's columns give the coordinates, and why each of the others does not."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from valleys.tables import names
from valleys.tables.categories import count_steps, has_one_level, is_category
from valleys.tables.geometry import NO_RANGE
from valleys.tables.kinds import contents
from valleys.tables.positions import find_positions, is_scan
from valleys.tables.table import HEAD_ROWS, Table
from valleys.tables.wording import Message, listing

_has_digit = re.compile(r"\d").search
_is_tuple = re.compile(NO_RANGE + r"[\s\[({]*-?\d+\.\d*([,;\s]+-?\d+\.\d*)+[\s\])}]*").fullmatch

# Flags stay among the measurements if they outnumber those by more than this. They are then what
# the table is about, and are too many for each combination to be a cluster.
_MOSTLY_FLAGS = 2
_SIZE_CORRELATION = 0.9  # By rank. A diamond's length, width, depth and weight have over 0.98.
_MOST_SPELLED = 12  # Columns in a suggested option.


class Choice(NamedTuple):
    """Some columns, the metric that the user gave or they call for, and the others' reasons."""

    columns: list[int]
    metric: str | None
    reasons: Mapping[int, str]
    notes: Sequence[str] = ()


def named_columns(table: Table, free: list[int], chosen: list[int], metric: str | None) -> Choice:
    worded = [column for column in chosen if metric is None and not table.holds_numbers(column)]
    found = zip(worded, contents(table, worded), strict=True)
    metric = "gower" if any(is_category(table, *each) for each in found) else metric
    return Choice(chosen, metric, dict.fromkeys(free, "not chosen"))


def choose_columns(
    table: Table, free: list[int], metric: str | None, in_metres: bool, keeps_flags: bool
) -> Choice:
    if table.origin.is_matrix:
        return Choice(free, metric, {})
    if metric == "precomputed":  # A square, perhaps with the rows' names or numbers before it.
        return Choice(free[-len(table) :], metric, dict.fromkeys(free, "names of rows"))
    if metric == "gower":
        return _attributes(table, free, metric, keeps_flags)
    if not (positions := find_positions(table, free, metric == "earth" or in_metres)):
        _refuse_unread_positions(table, free)
        return _attributes(table, free, metric, keeps_flags)
    header = [table.names[column] for column in positions]
    is_told = metric == "earth" or in_metres or table.origin.crs or is_scan(table)
    is_bare = {name.lower() for name in header} <= {*"xyz"}
    others = _other_measurements(table, free, positions) if is_bare and not is_told else []
    if others and _are_sizes(table, positions, others):
        note = f"Took {listing(header)} for sizes, since they rise together. If they are positions"
        found = _attributes(table, free, metric, keeps_flags)
        return found._replace(notes=[note + _asking_for(table, positions)])
    note = f"Took {listing(header)} for positions. If they are measurements like the others"
    notes = [note + _asking_for(table, sorted([*positions, *others]))] if others else []
    return Choice(positions, metric, dict.fromkeys(free, "not positions"), notes)


def _attributes(table: Table, free: list[int], metric: str | None, keeps_flags: bool) -> Choice:
    """Choose the measurements. Categories form clusters only by Gower's distance."""
    found = dict(zip(free, contents(table, free), strict=True))
    reasons = {column: content.reason for column, content in found.items() if content.reason}
    numbers = [column for column in free if column not in reasons]
    categories = [column for column in free if is_category(table, column, found[column])]
    header = [table.names[column] for column in numbers]
    if metric != "gower" and (vector := names.vector_columns(header)):
        reasons = dict.fromkeys(numbers, "not in the vector") | reasons
        return Choice([numbers[at] for at in vector], metric, reasons)
    steps = dict(zip(numbers, map(count_steps, table.each_column(numbers)), strict=True))
    measured = [column for column in numbers if steps[column] is None]
    if metric == "gower" or (metric is None and categories and not measured):
        # Two rows that had only a constant in common would be at distance 0.
        constants = [column for column in numbers if steps[column] == 0]
        constants += [column for column in categories if has_one_level(table, column)]
        if varying := sorted({*numbers, *categories} - {*constants}):
            return Choice(varying, "gower", reasons | dict.fromkeys(constants, "constant"))
    flags = {column: ("flags", "codes")[count - 1] for column, count in steps.items() if count}
    is_open = metric in (None, "euclidean") and not names.are_numbered(header)
    if is_open and not keeps_flags and len(flags) <= _MOSTLY_FLAGS * len(measured):
        numbers, reasons = [column for column in numbers if column not in flags], reasons | flags
    if chosen := numbers or [column for column in free if table.types[column] == "boolean"]:
        return Choice(chosen, metric, reasons)
    if any(map(table.holds_numbers, free)):
        raise ValueError(
            f"No column looks like a measurement: {account(table, reasons)}. "
            + Message("Choose with {columns}.")
        )
    advice = Message(" If these are not right, try {separator} or {skip_rows}.")
    raise ValueError(
        f"No column holds numbers: {account(table, reasons)}."
        + (advice if table.origin.untyped else "")
    )


def _other_measurements(table: Table, free: list[int], axes: list[int]) -> list[int]:
    """Judge by the first rows, since these columns will most likely not be read."""
    others = [at for at in free if at not in axes and table.holds_numbers(at)]
    if not others:
        return []
    heads = [table.head(column) for column in range(len(table.names))]
    head = Table(pa.table(heads, schema=table.schema), table.origin, table.n_jobs)
    try:
        found = contents(head, others)
    except ValueError:  # An unclear decimal mark must not stop a run that has no use for it.
        return []
    return [at for at, each in zip(others, found, strict=True) if not each.reason]


def _are_sizes(table: Table, axes: list[int], others: list[int]) -> bool:
    """Whether x, y and z are never negative, and rise together with some other measurement."""
    if len(axes) < 3 or any((values < 0).any() for values in table.each_column(axes)):
        return False

    def ranks(columns: list[int]) -> list[np.ndarray]:
        samples = (each[:: 1 + len(each) // HEAD_ROWS] for each in table.each_column(columns))
        return [np.sort(sample).searchsorted(sample) for sample in samples]

    with np.errstate(invalid="ignore", divide="ignore"):
        if not np.corrcoef(own := ranks(axes)).min() > _SIZE_CORRELATION:
            return False
        return any(np.corrcoef(own[0], each)[0, 1] > _SIZE_CORRELATION for each in ranks(others))


def _asking_for(table: Table, columns: list[int]) -> str:
    if len(columns) > _MOST_SPELLED:
        return Message(", name the columns in {columns}.")
    return Message(", give {columns}.", columns=[table.names[column] for column in columns])


def _refuse_unread_positions(table: Table, free: list[int]) -> None:
    """Attributes must not stand in for positions that are written in a way that we do not know."""
    for column in free:
        if table.holds_numbers(column) or table.types[column] in ("date", "boolean"):
            continue
        sample = table.sample(column)[:20]
        test = _has_digit if names.holds_positions(table.names[column]) else _is_tuple
        if 2 * sum(bool(test(cell[:200])) for cell in sample) > len(sample):
            raise ValueError(
                f"Column {table.names[column]!r} seems to hold positions, but {sample[0][:40]!r} "
                "cannot be read as one. "
                + Message("Give each coordinate a column, or choose other columns with {columns}.")
            )


def account(table: Table, reasons: Mapping[int, str]) -> str:
    by_reason = defaultdict(list)
    for column, reason in reasons.items():
        by_reason[reason].append(table.names[column][:60])
    return "; ".join(f"{listing(found)} ({reason})" for reason, found in by_reason.items())
