"""What a page holds of the input's rows: cells to show, and columns to describe clusters by."""

from collections.abc import Container, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from valleys.explain.describe import VECTOR_COLUMNS, given_table, vector_columns
from valleys.pipeline.ordering import FittedOrdering
from valleys.runtime.arrays import Flags
from valleys.tables.frames import as_table
from valleys.tables.kinds import Kind, contents
from valleys.tables.table import Table
from valleys.tables.wording import listing

ROW_LIMIT = 5_000_000  # Such a page takes about 100 MB.
# Unasked, a page takes no more than this of a table.
MOST_ROWS, MOST_COLUMNS, MOST_CELLS = 100_000, 20, 2_000_000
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
    described: Table | None = None  # All rows of the input, by which to describe the clusters.
    hidden: Container[int] = ()  # The columns of that which the page must not tell of.
    unsearched: str = ""  # What a search cannot find.
    first: int = 0  # The first row's number: Python counts from 0, and the command from 1.

    @property
    def hidden_names(self) -> set[str]:
        names = self.described.names if self.described else []
        return {name for at, name in enumerate(names) if at in self.hidden}


def check_row_count(count: int) -> None:
    if count > ROW_LIMIT:
        raise ValueError(
            f"A page holds at most {ROW_LIMIT:,} rows, and this has {count:,}. Explore a sample, "
            "or draw a figure, which has no limit."
        )


def file_rows(table: Table, kept: Flags, chosen: Sequence[int] | None) -> Rows:
    """Take the chosen columns, or else the most telling."""
    check_row_count(len(table))
    useful, hidden = _useful_kinds(table), set()
    if chosen is None:
        # The measurements of a long table would make its page several times as large.
        wanted = {
            at: kind for at, kind in useful.items() if kind != "number" or len(table) <= MOST_ROWS
        }
        held = _most_telling(wanted, min(MOST_COLUMNS, MOST_CELLS // len(table)))
    else:
        held, hidden = _kinds(table, chosen), {*range(len(table.names))} - {*chosen}
    taken = _taken(table, kept, useful, held, "--hover puts other columns into the page.")
    return taken._replace(hidden=hidden, first=1)


def python_rows(ordering: FittedOrdering, kept: Flags, rows: Any) -> Rows:
    """Take the user's columns, or else the points' own."""
    check_row_count(len(kept))
    if rows is None:
        return _own_rows(ordering, kept)
    is_column = isinstance(rows, list | tuple | np.ndarray) and np.ndim(rows[:1]) == 1
    table = as_table({"text": rows} if is_column else rows)
    if len(table) != len(kept):
        raise ValueError(f"rows has {len(table):,} rows, and the result {len(kept):,}.")
    useful = _useful_kinds(table)
    held = _most_telling(useful, max(MOST_COLUMNS, MOST_CELLS // len(table)))
    taken = _taken(
        table, kept, useful, held, "With fewer columns in rows=, the page holds them all."
    )
    return taken._replace(cells=[*_index(rows), *taken.cells])


def _taken(
    table: Table, kept: Flags, useful: dict[int, Kind], held: dict[int, Kind], advice: str
) -> Rows:
    """Hold some columns, and describe by all as ``cluster`` does."""
    cells, notes = _cells(table, held), []
    if useful.keys() - held.keys():
        notes.append(f"Only {listing([each.name for each in cells])} can be searched. {advice}")
    if cut := [each.name for each in cells if not each.whole]:
        notes.append(
            f"Of {listing(cut)}, only the first {MOST_CHARACTERS} characters are searched."
        )
    is_bare = table.origin.is_matrix and vector_columns(table)
    return Rows(kept, cells, None if is_bare else table, unsearched=" ".join(notes))


def _own_rows(ordering: FittedOrdering, kept: Flags) -> Rows:
    """Two nameless coordinates say no more than the picture does."""
    points, metric = ordering.given.points, ordering.given.metric.name
    if not isinstance(points, np.ndarray) or points.shape[1] >= VECTOR_COLUMNS:
        return Rows(kept)
    if points.shape[1] <= 2 and not ordering.axes and metric not in ("earth", "sky"):
        return Rows(kept)
    table = given_table(ordering.given, ordering.selection, kept)
    if len(points) > MOST_ROWS or points.shape[1] <= 2:
        return Rows(kept, described=table)
    # A gap is NaN among the points, and an empty cell in the page.
    columns = [pa.array(each.to_numpy(), from_pandas=True) for each in table.arrow.columns]
    kinds: dict[int, Kind] = {
        at: "number" if table.holds_numbers(at) else "category" for at in range(len(columns))
    }
    return Rows(kept, _cells(Table(pa.table(columns, table.names)), kinds), table)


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
    alone = sorted({*range(len(table.names))} - vector_columns(table))
    return {at: kind for at, kind in _kinds(table, alone).items() if kind in TELLING}


def _most_telling(kinds: dict[int, Kind], count: int) -> dict[int, Kind]:
    """Take the key, and as many other columns as the page has room for."""
    keys = [at for at, kind in kinds.items() if kind == "id"][:1]
    best = sorted(kinds, key=lambda at: (at not in keys, TELLING.index(kinds[at])))
    return {at: kinds[at] for at in sorted(best[: max(count, len(keys))])}


def _cells(table: Table, kinds: dict[int, Kind]) -> list[Column]:
    columns = []
    for at, kind in kinds.items():
        texts = table.strings(at).fill_null("")
        short = pc.utf8_slice_codeunits(texts, 0, MOST_CHARACTERS)
        is_whole = texts.nbytes <= WHOLE_BYTES or short.equals(texts)
        values = (texts if is_whole else short).to_pylist()
        columns.append(Column(table.names[at], values, kind, is_whole))
    return columns
