"""Distances and durations as people write them, such as 150m and 2d."""

import re
from datetime import timedelta
from numbers import Real
from typing import Any, NamedTuple

NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?"
_DEGREES = {"deg": 1, "°": 1, "arcmin": 60, "arcsec": 3600, "mas": 3_600_000}  # In one degree.
_SECONDS = {"ms": 1e-3, "s|secs?|seconds?": 1, "mins?|minutes?": 60, "h|hrs?|hours?": 3600}
_SECONDS |= {"d|days?": 86_400, "w|weeks?": 604_800, "y|years?": 31_557_600}


class Quantity(NamedTuple):
    value: Any
    unit: str = ""  # "m", "deg" or "s". A bare number is in the data's own.


def read_distance(distance: Any) -> Quantity:
    """Read ``0.5``, ``150m``, ``2km`` or ``30arcsec``. What is no text is left to its user."""
    if not isinstance(distance, str):
        return Quantity(distance)
    from valleys.space.units import METRES  # Its package loads Numba.

    text = distance.strip().lower()
    if angle := re.fullmatch(rf"({NUMBER})\s*({'|'.join(_DEGREES)})", text):
        return Quantity(float(angle[1]) / _DEGREES[angle[2]], "deg")
    if length := re.fullmatch(rf"([-+]?{NUMBER}|inf)\s*({'|'.join(METRES)})?", text):
        number = float(length[1])
        return Quantity(number * METRES[length[2]], "m") if length[2] else Quantity(number)
    raise ValueError(f"{distance!r} is no distance, such as 0.5, 150m or 2km.")


def read_duration(duration: Any) -> Quantity:
    """Read ``2d``, ``90min``, a ``timedelta`` or a bare number."""
    text = f"{duration.total_seconds()}s" if isinstance(duration, timedelta) else duration
    is_readable = isinstance(text, str | Real)
    typed = is_readable and re.fullmatch(rf"\s*({NUMBER})\s*([a-z]*)\s*", str(text).lower())
    if typed and (number := float(typed[1])) > 0:
        if not typed[2]:
            return Quantity(number)
        for units, seconds in _SECONDS.items():
            if re.fullmatch(units, typed[2]):
                return Quantity(number * seconds, "s")
    raise ValueError(f"{duration!r} is no duration, such as 30s, 90min, 6h, 2d, 1w or 5.")
