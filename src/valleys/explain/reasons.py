"""Why the highest-scoring rows are outliers, with the rows of a burst as one group."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from valleys.explain import blame
from valleys.explain.traits.base import plain
from valleys.explain.traits.numbers import spell, split_unit
from valleys.extraction import table as printed
from valleys.runtime.arrays import Floats, Integers
from valleys.scores.multiscale import BURST_SHARE, Multiscale
from valleys.space.metric import Metric
from valleys.space.space import Space
from valleys.tables.selection import Selection
from valleys.tables.wording import counted

_COLUMNS_SHOWN = 3
_BOUNDS = "low", "high", "usual_low", "usual_high"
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
        and the ``usual_low`` and ``usual_high`` of rows like them. Without columns, the
        ``distance`` to the nearest ``share`` of all rows, and the ``usual`` one.
    """

    rows: tuple[int, ...]
    score: float
    text: str
    columns: tuple[str, ...]
    facts: tuple[Mapping[str, Any], ...]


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
            text, columns, facts = self._explain(members)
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
        is_plain = self.space.metric.name in _BY_COLUMN and not self.space.metric.params.keys() - {
            "p"
        }
        return is_plain and bool(self._names) and not self.space.is_sparse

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
        if self._has_columns:  # Rows that share a fault may be far apart in the other columns.
            if not (columns := blame.find_fault(odd.points[0], ordinary.points).columns):
                return candidates[:1]
            metric = Metric("manhattan", {})
            odd, ordinary = (Space(each.points[:, columns], metric) for each in (odd, ordinary))
        members = blame.find_burst(odd, ordinary, int(BURST_SHARE * self.n_rows))
        return candidates[members] if len(members) else candidates[:1]

    def _explain(self, members: Integers) -> tuple[str, tuple[str, ...], Any]:
        if not self._has_columns:
            text, facts = self._by_distance(members[len(members) // 2])
            return text, (), (facts,)
        points, ordinary = self.space.points[members], self._ordinary(self.scores[members[-1]] / 2)
        middle = np.ma.median(np.ma.masked_invalid(points), axis=0).filled(np.nan)
        fault, names = blame.find_fault(middle, ordinary.points), self._names
        own, peers = map(self.selection.scaling.undo, (points, ordinary.points[fault.peers]))
        facts = tuple(
            {"column": names[at], **_bounds(own[:, at], peers[:, at])} for at in fault.columns
        )
        if not facts:
            return "no one column is unusual, but their mix is", (), ()
        like = (
            "most rows" if fault.is_everywhere else f"rows like {'them' if len(own) > 1 else 'it'}"
        )
        if fault.partner is not None:
            name, unit = split_unit(plain(names[fault.partner]))
            value = _number(float(np.nanmedian(own[:, fault.partner])), np.inf, 3)
            like = f"rows with {name} near {value}{unit}"
        parts = [_sentence(each, like) for each in facts[:1]]
        parts += [_sentence(each, "") for each in facts[1:_COLUMNS_SHOWN]]
        parts += ["and more columns"] * (len(facts) > _COLUMNS_SHOWN)
        return "; ".join(parts), tuple(each["column"] for each in facts), facts

    def _by_distance(self, member: int) -> tuple[str, dict[str, float]]:
        shares, usual = self._usual_reach
        own = self._reach(self.space.take([member]), shares)[0]
        best = int(np.argmax(own / np.where(usual > 0, usual, np.inf)))
        facts = {"distance": float(own[best]), "share": shares[best], "usual": float(usual[best])}
        far, near = (_length(each[best], self.space.metric.unit) for each in (own, usual))
        text = f"the nearest {shares[best]:.0%} of the rows lie within {far}, where {near} is usual"
        return text, facts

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


def _bounds(own: Floats, peers: Floats) -> dict[str, float]:
    ends = [np.nanmin(own), np.nanmax(own), *blame.usual_range(peers)]
    # Undoing a scaling leaves a trace in the last digits, which would show beside a 0.
    digits = 12 - int(np.log10(np.abs(ends).max() or 1))
    rounded = (round(float(end), digits) + 0 for end in ends)
    return dict(zip(_BOUNDS, rounded, strict=True))


def _sentence(facts: Mapping[str, Any], like: str) -> str:
    name, unit = split_unit(plain(facts["column"]))
    low, high, usual_low, usual_high = (facts[key] for key in _BOUNDS)
    # Enough digits to tell all four apart.
    step = np.diff(np.unique([low, high, usual_low, usual_high])).min(initial=np.inf) / 5
    own = _number(low, min(step, 0.01), 4) if low == high else _span(low, high, step)
    usual = _span(usual_low, usual_high, step)
    return f"{name} {own}{unit}" + (f", where {like} have {usual}" if like else f" against {usual}")


def _span(low: float, high: float, step: float) -> str:
    return " to ".join(dict.fromkeys(_number(end, step, 2) for end in (low, high)))


def _number(value: float, step: float, digits: int) -> str:
    """Write a number to the step's digit, and with so many at least, but no zeros after them."""
    text = spell(value, step, abs(value) / 10 ** (digits - 1))
    return text.rstrip("0").removesuffix(".") if "." in text and "e" not in text else text


def _length(length: float, unit: str) -> str:
    length, unit = (length / 1000, "km") if unit == "m" and length >= 1000 else (length, unit)
    return f"{_number(length, np.inf, 2)} {unit}".strip()
