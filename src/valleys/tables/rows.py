"""Which rows of a table are no points: those with gaps, codes for no value, or totals."""

import re
from typing import NamedTuple

import numpy as np

from valleys.runtime.arrays import Flags, Floats
from valleys.tables import cells, names
from valleys.tables.cells import Codes
from valleys.tables.dates import read_dates
from valleys.tables.positions import Positions, is_scan
from valleys.tables.scaling import fences
from valleys.tables.table import NO_DATA_KEY, Table
from valleys.tables.wording import Message, Option, counted, listing

_is_total = re.compile(r"\s*((grand |sub)?(total|sum|gesamt)|(average|mean)\W*$)", re.I).match
# What surveys, loggers, rasters and NetCDF write for no value.
_is_code = re.compile(
    r"-99(\.9+)?|-?9{3,}(\.9+)?|-999\.25|-3276[78]|-214748364[78]|-?3\.40\d*e\+38|9\.969\d*e\+36"
).fullmatch
_NO_POSITION = {"latitude": 91, "longitude": 181}  # As ships report it by AIS.
_DEGREES = {"earth": [("latitude", 90), ("longitude", 360)]}
_DEGREES |= {"sky": [("right ascension", 360), ("declination", 90)]}


class Kept(NamedTuple):
    """The values with NaN for a code, the rows that are points, and those that are but for gaps."""

    values: Floats
    kept: Flags
    has_gap: Flags


def find_kept(
    table: Table, positions: Positions, missing: Codes, notes: list[str], keeps_gaps: bool
) -> Kept:
    """Find the rows that have a position, and add notes on the others."""
    values, columns, metric = positions.values, positions.columns, positions.metric
    if metric == "precomputed":
        return Kept(values, np.ones(len(table), bool), np.zeros(len(table), bool))
    if blanks := int(table.is_blank.sum()):
        notes.append(f"Kept {counted(blanks, 'empty row')} in place.")
    kept, complete = ~table.is_blank, np.ones(len(table), bool)
    if metric == "gower":  # A word among numbers is told of all the same.
        own = [at for at, column in enumerate(columns) if table.holds_numbers(column)]
        complete = find_complete(table, [columns[at] for at in own], values[:, own], notes)
    elif metric != "nan_euclidean":
        complete = find_complete(table, columns, values, notes)
    coded = {}
    if totals := _find_totals(table, values):
        kept[totals] = False
        notes.append(f"Took {counted(len(totals), 'row')} at the end for totals or averages.")
    if is_scan(table) and "withheld" in table.names:
        is_withheld = table.column(table.names.index("withheld")) == 1
        kept &= ~is_withheld
        if is_withheld.any():
            notes.append(f"Left out {counted(int(is_withheld.sum()), 'withheld point')}.")
    if values.shape[1] >= len(columns) > 0 and (missing or not table.origin.is_matrix):
        axes = dict(zip(columns, _DEGREES.get(metric, []), strict=False))
        numeric = [column for column in columns if table.holds_numbers(column)]
        for column, numbers in zip(numeric, table.each_column(numeric), strict=True):
            axis = axes.get(column)
            codes = _guess_codes(table, column, numbers, axis) if missing is None else missing
            if (is_code := has_codes(table, column, numbers, codes, notes)).any():
                complete, coded[columns.index(column)] = complete & ~is_code, is_code
    # Half a position, or half a vector, says nothing of where a row lies.
    has_gap = kept & ~complete & (not positions.is_one_space and isinstance(values, np.ndarray))
    if has_gap.any():
        values = np.where(np.isfinite(values), values, np.nan)
        for at, is_code in coded.items():
            values[is_code, at] = np.nan
    if metric == "gower" or (keeps_gaps and not complete.all()):
        return Kept(values, kept & np.array(np.isfinite(values).any(axis=1)), np.zeros_like(kept))
    kept &= complete
    if metric in _DEGREES:
        _check_degrees(table, positions, kept)
    if metric == "earth" and (placeholders := _placeholders(values)).any():
        kept &= ~placeholders
        notes.append(f"Took {placeholders.sum():,} rows at exactly (0, 0) for missing places.")
    return Kept(values, kept, has_gap & (metric not in (*_DEGREES, "haversine")))


def find_complete(table: Table, columns: list[int], values: Floats, notes: list[str]) -> Flags:
    """Return which rows have all their numbers, and add notes on the cells that hold none."""
    if np.isfinite(values).all():  # Far quicker than row by row, if the columns are few.
        return np.ones(len(table), bool)
    complete = np.array(np.isfinite(values).all(axis=1))
    is_whole = values.shape[1] != len(columns)  # One cell holds all the coordinates.
    present = [complete.sum()] if is_whole else np.asarray(np.isfinite(values).sum(axis=0))
    filled = len(table) - table.is_blank.sum()
    gaps = {at: filled - n for at, n in zip(columns, present, strict=True) if n < filled}
    if gaps:
        listed = [f"{table.names[column]} ({count:,})" for column, count in gaps.items()]
        notes.append(f"Values are missing in {listing(listed, 8)}.")
    for column in [] if is_whole else gaps:
        _report_strays(table, column, np.isfinite(table.column(column)), "number", notes)
    return complete


def read_times(table: Table, column: int, as_dates: bool, notes: list[str]) -> tuple[Floats, bool]:
    """Return a column as seconds since 1970 and True, or else as its own numbers and False."""
    dates = read_dates(table, column) if as_dates or not table.holds_numbers(column) else None
    times = table.column(column) if dates is None else dates
    if gaps := np.count_nonzero(~np.isfinite(times) & ~table.is_blank):
        notes.append(f"Values are missing in {table.names[column]} ({gaps:,}).")
        noun = "number" if dates is None else "date"
        _report_strays(table, column, np.isfinite(times), noun, notes)
    return times.astype(float), dates is not None


