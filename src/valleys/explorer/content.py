"""All that a page is told. Arrays are by position in the order, in which they compress well."""

import json
from contextlib import suppress
from typing import Any

import numpy as np

from valleys.explorer import packing
from valleys.explorer.packing import pack_array
from valleys.explorer.recipe import Recipe, extraction_code, is_repeatable
from valleys.explorer.rows import Rows
from valleys.extract import METHODS, Clusters
from valleys.ordering.value import Ordering
from valleys.plot import profile
from valleys.plot.colours import NOISE, PALETTE, cluster_colours
from valleys.plot.plane import Box, flatten
from valleys.plot.subject import Subject
from valleys.runtime.arrays import Integers

# The methods that need no parameter, and what the menu calls them.
TITLES = {
    "auto": "Automatic",
    "stable": "Stable (HDBSCAN*)",
    "xi": "Xi (steep walls)",
    "maxima": "Local maxima",
    "gradient": "Gradient",
}

Content = dict[str, Any]


def page_content(subject: Subject, title: str, rows: Rows, recipe: Recipe) -> Content:
    """Gather the content, as JSON can hold it."""
    ordering = subject.ordering
    unit, label = ordering.metric.unit, profile.height_label(ordering)
    scale = profile.choose_scale(ordering, subject.eps)
    results, first = _results(subject, scale, recipe)
    content = {
        "texts": {
            "title": title,
            "subtitle": _describe(ordering),
            "height-name": label,
            "eps-name": f"Height ({unit})" if unit else "Height",
        },
        "heightLabel": label,
        "unit": unit,
        "palette": PALETTE[NOISE + 1 :],
        "log": scale.log,
        "scales": {
            name: profile.choose_scale(ordering, subject.eps, log)[:2]
            for name, log in [("linear", False), ("log", True)]
        },
        "inputRows": len(rows.kept),
        "firstRow": rows.first,
        "cells": packing.deflate(json.dumps(rows.cells).encode()),
        "recipe": {"python": recipe.python, "command": recipe.command},
        "method": first,
        "results": results,
        "arrays": {"rows": pack_array(np.flatnonzero(rows.kept)[ordering.order], "int32")},
    }
    _add_heights(content, subject)
    if ordering.points is not None:
        _add_points(content, ordering)
    return content


def _describe(ordering: Ordering) -> str:
    facts = [f"{len(ordering):,} rows", ordering.algorithm, f"min_samples {ordering.min_samples}"]
    facts += [f"max_eps {ordering.max_eps:g}"] * bool(np.isfinite(ordering.max_eps))
    facts += ["approximate"] * (ordering.recall is not None)
    return " · ".join([*facts, ordering.metric.name])


def _results(
    subject: Subject, scale: profile.Scale, recipe: Recipe
) -> tuple[list[Content], int | str]:
    """Return the labellings in the menu, and the first to show: an index, or one the page makes."""
    ordering, given, _ = subject
    results, first = [], "threshold" if ordering.levels is None else "kept"
    repeatable = given is not None and is_repeatable(given)
    if given is not None and not repeatable:
        code = {
            "python": "clusters",
            "options": recipe.given,
            "title": f"As given ({given.method})",
        }
        results.append(_result(given, scale) | code)
    elif given is not None and subject.eps is None:
        results.append(_result(given, scale) | extraction_code(given))
    starts_as_given = bool(results)
    for method in TITLES:
        if given is None or not repeatable or method != given.method:
            with suppress(ValueError):  # Not every method can read every kind of ordering.
                clusters = METHODS[method](ordering)
                results.append(_result(clusters, scale) | extraction_code(clusters))
    return results, 0 if starts_as_given or (results and given is None) else first


def _result(clusters: Clusters, scale: profile.Scale) -> Content:
    tree = clusters.tree
    nodes = np.flatnonzero(tree.label >= 0)
    nodes = nodes[np.argsort(tree.label[nodes])]
    return {
        "title": TITLES.get(clusters.method, clusters.method.capitalize()),
        "notes": [", ".join(flat.equations) for flat in getattr(clusters, "subspaces", [])],
        "brackets": profile.brackets(clusters, scale),
        "arrays": {
            "labels": pack_array(clusters.labels[clusters.ordering.order], "int32"),
            "starts": pack_array(tree.start[nodes], "int32"),
            "stops": pack_array(tree.stop[nodes], "int32"),
            "colours": pack_array(cluster_colours(clusters), "uint8"),
        },
    }


def _add_heights(content: Content, subject: Subject) -> None:
    """Add the bars and, if they are distances, what else a cut needs."""
    ordering = subject.ordering
    digits = packing.ALL_DIGITS if len(ordering) <= packing.EXACT_ROWS else packing.DIGITS
    heights, eps = {"reach": profile.bar_heights(ordering)}, _first_threshold(subject)
    if ordering.levels is None:
        heights["core"] = ordering.core_distances[ordering.order]
        heights["border"] = ordering.border_distances[ordering.order]
        content["arrays"]["borderBack"] = _pack_links(ordering, ordering.border_source)
        limit = min(ordering.max_eps, float(np.finfo(float).max))
        content["threshold"] = {"eps": eps, "digits": digits, "limit": limit}
    steps = packing.height_steps(
        np.concatenate([*heights.values()]), digits, [eps, ordering.max_eps]
    )
    content["arrays"]["steps"] = pack_array(steps, "float64")
    for name, values in heights.items():
        content["arrays"][name] = pack_array(steps.searchsorted(values), "int32")


def _first_threshold(subject: Subject) -> float:
    """Start the line at the user's cut, or above most bars."""
    if subject.eps is not None:
        return subject.eps
    heights = subject.ordering.reachability
    heights = heights[np.isfinite(heights)]
    height = np.quantile(heights, 0.8) if len(heights) else 0
    return float(min(float(f"{height:.2g}"), subject.ordering.max_eps))


def _add_points(content: Content, ordering: Ordering) -> None:
    plane = flatten(ordering.points, ordering.metric, ordering.columns)
    frame = plane.frame()
    # Measured from the middle, and in frames, single precision is enough whatever the unit.
    origin, size = np.mean(frame, axis=1), np.ptp(frame, axis=1)

    def moved(box: Box) -> list[list[float]]:
        return ((np.array(box).T - origin) / size).T.tolist()

    content["texts"] |= {"x-name": plane.names[0], "y-name": plane.names[1]}
    content["plane"] = {
        "names": plane.names,
        "aspect": plane.aspect and plane.aspect * size[1] / size[0],
        "period": plane.period and plane.period / size[0],
        "origin": origin.tolist(),
        "size": size.tolist(),
        "frame": moved(frame),
        "bounds": moved(plane.bounds()),
    }
    for axis, (name, values) in enumerate([("x", plane.x), ("y", plane.y)]):
        values = (values[ordering.order] - origin[axis]) / size[axis]
        content["arrays"][name] = pack_array(values.clip(-1e30, 1e30), "float32")
    content["arrays"]["predecessorBack"] = _pack_links(ordering, ordering.predecessor)


def _pack_links(ordering: Ordering, targets: Integers) -> dict[str, str]:
    """Store how many positions earlier each row's target is, or 0 if it has none."""
    targets = targets[ordering.order]
    back = np.arange(len(ordering)) - ordering.positions[targets]
    return pack_array(np.where(targets >= 0, back, 0), "int32")
