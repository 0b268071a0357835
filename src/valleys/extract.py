"""From the reachability plot to clusters. Each method takes an ordering and returns Clusters.

Examples
--------
>>> import valleys
>>> ordering = valleys.optics([[0], [1], [2], [10], [11], [12]], min_samples=2)
>>> valleys.extract.METHODS["xi"](ordering).labels
array([0, 0, 0, 1, 1, 1])
"""

from collections.abc import Callable

from valleys.auto import auto
from valleys.extraction.clusters import Clusters
from valleys.extraction.condensed import Condensed, condense
from valleys.extraction.gradient import gradient
from valleys.extraction.linkage import from_linkage, linkage
from valleys.extraction.maxima import maxima
from valleys.extraction.padded import on_points
from valleys.extraction.ranges import ranges
from valleys.extraction.stable import stable
from valleys.extraction.table import Table
from valleys.extraction.threshold import threshold
from valleys.extraction.tree import Tree
from valleys.extraction.xi import xi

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
