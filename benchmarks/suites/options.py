"""What each option of the default costs, through the function, the estimator and the command."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from suites.command import seconds, workplace

import shapes
import valleys
from harness import Bench, show_ratio, show_seconds, timed

AXES, GROUP_ROWS, KNOWN_ROWS = ["x", "y", "z"], 10_000, 60
Timers = dict[str, Callable[[], float]]


def run(bench: Bench) -> None:
    bench.table("Options of the default, and times as long as the plain function or command")
    [(_, cloud)] = bench.real("cloud")
    for rows in 200, bench.rows(1_000_000):
        with workplace() as folder:
            plain: dict[str, float] = {}
            for case, timers in cases(*scans(cloud, rows), folder).items():
                if bench.wants(case := f"{case}, {rows:,} rows") or not plain:
                    times = {route: timer() for route, timer in timers.items()}
                    plain = plain or times | {"Estimator": times["Function"]}
                    cells = {route: beside(times.get(route), plain[route]) for route in plain}
                    bench.row({"Case": case, **cells})


def beside(own: float | None, plain: float) -> str:
    return "" if own is None else f"{show_seconds(own)} ({show_ratio(own / plain)})"


def scans(cloud: np.ndarray, rows: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Deal copies of the cloud to an earlier scan and a later one, which has columns of text."""
    points = shapes.side_by_side(cloud.astype(float), -(-2 * rows // len(cloud)))[: 2 * rows]
    earlier, later = (pd.DataFrame(points[first::2], columns=AXES) for first in (0, 1))
    numbers = np.arange(rows)
    later["strip"] = pd.Series(numbers // min(GROUP_ROWS, rows // 4)).map("strip {}".format)
    later["level"] = pd.qcut(later["z"].rank(), 3, ["low", "middle", "high"]).astype(str)
    later["known"] = later["level"].where(numbers % (rows // KNOWN_ROWS) == 0)
    return earlier, later


def cases(earlier: pd.DataFrame, frame: pd.DataFrame, folder: Path) -> dict[str, Timers]:
    source, saved = folder / "in.csv", folder / "earlier.npz"
    frame.to_csv(source, index=False)
    valleys.save(previous := valleys.cluster(earlier), saved)

    def call(function: Callable[..., Any], **settings: Any) -> Callable[[], float]:
        return lambda: timed(partial(function, frame, **settings)).seconds

    def command(verb: str, columns: list[str], **options: Any) -> Callable[[], float]:
        words = ["-m", "valleys", verb, str(source), "-o", str(folder / "out.csv")]
        words += [f"--{name}={value}" for name, value in options.items()]
        return partial(seconds, [*words, "-c", ",".join(columns)])

    def routes(columns: list[str] = AXES, previous: Any = None, **settings: Any) -> Timers:
        estimator = valleys.AutoCluster(columns=columns, **settings)
        paths = {"previous": saved} if previous else {}
        return {
            "Function": call(valleys.cluster, columns=columns, previous=previous, **settings),
            "Estimator": call(estimator.fit, previous=previous),
            "Command": command("cluster", columns, **settings, **paths),
        }

    return {
        "Plain": routes(),
        "`previous`": routes(previous=previous),
        "`known`": routes(known="known"),
        "`by`": routes(by="strip"),
        "Gower": routes([*AXES, "level"], metric="gower"),
        "`outliers.find`": {
            "Function": call(valleys.outliers.find, columns=AXES),
            "Command": command("outliers", AXES),
        },
    }
