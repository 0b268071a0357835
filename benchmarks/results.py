"""The data file of measured rows. Each names its run, with the date, machine and versions."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

PATH = Path(__file__).with_name("results.json")


def load(path: Path = PATH) -> dict[str, Any]:
    """``tables`` holds a list of rows by title, and ``runs`` a description by a row's ``run``."""
    return json.loads(path.read_text("utf-8")) if path.exists() else {"runs": {}, "tables": {}}


def case_of(row: Mapping[str, Any]) -> str:
    return next(iter(row["cells"].values()))


def store(title: str, cells: Mapping[str, str], run: Mapping[str, str], path: Path = PATH) -> None:
    """Add a row, or put it in place of the one with the same title and first cell."""
    data, new = load(path), {"run": run["date"], "cells": dict(cells)}
    rows = {case_of(row): row for row in [*data["tables"].get(title, []), new]}
    data["tables"][title] = list(rows.values())
    used = {row["run"] for table in data["tables"].values() for row in table}
    runs = data["runs"] | {run["date"]: dict(run)}
    data["runs"] = {date: runs[date] for date in sorted(used)}
    # A run that is stopped here must not leave half a file.
    draft = path.with_suffix(".part")
    draft.write_text(json.dumps(data, indent=1, ensure_ascii=False) + "\n", "utf-8")
    draft.replace(path)
