"""Columns of geometry: a whole position, line or polygon in each cell."""

import re
from collections.abc import Callable

from valleys.runtime.arrays import Floats
from valleys.tables import types
from valleys.tables.table import Table

_SHAPES = "(multi)?(point|linestring|polygon)|geometrycollection"
_is_geometry = re.compile(
    rf"\s*(srid=\d+;\s*)?({_SHAPES})\s*(z|m|zm)?\s*(\(|empty)"  # Well-known text.
    r"|(\\x|0x)?(01[0-9a-f]{4}00[0-9a-f]{2}|00[0-9a-f]{2}00[0-9a-f]{4})[0-9a-f]{32}"  # WKB.
    r"|4750000[0-9a-f]{51}"  # GeoPackage's own binary.
    r"""|\s*\{.*["']coordinates["']\s*:""",  # GeoJSON.
    re.IGNORECASE | re.DOTALL,
).match
_DEGREES = r"[-+]?\d+\.\d{3,}"
_is_pair = re.compile(rf"[^\d\n]*{_DEGREES}[^\d\n]*[,; ][^\d\n]*{_DEGREES}\W*[EW]?").fullmatch


def is_geometry(table: Table, column: int) -> bool:
    """Whether the file declares the column to be geometry, or most of its cells are."""
    if column == table.origin.geometry:
        return True
    if types.extension_name(table.schema.field(column)).startswith("geoarrow."):
        return True
    return _mostly(table, column, _is_geometry)


def is_pairs(table: Table, column: int) -> bool:
    """Whether most cells are two coordinates, as in ``52.520, 13.405``, in an unknown order."""
    return _mostly(table, column, _is_pair)


def read_geometry(table: Table, column: int) -> tuple[Floats, str]:
    """Return the coordinates of each row, with NaN where it has none, and their metric."""
    raise ValueError(
        f"Column {table.names[column]!r} holds geometry, which is not read. Give its coordinates "
        "columns of their own, or choose other columns with --columns."
    )


def _mostly(table: Table, column: int, test: Callable[[str], object]) -> bool:
    if table.types[column] not in ("text", "category", "binary", "other") or table.holds_numbers(
        column
    ):
        return False
    sample = table.sample(column)
    sample = sample[:: 1 + len(sample) // 20]
    return 2 * sum(bool(test(cell[:300])) for cell in sample) > len(sample)
