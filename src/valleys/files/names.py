"""What the names of columns say about their meaning."""

import re
from collections.abc import Sequence

# Each ends a word, since people also write startlat and INTPTLONG.
_LATITUDE = re.compile(r"(lat(itud(e|ine)?)?|breitengrad|breedtegraad|широта|[纬緯]度|위도)\b")
_LONGITUDE = re.compile(
    r"(lng|lon(g(itud(e|ine)?)?)?|l(ä|ae)ngengrad|lengtegraad|долгота|[经經経]度|경도)\b"
)
_DEGREES = {"n", "s", "e", "w", "x", "y", "dd", "deg", "degrees", "dec", "decimal"}
_UNCERTAINTIES = {"err", "error", "sd", "std", "sigma", "acc", "accuracy"}

_ID_ENDINGS = {"id", "idx", "key", "no", "nr", "num", "number", "code", "zip", "postcode"}
_ID_ENDINGS |= {"phone", "telephone", "tel", "fax", "ip", "sku", "ean", "isbn", "fips", "barcode"}
_ID_NAMES = {"", "index", "rownames", "unnamed0", "indexlevel0", "fid", "gid", "oid", "uid"}
_ID_NAMES |= {"geoid", "zipcode", "plz", "serial"}
# Alone or with "id" run on. That ending is no sign by itself: acid, lipid, paid.
_ID_NOUNS = {"row", "object", "geoname", "record", "user", "customer", "client", "account"}
_ID_NOUNS |= {"invoice", "product", "item", "patient", "subject", "participant", "station"}
_LABEL_ENDINGS = {"label", "class", "cluster", "target", "species", "category", "group"}
_DATES = {"date", "datum", "datetime", "timestamp"}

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

    def having(term: re.Pattern[str]) -> list[tuple[int, list[str]]]:
        # What only names the unit is left out, since it differs: "Lat (°N)", "lon_e".
        split = (term.subn("", " ".join(words(re.sub(r"[(\[].*", "", name)))) for name in names)
        return [
            (column, [word for word in rest.split() if word not in _DEGREES])
            for column, (rest, found) in enumerate(split)
            if found and _UNCERTAINTIES.isdisjoint(rest.split())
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
    split = words(name)
    joined = "".join(split)
    if joined in _ID_NAMES or joined.removesuffix("id") in _ID_NOUNS:
        return True
    # A number may follow "id" or "code", but NO2 is a gas.
    last = split[-2] if split[-1].isdecimal() and split[-2:-1] not in ([], ["no"]) else split[-1]
    return last in _ID_ENDINGS or split[0] == "id"


def is_label(name: str, names: Sequence[str]) -> bool:
    """Whether whole numbers under this name would be known classes, as is y beside x1 and x2."""
    if name.lower() == "y":
        return len(names) > 2 and "x" not in map(str.lower, names)
    return not _LABEL_ENDINGS.isdisjoint(words(name)[-1:])


def is_date(name: str) -> bool:
    split = words(name)
    return not _DATES.isdisjoint(split[:1] + split[-1:])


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
    units = {unit(name) for name in names}
    return (
        len(set(frames(names))) == 1
        or (len(units) == 1 and units != {""})
        or all(_COMPONENTS.intersection(words(name)) for name in names)
        or all(name.lower() in _CHANNELS for name in names)
    )


def are_numbered(names: Sequence[str]) -> bool:
    """Whether the names differ only in their numbers, and so say nothing of units."""
    return len({re.sub(r"\d+", "", name) for name in names}) == 1


def unit(name: str) -> str:
    """Return the unit that ends the name, as in ``mass (g)`` or ``depth_m``, or nothing."""
    if bracketed := re.search(r"[(\[](.+)[)\]]$", name):
        return bracketed[1].lower()
    split = words(name)
    return split[-1] if len(split) > 1 and split[-1] in _UNITS else ""
