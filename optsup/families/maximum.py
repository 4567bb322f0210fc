"""The heaviest member of a family: the one operation on which everything else rests."""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from optsup.core.arrays import Array, Ints, sum_by
from optsup.core.deadline import DEFAULT_TIME_LIMIT, Deadline, OutOfBudget, run_within
from optsup.core.errors import InputError, SolverError, TooLargeError
from optsup.core.exact import short_decimals
from optsup.core.once import once
from optsup.core.progress import status_line
from optsup.core.search import Search
from optsup.core.tables import as_column, numbers, require_same_index
from optsup.core.words import counted
from optsup.families import costs
from optsup.families.base import Family, require_family
from optsup.families.conditions import Conditions
from optsup.families.quick import Quick
from optsup.families.routes.base import in_turn
from optsup.families.routes.conditional import settle_under, weight_bits
from optsup.families.routes.modelled import ModelRoute, check_route
from optsup.families.routes.parts import attempt
from optsup.regions import Found

# Weights that are not short decimals are rounded up at this many bits of their total, which leaves room for
# sums.
_WEIGHT_BITS = 58
# A bound this near the value, as a share of it, agrees with it in all the digits that are printed.
_SAME = 1e-10
# Conditions take some of the bits.
_SAME_UNDER_CONDITIONS = 1e-6


@dataclass(frozen=True, eq=False, repr=False)
class Maximum(Found):
    """The heaviest set found.

    Attributes
    ----------
    members
        One Boolean for each row.
    shape, description, details
        The set in the table's own columns: as an object, as a phrase and as data. `contains(table)` applies
        it to new rows.
    value
        Its weight.
    bound
        No member weighs more.
    optimal
        Whether the set is proven the heaviest, so that `bound` equals `value`.
    route
        The algorithm that found it.

    Examples
    --------
    >>> import optsup
    >>> optsup.maximize(optsup.Boxes([10, 20, 30]), [-1, 2, 2])
    Heaviest weight: 4 (proven), by sweep
    2 rows: x0 >= 20
    """

    value: float
    bound: float
    optimal: bool
    route: str

    def __repr__(self) -> str:
        weight = f"{self.value:.10g} (proven)"
        if not self.optimal:
            weight = f"between {self.value:.10g} and {self.bound:.10g} (stopped early)"
        rows = counted(int(self.members.sum()), "row")
        return f"Heaviest weight: {weight}, by {self.route}\n{rows}: {self.description}"


def maximize(
    family: Family,
    weights: Any,
    *,
    include: Any = (),
    exclude: Any = (),
    max_rows: int | None = None,
    solver: str = "auto",
    time_limit: float | None = DEFAULT_TIME_LIMIT,
) -> Maximum:
    """The member of `family` whose rows have the largest total of `weights`.

    Whole numbers and short decimals are added exactly. With other weights, "proven" means to ten digits, or
    to six under conditions.

    Parameters
    ----------
    family
        The sets to choose from, such as `Boxes(X)`.
    weights
        One finite number for each row.
    include, exclude
        Rows that the set must hold, and must not: positions from 0, or a Boolean mask. Rows that the family
        cannot tell from these go with them.
    max_rows
        The most rows that the set may hold. This can make the search far harder.
    solver
        "auto" takes the fastest exact route; where a proof is far past the time limit, it returns the best
        set of a local search and a bound. "highs", "gurobi" or "pulp" solves the family's model there.
    time_limit
        Seconds, after which the best set found and a valid bound are returned; None for no limit.

    Returns
    -------
    Maximum

    Raises
    ------
    InputError
        If a weight is missing or infinite, the weights do not match the family's rows, or no member meets
        the conditions.
    TooLargeError
        If time ran out before any member that meets the conditions was found.
    SolverError
        If a named solver is missing, or its answer fails the check.

    Examples
    --------
    >>> import optsup
    >>> best = optsup.maximize(optsup.Boxes([10, 20, 30, 40]), [2, -1, 2, -5])
    >>> best.value, best.optimal, best.members.tolist()
    (3, True, [True, True, True, False])
    >>> optsup.maximize(optsup.Boxes([10, 20, 30, 40]), [2, -1, 2, -5], exclude=[0], max_rows=2).description
    'x0 = 30'
    """
    require_family(family)
    check_route(solver)
    require_same_index(family=family.index, weights=weights)
    values = numbers(as_column(weights, "weights", family.n_rows), "weights")
    with np.errstate(over="ignore"):
        if not np.isfinite(np.abs(values.astype(float)).sum()):
            raise InputError("The weights add up to more than a float can hold. Rescale them.")
    conditions, precision = Conditions.of(family, include, exclude, max_rows), (_WEIGHT_BITS, _SAME)
    if conditions is not None:
        values = np.where(conditions.outside[family.point_of_row], 0, values)
        precision = weight_bits(conditions) - 3, _SAME_UNDER_CONDITIONS

    def solve(integers: Ints, unit: float, deadline: Deadline) -> Maximum:
        merged = sum_by(family.point_of_row, integers, family.n_points)
        return solve_all(family, {"weight": merged}, unit, solver, deadline, conditions=conditions)[0]

    return run_within(time_limit, partial(_in_integers, solve, values, *precision))


