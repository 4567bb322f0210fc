"""The regions of a scan, one after another."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from optsup.core.arrays import Ints, Mask
from optsup.core.deadline import Deadline
from optsup.inference.scans.aims import Aim, LadderScore
from optsup.inference.scans.frontier import Frontier
from optsup.inference.scans.planning import FEW_POINTS, SOLVES_FOR_FEW, WALK, Plan
from optsup.inference.searches import (
    Searcher,
)

# For finding one region: in one family, among several, and under search="exact".
_REGION_SECONDS, _REGION_SECONDS_OF_A_PART, _EXACT_REGION_SECONDS = 2.0, 0.3, 20.0
# The bookkeeping around one solve.
_SECONDS_A_SOLVE = 6e-4
# A family is a contender if it is the most surprising, or stands so many deviations above its own null.
_CLEARLY_REAL = 4.0
# Contenders are compared by their ratio less this many times what chance gives them, so a disc beats a convex
# set that only adds noise to it.
_PENALTY = 2.0
# A ladder's ratio falls short of the best set's by at most about this factor.
_SHORTFALL, _MOST_CONTENDERS = 1.5, 4


class Candidate(NamedTuple):
    aim: Aim
    frontier: Frontier
    # What its p-value rests on.
    tested: float

    @property
    def rows(self) -> Mask:
        return self.frontier.members[self.aim.family.point_of_row]


@dataclass(frozen=True, eq=False)
class Finder:
    plan: Plan
    aims: list[Aim]
    ladders: LadderScore | None
    observed: Ints

    def regions(self, deadline: Deadline) -> Iterator[Candidate]:
        """Disjoint ones. The first is empty if no set holds more than its share."""
        used = np.zeros(len(self.plan.study.frequency), bool)
        while True:
            with deadline.share(0.4) as share:
                found = self._next(used, share)
            if found.frontier.value or not used.any():
                yield found
            if not found.frontier.value:
                return
            used = used | found.rows

    def _next(self, used: Mask, deadline: Deadline) -> Candidate:
        if (ladders := self.ladders) is None:
            return max((self._best_for(aim, used, deadline) for aim in self.aims), key=lambda it: it.tested)
        ratios = ladders.of_aims(self.observed, used if used.any() else None, deadline)
        scores = ladders.standardised(ratios)
        penalties = _PENALTY * ladders.centres
        hopes, is_contender = _SHORTFALL * ratios - penalties, scores >= min(scores.max(), _CLEARLY_REAL)
        tries_all = not self.plan.is_union and self._is_cheap(self.aims[0], len(self.aims))
        best: tuple[float, int, Candidate] | None = None
        for tried, number in enumerate(np.lexsort((-hopes, ~is_contender))):
            has_set = best is not None and best[0] > -math.inf
            is_hopeful = best is None or (is_contender[number] and hopes[number] >= best[0])
            if has_set and not tries_all and not (is_hopeful and tried < _MOST_CONTENDERS):
                break
            found = self._best_for(self.aims[number], used, deadline)
            merit = found.tested - penalties[number] if found.frontier.value else -math.inf
            best = (merit, number, found) if best is None or merit > best[0] else best
        assert best is not None
        _, number, found = best
        if used.any():
            own = ladders.standardised(np.full(len(ratios), found.tested))[number]
            return found._replace(tested=float(min(scores.max(), own)))
        if found.frontier.value and not self._is_cheap(found.aim):
            weights = found.aim.observed_problem().tangent(found.frontier.members)
            found.frontier.offer(found.aim.ladder.searcher.member(weights, deadline, thorough=True)[0])
        return found._replace(tested=float(scores.max()))

    def _is_cheap(self, aim: Aim, walks: int = 1) -> bool:
        """Whether its regions are sought exactly, even if its resamples are not."""
        is_affordable = aim.exact.seconds * WALK * walks <= _REGION_SECONDS
        return aim.ladder.searcher.is_exact or (self.plan.search != "quick" and is_affordable)

    def _solves(self, aim: Aim, searcher: Searcher) -> float:
        if not searcher.is_exact:
            return WALK / 2
        if aim.family.n_points <= FEW_POINTS:
            return SOLVES_FOR_FEW
        seconds = _REGION_SECONDS_OF_A_PART if self.plan.is_union else _REGION_SECONDS
        seconds = _EXACT_REGION_SECONDS if self.plan.search == "exact" else seconds
        return max(seconds / (3 * searcher.seconds + _SECONDS_A_SOLVE), 2 * WALK)

    def _best_for(self, aim: Aim, used: Mask, deadline: Deadline) -> Candidate:
        """Past the first, a region is tested by the lesser of its ratios with and without the rows `used`."""
        problem, searcher = aim.observed_problem(), aim.exact if self._is_cheap(aim) else aim.ladder.searcher
        frontier = Frontier(problem, searcher.member, self._solves(aim, searcher))
        members, tested = frontier.run(aim.family.points_of(used), deadline).members, frontier.value
        if used.any():
            apart = aim.among_the_rest(used)(problem.size[members].sum(), problem.amount[members].sum())
            tested = min(tested, float(apart))
        return Candidate(aim, frontier, tested)
