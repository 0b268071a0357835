"""Tables in Excel workbooks."""

import zipfile
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from math import isfinite
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from valleys.files.header import HEAD_ROWS, find_layout, name_columns
from valleys.files.reading import Reading, check_size
from valleys.files.write import Output
from valleys.tables import types
from valleys.tables.cells import is_number
from valleys.tables.selection import Selection
from valleys.tables.table import MARK_KEY, Table
from valleys.tables.wording import Message, listing

# The most that a sheet holds.
SHEET_ROWS, SHEET_COLUMNS, CELL_CHARACTERS = 1_048_575, 16_384, 32_767

# Arrow's type for a column whose cells have only these types. The first that fits is taken.
_TYPES: dict[pa.DataType, set[type]] = {
    pa.string(): {str},
    pa.int64(): {int},
    pa.float64(): {int, float},
    pa.bool_(): {bool},
    pa.date32(): {date},
    pa.timestamp("us"): {date, datetime},
    pa.time64("us"): {time},
    pa.duration("us"): {timedelta},
}
_MIXED = b"valleys:mixed"
_STYLES = {date: "yyyy-mm-dd", datetime: "yyyy-mm-dd hh:mm:ss", time: "hh:mm:ss"}
_STYLES |= {timedelta: "[h]:mm:ss"}


def read_workbook(path: Path, reading: Reading) -> Table:
    check_size(_unzipped_size(path), "workbook", share=0.5)
    try:
        with (
            path.open("rb") as file,
            CalamineWorkbook.from_filelike(file) as workbook,
        ):
            sheet = _choose_sheet(workbook, reading.sheet)
            several = len(workbook.sheet_names) > 1
    except CalamineError as error:
        raise ValueError(
            f"The file cannot be read as a workbook: {error}. If it is a zip of tables, unpack it."
        ) from error

    rows = _cells(sheet)
    layout = find_layout([list(map(str, row)) for row in rows[:HEAD_ROWS]], reading)
    body = rows[layout.start :]
    while body and not any(cell != "" for cell in body[-1]):
        body.pop()
    found = [_as_column(cells) for cells in zip(*body, strict=True)]
    table = name_columns([each for _, each in found], layout, [field for field, _ in found])
    table.origin.untyped = {at for at, each in enumerate(table.schema) if each.metadata}
    if several and reading.sheet is None:
        note = Message("Read the sheet {}. For another, give {sheet}.", repr(sheet.name))
        table.origin.notes.insert(0, note)
    return table


def _choose_sheet(workbook: CalamineWorkbook, name: str | None) -> CalamineSheet:
    """Return the named sheet, or the first that is more than a cover or notes."""
    if name is not None:
        if name not in workbook.sheet_names:
            known = listing(workbook.sheet_names)
            raise ValueError(f"There is no sheet {name!r}. The sheets are: {known}.")
        return workbook.get_sheet_by_name(name, load_merged_cells=False)
    visible = [
        each for each in workbook.sheets_metadata if each.visible == SheetVisibleEnum.Visible
    ]
    sheets = [workbook.get_sheet_by_name(each.name, load_merged_cells=False) for each in visible]
    if not sheets:
        raise ValueError("The workbook has no visible sheet.")
    numbers = [
        sum(any(is_number(str(cell)) for cell in row) for row in _cells(sheet, 40))
        for sheet in sheets
    ]
    return next(
        each for each, count in zip(sheets, numbers, strict=True) if 2 * count >= max(numbers)
    )


def _cells(sheet: CalamineSheet, count: int | None = None) -> list[list[Any]]:
    rows = sheet.to_python(skip_empty_area=False, nrows=count, preserve_errors=True)
    return [[_plain(cell) for cell in row] for row in rows]


def _plain(cell: Any) -> Any:
    """Excel holds whole numbers as floats, and errors such as #N/A as objects."""
    if isinstance(cell, float):
        return int(cell) if cell.is_integer() and abs(cell) < 2**53 else cell
    return getattr(cell, "value", cell)


def _as_column(cells: Sequence[Any]) -> tuple[pa.Field, pa.ChunkedArray]:
    """Cells of several types are held as text, in which the true numbers have a decimal point."""
    found = {type(cell) for cell in cells if cell != ""}
    kind = next((kind for kind, allowed in _TYPES.items() if found <= allowed), None)
    field = pa.field("", kind or pa.string())
    if kind is None:
        cells = list(map(str, cells))
        field = field.with_metadata({MARK_KEY: "."} if float in found else {_MIXED: ""})
    elif found == {date, datetime}:
        cells = [datetime.combine(each, time()) if type(each) is date else each for each in cells]
    return field, pa.chunked_array([[None if each == "" else each for each in cells]], field.type)


