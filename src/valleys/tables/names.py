"""What the names of columns say about their meaning."""

import re
from collections.abc import Sequence
from functools import lru_cache

from valleys.space.names import DECLINATION, LATITUDE, LONGITUDE, RIGHT_ASCENSION, words

_DEGREES = {"n", "s", "e", "w", "x", "y", "dd", "deg", "degrees", "dec", "decimal"}
_UNCERTAINTIES = {"err", "error", "sd", "std", "sigma", "acc", "accuracy"}

_SKY_WORDS = {
    "deg",
    "degrees",
    "j",
    "b",
    "2000",
    "1950",
    "icrs",
    "fk",
    "5",
    "mean",
    "obj",
    "target",
}

_ID_ENDINGS = {"id", "idx", "key", "no", "nr", "num", "number", "code", "ip", "sku", "ean", "isbn"}
_ID_ENDINGS |= {"fips", "barcode", "ref", "reference", "ssn", "imei", "mmsi", "uuid", "guid"}
_ID_NAMES = {"", "index", "rownames", "unnamed0", "indexlevel0", "fid", "gid", "oid", "uid"}
_ID_NAMES |= {"geoid", "serial"}
_CODES = {
    "postcodes": {"zip", "zipcode", "postcode", "postal", "postalcode", "pin", "pincode", "plz"}
    | {"postleitzahl", "cep", "cp", "npa", "postnummer", "postnr", "psc", "邮编", "郵便番号"},
    "phone numbers": {
        "phone",
        "telephone",
        "tel",
        "fax",
        "mobile",
        "cellphone",
        "msisdn",
        "telefon",
    }
    | {"telefono", "teléfono", "téléphone", "telefone", "handy", "celular", "whatsapp"},
    "years": {"year", "yr", "yyyy", "jahr", "baujahr", "année", "annee", "año", "ano", "anno"}
    | {"jaar", "rok", "år", "год", "年"},
}
_AMOUNTS = {"price", "cost", "amount", "revenue", "sales", "salary", "income", "spend", "budget"}
_AMOUNTS |= {"value", "total", "count", "population", "pop", "gdp", "balance", "profit", "assets"}
_AMOUNTS |= {"volume", "size", "bytes", "area", "views", "rent", "preis", "umsatz", "precio"}
_AMOUNTS |= {"prix", "prezzo", "preço", "harga", "usd", "eur", "inr", "idr", "krw", "jpy", "vnd"}
# Alone or with "id" run on. That ending is no sign by itself: acid, lipid, paid.
_ID_NOUNS = {"row", "object", "geoname", "record", "user", "customer", "client", "account"}
_ID_NOUNS |= {"invoice", "product", "item", "patient", "subject", "participant", "station"}
_LABEL_ENDINGS = {"label", "class", "cluster", "target", "species", "category", "group"}
_LABEL_ENDINGS |= {"type", "classification"}
_DATES = {"date", "datum", "datetime", "timestamp", "fecha"}
_EVENTS = {"day", "when", "joined", "created", "updated", "opened", "closed", "born", "dob", "due"}

_WHOLE_POSITIONS = re.compile(
    r"\w*embeddings?|(the|wkb)?geom(etry)?|wk[bt]|coord(inate)?s|lat(itude)?l(ng|on\w*)|l(ng|on\w*)lat"
)
_AXES = dict.fromkeys(["x", "easting", "eastings", "east", "rechtswert", "ostwert"], 0)
_AXES |= dict.fromkeys(["y", "northing", "northings", "north", "hochwert", "nordwert"], 1)
_AXES |= {"z": 2}
# What stands beside an axis in the name of a position, and not in that of a speed or a force.
_POSITION_WORDS = (
    "coord(inate)?s?|coordenadas?|koord(inate)?|pos(ition)?|point|pt|loc(ation)?|cent(roid|er|re)"
    "|map|geo|proj(ected)?|world|global|utm|itm|bng|rd|gk|lv|etrs|wgs|nad|osgb|osgr|epsg"
)
# LAMMPS adds u for unwrapped and s for scaled.
_RUN_ON = re.compile(
    f"(?P<before>{_POSITION_WORDS})?(?P<axis>[xyz])(?P<after>{_POSITION_WORDS}|u|s|su)?"
)
_HEIGHTS = {"altitude", "alt", "elevation", "elev", "height", "depth"}
_CHANNELS = {"r", "g", "b", "red", "green", "blue"}
_COMPONENTS = {"pc", "pca", "component", "dim", "emb", "embedding", "vec", "vector", "umap", "tsne"}
_UNITS = {
    "nm",
    "um",
    "µm",
    "μm",
    "mm",
    "cm",
    "m",
    "km",
    "ft",
    "mg",
    "g",
    "kg",
    "ms",
    "s",
    "px",
    "deg",
}


def default_name(column: int) -> str:
    return f"column{column + 1}"


def is_default(name: str) -> bool:
    return bool(re.fullmatch(r"column\d+", name))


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

    if not (latitudes := having(LATITUDE)):
        return []
    longitudes = having(LONGITUDE)
    pairs = [(one, other) for one, rest in latitudes for other, same in longitudes if rest == same]
    if pairs:
        return pairs
    # One of each, as whole words, belong together whatever else they are called.
    whole = [
        [at for at, _ in found if any(map(term.fullmatch, words(names[at])))]
        for term, found in ((LATITUDE, latitudes), (LONGITUDE, longitudes))
    ]
    return [(whole[0][0], whole[1][0])] if list(map(len, whole)) == [1, 1] else []


