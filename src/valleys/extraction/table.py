"""The Table value: named columns that print well and convert to a data frame."""

from html import escape
from typing import Any

import numpy as np
from numpy.typing import NDArray

SHOWN = 30  # A longer table prints only so many rows.


class Table(dict[str, NDArray[Any]]):
    """A dict of equally long arrays. pandas, Polars and Arrow all take it as it is.

    Attributes
    ----------
    note : str
        A line that is printed below the rows.
    shown : slice or array of int
        The rows that are printed, by default the first ones.

    Examples
    --------
    >>> Table(label=np.array([0, 1]), extent=np.array([0.25, 1500.0]))
    label  extent
        0    0.25
        1   1,500
    """

    note = ""
    shown: slice | NDArray[Any] = slice(SHOWN)

    def to_frame(self) -> Any:
        """Return the table as a pandas data frame."""
        import pandas as pd

        return pd.DataFrame(self)

    def __repr__(self) -> str:
        rows = self._cells()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join(map(str.rjust, row, widths)) for row in rows]
        return "\n".join(lines + self._footer())

    def _repr_html_(self) -> str:
        def line(cells: list[str], tag: str) -> str:
            return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

        names, *rows = self._cells()
        body = "".join(line(row, "td") for row in rows)
        footer = "".join(f"<p>{escape(text)}</p>" for text in self._footer())
        return f"<table><thead>{line(names, 'th')}</thead><tbody>{body}</tbody></table>{footer}"

    def _cells(self) -> list[list[str]]:
        rows = zip(*(column[self.shown] for column in self.values()), strict=True)
        return [list(self), *([_format(value) for value in row] for row in rows)]

    def _footer(self) -> list[str]:
        hidden = max(map(len, self.values()), default=0) - SHOWN
        return [text for text in (f"... and {hidden:,} more" * (hidden > 0), self.note) if text]


def _format(value: Any) -> str:
    if isinstance(value, np.timedelta64):
        return str(value.item())
    if not isinstance(value, np.floating):
        return str(value)
    return f"{value:,.0f}" if 1e3 <= value < 1e12 else f"{value:.4g}"
