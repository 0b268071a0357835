"""What sets each cluster apart, in the words and units of the user's table."""

import re
from collections import Counter
from collections.abc import Container, Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from valleys.explain.naming import name_clusters
from valleys.explain.traits import words
from valleys.explain.traits.base import Finding, Groups, Trait
from valleys.explain.traits.categories import encode_cells, encode_numbers, find_gaps, find_values
from valleys.explain.traits.numbers import find_numbers
from valleys.explain.traits.places import are_places, find_places, read_populations
from valleys.explain.traits.times import find_times
from valleys.extraction import table as printed
from valleys.runtime.arrays import Flags, Floats, Integers
from valleys.space.checks import check_weights, is_chunked, is_sparse
from valleys.tables import names
from valleys.tables.dates import read_dates
from valleys.tables.frames import as_table
from valleys.tables.geometry import find_degrees
from valleys.tables.kinds import Kind, kinds
from valleys.tables.selection import Selection, spread
from valleys.tables.table import Matrix, Table

_TRAITS_SHOWN, _TRAITS_OF_A_KIND, _TRAITS_WEIGHED = 4, 3, 8
_TYPICAL_ROWS = 3
VECTOR_COLUMNS = 48  # So many numbered columns are more often an embedding than a questionnaire.


@dataclass(frozen=True)
class Description:
    """What sets one cluster apart.

    Attributes
    ----------
    label : int
    size : int or float
        The number of rows, or their weight.
    name : str
        At most 40 characters, for a legend. No two clusters have the same.
    line : str
        The traits, on one line.
    typical : tuple of int
        The numbers of up to three rows from where the cluster is densest.
    traits : tuple of Trait
        The most telling first.
    """

    label: int
    size: float
    name: str
    line: str
    typical: tuple[int, ...]
    traits: tuple[Trait, ...]


class Descriptions(tuple[Description, ...]):
    """A ``Description`` for each label. It prints as a table."""

    def __getitem__(self, label: Any) -> Any:
        """Look a cluster up by its number, also where the numbers have gaps."""
        if isinstance(label, slice) or label < 0 or self._is_gapless:
            return super().__getitem__(label)
        return {each.label: each for each in self}[label]

    @property
    def _is_gapless(self) -> bool:
        return not self or super().__getitem__(-1).label == len(self) - 1

    @property
    def names(self) -> list[str]:
        """Each cluster's short name, by label."""
        return self._by_label("name")

    @property
    def lines(self) -> list[str]:
        """Each cluster's line, by label."""
        return self._by_label("line")

    def _by_label(self, attribute: str) -> list[str]:
        found = {each.label: getattr(each, attribute) for each in self}
        return [found.get(label, "") for label in range(max(found, default=-1) + 1)]

    def renumbered(
        self, numbers: Integers, names: Mapping[int, str], rows: Integers | None = None
    ) -> "Descriptions":
        """Give the clusters the user's numbers and names, and their typical points these rows."""

        def change(one: Description) -> Description:
            number = int(numbers[one.label])
            own = re.sub(f"(^|, )cluster {one.label}$", rf"\1cluster {number}", one.name)
            typical = one.typical if rows is None else tuple(rows[list(one.typical)].tolist())
            return replace(one, label=number, name=names.get(number, own), typical=typical)

        return Descriptions(map(change, self))

    def to_json(self) -> list[dict[str, Any]]:
        """Return the descriptions as lists, dicts, text and finite numbers."""
        return [
            vars(each) | {"typical": list(each.typical), "traits": list(map(asdict, each.traits))}
            for each in self
        ]

    def to_frame(self) -> Any:
        """Return a pandas data frame with each label, size, name, line and the typical rows."""
        import pandas as pd

        return pd.DataFrame(self.to_json(), columns=["label", "size", "name", "line", "typical"])

    def __repr__(self) -> str:
        head, *rows = repr(self._table()).split("\n")
        lines = [
            f"{row}  {each.line}" for row, each in zip(rows, self[: printed.SHOWN], strict=False)
        ]
        return "\n".join([f"{head}  description", *lines, *rows[len(lines) :]])

    def _repr_html_(self) -> str:
        lines = np.array([each.line for each in self], object)
        return printed.Table(self._table(), description=lines)._repr_html_()

    def _table(self) -> printed.Table:
        return printed.Table(
            label=np.array([each.label for each in self]),
            size=np.array([each.size for each in self]),
        )


