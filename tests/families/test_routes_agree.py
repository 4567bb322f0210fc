"""Past the reach of brute force, independent routes must agree; this also takes bitsets past one word."""

import numpy as np
import pandas as pd
import pytest

import optsup
from optsup.core.deadline import Deadline

RNG = np.random.default_rng
MEDIUM = {
    "convex plane": lambda rng: optsup.ConvexSets(rng.integers(0, 9, (70, 2))),
    "convex 3-d grid": lambda rng: optsup.ConvexSets(rng.integers(0, 4, (45, 3))),
    "convex 3-d floats": lambda rng: optsup.ConvexSets(rng.normal(size=(40, 3))),
    "convex 4-d": lambda rng: optsup.ConvexSets(rng.integers(0, 3, (28, 4))),
    "upsets": lambda rng: optsup.Upsets(rng.integers(0, [300, 8, 3], (400, 3))),
    "upsets, a long column last": lambda rng: optsup.Upsets(rng.integers(0, [3, 2, 3, 90], (200, 4))),
    "upsets, layered": lambda rng: optsup.Upsets(rng.random((280, 2))),
    "upsets 4-d": lambda rng: optsup.Upsets(rng.normal(size=(300, 4))),
    "orthants": lambda rng: optsup.Orthants(rng.integers(0, 40, (100, 2)), ["upper", "lower"]),
    "boxes plane": lambda rng: optsup.Boxes(rng.integers(0, 12, (90, 2))),
    "boxes 3-d": lambda rng: optsup.Boxes(rng.integers(0, 5, (90, 3))),
    "extents": lambda rng: optsup.Extents(rng.random((80, 70)) < 0.15),
    "dnf": lambda rng: optsup.KDNF(rng.random((90, 7)) < 0.5, max_terms=2),
    "any dnf": lambda rng: optsup.KDNF(rng.random((80, 7)) < 0.5),
    "region and band": lambda rng: optsup.apposition(
        optsup.ConvexSets(rng.random((30, 2))), optsup.Boxes(rng.integers(0, 6, 30))
    ),
}


@pytest.mark.parametrize("name", MEDIUM)
def test_auto_agrees_with_highs(name, without_heuristics):
    rng = RNG(len(name))
    family = MEDIUM[name](rng)
    for weights in (
        rng.choice([-2, 3], family.n_rows, p=[0.6, 0.4]),
        rng.normal(size=family.n_rows).round(4),
    ):
        auto, highs = (optsup.maximize(family, weights, solver=solver) for solver in ("auto", "highs"))
        assert auto.optimal and highs.optimal and auto.value == highs.value


@pytest.mark.parametrize("name", MEDIUM)
@pytest.mark.parametrize("scale", [1, 10**4, 10**12])  # One for each width of integer.
def test_batches_agree_with_single_searches(name, scale):
    rng = RNG(scale)
    family = MEDIUM[name](rng)
    weights = rng.integers(-3, 4, (35 if "plane" in name else 9, family.n_points)) * scale + (scale > 1)
    singly = [
        optsup.maximize(family, np.bincount(family.first_rows, row, family.n_rows).astype(int)).value
        for row in weights[-3:]
    ]
    assert family.heaviest(weights, None, Deadline())[-3:].tolist() == [[value] * 2 for value in singly]


