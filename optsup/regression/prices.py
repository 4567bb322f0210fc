"""What a row is expected to cost under a rule, where its observed loss alone would mislead a search."""

from dataclasses import dataclass

import numpy as np

from optsup.core.arrays import Floats, Mask
from optsup.regression import fitting
from optsup.regression.problem import Problem

_PRIOR_ROWS = 150  # A cover of this many rows trusts its own losses and their trend equally.
_RIDGE = 40.0
_MOST_CELLS = 2**21
ROWS_PER_COEFFICIENT = 12


@dataclass(frozen=True)
class Pricing:
    """Squares turn linear past `knee` (0 for plain losses), and move towards a trend by `smoothing`."""

    knee: float
    smoothing: float = 0.0

    @classmethod
    def plain(cls, problem: Problem, global_rule: Floats) -> "Pricing":
        """The knee keeps single rows from steering the choice of a condition."""
        return cls(2 * float(np.median(problem.residuals(global_rule))) if problem.p == 2 else 0.0)

    def smoothed(self, problem: Problem) -> "Pricing":
        """For data without a sharp segment, where the luckiest of many small covers would otherwise win."""
        n_rows, n_literals = problem.truth.shape
        if not self.knee or not 0 < max(n_rows, n_literals) * n_literals <= _MOST_CELLS:
            return self
        return Pricing(self.knee, _PRIOR_ROWS / (_PRIOR_ROWS + problem.cover.needed / problem.repeats))

    def losses(self, problem: Problem, rule: Floats) -> Floats:
        if not self.knee:
            return problem.losses(rule)
        return self.of_sizes(problem.residuals(rule))

    def of_sizes(self, sizes: Floats) -> Floats:
        inner = np.minimum(sizes, self.knee)
        return inner * (2 * sizes - inner)


class Pricer:
    """Prices and fits for one problem."""

    def __init__(self, problem: Problem, pricing: Pricing) -> None:
        self.problem, self.pricing = problem, pricing
        if pricing.smoothing:
            self._literals = problem.truth - problem.truth.mean(axis=0)
            self._inverse = np.linalg.inv(
                fitting.grams(self._literals) + _RIDGE * problem.repeats * np.eye(problem.truth.shape[1])
            )

    def prices(self, rule: Floats) -> Floats:
        losses, share = self.pricing.losses(self.problem, rule), self.pricing.smoothing
        if not share:
            return losses
        trend = self._trend(losses)
        return (1 - share) * losses + share * trend * (losses / trend).mean()

    def _trend(self, losses: Floats) -> Floats:
        """The losses up to a factor, by ridge regression of their logarithms on the literals."""
        logs = np.log(losses + (np.median(losses) or losses.mean() or 1) / 10)
        return np.exp(self._literals @ (self._inverse @ (logs @ self._literals)))

    def borrows(self, n_rows: int) -> bool:
        return bool(self.pricing.smoothing) and n_rows < ROWS_PER_COEFFICIENT * self.problem.n_spent

    def fit(self, rows: Mask, near: Floats) -> Floats:
        """The rule for `rows`. If they are too few for it, other rows that it suits make up the number."""
        problem, size = self.problem, int(rows.sum())
        rule = problem.quick_fit(rows, near)
        if not self.borrows(size):
            return rule
        squares = problem.residuals(rule) ** 2
        if not (level := squares[rows].mean()):
            return rule
        trend = self._trend(squares)
        weights = np.minimum(trend[rows].mean() / trend, 1) ** 2 / (1 + squares / (9 * level))
        weights *= ~rows
        weights *= min(1, (ROWS_PER_COEFFICIENT * problem.n_spent - size) / max(weights.sum(), 1))
        return problem.weighted_fit(problem.table, weights + rows)
