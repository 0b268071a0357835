"""The Metric value: a distance by name, with all of its parameters settled."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any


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
    def unit(self) -> str:
        """The symbol of the unit of distance, or "" where that is the data's own."""
        return {"earth": "m", "haversine": "rad"}.get(self.name, "")