@pytest.mark.parametrize("dimension", [2, 3, 6])
def test_lazy_rows_agree_with_tables(dimension, monkeypatch, without_heuristics):
    rng = RNG(dimension)
    corners = 4 * rng.integers(0, 3, (12, dimension))
    X = np.vstack([corners, corners[rng.integers(12, size=(6, 4))].sum(axis=1) // 4])
    weights = np.append(rng.integers(1, 4, 12), np.full(6, -3))
    expected = optsup.maximize(optsup.ConvexSets(X), weights).value
    monkeypatch.setattr("optsup.families.costs.HYPERPLANE_BYTES", 0)
    for solver in ("highs", "gurobi"):
        assert (
            optsup.maximize(optsup.ConvexSets(X), weights, solver=solver).value
            == expected
            < weights[:12].sum()
        )


@pytest.mark.parametrize("n_points, dimension", [(44, 4), (28, 5)])
def test_few_enclosed_points_go_to_lazy_rows(n_points, dimension, monkeypatch):
    rng = RNG(dimension)
    X = rng.normal(size=(n_points, dimension))
    weights = np.where(np.argsort(np.argsort(np.square(X).sum(axis=1))) < 3, -2, 1)
    weights[(weights > 0) & (X[:, 0] > 1)] = -1
    shuffled = np.array([rng.permutation(weights) for _ in range(3)])
    family = optsup.ConvexSets(X)
    lazy, resamples = optsup.maximize(family, weights), family.heaviest(shuffled, None, Deadline())
    monkeypatch.setattr("optsup.families.costs.LAZY_SECONDS", 1e9)
    branched = optsup.maximize(family, weights)
    assert (lazy.route, branched.route) == ("model on highs", "branch and bound")
    assert lazy.bound == lazy.value == branched.value < weights[weights > 0].sum()
    assert (resamples == family.heaviest(shuffled, None, Deadline())).all()


@pytest.mark.parametrize(
    "build",
    [
        lambda rng: optsup.Extents(rng.random((400, 150)) < 0.99),
        lambda rng: optsup.KDNF(rng.random((200, 80)) < 0.015, k=1, max_terms=25),
    ],
)
def test_the_model_ends_what_branching_cannot(build):
    rng = RNG(1)
    family = build(rng)
    weights = rng.permutation(family.n_rows) % 2 * 2 - 1
    auto, highs = (optsup.maximize(family, weights, solver=name, time_limit=60) for name in ("auto", "highs"))
    assert (auto.route, auto.value, auto.bound) == ("model on highs", highs.value, highs.value)
    merged = np.bincount(family.point_of_row, weights).astype(int)[None]
    with Deadline(60) as deadline:
        reached, missed = (family.heaviest(merged, auto.value + more, deadline)[0] for more in (0, 2))
    assert (reached[0], missed[1]) == (auto.value, auto.value + 1)


def test_hulls_are_exact_where_floats_are_not():
    """A point one unit off a long edge, at magnitudes that floats cannot tell apart."""
    big = 2**60
    for off, inside in ((-1, False), (0, True), (1, True)):
        flat = np.array([[0, 0], [2 * big, 2 * big], [0, 2 * big], [big, big + off]])
        for X in (flat, np.vstack([np.pad(flat, ((0, 0), (0, 1))), [[1, 1, 7]]])):
            assert optsup.ConvexSets(X).implies([0, 1, 2], [3]) == inside
            weights = [1, 1, 1, -5, 0][: len(X)]
            assert (optsup.maximize(optsup.ConvexSets(X), weights).value == 3) == (not inside)


def test_kolmogorov_smirnov_on_a_line():
    from scipy.stats import ks_2samp

    x, y = RNG(0).integers(0, 30, 200), RNG(1).integers(2, 33, 77)
    result = optsup.ks_2samp(x, y, family="orthants", rng=0)
    assert result.statistic == pytest.approx(ks_2samp(x, y).statistic)
    assert result.d_plus == pytest.approx(ks_2samp(x, y, alternative="less").statistic)
    x, y = RNG(2).normal(size=7), RNG(3).normal(1, size=6)
    assert optsup.ks_2samp(x, y, family="orthants").pvalue == pytest.approx(ks_2samp(x, y).pvalue)


@pytest.mark.parametrize("build", [optsup.Extents.from_table, optsup.KDNF.from_table])
@pytest.mark.parametrize("seed", range(5))
def test_a_rule_selects_its_rows_and_has_nothing_to_spare(build, seed):
    rng = RNG(seed)
    table = pd.DataFrame(rng.integers(0, 4, (40, 4)), columns=list("abcd"))
    best = optsup.maximize(build(table), rng.choice([-1, 1], 40))
    terms = best.details.get("terms") or [best.details["attributes"]]

    def rows(terms):
        return np.any(
            [np.all([table.eval(it) for it in ["a == a", *term]], axis=0) for term in terms], axis=0
        )

    assert (rows(terms) == best.members).all()
    for i, term in enumerate(terms):
        others = terms[:i] + terms[i + 1 :]
        assert (rows(others) != best.members).any()
        for literal in term:
            assert (rows([*others, [it for it in term if it != literal]]) != best.members).any()
