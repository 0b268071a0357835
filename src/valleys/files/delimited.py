"""Tables in text: delimited, or in columns parted by white space."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from statistics import mode

from valleys.files.decoding import read_utf8
from valleys.files.header import HEAD_ROWS, Layout, Row, find_layout, name_columns
from valleys.files.reading import Reading
from valleys.files.separator import choose_separator
from valleys.files.splitting import Dialect, lines_of, split_columns, used_width
from valleys.runtime.job import count_threads
from valleys.tables import names
from valleys.tables.cells import is_number, is_word
from valleys.tables.table import Table
from valleys.tables.wording import Message, counted

# The start of a file is enough to find its layout: this many cells, or at least these rows.
_HEAD_CELLS, _FEW_ROWS = 10_000, 24
_HEAD_BYTES = 2**16

# LAMMPS, PLUMED and Zeek say which line has the names.
_DECLARED = re.compile(r"(ITEM: ATOMS|#! FIELDS|#fields(?=\t))\s+(\S.*)")
_COMMENT = re.compile(r"\s*(#+!?|//+|%+|@)\s*")


def read_delimited(path: Path, reading: Reading) -> Table:
    text, notes = read_utf8(path, reading.encoding)
    declared = _declared_header(text) if reading.separator in (None, " ", "\t") else None
    separator = reading.separator or (" " if declared else choose_separator(_start(text)))
    if declared and re.search(rb"(?m)^#fields\t", text[:_HEAD_BYTES]):  # Its comments have cells.
        text, separator = re.sub(rb"(?m)^#[^\r\n]*", b"", text), "\t"
    dialect = Dialect(separator, f'{separator} "'.encode() in text[:_HEAD_BYTES])
    head, sources = _head(text, dialect)

    is_free = reading.header is not False and reading.skip_rows is None
    layout = declared if declared and is_free else find_layout(head, reading)
    if layout.header is None and reading.header is None:
        layout = _named_in_a_comment(layout, head, sources, separator)
    rows = [row for row in head[layout.start :] if used_width(row)]
    if layout.header and rows:
        layout = _line_up(layout, rows, sources, separator, bool(declared or reading.header))

    widths = sorted(map(used_width, rows)) or [1]
    width = max(widths[-1], mode(map(len, rows or [""])))
    if layout.header:
        # A longer row is an error: an unquoted separator has probably shifted its cells.
        usual = sorted(map(len, rows or [layout.header]))[len(rows) // 2]
        width = max(used_width(layout.header), min(len(layout.header), usual))
    above = [line for source in sources[: layout.start] for line in source]
    start, threads = len("".join(above).encode()), count_threads(reading.n_jobs) > 1
    table = name_columns(split_columns(text, start, dialect, width, len(above), threads), layout)
    table.origin.notes += notes
    table.origin.untyped = set(range(len(table.names)))
    table.origin.semicolons = separator == ";"
    return table


def _start(text: bytes) -> str:
    """Return whole lines, enough of them even if they are long, and no cell cut in two."""
    lines, size, quotes = [], 0, 0
    for line in lines_of(text):
        lines.append(line)
        size, quotes = size + len(line), quotes + line.count('"')
        if size > _HEAD_BYTES and len(lines) >= _FEW_ROWS and (quotes % 2 == 0 or size > 2**24):
            break
    return "".join(lines)


def _head(text: bytes, dialect: Dialect) -> tuple[list[Row], list[list[str]]]:
    """Return the first rows, and the lines of each. Between spaces, a comment has no cells."""
    head: list[Row] = []
    sources: list[list[str]] = [[]]

    def noted() -> Iterator[str]:
        for line in lines_of(text):
            sources[-1].append(line)
            yield "" if dialect.separator == " " and _COMMENT.match(line) else line

    cells = 0
    for row in dialect.rows(noted()):
        head.append(row)
        sources.append([])
        cells += len(row)
        filled = sum(map(bool, head))
        if filled >= HEAD_ROWS or (cells > _HEAD_CELLS and filled >= _FEW_ROWS) or len(head) > 5000:
            break
    return head, sources


def _declared_header(text: bytes) -> Layout | None:
    for at, line in enumerate(islice(lines_of(text), 20)):
        if found := _DECLARED.match(line):
            return Layout(found[2].split(), at + 1, [])
    return None


def _named_in_a_comment(
    layout: Layout, head: list[Row], sources: list[list[str]], separator: str
) -> Layout:
    """NumPy, gnuplot and CloudCompare write the names as the last comment above the data."""
    lines = ("".join(source) for source in reversed(sources[: layout.start]))
    line = next((line for line in lines if re.search(r"[^\W\d]", line)), "")
    if not (marker := _COMMENT.match(line)):
        return layout
    rest = re.sub(r"(?i)^(col(umn)?s|fields|variables)\s*[:=]\s*", "", line[marker.end() :])
    for each in separator, " ", ",":
        header = _with_units(next(Dialect(each).rows(iter([rest])), []))
        if len(header) == used_width(head[layout.start]) and not any(map(is_number, header)):
            return Layout([name.strip() for name in header], layout.start, [])
    # It may be any remark, unless it names coordinates.
    return layout._replace(header=line.split()) if _names_positions(line.split()) else layout


def _line_up(
    layout: Layout, rows: list[Row], sources: list[list[str]], separator: str, is_certain: bool
) -> Layout:
    """Give each cell of the first rows its name, or refuse to guess."""
    header, is_spaced = list(layout.header or []), separator == " "
    width = mode(map(len, rows))
    if is_spaced:
        header = header if len(header) == width else _with_units(header)
    elif len(header) == width + 1 and _COMMENT.fullmatch(header[0]):
        header = header[1:]
    if len(header) + 1 == width:
        is_quoted = "".join(sources[layout.start]).lstrip().startswith('"')
        if (is_quoted or separator in " \t") and _are_row_names(header, rows):
            header = ["", *header]  # R gives its row names no name.
    if len(header) == width or not is_spaced:
        return layout._replace(header=header)

    is_apart = not "".join(sources[layout.start]).strip()
    is_like_names = len(header) > 2 < width and len(header) <= 2 * width and not is_apart
    if is_certain or is_like_names or _names_positions(header):
        raise ValueError(
            f"The header {' '.join(header)[:60]!r} has {counted(len(header), 'name')}, but the "
            f"rows have {counted(width, 'cell')}. "
            + Message(
                "Put quotes around names and cells with spaces, or give {header}.", header=False
            )
        )
    return Layout(None, layout.start, [f"Took {' '.join(header)[:60]!r} for a title."])


def _are_row_names(header: Row, rows: Sequence[Row]) -> bool:
    """Whether the first cells are distinct words or rising whole numbers, and have no name."""
    first = [row[0] for row in rows]
    if len(set(first)) < len(first) or not any(row[-1].strip() for row in rows):
        return False
    if list(header[: len(first)]) == first:  # A matrix of distances.
        return True
    if all(cell.isdecimal() for cell in first):
        beside = [row[1] for row in rows if len(row) > 1]
        is_named = names.is_id(header[0]) and not all(map(str.isalnum, beside))
        return not is_named and sorted(first, key=int) == first
    return all(map(is_word, first))


def _with_units(words: Sequence[str]) -> list[str]:
    """Join each unit in brackets to the name before it."""
    joined: list[str] = []
    for word in words:
        if joined and re.fullmatch(r"\(.*\)|\[.*\]", word):
            joined[-1] += f" {word}"
        else:
            joined.append(word)
    return joined


def _names_positions(words: Sequence[str]) -> bool:
    return bool(names.places(words) or names.axes(words) or names.skies(words))
