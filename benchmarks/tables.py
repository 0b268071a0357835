"""Score the default on tables with known classes, and print the figures of docs/tables.md."""

import argparse
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

import valleys
from harness import Bench

WAYS: dict[str, dict[str, Any]] = {
    "default": {},
    "robust": {"scale": "robust"},
    "gower": {"metric": "gower"},
}


def score(frame: pd.DataFrame, truth: Any, **settings: Any) -> float:
    """A refusal, as of a count that cannot be had, scores 0."""
    with suppress(ValueError):
        return adjusted_rand_score(truth, valleys.cluster(frame, **settings).labels)
    return 0.0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="CSV files with the class in the column truth")
    if not (paths := sorted(parser.parse_args().folder.glob("*.csv.gz"))):
        parser.error("there is no .csv.gz file in that folder")
    bench, rows = Bench(None, ""), {}
    bench.table("Adjusted Rand index, with noise as one label")
    for path in paths:
        truth = (frame := pd.read_csv(path)).pop("truth")
        rows[path.name.removesuffix(".csv.gz")] = {
            name + title: score(frame, truth, n_clusters=count, **settings)
            for name, settings in WAYS.items()
            for title, count in (("", None), (", told the count", truth.nunique()))
        }
    rows["**Mean**"] = dict(np.mean(pd.DataFrame(rows), axis=1))
    for name, scores in rows.items():
        bench.row({"Table": name} | {way: f"{each:z.3f}" for way, each in scores.items()})


if __name__ == "__main__":
    main()
