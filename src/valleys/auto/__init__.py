"""The default: clusters with no parameter to choose. docs/auto.md explains the rule.

The modules, in the order in which they run: ``nearest`` and ``rounding`` find the distinct points
and their neighbours; ``graph`` gives them heights; ``basins`` and ``splits`` find the valleys and
saddles; ``windows``, ``dips`` and ``evidence`` measure those; ``significance`` and ``noise`` judge
the splits and the points, each with a ``classifier``; and ``hierarchy`` and ``nesting`` turn any
number of splits into clusters.
"""

from valleys.auto.method import auto, check_dial, layer_counts, layers_of, order_for_auto
from valleys.auto.min_samples import default_min_samples

__all__ = [
    "auto",
    "check_dial",
    "default_min_samples",
    "layer_counts",
    "layers_of",
    "order_for_auto",
]
