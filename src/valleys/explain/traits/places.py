"""A latitude and a longitude, on the Earth or in the sky, which mean something only together."""

import math
import re

import numpy as np

from valleys.explain.traits.base import Finding, Groups, Trait, quantiles
from valleys.explain.traits.numbers import compare_ranks, spell
from valleys.runtime.arrays import Floats
from valleys.space.metrics.sphere import EARTH_RADIUS
from valleys.tables.kinds import Kind
from valleys.tables.table import Table

_METRES_IN_A_DEGREE = 111_195
_is_population = re.compile(
    r"(?<![a-z])(pop(?![a-z])|popul|pobla|popol|(in)?habitant|einwohner|inwoner|residents)|人口",
    re.I,
).search


def are_places(latitudes: Floats, longitudes: Floats) -> bool:
    """Whether most rows hold degrees. Columns with such names may be in metres."""
    return 2 * np.count_nonzero(_is_place(latitudes, longitudes)) > np.isfinite(latitudes).sum()


def read_populations(table: Table, kinds: list[Kind]) -> Floats | None:
    """Return the first column whose name says that it counts a place's people."""
    counts = (at for at, name in enumerate(table.names) if _is_population(name))
    return next((table.column(at) for at in counts if kinds[at] == "number"), None)


def find_places(
    column: str, latitudes: Floats, longitudes: Floats, groups: Groups, is_sky: bool
) -> Finding:
    is_place = _is_place(latitudes, longitudes) & (groups.weights > 0)
    axes = [np.where(is_place, values, np.nan).astype(float) for values in (latitudes, longitudes)]
    scores = np.max([compare_ranks(values, groups).scores for values in axes], axis=0)

    def trait(label: int) -> Trait:
        rows = groups.members(label)[is_place[groups.members(label)]]
        places, weights = (axes[0][rows], axes[1][rows]), groups.weights[rows]
        latitude, longitude = _median_place(*places, weights)
        [radius] = quantiles(_metres_from(latitude, longitude, *places), weights, [0.9])
        step = max(radius / 3, 2) / _METRES_IN_A_DEGREE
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


def _metres_from(
    latitude: float, longitude: float, latitudes: Floats, longitudes: Floats
) -> Floats:
    """By the haversine formula, which spares a first run the compiling of the metric's kernels."""
    north, east = (
        np.sin(np.radians(gap) / 2) for gap in (latitudes - latitude, longitudes - longitude)
    )
    rings = math.cos(math.radians(latitude)) * np.cos(np.radians(latitudes))
    return 2 * EARTH_RADIUS * np.arcsin(np.sqrt((north**2 + rings * east**2).clip(0, 1)))


def _length(metres: float) -> str:
    metres = _round_up(metres)
    return f"{metres:.3g} m" if metres < 1000 else f"{metres / 1000:,.5g} km"


def _round_up(length: float) -> float:
    """To two digits, so that what is said to lie within the length does."""
    step = 10.0 ** (math.floor(math.log10(length)) - 1)
    return math.ceil(length / step) * step
