"""Splitting the lines below a header into columns of text.

Arrow does it where all lines are regular. The rest go to Python's reader, which is ten times
slower but can pad a short row and name a faulty line.
"""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from valleys.tables.cells import is_number
from valleys.tables.wording import Message, counted

MAX_COLUMNS = 20_000
_BATCH_CELLS = 2**18
_CHECKED_BYTES = 2**18  # At once, so that they stay in the cache.


csv.field_size_limit(2**31 - 1)  # A cell may be as long as the file.


class Dialect(NamedTuple):
    separator: str  # A space stands for any run of white space.
    is_padded: bool = False  # Whether a space may come before an opening quote.
    is_quoted: bool = True

    def rows(self, lines: Iterator[str], strict: bool = False) -> Any:
        if self.separator == " ":
            lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
        return csv.reader(
            lines,
            delimiter=self.separator,
            skipinitialspace=self.is_padded or self.separator == " ",
            quoting=csv.QUOTE_MINIMAL if self.is_quoted else csv.QUOTE_NONE,
            strict=strict,
        )


def lines_of(text: bytes, start: int = 0) -> Iterator[str]:
    """Yield lines with their ends, whichever those are."""
    stream = io.BytesIO(text)
    stream.seek(start)
    return io.TextIOWrapper(stream, "utf-8", newline="")


def split_columns(
    text: bytes, start: int, dialect: Dialect, width: int, lines_above: int, threads: bool
) -> list[pa.ChunkedArray]:
    """Split the text from ``start`` on. Blank lines and comments are no rows."""
    if width > MAX_COLUMNS:
        raise ValueError(
            f"The table has {width:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Use .npy, or a column of vectors in Parquet."
        )
    with suppress(pa.ArrowInvalid):
        if columns := _split_regular(text, start, dialect, width, threads):
            return columns
    try:
        return _split_any(lines_of(text, start), dialect, width, lines_above)
    except _QuoteError as error:
        if dialect.separator != "\t":
            raise ValueError(str(error)) from error
    # Many programs write tabs with no quoting, so that a quote is a character like any other.
    return _split_any(lines_of(text, start), Dialect("\t", is_quoted=False), width, lines_above)


