"""Tables in text: delimited, in columns parted by white space, or ARFF."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

import chardet
import duckdb

from valleys.files.cells import is_number
from valleys.files.layout import HEAD_ROWS, Layout, Row, find_layout
from valleys.files.separator import choose_separator
from valleys.files.table import Reading, Table, counted, default_name

MAX_COLUMNS = 20_000

_END = "end of the table"
# Left to choose among all encodings, chardet took a fifth of European tables for Big5 or the like.
_GUESSES: dict[str, Any] = {
    "encoding_era": chardet.EncodingEra.MODERN_WEB,
    "exclude_encodings": ["big5"],
}
# Names from several Western languages fit no one language's statistics. Unweighted, over a third of
# such tables were taken for Central European.
_PRIORS: dict[str | None, float] = {"Windows-1252": 1.5}
_HEAD_CHARACTERS = 2**20
_JSON = re.compile(r'\s*(\[\s*)?\{\s*"')
_ARFF = re.compile(r"(\s*%.*\n)*+\s*@relation\b", re.IGNORECASE)
_ARFF_NAME = re.compile(r"""^\s*@attribute\s+(?:'(.*?)'|"(.*?)"|([^\s{]+))\s*(\S?)""", re.I | re.M)

csv.field_size_limit(2**31 - 1)  # Split at the wrong separator, a whole line is one cell.


def _likeliest_encoding(raw: bytes) -> str:
    guesses = chardet.detect_all(raw, ignore_threshold=True, max_bytes=len(raw), **_GUESSES)
    best = max(guesses, key=lambda guess: guess["confidence"] * _PRIORS.get(guess["encoding"], 1))
    return best["encoding"] or "utf-8"


def read_text(raw: bytes, reading: Reading) -> Table:
    encoding = reading.encoding or _likeliest_encoding(raw)
    try:
        text = io.TextIOWrapper(io.BytesIO(raw), encoding).read().removeprefix("\ufeff")
    except LookupError as error:
        raise ValueError(f"There is no encoding {encoding!r}. Try utf-8 or cp1252.") from error
    except UnicodeError as error:
        raise ValueError(
            f"The file is not a table in xlsx, Parquet, .npy or {encoding} text. Try --encoding."
        ) from error

    if _JSON.match(text):
        raise ValueError("JSON is not read. Save the table as CSV, xlsx or Parquet.")
    table = _read_arff(text, reading) if _ARFF.match(text) else _read_delimited(text, reading)
    is_certain = reading.encoding or text.isascii() or encoding.lower().startswith("utf")
    if not is_certain and (word := re.search(r"[A-Za-z]{0,12}[^\0-\x7f]\w{0,12}", text)):
        table.notes.append(
            f"Read the text as {encoding}. If '{word[0]}' looks wrong, give --encoding."
        )
    return table


def _read_delimited(text: str, reading: Reading) -> Table:
    separator = reading.separator or choose_separator(text[: _head_end(text)])
    if spaced := separator == " ":
        text, separator = _close_up(text)
    lines = io.StringIO(text[: _head_end(text)])
    head, offsets = [], [0]
    # DuckDB lets a space come before an opening quote, so the same cells are seen here.
    padded = f'{separator} "' in lines.getvalue()
    for row in islice(csv.reader(lines, delimiter=separator, skipinitialspace=padded), HEAD_ROWS):
        head.append(row)
        offsets.append(lines.tell())
    layout = find_layout(head, reading)

    widths = sorted(filter(None, map(_width, head[layout.start :]))) or [0]
    width = widths[-1]
    if spaced and layout.header and widths[0] == width == len(layout.header) + 1:
        layout = layout._replace(header=["", *layout.header])  # R gives its row names no name.
    if layout.header:
        # A longer row is an error: an unquoted separator has probably shifted its cells.
        width = max(_width(layout.header), min(len(layout.header), widths[len(widths) // 2]))
    table = load_cells(text[offsets[layout.start] :], separator, width, layout, reading)
    # Semicolons are used where the comma is the decimal mark.
    if separator == ";" and any("," in cell for row in head for cell in row if is_number(cell)):
        table.likely_decimal = ","
    return table


def load_cells(
    body: str,
    separator: str,
    width: int,
    layout: Layout,
    reading: Reading,
    types: Sequence[str | None] = (),
) -> Table:
    """Load the rows below the header. Cells stay text, but in the columns that have a type."""
    connection = reading.connect()
    try:
        skipped = _load_grid(connection, body, separator, '"', width, layout.start)
    except ValueError:
        # Many programs write tabs with no quoting, so that a quote is a character like any other.
        if separator != "\t":
            raise
        skipped = _load_grid(
            connection := reading.connect(), body, separator, "", width, layout.start
        )
    notes = [f"Skipped {counted(skipped, 'empty row')}."] if skipped else []

    # A column with no name and no cells is a margin, or a separator at the end of each line.
    header = [*(layout.header or []), *[""] * width]
    filled = connection.execute("SELECT count(COLUMNS(*)) FROM grid").fetchall()[0]
    kept = [column for column, count in enumerate(filled) if count or header[column].strip()]
    types = types or [None] * width
    chosen = (f"c{old}::{types[old] or 'VARCHAR'} AS c{new}" for new, old in enumerate(kept))
    connection.execute(f"CREATE VIEW cells AS SELECT {', '.join(chosen) or 'c0'} FROM grid")
    return Table(
        connection,
        [header[old] if layout.header else default_name(new) for new, old in enumerate(kept)],
        notes=layout.notes + notes,
        untyped={new for new, old in enumerate(kept) if not types[old]},
        decimal=reading.decimal,
    )


def _load_grid(
    connection: duckdb.DuckDBPyConnection,
    body: str,
    separator: str,
    quote: str,
    width: int,
    lines_above: int,
) -> int:
    """Make the table ``grid``, less the rows that are empty or a comment. Return their count."""
    if width > MAX_COLUMNS:
        raise ValueError(
            f"The table has {width:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Use .npy, or a column of vectors in Parquet."
        )
    # DuckDB's sniffer drops rows and rounds numbers without a word, so all is spelled out. It also
    # drops whatever follows an unclosed quote, which a last row of our own shows up.
    try:
        connection.read_csv(
            io.BytesIO(body.rstrip("\n").encode() + f"\n{_END}\n".encode()),
            auto_detect=False,
            header=False,
            sep=separator,
            quotechar=quote,
            escapechar=quote,
            columns={f"c{column}": "VARCHAR" for column in range(width)},
            null_padding=True,
            parallel='"' not in body,  # Threads cannot pad rows whose cells may span lines.
        ).to_table("grid")
    except duckdb.InvalidInputException as error:
        raise ValueError(_explain(str(error), lines_above)) from error
    length, last = connection.execute("SELECT count(*), arg_max(c0, rowid) FROM grid").fetchall()[0]
    if last != _END:
        raise ValueError(f"A quote near row {max(length, 1):,} of the table is never closed.")

    rest = ", ".join(["''", *(f"c{column}" for column in range(1, width))])
    # Only white space and "!\"#" sort below "$", which spares most rows the patterns.
    is_blank = (
        "CASE WHEN c0 >= '$' THEN false ELSE coalesce(c0 SIMILAR TO '\\s*|#[ #].*', true) "
        f"AND concat({rest}) SIMILAR TO '\\s*' END"
    )
    query = f"DELETE FROM grid WHERE rowid = {length - 1} OR {is_blank}"
    return int(connection.execute(query).fetchall()[0][0]) - 1


def to_csv(rows: Iterable[Iterable[Any]]) -> str:
    """Join cells that another library has split, since DuckDB loads CSV the fastest."""
    text = io.StringIO()
    try:
        csv.writer(text, lineterminator="\n").writerows(rows)
    except csv.Error as error:
        raise ValueError(f"The file's quotes do not pair up: {error}.") from error
    return text.getvalue()


def _close_up(text: str) -> tuple[str, str]:
    """Return columns that white space parts with one separator between cells, and that one."""
    lines = [line.strip() for line in text.replace("\t", " ").split("\n")]
    first = next((at for at, line in enumerate(lines) if line and line[0] != "#"), 0)
    # NumPy and gnuplot write the names of the columns as the last comment.
    above = lines[max(first - 1, 0)].lstrip("#").split()
    below = lines[first].split()
    if len(above) == len(below) and any(map(is_number, below)) and not any(map(is_number, above)):
        lines[first - 1] = " ".join(above)
    lines = ["" if line[:1] == "#" else line for line in lines]
    text = "\n".join(lines)
    if '"' in text:  # Spaces within quotes must stay.
        return to_csv(csv.reader(lines, delimiter=" ", skipinitialspace=True, strict=True)), ","
    while "  " in text:
        text = text.replace("  ", " ")
    return text.replace(" ", "\t"), "\t"


def _read_arff(text: str, reading: Reading) -> Table:
    # SciPy's reader is of no use: it refuses string attributes, and returns no cell as it was.
    declarations, *rest = re.split(r"^\s*@data\b.*\n?", text, maxsplit=1, flags=re.I | re.M)
    attributes = _ARFF_NAME.findall(declarations)
    if not (attributes and rest):
        raise ValueError("The ARFF file lacks its @attribute lines or its @data line.")
    lines = ["" if line.startswith("%") else line for line in map(str.strip, rest[0].split("\n"))]
    if any(line.startswith("{") for line in lines):
        raise ValueError("Sparse ARFF is not read. Convert it with Weka's SparseToNonSparse.")
    quote = '"' if re.search(r"""(?m)(^|,)\s*\"""", rest[0]) else "'"
    separator = "," if "," in rest[0] else "\t" if "\t" in rest[0] else " "
    rows = csv.reader(
        lines, delimiter=separator, quotechar=quote, escapechar="\\", skipinitialspace=True
    )
    header = ["".join(attribute[:3]) for attribute in attributes]
    layout = Layout(header, declarations.count("\n") + 1, [])
    table = load_cells(to_csv(rows), ",", len(header), layout, reading)
    table.nominal = {at for at, attribute in enumerate(attributes) if attribute[3] == "{"}
    return table


def _head_end(text: str) -> int:
    """Return where the first lines end. The start of the file is enough to find the layout."""
    return text.find("\n", _HEAD_CHARACTERS) + 1 or len(text)


def _width(row: Row) -> int:
    return next((width for width in range(len(row), 0, -1) if row[width - 1].strip()), 0)


def _explain(error: str, lines_above: int) -> str:
    """Shorten DuckDB's page on a malformed line to a sentence."""
    line = re.search(r"Error on Line: (\d+)", error)
    where = f"Line {lines_above + int(line[1]):,}" if line else "A line"
    if expected := re.search(r"Expected Number of Columns: (\d+)", error):
        return (
            f"{where} has more cells than the {expected[1]} columns of the table. Put quotes "
            "around cells that hold the separator, or give --separator or --skip-rows."
        )
    if "unterminated quote" in error:
        return f"{where} has a quote that does not close at the end of its cell."
    return f"{where} cannot be read: {error.splitlines()[0]}"
