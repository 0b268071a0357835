"""The code with which the explorer's page says how to get its ordering again from the file."""

import os
import shlex
import subprocess
from collections.abc import Mapping
from inspect import signature
from pathlib import Path
from typing import Any

import numpy as np

import valleys
from valleys.cli import calls, tables
from valleys.explorer.recipe import Recipe, call_code, is_repeatable, saved_options
from valleys.extract import Clusters
from valleys.files.run import Source
from valleys.ordering.value import Ordering

_join = subprocess.list2cmdline if os.name == "nt" else shlex.join


def file_recipe(
    file: Path, source: Source, clusters: Clusters, options: Mapping[str, Any]
) -> Recipe:
    # The page is for sharing, so it tells of no folder outside the current one.
    whole, here = file.parent.resolve() / file.name, Path.cwd()
    name = str(whole.relative_to(here)) if whole.is_relative_to(here) else whole.name
    # This is neither the input nor the page's download, so the command replaces neither.
    output = _join(["-o", f"{whole.stem}-clusters.csv"])
    command = _join(["valleys", "cluster", name])
    if source.saved is not None:
        command += saved_options(clusters.ordering, source.points.scaling.name)
        is_ordering = isinstance(source.saved, Ordering)
        python = f"ordering = valleys.load({name!r})" if is_ordering else _loading(name)
        return Recipe(python, command, output=output)

    chosen, settings = _ordering_options(source, clusters, options)
    command, given = f"{command} {_join(_words(chosen, settings))}", ""
    if options["algorithm"] == "dbscan":
        given = f"--algorithm dbscan --eps {clusters.parameters['eps']}"
    python = "" if settings or not is_repeatable(clusters) else _reading(name, source, chosen)
    if not python:  # Only the command takes these options, so Python goes on from its result.
        saved = f"{whole.stem}-run.npz"
        first = " ".join(
            [*command.splitlines(), *given.split(), *_join(["--save", saved]).splitlines()]
        )
        python = f"# First run: {first}\n{_loading(saved)}"
    return Recipe(python, command, given, output)


def _loading(saved: str) -> str:
    return f"clusters = valleys.load({saved!r})\nordering = clusters.ordering"


def _reading(name: str, source: Source, chosen: Mapping[str, Any]) -> str:
    """Write the options as calls of ``read`` and ``cluster``, or "" unless those take them all."""
    reading = tables.given(chosen, signature(valleys.read).parameters)
    rest = {option: value for option, value in chosen.items() if option not in reading}
    table, points = source.table, source.points
    if "columns" in rest:
        rest["columns"] = [table.names[table.find(one)] for one in tables.column_names(table, rest)]
    if "layout" in rest:
        rest["layout"] = rest["layout"] == "yes"
    if rest.pop("weight", None) is not None and points.weight_column is not None:
        rest["sample_weight"] = table.names[points.weight_column]
    if rest.keys() - signature(valleys.cluster).parameters or len({*table.names}) < len(
        table.names
    ):
        return ""
    return (
        f"table = {call_code('valleys.read', repr(name), reading)}\n"
        f"ordering = {call_code('valleys.cluster', 'table', rest)}.ordering"
    )


def _ordering_options(
    source: Source, clusters: Clusters, options: Mapping[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the options and the settings that shaped the ordering, not just the extraction."""
    ordering = clusters.ordering
    chosen = tables.given(options, [*tables.READING, *tables.POINTS, "approximate"])
    # The page's heights become --eps, which would turn the scaling off.
    if source.points.scaling.name != "none":
        chosen["scale"] = source.points.scaling.name
    elif tables.typed_distance(options):
        chosen |= {"metric": "earth"} if source.points.metric == "earth" else {"scale": "none"}
    if "box" in chosen:
        chosen["box"] = ",".join(map(str, np.ravel(np.array(chosen["box"], object))))
    # Left to the command, the layout would come and go with the page's choice of method.
    if ordering.layout or (ordering.algorithm == "optics" and source.points.values.shape[1] > 3):
        chosen["layout"] = "yes" if ordering.layout else "no"
    if ordering.algorithm != "optics":
        chosen["algorithm"] = ordering.algorithm.replace("_", "-")
    settings = calls.parameters({"settings": options["settings"]}, [], source.points)
    if ordering.levels is not None:
        return chosen, settings | tables.given(options, ["min_samples", "n_neighbors", "eps"])
    chosen["min_samples"] = ordering.min_samples
    if ordering.max_eps < float("inf"):
        chosen["max_eps"] = ordering.max_eps
    settings = {name: settings[name] for name in settings if name not in clusters.parameters}
    if chosen.pop("within", None):  # It would follow each new --eps, and the ordering with it.
        settings["speed"] = ordering.metric.params["speed"]
    return chosen, settings


def _words(chosen: Mapping[str, Any], settings: Mapping[str, Any]) -> list[str]:
    words = []
    for name, value in chosen.items():
        if isinstance(value, bool):
            words.append(tables.flag(name if value else f"no_{name}"))
        else:
            words += [tables.flag(name), "tab" if value == "\t" else str(value)]
    return words + [word for name in settings for word in ("--set", f"{name}={settings[name]}")]
