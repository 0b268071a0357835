"""An ordering that carries its fit, and the mapping from its points to the rows of their table."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from pkgutil import resolve_name
from typing import Any

import numpy as np

from valleys.auto.hierarchy import Hierarchy
from valleys.auto.layout.value import Layout
from valleys.ordering.value import Ordering
from valleys.pipeline.groups import Groups
from valleys.pipeline.methods import ORDERINGS, SUBSPACES, parameters_of
from valleys.pipeline.settings import Settings
from valleys.runtime.arrays import Flags, Integers
from valleys.space.space import Space
from valleys.tables.selection import Selection, spread

# What a row that is no point has in each array.
_FILLS = dict.fromkeys(["reachability", "core_distances", "border_distances"], np.inf)
_FILLS |= {"predecessor": -1, "border_source": -1, "levels": -1, "weights": 0, "points": np.nan}
NEVER_LAID_OUT = 3  # Columns.


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class FittedOrdering(Ordering):
    """The ``ordering`` of a result, which also tells how the user's rows became its points.

    Attributes
    ----------
    settings : Settings
    selection : Selection or None
        What was chosen from a table. ``points`` are then the scaled ones.
    layout : Layout or None
        Where the rows were laid out, that layout, which holds them as they were given. The
        ``points``, the ``metric`` and all distances here are then the layout's.
    hierarchy : Hierarchy or None
        What ``extract.auto`` reads its clusters from, once that is known.
    groups : Groups or None
        The groups of ``by``. Each one's heights are in its own scaling or layout, the ``points``
        are as given, and ``min_samples`` is the greatest of theirs.
    """

    settings: Settings
    selection: Selection | None = None
    layout: Layout | None = None
    hierarchy: Hierarchy | None = None
    groups: Groups | None = None

    def __repr__(self) -> str:
        text = super().__repr__()
        return text.replace("metric='euclidean'", "heights in a layout") if self.layout else text

    @property
    def complete(self) -> "FittedOrdering":
        """The same without the rows of a frame that lacked a value."""
        return self

    @cached_property
    def padded(self) -> "FittedOrdering":
        """The same with a place for every row of its table."""
        if self.kept.all():
            return self
        held = fields_of(self, FittedOrdering)
        held |= {name: self.rows_of(held[name]) for name in ("predecessor", "border_source")}
        present = [name for name in _FILLS if held[name] is not None]
        held |= {name: spread(held[name], self.kept, _FILLS[name]) for name in present}
        held["order"] = np.append(self.rows_of(self.order), np.flatnonzero(~self.kept))
        return PaddedOrdering(**held, unpadded=self)

    @property
    def kept(self) -> Flags:
        """Which rows of the input are points."""
        return np.ones(len(self), bool) if self.selection is None else self.selection.kept

    def rows_of(self, points: Any) -> Integers:
        """Return the rows of the input that these points are. No point, -1, stays so."""
        return np.append(np.flatnonzero(self.kept), -1)[points]

    @property
    def given(self) -> Layout | Ordering:
        """What holds the ``points``, ``metric`` and ``columns`` as they were before any layout."""
        return self.layout or self

    @property
    def axes(self) -> tuple[str, ...] | None:
        """The user's names for the columns of ``given``."""
        return self.given.columns if self.selection is None else self.selection.axes

    def in_own_units(self, points: Any) -> Any:
        """Undo the scaling of some points of ``given``."""
        return points if self.selection is None else self.selection.scaling.undo(points)

    def given_space(self, purpose: str, needs_points: bool = False) -> Space:
        """The space of the rows before any layout."""
        given = self.given
        rows = replace(self, points=given.points, metric=given.metric, columns=given.columns)
        if needs_points:
            rows.require_points(purpose)
        return rows.space(purpose)

    def settled(self) -> Settings:
        """Return settings that give this ordering again, whichever method is added to them."""
        asked, selection = self.settings, self.selection
        held: dict[str, Any] = {"within": None, "approximate": asked.approximate}
        held = asked.given("points") | held
        # Classes would change what the method finds, but their column must stay no coordinate.
        if held.pop("known", None) is not None and selection:
            held["columns"] = selection.columns or None
        if "speed" in (params := self.given.metric.params):
            held["metric_params"] = {**(asked.metric_params or {}), "speed": params["speed"]}
        # A distance in the settings turns the scaling and the layout off, and can mean places.
        if selection and selection.scaling.name != "none":
            held["scale"] = selection.scaling.name
        elif selection and asked.distance:
            held |= {"metric": "earth"} if selection.metric == "earth" else {"scale": "none"}
        if path := (ORDERINGS | SUBSPACES).get(self.algorithm):
            own = asked.arguments().keys() & parameters_of(resolve_name(path))
            held["algorithm"] = self.algorithm
            held["parameters"] = {name: asked.arguments()[name] for name in sorted(own)}
        elif self.layout or np.shape(self.points)[1:] > (NEVER_LAID_OUT,):
            held["layout"] = self.layout is not None
        if self.levels is None:
            held |= {"min_samples": self.min_samples, "max_eps": self.max_eps}
        return Settings(**held | (self.groups.left_open(asked) if self.groups else {}))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PaddedOrdering(FittedOrdering):
    """The rows that are no points come last in the order, and nothing reaches them."""

    unpadded: FittedOrdering

    @property
    def complete(self) -> FittedOrdering:
        return self.unpadded

    def require_points(self, purpose: str) -> Any:
        raise ValueError(f"{purpose} needs rows with no missing value. Give it result.complete.")


def fitted(ordering: Ordering, **parts: Any) -> FittedOrdering:
    """Give an ordering these parts of a fit. The engine's gets the settings of its points."""
    if isinstance(ordering, FittedOrdering):
        return replace(ordering, **parts) if parts else ordering
    held = fields_of(ordering, Ordering) | parts
    if held.get("settings") is not None:
        return FittedOrdering(**held)
    metric, selection = (held.get("layout") or ordering).metric, held.get("selection")
    held["settings"] = Settings(
        metric=metric.function or (None if metric.name == "euclidean" else metric.name),
        metric_params=metric.params,
        approximate=ordering.recall is not None,
        **(_chosen_columns(selection) if selection else {}),
    )
    return FittedOrdering(**held)


def _chosen_columns(selection: Selection) -> dict[str, Any]:
    return {
        "columns": selection.columns or None,
        "sample_weight": selection.weight,
        "time": selection.time,
        "scale": selection.scaling.name,
    }


def fields_of(value: Any, kind: Any = None) -> dict[str, Any]:
    """Return a dataclass's attributes by name, or only those of one of its bases."""
    return {each.name: getattr(value, each.name) for each in fields(kind or value)}
