"""The one driver, from a user's data and settings to the result."""

from collections.abc import Callable
from inspect import Parameter, signature
from typing import Any
from warnings import warn

from valleys.extraction.clustering import Clustering
from valleys.ordering.value import Ordering
from valleys.pipeline.clusters import Clusters, ordering_of
from valleys.pipeline.group_clusters import GroupedClusters
from valleys.pipeline.group_fit import cluster_groups
from valleys.pipeline.keys import Keys, read_once, spell_keys
from valleys.pipeline.known import check_known, follow_classes, number_pieces, read_classes
from valleys.pipeline.methods import METHODS
from valleys.pipeline.points import Prepared, in_numbers, prepare
from valleys.pipeline.settings import Settings
from valleys.pipeline.steps import bind_method, choose_method, cluster_space
from valleys.runtime.job import Job
from valleys.space.space import Space


def fit(
    data: Any,
    settings: Settings,
    job: Job,
    previous: Any = None,
    check: Callable[[Prepared], None] = lambda _: None,
) -> Clusters:
    """Cluster an array or a table. ``check`` sees the points before the slow work starts."""
    check_known(settings, previous)
    data = read_once(data, settings, job.threads)
    if previous is None:
        prepared = prepare(data, settings, job.threads)
    else:
        from valleys.pipeline.previous import carry_over, inherit  # It needs SciPy's graphs.

        previous, settings, prepared = inherit(previous, data, settings, job.threads)
    check(prepared)
    classes, prepared = read_classes(data, prepared)
    if settings.by is None:
        clustering = cluster_space(prepared.space, prepared.settings, job)
    else:
        clustering = cluster_groups(data, prepared, job)
    clusters = result_type(clustering).of(
        clustering, settings=settings.without_data(), selection=prepared.selection
    )
    if classes is not None:
        clusters = _with_classes(clusters, prepared.space, classes, job)
    if previous is not None:
        clusters = carry_over(previous, clusters, prepared.space, data, job)
        if not clusters.n_clusters:  # That all are gone is an answer, though nothing can be filled.
            return clusters
    return clusters.filled(n_jobs=job.threads) if settings.fill_noise else clusters


def _with_classes(found: Clusters, space: Space, classes: Keys, job: Job) -> Clusters:
    pieces = follow_classes(found.clustering, space, classes.of_rows, job)
    return Clusters(
        clustering=pieces,
        number_of_label=number_pieces(pieces.labels, classes.of_rows),
        names=dict(enumerate(spell_keys(classes.values))),
        classes=classes.of_rows,
    )


def extract_again(saved: Clusters | Ordering, settings: Settings, job: Job) -> Clusters:
    """Read a saved ordering by the settings' method. A saved method keeps its other parameters."""
    clusters = saved if isinstance(saved, Clusters) else None
    ordering = ordering_of(saved)
    arguments = in_numbers(settings, ordering.given.metric.name, ordering.selection).arguments()
    if clusters is None or settings.method or arguments:
        method = choose_method(settings, default="")
        if clusters and not method and clusters.method in METHODS:
            # A count would settle nothing in any other method, and replaces that of the default.
            is_anew = "n_clusters" in arguments or clusters.method == "auto"
            method = "auto" if is_anew else clusters.method
            arguments = arguments if is_anew else {**clusters.parameters, **arguments}
        if clusters and (clusters.names or clusters.is_adjusted):
            warn(
                "These are other clusters, without the saved numbers, names and merges.",
                stacklevel=2,
            )
        found = bind_method(method or "auto", arguments, ordering.algorithm, job)(ordering)
        clusters = result_type(found).of(found)
    return clusters.filled(n_jobs=job.threads) if settings.fill_noise else clusters


def result_type(clustering: Clustering) -> type[Clusters]:
    if getattr(clustering.ordering, "groups", None):
        return GroupedClusters
    if not hasattr(clustering, "subspaces"):
        return Clusters
    from valleys.pipeline.subspace import SubspaceClusters  # Most runs need none of its kernels.

    return SubspaceClusters