def _unzipped_size(path: Path) -> int:
    try:
        with zipfile.ZipFile(path) as archive:
            return sum(member.file_size for member in archive.infolist())
    except zipfile.BadZipFile:  # An .xls file, or damage that the reader will name.
        return path.stat().st_size


def check_workbook(table: Table, points: Selection) -> None:
    texts = (at for at, kind in enumerate(table.types) if kind not in ("number", "date", "boolean"))
    if (
        len(table) > SHEET_ROWS
        or len(table.names) + 5 > SHEET_COLUMNS
        or any(
            (pc.max(pc.utf8_length(table.strings(at))).as_py() or 0) > CELL_CHARACTERS
            for at in texts
        )
    ):
        raise ValueError(
            f"A sheet holds at most {SHEET_ROWS:,} rows, {SHEET_COLUMNS:,} columns and "
            f"{CELL_CHARACTERS:,} characters in a cell. Write CSV or Parquet."
        )


def write_workbook(path: Path, output: Output) -> None:
    import xlsxwriter

    # Closing is what packs the file, so after an error or Ctrl-C it is left out.
    workbook = xlsxwriter.Workbook(path, {"constant_memory": True, "tmpdir": path.parent})
    sheet, table = workbook.add_worksheet(), output.table
    sheet.freeze_panes(1, 0)
    styles = {kind: workbook.add_format({"num_format": each}) for kind, each in _STYLES.items()}
    for at, name in enumerate([*table.header, *output.results.column_names]):
        _write_string(sheet, 0, at, name)
    parts = (batch for part in output.typed_parts() for batch in part.to_batches(10_000))
    rows = (
        row
        for batch in parts
        for row in zip(*map(_values, batch.columns, batch.schema), strict=True)
    )
    mixed = {
        at for at in table.origin.untyped if _loses_nothing(table, at, at in output.points.indices)
    }
    for row, cells in enumerate(rows, start=1):
        for at, cell in enumerate(cells):
            if cell is None:
                continue
            if isinstance(cell, bool):
                sheet.write_boolean(row, at, cell)
            elif type(cell) in styles and getattr(cell, "year", 1900) >= 1900:
                sheet.write_datetime(row, at, cell, styles[type(cell)])
            elif (at in mixed or not isinstance(cell, str)) and _fits_a_cell(cell):
                sheet.write_number(row, at, float(cell))
            else:
                _write_string(sheet, row, at, str(cell))
    try:
        workbook.close()
    except xlsxwriter.exceptions.FileCreateError as error:
        raise error.args[0] from None


def _loses_nothing(table: Table, column: int, is_measure: bool) -> bool:
    """Whether a column of text is numbers that lose nothing as such, among some words."""
    try:
        if not table.holds_numbers(column) or table.mark(column) != ".":
            return False
    except ValueError:  # Its points may be for thousands.
        return False
    cells = filter(_fits_a_cell, table.text(column))
    return is_measure or all(repr(float(cell)) in (cell, f"{cell}.0") for cell in cells)


def _values(column: pa.Array, field: pa.Field) -> list[Any]:
    """Return the cells as values that a sheet has, and else as text."""
    cells, kind = types.without_decimals(types.plain(pa.chunked_array([column]))), field.type
    if kind == pa.float32():  # By way of its text, 0.1 does not become 0.100000001.
        cells = cells.cast(pa.string()).cast(pa.float64())
    elif pa.types.is_timestamp(kind) and kind.tz is None:
        cells = cells.cast(pa.timestamp("us"), safe=False)
    elif pa.types.is_duration(kind):
        cells = cells.cast(pa.duration("us"), safe=False)
    elif types.type_of(field) not in ("number", "boolean") and kind not in _TYPES:
        cells = types.as_text(cells, field)
    return list(cells.to_pylist())


def _write_string(sheet: Any, row: int, column: int, text: str) -> None:
    """Unlike ``write``, never make a formula or a link."""
    if text.startswith("<r>"):
        # XlsxWriter takes such a string for its own markup, unless it comes in three pieces.
        sheet.write_rich_string(row, column, text[0], text[1], text[2:])
    else:
        sheet.write_string(row, column, text)


def _fits_a_cell(cell: Any) -> bool:
    """Whether the cell is a finite number, and not an id of more digits than Excel keeps."""
    try:
        number = float(cell)
    except (TypeError, ValueError):
        return False
    return abs(number) < 1e15 or (isfinite(number) and not str(cell).lstrip("-").isdecimal())
