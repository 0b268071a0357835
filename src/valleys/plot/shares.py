"""Each cluster's share of the rows, in the previous run and now."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from valleys.pipeline.clusters import Clusters
from valleys.pipeline.history import spell_change, telling_changes
from valleys.plot import style
from valleys.plot.colours import PALETTE
from valleys.plot.subject import check_subject

MOST_SHOWN, _LONGEST_NAME = 25, 34
_COLOURS = {"kept": style.MUTED, "new": PALETTE[3], "gone": PALETTE[4]}
_COLOURS |= {"split": PALETTE[1], "merged": PALETTE[7]}


def changes(result: Clusters, *, ax: Axes | None = None) -> Axes:
    """Draw what has changed since the previous run.

    A line leads from each cluster's share then to its share now. Clusters that are new, gone, split
    or merged come first, and then those whose shares moved most.

    Parameters
    ----------
    result : Clusters
        From ``cluster`` with ``previous``.
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> import numpy as np, valleys
    >>> X = np.random.default_rng(0).normal(np.repeat([[0], [20], [40]], 50, axis=0))
    >>> ax = valleys.plot.changes(valleys.cluster(X[50:], previous=valleys.cluster(X[:100])))
    >>> [text.get_text() for text in ax.texts]
    ['gone', 'new']
    """
    clusters = check_subject(result).clusters
    if clusters is None or (table := clusters.changes) is None:
        raise ValueError(
            "There are no changes to draw. They need a result that had a previous one."
        )
    shown = telling_changes(table, MOST_SHOWN)
    then, now, places = table["share_then"][shown], table["share_now"][shown], np.arange(len(shown))
    ax = style.prepare(ax, (6.4, 1.2 + 0.22 * len(shown)), "Share of the rows", "")
    colours = [_COLOURS[change] for change in table["change"][shown]]
    ax.hlines(places, then, now, colours, linewidth=1.4)
    ax.scatter(then, places, 22, "white", edgecolors=colours, zorder=3, clip_on=False)
    ax.scatter(now, places, 26, colours, zorder=4, clip_on=False)
    for place in np.flatnonzero(table["change"][shown] != "kept"):
        text = spell_change(table["change"][shown[place]], table["other"][shown[place]])
        end = max(then[place], now[place]), place
        look: dict[str, Any] = {**style.NOTE, "color": colours[place]}
        ax.annotate(text, end, (7, 0), textcoords="offset points", va="center", **look)

    names = table.get("name", table["description"])
    names = np.where(names == "", table["description"], names)
    by_label = dict(zip(table["label"].tolist(), names.tolist(), strict=True))
    titles = [style.caption(label, by_label, _LONGEST_NAME) for label in table["label"][shown]]
    ax.set_yticks(places, titles, **style.PLAIN)
    ax.set(xlim=(0, 1.2 * max([*then, *now, 0.01])), ylim=(len(shown) - 0.4, -0.6))
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.grid(axis="y", color=style.FAINT, linewidth=0.6)
    ax.set_axisbelow(True)
    some = f"The {len(shown)} of {len(table['label']):,} that changed most. "
    ax.set_title(
        some * (len(shown) < len(table["label"])) + "○ then, ● now", loc="right", **style.NOTE
    )
    return ax
