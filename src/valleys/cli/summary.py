"""What the command tells of a run: facts for --json, and the same facts as text."""

import json
import shutil
from collections import Counter
from collections.abc import Mapping
from math import isfinite
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import numpy as np

from valleys.cli import streams
from valleys.cli.frame import printable
from valleys.cli.listing import Listing, change_paragraphs, records
from valleys.cli.options import for_command
from valleys.files.write import new_names
from valleys.pipeline.auto import layer_counts
from valleys.pipeline.clusters import Clusters
from valleys.pipeline.groups import Groups
from valleys.runtime.arrays import Floats, Integers
from valleys.tables.selection import Selection
from valleys.tables.table import Table
from valleys.tables.wording import counted, listing

if TYPE_CHECKING:
    from valleys.explain.outlines.value import Outlines


class Summary:
    """Facts by name and lines of text, starting with the table's rows and columns."""

    def __init__(self, table: Table, chosen: Selection) -> None:
        self.table, self.selection = table, chosen
        self.rows = np.flatnonzero(chosen.kept)
        columns = list(chosen.columns)
        missing = len(table) - len(self.rows)
        self.facts: dict[str, Any] = {
            "n_rows": len(table),
            "n_points": len(self.rows),
            "n_missing": missing,
            "columns": columns,
            "scaling": chosen.scaling.name,
            "treatments": chosen.treatments,
            "metric": chosen.metric,
            "weight": chosen.weight,
            "time": chosen.time,
            "left_out": chosen.left_out,
            "notes": list(map(for_command, chosen.notes)),
        }
        self.lines: list[str] = []
        self.details: list[str] = []
        self._count_rows(missing)
        self.say("Columns", listing(columns, 12) or "not saved")
        if chosen.weight:
            self.say("Weight", chosen.weight)
        if chosen.time:
            self.say("Time", chosen.time + ", in seconds" * chosen.is_dated)
        rule = "chosen" if chosen.group_scale == "auto" else chosen.group_scale
        by_group = rule != "none" and f"{rule} within each group"
        self.say("Scaling", by_group or _SCALINGS[chosen.scaling.name])
        for line in chosen.treatment_lines():
            self.say("", line)
        self.say("Metric", _METRICS.get(chosen.metric, chosen.metric))

    def _count_rows(self, unlabelled: int, placed: int = 0) -> None:
        parts = [f"{placed:,} placed by the columns that they have"] * bool(placed)
        parts += [f"{unlabelled:,} left unlabelled for a missing value"] * bool(unlabelled)
        among = ", of which " * bool(parts) + " and ".join(parts)
        self.lines[:1] = [f"{'Rows':<11}{len(self.table):,}{among}"]

    def say(self, topic: str, text: str) -> None:
        self.lines.append(printable(f"{topic:<11}{text}"))

    def add_run(self, clusters: Clusters) -> None:
        ordering = clusters.complete.ordering
        parameters = clusters.clustering.shown_parameters
        self.facts |= {
            "algorithm": ordering.algorithm,
            "min_samples": ordering.min_samples,
            "max_eps": ordering.max_eps,
            "metric_params": dict(ordering.metric.params),
            "recall": ordering.recall,
            "layout": ordering.layout is not None,
            "method": clusters.method,
            "parameters": parameters,
        }
        used: dict[str, Any] = {"min_samples": ordering.min_samples, "max_eps": ordering.max_eps}
        used |= {
            name: _spell_box(each) if name == "box" else each
            for name, each in ordering.metric.params.items()
            if name != "has_gaps"
        }
        used = used if ordering.levels is None else {}
        if ordering.groups:
            used["min_samples"] = self._add_groups(ordering.groups, self.selection.by)
        if clusters.classes is not None:
            self._add_classes(clusters.classes, self.selection.known)
        if ordering.layout is not None:
            self.say(
                "Layout",
                f"{ordering.layout.positions.shape[1]} columns, so heights and extents are the "
                "layout's (--layout no turns it off)",
            )
        if clusters.method == ordering.algorithm:  # A subspace algorithm is its own method.
            self.say("Algorithm", spell_call(clusters.method, parameters))
        else:
            self.say("Algorithm", spell_call(ordering.algorithm, used))
            self.say("Method", spell_call(clusters.method, parameters))
        if ordering.recall is not None:
            self.say("Search", f"approximate, with a recall of about {ordering.recall:.3f}")

    def _add_groups(self, groups: Groups, column: str | None) -> str:
        """Tell of the groups, and return the range of their ``min_samples``."""
        fits, n_loose = groups.fitted.values(), int(np.count_nonzero(groups.of_points < 0))
        self.facts |= {"by": column, "n_groups": len(groups), "n_ungrouped": n_loose}
        self.facts["group_scaling"] = self.selection.group_scale
        told = [f"{len(groups):,}" + f" by {column}" * bool(column) + ", each clustered alone"]
        if n_scaled := sum(fit.scaling is not None for fit in fits):
            told.append(f"{n_scaled:,} scaled")
        if n_laid_out := sum(fit.layout is not None for fit in fits):
            told.append(f"{n_laid_out:,} laid out")
        if n_small := len(groups) - len(fits):
            told.append(f"{n_small:,} too small for a cluster")
        if n_loose:
            told.append(f"{counted(n_loose, 'row')} of none left as noise")
        self.say("Groups", "; ".join(told))
        counts = sorted({fit.min_samples for fit in fits})
        return " to ".join(map(str, counts[:1] + counts[1:][-1:])) or "too many"

    def _add_classes(self, classes: Integers, column: str | None) -> None:
        rows, count = int(np.count_nonzero(classes >= 0)), int(classes.max()) + 1
        self.facts |= {"known": column, "n_known": rows, "n_classes": count}
        kinds = "1 class" if count == 1 else f"{count:,} classes"
        self.say("Known", f"{counted(rows, 'row')} of {kinds}" + f", in {column}" * bool(column))

    def add_labels(self, labels: Integers) -> None:
        """Take a label for each point, or for each row of the table."""
        if len(labels) > len(self.rows):
            labels = labels[self.selection.kept | (labels >= 0)]
        if placed := len(labels) - len(self.rows):
            self._count_rows(self.facts["n_missing"] - placed, placed)
        sizes = np.bincount(labels + 1)
        count, noise = int(np.count_nonzero(sizes[1:])), int(sizes[0])
        self.facts |= {"n_clusters": count, "n_noise": noise}
        share = f"{counted(noise, 'row')} of noise ({noise / len(labels):.0%})"
        self.say("Result", f"{counted(count, 'cluster')}, {share}")

    def add_clusters(
        self, clusters: Clusters, as_json: bool, stability: Floats | None = None
    ) -> None:
        own = clusters.clustering
        layers = [clusters.n_clusters] if clusters.is_adjusted else layer_counts(own)
        self.facts["layers"], changes = layers, clusters.changes
        if changes is not None:
            self.facts["changes"], kinds = records(changes), Counter(changes["change"].tolist())
            self.say(
                "Changes", ", ".join(f"{count:,} {kind}" for kind, count in kinds.most_common())
            )
        if len(layers) > 1:
            least = clusters.parameters.get("min_cluster_size")
            also = f" --min-cluster-size {least:g}" if least else ""
            counts = ", ".join(map(str, layers))
            self.say("Layers", f"{counts} clusters; pick one with --n-clusters N{also}")
        found = Listing(self.table, self.selection, clusters, stability)
        if as_json:
            self.facts |= {"clusters": found.records(), "tree": records(clusters.tree.table())}
            return
        from valleys.plot.terminal import sketch

        width = min(shutil.get_terminal_size().columns, 100) - 1
        self.details.append(sketch(clusters.complete, width=width, colour=True))
        self.details += map(printable, found.paragraphs(max(width, 40)))
        if changes is not None:
            self.details += map(printable, change_paragraphs(changes, max(width, 40)))

    def add_outlines(self, outlines: "Outlines", path: Path) -> None:
        area, unit = float(outlines.area.sum()), outlines.unit
        self.facts |= {"outlines": str(path), "area_unit": f"{unit}2" if unit else None}
        for record, row in zip(
            self.facts.get("clusters", ()), records(outlines.table()), strict=False
        ):
            record |= {"area": row["area"], "density": row["density"]}
        area, unit = (area / 1e6, "km") if unit == "m" and area >= 1e5 else (area, unit)
        size = f"{float(f'{area:.3g}'):,.12g}" + f" {unit}²" * bool(unit)
        self.say("Outlines", f"{path}, with {counted(len(outlines), 'polygon')} of {size} in all")

    def print(self, options: Mapping[str, Any], results: Mapping[str, Any], held: str = "") -> None:
        """Print to standard output, or to standard error if the rows went there."""
        output, added = options["output"], new_names(self.table, list(results))
        aside = output == streams.DASH
        if options["as_json"]:
            facts = self.facts | {"output": output and str(output), "added_columns": added}
            click.echo(json.dumps(_json_value(facts), indent=2), err=aside)
            return
        for note in self.facts["notes"]:
            self.say("Note", note)
        if output and not aside:
            self.say("Wrote", f"{output}, adding {', '.join(added)}")
        if options.get("save"):
            held = held or ("no points or cells" if options["scheduler"] else "a copy of the table")
            self.say("Saved", f"{options['save']}, with {held}")
        if options.get("plot"):
            self.say("Drew", str(options["plot"]))
        text = "\n\n".join(["\n".join(self.lines), *self.details])
        if not output:
            text += "\n\nTo get every row with its result, add -o FILE."
        streams.echo(text, err=aside)


