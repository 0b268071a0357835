"""The code with which the explorer's page says how to get its ordering again from the file."""

import os
import shlex
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from valleys.cli import tables
from valleys.cli.clustering import Run
from valleys.cli.options import flag, option_text
from valleys.explorer.recipe import Recipe, call_code, is_repeatable, saved_options, spell_spans
from valleys.pipeline.clusters import Clusters

_join = subprocess.list2cmdline if os.name == "nt" else shlex.join


def file_recipe(file: Path, run: Run, options: Mapping[str, Any]) -> Recipe:
    name, stem = _shared_name(file), file.stem
    # This is neither the input nor the page's download, so the command replaces neither.
    output = _join(["-o", f"{stem}-clusters.csv"])
    command, clusters = _join(["valleys", "cluster", name]), run.clusters.complete
    if run.saved is not None:
        python = _naming(f"valleys.load({name!r})", isinstance(run.saved, Clusters))
        return Recipe(python, command + saved_options(clusters.ordering), output=output)

    reading, settings = tables.given(options, tables.READING), clusters.ordering.settled().given()
    typed = tables.read_settings(run.table, options).given()
    first, given = "table", f"{command} {_join(_words(reading | typed))}".rstrip()
    command = f"{command} {_join(_words(reading | settings))}".rstrip()
    if options["previous"]:  # Its scaling shaped the ordering, which no options would give again.
        previous, saved = _shared_name(options["previous"]), f"{stem}-explored.npz"
        first += f", previous=valleys.load({previous!r})"
        given += f" {_join(['--previous', previous])}"
        command = f"{given} {_join(['--save', saved])}\n{_join(['valleys', 'cluster', saved])}"
        command += saved_options(clusters.ordering)
    python = f"table = {call_code('valleys.read', repr(name), reading)}\n"
    if is_repeatable(clusters):
        python += f"ordering = {call_code('valleys.cluster', first, settings)}.ordering"
    else:
        python += _naming(call_code("valleys.cluster", first, typed), True)
    return Recipe(python, command, given, output)


def _shared_name(file: Path) -> str:
    """The page is for sharing, so it tells of no folder outside the current one."""
    whole, here = file.parent.resolve() / file.name, Path.cwd()
    return str(whole.relative_to(here)) if whole.is_relative_to(here) else whole.name


def _naming(code: str, is_clusters: bool) -> str:
    return (
        f"clusters = {code}\nordering = clusters.ordering" if is_clusters else f"ordering = {code}"
    )


def _words(arguments: Mapping[str, Any]) -> list[str]:
    """Spell arguments of ``read`` and ``cluster`` as options."""
    words = []
    for name, value in arguments.items():
        if isinstance(value, Mapping):
            words += _words({"box": value["box"]}) if "box" in value else []
            words += [
                part for key in value if key != "box" for part in ("--set", f"{key}={value[key]}")
            ]
        elif name == "layout":
            words += [flag(name), "yes" if value else "no"]
        elif name == "spans":
            words += [flag(name), spell_spans(value)]
        elif isinstance(value, bool):
            words.append(flag(name if value else f"no_{name}"))
        else:
            words += [flag(name), option_text(name, value)]
    return words
