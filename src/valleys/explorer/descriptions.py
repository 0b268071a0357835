"""The clusters' descriptions, worded for the page's table and its charts."""

from collections import Counter
from typing import Any

import numpy as np

from valleys.explain.describe import Description, describe
from valleys.explorer.rows import Rows
from valleys.extract import Clusters
from valleys.scores.ranking import highest_rows
from valleys.tables.selection import spread

MOST_DESCRIBED = 1000


def page_descriptions(clusters: Clusters, rows: Rows | None) -> dict[int, dict[str, Any]] | None:
    """Return by label a line, a title, the columns that they tell of, and typical positions."""
    if flats := getattr(clusters, "subspaces", None):
        return {label: {"line": ", ".join(flat.equations)} for label, flat in enumerate(flats)}
    if rows is None or rows.described is None or not clusters.n_clusters:
        return None
    own, ordering, kept = clusters.joined, clusters.ordering, rows.kept
    largest = highest_rows(np.bincount(own.labels + 1)[1:].astype(float), MOST_DESCRIBED)
    weights = None if ordering.weights is None else spread(ordering.weights, kept, 0)
    labels, rarity = spread(own.labels, kept, -1), spread(own.rarity, kept, np.inf)
    found = describe(rows.described, labels, weights, rarity, sorted(largest.tolist()), rows.hidden)
    found, positions = found.renumbered(clusters.numbers, {}), spread(ordering.positions, kept, -1)
    titles = _titles({one.label: _title(one) for one in found})
    return {
        one.label: titles[one.label]
        | {
            "line": _line(one, ordering.selection.by if ordering.selection else None),
            "town": "".join(trait.short for trait in one.traits if trait.kind == "examples"),
            "columns": [trait.column for trait in one.traits if trait.kind == "number"],
            "typical": positions[[*one.typical]].tolist(),
        }
        for one in found
    }


def _line(description: Description, grouping: str | None) -> str:
    """Beside a map, where a cluster lies is what least needs saying. Its group has its own tag."""
    traits = [trait for trait in description.traits if trait.column != grouping]
    if len(traits) == len(description.traits) and all(trait.kind != "place" for trait in traits):
        return description.line
    return "; ".join(trait.text for trait in sorted(traits, key=lambda one: one.kind == "place"))


def _title(description: Description) -> str:
    """Return the name less the place and the label, which a chart shows by itself."""
    places = [trait.short for trait in description.traits if trait.kind == "place"]
    title = description.name.removesuffix(f"cluster {description.label}")
    for place in places:
        title = title.replace(place, "")
    return ", ".join(filter(None, title.split(", ")))


def _titles(titles: dict[int, str]) -> dict[int, dict[str, Any]]:
    """Say how many of its parts each title needs to differ from all others, or add its label."""
    parts = {label: tuple(title.split(", ")) for label, title in titles.items()}
    starts = Counter(own[:count] for own in parts.values() for count in range(1, len(own) + 1))
    wholes, found = Counter(titles.values()), {}
    for label, own in parts.items():
        shared = sum(starts[own[:count]] > 1 for count in range(1, len(own)))
        is_shared = titles[label] and wholes[titles[label]] > 1
        title = f"{own[0]} #{label}" if is_shared else titles[label]
        found[label] = {"title": title, "leastParts": shared + 1}
    return found
