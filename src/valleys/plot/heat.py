"""Clusters against columns, as a heat map."""

import re
import textwrap
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap

from valleys.explain.traits.base import plain
from valleys.extraction.tree import look_up
from valleys.pipeline.clusters import Clusters
from valleys.plot import style
from valleys.plot.colours import PALETTE, row_colours
from valleys.plot.subject import check_subject
from valleys.space.checks import check_count
from valleys.tables.selection import spread

if TYPE_CHECKING:
    from valleys.explain.profiles import Profile

MOST_CLUSTERS, MOST_COLUMNS = 15, 10
ROW_HEIGHT, COLUMN_WIDTH, MARGINS = 0.27, 0.75, (1.5, 0.9)  # In inches.
# Blue and orange stay apart under colour blindness.
_COLOURS = LinearSegmentedColormap.from_list("shift", ["#4a90cc", "#f7f7f5", "#e58538"])
_LINE = 11  # Characters on a line of a column's title.


class HeatMap(NamedTuple):
    profiles: "list[Profile]"
    names: list[str]  # Of the clusters that are shown, and then of all rows.
    colours: list[str]
    note: str

    @property
    def height(self) -> float:
        return ROW_HEIGHT * len(self.names)


def profiles(
    clusters: Clusters,
    frame: Any = None,
    *,
    ax: Axes | None = None,
    max_clusters: int = MOST_CLUSTERS,
    max_columns: int = MOST_COLUMNS,
) -> Axes:
    """Draw the clusters against the columns in which they differ most.

    A cell holds a median in the column's own unit, or the share that has a category. It is blue
    where that is lower than among all rows, and orange where it is higher.

    Parameters
    ----------
    clusters : Clusters
    frame : data frame, dict of columns or array, optional
        The rows that were clustered, in their order, with any columns. By default the clustered.
    ax : Axes, optional
        By default, those of a new figure.
    max_clusters, max_columns : int
        The largest clusters are shown, and the most telling columns.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import valleys
    >>> birds = {"wing_mm": [61, 62, 63, 90, 91, 92], "nest": ["hedge"] * 3 + ["cliff"] * 3}
    >>> ax = valleys.plot.profiles(valleys.cluster(birds, 2, eps=5), birds)
    >>> [label.get_text() for label in ax.get_xticklabels()]
    ['wing (mm)', 'nest: hedge']
    """
    most = check_count("max_clusters", max_clusters), check_count("max_columns", max_columns)
    found = check_subject(clusters).clusters
    if found is None:
        raise ValueError("profiles needs clusters. Get them from valleys.extract.auto(ordering).")
    if not (heat_map := make_heat_map(found, frame, *most)).profiles:
        raise ValueError("profiles needs a cluster, and a column of numbers or categories.")
    return draw_heat_map(ax, heat_map)


def make_heat_map(
    clusters: Clusters, frame: Any, most: int = MOST_CLUSTERS, columns: int = MOST_COLUMNS
) -> HeatMap:
    """Take clusters of the points alone, and a frame that has the other rows too."""
    from valleys.explain.describe import given_table  # Only tables need Arrow.
    from valleys.explain.profiles import find_profiles

    ordering, labels = clusters.ordering, clusters.joined.labels
    sizes = np.bincount(labels + 1, ordering.weights, clusters.n_clusters + 1)
    shown = np.sort(np.argsort(-sizes[1:], kind="stable")[:most])
    if not len(shown):
        return HeatMap([], [], [], "")
    places = np.full(clusters.n_clusters, -1)
    places[shown] = range(len(shown))
    groups, weights = look_up(places, labels), ordering.weights
    if frame is None:
        frame = given_table(ordering.given, ordering.selection)
    else:
        groups = spread(groups, ordering.kept, -1)
        weights = spread(np.ones(len(labels)) if weights is None else weights, ordering.kept, 0)
    names = [
        f"{number} {plain(clusters.names.get(number, ''), 24)}".strip() + f" ({size:,.0f} rows)"
        for number, size in zip(clusters.numbers[shown].tolist(), sizes[1:][shown], strict=True)
    ]
    colours = row_colours(clusters)[[np.argmax(labels == label) for label in shown]]
    note = "Medians and shares: blue is below all rows, orange above"
    if len(shown) < clusters.n_clusters:
        note += f". The {len(shown)} largest of {clusters.n_clusters:,} clusters"
    found = find_profiles(frame, groups, weights, columns)
    return HeatMap(found, [*names, "All rows"], [PALETTE[each] for each in colours], note)


def draw_heat_map(ax: Axes | None, heat_map: HeatMap) -> Axes:
    found, names, colours, note = heat_map
    width = max(COLUMN_WIDTH * len(found) + MARGINS[0], 5)
    ax = style.prepare(ax, (width, heat_map.height + MARGINS[1]), "", "")
    shifts = np.array([[*each.shifts, np.nan] for each in found]).T
    edges = (np.arange(count + 1) - 0.5 for count in (len(found), len(names)))
    ax.pcolormesh(*edges, shifts, cmap=_COLOURS, vmin=-1, vmax=1, edgecolor="white", linewidth=1)
    for column, profile in enumerate(found):
        for row, cell in enumerate(profile.cells):
            ink = style.INK if row < len(colours) else style.MUTED
            ax.text(column, row, cell, ha="center", va="center", size=8, color=ink, **style.PLAIN)
    ax.set_xticks(range(len(found)), [_wrap(each.title) for each in found], **style.PLAIN)
    ax.set_yticks(range(len(names)), names, **style.PLAIN)
    ax.tick_params(length=0, labelcolor=style.INK)
    ax.tick_params(axis="y", length=6, width=6)  # Each tick is a swatch of its cluster's colour.
    for tick, colour in zip(ax.yaxis.get_major_ticks(), [*colours, "none"], strict=True):
        tick.tick1line.set_markeredgecolor(colour)
    ax.spines[:].set_visible(False)
    ax.set_ylim(len(names) - 0.5, -0.5)
    style.add_note(ax, note)
    return ax


def _wrap(title: str) -> str:
    """Break a title at its spaces, and else after an underscore or a dot."""
    words = re.sub(r"(?<=[_.])(?=[^\W\d])", "\0 ", title) if len(title) > _LINE else title
    lines = textwrap.wrap(words, _LINE + 1, max_lines=4, placeholder="…")
    return "\n".join(lines).replace("\0 ", "").replace("\0", "").replace("\n: ", ":\n")
