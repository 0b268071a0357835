"""The Settings value: all that a user can ask of ``fit``.

A field here is a parameter of ``cluster`` and of ``AutoCluster``, an option of the command, and a
part of saved files and of the explorer's code. One of the steps "ordering" and "extraction" reaches
the algorithm or the method that has a parameter of its name.
"""

from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field, fields, replace
from datetime import timedelta
from functools import cached_property
from math import inf
from numbers import Integral, Real
from typing import Any, Literal, Self

from valleys.pipeline.methods import ALGORITHMS, METHODS
from valleys.pipeline.units import read_distance, read_duration
from valleys.tables.cells import check_codes

Step = Literal["points", "ordering", "extraction", "labels"]
DISTANCES = ("eps", "max_eps", "cluster_selection_epsilon")


def option(step: Step, kind: str = "", help: str = "", default: Any = None) -> Any:
    """Declare a field, with the step that it shapes. The command shows its ``kind`` of value."""
    return field(default=default, metadata={"step": step, "kind": kind, "help": help})


@dataclass(frozen=True, repr=False)
class Settings:
    """What was asked for. Its attributes are the parameters of ``valleys.cluster``.

    Examples
    --------
    >>> import valleys
    >>> settings = valleys.cluster([[0], [1], [2], [10], [11], [12]], 2, eps=3).settings
    >>> settings
    Settings(min_samples=2, eps=3)
    >>> valleys.cluster([[5], [6], [20], [21]], **settings.given()).labels
    array([0, 0, 1, 1])
    """

    min_samples: float | None = option(
        "ordering", "N", "Rows that make a spot dense; more is smoother."
    )
    _: KW_ONLY
    columns: Any = option("points", "A,B", "Coordinates, by name or number.")
    metric: Any = option("points", "NAME", "earth, sky, euclidean, cosine, gower, ...")
    metric_params: Mapping[str, Any] | None = option("points")
    scale: str = option(
        "points", "RULE", "auto, none, adaptive, robust, standard or range.", "auto"
    )
    sample_weight: Any = option("points", "COLUMN", "How many rows each row counts as.")
    missing: Any = option("points", "CODES", "The numbers for no value: -9999,999 or none.")
    time: str | None = option("points", "COLUMN", "Cluster in space and time.")
    within: float | str | timedelta | None = option(
        "points", "DURATION", "The gap in time that counts as eps: 2d, 90min."
    )
    by: Any = option("points", "COLUMN", "Cluster each group of rows as if it were alone.")
    known: Any = option("points", "COLUMN", "The class of some rows, which names their cluster.")
    algorithm: str | None = option("ordering", "ALGORITHM")
    layout: bool | str = option(
        "ordering", "[auto|yes|no]", "Lay many columns out in a few, by their neighbours.", "auto"
    )
    max_eps: float | str = option("ordering", "DISTANCE", "Look no farther than this.", inf)
    n_neighbors: int | None = option("ordering", "N", "For lof, hisc and hico.")
    approximate: bool = option(
        "ordering", "FLAG", "Give up exactness for speed in many columns.", False
    )
    method: str | None = option("extraction", "METHOD")
    n_clusters: int | None = option("extraction", "N", "Keep this many, the most prominent.")
    min_cluster_size: float | None = option("extraction", "SIZE", "The smallest cluster.")
    eps: float | str | None = option("extraction", "DISTANCE", "Cut at this height: 0.5, 150m.")
    share: float | None = option("extraction", "SHARE", "Cut where this much is in clusters: 50%.")
    xi: float | None = option("extraction", "NUMBER", "Cut at walls this steep, such as 0.05.")
    spans: Any = option("extraction", "A:B,C:D", "Take these spans of the plot.")
    parameters: Mapping[str, Any] | None = option("extraction")
    fill_noise: bool = option("labels", "FLAG", "Give each noise row its nearest cluster.", False)

    def __post_init__(self) -> None:
        """Spell each value in one way, which can be saved and which its owner cannot change."""
        own = vars(self)
        for name in "parameters", "metric_params":
            if not isinstance(own[name], Mapping | None):
                raise ValueError(f"{name} must be a dict, not {own[name]!r}.")
            own[name] = dict(own[name] or {})
        own |= {name: own["parameters"].pop(name) for name in own["parameters"].keys() & own}
        own |= {name: own[name] or None for name in ("parameters", "metric_params")}
        own["columns"] = _column_labels(self.columns)
        own["missing"] = check_codes(self.missing)
        if isinstance(self.within, timedelta):
            own["within"] = f"{read_duration(self.within).value}s"
        if isinstance(self.algorithm, str):
            own["algorithm"] = self.algorithm.replace("-", "_")
        for name, choices in ("algorithm", ALGORITHMS), ("method", tuple(METHODS)):
            if not isinstance(own[name], str | None) or own[name] not in (None, *choices):
                raise ValueError(f"{name} must be one of {', '.join(choices)}, not {own[name]!r}.")

    def __repr__(self) -> str:
        return f"Settings({', '.join(f'{name}={each!r}' for name, each in self.given().items())})"

    def given(self, *steps: Step) -> dict[str, Any]:
        """Return the settings that are not at their defaults, as arguments of ``cluster``."""
        return {name: value for name, step, value in self._given if not steps or step in steps}

    @cached_property
    def _given(self) -> list[tuple[str, Step, Any]]:
        return [
            (each.name, each.metadata["step"], value)
            for each in fields(self)
            if (value := vars(self)[each.name]) is not each.default
            and not (isinstance(value, str | float) and value == each.default)
        ]

    def arguments(self) -> dict[str, Any]:
        """Return all that is given for the algorithm and the method, with ``parameters`` spread."""
        given = self.given("ordering", "extraction")
        chosen = given.keys() - {"algorithm", "layout", "method", "parameters"}
        return {name: given[name] for name in given if name in chosen} | {**(self.parameters or {})}

    def without_data(self) -> Self:
        """Drop what was given row by row, and not as a column's name: it suits no other rows."""
        by_row = [each.name for each in fields(self) if each.metadata["kind"] == "COLUMN"]
        held: Any = {name: None for name in by_row if not isinstance(getattr(self, name), str)}
        return replace(self, **held)

    def extracting(self, method: str | None, parameters: Mapping[str, Any]) -> Self:
        """Return the same settings with a method and its parameters added."""
        return replace(self, method=method, parameters={**(self.parameters or {}), **parameters})

    @property
    def distance(self) -> Literal["bare", "metres"] | None:
        """How the user gave a distance, if they did. It is then in the data's own space."""
        arguments = self.arguments()
        found = [read_distance(arguments[name]) for name in DISTANCES if name in arguments]
        units = {
            unit for value, unit in found if isinstance(value, Real) and 0 < float(value) < inf
        }
        return "metres" if "m" in units else "bare" if units else None


def _column_labels(columns: Any) -> tuple[int | str, ...] | None:
    if columns is None:
        return None
    is_one = isinstance(columns, str) or not isinstance(columns, Iterable)
    if not (listed := [columns] if is_one else list(columns)):
        raise ValueError("columns must name at least one column.")
    return tuple(int(each) if isinstance(each, Integral) else str(each) for each in listed)
