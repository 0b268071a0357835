"""Fit the costs in search/costs.py to this machine, and judge them on other sets.

Prints the fitted constants beside the present ones. For both it prints the *regret*: the time of
the search that they choose over that of the faster one.
"""

import argparse
import time
import timeit
from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
from scipy.optimize import nnls

import shapes
from valleys.ordering.optics import order_space
from valleys.ordering.plan import Plan
from valleys.runtime.job import Job
from valleys.search import costs
from valleys.search.direct import FoldedSearch
from valleys.search.interface import Search
from valleys.search.tiles.search import TileSearch
from valleys.search.tree.search import TreeSearch
from valleys.space.space import Space, check_space

SHAPES = shapes.blobs, shapes.uniform, shapes.heavy_tailed, shapes.curve, shapes.embeddings
COLUMNS = 4, 8, 12, 24, 64
NAMES = "ROW", "VISIT", "TILES_START", "TILES_ROW", "TILES_COORDINATE", "TILES_PRODUCT"


class Sample(NamedTuple):
    """For the tree and for the tiles: the seconds, and what each constant is multiplied by."""

    seconds: np.ndarray
    terms: np.ndarray


def seconds_of(space: Space, plan: Plan) -> float:
    """The better of two runs, since the first may compile."""
    run = partial(order_space, space, 10, np.inf, plan=plan)
    return min(timeit.repeat(lambda: run(Job(1)), timer=time.process_time, repeat=2, number=1))


def terms_of(kind: type[Search], survey: costs.Survey) -> list[float]:
    """The models are linear, so a term is their value with one constant at 1 and the rest at 0."""
    terms = []
    for name in NAMES:
        values: dict[str, object] = {other: float(other == name) for other in NAMES}
        with patch.multiple(
            costs, **values | {"VISIT": dict.fromkeys(costs.VISIT, values["VISIT"])}
        ):
            terms.append(kind.seconds(survey))
    return terms


def measure(metric: str, sizes: list[int]) -> Iterator[Sample]:
    kinds, params = (TreeSearch, TileSearch), {"p": 3} if metric == "minkowski" else None
    for shape, columns, rows in product(SHAPES, COLUMNS, sizes):
        space = check_space(shape(rows, columns).astype(float), metric, params)
        survey = costs.probed(costs.assume_worst(space, Job(1)), Job(1))
        seconds = [seconds_of(space, Plan(kind, "lists")) for kind in kinds]
        yield Sample(np.array(seconds), np.array([terms_of(kind, survey) for kind in kinds]))


def fit(terms: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """Least squares on the relative errors, with no cost below 0."""
    relative = terms / seconds[:, None]
    scales = relative.max(axis=0)
    return nnls(relative / scales, np.ones(len(seconds)))[0] / scales


def judge(name: str, constants: np.ndarray, samples: list[Sample]) -> None:
    seconds = np.array([sample.seconds for sample in samples])
    expected = np.array([sample.terms @ constants for sample in samples])
    regret = seconds[np.arange(len(seconds)), expected.argmin(axis=1)] / seconds.min(axis=1)
    error = np.exp(np.median(np.abs(np.log(expected / seconds))))
    print(
        f"{name}: regret {regret.mean():.2f} on average and {regret.max():.2f} at worst; "
        f"times off by a factor of {error:.2f} at the median"
    )


def fit_pairs() -> np.ndarray:
    plan, sizes = Plan(FoldedSearch, "rows"), [(3000, columns) for columns in COLUMNS]
    seconds = [seconds_of(check_space(shapes.uniform(*size)), plan) for size in sizes]
    return fit(
        np.array([[rows**2, rows**2 * columns] for rows, columns in sizes]), np.array(seconds)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--metric", default="euclidean", help="fits VISIT for this metric's rule")
    parser.add_argument("--rows", type=int, nargs="+", default=[2000, 7000, 20_000])
    arguments = parser.parse_args()
    samples = list(measure(arguments.metric, arguments.rows))
    fitted_to, held_out = samples[::2], samples[1::2]
    fitted = fit(*(np.concatenate(field) for field in list(zip(*fitted_to, strict=True))[::-1]))
    params = {"p": 3} if arguments.metric == "minkowski" else None
    rule = type(check_space(np.eye(2), arguments.metric, params).known_transform.rule)
    present = [costs.VISIT[rule] if name == "VISIT" else getattr(costs, name) for name in NAMES]
    rows = [*zip(NAMES, present, fitted, strict=True)]
    rows += zip(("PAIR", "PAIR_CELL"), (costs.PAIR, costs.PAIR_CELL), fit_pairs(), strict=True)
    print("| Constant | Present | Fitted |\n| --- | --- | --- |")
    for name, old, new in rows:
        print(f"| {name} | {old:.2g} | {new:.2g} |")
    print(f"\nOn {len(held_out)} other sets:")
    judge("Present", np.array(present), held_out)
    judge("Fitted", fitted, held_out)


if __name__ == "__main__":
    main()
