"""The named columns of a data frame, from whichever library."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from valleys.space.checks import as_floats, column_names, is_chunked


@dataclass(frozen=True, eq=False)
class Named:
    """An array with names for its columns, which passes for a frame."""

    values: Any
    columns: tuple[str, ...]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.array(self.values, dtype, copy=copy)


def date_columns(data: Any) -> list[bool]:
    """Which columns of a frame in memory hold dates."""
    if is_chunked(data) or not column_names(data):
        return []
    kinds = getattr(data, "dtypes", ())
    return [str(kind).lower().startswith(("date", "timestamp")) for kind in kinds]


def pick_columns(data: Any, order: Sequence[int]) -> Any:
    """A frame's columns in another order. Dates become seconds since 1970."""
    columns, is_date = column_names(data) or (), date_columns(data)
    names = tuple(columns[at] for at in order)
    if is_chunked(data):
        return data[list(names)]
    if not any(is_date):
        return Named(as_floats(data).take(order, axis=1), names)
    values = [_seconds(data[columns[at]]) if is_date[at] else data[columns[at]] for at in order]
    return Named(np.column_stack([np.asarray(column) for column in values]), names)


def _seconds(dates: Any) -> Any:
    moments = np.asarray(dates, dtype="datetime64[us]")
    return (moments - np.datetime64(0, "us")) / np.timedelta64(1, "s")
