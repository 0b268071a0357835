"""LAS and LAZ, through laspy."""

import io
import warnings
from base64 import b64decode, b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from valleys.files.clouds import Cloud, check_cloud, cloud_of, cloud_table
from valleys.files.reading import Reading
from valleys.files.waveforms import WAVEFORMS, append_waveforms, find_waveforms
from valleys.files.write import Output, distinct
from valleys.runtime.extras import import_extra
from valleys.runtime.job import count_threads
from valleys.runtime.memory import require_memory
from valleys.tables.crs import system
from valleys.tables.selection import Selection
from valleys.tables.table import Origin, Table

_BLOCK_ROWS = 2**15  # Records become columns in blocks that stay in the processor's cache.
_BATCH_ROWS = 2**21  # Packed or unpacked at once. Ctrl-C takes effect in between.
_PREFIX = b"las:"
_NAME_BYTES = 32
# GeoTIFF's keys, and its units of length.
_MODEL, _PROJECTED, _MAP_UNIT, _HEIGHT_UNIT = 1024, 1, 3076, 4099
_UNITS = {9001: ("metre", 1.0), 9002: ("foot", 0.3048), 9003: ("US survey foot", 1200 / 3937)}


def read_las(path: Path, reading: Reading) -> Table:
    with _laspy() as laspy, laspy.open(path, laz_backend=_backend(reading.n_jobs)) as reader:
        header, start = reader.header, 0
        rows = header.point_count
        require_memory(rows * (header.point_format.size + 24), f"Reading {rows:,} points")
        empty = laspy.ScaleAwarePointRecord.zeros(0, header=header)
        columns = {name: np.empty(rows, values.dtype) for name, values in _columns(empty)}
        for batch in reader.chunk_iterator(_BATCH_ROWS):
            for first in range(0, len(batch), _BLOCK_ROWS):
                for name, values in _columns(block := batch[first : first + _BLOCK_ROWS]):
                    columns[name][start : start + len(block)] = values
                start += len(block)
        if start < rows:
            raise ValueError(f"The file is cut off: it has {start:,} of its {rows:,} points.")
        crs = reading.crs or _crs_of(header)
        origin = Origin(crs=crs, extras={"waveforms": find_waveforms(path, header)})
        if header.global_encoding.waveform_data_packets_external:
            origin.notes.append(
                "The waveforms are in a .wdp file. Copy it under the output's name."
            )
        return cloud_table(columns, _pack(header), origin)


def check_las(table: Table, points: Selection) -> None:
    with _laspy():
        check_cloud(table, points)


def write_las(path: Path, output: Output) -> None:
    cloud = cloud_of(output)
    if not all(np.isfinite(cloud.columns[axis]).all() for axis in "xyz"):
        raise ValueError("Some rows have no position, which LAS cannot hold. Write another format.")
    with _laspy() as laspy:
        header = _unpack(cloud) or _new_header(cloud)
        columns = _add_dimensions(header, cloud)
        is_packed, rows = path.suffix.lower() == ".laz", len(output.table)
        backend = _backend(output.table.n_jobs) if is_packed else None
        waveforms = output.table.origin.extras.get("waveforms")
        if header.global_encoding.waveform_data_packets_internal and not waveforms:
            warnings.warn(
                "The waveforms are left out, since a table does not hold them. To keep them, give "
                "the command the LAS file itself.",
                stacklevel=2,
            )
            header.global_encoding.waveform_data_packets_internal = False
        with laspy.open(
            path, "w", header=header, do_compress=is_packed, laz_backend=backend
        ) as file:
            for start in range(0, rows, _BATCH_ROWS):
                file.write_points(_records(header, columns, start, min(start + _BATCH_ROWS, rows)))
            if header.evlrs:
                file.write_evlrs(header.evlrs)
        if waveforms:
            append_waveforms(path, header, waveforms)


@contextmanager
def _laspy() -> Iterator[Any]:
    laspy, lazrs, _ = (
        import_extra(module, "scans", "LAS or LAZ") for module in ("laspy", "lazrs", "pyproj")
    )
    try:
        yield laspy
    except (laspy.LaspyException, lazrs.LazrsError) as error:
        raise ValueError(f"The LAS or LAZ is damaged: {error}") from error


def _backend(n_jobs: int | None) -> Any:
    from laspy import LazBackend

    return LazBackend.LazrsParallel if count_threads(n_jobs) > 1 else LazBackend.Lazrs


def _parts(point_format: Any) -> Iterator[tuple[str, str, int | None]]:
    """Yield each column's name, its dimension, and which element it is if that has several."""
    for dimension in point_format.dimensions:
        name = dimension.name.lower() if dimension.name in ("X", "Y", "Z") else dimension.name
        if dimension.num_elements == 1:
            yield name, name, None
        else:
            yield from ((f"{name}[{at}]", name, at) for at in range(dimension.num_elements))


def _columns(records: Any) -> Iterator[tuple[str, NDArray[Any]]]:
    for name, dimension, element in _parts(records.point_format):
        values = np.asarray(records[dimension])
        yield name, values if element is None else values[:, element]


