"""Dates and times as people write them."""

import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from valleys.runtime.arrays import Floats
from valleys.tables import types
from valleys.tables.table import Table
from valleys.tables.wording import Message, Option

DAY = 86_400

# The starts of the months' names in English, German, French, Spanish, Italian, Portuguese, Dutch.
_MONTHS = [
    "jan|jän|ene|gen", "feb|fév|fev", "mar|mär|mrz|maa|mrt", "apr|avr|abr", "may|mai|mag|mei",
    "jun|juin|giu", "jul|juil|lug", "aug|aoû|aou|ago", "sep|set", "oct|okt|ott|out", "nov",
    "dec|dez|déc|dic",
]  # fmt: skip
# Python and Arrow both read this pattern, on text in lower case.
_NAME = f"(?:{'|'.join(_MONTHS)})[a-zé]{{0,7}}"
_CLOCK = (
    r"(?:(?:t|,? +|, *|_| at )(?P<hour>[0-9]{1,2})[:.h](?P<minute>[0-9]{2})"
    r"(?:[:.](?P<second>[0-9]{2}(?:[.,][0-9]+)?))? ?(?P<half>[ap]\.?m\.?)?"
    r" ?(?:z|utc|gmt)?(?:(?P<zone>[-+][0-9]{2}):?(?P<zone_minute>[0-9]{2})?)?)?"
)
_DATE = (
    r"^\s*(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
    rf"(?P<first>[0-9]{{1,4}}|{_NAME})(?:st|nd|rd|th)?(?:\.? |[-/.:]|年| de )"
    rf"(?P<middle>[0-9]{{1,2}}|{_NAME})(?:st|nd|rd|th)?(?:[.,]? |[-/.:]|月| de )"
    rf"(?P<last>[0-9]{{1,4}})日?{_CLOCK}\s*$"
)
# Numbers in these ranges count from 1970 in seconds, or in parts of one: 1973 to 2096.
_EPOCHS = [(1e8 * parts, 4e9 * parts, parts) for parts in (1, 1e3, 1e6, 1e9)]


