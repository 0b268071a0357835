"""What a cell of text holds: a number as people write it, a mark for no value, or a word."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from numbers import Real
from typing import Any, Literal, NamedTuple

Mark = Literal[".", ","]
Codes = tuple[float, ...] | None  # The numbers that stand for no value. With None they are guessed.

MISSING = frozenset(
    ["", "-", "--", ".", "?", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", "\\n"]
)

# Python and Arrow both read these patterns.
SPACES = " \t\u00a0\u202f"
# The true minus, and the wide forms of East Asian keyboards.
WIDE = dict(zip("\u2212\uff0d\uff0c\uff0e", "--,.", strict=True))
WIDE |= {chr(0xFF10 + digit): str(digit) for digit in range(10)}
_NARROW = str.maketrans(WIDE)
_CODES = (
    "AED|ARS|AUD|BDT|BGN|BRL|CAD|CHF|CLP|CNY|COP|CZK|DKK|EGP|EUR|GBP|GHS|HKD|HUF|IDR|ILS|INR|ISK|"
    "JPY|KES|KRW|LKR|MAD|MXN|MYR|NGN|NOK|NZD|PEN|PHP|PKR|PLN|RMB|RON|RSD|RUB|SAR|SEK|SGD|THB|TRY|"
    r"TWD|UAH|USD|VND|ZAR|S?Fr\.|KSh|Kč|RM|Rp\.?|Rs\.?|S/\.?|TL|Ft|[Kk]r\.?|lei|zł"
    r"|грн\.?|руб\.?"  # noqa: RUF001
)
CURRENCY = f"[A-Z]{{0,3}}[$¢-¥֏৳฿៛\u20a0-\u20c0円元원\uffe5]|{_CODES}"
_SYMBOL = f"(?:{CURRENCY}|[%°])"
# A symbol stands before or after the digits, and within any sign or brackets.
BEFORE = f"^([-+(]?){_SYMBOL}[{SPACES}]*"
AFTER = rf"[{SPACES}]*{_SYMBOL}([-)]?)$"
OWED = r"^\(([0-9].*)\)$|^([0-9].*)-$"  # Accountants write -5 as (5) or 5-.
GROUPERS = {".": f"[,'\u2019{SPACES}]", ",": f"[.'\u2019{SPACES}]"}
# India puts a comma before the thousands, and then before every two digits.
_LAKHS = {".": "|[1-9][0-9]?(,[0-9]{2})+,[0-9]{3}", ",": ""}
NUMBERS = {
    mark: rf"[-+]?(([1-9][0-9]{{0,2}}({grouper}[0-9]{{3}})+{_LAKHS[mark]}|[0-9]+)([{mark}][0-9]*)?"
    rf"|[{mark}][0-9]+)([eE][-+]?[0-9]+)?"
    for mark, grouper in GROUPERS.items()
}
# The patterns tell only 0 from the other digits. With those made alike, most answers are cached.
_ONE_DIGIT = str.maketrans("23456789", "11111111")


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


def check_codes(missing: Any) -> Codes:
    is_one = isinstance(missing, str) or not isinstance(missing, Iterable)
    codes = [missing] if is_one else list(missing)
    if missing is not None and not all(isinstance(code, Real) for code in codes):
        raise ValueError(f"missing must be a list of numbers, which may be empty, not {missing!r}.")
    return None if missing is None else tuple(map(float, codes))


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in MISSING


def present(cells: Iterable[str | None]) -> list[str]:
    return [cell for cell in cells if cell and cell.strip().lower() not in MISSING]


def is_number(cell: str) -> bool:
    return len(cell) < 400 and any(_readings(cell.translate(_ONE_DIGIT)))


def is_word(cell: str) -> bool:
    return not (is_missing(cell) or is_number(cell))


def tally(cells: Iterable[str]) -> Tally:
    numbers = words = point_lead = 0
    shapes = "\0".join([cell[:400] for cell in cells]).translate(_ONE_DIGIT).split("\0")
    for shape, count in Counter(shapes).items():
        point, comma = _readings(shape)
        numbers += count * (point or comma)
        words += count * (not (point or comma or is_missing(shape)))
        point_lead += count * (point - comma)
    return Tally(numbers, words, point_lead)


def decimal_mark(point_lead: int) -> Mark | None:
    return None if point_lead == 0 else "." if point_lead > 0 else ","


def bare(cell: str) -> str:
    """Return a number without its symbol, and with its sign in front."""
    cell = cell.translate(_NARROW).strip(SPACES)
    cell = re.sub(BEFORE, r"\1", cell)
    if cell[-1:].isdecimal():
        return cell
    return re.sub(OWED, r"-\1\2", re.sub(AFTER, r"\1", cell))


@lru_cache(2**12)
def _readings(cell: str) -> tuple[bool, bool]:
    """Whether the cell is a number with a decimal point, and whether with a decimal comma."""
    cell = bare(cell)
    return bool(re.fullmatch(NUMBERS["."], cell)), bool(re.fullmatch(NUMBERS[","], cell))
