"""Cross-validation of the whole search: how many terms, whether a condition is real, how large errors are.

Each fold makes its own terms and starting rules. Any that had seen the held-out rows would flatter the search
enough to find conditions in noise.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from optsup.core.arrays import Floats, Ints, Mask
from optsup.core.deadline import Deadline
from optsup.regression.alternation import Ladder, pairs_from
from optsup.regression.hinges import bent
from optsup.regression.problem import Pair, Problem
from optsup.regression.term_fits import fit_terms

_FOLDS = 5
_STARTS = 4
_FITTED_TERMS = 600
_MORE_TERMS = 1.5  # Standard errors by which another number of terms must beat the usual one.
# A lucky condition is found again in fold after fold, so in noise the evidence has a standard deviation near
# 1.5 and a long upper tail. In simulation about 4% of it lies past this.
_SIGNIFICANT = 2.6
_LEEWAY = 1.0  # Squares have less power than tempered losses.
_SPARE_VALUES = 6
ENOUGH_ROWS = 1000  # Held-out rows that fix the coverage of a 90% interval to about one point.


def folds(problem: Problem) -> Iterator[Mask]:
    """The rows to hold out in turn."""
    for fold in range(_FOLDS):
        held_out = problem.observations % _FOLDS == fold
        if held_out.any() and not held_out.all():
            yield held_out


@dataclass(frozen=True, eq=False)
class Validation:
    """What some candidates, and the global fit as the last, did on rows that they had not seen."""

    errors: Floats  # Candidates x rows: absolute residuals.
    covered: Mask  # Candidates x rows.
    observations: Ints

    def scores(self, candidate: int) -> Floats:
        return self.errors[candidate, self.covered[candidate]]

    def nearest_unbeaten(self, usual: int, loss: Callable[[Floats], Floats]) -> int:
        """Of the candidates whose loss is not clearly beaten, the nearest to `usual`.

        Simply taking the least loss would follow the noise of validation, which is large on a small cover.
        """
        covered = self.covered[:-1]
        losses, counts = loss(self.errors[:-1]) * covered, covered.sum(axis=1)
        if not counts.any():
            return usual
        means = np.where(counts > 0, losses.sum(axis=1) / np.maximum(counts, 1), losses.max())
        influence = (losses - means[:, None] * covered) / np.maximum(counts, 1)[:, None]
        errors = np.array([self._spread(each - influence[means.argmin()]) for each in influence])
        unbeaten = np.flatnonzero(means <= means.min() + _MORE_TERMS * errors)
        return int(unbeaten[np.abs(unbeaten - usual).argmin()])

    def evidence(self, candidate: int) -> float:
        """In standard errors, the least lead of the covered rows: over the global fit, and over the rest.

        The second shows that the condition matters. Without it, wild values that spoil the global fit would
        make any condition that happens to miss them look good.
        """
        covered = self.covered[candidate]
        if covered.all() or not covered.any():
            return 0.0

        def lead(own: Floats, rival: Floats) -> float:
            gains = (rival - rival.mean()) * covered.mean() - (own - rival.mean()) * covered
            # A cover with lucky losses has a lucky spread too, so that of all rows is a floor.
            floor = self._spread(rival - rival.mean()) * covered.std()
            return float(gains.sum() / (max(self._spread(gains), floor) or 1))

        own, overall = _tempered(self.errors[candidate], self.errors[-1])
        # Tempered losses reward a rule for leaning towards the mode, so plain squares must roughly agree.
        cap = 2 * np.quantile(self.errors[-1], 0.95) or self.errors[-1].max()
        in_squares, over_rest = lead(*np.minimum(self.errors[[candidate, -1]], cap) ** 2), lead(own, own)
        return min(lead(own, overall), over_rest, in_squares + _LEEWAY, (in_squares + over_rest) / 2)

    def confirms(self, candidate: int) -> bool:
        return self.evidence(candidate) > _SIGNIFICANT

    def _spread(self, influence: Floats) -> float:
        return float(np.linalg.norm(np.bincount(self.observations, influence)))


def _tempered(own: Floats, overall: Floats) -> tuple[Floats, Floats]:
    """Losses that grow as squares near zero and as logarithms far out, so that no single row decides."""
    unit = np.median(overall) or overall.mean() or 1
    return np.log1p((own / unit) ** 2), np.log1p((overall / unit) ** 2)


def is_beyond_chance(problem: Problem, pair: Pair, global_rule: Floats) -> bool:
    """Whether the training loss is lower than the luckiest of all conditions of this length could make it.

    A mean of n losses falls t below its expectation with probability at most exp(-n t^2 / (2 E[loss^2])),
    whatever their distribution. That is set against the number of conditions and, roughly, of rules.
    An exact fit to many more different values than it has coefficients needs no such count.
    """
    if not pair.error:
        values = np.unique(problem.table[problem.cover.rows(pair.terms), -1])
        if len(values) >= problem.n_unknowns + _SPARE_VALUES:
            return True
    own, overall = _tempered(problem.residuals(pair.rule), problem.residuals(global_rule))
    rival, size = min(own, overall, key=np.mean), pair.size / problem.repeats
    lead = max(rival.mean() - own[problem.cover.rows(pair.terms)].mean(), 0)
    choices = len(pair.terms) * problem.spelling.shape[1] * math.log(problem.truth.shape[1] + 1)
    choices += problem.n_unknowns * math.log(size + 1) / 2 + math.log(problem.n_supports)
    return bool(size * lead**2 > 2 * np.mean(rival**2) * (choices + math.log(100)))


def validate_search(
    problem: Problem, ladder: Ladder, rng: np.random.Generator, deadline: Deadline
) -> Validation:
    """Search again in each fold, for each of the ladder's numbers of terms."""

    def search(rows: Mask) -> tuple[Problem, list[Pair]]:
        part = problem.on_rows(rows)
        # A quartile covers a quarter of all rows, but in half of the folds it would fall a few rows short.
        sizes = (int(problem.cover.rows(pair.terms)[rows].sum()) or 1 for pair in ladder.pairs)
        part = replace(part, cover=replace(part.cover, needed=min(part.cover.needed, *sizes)))
        squares = part.in_squares()
        hints = fit_terms(part, rng, deadline, _FITTED_TERMS).promising(part, _STARTS)
        starts = np.array(squares.own_rules(np.union1d([0], hints)))
        return part, pairs_from(squares, starts, ladder.pricing, ladder.slots, deadline)

    return _validate(problem, search, len(ladder.slots), deadline)


