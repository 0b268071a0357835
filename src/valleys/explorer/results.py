"""The labellings that a page offers: the user's own, the other methods' and the layers."""

from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from valleys.explorer.descriptions import page_descriptions
from valleys.explorer.lists import page_changes
from valleys.explorer.packing import pack_array
from valleys.explorer.recipe import extraction_code, is_repeatable, members_of
from valleys.explorer.rows import MOST_CELLS, MOST_ROWS, Rows
from valleys.extract import METHODS, Clusters
from valleys.pipeline import methods
from valleys.pipeline.edit_files import digest, extraction_of
from valleys.plot import profile
from valleys.plot.colours import cluster_colours
from valleys.plot.subject import Subject

TITLES = {name: method.title for name, method in methods.METHODS.items() if method.title}


class Offer(NamedTuple):
    clusters: Clusters
    title: str
    code: dict[str, Any]
    listed: bool = True  # Whether it is in the menu.

    @property
    def key(self) -> str:
        """What the page, and the work that a browser keeps for it, call these labels."""
        clusters = self.clusters
        # Edits that a browser kept must not hide names that were saved since.
        names = [np.frombuffer(repr(clusters.names).encode(), np.uint8)] if clusters.names else []
        return f"{clusters.method} {digest(clusters.labels, *names)}"


def offered_results(subject: Subject, scale: profile.Scale, rows: Rows) -> dict[str, Any]:
    """Return the results, the keys of the layers among them, and the method to show first."""
    offers, first = _methods(subject)
    layers = _layers(offers)
    by_key = {offer.key: offer for offer in offers}
    by_key |= {layer.key: layer for layer in layers if layer.key not in by_key}
    # Describing many rows takes a while, so then only the labels that are seen first get that.
    width = len(rows.described.names) if rows.described else 0
    is_long = len(subject.ordering) > min(MOST_ROWS, MOST_CELLS / max(width, 1))
    described = {offer.key for offer in [*(offers[:1] if is_long else offers), *layers]}
    return {
        "results": [
            _result(offer, scale, rows if key in described else None)
            for key, offer in by_key.items()
        ],
        "layers": [layer.key for layer in layers],
        "method": first,
    }


def _methods(subject: Subject) -> tuple[list[Offer], str]:
    ordering, given, _ = subject
    offers, repeatable = [], given is not None and is_repeatable(given)
    if given is not None and not repeatable:
        title = "Carried over" if given.history else f"As given ({given.method})"
        offers.append(Offer(given, title, {"python": "clusters", "options": "", "asGiven": True}))
    elif given is not None:
        # The page makes a cut by itself, but not the descriptions of its clusters.
        is_cut = subject.eps is not None and not given.settings.fill_noise
        offers.append(
            _offer(given)._replace(listed=not is_cut or bool(given.names or members_of(given)))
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
    if automatic is None:
        return []
    layers = []
    for layer in automatic.clusters.layers:
        code: dict[str, Any] = extraction_code(layer)
        if layer.ordering.groups:  # No count gives such a layer, but a file of edits finds it.
            own = extraction_of(automatic.clusters.clustering)
            own["labels"] = extraction_of(layer.clustering)["labels"]
            code = automatic.code | {"extraction": own, "needsFile": True}
        layers.append(Offer(layer, f"Automatic, layer of {layer.n_clusters:,}", code, False))
    return layers


def _result(offer: Offer, scale: profile.Scale, rows: Rows | None) -> dict[str, Any]:
    clusters = offer.clusters
    labels = clusters.labels[clusters.ordering.order]
    found = {
        "key": offer.key,
        "title": offer.title,
        "listed": offer.listed,
        "extraction": extraction_of(clusters.clustering),
        "members": members_of(clusters),
        "names": dict(clusters.names),
        "placed": _placed(clusters),
        "changes": page_changes(clusters),
        "unusedLabel": clusters.next_number,
        "descriptions": page_descriptions(clusters, rows),
        "brackets": profile.brackets(clusters, scale),
        "arrays": {
            "labels": pack_array(labels, "int32"),
            "sizes": pack_array(np.bincount(labels[labels >= 0]), "int32"),
            "colours": pack_array(cluster_colours(clusters), "uint8"),
        },
    }
    return found | offer.code


def _placed(clusters: Clusters) -> list[list[int]]:
    """Return the row and the label of each row with a gap that ``filled`` gave a cluster."""
    labels = replace(clusters, has_all_rows=True).labels
    rows = np.flatnonzero(~clusters.ordering.kept & (labels >= 0))
    return np.column_stack([rows, labels[rows]]).tolist()
