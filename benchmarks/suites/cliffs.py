"""Inputs that differ from a plain one in one respect, and should cost about as much."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import valleys
from harness import Bench, show_seconds, timed


def pairs(bench: Bench) -> Iterator[tuple[str, dict[str, Any], dict[str, Any]]]:
    """Each case, with the arguments of its awkward form and of its plain one."""
    rng, rows = np.random.default_rng(0), bench.rows(12_000)
    table = rng.normal(size=(rows, 30))
    coded = table.copy()
    coded[rng.random(rows) < 0.3, 0] = -999_999
    yield f"-999999 in 30% of one column, {rows:,} x 30", {"X": coded}, {"X": table}

    day = rng.integers(30, size=rows)
    seconds, small = (np.c_[table[:, :20], date] for date in (1.7e9 + 86_400 * day, 100 * day))
    yield f"A date in seconds, {rows:,} x 21", {"X": seconds}, {"X": small}
    dates = 1.7e9 + 86_400 * rng.integers(3, size=(rows, 3))
    yield f"Three columns of dates, {rows:,} x 30", {"X": np.c_[table[:, 3:], dates]}, {"X": table}
    huge = np.where(coded == -999_999, -1e30, coded)
    yield f"-1e30 in 30% of one column, {rows:,} x 30", {"X": huge}, {"X": table}

    points = rng.normal(size=(bench.rows(20_000), 2))
    for name, light in ("zero", 0), ("light", 0.001):
        weighted = {"X": points, "sample_weight": np.where(points[:, 0] > 0.5, 1.0, light)}
        yield f"A region of {name} weights, {len(points):,} x 2", weighted, {"X": points}


def run(bench: Bench) -> None:
    bench.table("Awkward inputs against plain ones")
    for case, *forms in pairs(bench):
        if bench.wants(case):
            awkward, plain = (timed(partial(valleys.cluster, **form)).seconds for form in forms)
            ratio = f"{awkward / plain:.2f}"
            bench.row({"Case": case, "`cluster`": show_seconds(awkward), "Times as long": ratio})
