"""The reachability plot, and the level plot of the subspace methods."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from valleys.ordering.value import Ordering
from valleys.pipeline.clusters import Clusters
from valleys.plot import profile, style
from valleys.plot.colours import NOISE, PALETTE
from valleys.plot.profile import NAMED_WIDTH, Bars, Scale
from valleys.plot.subject import Subject, check_subject
from valleys.runtime.arrays import Flags, Floats, Integers

MOST_BARS = 2000  # One for each pixel of a full-width figure at 300 dots to the inch.
STUB = 0.015  # The share of the axis that even a bar of height zero gets, so that its colour shows.


def reachability(
    result: Clusters | Ordering, *, ax: Axes | None = None, log: bool | None = None
) -> Axes:
    """Draw the reachability plot, in which each valley is a cluster.

    Bars have their cluster's colour, and noise is grey. A triangle marks an infinite bar. Brackets
    show how clusters nest, and a dashed line shows the threshold. Where there are more rows than
    pixels, each bar is the highest of its rows; zooming in brings back the detail.

    Parameters
    ----------
    result : Clusters or Ordering
    ax : Axes, optional
        By default, those of a new figure.
    log : bool, optional
        Whether heights are on a logarithmic axis. By default they are if the peaks would otherwise
        flatten the valleys.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import valleys
    >>> ordering = valleys.optics([[52.5, 13.4], [52.6, 13.4], [48.1, 11.6]], 2, metric="earth")
    >>> ax = valleys.plot.reachability(valleys.extract.threshold(ordering, eps=20_000))
    >>> ax.get_ylabel()
    'Reachability (m)'
    """
    return draw_bars(ax, check_subject(result), log)


def levels(result: Clusters | Ordering, *, ax: Axes | None = None) -> Axes:
    """Draw the level plot of HiSC, HiCO or DiSH.

    A bar reaches the dimension of the subspace in which its row was found, and rises above that
    with the distance within the subspace. Lines are thus valleys within those of planes.

    Parameters
    ----------
    result : Clusters or Ordering
        From ``hisc``, ``hico`` or ``dish``.
    ax : Axes, optional
        By default, those of a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import numpy as np, valleys
    >>> points = np.random.default_rng(0).random((200, 2))
    >>> points[:100, 0] = 0.5
    >>> valleys.plot.levels(valleys.hisc(points)).get_ylabel()
    'Subspace dimension'
    """
    subject = check_subject(result)
    if subject.ordering.levels is None:
        raise ValueError("Only hisc, hico and dish give levels. Otherwise use plot.reachability.")
    return draw_bars(ax, subject)


def draw_bars(ax: Axes | None, subject: Subject, log: bool | None = None) -> Axes:
    ordering, clusters, colours = subject
    heights, colours = profile.bar_heights(ordering), colours[ordering.order]
    scale = profile.choose_scale(ordering, subject.eps, log)
    ax = style.prepare(ax, (7.5, 2.8), "Position in the order", profile.height_label(ordering))
    style.set_heights(ax, scale)
    ax.spines["left"].set_position(("outward", 6))  # It would hide the first bar.
    if ordering.levels is not None:
        ax.yaxis.set_major_locator(MaxNLocator(integer=True))
    ax.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))

    _add_bars(ax, heights, colours, scale)
    if clusters is not None:
        # Coarse bars overlook the single rows of other clusters that interrupt a run.
        _add_numbers(ax, clusters, profile.thin(heights, colours, 0, len(heights), 300))
        _add_brackets(ax, clusters, scale)
    if subject.eps is not None:
        _add_threshold(ax, subject.eps, ordering.metric.unit, scale)
    return ax


def _add_bars(ax: Axes, heights: Floats, colours: Integers, scale: Scale) -> None:
    """Add one shape for each colour, and shape them again whenever the view moves."""
    # The outline keeps a peak visible that is narrower than a pixel.
    shapes = [PathPatch(Path(np.empty((0, 2))), color=ink, linewidth=0.3) for ink in PALETTE]
    for shape in shapes:
        ax.add_artist(shape)
    (triangles,) = ax.plot(
        [], [], "^", color=style.INK, markersize=4, markeredgewidth=0, clip_on=False, zorder=5
    )
    triangles.set(transform=ax.get_xaxis_transform(), label="Infinite", in_layout=False)

    def reshape(_: Axes) -> None:
        left, right = sorted(ax.get_xlim())
        start = int(np.clip(left, 0, len(heights) - 1))
        stop = int(np.clip(np.ceil(right), start + 1, len(heights)))
        bars = profile.thin(heights, colours, start, stop, MOST_BARS)
        for colour, shape in enumerate(shapes):
            tops, drawn = bars.floors, bars.colours == colour
            if colour == NOISE:
                tops, drawn = bars.peaks, drawn | (bars.peaks > bars.floors)
            tops = tops.clip(scale.height(STUB), scale.high)
            shape.set_path(_skyline(bars.edges, tops, drawn, scale.low))
        middles = (bars.edges[:-1] + bars.edges[1:])[bars.infinite] / 2
        triangles.set_data(middles, np.ones(len(middles)))

    ax.callbacks.connect("xlim_changed", reshape)
    ax.set_xlim(0, len(heights))
    if np.isinf(heights).any():
        style.add_note(ax, "▲ infinite")


def _skyline(edges: Integers, tops: Floats, drawn: Flags, base: float) -> Path:
    """Return the outline of the bars that are drawn, with one loop for each run of them."""
    loops = []
    for start, stop in np.flatnonzero(np.diff(drawn, prepend=False, append=False)).reshape(-1, 2):
        y = np.concatenate([[base], tops[start:stop].repeat(2), [base]])
        loops.append(Path(np.column_stack([edges[start : stop + 1].repeat(2), y])))
    return Path.make_compound_path(*loops)


def _add_numbers(ax: Axes, clusters: Clusters, bars: Bars) -> None:
    """Write each label at the foot of its widest run of bars, if there is room."""
    labels = profile.bar_labels(bars, clusters)
    firsts = np.flatnonzero(np.diff(labels, prepend=-2))
    edges = bars.edges[[*firsts, -1]]
    widths, written = np.diff(edges), {-1}
    for run in np.argsort(-widths, kind="stable"):
        label = labels[firsts[run]]
        if widths[run] >= NAMED_WIDTH * edges[-1] and label not in written:
            written.add(label)
            place, along_the_foot = (edges[run] + widths[run] / 2, 0.05), ax.get_xaxis_transform()
            text = style.caption(label, clusters.names)
            ax.annotate(text, place, xycoords=along_the_foot, ha="center", **style.badge())


def _add_brackets(ax: Axes, clusters: Clusters, scale: Scale) -> None:
    lids = []
    for start, stop, top in profile.brackets(clusters, scale):
        tip = scale.height(float(scale.share(np.array(top))) - 0.02)
        lids.append([(start, tip), (start, top), (stop, top), (stop, tip)])
    ax.add_collection(LineCollection(lids, color=style.MUTED, linewidth=0.6), autolim=False)


def _add_threshold(ax: Axes, eps: float, unit: str, scale: Scale) -> None:
    height = max(eps, scale.low)
    ax.axhline(height, color=style.INK, linewidth=0.8, dashes=(5, 3), label="Threshold")
    ax.annotate(
        f"ε = {profile.number_text(eps)} {unit}".strip(),
        (0, height),
        (8, 3),
        xycoords=ax.get_yaxis_transform(),
        textcoords="offset points",
        **style.TAG,
    )
