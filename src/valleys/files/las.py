"""LAS and LAZ, through laspy."""

import io
import os
import warnings
from base64 import b64decode, b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from multiprocessing import parent_process
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from valleys.files.clouds import Cloud, check_cloud, cloud_of, cloud_table
from valleys.files.las_crs import read_crs, write_crs
from valleys.files.reading import Reading
from valleys.files.waveforms import WAVEFORMS, append_waveforms, find_waveforms
from valleys.files.write import Output, distinct
from valleys.runtime.extras import import_extra
from valleys.runtime.job import count_threads
from valleys.runtime.memory import require_memory
from valleys.tables.selection import Selection
from valleys.tables.table import Origin, Table

_BLOCK_ROWS = 2**15  # Records become columns in blocks that stay in the processor's cache.
_BATCH_ROWS = 2**21  # Packed or unpacked at once. Ctrl-C takes effect in between.
_PREFIX = b"las:"
_NAME_BYTES = 32
_COLOURS = {"red", "green", "blue"}
_PROCESS = os.getpid()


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
        crs = reading.crs or read_crs(header)
        origin = Origin(crs=crs, extras={"waveforms": find_waveforms(path, header)})
        if header.global_encoding.waveform_data_packets_external:
            origin.notes.append(
                "The waveforms are in a .wdp file. Copy it under the output's name."
            )
        return cloud_table(columns, _pack(header), origin, _no_data(header))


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
        # lazrs would report a full disk as an error of its own, with no cause.
        target: Any = io.BytesIO() if is_packed else path
        options = {"do_compress": is_packed, "laz_backend": backend, "closefd": not is_packed}
        with laspy.open(target, "w", header=header, **options) as file:
            for start in range(0, rows, _BATCH_ROWS):
                file.write_points(_records(header, columns, start, min(start + _BATCH_ROWS, rows)))
            if header.evlrs:
                file.write_evlrs(header.evlrs)
        if is_packed:
            path.write_bytes(target.getbuffer())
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

    # In a forked process, lazrs would wait for ever on the threads that its parent started.
    is_alone = count_threads(n_jobs) == 1 or parent_process() or os.getpid() != _PROCESS
    return LazBackend.Lazrs if is_alone else LazBackend.LazrsParallel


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


def _no_data(header: Any) -> dict[str, float]:
    """Return the extra dimensions' codes for no data, scaled as their columns are."""
    import laspy

    record = laspy.ScaleAwarePointRecord.zeros(1, header=header)
    coded = {each.format_name(): each.no_data for each in _descriptors(header) if each.data_type}
    coded = {name: code for name, code in coded.items() if code is not None}
    for name, code in coded.items():
        record.array[name] = code
    parts = zip(_parts(header.point_format), _columns(record), strict=True)
    return {name: float(code[0]) for (name, dimension, _), (_, code) in parts if dimension in coded}


def _pack(header: Any) -> bytes:
    """Return a LAS file with this header and no points, as text."""
    import laspy

    header = deepcopy(header)
    header.start_of_waveform_data_packet_record = 0
    header.version = max(header.version, laspy.header.Version(1, 1))  # laspy writes no 1.0.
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
        is_same = cloud.crs in (None, read_crs(header))
    except ValueError:
        is_same = False
    if cloud.crs and not is_same:
        write_crs(header, cloud.crs)
    return header


def _new_header(cloud: Cloud) -> Any:
    import laspy

    has_colour = cloud.columns.keys() >= _COLOURS
    header = laspy.LasHeader(version="1.4", point_format=7 if has_colour else 6)
    low, high = (
        np.array([end(cloud.columns[axis]) for axis in "xyz"], float) for end in (np.min, np.max)
    )
    header.offsets = np.round((low + high) / 2)
    # The finest power of ten at which the points fit in 32 bits.
    reach = np.maximum(high - header.offsets, header.offsets - low)
    header.scales = 10.0 ** np.ceil(np.log10(np.maximum(reach, 1) / 2e9))
    if cloud.crs:
        write_crs(header, cloud.crs)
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
    if not is_own:  # LAS counts returns from 1, and has colours of 16 bits.
        ones = np.ones(len(cloud.columns["x"]), np.uint8)
        placed = {
            "return_number": ones,
            "number_of_returns": placed.get("return_number", ones),
        } | placed
        if placed.keys() >= _COLOURS and max(placed[name].max() for name in _COLOURS) < 256:
            placed |= {name: placed[name].astype(np.uint16) * 257 for name in _COLOURS}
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
