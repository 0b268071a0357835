"""Words for messages about tables."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

_OPTION = re.compile(
    r"--(?:(columns)(?: (\S+,\S*[^\s.,]))?|(metric|scale|dates) (\w+)|(decimal|separator) ('.')"
    r"|(no-header|skip-rows|header|decimal|separator|encoding|sheet|scale|weight|metric|time"
    r"|within|eps|max-eps|algorithm|method|layout|n-clusters|share))"
)


def listing(names: Sequence[str], most: int = 30) -> str:
    """Join names for a message, leaving out the middle of a long list."""
    if len(names) > most:
        names = [*names[: most - 2], f"... {len(names) - most + 1:,} more ...", names[-1]]
    return " ".join(", ".join(names).split())


def counted(count: float, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def for_python(message: str) -> str:
    """Spell the command's options in a message as keyword arguments.

    >>> for_python("Give --columns Y,X --metric earth, or --skip-rows.")
    "Give columns=['Y', 'X'] metric='earth', or skip_rows=."
    """

    def keyword(found: re.Match[str]) -> str:
        name, value, *_ = [*filter(None, found.groups()), ""]
        if name == "no-header":
            return "header=False"
        if value and not value.startswith("'"):
            value = repr(value.split(",") if name == "columns" else value)
        return f"{name.replace('-', '_')}={value}"

    return _OPTION.sub(keyword, message)


@contextmanager
def errors_for_python() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        if len(error.args) == 1:
            error.args = (for_python(str(error)),)
        raise
