"""From any data frame to a Table, and from a Table to Arrow's own."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from valleys.tables import types
from valleys.tables.geoarrow import geoparquet, import_shapely, with_marks
from valleys.tables.names import default_name
from valleys.tables.table import Origin, Table

# The key in a schema's metadata under which a table from ``valleys.read`` carries its origin.
_ORIGIN = b"valleys"
_LASTING = ("notes", "decimal", "semicolons", "dates", "crs", "is_matrix", "missing")


def as_table(frame: Any, n_jobs: int | None = None) -> Table:
    """Take a frame or series of pandas or Polars, anything of Arrow's, or a dict of columns.

    The index of a pandas frame is no column.
    """
    if isinstance(frame, Table):
        return frame
    arrow = _as_arrow(frame)
    if geoparquet(arrow.schema):
        arrow = pa.table(arrow.columns, schema=with_marks(arrow.schema))
    origin = held_origin(arrow.schema)
    if (active := getattr(frame, "active_geometry_name", None)) in arrow.schema.names:
        origin.geometry = arrow.schema.names.index(active)
    return Table(arrow, origin, n_jobs)


def held_origin(schema: pa.Schema) -> Origin:
    held = json.loads((schema.metadata or {}).get(_ORIGIN, "{}"))
    return Origin(**{name: held[name] for name in _LASTING if name in held})


def with_origin(arrow: pa.Table, origin: Origin) -> pa.Table:
    """Note in the schema what stays true of a table when its columns are picked or moved."""
    usual = vars(Origin())
    held = {name: value for name in _LASTING if (value := getattr(origin, name)) != usual[name]}
    metadata = {**(arrow.schema.metadata or {}), _ORIGIN: json.dumps(held)}
    return arrow.replace_schema_metadata(metadata) if held else arrow


def _as_arrow(frame: Any) -> pa.Table:
    if isinstance(frame, pa.Table):
        return frame
    if hasattr(frame, "to_frame") and not isinstance(frame, Mapping):
        name = getattr(frame, "name", None)
        frame = frame.to_frame(default_name(0) if name in (None, "") else name)
    if hasattr(frame, "collect_schema"):  # Polars, whose own export has no views in it.
        frame = frame.lazy().collect()
        wide = [name for name, kind in frame.schema.items() if str(kind).endswith("Int128")]
        return frame.cast(dict.fromkeys(wide, str)).to_arrow()  # Arrow has no such numbers.
    if isinstance(frame, pa.Array | pa.ChunkedArray):
        return pa.table([frame], [default_name(0)])
    if isinstance(frame, Mapping) or hasattr(frame, "iloc"):
        named = [(_spell_name(name), _as_column(name, cells)) for name, cells in frame.items()]
        if len(lengths := {len(column) for _, column in named}) > 1:
            raise ValueError(f"The columns must have one length, not {sorted(lengths)}.")
        arrow = pa.table([column for _, column in named], [name for name, _ in named])
        return pa.table(arrow.columns, schema=with_marks(arrow.schema, _geometries(frame)))
    if hasattr(frame, "__arrow_c_stream__"):
        return pa.table(frame)
    raise TypeError(f"Expected a data frame or a dict of columns, not {type(frame).__name__}.")


def _geometries(frame: Any) -> dict[str, Any]:
    """List a GeoDataFrame's columns of geometry as GeoParquet does."""
    arrays = {_spell_name(name): cells.values for name, cells in frame.items() if _is_shapes(cells)}
    return {name: {"crs": each.crs and each.crs.srs} for name, each in arrays.items()}


def _is_shapes(cells: Any) -> bool:
    return getattr(getattr(cells, "dtype", None), "name", None) == "geometry"


def _spell_name(name: Any) -> str:
    return " ".join(map(str, name)).strip() if isinstance(name, tuple) else str(name)


def _as_column(name: Any, cells: Any) -> Any:
    if isinstance(cells, pa.Array | pa.ChunkedArray):
        return cells
    if _is_shapes(cells):
        return pa.array(import_shapely().to_wkb(np.asarray(cells)), pa.binary())
    if isinstance(cells, str | bytes) or not hasattr(cells, "__len__"):
        raise TypeError(f"Column {name!r} must have a cell for each row, not be one value.")
    if hasattr(cells, "to_arrow") and not hasattr(cells, "iloc"):
        return cells.to_arrow()
    if hasattr(getattr(cells, "dtype", None), "fill_value"):
        cells = cells.sparse.to_dense()
    if getattr(getattr(getattr(cells, "dtype", None), "categories", None), "closed", None):
        cells = getattr(cells, "cat", cells).rename_categories(str)  # The bins of pandas.
    if isinstance(kind := getattr(cells, "dtype", None), np.dtype) and not kind.isnative:
        cells = np.asarray(cells, kind.newbyteorder("="))
    if isinstance(cells, np.ndarray) and cells.ndim == 2:
        return pa.FixedSizeListArray.from_arrays(pa.array(cells.ravel()), cells.shape[1])
    try:
        return pa.array(cells, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError):
        # Cells of several types, or objects: a file would hold their text.
        gaps = cells.isna() if hasattr(cells, "isna") else [cell is None for cell in cells]
        spelled = [
            None if gap else types.spell(cell) for cell, gap in zip(cells, gaps, strict=True)
        ]
        return pa.array(spelled, pa.large_string())
