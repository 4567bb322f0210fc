"""Each job beside a peer or a baseline, on one core, set-up included and compilation excluded.

A job returns our seconds, the baseline's, and whether the answers agree.
"""

import numpy as np

import optsup
from benchmarks import baselines
from benchmarks.harness import Skipped, duration, header, isolated, once, row, times, warm
from optsup.algorithms.orders import Covers
from optsup.core.deadline import Deadline

SURVEY = ["income", "school", "health"]
EXACT = {"search": "exact", "workers": 1}


def balanced(n_rows, rng):
    return rng.permutation(n_rows) % 2 == 1


def signed(groups):
    return np.where(groups, (~groups).sum(), -groups.sum())


def per_resample(build, groups, resamples=9999):
    seconds, test = warm(lambda: optsup.two_sample_test(build(), groups, n_resamples=resamples, **EXACT), 3)
    return seconds / resamples, test


def within(value, found):
    """Whether our optimum lies between a baseline's best value and its bound."""
    return (found[0] or 0) - 0.5 <= value <= found[1] + 0.5


def plane_against_triangles(setting):
    rng = setting.rng()
    X, groups = rng.random((100, 2)), balanced(100, rng)
    ours, test = per_resample(lambda: optsup.ConvexSets(X), groups)
    sides = [once(lambda s=sign: baselines.simplex_model(X, s * signed(groups), 30)) for sign in (1, -1)]
    agree = within(test.d_plus * 2500, sides[0][1]) and within(-test.d_minus * 2500, sides[1][1])
    return ours, sides[0][0] + sides[1][0], agree


def plane_against_plain_sweeps(setting):
    rng = setting.rng()
    X, groups = rng.random((300, 2)), rng.permutation(300) < 157
    ours, test = per_resample(lambda: optsup.ConvexSets(X), groups)
    sides = [baselines.plain_sweep_inputs(X, sign * signed(groups)) for sign in (1, -1)]
    tables = [np.empty((2, len(own), len(own)), np.int32) for own, _ in sides]

    def sweeps():
        for (_, chains), pair in zip(sides, tables, strict=True):
            for chain, table in zip(chains, pair, strict=True):
                baselines.plain_sweep(table, *chain)

    theirs, _ = warm(sweeps, 200)
    best = max((pair.sum(axis=0) + own).max() for (own, _), pair in zip(sides, tables, strict=True))
    return ours, theirs, best == round(test.statistic * 157 * 143)


def survey_upsets(setting, rows):
    survey = setting.read("nmes1988")[:rows]
    return upsets_against_scipy(survey[SURVEY], setting.rng().permutation(survey.gender == "male"))


def generated_upsets(setting, n_values):
    rng = setting.rng()
    return upsets_against_scipy(rng.integers(0, n_values, (1500, 3)), rng.permutation(1500) < 617)


def upsets_against_scipy(X, groups):
    ours, test = per_resample(lambda: optsup.Upsets(X), groups)
    covers = test.family.order.covers(Deadline())
    weights = np.bincount(test.family.point_of_row, signed(groups)).astype(int)
    theirs, best = warm(
        lambda: max(baselines.scipy_cut(covers.below, covers.above, s * weights) for s in (1, -1))
    )
    return ours, theirs, best == round(test.statistic * np.prod(test.sizes))


def orthants(setting):
    x, y = setting.rng().normal(size=(2, 1000, 2))
    theirs, answer = setting.peer("orthants", x=x, y=y)
    options = {"family": lambda X: optsup.Orthants(X, "all"), "n_resamples": 999, **EXACT}
    ours, test = warm(lambda: optsup.ks_2samp(x, y, **options))
    # The peer puts corners only at data points, so it may fall short.
    return ours, theirs, answer <= test.statistic + 1e-9


def boxes(setting):
    cells = setting.read("amacrine")
    X, groups = cells[["x", "y"]].to_numpy(), setting.rng().permutation(cells.mark == "on")
    theirs, answer = setting.peer("boxes", x=X[groups], y=X[~groups])
    ours, result = warm(lambda: optsup.supremum(optsup.Boxes(X), groups))
    return ours, theirs, abs(answer - result.statistic) < 1e-6


def conjunction(setting):
    table = setting.read("mushroom")
    groups = setting.rng().permutation(table.pop("class") == "e")
    theirs, answer = setting.peer("conjunction", table=table.to_numpy(str), groups=groups)
    ours, result = warm(
        lambda: optsup.supremum(optsup.Extents.from_table(table), groups, alternative="greater")
    )
    is_deeper = len(result.plus.details["attributes"]) > 4
    return ours, theirs, answer <= result.d_plus + 1e-9 if is_deeper else abs(answer - result.d_plus) < 1e-9


def concepts(setting):
    table = setting.read("mushroom").drop(columns="class")
    items = np.column_stack([100 * j + column.factorize()[0] for j, (_, column) in enumerate(table.items())])
    theirs, answer = setting.peer("concepts", items=items)
    ours, count = warm(lambda: optsup.count(optsup.Extents.from_table(table)))
    return ours, theirs, answer == count.value


def upset_count(setting):
    X = np.unique(setting.rng().random((100, 3)), axis=0)
    covers = Covers.of_relation((X[:, None] <= X).all(axis=2))
    theirs, answer = setting.peer("upsets", arcs=np.column_stack([covers.below, covers.above]), n_points=100)
    ours, count = warm(lambda: optsup.count(optsup.Upsets(X)))
    return ours, theirs, answer == count.value


def _models(build, textbook, groups):
    weights = signed(groups) // np.gcd(groups.sum(), (~groups).sum())
    optsup.maximize(build(), weights, solver="highs", time_limit=0.5)
    ours, best = once(lambda: optsup.maximize(build(), weights, solver="highs", time_limit=60))
    theirs, found = once(lambda: textbook(weights, 60))
    return ours, theirs, best.optimal and within(best.value, found)


