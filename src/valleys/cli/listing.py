"""What the command tells of each cluster: records for --json, and a list of the largest."""

import re
import textwrap
from collections.abc import Mapping
from typing import Any

import numpy as np

from valleys import extract
from valleys.runtime.arrays import Flags, Floats, Integers
from valleys.space.checks import is_chunked
from valleys.tables.dates import spell_date
from valleys.tables.kinds import kinds
from valleys.tables.points import Points
from valleys.tables.selection import spread
from valleys.tables.table import Table

SHOWN = 10  # Clusters or outliers that the text lists.
_FEW_COLUMNS = 64
_MANY_ROWS, _SAMPLE_ROWS = 100_000, 5_000  # Past the first, the text describes from samples.


class Listing:
    """A table's clusters, with whatever was found out about each."""

    def __init__(
        self, table: Table, points: Points, clusters: extract.Clusters, stability: Floats | None
    ) -> None:
        self.table, self.points, self.clusters = table, points, clusters
        self.columns: dict[str, Any] = dict(clusters.summary())
        # Subspace clusters have equations instead.
        self.centres = self.columns.pop("representative", None)
        if stability is not None:
            self.columns["stability"] = stability
        if points.time_column is not None:
            self.columns |= periods(points, clusters)

    def records(self) -> list[dict[str, Any]]:
        columns, points = dict(self.columns), self.points
        if self.centres is not None:
            columns["representative"] = np.flatnonzero(points.kept)[self.centres] + 1
            if _has_few_columns(points):
                columns["centre"] = points.scaling.undo(points.values[self.centres])
        found = records(columns)
        for record, told in zip(found, _describe(self.table, points, self.clusters), strict=False):
            record |= {"name": told["name"], "description": told["line"]}
            record |= {"typical": [row + 1 for row in told["typical"]], "traits": told["traits"]}
        return found

    def paragraphs(self, width: int) -> list[str]:
        largest = np.argsort(-self.columns["size"], kind="stable")[:SHOWN]
        if not len(largest):
            return []
        unit = self.clusters.ordering.metric.unit
        titles = {"label": "cluster", "extent": f"extent ({unit})" if unit else "extent"}
        listed = extract.Table(
            {titles.get(name, name): column[largest] for name, column in self.columns.items()}
        )
        if self.centres is not None:
            listed |= identify(self.table, self.points, self.centres[largest], "densest row")
        if len(self.columns["size"]) > SHOWN:
            listed.note = f"These are the {SHOWN} largest. --json lists all."
        told = _describe(self.table, self.points, self.clusters, largest)
        lines = (
            textwrap.fill(
                each["line"], width, initial_indent=f"{each['label']:>7}  ",
                subsequent_indent=" " * 9, max_lines=3, placeholder=" ...",
            )
            for each in told
        )  # fmt: skip
        has_traits = any(each["traits"] for each in told)
        return [repr(listed), *["\n".join(["cluster  description", *lines])] * has_traits]


def identify(table: Table, points: Points, chosen: Integers, title: str) -> dict[str, Any]:
    """Return columns by which to recognise some points: row, few coordinates, and a name."""
    used, rows = points.columns, np.flatnonzero(points.kept)[chosen]
    worded = (at for at, kind in enumerate(table.types) if kind in ("text", "category"))
    texts = [at for at in worded if not table.holds_numbers(at) and at not in used]
    varied = sorted(texts, key=lambda at: -len(set(table.sample(at))))[:1]
    has_room = len(used) <= 3 and points.time_column is None
    shown = [*(at for at in used if has_room and table.holds_numbers(at)), *varied]
    return {title: rows + 1} | {
        _clip(table.names[column]): np.array(list(map(_clip, table.text(column, rows))))
        for column in shown
    }


def records(columns: Mapping[str, Any]) -> list[dict[str, Any]]:
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]


def _has_few_columns(points: Points) -> bool:
    return isinstance(points.values, np.ndarray) and points.values.shape[1] <= _FEW_COLUMNS


def _describe(
    table: Table, points: Points, clusters: extract.Clusters, shown: Integers | None = None
) -> list[dict[str, Any]]:
    """Describe by all of the table's columns, unless it is far away or a bare matrix of many."""
    from valleys.explain.describe import describe

    is_bare = table.origin.is_matrix and not (points.columns and _has_few_columns(points))
    if is_chunked(points.values) or is_bare or points.metric == "precomputed":
        return []
    ordering, kept = clusters.ordering, points.kept
    rarity = ordering.core_distances if ordering.levels is None else -clusters.strength
    weights = None if points.weights is None else spread(points.weights, kept, 0)
    labels = spread(clusters.labels, kept, -1)
    rarity = spread(rarity, kept, np.inf)
    if shown is None or len(table) <= _MANY_ROWS:
        only = None if shown is None else shown.tolist()
        return describe(table, labels, weights, rarity, only).to_json()
    is_drawn, groups, shares = _sample(labels, shown)
    weights = (1 if weights is None else weights[is_drawn]) / shares
    some = Table(table.arrow.filter(is_drawn), table.origin, table.n_jobs)
    # In a sample, a column that counts the rows would look like a measurement.
    first = kinds(Table(table.arrow.slice(0, _SAMPLE_ROWS), table.origin, table.n_jobs))
    ids = [column for column, kind in enumerate(first) if kind == "id"]
    found = describe(some, groups, weights, rarity[is_drawn], ids=ids).to_json()
    return [told | {"label": label} for told, label in zip(found, shown, strict=True)]


def _sample(labels: Integers, shown: Integers) -> tuple[Flags, Integers, Floats]:
    """Draw rows of each shown cluster and of the rest, with their place in ``shown`` and chance."""
    places = np.zeros(labels.max() + 2, np.int8)
    places[shown] = np.arange(len(shown)) + 1
    groups = places[labels]
    shares = np.minimum(_SAMPLE_ROWS / np.bincount(groups).clip(1), 1)
    is_drawn = np.random.default_rng(0).random(len(groups)) < shares[groups]
    return is_drawn, groups[is_drawn] - 1, shares[groups[is_drawn]]


def periods(points: Points, clusters: extract.Clusters) -> dict[str, Any]:
    """Return each cluster's first and last time. Noise collects in a spare last entry."""
    times, found = np.asarray(points.values[:, -1]), {}
    for name, extreme, start in ("first", np.minimum, np.inf), ("last", np.maximum, -np.inf):
        ends = np.full(clusters.n_clusters + 1, start)
        extreme.at(ends, clusters.labels, times)
        found[name] = np.array(list(map(spell_date, ends[:-1]))) if points.is_dated else ends[:-1]
    return found


def _clip(cell: str) -> str:
    text = " ".join(cell.split())
    if re.fullmatch(r"-?\d+\.\d*(0{5}|9{5})\d{1,2}", text) and len(text) > 16:
        return f"{float(text):.14g}"  # As a scan's whole numbers are, once scaled.
    return text if len(text) <= 24 else text[:21] + "..."
