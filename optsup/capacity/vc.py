"""The VC dimension: the size of a largest set of which the family cuts out every subset."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from optsup.capacity import budgets
from optsup.capacity.sampling import large_generator
from optsup.core.arrays import Ints, mask_of
from optsup.core.deadline import DEFAULT_TIME_LIMIT, Deadline, OutOfBudget, run_within
from optsup.core.errors import SolverError, TooLargeError
from optsup.core.magnitudes import log_sauer
from optsup.core.progress import status_line
from optsup.core.search import Search
from optsup.families.base import Family, require_family
from optsup.families.capacity import MOST_CHECKED, Capacity, ClosureCapacity
from optsup.families.routes.modelled import ModelRoute, check_route
from optsup.families.view import View


@dataclass(frozen=True, eq=False, repr=False)
class VCDimension:
    """The VC dimension h, or proven limits on it.

    Attributes
    ----------
    lower, upper
        `lower <= h <= upper`.
    optimal
        Whether they meet.
    shattered
        The positions of `lower` rows of which the family cuts out every subset.
    shatters_data
        Whether that is all distinct rows, so that the family can separate any two groups.
    route
        The algorithm that ran last.

    Examples
    --------
    >>> import optsup
    >>> optsup.vc_dimension(optsup.Upsets([[1, 2], [2, 1], [3, 3]]))
    VC dimension h = 2 (proven), by minimum cut
    """

    lower: int
    upper: int
    optimal: bool
    shattered: Ints
    shatters_data: bool
    route: str

    def __repr__(self) -> str:
        value = (
            f"h = {self.lower} (proven)"
            if self.optimal
            else f"{self.lower} <= h <= {self.upper} (not settled)"
        )
        warning = "\nThe family shatters the data: it can single out any set of distinct rows."
        return f"VC dimension {value}, by {self.route}" + warning * self.shatters_data


def vc_dimension(
    family: Family, *, solver: str = "auto", time_limit: float | None = DEFAULT_TIME_LIMIT
) -> VCDimension:
    """The VC dimension h of `family`: the size of a largest set of rows of which it cuts out every subset.

    Parameters
    ----------
    family
        The sets, such as `Boxes(X)`.
    solver
        "auto" takes the fastest route. "highs", "gurobi" or "pulp" solves a model there.
    time_limit
        Seconds, after which proven limits on h are returned; None for no limit.

    Returns
    -------
    VCDimension

    Raises
    ------
    TooLargeError
        If a table or model would not fit in memory.

    References
    ----------
    Vapnik and Chervonenkis (1971), On the uniform convergence of relative frequencies of events to their
    probabilities.

    Examples
    --------
    >>> import optsup
    >>> diamond_and_centre = [[0, 1], [1, 0], [1, 2], [2, 1], [1, 1]]
    >>> h = optsup.vc_dimension(optsup.Boxes(diamond_and_centre))
    >>> h.lower, h.upper, h.shattered.tolist()
    (4, 4, [0, 1, 2, 3])
    """
    require_family(family)
    check_route(solver)
    return run_within(time_limit, lambda deadline: find_vc(family, solver, deadline))


def find_vc(family: Family, solver: str, deadline: Deadline) -> VCDimension:
    search = _start(capacity := (family.closure_system or family).capacity, deadline)
    with status_line(lambda: f"h {search.value} to {search.bound}"):
        _settle(capacity, solver, search)
    points = np.flatnonzero(search.members)
    if not capacity.shatters(points):
        raise SolverError(f"The set found by {search.route} is not shattered. Try another solver.")
    rows, optimal = np.sort(family.first_rows[points]), search.value == search.bound
    route = search.route or "local search"
    return VCDimension(search.value, search.bound, optimal, rows, search.value == family.n_points, route)


def vc_upper(system: ClosureCapacity, solver: str | None, deadline: Deadline) -> int:
    """An upper bound on h; without a solver, from special algorithms alone."""
    search = _start(system, deadline)
    with suppress(OutOfBudget):
        system.widest(search) if solver is None else _settle(system, solver, search)
    return search.bound


def _start(capacity: Capacity, deadline: Deadline) -> Search:
    search = Search(np.ones(capacity.n_points, np.int64), deadline)
    search.offer(search.members)
    search.limit(capacity.vc_ceiling())
    return search


def _settle(capacity: Capacity, solver: str, search: Search) -> None:
    with suppress(OutOfBudget):
        if solver == "auto":
            capacity.widest(search)
        if isinstance(capacity, ClosureCapacity):
            _in_closure_system(capacity, solver, search)
        elif not search.settled:
            _by_parts(capacity.family.parts, solver, search)
            with search.deadline.share(1 if solver == "auto" else budgets.START_SHARE) as share:
                _by_subsets(capacity, search, share, exhaustive=solver == "auto")
        if solver != "auto" and (isinstance(capacity, ClosureCapacity) or search.value < MOST_CHECKED):
            ModelRoute(solver).solve(lambda: capacity.shattering_model(search.deadline), search)


def _in_closure_system(system: ClosureCapacity, solver: str, search: Search) -> None:
    if search.over:
        return
    side, translate = system.smaller_dual(search.deadline) or (system, np.asarray)

    def offer(points: Ints) -> None:
        if len(points) > search.value:
            search.offer(mask_of(translate(points), system.n_points))

    rng, n_chains = (
        np.random.default_rng(0),
        int(np.clip(budgets.POPULATION_SECONDS / side.step_seconds(), 4, 4096)),
    )
    with suppress(OutOfBudget), search.deadline.share(budgets.POPULATION_SHARE) as share:
        for count in (min(n_chains, 32), n_chains, n_chains):
            if not search.over:
                offer(large_generator(side, min(count, side.n_points**2), rng, share))
    effort = budgets.DEEP_EFFORT if search.value > budgets.DEEP else budgets.BRANCHING_EFFORT
    if solver != "auto" or _branch(side, search, offer, effort, budgets.BRANCHING_SHARE):
        return
    try:
        ModelRoute("highs").solve(lambda: system.shattering_model(search.deadline), search)
    except TooLargeError:
        _branch(side, search, offer, math.inf, 1)


def _branch(
    side: ClosureCapacity, search: Search, offer: Callable[[Ints], None], effort: float, share: float
) -> bool:
    """Walk all generators that might lead to a larger one. True if that settled the search."""
    with suppress(OutOfBudget), search.deadline.share(share) as deadline:
        for chosen, _ in side.generator_batches(deadline, lambda: search.value + 1):
            if search.settled:
                return True
            search.route = "branch and bound"
            offer(chosen[0])
            if (effort := effort - 1e-4 - len(chosen) * side.step_seconds()) < 0:
                return False
        search.limit(search.value)
    return search.settled


def _by_parts(parts: Sequence[View], solver: str, search: Search) -> None:
    """A union shatters what a part does, and no more points than its parts' members can cut apart."""
    uppers, n_members = [], 0
    with search.deadline.share(budgets.PARTS_SHARE) as parts_time:
        for number in range(len(parts)):
            if number and parts_time.expired:
                return
            part = parts[number]
            with parts_time.share(1 / (len(parts) - number)) as share:
                found = _start(capacity := (part.family.closure_system or part.family).capacity, share)
                if not share.expired:
                    _settle(capacity, solver, found)
            uppers.append(found.bound)
            search.route = found.route or search.route
            search.offer(part.one_each(found.members))
    if not uppers:
        return
    with suppress(OutOfBudget), search.deadline.share(budgets.COUNTING_SHARE) as share:
        for part in parts:
            share.check()
            n_members += (part.family.closure_system or part.family).capacity.count_members(
                budgets.COUNTING_EFFORT, share
            )
        search.limit(n_members.bit_length() - 1)
    dimensions, copies = np.unique(uppers, return_counts=True)
    for size in range(dimensions[-1] + 1, search.bound + 1):
        if (
            np.logaddexp.reduce(np.log(copies) + [log_sauer(size, h) for h in dimensions])
            < size * math.log(2) - 1e-9
        ):
            search.limit(size - 1)
            break


