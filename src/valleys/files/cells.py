"""What a cell of text holds: a number as people write it, a mark for no value, or a word."""

import re
from collections.abc import Iterable
from typing import Literal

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
_matches_point = re.compile(_NUMBERS["."]).fullmatch
_matches_comma = re.compile(_NUMBERS[","]).fullmatch
_remove_symbols = re.compile(_SYMBOLS).sub


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in MISSING


def is_number(cell: str) -> bool:
    bare = _bare(cell)
    return bool(_matches_point(bare) or _matches_comma(bare))


def is_word(cell: str) -> bool:
    return not (is_missing(cell) or is_number(cell))


def mostly_numbers(cells: Iterable[str]) -> bool:
    """Whether at least half of the cells that hold anything hold a number."""
    numbers = [is_number(cell) for cell in cells if not is_missing(cell)]
    return 2 * sum(numbers) >= max(len(numbers), 1)


def decimal_mark(cells: Iterable[str]) -> Mark | None:
    """Return the decimal mark that the cells prove, if any. ``1,234`` proves nothing."""
    votes = sum(
        bool(_matches_point(bare)) - bool(_matches_comma(bare)) for bare in map(_bare, cells)
    )
    return None if votes == 0 else "." if votes > 0 else ","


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


def _bare(cell: str) -> str:
    bare = _remove_symbols("", cell.replace(_MINUS, "-")).strip(_SPACES)
    return re.sub(_OWED, r"-\1\2", bare) if bare.endswith((")", "-")) else bare
