"""The labelled sets that the default clustering is fitted to.

Their seeds are others than those of the tests and of the published scores.
"""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from numpy.random import Generator
from scipy.ndimage import zoom
from scipy.spatial import cKDTree

import fields
import labelled
from scenes import Labelled, log_uniform, one_shape

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import obvious

SETS_PER_FAMILY = 180
SETS = {"scene": 1200, "noisy scene": 600, "islands": 400, "few rows": 600, "measurements": 500}
SETS |= {"one shape": 700, "wide shape": 400, "sheet": 400, "crowd": 45, "mosaic": 45}
SETS |= {"star field": 500, "localisations": 300, "clumpy": 500, "skewed": 300, "settlements": 500}
# In these, one cluster too many or too few spoils the answer.
OBVIOUS = "groups", "unequal groups", "single", "large"
VARIANTS = 20  # Of each public set.
AS_GIVEN = 40  # Columns. More are nearly always laid out.


def families(paths: list[Path]) -> dict[str, Iterator[obvious.Case]]:
    """Each family has its own seed, so a change to one leaves the others as they were."""
    drawn = labelled.FAMILIES | fields.FAMILIES | {"crowd": crowd, "mosaic": mosaic}
    drawn |= {"one shape": one_shape, "wide shape": wide_shape, "sheet": sheet}
    drawn |= {"wide groups": wide_groups, "small balls": small_balls, "skewed": skewed}
    drawn |= {"settlements": settlements, "stays": stays}
    makers = {
        name: partial(draws, family, SETS.get(name, SETS_PER_FAMILY))
        for name, family in drawn.items()
    }
    makers |= {"groups": groups, "single": singles, "large": lambda rng: map(large, [rng] * 16)}
    makers |= {"unequal groups": lambda rng: map(unequal_groups, [rng] * 500)}
    for field in sorted({field_of(path) for path in paths}):
        makers[field] = partial(published, [path for path in paths if field_of(path) == field])
    return {name: make(np.random.default_rng([*name.encode()])) for name, make in makers.items()}


def field_of(path: Path) -> str:
    """The sets in a folder named ``fields`` start with the name of theirs."""
    return f"real {path.stem.partition('_')[0]}" if path.parent.name == "fields" else "published"


def draws(family, count: int, rng: Generator) -> Iterator[obvious.Case]:
    return (recorded(rng, *family(rng)) for _ in range(count))


def groups(rng: Generator) -> Iterator[obvious.Case]:
    for seed in range(10_000, 12_400):
        yield obvious.groups(seed, [100, 300, 1500, 4000, 20_000][seed % 5])
    for seed in range(20_000, 24_500):
        if (case := obvious.groups(seed, 4000)).points.shape[1] == 1:  # These are the hardest.
            yield case
    for seed in range(30_000, 33_000):  # So are very many small ones, which a background links.
        if "background" in (case := obvious.groups(seed)).story and case.truth.max() > 400:
            yield case
    yield from map(toy, [rng] * 400)


def singles(rng: Generator) -> Iterator[obvious.Case]:
    for seed in range(10_000, 12_400):
        yield obvious.single(seed, 40_000 if seed % 7 == 0 else 5000)
    for seed in range(1200):
        size = int(log_uniform(rng, 4, 600)), rng.choice([1, 2, 2, 3, 5, 10])
        points = rng.normal(size=size) if seed % 2 else rng.random(size)
        yield recorded(rng, points, np.zeros(len(points), int))


def published(paths: list[Path], rng: Generator) -> Iterator[obvious.Case]:
    for path in paths:
        with np.load(path) as data:
            points, labels = data["X"].astype(float), data["y"]
        for _ in range(VARIANTS * (3 if points.shape[1] > 3 else 1)):
            some, classes = variant(rng, points, labels)
            if classes.max() >= 0:
                yield recorded(rng, some, classes)


