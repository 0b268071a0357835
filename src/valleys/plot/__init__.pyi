# The public names. Type checkers read this file, and so does the lazy loader.
from .bars import levels, reachability
from .funnels import dendrogram
from .graph import hierarchy
from .heat import profiles
from .rings import outliers
from .scatter import points, spanning_tree
from .shares import changes
from .sheet import overview

__all__ = [
    "changes",
    "dendrogram",
    "hierarchy",
    "levels",
    "outliers",
    "overview",
    "points",
    "profiles",
    "reachability",
    "spanning_tree",
]