def _report_strays(table: Table, column: int, is_read: Flags, noun: str, notes: list[str]) -> None:
    """Tell of the cells that were not read and are no mark for a missing value."""
    rows = np.flatnonzero(~is_read)
    unread = table.strings(column).take(rows).fill_null("").combine_chunks().dictionary_encode()
    is_stray = np.array([not cells.is_missing(cell) for cell in unread.dictionary.to_pylist()])
    if not len(rows) or not len(strays := rows[is_stray[unread.indices.to_numpy()]]):
        return
    [cell] = table.text(column, [strays[0]])
    found = (
        f"Column {table.names[column]!r} has {counted(len(strays), 'cell')} with no {noun}: "
        f"the first is {cell[:40]!r} in row {strays[0] + 1:,}."
    )
    # A few are slips. More are a way of writing that we do not know.
    if not is_read.any() or len(strays) > max(3, is_read.sum() // 4):
        raise ValueError(found + Message(" Mend them, or choose others with {columns}."))
    notes.append(found)


def refuse_row(table: Table, column: int, wrong: Flags, reason: str) -> None:
    if wrong.any():
        row = int(wrong.argmax())
        [cell] = table.text(column, [row])
        raise ValueError(
            f"Row {row + 1:,} has {cell[:60]} in column {table.names[column]!r}: " + reason
        )


def has_codes(table: Table, column: int, values: Floats, codes: Codes, notes: list[str]) -> Flags:
    """Return which rows have one of the codes, or the one that the file declares for the column."""
    declared = (table.schema.field(column).metadata or {}).get(NO_DATA_KEY)
    found = np.zeros(len(values), bool)
    for code in dict.fromkeys([*(codes or ()), *([float(declared)] if declared else [])]):
        if (is_code := values == code).any():
            found |= is_code
            count, name = counted(int(is_code.sum()), "row"), table.names[column]
            notes.append(f"Took {_spell(code)} in {name} for a missing value, in {count}.")
    return found


def _guess_codes(table: Table, column: int, values: Floats, axis: tuple[str, int] | None) -> Codes:
    """Find codes such as -9999, where they lie far from the column's other values."""
    ends, codes = (np.fmin.reduce(values), np.fmax.reduce(values)), []
    if axis and (code := _NO_POSITION.get(axis[0])):
        codes += [code] * (not ((values > code - 1) & (values <= 360) & (values != code)).any())
    if not any(_is_code(_spell(end)) for end in ends):
        return tuple(codes)
    low, high = (-axis[1], axis[1]) if axis else fences(values[np.isfinite(values)])
    if not axis and np.count_nonzero(values == ends[0]) == np.count_nonzero(values < 0):
        low = max(low, 0) if ends[1] > 0 else low  # The one value below zero.
    far = np.unique(values[(values < low) | (values > high)])
    for side in far[far < low], far[far > high]:
        # Among other far values, 9999 is a price at the end of a long tail.
        codes += [code for code in side if _is_code(_spell(code))] if len(side) <= 3 else []
    return tuple(code for code in codes if not _is_money(table, column, values, code))


def _is_money(table: Table, column: int, values: Floats, code: float) -> bool:
    """Whether a value has a currency, or has cents under a name such as price."""
    cell = "".join(table.text(column, np.flatnonzero(values == code)[:1]))
    is_price = code > 0 and _spell(code).endswith(".99") and names.is_amount(table.names[column])
    return is_price or bool(re.search(cells.CURRENCY, cell))


def _spell(value: float) -> str:
    return str(value).removesuffix(".0")


def _check_degrees(table: Table, positions: Positions, kept: Flags) -> None:
    values, columns, metric = positions.values, positions.columns, positions.metric
    axes = _DEGREES[metric]
    if values.shape[1] != 2:
        wanted = Option("columns", [kind.upper().replace(" ", "_") for kind, _ in axes])
        raise ValueError(Message("The {} metric needs two columns: give {}.", metric, wanted))
    advice = "Are the columns swapped? " + Message(
        "If they are not degrees, give {metric}.", metric="euclidean"
    )
    for at, (kind, limit) in enumerate(axes):
        wrong = kept & np.asarray(np.abs(values[:, at]) > limit)
        column = columns[at % len(columns)]
        refuse_row(table, column, wrong, f"no {kind} is beyond {limit} degrees. " + advice)


def _placeholders(places: Floats) -> Flags:
    """Find the rows at (0, 0), if they are many and alone there: geocoders write it on failure."""
    distance = np.asarray(np.maximum(np.abs(places[:, 0]), np.abs(places[:, 1])))
    at_zero = distance == 0
    return at_zero & (1 < at_zero.sum() == (distance < 1).sum() < len(places))


def _find_totals(table: Table, values: Floats) -> list[int]:
    """Find the last rows that are called a total or an average, and are that of some column."""
    texts = [column for column, kind in enumerate(table.types) if kind in ("text", "category")]
    # A row's label stands at its left, or in a column of words.
    texts = [column for column in texts if column < 3 or not table.holds_numbers(column)]
    last = np.flatnonzero(~table.is_blank)[2:][-3:].tolist()
    called = [[bool(_is_total(cell)) for cell in table.text(column, last)] for column in texts]
    start = len(last)
    while start and any(each[start - 1] for each in called):
        start -= 1
    for at, first in enumerate(last[start:], start):
        sums = np.asarray(np.nansum(values[:first], axis=0))
        counts = np.maximum(np.asarray(np.isfinite(values[:first]).sum(axis=0)), 1)
        if np.isclose([sums, sums / counts], np.asarray(values[first]), rtol=1e-3, atol=0).any():
            return last[at:]
    return []
