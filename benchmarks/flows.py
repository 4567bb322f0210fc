"""The flow models in the plane, on HiGHS, with permuted labels."""

from functools import partial

import optsup
from benchmarks.harness import Skipped, duration, header, once, row, warm
from benchmarks.targets import balanced


def _talk(setting):
    plants = setting.read("plants300")
    return plants[["x", "y"]], plants.shuffled


def both_sides(setting):
    X, groups = _talk(setting)
    seconds, result = warm(lambda: optsup.supremum(optsup.ConvexSets(X), groups, solver="highs"), 1)
    swept = optsup.supremum(optsup.ConvexSets(X), groups)
    return seconds, result.optimal and (result.d_plus, result.d_minus) == (swept.d_plus, swept.d_minus)


def most_corners(setting):
    seconds, h = once(lambda: optsup.vc_dimension(optsup.ConvexSets(_talk(setting)[0]), solver="highs"))
    return seconds, h.lower == h.upper == 30


def one_side(kind, n_rows, setting):
    rng = setting.rng()
    X, weights = rng.random((n_rows, 2)), 2 * balanced(n_rows, rng) - 1
    seconds, best = once(lambda: optsup.maximize(kind(X), weights, solver="highs", time_limit=120))
    return seconds, best.optimal and best.value == optsup.maximize(kind(X), weights).value


JOBS = [
    ("plants300 shuffled, both sides", 3, both_sides),
    ("plants300, h", 15, most_corners),
    ("convex sets, N = 1,000, one side", 60, partial(one_side, optsup.ConvexSets, 1000)),
    ("boxes, N = 1,000, one side", None, partial(one_side, optsup.Boxes, 1000)),
    ("orthants, N = 2,000, one side", None, partial(one_side, optsup.Orthants, 2000)),
]


def run(setting, wanted):
    header("flow model on HiGHS", "time", "guide", "proven, and equal to the sweep")
    for name, guide, job in JOBS:
        if wanted(name):
            try:
                seconds, is_right = job(setting)
            except Skipped as reason:
                row(name, reason, "", "")
                continue
            verdict = f"{guide} s" + " **missed**" * (seconds > guide) if guide else ""
            row(name, duration(seconds), verdict, "yes" if is_right else "**no**")
