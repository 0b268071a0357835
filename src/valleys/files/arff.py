"""Weka's ARFF. SciPy's reader refuses string attributes, and returns no cell as it was."""

import re
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from valleys.files.decoding import read_utf8
from valleys.files.reading import Reading
from valleys.files.splitting import as_columns, lines_of
from valleys.tables.table import Origin, Table
from valleys.tables.wording import Message

# As in Weka, commas and white space both part the tokens, and % starts a comment anywhere.
_TOKEN = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|%.*|[{}]|[^\s,{}%'"]+|['"]""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t", "u001E": "\x1e"}
_NUMERIC = ("numeric", "real", "integer")

Lines = Iterator[tuple[int, list[str]]]


def read_arff(path: Path, reading: Reading) -> Table:
    text, notes = read_utf8(path, reading.encoding)
    lines = _tokenise(text)
    attributes = _read_attributes(lines)
    columns = as_columns(_rows(lines, len(attributes)), len(attributes))
    names = [_unquote(name) for name, *_ in attributes]
    as_text = Table(pa.table(columns, names))
    origin = Origin(notes, decimal=".")
    for column, (_, kind, *rest) in enumerate(attributes):
        if kind.lower() in _NUMERIC:
            origin.untyped.add(column)
        elif kind == "{" or as_text.holds_numbers(column):  # Declared to be no measurement.
            columns[column] = columns[column].dictionary_encode()
        if kind.lower() == "date" and (order := re.match("[^y]*?([dM])", "".join(rest))):
            origin.dates = "dmy" if order[1] == "d" else "mdy"
    return Table(pa.table(columns, names), origin)


def _tokenise(text: bytes) -> Lines:
    for number, line in enumerate(lines_of(text), 1):
        tokens = _TOKEN.findall(line)
        if tokens and tokens[-1][0] == "%":
            tokens.pop()
        if "'" in tokens or '"' in tokens:
            raise ValueError(f"A quote that opens in line {number:,} is never closed.")
        if tokens:
            yield number, tokens


def _read_attributes(lines: Lines) -> list[list[str]]:
    """Read up to the data. Return each attribute's name, type and whatever follows."""
    attributes: list[list[str]] = []
    for number, (keyword, *rest) in lines:
        if keyword.lower() == "@data" and attributes:
            return attributes
        if keyword.lower() == "@attribute":
            if len(rest) < 2 or rest[1].lower() not in (*_NUMERIC, "{", "string", "date"):
                raise ValueError(
                    f"The attribute in line {number:,} must have a name, in quotes if it has "
                    "spaces, and be numeric, nominal, a string or a date."
                )
            attributes.append(rest)
    raise ValueError("The ARFF file lacks its @attribute lines or its @data line.")


def _rows(lines: Lines, width: int) -> Iterator[list[str]]:
    for number, tokens in lines:
        if tokens[0] == "{":
            raise ValueError("Sparse ARFF is not read. Convert it with Weka's SparseToNonSparse.")
        if "{" in tokens:
            raise ValueError(
                f"Line {number:,} has a weight in braces. "
                + Message("Make the weights an attribute, and give {sample_weight}.")
            )
        if len(tokens) != width:
            raise ValueError(
                f"Line {number:,} has {len(tokens)} values for {width} attributes. Put ? for a "
                "missing value, and quotes around one with spaces."
            )
        yield [_unquote(token) if token[0] in "'\"" else token for token in tokens]


def _unquote(token: str) -> str:
    if token[0] not in "'\"":
        return token
    return re.sub(r"\\(u001E|.)", lambda found: _ESCAPES.get(found[1], found[1]), token[1:-1])
