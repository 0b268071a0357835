"""Which columns are, by their names, the axes of the Earth or of the sky."""

import re
from collections.abc import Sequence

# Each ends a word, since people also write startlat and INTPTLONG.
LATITUDE = re.compile(r"(lat(itud(e|ine)?)?|breitengrad|breedtegraad|широта|[纬緯]度|위도)\b")
LONGITUDE = re.compile(
    r"(lng|lon(g(itud(e|ine)?)?)?|l(ä|ae)ngengrad|lengtegraad|долгота|[经經経]度|경도)\b"
)
# Catalogues add a frame or an epoch, as in RAJ2000, _DEJ2000, RA_ICRS and ALPHA_J2000.
_SKY_ENDING = r"(j|b|icrs|deg|mean|win)?\b"
RIGHT_ASCENSION = re.compile(rf"\b(ra|r a|alpha|right ?ascension){_SKY_ENDING}")
DECLINATION = re.compile(rf"\b(de|dec|decl|delta|declination){_SKY_ENDING}")

# The positions of the latitude and the longitude, or None where no name or several say so.
Axes = tuple[int | None, int | None]


def words(name: str) -> list[str]:
    """Split a name into lower-case words and numbers, however it joins them.

    >>> words("pickupLat_2 (deg)")
    ['pickup', 'lat', '2', 'deg']
    """
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def earth_axes(names: Sequence[str]) -> Axes:
    """Find the latitude and the longitude.

    >>> earth_axes(["pickupLng", "time", "LAT (°N)"])
    (2, 0)
    """
    return _find(names, LATITUDE, LONGITUDE)


def sky_axes(names: Sequence[str]) -> Axes:
    """Find the declination and the right ascension, or else a latitude and a longitude.

    >>> sky_axes(["_RAJ2000", "_DEJ2000"]), sky_axes(["GLON", "GLAT"])
    ((1, 0), (1, 0))
    """
    places = earth_axes(names)
    return places if None not in places else _find(names, DECLINATION, RIGHT_ASCENSION)


def _find(names: Sequence[str], latitude: re.Pattern[str], longitude: re.Pattern[str]) -> Axes:
    """A name with both terms, such as lat_lon_x, tells nothing."""
    spellings = [f"{' '.join(words(name))} {name.lower()}" for name in names]
    first, second = (
        {column for column, text in enumerate(spellings) if term.search(text)}
        for term in (latitude, longitude)
    )
    found = [min(only) if len(only) == 1 else None for only in (first - second, second - first)]
    return found[0], found[1]
