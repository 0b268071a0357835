"""Generated points with known clusters, of the kinds that published benchmarks have."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.random import Generator

from scenes import Labelled, islands, log_uniform, noisy_scene, scene, turned


def varied_density(rng: Generator) -> Labelled:
    """Boxes and Gaussians whose densities differ a hundredfold."""
    parts = []
    for centre in spaced(rng, rng.integers(2, 7), 2, gap=5):
        size, width = (rng.integers(40, 400), 2), np.exp(rng.uniform(-1.6, 0))
        shape = rng.normal(size=size) if rng.random() < 0.5 else rng.uniform(-1.7, 1.7, size)
        parts.append(centre + width * shape)
    return shuffled(rng, parts)


def nested(rng: Generator) -> Labelled:
    """A ball within circles or spheres."""
    columns = rng.integers(2, 4)
    parts = [0.15 * rng.normal(size=(rng.integers(80, 400), columns))]
    for radius in range(1, rng.integers(2, 5)):
        rays = rng.normal(size=(rng.integers(150, 400) * radius ** (columns - 1), columns))
        shell = radius * rays / np.linalg.norm(rays, axis=1, keepdims=True)
        parts.append(rng.normal(shell, rng.uniform(0.02, 0.1)))
    return shuffled(rng, parts)


def non_convex(rng: Generator) -> Labelled:
    """Waves that lie within each other, or the arms of a spiral."""
    return shuffled(rng, curves(rng))


def noise(rng: Generator) -> Labelled:
    """Curves in an even background of 5 to 30% as many rows."""
    parts = curves(rng)
    points = np.vstack(parts)
    size = int(len(points) * rng.uniform(0.05, 0.3)), 2
    return shuffled(rng, parts, rng.uniform(points.min(axis=0) - 1, points.max(axis=0) + 1, size))


def gaussian_overlap(rng: Generator) -> Labelled:
    """Up to 25 Gaussians, 3.5 to 6 deviations apart."""
    centres = spaced(rng, rng.integers(2, 26), rng.integers(2, 4), gap=rng.uniform(3.5, 6))
    sizes = (rng.integers(60, 300) * rng.uniform(0.7, 1.3, len(centres))).astype(int)
    parts = [rng.normal(at, 1, (size, len(at))) for at, size in zip(centres, sizes, strict=True)]
    return shuffled(rng, parts)


def table(rng: Generator) -> Labelled:
    """Skewed classes of unequal size, in up to 40 correlated columns."""
    factors = rng.integers(3, 9)
    mixing = rng.normal(size=(factors, rng.integers(factors, 41)))
    parts = [
        (centre + rng.gamma(4, 0.5, (rng.integers(30, 300), factors))) @ mixing
        for centre in spaced(rng, rng.integers(2, 9), factors, gap=rng.uniform(3, 6))
    ]
    return shuffled(rng, parts)


def unequal_gaussians(rng: Generator) -> Labelled:
    """Tilted Gaussians of different widths and sizes, some of which touch."""
    columns, usual = rng.choice([2, 2, 2, 3, 4]), np.exp(rng.uniform(np.log(30), np.log(400)))
    parts = []
    for centre in spaced(rng, rng.integers(2, 16), columns, gap=rng.uniform(4, 8)):
        axes = np.linalg.qr(rng.normal(size=(columns, columns)))[0]
        widths = np.exp(rng.normal(-0.1, 0.3) + rng.normal(0, 0.3, columns))
        rows = int(usual * np.exp(rng.normal(0, 0.5))) + 10
        parts.append(centre + (widths * rng.normal(size=(rows, columns))) @ axes)
    return shuffled(rng, parts)


def uneven_curves(rng: Generator) -> Labelled:
    """Thin lines, as of tracks, along which the rows crowd and thin out."""
    parts, rows = [], int(np.exp(rng.uniform(np.log(80), np.log(2500))))
    blur, is_paced = np.exp(rng.uniform(np.log(0.005), np.log(0.15))), rng.random() < 0.4
    for index in range(rng.integers(2, 6)):
        time = np.linspace(0, 1, rows) if is_paced else rng.random(rows)
        turns = 2 * np.pi * rng.uniform(0.5, 3)
        along = 10 * (time + rng.uniform(0, 0.5) * np.sin(turns * time) / turns)
        height = 1.5 * np.sin(along) + 2.5 * index
        parts.append(rng.normal(np.column_stack([along, height]), blur))
    return shuffled(rng, parts)


def close_shapes(rng: Generator) -> Labelled:
    """Evenly filled bars and discs with narrow gaps between them, perhaps in a background."""
    parts, left, density = [], 0.0, np.exp(rng.uniform(np.log(15), np.log(200)))
    is_regular, spread = rng.random() < 0.25, rng.choice([0, 0.3, 1])
    for _ in range(rng.integers(2, 7)):
        width, height = rng.uniform(0.7, 3), rng.uniform(2, 6)
        step = (density * np.exp(rng.normal(0, spread))) ** -0.5
        inside = np.mgrid[0 : 1 : step / width, 0 : 1 : step / height].reshape(2, -1).T
        if is_regular:
            inside += rng.normal(0, 0.2 * step, inside.shape) / [width, height]
        else:
            inside = rng.random((len(inside) + 20, 2))
        if rng.random() < 0.5:
            inside = inside[np.linalg.norm(inside - 0.5, axis=1) < 0.5]
        parts.append((inside - [0, 0.5]) * [width, height] + [left, 0])
        left += width + rng.uniform(1.5, 5) * max(step, density**-0.5)
    size = int(density * left * 8 * rng.uniform(0.02, 0.1)) * (rng.random() < 0.4), 2
    return shuffled(rng, parts, rng.uniform([-1, -4], [left + 1, 4], size))


def waists(rng: Generator) -> Labelled:
    """Evenly filled discs that touch, or are joined by a thin bridge."""
    parts, centre, step = [], 0j, np.exp(rng.uniform(np.log(0.1), np.log(0.25)))
    radii, is_regular = rng.uniform(0.8, 1.8, rng.integers(2, 6)), rng.random() < 0.5
    for radius, following in zip(radii, np.roll(radii, -1), strict=True):
        grid = np.mgrid[-radius:radius:step, -radius:radius:step].reshape(2, -1).T
        spots = (
            rng.normal(grid, step / 4) if is_regular else rng.uniform(-radius, radius, grid.shape)
        )
        spots = spots @ [1, 1j]
        way, bridge = np.exp(1j * rng.uniform(-1, 1)), rng.choice([0, 0.6])
        spots = (
            centre
            + np.r_[spots[np.abs(spots) < radius], way * (radius + np.arange(0, bridge, step))]
        )
        parts.append(np.column_stack([spots.real, spots.imag]))
        centre += way * (radius + bridge + following)
    return shuffled(rng, parts)


def hot_spots(rng: Generator) -> Labelled:
    """Gaussians in an even background of a tenth to twice as many rows."""
    points, labels = rng.choice([varied_density, unequal_gaussians])(rng)
    centres = np.array([points[labels == label].mean(axis=0) for label in np.unique(labels)])
    points = points + rng.uniform(0.5, 3) * centres[labels]
    size = int(len(points) * np.exp(rng.uniform(np.log(0.1), np.log(2)))), points.shape[1]
    background = rng.uniform(points.min(axis=0) - 5, points.max(axis=0) + 5, size)
    return shuffled(rng, [points[labels == label] for label in np.unique(labels)], background)


def heavy_tails(rng: Generator) -> Labelled:
    """Classes that follow Student's t, whose far rows are members all the same."""
    columns, freedom = rng.choice([2, 2, 3, 6, 12]), rng.uniform(4, 12)
    parts = []
    for centre in spaced(rng, rng.integers(2, 16), columns, gap=rng.uniform(5, 10)):
        rows = rng.integers(50, 350)
        widths = np.sqrt(freedom / rng.chisquare(freedom, (rows, 1)))
        parts.append(centre + widths * rng.normal(size=(rows, columns)))
    return shuffled(rng, parts)


