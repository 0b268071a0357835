"""The waveforms inside a LAS file, which laspy does not copy.

They are one extended record. Each point counts from that record's start, so it can be moved whole.
"""

import os
import struct
from pathlib import Path
from typing import Any

WAVEFORMS = "LASF_Spec", 65535
_RECORD = struct.Struct("<2x16sHQ32x")  # Its maker, its number and the length of what follows.
# Where the header points to the waveforms, and to all extended records.
_START, _EXTENDED = 227, 235


def find_waveforms(path: Path, header: Any) -> bytes | None:
    """Return the record, with its own header."""
    start = header.start_of_waveform_data_packet_record
    if not (start and header.global_encoding.waveform_data_packets_internal):
        return None
    with path.open("rb") as file:
        file.seek(min(start, path.stat().st_size))
        rest = file.read()
    if len(rest) < _RECORD.size:
        return None
    _, number, length = _RECORD.unpack_from(rest)
    return rest[: _RECORD.size + length] if number == WAVEFORMS[1] else None


def append_waveforms(path: Path, header: Any, record: bytes) -> None:
    with path.open("r+b") as file:
        start = file.seek(0, os.SEEK_END)
        file.write(record)
        file.seek(_START)
        file.write(struct.pack("<Q", start))
        if header.version.minor >= 4:
            first, count = struct.unpack("<QI", file.read(12))
            file.seek(_EXTENDED)
            file.write(struct.pack("<QI", first if count else start, count + 1))