def _records(header: Any, columns: dict[str, NDArray[Any]], start: int, stop: int) -> Any:
    import laspy

    records = laspy.ScaleAwarePointRecord.zeros(stop - start, header=header)
    dimensions: dict[str, list[NDArray[Any]]] = {}
    for name, dimension, _ in _parts(header.point_format):
        if name in columns:
            dimensions.setdefault(dimension, []).append(columns[name][start:stop])
    for first in range(0, len(records), _BLOCK_ROWS):
        block = records[(rows := slice(first, first + _BLOCK_ROWS))]
        for dimension, parts in dimensions.items():
            values = [part[rows] for part in parts]
            block[dimension] = values[0] if len(values) == 1 else np.column_stack(values)
    return records


def _crs_of(header: Any) -> str | None:
    """laspy reads a system's code or WKT, but not the units that old files give in their place."""
    from pyproj.exceptions import CRSError

    try:
        crs = header.parse_crs()
    except CRSError:
        raise ValueError("The file's reference system is not known. Give --crs.") from None
    directories = header.vlrs.get("GeoKeyDirectoryVlr")
    keys = {key.id: key.value_offset for each in directories for key in each.geo_keys}
    if keys.get(_MODEL) == _PROJECTED and (crs is None or crs.is_geographic):
        unit = _UNITS.get(keys.get(_MAP_UNIT, 0))
        crs = unit and system('LOCAL_CS["the file\'s own",UNIT["{}",{}]]'.format(*unit))
    if not crs:
        return None
    unit = _UNITS.get(keys.get(_HEIGHT_UNIT, 0))
    axes = crs.axis_info
    if len(axes) == 2 and unit and not np.isclose(unit[1], axes[0].unit_conversion_factor):
        heights = 'VERT_CS["unknown",VERT_DATUM["unknown",2005],UNIT["{}",{}]]'.format(*unit)
        return f'COMPD_CS["{crs.name}",{crs.to_wkt("WKT1_GDAL")},{heights}]'
    return str(crs.srs)


def _pack(header: Any) -> bytes:
    """Return a LAS file with this header and no points, as text."""
    import laspy

    header = deepcopy(header)
    header.start_of_waveform_data_packet_record = 0
    # The index of a cloud-optimised file would be out of date, and waveforms are too large.
    for records in header.vlrs, header.evlrs or []:
        records[:] = [
            record
            for record in records
            if record.user_id != "copc" and (record.user_id, record.record_id) != WAVEFORMS
        ]
    with laspy.open(stream := io.BytesIO(), "w", header=header, closefd=False) as file:
        if header.evlrs:
            file.write_evlrs(header.evlrs)
    return _PREFIX + b64encode(stream.getvalue())


def _unpack(cloud: Cloud) -> Any:
    import laspy

    if not cloud.header.startswith(_PREFIX):
        return None
    header = laspy.read(b64decode(cloud.header.removeprefix(_PREFIX))).header
    try:
        is_same = cloud.crs in (None, _crs_of(header))
    except ValueError:
        is_same = False
    if cloud.crs and not is_same:
        header.add_crs(system(cloud.crs), keep_compatibility=False)
    return header


def _new_header(cloud: Cloud) -> Any:
    import laspy

    has_colour = {"red", "green", "blue"} <= cloud.columns.keys()
    header = laspy.LasHeader(version="1.4", point_format=7 if has_colour else 6)
    low, high = (
        np.array([end(cloud.columns[axis]) for axis in "xyz"], float) for end in (np.min, np.max)
    )
    header.offsets = np.round((low + high) / 2)
    # The finest power of ten at which the points fit in 32 bits.
    reach = np.maximum(high - header.offsets, header.offsets - low)
    header.scales = 10.0 ** np.ceil(np.log10(np.maximum(reach, 1) / 2e9))
    if cloud.crs:
        header.add_crs(system(cloud.crs))
    return header


def _add_dimensions(header: Any, cloud: Cloud) -> dict[str, NDArray[Any]]:
    """Give each column a dimension that holds its values, and return the columns by its name."""
    import laspy

    known = {name: dimension for name, dimension, _ in _parts(header.point_format)}
    is_own = cloud.header.startswith(_PREFIX)
    placed = {
        name: values
        for name, values in cloud.columns.items()
        if name in known
        and (is_own or name in "xyz" or _fits(values, header.point_format.dimension_by_name(name)))
    }
    rest = {name: values for name, values in cloud.columns.items() if name not in placed}
    # Room is left for the number that tells two shortened names apart.
    short = [name.encode()[: _NAME_BYTES - 3].decode(errors="ignore") for name in rest]
    added = dict(zip(distinct([*known, *short])[len(known) :], rest.values(), strict=True))
    before = _descriptors(header)[:]
    header.add_extra_dims(
        [laspy.ExtraBytesParams(name, each.dtype) for name, each in added.items()]
    )
    # laspy 2.7 forgets the earlier dimensions' codes for no data. It would also record the first
    # point's value as the least and the greatest.
    _descriptors(header)[: len(before)] = before
    for each in _descriptors(header):
        if each.data_type:  # Without one, the options are a count of bytes.
            each.options &= ~(each.MIN_BIT_MASK | each.MAX_BIT_MASK)
    return placed | added


def _descriptors(header: Any) -> list[Any]:
    return next((each.extra_bytes_structs for each in header.vlrs.get("ExtraBytesVlr")), [])


def _fits(values: NDArray[Any], dimension: Any) -> bool:
    if dimension.dtype is not None and dimension.dtype.kind == "f":
        return True
    is_whole = np.array_equal(values, values.round())
    return is_whole and dimension.min <= values.min() and values.max() <= dimension.max
