"""Saved results: a zip of NumPy arrays and a JSON header, described in docs/saved.md."""

import json
import os
import zipfile
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import is_dataclass
from functools import cache
from importlib import import_module
from math import isfinite, prod
from pathlib import Path
from typing import Any

import numpy as np

from valleys.files.output import whole_file
from valleys.files.results import as_clusters, as_layout, as_ordering, held_by_clusters
from valleys.ordering.value import Ordering
from valleys.pipeline.clusters import Clusters
from valleys.pipeline.ordering import FittedOrdering, fields_of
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
        return {kind: inner(held_by_clusters(value))}
    if isinstance(value, Ordering):
        return {"Ordering": inner(fields_of(getattr(value, "complete", value)))}
    if is_dataclass(value) and type(value).__name__ in _CLASSES:
        held = value.given() if isinstance(value, Settings) else fields_of(value)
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
        return as_layout(held)
    if kind == "Ordering":
        return as_ordering(held)
    if kind in ("Clusters", "SubspaceClusters"):
        return as_clusters(held, kind)
    if kind == "mapping":
        return held
    if kind == "csr":
        from scipy.sparse import csr_array

        rows = csr_array((held["data"], held["indices"], held["indptr"]), shape=held["shape"])
        rows.check_format()
        return rows
    return getattr(import_module(_CLASSES[kind]), kind)(**held)