def _by_subsets(capacity: Capacity, search: Search, deadline: Deadline, exhaustive: bool) -> None:
    """Greedy passes in random orders, then every shattered set that might lead to a larger one."""

    def extensions(chosen: list[int], candidates: list[int]) -> Iterator[int]:
        for point in candidates:
            deadline.check()
            if len(chosen) >= MOST_CHECKED:
                raise OutOfBudget
            if capacity.shatters(np.array([*chosen, point])):
                yield point

    def walk(chosen: list[int], candidates: list[int]) -> None:
        search.offer(mask_of(chosen, n))
        if len(chosen) + len(candidates) > search.value and not search.settled:
            later = list(extensions(chosen, candidates))
            for i, point in enumerate(later):
                walk([*chosen, point], later[i + 1 :])

    rng, n = np.random.default_rng(0), capacity.n_points
    with suppress(OutOfBudget):
        for attempt in range(min(budgets.GREEDY_PASSES, n // 2 + 1)):
            chosen = [] if attempt else np.flatnonzero(search.members).tolist()
            for point in extensions(
                chosen, [point for point in rng.permutation(n).tolist() if point not in chosen]
            ):
                chosen.append(point)
                search.offer(mask_of(chosen, n))
            if search.settled:
                return
        # With far more subsets than there is time for, the interval would not change.
        if exhaustive and math.comb(n, search.value + 1) < budgets.SUBSETS_A_SECOND * deadline.remaining:
            search.route = "search over subsets"
            walk([], list(range(n)))
            search.limit(search.value)
