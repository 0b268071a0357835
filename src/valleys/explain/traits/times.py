"""Columns of dates: a stretch of time, a season, the weekend or a part of the day."""

import numpy as np

from valleys.explain.traits.base import Finding, Groups, Trait, plain
from valleys.explain.traits.categories import find_values
from valleys.explain.traits.numbers import compare_ranks, summarise
from valleys.runtime.arrays import Floats
from valleys.tables.dates import DAY, spell_date

_SEASONS = ["December to February", "March to May", "June to August", "September to November"]
_HOURS = ["00:00 to 06:00", "06:00 to 12:00", "12:00 to 18:00", "18:00 to 24:00"]
_DAYS = ["on weekdays", "at weekends"]


def find_times(column: str, seconds: Floats, groups: Groups) -> list[Finding]:
    is_present = np.isfinite(seconds)
    if not is_present.any():
        return []
    findings, span = [_stretch(column, seconds, groups)], np.ptp(seconds[is_present])
    whole = np.where(is_present, seconds, 0).astype(np.int64)
    # A cycle says more than the stretch only if the data goes round it more than once.
    cycles = []
    if span > 500 * DAY:
        months = whole.astype("M8[s]").astype("M8[M]").astype(np.int64)
        cycles.append((_SEASONS, (months + 1) % 12 // 3))
    if span > 14 * DAY:
        cycles.append((_DAYS, (whole // DAY + 3) % 7 // 5))  # 1970 began on a Thursday.
    if span > 2 * DAY:
        cycles.append((_HOURS, whole % DAY // (DAY // 4)))
    for parts, codes in cycles:
        codes = np.where(is_present, codes, len(parts))
        findings.append(find_values(column, codes, parts, groups, [len(parts)]))
    return findings


def _stretch(column: str, seconds: Floats, groups: Groups) -> Finding:
    scores = 0.9 * compare_ranks(seconds, groups).narrowness

    def trait(label: int) -> Trait:
        rows = groups.members(label)
        own = summarise(seconds[rows], groups.weights[rows])
        step = DAY if own.high - own.low > 3 * DAY else 1
        low, middle, high = (
            spell_date(at // step * step) for at in (own.low, own.median, own.high)
        )
        text = f"{plain(column)} {' to '.join(dict.fromkeys([low, high]))}"
        facts = {"low": low, "value": middle, "high": high}
        return Trait(column, "date", text, f"around {middle}", float(scores[label]), facts)

    return Finding(scores, trait)
