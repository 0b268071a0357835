"""Finding the damage in maps for which GDAL would drop a row, or put it at (0, 0), in silence.

A path may be a ``zipfile.Path``.
"""

import gzip
import os
import re
import struct
import zlib
from typing import Any
from xml.parsers import expat
from zipfile import BadZipFile

from valleys.files.formats import GZIP

_UNPACKING_ERRORS = BadZipFile, EOFError, gzip.BadGzipFile, zlib.error


def check_shapefile(path: Any) -> None:
    """Each part must be as long as its header says, with a row for each shape. Others pass."""
    rows = set()
    for part in path.parent.iterdir() if path.suffix.lower() in (".shp", ".shx") else ():
        if part.stem != path.stem or (ending := part.suffix.lower()) not in (
            ".shp",
            ".shx",
            ".dbf",
        ):
            continue
        try:
            with part.open("rb") as file:
                header, size = file.read(28).ljust(28, b"\x7f"), file.seek(0, os.SEEK_END)
        except _UNPACKING_ERRORS as error:
            raise ValueError(f"{part.name} is damaged: {error}.") from error
        if ending == ".dbf":
            count, start, width = struct.unpack_from("<4xIHH", header)
            declared = start + count * width
        else:
            declared = 2 * int.from_bytes(header[24:], "big")
            count = (declared - 100) // 8
        if size < declared:
            raise ValueError(f"{part.name} is cut off: it has {size:,} of its {declared:,} bytes.")
        rows |= set() if ending == ".shp" else {count}
    if len(rows) > 1:
        raise ValueError(
            f"The parts of the shapefile do not belong together: one has {min(rows):,} rows and "
            f"another {max(rows):,}."
        )


def check_xml(path: Any) -> None:
    """GPX or KML must be well formed, and its coordinates must be numbers."""
    parser, texts = expat.ParserCreate(), list[str]()

    def start(tag: str, attributes: dict[str, str]) -> None:
        texts.clear()
        if tag in ("trkpt", "rtept", "wpt"):
            float(attributes.get("lat", "")), float(attributes.get("lon", ""))

    def end(tag: str) -> None:
        if tag == "coordinates":
            list(map(float, re.findall(r"[^\s,]+", "".join(texts))))

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler = texts.append
    try:
        with path.open("rb") as file:
            parser.ParseFile(gzip.open(file) if file.peek(2).startswith(GZIP) else file)  # noqa: SIM115
    except (expat.ExpatError, ValueError, *_UNPACKING_ERRORS) as error:
        raise ValueError(
            f"The file is damaged in line {parser.CurrentLineNumber:,}: {error}."
        ) from error
