"""A small reachability plot in block characters."""

from itertools import groupby

import numpy as np

from valleys.ordering.value import Ordering
from valleys.pipeline.clusters import Clusters
from valleys.plot.colours import PALETTE
from valleys.plot.profile import bar_heights, bar_labels, choose_scale, number_text, thin
from valleys.plot.subject import check_subject
from valleys.runtime.arrays import Integers

EIGHTHS = " ▁▂▃▄▅▆▇█"


def sketch(
    result: Clusters | Ordering, width: int = 72, height: int = 6, colour: bool = False
) -> str:
    """Draw the reachability plot as lines of text.

    Parameters
    ----------
    result : Clusters or Ordering
    width, height : int
        The most characters in a line, and the lines of bars. One more line marks the clusters.
    colour : bool
        Whether to colour the clusters with ANSI escape codes.

    Returns
    -------
    str

    Examples
    --------
    >>> import valleys
    >>> ordering = valleys.optics([[0], [1], [2], [10], [11], [12]], min_samples=2)
    >>> print(sketch(valleys.extract.threshold(ordering, eps=2), width=24, height=2))
     9.4 ┤███      ▇▇▇
    0.72 ┤███▂▂▂▂▂▂███▂▂▂▂▂▂
          0────────1────────
    """
    ordering, clusters, colours = check_subject(result)
    scale = choose_scale(ordering)
    top, bottom = (
        f"{number_text(end, 2)} {ordering.metric.unit}".strip() for end in (scale.high, scale.low)
    )
    ticks = [top, *["log" * scale.log] * (height > 2), *[""] * (height - 3), bottom][-height:]
    margin = max(map(len, ticks))

    room = max(width - margin - 2, 1)
    bars = thin(bar_heights(ordering), colours[ordering.order], 0, len(ordering), room)
    repeat = room // len(bars.peaks)
    eighths = np.rint(8 * height * scale.share(bars.peaks)).astype(int).clip(1).repeat(repeat)
    inks = bars.colours.repeat(repeat) if colour else None

    lines = []
    for below, tick in zip(range(height - 1, -1, -1), ticks, strict=True):
        blocks = "".join(EIGHTHS[part] for part in (eighths - 8 * below).clip(0, 8))
        lines.append(f"{tick:>{margin}} {'┤' if tick[:1].isdigit() else '│'}{_paint(blocks, inks)}")
    if clusters is not None:
        labels = bar_labels(bars, clusters)
        lines.append(" " * (margin + 2) + _paint(_underline(labels.repeat(repeat)), inks))
    return "\n".join(line.rstrip() for line in lines).rstrip()


def _underline(labels: Integers) -> str:
    """Draw a line under each run of a label, led by the label where that fits."""
    line = ""
    for label, run in groupby(labels.tolist()):
        length = len(list(run))
        lead = str(label) if len(str(label)) < length else ""
        line += lead.ljust(length, "─") if label >= 0 else " " * length
    return line


def _paint(text: str, inks: Integers | None) -> str:
    if inks is None:
        return text
    painted = ""
    for ink, run in groupby(zip(inks, text.rstrip(), strict=False), key=lambda cell: cell[0]):
        # The 6 x 6 x 6 cube of colours, which more terminals have than true colour.
        red, green, blue = (max(value - 35, 0) // 40 for value in bytes.fromhex(PALETTE[ink][1:]))
        code = 16 + 36 * red + 6 * green + blue if ink else 246
        painted += f"\x1b[38;5;{code}m{''.join(character for _, character in run)}"
    return painted + "\x1b[0m"
