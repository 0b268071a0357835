"""The options that several commands share."""

import re
import shlex
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from valleys.pipeline.methods import ALGORITHMS, METHODS
from valleys.pipeline.settings import Settings
from valleys.pipeline.units import NUMBER, read_distance, read_duration
from valleys.tables import wording

Decorator = Callable[[Any], Any]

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


def distance(text: str) -> float | str:
    """Check ``0.5``, ``150m`` or ``30arcsec``. A unit waits until the metric is known."""
    value, unit = read_distance(text)
    return text if unit else value


def duration(text: str) -> float | str:
    value, unit = read_duration(text)
    return text if unit else value


def layout(text: str) -> bool | str:
    if (choice := text.lower()) not in ("auto", "yes", "no"):
        raise ValueError(f"{text!r} is not one of auto, yes and no.")
    return choice if choice == "auto" else choice == "yes"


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


def codes(text: str) -> list[float]:
    try:
        return [] if text.strip().lower() == "none" else [*map(float, text.split(","))]
    except ValueError:
        raise ValueError(f"{text!r} is not like -9999,999 or none.") from None


def share(text: str) -> float:
    """Read ``50%`` or ``0.5``."""
    typed = re.fullmatch(rf"\s*({NUMBER})\s*(%?)\s*", text)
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


def merging(text: str) -> list[int]:
    if not re.fullmatch(r"\d+(\s*,\s*\d+)+", text.strip()):
        raise ValueError(f"{text!r} is not like 25,26.")
    return [*map(int, text.split(","))]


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


# How each kind of value in ``Settings`` is read. Any other is text.
_KINDS: dict[str, Any] = {
    "N": int,
    "NUMBER": float,
    "SIZE": size,
    "SHARE": share,
    "CODES": codes,
    "DISTANCE": distance,
    "DURATION": duration,
    "A:B,C:D": spans,
    "[auto|yes|no]": layout,
}
_FLAGS = {"columns": "-c --columns", "sample_weight": "--weight", "spans": "--ranges"}


def flag(name: str) -> str:
    """Return the option for a parameter."""
    return _FLAGS.get(name, "--" + name.replace("_", "-")).split()[-1]


def for_command(text: str) -> str:
    """Spell the options in an error or a note as they are typed."""
    return text.spelled(_typed) if isinstance(text, wording.Message) else text


def _typed(option: wording.Option) -> str:
    name, value = option
    if value is None or isinstance(value, bool):
        return flag(f"no_{name}" if value is False else name)
    text = option_text(name, value)
    return f"{flag(name)} {repr(text) if text in ('.', ',') else shlex.quote(text)}"


def option_text(name: str, value: Any) -> str:
    """Spell the value of a parameter as its option takes it."""
    value = value.tolist() if hasattr(value, "tolist") else value
    text = ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
    text = text.replace("_", "-") if name == "algorithm" else text
    return "tab" if text == "\t" else text


def settings_options(*names: str) -> Decorator:
    """Make an option of each field of ``Settings``, or of those that have these names or steps."""
    choices = {"ALGORITHM": [name.replace("_", "-") for name in ALGORITHMS], "METHOD": [*METHODS]}
    found = []
    for field in fields(Settings):
        step, kind, text = (field.metadata[key] for key in ("step", "kind", "help"))
        if not kind or (names and not {field.name, step} & {*names}):
            continue
        reading: dict[str, Any] = {"type": _KINDS.get(kind, str)}
        if kind == "FLAG":
            kind, reading = None, {"flag_value": True, "default": None}
        elif kind in choices:
            reading = {"type": click.Choice(choices[kind], case_sensitive=False)}
            kind, text = "NAME", ", ".join(choices[kind]) + "."
        flags = f"{_FLAGS.get(field.name, flag(field.name))} {field.name}"
        found.append(
            option("Points" if step == "points" else "Method", flags, kind, text, **reading)
        )
    return stack(*found)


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
box_option = option(
    "Points", "--box", "A,B", "The sides of a periodic box; none for an open axis.", type=box
)
set_option = option(
    "Method", "--set parameters", "NAME=VALUE", "Any other parameter, by its name in Python.",
    type=setting, multiple=True,
)
n_jobs_option = option("Options", "-j --n-jobs", "N", "Threads; all cores by default.", type=int)
scheduler_option = option(
    "Reading", "--scheduler", "ADDRESS", "Run on a Dask cluster, from Parquet or .npy."
)
output_options = stack(
    option("Options", "-o --output", "FILE",
           "Write the rows with their results: .csv, .tsv, .parquet, .xlsx, .geojson, .gpkg, "
           ".las, .laz, .ply, or - for standard output.", type=OUTPUT),
    option("Options", "--json as_json", None, "Print the summary as JSON.", is_flag=True),
)
# fmt: on

# All that ``cluster_file`` takes, for the commands that show its result.
clustering_options = stack(
    click.argument("file", type=INPUT),
    n_jobs_option,
    settings_options(),
    box_option,
    set_option,
    option(
        "Edits",
        "--previous",
        "RUN",
        "Keep the numbers and names of this saved result.",
        type=click.Path(path_type=Path),
    ),
    option(
        "Edits",
        "--edits",
        "FILE",
        "Apply the explorer's edits.json.",
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
    ),
    option(
        "Edits", "--merge merges", "N,M", "Make these clusters one.", type=merging, multiple=True
    ),
    option("Edits", "--name names", "N=TEXT", "Name cluster N.", type=naming, multiple=True),
    reading_options,
    scheduler_option,
)
