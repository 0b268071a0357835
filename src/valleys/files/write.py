"""Writing a table back, with results in new columns."""

import csv
import gzip
import io
import json
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import date, time
from itertools import count
from math import isfinite
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
import numpy as np
from numpy.typing import NDArray

from valleys.files.output import whole_file
from valleys.files.points import Points
from valleys.files.table import NUMBER_TYPES, Table

# The most that a sheet holds.
SHEET_ROWS, SHEET_COLUMNS, CELL_CHARACTERS = 1_048_575, 16_384, 32_767

_PLAIN = r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?"
_ROWS = "cells POSITIONAL JOIN results"


class Output(NamedTuple):
    """A table with the results that were registered beside it."""

    table: Table
    points: Points
    new_names: list[str]
    new_columns: list[str]  # As SQL.


def check_format(path: Path, table: Table | None = None, points: Points | None = None) -> None:
    """Refuse an unknown extension and, once it is read, a table that the format cannot hold."""
    writer = _writer(path)
    if table is None or points is None:
        return
    if writer is _write_geojson and points.metric != "earth":
        raise ValueError(
            "GeoJSON needs places: give --columns LATITUDE,LONGITUDE --metric earth, or write CSV."
        )
    if writer is _write_xlsx:
        lengths = "max(length(COLUMNS(*)::VARCHAR))"
        if (
            len(table) > SHEET_ROWS
            or len(table.names) + 5 > SHEET_COLUMNS
            or any(
                (length or 0) > CELL_CHARACTERS
                for length in table.connection.sql(f"SELECT {lengths} FROM cells").fetchall()[0]
            )
        ):
            raise ValueError(
                f"A sheet holds at most {SHEET_ROWS:,} rows, {SHEET_COLUMNS:,} columns and "
                f"{CELL_CHARACTERS:,} characters in a cell. Write CSV or Parquet."
            )


def write_table(
    path: Path, table: Table, points: Points, results: Mapping[str, NDArray[Any]]
) -> None:
    """Write every row of the table. ``results`` has a value for each point; other rows get none."""
    check_format(path, table, points)
    arrays = {f"r{at}": _by_row(points, values) for at, values in enumerate(results.values())}
    table.connection.register("results", {"kept": points.kept, **arrays})
    columns = [f"CASE WHEN kept THEN r{at} END" for at in range(len(results))]
    with whole_file(path) as draft:
        _writer(path)(draft, Output(table, points, new_names(table, list(results)), columns))


def new_names(table: Table, wanted: Sequence[str]) -> list[str]:
    """Return the names under which results are written: cluster_2 if cluster is taken."""
    return _distinct([*table.names, *wanted])[len(table.names) :]


def _by_row(points: Points, values: NDArray[Any]) -> NDArray[Any]:
    """Spread the points' values over the table's rows, with 0 for the other rows."""
    kind = np.int64 if values.dtype.kind == "i" else float
    if len(values) == len(points.kept):
        return np.ascontiguousarray(values, kind)
    spread = np.zeros(len(points.kept), kind)
    spread[points.kept] = values
    return spread


def _writer(path: Path) -> Callable[[Path, Output], None]:
    for ending, writer in _WRITERS.items():
        if path.name.lower().endswith(ending):
            return writer
    raise ValueError(f"Cannot tell the format of {path}. End it in {', '.join(_WRITERS)}.")


def _write_text(path: Path, output: Output) -> None:
    separator = "\t" if path.name.lower().endswith(".tsv") else ","
    # DuckDB would rename empty and repeated names, so the header is written as a prefix.
    header = io.StringIO()
    names = [*output.table.header, *output.new_names]
    csv.writer(header, delimiter=separator, lineterminator="\n").writerow(names)
    output.table.connection.execute(
        f"COPY (SELECT cells.*, {', '.join(output.new_columns)} FROM {_ROWS}) TO $path (FORMAT csv,"
        " HEADER false, PREFIX $header, SUFFIX '\n', SEPARATOR $separator)",
        {"path": str(path), "header": header.getvalue(), "separator": separator},
    )


def _write_gzipped(path: Path, output: Output) -> None:
    """On tables, zlib's quickest level packs as well as DuckDB does, and eight times as fast."""
    _write_text(plain := path.with_suffix(""), output)
    with plain.open("rb") as source, gzip.GzipFile(path, "wb", compresslevel=1, mtime=0) as target:
        shutil.copyfileobj(source, target)


def _write_parquet(path: Path, output: Output) -> None:
    names = _distinct([*output.table.names, *output.new_names])
    quoted = ('"' + name.replace('"', '""') + '"' for name in names)
    columns = [*_typed_columns(output), *output.new_columns]
    chosen = ", ".join(f"{column} AS {name}" for column, name in zip(columns, quoted, strict=True))
    output.table.connection.sql(f"SELECT {chosen} FROM {_ROWS}").write_parquet(str(path))