def _in_integers(
    solve: Callable[[Ints, float, Deadline], Maximum],
    weights: Array,
    bits: int,
    same: float,
    deadline: Deadline,
) -> Maximum:
    """`solve(integers, unit, deadline)` for any weights. They are only ever raised, so bounds stay valid."""
    floats = weights.astype(float)
    if (short := short_decimals(weights)) is not None and np.abs(floats).sum() * 10 ** short[1] < 8 << bits:
        return solve(short[0], 10 ** short[1], deadline)
    # A weight that no set could make up for need not be known exactly, and would drown the others' digits.
    floor = -2 * floats[floats > 0].sum() or floats[floats < 0].max()
    for raised in (np.maximum(floats, floor), floats):
        shift = bits - math.frexp(np.abs(raised).sum())[1]
        integers = np.maximum(np.ceil(np.ldexp(raised, shift)), np.where(raised > 0, 1, -np.inf)).astype(
            np.int64
        )
        best = solve(integers, 1, deadline)
        if (raised == floats)[best.members].all():
            break
    value, bound = math.fsum(floats[best.members]), math.ldexp(best.bound, -shift)
    optimal = best.optimal and bound - value <= same * abs(value)
    return replace(best, value=value, bound=value if optimal else max(bound, value), optimal=optimal)


def solve_all(
    family: Family,
    weightings: dict[str, Ints],
    unit: float,
    solver: str,
    deadline: Deadline,
    *,
    prove: bool = True,
    side_by_side: bool = True,
    conditions: Conditions | None = None,
    quick: Quick | None = None,
) -> list[Maximum]:
    """The maximum for each weighting of the points, in multiples of `unit`.

    They run `side_by_side`, or else in turn with equal shares of the time, so that none starves another.
    Unless asked to `prove`, "auto" skips a proof that is not nearly free. `quick` saves building another.
    """
    divisor = int(np.gcd.reduce(np.concatenate(list(weightings.values())))) or 1
    patience = math.inf if prove else costs.NEARLY_FREE
    searches = {name: Search(it // divisor, deadline, patience=patience) for name, it in weightings.items()}

    refiner = _Refiner(family, quick)

    def scaled(value: int) -> float:
        return value * divisor if unit == 1 else value * divisor / unit

    def status() -> str:
        spans = {name: search.glimpse() for name, search in searches.items()}
        return "; ".join(
            f"{name} {scaled(max(a, 0)):.5g} to {scaled(b):.5g}" for name, (a, b) in spans.items()
        )

    def solve(search: Search) -> Maximum:
        if conditions is None:
            settle(family, solver, search, refiner)
        else:
            settle_under(conditions, lambda part, step: settle(part, "auto", step), family, solver, search)
        if search.weights[search.members].sum() != search.value or not family.is_member(search.members):
            raise SolverError(f"The set found by {search.route} failed its check. Try another solver.")
        return Maximum(
            members=search.members[family.point_of_row],
            shape=family.describe(search.members),
            value=scaled(search.value),
            bound=scaled(search.bound),
            optimal=search.bound == search.value,
            route=search.route,
        )

    def solve_in_turn(search: Search, n_left: int) -> Maximum:
        with deadline.share(1 / n_left) as search.deadline:
            return solve(search)

    with status_line(status), ThreadPoolExecutor() as pool:
        if not side_by_side:
            return list(map(solve_in_turn, searches.values(), range(len(searches), 0, -1)))
        first, *others = searches.values()
        pending = [pool.submit(solve, search) for search in others]
        try:
            return [solve(first), *(future.result() for future in pending)]
        except BaseException:
            deadline.cancel()
            raise


class _Refiner:
    """The quick search of a family, built when first needed and shared by both sides."""

    def __init__(self, family: Family, quick: Quick | None = None) -> None:
        self._family, self._given = family, quick

    @once
    def _quick(self) -> Quick:
        return self._given or self._family.quick(np.bincount(self._family.point_of_row))

    def refine(self, search: Search) -> None:
        before = search.value
        self._quick().refine(search)
        if search.value > before:
            search.route = "local search"


def settle(family: Family, solver: str, search: Search, refiner: _Refiner | None = None) -> None:
    """Run one search on the route that `solver` names. Under "auto" a wanted set is found at any size."""
    if solver != "auto":
        return family.route.by_model(family, search, ModelRoute(solver))
    if not search.needs_set:
        return family.search(search)
    seconds, refiner = family.route.least_seconds(search.weights), refiner or _Refiner(family)
    if is_slow := seconds > costs.NEARLY_FREE:
        refiner.refine(search)
    if not search.settled:
        attempt(family, search, seconds)
    if not (search.settled or is_slow):
        refiner.refine(search)


def heaviest(family: Family, solver: str, weights: Ints, target: int | None, deadline: Deadline) -> Ints:
    """`Family.heaviest`, on the route that `solver` names."""
    if solver == "auto":
        return family.heaviest(weights, target, deadline)
    return in_turn(
        partial(family.route.by_model, family, models=ModelRoute(solver)), weights, target, deadline
    )


def exact_seconds(family: Family, weights: Ints, deadline: Deadline) -> float:
    """Modelled one-core seconds for `heaviest` to decide one of these rows of shuffled weights.

    Infinite past the exact route's reach.
    """
    try:
        return family.route.seconds(family, np.atleast_2d(weights), deadline)
    except (OutOfBudget, TooLargeError):
        return math.inf
