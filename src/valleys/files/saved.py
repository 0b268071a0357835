"""Saved results: a zip of NumPy arrays and a JSON header, described in docs/saved.md."""

import json
import os
import zipfile
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import fields, is_dataclass
from functools import cache
from importlib import import_module
from math import isfinite, prod
from pathlib import Path
from typing import Any

import numpy as np

from valleys.auto.laying_out import saved_hierarchy
from valleys.auto.layout.value import Layout
from valleys.extraction.clustering import Clustering
from valleys.extraction.tree import look_up
from valleys.files.output import whole_file
from valleys.ordering.value import Ordering
from valleys.pipeline.clusters import Clusters
from valleys.pipeline.fit import result_type
from valleys.pipeline.ordering import FittedOrdering, fitted
from valleys.pipeline.outliers import Outliers
from valleys.pipeline.settings import Settings
from valleys.tables.wording import Message, Option

FORMAT_VERSION = 3

# The only classes that a file can ask for, beside the results themselves, and their modules.
_CLASSES = {
    "DensityHierarchy": "valleys.auto.density.hierarchy",
    "GroupFit": "valleys.pipeline.groups",
    "Groups": "valleys.pipeline.groups",
    "History": "valleys.pipeline.history",
    "Layout": "valleys.auto.layout.value",
    "Metric": "valleys.space.metric",
    "Multiscale": "valleys.scores.multiscale",
    "Outliers": "valleys.pipeline.outliers",
    "Sample": "valleys.scores.sample",
    "Scaling": "valleys.tables.scaling",
    "Selection": "valleys.tables.selection",
    "Settings": "valleys.pipeline.settings",
    "Space": "valleys.space.space",
    "Tree": "valleys.extraction.tree",
    "WardHierarchy": "valleys.auto.ward.rule",
}


def save(result: Clusters | Ordering | Outliers, path: str | os.PathLike[str]) -> None:
    """Write the result of any algorithm to a file that holds no pickle.

    The file is written whole or not at all. It includes the points, unless they are in a Dask
    array. A metric that is your own function is left out, so the loaded result cannot predict.

    Parameters
    ----------
    result : Clusters, Ordering, Outliers or fitted clusterer
        Of an estimator, its ``clusters_`` are saved.
    path : path
        Used as it is; by custom it ends in ``.npz``.

    Examples
    --------
    >>> import tempfile, valleys
    >>> ordering = valleys.optics([[0], [1], [10], [11]], min_samples=2)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     valleys.save(ordering, f"{folder}/run.npz")
    ...     loaded = valleys.load(f"{folder}/run.npz")
    >>> valleys.extract.threshold(loaded, eps=2).labels
    array([0, 0, 1, 1])
    """
    result = getattr(result, "clusters_", result)
    if not isinstance(result, Clusters | Ordering | Outliers):
        raise TypeError(
            "save takes Clusters, an Ordering, Outliers or a fitted clusterer, "
            f"not {type(result).__name__}."
        )
    write_archive(Path(path), {"result": result})


def load(path: str | os.PathLike[str]) -> Any:
    """Read what ``valleys.save`` or ``valleys cluster --save`` wrote.

    Parameters
    ----------
    path : path

    Returns
    -------
    Clusters, Ordering or Outliers
        Whichever was saved.

    Raises
    ------
    ValueError
        If the file is damaged, is no saved result, or needs a newer version of valleys.

    Examples
    --------
    >>> import tempfile, valleys
    >>> ordering = valleys.optics([[0], [1], [10], [11]], min_samples=2)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     valleys.save(valleys.extract.threshold(ordering, eps=2), f"{folder}/run.npz")
    ...     clusters = valleys.load(f"{folder}/run.npz")
    >>> clusters.predict([[10.5], [50]])
    array([ 1, -1])
    """
    result = read_archive(Path(path), "result")["result"]
    return result.padded if isinstance(result, FittedOrdering) else result


def is_saved(path: Path) -> bool:
    """Whether the file is a zip of arrays. Its first name tells, also if the end is cut off."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(200)
    return start.startswith(b"PK\x03\x04") and (b".npy" in start or path.suffix == ".npz")


def holds_outliers(path: Path) -> bool:
    """Tell by the arrays' names, without reading a large result."""
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return "result.top_rows.npy" in archive.namelist()
    return False


def write_archive(path: Path, parts: Mapping[str, Any]) -> None:
    arrays: dict[str, Any] = {}
    header = {"format": "valleys", "version": FORMAT_VERSION}
    header |= {name: _encode(part, name, arrays) for name, part in parts.items()}
    with whole_file(path) as draft, draft.open("wb") as file:
        np.savez(file, allow_pickle=False, header=json.dumps(header, allow_nan=False), **arrays)


def read_archive(path: Path, *names: str) -> dict[str, Any]:
    """Return the named parts, with None for those that the file lacks."""
    with path.open("rb") as file:
        try:
            arrays = np.lib.npyio.NpzFile(file, allow_pickle=False)
            if "header" not in arrays:
                raise ValueError("it holds other arrays. To cluster one, save it as .npy.")
            header = json.loads(arrays["header"].item())
            if header["format"] != "valleys":
                raise ValueError("it is in another format")
            if (version := header["version"]) <= FORMAT_VERSION:
                read = cache(arrays.__getitem__)  # Equal references share one array.
                return {name: _decode(header.get(name), read) for name in names}
        except _DAMAGE as error:
            raise ValueError(f"{path} is damaged, or is no saved result: {error}") from error
    raise ValueError(
        f"{path} is in version {version} of the format, and this valleys reads up to version "
        f"{FORMAT_VERSION}. Upgrade valleys."
    )


