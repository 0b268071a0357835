"""PLY: the vertices are the rows, and whatever follows them, such as faces, is carried along.

NumPy reads and writes the numbers. Of the libraries, plyfile is under the GPL, and those for
meshes round coordinates to 32 bits or drop the properties that they do not know.
"""

import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from valleys.files.clouds import cloud_of, cloud_table
from valleys.files.reading import Reading
from valleys.files.write import Output, distinct
from valleys.runtime.memory import require_memory
from valleys.tables.crs import system
from valleys.tables.table import Origin, Table

_TYPES = {"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4"}
_TYPES |= {"float": "f4", "double": "f8"}
_ORDERS: dict[str, Any] = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
_CRS = "comment crs "  # The format has no place of its own for it.
_HEADER_BYTES = 2**20


class Rest(NamedTuple):
    """All of a file but its vertices."""

    encoding: str = "binary_little_endian"
    comments: tuple[str, ...] = ()
    declarations: tuple[str, ...] = ()
    contents: bytes = b""


def read_ply(path: Path, reading: Reading) -> Table:
    require_memory(2 * path.stat().st_size, "Reading the PLY")
    with path.open("rb") as file:
        if not (end := re.search(rb"^end_header[ \t]*\r?\n", file.read(_HEADER_BYTES), re.M)):
            raise ValueError("The PLY is damaged: its header has no end.")
        file.seek(end.end())
        lines = [line.strip() for line in end.string[: end.start()].decode("latin-1").split("\n")]
        rest, rows, record = _read_header(lines[1:])
        try:
            vertices = _read_vertices(file, rest.encoding, rows, record)
        except ValueError as error:
            raise ValueError(f"The PLY is damaged: {error}") from error
        if len(vertices) < rows:
            raise ValueError(f"The PLY is cut off: it has {len(vertices):,} of {rows:,} vertices.")
        rest = rest._replace(contents=file.read())
    crs = next((line.removeprefix(_CRS) for line in lines if line.startswith(_CRS)), None)
    columns = {name: _native(vertices[name], record[name]) for name in record.names or ()}
    return cloud_table(columns, b"ply", Origin(crs=crs, extras={"ply": rest}))


def write_ply(path: Path, output: Output) -> None:
    cloud, rest = cloud_of(output), output.table.origin.extras.get("ply", Rest())
    names = distinct([re.sub(r"[^!-~]+", "_", name) for name in cloud.columns], str)
    columns = list(map(_storable, names, cloud.columns.values()))
    kinds = [each.dtype.newbyteorder(_ORDERS[rest.encoding]) for each in columns]
    vertices = np.rec.fromarrays(columns, np.dtype(list(zip(names, kinds, strict=True))))

    spelled = {code: name for name, code in _TYPES.items()}
    header = ["ply", f"format {rest.encoding} 1.0", *rest.comments]
    if cloud.crs:
        crs = system(cloud.crs)
        header.append(_CRS + (":".join(crs.to_authority(min_confidence=100) or ()) or crs.to_wkt()))
    header.append(f"element vertex {len(vertices)}")
    header += (f"property {spelled[vertices.dtype[name].str[1:]]} {name}" for name in names)
    with path.open("wb") as file:
        text = "\n".join([*header, *rest.declarations, "end_header\n"])
        file.write(text.encode("latin-1", "replace"))
        if rest.encoding == "ascii":
            np.savetxt(file, vertices, "%s")
        else:
            file.write(vertices.view(np.uint8).data)  # NumPy's tofile can miss a full disk.
        file.write(rest.contents)


def _read_header(lines: list[str]) -> tuple[Rest, int, np.dtype[Any]]:
    """Return what is to be carried along, the number of vertices, and the record of each."""
    remarks = [line for line in lines if line.startswith(("comment", "obj_info"))]
    declared = [line for line in lines if line and line not in remarks]
    start = re.fullmatch(
        rf"format\s+({'|'.join(_ORDERS)})\s+\S+ element\s+vertex\s+(\d+)", " ".join(declared[:2])
    )
    if not start:
        raise ValueError("The PLY does not start with its format and its vertices.")
    later = (at for at, line in enumerate(declared[2:], 2) if not line.startswith("property"))
    stop, fields = next(later, len(declared)), []
    for line in declared[2:stop]:
        if not (found := re.fullmatch(r"property\s+(\w+)\s+(\S+)", line)) or not (
            found[1] in _TYPES or re.fullmatch("u?int(8|16|32|64)|float(32|64)", found[1])
        ):
            raise ValueError(f"The PLY's vertices have a property that is no number: {line!r}.")
        kind = np.dtype(_TYPES.get(found[1], found[1])).newbyteorder(_ORDERS[start[1]])
        fields.append((found[2], kind))
    comments = tuple(line for line in remarks if not line.startswith(_CRS))
    return Rest(start[1], comments, tuple(declared[stop:])), int(start[2]), np.dtype(fields)


def _read_vertices(file: Any, encoding: str, rows: int, record: np.dtype[Any]) -> NDArray[Any]:
    require_memory(2 * rows * record.itemsize, f"Reading {rows:,} vertices")
    if encoding != "ascii" or not rows:
        return np.fromfile(file, record, rows)
    lines = (line for line in iter(file.readline, b"") if line.strip())
    wide = [(name, "f8" if record[name] == "f4" else record[name]) for name in record.names or ()]
    return np.loadtxt(lines, wide, max_rows=rows, ndmin=1)


def _native(values: NDArray[Any], declared: np.dtype[Any]) -> NDArray[Any]:
    """Text often has more digits than the float that it declares, and is then kept as double."""
    native = values.astype(declared.newbyteorder("="))
    if values.dtype == declared:
        return native
    spelled = pa.array(native).cast(pa.string()).cast(pa.float64())
    return native if np.array_equal(spelled, values, equal_nan=True) else values.copy()


def _storable(name: str, values: NDArray[Any]) -> NDArray[Any]:
    """PLY has no whole numbers of 64 bits."""
    if values.dtype.str[1:] in _TYPES.values():
        return values
    for kind in np.int32, np.float64:
        if np.array_equal(values.astype(kind).astype(values.dtype), values):
            return values.astype(kind)
    raise ValueError(f"Column {name!r} has numbers too long for PLY. Write LAS or Parquet.")
