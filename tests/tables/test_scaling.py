import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import chi2_contingency, skew
from sklearn.metrics import adjusted_rand_score

import valleys
from valleys.tables import dependence, modes
from valleys.tables.scaling import Scaling, choose_scaling

EVEN, UNEVEN = np.repeat([0, 1, 2], 200), np.repeat([0, 1, 2], [400, 150, 50])


def ordinary(rng):
    """Columns that have one mode, of which two are related."""
    age = rng.normal(40, 10, 600)
    return {
        "age": age.round(),
        "tenure": rng.normal(age / 8, 1),
        "visits": rng.poisson(20, 600),
        "basket": rng.lognormal(3, 0.5, 600),
    }


def tiers(rng):
    return {"spend": rng.normal(100 + 100 * EVEN, 10).round(), **ordinary(rng)}, EVEN


def many_tiers(rng):
    return {"dose": rng.normal(9 * (tier := np.arange(600) % 8)), **ordinary(rng)}, tier


def far_group(rng):
    return {"amount": rng.normal(np.take([0, 20, 2000], EVEN)), **ordinary(rng)}, EVEN


def money(rng):
    spend, orders = rng.lognormal(2 * UNEVEN + [[3], [1]], 0.35)
    return {"spend": spend, "orders": orders, "age": rng.normal(40, 10, 600)}, UNEVEN


def coin_flips(rng):
    flips = dict(zip(["app", "mail", "card"], rng.integers(2, size=(3, 600)), strict=True))
    measured = {"spend": rng.normal(100 * EVEN, 10), "visits": rng.normal(10 * (EVEN == 1))}
    return {**measured, **flips, "rooms": rng.integers(1, 4, 600)}, EVEN


def small_group(rng):
    return {"dose": rng.normal(12 * (is_odd := np.arange(600) < 25)), **ordinary(rng)}, is_odd


TABLES = [tiers, many_tiers, far_group, money, coin_flips, small_group]


def fitted(columns, rule="auto"):
    frame = pd.DataFrame(columns)
    return choose_scaling(values := frame.to_numpy(float), list(frame), rule), values


@pytest.mark.parametrize("make", TABLES)
def test_plain_groups_are_found_and_predicted(make):
    (columns, groups), (later, _) = (make(np.random.default_rng(seed)) for seed in (0, 1))

    clusters = valleys.cluster(columns)

    assert clusters.n_clusters == groups.max() + 1
    assert adjusted_rand_score(groups, clusters.labels) > 0.95
    assert np.mean(clusters.predict(later) == clusters.labels) > 0.95


@pytest.mark.parametrize("seed", range(3))
def test_one_skewed_cloud_with_counts_and_flags_stays_whole(seed):
    rng = np.random.default_rng(seed)
    wealth = rng.normal(size=2000)
    orders = 1 + rng.poisson(np.exp(1 + wealth))
    flags = {name: 1 * (rng.normal(wealth) > 0) for name in ("app", "mail", "card")}

    clusters = valleys.cluster({"orders": orders, "spend": orders * rng.lognormal(wealth), **flags})

    assert clusters.n_clusters == 1
    assert clusters.n_noise < 20


@pytest.mark.parametrize("make", TABLES)
@pytest.mark.parametrize("rule", ["adaptive", "robust", "standard"])
def test_the_order_of_the_rows_changes_no_bit(make, rule):
    rng = np.random.default_rng(0)
    frame = pd.concat([pd.DataFrame(make(rng)[0]) for _ in range(20)])
    assert fitted(frame.sample(frac=1, random_state=0), rule)[0] == fitted(frame, rule)[0]


@pytest.mark.parametrize("make", TABLES)
def test_units_and_origins_change_no_coordinate(make):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(make(rng)[0])
    units = 10.0 ** rng.uniform(-30, 30, frame.shape[1])

    scaling, values = fitted(frame, "adaptive")
    other, converted = fitted((frame + rng.normal(0, 1000, frame.shape[1])) * units, "adaptive")

    assert_allclose(other.apply(converted), scaling.apply(values), rtol=0.01, atol=0.01)
    assert_allclose(other.undo(other.apply(converted)), converted)


