"""One scan: families, an outcome's design, the likelihood ratio as the score, and a calibration."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from optsup.core.arrays import Floats, Ints, Mask, distinct_rows
from optsup.core.deadline import Deadline
from optsup.core.errors import InputError, SolverError
from optsup.core.workers import Stream, Workers
from optsup.families.base import Family
from optsup.families.unions import kinds
from optsup.inference.calibration import Calibration, Null
from optsup.inference.designs.base import Cells, Design
from optsup.inference.groups import SIGNS
from optsup.inference.resampling import batch_sizes, resample, score_batch
from optsup.inference.scans.aims import Aim, LadderScore, RatioScore
from optsup.inference.scans.frontier import Frontier, forced
from optsup.inference.scans.intervals import RegionEffects
from optsup.inference.scans.ladders import Ladder
from optsup.inference.scans.likelihoods import TOLERANCE
from optsup.inference.scans.outcomes import Measure, Outcome, on_points
from optsup.inference.scans.results import Scan, ScanRegion
from optsup.inference.searches import (
    ExactSearch,
    Searcher,
    affordable_resamples,
    choose,
    core_seconds,
    exact_search,
)
from optsup.inference.study import Study
from optsup.inference.wording import LEVEL

# In seconds of one core: for an exact test of one family, or of each of several; for extra resamples.
_EXACT_BUDGET, _EXACT_BUDGET_OF_A_PART, _SPARE_BUDGET = 60.0, 3.0, 1.0
# For finding one region: in one family, among several, and under search="exact".
_REGION_SECONDS, _REGION_SECONDS_OF_A_PART, _EXACT_REGION_SECONDS = 2.0, 0.3, 20.0
# A walk along the hull takes about so many solves, each with this much bookkeeping.
_WALK, _SECONDS_A_SOLVE = 40, 6e-4
# With this few points, branching on the limits always ends.
_FEW_POINTS, _SOLVES_FOR_FEW = 24, 50_000
_TYPICAL_RUNGS, _TYPICAL_LEVEL = 5, 8.0
# Shuffles that show how high a family's ratios run by chance, and that give each family its mean and spread.
_LEVEL_DRAWS, _SPREAD_DRAWS = 32, 96
# The largest of many log likelihood ratios has about this spread; less is an accident of few values.
_LEAST_SPREAD = 1.0
# Closer slopes give tighter bounds, so that fewer resamples must be solved one by one.
_FINE_STEP = 2.5
_MOST_LISTED = 10


class _Found(NamedTuple):
    aim: Aim
    frontier: Frontier
    # What its p-value rests on.
    tested: float


@dataclass(eq=False)
class Scanner:
    study: Study
    outcome: Outcome
    alternative: str
    max_share: float
    n_regions: int | None
    n_resamples: int | None
    search: str
    solver: str
    workers: Workers
    time_limit: float | None

    def __post_init__(self) -> None:
        self._families = kinds(self.study.family)
        self._is_union = len(self._families) > 1
        if any(least > most for least, most in map(self._limits, self.outcome.measures)):
            raise InputError(
                f"No region can hold at least min_size = {self.outcome.min_size:g} and at most max_share = "
                f"{self.max_share:g} of so few rows. Lower min_size, or raise max_share."
            )

    def run(self, deadline: Deadline) -> Scan:
        aims, design = self._plan(deadline)
        rungs = sum(len(aim.ladder.steps) * aim.ladder.searcher.seconds for aim in aims)
        default = affordable_resamples(design.seconds + rungs + 2e-5 * len(aims), _SPARE_BUDGET, 9999)
        calibration = Calibration.asked(self.n_resamples, default)
        has_ladders = aims[0].ladder.steps and not self._is_tested_exactly(aims[0])
        ladders = self._ladder_score(aims, design, deadline) if has_ladders else None

        regions = self._regions(aims, ladders, design, deadline)
        found = [next(regions)]
        target, null = self._target(found[0]), None
        if calibration.total:
            score = ladders or self._ratio_score(aims, design, target, deadline)
            with deadline.share(0.85) as share:
                null = resample(design, score, calibration, target, self.workers, share)
        while len(found) < (self.n_regions or _MOST_LISTED) and self._goes_on(null, found[-1].tested):
            following = None if deadline.expired else next(regions, None)
            if following is None or not self._goes_on(null, following.tested):
                break
            found.append(following._replace(tested=min(following.tested, found[-1].tested)))
        return self._result(found, aims, design, calibration, null)

    @staticmethod
    def _target(found: _Found) -> float:
        return found.tested - TOLERANCE * abs(found.tested)

    def _goes_on(self, null: Null | None, tested: float) -> bool:
        return self.n_regions is not None or (null is not None and null.pvalue(tested) <= LEVEL)

    # The plan, in which the observed outcomes have no part.

    def _limits(self, measure: Measure) -> tuple[int, int]:
        least = math.ceil(self.outcome.min_size * measure.size_unit * (1 - 1e-12))
        return max(least, 1), math.floor(int(measure.size.sum()) * self.max_share * (1 + 1e-14))

    def _plan(self, deadline: Deadline) -> tuple[list[Aim], Design]:
        plans = []
        for family in self._families:
            searches: dict[int, tuple[ExactSearch, Searcher]] = {}
            for number, measure in enumerate(self.outcome.measures):
                if id(measure.size) not in searches:
                    searches[id(measure.size)] = self._searches(family, number, deadline)
                plans.append((family, measure, number, *searches[id(measure.size)]))
        first, of_row = distinct_rows(
            np.array(list({id(it[4]): it[4].cells.of_row for it in plans}.values())).T
        )
        design, aims = self.outcome.design(Cells(of_row, len(first))), []
        for family, measure, number, exact, searcher in plans:
            size, cell_of = on_points(measure.size, searcher.cells), searcher.cells.of_row[first]
            for sign in SIGNS[self.alternative]:
                ladder = Ladder(
                    searcher, size, replace(measure.likelihood, sign=sign), *self._limits(measure)
                )
                aims.append(Aim(family, exact, measure, number, ladder, cell_of))
        if self.n_resamples == 0 and not self._is_union and aims[0].ladder.searcher.is_exact:
            return aims, design
        pilot = design.draw(min(_LEVEL_DRAWS, max(2**22 // design.width, 4)), self.workers.rng(Stream.PILOT))
        with deadline.share(0.1) as share:
            return [self._with_slopes(aim, pilot, share) for aim in aims], design

    def _with_slopes(self, aim: Aim, pilot: Ints, deadline: Deadline) -> Aim:
        """Slopes that suit ratios a little above those which chance gives this family."""
        aim, level = replace(aim, ladder=aim.ladder.at_level(_TYPICAL_LEVEL)), _TYPICAL_LEVEL
        if self.solver == "auto" and len(by_chance := aim.ratios(pilot, deadline)):
            level = 1.1 * float(by_chance.max(axis=1).mean()) + 2
        step = {"step": _FINE_STEP} if self._is_tested_exactly(aim) else {}
        return replace(aim, ladder=aim.ladder.at_level(level, **step))

    def _searches(self, family: Family, number: int, deadline: Deadline) -> tuple[ExactSearch, Searcher]:
        measure, cells = self.outcome.measures[number], Cells(family.point_of_row, family.n_points)
        size, design = on_points(measure.size, cells), self.outcome.design(cells)
        family = family.limited(size, *self._limits(measure)) or family
        drawn = design.draw(2, np.random.default_rng(0)).reshape(2, -1, cells.count)[:, number]
        excess = np.vstack([drawn, -drawn]) - np.outer([1, 1, -1, -1], size * measure.likelihood.rate)
        shuffled = np.rint(excess * (2**24 / max(np.abs(excess).sum(axis=1).max(), 1e-300))).astype(np.int64)
        exact = exact_search(family, self.solver, shuffled, deadline)
        budget = core_seconds(_EXACT_BUDGET_OF_A_PART if self._is_union else _EXACT_BUDGET, self.time_limit)
        total = Calibration.asked(self.n_resamples, 999).total + _LEVEL_DRAWS + _SPREAD_DRAWS * self._is_union
        solves = _TYPICAL_RUNGS * len(SIGNS[self.alternative]) * len(self.outcome.measures)
        # Unlike a test's resamples, these need values and not just a decision, which takes twice as long.
        return exact, choose(
            exact, self.search, self.study.frequency, (budget / total - design.seconds) / solves / 2
        )

    def _is_tested_exactly(self, aim: Aim) -> bool:
        """Tight limits leave a wide gap between a resample's bound and its value, and so need the ladders."""
        if self._is_union or not aim.ladder.searcher.is_exact:
            return False
        is_loose = self.max_share >= 0.5 and self.outcome.min_size <= 5
        return is_loose or aim.exact.family is not aim.family or aim.family.n_points <= _FEW_POINTS

    def _pilot(self, design: Design, score: object, deadline: Deadline) -> Floats:
        task = partial(score_batch, design, score)
        with deadline.share(0.3) as share:
            sizes = batch_sizes(_SPREAD_DRAWS, max(min(_SPREAD_DRAWS // 2, 2**21 // design.width), 1))
            return np.concatenate(
                [it for it in self.workers.map(task, sizes, share, Stream.PILOT) if len(it)] or [[]]
            )

    def _ladder_score(self, aims: list[Aim], design: Design, deadline: Deadline) -> LadderScore:
        """Of several families each is judged against its own null, so that none drowns the others."""
        score = LadderScore(aims, len(self._families))
        if not self._is_union or len(null := self._pilot(design, score.by_family, deadline)) < 2:
            return score
        return replace(score, centre=null.mean(axis=0), spread=np.maximum(null.std(axis=0), _LEAST_SPREAD))

    def _ratio_score(self, aims: list[Aim], design: Design, target: float, deadline: Deadline) -> RatioScore:
        """Resamples in the top tenth are solved too, so that later regions get sharp p-values."""
        floor = target
        if self.n_regions != 1 and len(ceilings := self._pilot(design, RatioScore(aims), deadline)):
            floor = min(target, float(np.quantile(ceilings[:, 1], 0.9)))
        budget = _SOLVES_FOR_FEW if aims[0].family.n_points <= _FEW_POINTS else 2 * _WALK
        return RatioScore(aims, floor, target, budget)

    # The regions.

    def _regions(
        self, aims: list[Aim], ladders: LadderScore | None, design: Design, deadline: Deadline
    ) -> Iterator[_Found]:
        used = np.zeros(len(self.study.frequency), bool)
        while True:
            ranked = [] if ladders is None else ladders.ranked(design.observed, used if used.any() else None)
            with deadline.share(0.4) as share:
                searches = (self._best_for(aim, used, share) for aim in [it for _, it in ranked] or aims)
                if ladders is None or (not self._is_union and self._is_cheap(aims[0], len(aims))):
                    found = max(searches, key=lambda it: it.tested)
                elif not (found := next(searches)).frontier.value:  # The limits left its best aim no set.
                    found = next((it for it in searches if it.frontier.value), found)
            if used.any() and not found.frontier.value:
                return
            if ladders is not None:
                own = ladders.measured(found.aim, found.tested) if used.any() else math.inf
                found = found._replace(tested=min(ranked[0][0], own))
            yield found
            if not found.frontier.value:
                return
            used = used | found.frontier.members[found.aim.family.point_of_row]

    def _is_cheap(self, aim: Aim, walks: int = 1) -> bool:
        """Whether its regions are sought exactly, even if its resamples are not."""
        is_affordable = aim.exact.seconds * _WALK * walks <= _REGION_SECONDS
        return aim.ladder.searcher.is_exact or (self.search != "quick" and is_affordable)

    def _best_for(self, aim: Aim, used: Mask, deadline: Deadline) -> _Found:
        family, problem, searcher = aim.family, aim.observed_problem(), aim.ladder.searcher
        seconds = _REGION_SECONDS_OF_A_PART if self._is_union else _REGION_SECONDS
        seconds = _EXACT_REGION_SECONDS if self.search == "exact" else seconds
        if self._is_cheap(aim):
            searcher = aim.exact
        budget = max(
            seconds / (searcher.seconds * 3 + _SECONDS_A_SOLVE), 2 * _WALK if searcher.is_exact else 0
        )
        budget = (
            _SOLVES_FOR_FEW if family.n_points <= _FEW_POINTS else budget if searcher.is_exact else _WALK / 2
        )
        banned = family.points_of(used)
        frontier = Frontier(problem, searcher.member, budget).run(banned, deadline)
        if not searcher.is_exact and frontier.value and not used.any():
            weights = forced(problem.tangent(frontier.members), False, banned)
            frontier.offer(searcher.member(weights, deadline, thorough=True)[0])
        members = frontier.members
        if members.any() and not family.is_member(members):
            raise SolverError("A region of the scan failed its check. Try another solver.")
        tested = frontier.value
        if used.any():
            apart = aim.among_the_rest(used)(problem.size[members].sum(), problem.amount[members].sum())
            tested = min(tested, float(apart))
        return _Found(aim, frontier, tested)

    def _region(self, found: _Found, null: Null | None, others: Mask) -> ScanRegion:
        study, (aim, frontier, _) = self.study, found
        rows, measure = frontier.members[aim.family.point_of_row], aim.measure
        observed, expected, n_rows = (
            np.array([it[rows].sum(), it[~rows].sum()], float)
            for it in (measure.observed, measure.expected, study.frequency)
        )
        with np.errstate(divide="ignore", invalid="ignore"):
            ratio = observed[0] / expected[0] / (observed[1] / expected[1])
            means = observed[0] / n_rows[0], expected[0] / n_rows[0]
        is_number = self.outcome.kind == "numbers"
        shape = aim.family.describe(frontier.members)
        effects = RegionEffects(
            study, self.outcome.kind, aim, frontier.members, self.workers, self.time_limit
        )
        effects.banned = aim.family.points_of(others & ~rows) & ~frontier.members
        return ScanRegion(
            members=study.members_among_given(rows, shape),
            shape=shape,
            n_rows=int(n_rows[0]),
            direction="high" if aim.sign > 0 else "low",
            label=measure.label,
            observed=float(means[0] if is_number else observed[0]),
            expected=float(means[1] if is_number else expected[0]),
            ratio=math.nan if (measure.observed < 0).any() else float(ratio),
            mean=float(means[0]),
            statistic=frontier.value,
            bound=max(frontier.bound, frontier.value),
            optimal=frontier.optimal,
            pvalue=None if null is None else null.pvalue(self._target(found)),
            family_name=aim.family.name,
            effects=effects,
        )

    def _result(
        self,
        found: list[_Found],
        aims: list[Aim],
        design: Design,
        calibration: Calibration,
        null: Null | None,
    ) -> Scan:
        used = np.any([it.frontier.members[it.aim.family.point_of_row] for it in found], axis=0)
        regions = tuple(self._region(it, null, used) for it in found)
        null, target = Null(np.empty(0), np.empty(0)) if null is None else null, self._target(found[0])
        quick = [aim.ladder.searcher for aim in aims if not aim.ladder.searcher.is_exact]
        measure = found[0].aim.measure
        by_row = {
            "frequency": self.study.frequency,
            "observed": measure.observed,
            "expected": measure.expected,
        }
        return Scan(
            statistic=regions[0].statistic,
            pvalue=regions[0].pvalue,
            regions=regions,
            optimal=regions[0].optimal,
            families=tuple(family.name for family in self._families),
            kind=self.outcome.kind,
            alternative=self.alternative,
            max_share=self.max_share,
            search="quick" if quick else "exact",
            search_method="; ".join(dict.fromkeys(it.method for it in quick)) or ExactSearch.method,
            tested_statistic=found[0].tested,
            null_distribution=np.where(null.low >= target, null.low, null.high),
            null_is_exact=null.is_exact,
            n_requested=calibration.total,
            n_resamples=len(null),
            n_reached=null.reached(target),
            n_undecided=null.undecided(target),
            stopped_early=null.stopped_early,
            enumerated=null.enumerated,
            resampling=design.name,
            family=self.study.given,
            by_row=pd.DataFrame({name: self.study.on_given_rows(it) for name, it in by_row.items()}),
            study=self.study,
            outcome=self.outcome,
        )
