"""Fits and lists of rules against LPs, general optimisers and enumeration."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize

from optsup.algorithms.subsets import sparse_fits
from optsup.core.bitsets import unpack
from optsup.core.deadline import Deadline
from optsup.models.regression import l1_program, max_norm_program
from optsup.regression import ConditionalRegressor, fitting
from optsup.regression.covering import Cover, terms_with_true
from optsup.regression.lists import Sketcher
from optsup.regression.problem import Problem
from optsup.solvers import solve

SEEDS = st.integers(0, 10**6)


def tied_table(seed, n_rows, n_predictors):
    """Quarters from -1 to 1; the last predictor is sometimes a copy or a constant."""
    rng = np.random.default_rng(seed)
    table = rng.integers(-4, 5, (n_rows, n_predictors + 2)) / 4
    table[:, 0] = 1
    table[:, -2] = table[:, rng.choice([0, 1, -2, -2])]
    return table


def error(table, rule, p):
    return fitting.lp_error(np.abs(table[:, :-1] @ rule - table[:, -1]), p)


def least_error(table, p, solver="highs"):
    design, target = table[:, :-1], table[:, -1]
    if p == 2:
        return error(table, np.linalg.lstsq(design, target)[0], 2)
    if p == 1:
        return solve(l1_program(design, target), solver=solver).value / len(table)
    return solve(max_norm_program(design, target), solver=solver).value


def on_supports(table, sparsity):
    last = table.shape[1] - 1
    return [table[:, [0, *support, last]] for support in itertools.combinations(range(1, last), sparsity)]


def sketcher(table, p, sparsity, budget=10**5):
    truth = np.zeros((len(table), 0), bool)
    cover = Cover.of(terms_with_true(truth, 1).bits, len(table), len(table), None)
    problem = Problem(table, truth, cover, np.full((1, 1), -1), np.arange(len(table)), p, 1, sparsity)
    return Sketcher(problem, budget, np.zeros(1, int), np.random.default_rng(0), Deadline())


@given(SEEDS, st.integers(0, 2))
def test_sparse_fit_is_the_best_subset(seed, sparsity):
    table = tied_table(seed, 9, 4)
    rules, squares = sparse_fits((table.T @ table)[None], 1, sparsity, 4 * (sparsity > 1))
    least = min(least_error(part, 2) for part in on_supports(table, sparsity))
    assert np.count_nonzero(rules[0, 1:]) <= sparsity
    assert error(table, rules[0], 2) == pytest.approx(least, abs=1e-9)
    assert squares[0] == pytest.approx(9 * least**2, abs=1e-9)


@pytest.mark.parametrize("solver", ["highs", "gurobi", "pulp"])
def test_lp_models_give_the_median_and_the_midrange(solver):
    table = np.column_stack([np.ones(5), [-7, -1, 0, 2, 11]])
    assert least_error(table, 1, solver) == pytest.approx(21 / 5)
    assert least_error(table, math.inf, solver) == pytest.approx(9)
    assert fitting.exact_fit(table / [1, 16], math.inf, solver, Deadline()) == pytest.approx([2 / 16])


@pytest.mark.parametrize("p", [1, 2, math.inf])
@given(SEEDS, st.sampled_from([2, 8, 400]))
def test_exact_fit_equals_the_whole_program(p, seed, n_rows):
    """With 400 rows, only some of them enter the LP."""
    table = tied_table(seed, n_rows, 2)
    table[:, -1] *= np.random.default_rng(seed).random(n_rows) if seed % 2 else 1
    rule = fitting.exact_fit(table, p, "highs", Deadline())
    assert error(table, rule, p) == pytest.approx(least_error(table, p), abs=1e-8)


@pytest.mark.parametrize("p", [1.1, 1.5, 3, 8, 40])
def test_weighted_lp_fits_equal_a_general_optimiser(p):
    tables = np.array([tied_table(seed, 12, 2) for seed in range(3)])
    weights = np.random.default_rng(0).choice([1.0, 2, 8], (3, 12))
    for table, weight, rule in zip(tables, weights, fitting.lp_fits(tables, p, weights, 300), strict=True):
        scaled = table * weight[:, None] ** (1 / p)
        other = minimize(lambda w, t=scaled: error(t, w, p), np.zeros(3), method="BFGS", tol=1e-9)
        assert error(scaled, rule, p) <= other.fun * (1 + 1e-5)


@given(SEEDS, st.integers(1, 2))
def test_max_norm_list_holds_the_lp_optimum_of_any_subset(seed, sparsity):
    table = tied_table(seed, 7, 3)
    listed = sketcher(table, math.inf, sparsity).max_norm_list()
    subset = table[np.random.default_rng(seed).permutation(7)[: 1 + seed % 7]]
    least = min(least_error(part, math.inf) for part in on_supports(subset, sparsity))
    assert listed.shortfall is None
    assert fitting.residuals(subset, listed.rules).max(axis=1).min() == pytest.approx(least, abs=1e-8)


@given(SEEDS, st.sampled_from([1, 2]))
def test_sketch_list_is_optimal_for_l1_and_near_for_l2(seed, p):
    table = tied_table(seed, 9, 3)
    listed = sketcher(table, p, 2, budget=300).sketch_list()
    subset = table[: 4 + seed % 6]
    least = min(least_error(part, p) for part in on_supports(subset, 2))
    best = fitting.lp_error(fitting.residuals(subset, listed.rules), p).min()
    assert listed.shortfall is None
    assert least - 1e-8 <= best <= least * (1 if p == 1 else math.sqrt(3 + 1)) + 1e-8


@pytest.mark.parametrize("p", [1.5, 2, 4])
def test_weighted_sketches_come_closer_than_interpolation(p):
    table = np.column_stack([np.ones(8), np.random.default_rng(0).uniform(-1, 1, (8, 2))])
    least = error(table, fitting.exact_fit(table, p, "highs", Deadline()), p)
    plain, weighted = (
        fitting.lp_error(fitting.residuals(table, sketcher(table, p, 1, budget).sketch_list().rules), p).min()
        for budget in (math.comb(8, 2), 10**5)
    )
    assert weighted < min(plain, 1.002 * least)


@given(SEEDS, st.sampled_from([None, 0.25]))
def test_max_norm_regression_equals_an_lp_for_every_condition(seed, limit):
    table = tied_table(seed, 10, 2)
    conditions = np.random.default_rng(seed).random((10, 2)) < 0.5
    holds = unpack(terms_with_true(np.hstack([conditions, ~conditions]), 2).bits, 10)
    masks = {tuple(holds[list(some)].any(axis=0)) for some in itertools.product(range(len(holds)), repeat=3)}
    errors = [
        (min(least_error(part, math.inf) for part in on_supports(table[list(rows)], 1)), sum(rows))
        for rows in masks
        if sum(rows) >= 4
    ]
    model = ConditionalRegressor(method="max_norm", sparsity=1, coverage=0.4, max_error=limit, random_state=0)
    within = [size for value, size in errors if limit is None or value <= limit + 1e-9]
    if not within:
        with pytest.raises(ValueError, match="No condition was found"):
            model.fit(table[:, 1:-1], table[:, -1], conditions)
        return
    result = model.fit(table[:, 1:-1], table[:, -1], conditions).result_
    if limit is None:
        assert result.error == pytest.approx(min(errors)[0], abs=1e-8)
    else:
        assert result.n_covered == max(within)