def crowded_tails(rng: Generator) -> Labelled:
    """Many tilted classes with sharp peaks, whose heavy tails run into each other."""
    parts, freedom, rows = [], rng.uniform(2.5, 6), rng.integers(150, 350)
    for centre in spaced(rng, rng.integers(5, 21), 2, gap=rng.uniform(4, 7)):
        axes = np.linalg.qr(rng.normal(size=(2, 2)))[0] * np.exp(rng.normal(-0.2, 0.4, (2, 1)))
        widths = np.sqrt(freedom / rng.chisquare(freedom, (rows, 1))).clip(max=3)
        parts.append(centre + widths * rng.normal(size=(rows, 2)) @ axes)
    return shuffled(rng, parts)


def haloes(rng: Generator) -> Labelled:
    """Many classes with a dense core each, and wide haloes that overlap and fill the plane."""
    parts, rows, share = [], rng.integers(120, 400), rng.uniform(0.3, 0.7)
    for centre in spaced(rng, rng.integers(4, 21), 2, gap=rng.uniform(3, 6)):
        widths = np.where(rng.random((rows, 1)) < share, rng.uniform(0.3, 0.7), rng.uniform(1.2, 2))
        parts.append(centre + turned(rng, rng.normal(0, widths * rng.lognormal(0, 0.3, 2))))
    return shuffled(rng, parts)


