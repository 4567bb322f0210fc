"""How a branch and bound spends its time, so that a time-out still leaves a good set and a bound.

Depth-first search proves nothing until it ends. So a hard search first proves easier things: that no set
beats some floor, and then a lower floor. Work is rationed in steps, not seconds, to keep results repeatable.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice

import numpy as np

from optsup.core.arrays import Ints
from optsup.core.deadline import Deadline, OutOfBudget
from optsup.core.search import FLOOR, UNLIMITED, UNSPENT, Search
from optsup.families import costs
from optsup.families.routes.base import Route, Sets, in_turn
from optsup.families.routes.rival import gap, may_win, race


def forecast(search: Search, earlier: tuple[int, float], later: tuple[int, float]) -> float:
    """The cost of the whole proof, from two pairs of a bound and what it cost to prove.

    The cost grows like a power of the bound's height above the best trivial set.
    """
    base = min(search.cutoff, max(0, int(search.weights.sum()))) - 1
    high, low, goal = (math.log(bound - base) for bound in (earlier[0], later[0], search.cutoff))
    power = max(0, math.log(later[1] / earlier[1])) / max(high - low, 1e-12)
    return later[1] * math.exp(min(power * (low - goal), 200))


def is_hopeless(search: Search, forecast_seconds: float) -> bool:
    # Near the end of a proof, the bound moves too little to forecast from.
    is_close = gap(search) <= costs.NARROW_GAP or search.cutoff >= costs.CLOSE_SHARE * search.bound
    return not (is_close or search.affords(forecast_seconds / costs.FORECAST_MARGIN))


class Branching(Route, ABC):
    """A subclass writes `branch`, and should write `guess`."""

    # Columns of the family's model for each point; infinite if the model is never to race.
    model_width = math.inf
    # How much longer than modelled a step takes, as the tables outgrow the cache.
    slowdown = 1.0

    @abstractmethod
    def branch(self, search: Search, steps: int, deadline: Deadline) -> bool:
        """Look for sets above the ledger's floor, for at most `steps`. True if it got to the end."""

    def row_seconds(self, weights: Ints) -> float:
        """What a call of `branch` takes before its first step."""
        return costs.CALL_SECONDS

    def most_steps(self) -> float:
        """The cost with no pruning at all."""
        return math.inf

    def has_small_parts(self) -> bool:
        """Whether good sets are made of many small parts, so that the model is the likelier to win."""
        return False

    def search(self, family: Sets, search: Search) -> None:
        search.route = "branch and bound"
        # Large tables cost more than a guess, which may settle the search without them.
        is_small = not search.needs_set or self.least_seconds(search.weights) < costs.NEARLY_FREE / 4
        if is_small and (self._attempt(search, costs.OPENING_STEPS) or search.settled):
            return
        family.guess(search)
        if search.patience < math.inf:
            seconds = max(0, search.patience - self.least_seconds(search.weights))
            steps = int(seconds / costs.STEP_SECONDS / self.slowdown)
            self._attempt(search, steps // 3)
            list(self._descend(search, steps // 40))
            return
        with search.deadline.share(costs.PROOF_SHARE if search.needs_set else 1) as share:
            went_on = self._prove(family, search, share)
        if went_on:
            list(self._descend(search, UNLIMITED))

    def _prove(self, family: Sets, search: Search, deadline: Deadline) -> bool:
        """The real proof, after easier ones, and beside the model if that may win. False if it gives up."""

        def looks_hopeless(steps: int, most_proofs: int | None = None) -> bool:
            return self._is_hopeless(search, islice(self._descend(search, steps, deadline), most_proofs))

        probe = cache(lambda: search.needs_set and looks_hopeless(costs.PROBE_STEPS))

        def branch() -> bool:
            if probe() and looks_hopeless(costs.LONG_PROBE_STEPS, costs.LONG_PROBES):
                return False
            self._attempt(search, UNLIMITED, deadline=deadline)
            return True

        if search.over or not may_win(family.n_points * self.model_width, search):
            return branch()
        if not (is_favoured := self.has_small_parts()):
            probe() if search.needs_set else self._attempt(search, costs.PROBE_STEPS)
        return search.over or race(family, branch, search, deadline, is_favoured)

    def _attempt(
        self, search: Search, steps: int, floor: int | None = None, deadline: Deadline | None = None
    ) -> int:
        """The steps that the proof took, at least 1; or 0 if it did not end."""
        floor, deadline = search.floor if floor is None else floor, deadline or search.deadline
        if deadline.expired or search.settled:
            return 0
        search.ledger[FLOOR] = floor
        search.ledger[UNSPENT] = steps
        try:
            if not self.branch(search, steps, deadline):
                return 0
        except OutOfBudget:
            return 0
        finally:
            search.ledger[FLOOR] = search.floor
        search.limit(max(search.value, floor))
        return max(1, steps - int(search.ledger[UNSPENT]))

    def _descend(self, search: Search, steps: int, deadline: Deadline | None = None) -> Iterator[float]:
        """Lower the bound while each proof takes at most `steps`. Yields forecasts for the whole proof."""
        expected, before = math.inf, None
        while not search.over:
            floor = search.cutoff + 4 * (search.bound - search.cutoff) // 5
            spent = self._attempt(search, steps, floor, deadline)
            if before and floor >= search.cutoff:
                grown = forecast(search, before, (floor, spent or steps))
                # A proof that failed shows only the least that the cost has grown.
                expected = grown if spent or expected == math.inf else max(expected, grown)
            yield expected
            if not spent:
                break
            before = floor, spent

    def _is_hopeless(self, search: Search, forecasts: Iterable[float]) -> bool:
        steps = min([math.inf, *forecasts][-1], self.most_steps())
        return is_hopeless(search, steps * costs.STEP_SECONDS)

    def heaviest(self, family: Sets, weights: Ints, target: int | None, deadline: Deadline) -> Ints:
        """While exact values come at once they are given; of w and -w in turn, the larger."""
        found: list[tuple[int, int]] = []
        mirrors = np.append(False, (weights[1:] == -weights[:-1]).all(axis=1))
        for row, is_mirror in zip(weights, mirrors.tolist(), strict=False):
            if target is None:
                break
            floor = min(found[-1][0], target - 1) if is_mirror else -UNLIMITED
            search = Search(row, deadline, floor=floor, needs_set=False)
            if not (self._attempt(search, costs.INSTANT_STEPS) or search.settled):
                break
            found.append((search.value, search.bound))
        rest = in_turn(family.search, weights[len(found) :], target, deadline)
        return np.vstack([np.array(found, np.int64).reshape(-1, 2), rest])

    def seconds(self, family: Sets, weights: Ints, deadline: Deadline) -> float:
        """A pilot, in which each row need only beat those before it, as a resample must the statistic."""
        if self.least_seconds(weights[0]) > costs.NEARLY_FREE / 3:
            return math.inf
        floor = -UNLIMITED
        spent: list[int] = []
        for row in weights[: costs.PILOT_ROWS]:
            search = Search(row, deadline, floor=floor, needs_set=False)
            if not spent:
                family.guess(search)
            steps = self._attempt(search, int(costs.PILOT_STEPS * (1 if spent else 2) / self.slowdown))
            if not search.settled:
                return math.inf
            floor, spent = search.cutoff, [*spent, steps]
        return self.row_seconds(weights[0]) + costs.STEP_SECONDS * self.slowdown * float(
            np.mean(spent[1:] or spent)
        )
