"""The code that a page offers, with which to make its labels again."""

import re
from collections import defaultdict
from collections.abc import Mapping
from itertools import starmap
from typing import Any, NamedTuple

import numpy as np

from valleys.extract import METHODS, Clusters
from valleys.pipeline.edit_files import extraction_of
from valleys.pipeline.ordering import FittedOrdering
from valleys.plot.subject import Subject


class Recipe(NamedTuple):
    """The start of the code. The page adds the extraction that is on show."""

    python: str  # Defines `ordering`, and `clusters` if they come from no extraction method.
    command: str  # Ends in a `valleys cluster` that lacks only that extraction's options.
    given: str = (
        ""  # The command for the user's clusters instead, if they come from no such method.
    )
    output: str = "-o clusters.csv"  # Not the name of the download, which it would replace.


def python_recipe(subject: Subject) -> Recipe:
    """Repeat the call of ``optics`` if it can be written out, or else name the user's result."""
    ordering, clusters, _ = subject
    metric, name = ordering.metric, "ordering" if clusters is None else "clusters"
    python = "" if clusters is None else "ordering = clusters.ordering"
    settings = ordering.settled().given()
    settings.pop("layout", None)
    is_plain = ordering.weights is ordering.selection is ordering.layout is metric.function is None
    is_plain &= not settings.keys() & {"algorithm", "approximate"}
    if is_plain and all(map(np.isscalar, metric.params.values())):
        python = f"ordering = {call_code('valleys.optics', 'X', settings)}"
    command = f'# In Python: valleys.save({name}, "run.npz")\nvalleys cluster run.npz'
    return Recipe(python, command + saved_options(ordering))


def saved_options(ordering: FittedOrdering) -> str:
    """Return what tells the command that the page's heights are not in the table's units."""
    scaling = "none" if ordering.selection is None else ordering.selection.scaling.name
    return f" --scale {scaling}" * (scaling != "none") + " --layout yes" * bool(ordering.layout)


def is_repeatable(clusters: Clusters) -> bool:
    """Whether a method and merges give these labels. An estimator's follow scikit-learn."""
    if clusters.method not in METHODS or clusters.is_adjusted:
        return False
    try:
        again = METHODS[clusters.method](clusters.ordering, **_arguments(clusters))
    except ValueError:
        return False
    again = again.filled() if clusters.settings.fill_noise else again
    is_merge = all(number in labels for number, labels in members_of(clusters).items())
    return is_merge and np.array_equal(again.clustering.labels, clusters.clustering.labels)


def members_of(clusters: Clusters) -> dict[int, list[int]]:
    """Return the method's own labels of each cluster that was merged or has another number."""
    members = defaultdict(list)
    for label, number in enumerate(clusters.number_of_label.tolist()):
        members[number].append(label)
    return {number: labels for number, labels in members.items() if labels != [number]}


def extraction_code(clusters: Clusters) -> dict[str, str]:
    """Write the extraction as a Python expression, and as options of the command."""
    method, arguments = clusters.method, _arguments(clusters)
    options = [f"--method {method}", *starmap(_option, arguments.items())]
    python = call_code(f"valleys.extract.{method}", "ordering", arguments)
    if clusters.settings.fill_noise:
        python, options = f"{python}.filled()", [*options, "--fill-noise"]
    return {"python": python, "options": " ".join(options)}


def _option(name: str, value: Any) -> str:
    if name == "spans":
        return f"--ranges {spell_spans(value)}"
    return f"--n-clusters {value}" if name == "n_clusters" else f"--set {name}={value}"


def spell_spans(spans: list[Any]) -> str:
    groups = (np.reshape(entry, (-1, 2)) for entry in spans)
    return ",".join("+".join(f"{start}:{stop}" for start, stop in group) for group in groups)


def _arguments(clusters: Clusters) -> dict[str, Any]:
    return extraction_of(clusters.clustering)["parameters"]


def _plain(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Leave out None, and turn NumPy's values into Python's."""
    given = {name: value for name, value in arguments.items() if value is not None}
    return {name: _plain_value(value) for name, value in given.items()}


def _plain_value(value: Any) -> Any:
    if isinstance(value, Mapping):
        return _plain(value)
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def call_code(function: str, first: str, arguments: Mapping[str, Any]) -> str:
    named = [f"{name}={value!r}" for name, value in _plain(arguments).items()]
    return re.sub(r"\binf\b", "float('inf')", f"{function}({', '.join([first, *named])})")
