"""How many members a family has: exactly where that is affordable, and else as an estimate or a bound."""

import math
from contextlib import suppress
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any

import numpy as np

from optsup.capacity import budgets
from optsup.capacity.estimates import INTERVALS, sample
from optsup.capacity.vc import vc_upper
from optsup.core.deadline import DEFAULT_TIME_LIMIT, Deadline, OutOfBudget, run_within
from optsup.core.errors import MEMORY_LIMIT, InputError, TooLargeError, require_choice, require_count
from optsup.core.magnitudes import from_log, log_sauer, scientific
from optsup.core.words import counted
from optsup.core.workers import Workers
from optsup.families.base import Family, require_family
from optsup.families.capacity import Capacity, ClosureCapacity
from optsup.families.closure import require_closure_system
from optsup.families.routes.modelled import check_route

METHODS = ("auto", "exact", "mingen", "smc")


class Kind(StrEnum):
    """What a count's value is."""

    EXACT = "exact"
    ESTIMATE = "estimate"
    UPPER_BOUND = "upper bound"
    ESTIMATED_UPPER_BOUND = "estimated upper bound"
    ESTIMATED_LOWER_BOUND = "estimated lower bound"

    def __repr__(self) -> str:
        return repr(self.value)


@dataclass(frozen=True, eq=False, repr=False)
class Count:
    """The number of members, the empty set included where it is one.

    Attributes
    ----------
    value, exact
        The number, and whether it is exact. It is a Python integer if so, or if too large for a float.
    kind
        "exact", "estimate", "upper bound", "estimated upper bound" or "estimated lower bound".
    interval, confidence_level
        Limits on the number, which are proven if the level is None.
    method, n_points, note
        How it was found, on how many distinct rows, and any reservation.
    by_size, by_size_of, depth
        `by_size[k]` counts what `by_size_of` names, for generators of k <= `depth` points; None if that was
        not affordable.
    by_rows
        If asked for, `by_rows[s]` counts the members that cover s rows.
    n_samples, relative_error
        The chains behind an estimate, and its standard error as a share of it.
    single_estimates
        The log10 of the first 100,000 independent estimates that were averaged; None without sampling.

    Examples
    --------
    >>> import optsup
    >>> intervals = optsup.count(optsup.Boxes([1, 2, 3]))
    >>> intervals.value, intervals.kind, intervals.by_size
    (7, 'exact', (1, 3, 3))
    """

    value: float
    exact: bool
    kind: Kind
    interval: tuple[float, float]
    method: str
    n_points: int
    by_size: tuple[float, ...] | None = None
    by_size_of: str = "minimal generators"
    by_rows: tuple[int, ...] | None = None
    depth: int | None = None
    n_samples: int = 0
    relative_error: float = 0.0
    confidence_level: float | None = None
    note: str = ""
    single_estimates: tuple[float, ...] | None = field(default=None, metadata={"json": False})

    def __repr__(self) -> str:
        if self.exact:
            sets = (
                counted(int(self.value), "set") if self.value < 10**60 else f"{scientific(self.value)} sets"
            )
            line = f"{sets} (exact)"
        elif self.confidence_level is None:
            line = f"At most {scientific(self.value)} sets (proven upper bound)"
        else:
            low, high = map(scientific, self.interval)
            line = (
                f"About {scientific(self.value)} sets ({self.kind} by {self.method} from "
                f"{counted(self.n_samples, 'chain')}); "
                f"{100 * self.confidence_level:g}% interval {low} to {high}"
            )
        return "\n".join(filter(None, [line, self.note, self._building()]))

    def _building(self) -> str:
        low, high = (end * (32 + self.n_points // 8) for end in self.interval)
        if high <= MEMORY_LIMIT and self.kind != Kind.ESTIMATED_LOWER_BOUND:
            return (
                f"The whole family is small enough to build: about {math.ceil(high / 2**20):,} MB as bitsets."
            )
        if low > MEMORY_LIMIT and self.kind != Kind.ESTIMATED_UPPER_BOUND:
            return f"The whole family is too large to build in {MEMORY_LIMIT // 2**30} GB."
        return f"Whether the whole family can be built in {MEMORY_LIMIT // 2**30} GB is open."


def _exactly(value: int, n_points: int) -> Count:
    return Count(value, True, Kind.EXACT, (value, value), "exact", n_points)


def _at_most(value: float, method: str, n_points: int) -> Count:
    return Count(value, False, Kind.UPPER_BOUND, (1, value), method, n_points)


@dataclass(frozen=True)
class Counter:
    """The options of `count`."""

    workers: Workers
    method: str = "auto"
    depth: int | None = None
    n_samples: int | None = None
    relative_error: float = 0.02
    confidence_level: float = 0.95
    interval: str = "safe"
    solver: str = "auto"
    effort: float = budgets.AFFORDABLE
    stream: int = 0

    def count(self, family: Family, deadline: Deadline) -> Count:
        if family.closure_system is None:
            return self._bounded(family, deadline)
        system: ClosureCapacity = family.closure_system.capacity
        if self.method == "exact":
            try:
                return self._exact(system, deadline.remaining, deadline)
            except OutOfBudget:
                raise TooLargeError("The family is too large to count exactly. Use method 'auto'.") from None
        if self.method != "auto" or self.depth is not None:
            return self._estimate(system, deadline)
        with suppress(OutOfBudget), deadline.share(budgets.EXACT_SHARE) as share:
            return self._exact(
                system, min(budgets.GLANCE, self.effort) if system.counts_one_by_one else self.effort, share
            )
        estimate = self._estimate(system, deadline)
        if system.counts_one_by_one and estimate.value <= budgets.LISTABLE * self.effort / budgets.AFFORDABLE:
            with suppress(OutOfBudget):
                return self._exact(system, self.effort, deadline)
        return replace(estimate, note=f"An exact count was past the budget. {estimate.note}".strip())

    def _exact(self, system: ClosureCapacity, effort: float, deadline: Deadline) -> Count:
        value, by_size = system.count_members(effort, deadline), None
        with suppress(OutOfBudget):
            # Generators can far outnumber the members, and pairs are the first sign of that.
            if (
                not system.counts_one_by_one
                or system.n_points**2 * system.step_seconds() < 20 * budgets.GLANCE
            ):
                allowed = min(effort, budgets.AFFORDABLE) / (20 if system.counts_one_by_one else 1)
                by_size = tuple(system.count_generators(allowed, deadline))
        depth = None if by_size is None else len(by_size) - 1
        return replace(_exactly(value, system.n_points), by_size=by_size, depth=depth)

    def _estimate(self, system: ClosureCapacity, deadline: Deadline) -> Count:
        method = "smc" if self.method == "auto" else self.method
        with deadline.share(budgets.DEPTH_SHARE, at_most=budgets.DEPTH_SECONDS) as share:
            h = vc_upper(system, self.solver if method == "mingen" else None, share)
        depth, most = (
            min(h, self.depth or h),
            min(log_sauer(system.n_points, h), math.log(system.most_members())),
        )
        side, kind, note, by_size_of = system, Kind.ESTIMATE, "", "minimal generators"
        if depth == 0:
            return replace(_exactly(1, system.n_points), method=method, by_size=(1,), depth=0)
        if method == "smc" and not system.has_unique_generators:
            with suppress(OutOfBudget):
                side = system if self.depth else (system.smaller_dual(deadline) or (system,))[0]
            by_size_of = "members, by their canonical generator" + " of attributes" * (side is not system)
        elif not system.has_unique_generators:
            kind, most = Kind.ESTIMATED_UPPER_BOUND, log_sauer(system.n_points, h)
            note = "This counts minimal generators, of which a member may have several."
        if depth < h:
            kind, note = (
                Kind.ESTIMATED_LOWER_BOUND,
                f"Generators of more than {counted(depth, 'point')} are left out. {note}",
            )

        options = self.n_samples, self.relative_error, self.workers, deadline, self.stream
        drawn = sample(side, method, depth, *options)
        if not drawn.draws:
            bound = from_log(most + 1e-12)
            return replace(_at_most(bound, "sauer", system.n_points), note="Time ran out.")
        low, high = drawn.log_interval(self.interval, self.confidence_level)
        if high == math.inf:
            note += (
                " The sample is too small or too skewed to trust, so the upper end is only a proven limit."
            )
        return Count(
            from_log(drawn.log_mean),
            False,
            kind,
            (from_log(min(max(low, 0), most)), from_log(min(high, max(most, drawn.log_mean)))),
            method,
            system.n_points,
            by_size=tuple(map(from_log, drawn.log_by_size - math.log(drawn.draws))),
            by_size_of=by_size_of,
            depth=depth,
            n_samples=drawn.chains,
            relative_error=drawn.relative_error,
            confidence_level=self.confidence_level,
            note=note.strip(),
            single_estimates=tuple(it / math.log(10) for it in drawn.log_singles),
        )

    def count_parts(self, family: Family, deadline: Deadline) -> list[Count]:
        n_parts = len(family.parts)
        counts: list[Count] = []
        each = replace(
            self,
            relative_error=min(0.1, self.relative_error * math.sqrt(n_parts)),
            confidence_level=1 - (1 - self.confidence_level) / n_parts,
            effort=max(self.effort / n_parts, budgets.PART_EFFORT),
        )
        for number in range(n_parts):
            if number and deadline.expired:  # Even making a part takes time.
                most = 1 << family.n_points
                return counts + [_at_most(most, "combinations", family.n_points)] * (n_parts - number)
            with deadline.share(min(1, 2 / (n_parts - number + 1))) as share:
                own = replace(each, stream=self.stream * n_parts + number + 1)
                counts.append(own.count(family.parts[number].family, share))
        return counts

    def _bounded(self, family: Family, deadline: Deadline) -> Count:
        n, capacity = family.n_points, family.capacity
        if self.method in ("auto", "exact"):
            with suppress(OutOfBudget):
                return _exactly(
                    capacity.count_members(
                        self.effort if self.method == "auto" else deadline.remaining, deadline
                    ),
                    n,
                )
            if n <= budgets.MOST_TRIED_POINTS:
                subsets = np.arange(2**n)[:, None] >> np.arange(n) & 1 == 1
                found = sum(deadline.expired or family.is_member(points) for points in subsets)
                if not deadline.expired:
                    return _exactly(found, n)
        most = capacity.most_members()
        if not family.parts:
            return _at_most(most, "combinations", n)
        parts, note = (
            self.count_parts(family, deadline),
            "This is the sum over the parts, which may share sets.",
        )
        low = max(part.interval[0] for part in parts)
        if all(part.confidence_level is None for part in parts):
            total = min(most, sum(math.ceil(part.value) for part in parts))
            return Count(total, False, Kind.UPPER_BOUND, (low, total), "parts", n, note=note)
        value, high = (
            min(most, from_log(np.logaddexp.reduce([math.log(end) for end in ends])))
            for ends in zip(*((part.value, part.interval[1]) for part in parts), strict=True)
        )
        return Count(
            value,
            False,
            Kind.ESTIMATED_LOWER_BOUND
            if any(part.kind == Kind.ESTIMATED_LOWER_BOUND for part in parts)
            else Kind.ESTIMATED_UPPER_BOUND,
            (min(low, value), high),
            "parts",
            n,
            n_samples=sum(part.n_samples for part in parts),
            relative_error=max(part.relative_error for part in parts),
            confidence_level=self.confidence_level,
            note=note,
        )


def count(
    family: Family,
    *,
    method: str = "auto",
    depth: int | None = None,
    n_samples: int | None = None,
    relative_error: float = 0.02,
    confidence_level: float = 0.95,
    interval: str = "safe",
    by_rows: bool = False,
    rng: Any = None,
    workers: int = -1,
    solver: str = "auto",
    time_limit: float | None = DEFAULT_TIME_LIMIT,
) -> Count:
    """The number of sets in `family`. Unions and `max_terms` get an upper bound.

    Parameters
    ----------
    family
        The sets, such as `Boxes(X)`.
    method
        "auto" counts exactly where that takes seconds, and otherwise uses "smc", which estimates the members
        from populations of chains. "mingen" is Schollmeyer's estimate of the minimal generators.
    depth
        The largest generators that are sampled; by default the upper end of the VC dimension.
    n_samples, relative_error
        The number of chains; or, without it, the standard error at which sampling stops.
    confidence_level, interval
        "safe" allows for the skew of the draws. "t" and "abc" are the textbook intervals, which undercover.
    by_rows
        Also count, exactly, the members that cover 0, 1, ... N rows.
    rng, workers
        A seed or generator, and the number of cores (-1 for all). The result does not depend on the cores.
    solver
        For the VC dimension that "mingen" needs.
    time_limit
        Seconds, after which the estimate so far or a bound is returned; None for no limit.

    Returns
    -------
    Count

    Raises
    ------
    TooLargeError
        If "exact" or `by_rows` does not end in time, or a table would not fit in memory.

    Examples
    --------
    >>> import optsup
    >>> grid = [(x, y) for x in range(3) for y in range(3)]
    >>> optsup.count(optsup.ConvexSets(grid)).value
    214
    """
    require_family(family)
    check_route(solver)
    require_choice("method", method, METHODS)
    require_choice("interval", interval, INTERVALS)
    for name, value in (("depth", depth), ("n_samples", n_samples)):
        if value is not None:
            require_count(name, value, 1)
    for name, share in (("confidence_level", confidence_level), ("relative_error", relative_error)):
        if not 0 < share < 1:
            raise InputError(f"{name} must lie between 0 and 1; got {share!r}.")
    if by_rows and type(family.capacity).count_by_rows is Capacity.count_by_rows:
        require_closure_system(family)
    counter = Counter(
        Workers(workers, rng), method, depth, n_samples, relative_error, confidence_level, interval, solver
    )

    def work(deadline: Deadline) -> Count:
        result = counter.count(family, deadline)
        if not by_rows:
            return result
        try:
            histogram = family.capacity.count_by_rows(
                np.bincount(family.point_of_row), deadline.remaining, deadline
            )
        except OutOfBudget:
            raise TooLargeError("The family is too large to count by rows. Leave out by_rows.") from None
        return replace(result, by_rows=tuple(histogram))

    return run_within(time_limit, work)
