"""The Page value, and the function that makes it."""

import base64
import hashlib
import html
import json
import os
import re
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any
from urllib.parse import quote

from valleys.explorer.content import page_content
from valleys.explorer.recipe import python_recipe
from valleys.explorer.rows import python_rows
from valleys.files.output import whole_file
from valleys.ordering.value import Ordering
from valleys.pipeline.clusters import Clusters
from valleys.plot.subject import check_subject

# Each imports only from those before it.
SCRIPTS = """
    data text axis labels state groups selection edits rows matching descriptions theme names line
    chart bars dots atlas scatter tooltip search methods storage table lists details form notices
    export download code main
"""
STYLES = "page charts panel selection"
INLINE_LETTERS = 5_000_000  # A larger page would make its notebook slow to save and to open.


@dataclass(frozen=True, repr=False)
class Page:
    """An explorer page. As the last value of a notebook's cell, it shows there.

    One of over 5 MB is linked instead, and is saved in the current folder unless it has a file.

    Attributes
    ----------
    html : str
        The whole document, which loads nothing from anywhere.

    Examples
    --------
    >>> import valleys
    >>> page = valleys.explore(valleys.optics([[0], [1], [2], [10], [11], [12]], min_samples=2))
    >>> page.html[:15]
    '<!doctype html>'
    """

    html: str
    _files: list[Path] = field(default_factory=list, init=False, compare=False)

    def __repr__(self) -> str:
        return f"<Page of {len(self.html) / 1e6:.1f} MB: write it with .save('page.html')>"

    def _repr_html_(self) -> str:
        if len(self.html) > INLINE_LETTERS:
            path = self._file()
            link = f'<a href="{quote(path.as_posix())}"'
            return (
                f"<p>This page of {len(self.html) / 1e6:.0f} MB is too large for a cell, and is "
                f'saved as {link} target="_blank">{html.escape(str(path))}</a>. Open that file in '
                f"a browser, or {link} download>download it</a> first.</p>"
            )
        # The frame keeps the notebook's scripts and styles apart from the page's. It has no
        # sandbox, in which no work could be stored: the page's own policy admits no other script.
        return (
            '<iframe title="valleys explorer" style="width: 100%; height: 700px; border: 0" '
            f'srcdoc="{html.escape(self.html)}"></iframe>'
        )

    def _file(self) -> Path:
        """Return the way from the current folder to a file that holds this page."""
        data, here = self.html.encode(), Path.cwd()
        for path in self._files:
            if path.is_relative_to(here) and path.is_file() and path.read_bytes() == data:
                return path.relative_to(here)
        # Named by its content, it replaces no other page.
        self.save(path := Path(f"valleys-{hashlib.sha256(data).hexdigest()[:8]}.html"))
        return path

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page to a file, whole or not at all."""
        with whole_file(path) as draft:
            draft.write_bytes(self.html.encode())
        self._files.append(Path(path).resolve())


def explore(
    result: Clusters | Ordering,
    path: str | os.PathLike[str] | None = None,
    *,
    rows: Any = None,
    title: str = "Clusters",
) -> Page:
    """Make a page in which to drag a threshold, brush valleys and take away the labels.

    The page works offline, with no server. It holds the points' places in the picture, and
    whatever ``rows`` holds, so share it only with those who may see them.

    Parameters
    ----------
    result : Clusters or Ordering
        What the page shows first. The other extraction methods are run with their defaults.
    path : str or path, optional
        The file to write.
    rows : data frame, mapping of columns or one column, optional
        The cells to show, search and download, and by which to describe the clusters. By default
        the points' coordinates.
    title : str

    Returns
    -------
    Page
        It shows inline in a notebook, and has ``html`` and ``save(path)``.

    Examples
    --------
    >>> import valleys
    >>> clusters = valleys.cluster([[0, 0], [0, 1], [1, 0], [9, 9], [9, 8], [8, 9]])
    >>> valleys.explore(clusters, rows={"name": list("abcdef")})
    <Page of 0.1 MB: write it with .save('page.html')>
    """
    subject = check_subject(result)
    shown = python_rows(subject.ordering, subject.kept, rows)
    page = assemble(page_content(subject, str(title), shown, python_recipe(subject)))
    if path is not None:
        page.save(path)
    return page


def assemble(content: dict[str, Any]) -> Page:
    """Put the content, the style and the scripts into one document."""

    def read(name: str) -> str:
        return (files("valleys.explorer") / "assets" / name).read_text(encoding="utf-8")

    # Joined into one module, the scripts see each other's names without importing them.
    script = "\n".join(read(f"{name}.js") for name in SCRIPTS.split())
    script = re.sub(r"^import [^;]*;\n", "", script, flags=re.MULTILINE)
    # With no "<" in it, no text can end the element that holds the data.
    data = json.dumps(content, allow_nan=False).replace("<", "\\u003c")
    style = "\n".join(read(f"{name}.css") for name in STYLES.split())
    allowed = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; script-src 'sha256-{allowed}'; style-src 'unsafe-inline'"
    parts = {"policy": f"{policy}; img-src data:", "style": style, "script": script, "data": data}
    return Page(Template(read("page.html")).substitute(parts))
