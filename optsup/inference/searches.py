"""The search that a test applies to every labelling, and the choice between the exact and the quick one.

A permutation test is valid for any statistic that treats the observed and the shuffled labels alike, so it
does not need the optimum. The choice must not depend on the observed labels, the clock or the workers.
"""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from optsup.core.arrays import Ints, Mask, sum_by
from optsup.core.deadline import Deadline
from optsup.core.errors import InputError, require_choice
from optsup.core.search import Search
from optsup.families.base import Family
from optsup.families.maximum import exact_seconds, heaviest, settle
from optsup.families.quick import Quick
from optsup.families.routes.modelled import check_route
from optsup.inference.designs.base import Cells

SEARCHES = ("auto", "exact", "quick")
# With this few points any search is instant, and solving a resample costs no more than deciding it.
FEW_POINTS = 16


class Searcher(Protocol):
    @property
    def is_exact(self) -> bool: ...

    @property
    def cells(self) -> Cells: ...

    @property
    def seconds(self) -> float:
        """Modelled, for one weighting on one core."""

    @property
    def method(self) -> str: ...

    @property
    def quick(self) -> Quick | None: ...

    def heaviest(self, weights: Ints, target: int | None, deadline: Deadline) -> Ints:
        """As `Family.heaviest`, for weights on the cells."""

    def member(self, weights: Ints, deadline: Deadline, thorough: bool = False) -> tuple[Mask, bool]:
        """A heavy member for weights on the family's points, and whether it is proven the heaviest."""


@dataclass(frozen=True, eq=False)
class ExactSearch:
    family: Family
    solver: str = "auto"
    seconds: float = 0.0
    is_exact, quick = True, None
    method = "the best set of every resample"

    @property
    def cells(self) -> Cells:
        return Cells(self.family.point_of_row, self.family.n_points)

    def heaviest(self, weights: Ints, target: int | None, deadline: Deadline) -> Ints:
        target = None if self.family.n_points <= FEW_POINTS else target
        return heaviest(self.family, self.solver, weights, target, deadline)

    def member(self, weights: Ints, deadline: Deadline, thorough: bool = False) -> tuple[Mask, bool]:
        settle(self.family, self.solver, search := Search(weights, deadline))
        return search.members, search.value == search.bound


class QuickSearch:
    is_exact = False

    def __init__(self, family: Family, frequency: Ints) -> None:
        self.quick: Quick = family.quick(sum_by(family.point_of_row, frequency, family.n_points))
        self.cells = Cells(self.quick.cell_of_point[family.point_of_row], self.quick.n_cells)
        self.seconds, self.method = self.quick.seconds, self.quick.method

    def heaviest(self, weights: Ints, target: int | None, deadline: Deadline) -> Ints:
        values = self.quick.values(weights, deadline)
        return np.column_stack([values, values])

    def member(self, weights: Ints, deadline: Deadline, thorough: bool = False) -> tuple[Mask, bool]:
        if not thorough:
            return self.quick.rough(weights), False
        self.quick.refine(search := Search(weights, deadline))
        return search.members, search.value == search.bound


def check_search(search: str, solver: str) -> None:
    require_choice("search", search, SEARCHES)
    check_route(solver)
    if search == "quick" and solver != "auto":
        raise InputError(f"Solver {solver!r} solves the exact model. Leave it out for the quick search.")


def exact_search(family: Family, solver: str, shuffled: Ints, deadline: Deadline) -> ExactSearch:
    """With its cost, judged on a few rows of weights that the observed labels had no part in."""
    if family.n_points <= FEW_POINTS and solver == "auto":
        return ExactSearch(family)
    return ExactSearch(family, solver, exact_seconds(family, shuffled, deadline))


def choose(exact: ExactSearch, search: str, frequency: Ints, affordable: float) -> Searcher:
    """Under "auto", exact if a weighting takes at most `affordable` seconds, or if quick saves little."""
    if search == "exact" or exact.solver != "auto" or (search == "auto" and exact.seconds <= affordable):
        return exact
    quick = QuickSearch(exact.family, frequency)
    saves_little = exact.seconds <= quick.seconds and exact.family.n_points <= 2 * quick.cells.count
    return exact if search == "auto" and saves_little else quick


def core_seconds(budget: float, time_limit: float | None) -> float:
    """A short time limit shrinks the budget. The number of workers does not, lest it change the result."""
    return min(budget, math.inf if time_limit is None else time_limit / 2)


def affordable_resamples(seconds_each: float, budget: float, most: int) -> int:
    """The default number. 999 are always run, so that a clear difference can give p = 0.001."""
    return max((n for n in (1999, 4999, 9999) if n <= most and n * seconds_each <= budget), default=999)
