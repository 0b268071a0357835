"""Where a table begins among the first rows of a text file or a sheet, and what its header is."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from valleys.files.reading import Reading
from valleys.tables import names
from valleys.tables.cells import is_number, is_word, tally
from valleys.tables.numbers import read_numbers
from valleys.tables.table import Origin, Table
from valleys.tables.wording import Message, counted

HEAD_ROWS = 200
_UNLIKELY = 0.02

Row = Sequence[str]


class Layout(NamedTuple):
    """The header, if there is one, and the position of the first row below it."""

    header: Row | None
    start: int
    notes: list[str]


def find_layout(head: Sequence[Row], reading: Reading) -> Layout:
    """Tell titles and the header from the data by the words that stand above columns of numbers."""
    rows = {at: row for at, row in enumerate(head) if at >= (reading.skip_rows or 0) and _fill(row)}
    if not rows:
        raise ValueError("The file has no rows.")
    width = max(map(len, rows.values()))
    rows = {at: [*row, *[""] * (width - len(row))] for at, row in rows.items()}
    body = list(rows.values())[len(rows) // 2 :]
    columns = list(zip(*body, strict=True))
    numeric = [at for at, column in enumerate(columns) if tally(column).is_numeric]
    usual_fill = sorted(map(_fill, body))[len(body) // 2]

    # Only the first row of numbers can be a header of numbers.
    full = (
        row for row in rows.values() if 2 * sum(is_number(row[at]) for at in numeric) > len(numeric)
    )
    first_full = next(full, None)
    later = list(full)
    has_scale = first_full is not None and (
        _is_scale(first_full, numeric, later) or _names_the_rows(first_full, later)
    )

    def is_header(row: Row) -> bool:
        above = [row[at] for at in numeric] or row
        worded = 2 * sum(map(is_word, above)) > len(above) or bool(names.places(row))
        return worded or (has_scale and row is first_full)

    def header_rank(at: int) -> tuple[int, ...]:
        row, fill = rows[at], _fill(rows[at])
        fits, follows_a_gap = fill == sum(map(any, columns)), at > 0 and at - 1 not in rows
        return bool(names.places(row)), fits, fill, not _is_comment(row), follows_a_gap

    def is_data(row: Row) -> bool:
        has_numbers = 2 * sum(is_number(row[at]) for at in numeric) > len(numeric)
        return has_numbers and 2 * _fill(row) > usual_fill and not is_header(row)

    first_data = next((at for at, row in rows.items() if is_data(row)), len(head))
    top = [at for at in rows if at < first_data]
    headers = [at for at in top if is_header(rows[at]) and 2 * _fill(rows[at]) >= usual_fill]
    if reading.skip_rows is not None:
        first = min(rows)
    elif headers and reading.header is not False:
        # The first of equals, since a row of units may follow the names.
        first = max(headers, key=header_rank)
    else:
        regular = _after_preamble(head, [at for at in rows if is_data(rows[at])], numeric)
        partial = (at for at in top if _fill(rows[at]) > 1 and any(map(is_number, rows[at])))
        first = regular or next((at for at in partial if not _is_comment(rows[at])), first_data)
        first = first if first in rows else min(rows)

    skipped = sum(at < first for at in rows)
    notes = [f"Skipped {counted(skipped, 'row')} above the table."] if skipped else []
    if first in headers if reading.header is None else reading.header:
        if reading.header is None and not any(map(is_word, rows[first])):
            notes.append(
                Message(
                    "Took the first row for names. If it is a point, give {header}.", header=False
                )
            )
        return Layout(head[first], first + 1, notes)
    return Layout(None, first, notes)


def name_columns(
    columns: list[pa.ChunkedArray], layout: Layout, fields: Sequence[pa.Field] = ()
) -> Table:
    """Make the table. A column with no name and no cells is a margin, or a last separator."""
    header = [*(layout.header or []), *[""] * len(columns)]
    kept = [
        at for at, each in enumerate(columns) if each.null_count < len(each) or header[at].strip()
    ]
    named = [
        header[old] if layout.header else names.default_name(new) for new, old in enumerate(kept)
    ]
    fields = fields or [pa.field("", each.type) for each in columns]
    schema = pa.schema(map(pa.Field.with_name, [fields[at] for at in kept], named))
    return Table(pa.table([columns[at] for at in kept], schema=schema), Origin(list(layout.notes)))


def _after_preamble(head: Sequence[Row], data: list[int], numeric: list[int]) -> int | None:
    """Pass over numbers that stand among the titles, as in a GPS track, and return the next row.

    Their line has another length than all below. It has words where those have numbers, or a
    lone cell follows it.
    """
    usual = len(head[data[-1]]) if data else 0
    odd = [at for at in data if len(head[at]) != usual]
    if not odd or odd != data[: len(odd)] or 3 * len(odd) > len(data):
        return None
    last, start = head[odd[-1]], data[len(odd)]
    has_words = any(is_word(last[at]) for at in numeric if at < len(last))
    return start if has_words or any(len(row) == 1 for row in head[odd[-1] + 1 : start]) else None


def _fill(row: Row) -> int:
    return len(row) - [*map(str.strip, row)].count("")


def _is_comment(row: Row) -> bool:
    return row[0].startswith(("# ", "##"))


def _is_scale(row: Row, numeric: list[int], below: list[Row]) -> bool:
    """Whether a row of numbers names the columns, as do 0, 1, 2, years or wavelengths.

    It must run one way, and be unlike the rows below it.
    """
    filled = [at for at in numeric if is_number(row[at])]
    if len(filled) < max(2, len(numeric) - 1):
        return False
    [first] = _values([row], filled)
    steps = np.diff(first)
    if not ((steps > 0).all() or ((steps < 0).all() and len(first) > 3)):
        return False
    is_numbered = [row[at].strip() for at in filled] == list(map(str, range(len(filled))))
    if not below:
        return is_numbered
    rest = _values(below, filled)
    if is_numbered and len(first) < 6 and _chance(first, rest) < _UNLIKELY:  # As pandas has it.
        return True
    is_even = np.allclose(steps, steps[0], rtol=0.05)
    if is_even and len(first) >= 6:
        return not np.allclose(np.diff(rest[0]), steps[0], rtol=0.05)
    if len(first) >= 10 and not (np.diff(rest) * steps[0] > 0).mean() > 0.8:
        return True  # No chance puts so many in order, where the other rows are in none.
    # A word or a gap above the rows' numbers or names is the corner of a header.
    has_corner = not is_number(row[0]) and (not row[0].strip() or 0 in numeric)
    is_whole, whole_below = not (first % 1).any(), np.mean(rest % 1 == 0)
    is_count = is_whole and is_even and (len(first) > 2 or first[0] == 0 or first[0] >= 1900)
    if is_count and (whole_below < 0.1 or not row[0].strip()):
        return True
    low, high = np.fmin.reduce(rest), np.fmax.reduce(rest)
    is_far = np.maximum(low - first, first - high) > high - low
    if is_whole and first.min() >= 1900 and first.max() <= 2100:
        return bool(is_far.mean() > 0.7)
    is_unlike = has_corner or (is_whole and whole_below < 0.1) or len(first) > 3
    return is_unlike and len(below) >= 5 and bool(is_far.mean() > 0.7)


def _chance(first: np.ndarray, rest: np.ndarray) -> float:
    """How likely a row is to be data, by how often its values recur or start a sorted column."""
    steps = np.diff(rest, axis=0, prepend=first[None])
    is_sorted = (steps >= 0).all(axis=0) & (steps[0] <= steps[1:].max(axis=0, initial=0))
    shares = ((rest == first).sum(axis=0) + 1) / (len(rest) + 1)
    return float(np.where(is_sorted, 1, shares).prod())


def _names_the_rows(row: Row, below: list[Row]) -> bool:
    """Whether a row repeats the first column, as above a matrix, after a corner or with none."""
    if is_number(row[0]) and row[-1].strip():
        return False
    names, firsts = row[:-1] if is_number(row[0]) else row[1:], [each[0] for each in below]
    return len(firsts) > 2 and list(names[: len(firsts)]) == firsts


def _values(rows: Sequence[Row], columns: list[int]) -> np.ndarray:
    cells = pa.chunked_array([[row[at] for row in rows for at in columns]], pa.string())
    return read_numbers(cells, ".").reshape(len(rows), -1)
