"""Linear rules of least lp error. A table's columns are ones, the predictors, and the target."""

import math

import numpy as np

from optsup.algorithms.subsets import sparse_fits
from optsup.core.arrays import Array, Floats, Ints
from optsup.core.deadline import Deadline

# A residual below this share of the numbers that it was computed from is rounding, and counts as zero.
_ROUNDING = 1e-12
_LP_ROWS = 200


def residuals(table: Floats, rules: Floats) -> Floats:
    """Absolute residuals, one a row or rules x rows, for a table whose entries are at most 1 in size."""
    signed = np.concatenate([rules, np.full((*rules.shape[:-1], 1), -1.0)], axis=-1)
    sizes = np.abs(signed @ table.T)
    if (sizes < _ROUNDING * np.abs(signed).sum(axis=-1, keepdims=True)).any():
        sizes[sizes <= _ROUNDING * (np.abs(signed) @ np.abs(table).T)] = 0
    return sizes


def lp_error(sizes: Floats, p: float, weights: Floats | None = None) -> Array:
    """(mean of sizes^p)^(1/p) along the last axis; the largest for infinite p."""
    largest = sizes.max(axis=-1)
    if math.isinf(p):
        return largest
    powers = (sizes / np.where(largest > 0, largest, 1)[..., None]) ** p
    return largest * np.average(powers, axis=-1, weights=weights) ** (1 / p)


def shifted(tables: Floats) -> Floats:
    """Rows less the first: offsets cannot spoil a Gram matrix, and a constant column becomes exactly zero."""
    moved = tables - tables[..., :1, :]
    moved[..., 0] = 1
    return moved


def unshifted(rules: Floats, origins: Floats) -> Floats:
    """Rules fitted to rows less `origins`, for the rows themselves."""
    intercepts = rules[..., 0] + origins[..., -1] - (rules[..., 1:] * origins[..., 1:-1]).sum(axis=-1)
    return np.concatenate([intercepts[..., None], rules[..., 1:]], axis=-1)


def grams(tables: Floats, weights: Floats | None = None) -> Floats:
    return (tables if weights is None else tables * weights[..., None]).swapaxes(-1, -2) @ tables


def lp_weights(sizes: Floats, p: float) -> Floats:
    """Weights under which squared residuals near `sizes` act like their p-th powers."""
    relative = sizes / np.maximum(sizes.max(axis=-1, keepdims=True), 1e-300)
    floor = 1e-6 * np.median(relative, axis=-1, keepdims=True) + 1e-10
    return np.maximum(relative, floor) ** (p - 2)


def lp_fits(tables: Floats, p: float, weights: Floats | None = None, rounds: int = 8) -> Floats:
    """For each table, the rule of least sum of weight * |residual|^p, by reweighted least squares.

    Each round fits the residuals of the last, so for p = 2 the second one only removes rounding.
    """
    work = shifted(tables)
    design, left = work[..., :-1], work[..., -1]
    width = design.shape[-1]
    rules = np.zeros((len(tables), width))
    scales = 1.0 if weights is None else weights ** (1 / p)
    for turn in range(2 if p == 2 else rounds):
        row_weights = weights
        if turn and p != 2:
            row_weights = lp_weights(scales * np.abs(left), p) * scales**2
        step = sparse_fits(grams(work, row_weights), width, 0, 0)[0]
        change = (design @ step[..., None])[..., 0]
        length = np.ones((len(tables), 1))
        if turn and p != 2:
            # Newton's step has length 1 / (p - 1); the others guard against its overshooting.
            lengths = np.array([0, 0.05, 0.25, 1, 2, max(p - 1, 0.1)]) / max(p - 1, 0.1)
            errors = [lp_error(scales * np.abs(left - trial * change), p) for trial in lengths]
            length = lengths[np.argmin(errors, axis=0)][:, None]
            if not length.any():
                break
        rules += length * step
        left -= length * change
    return unshifted(rules, tables[:, 0])


def exact_fit(
    table: Floats, p: float, solver: str, deadline: Deadline, weights: Floats | None = None
) -> Floats:
    """The rule of least lp error: an LP for p = 1 and infinity, whose start stands if time runs out."""
    weights = None if weights is None or math.isinf(p) else weights[None] / weights.mean()
    rule = lp_fits(table[None], 2 if math.isinf(p) else p, weights, rounds=30 if p == 1 else 300)[0]
    left = table[:, -1] - table[:, :-1] @ rule
    if 1 < p < math.inf or not residuals(table, rule).any():
        return rule
    # Solvers have absolute tolerances, so they get unit columns and fit a correction of unit size.
    used = _independent(table)
    unit = np.abs(left).mean()
    design = shifted(table)[:, used]
    spans = np.abs(design).max(axis=0)
    scales = np.ones(len(table)) if weights is None else weights[0]
    correction = _solve_by_rows(design / spans * scales[:, None], left / unit * scales, p, solver, deadline)
    step = np.zeros(len(rule))
    step[used] = correction / spans * unit
    return rule + unshifted(step, np.append(table[0, :-1], 0))


def without_dust(table: Floats, rule: Floats) -> Floats:
    """`rule` with zero for coefficients that are only rounding, as an exact fit leaves on unused columns."""
    parts = np.abs(rule) * np.abs(table[:, :-1]).max(axis=0)
    return np.where(parts > _ROUNDING / 100 * parts.sum(), rule, 0)


def _independent(table: Floats) -> Ints:
    """A largest set of independent columns: those that a fit to an unrelated target uses."""
    work = shifted(table)
    work[:, -1] = np.random.default_rng(0).normal(size=len(work))
    return np.flatnonzero(sparse_fits(grams(work[None]), work.shape[1] - 1, 0, 0)[0][0])


def _solve_by_rows(design: Floats, target: Floats, p: float, solver: str, deadline: Deadline) -> Floats:
    """Solve the LP on the rows that matter, adding any that prove to, so that its size hardly grows.

    For the max norm those are the worst rows. For l1 they are the nearest: the others enter as two sums,
    which is exact as long as none of them changes sides.
    """
    from optsup.models.regression import l1_program, max_norm_program
    from optsup.solvers import Status, open_solver

    table, batch = np.column_stack([design, target]), _LP_ROWS + 4 * design.shape[1]
    kept = np.zeros(len(table), bool)
    wanted = np.argsort(np.abs(target) * (1 if p == 1 else -1))
    while len(wanted):
        kept[wanted[:batch]] = True
        part = table[kept]
        if p == 1:
            part = np.vstack([part, *(table[~kept & side].sum(axis=0) for side in (target > 0, target <= 0))])
        program = (l1_program if p == 1 else max_norm_program)(part[:, :-1], part[:, -1])
        solution = open_solver(solver, program).solve(deadline)
        if solution.status is not Status.OPTIMAL or solution.x is None:
            return np.zeros(design.shape[1])
        rule = solution.x[: design.shape[1]]
        left = target - design @ rule
        excess = np.where(target > 0, -left, left) if p == 1 else np.abs(left) - np.abs(left[kept]).max()
        wanted = np.flatnonzero(~kept & (excess > 1e-9))
        wanted = wanted[np.argsort(np.abs(target[wanted]) if p == 1 else -excess[wanted])]
    return rule
