"""Fill in the figures of docs/performance.md and of the README from results.json."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import results

ROOT = Path(__file__).parents[1]
UNMEASURED = "Not measured"
# A comment names a table, and the rows below it are replaced.
SLOT = re.compile(r"^<!-- figures: (.+) -->\n(?:\|.*\n)*", re.MULTILINE)
# Each row of the README's table, by its first cell: a table, and the start of a case in it.
HEADLINES = {
    "OPTICS of 1,000,000 points, against a spanning tree alone": (
        "OPTICS against a spanning tree alone",
        "blobs",
    ),
    "`OPTICS().fit` on 20,000 points": ("OPTICS against scikit-learn", ""),
    "HDBSCAN of 234,908 places": ("HDBSCAN, DBSCAN and LOF", "HDBSCAN, places"),
    "DBSCAN of the same places": ("HDBSCAN, DBSCAN and LOF", "DBSCAN, places"),
    "Topics of 20,000 text embeddings": ("Topics against EVoC", "text vectors, 20,000"),
}

Cells = dict[str, str]


def line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |\n"


def markdown(rows: list[Cells]) -> str:
    rows = rows or [{"Case": UNMEASURED}]
    columns = list(dict.fromkeys(column for row in rows for column in row))
    body = (line(row.get(column, "") for column in columns) for row in rows)
    return "".join([line(columns), line("---" for _ in columns), *body])


def losses(tables: dict[str, list[dict[str, Any]]]) -> Iterator[Cells]:
    for title, rows in tables.items():
        for cells in (row["cells"] for row in rows if "Peer" in row["cells"]):
            if float(cells.get("Times as fast", "1").replace(",", "")) < 1:
                winner = cells["Peer"].partition(", ")[2]
                yield {"Table": title, "Case": cells["Case"], "Who wins": winner}


def fill_page(text: str, data: dict[str, Any]) -> str:
    shown = {title: data["tables"].get(title, []) for title in SLOT.findall(text)}
    tables = {title: [row["cells"] for row in rows] for title, rows in shown.items()}
    dates = sorted({row["run"] for rows in shown.values() for row in rows})
    # Runs of one day that differ in nothing else share a line.
    days = [data["runs"][date] | {"date": date.split()[0]} for date in dates]
    distinct = {tuple(run.values()): run for run in days}.values()
    tables["runs"] = [{key.title(): value for key, value in run.items()} for run in distinct]
    tables["losses"] = list(losses(shown))
    return SLOT.sub(lambda slot: f"<!-- figures: {slot[1]} -->\n{markdown(tables[slot[1]])}", text)


def fill_readme(text: str, data: dict[str, Any]) -> str:
    for job, (title, start) in HEADLINES.items():
        rows = (row for row in data["tables"].get(title, []) if "Peer" in row["cells"])
        found = next((row["cells"] for row in rows if results.case_of(row).startswith(start)), {})
        new = line([job, found.get("valleys", UNMEASURED), found.get("Peer", "")])
        [old] = [row for row in text.splitlines(keepends=True) if row.startswith(f"| {job} |")]
        text = text.replace(old, new)
    return text


PAGES = {ROOT / "docs" / "performance.md": fill_page, ROOT / "README.md": fill_readme}

if __name__ == "__main__":
    for path, fill in PAGES.items():
        path.write_text(fill(path.read_text("utf-8"), results.load()), "utf-8")
