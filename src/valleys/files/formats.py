"""The registry of formats: how each is recognised, and where its reader and its writer are."""

import gzip
import re
import zlib
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any
from zipfile import BadZipFile, ZipFile

_START_BYTES = 2**16
GZIP = b"\x1f\x8b"


@dataclass(frozen=True)
class Format:
    """One kind of file. Functions are named as ``module:function``, and imported on first use.

    Attributes
    ----------
    name : str
        As it reads after "The file is".
    signature : bytes
        A pattern for the start of the file, less any byte-order mark. In a zip, the names of the
        members follow its first four bytes, each on a line.
    read : str or None
        ``read(path, reading) -> Table``. With none, the file is refused by name.
    write : str or None
        ``write(path, output)``, for a file whose name has one of the ``endings``.
    check : str or None
        ``check(table, points)``, which refuses before the work what ``write`` could not hold.
    options : tuple of str
        The attributes of ``Reading`` that have an effect, besides those that always do.
    is_text : bool
        Whether the reader also takes the file gzipped.
    omits : tuple of str
        The results that ``write`` is not given.
    """

    name: str
    signature: bytes
    read: str | None = None
    write: str | None = None
    endings: tuple[str, ...] = ()
    check: str | None = None
    options: tuple[str, ...] = ()
    is_text: bool = False
    omits: tuple[str, ...] = ()


_XML = rb"\s*(<\?xml[^>]*>\s*|<!--.*?-->\s*)*+"
_ZIPPED = rb"(?i)PK\x03\x04.*\.(%b)$"  # A member has such an ending.
_LAYER: dict[str, Any] = {"read": "layers:read_layer", "options": ("layer", "encoding")}
_OF_THE_PLOT = ("order", "reachability", "core_distance")  # They would double a LAZ in size.

PARQUET = Format("Parquet", b"PAR1", "parquet:read_parquet", "parquet:write_parquet", (".parquet",))
NPY = Format(".npy", b"\x93NUMPY", "npy:read_npy")

