"""What a periodic box, the sky and an axis of time cost beside the plain metric."""

from functools import partial

import numpy as np

import shapes
import valleys
from harness import Bench, show_seconds, timed

DAY = 86_400


def headline(bench: Bench) -> None:
    run(bench, ("A box, 3 axes", "The sky", "A city with time"))


def run(bench: Bench, only: tuple[str, ...] = ()) -> None:
    rows = bench.rows(1_000_000)
    bench.table(f"`optics(X, 10)` on {rows:,} rows, beside the plain metric")
    rng = np.random.default_rng(0)
    gas, places = rng.uniform(0, 100, (rows, 3)), shapes.degrees(rows)
    city, times = places / 300 + [41.9, -87.7], rng.uniform(0, 365 * DAY, rows)
    days, pace = times // DAY * DAY, {"speed": 400 / DAY}
    metres = (city - city.mean(axis=0)) * [111_195, 82_764]
    for case, points, metric, params, plain, plain_metric in [
        ("A box, 3 axes", gas, "euclidean", {"box": 100}, gas, "euclidean"),
        ("A box, blobs", shapes.blobs(rows) % 100, "euclidean", {"box": 100}, None, "euclidean"),
        ("The sky", shapes.stars(rows), "sky", None, places, "earth"),
        (
            "A plane with time",
            np.c_[metres, times],
            "euclidean",
            pace,
            np.c_[metres, times * pace["speed"]],
            "euclidean",
        ),
        ("A city with time", np.c_[city, times], "earth", pace, city, "earth"),
        ("A city with whole days", np.c_[city, days], "earth", pace, city, "earth"),
        ("The globe with time", np.c_[places, times], "earth", {"speed": 0.3}, places, "earth"),
    ]:
        if bench.wants(case) and (not only or case in only):
            plain = points if plain is None else plain
            own = timed(partial(valleys.optics, points, 10, metric=metric, metric_params=params))
            other = timed(partial(valleys.optics, plain, 10, metric=plain_metric))
            bench.row(
                {
                    "Case": case,
                    "Time": show_seconds(own.seconds),
                    "Plain": f"{show_seconds(other.seconds)}, {plain_metric}",
                    "Times as long": f"{own.seconds / other.seconds:.2f}",
                }
            )
