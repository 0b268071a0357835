"""Density-based clustering: exact OPTICS and its family.

Examples
--------
>>> import valleys
>>> valleys.optics([[0], [1], [2], [10], [11], [12]], min_samples=2).reachability
array([inf,  1.,  1.,  8.,  1.,  1.])
"""

import lazy_loader

# Names load on first use: Numba takes half a second to import and scikit-learn two.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