# The first whose signature fits is taken.
FORMATS = [
    PARQUET,
    Format(
        "GeoParquet",
        b"(?!)",  # It is read as Parquet. This ending gives geometry also to plain coordinates.
        write="parquet:write_geoparquet",
        endings=(".geoparquet",),
        check="shapes:check_shapes",
    ),
    NPY,
    Format(
        "Arrow",
        b"ARROW1\0|\xff{4}",  # A file, or a stream.
        "parquet:read_arrow",
        "parquet:write_arrow",
        (".arrow", ".feather"),
    ),
    Format("a zipped shapefile", _ZIPPED % b"shp|shx|prj", **_LAYER),
    Format("KMZ", _ZIPPED % b"kml", "layers:read_kml", options=("layer",)),
    Format(
        "a workbook",
        b"PK\x03\x04|\xd0\xcf\x11\xe0",
        "workbook:read_workbook",
        "workbook:write_workbook",
        (".xlsx",),
        "workbook:check_workbook",
        ("header", "skip_rows", "sheet"),
    ),
    Format(
        "ARFF",
        rb"(?i)(\s*%[^\r\n]*)*+\s*@relation\b",
        "arff:read_arff",
        options=("encoding",),
        is_text=True,
    ),
    Format(
        "GeoJSON",
        rb'[\s\x1e]*\{.*?"type"\s*:\s*"Feature(Collection)?"',
        "geojson:read_geojson",
        "geojson:write_geojson",
        (".geojson",),
        "geojson:check_geojson",
        ("encoding",),
        is_text=True,
    ),
    Format(
        "a GeoPackage",
        b"SQLite format 3\0.{52}GP",
        "layers:read_layer",
        "layers:write_geopackage",
        (".gpkg",),
        "layers:check_geopackage",
        ("layer",),
    ),
    Format("a shapefile", b"\0\0\x27\x0a", **_LAYER),
    Format("GPX", _XML + b"<gpx", "layers:read_gpx", options=("layer",), is_text=True),
    Format("KML", _XML + b"<kml", "layers:read_kml", options=("layer",)),
    Format(
        "LAS or LAZ",
        b"LASF",
        "las:read_las",
        "las:write_las",
        (".las", ".laz"),
        "las:check_las",
        omits=_OF_THE_PLOT,
    ),
    Format(
        "PLY",
        rb"ply\s+(format|comment) ",
        "ply:read_ply",
        "ply:write_ply",
        (".ply",),
        "clouds:check_cloud",
        omits=_OF_THE_PLOT,
    ),
    *(
        Format(name, signature)
        for name, signature in {
            "JSON": rb'\s*(\[\s*)?\{\s*"|\s*\[\s*\[[^\]]*\]\s*,',
            "HTML": _XML + rb"<(?i:!doctype html|html|table)",
            "XML": rb"\s*<([?!]|[A-Za-z][\w:.-]*(\s+[\w:.-]+=|>\s*<))",
            "an SQLite database": b"SQLite format 3\0",
            "a dBASE table": b"\x03.[\x01-\x0c][\x01-\x1f].{8}\0\0",
            "FlatGeobuf": b"fgb.fgb",
            "a PCD point cloud": rb"(#[^\n]*\n)*+VERSION [.\d]+\s+FIELDS ",
            "an E57 point cloud": b"ASTM-E57",
            "an OBJ mesh": rb"((#|mtllib |[og] )[^\n]*\n|\s)*+"
            rb"(v( +[-+.\deE]+){3,7}\s+)++(v[nt]|[fsg]|#|usemtl)",
            "an OFF mesh": rb"C?OFF\s+\d+ \d+ \d+",
            "an STL mesh": rb"solid[^\n]*\s+facet ",
            "VTK": b"# vtk DataFile",
            "a PDB structure": rb"(HEADER|TITLE |REMARK|CRYST1|MODEL ).*?^(ATOM  |HETATM)"
            rb"|ATOM  [ \d]{5} ",
            "a CIF structure": rb"(#[^\n]*\n|\s)*+data_\S*\s+(#\s+)?(_|loop_)",
            "Matrix Market": b"%%MatrixMarket",
            "an ASCII grid": rb"(?i)ncols +\d+\s+nrows ",
            "flow cytometry (FCS)": rb"FCS\d\.\d {4}",
            "FITS": b"SIMPLE  = ",
            "HDF5": b"\x89HDF",
            "NetCDF": b"CDF[\x01\x02\x05]",
            "a MATLAB file": rb"MATLAB \d\.\d MAT-file",
            "R data": b"RD[AX][23]\n|X\n\0\0\0",
            "an SPSS file": rb"\$FL[23]@",
            "a pickle": b"\x80[\x02-\x05]",
            "a PDF": b"%PDF-",
            "a picture": b"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\\*\0|MM\0\\*",
            "an archive": b"BZh[1-9]1AY|\xfd7zXZ|[(]\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a|.{257}ustar",
        }.items()
    ),
    Format(
        "text",
        b"",
        "delimited:read_delimited",
        "text_output:write_delimited",
        (".csv", ".tsv", ".csv.gz", ".tsv.gz"),
        options=("separator", "encoding", "header", "skip_rows"),
        is_text=True,
    ),
]


def format_of(path: Path) -> Format:
    """Tell a file's format by its contents. A folder is one of Parquet files."""
    if path.is_dir():
        return PARQUET
    with path.open("rb") as file:
        start = file.read(_START_BYTES)
    if not start:
        raise ValueError("The file is empty.")
    if is_packed := start.startswith(GZIP):
        try:
            with gzip.open(path) as packed:
                start = packed.read1(_START_BYTES)
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise ValueError(f"The gzipped file is damaged: {error}.") from error
    elif start.startswith(b"PK\x03\x04"):
        start = start[:4] + "\n".join(zip_members(path)).encode()
    if start.startswith((b"\xff\xfe", b"\xfe\xff")):
        start = start.decode("utf-16", "ignore").encode()
    start = start.removeprefix(b"\xef\xbb\xbf")
    found = next(each for each in FORMATS if re.match(each.signature, start, re.S | re.M))
    if is_packed and found.read and not found.is_text:
        raise ValueError(f"The file is {found.name}, gzipped. Unpack it.")
    return found


def zip_members(path: Path) -> list[str]:
    try:
        with ZipFile(path) as archive:
            return [name for name in archive.namelist() if not name.startswith("__MACOSX")]
    except BadZipFile as error:
        raise ValueError("The zip or workbook is damaged or cut off.") from error


def format_to_write(path: Path) -> Format:
    for each in FORMATS:
        if path.name.lower().endswith(each.endings):
            return each
    endings = sorted(ending for each in FORMATS for ending in each.endings)
    raise ValueError(f"Cannot tell the format of {path}. End it in {', '.join(endings)}.")


def function(name: str) -> Any:
    """Import one of a format's functions."""
    return resolve_name(f"{__package__}.{name}")
