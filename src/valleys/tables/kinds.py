"""What each column of a table holds, and why it is no measurement if it is none."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from valleys.runtime.arrays import Floats
from valleys.tables import cells, names
from valleys.tables.dates import are_written_dates, numbers_as_dates
from valleys.tables.geometry import is_geometry, is_pairs
from valleys.tables.table import Table
from valleys.tables.vectors import are_vectors, are_written_vectors

Kind = Literal["number", "category", "text", "date", "id", "vector", "geometry", "other"]

# What the command adds to a table, and so must not cluster when it meets the table again.
RESULT_NAMES = ("cluster", "strength", "order", "reachability", "core_distance", "level")
SCORE_NAMES = ("outlier_score", "lof", "optics_of", "glosh")

_AMOUNT = r"[-+]?\d+([.,' ]\d+)*"
_has_letters = re.compile(rf"\s*({_AMOUNT} ?[^\d\s]{{1,6}}|[^\d\s]{{1,5}} ?{_AMOUNT})\s*").fullmatch
_is_spelled_as_code = re.compile(r"0\d+|\+\d{9,}").fullmatch
# Chinese and Japanese have no spaces, and about two characters to a word.
_WORD = re.compile(r"[\u3040-\u9fff]{1,2}|[^\s\u3040-\u9fff]+")
_JUDGED = 100_000  # Rows on which a column's spread is judged.


class Content(NamedTuple):
    """A column's kind and, unless it is a measurement, what it holds in the summary's words."""

    kind: Kind
    reason: str | None = None


def kinds(table: Table) -> list[Kind]:
    """Return the kind of each column. Numbers that can be read two ways count as other."""
    clear = [column for column in range(len(table.names)) if _is_clear(table, column)]
    found = dict(zip(clear, contents(table, clear), strict=True))
    return [found[at].kind if at in found else "other" for at in range(len(table.names))]


def _is_clear(table: Table, column: int) -> bool:
    try:
        return not table.holds_numbers(column) or bool(table.mark(column))
    except ValueError:
        return False


def contents(table: Table, columns: Sequence[int]) -> list[Content]:
    numeric = [column for column in columns if table.holds_numbers(column)]
    found = {
        column: _of_numbers(table, column, values)
        for column, values in zip(numeric, table.each_column(numeric), strict=True)
    }
    return [found.get(column) or _of_cells(table, column) for column in columns]


def is_vector(table: Table, column: int) -> bool:
    if table.types[column] == "list":
        return are_vectors(table.head(column))
    is_text = table.types[column] == "text" and not table.holds_numbers(column)
    return is_text and are_written_vectors(table.sample(column))


def _of_cells(table: Table, column: int) -> Content:
    """Judge a column that does not hold numbers."""
    stored_as = table.types[column]
    if is_geometry(table, column) or is_pairs(table, column):
        return Content("geometry", "geometry")
    if is_vector(table, column):
        return Content("vector", "vectors")
    if stored_as == "list":
        return Content("other", "lists")
    if not (sample := table.sample(column)):
        return Content("other", "empty")
    if stored_as == "date" or (stored_as in ("text", "category") and are_written_dates(sample)):
        return Content("date", "dates")
    if stored_as in ("category", "boolean"):
        return Content("category", "categories")
    if stored_as != "text":
        return Content("other", str(table.schema.field(column).type).partition("<")[0])
    kind = _kind_of_words(sample, table.header[column])
    if table.tallies[column].numbers:
        return Content(kind, "mostly words")
    if kind != "id" and 2 * sum(bool(_has_letters(cell[:50])) for cell in sample) > len(sample):
        return Content(kind, "numbers with letters")
    return Content(kind, {"id": "ids", "category": "categories"}.get(kind, "text"))


def _kind_of_words(sample: Sequence[str], name: str) -> Kind:
    distinct = set(sample)
    n_words = sum(len(_WORD.findall(cell[:200])) for cell in distinct) / len(distinct)
    if 2 * len(distinct) <= len(sample):
        return "category" if n_words <= 4 or len(distinct) <= 20 else "text"
    has_digits = 2 * sum(bool(re.search(r"\d", cell[:50])) for cell in distinct) > len(distinct)
    is_key = len(distinct) == len(sample) and n_words == 1 and has_digits
    return "id" if names.is_id(name) or (is_key and not _has_unit(sample[0])) else "text"


def _has_unit(cell: str) -> bool:
    return bool(re.fullmatch(r"\s*[-+<>~]?\d[\d.,]*\D{1,6}|\D{1,5}\d[\d,]*\.\d+", cell))


def _of_numbers(table: Table, column: int, values: Floats) -> Content:
    name = table.names[column]
    stem = name.rstrip("0123456789").removesuffix("_")
    if stem in SCORE_NAMES or (stem in RESULT_NAMES and {"cluster", "strength"} <= {*table.names}):
        return Content("other", "earlier results")
    is_present = np.isfinite(values)
    present = values if is_present.all() else values[is_present]
    if not len(present):
        return Content("other", "empty")
    sample = table.sample(column) if table.types[column] == "text" else []
    currencies = _currencies(sample)
    if len(currencies) > 1:
        return Content("other", "several currencies")
    found = Content("number") if currencies else _of_values(table, column, present, sample)
    if 2 * len(present) < len(values) and 2 * len(present) < np.count_nonzero(~table.is_blank):
        return Content(found.kind, "mostly empty")
    return found


def _currencies(sample: Sequence[str]) -> set[str]:
    shapes = set(re.sub(r"\d+", "1", "\0".join(sample)).split("\0"))
    found = (re.search(cells.CURRENCY, shape) for shape in shapes if cells.is_number(shape))
    return {each[0].rstrip(".") for each in found if each}


def _of_values(table: Table, column: int, values: Floats, sample: Sequence[str]) -> Content:
    name = table.names[column]
    if (
        names.is_event(name)
        and not names.is_amount(name)
        and 20_000 < values.min() <= values.max() < 55_000
    ):
        return Content("other", "dates")
    is_whole = not (values[:100] % 1).any() and (values == np.round(values)).all()
    if not is_whole and not names.is_date(name):
        return Content("number")
    least, most = (len(f"{max(end, 0):.0f}") for end in (values.min(), values.max()))
    if least == most and names.is_date(name):
        return Content("date", "dates")
    if not is_whole:
        return Content("number")
    if names.is_label(name, table.names):
        return Content("category", "labels")
    if code := _code_by_name(name, values):
        return Content("id" if code == "phone numbers" else "category", code)
    if names.is_id(table.header[column]):
        return Content("id", "ids")
    if names.is_axis(name) or names.unit(name) or len(table.names) == 1:
        return Content("number")
    if any(map(_is_spelled_as_code, sample)):
        return Content("id", "ids")
    if _numbers_rows(values, column, name):
        return Content("id", "row numbers")
    if names.is_amount(name) or names.are_numbered(table.names):
        return Content("number")
    return _code_by_values(values[:: 1 + len(values) // _JUDGED], least, most)


def _code_by_name(name: str, values: Floats) -> str | None:
    """The values must agree, or minutes on the phone and visits in a year would be codes."""
    code = names.code(name)
    low, high = {"years": (1000, 2200), "postcodes": (500, 1e9)}.get(code or "", (1e6, 1e16))
    return code if low <= np.median(values) <= high and not names.is_amount(name) else None


def _code_by_values(values: Floats, least: int, most: int) -> Content:
    """Judge whole numbers of from ``least`` to ``most`` digits, whose name says nothing."""
    if values.min() >= 1850 and values.max() <= 2100:
        return Content("category", "years")
    # Amounts are often round, and codes no more often than chance has it.
    if least < 5 or most - least > (least >= 10) or 2 * np.mean(values % 10 == 0) > 1:
        return Content("number")
    distinct = np.unique(values)
    if least == 8 and numbers_as_dates(values) is not None:
        return Content("date", "dates")
    if least >= 10 or (least >= 8 and _are_dealt_out(distinct)):
        return Content("id", "dates or codes")
    # A few long numbers, each often repeated and far from the next, name things.
    if 2 < len(distinct) <= len(values) / 10 and np.median(np.diff(distinct)) > 10:
        return Content("category", "codes")
    return Content("number")


def _are_dealt_out(distinct: Floats) -> bool:
    """Whether sorted numbers share their first digits, or lie as evenly as if drawn by lot."""
    if (span := np.ptp(distinct)) < distinct[0] / 100:
        return True
    gap = np.abs((distinct - distinct[0]) / span - np.linspace(0, 1, len(distinct))).max()
    return len(distinct) >= 50 and bool(gap < 1.63 / np.sqrt(len(distinct)))  # Kolmogorov's, at 1%.


def _numbers_rows(values: Floats, column: int, name: str) -> bool:
    """Whether whole numbers count the rows: in any order, or rising in the first column."""
    if len(values) < 3:
        return False
    if np.ptp(values) == len(values) - 1 and len(np.unique(values)) == len(values):
        return True
    if column > 0 or (np.diff(values) <= 0).any():
        return False
    # A measurement may be sorted too, so wide gaps pass only in a long column with no name.
    is_nameless = name == names.default_name(0)
    return bool(np.ptp(values) < 2 * len(values)) or (is_nameless and len(values) > 7)
