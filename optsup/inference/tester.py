"""One comparison of two groups: a family, a design, the difference as the score, and a calibration."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from optsup.core.arrays import Ints
from optsup.core.deadline import Deadline
from optsup.core.errors import require_choice
from optsup.core.workers import Stream, Workers
from optsup.families.maximum import Maximum, solve_all
from optsup.families.quick import Quick
from optsup.inference import summary
from optsup.inference.calibration import DEFAULT_RESAMPLES, Calibration, Null
from optsup.inference.designs.base import Cells, Design
from optsup.inference.designs.surveys import designs_for, require_replication
from optsup.inference.groups import SIGNS, Groups
from optsup.inference.intervals import Effects
from optsup.inference.resampling import resample
from optsup.inference.results import Region, Supremum, TwoSampleTest
from optsup.inference.scores import Difference, interleaved
from optsup.inference.searches import (
    ExactSearch,
    Searcher,
    affordable_resamples,
    check_search,
    choose,
    core_seconds,
    exact_search,
)
from optsup.inference.study import Study
from optsup.inference.wording import LEVEL

# In seconds of one core. An exact test may take half a minute on two; a quick one should feel quick.
_EXACT_BUDGET, _QUICK_BUDGET = 60.0, 12.0
# Of the quick budget, this much a point goes into forming the cells and refining the reported sets.
_SECONDS_A_POINT = 1e-5
# Enough for a picture of the null and for its 5% point.
_SOLVED_RESAMPLES, _SOLVING_SECONDS = 999, 10.0


@dataclass(eq=False)
class Tester:
    study: Study
    groups: Groups
    alternative: str
    solver: str
    workers: Workers
    time_limit: float | None
    search: str = "auto"
    n_resamples: int | None = 0
    exact_null: bool = False

    @classmethod
    def of(cls, study: Study, first: Any, alternative: str, **options: Any) -> "Tester":
        require_choice("alternative", alternative, tuple(SIGNS))
        tester = cls(study, Groups.of(study, first, alternative), alternative, **options)
        check_search(tester.search, tester.solver)
        if Calibration.asked(tester.n_resamples).total:
            require_replication(study, tester.groups)
        return tester

    @property
    def signs(self) -> tuple[int, ...]:
        return SIGNS[self.alternative]

    def observe(self, deadline: Deadline, quick: Quick | None = None) -> Supremum:
        """Given the `quick` search of a test, a proof is sought only if it is nearly free."""
        study, groups, family = self.study, self.groups, self.study.family
        weights, unit = groups.point_weights(family.point_of_row, family.n_points)
        weightings = {"D+" if sign > 0 else "-D-": sign * weights for sign in self.signs}
        # A solver's licence may allow only as many seats as there are workers.
        side_by_side = self.solver == "auto" or self.workers.count != 1
        prove = quick is None and self.search != "quick"
        found = solve_all(
            family,
            weightings,
            float(unit),
            self.solver,
            deadline,
            prove=prove,
            side_by_side=side_by_side,
            quick=quick,
        )
        effects = Effects(study, groups, self.workers, self.time_limit)
        regions = {sign: self._region(it, sign, effects) for sign, it in zip(self.signs, found, strict=True)}
        plus, minus = regions.get(1), regions.get(-1)
        return Supremum(
            statistic=float(max(it.value for it in found)),
            bound=float(max(it.bound for it in found)),
            d_plus=None if plus is None else float(plus.value),
            d_minus=None if minus is None else 0.0 - minus.value,
            optimal=all(it.optimal for it in found),
            alternative=self.alternative,
            labels=groups.labels,
            sizes=groups.sizes,
            effective_sizes=groups.effective_sizes,
            plus=plus,
            minus=minus,
            n_unmatched=groups.n_unmatched,
            shatters_data=bool(family.n_points > 1 and family.capacity.shatters_all()),
            interpretation=summary.dominance_in_sample(groups.names, plus, minus) * family.is_ordered,
            family=study.given,
            groups=groups.on_given_rows(study),
            effects=effects,
            tester=self,
        )

    def _region(self, found: Maximum, sign: int, effects: Effects) -> Region:
        effects.sets[sign] = self.study.family.points_of(found.members)
        shares = self.groups.shares(found.members)
        ahead, behind = shares[::sign]
        return Region(
            **vars(replace(found, members=self.study.members_among_given(found.members, found.shape))),
            counts=self.groups.held(found.members),
            shares=shares,
            ratio=ahead / behind if behind else math.inf if ahead else math.nan,
            pvalue=None,
            sign=sign,
            effects=effects,
        )

    def run(self, deadline: Deadline) -> TwoSampleTest:
        if self.n_resamples == 0:
            observed = self.observe(deadline)
            search = "exact" if observed.optimal else "quick"
            return TwoSampleTest(**vars(observed), n_requested=0, exact_null=self.exact_null, search=search)
        searcher, designs, calibration = self._plan(deadline)
        with deadline.share(0.5) as half:
            observed = self.observe(half, searcher.quick)
        runs = []
        for stream, design in enumerate(designs):
            with deadline.share(1 / (len(designs) - stream)) as share:
                design.adapt(partial(self._statistics, searcher, share))
                targets = self._targets(observed, searcher, design)
                score = Difference(searcher, self.signs, () if self.exact_null else list(targets.values()))
                null = resample(
                    design, score, calibration, max(targets.values()), self.workers, share, stream
                )
            runs.append((design, targets, null))
        return self._judge(observed, searcher, calibration, runs)

    def _plan(self, deadline: Deadline) -> tuple[Searcher, list[Design], Calibration]:
        family, calibration = self.study.family, Calibration.asked(self.n_resamples)
        designs = designs_for(self.study, self.groups, Cells(family.point_of_row, family.n_points))
        total = designs[-1].count_if_at_most(calibration.total) or calibration.total
        # A fixed seed, so that one table always gets the same search.
        shuffled = interleaved(designs[-1].draw(2, np.random.default_rng(0)), self.signs)
        each = core_seconds(_EXACT_BUDGET, self.time_limit) / total - sum(it.seconds for it in designs)
        searcher = choose(
            exact_search(family, self.solver, shuffled, deadline),
            self.search,
            self.study.frequency,
            each / len(self.signs) / len(designs),
        )
        if not searcher.is_exact:
            designs = designs_for(self.study, self.groups, searcher.cells)
            each = sum(design.seconds + len(self.signs) * searcher.seconds for design in designs)
            budget = core_seconds(_QUICK_BUDGET, self.time_limit) - _SECONDS_A_POINT * family.n_points
            calibration = Calibration.asked(
                self.n_resamples, affordable_resamples(each, budget, DEFAULT_RESAMPLES)
            )
        return searcher, designs, replace(calibration, enough=None) if self.exact_null else calibration

    def _statistics(self, searcher: Searcher, deadline: Deadline, amounts: Ints) -> Ints:
        with deadline.share(0.2) as share:
            return Difference(searcher, self.signs)(amounts, share)[:, 0]

    def _targets(self, observed: Supremum, searcher: Searcher, design: Design) -> dict[int, int]:
        """What a resample must reach, for each side. The reported set enters only under the exact search."""
        if searcher.is_exact:
            values = np.array(
                [sign * design.observed[observed.effects.sets[sign]].sum() for sign in self.signs]
            )
        else:
            values = searcher.heaviest(interleaved(design.observed[None], self.signs), None, Deadline())[:, 0]
        return {sign: int(value) - design.rounding for sign, value in zip(self.signs, values, strict=True)}

    def _judge(
        self,
        observed: Supremum,
        searcher: Searcher,
        calibration: Calibration,
        runs: list[tuple[Design, dict[int, int], Null]],
    ) -> TwoSampleTest:
        sides = {sign: max(null.pvalue(targets[sign]) for _, targets, null in runs) for sign in self.signs}
        pvalue = min(sides.values())
        design, targets, null = max(runs, key=lambda run: run[2].pvalue(max(run[1].values())))
        target = max(targets.values())
        regions: dict[str, Any] = {
            name: replace(region, pvalue=sides[region.sign])
            for name, region in (("plus", observed.plus), ("minus", observed.minus))
            if region
        }
        test = TwoSampleTest(
            **(vars(observed) | regions),
            n_requested=calibration.total,
            exact_null=self.exact_null,
            pvalue=pvalue,
            pvalue_plus=sides.get(1),
            pvalue_minus=sides.get(-1),
            verdict="difference" if pvalue <= LEVEL else "no evidence",
            search="exact" if searcher.is_exact else "quick",
            search_method=searcher.method,
            tested_statistic=(target + design.rounding) / design.unit,
            **null.fields(target, design.unit),
            resampling=design.name,
        )
        if not self.study.family.is_ordered:
            return test
        verdict, interpretation = summary.dominance(test)
        return replace(test, verdict=verdict, interpretation=interpretation)

    def with_solved_null(self, test: TwoSampleTest, deadline: Deadline) -> TwoSampleTest:
        """For plots and critical values: the same test, with as many null values as time allows."""
        if test.null_is_exact:
            return test
        searcher = ExactSearch(self.study.family, self.solver)
        design = next(
            it for it in designs_for(self.study, self.groups, searcher.cells) if it.name == test.resampling
        )
        design.adapt(partial(self._statistics, searcher, deadline))
        calibration = Calibration(min(test.n_requested, _SOLVED_RESAMPLES))
        with deadline.share(0.5, at_most=_SOLVING_SECONDS) as share:
            null = resample(
                design, Difference(searcher, self.signs), calibration, 0, self.workers, share, Stream.PILOT
            )
        solved = null.low[null.low == null.high] / design.unit
        is_whole = null.enumerated and null.is_exact
        return replace(test, null_distribution=solved, null_is_exact=True, enumerated=is_whole)
