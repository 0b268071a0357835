"""From a grouped ordering to each group's own, and from their clusterings back to one."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from inspect import signature
from typing import Any

import numpy as np

from valleys.auto.hierarchy import NoSuchCount
from valleys.extraction.checks import check_count_and_size
from valleys.extraction.clustering import Clustering, from_labels
from valleys.extraction.ranges import ranges
from valleys.extraction.threshold import threshold
from valleys.extraction.tree import Tree
from valleys.pipeline.auto import nearest_layer
from valleys.pipeline.groups import Groups
from valleys.pipeline.ordering import FittedOrdering, fitted
from valleys.runtime.arrays import Floats, Integers
from valleys.tables.wording import Message

DISTANCES = ("reachability", "core_distances", "border_distances")
SOURCES = ("predecessor", "border_source")


def groups_of(ordering: FittedOrdering) -> Groups:
    assert ordering.groups is not None
    return ordering.groups


@contextmanager
def naming_group(key: Any) -> Iterator[None]:
    """Tell in an error which group it is about."""
    try:
        yield
    except ValueError as error:
        told = error.args[0] if [*map(type, error.args)] == [Message] else str(error)
        raise ValueError(f"In the group {key}: " + told) from error


def part_of(whole: FittedOrdering, group: int) -> FittedOrdering:
    """Return the ordering that a group would have alone."""
    groups = groups_of(whole)
    rows, fit, selection = groups.rows_in(group), groups.fitted[group], None
    points: Any = None if whole.points is None else whole.points[rows]
    if fit.scaling and whole.selection:
        selection = replace(whole.selection, scaling=fit.scaling, kept=np.ones(len(rows), bool))
        points = fit.scaling.apply(points)
    arrays: dict[str, Any] = {name: getattr(whole, name)[rows] for name in DISTANCES}
    arrays |= {name: groups.places[getattr(whole, name)[rows]] for name in SOURCES}
    return FittedOrdering(
        order=groups.places[whole.order[groups.starts[group] : groups.starts[group + 1]]],
        min_samples=fit.min_samples,
        max_eps=whole.max_eps,
        metric=fit.metric or whole.metric,
        weights=None if whole.weights is None else whole.weights[rows],
        points=points if fit.points is None else fit.points,
        algorithm=whole.algorithm,
        recall=whole.recall,
        settings=whole.settings,
        selection=selection,
        layout=fit.layout,
        hierarchy=fit.hierarchy,
        **arrays,
    )


def clustering_of(whole: Clustering, group: int) -> tuple[Clustering, Integers]:
    """Return a group's own clustering, and what its labels are in the whole."""
    ordering = fitted(whole.ordering)
    rows, fit = groups_of(ordering).rows_in(group), groups_of(ordering).fitted[group]
    used, labels = np.unique(np.append(whole.labels[rows], -1), return_inverse=True)
    parameters = whole.parameters if fit.parameters is None else fit.parameters
    own = from_labels(part_of(ordering, group), labels[:-1] - 1, whole.method, parameters)
    strength = None if whole.probabilities is None else whole.probabilities[rows]
    return replace(own, probabilities=strength, is_filled=whole.is_filled), used[1:]


def extract(
    method: Callable[..., Clustering], ordering: Any, *arguments: Any, **options: Any
) -> Clustering:
    """Call an extraction method. It reads the groups of a grouped ordering one by one."""
    if (groups := getattr(ordering, "groups", None)) is None:
        return method(ordering, *arguments, **options)
    _, *given = signature(method).bind(ordering, *arguments, **options).arguments.items()
    options = {name: value for name, value in given if value is not None}
    asked = {name: options[name] for name in options if name != "n_jobs"}
    # The infinite bars keep one cut within the groups, and spans are places in the whole plot.
    if method is ranges or (method is threshold and "eps" in asked):
        return method(_with_fits(ordering, {}), **options)
    check_count_and_size(asked.get("n_clusters"), asked.get("min_cluster_size"))
    parts = {}
    for group in groups.fitted:
        with naming_group(groups.keys[group]):
            part = part_of(ordering, group)
            try:
                parts[group] = method(part, **options)
            except NoSuchCount:  # One small group must not cost all others their clusters.
                parts[group] = nearest_layer(part, **options)
    return join(ordering, parts, method.__name__, asked)