def blurred_curves(rng: Generator) -> Labelled:
    """Half circles within each other, so blurred that they touch along much of their length."""
    blur, parts = rng.uniform(0.08, 0.18), []
    for side in 1, -1:
        angles = rng.uniform(0, np.pi, rng.integers(200, 900))
        half = side * np.column_stack([np.cos(angles) - 0.5, np.sin(angles) - 0.25])
        parts.append(rng.normal(half, blur))
    return shuffled(rng, parts)


def steps(rng: Generator) -> Labelled:
    """A few small Gaussians of very different widths, the tight ones at the rim of the wide."""
    centres, widths = [np.zeros(2)], np.exp(rng.uniform(-2, 0, rng.integers(2, 6)))
    while (count := len(centres)) < len(widths):
        beside, way = rng.integers(count), np.exp(2j * np.pi * rng.random())
        gap = rng.uniform(2, 3) * (widths[beside] + widths[count])
        centre = centres[beside] + gap * np.array([way.real, way.imag])
        if (
            np.linalg.norm(centres - centre, axis=1) > 1.99 * (widths[:count] + widths[count])
        ).all():
            centres.append(centre)
    sizes = rng.integers(25, 110, len(widths))
    parts = zip(centres, widths, sizes, strict=True)
    return shuffled(rng, [rng.normal(centre, width, (size, 2)) for centre, width, size in parts])


