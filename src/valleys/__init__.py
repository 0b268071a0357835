"""Density-based clustering: exact OPTICS and its family.

Examples
--------
>>> import valleys
>>> valleys.optics([[0], [1], [2], [10], [11], [12]], min_samples=2).reachability
array([inf,  1.,  1.,  8.,  1.,  1.])
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

# Names load on first use: Numba takes half a second to import and scikit-learn two.
_PACKAGES = ["extract", "outliers", "plot"]
_HOMES = {
    "Ordering": "ordering.value",
    "optics": "ordering.optics",
    "deliclu": "ordering.deliclu",
    "fast_optics": "ordering.fast_optics",
    "Clusters": "extract",
    "cluster": "extract",
    "hisc": "subspace.hisc",
    "hico": "subspace.hico",
    "dish": "subspace.dish",
    "SubspaceClusters": "subspace.clusters",
    "Subspace": "subspace.description",
    "OPTICS": "estimators.optics",
    "compute_optics_graph": "estimators.optics",
    "cluster_optics_xi": "estimators.optics",
    "cluster_optics_dbscan": "estimators.optics",
    "DeLiClu": "estimators.variants",
    "FastOPTICS": "estimators.variants",
    "DBSCAN": "estimators.dbscan",
    "dbscan": "estimators.dbscan",
    "HDBSCAN": "estimators.hdbscan",
    "LocalOutlierFactor": "estimators.lof",
    "HiSC": "estimators.subspace",
    "HiCO": "estimators.subspace",
    "DiSH": "estimators.subspace",
    "save": "files.saved",
    "load": "files.saved",
    "explore": "explorer",
}

__all__ = [*_PACKAGES, *_HOMES]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name in _PACKAGES:
            return import_module(f"valleys.{name}")
        if name in _HOMES:
            return getattr(import_module(f"valleys.{_HOMES[name]}"), name)
        raise AttributeError(f"module 'valleys' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