@pytest.mark.parametrize("make", TABLES)
def test_a_few_rows_less_or_one_wild_cell_change_little(make):
    rng = np.random.default_rng(0)
    scaling, values = fitted(frame := pd.DataFrame(make(rng)[0]).astype(float))
    wild = frame.copy()
    wild.iloc[0, 0] = 1e9

    for changed in wild, *(frame.sample(frac=0.99, random_state=seed) for seed in range(5)):
        spreads = fitted(changed)[0].apply(values).std(axis=0)
        assert_allclose(spreads, scaling.apply(values).std(axis=0), rtol=0.1, atol=0.05)


def test_each_column_is_told_of():
    rng = np.random.default_rng(0)
    scaling, values = fitted({**tiers(rng)[0], "income": rng.lognormal(10, 1, 600)})

    assert scaling.treatments() == [
        ("spread within modes",), (), (), ("less weight",), *[("logarithm", "less weight")] * 2
    ]  # fmt: skip
    assert_allclose(scaling.divisors[0], 10, rtol=0.1)
    assert abs(skew(scaling.apply(values)[:, -1])) < 0.5


def test_a_drawing_keeps_its_unit_though_its_lines_are_modes():
    rng = np.random.default_rng(0)
    lines = {"across": rng.uniform(0, 2, 600), "up": rng.normal(EVEN, 0.02)}
    assert fitted(lines)[0].name == "none"


def test_favourite_values_are_no_modes():
    rng = np.random.default_rng(0)
    hours = rng.normal(40, 10, 5000)
    hours = np.where(rng.random(5000) < 0.8, 5 * (hours / 5).round(), hours.round())
    assert fitted({"hours": hours}, "adaptive")[0].stretches == [1]


def test_a_scaling_without_logarithms_is_a_line():
    scaling = Scaling("robust", [1, 2], [10, 100])
    assert_array_equal(scaling.apply(np.array([[11, 202]])), [[1, 2]])
    assert scaling.treatments() == []


@pytest.mark.parametrize("seed", range(5))
def test_the_variance_within_modes_is_the_pooled_one(seed):
    rng = np.random.default_rng(seed)
    groups = [rng.normal(30 * at, rng.uniform(1, 2), rng.integers(100, 400)) for at in range(5)]
    values = np.sort(np.concatenate(groups))
    pooled = np.average([each.var() for each in groups], weights=[*map(len, groups)])
    assert_allclose(modes.variance_within(values, modes.find_splits(values)), pooled, rtol=0.05)


@pytest.mark.parametrize("draw", ["normal", "uniform", "exponential", "lognormal"])
@pytest.mark.parametrize("rows", [20, 200, 10_000])
def test_chance_makes_no_modes(draw, rows):
    samples = np.sort(getattr(np.random.default_rng(0), draw)(size=(20, rows)))
    assert np.mean([modes.deepest_valley(each, modes.DIP)[1] for each in samples]) < 0.1


def test_relatedness_follows_the_g_test():
    rng = np.random.default_rng(0)
    angle = rng.uniform(0, 2 * np.pi, 500)
    columns = np.sin(angle), np.cos(angle), rng.normal(size=500)  # A ring has no correlation.
    bins = [dependence.as_bins(each, np.sort(each)) for each in columns]
    test = chi2_contingency(pd.crosstab(bins[0], bins[2]), lambda_="log-likelihood")

    assert_array_equal(np.bincount(bins[0]), 100)
    assert_array_equal(dependence.relatedness(bins, np.zeros(3)), [1, 1, 0])
    assert_allclose(dependence._z_score(bins[0], bins[2]), np.sqrt(2 * test.statistic) - 32**0.5)


def test_planes_are_not_bent_for_a_subspace_algorithm():
    columns = money(np.random.default_rng(0))[0]
    assert valleys.cluster(columns, algorithm="hico").selection.scaling.name == "robust"
