"""An outlier's fault in words: its values beside those of the rows like it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from valleys.explain.blame import Fault, usual_codes, usual_range
from valleys.explain.traits.base import plain
from valleys.explain.traits.numbers import spell, split_unit
from valleys.runtime.arrays import Floats
from valleys.tables.selection import Selection

Facts = Mapping[str, Any]

_SHOWN = 3  # Columns of a reason, and values of a category.
_BOUNDS = "low", "high", "usual_low", "usual_high"


def tell_fault(
    fault: Fault, points: Floats, ordinary: Floats, names: Sequence[str], selection: Selection
) -> tuple[str, tuple[Facts, ...]]:
    """Return the reason for one point or a burst of them, and its figures by column."""
    own, peers = map(selection.scaling.undo, (points, ordinary[fault.peers]))

    def compare(at: int) -> Facts:
        levels = selection.levels[at] if selection.levels else None
        if levels is None and at not in selection.categorical:
            return {"column": names[at], **_bounds(own[:, at], peers[:, at])}
        values, usual = (
            [_level(code, levels) for code in usual_codes(each[:, at])] for each in (own, peers)
        )
        return {"column": names[at], "values": values, "usual_values": usual}

    like = f"rows like {'them' if len(own) > 1 else 'it'}"
    if fault.partner is not None:
        partner = compare(fault.partner)
        name, value, _ = _words(partner)
        like = f"rows with {name} {'near ' * ('low' in partner and len(own) == 1)}{value}"
    facts = tuple(map(compare, fault.columns))
    first, *others = map(_words, facts[:_SHOWN])
    parts = [
        "{} {}, where {like} have {}".format(
            *first, like="most rows" if fault.is_everywhere else like
        )
    ]
    parts += ["{} {} against {}".format(*each) for each in others]
    return "; ".join(parts + ["and more columns"] * (len(facts) > _SHOWN)), facts


def spell_length(length: float, unit: str) -> str:
    length, unit = (length / 1000, "km") if unit == "m" and length >= 1000 else (length, unit)
    return f"{_number(length, np.inf, 2)} {unit}".strip()


def _level(code: float, levels: Sequence[str] | None) -> str:
    if levels is None:
        return f"{code:.15g}"
    return levels[round(code)] if code >= 0 else "(a new value)"


def _bounds(own: Floats, peers: Floats) -> dict[str, float]:
    ends = [np.nanmin(own), np.nanmax(own), *usual_range(peers)]
    # Undoing a scaling leaves a trace in the last digits, which would show beside a 0.
    least = np.nanmax(np.abs(peers), initial=1e-290)
    digits = (12 - int(np.log10(max(abs(end), least))) for end in ends)
    rounded = (round(float(end), count) + 0 for end, count in zip(ends, digits, strict=True))
    return dict(zip(_BOUNDS, rounded, strict=True))


def _words(facts: Facts) -> tuple[str, str, str]:
    """Spell a column's name, the rows' own values and the usual ones."""
    if "values" in facts:
        return plain(facts["column"]), _either(facts["values"]), _either(facts["usual_values"])
    name, unit = split_unit(plain(facts["column"]))
    low, high, usual_low, usual_high = bounds = [facts[key] for key in _BOUNDS]
    step = np.diff(np.unique(bounds)).min(initial=np.inf) / 5  # Enough to tell all four apart.
    own = _number(low, min(step, 0.01), 4) if low == high else _span(low, high, step)
    return name, own + unit, _span(usual_low, usual_high, step)


def _either(values: list[str]) -> str:
    return " or ".join([*map(plain, values[:_SHOWN]), *["others"] * (len(values) > _SHOWN)])


def _span(low: float, high: float, step: float) -> str:
    return " to ".join(dict.fromkeys(_number(end, step, 2) for end in (low, high)))


def _number(value: float, step: float, digits: int) -> str:
    """Write a number to the step's digit, and with so many at least, but no zeros after them."""
    if not np.isfinite(value):
        return str(value)
    text = spell(float(value), step, abs(value) / 10 ** (digits - 1))
    return text.rstrip("0").removesuffix(".") if "." in text and "e" not in text else text
