"""Writing a table back, with results in new columns."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from valleys.files.formats import format_to_write, function
from valleys.files.output import whole_file
from valleys.tables.selection import Selection
from valleys.tables.table import Table
from valleys.tables.typed import with_types


class Output(NamedTuple):
    """What a writer is given. ``results`` has the new columns, with a cell for every row."""

    table: Table
    points: Selection
    results: pa.Table

    def parts(self) -> Iterator[pa.Table]:
        """Yield runs of rows with their results, each cell and name as it was read."""
        return self._joined(self.table.parts(), [*self.table.header, *self.results.column_names])

    def typed_parts(self) -> Iterator[pa.Table]:
        """The same for formats that have types, in which each column needs a name of its own."""
        table = self.table
        parts = (
            [with_types(table, {*self.points.indices})] if table.origin.untyped else table.parts()
        )
        given = [
            name if name.strip() else own
            for name, own in zip(table.header, table.names, strict=True)
        ]
        return self._joined(parts, distinct([*given, *self.results.column_names], str))

    def typed(self) -> pa.Table:
        return pa.concat_tables(self.typed_parts())

    def _joined(self, parts: Any, names: list[str]) -> Iterator[pa.Table]:
        start = 0
        for part in parts:
            results = self.results.slice(start, len(part))
            start += len(part)
            fields = map(pa.Field.with_name, [*part.schema, *results.schema], names)
            schema = pa.schema(fields, part.schema.metadata)
            yield pa.table([*part.columns, *results.columns], schema=schema)


def check_format(path: Path, table: Table | None = None, points: Selection | None = None) -> None:
    """Refuse an unknown extension and, once it is read, a table that the format cannot hold."""
    if (check := format_to_write(path).check) and table is not None:
        function(check)(table, points)


def write_table(path: Path, table: Table, points: Selection, results: Mapping[str, Any]) -> None:
    """Write every row of the table.

    Each result is an array of NumPy or Arrow with a value for each point. Other rows get none.
    """
    check_format(path, table, points)
    columns = [by_row(points, values) for values in results.values()]
    output = Output(table, points, pa.table(columns, new_names(table, list(results))))
    with whole_file(path) as draft:
        function(format_to_write(path).write or "")(draft, output)


def held_results(path: Path | None, results: Mapping[str, Any]) -> dict[str, Any]:
    """Return the results that the file is to get, if there is one. A dash is CSV."""
    omitted = format_to_write(path).omits if path and path.suffix else ()
    return {name: values for name, values in results.items() if name not in omitted}


def new_names(table: Table, wanted: Sequence[str]) -> list[str]:
    """Return the names under which results are written: cluster_2 if cluster is taken."""
    return distinct([*table.names, *wanted])[len(table.names) :]


def by_row(points: Selection, values: Any) -> pa.Array:
    """Spread the points' values over the table's rows, with null for the other rows."""
    if isinstance(values, np.ndarray) and values.dtype.kind in "if":
        values = values.astype(np.int64 if values.dtype.kind == "i" else float, copy=False)
    values = values if isinstance(values, pa.Array | pa.ChunkedArray) else pa.array(values)
    if len(values) == len(points.kept):
        return values
    return values.take(pa.array(np.cumsum(points.kept) - 1, mask=~points.kept))


def distinct(names: Sequence[str], key: Any = str.lower) -> list[str]:
    """Number the repeats of a name, by default in any letter case, and avoid those that follow."""
    taken, reserved, found = set(), set(map(key, names)), []
    for name in names:
        if key(name) in taken:
            numbered = (f"{name}_{number}" for number in count(2))
            name = next(each for each in numbered if key(each) not in reserved)
        taken.add(key(name))
        reserved.add(key(name))
        found.append(name)
    return found
