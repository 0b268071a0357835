"""What a page holds of the input's rows: cells to show, and columns to describe clusters by."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from valleys.pipeline.ordering import FittedOrdering
from valleys.plot.plane import column_names
from valleys.runtime.arrays import Flags
from valleys.tables.frames import as_table
from valleys.tables.kinds import Kind, contents
from valleys.tables.selection import spread
from valleys.tables.table import Matrix, Table

ROW_LIMIT = 5_000_000  # Such a page takes about 100 MB.
# Unasked, a page takes no more than this of a table.
MOST_ROWS = 100_000
MOST_COLUMNS = 20
# The cells of a column with more bytes are cut to this many characters.
WHOLE_BYTES, MOST_CHARACTERS = 20_000_000, 200
# The kinds of column that a page takes unasked. The first say most about a row.
TELLING: list[Kind] = ["text", "category", "date", "id", "number", "other"]


class Column(NamedTuple):
    name: str
    values: list[str]  # One for each row of the input.
    kind: Kind
    whole: bool


class Rows(NamedTuple):
    kept: Flags  # Which rows of the input were clustered.
    cells: Sequence[Column] = ()
    described: Table | None = None  # The clustered rows, in the columns to describe them by.
    first: int = 0  # The first row's number: Python counts from 0, and the command from 1.


def check_row_count(count: int) -> None:
    if count > ROW_LIMIT:
        raise ValueError(
            f"A page holds at most {ROW_LIMIT:,} rows, and this has {count:,}. Explore a sample, "
            "or draw a figure, which has no limit."
        )


def file_rows(table: Table, kept: Flags, chosen: Sequence[int] | None) -> Rows:
    """Take the chosen columns, or else the most telling, or of a long table its key."""
    check_row_count(len(table))
    if chosen is not None:
        kinds = _kinds(table, chosen)
        return Rows(kept, _cells(table, kinds), _described(table, kinds, kept), first=1)
    kinds = _useful_kinds(table)
    held = _most_telling(kinds, MOST_COLUMNS)
    if len(table) > MOST_ROWS:
        held = dict([(at, kind) for at, kind in kinds.items() if kind == "id"][:1])
    return Rows(kept, _cells(table, held), _described(table, kinds, kept), first=1)


def python_rows(ordering: FittedOrdering, kept: Flags, rows: Any) -> Rows:
    """Take the user's columns, or else the points' own if the picture's two are not all."""
    check_row_count(len(kept))
    if rows is None:
        return _own_rows(ordering, kept)
    is_column = isinstance(rows, list | tuple | np.ndarray) and np.ndim(rows[:1]) == 1
    table = as_table({"text": rows} if is_column else rows)
    if len(table) != len(kept):
        raise ValueError(f"rows has {len(table):,} rows, and the result {len(kept):,}.")
    kinds = _useful_kinds(table)
    held = _most_telling(kinds, max(MOST_COLUMNS, MOST_COLUMNS * MOST_ROWS // len(table)))
    return Rows(kept, [*_index(rows), *_cells(table, held)], _described(table, kinds, kept))


def _own_rows(ordering: FittedOrdering, kept: Flags) -> Rows:
    points = ordering.given.points
    is_small = isinstance(points, np.ndarray) and len(points) <= MOST_ROWS
    if not is_small or not 2 < points.shape[1] <= MOST_COLUMNS:
        return Rows(kept)
    names, points = column_names(points, ordering.axes), ordering.in_own_units(points)
    padded = spread(points.astype(np.result_type(points, np.float32)), kept, np.nan)
    table = Table(pa.table([pa.array(column, from_pandas=True) for column in padded.T], names))
    cells = _cells(table, dict.fromkeys(range(len(names)), "number"))
    return Rows(kept, cells, Matrix(padded[kept], names))


def _index(rows: Any) -> list[Column]:
    """A pandas index is the frame's key, unless it only counts the rows."""
    if not hasattr(rows, "iloc") or np.array_equal(rows.index, np.arange(len(rows))):
        return []
    levels = enumerate(rows.index.names)
    table = as_table({name or "index": rows.index.get_level_values(at) for at, name in levels})
    return _cells(table, dict.fromkeys(range(len(table.names)), "id"))


def _kinds(table: Table, columns: Sequence[int]) -> dict[int, Kind]:
    def kind(column: int) -> Kind:
        try:
            return contents(table, [column])[0].kind
        except ValueError:  # Cells such as 1,234 can be shown without knowing what they mean.
            return "other"

    return {column: kind(column) for column in columns}


def _useful_kinds(table: Table) -> dict[int, Kind]:
    """Leave out geometry and vectors, also those that are spread over numbered columns."""
    stems = [name.rstrip("0123456789") for name in table.names]
    counts = Counter(stems)
    alone = [at for at, stem in enumerate(stems) if counts[stem] <= MOST_COLUMNS]
    alone += [at for at in range(len(stems)) if not table.holds_numbers(at)]
    return {at: kind for at, kind in _kinds(table, sorted({*alone})).items() if kind in TELLING}


def _most_telling(kinds: dict[int, Kind], count: int) -> dict[int, Kind]:
    keys = [at for at, kind in kinds.items() if kind == "id"][:1]
    best = sorted(kinds, key=lambda at: (at not in keys, TELLING.index(kinds[at])))[:count]
    return {at: kinds[at] for at in sorted(best)}


def _cells(table: Table, kinds: dict[int, Kind]) -> list[Column]:
    columns = []
    for at, kind in kinds.items():
        texts = table.strings(at).fill_null("")
        short = pc.utf8_slice_codeunits(texts, 0, MOST_CHARACTERS)
        is_whole = texts.nbytes <= WHOLE_BYTES or short.equals(texts)
        values = (texts if is_whole else short).to_pylist()
        columns.append(Column(table.names[at], values, kind, is_whole))
    return columns


def _described(table: Table, kinds: dict[int, Kind], kept: Flags) -> Table | None:
    columns = [at for at, kind in kinds.items() if kind not in ("id", "other")]
    if not columns:
        return None
    fields = [table.schema.field(at).with_name(table.names[at]) for at in columns]
    cells = pa.table([table.stored(at) for at in columns], schema=pa.schema(fields))
    origin = replace(table.origin, untyped=set(), geometry=None)
    return Table(cells if kept.all() else cells.filter(kept), origin, table.n_jobs)
