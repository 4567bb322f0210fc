"""Scans against brute force and published clusters, and their level by simulation."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import xlogy
from scipy.stats import binom

import optsup
from optsup.families.named import FAMILIES, family_named
from optsup.families.outsides import Outsides

RNG = np.random.default_rng


def members(family):
    subsets = np.arange(2**family.n_rows)[:, None] >> np.arange(family.n_rows) & 1 == 1
    return subsets[[rows in family for rows in subsets]]


def log_likelihood(kind, y, size, rows):
    """At the best rate for these rows."""
    cases, total = y[rows].sum(), size[rows].sum()
    if kind == "counts":
        return xlogy(cases, cases / total)
    return xlogy(cases, cases / total) + xlogy(total - cases, 1 - cases / total)


def best_ratio(sets, kind, y, size, signs, least, share):
    best, everything = 0, np.ones(len(y), bool)
    for rows in sets[
        (sets @ size >= least) & (sets @ size <= share * size.sum()) & (sets @ size < size.sum())
    ]:
        if np.sign(y[rows].sum() * size.sum() - y.sum() * size[rows].sum()) not in signs:
            continue
        if kind == "numbers":
            left = sum(y[part].var() * part.sum() for part in (rows, ~rows))
            ratio = len(y) / 2 * np.log(y.var() * len(y) / left)
        else:
            inside, outside, whole = (
                log_likelihood(kind, y, size, part) for part in (rows, ~rows, everything)
            )
            ratio = inside + outside - whole
        best = max(best, ratio)
    return best


@pytest.mark.parametrize("name", FAMILIES)
@pytest.mark.parametrize("seed", range(3))
def test_every_family_and_outcome_against_brute_force(name, seed):
    rng, ones = RNG(seed), np.ones(9)
    family = family_named(name, pd.DataFrame(rng.integers(0, 4 + 3 * seed, (9, 2))))
    sets, share = members(family), (0.5, 0.3, 1)[seed]
    alternative, signs = [("two-sided", (1, -1)), ("greater", (1,)), ("less", (-1,))][seed]
    options = {"max_share": share, "alternative": alternative, "n_resamples": 0}

    y, population = rng.permutation(9) < 4, rng.integers(1, 30, 9)
    found = optsup.scan(family, y, min_size=2, **options)
    assert found.optimal and found.statistic == pytest.approx(
        best_ratio(sets, "labels", y, ones, signs, 2, share)
    )
    labels = rng.permutation(9) % 3
    expected = max(best_ratio(sets, "labels", labels == it, ones, signs, 1, share) for it in range(3))
    assert optsup.scan(family, labels.astype(str), **options).statistic == pytest.approx(expected)
    y = rng.normal(size=9)
    expected = best_ratio(sets, "numbers", y, ones, signs, 1, share)
    assert optsup.scan(family, y, min_size=1, **options).statistic == pytest.approx(expected)

    y = rng.poisson(3, 9)
    for base in ({"population": population}, {"expected": population / np.pi}):
        unused = sets
        for region in optsup.scan(family, y, n_regions=2, **base, **options).regions[: 1 + (seed > 0)]:
            assert region.statistic == pytest.approx(
                best_ratio(unused, "counts", y, population, signs, 1, share)
            )
            unused = sets[~(sets & region.members).any(axis=1)]


@pytest.mark.parametrize("name", ["convex", "balls", "upsets"])
def test_the_pvalue_against_all_labellings(name):
    family, y = family_named(name, RNG(1).integers(0, 6, (8, 2))), np.arange(8) < 3
    sets, labellings = members(family), members(optsup.ClosureSystem.from_function(lambda rows: rows, 8))
    null = {
        tuple(it): best_ratio(sets, "labels", it, np.ones(8), (1, -1), 1, 0.5)
        for it in labellings
        if it.sum() == 3
    }
    found = optsup.scan(family, y)
    assert found.enumerated and found.pvalue == np.mean(np.array([*null.values()]) >= null[tuple(y)] - 1e-9)


@pytest.mark.parametrize("solver", ["highs", "gurobi", "pulp"])
def test_on_a_back_end(solver):
    rng = RNG(2)
    family, y, population = optsup.Upsets(rng.random((14, 2))), rng.poisson(4, 14), rng.integers(5, 50, 14)
    auto, named = (
        optsup.scan(family, y, population=population, n_resamples=0, solver=it) for it in ("auto", solver)
    )
    assert named.optimal and named.statistic == pytest.approx(auto.statistic)


def test_sudden_infant_deaths(data):
    table = pd.read_csv(data / "sids.csv")
    found = optsup.scan(
        optsup.Balls(table[["lon", "lat"]], lonlat=True), table.cases, population=table.births, rng=0
    )
    counties = [sorted(table.county[region.members]) for region in found.regions[:2]]
    assert counties == [
        ["Bladen", "Hoke", "Robeson", "Scotland"],
        ["Bertie", "Halifax", "Hertford", "Northampton"],
    ]
    figures = found.table[["observed", "expected", "ratio", "statistic"]][:2].to_numpy()
    assert figures == pytest.approx(
        np.array([[107, 57.70, 1.920, 17.6321], [70, 34.62, 2.072, 14.3376]]), rel=3e-4
    )
    assert found.regions[1].pvalue <= 0.002 and found.optimal
    convex = optsup.ConvexSets(table[["lon", "lat"]], lonlat=True)
    (region,) = optsup.scan(convex, table.cases, population=table.births, n_resamples=0).regions
    assert (table.births[region.members].sum(), region.observed, round(region.statistic, 3)) == (
        39821,
        158,
        32.172,
    )


def test_leukaemia_in_humberside(data):
    table = pd.read_csv(data / "humberside.csv")
    found = optsup.scan(
        optsup.Balls(table[["x", "y"]]), table.mark, first="case", alternative="greater", rng=0
    )
    assert (found.regions[0].n_rows, found.regions[0].observed, round(found.statistic, 4)) == (4, 4, 4.8365)
    assert found.pvalue > 0.5 and found.stopped_early


def no_effect(kind, rng):
    X, block = rng.integers(0, 12, (60, 2)), np.arange(60) // 20
    X[:, 0] += 4 * block
    if kind == "counts":
        population = rng.lognormal(3, 1, 60)
        return X, rng.poisson(population * 0.05 * (1 + block)), {"population": population, "strata": block}
    if kind == "clusters":
        cluster = np.sort(rng.integers(0, 20, 60))
        return X // 4 + rng.integers(0, 12, (20, 2))[cluster], cluster % 2, {"clusters": cluster}
    if kind == "strata":
        return X, rng.random(60) < 0.2 + 0.3 * block, {"strata": block}
    return X, rng.standard_cauchy(60) if kind == "numbers" else rng.choice(list("abc"), 60), {}


@pytest.mark.parametrize("kind", ["counts", "clusters", "strata", "numbers", "labels"])
def test_level(kind):
    rng, rejected = RNG(0), 0
    for _ in range(40):
        X, y, options = no_effect(kind, rng)
        both = optsup.union(optsup.Orthants(X), optsup.Boxes(X[:, :1]))
        rejected += (
            optsup.scan(both, y, n_resamples=19, n_regions=1, rng=rng, workers=1, **options).pvalue <= 0.1
        )
    assert rejected <= binom.ppf(0.99, 40, 0.1)


@pytest.mark.parametrize("build", [optsup.Boxes, lambda x: optsup.union(optsup.Boxes(x), optsup.Orthants(x))])
def test_a_strong_cluster_does_not_make_the_rest_look_low(build):
    rng, x, extra = RNG(0), np.arange(60), 0
    for _ in range(15):
        y = rng.poisson(np.where(x < 5, 200, 10))
        options = {"alternative": "two-sided", "n_resamples": 99, "rng": rng, "workers": 1}
        first, *others = optsup.scan(build(x), y, population=np.ones(60), **options).regions
        assert (
            first.description == "x0 <= 4"
            and first.confidence_interval(0.999).low < 20 < first.confidence_interval(0.999).high
        )
        extra += bool(others)
    assert extra <= 3


def test_a_region_that_may_be_chance_has_no_effect_in_its_interval():
    rng, options = RNG(0), {"population": np.ones(50), "n_resamples": 39, "workers": 1}
    for _ in range(12):
        (region,) = optsup.scan(
            optsup.Boxes(range(50)), rng.poisson(9, 50), n_regions=1, rng=rng, **options
        ).regions
        low, high = region.confidence_interval()
        assert region.pvalue <= 0.05 or low <= 1 <= high


def test_one_outlier_is_not_the_finding():
    x, y = np.arange(200), RNG(0).normal(size=200)
    y[20], y[120:160] = 1e6, y[120:160] + 1.5
    (region,) = optsup.scan(optsup.Boxes(x), y, n_resamples=99, rng=0).regions
    assert region.members[125:155].all() and not region.members[20] and region.pvalue == 0.01


def test_a_table_with_text_and_gaps_gets_rules():
    rng = RNG(0)
    table = pd.DataFrame({"income": rng.random(300), "job": rng.choice(list("abc"), 300)})
    table.loc[:39, "income"] = np.nan
    found = optsup.scan(
        table, rng.random(300) < np.where(table.income.isna(), 0.9, 0.2), n_resamples=99, rng=0
    )
    assert found.regions[0].description == "income is missing" and found.families == (
        "single conditions",
        "extents",
    )
    assert (found.regions[0].contains(table) == found.regions[0].members).all()


def test_heavy_tails_show_as_the_outside_of_a_set():
    rng, y = RNG(0), np.arange(300) < 150
    X = rng.normal(size=(300, 2)) * np.where(y & (np.arange(300) % 3 == 0), 5, 1)[:, None]
    (region,) = optsup.scan(X, y, alternative="greater", n_resamples=19, n_regions=1, rng=0).regions
    assert region.family_name.startswith("outsides") and region.pvalue == 0.05 and region.n_rows < 80
    stored = region.shape.from_dict(region.to_dict())
    assert (stored.contains(X) == region.members).all() and stored.contains([[99, 99], [0, 0]]).tolist() == [
        1,
        0,
    ]


@pytest.mark.parametrize("build", [optsup.Balls, optsup.ConvexSets])
def test_outsides_against_brute_force(build):
    inner, y = build(RNG(4).integers(0, 5, (9, 2))), np.arange(9) % 3 == 0
    expected = best_ratio(~members(inner), "labels", y, np.ones(9), (1, -1), 1, 0.5)
    assert optsup.scan(Outsides(inner, "outsides"), y, n_resamples=0).statistic == pytest.approx(expected)


def test_frequencies_row_order_and_workers_change_nothing():
    rng = RNG(3)
    X, y, repeats = rng.integers(0, 9, (50, 2)), rng.integers(0, 5, 50), rng.integers(0, 4, 50)
    rows = rng.permutation(np.repeat(np.arange(50), repeats))
    counted = optsup.scan(X, y, frequency=repeats, n_resamples=49, n_regions=2, rng=1, workers=1)
    written_out = optsup.scan(X[rows], y[rows], n_resamples=49, n_regions=2, rng=1, workers=2)
    pd.testing.assert_frame_equal(counted.table, written_out.table)
    assert counted.null_distribution == pytest.approx(written_out.null_distribution)


@pytest.mark.parametrize(
    ("outcome", "options", "message"),
    [
        ([1] * 6, {}, "holds only 1"),
        ([0, 1] * 3, {"sample_weight": [1, 2] * 3}, "no valid test"),
        ([0, 1] * 3, {"clusters": [0, 0, 1, 1, 2, 2]}, "clusters as strata"),
        ([0, 1, 2] * 2, {"population": [1, 0, 1, 1, 1, 1]}, "Row 1 has 1 case, but its population is 0"),
        ([0.5, 1, 2] * 2, {"population": [1] * 6}, "whole numbers"),
        ([0, 1] * 3, {"min_size": 4}, "No region can hold"),
        ([0, 1] * 3, {"max_share": 0}, "max_share"),
        (list("abcabc"), {"first": "d"}, "no label"),
    ],
)
def test_refusals(outcome, options, message):
    with pytest.raises(optsup.InputError, match=message):
        optsup.scan(optsup.Boxes(range(6)), outcome, **options)
