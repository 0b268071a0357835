"""Writing CSV and TSV.

Arrow's own writer quotes every string and takes one thread, so the lines are joined here.
"""

import gzip
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from valleys.files.write import Output
from valleys.tables.types import as_text, type_of

_BLOCK_BYTES = 2**21  # Of cells, joined by one thread at a time.
_COLUMN_BYTES = 2**14  # More where the columns are many, since each costs some calls.
_BLOCKS = 32  # Held at once. Ctrl-C takes effect in between.


def write_delimited(path: Path, output: Output) -> None:
    name = path.name.lower()
    lines = partial(_lines, "\t" if ".tsv" in name[-7:] else ",", name.endswith(".gz"))
    names = [*output.table.header, *output.results.column_names]
    with path.open("wb") as file:
        file.write(lines(pa.table([[name or None] for name in names], names)))
        for part in output.parts():
            row_bytes = 1 + part.nbytes // len(part)
            step = 1 + max(_BLOCK_BYTES, _COLUMN_BYTES * part.num_columns) // row_bytes
            blocks = [part.slice(start, step) for start in range(0, len(part), step)]
            for first in range(0, len(blocks), _BLOCKS):
                file.writelines(output.table.map(lines, blocks[first : first + _BLOCKS]))


def _lines(separator: str, is_packed: bool, rows: pa.Table) -> bytes | memoryview:
    cells = []
    for column, field in zip(rows.columns, rows.schema, strict=True):
        text = as_text(column, field).cast(pa.string()).combine_chunks()
        cells.append(text if type_of(field) == "number" else _quoted(text, separator))
    join = partial(pc.binary_join_element_wise, null_handling="replace")
    cells[-1] = join(cells[-1], "\n", "")
    lines = _contents(join(*cells, separator))
    # A gzipped file may be several in a row. On tables, the quickest level packs nearly as well.
    return gzip.compress(lines, 1, mtime=0) if is_packed else lines


def _quoted(text: pa.Array, separator: str) -> pa.Array:
    contents = bytes(_contents(text))
    if not any(mark.encode() in contents for mark in (separator, '"', "\n", "\r")):
        return text
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(text, f'["\r\n{separator}]'), quoted, text)


def _contents(text: pa.Array) -> memoryview:
    """The bytes of all the cells, end to end."""
    _, offsets, data = text.buffers()
    start, stop = np.frombuffer(offsets, np.int32)[[text.offset, text.offset + len(text)]]
    return memoryview(data or b"")[start:stop]
