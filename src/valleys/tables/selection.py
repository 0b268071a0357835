"""The Selection value: how a table's rows became points."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from valleys.runtime.arrays import Flags
from valleys.tables.scaling import Scaling
from valleys.tables.wording import for_python, listing


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Selection:
    """What was chosen from a table.

    Attributes
    ----------
    columns : tuple of str
        The columns that gave the coordinates.
    left_out : mapping
        Every other column, but those of the weights and the time, with the reason.
    scaling : Scaling
        Its ``name``, and the ``offsets`` and ``divisors`` of ``(x - offset) / divisor``.
    kept : ndarray of bool
        Which rows had all their values, and so are points. The others are noise.
    weight, time : str or None
        The columns of the weights and of the time.
    notes : tuple of str
        What else was assumed or skipped.

    Examples
    --------
    >>> import pandas as pd, valleys
    >>> frame = pd.DataFrame({"id": [1, 2, 3, 4], "mass": [3.5, 3.6, None, 9.1]})
    >>> valleys.cluster(frame).selection
    Columns  mass
    Scaling  none
    Note     Left out id (ids).
    Note     Values are missing in mass (1).
    """

    columns: tuple[str, ...]
    left_out: Mapping[str, str] = field(default_factory=dict)
    scaling: Scaling = field(default_factory=Scaling)
    kept: Flags
    weight: str | None = None
    time: str | None = None
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        lines = [("Columns", listing(self.columns)), ("Weight", self.weight), ("Time", self.time)]
        lines += [("Scaling", self.scaling.name), *(("Note", for_python(n)) for n in self.notes)]
        return "\n".join(f"{topic:<9}{text}" for topic, text in lines if text)


def is_frame(data: Any) -> bool:
    """Whether this has named columns in memory, unlike an array or a frame of Dask's."""
    kind = type(data)
    if hasattr(kind, "to_delayed") or hasattr(kind, "tocsr"):
        return False
    return isinstance(data, Mapping) or any(
        hasattr(kind, name) for name in ("__arrow_c_stream__", "iloc", "collect_schema", "tallies")
    )
