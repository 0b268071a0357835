"""Carrying an earlier result over to later rows: its settings, its numbers and its names."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from valleys.auto.min_samples import exceeds_default
from valleys.extraction.clustering import from_labels
from valleys.extraction.tree import look_up
from valleys.pipeline.clusters import Clusters
from valleys.pipeline.history import History
from valleys.pipeline.methods import METHODS, SUBSPACES
from valleys.pipeline.points import Prepared, prepare_like
from valleys.pipeline.settings import Settings
from valleys.runtime.arrays import Flags, Floats, Integers
from valleys.runtime.job import Job
from valleys.space.metric import main_name
from valleys.space.space import Space
from valleys.tables.selection import is_frame
from valleys.tables.wording import Message, Option
from valleys.tracking.carrying import Reference, carry, sample_rows
from valleys.tracking.matching import Events

_DESCRIBED_COLUMNS = 64  # Of an array. More are a vector, whose single columns say nothing.


def inherit(
    previous: Any, data: Any, asked: Settings, n_jobs: int
) -> tuple[Clusters, Settings, Prepared]:
    """Return the earlier result, the settings that follow from it, and the later points."""
    earlier = getattr(previous, "clusters_", previous)
    if not isinstance(earlier, Clusters):
        raise TypeError(
            f"previous takes Clusters, as from cluster or load, not {type(previous).__name__}."
        )
    if earlier.ordering.groups or asked.by is not None:
        raise ValueError(Message("{previous} cannot be combined with {by}, then or now."))
    earlier = earlier.complete
    space = earlier.ordering.given_space("previous", needs_points=True)
    settings = _settings(earlier, asked)
    return earlier, settings, prepare_like(space, earlier.selection, data, settings, n_jobs)


def _settings(earlier: Clusters, asked: Settings) -> Settings:
    """Return the earlier settings, with those of the method that the user has changed."""
    ordering = earlier.ordering
    held = ordering.settled().given("points") | earlier.settings.given(
        "ordering", "extraction", "labels"
    )
    for name, value in asked.given("points").items():
        if name != "sample_weight" and not _agrees(earlier, name, value):
            used = _used(earlier).get(name, getattr(earlier.settings, name))
            raise ValueError(
                Message(
                    "The previous result has {}, so its clusters cannot be compared with those "
                    "under {}. Leave that out, or start anew.",
                    Option(name, used),
                    Option(name, value),
                )
            )
    held["layout"] = ordering.layout is not None
    is_named = earlier.method in METHODS or earlier.method in SUBSPACES
    if asked.given("extraction") or earlier.method == "ranges" or not is_named:
        held = {name: held[name] for name in held.keys() - earlier.settings.given("extraction")}
    # No count can hold while clusters come and go.
    if held.pop("n_clusters", None) and earlier.method == "threshold":
        held["eps"] = earlier.parameters["eps"]
    is_default = not exceeds_default(ordering.min_samples, ordering.points, ordering.weights)
    if earlier.method == "auto" and is_default:
        held["min_samples"] = None
    own = asked.given("ordering", "extraction", "labels") | {"sample_weight": asked.sample_weight}
    return Settings(**held | {name: value for name, value in own.items() if value is not None})


def _used(earlier: Clusters) -> dict[str, Any]:
    """What was chosen, whether or not it was asked for."""
    selection, metric = earlier.selection, earlier.ordering.given.metric
    return {
        "metric": metric.function or metric.name,
        "columns": selection and selection.columns,
        "scale": selection.scaling.name if selection else "none",
    }


def _agrees(earlier: Clusters, name: str, value: Any) -> bool:
    used = _used(earlier).get(name)
    if name == "metric" and isinstance(value, str):
        value = main_name(value.lower())
    if name == "columns" and {*value} == {*(used or ())}:
        return True
    return repr(value) in (repr(used), repr(getattr(earlier.settings, name)))


def carry_over(earlier: Clusters, fresh: Clusters, space: Space, data: Any, job: Job) -> Clusters:
    """Relabel a fresh fit of later rows. ``space`` has its points, and ``data`` its rows."""
    history, own = earlier.history, fresh.clustering
    numbers = np.append(earlier.number_of_label, history.absent if history else []).astype(np.intp)
    placed = earlier.layout.place(space.points, job.threads) if earlier.layout else space.points
    predicted = earlier.clustering.predict(placed, job.threads)
    with Job(job.threads, job.progress) as job:
        if history:
            reference = Reference(history.points, history.labels)
        else:
            rows = sample_rows(given := earlier.ordering.given_space("previous"), job)
            reference = Reference(given.points[rows], earlier.clustering.labels[rows])
        labels, events, reference = carry(
            reference, len(numbers), space, predicted, own.labels, job, False
        )
    first = history.next_number if history else earlier.clustering.n_clusters
    numbers = np.append(numbers, first + np.arange(len(events.parents)))

    # The labels that have rows come first, and then those that live on without any.
    is_present = np.bincount(labels + 1, minlength=events.count + 1)[1:] > 0
    is_alive = events.renamed(np.arange(events.count)) == np.arange(events.count)
    is_alive[events.first_new :] &= is_present[events.first_new :]
    ranked = np.append(np.flatnonzero(is_present), np.flatnonzero(is_alive & ~is_present))
    places = np.full(events.count, -1)
    places[ranked] = np.arange(len(ranked))
    clustering = from_labels(own.ordering, look_up(places, labels), own.method, own.parameters)
    names = _names(earlier.names, numbers, events, numbers[ranked])
    later = Clusters(clustering=clustering, number_of_label=numbers[is_present], names=names)

    changes = _changes(earlier, later, numbers, events, is_alive)
    changes["description"] = _describe(later, data, changes["label"], changes["label"] >= first)
    history = History(
        points=reference.points,
        labels=look_up(places, reference.labels),
        absent=numbers[is_alive & ~is_present],
        next_number=int(first + len(events.parents)),
        changes=changes,
        former_names=tuple(earlier.names.get(each, "") for each in changes["label"].tolist()),
    )
    return replace(later, history=history)


def _names(
    names: Mapping[int, str], numbers: Integers, events: Events, alive: Integers
) -> dict[int, str]:
    """A cluster that has no name takes that of one that was merged into it."""
    pairs = [(int(numbers[label]), int(numbers[into])) for label, into in events.merged.items()]
    found = {into: names[number] for number, into in pairs if number in names} | dict(names)
    return {number: found[number] for number in sorted(found.keys() & {*alive.tolist()})}


def _changes(
    earlier: Clusters, later: Clusters, numbers: Integers, events: Events, is_alive: Flags
) -> dict[str, Any]:
    """Tell by number what happened. The parts of a cluster that the user merged have one number."""
    alive = {*numbers[is_alive].tolist()}
    told = dict.fromkeys(numbers[: events.first_new].tolist(), ("gone", -1))
    told |= dict.fromkeys(alive, ("kept", -1))
    for label, into in events.merged.items():
        if (number := int(numbers[label])) not in alive:
            told |= {int(numbers[into]): ("merged", -1), number: ("merged", int(numbers[into]))}
    for number, parent in zip(numbers[events.first_new :].tolist(), events.parents, strict=True):
        if number in alive and parent < 0:
            told[number] = "new", -1
        elif number in alive:
            told |= {int(numbers[parent]): ("split", -1), number: ("split", int(numbers[parent]))}
    listed = np.array(sorted(told), np.intp)
    size_then, share_then = _sizes(earlier, listed)
    size_now, share_now = _sizes(later, listed)
    return {
        "label": listed,
        "change": np.array([told[number][0] for number in listed.tolist()], str),
        "other": np.array([told[number][1] for number in listed.tolist()], np.intp),
        "size_then": size_then,
        "size_now": size_now,
        "share_then": share_then,
        "share_now": share_now,
    }


def _sizes(clusters: Clusters, listed: Integers) -> tuple[Any, Floats]:
    counted = np.bincount(clusters.joined.labels + 1, clusters.joined.ordering.weights)
    sizes = np.zeros(len(listed), counted.dtype)
    sizes[listed.searchsorted(clusters.numbers)] = counted[1:]
    return sizes, sizes / counted.sum()


def _describe(later: Clusters, data: Any, listed: Integers, is_new: Flags) -> Any:
    """Describe the clusters that have a new number: by their columns, or else by some rows."""
    lines = dict.fromkeys(listed.tolist(), "")
    points = later.complete.ordering.given.points
    is_bare = not is_frame(data) or getattr(getattr(data, "origin", None), "is_matrix", False)
    if is_new.any() and is_bare and not (
        isinstance(points, np.ndarray) and points.shape[1] <= _DESCRIBED_COLUMNS
    ):  # fmt: skip
        summary = later.summary()
        rows = dict(zip(summary["label"].tolist(), summary["representative"].tolist(), strict=True))
        lines |= {each: f"rows like row {rows[each]}, from 0" for each in listed[is_new].tolist()}
    elif is_new.any():
        found = later.describe(None if is_bare else data)
        lines |= {each: found[each].line for each in listed[is_new].tolist()}
    return np.array([*lines.values()], str)
