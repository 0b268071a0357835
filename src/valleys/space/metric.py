"""The Metric value, in which all parameters are settled, and the Definition behind each name."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from valleys.runtime.arrays import Floats
from valleys.space.checks import check_mapping, column_names
from valleys.space.columns import pick_columns
from valleys.space.measures import Measure
from valleys.space.transform import Transform

Params = Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class Metric:
    """A distance between rows.

    Attributes
    ----------
    name : str
        The metric's main name, ``"precomputed"`` for a matrix, or ``"callable"``.
    params : mapping
        Its parameters, numbers or arrays, with those that were estimated from the data.
        ``metric=name, metric_params=params`` gives the same metric again.
    function : callable or None
        The user's own function, where the name is ``"callable"``.
    """

    name: str = "euclidean"
    params: Mapping[str, Any] = field(default_factory=dict)
    function: Callable[..., float] | None = None

    @property
    def definition(self) -> "Definition":
        return DEFINITIONS[self.name]

    def for_columns(self, data: Any) -> "Metric":
        """Add the parameters that a frame's own columns tell, before they become numbers."""
        return replace(self, params=self.definition.learn(data, self.params))

    def arrange(self, data: Any) -> Any:
        """Put a frame's columns in the order and the form in which this metric reads them."""
        return self.definition.arrange(data, self.params)

    @property
    def unit(self) -> str:
        """The symbol of the unit of distance, or "" where that is the data's own."""
        return self.definition.unit if self.name in DEFINITIONS else ""


@dataclass(frozen=True, eq=False)
class Definition:
    """All that valleys knows of one metric. Its methods are called in this order.

    A subclass gives ``has_transform`` and ``make_transform``, for the fast searches, or else
    ``measure``.
    """

    name: str
    aliases: tuple[str, ...] = ()
    parameters: tuple[str, ...] = ()
    unit: str = ""
    takes_sparse: bool = False
    takes_nan: bool = False
    reads_names: bool = False  # Whether it has a ``column_order``.
    is_triangular: bool = False  # Whether it obeys the triangle inequality.
    copies_coincide: bool = True  # Whether identical rows are at distance 0, and can share a site.
    packing: int = 1  # The columns that its formula holds in one number.

    def learn(self, data: Any, params: Params) -> Params:
        """Add what the types of the user's columns say. It does not see new rows."""
        return params

    def column_order(self, names: Sequence[str]) -> list[int]:
        """The positions of the columns with these names, in the order in which it reads them."""
        return list(range(len(names)))

    def arrange(self, data: Any, params: Params) -> Any:
        """Put the columns of what the user passed in the metric's order, if their names tell."""
        order = self.column_order(column_names(data) or ()) if self.reads_names else []
        return data if order == sorted(order) else pick_columns(data, order)

    def check(self, points: Any, params: Params) -> None:
        """Refuse rows that it cannot measure. It sees new rows too, and Dask's chunks singly."""

    def settle(self, params: Params, points: Any, alias: str) -> Metric:
        """Check the parameters, and estimate the missing. The user named it ``alias``."""
        if "w" in params:
            params = {**params, "w": check_array("w", params["w"], (points.shape[1],))}
        return Metric(self.name, params)

    def has_transform(self, params: Params) -> bool:
        return False

    def make_transform(self, params: Params, low: Floats, high: Floats) -> Transform:
        """Choose the transform for points whose columns lie within these bounds."""
        raise NotImplementedError

    def measure(self, points: Any, metric: Metric) -> Measure:
        """Prepare to give the distances from any rows to these points."""
        raise NotImplementedError


DEFINITIONS: dict[str, Definition] = {}
_MAIN_NAMES: dict[str, str] = {}


def register(*definitions: Definition) -> None:
    """Make some metrics known by their names, to every algorithm."""
    for definition in definitions:
        DEFINITIONS[definition.name] = definition
        _MAIN_NAMES.update(dict.fromkeys([definition.name, *definition.aliases], definition.name))


def main_name(metric: Any) -> str:
    """The name under which a metric is known here, given any of its names or a function."""
    if callable(metric):
        return "callable"
    if not isinstance(metric, str) or _MAIN_NAMES.get(metric, "callable") == "callable":
        raise ValueError(
            f"Unknown metric {metric!r}. Give a function of two rows, or one of: "
            f"{', '.join(sorted(set(_MAIN_NAMES) - {'callable'}))}."
        )
    return _MAIN_NAMES[metric]


def given_metric(metric: Any, params: Params | None) -> Metric:
    """A user's metric, with the names of its parameters checked but not yet their values."""
    name, given = main_name(metric), check_mapping("metric_params", params)
    given = {key: value for key, value in given.items() if value is not None}
    if name == "callable":
        return Metric(name, given, metric)
    known = DEFINITIONS[name].parameters
    if unknown := sorted(set(given) - set(known)):
        raise ValueError(
            f"The {name} metric has no parameter {unknown[0]!r}. "
            f"It takes: {', '.join(known) or 'none'}."
        )
    return Metric(name, given)


def check_array(key: str, value: Any, shape: tuple[int, ...]) -> Floats:
    array = np.array(value, dtype=float)
    if array.shape != shape:
        raise ValueError(f"The metric's {key} must have the shape {shape}, not {array.shape}.")
    if not np.isfinite(array).all() or (array.ndim == 1 and (array < 0).any()):
        raise ValueError(f"The metric's {key} has values that are negative, NaN or infinite.")
    return array
