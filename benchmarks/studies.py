"""Level, power, verdicts and coverage of the two-sample test, by simulation."""

from functools import partial

import numpy as np
from scipy.stats import norm

import optsup
from benchmarks.harness import Skipped, header, row
from tests import simulated

LEVEL = 0.05
INFORMATIVE = [
    (1, (30, 30), optsup.Orthants),
    (1, (30, 30), optsup.ConvexSets),
    (1, (300, 300), optsup.Orthants),
    (1, (50, 500), optsup.Orthants),
    (1.5, (100, 100), optsup.Orthants),
]


def tests(draw, build, runs, rng, n_resamples=99):
    for _ in range(runs):
        X, groups, options = draw(rng)
        yield optsup.two_sample_test(build(X), groups, n_resamples=n_resamples, rng=rng, workers=1, **options)


def share(flags):
    flags = list(flags)
    return f"{np.mean(flags):.3f} of {len(flags):,}"


def nhanes(setting, by_cluster, rng):
    table = setting.read("nhanes2").replace("", np.nan).dropna(subset=["zinc"]).astype(float)
    cluster = table.groupby(["stratid", "psuid"]).ngroup().to_numpy()
    groups = (
        (rng.permutation(cluster.max() + 1) % 2)[cluster] if by_cluster else rng.integers(2, size=len(table))
    )
    design = {"sample_weight": table.finalwgt, "clusters": table.psuid, "sampling_strata": table.stratid}
    return table[["zinc", "highbp"]], groups, design


def levels(setting, wanted):
    cases = [
        ("80/20 strata", simulated.confounded, optsup.ConvexSets, 1000),
        ("pairs", simulated.pairs, optsup.Upsets, 1000),
        ("clusters of unequal size", simulated.unequal_clusters, optsup.ConvexSets, 1000),
        ("weighted clusters", simulated.weighted_clusters, optsup.Orthants, 1000),
        ("clusters that hold both groups", simulated.clusters_with_both_groups, optsup.ConvexSets, 1000),
        ("sampling strata within groups", simulated.survey_by_region, optsup.ConvexSets, 1000),
        ("nhanes2, clusters at random", partial(nhanes, setting, True), optsup.Orthants, 500),
        ("nhanes2, persons at random", partial(nhanes, setting, False), optsup.Orthants, 500),
    ]
    for shift, sizes, build in INFORMATIVE:
        draw = partial(simulated.informative_weights, shift=shift, sizes=sizes)
        cases.append((f"informative weights, b = {shift}, {sizes[0]} + {sizes[1]}", draw, build, 1000))
    header("true null", "family", "rejected at 5%")
    for name, draw, build, runs in cases:
        try:
            if wanted(f"level: {name}"):
                row(
                    name,
                    build.__name__,
                    share(it.pvalue <= LEVEL for it in tests(draw, build, runs, setting.rng())),
                )
        except Skipped as reason:
            row(name, build.__name__, reason)


def findings(setting):
    header("case", "finding", "share")
    found = list(
        tests(partial(simulated.confounded, effect=0.8, rows=300), optsup.Orthants, 200, setting.rng())
    )
    row("80/20 confounding, planted shift", "rejected", share(it.pvalue <= LEVEL for it in found))
    limits = [it.best.details["intervals"] for it in found]
    row("", "the region is the effect's", share("x1" in it and it.get("x0", [-9])[0] < 1 for it in limits))
    for name, shift in (("half a deviation in three columns", 0.5), ("equal laws", 0)):
        found = list(
            tests(partial(simulated.shifted, shift=shift, columns=3), optsup.Upsets, 400, setting.rng())
        )
        row(name, "dominance", share(it.verdict == "dominance" for it in found))
        row("", "any verdict", share(it.verdict != "no evidence" for it in found))


def largest_orthant_difference(shift):
    cuts = np.linspace(-4, 4, 401)
    return (np.outer(*[norm.sf(cuts - shift)] * 2) - np.outer(*[norm.sf(cuts)] * 2)).max()


def coverage(setting, runs=150):
    header("family", "shift", "covers D", "covers the set's", "mean width", "bias, raw", "bias, estimate")
    rng = setting.rng()
    fresh = rng.normal(size=(20_000, 2))
    for build in (optsup.Orthants, optsup.Upsets, optsup.ConvexSets):
        for shift in (0, 0.3, 1):
            # A half-plane is the best of all sets, and it is an upset.
            truth = (
                largest_orthant_difference(shift)
                if build is optsup.Orthants
                else 2 * norm.cdf(shift / 2**0.5) - 1
            )
            seen = []
            for test in tests(partial(simulated.shifted, shift=shift, rows=100), build, runs, rng, 0):
                region, (low, high) = test.best, test.confidence_interval()
                own = region.sign * (region.contains(fresh + shift).mean() - region.contains(fresh).mean())
                ends = region.confidence_interval()
                covers = low <= truth <= high, ends.low <= own <= ends.high
                seen.append([*covers, ends.high - ends.low, region.value - own, region.estimate - own])
            row(build.__name__, shift, *(f"{it:.3f}" for it in np.mean(seen, axis=0)))


def run(setting, wanted):
    levels(setting, wanted)
    if wanted("findings"):
        findings(setting)
    if wanted("coverage"):
        coverage(setting)
