"""Words for errors and notes, and the options in them, which each front end spells in its way."""

from collections.abc import Callable, Sequence
from string import Formatter
from typing import Any, NamedTuple, Self


class Option(NamedTuple):
    """An option by its name in Python, and perhaps a value for it."""

    name: str
    value: Any = None

    def __str__(self) -> str:
        return f"{self.name}={'' if self.value is None else repr(self.value)}"


class Message(str):
    """Text that keeps its options as data. As a string, it spells them for Python.

    ``{name}`` is an option, which a keyword may give a value, and each ``{}`` takes one of the
    other arguments. Users' text is never in the template: it is an argument, or added with ``+``.

    >>> message = "There is no column '--x'. " + Message("Give {columns}.", columns=["Y", "X"])
    >>> message
    "There is no column '--x'. Give columns=['Y', 'X']."
    >>> message.spelled(lambda option: option.name.upper())
    "There is no column '--x'. Give COLUMNS."
    """

    parts: list[str | Option]

    def __new__(cls, template: str, /, *others: str | Option, **values: Any) -> Self:
        parts: list[str | Option] = []
        waiting = iter(others)
        for text, name, *_ in Formatter().parse(template):
            part = Option(name, values.get(name)) if name else "" if name is None else next(waiting)
            parts += [text, *getattr(part, "parts", [part])]
        message = super().__new__(cls, "".join(map(str, parts)))
        message.parts = [part for part in parts if part]
        return message

    @classmethod
    def of(cls, *parts: str | Option) -> Self:
        return cls("{}" * len(parts), *parts)

    def __reduce__(self) -> tuple[Any, ...]:
        return self.of, tuple(self.parts)

    def __add__(self, text: str) -> Self:
        return self.of(self, text)

    def __radd__(self, text: str) -> Self:
        return self.of(text, self)

    def spelled(self, spell: Callable[[Option], str]) -> str:
        return "".join(spell(part) if isinstance(part, Option) else part for part in self.parts)


def listing(names: Sequence[str], most: int = 30) -> str:
    """Join names for a message, leaving out the middle of a long list."""
    if len(names) > most:
        names = [*names[: most - 2], f"... {len(names) - most + 1:,} more ...", names[-1]]
    return " ".join(", ".join(names).split())


def counted(count: float, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
