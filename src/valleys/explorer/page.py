"""The Page value, and the function that makes it."""

import html
import json
import os
import re
from dataclasses import dataclass
from importlib.resources import files
from string import Template
from typing import Any

from valleys.explorer.content import page_content
from valleys.explorer.recipe import python_recipe
from valleys.explorer.rows import python_rows
from valleys.extract.clusters import Clusters
from valleys.files.output import whole_file
from valleys.ordering.value import Ordering
from valleys.plot.subject import check_subject

# Each imports only from those before it.
SCRIPTS = "data labels state axis theme chart bars dots scatter tooltip panel takeaway main"


@dataclass(frozen=True, repr=False)
class Page:
    """An explorer page. As the last value of a notebook's cell, it shows there.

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

    def __repr__(self) -> str:
        return f"<Page of {len(self.html) / 1e6:.1f} MB: write it with .save('page.html')>"

    def _repr_html_(self) -> str:
        # The frame keeps the notebook's scripts and styles apart from the page's.
        return (
            '<iframe title="valleys explorer" sandbox="allow-scripts allow-downloads allow-forms" '
            f'style="width: 100%; height: 680px; border: 0" srcdoc="{html.escape(self.html)}">'
            "</iframe>"
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page to a file, whole or not at all."""
        with whole_file(path) as draft:
            draft.write_text(self.html, encoding="utf-8")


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
    rows : data frame or mapping of columns, optional
        What to show of the row under the pointer. By default its coordinates.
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
    shown = python_rows(subject.ordering, rows)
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
    template = Template(read("page.html"))
    return Page(template.substitute(style=read("page.css"), script=script, data=data))