def describe(
    frame: Any,
    labels: Any,
    weights: Any = None,
    rarity: Floats | None = None,
    only: Any = None,
    ids: Container[int] = (),
) -> Descriptions:
    """Describe labels from 0 up, with -1 for noise. The least rare rows are the typical ones.

    ``only`` lists the labels to put in words, which is most of the work if there are thousands.
    ``ids`` are columns to pass over.
    """
    table, labels = as_any_table(frame, len(labels)), np.asarray(labels, np.intp)
    if labels.max(initial=-1) < 0:
        return Descriptions()
    column_kinds = kinds_to_describe(table, ids)
    groups = Groups(labels, check_weights(weights, len(labels)), max(1, len(column_kinds)))
    findings, best = _best_findings(_findings(table, column_kinds, groups), groups.count)
    texts = (at for at, kind in enumerate(column_kinds) if kind == "text")
    naming = next((at for at in texts if words.are_names(table.sample(at))), None)
    populations = None if naming is None else read_populations(table, column_kinds)
    smallness = None if populations is None else -populations
    traits, typical = {}, {}
    for label in range(groups.count) if only is None else only:
        traits[label] = _choose([findings[at].trait(label) for at in best[label] if at >= 0])
        typical[label] = _typical(groups.members(label), rarity)
        if naming is not None:
            # A region is known by its largest towns, and any other cluster by its typical rows.
            is_region = populations is not None and _is_place(traits[label])
            rows = _typical(groups.members(label), smallness) if is_region else typical[label]
            cells = table.text(naming, rows)
            traits[label] += words.examples(table.names[naming], cells, is_region)
    sizes = groups.sizes.astype(int if weights is None else float).tolist()
    return Descriptions(
        Description(
            label,
            sizes[label],
            name,
            _line(traits[label], groups, label),
            typical[label],
            tuple(traits[label]),
        )
        for label, name in name_clusters(traits).items()
    )


def vector_columns(table: Table) -> set[int]:
    """Return the columns over which a vector is spread, as e0 to e383."""
    stems = [name.rstrip("0123456789") for name in table.names]
    counts = Counter(stems)
    many = (at for at, stem in enumerate(stems) if counts[stem] >= VECTOR_COLUMNS)
    return {*filter(table.holds_numbers, many)}


def kinds_to_describe(table: Table, ids: Container[int]) -> list[Kind]:
    """Beside texts, a vector is their embedding, and says the same less plainly."""
    found: list[Kind] = ["number"] * len(table.names) if table.origin.is_matrix else kinds(table)
    found = ["id" if at in ids else kind for at, kind in enumerate(found)]
    vectors = vector_columns(table) if "text" in found else set()
    return ["vector" if at in vectors else kind for at, kind in enumerate(found)]


def given_table(given: Any, selection: Selection | None, kept: Flags | None = None) -> Table:
    """Make a table of an ordering's or a layout's points, as the user knows them.

    With ``kept``, it also has an empty row for each row that is no point.
    """
    points, columns, metric = given.points, given.columns, given.metric.name
    if points is None:
        raise ValueError("This result does not keep its rows, so describe needs a frame.")
    if selection:
        points, columns = selection.scaling.undo(points), selection.axes
    if kept is not None and not kept.all():
        points = spread(points.astype(np.result_type(points, np.float32)), kept, np.nan)
    if metric == "earth" and not (columns and names.places(columns)):
        columns = ("latitude", "longitude", "time")[: points.shape[1]]
    if metric == "sky" and not (columns and names.skies(columns)):
        columns = ("ra", "dec", "time")[: points.shape[1]]
    table = _as_matrix(selection.as_cells(points) if selection else points, columns)
    if not (selection and selection.is_dated):
        return table
    dates = pa.array((points[:, -1] * 1e3).round(), from_pandas=True).cast(pa.int64())
    return Table(
        table.arrow.set_column(len(table.names) - 1, table.names[-1], dates.cast("timestamp[ms]"))
    )


def as_any_table(frame: Any, rows: int) -> Table:
    """Take a frame, an array or a list of texts, which must have the clustered rows."""
    if len(table := _as_table(frame)) != rows:
        raise ValueError(
            f"The frame has {len(table):,} rows, but {rows:,} were clustered. It must have "
            "the same rows, in the same order."
        )
    return table


def _as_table(frame: Any) -> Table:
    if is_chunked(frame):
        frame = frame.compute()
    if is_sparse(frame) or isinstance(frame, np.ndarray | list | tuple):
        if not is_sparse(frame) and len(frame) and np.ndim(frame[0]) == 0:
            fields = getattr(getattr(frame, "dtype", None), "names", None)
            return as_table({name: frame[name] for name in fields} if fields else {"x0": frame})
        return _as_matrix(frame, None)
    return as_table(frame)


def _as_matrix(points: Any, columns: tuple[str, ...] | None) -> Table:
    if is_sparse(points):
        raise ValueError("describe cannot read sparse rows. Pass a frame or the texts behind them.")
    array = np.asarray(points)
    if array.ndim != 2:
        raise ValueError(f"describe needs rows and columns, not an array of shape {array.shape}.")
    header = columns or [f"x{at}" for at in range(array.shape[1])]
    if array.dtype.kind in "iuf":
        return Matrix(array, header)
    return as_table({name: array[:, at].tolist() for at, name in enumerate(header)})


