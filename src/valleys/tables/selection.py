"""The Selection value: how a table's rows became points."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from valleys.runtime.arrays import Flags, Floats
from valleys.space.categories import Levels
from valleys.space.checks import is_chunked, is_sparse
from valleys.tables.cells import Codes
from valleys.tables.wording import listing

if TYPE_CHECKING:
    from valleys.tables.scaling import Scaling

_REASONS = {"logarithm": ", as skewed", "less weight": ", as related to no other column"}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Selection:
    """What was chosen from a table.

    Attributes
    ----------
    columns : tuple of str
        The columns that gave the coordinates.
    indices : tuple of int
        Their places in the table, from 0.
    width : int
        The number of coordinates, which is greater if a column holds several.
    metric : str
        The name of the metric between them.
    left_out : mapping
        Every other column, but those of the weights and the time, with the reason.
    scaling : Scaling
        Its ``name``, and the functions ``apply`` and ``undo``.
    levels, categorical : tuple
        Under Gower's distance: by column, the categories that its codes stand for, or None for
        numbers; and the positions of the columns whose values have no order.
    kept : ndarray of bool
        Which rows had all their values, and so are points. The others are noise.
    keeps_gaps : bool
        Whether a row that lacks only some values is a point too, as for outlier scores.
    gapped, gapped_weights : ndarray or None
        For those other rows, the scaled values that they do have and their weights, for ``filled``.
    weight, time : str or None
        The columns of the weights and of the time.
    is_dated : bool
        Whether the time was read as dates, and so is in seconds since 1970.
    metres : float or None
        The metres in one unit of distance, where that is known.
    crs, source_crs : str or None
        The reference system of the points, and that of the table. They differ where the table's
        would not give true distances.
    missing : tuple of float or None
        The codes that the user gave for no value.
    by, known : str or None
        The columns of the groups and of the known classes.
    group_scale : str
        The rule by which each group is scaled on its own. The whole then has no ``scaling``.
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
    indices: tuple[int, ...] = ()
    width: int
    metric: str
    left_out: Mapping[str, str] = field(default_factory=dict)
    scaling: "Scaling"
    kept: Flags
    keeps_gaps: bool = False
    weight: str | None = None
    time: str | None = None
    is_dated: bool = False
    metres: float | None = None
    crs: str | None = None
    source_crs: str | None = None
    missing: Codes = None
    by: str | None = None
    known: str | None = None
    group_scale: str = "none"
    levels: tuple[Levels, ...] = ()
    categorical: tuple[int, ...] = ()
    gapped: Floats | None = None
    gapped_weights: Floats | None = None
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        lines = [("Columns", listing(self.columns)), ("Weight", self.weight), ("Time", self.time)]
        scaling = self.scaling.name if self.group_scale == "none" else "within each group"
        lines += [("By", self.by), ("Known", self.known), ("Metric", self.metric)]
        lines += [("Scaling", scaling), *(("", line) for line in self.treatment_lines())]
        lines += [("Note", note) for note in self.notes]
        return "\n".join(f"{topic:<9}{text}" for topic, text in lines if text)

    @property
    def treatments(self) -> dict[str, list[str]]:
        """By column, what the adaptive scaling or Gower's distance did to it."""
        found = {at: [*each] for at, each in enumerate(self.scaling.treatments())}
        ranked = (at for at, each in enumerate(self.levels) if each is not None)
        found |= {at: ["ranks"] for at in ranked} | {at: ["categories"] for at in self.categorical}
        usual = "median absolute deviation" if self.scaling.name == "mad" else "standardised"
        usual = "range" if self.metric == "gower" else usual
        return {name: found.get(at) or [usual] for at, name in enumerate(self.columns) if found}

    def treatment_lines(self) -> list[str]:
        by_treatment = defaultdict(list)
        for name, treatments in self.treatments.items():
            for treatment in treatments:
                by_treatment[treatment].append(name)
        return [
            f"{treatment}{_REASONS.get(treatment, '')}: {listing(columns)}"
            for treatment, columns in sorted(by_treatment.items())
        ]

    @property
    def metric_params(self) -> dict[str, Any]:
        """What Gower's distance must know of the points. An adaptive scaling has set the ranges."""
        if self.metric != "gower":
            return {}
        ranges = None if self.scaling.name == "none" else np.ones(self.width)
        return {"categorical": self.categorical, "ranges": ranges}

    def as_cells(self, values: Floats) -> Any:
        """Put the categories back in place of their codes, among values in their own units."""
        if not any(self.levels):
            return values
        cells = values.astype(object)
        for at, levels in enumerate(self.levels):
            if levels:
                codes = np.nan_to_num(values[:, at], nan=-1).astype(np.intp)
                cells[:, at] = np.array([*levels, None], object)[codes]
        return cells

    @property
    def axes(self) -> tuple[str, ...] | None:
        """A name for each coordinate, unless a column holds a vector."""
        names, times = self.columns, tuple(filter(None, [self.time]))
        if self.crs and self.metric != "earth" and len(names) == 1:  # Geometry on a map.
            names = tuple("xyz"[: self.width - len(times)])
        has_axes = len(names + times) == self.width and self.metric != "precomputed"
        return names + times if has_axes else None

    @property
    def titles(self) -> tuple[str, ...] | None:
        """The axes as figures and equations show them, where scaled values must look like it."""
        suffix = "" if self.scaling.name == "none" else " (scaled)"
        return self.axes and tuple(name + suffix for name in self.axes)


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


def has_few_columns(points: Any) -> bool:
    """Whether an array's columns are worth telling one by one, as those of a vector are not."""
    return isinstance(points, np.ndarray) and points.shape[1] <= 64


def is_frame(data: Any) -> bool:
    """Whether this has named columns in memory, unlike an array or a frame of Dask's."""
    kind = type(data)
    if is_chunked(data) or is_sparse(data):
        return False
    return isinstance(data, Mapping) or any(
        hasattr(kind, name) for name in ("__arrow_c_stream__", "iloc", "collect_schema", "tallies")
    )
