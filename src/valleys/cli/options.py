"""The options that several commands share."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import click

Decorator = Callable[[Any], Any]

ALGORITHMS = ["optics", "dbscan", "hdbscan", "deliclu", "fast-optics", "hisc", "hico", "dish"]
METHODS = ["auto", "threshold", "xi", "stable", "maxima", "gradient", "ranges"]

_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?"
_DEGREES = {"deg": 1, "°": 1, "arcmin": 60, "arcsec": 3600, "mas": 3_600_000}  # In one degree.
_SECONDS = {"ms": 1e-3, "s|secs?|seconds?": 1, "mins?|minutes?": 60, "h|hrs?|hours?": 3600}
_SECONDS |= {"d|days?": 86_400, "w|weeks?": 604_800, "y|years?": 31_557_600}

INPUT = click.Path(allow_dash=True, path_type=Path)
OUTPUT = click.Path(allow_dash=True, readable=False, path_type=Path)


class Ending(click.Path):
    """A file to write, whose name must tell what it will hold."""

    def __init__(self, *suffixes: str) -> None:
        super().__init__(readable=False, path_type=Path)
        self.suffixes = suffixes

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if Path(value).suffix.lower() not in self.suffixes:
            self.fail(f"{value} must end in {' or '.join(self.suffixes)}.", param, ctx)
        return super().convert(value, param, ctx)


SAVED, FIGURE, PAGE = Ending(".npz"), Ending(".png", ".svg", ".pdf"), Ending(".html", ".htm")


class Metres(NamedTuple):
    """A distance that was typed with a unit, and so suits only places and maps."""

    value: float


class Degrees(NamedTuple):
    """An angle that was typed with a unit, and so suits only the sky metric."""

    value: float


class Seconds(NamedTuple):
    """A duration that was typed with a unit, and so suits only dates."""

    value: float


def distance(text: str) -> float | Metres | Degrees:
    """Read ``0.5``, ``150m``, ``2km`` or ``30arcsec``."""
    from valleys.space.units import METRES  # Its package loads Numba.

    if angle := re.fullmatch(rf"\s*({_NUMBER})\s*({'|'.join(_DEGREES)})\s*", text.lower()):
        return Degrees(float(angle[1]) / _DEGREES[angle[2]])
    typed = re.fullmatch(rf"(.*?)\s*({'|'.join(METRES)})?", text.strip().lower(), re.DOTALL)
    number, unit = typed.groups() if typed else (text, None)
    try:
        return Metres(float(number) * METRES[unit]) if unit else float(number)
    except ValueError:
        raise ValueError(f"{text!r} is no distance, such as 0.5, 150m or 2km.") from None


def duration(text: str) -> float | Seconds:
    """Read ``2d``, ``90min`` or a bare number."""
    typed = re.fullmatch(rf"\s*({_NUMBER})\s*([a-z]*)\s*", text.lower())
    if typed and (number := float(typed[1])) > 0:
        if not typed[2]:
            return number
        for units, seconds in _SECONDS.items():
            if re.fullmatch(units, typed[2]):
                return Seconds(number * seconds)
    raise ValueError(f"{text!r} is no duration, such as 30s, 90min, 6h, 2d, 1w or 5.")


def box(text: str) -> float | list[float | None]:
    """Read ``10``, for all axes, or a side for each, as in ``10,10,none``."""
    try:
        sides = [
            None if side.strip().lower() in ("", "none") else float(side)
            for side in text.split(",")
        ]
    except ValueError:
        raise ValueError(f"{text!r} is not like 10 or 10,10,none.") from None
    return sides[0] if len(sides) == 1 and sides[0] is not None else sides


def share(text: str) -> float:
    """Read ``50%`` or ``0.5``."""
    typed = re.fullmatch(rf"\s*({_NUMBER})\s*(%?)\s*", text)
    if not typed or not 0 < (value := float(typed[1]) / (100 if typed[2] else 1)) <= 1:
        raise ValueError(f"{text!r} is no share, such as 50% or 0.5.")
    return value


def spans(text: str) -> list[list[tuple[int, int]]]:
    """Read each cluster's spans, as in ``0:120+200:210,300:450``, or from ``@file``."""
    if text.startswith("@"):
        try:
            text = Path(text[1:]).read_text("utf-8").strip()
        except OSError as error:
            raise ValueError(f"Cannot read {text[1:]}: {error.strerror}.") from None
    if not re.fullmatch(r"\d+:\d+([,+]\d+:\d+)*", text):
        raise ValueError(f"{text[:60]!r} is not like 0:120,300:450.")
    return [
        [(int(start), int(stop)) for start, stop in re.findall(r"(\d+):(\d+)", cluster)]
        for cluster in text.split(",")
    ]


def naming(text: str) -> tuple[int, str]:
    label, equals, name = text.partition("=")
    if not (equals and label.isdecimal()):
        raise ValueError(f"{text!r} is not like 3=Boston.")
    return int(label), name


def size(text: str) -> float:
    """Read a count, or a fraction or weight."""
    return int(text) if text.isdecimal() else float(text)


