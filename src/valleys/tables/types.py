"""Arrow's many types, as the few that matter here, and any of them as text."""

import json
from contextlib import suppress
from typing import Any, Literal

import pyarrow as pa
import pyarrow.compute as pc

from valleys.tables.geoarrow import WKB, as_wkt

Type = Literal["number", "text", "category", "boolean", "date", "list", "binary", "other"]


def type_of(field: pa.Field) -> Type:
    kind = getattr(field.type, "storage_type", field.type)
    if extension_name(field) == "pandas.period":  # Stored as a count of months or days.
        return "other"
    if is_number(kind):
        return "number"
    if kind in (pa.string(), pa.large_string(), pa.string_view()):
        return "text"
    if pa.types.is_dictionary(kind):
        return "category"
    if pa.types.is_boolean(kind):
        return "boolean"
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return "date"
    if is_spark_vector(kind) or (hasattr(kind, "value_field") and is_number(kind.value_type)):
        return "list"
    return "binary" if _is_binary(kind) else "other"


def is_number(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)


def is_spark_vector(kind: pa.DataType) -> bool:
    return pa.types.is_struct(kind) and set(kind.names) == {"type", "size", "indices", "values"}


def extension_name(field: pa.Field) -> str:
    """Name the field's extension type, whether or not its library has been imported."""
    declared = (field.metadata or {}).get(b"ARROW:extension:name", b"").decode()
    return getattr(field.type, "extension_name", declared)


def plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Return the same values in a type that all of Arrow's functions take."""
    if isinstance(kind := column.type, pa.BaseExtensionType):
        column = pa.chunked_array([each.storage for each in column.chunks], kind.storage_type)
        if kind.extension_name == "arrow.json":
            return _each(column, _unquoted)
    if pa.types.is_dictionary(column.type):
        entries = (
            plain(pa.chunked_array([each.dictionary])).take(each.indices) for each in column.chunks
        )
        empty = plain(pa.chunked_array([], column.type.value_type))
        return pa.chunked_array([chunk for each in entries for chunk in each.chunks], empty.type)
    views = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}
    return column.cast(views[column.type]) if column.type in views else column


def without_decimals(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """For a format with no decimals: whole numbers or floats if they lose nothing, else text."""
    if not pa.types.is_decimal(column.type):
        return column
    text = column.cast(pa.string())
    with suppress(pa.ArrowInvalid):
        if column.type.scale == 0:
            return column.cast(pa.int64())
        if (floats := text.cast(pa.float64())).cast(pa.string()).cast(column.type).equals(column):
            return floats
    return text


def as_text(column: pa.ChunkedArray, field: pa.Field) -> pa.ChunkedArray:
    """Spell the cells of a field as people and other programs read them."""
    column = plain(column)
    kind = column.type
    if kind in (pa.string(), pa.large_string()):
        return column
    if extension_name(field) == "pandas.period":
        return _each(column, _period_speller(field))
    if extension_name(field) == WKB and _is_binary(kind):
        return as_wkt(column)
    if extension_name(field) == "arrow.uuid":
        from uuid import UUID

        return _each(column, lambda cell: str(UUID(bytes=cell)))
    if pa.types.is_nested(kind):
        return _each(column, lambda cell: json.dumps(cell, ensure_ascii=False, default=spell))
    if pa.types.is_duration(kind):
        return _each(column.cast(pa.duration("us"), safe=False), spell)
    if _is_binary(kind) or pa.types.is_interval(kind):
        return _each(column, spell)
    text = column.cast(pa.string())
    if pa.types.is_timestamp(kind) or pa.types.is_time(kind):
        return pc.replace_substring_regex(text, r"\.0+($|[-+Z])", r"\1")
    return text


def spell(cell: Any) -> str:
    """Spell one of Python's values. Bytes are in hexadecimal, as databases write geometry."""
    return cell.hex().upper() if isinstance(cell, bytes) else str(cell)


def _each(column: pa.ChunkedArray, speller: Any) -> pa.ChunkedArray:
    spelled = [None if cell is None else speller(cell) for cell in column.to_pylist()]
    return pa.chunked_array([pa.array(spelled, pa.large_string())])


def _unquoted(cell: str) -> str:
    with suppress(ValueError):
        return json.loads(cell) if cell.startswith('"') else cell
    return cell


def _period_speller(field: pa.Field) -> Any:
    import pandas as pd

    declared = (field.metadata or {}).get(b"ARROW:extension:metadata")
    frequency = json.loads(declared)["freq"] if declared else field.type.freq
    return lambda cell: str(pd.Period(ordinal=cell, freq=frequency))


def _is_binary(kind: pa.DataType) -> bool:
    return kind in (pa.binary(), pa.large_binary(), pa.binary_view()) or (
        pa.types.is_fixed_size_binary(kind)
    )