def score_groups(
    score: Callable[..., Floats], ordering: Any, *arguments: Any, **options: Any
) -> Floats:
    """Score an ordering's points, each within its group. One that was not ordered gets NaN."""
    if (groups := getattr(ordering, "groups", None)) is None:
        return score(ordering, *arguments, **options)
    scores = np.full(len(ordering), np.nan)
    for group in groups.fitted:
        scores[groups.rows_in(group)] = score(part_of(ordering, group), *arguments, **options)
    return scores


def join(
    whole: FittedOrdering, parts: Mapping[int, Clustering], method: str, asked: Mapping[str, Any]
) -> Clustering:
    """Make one clustering of the groups'. It has their parameters if they agree, or ``asked``."""
    groups, each = groups_of(whole), [*parts.values()]
    if not each:
        return from_labels(whole, np.full(len(whole), -1), method, asked)
    agree = all(part.parameters == each[0].parameters for part in each)
    rows = np.concatenate([groups.rows_in(group) for group in parts])
    trees = [part.tree for part in each]
    first_labels = np.cumsum([0, *(part.n_clusters for part in each[:-1])])
    first_nodes, first_positions = np.cumsum([0, *map(len, trees[:-1])]), groups.starts[[*parts]]

    def by_point(values: Any, fill: float) -> Any:
        found = np.full(len(whole), fill, values.dtype)
        found[rows] = values
        return found

    tree = Tree(
        parent=shifted([tree.parent for tree in trees], first_nodes),
        size=np.concatenate([tree.size for tree in trees]),
        start=shifted([tree.start for tree in trees], first_positions),
        stop=shifted([tree.stop for tree in trees], first_positions),
        height=np.concatenate([tree.height for tree in trees]),
        label=shifted([tree.label for tree in trees], first_labels),
    )
    has_own = any(part.probabilities is not None for part in each)
    return Clustering(
        ordering=_with_fits(whole, parts, agree),
        labels=by_point(shifted([part.labels for part in each], first_labels), -1),
        tree=tree,
        nodes=by_point(shifted([part.nodes for part in each], first_nodes), -1),
        method=method,
        parameters=each[0].parameters if agree else asked,
        probabilities=by_point(np.concatenate([part.strength for part in each]), 0)
        if has_own
        else None,
        is_filled=any(part.is_filled for part in each),
    )


def shifted(indices: Sequence[Integers], firsts: Integers) -> Integers:
    """Put the groups' indices end to end, each counted from its own first. -1 stays so."""
    joined = np.concatenate(indices)
    return np.where(joined < 0, -1, joined + np.repeat(firsts, [*map(len, indices)]))


def _with_fits(
    whole: FittedOrdering, parts: Mapping[int, Clustering], agree: bool = True
) -> FittedOrdering:
    """Keep what the method found out about each group, in place of what an earlier one did."""
    groups = groups_of(whole)
    fits = list(groups.fits)
    for group, fit in groups.fitted.items():
        part = parts.get(group)
        parameters = None if agree or part is None else part.parameters
        hierarchy = fit.hierarchy if part is None else fitted(part.ordering).hierarchy
        if parameters is not fit.parameters or hierarchy is not fit.hierarchy:
            fits[group] = replace(fit, parameters=parameters, hierarchy=hierarchy)
    is_same = all(new is old for new, old in zip(fits, groups.fits, strict=True))
    return whole if is_same else replace(whole, groups=replace(groups, fits=tuple(fits)))
