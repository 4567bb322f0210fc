"""A scan's searches, slopes and scores, in the choice of which the observed outcomes have no part."""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from optsup.core.arrays import Floats, Ints, distinct_rows
from optsup.core.deadline import Deadline
from optsup.core.errors import InputError
from optsup.core.workers import Stream, Workers
from optsup.families.base import Family
from optsup.families.unions import kinds
from optsup.inference.calibration import Calibration
from optsup.inference.designs.base import Cells, Design
from optsup.inference.groups import SIGNS
from optsup.inference.resampling import Score, batch_sizes, score_batch
from optsup.inference.scans.aims import Aim, LadderScore, RatioScore
from optsup.inference.scans.ladders import Ladder
from optsup.inference.scans.outcomes import Measure, Outcome, on_points
from optsup.inference.searches import (
    ExactSearch,
    Searcher,
    choose,
    core_seconds,
    exact_search,
)
from optsup.inference.study import Study

# In seconds of one core: for an exact test of one family, or of each of several.
_EXACT_BUDGET, _EXACT_BUDGET_OF_A_PART = 60.0, 3.0
# A walk along the hull takes about so many solves.
WALK = 40
# With this few points, branching on the limits always ends.
FEW_POINTS, SOLVES_FOR_FEW = 24, 50_000
_TYPICAL_RUNGS, _TYPICAL_LEVEL = 5, 8.0
# Shuffles that show how high a family's ratios run by chance, and that give each family its mean and spread.
_LEVEL_DRAWS, _SPREAD_DRAWS = 32, 96
# The largest of many log likelihood ratios has about this spread; less is an accident of few values.
_LEAST_SPREAD = 1.0
# Closer slopes give tighter bounds, so that fewer resamples must be solved one by one.
_FINE_STEP = 2.5


@dataclass(eq=False)
class Plan:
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
        self.families = kinds(self.study.family)
        self.is_union = len(self.families) > 1
        if any(least > most for least, most in map(self._limits, self.outcome.measures)):
            raise InputError(
                f"No region can hold at least min_size = {self.outcome.min_size:g} and at most max_share = "
                f"{self.max_share:g} of so few rows. Lower min_size, or raise max_share."
            )

    def _limits(self, measure: Measure) -> tuple[int, int]:
        least = math.ceil(self.outcome.min_size * measure.size_unit * (1 - 1e-12))
        return max(least, 1), math.floor(int(measure.size.sum()) * self.max_share * (1 + 1e-14))

    def aims_and_design(self, deadline: Deadline) -> tuple[list[Aim], Design]:
        plans = []
        for family in self.families:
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
        if self.n_resamples == 0 and not self.is_union and aims[0].ladder.searcher.is_exact:
            return aims, design
        pilot = design.draw(min(_LEVEL_DRAWS, max(2**22 // design.width, 4)), self.workers.rng(Stream.PILOT))
        with deadline.share(0.1) as share:
            return [self._with_slopes(aim, pilot, share) for aim in aims], design

    def _with_slopes(self, aim: Aim, pilot: Ints, deadline: Deadline) -> Aim:
        """Slopes that suit ratios a little above those which chance gives this family."""
        aim, level = replace(aim, ladder=aim.ladder.at_level(_TYPICAL_LEVEL)), _TYPICAL_LEVEL
        if self.solver == "auto" and len(by_chance := aim.ratios(pilot, deadline)):
            level = 1.1 * float(by_chance.max(axis=1).mean()) + 2
        step = {"step": _FINE_STEP} if self.is_tested_exactly(aim) else {}
        return replace(aim, ladder=aim.ladder.at_level(level, **step))

    def _searches(self, family: Family, number: int, deadline: Deadline) -> tuple[ExactSearch, Searcher]:
        measure, cells = self.outcome.measures[number], Cells(family.point_of_row, family.n_points)
        size, design = on_points(measure.size, cells), self.outcome.design(cells)
        family = family.limited(size, *self._limits(measure)) or family
        drawn = design.draw(2, np.random.default_rng(0)).reshape(2, -1, cells.count)[:, number]
        excess = np.vstack([drawn, -drawn]) - np.outer([1, 1, -1, -1], size * measure.likelihood.rate)
        shuffled = np.rint(excess * (2**24 / max(np.abs(excess).sum(axis=1).max(), 1e-300))).astype(np.int64)
        exact = exact_search(family, self.solver, shuffled, deadline)
        budget = core_seconds(_EXACT_BUDGET_OF_A_PART if self.is_union else _EXACT_BUDGET, self.time_limit)
        total = Calibration.asked(self.n_resamples, 999).total + _LEVEL_DRAWS + _SPREAD_DRAWS * self.is_union
        solves = _TYPICAL_RUNGS * len(SIGNS[self.alternative]) * len(self.outcome.measures)
        # Unlike a test's resamples, these need values and not just a decision, which takes twice as long.
        return exact, choose(
            exact, self.search, self.study.frequency, (budget / total - design.seconds) / solves / 2
        )

    def is_tested_exactly(self, aim: Aim) -> bool:
        """Tight limits leave a wide gap between a resample's bound and its value, and so need the ladders."""
        if self.is_union or not aim.ladder.searcher.is_exact:
            return False
        is_loose = self.max_share >= 0.5 and self.outcome.min_size <= 5
        return is_loose or aim.exact.family is not aim.family or aim.family.n_points <= FEW_POINTS

    def _pilot(self, design: Design, score: Score, deadline: Deadline) -> Floats:
        task = partial(score_batch, design, score)
        with deadline.share(0.3) as share:
            sizes = batch_sizes(_SPREAD_DRAWS, max(min(_SPREAD_DRAWS // 2, 2**21 // design.width), 1))
            return np.concatenate(
                [it for it in self.workers.map(task, sizes, share, Stream.PILOT) if len(it)] or [np.empty(0)]
            )

    def ladder_score(self, aims: list[Aim], design: Design, deadline: Deadline) -> LadderScore:
        """Of several families each is judged against its own null, so that none drowns the others."""
        score = LadderScore(aims, len(self.families))
        if not self.is_union or len(null := self._pilot(design, score.by_family, deadline)) < 2:
            return score
        return replace(score, centre=null.mean(axis=0), spread=np.maximum(null.std(axis=0), _LEAST_SPREAD))

    def ratio_score(self, aims: list[Aim], design: Design, target: float, deadline: Deadline) -> RatioScore:
        """Resamples in the top tenth are solved too, so that later regions get sharp p-values."""
        floor = target
        if self.n_regions != 1 and len(ceilings := self._pilot(design, RatioScore(aims), deadline)):
            floor = min(target, float(np.quantile(ceilings[:, 1], 0.9)))
        budget = SOLVES_FOR_FEW if aims[0].family.n_points <= FEW_POINTS else 2 * WALK
        return RatioScore(aims, floor, target, budget)
