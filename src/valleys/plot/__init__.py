"""Figures of an ordering or its clusters. Each takes ``ax=`` and returns the axes.

Examples
--------
>>> import valleys
>>> clusters = valleys.cluster([[0, 0], [0, 1], [1, 0], [9, 9], [9, 8], [8, 9]])
>>> valleys.plot.reachability(clusters).get_ylabel()
'Reachability'
"""

from importlib import import_module
from typing import Any

# The figures load on first use, since the terminal and the explorer do without matplotlib.
_HOMES = {
    "reachability": "bars",
    "levels": "bars",
    "points": "scatter",
    "spanning_tree": "scatter",
    "outliers": "rings",
    "dendrogram": "funnels",
    "hierarchy": "graph",
    "overview": "sheet",
}

__all__ = [*_HOMES]


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"valleys.plot.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'valleys.plot' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
