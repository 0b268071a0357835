"""Saved results: a zip of NumPy arrays and a JSON header, described in docs/saved.md."""

import json
import os
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from importlib import import_module
from math import isfinite
from pathlib import Path
from typing import Any

import numpy as np

from valleys.extract import Clusters
from valleys.extraction.padded import pad
from valleys.files.output import whole_file
from valleys.ordering.value import Ordering

FORMAT_VERSION = 2

# The only classes that a file can ask for, and their modules.
_CLASSES = {
    "Clusters": "valleys.extract",
    "DensityHierarchy": "valleys.auto.density.hierarchy",
    "WardHierarchy": "valleys.auto.ward.rule",
    "Layout": "valleys.auto.layout.value",
    "Metric": "valleys.space.metric",
    "Ordering": "valleys.ordering.value",
    "Scaling": "valleys.tables.scaling",
    "Selection": "valleys.tables.selection",
    "SubspaceClusters": "valleys.subspace.clusters",
    "Tree": "valleys.extract",
}


def save(result: Clusters | Ordering, path: str | os.PathLike[str]) -> None:
    """Write the result of any algorithm to a file that holds no pickle.

    The file is written whole or not at all. It includes the points, unless they are in a Dask
    array. A metric that is your own function is left out, so the loaded result cannot predict.

    Parameters
    ----------
    result : Clusters, Ordering or fitted clusterer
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
    if not isinstance(result, Clusters | Ordering):
        raise TypeError(
            f"save takes Clusters, an Ordering or a fitted clusterer, not {type(result).__name__}."
        )
    write_archive(Path(path), {"result": result.complete})


def load(path: str | os.PathLike[str]) -> Clusters | Ordering:
    """Read what ``valleys.save`` or ``valleys cluster --save`` wrote.

    Parameters
    ----------
    path : path

    Returns
    -------
    Clusters or Ordering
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
    return pad(read_archive(Path(path), "result")["result"])


def is_saved(path: Path) -> bool:
    """Whether the file is a zip of arrays. Its first name tells, also if the end is cut off."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(200)
    return start.startswith(b"PK\x03\x04") and (b".npy" in start or path.suffix == ".npz")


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
                parts = {name: _decode(header.get(name), arrays) for name in names}
                _check(parts["result"])
                return parts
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
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, np.ndarray):
        name = next((other for other, array in arrays.items() if array is value), name)
        arrays[name] = value
        return {"array": name}
    if isinstance(value, list | tuple):
        items = [_encode(each, f"{name}.{at}", arrays) for at, each in enumerate(value)]
        return items if isinstance(value, list) else {"tuple": items}
    if hasattr(value, "tocsr"):
        rows = value.tocsr()
        parts = {"data": rows.data, "indices": rows.indices, "indptr": rows.indptr}
        return {"csr": inner(parts | {"shape": rows.shape})}
    if isinstance(value, Mapping):
        return {"mapping": inner(value)}
    if is_dataclass(value) and type(value).__name__ in _CLASSES:
        held = {field.name: getattr(value, field.name) for field in fields(value)}
        return {type(value).__name__: inner(held)}
    if name.endswith((".points", ".function")):
        return None
    raise TypeError(f"{name} is a {type(value).__name__}, which cannot be saved without pickle.")


def _decode(value: Any, arrays: Mapping[str, Any]) -> Any:
    if isinstance(value, list):
        return [_decode(each, arrays) for each in value]
    if not isinstance(value, dict):
        return value
    [(kind, contents)] = value.items()
    if kind == "float":
        return float(contents)
    if kind == "array":
        return arrays[contents]
    if kind == "tuple":
        return tuple(_decode(contents, arrays))
    held = {key: _decode(each, arrays) for key, each in contents.items()}
    if kind == "mapping":
        return held
    if kind == "csr":
        from scipy.sparse import csr_array

        rows = csr_array((held["data"], held["indices"], held["indptr"]), shape=held["shape"])
        rows.check_format()
        return rows
    return getattr(import_module(_CLASSES[kind]), kind)(**held)


def _check(result: Clusters | Ordering) -> None:
    """Refuse arrays that do not fit together, since kernels index by them unchecked."""
    ordering = result.ordering if isinstance(result, Clusters) else result
    rows = len(ordering.order)
    indices = [(ordering.order, rows), (ordering.predecessor, rows), (ordering.border_source, rows)]
    by_row: list[Any] = [ordering.reachability, ordering.core_distances, ordering.border_distances]
    by_row += [ordering.points, ordering.weights, ordering.levels]
    if isinstance(result, Clusters):
        indices += [(result.labels, rows), (result.nodes, len(result.tree))]
        if (result.tree.parent >= np.arange(len(result.tree))).any():
            raise ValueError("its tree is no tree")
    by_row += [array for array, _ in indices]
    if any(array is not None and array.shape[0] != rows for array in by_row):
        raise ValueError("its arrays differ in length")
    if ordering.selection is not None and np.count_nonzero(ordering.selection.kept) != rows:
        raise ValueError("its points are not those of its table")
    if any(array.min() < -1 or array.max() >= limit for array, limit in indices):
        raise ValueError("it refers to rows that it does not have")
    if not np.bincount(ordering.order, minlength=rows).all():
        raise ValueError("its order leaves out rows")
    if ordering.layout is not None and not ordering.layout.fits(rows):
        raise ValueError("its layout is not that of its rows")
