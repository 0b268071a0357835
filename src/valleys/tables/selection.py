"""The Selection value: how a table's rows became points."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from valleys.runtime.arrays import Flags
from valleys.space.checks import as_floats, is_chunked, is_sparse
from valleys.tables.wording import errors_for_python, for_python, listing

if TYPE_CHECKING:
    from valleys.tables.scaling import Scaling


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Selection:
    """What was chosen from a table.

    Attributes
    ----------
    columns : tuple of str
        The columns that gave the coordinates.
    width : int
        The number of coordinates, which is greater if a column holds several.
    metric : str
        The name of the metric between them.
    left_out : mapping
        Every other column, but those of the weights and the time, with the reason.
    scaling : Scaling
        Its ``name``, and the ``offsets`` and ``divisors`` of ``(x - offset) / divisor``.
    kept : ndarray of bool
        Which rows had all their values, and so are points. The others are noise.
    weight, time : str or None
        The columns of the weights and of the time.
    is_dated : bool
        Whether the time was read as dates, and so is in seconds since 1970.
    metres : float or None
        The metres in one unit of distance, where that is known.
    crs, source_crs : str or None
        The reference system of the points, and that of the table. They differ where the table's
        would not give true distances.
    notes : tuple of str
        What else was assumed or skipped.

    Examples
    --------
    >>> import pandas as pd, valleys
    >>> frame = pd.DataFrame({"id": [1, 2, 3, 4], "mass": [3.5, 3.6, None, 9.1]})
    >>> valleys.cluster(frame).selection
    Columns  mass
    Metric   euclidean
    Scaling  none
    Note     Left out id (ids).
    Note     Values are missing in mass (1).
    """

    columns: tuple[str, ...]
    width: int
    metric: str
    left_out: Mapping[str, str] = field(default_factory=dict)
    scaling: "Scaling"
    kept: Flags
    weight: str | None = None
    time: str | None = None
    is_dated: bool = False
    metres: float | None = None
    crs: str | None = None
    source_crs: str | None = None
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        lines = [("Columns", listing(self.columns)), ("Weight", self.weight), ("Time", self.time)]
        lines += [("Metric", self.metric)]
        lines += [("Scaling", self.scaling.name), *(("Note", for_python(n)) for n in self.notes)]
        return "\n".join(f"{topic:<9}{text}" for topic, text in lines if text)

    def place(self, data: Any, n_jobs: int | None = None) -> tuple[Any, Flags | None]:
        """Make points of new rows, and return which rows of a frame those are.

        An array has the chosen columns, in their order and their own units.
        """
        if is_frame(data) and self.metric != "precomputed":
            from valleys.tables.frames import as_table
            from valleys.tables.points import NoPoints, matching_points

            table = as_table(data, n_jobs)
            try:
                with errors_for_python():
                    points = matching_points(table, self)
            except NoPoints:  # A search needs a query, whose answer then goes to no row.
                return np.ones((1, self.width)), np.zeros(len(table), bool)
            return points.values, points.kept
        if self.scaling.name == "none":
            return data, None
        values = as_floats(data.toarray() if is_sparse(data) else data)
        if values.shape[1] != self.width:
            raise ValueError(f"X has {values.shape[1]} columns, but the fit had {self.width}.")
        return self.scaling.apply(values), None


def spread(values: Any, kept: Flags | None, fill: float) -> Any:
    """Give what was found for the points to their rows, and ``fill`` to the other rows."""
    if kept is None or kept.all():
        return values
    if is_sparse(values):
        starts = np.append(0, np.cumsum(spread(np.diff(values.indptr), kept, 0)))
        return type(values)((values.data, values.indices, starts), (len(kept), values.shape[1]))
    padded = np.full((len(kept), *values.shape[1:]), fill, values.dtype)
    padded[kept] = values
    return padded


def is_frame(data: Any) -> bool:
    """Whether this has named columns in memory, unlike an array or a frame of Dask's."""
    kind = type(data)
    if is_chunked(data) or is_sparse(data):
        return False
    return isinstance(data, Mapping) or any(
        hasattr(kind, name) for name in ("__arrow_c_stream__", "iloc", "collect_schema", "tallies")
    )
