"""Results as a saved file holds them: by their attributes, in each version of the format."""

from dataclasses import fields
from importlib import import_module
from typing import Any

import numpy as np

from valleys.auto.laying_out import saved_hierarchy
from valleys.auto.layout.value import Layout
from valleys.extraction.clustering import Clustering
from valleys.extraction.tree import look_up
from valleys.ordering.value import Ordering
from valleys.pipeline.clusters import Clusters
from valleys.pipeline.fit import result_type
from valleys.pipeline.ordering import fields_of, fitted


def held_by_clusters(clusters: Clusters) -> dict[str, Any]:
    """``labels`` are what users see. The method's own stand beside them only if they differ."""
    held = fields_of(clusters.clustering) | fields_of(clusters)
    held["names"] = [*map(list, clusters.names.items())]  # The keys of JSON are text.
    own, shown = held["labels"], look_up(clusters.number_of_label, held["labels"])
    del held["clustering"], held["has_all_rows"]
    return held if np.array_equal(own, shown) else held | {"labels": shown, "own_labels": own}


def as_layout(held: dict[str, Any]) -> Layout:
    """Version 2 weighs neighbours by their ranks, and takes the root of most distances."""
    neighbours, rows = held["neighbours"], np.unique(held["nodes"], return_index=True)[1]
    affinities = (neighbours >= 0) * np.arange(1, neighbours.shape[1] + 1, dtype="f4") ** -0.5
    lengths = "euclidean", "seuclidean", "mahalanobis", "minkowski", "chebyshev"
    del held["dimension"]
    return Layout(
        rows=rows,
        affinities=affinities / affinities.sum(axis=1, keepdims=True).clip(1),
        outlier_scores=held.pop("looseness"),
        is_outlier=held.pop("is_stray"),
        cliques=np.full(len(rows), -1),
        is_apart=np.zeros(len(rows), bool),
        exponent=1.0 if held["metric"].name in lengths else 0.5,
        **held,
    )


def as_ordering(held: dict[str, Any]) -> Ordering:
    """Refuse arrays that do not fit together, since kernels index by them unchecked."""
    bodies = held.pop("bodies", None)
    own = {field.name: held.pop(field.name) for field in fields(Ordering) if field.name in held}
    ordering = Ordering(**own)
    rows, selection = len(ordering.order), held.get("selection")
    for indices in ordering.order, ordering.predecessor, ordering.border_source:
        _check_indices(indices, rows, rows)
    by_row = ["reachability", "core_distances", "border_distances", "points", "weights", "levels"]
    if any(own.get(name) is not None and own[name].shape[0] != rows for name in by_row):
        raise ValueError("its arrays differ in length")
    if not np.bincount(ordering.order, minlength=rows).all():
        raise ValueError("its order leaves out rows")
    if selection is not None and np.count_nonzero(selection.kept) != rows:
        raise ValueError("its points are not those of its table")
    for name in "layout", "hierarchy":
        if held.get(name) is not None and not held[name].fits(rows):
            raise ValueError(f"its {name} is not that of its rows")
    groups = held.get("groups")
    if groups and not groups.suit(ordering.order, ordering.predecessor, ordering.border_source):
        raise ValueError("its groups are not those of its rows")
    if bodies is not None:
        held["hierarchy"] = saved_hierarchy(ordering, held["layout"]).with_default(bodies)
    return fitted(ordering, **held) if any(each is not None for each in held.values()) else ordering


def as_clusters(held: dict[str, Any], kind: str) -> Clusters:
    edits = {field.name: held.pop(field.name) for field in fields(Clusters) if field.name in held}
    held["labels"] = held.pop("own_labels", held["labels"])
    if not edits:  # Before version 3, the filling was a parameter, and there were no settings.
        held["is_filled"] = held["parameters"].pop("filled", False)
    if kind == "Clusters":
        clustering = Clustering(**held)
    else:
        clustering = import_module("valleys.subspace.clusters").SubspaceClustering(**held)
    rows, tree = len(clustering.ordering), clustering.tree
    _check_indices(clustering.labels, rows, len(edits["number_of_label"]) if edits else rows)
    _check_indices(clustering.nodes, rows, len(tree))
    if (tree.parent >= np.arange(len(tree))).any():
        raise ValueError("its tree is no tree")
    if not edits:
        return result_type(clustering).of(clustering)
    if (classes := edits.get("classes")) is not None:
        _check_indices(classes, rows, rows)
    history, points = edits["history"], fitted(clustering.ordering).given.points
    if history and not history.fits(clustering.n_clusters, points):
        raise ValueError("its history is not that of its clusters")
    edits["names"] = dict(edits["names"])
    return result_type(clustering)(clustering=clustering, **edits)


def _check_indices(indices: Any, rows: int, limit: int) -> None:
    if indices.shape != (rows,):
        raise ValueError("its arrays differ in length")
    if indices.min() < -1 or indices.max() >= limit:
        raise ValueError("it refers to rows that it does not have")