_METRICS = {"earth": "earth, in metres", "sky": "sky, in degrees"}
_SCALINGS = {
    "none": "none",
    "mad": "by each column's median absolute deviation (--scale none turns it off)",
    "adaptive": "adaptive, so distances are not in the columns' units (--scale none turns it off)",
    "robust": "robust, so distances are in standard deviations (--scale none turns it off)",
    "standard": "standard, so distances are in standard deviations",
    "range": "range, so each column runs from 0 to 1",
}


def _spell_box(sides: Any) -> str:
    return ",".join(
        "none" if not side or side == np.inf else f"{side:g}" for side in np.ravel(sides)
    )


def spell_call(name: str, parameters: Mapping[str, Any]) -> str:
    settings = (
        f"{key}={value:g}" if isinstance(value, float) else f"{key}={value!s}"
        for key, value in parameters.items()
        if np.isscalar(value) and value != np.inf
    )
    return ", ".join([name, *settings])


def _json_value(value: Any) -> Any:
    """Return the value in Python's own types, with None for infinity and NaN, which JSON lacks."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, float):
        return value if isfinite(value) else None
    if isinstance(value, list | tuple):
        return [_json_value(each) for each in value]
    if isinstance(value, dict):
        return {key: _json_value(each) for key, each in value.items()}
    return value
