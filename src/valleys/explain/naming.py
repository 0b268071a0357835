"""Short names for clusters, made of their traits, of which no two are alike."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from valleys.explain.traits.base import Trait, plain
from valleys.explain.traits.numbers import spell, split_unit

_NAME_LENGTH, _WORDS_IN_NAME = 40, 3


def name_clusters(traits: Mapping[int, Sequence[Trait]]) -> dict[int, str]:
    """Name each label. Those that would share a name also get what only they have."""
    names = {label: _joined(_parts(own)) or f"cluster {label}" for label, own in traits.items()}
    for rivals in _alike(names):
        details = {label: _details(traits[label]) for label in rivals}
        counts = Counter(detail for own in details.values() for detail in {*own})
        for label, own in details.items():
            if own and counts[rarest := min(own, key=counts.__getitem__)] < len(rivals):
                names[label] = _ending_in(rarest, _parts(traits[label], exact=True))
    for rivals in _alike(names):
        names |= {label: _ending_in(f"cluster {label}", _parts(traits[label])) for label in rivals}
    return names


def _alike(names: Mapping[int, str]) -> list[list[int]]:
    """Return the labels whose names have the same parts, in whatever order."""
    by_parts = defaultdict(list)
    for label, name in names.items():
        by_parts[frozenset(name.split(", "))].append(label)
    return [labels for labels in by_parts.values() if len(labels) > 1]


def _parts(traits: Sequence[Trait], exact: bool = False) -> list[str]:
    """Say what the rows are, where a column says so, before how they measure."""
    if towns := [trait.short for trait in traits if trait.kind == "examples" and trait.short]:
        return towns
    clear = [trait for trait in traits if trait.short and trait.score >= traits[0].score / 2]
    clear.sort(key=lambda trait: trait.kind not in ("words", "category"))
    parts: list[str] = []
    for trait in clear:
        whole = _detail(trait) if exact else trait.short
        parts += trait.facts["words"][:_WORDS_IN_NAME] if trait.kind == "words" else [whole]
    return parts


def _details(traits: Sequence[Trait]) -> list[str]:
    """Return all that could tell a cluster from one of the same name, the best first."""
    words = [word for trait in traits for word in trait.facts.get("words", ())]
    return [*words, *filter(None, (_detail(trait) for trait in traits if trait.kind != "words"))]


def _detail(trait: Trait) -> str:
    """Word a trait exactly: "wing near 61 mm" for "low wing"."""
    if trait.kind == "examples":
        return plain(trait.facts["values"][0], _NAME_LENGTH // 2)
    if trait.kind != "number":
        return trait.short
    (name, unit), facts = split_unit(plain(trait.column)), trait.facts
    return f"{name} near {spell(facts['value'], (facts['high'] - facts['low']) / 10)}{unit}"


def _ending_in(needed: str, parts: Sequence[str]) -> str:
    """Put before the needed part as many of the others as leave it room."""
    room = _NAME_LENGTH - len(f", {needed}")
    others = [part for part in parts if part != needed and len(part) <= room]
    return _joined([_joined(others, room), needed])


def _joined(parts: Iterable[str], length: int = _NAME_LENGTH) -> str:
    name = ""
    for part in dict.fromkeys(parts):
        longer = f"{name}, {part}" if name else plain(part, length)
        name = longer if len(longer) <= length else name
    return name
