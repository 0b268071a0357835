"""Reading a column as numbers, however they are stored or written."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from valleys.runtime.arrays import Floats
from valleys.tables import cells, names, types
from valleys.tables.wording import Message, Option

# With this many, cells that all have three digits after the mark are no coincidence.
_MANY = 8
_PIECE = 2**18
_SWAP = bytes.maketrans(b",.", b".,")


def read_numbers(column: pa.ChunkedArray, mark: cells.Mark) -> Floats:
    """Return the numbers, with NaN for the cells that hold none.

    The decimal mark settles only the cells that can be read both ways.
    """
    column = types.plain(column)
    if column.type in (pa.string(), pa.large_string()):
        column = _read_column(column, mark)
    elif pa.types.is_decimal(column.type):  # By way of its text, 0.1 is the nearest float.
        column = column.cast(pa.string())
    elif not (types.is_number(column.type) or pa.types.is_boolean(column.type)):
        return np.full(len(column), np.nan)
    if column.type != pa.float32():
        column = column.cast(pa.float64(), safe=False)
    return column.to_numpy()


def choose_mark(
    sample: Sequence[str], name: str, prevailing: cells.Mark | None, semicolons: bool
) -> cells.Mark:
    """Settle the decimal mark of a column in which no cell proves one, or ask for it."""
    if not re.search("[.,]", "".join(sample)):
        return prevailing or "."
    numbers = [cell for cell in sample if cells.is_number(cell)]
    marked = [cell for cell in numbers if re.search("[.,]", cells.bare(cell))]
    if not marked:
        return prevailing or "."
    mark: cells.Mark = "," if "," in cells.bare(marked[0]) else "."
    if names.is_degrees(name):  # No latitude has thousands.
        return prevailing or mark
    # 706 among 1.925 and 4.724 is a number too small to need the mark.
    is_mixed = any(re.fullmatch(r"[-+]?\d{3}", cells.bare(cell)) for cell in numbers)
    if prevailing and not (prevailing == mark and is_mixed and len(marked) >= _MANY):
        return prevailing
    if not is_mixed and semicolons == (mark == ","):
        return mark
    word, other = ("comma", ".") if mark == "," else ("point", ",")
    raise ValueError(
        f"{marked[0]!r} in column {name!r} may have a decimal {word} or a {word} for thousands. "
        + Message(
            "Give {} for the first or {} for the second.",
            Option("decimal", mark),
            Option("decimal", other),
        )
    )


def _read_column(text: pa.ChunkedArray, mark: cells.Mark) -> pa.ChunkedArray:
    with suppress(pa.ArrowInvalid):
        _read_plain(text.slice(0, 100), mark)  # A cast that fails still visits every cell.
        return _read_plain(text, mark)
    # Few calls on long pieces, since each compiles its pattern anew.
    pieces = (text.slice(start, _PIECE).combine_chunks() for start in range(0, len(text), _PIECE))
    return pa.chunked_array([_read_text(piece, mark) for piece in pieces], pa.float64())


def _read_text(text: pa.Array, mark: cells.Mark) -> pa.Array:
    """The patterns cost twenty times as much as a cast, so only odd cells get them."""
    is_plain = pc.match_substring_regex(text, rf"^-?[0-9]+([{mark}][0-9]+)?([eE][-+]?[0-9]+)?$")
    is_odd = pc.invert(is_plain).fill_null(False)
    plain = _read_plain(pc.if_else(is_plain, text, None), mark)
    if not len(odd := text.filter(is_odd)):
        return plain
    distinct = odd.dictionary_encode()  # Mostly a few marks for a missing value.
    numbers = _read_odd(distinct.dictionary, mark).take(distinct.indices)
    return pc.replace_with_mask(plain, is_odd, numbers)


def _read_plain(text: Any, mark: str) -> Any:
    """Read digits and this mark, in an array or a chunked one, or raise ArrowInvalid."""
    if mark == ".":
        return text.cast(pa.float64())
    if isinstance(text, pa.ChunkedArray):
        return pa.chunked_array([_read_plain(each, mark) for each in text.chunks], pa.float64())
    # Swapping the marks in the bytes is quick, and makes a point fail as the comma would.
    *layout, data = text.buffers()
    swapped = pa.py_buffer(bytes(data or b"").translate(_SWAP))
    parts = [*layout, swapped]
    return pa.Array.from_buffers(text.type, len(text), parts, offset=text.offset).cast(pa.float64())


def _read_odd(text: pa.Array, mark: cells.Mark) -> pa.Array:
    if pc.any(pc.match_substring_regex(text, f"[{''.join(cells.WIDE)}]")).as_py():
        for wide, narrow in cells.WIDE.items():
            text = pc.replace_substring(text, wide, narrow)
    text = pc.utf8_trim(text, cells.SPACES)
    for pattern, kept in (cells.BEFORE, r"\1"), (cells.AFTER, r"\1"), (cells.OWED, r"-\1\2"):
        if pc.any(pc.match_substring_regex(text, pattern)).as_py():
            text = pc.replace_substring_regex(text, pattern, kept, max_replacements=1)
    readings = []
    for each in ".," if mark == "." else ",.":
        fits = pc.match_substring_regex(text, f"^(?:{cells.NUMBERS[each]})$")
        digits = pc.replace_substring_regex(pc.if_else(fits, text, None), cells.GROUPERS[each], "")
        readings.append(_read_plain(digits, each))
        text = pc.if_else(fits, None, text)
    return pc.coalesce(*readings)
