"""Figures of an ordering or its clusters. Each takes ``ax=`` and returns the axes.

Examples
--------
>>> import valleys
>>> clusters = valleys.cluster([[0, 0], [0, 1], [1, 0], [9, 9], [9, 8], [8, 9]])
>>> valleys.plot.reachability(clusters).get_ylabel()
'Reachability'
"""

import lazy_loader

# The figures load on first use, since the terminal and the explorer do without matplotlib.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
