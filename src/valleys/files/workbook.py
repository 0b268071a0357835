"""Tables in Excel workbooks."""

from collections.abc import Iterable
from datetime import date, datetime, time
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from valleys.files.cells import is_number
from valleys.files.layout import HEAD_ROWS, find_layout
from valleys.files.table import Reading, Table, listing
from valleys.files.text import load_cells, to_csv

# DuckDB's type for a column whose cells have only these types. The first that fits is taken.
_TYPES: dict[str, set[type]] = {
    "VARCHAR": {str},
    "BIGINT": {int},
    "DOUBLE": {int, float},
    "BOOLEAN": {bool},
    "DATE": {date},
    "TIMESTAMP": {date, datetime},
    "TIME": {time},
}


def read_workbook(path: Path, reading: Reading) -> Table:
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
    types = [_column_type(column) for column in zip(*body, strict=True)]
    table = load_cells(to_csv(body), ",", len(rows[0]), layout, reading, types)
    if several and reading.sheet is None:
        table.notes.insert(0, f"Read the sheet {sheet.name!r}. For another, give --sheet.")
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


def _column_type(column: Iterable[Any]) -> str | None:
    found = {type(cell) for cell in column if cell != ""}
    return next((name for name, allowed in _TYPES.items() if found <= allowed), None)
