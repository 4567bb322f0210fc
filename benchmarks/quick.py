"""The quick search against the exact one: level with ties, power, and the reported difference."""

import numpy as np
import pandas as pd

import optsup
from benchmarks.harness import header, row
from optsup.core.arrays import sum_by
from optsup.core.deadline import Deadline
from optsup.core.search import Search


def mixed(X):
    """Every other column becomes text with five values."""
    frame = pd.DataFrame(X).add_prefix("x")
    for name in frame.columns[::2]:
        frame[name] = np.array(list("abcde"))[np.digitize(frame[name], [-1, -0.3, 0.4, 1.2])]
    return frame


# Name: (rows, columns, the family on a table), at sizes where the exact search takes a few milliseconds.
FAMILIES = {
    "convex, plane": (700, 2, optsup.ConvexSets),
    "convex, 3-d": (50, 3, optsup.ConvexSets),
    "boxes, plane": (300, 2, optsup.Boxes),
    "boxes, 4-d": (80, 4, optsup.Boxes),
    "orthants": (200, 5, optsup.Orthants),
    "all orthants": (150, 3, lambda X: optsup.Orthants(X, "all")),
    "upsets, plane": (2000, 2, optsup.Upsets),
    "upsets, 5-d": (1500, 5, optsup.Upsets),
    "extents": (400, 6, lambda X: optsup.Extents.from_table(mixed(X), cuts=5)),
    "2-DNF": (150, 3, lambda X: optsup.KDNF.from_table(mixed(X))),
    "stars": (100, 2, optsup.StarShaped),
    "convex and interval": (
        50,
        3,
        lambda X: optsup.apposition(optsup.ConvexSets(X[:, :2]), optsup.Boxes(X[:, 2])),
    ),
    "balls, plane": (2000, 2, optsup.Balls),
    "balls, 8-d": (2000, 8, optsup.Balls),
    "half-planes": (2000, 2, optsup.HalfSpaces),
}
# The log odds of group 1, before they are scaled to the number of rows.
EFFECTS = {
    "all shifted": lambda X: X.sum(axis=1),
    "one shifted": lambda X: X[:, -1],
    "scale": lambda X: np.square(X).sum(axis=1),
    "correlation": lambda X: X[:, 0] * X[:, -1],
    "bump": lambda X: np.hypot(X[:, 0] - 0.6, X[:, -1] - 0.6) < 0.8,
}


def labellings(family, odds, strength, count, rng):
    """Weights of the points, for halves that are drawn with these log odds; `strength` is about a z-score."""
    odds = 2 * strength * (odds - odds.mean()) / odds.std() / np.sqrt(len(odds))
    keys = odds + rng.logistic(size=(count, len(odds)))
    return sum_by(
        family.point_of_row, np.where(keys > np.median(keys, axis=1)[:, None], 1, -1), family.n_points
    )


def two_sided(values, weights):
    return (
        values(np.stack([weights, -weights], axis=1).reshape(-1, weights.shape[1])).reshape(-1, 2).max(axis=1)
    )


def power(values, null, alternatives):
    """At exactly 5%: ties at the critical value count in part, so that neither search gains from them."""
    chance = two_sided(values, null)
    critical = np.quantile(chance, 0.95, method="higher")
    part = (0.05 - (chance > critical).mean()) / (chance == critical).mean()
    found = [two_sided(values, weights) for weights in alternatives]
    return np.array([(it > critical).mean() + part * (it == critical).mean() for it in found])


def against_exact(name, rng, draws=60):
    """The power of both searches for each effect, and the refined D over the exact one for each."""
    n, columns, build = FAMILIES[name]
    family = build(X := rng.normal(size=(n, columns)))
    quick, deadline = family.quick(np.bincount(family.point_of_row)), Deadline()
    odds = [effect(X).astype(float) for effect in EFFECTS.values()]
    null = labellings(family, odds[0], 0, 4 * draws, rng)
    alternatives = [labellings(family, it, 4, draws, rng) for it in odds]
    exact = power(lambda weights: family.heaviest(weights, None, deadline)[:, 0], null, alternatives)
    rough = power(lambda weights: quick.values(quick.on_cells(weights), deadline), null, alternatives)
    shares = []
    for weights in (labellings(family, it, 7, 1, rng) for it in odds):
        quick.refine(search := Search(weights[0], deadline))
        shares.append(search.value / max(1, family.heaviest(weights, None, deadline)[0, 0]))
    return exact, rough, np.array(shares)


def power_and_difference(setting, names):
    header("family", "rows x columns", "exact power", "quick power", "ratio", "D over exact: mean", "least")
    for name in names:
        n, columns, _ = FAMILIES[name]
        exact, rough, shares = against_exact(name, setting.rng())
        figures = exact.mean(), rough.mean(), rough.mean() / exact.mean(), shares.mean(), shares.min()
        row(
            name,
            f"{n:,} x {columns}",
            *(f"{it:.2f}" for it in figures[:3]),
            *(f"{it:.3f}" for it in figures[3:]),
        )


def level(setting, names, runs=20):
    """Whole tests on random groups, with values rounded to half a deviation so that many rows tie."""
    header(f"level with ties, {runs} tests each", "share with p <= 0.05", "mean p")
    rng, pooled = setting.rng(), []
    for name in names:
        n, columns, build = FAMILIES[name]
        family = build(np.round(2 * rng.normal(size=(rows := min(4 * n, 1500), columns))) / 2)
        options = {"search": "quick", "alternative": "greater", "n_resamples": 99, "rng": rng, "workers": 1}
        found = [
            optsup.two_sample_test(family, rng.random(rows) < 0.4, **options).pvalue for _ in range(runs)
        ]
        row(name, f"{np.mean(np.array(found) <= 0.05):.2f}", f"{np.mean(found):.2f}")
        pooled += found
    row(f"all {len(pooled)}", f"{np.mean(np.array(pooled) <= 0.05):.3f}", f"{np.mean(pooled):.2f}")


def run(setting, wanted):
    for job in (power_and_difference, level):
        if names := [name for name in FAMILIES if wanted(f"{job.__name__} {name}")]:
            job(setting, names)
