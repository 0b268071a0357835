# The public names. Type checkers read this file, and so does the lazy loader.
from . import extract, outliers, plot
from .auto.laying_out import layout
from .estimators.auto import AutoCluster
from .estimators.dbscan import DBSCAN, dbscan
from .estimators.hdbscan import HDBSCAN
from .estimators.lof import LocalOutlierFactor
from .estimators.optics import (
    OPTICS,
    cluster_optics_dbscan,
    cluster_optics_xi,
    compute_optics_graph,
)
from .estimators.subspace import DiSH, HiCO, HiSC
from .estimators.variants import DeLiClu, FastOPTICS
from .explain.outlines.value import Outlines
from .explain.validity.index import validity
from .explorer import explore
from .files.export import write
from .files.read import read
from .files.saved import load, save
from .ordering.deliclu import deliclu
from .ordering.fast_optics import fast_optics
from .ordering.optics import optics
from .ordering.plan import plan
from .ordering.value import Ordering
from .pipeline.clusters import Clusters
from .pipeline.fit import cluster
from .pipeline.settings import Settings
from .pipeline.subspace import SubspaceClusters, dish, hico, hisc
from .subspace.description import Subspace
from .tables.selection import Selection

__all__ = [
    "DBSCAN",
    "HDBSCAN",
    "OPTICS",
    "AutoCluster",
    "Clusters",
    "DeLiClu",
    "DiSH",
    "FastOPTICS",
    "HiCO",
    "HiSC",
    "LocalOutlierFactor",
    "Ordering",
    "Outlines",
    "Selection",
    "Settings",
    "Subspace",
    "SubspaceClusters",
    "cluster",
    "cluster_optics_dbscan",
    "cluster_optics_xi",
    "compute_optics_graph",
    "dbscan",
    "deliclu",
    "dish",
    "explore",
    "extract",
    "fast_optics",
    "hico",
    "hisc",
    "layout",
    "load",
    "optics",
    "outliers",
    "plan",
    "plot",
    "read",
    "save",
    "validity",
    "write",
]
