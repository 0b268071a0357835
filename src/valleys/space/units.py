"""The units in which a distance may be typed."""

METRES = {"m": 1.0, "km": 1000.0, "mi": 1609.344, "ft": 0.3048}