def are_written_dates(sample: Sequence[str]) -> bool:
    """Whether most of these cells are dates."""
    sample = sample[:: 1 + len(sample) // 50]
    return 2 * sum(map(_is_date, sample)) > len(sample)


def read_dates(table: Table, column: int) -> Floats | None:
    """Return seconds since 1970 in UTC, with NaN for a cell that is no date.

    A time with no zone is taken as it stands. None means numbers that are no dates.
    """
    stored = types.plain(table.stored(column))
    if table.types[column] == "date":
        return _seconds(stored)
    if table.holds_numbers(column):
        return numbers_as_dates(table.column(column))
    text = table.strings(column)
    for zone in None, "UTC":
        with suppress(pa.ArrowInvalid):
            text.slice(0, 100).cast(pa.timestamp("us", zone))
            return _seconds(text.cast(pa.timestamp("us", zone)))
    distinct = text.combine_chunks().dictionary_encode()
    seconds = _read_text(distinct.dictionary, table.names[column], table.origin.dates)
    return np.append(seconds, np.nan)[distinct.indices.fill_null(-1).to_numpy()]


def numbers_as_dates(values: Floats) -> Floats | None:
    """Read 20240131, or a count since 1970, if that is what all the numbers are."""
    present = values[np.isfinite(values)]
    if not len(present):
        return None
    least, most = present.min(), present.max()
    if least > 1800_00_00 and most < 2200_00_00 and not (present % 1).any():
        whole = values.astype(float)
        seconds = _midnights(whole // 10_000, whole // 100 % 100, whole % 100)
        return seconds if np.isfinite(seconds).sum() == len(present) else None
    counts = (values / parts for low, high, parts in _EPOCHS if low < least and most < high)
    return next(counts, None)


def spell_date(seconds: float) -> str:
    """Write a time in ISO 8601, no finer than it is.

    >>> spell_date(86_400), spell_date(90_000.5)
    ('1970-01-02', '1970-01-02T01:00:00.500')
    """
    unit = "D" if seconds % DAY == 0 else "s" if seconds % 1 == 0 else "ms"
    return str(np.datetime64(round(seconds * 1000), "ms").astype(f"datetime64[{unit}]"))


def _is_date(cell: str) -> bool:
    found = re.match(_DATE, cell[:60].lower())
    # Two-digit years need their separators, or 10:20:30 and the version 1.2.10 would be dates.
    return bool(found) and bool(
        re.search(r"\d{4}|[a-z]{3}|\d/\d|\d\d[-.]\d\d[-.]\d\d", cell.lower())
    )


def _seconds(column: pa.ChunkedArray) -> Floats:
    column = column if pa.types.is_timestamp(column.type) else column.cast(pa.timestamp("s"))
    parts = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}[column.type.unit]
    whole, part = np.divmod(column.cast(pa.int64()).fill_null(0).to_numpy(), parts)
    return np.where(column.is_null().to_numpy(), np.nan, whole + part / parts)


def _read_text(text: pa.Array, name: str, order: str | None) -> Floats:
    found = pc.extract_regex(pc.utf8_lower(text), _DATE)
    parts = dict(zip(found.type.names, found.flatten(), strict=True))

    def number(part: str, default: float = np.nan) -> Floats:
        cells = pc.replace_substring(parts[part], ",", ".")
        cells = pc.if_else(pc.match_substring_regex(cells, "^[-+0-9]"), cells, None)
        return cells.cast(pa.float64()).fill_null(default).to_numpy()

    def has(part: str, pattern: str) -> np.ndarray:
        matches = pc.match_substring_regex(parts[part], f"^(?:{pattern})")
        return matches.fill_null(False).to_numpy(zero_copy_only=False)

    def month_name(part: str) -> Floats:
        if not has(part, "[a-z]").any():
            return np.zeros(len(text))
        return np.select([has(part, each) for each in _MONTHS], list(range(1, 13)), 0)

    first, middle, last = map(number, ("first", "middle", "last"))
    first_name, middle_name = month_name("first"), month_name("middle")
    year_first = has("first", "[0-9]{3}")
    is_open = ~year_first & np.isfinite(first + middle)
    day_first = _is_day_first(first[is_open], middle[is_open], text.filter(is_open), name, order)
    swapped = (first_name > 0) | (is_open & (not day_first))
    year = np.where(year_first, first, last)
    year = year + np.select([year < 69, year < 100], [2000, 1900], 0)
    first, middle = np.fmax(first, first_name), np.fmax(middle, middle_name)
    month = np.where(swapped, first, middle)
    day = np.select([year_first, swapped], [last, middle], first)

    hour, minute, second = (number(part, 0) for part in ("hour", "minute", "second"))
    hour = np.where(has("half", "[ap]"), hour % 12 + 12 * has("half", "p"), hour)
    clock = 3600 * hour + 60 * minute + second
    clock[(hour > 24) | (minute > 59) | (second >= 61)] = np.nan
    zone = 3600 * np.abs(number("zone", 0)) + 60 * number("zone_minute", 0)
    return _midnights(year, month, day) + clock - np.where(has("zone", "-"), -zone, zone)


def _is_day_first(
    first: Floats, middle: Floats, text: pa.Array, name: str, order: str | None
) -> bool:
    """Tell 01/02/2024 by the column's other dates, or ask."""
    if order:
        return order == "dmy"
    day_first, month_first = (first > 12).any(), (middle > 12).any()
    if day_first != month_first:
        return bool(day_first)
    if day_first:
        one, other = (text[int((part > 12).argmax())].as_py() for part in (first, middle))
        raise ValueError(
            f"Column {name!r} has both {one!r} and {other!r}. Write all dates in one order."
        )
    if (first == middle).all() or re.search(r"^\D*\d+\.\d+\.", text[0].as_py()):
        return True  # Nobody who writes dots puts the month first.
    raise ValueError(
        f"{text[int((first != middle).argmax())].as_py()!r} in column {name!r} may have the day or "
        "the month first. "
        + Message(
            "Give {} for the first or {} for the second.",
            Option("dates", "dmy"),
            Option("dates", "mdy"),
        )
    )


def _midnights(year: Floats, month: Floats, day: Floats) -> Floats:
    """Return the seconds at which the days start, and NaN for those that no calendar has."""
    is_month = (month >= 1) & (month <= 12) & np.isfinite(year)
    months = np.where(is_month, (year - 1970) * 12 + month - 1, 0).astype(np.int64)
    start, end = ((months + step).astype("M8[M]").astype("M8[D]").astype(int) for step in (0, 1))
    return np.where(is_month & (day >= 1) & (day <= end - start), (start + day - 1) * DAY, np.nan)
