"""The default outlier score, from a user's data and settings to the result."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from valleys.auto.distinct import find_distinct
from valleys.pipeline.ordering import FittedOrdering
from valleys.pipeline.points import check_but_gaps, place, prepare
from valleys.pipeline.settings import Settings
from valleys.runtime.arrays import Floats, Integers
from valleys.runtime.job import Job
from valleys.scores.multiscale import BURST_SHARE, Multiscale, fit_multiscale
from valleys.scores.ranking import highest_rows
from valleys.scores.sample import draw_sample
from valleys.space.checks import as_floats, check_count, is_chunked, is_sparse
from valleys.space.metric import main_name
from valleys.space.space import Space
from valleys.tables.scaling import Scaling
from valleys.tables.selection import Selection, is_frame, spread
from valleys.tables.wording import counted

if TYPE_CHECKING:
    from valleys.explain.reasons import Reasons
    from valleys.tables.points import Points
    from valleys.tables.table import Table

_NORMS = ("euclidean", "manhattan", "chebyshev", "minkowski", "sqeuclidean")
_LEAST_KEPT = 1000


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Outliers:
    """Outlier scores, with their reasons and what it takes to score later rows.

    Attributes
    ----------
    scores : ndarray of float
        By row, how much farther it lies from the others than the median row does, in mean
        deviations. It is NaN for a row that has no place, such as an empty one.
    selection : Selection
        The columns, scaling and metric that were chosen.

    Examples
    --------
    >>> import valleys
    >>> valleys.outliers.find([[1], [2], [3], [4], [50]])
    <Outliers: 5 rows, with the highest score in row 4>
    """

    scores: Floats
    selection: Selection
    model: Multiscale
    # Only the rows that may need a reason keep their points. The highest comes first.
    top_rows: Integers
    top_space: Space

    def __post_init__(self) -> None:
        """A saved file may be damaged, and kernels read both by the same columns."""
        if self.top_space.points.shape[1] != self.model.sample.space.points.shape[1]:
            raise ValueError("its arrays differ in width")

    def __repr__(self) -> str:
        rows = counted(len(self.scores), "row")
        return f"<Outliers: {rows}, with the highest score in row {self.top_rows[0]}>"

    def reasons(self, top: int = 10) -> "Reasons":
        """Say why the highest-scoring rows stand apart, in the table's own words and units.

        Parameters
        ----------
        top : int
            The number of reasons. A burst of rows that are odd together has one. They reach to
            the top eighth of the rows, or the top 1,000 if that is more.

        Returns
        -------
        Reasons
            Each has its ``rows``, ``score``, ``text``, ``columns`` and ``facts``. It prints as a
            table, and has ``to_frame()`` and ``to_json()``.

        Examples
        --------
        >>> import valleys
        >>> valleys.outliers.find({"amount": [20, 35, 41, 9999.99, 60, 38]}).reasons(1)[0].text
        'amount 9,999.99, where most rows have 20 to 60'
        """
        from valleys.explain.reasons import Suspects

        count, selection, rows = check_count("top", top), self.selection, self.top_rows
        self._require_metric()
        return Suspects(
            self.model, self.top_space, rows, self.scores[rows], len(self.scores), selection
        ).reasons(count)

    def predict(self, X: Any, *, n_jobs: int | None = None) -> Floats:
        """Score later rows on the same scale. A fitted row gets its own score again.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix
            A frame's columns are found by name. An array has the chosen columns, in their own
            units, or for ``metric="precomputed"`` the distances to the fitted rows.
        n_jobs : int, optional
            The most threads to use. All cores by default.

        Returns
        -------
        ndarray of float

        Examples
        --------
        >>> import valleys
        >>> odd = valleys.outliers.find([[1], [2], [3], [4], [50]])
        >>> odd.predict([[2.5], [900]]) > odd.scores.max()
        array([False,  True])
        """
        return self.applied_to(X, n_jobs=n_jobs).scores

    def applied_to(self, X: Any, *, n_jobs: int | None = None) -> "Outliers":
        """Score later rows as ``predict`` does, and return a result that has their reasons too.

        Parameters
        ----------
        X, n_jobs
            As for ``predict``.

        Returns
        -------
        Outliers

        Examples
        --------
        >>> import valleys
        >>> odd = valleys.outliers.find({"amount": [20, 35, 41, 60, 38]})
        >>> odd.applied_to({"amount": [30, 700]}).reasons(1)[0].rows
        (1,)
        """
        self._require_metric()
        with Job(n_jobs) as job:
            selection, target = self.selection, self.model.sample.space
            if is_frame(X) and not selection.columns:  # The fit had an array, and no names.
                X = as_floats(X)
            if selection.keeps_gaps and not (is_frame(X) or isinstance(X, Selection)):
                X = _as_table(X)
                if (width := len(X.names)) != selection.width:
                    raise ValueError(f"X has {width} columns, but the fit had {selection.width}.")
            points, kept = place(selection, X, job.threads)
            space = check_but_gaps(target.outside, points, selection)
            kept = np.ones(len(space), bool) if kept is None else kept
            if isinstance(X, Selection):  # The command's points, with their own notes.
                selection = cast("Points", X).selection
            return _score(self.model, space, replace(selection, kept=kept), job)

    def _require_metric(self) -> None:
        metric = self.top_space.metric
        if metric.name == "callable" and metric.function is None:
            raise ValueError("The metric was a function, which a saved result does not keep.")


def fit_outliers(
    data: Any, settings: Settings, job: Job, check: Callable[[Selection], None] = lambda _: None
) -> Outliers:
    """Score an array or a table. ``check`` sees what was chosen before the slow work starts."""
    space, selection = _prepare(data, settings, job.threads)
    check(selection)
    distinct = find_distinct(space, job)
    sample = draw_sample(space, distinct.rows, distinct.weights)
    return _score(fit_multiscale(sample, space.total_weight, job), space, selection, job)


def outliers_of(ordering: FittedOrdering, job: Job, table: "Table | None" = None) -> Outliers:
    """Score what was clustered, with the score's own scaling unless one was asked for.

    The rows are those of the table from which it came. Without one they are its points.
    """
    chosen, asked, given = ordering.selection, ordering.settings, ordering.given
    is_default = asked.metric is None and given.metric.name == "euclidean"
    metric = None if is_default else given.metric.function or given.metric.name
    settings = Settings(
        metric=metric, metric_params=given.metric.params, sample_weight=ordering.weights
    )
    if chosen and chosen.indices and table is not None:
        weights = None if ordering.weights is None else spread(ordering.weights, chosen.kept, 0)
        settings = replace(settings, sample_weight=chosen.weight or weights, missing=asked.missing)
        columns = [table.names[at] for at in chosen.indices]
        settings = replace(settings, columns=columns, scale=asked.scale, time=chosen.time)
        return fit_outliers(table, settings, job)
    points = ordering.given_space("An outlier score", needs_points=True).points
    if given.metric.name in _NORMS and not given.metric.params:
        points = ordering.in_own_units(points)
        if ordering.axes and isinstance(points, np.ndarray):
            points = _as_table(points, ordering.axes)
            settings = replace(settings, scale=asked.scale)
    return fit_outliers(points, settings, job)


def _prepare(data: Any, settings: Settings, n_jobs: int) -> tuple[Space, Selection]:
    """An array of measurements needs scaling as much as a frame does, so it is taken as one."""
    is_array = not is_frame(data)
    has_units = settings.metric is None or main_name(settings.metric) in _NORMS
    if (
        is_array
        and has_units
        and not (is_sparse(data) or settings.metric_params or settings.columns)
    ):
        data = _as_table(data)
    space, selection, _ = prepare(data, settings, n_jobs, for_outliers=True)
    if selection is None:
        width, kept = space.points.shape[1], np.ones(len(space), bool)
        selection = Selection(
            columns=(), width=width, metric=space.metric.name, scaling=Scaling(), kept=kept
        )
    return space, replace(selection, columns=(), indices=()) if is_array else selection


def _as_table(array: Any, names: Sequence[str] = ()) -> Any:
    from valleys.tables.table import Matrix  # Arrow takes a quarter of a second to import.

    rows = array if is_chunked(array) else as_floats(array.toarray() if is_sparse(array) else array)
    return Matrix(rows, names or [f"x{at}" for at in range(rows.shape[1])])


def _score(model: Multiscale, space: Space, selection: Selection, job: Job) -> Outliers:
    rows = np.flatnonzero(selection.kept)
    scores = model.score(space, job)[: len(rows)]  # Without any point, there is a stand-in.
    top = highest_rows(scores, max(int(BURST_SHARE * len(rows)), _LEAST_KEPT))
    return Outliers(
        scores=spread(scores, selection.kept, np.nan),
        selection=selection,
        model=model,
        top_rows=rows[top],
        top_space=space.take(top),
    )


def find(
    X: Any,
    *,
    columns: Any = None,
    metric: Any = None,
    metric_params: Mapping[str, Any] | None = None,
    scale: str = "auto",
    sample_weight: Any = None,
    missing: Any = None,
    time: str | None = None,
    n_jobs: int | None = None,
    progress: bool = False,
) -> Outliers:
    """Score each row by how far it lies from the others, choosing all parameters from the data.

    The distance is taken at several scales, from the nearest few rows to an eighth of them, so a
    far burst stands out as a lone row does. The order of the rows changes no score.

    Parameters
    ----------
    X : array, data frame or sparse matrix
        One row per point, or their distances if ``metric="precomputed"``. A measurement may be
        missing: its row is then scored by the others.
    columns, metric_params, sample_weight, time, n_jobs, progress
        As for ``cluster``.
    missing : list of float, optional
        Codes for no value. None is guessed among measurements, where 9999 may be what is sought.
    metric : str or callable, optional
        By default what a frame's places or axes call for, ``"euclidean"`` for a sparse matrix, and
        otherwise ``"manhattan"``.
    scale : {"auto", "none", "robust", "standard", "range"}
        ``"auto"`` divides each measurement by its median absolute deviation, also in an array.

    Returns
    -------
    Outliers
        With ``scores``, ``reasons()`` and ``predict``. ``valleys.save`` takes it.

    Examples
    --------
    >>> import numpy as np, valleys
    >>> X = np.random.default_rng(0).normal(size=(1000, 2))
    >>> X[:20] += 12
    >>> odd = valleys.outliers.find(X)
    >>> sorted(odd.reasons()[0].rows) == list(range(20))
    True
    """
    with Job(n_jobs, progress) as job:
        settings = Settings(
            columns=columns,
            metric=metric,
            metric_params=metric_params,
            scale=scale,
            sample_weight=sample_weight,
            missing=missing,
            time=time,
        )
        return fit_outliers(X, settings, job)
