"""Why the highest-scoring rows are outliers, with the rows of a burst as one group."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from valleys.explain import blame
from valleys.explain.phrases import Facts, spell_length, tell_fault
from valleys.extraction import table as printed
from valleys.runtime.arrays import Floats, Integers
from valleys.scores.gaps import has_gaps
from valleys.scores.multiscale import BURST_SHARE, Multiscale
from valleys.space.metric import Metric
from valleys.space.space import Space
from valleys.tables.selection import Selection
from valleys.tables.wording import counted

_SHARES = 0.01, 0.1  # Of the rows, whose distance a reason without columns may give.
_USUAL_ROWS = 64  # That stand for most rows in it.
_BY_COLUMN = ("manhattan", "euclidean", "sqeuclidean", "minkowski", "chebyshev", "nan_euclidean")


@dataclass(frozen=True)
class Reason:
    """Why one row, or one burst of rows, stands apart.

    Attributes
    ----------
    rows : tuple of int
        Their numbers, from 0, with the highest score first.
    score : float
        That score.
    text : str
        The reason, on one line.
    columns : tuple of str
        The columns at fault, the most telling first. Places, vectors and matrices have none.
    facts : tuple of mapping
        The figures behind the text, unrounded. For each column the rows' own ``low`` and ``high``,
        and the ``usual_low`` and ``usual_high`` of rows like them, or for a category the
        ``values`` and ``usual_values``. Without columns, the ``distance`` to the nearest
        ``share`` of all rows, and the ``usual`` one.
    """

    rows: tuple[int, ...]
    score: float
    text: str
    columns: tuple[str, ...]
    facts: tuple[Facts, ...]


class Reasons(tuple[Reason, ...]):
    """A ``Reason`` for each of the top rows or bursts. It prints as a table."""

    def to_json(self) -> list[dict[str, Any]]:
        """Return the reasons as lists, dicts, text and numbers."""
        return [
            {key: list(part) if isinstance(part, tuple) else part for key, part in each.items()}
            for each in map(asdict, self)
        ]

    def to_frame(self) -> Any:
        """Return a pandas data frame with the rows, score, text and columns of each."""
        import pandas as pd

        return pd.DataFrame(self.to_json(), columns=["rows", "score", "text", "columns"])

    def __repr__(self) -> str:
        head, *rows = repr(self._table()).split("\n")
        lines = [
            f"{row}  {each.text}" for row, each in zip(rows, self[: printed.SHOWN], strict=False)
        ]
        return "\n".join([f"{head}  reason", *lines, *rows[len(lines) :]])

    def _repr_html_(self) -> str:
        texts = np.array([each.text for each in self], object)
        return printed.Table(self._table(), reason=texts)._repr_html_()

    def _table(self) -> printed.Table:
        rows, scores = [each.rows[0] for each in self], [each.score for each in self]
        return printed.Table(row=np.array(rows), score=np.round(scores, 1))


@dataclass(frozen=True, eq=False)
class Suspects:
    """The highest-scoring rows, in that order, and what they are compared with."""

    model: Multiscale
    space: Space
    rows: Integers
    scores: Floats
    n_rows: int
    selection: Selection

    def reasons(self, count: int) -> Reasons:
        found: list[Reason] = []
        is_open = np.ones(len(self.rows), bool)
        while len(found) < count and is_open.any():
            members = self._burst(np.flatnonzero(is_open))
            is_open[members] = False
            text, facts = self._explain(members)
            columns = tuple(each["column"] for each in facts if "column" in each)
            text = f"{counted(len(members), 'row')} together: " * (len(members) > 1) + text
            rows, score = self.rows[members].tolist(), float(self.scores[members[0]])
            found.append(Reason(tuple(rows), score, text, columns, facts))
        return Reasons(found)

    @cached_property
    def _names(self) -> tuple[str, ...]:
        """The coordinates' names. Those in a column of vectors have none, and mean nothing."""
        if self.selection.columns:
            return self.selection.axes or ()
        return tuple(f"x{at}" for at in range(self.selection.width))

    @property
    def _has_columns(self) -> bool:
        metric = self.space.metric
        is_plain = metric.name in _BY_COLUMN and metric.params.keys() <= {"p"}
        # Gower's columns can be compared where the scaling has given each number a range of 1.
        is_mixed = metric.name == "gower" and (
            self.selection.scaling.name != "none" or metric.params["categorical"].all()
        )
        return (is_plain or is_mixed) and bool(self._names) and not self.space.is_sparse

    def _fault(self, points: Floats, ordinary: Space) -> blame.Fault:
        """Judge a row, or a burst by its middle."""
        rising, known = np.sort(points, axis=0), np.count_nonzero(~np.isnan(points), axis=0)
        middle = rising[known // 2, range(len(known))]
        return blame.find_fault(middle, ordinary.points, self.selection.categorical)

    def _without_gaps(self, rows: Space) -> Space:
        if not has_gaps(rows):
            return rows
        medians = np.median(self.model.sample.space.points, axis=0)
        return replace(rows, points=np.where(np.isnan(rows.points), medians, rows.points))

    def _ordinary(self, limit: float) -> Space:
        """The sample's rows that score no higher, and at least the lower half of them."""
        scores = self.model.sample_scores
        return self.model.sample.space.take(np.flatnonzero(scores <= max(limit, np.median(scores))))

    def _burst(self, candidates: Integers) -> Integers:
        """Return the rows that are odd together with the first candidate, or else that alone."""
        if self.space.is_precomputed:  # The distances among later rows are not known.
            return candidates[:1]
        highest = np.quantile(self.model.sample_scores, 1 - BURST_SHARE)
        odd = self.space.take(candidates)
        ordinary = self._ordinary(min(self.scores[candidates[0]] / 2, highest))
        if self._has_columns and (columns := self._fault(odd.points[:1], ordinary).columns):
            # Rows that share a fault may be far apart in the other columns.
            metric = Metric("manhattan", {})
            odd, ordinary = (Space(each.points[:, columns], metric) for each in (odd, ordinary))
        else:
            odd = self._without_gaps(odd)
        members = blame.find_burst(odd, ordinary, int(BURST_SHARE * self.n_rows))
        return candidates[members] if len(members) else candidates[:1]

    def _explain(self, members: Integers) -> tuple[str, tuple[Facts, ...]]:
        points, ordinary = self.space.points[members], self._ordinary(self.scores[members[-1]] / 2)
        if self._has_columns and (fault := self._fault(points, ordinary)).columns:
            return tell_fault(fault, points, ordinary.points, self._names, self.selection)
        return self._by_distance(members[len(members) // 2])

    def _by_distance(self, member: int) -> tuple[str, tuple[Facts, ...]]:
        shares, usual = self._usual_reach
        own = self._reach(self._without_gaps(self.space.take([member])), shares)[0]
        with np.errstate(divide="ignore", invalid="ignore"):
            best = int(np.argmax(np.nan_to_num(own / usual)))
        facts = {"distance": float(own[best]), "share": shares[best], "usual": float(usual[best])}
        far, near = (spell_length(each[best], self.space.metric.unit) for each in (own, usual))
        text = f"the nearest {shares[best]:.0%} of the rows lie within {far}, where {near} is usual"
        return text, (facts,)

    @cached_property
    def _usual_reach(self) -> tuple[list[float], Floats]:
        sample = self.model.sample
        shares = [min(max(share, 2 / len(sample.rows)), 1) for share in _SHARES]
        reach = self._reach(sample.space.take(sample.draws[:_USUAL_ROWS]), shares)
        return shares, np.median(reach, axis=0)

    def _reach(self, rows: Space, shares: list[float]) -> Floats:
        distances = self._to_sample(rows.points)[:, self.model.sample.draws]
        return np.quantile(distances, shares, axis=1, method="inverted_cdf").T

    @cached_property
    def _to_sample(self) -> Callable[[Any], Floats]:
        return self.model.sample.distances()
