"""Bend a rule at its predictors' quartiles, where that predicts better."""

from dataclasses import replace

import numpy as np

from optsup.core.arrays import Floats, Mask
from optsup.regression.problem import Pair, Problem

OUTSIDE = 0.1  # The weight of uncovered rows, which steady the rule at the edges of the condition.
_PENALTIES = (1.0, 4.0, 16.0, 64.0, 256.0)  # In rows, for hinges of unit variance.
_TOLERANCE = 1.1


def bent(problem: Problem, pair: Pair) -> Pair:
    """`pair` with a ridge fit of hinges on its own predictors, unless that is clearly worse on its rows.

    Beside a sharp segment the uncovered rows would only spoil the rule, so it is also fitted without them.
    """
    support = list(problem.support(pair.rule))
    used = np.isin(problem.knots[0], support)
    if not used.any() or not pair.error:
        return pair
    covered, target = problem.cover.rows(pair.terms), problem.table[:, -1]
    columns = np.hstack([problem.table[:, support[1:]], problem.hinges(problem.table)[:, used]])
    shrunk = np.arange(columns.shape[1]) >= len(support) - 1
    best, least = pair, pair.error**2 * (pair.size / max(pair.size - problem.n_spent, 1)) ** 2
    for outside in (0.0,) if covered.all() else (0.0, OUTSIDE):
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
    scale = np.where(columns.std(axis=0) > 0, columns.std(axis=0), 1)
    standard, inside = (columns - centre) / scale, weights == 1
    gram, cross = (standard.T * weights) @ standard, (weights * (target - level)) @ standard
    fits = []
    for penalty in _PENALTIES:
        inverse = np.linalg.pinv(gram + np.diag(penalty * repeats * shrunk), rcond=1e-11, hermitian=True)
        values = inverse @ cross
        leverage = repeats * (
            ((standard[inside] @ inverse) * standard[inside]).sum(axis=1) + 1 / weights.sum()
        )
        left = (target[inside] - level - standard[inside] @ values) / np.maximum(1 - leverage, 0.1)
        fits.append((float(level - centre @ (values / scale)), values / scale, float(np.mean(left**2))))
    return min(fits, key=lambda fit: fit[2])