def recorded(rng: Generator, points: np.ndarray, labels: np.ndarray) -> obvious.Case:
    """Give some sets more columns, rounding, a few rows far out, a distant copy or a pile."""
    if rng.random() < 0.06 and points.shape[1] <= 3 and len(points) < 4000:
        added = int(log_uniform(rng, 1, 120))
        blur = spacing(points) * log_uniform(rng, 0.2, 2.5) / added**0.5
        points = np.hstack([points, rng.normal(0, blur, (len(points), added))])
    if rng.random() < 0.1 and points.shape[1] < 5 and (step := spacing(points)):
        step *= log_uniform(rng, 0.2, 2)
        points = np.round(points / step) * step
    if rng.random() < 0.1:
        rays = rng.normal(size=(rng.integers(1, 3 + len(points) // 200), points.shape[1]))
        rays *= log_uniform(rng, 1.5, 100, (len(rays), 1)) / np.linalg.norm(rays, axis=1)[:, None]
        far = points.mean(axis=0) + rays * np.linalg.norm(np.ptp(points, axis=0))
        points, labels = np.vstack([points, far]), np.append(labels, np.full(len(far), -1))
    if rng.random() < 0.03 and len(points) < 4000:
        points = np.vstack([points, points + np.ptp(points) * log_uniform(rng, 3, 1000)])
        labels = np.append(labels, np.where(labels < 0, -1, labels + labels.max() + 1))
    if rng.random() < 0.04:
        row, is_apart = rng.choice(np.flatnonzero(labels >= 0)), rng.random() < 0.5
        pile = points.min(axis=0) - np.ptp(points, axis=0) / 3 if is_apart else points[row]
        points = np.vstack([points, np.tile(pile, (copies := rng.integers(30, 300), 1))])
        labels = np.append(labels, np.full(copies, labels.max() + 1 if is_apart else labels[row]))
        return obvious.Case(points, labels, None, "repeated")
    return obvious.Case(points, labels, None, "")


def spacing(points: np.ndarray) -> float:
    return np.median(cKDTree(points).query(points[:200], [2])[0])


def wide_shape(rng: Generator) -> Labelled:
    """A ring, stripe, box or Gaussian whose blur fills many more columns."""
    while (points := obvious.single(rng.integers(30_000, 40_000), 3000).points).shape[1] > 3:
        pass
    points = np.hstack([points, rng.normal(size=(len(points), int(log_uniform(rng, 2, 120))))])
    return points, np.zeros(len(points), int)


def sheet(rng: Generator) -> Labelled:
    """One surface in space, rolled up or waved."""
    rows = int(log_uniform(rng, 400, 4000))
    along = rng.uniform(2, 6) + rng.uniform(4, 11) * rng.random(rows)
    rolled, waved = along * np.exp(1j * along), 2 * along + rng.uniform(2, 8) * 1j * np.sin(along)
    line = rolled if rng.random() < 0.6 else waved
    points = np.column_stack([line.real, line.imag, rng.uniform(0, rng.uniform(6, 30), rows)])
    return rng.normal(points, log_uniform(rng, 0.001, 0.4)), np.zeros(rows, int)


def wide_groups(rng: Generator) -> Labelled:
    """Gaussians in so many columns that each is about as wide as their distance."""
    columns, count = int(log_uniform(rng, 25, 110)), int(log_uniform(rng, 2, 200))
    labels = np.repeat(np.arange(count), int(log_uniform(rng, 12, min(300, 3000 / count))))
    centres = rng.uniform(10, 16) * obvious.spread_out(rng, count, columns)
    return rng.normal(centres[labels]), labels


def small_balls(rng: Generator) -> Labelled:
    """Evenly filled balls of a few rows each, of which some may be far tighter."""
    columns, count = rng.choice([2, 2, 3, 3, 5]), int(log_uniform(rng, 2, 30))
    labels = np.repeat(np.arange(count), rng.integers(8, 30))
    rays = rng.normal(size=(len(labels), columns))
    rays *= rng.random((len(rays), 1)) ** (1 / columns) / np.linalg.norm(rays, axis=1)[:, None]
    radii = np.where(rng.random(count) < 0.2, log_uniform(rng, 0.01, 1, count), 1)
    centres = rng.uniform(3, 5) * obvious.spread_out(rng, count, columns)
    return centres[labels] + radii[labels, None] * rays, labels


def skewed(rng: Generator) -> Labelled:
    """One class with independent columns: amounts, counts or flags."""
    size = int(log_uniform(rng, 200, 4000)), int(log_uniform(rng, 2, 40))
    kinds = [
        rng.gamma(log_uniform(rng, 0.7, 3), size=size),
        rng.lognormal(0, rng.uniform(0.3, 1), size),
        rng.poisson(log_uniform(rng, 0.5, 5), size),
        rng.random((size[0], size[1] + 6)) < rng.uniform(0.1, 0.5),
    ]
    return kinds[rng.integers(4)].astype(float), np.zeros(size[0], int)


def settlements(rng: Generator) -> Labelled:
    """Places on a map, whose density varies on all scales. The sparse regions are no background."""
    sides, fading = 2 ** np.arange(2, 9), rng.uniform(0.8, 1)
    octaves = np.array([zoom(rng.normal(size=(n, n)), sides[-1] // n, order=1) for n in sides])
    relief = np.tensordot(rng.uniform(0.7, 1.6) * fading ** np.arange(len(sides)), octaves, 1)
    coast = octaves[0] + octaves[1].T + octaves[2].T / 2
    chances = (np.exp(relief) * (coast > np.quantile(coast, rng.uniform(0.4, 0.8)))).ravel()
    cells = rng.choice(len(chances), int(log_uniform(rng, 150, 12_000)), p=chances / chances.sum())
    points = np.column_stack(np.divmod(cells, sides[-1])) + rng.random((len(cells), 2))
    return points, np.zeros(len(points), int)


def stays(rng: Generator) -> Labelled:
    """A few very tight spots or piles of copies, among scattered rows."""
    count, columns = int(log_uniform(rng, 1, 20)), rng.choice([2, 2, 2, 3])
    sizes = log_uniform(rng, 30, 400) * rng.lognormal(0, rng.choice([0, 0.4]), count)
    labels, strays = np.arange(count).repeat(sizes.astype(int)), int(log_uniform(rng, 100, 3000))
    spots = rng.normal(rng.random((count, columns))[labels], log_uniform(rng, 1e-9, 2e-3))
    points = np.vstack([spots, fields.background(rng, strays, columns)])
    return points, np.append(labels, np.full(strays, -1))


def unequal_groups(rng: Generator) -> obvious.Case:
    """Many small groups beside large ones. Unlike a background's clumps, none is tiny."""
    count, columns = int(log_uniform(rng, 6, 150)), rng.choice([1, 1, 2, 2, 3, 5])
    small = rng.integers(8, 14) + rng.geometric(log_uniform(rng, 0.1, 1), count)
    large = int(log_uniform(rng, 60, 20_000 / count))
    is_large = rng.random(count) < log_uniform(rng, 0.05, 0.6)
    labels = np.arange(count).repeat(np.where(is_large, large, small))
    centres = rng.uniform(12, 25) * obvious.spread_out(rng, count, columns)
    return obvious.as_recorded(rng, rng.normal(centres[labels]), labels, "")


def toy(rng: Generator) -> obvious.Case:
    """A few groups of a few rows, as people type them to try a program."""
    count, rows, columns = rng.integers(2, 5), rng.integers(3, 12), rng.choice([1, 2, 2, 3])
    labels = np.repeat(np.arange(count), rows + rng.integers(rng.choice([1, 3]), size=count))
    points = rng.normal(size=(len(labels), columns))
    if rng.random() < 0.4:
        points[:, 0] = 3 * (np.arange(len(labels)) - labels.searchsorted(labels)) / rows
    points += log_uniform(rng, 9, 60) * obvious.spread_out(rng, count, columns)[labels]
    return obvious.Case(points, labels, None, "")


def large(rng: Generator) -> obvious.Case:
    """Up to 30 Gaussians or boxes with very many rows, among which chance makes deep valleys."""
    rows, count = int(log_uniform(rng, 50_000, 400_000)), rng.choice([1, 1, 3, 30])
    size = rows, rng.choice([1, 2, 2, 2, 3, 3])
    points = rng.normal(size=size) if rng.random() < 0.5 else rng.uniform(-2, 2, size)
    labels = rng.integers(count, size=rows)
    return obvious.Case(
        points + 14 * obvious.spread_out(rng, count, size[1])[labels], labels, None, ""
    )


def crowd(rng: Generator) -> Labelled:
    """Very many rows, in a few or a thousand classes that touch."""
    rows, columns = int(log_uniform(rng, 15_000, 200_000)), rng.choice([2, 2, 2, 3, 4])
    count, spread = int(log_uniform(rng, 3, min(1000, rows / 60))), rng.choice([0, 0.4, 1])
    centres = obvious.spread_out(rng, count, columns) * rng.uniform(3.6, 6)
    shares, widths = rng.lognormal(0, [[spread], [spread / 5]], (2, count))
    labels = rng.choice(count, rows, p=shares / shares.sum())
    points = rng.normal(rng.normal(centres, 0.15)[labels], widths[labels, None])
    strays = int(rows * rng.choice([0, 0, 0.05, 0.2])), columns
    strays = rng.uniform(points.min(axis=0) - 5, points.max(axis=0) + 5, strays)
    return np.vstack([points, strays]), np.append(labels, np.full(len(strays), -1))


def mosaic(rng: Generator) -> Labelled:
    """Dozens of sets of the families side by side, since large maps have small things on them."""
    families, parts, classes = [*labelled.FAMILIES.values()], [], []
    count, taken, spread = int(log_uniform(rng, 6, 70)), 0, rng.choice([0, 0.7])
    while len(parts) < count:
        points, labels = rng.choice(families)(rng)
        if points.shape[1] == 2:
            points = (points - points.min(axis=0)) / np.ptp(points, axis=0).max()
            points *= np.exp(-abs(rng.normal(0, spread)))
            parts.append(points + 1.3 * np.array(divmod(len(parts), int(count**0.5))))
            classes.append(np.where(labels < 0, -1, labels + taken))
            taken += labels.max() + 1
    return np.vstack(parts), np.concatenate(classes)


def variant(rng: Generator, points: np.ndarray, labels: np.ndarray) -> Labelled:
    """Some rows of a public set. Of a wide one, some classes as given or along their main axes."""
    rows = rng.permutation(len(points))[: int(len(points) * rng.uniform(0.5, 1))]
    if points.shape[1] <= 3:
        return points[rows], labels[rows]
    classes = rng.permutation(np.unique(labels[labels >= 0]))
    if points.shape[1] <= AS_GIVEN and rng.random() < 0.5:
        rows = rows[: int(log_uniform(rng, 1000, 20_000))]
        return points[rows], numbered(labels[rows])
    is_kept = np.isin(labels, classes[: int(log_uniform(rng, 2, 11))]) | (labels == -1)
    rows = rows[is_kept[rows]][: int(log_uniform(rng, 150, 2000))]
    points = points[rows] - points[rows].mean(axis=0)
    axes = np.linalg.svd(points, full_matrices=False)[2][: int(log_uniform(rng, 2, 20))]
    return points @ axes.T, numbered(labels[rows])


def numbered(labels: np.ndarray) -> np.ndarray:
    """Close the gaps between the classes' numbers. Noise is -1, and a row with no label -2."""
    return np.where(labels < 0, labels, np.unique(labels[labels >= 0]).searchsorted(labels))
