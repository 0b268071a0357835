"""The look that all figures share. It is set on each axes, and never in matplotlib's settings."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.patheffects import withStroke
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from valleys.plot.profile import Scale, number_text

INK = "#1d2430"
MUTED = "#5f6977"
FAINT = "#e6e9ed"

# Users' text is never read as mathematics, whatever dollar signs it holds.
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}
NOTE: dict[str, Any] = {"fontsize": 8, "color": MUTED, **PLAIN}
# Words that stand on top of the data.
TAG: dict[str, Any] = {
    "fontsize": 7,
    "color": INK,
    "path_effects": [withStroke(linewidth=2.2, foreground="white")],
    "in_layout": False,
    "zorder": 6,
    **PLAIN,
}


def badge(edge: str = "none") -> dict[str, Any]:
    """Return the settings for a word on a small card, which can be read on any colour."""
    card = {"boxstyle": "round,pad=0.2", "fc": "white", "ec": edge, "lw": 0.7, "alpha": 0.9}
    return {**TAG, "path_effects": [], "bbox": card}


def caption(label: int, names: Mapping[int, str], longest: int = 24) -> str:
    """A cluster's number, and its name if the user gave one."""
    name = " ".join(names.get(label, "").split())
    return f"{label} {name if len(name) <= longest else name[: longest - 1] + '…'}".strip()


def new_figure(size: tuple[float, float]) -> Figure:
    import matplotlib.pyplot as plt  # It picks a backend, which callers with their own axes skip.

    layout = ConstrainedLayoutEngine(h_pad=0.07, w_pad=0.07)
    return plt.figure(figsize=size, dpi=150, layout=layout)


def prepare(ax: Axes | None, size: tuple[float, float], across: str, up: str) -> Axes:
    """Style and label the axes, in a new figure of this size if there are none."""
    ax = new_figure(size).add_subplot() if ax is None else ax
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set(color=MUTED, linewidth=0.6)
    ax.tick_params(which="both", colors=MUTED, labelsize=8, width=0.6)
    ax.tick_params(length=3)
    ax.set_xlabel(across, fontsize=9, color=INK, **PLAIN)
    ax.set_ylabel(up, fontsize=9, color=INK, **PLAIN)
    return ax


def set_heights(ax: Axes, scale: Scale) -> None:
    """Make the vertical axis one of heights."""
    ax.set_yscale("log" if scale.log else "linear")
    ax.set_ylim(scale.low, scale.high)
    decades = np.log10(scale.high) - np.log10(scale.low) if scale.log else 0
    if decades > 1:
        ax.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if decades < 2.5 else (1,)))
    else:
        ax.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    ax.yaxis.set_major_formatter(FuncFormatter(lambda value, _: number_text(value, 9)))
    ax.yaxis.set_minor_formatter(NullFormatter())
    ax.tick_params(axis="y", which="minor", left=False)
    ax.grid(axis="y", color=FAINT, linewidth=0.6)
    ax.set_axisbelow(True)


def add_note(ax: Axes, text: str) -> None:
    """Say above the top right corner what the picture leaves out."""
    ax.annotate(
        text,
        (1, 1),
        (0, 3),
        xycoords="axes fraction",
        textcoords="offset points",
        ha="right",
        **NOTE,
    )
