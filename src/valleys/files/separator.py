"""Which character parts the cells of a text file.

General sniffers count only cells, and so split ``52,5;13,4`` at the commas. This one looks for
the numbers.
"""

import csv
import re
from collections.abc import Sequence
from functools import partial
from statistics import mode

from valleys.tables import names
from valleys.tables.cells import is_number
from valleys.tables.wording import Message, Option

_JUDGED_LINES = 60
# What parts the numbers of a vector, or the words of a long text, parts no cells.
_LIST = re.compile(r"\[[-+.\deE,; ]+\]")
_QUOTED = re.compile(r'(?<![^,;\t|\r\n ])"(?:[^"]++|"")*+"(?![^,;\t|\r\n ])')


def choose_separator(head: str) -> str:
    """Return the separator that suits the start of a file best."""
    head = _LIST.sub("0", _QUOTED.sub(_one_line, head))
    lines = [line.strip(" ") for line in re.split(r"\r\n?|\n", head) if line.strip()]
    lines = ([line for line in lines if not line.startswith(("#", "//"))] or lines)[:_JUDGED_LINES]
    if _is_one_column(lines):
        return ";"
    # Under the header "mass,length", the space in "3 kg,5 cm" parts no columns.
    space = "" if lines and "," in lines[0] and " " not in lines[0] else " "
    if len(lines) == 1 and re.search(r"[^\W\d][^ ]* ?[,;\t|]", lines[0]):  # A header and no rows.
        space = ""
    present = [each for each in f",\t;|{space}" if any(each in line for line in lines)] or [","]
    return max(present, key=partial(_merit, lines)) if len(present) > 1 else present[0]


def _one_line(cell: re.Match[str]) -> str:
    return re.sub(r"[\r\n]", " ", cell[0]) if len(cell[0]) < 100 else '"text"'


def _merit(lines: Sequence[str], separator: str) -> tuple[bool, bool, int]:
    """Rank by numbers set apart in most lines, a header that fits them, and then their digits."""
    rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    split = [row for row in rows if len(row) > 1]
    numbers = ["".join(filter(is_number, row)) for row in split]
    is_mark = separator != " "  # Spaces part the words of names and titles too.
    if not any(numbers) or 2 * sum(map(bool, numbers)) < len(rows):
        return False, False, len(split) * is_mark
    shapes = [(len(row), bool(found)) for row, found in zip(split, numbers, strict=True)]
    width = mode(length for length, has_numbers in shapes if has_numbers)
    has_header = is_mark and (width, False) in shapes[: shapes.index((width, True))]
    return True, has_header, sum(map(str.isdigit, "".join(numbers)))


def _is_one_column(lines: Sequence[str]) -> bool:
    """Whether each line is one number, whatever comma it holds."""
    if len(lines) < 2 or not all(map(is_number, lines[1:])):
        return False
    first, *rest = lines
    if first.isidentifier() or any(re.fullmatch(r"-?\d+,0\d+", line) for line in lines):
        return "," not in first or is_number(first)
    if "," in first or not any("," in line for line in rest):
        return False
    if names.unit(first) or not all("," in line for line in rest):
        return True
    raise ValueError(
        f"{rest[0]!r} may be two cells or one number. "
        + Message(
            "Give {} for the first or {} for the second.",
            Option("separator", ","),
            Option("separator", ";"),
        )
    )
