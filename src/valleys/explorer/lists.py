"""What the side panel lists beside the clusters: changes, groups and outliers."""

from typing import Any

from valleys.explain.describe import VECTOR_COLUMNS
from valleys.explorer.packing import pack_array
from valleys.explorer.rows import Rows
from valleys.extract import Clusters
from valleys.pipeline.history import spell_change, telling_changes
from valleys.pipeline.keys import spell_keys
from valleys.pipeline.ordering import FittedOrdering
from valleys.pipeline.outliers import outliers_of
from valleys.runtime.job import Job

MOST_OUTLIERS = 20


def page_changes(clusters: Clusters) -> list[dict[str, Any]] | None:
    """Return what happened to each cluster since the previous run, the most telling first."""
    if (changes := clusters.changes) is None:
        return None
    names = changes.get("name")
    return [
        {
            "label": int(changes["label"][at]),
            "name": "" if names is None else str(names[at]),
            "change": spell_change(str(changes["change"][at]), changes["other"][at]),
            "sizes": [float(changes[f"size_{when}"][at]) for when in ("then", "now")],
            "shares": [float(changes[f"share_{when}"][at]) for when in ("then", "now")],
        }
        for at in telling_changes(changes, len(changes["label"]))
    ]


def page_groups(ordering: FittedOrdering, rows: Rows) -> dict[str, Any] | None:
    """Return the groups' keys, and the position at which each starts."""
    if (groups := ordering.groups) is None:
        return None
    column = ordering.selection and ordering.selection.by
    keys = range(1, len(groups) + 1) if column in rows.hidden_names else spell_keys(groups.keys)
    return {
        "column": column or "Group",
        "keys": [*map(str, keys)],
        "arrays": {"starts": pack_array(groups.starts, "int32")},
    }


def page_outliers(ordering: FittedOrdering, rows: Rows) -> list[dict[str, Any]] | None:
    """Return the oddest rows and bursts, with their reasons unless those quote hidden cells."""
    try:
        with Job() as job:
            reasons = outliers_of(ordering, job).reasons(MOST_OUTLIERS)
    except ValueError:  # A saved matrix or a sparse graph has no points to score.
        return None
    is_hidden = ordering.selection and rows.hidden_names & {*ordering.selection.columns}
    # One coordinate of an embedding is no reason that anyone can read.
    is_vector = not ordering.axes and ordering.given.points.shape[1] >= VECTOR_COLUMNS
    return [
        {
            "positions": ordering.positions[[*reason.rows]].tolist(),
            "score": reason.score,
            "reason": "" if is_hidden or (is_vector and reason.columns) else reason.text,
            "columns": reason.columns,
        }
        for reason in reasons
        if reason.score > 0
    ]