def validate_rule(problem: Problem, pair: Pair, deadline: Deadline) -> Validation:
    """Fit only the rule again in each fold, for a condition that owes nothing to chance."""

    def refit(rows: Mask) -> tuple[Problem, list[Pair]]:
        part, terms = problem.on_rows(rows, np.append(0, pair.terms)), 1 + np.arange(len(pair.terms))
        terms = terms if part.cover.rows(terms).any() else np.zeros(1, np.int64)
        return part, [part.pair(part.quick_fit(part.cover.rows(terms)), terms)]

    return _validate(problem, refit, 1, deadline)


def _validate(
    problem: Problem, fit: Callable[[Mask], tuple[Problem, list[Pair]]], count: int, deadline: Deadline
) -> Validation:
    shape = count + 1, len(problem.table)
    errors, covered, done = np.zeros(shape), np.zeros(shape, bool), np.zeros(shape[1], bool)
    so_far = Validation(errors[:, done], covered[:, done], problem.observations[done])
    for held_out in folds(problem):
        if deadline.expired:
            break
        part, pairs = fit(~held_out)
        pairs.append(part.pair(part.quick_fit(part.cover.active), np.zeros(1, np.int64)))
        table, truth = problem.table[held_out], problem.truth[held_out]
        for i, pair in enumerate(pairs):
            pair = part.refit(pair, deadline) if math.isinf(part.p) else bent(part, pair, deadline)
            errors[i, held_out], covered[i, held_out] = part.errors(pair, table), part.holds(pair, truth)
        done |= held_out & (not deadline.expired)
        so_far = Validation(errors[:, done], covered[:, done], problem.observations[done])
        is_enough = so_far.covered.sum(axis=1).min() >= ENOUGH_ROWS * problem.repeats
        if is_enough and not any(0 < so_far.evidence(i) < 2 * _SIGNIFICANT for i in range(count)):
            break
    return so_far
