"""Recovery of planted segments, growth with the number of rows, and greedy covers against the optimum."""

import resource
import sys
from functools import partial

import numpy as np

from benchmarks.regression import planted
from benchmarks.regression.baselines import model_tree
from benchmarks.regression.timing import timed
from optsup.regression import ConditionalRegressor, best_condition
from optsup.regression.conditions import GREEDY

SPARSE_METHODS = ("auto", "max_norm", "sketch", "low_degree")
LARGEST = partial(planted.sparse, m=10_000, n=50, d=20)
SET_UPS = {
    "dense (10000, 5, 5)": (planted.dense, None, ("auto", "dense", "mip")),
    "line (1000, 6, 1)": (planted.line, None, ("auto", "dense", "mip")),
    "sine (1000, 3, 1)": (planted.sine, None, ("auto", "dense", "mip")),
    "sparse (1000, 10, 6)": (planted.sparse, 2, SPARSE_METHODS),
    "sparse (5000, 50, 10)": (partial(planted.sparse, m=5000, n=50, d=10), 2, SPARSE_METHODS),
    "sparse (10000, 50, 20)": (LARGEST, 2, SPARSE_METHODS),
    "the same, coefficients x 30": (partial(LARGEST, signal=3), 2, SPARSE_METHODS),
    "the same, 10 terms": (partial(LARGEST, n_terms=10), 2, SPARSE_METHODS),
}


def fit(data, seed, **options):
    """Asks for nine tenths of the planted coverage, as the papers do."""
    model = ConditionalRegressor(coverage=0.9 * data.inside.mean(), random_state=seed, **options)
    return timed(model.fit, data.X, data.y, data.conditions)


def recovery(seeds):
    print(f"{'set-up (rows, Booleans, predictors)':<36} {'method':<11} recovered  seconds a fit")
    for name, (make, sparsity, methods) in SET_UPS.items():
        cases = [make(seed) for seed in seeds]
        for method in methods:
            fit(cases[0], 0, method=method, sparsity=sparsity)  # Compiles.
            fits = [
                fit(data, seed, method=method, sparsity=sparsity)
                for seed, data in zip(seeds, cases, strict=True)
            ]
            found = sum(data.is_recovered_by(model) for data, (model, _) in zip(cases, fits, strict=True))
            print(
                f"{name:<36} {method:<11} {found:>3} of {len(seeds)}  {np.mean([t for _, t in fits]):>13.2f}"
            )


def scaling():
    fit(LARGEST(0), 0, sparsity=2)
    print("   rows  recovered  seconds  against 10,000 rows  against a model tree  peak MB so far")
    times = []
    for m in (10_000, 30_000, 100_000):
        data = LARGEST(0, m=m)
        model, seconds = fit(data, 0, sparsity=2)
        times.append(seconds)
        table = np.hstack([data.X, data.conditions])
        tree = f"{seconds / timed(model_tree, table, data.y, table[:1], 2)[1]:.2f}x" if m == 10_000 else "-"
        found = data.is_recovered_by(model)
        growth = seconds / times[0]
        print(f"{m:>7,}  {found!s:>9}  {seconds:>7.2f}  {growth:>18.1f}x  {tree:>20}  {peak():>14.0f}")


def wide():
    """5,000 rows of 200 numeric columns, with a segment that shows only in a pair of them."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(5000, 200))
    inside = (X[:, 0] > np.median(X[:, 0])) == (X[:, 1] > np.median(X[:, 1]))
    segment = np.where(inside, X[:, 2] + rng.normal(0, 0.1, 5000), rng.normal(0, 2, 5000))
    ConditionalRegressor().fit(X[:200, :5], segment[:200])  # Compiles.
    print("target   time limit  seconds  recovered  peak MB so far")
    for name, y, rows in (
        ("segment", segment, inside),
        ("noise", rng.normal(size=5000), np.ones(5000, bool)),
    ):
        for limit in (2, 300):
            model, seconds = timed(ConditionalRegressor(time_limit=limit, random_state=0).fit, X, y)
            found = np.array_equal(model.covers(X), rows)
            print(f"{name:<9}{limit:>10}{seconds:>9.1f}{found!s:>11}{peak():>16.0f}")


def peak():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def covers(seeds):
    """Random losses without any segment, which is the hard case for a greedy cover."""
    ratios, times = {method: [] for method in GREEDY}, dict.fromkeys((*GREEDY, "mip"), 0.0)
    for seed in seeds:
        rng = np.random.default_rng(seed)
        X, losses = rng.random((120, 6)) < 0.5, rng.normal(size=120) ** 2
        found = {}
        for method in times:
            found[method], seconds = timed(
                best_condition, X, losses, coverage=0.4, max_terms=4, method=method
            )
            times[method] += seconds
        for method in GREEDY:
            ratios[method].append(found[method].loss / found["mip"].bound)
    print("cover       mean loss over the MIP's bound  worst  time over the MIP's")
    for method, values in ratios.items():
        print(f"{method:<11}{np.mean(values):>31.3f}{max(values):>7.2f}{times[method] / times['mip']:>21.4f}")
