"""What a scan looks for, and its two scores: the largest ratio itself, and the ladders' stand-in for it."""

import math
from dataclasses import dataclass, replace

import numpy as np

from optsup.core.arrays import Floats, Ints, Mask, mask_of, sum_by
from optsup.core.deadline import Deadline
from optsup.families.base import Family
from optsup.inference.scans.frontier import FINEST, Frontier, Problem
from optsup.inference.scans.ladders import Ladder
from optsup.inference.scans.likelihoods import Likelihood
from optsup.inference.scans.outcomes import Measure
from optsup.inference.searches import ExactSearch

# What a solver's tolerances can still tell apart.
_FINEST_ON_A_SOLVER = 2**23


@dataclass(frozen=True, eq=False)
class Aim:
    """One family, searched for one measure being high, or being low.

    `exact` may be on a subfamily that keeps the limits by itself. `cell_of` takes the cells on which the
    design draws to those of the ladder's search.
    """

    family: Family
    exact: ExactSearch
    measure: Measure
    number: int
    ladder: Ladder
    cell_of: Ints

    @property
    def sign(self) -> int:
        return self.ladder.likelihood.sign

    def own(self, drawn: Ints) -> Ints:
        """This measure's part of a design's amounts, on the ladder's cells."""
        amounts = drawn[:, self.number * len(self.cell_of) :][:, : len(self.cell_of)]
        return sum_by(self.cell_of, amounts, len(self.ladder.size))

    def problem(self, size: Ints, amount: Ints) -> Problem:
        ladder, finest = self.ladder, FINEST if self.exact.solver == "auto" else _FINEST_ON_A_SOLVER
        likelihood = replace(ladder.likelihood, total=float(amount.sum()))
        return Problem(size, self.sign * amount, likelihood, ladder.least, ladder.most, finest)

    def observed_problem(self) -> Problem:
        on_points = (
            sum_by(self.family.point_of_row, it, self.family.n_points)
            for it in (self.measure.size, self.measure.amount)
        )
        return self.problem(*on_points)

    def among_the_rest(self, used: Mask) -> Likelihood:
        """As if the rows `used` were not there. A strong region makes all the other rows look unusual."""
        size, amount = (it[~used].astype(float) for it in (self.measure.size, self.measure.amount))
        likelihood = replace(self.ladder.likelihood, size=max(size.sum(), 1), total=amount.sum())
        if not likelihood.squares:
            return likelihood
        return replace(likelihood, squares=max((amount**2 / size).sum() - amount.sum() * likelihood.rate, 1))

    def ratios(self, drawn: Ints, deadline: Deadline, used: Mask | None = None) -> Floats:
        """Rows x steps. With `used`: of the sets that avoid those rows, as if the rows were not there."""
        ladder, amounts, banned = self.ladder, self.own(drawn), None
        if used is not None:
            banned = mask_of(ladder.searcher.cells.of_row[used], len(ladder.size))
            if not ladder.size[~banned].any():
                return np.zeros((len(drawn), 1))
            rest = self.among_the_rest(banned[ladder.searcher.cells.of_row])
            ladder, amounts = replace(ladder, size=ladder.size * ~banned, likelihood=rest), amounts * ~banned
        slopes, heights = ladder.lines(amounts, deadline, banned)
        return ladder.ratios(
            slopes, heights, replace(ladder.likelihood, total=amounts[: len(slopes)].sum(axis=1))
        )


@dataclass(frozen=True, eq=False)
class LadderScore:
    """The best family's best rung, each family's measured from its `centre` in units of its `spread`.

    `aims` come family by family, equally many for each.
    """

    aims: list[Aim]
    n_families: int
    centre: Floats | float = 0.0
    spread: Floats | float = 1.0

    def _by_aim(self, drawn: Ints, deadline: Deadline, used: Mask | None = None) -> Floats:
        found = np.empty((len(drawn), len(self.aims)))
        for number, aim in enumerate(self.aims):
            if len(found):
                best = aim.ratios(drawn[: len(found)], deadline, used).max(axis=1)
                found = found[: len(best)]
                found[:, number] = best
        return found.reshape(-1, self.n_families, len(self.aims) // self.n_families)

    def by_family(self, drawn: Ints, deadline: Deadline) -> Floats:
        return np.asarray((self._by_aim(drawn, deadline).max(axis=2) - self.centre) / self.spread)

    def __call__(self, drawn: Ints, deadline: Deadline) -> Floats:
        best = self.by_family(drawn, deadline).max(axis=1)
        return np.column_stack([best, best])

    def of_aims(self, observed: Ints, used: Mask | None, deadline: Deadline) -> Floats:
        """A search that time cut short gives only upper bounds, which must not count as evidence."""
        ratios = self._by_aim(observed[None], deadline, used).ravel()
        return np.zeros(len(self.aims)) if deadline.expired else ratios

    @property
    def centres(self) -> Floats:
        """By aim."""
        return np.repeat(self.centre * np.ones(self.n_families), len(self.aims) // self.n_families)

    def standardised(self, ratios: Floats) -> Floats:
        """By aim."""
        return np.asarray(((ratios.reshape(self.n_families, -1).T - self.centre) / self.spread).T.ravel())


@dataclass(frozen=True, eq=False)
class RatioScore:
    """The largest ratio. The ladders bound it; above `floor` it is then sought, until it reaches `target`."""

    aims: list[Aim]
    floor: float = math.inf
    target: float = math.inf
    budget: int = 0

    def __call__(self, drawn: Ints, deadline: Deadline) -> Floats:
        low, high = np.zeros((2, len(drawn)))
        for aim in self.aims:
            amounts = aim.own(drawn)
            slopes, heights = aim.ladder.lines(amounts, deadline)
            drawn, low, high = drawn[: len(slopes)], low[: len(slopes)], high[: len(slopes)]
            if not len(drawn):
                break
            ceilings = aim.ladder.ceilings(amounts, slopes, heights)
            for row in np.flatnonzero((ceilings >= np.maximum(low, self.floor)) & (low < self.target)):
                if deadline.expired:
                    break
                problem = aim.problem(aim.ladder.size, amounts[row])
                likelihood = replace(aim.ladder.likelihood, total=amounts[row].sum())
                order = np.argsort(-aim.ladder.ratios(slopes[row], heights[row], likelihood)[0])
                floor = max(low[row], self.floor * (1 - 1e-6))
                found = Frontier(problem, aim.exact.member, self.budget, floor, self.target)
                found.run(
                    np.zeros(len(problem.size), bool),
                    deadline,
                    np.array([slopes[row], heights[row]])[:, order],
                )
                low[row], ceilings[row] = max(low[row], found.value), min(ceilings[row], found.bound)
            high = np.maximum(high, ceilings)
        return np.column_stack([low, np.maximum(low, high)])
