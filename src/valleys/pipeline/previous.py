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
from valleys.pipeline.methods import METHODS
from valleys.pipeline.points import Prepared, prepare_like, without_units
from valleys.pipeline.settings import Settings
from valleys.runtime.arrays import Flags, Integers
from valleys.runtime.job import Job
from valleys.space.metric import main_name
from valleys.space.space import Space
from valleys.tables.selection import has_few_columns, is_frame
from valleys.tables.wording import Message, Option
from valleys.tracking.carrying import Reference, as_reference, carry, sample_rows
from valleys.tracking.matching import Events

_FREE = ("sample_weight", "approximate", "fill_noise")  # These may differ from run to run.


def inherit(
    previous: Any, data: Any, asked: Settings, n_jobs: int
) -> tuple[Clusters, Settings, Prepared]:
    """Return the earlier result, the later one's settings, and its points for a fresh fit."""
    earlier = getattr(previous, "clusters_", previous)
    if not isinstance(earlier, Clusters):
        raise TypeError(
            f"previous takes Clusters, as from cluster or load, not {type(previous).__name__}."
        )
    if earlier.ordering.groups or asked.by is not None:
        raise ValueError(Message("{previous} cannot be combined with {by}, then or now."))
    if earlier.ordering.levels is not None:
        raise ValueError(Message("{previous} cannot follow subspace clusters."))
    earlier = earlier.complete
    space = earlier.ordering.given_space("previous", needs_points=True)
    _refuse_changes(earlier, asked)
    free = {name: value for name, value in asked.given().items() if name in _FREE}
    fresh = replace(_for_fresh_fit(earlier), **free)
    settings = replace(earlier.settings, known=None, **free)
    return earlier, settings, prepare_like(space, earlier.selection, data, fresh, n_jobs)


def _refuse_changes(earlier: Clusters, asked: Settings) -> None:
    """A setting may be given again, in any spelling, so that one command serves every month."""
    ordering, selection = earlier.ordering, earlier.selection
    metric = ordering.given.metric

    def spread(settings: Settings) -> dict[str, Any]:
        settings = without_units(settings, metric.name, selection)
        given = settings.given() | settings.arguments()
        return {name: given[name] for name in given.keys() - {"parameters", *_FREE}}

    chosen: dict[str, Any] = {"metric": metric.function or metric.name, "method": earlier.method}
    if selection:
        chosen |= {"columns": selection.columns, "scale": selection.scaling.name}
    spellings = [chosen, spread(earlier.settings), spread(ordering.settled()), earlier.parameters]
    for name, value in spread(asked).items():
        used = [each[name] for each in spellings if name in each]
        if not any(_is_same(name, value, each) for each in used):
            had = Option(name, used[0]) if used else Message("no {}", Option(name))
            raise ValueError(
                Message(
                    "The previous result has {}, so its clusters cannot be compared with those "
                    "under {}. Leave that out, or start anew.",
                    had,
                    Option(name, value),
                )
            )


def _is_same(name: str, value: Any, used: Any) -> bool:
    if name == "metric" and isinstance(value, str):
        return main_name(value.lower()) == used
    if name == "columns":
        return {*value} == {*used}
    if isinstance(value, Mapping):
        return value.keys() <= used.keys() and all(
            _is_same("", value[key], used[key]) for key in value
        )
    return value is used or np.array_equal(np.array(value, object), np.array(used, object))


def _for_fresh_fit(earlier: Clusters) -> Settings:
    """Spell out what the earlier fit chose, but for what cannot hold for other rows."""
    ordering, asked = earlier.ordering, earlier.settings
    held = ordering.settled().given("points") | asked.given("ordering")
    if earlier.method in METHODS and earlier.method != "ranges":
        held |= asked.given("extraction")
    if held.pop("n_clusters", None) and earlier.method == "threshold":
        held["eps"] = earlier.parameters["eps"]
    is_default = not exceeds_default(ordering.min_samples, ordering.points, ordering.weights)
    if earlier.method == "auto" and is_default:
        held["min_samples"] = None
    held |= {"layout": ordering.layout is not None, "known": None}
    return Settings(**held)