def tracks(rng: Generator) -> Labelled:
    """Journeys side by side, which speed up, slow down and wander."""
    parts, rows, top = [], int(log_uniform(rng, 100, 3000)), 0.0
    wander, blur = log_uniform(rng, 0.01, 0.3), log_uniform(rng, 0.0005, 0.02)
    pace, memory = rng.choice([0, 0.3, 0.8]), int(log_uniform(rng, 1, rows / 5))

    def drifting(length: int) -> np.ndarray:
        return np.convolve(rng.normal(size=rows + length - 1), np.ones(length), "valid")

    for _ in range(rng.integers(2, 7)):
        along = np.exp(pace * drifting(rows // 10) / np.sqrt(rows // 10)).cumsum()
        aside = drifting(memory).cumsum()
        path = np.column_stack([along / along[-1], wander * aside / np.ptp(aside)])
        path = rng.normal(path, blur * np.linspace(1, rng.choice([1, 1, 0.1]), rows)[:, None])
        path[:, 1] += top - path[:, 1].min()
        parts.append(path)
        top = path[:, 1].max() + rng.uniform(0.03, 0.3)
    return shuffled(rng, parts)


def groups_of_groups(rng: Generator) -> Labelled:
    """Gaussians that lie in a few far regions. Each Gaussian is a cluster."""
    columns, rows, parts = rng.choice([2, 2, 3, 6]), log_uniform(rng, 25, 300), []
    gap, spread = rng.uniform(4, 9), rng.choice([0, 0.3, 0.8])
    for region in spaced(rng, rng.integers(2, 6), columns, gap * log_uniform(rng, 5, 40)):
        width = np.exp(rng.normal(0, spread / 2))
        for centre in spaced(rng, int(log_uniform(rng, 1, 9)), columns, gap):
            size = int(rows * np.exp(rng.normal(0, spread))) + 12, columns
            parts.append(region + width * rng.normal(centre, 1, size))
    return shuffled(rng, parts)


def towns(rng: Generator) -> Labelled:
    """Many places of very unequal size and density, with some addresses between them."""
    sizes = (15 + log_uniform(rng, 5, 60) * rng.lognormal(0, 1.3, rng.integers(6, 60))).astype(int)
    sizes = sizes.clip(max=3000)
    widths = sizes ** rng.uniform(0, 0.45) * rng.lognormal(0, 0.3, len(sizes))
    centres = np.zeros((1, 2))
    while (count := len(centres)) < len(sizes):
        beside, gaps = rng.integers(count), 2.3 * (widths[:count] + widths[count])
        way = turned(rng, np.eye(2))[0] * rng.choice([-1, 1])
        centre = centres[beside] + gaps[beside] * (1 + rng.lognormal(-0.7, 1.2)) * way
        if (np.linalg.norm(centres - centre, axis=1) > gaps).all():
            centres = np.vstack([centres, centre])
    parts = [
        rng.normal(*each, (size, 2)) for *each, size in zip(centres, widths, sizes, strict=True)
    ]
    strays = int(sizes.sum() * rng.choice([0, 0.03, 0.15])), 2
    return shuffled(rng, parts, rng.uniform(centres.min(axis=0), centres.max(axis=0), strays))


def lattice(rng: Generator) -> Labelled:
    """Dozens of alike Gaussians that touch, in a grid or along a curve."""
    count, rows = int(log_uniform(rng, 10, 70)), int(log_uniform(rng, 30, 400))
    places = np.arange(count)
    if rng.random() < 0.6:
        centres = np.column_stack(np.divmod(places, int(np.sqrt(count)))) * rng.uniform(3.5, 6)
    else:
        centres = np.column_stack([places, 2 * np.sin(places / 3)]) * rng.uniform(3.7, 7)
    return shuffled(rng, [rng.normal(at, 1, (rows, 2)) for at in rng.normal(centres, 0.2)])


def stretched(rng: Generator) -> Labelled:
    """A few long Gaussians that lie side by side, or meet at an angle."""
    columns, rows = rng.choice([2, 2, 2, 3, 4]), log_uniform(rng, 40, 800)
    length, is_parallel, parts = log_uniform(rng, 2, 10), rng.random() < 0.5, []
    gap = rng.uniform(3.5, 6) if is_parallel else rng.uniform(1.5, 3) * length + 1
    for index, centre in enumerate(spaced(rng, rng.integers(2, 6), columns, gap)):
        points = rng.normal(size=(int(rows * rng.uniform(0.7, 1.3)), columns))
        points[:, 0] *= length
        points[:, 1] += is_parallel * index * gap
        parts.append(points if is_parallel else centre + turned(rng, points))
    return shuffled(rng, parts)


def measurements(rng: Generator) -> Labelled:
    """Small tables as laboratories have them: each column has its unit, and is skewed."""
    columns, rows = int(log_uniform(rng, 3, 25)), log_uniform(rng, 30, 300)
    factors, spread = min(columns, rng.integers(2, 7)), rng.choice([0.1, 0.8])
    mixing, parts = turned(rng, np.eye(columns))[:factors], []
    for centre in spaced(rng, int(log_uniform(rng, 2, 9)), factors, rng.uniform(3, 7)):
        size = int(rows * np.exp(rng.normal(0, spread))) + 8
        own = turned(rng, rng.normal(size=(size, factors)) * rng.lognormal(0, 0.35, factors))
        parts.append((centre + own) @ mixing + rng.normal(0, 0.25, (size, columns)))
    skew, units = rng.uniform(0.01, 0.25, columns), rng.lognormal(0, rng.choice([0, 0.7]), columns)
    return shuffled(rng, [np.exp(skew * part) / skew * units for part in parts])


def drawn_curves(rng: Generator) -> Labelled:
    """Spirals, rings or waves of evenly paced rows, which thin out along their length."""
    count, rows, kind = rng.integers(2, 5), int(log_uniform(rng, 70, 600)), rng.integers(3)
    along = np.linspace(0, 1, rows) ** rng.uniform(1, 1.6)
    blur, turns, parts = log_uniform(rng, 0.001, 0.08), rng.uniform(4, 9), []
    for index in range(count):
        spiral = (
            (1 + turns * along / 6) * count * np.exp(1j * (turns * along + 6.28 * index / count))
        )
        ring = (1 + index) * np.exp(6.28j * np.linspace(0, 1, rows))
        plane = [spiral, ring, turns * along + 1j * (np.sin(turns * along) + 1.5 * index)][kind]
        parts.append(rng.normal(np.column_stack([plane.real, plane.imag]), blur))
    return shuffled(rng, parts)


def thin_spirals(rng: Generator) -> Labelled:
    """Arms of several turns with rows at random along them, so that they are full of gaps."""
    count, turns, parts = rng.integers(2, 4), rng.uniform(1, 3.5), []
    rows, blur = int(turns**2 * rng.uniform(40, 200)) + 100, log_uniform(rng, 0.001, 0.03)
    for index in range(count):
        along = turns * rng.random(rows) ** rng.choice([0.5, 1])
        plane = (0.4 + along) * np.exp(2j * np.pi * (along + index / count))
        parts.append(rng.normal(np.column_stack([plane.real, plane.imag]), blur))
    return shuffled(rng, parts)


def halo(rng: Generator) -> Labelled:
    """Tight classes within a far sparser ring or shell, which is a class too."""
    columns, rows = rng.choice([2, 2, 3]), int(log_uniform(rng, 80, 800))
    centres = np.array(spaced(rng, rng.choice([1, 1, 2, 3]), columns, rng.uniform(4, 8)))
    parts = [rng.normal(at, 1, (rows, columns)) for at in centres - centres.mean(axis=0)]
    rays = rng.normal(size=(int(rows * rng.uniform(0.7, 2)), columns))
    radius = np.linalg.norm(np.vstack(parts), axis=1).max() * log_uniform(rng, 1.3, 6)
    shell = radius * rays / np.linalg.norm(rays, axis=1, keepdims=True)
    return shuffled(rng, [*parts, rng.normal(shell, radius * log_uniform(rng, 0.01, 0.1))])


def topics(rng: Generator) -> Labelled:
    """Directions in many columns, among some that belong to no topic."""
    columns, rows = int(log_uniform(rng, 8, 80)), log_uniform(rng, 20, 250)
    blur, centres = (
        rng.uniform(0.2, 0.8) * min(1, columns / 40) ** 0.5,
        int(log_uniform(rng, 2, 20)),
    )
    parts = [
        rng.normal(at, blur, (int(rows), columns)) for at in rng.normal(size=(centres, columns))
    ]
    strays = int(rows * centres * rng.choice([0, 0.03, 0.1, 0.2])), columns
    points, labels = shuffled(rng, parts, rng.normal(size=strays))
    return points / np.linalg.norm(points, axis=1, keepdims=True), labels


def crowns(rng: Generator) -> Labelled:
    """A scan from above of domes that touch or overlap, such as trees, perhaps over flat ground."""
    count, step = int(log_uniform(rng, 3, 90)), log_uniform(rng, 0.09, 0.25)
    centres = np.array(spaced(rng, count, 2, rng.uniform(1.6, 2.2)))
    radii, tops = rng.lognormal(0, 0.2, count), rng.normal(0, rng.uniform(0.2, 1.2), count)
    (left, low), (right, high) = centres.min(axis=0) - 2, centres.max(axis=0) + 2
    spots = np.mgrid[left:right:step, low:high:step].reshape(2, -1).T
    spots = rng.normal(spots, step * rng.uniform(0.15, 0.6))
    aside = np.linalg.norm(spots[:, None] - centres, axis=2) / radii
    surfaces = np.where(
        aside < 1, tops - rng.uniform(0.5, 2.5) * aside ** rng.uniform(1, 2), -np.inf
    )
    is_hit = aside.min(axis=1) < 1
    heights = surfaces.max(axis=1) - rng.exponential(rng.uniform(0.03, 0.4), len(spots))
    labels = np.unique(surfaces.argmax(axis=1)[is_hit], return_inverse=True)[1]
    points = np.column_stack([spots, heights])[is_hit]
    if rng.random() < 0.6:
        return points, labels
    # The scanner's lines crowd and thin out across the ground.
    side = step * min(150, (len(points) * log_uniform(rng, 1, 8)) ** 0.5)
    ground = np.mgrid[0:side:step, 0:side:step, -6:-5].reshape(3, -1).T
    wave = log_uniform(rng, 0.02, 0.2) * side
    ground[:, 0] += rng.uniform(0, 0.3) * wave * np.sin(ground[:, 0] / wave)
    ground = rng.normal(ground, step * rng.uniform(0.1, 0.5))
    return np.vstack([points, ground]), np.append(labels, np.full(len(ground), labels.max() + 1))


def swarms(rng: Generator) -> Labelled:
    """Classes of very different widths, which thin out as a power of the distance."""
    columns, freedom, rows = (
        rng.choice([2, 2, 3, 6, 9]),
        rng.uniform(1.5, 5),
        log_uniform(rng, 30, 600),
    )
    parts = []
    for centre in spaced(rng, int(log_uniform(rng, 2, 25)), columns, rng.uniform(8, 25)):
        size = int(rows * rng.lognormal(0, 0.7)) + 15
        widths = log_uniform(rng, 0.1, 1) * np.sqrt(freedom / rng.chisquare(freedom, (size, 1)))
        parts.append(centre + widths.clip(max=5) * rng.normal(size=(size, columns)))
    return shuffled(rng, parts)


def faint_spots(rng: Generator) -> Labelled:
    """A few Gaussians in a background with up to fifteen times their rows."""
    columns, rows, count = rng.choice([2, 2, 2, 3]), log_uniform(rng, 50, 400), rng.integers(2, 8)
    strays = int(min(rows * count * log_uniform(rng, 1.5, 15), 12_000))
    side = (strays / rows * (2 * np.pi) ** (columns / 2) * log_uniform(rng, 12, 150)) ** (
        1 / columns
    )
    centres = np.array(spaced(rng, count, columns, max(8, side / rng.uniform(3, 6))))
    parts = [rng.normal(at, 1, (int(rows * rng.uniform(0.7, 1.3)), columns)) for at in centres]
    half = np.maximum(side / 2, np.ptp(centres, axis=0) / 2 + 5)
    middle = (centres.min(axis=0) + centres.max(axis=0)) / 2
    return shuffled(rng, parts, middle + rng.uniform(-half, half, (strays, columns)))


def small_curves(rng: Generator) -> Labelled:
    """Two rings or two half circles of a few dozen evenly paced rows each."""
    rows, inner = int(log_uniform(rng, 40, 250)), rng.uniform(0.3, 0.8)
    if rng.random() < 0.6:
        ring = np.exp(2j * np.pi * np.arange(rows) / rows)
        lines, gap = [ring, inner * ring], 1 - inner
    else:
        half = np.exp(1j * np.linspace(0, np.pi, rows)) - 0.5 - 0.25j
        lines, gap = [half, -half], 0.5
    blur = gap * log_uniform(rng, 0.005, 0.15)
    return shuffled(rng, [rng.normal(np.column_stack([z.real, z.imag]), blur) for z in lines])


def one_column(rng: Generator) -> Labelled:
    """A histogram with a few humps, which may be skewed."""
    parts, at, width, rows = [], 0.0, 1.0, log_uniform(rng, 30, 2000)
    for _ in range(int(log_uniform(rng, 2, 8))):
        size, shape = (int(rows * np.exp(rng.normal(0, 0.5))) + 10, 1), rng.choice([4, 100])
        parts.append(at + width * (rng.gamma(shape, size=size) - shape) / shape**0.5)
        following = np.exp(rng.normal(0, 0.4))
        at, width = at + log_uniform(rng, 1.8, 6) * (width + following), following
    return shuffled(rng, parts)


def few_rows(rng: Generator) -> Labelled:
    """Two to five classes of another family, with 25 to 120 rows each."""
    family = rng.choice([varied_density, gaussian_overlap, table, unequal_gaussians, close_shapes])
    points, labels = family(rng)
    kept = np.flatnonzero((labels >= 0) & (labels < rng.integers(2, 6)))
    kept = kept[: (labels[kept].max() + 1) * rng.integers(25, 120)]
    return points[kept], labels[kept]


FAMILIES: dict[str, Callable[[Generator], Labelled]] = {
    "varied density": varied_density,
    "nested": nested,
    "non-convex": non_convex,
    "noise": noise,
    "Gaussian overlap": gaussian_overlap,
    "table": table,
    "unequal Gaussians": unequal_gaussians,
    "uneven curves": uneven_curves,
    "close shapes": close_shapes,
    "waists": waists,
    "hot spots": hot_spots,
    "heavy tails": heavy_tails,
    "crowded tails": crowded_tails,
    "haloes": haloes,
    "blurred curves": blurred_curves,
    "steps": steps,
    "tracks": tracks,
    "groups of groups": groups_of_groups,
    "towns": towns,
    "lattice": lattice,
    "stretched": stretched,
    "measurements": measurements,
    "drawn curves": drawn_curves,
    "thin spirals": thin_spirals,
    "halo": halo,
    "faint spots": faint_spots,
    "small curves": small_curves,
    "swarms": swarms,
    "crowns": crowns,
    "one column": one_column,
    "topics": topics,
    "islands": islands,
    "scene": scene,
    "noisy scene": noisy_scene,
    "few rows": few_rows,
}


def curves(rng: Generator) -> list[np.ndarray]:
    count, is_spiral, blur = rng.integers(2, 5), rng.random() < 0.5, rng.uniform(0.03, 0.15)
    parts = []
    for index in range(count):
        along = rng.uniform(2, 8, rng.integers(200, 800))
        if is_spiral:
            plane = along * count / 4 * np.exp(1j * (along + 2 * np.pi * index / count))
        else:
            plane = 2 * along + 1j * (np.sin(2 * along) + 2 * index)
        parts.append(rng.normal(np.column_stack([plane.real, plane.imag]), blur))
    return parts


def spaced(rng: Generator, count: int, columns: int, gap: float) -> list[np.ndarray]:
    """Centres that are each `gap` from an earlier one, and no nearer to any."""
    centres = [np.zeros(columns)]
    while len(centres) < count:
        step = rng.normal(size=columns)
        centre = centres[rng.integers(len(centres))] + gap * step / np.linalg.norm(step)
        if np.linalg.norm(centres - centre, axis=1).min() > 0.999 * gap:
            centres.append(centre)
    return centres


def shuffled(rng: Generator, parts: Sequence[np.ndarray], *background: np.ndarray) -> Labelled:
    sizes = [len(part) for part in parts]
    points = np.vstack([*parts, *background])
    labels = np.full(len(points), -1)
    labels[: sum(sizes)] = np.repeat(np.arange(len(parts)), sizes)
    rows = rng.permutation(len(points))
    return points[rows], labels[rows]
