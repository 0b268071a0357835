"""The file in which the explorer's page hands back its names, merges and kept spans.

It names an extraction and lists the clusters that differ from that one's. So it holds all edits
since the method ran, and applying it twice changes nothing more.
"""

import json
import os
import sys
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from valleys.extraction.clustering import Clustering
from valleys.pipeline.methods import METHODS, parameters_of
from valleys.pipeline.ordering import FittedOrdering, fitted
from valleys.pipeline.steps import bind_method
from valleys.runtime.arrays import Integers
from valleys.runtime.job import Job

FORMAT = "valleys edits 1"

# Yields a clustering, and then those that no parameter gives: filled, and its layers.
Variants = Callable[[Clustering], Iterable[Clustering]]


class Edited(NamedTuple):
    clustering: Clustering
    number_of_label: Integers
    names: dict[int, str]


def digest(*arrays: NDArray[Any]) -> str:
    """Return a short text by which to know these numbers again."""
    return "".join(f"{zlib.crc32(np.ascontiguousarray(array).data):08x}" for array in arrays)


def fingerprint(ordering: FittedOrdering) -> str:
    """Tell a run by its ordering, in which the positions of spans have their meaning."""
    return digest(np.flatnonzero(ordering.kept)[ordering.order], ordering.reachability)


def extraction_of(clustering: Clustering) -> dict[str, Any]:
    """Say how to get a method's labels again, and how to know them."""
    method = clustering.method
    accepted = parameters_of(METHODS[method].function) if method in METHODS else ()
    parameters = {
        name: min(value, sys.float_info.max)
        if isinstance(value, float)
        else value  # JSON has no inf.
        for name, value in clustering.parameters.items()
        if name in accepted and value is not None
    }
    return {
        "method": method,
        "parameters": json.loads(json.dumps(parameters, default=lambda value: value.tolist())),
        "labels": _labels_digest(clustering),
    }


def read_edits(path: str | os.PathLike[str], own: Clustering, variants: Variants) -> Edited:
    """Apply a file to the clustering of the run that it belongs to."""
    refusal = f"{path} is no file of edits, as the explorer's Download my edits gives."
    try:
        edits = json.loads(Path(path).read_bytes())
    except ValueError:
        raise ValueError(refusal) from None
    if not isinstance(edits, dict) or edits.get("format") != FORMAT:
        raise ValueError(refusal)
    ordering = fitted(own.ordering)
    if edits.get("run") != fingerprint(ordering):
        raise ValueError(
            f"{path} belongs to another run: it was made on {edits.get('about')}. Apply it to that "
            "run, or to the same rows with the settings that the page's Show code gives."
        )
    try:
        clustering = _extract(edits["extraction"], own, variants)
        numbers, names = np.arange(clustering.n_clusters), {}
        for cluster in edits["clusters"]:
            if min(cluster["label"], *cluster["of"]) < 0:
                raise IndexError("a label is negative")
            numbers[cluster["of"]], names[cluster["label"]] = cluster["label"], cluster["name"]
    except (LookupError, TypeError, OverflowError) as error:
        raise ValueError(f"{path} is damaged: {error!r}.") from None
    return Edited(clustering, numbers, names)


def _extract(extraction: dict[str, Any], own: Clustering, variants: Variants) -> Clustering:
    """The page has no digest of the labels that it makes by itself, from a cut or from spans."""
    wanted, method, ordering = extraction.get("labels"), extraction["method"], fitted(own.ordering)
    found = own
    if wanted != _labels_digest(own) and method in METHODS:
        found = bind_method(method, extraction["parameters"], ordering.algorithm, Job())(ordering)
    for each in variants(found):
        if wanted in (None, _labels_digest(each)):
            return each
    raise ValueError(
        "The edits are of other clusters of this ordering, which cannot be made again from it. "
        "Apply them to the result that the page was made of."
    )


def _labels_digest(clustering: Clustering) -> str:
    return digest(clustering.labels.astype(np.int64))
