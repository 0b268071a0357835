"""How a column says that it is geometry, and in which reference system: by GeoArrow's metadata."""

import json
from typing import Any

import pyarrow as pa

from valleys.runtime.extras import import_extra

WKB = "geoarrow.wkb"
GEO = b"geo"  # GeoParquet's key in the metadata of a schema.
_NAME, _METADATA = b"ARROW:extension:name", b"ARROW:extension:metadata"


def import_shapely(purpose: str = "Geometry") -> Any:
    return import_extra("shapely", "maps", purpose)


def marked(field: pa.Field, crs: Any, encoding: str = WKB) -> pa.Field:
    """Declare a field to be geometry. ``crs`` is text, PROJJSON or None."""
    declared = {_NAME: encoding, _METADATA: json.dumps({"crs": crs} if crs else {})}
    return field.with_metadata({**(field.metadata or {}), **declared})


def geometry_field(name: str, crs: str | None) -> pa.Field:
    return marked(pa.field(name, pa.binary()), crs)


def declared_crs(field: pa.Field) -> str | None:
    serialise = getattr(field.type, "__arrow_ext_serialize__", None)
    declared = serialise() if serialise else (field.metadata or {}).get(_METADATA)
    crs = json.loads(declared or "{}").get("crs")
    return json.dumps(crs) if isinstance(crs, dict) else crs


def geoparquet(schema: pa.Schema) -> dict[str, Any]:
    return dict(json.loads((schema.metadata or {}).get(GEO, "{}")))


def with_marks(schema: pa.Schema, columns: dict[str, Any] | None = None) -> pa.Schema:
    """Mark the fields that are listed as GeoParquet does it, by default in the metadata."""
    listed = geoparquet(schema).get("columns", columns or {})
    for at, field in enumerate(schema if listed else ()):
        if field.name in listed and not isinstance(field.type, pa.BaseExtensionType):
            told = listed[field.name]
            # With no such key it means degrees, and with null that nobody knows.
            crs, encoding = told.get("crs", "OGC:CRS84"), told.get("encoding", "WKB").lower()
            schema = schema.set(at, marked(field, crs, f"geoarrow.{encoding}"))
    return schema


def as_wkt(column: pa.ChunkedArray) -> pa.ChunkedArray:
    shapely = import_shapely()
    shapes = shapely.from_wkb(column.to_numpy(), on_invalid="ignore")
    return pa.chunked_array([pa.array(shapely.to_wkt(shapes, -1), pa.large_string())])
