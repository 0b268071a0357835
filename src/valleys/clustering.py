"""The road from a user's data to clusters, with every step chosen from the data."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

import numpy as np

from valleys.auto import auto, check_dial, order_for_auto
from valleys.extraction.clusters import Clusters
from valleys.extraction.padded import pad
from valleys.ordering.value import Ordering
from valleys.runtime.job import Job
from valleys.space.checks import check_mapping, check_weights
from valleys.space.space import check_space
from valleys.tables.selection import Selection, is_frame
from valleys.tables.wording import errors_for_python

if TYPE_CHECKING:
    from valleys.tables.points import Points


def cluster(
    X: Any,
    min_samples: int | None = None,
    *,
    n_clusters: int | None = None,
    min_cluster_size: float | None = None,
    columns: Sequence[Any] | str | None = None,
    scale: str = "auto",
    time: str | None = None,
    layout: bool | str = "auto",
    metric: Any = None,
    metric_params: Mapping[str, Any] | None = None,
    sample_weight: Any = None,
    max_eps: float = np.inf,
    n_jobs: int | None = None,
    progress: bool = False,
    approximate: bool = False,
) -> Clusters:
    """Cluster the rows of ``X``, choosing all parameters from the data.

    This is ``optics`` followed by ``extract.auto``. An array is used as given. A data frame is
    taken as the command takes a file, and the result's ``selection`` tells what was chosen.

    Parameters
    ----------
    X : array, data frame or sparse matrix
        One row per point, or their distances if ``metric="precomputed"``. A frame is one of pandas,
        Polars or Arrow, or a dict of columns. Its rows that lack a value are noise.
    min_samples : int, optional
        The smoothing of the ordering's plot. By default 3/4 of the cube root of the number of rows,
        kept from 4 to 20, and more where they have weights or are repeated. A larger one is also
        the least size of a cluster.
    n_clusters, min_cluster_size : int, optional
        Keep the most prominent splits that give this many clusters, or those that leave this many
        rows in each. The result's ``layers`` suggest counts.
    columns : list of str, optional
        The frame's coordinates. By default its positions or vectors, or else its measurements.
    scale : {"auto", "none", "robust", "standard", "range"}
        ``"auto"`` scales a frame's columns if one would drown the rest, but not with a ``max_eps``.
    time : str, optional
        The frame's column of times, for a ``speed`` in ``metric_params``. Dates count in seconds,
        also where they are written as 20240131 or as milliseconds since 1970.
    layout : {"auto", True, False}
        Whether to order a layout of the rows' nearest neighbours in place of the rows, which finds
        the topics among embeddings. ``"auto"`` does where the rows fill many dimensions, but not
        with a ``max_eps``, a matrix of distances or a function. Heights are then the layout's.
    metric : str or callable, optional
        As for ``optics``. By default what a frame's columns call for, or else ``"euclidean"``.
    sample_weight : array-like or str, optional
        A weight for each row, or the frame's column that has them.
    metric_params, max_eps, n_jobs, progress, approximate
        As for ``optics``.

    Returns
    -------
    Clusters
        Its ``ordering`` serves every other method in ``extract``, with no refit.

    Examples
    --------
    >>> import numpy as np, valleys
    >>> X = np.random.default_rng(0).normal(size=(300, 2))
    >>> X[100:] += 10
    >>> clusters = valleys.cluster(X)
    >>> np.bincount(clusters.labels), clusters.ordering.min_samples
    (array([100, 200]), 5)
    """
    check_dial(n_clusters, min_cluster_size)
    selection = None
    if is_frame(X):
        params = check_mapping("metric_params", metric_params)
        has_distance = bool(params.keys() - {"p"}) or (
            isinstance(max_eps, Real) and max_eps < np.inf
        )
        if ("speed" in params) != (time is not None):
            raise ValueError('For a frame, time= and metric_params={"speed": ...} go together.')
        points, selection = _choose(
            X, columns, scale, time, metric, sample_weight, has_distance, n_jobs
        )
        X, metric, sample_weight = points.values, points.metric, points.weights
    elif columns is not None or time is not None or scale not in ("auto", "none"):
        raise ValueError("columns, scale and time are for a data frame. An array is used as given.")

    ordering = order_rows(
        X,
        min_samples,
        layout=layout,
        metric="euclidean" if metric is None else metric,
        metric_params=metric_params,
        sample_weight=sample_weight,
        max_eps=max_eps,
        n_jobs=n_jobs,
        progress=progress,
        approximate=approximate,
    )
    clusters = auto(ordering, n_clusters, min_cluster_size, n_jobs=n_jobs)
    return clusters if selection is None else pad(with_selection(clusters, selection))


def order_rows(
    X: Any,
    min_samples: int | None = None,
    *,
    layout: bool | str = "auto",
    metric: Any = "euclidean",
    metric_params: Mapping[str, Any] | None = None,
    sample_weight: Any = None,
    max_eps: float = np.inf,
    n_jobs: int | None = None,
    progress: bool = False,
    approximate: bool = False,
    for_auto: bool = True,
) -> Ordering:
    """Order an array as ``cluster`` does. Unless ``for_auto``, another method is to read it."""
    space, job = check_space(X, metric, metric_params, sample_weight), Job(n_jobs, progress)
    return order_for_auto(space, min_samples, max_eps, job, approximate, layout, for_auto)


def with_selection(clusters: Clusters, selection: Selection) -> Clusters:
    """Keep in a result what was chosen, and name its axes so that scaled values show as such."""
    names, times = selection.columns, tuple(filter(None, [selection.time]))
    if selection.crs and selection.metric != "earth" and len(names) == 1:  # Geometry on a map.
        names = tuple("xyz"[: selection.width - len(times)])
    names += times
    suffix = "" if selection.scaling.name == "none" else " (scaled)"
    has_axes = len(names) == selection.width and selection.metric != "precomputed"
    columns = tuple(name + suffix for name in names) if has_axes else None
    layout = clusters.ordering.layout
    named: Any = {"layout": replace(layout, columns=columns)} if layout else {"columns": columns}
    return replace(clusters, ordering=replace(clusters.ordering, selection=selection, **named))


def _choose(
    frame: Any, columns: Any, scale: str, time: str | None, metric: Any, sample_weight: Any,
    has_distance: bool, n_jobs: int | None,
) -> "tuple[Points, Selection]":  # fmt: skip
    from valleys.tables.frames import as_table
    from valleys.tables.points import find_points

    table = as_table(frame, n_jobs)
    listed = [] if columns is None else [columns] if isinstance(columns, str | Real) else columns
    # In Python a number is a column's label, or else counts from 0.
    names = [
        str(name + 1) if isinstance(name, Integral) and str(name) not in table.names else str(name)
        for name in listed
    ]
    if columns is not None and not names:
        raise ValueError("columns must name at least one column.")
    weight = sample_weight if isinstance(sample_weight, str) else None
    with errors_for_python():
        points = find_points(
            table, names, metric, scale, weight, "bare" if has_distance else None, time, True
        )
    if weight is None and (weights := check_weights(sample_weight, len(table))) is not None:
        points = replace(points, weights=weights[points.kept])
    return points, points.selection(table)