def carry_over(earlier: Clusters, fresh: Clusters, space: Space, data: Any, job: Job) -> Clusters:
    """Relabel a fresh fit of later rows. ``space`` has its points, and ``data`` its rows."""
    history, own, numbers = earlier.history, fresh.clustering, earlier.number_of_label
    placed = earlier.layout.place(space.points, job.threads)[0] if earlier.layout else space.points
    predicted = earlier.clustering.predict(placed, job.threads)
    with Job(job.threads, job.progress) as job:
        if history:
            reference = Reference(history.points, history.weights, history.labels)
            numbers = history.numbers_after(numbers)
        else:
            given = earlier.ordering.given_space("previous")
            reference = as_reference(given, sample_rows(given, job), earlier.clustering.labels)
        labels, events, reference = carry(
            reference,
            earlier.clustering.n_clusters,
            len(numbers),
            space,
            predicted,
            own.labels,
            job,
        )
    first = earlier.next_number
    numbers = np.append(numbers, first + np.arange(len(events.parents)))

    # The labels that have rows come first, and then those that live on without any.
    is_present = np.bincount(labels + 1, minlength=events.count + 1)[1:] > 0
    is_alive = events.renamed(np.arange(events.count)) == np.arange(events.count)
    is_alive[events.first_new :] &= is_present[events.first_new :]
    ranked = np.append(np.flatnonzero(is_present), np.flatnonzero(is_alive & ~is_present))
    places = np.full(events.count, -1)
    places[ranked] = np.arange(len(ranked))
    later = Clusters(
        clustering=from_labels(own.ordering, look_up(places, labels), own.method, own.parameters),
        number_of_label=numbers[is_present],
        names=_names(earlier.names, numbers, events, numbers[ranked]),
        next_number=first + len(events.parents),
    )
    changes = _changes(earlier, numbers, events, is_alive)
    changes["description"] = _describe(later, data, changes["label"], changes["label"] >= first)
    held = reference._replace(labels=look_up(places, reference.labels))._asdict()
    return replace(later, history=History(**held, numbers=numbers[ranked], changes=changes))


def _names(
    names: Mapping[int, str], numbers: Integers, events: Events, alive: Integers
) -> dict[int, str]:
    """A cluster that has no name takes that of one that was merged into it."""
    pairs = [(int(numbers[label]), int(numbers[into])) for label, into in events.merged.items()]
    found = {into: names[number] for number, into in pairs if number in names} | dict(names)
    return {number: found[number] for number in sorted(found.keys() & {*alive.tolist()})}


def _changes(
    earlier: Clusters, numbers: Integers, events: Events, is_alive: Flags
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
    counted = np.bincount(earlier.joined.labels + 1, earlier.ordering.weights)
    sizes = np.zeros(len(listed), counted.dtype)
    sizes[listed.searchsorted(earlier.numbers)] = counted[1:]
    return {
        "label": listed,
        "name": np.array([earlier.names.get(number, "") for number in listed.tolist()], str),
        "change": np.array([told[number][0] for number in listed.tolist()], str),
        "other": np.array([told[number][1] for number in listed.tolist()], np.intp),
        "size_then": sizes,
        "share_then": sizes / counted.sum(),
    }


def _describe(later: Clusters, data: Any, listed: Integers, is_new: Flags) -> Any:
    """Describe the clusters that have a new number: by their columns, or else by some rows."""
    lines = dict.fromkeys(listed.tolist(), "")
    points = later.complete.ordering.given.points
    is_bare = not is_frame(data) or getattr(getattr(data, "origin", None), "is_matrix", False)
    if is_new.any() and is_bare and not has_few_columns(points):
        summary = later.summary()
        rows = dict(zip(summary["label"].tolist(), summary["representative"].tolist(), strict=True))
        lines |= {each: f"rows like row {rows[each]}, from 0" for each in listed[is_new].tolist()}
    elif is_new.any():
        found = later.describe(None if is_bare else data)
        lines |= {each: found[each].line for each in listed[is_new].tolist()}
    return np.array([*lines.values()], str)
