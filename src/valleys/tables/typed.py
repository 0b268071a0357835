"""Giving types to the columns that are text only because their file had none."""

from collections.abc import Collection
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from valleys.tables import cells
from valleys.tables.numbers import read_numbers
from valleys.tables.table import MARK_KEY, Table


def with_types(table: Table, measures: Collection[int], has_nulls: bool = False) -> pa.Table:
    """Return the cells, with numbers for each column of text that loses nothing by it.

    So ``007`` stays text, and so does ``1.10`` unless the column is among ``measures``. With
    ``has_nulls``, a mark such as ``NA`` counts as an empty cell.
    """
    numeric = [column for column in sorted(table.origin.untyped) if table.holds_numbers(column)]
    arrow = table.arrow
    fields, columns = list(arrow.schema), arrow.columns
    typed = table.map(lambda column: _typed(table, column, column in measures, has_nulls), numeric)
    for column, (values, mark) in zip(numeric, typed, strict=True):
        fields[column] = pa.field(
            fields[column].name, values.type, metadata=mark and {MARK_KEY: mark}
        )
        columns[column] = values
    return pa.table(columns, schema=pa.schema(fields, arrow.schema.metadata))


def _typed(
    table: Table, column: int, is_measure: bool, has_nulls: bool
) -> tuple[pa.ChunkedArray, str | None]:
    """Return the column, and its decimal mark if it stays text."""
    text = given = table.stored(column)
    try:
        mark = table.mark(column)
    except ValueError:  # That is asked about if the column is used.
        return given, None
    if has_nulls and not _all(pc.ascii_is_decimal(pc.utf8_slice_codeunits(text, -1))):
        is_missing = pc.is_in(pc.ascii_lower(text), pa.array(sorted(cells.MISSING), text.type))
        text = pc.if_else(is_missing, None, text)
    if _all(pc.match_substring_regex(text, "^(0|-?[1-9][0-9]*)$")):
        with suppress(pa.ArrowInvalid):
            return text.cast(pa.int64()), None
    elif _all(pc.match_substring_regex(text, _plain(mark))):
        numbers = pa.chunked_array([pa.array(read_numbers(text, mark), from_pandas=True)])
        if is_measure:
            return numbers, None
        spelled = pc.replace_substring(numbers.cast(text.type), ".", mark)
        if _all(pc.equal(spelled, pc.replace_substring_regex(text, "[.,]0$", ""))):
            return numbers, None
    return given, mark


def _plain(mark: str) -> str:
    """A number with more than 15 whole digits may be an id, which a float would round."""
    return f"^-?(0|[1-9][0-9]{{0,14}})([{mark}][0-9]+)?([eE][-+]?[0-9]+)?$"


def _all(flags: pa.ChunkedArray) -> bool:
    return bool(pc.all(flags, min_count=0).as_py())
