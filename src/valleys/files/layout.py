"""Where a table begins among the first rows of a text file or a sheet, and what its header is."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from valleys.files import names
from valleys.files.cells import is_number, is_word, tally
from valleys.files.table import Reading, counted

HEAD_ROWS = 200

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

    def is_header(row: Row) -> bool:
        above = [row[at] for at in numeric] or row
        worded = 2 * sum(map(is_word, above)) > len(above) or bool(names.places(row))
        return worded or _counts_columns(row, numeric, columns)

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
        partial = (at for at in top if _fill(rows[at]) > 1 and any(map(is_number, rows[at])))
        first = next((at for at in partial if not _is_comment(rows[at])), first_data)
        first = first if first in rows else min(rows)

    skipped = sum(at < first for at in rows)
    notes = [f"Skipped {counted(skipped, 'row')} above the table."] if skipped else []
    if first in headers if reading.header is None else reading.header:
        return Layout(head[first], first + 1, notes)
    return Layout(None, first, notes)


def _fill(row: Row) -> int:
    return len(row) - [*map(str.strip, row)].count("")


def _is_comment(row: Row) -> bool:
    return row[0].startswith(("# ", "##"))


def _counts_columns(row: Row, numeric: list[int], columns: Sequence[Row]) -> bool:
    """Whether the row names columns by evenly rising whole numbers: 0, 1, 2 or years."""
    counting = [at for at in numeric if row[at].strip().isdecimal()]
    if len(counting) < max(2, len(numeric) - 1):
        return False
    values = [int(row[at]) for at in counting]
    steps = {after - before for before, after in pairwise(values)}
    if len(steps) > 1 or min(steps) < 1:
        return False
    years = all(1900 <= value <= 2100 for value in values)
    beneath = [cell.strip() for at in counting for cell in columns[at] if is_number(cell)]
    if years:
        return not all(cell.isdecimal() and 1800 <= int(cell) <= 2200 for cell in beneath)
    if len(values) >= 10 and values[:2] == [0, 1]:  # As pandas heads a table of pixels or counts.
        return True
    # Among whole numbers, or with only two columns, such a row is as likely to be a point.
    whole = sum(cell.lstrip("-").isdecimal() for cell in beneath)
    return (len(values) > 2 or values == [0, 1]) and (10 * whole < len(beneath) or not row[0])
