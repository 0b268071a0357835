"""What the command tells of each cluster: records for --json, and a list of the largest."""

import re
import textwrap
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from valleys.extraction import table as printed
from valleys.files.write import distinct
from valleys.pipeline.clusters import Clusters
from valleys.pipeline.history import spell_change, telling_changes
from valleys.pipeline.keys import spell_keys
from valleys.runtime.arrays import Flags, Floats, Integers
from valleys.space.checks import is_chunked
from valleys.tables.dates import spell_date
from valleys.tables.kinds import kinds
from valleys.tables.selection import Selection, has_few_columns, spread
from valleys.tables.table import Table

SHOWN = 10  # Clusters or outliers that the text lists.
_MANY_ROWS, _SAMPLE_ROWS = 100_000, 5_000  # Past the first, the text describes from samples.


class Listing:
    """A table's clusters, with whatever was found out about each."""

    def __init__(
        self, table: Table, selection: Selection, clusters: Clusters, stability: Floats | None
    ) -> None:
        self.table, self.selection, self.clusters = table, selection, clusters.complete
        self.columns: dict[str, Any] = dict(self.clusters.summary())
        if selection.gapped is not None and clusters.settings.fill_noise:
            self.columns["size"] = clusters.summary()["size"]
        # Subspace clusters have equations instead.
        self.centres = self.columns.pop("representative", None)
        if stability is not None:
            self.columns["stability"] = stability[clusters.numbers]

    def records(self) -> list[dict[str, Any]]:
        columns, ordering = self.columns | plain_times(self.columns), self.clusters.ordering
        if self.centres is not None:
            columns["representative"] = ordering.rows_of(self.centres) + 1
            if has_few_columns(points := ordering.given.points):
                columns["centre"] = ordering.in_own_units(points[self.centres])
        found = records(columns)
        described = _describe(self.table, self.selection, self.clusters)
        for record, told in zip(found, described, strict=False):
            record |= {"name": told["name"], "description": told["line"]}
            record |= {"typical": [row + 1 for row in told["typical"]], "traits": told["traits"]}
        return found

    def paragraphs(self, width: int) -> list[str]:
        largest = np.argsort(-self.columns["size"], kind="stable")[:SHOWN]
        if not len(largest):
            return []
        unit = self.clusters.ordering.metric.unit
        titles = {"label": "cluster", "extent": f"extent ({unit})" if unit else "extent"}
        shown = {name: column[largest] for name, column in self.columns.items()}
        shown |= plain_times(shown, ("first", "last"))
        if "group" in shown:
            shown["group"] = np.array([*map(_clip, spell_keys(shown["group"]))])
        listed = printed.Table({titles.get(name, name): column for name, column in shown.items()})
        if self.centres is not None:
            known = identify(self.table, self.selection, self.centres[largest], "densest row")
            listed = side_by_side(listed, known)
        if len(self.columns["size"]) > SHOWN:
            listed.note = f"These are the {SHOWN} largest. --json lists all."
        told = _describe(self.table, self.selection, self.clusters, largest)
        lines = _described({each["label"]: each["line"] for each in told}, width)
        return [repr(listed), *[lines] * any(each["traits"] for each in told)]


def change_paragraphs(changes: printed.Table, width: int) -> list[str]:
    """List what happened to clusters, and then the others whose shares moved most."""
    shown = telling_changes(changes, printed.SHOWN)
    shown = shown[: max(SHOWN, np.count_nonzero(changes["change"] != "kept"))]
    rows = {name: column[shown] for name, column in changes.items()}
    listed = printed.Table(cluster=rows["label"])
    if "name" in rows:
        listed["name"] = np.array([*map(_clip, rows["name"])])
    listed["change"] = np.array([*map(spell_change, rows["change"], rows["other"])])
    for when in "then", "now":
        listed[f"size {when}"] = rows[f"size_{when}"]
    for when in "then", "now":
        listed[f"share {when}"] = np.array([f"{share:.1%}" for share in rows[f"share_{when}"]])
    if len(shown) < len(changes["label"]):
        listed.note = f"These are the {len(shown)} that changed most. --json lists all."
    told = {
        label: line for label, line in zip(rows["label"], rows["description"], strict=True) if line
    }
    return [repr(listed), *[_described(told, width, "    new")] * bool(told)] * bool(len(shown))


def _described(lines: Mapping[int, str], width: int, title: str = "cluster") -> str:
    wrapped = (
        textwrap.fill(
            line, width, initial_indent=f"{label:>7}  ", subsequent_indent=" " * 9, max_lines=3,
            placeholder=" ...",
        )
        for label, line in lines.items()
    )  # fmt: skip
    return "\n".join([f"{title}  description", *wrapped])


