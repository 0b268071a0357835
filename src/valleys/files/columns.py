"""Which columns of a table are the coordinates, where the user has not said."""

import re
from collections import defaultdict

import numpy as np

from valleys.files import names
from valleys.files.cells import is_number
from valleys.files.table import Table, default_name, listing
from valleys.runtime.arrays import Floats

# What the command adds to a table, and so must not cluster when it meets the table again.
RESULT_NAMES = ("cluster", "strength", "order", "reachability", "core_distance", "level")
SCORE_NAMES = ("lof", "optics_of", "glosh")

# Whole numbers that all have one length, of this many digits or more, are dates or codes.
CODE_DIGITS = 8

_has_unit = re.compile(r"\s*[-+<>~]?\d+([.,]\d+)?\s*[^\d\s]{1,5}\s*").fullmatch
_is_pair = re.compile(r"\D*\d+\.\d{3,}[,; ]+-?\d+\.\d{3,}\W*").fullmatch


def choose_columns(table: Table, weight: int | None) -> tuple[list[int], list[str]]:
    """Return the columns, and notes on the numeric ones that were left out."""
    free = [column for column in range(len(table.names)) if column != weight]
    if table.array is not None:
        return free, []
    pairs = names.places(table.names)
    vectors = [(column,) for column in free if table.types[column] == "vector"]
    if len(choices := pairs or vectors) > 1:
        options = (",".join(table.names[column] for column in each) for each in choices)
        raise ValueError(
            f"The table has several sets of coordinates. Give --columns {' or '.join(options)}."
        )
    if choices:
        return list(choices[0]), []

    numeric = [column for column in free if table.is_numeric(column)]
    if not any(names.is_axis(table.names[column]) for column in numeric):
        _refuse_pairs(table)
    if not numeric:
        raise ValueError(
            f"No column holds numbers. The columns are: {listing(table.names)}. "
            "If these are not right, try --separator or --skip-rows."
        )
    left_out = defaultdict(list)
    for column, sample in table.samples.items():
        if column == weight or column in numeric:
            continue
        if any(map(is_number, sample)):
            left_out["categories" if column in table.nominal else "mostly words"].append(column)
        elif 2 * sum(map(bool, map(_has_unit, sample))) > len(sample):
            left_out["numbers with letters"].append(column)
    kept: list[int] = []
    for column, values in zip(numeric, table.each_column(numeric), strict=True):
        reason = _reason_to_leave(table, column, values)
        (left_out[reason] if reason else kept).append(column)
    reasons = "; ".join(
        f"{listing([table.names[column] for column in columns])} ({reason})"
        for reason, columns in left_out.items()
    )
    if not kept:
        raise ValueError(f"No column looks like a measurement: {reasons}. Choose with --columns.")
    return kept, [f"Left out {reasons}."] if reasons else []


def _refuse_pairs(table: Table) -> None:
    """Places in one cell come in either order, and the other columns would stand in for them."""
    for column, sample in table.samples.items():
        if 2 * sum(map(bool, map(_is_pair, sample))) > len(sample):
            raise ValueError(
                f"Column {table.names[column]!r} has two coordinates in each cell. Split it into "
                "lat and lon, or choose other columns with --columns."
            )


def _reason_to_leave(table: Table, column: int, values: Floats) -> str | None:
    name = table.names[column]
    stem = name.rstrip("0123456789").removesuffix("_")
    if stem in SCORE_NAMES or (stem in RESULT_NAMES and {"cluster", "strength"} <= {*table.names}):
        return "earlier results"
    present = values[np.isfinite(values)]
    if 2 * len(present) < len(values):
        return "mostly empty"
    least, most = (len(f"{max(end, 0):.0f}") for end in (present.min(), present.max()))
    digits = most if least == most else 0
    if digits and names.is_date(name):
        return "dates"
    if (present != np.round(present)).any():
        return None
    if names.is_label(name, table.names):
        return "labels"
    if names.is_id(table.header[column]):
        return "ids"
    if names.is_axis(name) or names.unit(name) or len(table.names) == 1:
        return None
    if any(cell[:1] == "0" and cell[1:].isdecimal() for cell in table.samples.get(column, [])):
        return "ids"
    if digits >= CODE_DIGITS:
        return "dates or codes"
    return "row numbers" if _numbers_rows(present, column, name) else None


def _numbers_rows(values: Floats, column: int, name: str) -> bool:
    """Whether whole numbers count the rows: in any order, or rising in the first column."""
    if len(values) < 3:
        return False
    if np.ptp(values) == len(values) - 1 and len(np.unique(values)) == len(values):
        return True
    if column > 0 or (np.diff(values) <= 0).any():
        return False
    # A measurement may be sorted too, so wide gaps pass only in a long column with no name.
    return bool(np.ptp(values) < 2 * len(values)) or (name == default_name(0) and len(values) > 7)
