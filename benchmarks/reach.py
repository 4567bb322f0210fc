"""How many rows each route proves optimal on permuted labels, and the hard cases that "auto" must prove."""

import optsup
from benchmarks.features import DATA
from benchmarks.harness import Skipped, duration, header, once, row
from benchmarks.targets import balanced
from optsup.families.named import family_named

SECONDS = 5
SOLVERS = ("auto", "highs", "gurobi", "pulp")
SIZES = (20, 30, 45, 60, 90, 120, 200, 300, 500, 1000, 2000, 5000, 10_000, 20_000, 50_000, 100_000)
FAMILIES = [
    ("convex", "plane"),
    ("convex", "3-d"),
    ("convex", "4-d"),
    ("convex", "10-d"),
    ("upsets", "3-d"),
    ("orthants", "plane"),
    ("orthants", "4-d"),
    ("boxes", "plane"),
    ("boxes", "4-d"),
    ("boxes", "10-d"),
    ("extents", "text"),
    ("dnf", "text"),
    ("star", "plane"),
]


def _largest(setting, name, data, solver):
    reached = "none"
    for size in SIZES:
        rng = setting.rng()
        try:
            family = family_named(name, DATA[data](size, rng))
            options = {"alternative": "greater", "solver": solver, "time_limit": SECONDS}
            if not optsup.supremum(family, balanced(size, rng), **options).optimal:
                return reached
        except optsup.TooLargeError:
            return f"{reached} (memory)"
        except optsup.SolverError:
            return f"{reached} (licence)" if solver == "gurobi" else "missing"
        reached = f"{size:,}"
    return f"{reached} or more"


def _hard_cases(setting):
    rng = setting.rng()
    yield "convex 3-d, N = 120", optsup.ConvexSets(rng.random((120, 3))), balanced(120, rng), "auto"
    yield "convex 3-d, N = 60", optsup.ConvexSets(rng.random((60, 3))), balanced(60, rng), "highs"
    yield "boxes 4-d, N = 500", optsup.Boxes(rng.random((500, 4))), balanced(500, rng), "auto"
    games = setting.read("tic-tac-toe")
    labels = rng.permutation(games.pop("class"))
    yield "2-DNF, 3 terms, tic-tac-toe", optsup.KDNF.from_table(games), labels, "auto"


def run(setting, wanted):
    header("both sides, permuted labels", "solver", "time", "proven")
    try:
        for name, family, groups, solver in _hard_cases(setting):
            if wanted(name):
                seconds, result = once(lambda: optsup.supremum(family, groups, solver=solver, time_limit=60))  # noqa: B023
                row(name, solver, duration(seconds), "yes" if result.optimal else "**no**")
    except Skipped as reason:
        row("tic-tac-toe", reason, "", "")
    header(f"rows proven in {SECONDS} s, one side", *SOLVERS)
    for name, data in FAMILIES:
        if wanted(title := f"{name}, {data}"):
            row(title, *(_largest(setting, name, data, solver) for solver in SOLVERS))