def side_by_side(ours: Mapping[str, Any], theirs: Mapping[str, Any]) -> printed.Table:
    """Join our columns and some of the user's, which may have the same names."""
    names = distinct([*ours, *theirs])
    return printed.Table(zip(names, [*ours.values(), *theirs.values()], strict=True))


def identify(
    table: Table, selection: Selection, chosen: Integers, title: str, with_values: bool = True
) -> dict[str, Any]:
    """Return columns by which to recognise some points: row, few coordinates, and a name."""
    used, rows = selection.indices, np.flatnonzero(selection.kept)[chosen]
    worded = (at for at, kind in enumerate(table.types) if kind in ("text", "category"))
    texts = [at for at in worded if not table.holds_numbers(at) and at not in used]
    texts = [at for at in texts if table.names[at] not in (selection.by, selection.time)]
    varied = sorted(texts, key=lambda at: -len(set(table.sample(at))))[:1]
    has_room = with_values and len(used) <= 3 and selection.time is None
    shown = [*(at for at in used if has_room and table.holds_numbers(at)), *varied]
    cells = {_clip(table.names[at]): np.array([*map(_clip, table.text(at, rows))]) for at in shown}
    return side_by_side({title: rows + 1}, cells)


def records(columns: Mapping[str, Any]) -> list[dict[str, Any]]:
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]


def _describe(
    table: Table, selection: Selection, clusters: Clusters, shown: Integers | None = None
) -> list[dict[str, Any]]:
    """Describe by all of the table's columns, unless it is far away or a bare matrix of many."""
    from valleys.explain.describe import describe

    own, points, kept = clusters.joined, clusters.ordering.given.points, selection.kept
    is_bare = table.origin.is_matrix and not (selection.indices and has_few_columns(points))
    if is_chunked(points) or is_bare or selection.metric == "precomputed":
        return []
    weights = None if own.ordering.weights is None else spread(own.ordering.weights, kept, 0)
    labels, rarity = spread(own.labels, kept, -1), spread(own.rarity, kept, np.inf)
    if shown is None or len(table) <= _MANY_ROWS:
        found = describe(table, labels, weights, rarity, None if shown is None else shown.tolist())
        return found.renumbered(clusters.numbers, clusters.names).to_json()
    is_drawn, groups, shares = _sample(labels, shown)
    weights = (1 if weights is None else weights[is_drawn]) / shares
    some = Table(table.arrow.filter(is_drawn), table.origin, table.n_jobs)
    # In a sample, a column that counts the rows would look like a measurement.
    first = kinds(Table(table.arrow.slice(0, _SAMPLE_ROWS), table.origin, table.n_jobs))
    ids = [column for column, kind in enumerate(first) if kind == "id"]
    found = describe(some, groups, weights, rarity[is_drawn], ids=ids)
    return found.renumbered(clusters.numbers[shown], clusters.names).to_json()


def _sample(labels: Integers, shown: Integers) -> tuple[Flags, Integers, Floats]:
    """Draw rows of each shown cluster and of the rest, with their place in ``shown`` and chance."""
    places = np.zeros(labels.max() + 2, np.int8)
    places[shown] = np.arange(len(shown)) + 1
    groups = places[labels]
    shares = np.minimum(_SAMPLE_ROWS / np.bincount(groups).clip(1), 1)
    is_drawn = np.random.default_rng(0).random(len(groups)) < shares[groups]
    return is_drawn, groups[is_drawn] - 1, shares[groups[is_drawn]]


def groups_and_times(clusters: Clusters) -> dict[str, Any]:
    """Return those columns of the summary that tell where in the table each cluster lies."""
    summary = clusters.summary()
    return {name: summary[name] for name in ["group"] if name in summary} | plain_times(summary)


def plain_times(
    summary: Mapping[str, Any], names: Iterable[str] = ("first", "last", "duration")
) -> dict[str, Any]:
    """Return a summary's dates as text and its durations in seconds, which any format can hold."""
    found = {name: summary[name] for name in names if name in summary}
    for name, column in found.items():
        if column.dtype.kind == "m":
            found[name] = column / np.timedelta64(1, "s")
        elif column.dtype.kind == "M":
            seconds = (column - np.datetime64(0, "s")) / np.timedelta64(1, "s")
            found[name] = np.array([*map(spell_date, seconds)], str)
    return found


def _clip(cell: str) -> str:
    text = " ".join(cell.split())
    if re.fullmatch(r"-?\d+\.\d*(0{5}|9{5})\d{1,2}", text) and len(text) > 16:
        return f"{float(text):.14g}"  # As a scan's whole numbers are, once scaled.
    return text if len(text) <= 24 else text[:21] + "..."
