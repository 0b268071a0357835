"""From FILE and the options to outlier scores."""

import shutil
import textwrap
from collections.abc import Mapping
from functools import partial
from inspect import signature
from pathlib import Path
from typing import Any

import numpy as np

from valleys import outliers
from valleys.auto.min_samples import default_min_samples
from valleys.cli import pictures, streams, tables
from valleys.cli.clustering import announce_a_long_wait, ordering_of, selection_of
from valleys.cli.frame import printable
from valleys.cli.listing import SHOWN, identify, records, side_by_side
from valleys.cli.summary import Summary, spell_call
from valleys.extraction import table as printed
from valleys.files.saved import save
from valleys.ordering.optics import optics
from valleys.pipeline.outliers import Outliers, fit_outliers, outliers_of
from valleys.pipeline.points import prepare
from valleys.pipeline.steps import refuse_unused, run_algorithm
from valleys.runtime.arrays import Floats
from valleys.runtime.job import Job
from valleys.scores.ranking import highest_rows
from valleys.tables.selection import Selection
from valleys.tables.table import Table


def find_outliers(file: Path, options: Mapping[str, Any]) -> None:
    """Run the default score. It searches a sample, so ``--approximate`` has nothing to give up."""
    table, saved = tables.open_source(file, options)
    settings = tables.read_settings(table, options)
    for name in settings.arguments().keys() - {"approximate"}:
        raise ValueError(f"{name} has no effect on the default score. Give --method too.")
    job = Job(options["n_jobs"], streams.shows_progress())
    if saved is None:
        check = partial(tables.check_selection, table, options=options)
        odd = fit_outliers(table, settings, job, check)
    else:
        tables.refuse_refit(settings.given("points"))
        odd = outliers_of(ordering_of(saved), job, table)
    if options["save"]:
        save(odd, options["save"])
    if options["plot"]:
        pictures.write_plot(odd, options["plot"], "outliers", names=np.arange(len(table)) + 1)
    report_outliers(table, odd, options)


def report_outliers(table: Table, odd: Outliers, options: Mapping[str, Any]) -> None:
    """Write the default's scores, and list the reasons with rows that count from 1."""
    scores, reasons = odd.scores[odd.selection.kept], odd.reasons(options.get("top", SHOWN))
    results, summary = {"outlier_score": scores}, Summary(table, odd.selection)
    tables.write_output(options["output"], table, odd.selection, results)
    _add_scores(summary, "auto", {}, scores)
    found = [each | {"rows": [row + 1 for row in each["rows"]]} for each in reasons.to_json()]
    summary.facts["reasons"] = found
    for record in summary.facts["highest"]:
        record["reason"] = next(
            (one["text"] for one in found if record["row"] in one["rows"]), None
        )

    first = summary.rows.searchsorted([each.rows[0] for each in reasons])
    has_columns = any(each.columns for each in reasons)  # Then the reasons give the values.
    named = identify(table, odd.selection, first, "row", with_values=not has_columns)
    parts = range(0, len(first), printed.SHOWN)  # A longer table would leave rows out.
    for part in (slice(start, start + printed.SHOWN) for start in parts):
        cells = {name: column[part] for name, column in named.items()}
        listed = side_by_side({"score": scores[first[part]].round(1)}, cells)
        summary.details.append(_beside(repr(listed), [each.text for each in reasons[part]]))
    summary.print(options, results, "the scores and some of the rows")


def _beside(table: str, reasons: list[str]) -> str:
    """Add a last column of text, which wraps within its own width."""
    lines, width = table.split("\n"), min(shutil.get_terminal_size().columns, 120) - 1
    indent = " " * (len(lines[0]) + 2)
    wrapped = (
        textwrap.fill(
            text, max(width, len(indent) + 40), initial_indent=f"{line}  ", subsequent_indent=indent
        )
        for line, text in zip(lines, ["reason", *reasons], strict=True)
    )
    return printable("\n".join(wrapped))


def score_by_name(file: Path, method: str, options: Mapping[str, Any]) -> None:
    """Run LOF, OPTICS-OF or GLOSH."""
    for name in tables.given(options, ["save", "plot"]):
        raise ValueError(f"--{name} needs the default score. Leave out --method {method}.")
    table, selection, scores, used = _score_file(file, method, options)
    results, summary = {method.replace("-", "_"): scores}, Summary(table, selection)
    tables.write_output(options["output"], table, selection, results)
    _add_scores(summary, method, used, scores)
    highest = highest_rows(scores, options["top"])
    listed = side_by_side({"score": scores[highest]}, identify(table, selection, highest, "row"))
    summary.details.append(printable(repr(listed)))
    summary.print(options, results)


def _add_scores(summary: Summary, method: str, used: dict[str, Any], scores: Floats) -> None:
    highest = highest_rows(scores, SHOWN)
    top = {"row": summary.rows[highest] + 1, "score": scores[highest]}
    summary.facts |= {"method": method, "parameters": used, "highest": records(top)}
    summary.say("Method", spell_call(method, used))
    summary.say("Result", f"scores from {scores.min():.3g} to {scores.max():.3g}")


def _score_file(
    file: Path, method: str, options: Mapping[str, Any]
) -> tuple[Table, Selection, Floats, dict[str, Any]]:
    """Return the table, its points, a score for each, and the parameters that were used."""
    table, saved = tables.open_source(file, options)
    settings = tables.read_settings(table, options)
    job, used = Job(options["n_jobs"], streams.shows_progress()), settings.arguments()
    if saved is None:
        prepared = prepare(table, settings, job.threads)
        space, selection, used = (
            prepared.space,
            selection_of(prepared),
            prepared.settings.arguments(),
        )
    else:
        tables.refuse_refit(settings.given("points"))
        ordering = ordering_of(saved)
        selection = selection_of(ordering)
        if method == "glosh" and not used:
            return table, selection, outliers.glosh(ordering), {"min_samples": ordering.min_samples}
        space = ordering.given_space(method, needs_points=True)
    tables.check_selection(table, selection, options)

    function = optics if method == "glosh" else getattr(outliers, method.replace("-", "_"))
    refuse_unused(used, method, function)
    size = "n_neighbors" if method == "lof" else "min_samples"
    if size not in used and method == "glosh":
        used[size] = default_min_samples(space.points, space.weights)
    elif size not in used:
        used[size] = max(1, min(signature(function).parameters[size].default, len(space) - 1))
    announce_a_long_wait(space, settings.approximate, job)
    result = run_algorithm(function, space, used, job)
    return table, selection, outliers.glosh(result) if method == "glosh" else result, used
