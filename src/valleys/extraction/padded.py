"""Results for a frame with missing values, in which every row of the frame keeps its place.

The methods work on the points alone. Their results are padded here, and nowhere else.
"""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cached_property, wraps
from typing import Any, TypeVar, cast

import numpy as np

from valleys.extraction.clusters import Clusters
from valleys.extraction.table import Table
from valleys.ordering.value import Ordering
from valleys.runtime.arrays import Flags, Floats, Integers
from valleys.tables.selection import spread

Result = TypeVar("Result", bound=Clusters | Ordering)
Method = TypeVar("Method", bound=Callable[..., Any])


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PaddedOrdering(Ordering):
    """The rows that are no points come last in the order, and nothing reaches them."""

    unpadded: Ordering
    kept: Flags

    @property
    def complete(self) -> Ordering:
        return self.unpadded

    def require_points(self, purpose: str) -> Any:
        raise ValueError(f"{purpose} needs rows with no missing value. Give it result.complete.")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PaddedClusters(Clusters):
    """The rows that are no points are noise."""

    ordering: PaddedOrdering
    unpadded: Clusters

    @property
    def complete(self) -> Clusters:
        return self.unpadded

    @cached_property
    def strength(self) -> Floats:
        return spread(self.unpadded.strength, self.ordering.kept, 0)

    @cached_property
    def layers(self) -> list[Clusters]:
        own, layers = self.unpadded, self.unpadded.layers
        return [self if layer is own else pad(layer, self.ordering) for layer in layers]

    def summary(self) -> Table:
        summary = self.unpadded.summary()
        if "representative" in summary:
            summary["representative"] = np.flatnonzero(self.ordering.kept)[
                summary["representative"]
            ]
        return summary

    def describe(self, frame: Any = None) -> Any:
        if frame is not None:
            return super().describe(frame)
        found, rows = self.unpadded.describe(), np.flatnonzero(self.ordering.kept)
        return type(found)(
            replace(each, typical=tuple(rows[list(each.typical)].tolist())) for each in found
        )

    def stability(self, *arguments: Any, **options: Any) -> Floats:
        return self.unpadded.stability(*arguments, **options)

    def membership(self, X: Any = None, *, n_jobs: int | None = None) -> Any:
        shares = self.unpadded.membership(X, n_jobs=n_jobs)
        return spread(shares, self.ordering.kept, 0) if X is None else shares

    def filled(self, *, n_jobs: int | None = None) -> Clusters:
        return pad(self.unpadded.filled(n_jobs=n_jobs), self.ordering)

    def predict(self, X: Any, *, n_jobs: int | None = None) -> Integers:
        return self.unpadded.predict(X, n_jobs=n_jobs)


def pad(result: Result, ordering: PaddedOrdering | None = None) -> Result:
    """Give a result a row for each row of its table. ``ordering`` is its own, if padded already."""
    own = result if isinstance(result, Ordering) else cast(Clusters, result).ordering
    if own.selection is None or len(own.selection.kept) == len(own):
        return result
    ordering = ordering or _pad_ordering(own, own.selection.kept)
    if isinstance(result, Ordering):
        return cast(Result, ordering)
    if type(result) is not Clusters:  # Subspace clusters have methods of their own.
        return result
    by_row = {"labels": -1, "nodes": -1, "probabilities": 0}
    held = _held(result, Clusters, by_row, ordering.kept)
    held["ordering"] = ordering
    return cast(Result, PaddedClusters(**held, unpadded=result))


def on_points(method: Method) -> Method:
    """Let a function of an ordering take a padded one, and pad the clusters or scores it gives."""

    @wraps(method)
    def run(ordering: Any, *arguments: Any, **options: Any) -> Any:
        if not isinstance(ordering, PaddedOrdering):
            return method(ordering, *arguments, **options)
        result = method(ordering.unpadded, *arguments, **options)
        is_scores = isinstance(result, np.ndarray)
        return spread(result, ordering.kept, np.nan) if is_scores else pad(result, ordering)

    return cast(Method, run)


def _pad_ordering(ordering: Ordering, kept: Flags) -> PaddedOrdering:
    rows = np.append(np.flatnonzero(kept), -1)  # No row, -1, stays so.
    renumbered = replace(
        ordering, predecessor=rows[ordering.predecessor], border_source=rows[ordering.border_source]
    )
    by_row = dict.fromkeys(["reachability", "core_distances", "border_distances"], np.inf)
    by_row |= {"predecessor": -1, "border_source": -1, "levels": -1, "weights": 0, "points": np.nan}
    held = _held(renumbered, Ordering, by_row, kept)
    held["order"] = np.append(rows[ordering.order], np.flatnonzero(~kept))
    return PaddedOrdering(**held, unpadded=ordering, kept=kept)


def _held(value: Any, kind: Any, fills: dict[str, Any], kept: Flags) -> dict[str, Any]:
    held = {field.name: getattr(value, field.name) for field in fields(kind) if field.init}
    present = (name for name in fills if held[name] is not None)
    return held | {name: spread(held[name], kept, fills[name]) for name in present}
