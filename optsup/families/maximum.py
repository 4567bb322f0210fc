"""The heaviest member of a family: the one operation on which everything else rests."""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np

from optsup.core.arrays import Ints, Mask, sum_by
from optsup.core.deadline import DEFAULT_TIME_LIMIT, Deadline, run_within
from optsup.core.errors import InputError, SolverError
from optsup.core.exact import integer_weights
from optsup.core.progress import status_line
from optsup.core.search import Search
from optsup.core.tables import as_column, numbers
from optsup.families.base import Family, require_family
from optsup.families.batches import in_turn
from optsup.families.modelled import ModelRoute, check_route

_NEARLY_FREE = 2.0


@dataclass(frozen=True, eq=False, repr=False)
class Maximum:
    """The heaviest set found. No member weighs more than `bound`, which equals `value` if `optimal`."""

    value: float
    bound: float
    optimal: bool
    members: Mask  # One Boolean for each row.
    description: str
    details: dict[str, Any]
    route: str

    def __repr__(self) -> str:
        weight = f"{self.value:.10g} (proven)"
        if not self.optimal:
            weight = f"between {self.value:.10g} and {self.bound:.10g} (stopped early)"
        return f"Heaviest weight: {weight}, by {self.route}\n{self.members.sum():,} rows: {self.description}"


def maximize(
    family: Family, weights: Any, *, solver: str = "auto", time_limit: float | None = DEFAULT_TIME_LIMIT
) -> Maximum:
    """The member of `family` whose rows have the largest total of `weights`.

    Whole numbers and short decimals are added exactly; other weights are rounded at 2^-52 of their total.

    Parameters
    ----------
    solver
        "auto" takes the fastest exact route. "highs", "gurobi" or "pulp" solves the family's model there.
    time_limit
        Seconds, after which the best set found and a valid bound are returned; None for no limit.

    Examples
    --------
    >>> import optsup
    >>> best = optsup.maximize(optsup.Boxes([10, 20, 30, 40]), [2, -1, 2, -5])
    >>> best.value, best.optimal, best.members.tolist()
    (3, True, [True, True, True, False])
    """
    require_family(family)
    check_route(solver)
    values = numbers(as_column(weights, "weights", family.n_rows), "weights")
    if not np.isfinite(np.abs(values, dtype=float).sum()):
        raise InputError("The weights add up to more than a float can hold. Rescale them.")
    integers, unit = integer_weights(values)
    merged = sum_by(family.point_of_row, integers, family.n_points)
    return run_within(
        time_limit, lambda deadline: solve_all(family, {"weight": merged}, unit, solver, deadline)[0]
    )


def solve_all(
    family: Family,
    weightings: dict[str, Ints],
    unit: float,
    solver: str,
    deadline: Deadline,
    *,
    prove: bool = True,
) -> list[Maximum]:
    """The maximum for each weighting of the points, in multiples of `unit`.

    They run side by side, so that none starves another of time.
    """
    divisor = int(np.gcd.reduce(np.concatenate(list(weightings.values())))) or 1
    searches = {name: Search(weights // divisor, deadline) for name, weights in weightings.items()}

    def scaled(value: int) -> float:
        return value * divisor if unit == 1 else value * divisor / unit

    def status() -> str:
        spans = {name: search.glimpse() for name, search in searches.items()}
        return "; ".join(
            f"{name} {scaled(max(a, 0)):.5g} to {scaled(b):.5g}" for name, (a, b) in spans.items()
        )

    def solve(search: Search) -> Maximum:
        with deadline.share(1, at_most=math.inf if prove else _NEARLY_FREE) as search.deadline:
            settle(family, solver, search)
        if search.weights[search.members].sum() != search.value or not family.is_member(search.members):
            raise SolverError(f"The set found by {search.route} failed its check. Try another solver.")
        found = family.describe(search.members)
        members, optimal = search.members[family.point_of_row], search.bound == search.value
        return Maximum(
            scaled(search.value),
            scaled(search.bound),
            optimal,
            members,
            found.text,
            found.details,
            search.route,
        )

    with status_line(status), ThreadPoolExecutor() as pool:
        first, *others = searches.values()
        pending = [pool.submit(solve, search) for search in others]
        try:
            return [solve(first), *(future.result() for future in pending)]
        except BaseException:
            deadline.cancel()
            raise


def settle(family: Family, solver: str, search: Search) -> None:
    """Run one search on the route that `solver` names."""
    if solver == "auto":
        family.search(search)
    else:
        family.search_by_model(search, ModelRoute(solver))


def heaviest(family: Family, solver: str, weights: Ints, target: int | None, deadline: Deadline) -> Ints:
    """`Family.heaviest`, on the route that `solver` names."""
    if solver == "auto":
        return family.heaviest(weights, target, deadline)
    route = ModelRoute(solver)
    return in_turn(lambda search: family.search_by_model(search, route), weights, target, deadline)
