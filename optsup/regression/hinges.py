"""Bend a rule at its predictors' quartiles, where that predicts better."""

from dataclasses import replace

import numpy as np
from scipy.linalg import cho_solve, cholesky, solve_triangular

from optsup.core.arrays import Floats, Mask
from optsup.core.deadline import Deadline
from optsup.regression.problem import Pair, Problem

OUTSIDE = 0.1  # The weight of uncovered rows, which steady the rule at the edges of the condition.
_PENALTIES = (1.0, 4.0, 16.0, 64.0, 256.0)  # In rows, for hinges of unit variance.
_TOLERANCE = 1.1  # The cover was chosen to suit its own rule, which therefore looks a little too good.
_JUDGED_ROWS = 1000


def bent(problem: Problem, pair: Pair, deadline: Deadline) -> Pair:
    """`pair` with a ridge fit of hinges on its own predictors, unless that is clearly worse on its rows.

    Beside a sharp segment the uncovered rows would only spoil the rule, so it is also fitted without them.
    """
    support = list(problem.support(pair.rule))
    used = np.isin(problem.knots[0], support)
    if not used.any() or not pair.error or deadline.expired:
        return pair
    covered, target = problem.cover.rows(pair.terms), problem.table[:, -1]
    columns = np.hstack([problem.table[:, support[1:]], problem.hinges(problem.table)[:, used]])
    shrunk = np.arange(columns.shape[1]) >= len(support) - 1
    errors = problem.residuals(pair.rule)[covered][:_JUDGED_ROWS]
    best, least = pair, float(np.mean(errors**2)) * (pair.size / max(pair.size - problem.n_spent, 1)) ** 2
    for outside in (0.0,) if covered.all() else (0.0, OUTSIDE):
        if outside and deadline.expired:
            break
        weights = np.where(covered, 1.0, outside)
        intercept, values, risk = _ridge(columns, target, weights, shrunk, problem.repeats)
        if risk < least * (_TOLERANCE if outside else 1):
            rule, bends = np.zeros(problem.width), np.zeros(len(used))
            rule[support], bends[used] = [intercept, *values[~shrunk]], values[shrunk]
            best, least = replace(pair, rule=rule, bends=bends, borrows=bool(outside)), risk
    best = replace(best, error=float(np.sqrt(np.mean(problem.errors(best, problem.table)[covered] ** 2))))
    return best if problem.meets_limit(best) else pair


def _ridge(
    columns: Floats, target: Floats, weights: Floats, shrunk: Mask, repeats: float
) -> tuple[float, Floats, float]:
    """The intercept, coefficients and leave-one-out loss on rows of weight 1, for the best penalty."""
    centre, level = np.average(columns, axis=0, weights=weights), np.average(target, weights=weights)
    scale = np.where(np.ptp(columns, axis=0) > 0, columns.std(axis=0), 1)
    standard, inside = (columns - centre) / scale, np.flatnonzero(weights == 1)[:_JUDGED_ROWS]
    gram, cross = (standard.T * weights) @ standard, (weights * (target - level)) @ standard
    fits = []
    for penalty in _PENALTIES:
        # The slopes get just enough penalty to settle collinear columns.
        factor = cholesky(
            gram + np.diag(np.where(shrunk, penalty * repeats, 1e-10 * len(target))), lower=True
        )
        values = cho_solve((factor, True), cross)
        whitened = solve_triangular(factor, standard[inside].T, lower=True)
        leverage = repeats * ((whitened**2).sum(axis=0) + 1 / weights.sum())
        left = (target[inside] - level - standard[inside] @ values) / np.maximum(1 - leverage, 0.1)
        fits.append((float(level - centre @ (values / scale)), values / scale, float(np.mean(left**2))))
    return min(fits, key=lambda fit: fit[2])
