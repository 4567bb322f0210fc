"""A least-squares rule for each term: the terms that fit well are where to look for a segment."""

import math
from dataclasses import dataclass

import numpy as np

from optsup.algorithms.subsets import first_rows
from optsup.core.arrays import Floats, Ints
from optsup.core.bitsets import sizes
from optsup.core.deadline import Deadline
from optsup.core.terms import MAX_TERMS
from optsup.regression.fitting import grams
from optsup.regression.problem import Problem

_WORK = 2e10  # Multiplications, past which only a sample of the terms is fitted.
_BATCH_CELLS = 2**17


@dataclass(frozen=True, eq=False)
class TermFits:
    """Terms in order of the mean squared error that their own rules can be expected to have on new rows."""

    terms: Ints
    risks: Floats

    def spread_out(self, problem: Problem, count: int) -> Ints:
        """Up to `count` good terms, of which each has a third of its rows outside the earlier ones."""
        bits, chosen = problem.cover.bits[self.terms], list[int]()
        least, left = sizes(bits) / 3, np.arange(len(bits))
        while len(left) and len(chosen) < count:
            chosen.append(left[0])
            bits &= ~bits[0]
            fresh = sizes(bits) >= least[left]
            bits, left = bits[fresh], left[fresh]
        return self.terms[chosen]

    def promising(self, problem: Problem, count: int) -> Ints:
        """Up to `count` terms: some of the very best, and others from all over the data."""
        terms = [
            *self.spread_out(problem, count - count // 4),
            *self.terms[np.arange(count) ** 2 % len(self.terms)],
        ]
        return np.array(list(dict.fromkeys(terms))[:count])


def fit_terms(
    problem: Problem, rng: np.random.Generator, deadline: Deadline, most: int = MAX_TERMS
) -> TermFits:
    """Fit up to `most` of the terms that are large enough, each on a sample of its rows."""
    cover, unknowns, columns = problem.cover, math.ceil(problem.n_spent), problem.width + 1
    counts = sizes(cover.bits)
    terms = np.flatnonzero(counts >= min(max(unknowns + 3, cover.needed / 16), counts[0]))
    depth = min(max(256, 4 * min(unknowns, 8 * problem.n_unknowns)), int(counts[0]))
    affordable = max(16, int(_WORK / (depth * max(columns, 32) ** 2)))
    terms = np.append(0, rng.permutation(terms[1:])[: min(affordable, most)])
    step, errors = max(1, _BATCH_CELLS // (depth * columns)), []
    for start in range(0, len(terms), step):
        bits = cover.bits[terms[start : start + step]]
        blocks = np.zeros((len(bits), depth, columns))
        first_rows(bits, problem.table, blocks)
        errors.append(problem.least_squares(grams(blocks))[1])
        if deadline.expired:
            break
    squares = np.concatenate(errors)
    terms = terms[: len(squares)]
    used = np.minimum(counts[terms], depth)
    spare = np.maximum(used - unknowns, 1)
    # The last factor is two standard errors: the least of many estimates is too low, most so for small terms.
    risks = squares * used / spare**2 * (1 + np.sqrt(8 * problem.repeats / spare))
    order = np.lexsort((terms, -counts[terms], risks))
    return TermFits(terms[order], risks[order])
