"""Flags and categories: telling them from measurements, and reading them for Gower's distance."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from valleys.runtime.arrays import Floats
from valleys.space.categories import Levels, codes_of, levels_of
from valleys.tables import cells
from valleys.tables.dates import read_dates
from valleys.tables.kinds import Content, contents
from valleys.tables.table import Table

_FEWEST_ROWS = 30  # In fewer, a measurement may well have only two or three values.
_MISSING = pa.array(sorted(cells.MISSING - {"none"}))  # Among categories, "none" is an answer.


class Mixed(NamedTuple):
    """Columns as numbers, the levels of those that are none, and which have no order."""

    values: Floats
    levels: tuple[Levels, ...]
    categorical: tuple[int, ...]


def is_category(table: Table, column: int, content: Content) -> bool:
    """Whether the cells are words or flags that repeat. Numbers with many slips are not."""
    is_worded = content.kind == "category" and not table.holds_numbers(column)
    return is_worded and content.reason != "mostly words"


def has_one_level(table: Table, column: int) -> bool:
    return len({*table.sample(column)}) < 2 and len(levels_of(_words(table, column))) < 2


def count_steps(values: Floats) -> int | None:
    """How far a column spans: 0 for a constant, 1 for a flag, 2 for a code such as 1, 2 or 3.

    It is None for any other.
    """
    for part in values[:100], values:  # The first rows settle most columns.
        span = np.fmax.reduce(part) - np.fmin.reduce(part)
        if span > 2 or (span > 0 and (len(values) < _FEWEST_ROWS or (part % 1 > 0).any())):
            return None
    return int(np.nan_to_num(span))


def read_mixed(table: Table, columns: list[int], levels: Sequence[Levels] = ()) -> Mixed:
    """Read the columns, with the ``levels`` of an earlier fit if there was one."""
    if levels and len(levels) != len(columns):
        raise ValueError(f"The result has {len(levels)} columns, and the table {len(columns)}.")
    found: list[Levels] = []
    parts, categorical = [], []
    for at, (column, content) in enumerate(zip(columns, contents(table, columns), strict=True)):
        if content.kind in ("vector", "geometry"):
            name = table.names[column]
            raise ValueError(f"Column {name!r} holds {content.reason}, which gower cannot compare.")
        if levels[at] is None if levels else table.holds_numbers(column) or content.kind == "date":
            parts.append(_numbers(table, column, content))
            found.append(None)
            is_code = content.kind == "category" and content.reason != "years"
            is_nominal = is_code or count_steps(parts[-1]) == 1
        else:
            words = _words(table, column)
            # Those that an earlier fit lacked come last, so that the others keep their codes.
            known = (levels[at] if levels else None) or ()
            found.append(tuple(dict.fromkeys([*known, *levels_of(words)])))
            parts.append(codes_of(words, found[-1] or ()))
            is_nominal = not getattr(words.type, "ordered", False)
        categorical += [at] * is_nominal
    return Mixed(np.stack(parts, dtype=float).T, tuple(found), tuple(categorical))


def _numbers(table: Table, column: int, content: Content) -> Floats:
    if table.holds_numbers(column) or table.types[column] == "boolean" or not table.sample(column):
        return table.column(column)
    if content.kind != "date" or (seconds := read_dates(table, column)) is None:
        raise ValueError(
            f"Column {table.names[column]!r} holds words, but in the fit held numbers."
        )
    return seconds


def _words(table: Table, column: int) -> pa.ChunkedArray:
    """The cells, spelled alike from a file and from a frame, with null for no value."""
    if getattr((stored := table.stored(column)).type, "ordered", False):
        return stored
    text = pc.utf8_trim_whitespace(table.strings(column))
    lower = pc.utf8_lower(text)
    text = pc.if_else(pc.is_in(lower, pa.array(["true", "false"])), lower, text)
    return pc.if_else(pc.is_in(lower, _MISSING), pa.scalar(None, text.type), text)
