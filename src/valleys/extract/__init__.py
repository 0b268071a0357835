"""From the reachability plot to clusters. Each method takes an ordering and returns Clusters.

Examples
--------
>>> import valleys
>>> ordering = valleys.optics([[0], [1], [2], [10], [11], [12]], min_samples=2)
>>> valleys.extract.METHODS["xi"](ordering).labels
array([0, 0, 0, 1, 1, 1])
"""

from collections.abc import Callable

from valleys.extract.auto import auto
from valleys.extract.clusters import Clusters
from valleys.extract.condensed import Condensed, condense
from valleys.extract.gradient import gradient
from valleys.extract.linkage import from_linkage, linkage
from valleys.extract.maxima import maxima
from valleys.extract.padded import on_points
from valleys.extract.ranges import ranges
from valleys.extract.stable import stable
from valleys.extract.table import Table
from valleys.extract.threshold import threshold
from valleys.extract.tree import Tree
from valleys.extract.xi import xi

auto, gradient, maxima = on_points(auto), on_points(gradient), on_points(maxima)
ranges, stable = on_points(ranges), on_points(stable)
threshold, xi = on_points(threshold), on_points(xi)

METHODS: dict[str, Callable[..., Clusters]] = {
    "auto": auto,
    "gradient": gradient,
    "maxima": maxima,
    "ranges": ranges,
    "stable": stable,
    "threshold": threshold,
    "xi": xi,
}

__all__ = [
    "METHODS",
    "Clusters",
    "Condensed",
    "Table",
    "Tree",
    "auto",
    "condense",
    "from_linkage",
    "gradient",
    "linkage",
    "maxima",
    "ranges",
    "stable",
    "threshold",
    "xi",
]
