"""A latitude and a longitude, on the Earth or in the sky, which mean something only together."""

import math
from functools import cache

import numpy as np

from valleys.explain.traits.base import Finding, Groups, Trait, quantiles
from valleys.explain.traits.numbers import compare_ranks, spell
from valleys.runtime.arrays import Floats
from valleys.space.pairs import make_vectors
from valleys.space.space import check_space

_METRES_IN_A_DEGREE = 111_195


def are_places(latitudes: Floats, longitudes: Floats) -> bool:
    """Whether most rows hold degrees. Columns with such names may be in metres."""
    return 2 * np.count_nonzero(_is_place(latitudes, longitudes)) > np.isfinite(latitudes).sum()


def find_places(
    column: str, latitudes: Floats, longitudes: Floats, groups: Groups, is_sky: bool
) -> Finding:
    is_place = _is_place(latitudes, longitudes) & (groups.weights > 0)
    axes = [np.where(is_place, values, np.nan).astype(float) for values in (latitudes, longitudes)]
    scores = np.max([compare_ranks(values, groups).scores for values in axes], axis=0)

    @cache
    def circles() -> tuple[Floats, Floats]:
        """Each cluster's median place, and each row's distance from that of its own."""
        centres, distances = np.zeros((groups.count + 1, 2)), np.zeros(len(is_place))
        for label in np.flatnonzero(scores).tolist():
            rows = groups.members(label)[is_place[groups.members(label)]]
            centres[label + 1] = _median_place(axes[0][rows], axes[1][rows], groups.weights[rows])
        space = check_space(np.column_stack(axes)[is_place], "earth")
        table = make_vectors(space.points, space.require_embedding("describe"))
        pairs = np.arange(len(space)), table.like(centres), groups.groups[is_place]
        distances[is_place] = table.distances(*pairs)
        return centres[1:], distances

    def trait(label: int) -> Trait:
        (centres, distances), rows = circles(), groups.members(label)
        [radius] = quantiles(distances[rows], groups.weights[rows] * is_place[rows], [0.9])
        step = max(radius / 3, 2) / _METRES_IN_A_DEGREE
        latitude, longitude = centres[label].tolist()
        place, length = (
            f"{spell(latitude, step)}, {spell(longitude, step)}",
            _length(max(radius, 1)),
        )
        facts = {"latitude": latitude, "longitude": longitude, "radius": radius}
        if is_sky:
            place = f"RA {spell(longitude % 360, step)}, Dec {spell(latitude, step)}"
            facts = {"ra": longitude % 360, "dec": latitude, "radius": radius / _METRES_IN_A_DEGREE}
            length = f"{_round_up(max(radius, 1) / _METRES_IN_A_DEGREE):.3g}°"
        text = f"mostly within {length} of {place}" if radius >= 1 else f"at {place}"
        return Trait(column, "place", text, f"near {place}", float(scores[label]), facts)

    return Finding(scores, trait)


def _is_place(latitudes: Floats, longitudes: Floats) -> np.ndarray:
    return (np.abs(latitudes) <= 90) & (longitudes >= -180) & (longitudes <= 360)


def _median_place(latitudes: Floats, longitudes: Floats, weights: Floats) -> list[float]:
    # Places on both sides of the date line belong together.
    if np.ptp(longitudes) > 180:
        longitudes = min(longitudes % 360, (longitudes + 180) % 360 - 180, key=np.std)
    latitude, longitude = (
        quantiles(values, weights, [0.5])[0] for values in (latitudes, longitudes)
    )
    return [latitude, longitude - 360 * (longitude > 180)]


def _length(metres: float) -> str:
    metres = _round_up(metres)
    return f"{metres:.3g} m" if metres < 1000 else f"{metres / 1000:,.5g} km"


def _round_up(length: float) -> float:
    """To two digits, so that what is said to lie within the length does."""
    step = 10.0 ** (math.floor(math.log10(length)) - 1)
    return math.ceil(length / step) * step
