"""The distances that the user gives: as a function, or as a matrix."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from valleys.runtime.arrays import Floats
from valleys.space.checks import is_sparse
from valleys.space.measures import Measure
from valleys.space.metric import Definition, Metric, register


class Function(Definition):
    def measure(self, points: Any, metric: Metric) -> Measure:
        assert metric.function is not None
        return _by_function(points, metric.function, metric.params)


def _by_function(points: Any, function: Callable[..., float], params: Mapping[str, Any]) -> Measure:
    def rows_of(table: Any) -> list[Any]:
        if is_sparse(table):
            return [table[[row]] for row in range(table.shape[0])]
        # The function gets copies, so it cannot change the user's data.
        return list(table.astype(float))

    others = rows_of(points)

    def measure(table: Any) -> Floats:
        values = [function(row, other, **params) for row in rows_of(table) for other in others]
        distances = np.array(values, dtype=float)
        if not (distances >= 0).all():
            raise ValueError(
                f"The metric function returned {distances[~(distances >= 0)][0]}, "
                "but a distance is 0 or more."
            )
        return distances.reshape(table.shape[0], len(others))

    return measure


register(
    Function("callable", takes_sparse=True, copies_coincide=False),
    Definition("precomputed", takes_sparse=True, copies_coincide=False),
)