def is_degrees(name: str) -> bool:
    """Whether the name is that of a latitude or a longitude."""
    return any(term.fullmatch(word) for word in words(name) for term in (LATITUDE, LONGITUDE))


def skies(names: Sequence[str]) -> list[tuple[int, int]]:
    """Return the position of each right ascension and declination."""
    spelled = [" ".join(words(re.sub(r"[(\[].*", "", name))) for name in names]

    def having(term: re.Pattern[str]) -> list[tuple[int, list[str]]]:
        rests = (
            (at, name[found.end() :])
            for at, name in enumerate(spelled)
            if (found := term.match(name))
        )
        return [(at, rest.split()) for at, rest in rests if _SKY_WORDS.issuperset(rest.split())]

    return [
        (ascension, declination)
        for ascension, rest in having(RIGHT_ASCENSION)
        for declination, same in having(DECLINATION)
        # Alone, the Greek letters are as likely to be bands of an EEG.
        if rest == same and spelled[ascension] != "alpha"
    ]


def axes(names: Sequence[str]) -> list[tuple[int, ...]]:
    """Return the positions of each set of x, y and perhaps z. Bare names beat all others.

    >>> axes(["id", "ycoord", "xcoord", "vx", "vy"]), axes(["speed_x", "speed_y"])
    ([(2, 1)], [])
    """
    sets: dict[str, dict[int, int]] = {}
    for column, name in enumerate(names):
        if (found := _axis(name)) and _is_position(found[1]):
            sets.setdefault(found[1], {}).setdefault(found[0], column)
    whole = {rest: each for rest, each in sets.items() if {0, 1} <= each.keys()}
    if len(whole) == 1 and 2 in sets.get("", {}):  # As POINT_X, POINT_Y and Z.
        next(iter(whole.values())).setdefault(2, sets[""][2])
    chosen = [whole[""]] if "" in whole else whole.values()
    return [tuple(each[axis] for axis in sorted(each)) for each in chosen]


@lru_cache(2**15)
def _axis(name: str) -> tuple[int, str] | None:
    """Return which axis the name is of, from 0, and the rest of the name less its unit."""
    split = words(re.sub(r"(?<=.)[(\[].*", "", name))
    split = split[:-1] if len(split) > 1 and split[-1] in _UNITS | {"dd"} else split
    for at, word in enumerate(split):
        before, after = split[:at], split[at + 1 :]
        if run_on := _RUN_ON.fullmatch(word):
            word = run_on["axis"]
            before += filter(None, [run_on["before"], run_on["after"]])
        elif word in ("e", "n") and "utm" in split:
            word = "x" if word == "e" else "y"
        if word in _AXES:
            return _AXES[word], " ".join(before + after)
    return None


def _is_position(rest: str) -> bool:
    """Whether an axis with these other words in its name is a position. x1 is none."""
    return rest in ("", "u", "s", "su") or bool(
        re.search(rf"\b({_POSITION_WORDS})\b", rest) and _UNCERTAINTIES.isdisjoint(rest.split())
    )


def code(name: str) -> str | None:
    """Return what whole numbers under this name would be, if postcodes, phone numbers or years."""
    split = words(name)
    return next((kind for kind, terms in _CODES.items() if terms.intersection(split)), None)


def is_amount(name: str) -> bool:
    return bool(unit(name)) or not _AMOUNTS.isdisjoint(words(name))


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


def is_event(name: str) -> bool:
    """Whether numbers such as 45301 under this name would be a spreadsheet's count of days."""
    return not _EVENTS.isdisjoint(words(name))


def holds_positions(name: str) -> bool:
    """Whether the name promises a whole position or vector in each cell."""
    return bool(_WHOLE_POSITIONS.fullmatch("".join(words(name))))


def vector_columns(names: Sequence[str]) -> list[int]:
    """Return the columns of a vector that is spread over them, as emb_0 to emb_383, or none."""
    runs: dict[str, list[int]] = {}
    for column, name in enumerate(names):
        if numbered := re.fullmatch(r"(\D*)\d+", name):
            runs.setdefault(numbered[1], []).append(column)
    found = [
        run for stem, run in runs.items()
        if len(run) >= (8 if _COMPONENTS.intersection(words(stem)) else 32)
    ]  # fmt: skip
    return found[0] if len(found) == 1 and 2 * len(found[0]) > len(names) else []


def is_axis(name: str) -> bool:
    return _axis(name) is not None


def frames(names: Sequence[str]) -> list[str]:
    """Return a key for each column that the axes of one space share: x, y, z or v_x, v_y."""
    found = list(map(_axis, names))
    has_plane = sum(map(bool, found)) > 1

    def frame(column: int) -> str:
        split = words(names[column])
        if axis := found[column]:
            return "" if _is_position(axis[1]) else axis[1]
        if has_plane and _HEIGHTS.intersection(split):
            return " ".join(word for word in split if word not in _HEIGHTS | _UNITS)
        return f"column {column}"

    return list(map(frame, range(len(names))))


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