def _findings(table: Table, column_kinds: list[Kind], groups: Groups) -> Iterator[Finding]:
    done: set[int] = set()
    skies = [(declination, ascension) for ascension, declination in names.skies(table.names)]
    for pair in [*names.places(table.names), *skies]:
        is_read = all(table.holds_numbers(at) and column_kinds[at] != "id" for at in pair)
        if is_read and are_places(*table.each_column(pair)):
            done.update(pair)
            latitudes, longitudes = table.each_column(pair)
            name = ", ".join(table.names[at] for at in sorted(pair))
            yield find_places(name, latitudes, longitudes, groups, pair in skies)
    if not done and "geometry" in column_kinds and (degrees := find_degrees(table)) is not None:
        yield find_places("geometry", degrees[:, 1], degrees[:, 0], groups, False)
    for column, kind in enumerate(column_kinds):
        if column not in done and not holds_the_labels(table, column, groups):
            yield from _of_column(table, column, kind, groups)


def _of_column(table: Table, column: int, kind: Kind, groups: Groups) -> list[Finding]:
    name = table.names[column]
    if kind == "number":
        values = table.column(column)
        if encoded := encode_numbers(name, values, table.origin.is_matrix):
            return [find_values(name, *encoded, groups)]
        return [find_numbers(name, values, groups), *find_gaps(name, np.isnan(values), groups)]
    if kind == "category":
        return [find_values(name, *encode_cells(table.strings(column)), groups)]
    if kind == "text":
        return [words.find_words(name, table.strings(column), groups)]
    if kind == "date" and (seconds := _local_times(table, column)) is not None:
        return [*find_times(name, seconds, groups), *find_gaps(name, np.isnan(seconds), groups)]
    return []


def _local_times(table: Table, column: int) -> Floats | None:
    if pa.types.is_timestamp(table.schema.field(column).type):
        table, column = as_table(pc.local_timestamp(table.stored(column))), 0
    try:
        return read_dates(table, column)
    except ValueError:
        return None  # Where day and month cannot be told apart, it is best to say nothing.


def holds_the_labels(table: Table, column: int, groups: Groups) -> bool:
    """Whether the user has already put the result into the frame."""
    is_named_so = any(word in table.names[column].lower() for word in ("cluster", "label", "topic"))
    if not (is_named_so and table.holds_numbers(column)):
        return False
    return np.array_equal(table.column(column) + 1, groups.groups)


def _best_findings(found: Iterator[Finding], count: int) -> tuple[list[Finding], Integers]:
    """Return the findings, and by label the numbers of its best ones, with -1 for none."""
    findings = [finding for finding in found if finding.scores.any()]
    scores = np.reshape([finding.scores for finding in findings], (-1, count)).T
    best = np.argsort(-scores.round(9), axis=1, kind="stable")[:, :_TRAITS_WEIGHED]
    best_scores = np.take_along_axis(scores, best, axis=1)
    # Beside what tells a cluster clearly, a faint difference would only distract.
    return findings, np.where(best_scores > 0.15 * best_scores[:, :1], best, -1)


def _choose(traits: list[Trait]) -> list[Trait]:
    """Keep the best traits, but leave room for another kind: numbers tend to repeat each other."""
    chosen: list[Trait] = []
    for trait in traits:
        is_new = all(other.text != trait.text for other in chosen)  # Columns can repeat each other.
        if is_new and sum(other.kind == trait.kind for other in chosen) < _TRAITS_OF_A_KIND:
            chosen.append(trait)
    return chosen[:_TRAITS_SHOWN]


def _is_place(traits: list[Trait]) -> bool:
    """Whether a cluster is told about as well by where it lies as by anything."""
    return any(trait.kind == "place" and trait.score > 0.75 * traits[0].score for trait in traits)


def _line(traits: list[Trait], groups: Groups, label: int) -> str:
    parts = [trait.text for trait in traits]
    if all(trait.kind == "examples" for trait in traits):
        is_all = len(groups.members(label)) == len(groups.groups)
        nothing = "all rows, so there are none to compare with"
        parts.insert(0, nothing if is_all else "no column sets it apart")
    return "; ".join(parts)


def _typical(rows: Integers, rarity: Floats | None) -> tuple[int, ...]:
    """Take the least rare rows. A row's copies are as rare as it is, so they come last."""
    places = []
    if rarity is not None:
        left = np.nan_to_num(rarity[rows], nan=np.inf)
        for _ in range(_TYPICAL_ROWS):
            places.append(left.argmin())
            left[left == left[places[-1]]] = np.inf
    return tuple(dict.fromkeys([*rows[places].tolist(), *rows[:_TYPICAL_ROWS].tolist()]))[
        :_TYPICAL_ROWS
    ]