def cluster(
    X: Any,
    min_samples: int | None = None,
    *,
    previous: Clusters | None = None,
    n_jobs: int | None = None,
    progress: bool = False,
    **settings: Any,
) -> Clusters:
    """Cluster the rows of ``X``, choosing all parameters from the data.

    By default this is ``optics`` followed by ``extract.auto``. An array is used as given. A data
    frame is taken as the command takes a file, and the result's ``selection`` tells what was
    chosen. Each option of ``valleys cluster`` that shapes the result is a parameter here.

    Parameters
    ----------
    X : array, data frame or sparse matrix
        One row per point, or their distances if ``metric="precomputed"``. A frame is one of pandas,
        Polars or Arrow, or a dict of columns. Its rows that lack a value are noise.
    min_samples : int, optional
        The smoothing of the ordering's plot. By default 3/4 of the cube root of the number of rows,
        kept from 4 to 16, and more where they have weights or are repeated. A larger one is also
        the least size of a cluster.
    n_clusters, min_cluster_size : int, optional
        Keep the most prominent splits that give this many clusters, or those that leave this many
        rows in each. The result's ``layers`` suggest counts.
    previous : Clusters, optional
        An earlier result, whose columns, scaling, metric and method are used again. Its clusters
        keep their numbers, names and merges, and the result's ``changes`` tell what is different.
    columns : list of str, optional
        The frame's coordinates. By default its positions or vectors, or else its measurements.
    scale : {"auto", "none", "adaptive", "robust", "standard", "range"}
        ``"auto"`` scales a frame's columns if one would drown the rest, but not with a distance.
    missing : list of float, optional
        The numbers that stand for no value in a frame, such as ``[-9999]``, or ``[]`` for none. By
        default the usual codes do, where they lie far from the rest of their column.
    eps, share, xi, spans : optional
        Read the plot in another way: cut it at a height, such as 0.5 or ``"150m"``, or where this
        share of the rows is in clusters; or use ``extract.xi`` or ``extract.ranges``.
    method, parameters : optional
        Any of ``extract.METHODS`` by name, and a dict of its other parameters or the algorithm's.
    algorithm, n_neighbors : optional
        ``"dbscan"``, ``"hdbscan"``, ``"deliclu"``, ``"fast_optics"``, ``"hisc"``, ``"hico"`` or
        ``"dish"`` in place of OPTICS, and the neighbours for HiSC and HiCO.
    fill_noise : bool
        Whether to give each noise row its nearest cluster, as ``Clusters.filled`` does.
    time, within : optional
        The frame's column of times, and the gap in them that counts as ``eps``: ``"2d"``, a
        ``timedelta``, or a number if they are no dates. A ``speed`` in ``metric_params`` can stand
        for ``within``. Dates count in seconds, also as 20240131 or as milliseconds since 1970.
    by : str or array-like, optional
        The frame's column of groups, or a group for each row. Each is clustered as if it were
        alone, and all other parameters hold for each. Rows with no group are noise.
    known : str or array-like, optional
        The frame's column of classes, or a class for each row, with -1, None or NaN if unknown.
        Rows of one class share a cluster, which takes its name, and other classes stay out of it.
    layout : {"auto", True, False}
        Whether to order a layout of the rows' nearest neighbours in place of the rows, which finds
        the topics among embeddings. ``"auto"`` does where the rows fill many dimensions, but not
        with a distance, an ``algorithm``, a sparse graph or a function. Heights are the layout's.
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
    return fit(X, Settings(min_samples, **settings), Job(n_jobs, progress), previous)


def spell_out_settings(function: Any) -> None:
    """Show the fields of ``Settings`` in place of ``**settings``, to help() and scikit-learn."""
    *own, _ = (found := signature(function)).parameters.values()
    others = [
        each.replace(kind=Parameter.KEYWORD_ONLY)
        for name, each in signature(Settings).parameters.items()
        if name not in found.parameters
    ]
    positional = [each for each in own if each.kind != Parameter.KEYWORD_ONLY]
    function.__signature__ = found.replace(
        parameters=[*positional, *others, *own[len(positional) :]]
    )


spell_out_settings(cluster)
