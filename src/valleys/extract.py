"""From the reachability plot to clusters. Each method takes an ordering and returns Clusters.

Examples
--------
>>> import valleys
>>> ordering = valleys.optics([[0], [1], [2], [10], [11], [12]], min_samples=2)
>>> valleys.extract.METHODS["xi"](ordering).labels
array([0, 0, 0, 1, 1, 1])
"""

from collections.abc import Callable

from valleys.extraction.condensed import Condensed, condense
from valleys.extraction.linkage import from_linkage, linkage
from valleys.extraction.table import Table
from valleys.extraction.tree import Tree
from valleys.pipeline import methods
from valleys.pipeline.clusters import Clusters
from valleys.pipeline.public import extracting

__all__ = [
    "METHODS",
    "Clusters",
    "Condensed",
    "Table",
    "Tree",
    "condense",
    "from_linkage",
    "linkage",
]

METHODS: dict[str, Callable[..., Clusters]] = {
    name: extracting(method.function, __name__) for name, method in methods.METHODS.items()
}
__all__ += METHODS


def __getattr__(name: str) -> Callable[..., Clusters]:
    """Each method of the registry is a function of this module."""
    if name not in METHODS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return METHODS[name]


def __dir__() -> list[str]:
    return sorted(__all__)
