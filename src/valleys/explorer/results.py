"""The labellings that a page offers: the user's own, the other methods' and the layers."""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from valleys.explain.describe import Description, describe
from valleys.explorer.packing import digest, pack_array
from valleys.explorer.recipe import Recipe, extraction_code, is_repeatable
from valleys.explorer.rows import MOST_ROWS, Rows
from valleys.extract import METHODS, Clusters
from valleys.pipeline import methods
from valleys.plot import profile
from valleys.plot.colours import cluster_colours
from valleys.plot.ranking import highest_rows
from valleys.plot.subject import Subject
from valleys.tables.table import Table

MOST_DESCRIBED = 1000

TITLES = {name: method.title for name, method in methods.METHODS.items() if method.title}


class Offer(NamedTuple):
    clusters: Clusters
    title: str
    code: dict[str, str]
    listed: bool = True  # Whether it is in the menu.

    @property
    def key(self) -> str:
        """What the page, and the work that a browser keeps for it, call these labels."""
        return f"{self.clusters.method} {digest(self.clusters.labels)}"


def offered_results(
    subject: Subject, scale: profile.Scale, rows: Rows, recipe: Recipe
) -> dict[str, Any]:
    """Return the results, the keys of the layers among them, and the method to show first."""
    offers, first = _methods(subject, recipe)
    layers = _layers(offers)
    by_key = {offer.key: offer for offer in offers}
    by_key |= {layer.key: layer for layer in layers if layer.key not in by_key}
    # Describing many rows takes a while, so then only the labels that are seen first get that.
    is_long = len(subject.ordering) > MOST_ROWS
    described = {offer.key for offer in [*(offers[:1] if is_long else offers), *layers]}
    return {
        "results": [
            _result(offer, scale, rows.described if key in described else None)
            for key, offer in by_key.items()
        ],
        "layers": [layer.key for layer in layers],
        "method": first,
    }


def _methods(subject: Subject, recipe: Recipe) -> tuple[list[Offer], str]:
    ordering, given, _ = subject
    offers, repeatable = [], given is not None and is_repeatable(given)
    if given is not None and not repeatable:
        code = {"python": "clusters", "options": recipe.given}
        offers.append(Offer(given, f"As given ({given.method})", code))
    elif given is not None:
        # The page makes a cut by itself, but not the descriptions of its clusters.
        offers.append(
            _offer(given)._replace(listed=subject.eps is None or given.settings.fill_noise)
        )
    for method in TITLES:
        if given is None or not repeatable or method != given.method:
            with suppress(ValueError):  # Not every method can read every kind of ordering.
                offers.append(_offer(METHODS[method](ordering)))
    if offers and offers[0].listed:
        return offers, offers[0].key
    return offers, "threshold" if ordering.levels is None else "kept"


def _offer(clusters: Clusters) -> Offer:
    title = TITLES.get(clusters.method, clusters.method.capitalize())
    return Offer(clusters, title, extraction_code(clusters))


def _layers(offers: list[Offer]) -> list[Offer]:
    """Return the layers of the automatic result in the menu, which has the only ones."""
    automatic = next((offer for offer in offers if offer.title == TITLES["auto"]), None)
    return [
        _offer(layer)._replace(title=f"Automatic, layer of {layer.n_clusters:,}", listed=False)
        for layer in (automatic.clusters.layers if automatic else [])
    ]


def _result(offer: Offer, scale: profile.Scale, table: Table | None) -> dict[str, Any]:
    clusters = offer.clusters
    labels = clusters.labels[clusters.ordering.order]
    return offer.code | {
        "key": offer.key,
        "title": offer.title,
        "listed": offer.listed,
        "descriptions": _descriptions(clusters, table),
        "brackets": profile.brackets(clusters, scale),
        "arrays": {
            "labels": pack_array(labels, "int32"),
            "sizes": pack_array(np.bincount(labels[labels >= 0]), "int32"),
            "colours": pack_array(cluster_colours(clusters), "uint8"),
        },
    }


def _descriptions(clusters: Clusters, table: Table | None) -> dict[int, dict[str, Any]] | None:
    """Return by label a line, a title for the charts, and the positions of typical rows."""
    if flats := getattr(clusters, "subspaces", None):
        return {label: {"line": ", ".join(flat.equations)} for label, flat in enumerate(flats)}
    if table is None or not clusters.n_clusters:
        return None
    ordering, sizes = clusters.ordering, np.bincount(clusters.labels + 1)[1:]
    largest = highest_rows(sizes.astype(float), MOST_DESCRIBED)
    ranks = np.full(len(sizes) + 1, -1)
    ranks[largest] = np.arange(len(largest))
    found = describe(table, ranks[clusters.labels], ordering.weights, ordering.core_distances)
    positions = ordering.positions
    return {
        label: _worded(one) | {"typical": positions[[*one.typical]].tolist()}
        for label, one in zip(largest.tolist(), found, strict=True)
    }


def _worded(description: Description) -> dict[str, Any]:
    """Beside a map, where a cluster lies is what least needs saying. No title leaves its number."""
    places = [trait for trait in description.traits if trait.kind == "place"]
    others = [trait for trait in description.traits if trait.kind != "place"]
    shorts = [trait.short for trait in others if trait.short and trait.short in description.name]
    if not places:
        return {"line": description.line, "title": description.name if shorts else ""}
    return {"line": "; ".join(trait.text for trait in others + places), "title": ", ".join(shorts)}
