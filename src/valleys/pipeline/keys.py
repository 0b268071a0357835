"""A column of groups or classes, or such a value for each row, as small whole numbers."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from valleys.pipeline.settings import Settings
from valleys.runtime.arrays import Integers
from valleys.tables.selection import is_frame

if TYPE_CHECKING:
    from valleys.tables.table import Table

_WHOLE = re.compile(r"^(-?\d+)\.0+$")  # A column of whole numbers with gaps is saved as floats.


class Keys(NamedTuple):
    """The distinct values in rising order, and each row's place among them, or -1 for none."""

    values: NDArray[Any]
    of_rows: Integers


def read_once(data: Any, settings: Settings, n_jobs: int | None) -> Any:
    """Turn a frame into a table now, if both the points and the keys will be read from it."""
    if not (
        is_frame(data) and any(isinstance(each, str) for each in (settings.by, settings.known))
    ):
        return data
    from valleys.tables.frames import as_table

    return as_table(data, n_jobs)


def read_keys(
    name: str, given: Any, data: Any, count: int, is_gap: Callable[[str], bool] = lambda _: False
) -> Keys:
    """Read the setting ``name`` for ``count`` rows. A file and a frame give the same keys."""
    import pyarrow as pa  # It takes a quarter of a second to import.
    import pyarrow.compute as pc

    from valleys.tables.types import as_text, plain

    table, column = _find_column(name, given, data, count)
    cells = plain(table.stored(column))
    if table.types[column] in ("list", "other", "binary"):
        cells = table.strings(column)
    distinct = pc.unique(cells.drop_null())
    if table.types[column] == "number":
        texts = [_spell_number(each) for each in distinct.to_pylist()]
    else:
        spelled = as_text(pa.chunked_array([distinct]), table.schema.field(column)).to_pylist()
        texts = [_WHOLE.sub(r"\1", each.strip()) for each in spelled]
    present = np.array([bool(text) and not is_gap(text) for text in texts] + [False])
    values, found = np.unique(_typed(np.array([*texts, ""])[present]), return_inverse=True)
    places = np.full(len(present), -1)
    places[present] = found
    return Keys(values, places[pc.index_in(cells, distinct).fill_null(-1).to_numpy()])


def _find_column(name: str, given: Any, data: Any, count: int) -> "tuple[Table, int]":
    from valleys.tables.frames import as_table

    if isinstance(given, str):
        if not is_frame(data):
            raise ValueError(f"An array has no column {given!r}. Give {name} a value for each row.")
        return (table := as_table(data)), table.find(given)
    if getattr(given, "ndim", 1) != 1 or not hasattr(given, "__len__") or len(given) != count:
        raise ValueError(
            f"{name} must be one column's name, or a value for each of the {count:,} rows."
        )
    return as_table({name: given}), 0


def _spell_number(number: Any) -> str:
    return "" if number != number else str(int(number) if number % 1 == 0 else number)


def _typed(texts: NDArray[np.str_]) -> NDArray[Any]:
    """Text that only spells numbers sorts as they do. An id such as 007 stays text."""
    for kind in np.int64, float:
        with suppress(ValueError, OverflowError):
            if spell_keys(numbers := texts.astype(kind)) == texts.tolist():
                return numbers
    return texts


def spell_keys(values: NDArray[Any]) -> list[str]:
    return [each if isinstance(each, str) else _spell_number(each) for each in values.tolist()]