def _write_xlsx(path: Path, output: Output) -> None:
    import xlsxwriter

    numeric = _number_types(output, allow_words=True)
    simple = NUMBER_TYPES | {"boolean", "date", "timestamp", "timestamp_ns", "time"}
    # By way of its text, a float32 of 0.1 does not become 0.100000001.
    casts = dict.fromkeys(simple, "") | {"float": "::VARCHAR::DOUBLE"}
    columns = [f"c{at}{casts.get(kind, '::VARCHAR')}" for at, kind in enumerate(output.table.types)]
    with xlsxwriter.Workbook(path, {"constant_memory": True, "tmpdir": path.parent}) as workbook:
        sheet = workbook.add_worksheet()
        sheet.freeze_panes(1, 0)
        formats = {"date": "yyyy-mm-dd", "datetime": "yyyy-mm-dd hh:mm:ss", "time": "hh:mm:ss"}
        styles = {kind: workbook.add_format({"num_format": each}) for kind, each in formats.items()}
        for at, name in enumerate([*output.table.header, *output.new_names]):
            _write_string(sheet, 0, at, name)
        query = f"SELECT {', '.join(columns + output.new_columns)} FROM {_ROWS}"
        for row, cells in enumerate(_each_row(output.table.connection.execute(query)), start=1):
            for at, cell in enumerate(cells):
                if cell is None:
                    continue
                if isinstance(cell, bool):
                    sheet.write_boolean(row, at, cell)
                elif isinstance(cell, date | time) and getattr(cell, "year", 1900) >= 1900:
                    sheet.write_datetime(row, at, cell, styles[type(cell).__name__])
                elif (at in numeric or not isinstance(cell, str)) and _fits_a_cell(cell):
                    sheet.write_number(row, at, float(cell))
                else:
                    _write_string(sheet, row, at, str(cell))


def _write_string(sheet: Any, row: int, column: int, text: str) -> None:
    """Unlike ``write``, never make a formula or a link."""
    if text.startswith("<r>"):
        # XlsxWriter takes such a string for its own markup, unless it comes in three pieces.
        sheet.write_rich_string(row, column, text[0], text[1], text[2:])
    else:
        sheet.write_string(row, column, text)


def _write_geojson(path: Path, output: Output) -> None:
    table, points = output.table, output.points
    names = _distinct([*table.names, *output.new_names])
    columns = [
        f"c{at}::VARCHAR" if "time" in table.types[at] else column
        for at, column in enumerate(_typed_columns(output))
    ]
    properties = ", ".join(f"?, {column}" for column in columns + output.new_columns)
    latitudes, longitudes = np.asarray(points.values).T
    longitudes = longitudes - 360 * np.round(longitudes / 360)  # Some files count to 360.
    places = {"north": _by_row(points, latitudes), "east": _by_row(points, longitudes)}
    table.connection.register("places", places)
    features = table.connection.execute(
        "SELECT json_object('type', 'Feature', 'geometry', "
        "CASE WHEN kept THEN {type: 'Point', coordinates: [east, north]} END, "
        f"'properties', json_object({properties})) FROM {_ROWS} POSITIONAL JOIN places",
        names,
    )
    with path.open("w", encoding="utf-8") as file:
        file.write('{"type": "FeatureCollection", "features": [')
        for row, (feature,) in enumerate(_each_row(features)):
            file.write((",\n" if row else "\n") + _strict_json(feature))
        file.write("\n]}\n")


def _strict_json(text: str) -> str:
    """Put null for the NaN and Infinity that DuckDB writes and JSON lacks."""
    if "NaN" not in text and "Infinity" not in text:
        return text
    value = json.loads(text, parse_constant=lambda _: None)
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _each_row(rows: duckdb.DuckDBPyConnection) -> Iterator[tuple[Any, ...]]:
    while block := rows.fetchmany(10_000):
        yield from block


def _typed_columns(output: Output) -> list[str]:
    types = _number_types(output, allow_words=False)
    return [
        f"cells.c{at}::{types[at]}" if at in types else f"cells.c{at}"
        for at in range(len(output.table.names))
    ]


def _number_types(output: Output, allow_words: bool) -> dict[int, str]:
    """Return a type for each column of text whose numbers lose nothing by becoming numbers.

    So ``007`` stays text, and so does ``1.10`` unless it is a coordinate.
    """
    columns = list(filter(output.table.is_numeric, output.table.untyped))
    choices = []
    for at in columns:
        cell, number = f"c{at}", f"TRY_CAST(c{at} AS DOUBLE)"
        whole = f"TRY_CAST({cell} AS BIGINT)::VARCHAR IS NOT DISTINCT FROM {cell}"
        if "." in "".join(output.table.samples[at]):  # The sample spares a pass over the column.
            whole = "false"
        exact = f"coalesce({number}::VARCHAR IN ({cell}, {cell} || '.0'), {cell} IS NULL)"
        if at in output.points.columns:
            exact = f"{cell} SIMILAR TO '{_PLAIN}'"
        if allow_words:
            exact += f" OR NOT coalesce(isfinite({number}), false)"
        choices.append(
            f"CASE WHEN bool_and({whole}) THEN 'BIGINT' WHEN bool_and({exact}) THEN 'DOUBLE' END"
        )
    types = output.table.value(f"[{', '.join(choices)}]") if columns else []
    return {at: kind for at, kind in zip(columns, types, strict=True) if kind}


def _fits_a_cell(cell: Any) -> bool:
    """Whether the cell is a finite number, and not an id of more digits than Excel keeps."""
    try:
        number = float(cell)
    except (TypeError, ValueError):
        return False
    return abs(number) < 1e15 or (isfinite(number) and not str(cell).lstrip("-").isdecimal())


def _distinct(names: Sequence[str]) -> list[str]:
    """Number the repeats of a name, in any letter case, and avoid the names that follow."""
    taken, reserved, distinct = set(), {name.lower() for name in names}, []
    for name in names:
        if name.lower() in taken:
            numbered = (f"{name}_{number}" for number in count(2))
            name = next(each for each in numbered if each.lower() not in reserved)
        taken.add(name.lower())
        reserved.add(name.lower())
        distinct.append(name)
    return distinct


_WRITERS = {
    ".csv": _write_text,
    ".tsv": _write_text,
    ".csv.gz": _write_gzipped,
    ".tsv.gz": _write_gzipped,
    ".parquet": _write_parquet,
    ".xlsx": _write_xlsx,
    ".geojson": _write_geojson,
}