def setting(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise ValueError(f"{text!r} is not like NAME=VALUE.")
    name = name.strip().replace("-", "_")
    for read in (int, distance):
        try:
            return name, read(value)
        except ValueError:
            continue
    return name, {"true": True, "false": False, "none": None}.get(value.lower(), value)


def separator(text: str) -> str:
    character = {"tab": "\t", "\\t": "\t", "space": " "}.get(text, text)
    if len(character) != 1 or character in '"\r\n':
        raise ValueError("give one character, or the word tab or space.")
    return character


class Option(click.Option):
    """An option that --help lists under a heading."""

    def __init__(self, *arguments: Any, heading: str, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.heading = heading


def option(heading: str, flags: str, metavar: str | None, help: str, **settings: Any) -> Decorator:
    return click.option(
        *flags.split(), cls=Option, heading=heading, metavar=metavar, help=help, **settings
    )


def stack(*decorators: Decorator) -> Decorator:
    def apply(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


# fmt: off
reading_options = stack(
    option("Reading", "--separator", "CHAR", "One character, tab or space.", type=separator),
    option("Reading", "--decimal", None, "The decimal mark.", type=click.Choice(".,")),
    option("Reading", "--encoding", "NAME", "Such as utf-8 or cp1250."),
    option("Reading", "--header/--no-header", None, "Whether the first row has names.",
           default=None),
    option("Reading", "--skip-rows", "N", "Rows above the table.", type=click.IntRange(min=0)),
    option("Reading", "--dates", None, "Whether 01/02/2024 has the day or the month first.",
           type=click.Choice(["dmy", "mdy"])),
    option("Reading", "--sheet", "NAME", "The sheet of a workbook."),
    option("Reading", "--layer", "NAME", "The layer of a map."),
    option("Reading", "--crs", "CODE", "The reference system, if the file lacks it: EPSG:2263."),
)
columns_option = option("Points", "-c --columns", "A,B", "Coordinates, by name or number.")
point_options = stack(
    columns_option,
    option("Points", "--metric", "NAME", "earth, sky, euclidean, cosine, manhattan, ..."),
    option("Points", "--scale", "RULE", "auto, none, robust, standard or range.",
           type=click.Choice(["auto", "none", "robust", "standard", "range"])),
    option("Points", "--weight", "COLUMN", "How many rows each row counts as."),
    option("Points", "--box", "A,B", "The sides of a periodic box; none for an open axis.",
           type=box),
)
time_options = stack(
    option("Points", "--time", "COLUMN", "Cluster in space and time, with --eps and --within."),
    option("Points", "--within", "DURATION", "The gap in time that counts as --eps: 2d, 90min.",
           type=duration),
)
min_samples_option = option(
    "Method", "--min-samples", "N", "Rows that make a spot dense; more is smoother.", type=int
)
n_neighbors_option = option(
    "Method", "--n-neighbors", "N", "For lof, hisc and hico.", type=int
)
set_option = option(
    "Method", "--set settings", "NAME=VALUE", "Any other parameter, by its name in Python.",
    type=setting, multiple=True,
)
n_jobs_option = option("Options", "-j --n-jobs", "N", "Threads; all cores by default.", type=int)
method_options = stack(
    option("Method", "--algorithm", "NAME", ", ".join(ALGORITHMS) + ".",
           type=click.Choice(ALGORITHMS, case_sensitive=False)),
    option("Method", "--layout", None, "Lay many columns out in a few, by their neighbours.",
           type=click.Choice(["auto", "yes", "no"], case_sensitive=False)),
    min_samples_option,
    option("Method", "--max-eps", "DISTANCE", "Look no farther than this.", type=distance),
    option("Method", "--method", "NAME", ", ".join(METHODS) + ".",
           type=click.Choice(METHODS, case_sensitive=False)),
    option("Method", "--eps", "DISTANCE", "Cut at this height: 0.5, 150m, 2km.", type=distance),
    option("Method", "--n-clusters", "N", "Keep this many, the most prominent.", type=int),
    option("Method", "--share", "SHARE", "Cut where this much is in clusters: 50%.", type=share),
    option("Method", "--xi", "SHARE", "Cut at walls this steep, such as 0.05.", type=float),
    option("Method", "--ranges spans", "A:B,C:D", "Take these spans of the plot.", type=spans),
    option("Method", "--min-cluster-size", "N", "The smallest cluster.", type=size),
    n_neighbors_option,
    set_option,
)
large_options = stack(
    option("Large data", "--approximate", None, "Give up exactness for speed in many columns.",
           flag_value=True, default=None),
    option("Large data", "--scheduler", "ADDRESS", "Run on a Dask cluster, from Parquet or .npy."),
)
output_options = stack(
    option("Options", "-o --output", "FILE",
           "Write the rows with their results: .csv, .tsv, .parquet, .xlsx, .geojson, .gpkg, "
           ".las, .laz, .ply, or - for standard output.", type=OUTPUT),
    option("Options", "--json as_json", None, "Print the summary as JSON.", is_flag=True),
)
# fmt: on

# All that ``open_source`` and ``cluster_source`` take, for the commands that show its result.
clustering_options = stack(
    click.argument("file", type=INPUT),
    n_jobs_option,
    point_options,
    time_options,
    method_options,
    reading_options,
    large_options,
)