def as_columns(rows: Iterator[Sequence[str]], width: int) -> list[pa.ChunkedArray]:
    """Turn rows of one length into columns, with null for an empty cell."""
    chunks: list[list[pa.Array]] = [[] for _ in range(width)]
    while batch := list(islice(rows, max(500, _BATCH_CELLS // width))):
        for found, cells in zip(chunks, zip(*batch, strict=True), strict=True):
            found.append(pa.array([cell or None for cell in cells], pa.string()))
    return [pa.chunked_array(each, pa.string()) for each in chunks]


def used_width(row: Sequence[str]) -> int:
    return next((width for width in range(len(row), 0, -1) if row[width - 1].strip()), 0)


class _QuoteError(Exception):
    pass


def _split_regular(
    text: bytes, start: int, dialect: Dialect, width: int, threads: bool
) -> list[pa.ChunkedArray]:
    """Return nothing, or raise ArrowInvalid, unless Python's reader would give the same cells."""
    separator, has_quotes = dialect.separator, text.find(b'"', start) >= 0
    if not separator.isascii():
        return []
    if separator == " " and not has_quotes:
        text, start = _close_up(text[start:]), 0
    elif (
        separator == " "
        or dialect.is_padded
        or (
            has_quotes and not _are_quotes_regular(np.frombuffer(text, np.uint8)[start:], separator)
        )
    ):
        return []
    names = [f"c{column}" for column in range(width)]
    table = pyarrow.csv.read_csv(
        pa.BufferReader(pa.py_buffer(text).slice(start)),
        pyarrow.csv.ReadOptions(
            column_names=names, use_threads=threads, block_size=min(2**20 + width * 2**13, 2**26)
        ),
        pyarrow.csv.ParseOptions(
            delimiter=separator, quote_char=has_quotes and '"', newlines_in_values=has_quotes
        ),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()),
            null_values=[""],
            strings_can_be_null=True,
            check_utf8=False,
        ),
    )
    # A spreadsheet pads a comment with separators, and in one column any line fits.
    if width == 1 or text.find(b"#", start) >= 0:
        odd = r"^(#[ #]|\s+$)" if width == 1 else "^#[ #]"
        if pc.any(pc.match_substring_regex(table.column(0), odd)).as_py():
            return []
    return list(table.columns)


def _close_up(text: bytes) -> bytes:
    """Leave one space between cells, and no comments."""
    if b"#" in text:
        text = re.sub(rb"(?m)^[ \t]*#[^\r\n]*", b"", text)
    codes = np.frombuffer(text.replace(b"\t", b" "), np.uint8)
    is_space, is_gap = codes == ord(" "), codes <= ord(" ")
    # Of a run of spaces only the last stays, and only between two cells.
    if (is_spare := is_space & np.append(is_gap[1:], True)).any():
        codes = codes[~is_spare]
        is_space, is_gap = codes == ord(" "), codes <= ord(" ")
    if (is_spare := is_space & np.append(True, is_gap[:-1])).any():
        codes = codes[~is_spare]
    return codes.tobytes()


def _are_quotes_regular(codes: np.ndarray, separator: str) -> bool:
    """Whether quotes pair up around whole cells. Arrow would run past one that does not."""
    is_edge = np.zeros(256, bool)
    is_edge[list(f'{separator}"\r\n'.encode())] = True
    is_open = 0
    for start in range(0, len(codes), _CHECKED_BYTES):
        quotes = np.flatnonzero(codes[start : start + _CHECKED_BYTES] == ord('"')) + start
        for beside in quotes[is_open::2] - 1, quotes[1 - is_open :: 2] + 1:
            if not is_edge.take(codes.take(beside, mode="clip")).all():
                return False
        is_open = (is_open + len(quotes)) % 2
    return not is_open


def _split_any(
    lines: Iterator[str], dialect: Dialect, width: int, lines_above: int
) -> list[pa.ChunkedArray]:
    is_spaced = dialect.separator == " "
    if is_spaced:
        lines = ("" if line.lstrip().startswith("#") else line for line in lines)
    reader = dialect.rows(lines, strict=True)

    def rows() -> Iterator[list[str]]:
        line, first = lines_above + 1, None
        try:
            for row in reader:
                if not _is_no_row(row):
                    first = first or row
                    if is_spaced and not len(first) == len(row) == width:
                        row = _fit_labels(row, first, width, line)
                    yield row if len(row) == width else _fit(row, width, line)
                line = lines_above + reader.line_num + 1
        except csv.Error as error:
            fault = "is never closed" if "end of data" in str(error) else "closes within its cell"
            raise _QuoteError(f"A quote that opens in line {line:,} {fault}.") from error

    return as_columns(rows(), width)


def _is_no_row(row: list[str]) -> bool:
    """A line of separators alone is a row, with all its cells empty."""
    if not row or (len(row) == 1 and row[0].isspace()):
        return True
    return row[0].startswith(("# ", "##")) and used_width(row) == 1


def _fit_labels(row: list[str], first: list[str], width: int, line: int) -> list[str]:
    """Between spaces an empty cell leaves no trace, so only the words at the end may differ."""
    if row[0] == "ITEM:":
        raise ValueError(f"A second frame starts in line {line:,}. Give one frame of the dump.")
    if _numbers_end(row) != _numbers_end(first) or len(row) > width == _numbers_end(row):
        raise ValueError(
            f"Line {line:,} has {counted(len(row), 'cell')} between spaces, and the first row has "
            f"{len(first)}, so they cannot be lined up. Put NA for an empty cell, and quotes "
            "around one with spaces."
        )
    return [*row[: width - 1], " ".join(row[width - 1 :])]


def _fit(row: list[str], width: int, line: int) -> list[str]:
    if used_width(row) > width:
        raise ValueError(
            f"Line {line:,} has more cells than the {width} columns of the table. Put quotes "
            + Message("around cells that hold the separator, or give {separator} or {skip_rows}.")
        )
    return [*row, *[""] * width][:width]


def _numbers_end(row: Sequence[str]) -> int:
    return next((end for end in range(len(row), 0, -1) if is_number(row[end - 1])), 0)