def convex_model(setting, shape):
    X = setting.rng().random(shape)
    textbook = lambda weights, cap: baselines.simplex_model(X, weights, cap)  # noqa: E731
    return _models(lambda: optsup.ConvexSets(X), textbook, balanced(len(X), setting.rng()))


def box_model(setting, shape):
    X = setting.rng().random(shape)
    textbook = lambda weights, cap: baselines.box_model(X, weights, cap)  # noqa: E731
    return _models(lambda: optsup.Boxes(X), textbook, balanced(len(X), setting.rng()))


def extents_model(setting):
    table = setting.read("credit-g").select_dtypes(exclude="number")
    groups = (table.pop("class") == "good").to_numpy()
    incidence = np.column_stack([column == value for _, column in table.items() for value in column.unique()])
    textbook = lambda weights, cap: baselines.context_model(incidence, weights, cap)  # noqa: E731
    return _models(lambda: optsup.Extents.from_table(table), textbook, groups)


def dnf_model(setting, shape, max_terms):
    B = setting.rng().random(shape) < 0.5
    textbook = lambda weights, cap: baselines.dnf_model(B, max_terms, weights, cap)  # noqa: E731
    return _models(lambda: optsup.KDNF(B, max_terms=max_terms), textbook, balanced(len(B), setting.rng()))


def rare_terms(setting, shape, share, k, max_terms):
    """Here the model is the best route, and "auto" must find that out."""
    B, weights = setting.rng().random(shape) < share, signed(balanced(shape[0], setting.rng()))
    (ours, auto), (theirs, highs) = (
        warm(
            lambda s=solver: optsup.maximize(optsup.KDNF(B, k, max_terms), weights, solver=s, time_limit=20),
            3,
        )
        for solver in ("auto", "highs")
    )
    return ours, theirs, within(auto.value, (highs.value, highs.bound))


def two_cores(setting):
    rng = setting.rng()
    X, groups = rng.random((300, 2)), balanced(300, rng)
    (ours, two), (theirs, one) = (
        warm(
            lambda n=n: optsup.two_sample_test(
                optsup.ConvexSets(X), groups, n_resamples=9999, rng=0, workers=n
            ),
            3,
        )
        for n in (2, 1)
    )
    return ours, theirs, (one.null_distribution == two.null_distribution).all()


TEXTBOOK = "textbook model, capped at 60 s"
# The job, its baseline, the ratio wanted, the function and its arguments.
JOBS = [
    (
        "convex plane, two-sided resample, N = 100",
        "triangle MIP, capped at 30 s a side",
        100_000,
        plane_against_triangles,
    ),
    (
        "convex plane, two-sided resample, N = 300",
        "four plain int32 sweeps alone",
        2,
        plane_against_plain_sweeps,
    ),
    ("upsets, two-sided resample, nmes1988", "SciPy minimum cut", 10, survey_upsets, None),
    ("upsets, the same on 1,515 rows", "SciPy minimum cut", 10, survey_upsets, 1515),
    ("upsets, 1,500 rows of 300 x 7 x 5 values", "SciPy minimum cut", 20, generated_upsets, [300, 7, 5]),
    ("upsets, 1,500 rows of 300 x 11 x 5 values", "SciPy minimum cut", 20, generated_upsets, [300, 11, 5]),
    ("upsets, 1,500 rows of three continuous columns", "SciPy minimum cut", 10, generated_upsets, 10**9),
    ("orthants, 999 resamples, 1,000 + 1,000 rows", "multidimensionalks", 5, orthants),
    ("boxes in the plane, amacrine", "pyscan-stats", 100, boxes),
    ("best conjunction, mushroom", "pysubgroup at depth 4", 200, conjunction),
    ("exact concept count, mushroom", "pyfim", 2, concepts),
    ("exact upset count, 100 points in 3-d", "pyganak", 10, upset_count),
    ("model on HiGHS: convex plane, N = 90", TEXTBOOK, 1000, convex_model, (90, 2)),
    ("model on HiGHS: convex 3-d, N = 80", TEXTBOOK, 5, convex_model, (80, 3)),
    ("model on HiGHS: boxes 4-d, N = 100", TEXTBOOK, 5, box_model, (100, 4)),
    ("model on HiGHS: extents, credit-g, real labels", TEXTBOOK, 5, extents_model),
    ("model on HiGHS: 2-DNF, 3 terms, 9 columns, N = 120", TEXTBOOK, 5, dnf_model, (120, 9), 3),
    ("1-DNF, 25 terms, 80 rare attributes", "our model on HiGHS", 0.5, rare_terms, (200, 80), 0.015, 1, 25),
    ("2-DNF, 15 terms, 40 rare attributes", "our model on HiGHS", 0.5, rare_terms, (120, 40), 0.03, 2, 15),
    ("9,999 resamples on two cores, N = 300", "one core", 1.7, two_cores),
]


def run(setting, wanted):
    header("job", "ours", "MB", "baseline", "its time", "ratio", "target", "answers agree")
    for name, baseline, target, job, *arguments in JOBS:
        if wanted(name):
            try:
                (ours, theirs, agree), peak = isolated(
                    job, setting, *arguments, cores=1 + (job in (two_cores, rare_terms))
                )
            except Skipped as reason:
                row(name, reason, *[""] * 6)
                continue
            verdict = times(target) + ("" if theirs / ours >= target else " **missed**")
            cells = duration(ours), f"{peak:.0f}", baseline, duration(theirs), times(theirs / ours), verdict
            row(name, *cells, "yes" if agree else "**no**")
