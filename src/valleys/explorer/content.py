"""All that a page is told. Arrays are by position in the order, in which they compress well."""

import json
from typing import Any

import numpy as np

from valleys.explorer import packing
from valleys.explorer.atlas import atlas_around
from valleys.explorer.lists import page_groups, page_outliers
from valleys.explorer.packing import pack_array
from valleys.explorer.recipe import Recipe
from valleys.explorer.results import offered_results
from valleys.explorer.rows import TELLING, Column, Rows
from valleys.pipeline.edit_files import FORMAT, fingerprint
from valleys.pipeline.ordering import FittedOrdering
from valleys.plot import profile
from valleys.plot.colours import NOISE, PALETTE
from valleys.plot.plane import Box, plane_of
from valleys.plot.subject import Subject
from valleys.runtime.arrays import Integers
from valleys.space.units import METRES
from valleys.tables.wording import counted

# The title of the points' chart and the note beside it, by the kind of plane.
CAPTIONS = {
    "columns": ("Points", ""),
    "places": ("Map", "Made with Natural Earth"),
    "sky": ("Sky", ""),
    "components": ("Points", "Seen flat, separate clusters can overlap"),
    "layout": ("Map", "Similar rows lie together"),
}

Content = dict[str, Any]


def page_content(subject: Subject, title: str, rows: Rows, recipe: Recipe) -> Content:
    """Gather the content, as JSON can hold it."""
    ordering = subject.ordering
    (unit, metres), label = profile.height_unit(ordering), profile.height_label(ordering)
    scale = profile.choose_scale(ordering, subject.eps)
    input_rows, left_out = np.flatnonzero(rows.kept)[ordering.order], np.count_nonzero(~rows.kept)
    within = unit or ("layout" if ordering.layout else "")
    content = {
        "texts": {
            "title": title,
            "subtitle": _describe(ordering),
            "left-out": f"{left_out:,} more without coordinates" if left_out else "",
            "height-name": label,
            "eps-name": f"Height ({within})" if within else "Height",
        },
        "heightLabel": label,
        "unit": unit,
        "units": {name: each / metres for name, each in METRES.items()} if metres else {},
        "palette": PALETTE[NOISE + 1 :],
        "log": scale.log,
        "scales": {
            name: profile.choose_scale(ordering, subject.eps, log)[:2]
            for name, log in [("linear", False), ("log", True)]
        },
        "inputRows": len(rows.kept),
        "firstRow": rows.first,
        "cells": packing.deflate(json.dumps([*map(Column._asdict, rows.cells)]).encode()),
        "tellingKinds": TELLING,
        "recipe": recipe._asdict(),
        "fingerprint": fingerprint(ordering),
        "editsFormat": FORMAT,
        "unsearched": rows.unsearched,
        "groups": page_groups(ordering, rows),
        "outliers": page_outliers(ordering, rows),
        "arrays": {"rows": pack_array(input_rows, "int32")},
        **offered_results(subject, scale, rows),
    }
    _add_heights(content, subject)
    if ordering.points is not None:
        _add_points(content, ordering)
    return content


def _describe(ordering: FittedOrdering) -> str:
    layout = ordering.layout
    facts = [f"{len(ordering):,} rows", ordering.algorithm, f"min_samples {ordering.min_samples}"]
    facts += [f"max_eps {ordering.max_eps:g}"] * bool(np.isfinite(ordering.max_eps))
    facts += [counted(len(ordering.groups), "group")] if ordering.groups else []
    facts += ["approximate"] * (ordering.recall is not None)
    return " · ".join(
        [*facts, f"laid out by {layout.metric.name}" if layout else ordering.metric.name]
    )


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


def _add_points(content: Content, ordering: FittedOrdering) -> None:
    plane = plane_of(ordering)
    frame = plane.frame()
    # Measured from the middle, and in frames, single precision is enough whatever the unit.
    origin, size = np.mean(frame, axis=1), np.ptp(frame, axis=1)

    def moved(box: Box) -> list[list[float]]:
        return ((np.array(box).T - origin) / size).T.tolist()

    content["texts"] |= {"x-name": plane.names[0], "y-name": plane.names[1]}
    content["texts"] |= zip(["points-title", "points-note"], CAPTIONS[plane.kind], strict=True)
    if plane.kind == "places":
        content["atlas"] = atlas_around(frame)
    content["plane"] = {
        "kind": plane.kind,
        "strays": plane.count_outside(frame),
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


def _pack_links(ordering: FittedOrdering, targets: Integers) -> dict[str, str]:
    """Store how many positions earlier each row's target is, or 0 if it has none."""
    targets = targets[ordering.order]
    back = np.arange(len(ordering)) - ordering.positions[targets]
    return pack_array(np.where(targets >= 0, back, 0), "int32")
