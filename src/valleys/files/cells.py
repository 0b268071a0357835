"""What a cell of text holds: a number as people write it, a mark for no value, or a word."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Literal, NamedTuple

Mark = Literal[".", ","]

MISSING = frozenset(
    ["", "-", "--", ".", "?", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "\\n"]
)

# Python and DuckDB both read these patterns.
_SYMBOLS = "[$€£¥%°]"
_SPACES = " \t\u00a0\u202f"
_MINUS = "\u2212"
_OWED = r"^\(([0-9].*)\)$|^([0-9].*)-$"  # Accountants write -5 as (5) or 5-.
_GROUPERS = {".": f"[,'\u2019{_SPACES}]", ",": f"[.'\u2019{_SPACES}]"}
_NUMBERS = {
    mark: rf"[-+]?(([1-9][0-9]{{0,2}}({grouper}[0-9]{{3}})+|[0-9]+)([{mark}][0-9]*)?"
    rf"|[{mark}][0-9]+)([eE][-+]?[0-9]+)?"
    for mark, grouper in _GROUPERS.items()
}
# The patterns tell only 0 from the other digits. With those made alike, most answers are cached.
_ONE_DIGIT = str.maketrans("23456789", "11111111")
_matches_point = re.compile(_NUMBERS["."]).fullmatch
_matches_comma = re.compile(_NUMBERS[","]).fullmatch
_remove_symbols = re.compile(_SYMBOLS).sub


class Tally(NamedTuple):
    """How many cells hold numbers and words, and how many more prove a decimal point than a comma.

    ``1,234`` proves neither.
    """

    numbers: int
    words: int
    point_lead: int

    @property
    def is_numeric(self) -> bool:
        """Whether at least half of the cells that hold anything hold a number."""
        return self.numbers >= max(self.words, 1)


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in MISSING


def is_number(cell: str) -> bool:
    return any(_readings(cell.translate(_ONE_DIGIT)))


def is_word(cell: str) -> bool:
    return not (is_missing(cell) or is_number(cell))


def tally(cells: Iterable[str]) -> Tally:
    numbers = words = point_lead = 0
    for cell in cells:
        point, comma = _readings(cell.translate(_ONE_DIGIT))
        numbers += point or comma
        words += not (point or comma or is_missing(cell))
        point_lead += point - comma
    return Tally(numbers, words, point_lead)


def decimal_mark(point_lead: int) -> Mark | None:
    return None if point_lead == 0 else "." if point_lead > 0 else ","


def plain_number_sql(column: str, mark: Mark) -> str:
    """Return SQL that reads the cells that are digits and this decimal mark, and little else."""
    if mark == ",":
        column = f"CASE WHEN NOT contains({column}, '.') THEN replace({column}, ',', '.') END"
    return f"TRY_CAST({column} AS DOUBLE)"


def number_sql(column: str, mark: Mark) -> str:
    """Return SQL that reads numbers however they are written, with NULL for other cells.

    The mark settles only the cells that can be read both ways.
    """
    bare = f"trim(regexp_replace(replace({column}, '{_MINUS}', '-'), '{_SYMBOLS}', '', 'g'), "
    bare += f"'{_SPACES}')"
    bare = f"regexp_replace({bare}, '{_OWED}', '-\\1\\2')"
    readings = (
        f"CASE WHEN regexp_full_match({bare}, $${_NUMBERS[each]}$$) THEN TRY_CAST(replace("
        f"regexp_replace({bare}, $${_GROUPERS[each]}$$, '', 'g'), ',', '.') AS DOUBLE) END"
        for each in (".," if mark == "." else ",.")
    )
    return f"coalesce({plain_number_sql(column, mark)}, {', '.join(readings)})"


@lru_cache(2**12)
def _readings(cell: str) -> tuple[bool, bool]:
    """Whether the cell is a number with a decimal point, and whether with a decimal comma."""
    bare = _remove_symbols("", cell.replace(_MINUS, "-")).strip(_SPACES)
    bare = re.sub(_OWED, r"-\1\2", bare) if bare.endswith((")", "-")) else bare
    return bool(_matches_point(bare)), bool(_matches_comma(bare))