_DAMAGE = (
    zipfile.BadZipFile, zlib.error, AttributeError, EOFError, LookupError, OSError, RuntimeError,
    TypeError, ValueError,
)  # fmt: skip


def _encode(value: Any, name: str, arrays: dict[str, Any]) -> Any:
    """Return the value as JSON, and put the arrays within it aside under dotted names."""

    def inner(items: Mapping[str, Any]) -> dict[str, Any]:
        return {key: _encode(each, f"{name}.{key}", arrays) for key, each in items.items()}

    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not isfinite(value):
        return {"float": str(value)}
    if isinstance(value, Message):
        return {"message": [part if isinstance(part, str) else list(part) for part in value.parts]}
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, np.ndarray):
        name = next((other for other, array in arrays.items() if array is value), name)
        arrays[name] = value
        return {"array": name}
    if name.endswith(".groups.fits"):
        return {"pooled": _encode_pooled(value, name, arrays)}
    if isinstance(value, list | tuple):
        items = [_encode(each, f"{name}.{at}", arrays) for at, each in enumerate(value)]
        return items if isinstance(value, list) else {"tuple": items}
    if hasattr(value, "tocsr"):
        rows = value.tocsr()
        parts = {"data": rows.data, "indices": rows.indices, "indptr": rows.indptr}
        return {"csr": inner(parts | {"shape": rows.shape})}
    if isinstance(value, Mapping):
        return {"mapping": inner(value)}
    if isinstance(value, Clusters):
        kind = "SubspaceClusters" if hasattr(value, "subspaces") else "Clusters"
        return {kind: inner(_held_by_clusters(value))}
    if isinstance(value, Ordering):
        return {"Ordering": inner(_held(getattr(value, "complete", value)))}
    if is_dataclass(value) and type(value).__name__ in _CLASSES:
        held = value.given() if isinstance(value, Settings) else _held(value)
        return {type(value).__name__: inner(held)}
    if name.endswith(".settings.metric"):
        return "callable"
    if name.endswith((".points", ".function")):
        return None
    if hasattr(value, "to_numpy"):  # Such as the variances of a frame, in a metric's parameters.
        return _encode(value.to_numpy(), name, arrays)
    raise TypeError(f"{name} is a {type(value).__name__}, which cannot be saved without pickle.")


def _encode_pooled(values: Iterable[Any], name: str, arrays: dict[str, Any]) -> list[Any]:
    """Encode many small values, with their arrays end to end in one pool for each type."""
    pools, ends, found = defaultdict(list), Counter[str](), list[Any]()
    for value in values:
        own: dict[str, Any] = {}
        found.append([_encode(value, "", own), places := {}])
        for key, array in own.items():
            pool = f"{name}.{array.dtype.name}"
            places[key] = [pool, ends[pool], array.shape]
            pools[pool].append(array.ravel())
            ends[pool] += array.size
    arrays |= {pool: np.concatenate(parts) for pool, parts in pools.items()}
    return found


def _decode_pooled(value: Any, places: dict[str, Any], arrays: Callable[[str], Any]) -> Any:
    def read(key: str) -> Any:
        pool, start, shape = places[key]
        return arrays(pool)[start : start + prod(shape)].reshape(shape)

    return _decode(value, read)


def _held(value: Any) -> dict[str, Any]:
    return {field.name: getattr(value, field.name) for field in fields(value)}


def _held_by_clusters(clusters: Clusters) -> dict[str, Any]:
    """``labels`` are what users see. The method's own stand beside them only if they differ."""
    held = _held(clusters.clustering) | _held(clusters)
    held["names"] = [*map(list, clusters.names.items())]  # The keys of JSON are text.
    own, shown = held["labels"], look_up(clusters.number_of_label, held["labels"])
    del held["clustering"], held["has_all_rows"]
    return held if np.array_equal(own, shown) else held | {"labels": shown, "own_labels": own}


def _decode(value: Any, arrays: Callable[[str], Any]) -> Any:
    if isinstance(value, list):
        return [_decode(each, arrays) for each in value]
    if not isinstance(value, dict):
        return value
    [(kind, contents)] = value.items()
    if kind == "float":
        return float(contents)
    if kind == "array":
        return arrays(contents)
    if kind == "message":
        return Message.of(*(part if isinstance(part, str) else Option(*part) for part in contents))
    if kind == "pooled":
        return tuple(_decode_pooled(value, places, arrays) for value, places in contents)
    if kind == "tuple":
        return tuple(_decode(contents, arrays))
    if kind == "Ordering" and (layout := (contents.get("layout") or {}).get("Layout")):
        contents["bodies"] = layout.pop("bodies", None)  # Version 2 has the default clusters there.
    held = {key: _decode(each, arrays) for key, each in contents.items()}
    if kind == "Layout" and "looseness" in held:
        return _as_layout(held)
    if kind == "Ordering":
        return _as_ordering(held)
    if kind in ("Clusters", "SubspaceClusters"):
        return _as_clusters(held, kind)
    if kind == "mapping":
        return held
    if kind == "csr":
        from scipy.sparse import csr_array

        rows = csr_array((held["data"], held["indices"], held["indptr"]), shape=held["shape"])
        rows.check_format()
        return rows
    return getattr(import_module(_CLASSES[kind]), kind)(**held)


def _as_layout(held: dict[str, Any]) -> Layout:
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


def _as_ordering(held: dict[str, Any]) -> Ordering:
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


def _as_clusters(held: dict[str, Any], kind: str) -> Clusters:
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
