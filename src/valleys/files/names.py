"""What the names of columns say about their meaning."""

import re
from collections.abc import Sequence

_LATITUDE = {"lat", "latitude", "latitud", "latitudine", "breitengrad"}
_LONGITUDE = {"lon", "lng", "long", "longitude", "longitud", "longitudine", "längengrad"}

_ID_ENDINGS = {"id", "idx", "key", "no", "nr", "num", "number", "code", "zip", "postcode"}
_ID_NAMES = {"", "index", "row", "rownames", "rowid", "unnamed0", "indexlevel0", "fid", "gid"}
_ID_NAMES |= {"oid", "uid", "objectid", "geonameid", "userid", "zipcode", "plz", "serial"}
_LABEL_NAMES = {"label", "class", "cluster", "target"}

_AXES = {"x", "y", "z", "easting", "northing", "east", "north"}
_HEIGHTS = {"altitude", "alt", "elevation", "elev", "height", "depth"}
_CHANNELS = {"r", "g", "b", "red", "green", "blue"}
_COMPONENTS = {"pc", "pca", "component", "dim", "emb", "embedding", "umap", "tsne"}
_UNITS = {"nm", "um", "mm", "cm", "m", "km", "ft", "mg", "g", "kg", "ms", "s", "px"}


def words(name: str) -> list[str]:
    """Split a name into lower-case words and numbers, however it joins them.

    >>> words("pickupLat_2 (deg)")
    ['pickup', 'lat', '2', 'deg']
    """
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def places(names: Sequence[str]) -> list[tuple[int, int]]:
    """Return the positions of each latitude and longitude whose names differ in nothing else."""

    def having(terms: set[str]) -> list[tuple[int, list[str]]]:
        # Brackets are left out, since they differ: "Lat (°N)", "Lon (°E)".
        split = (words(re.sub(r"[(\[].*", "", name)) for name in names)
        return [
            (column, [word for word in each if word not in terms])
            for column, each in enumerate(split)
            if terms.intersection(each)
        ]

    longitudes = having(_LONGITUDE)
    return [
        (latitude, longitude)
        for latitude, rest in having(_LATITUDE)
        for longitude, other_rest in longitudes
        if rest == other_rest
    ]


def is_id(name: str) -> bool:
    """Whether whole numbers under this name would identify rows, and measure nothing."""
    split = [word for word in words(name) if not word.isdecimal()]
    if "".join(words(name)) in _ID_NAMES:
        return True
    return bool(split) and (split[-1] in _ID_ENDINGS or split[0] == "id")


def is_label(name: str) -> bool:
    """Whether whole numbers under this name would be known classes."""
    return "".join(words(name)) in _LABEL_NAMES


def is_axis(name: str) -> bool:
    return bool(_AXES.intersection(words(name)))


def frames(names: Sequence[str]) -> list[str]:
    """Return a key for each column that the axes of one space share: x, y, z or v_x, v_y."""
    terms = _AXES | _HEIGHTS if sum(map(is_axis, names)) > 1 else _AXES
    return [
        " ".join(word for word in words(name) if word not in terms)
        if terms.intersection(words(name))
        else f"column {column}"
        for column, name in enumerate(names)
    ]


def share_a_unit(names: Sequence[str]) -> bool:
    """Whether the names show that all columns are in one unit."""
    units = {_unit(name) for name in names}
    return (
        len(set(frames(names))) == 1
        or (len(units) == 1 and units != {""})
        or all(_COMPONENTS.intersection(words(name)) for name in names)
        or all(name.lower() in _CHANNELS for name in names)
    )


def are_numbered(names: Sequence[str]) -> bool:
    """Whether the names differ only in their numbers, and so say nothing of units."""
    return len({re.sub(r"\d+", "", name) for name in names}) == 1


def _unit(name: str) -> str:
    if bracketed := re.search(r"[(\[](.+)[)\]]$", name):
        return bracketed[1].lower()
    split = words(name)
    return split[-1] if len(split) > 1 and split[-1] in _UNITS else ""
