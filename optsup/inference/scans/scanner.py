"""One scan: families, an outcome's design, the likelihood ratio as the score, and a calibration."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from optsup.core.arrays import Mask
from optsup.core.deadline import Deadline
from optsup.core.errors import SolverError
from optsup.inference.calibration import Calibration, Null
from optsup.inference.designs.base import Design
from optsup.inference.resampling import resample
from optsup.inference.scans.aims import Aim
from optsup.inference.scans.finding import Candidate, Finder
from optsup.inference.scans.intervals import RegionEffects
from optsup.inference.scans.likelihoods import TOLERANCE
from optsup.inference.scans.planning import Plan
from optsup.inference.scans.results import Scan, ScanRegion
from optsup.inference.searches import ExactSearch, affordable_resamples
from optsup.inference.wording import LEVEL

# Seconds of one core that may go into more than 999 resamples.
_SPARE_BUDGET = 1.0
_MOST_LISTED = 10


@dataclass(frozen=True, eq=False)
class Scanner:
    plan: Plan

    def run(self, deadline: Deadline) -> Scan:
        aims, design = self.plan.aims_and_design(deadline)
        rungs = sum(len(aim.ladder.steps) * aim.ladder.searcher.seconds for aim in aims)
        default = affordable_resamples(design.seconds + rungs + 2e-5 * len(aims), _SPARE_BUDGET, 9999)
        calibration = Calibration.asked(self.plan.n_resamples, default)
        has_ladders = aims[0].ladder.steps and not self.plan.is_tested_exactly(aims[0])
        ladders = self.plan.ladder_score(aims, design, deadline) if has_ladders else None

        regions = Finder(self.plan, aims, ladders, design.observed).regions(deadline)
        found = [next(regions)]
        target, null = self._target(found[0]), None
        if calibration.total:
            score = ladders or self.plan.ratio_score(aims, design, target, deadline)
            with deadline.share(0.85) as share:
                null = resample(design, score, calibration, target, self.plan.workers, share)
        while len(found) < (self.plan.n_regions or _MOST_LISTED) and self._goes_on(null, found[-1].tested):
            following = None if deadline.expired else next(regions, None)
            if following is None or not self._goes_on(null, following.tested):
                break
            found.append(following._replace(tested=min(following.tested, found[-1].tested)))
        return self._result(found, aims, design, calibration, null)

    @staticmethod
    def _target(found: Candidate) -> float:
        return found.tested - TOLERANCE * abs(found.tested)

    def _goes_on(self, null: Null | None, tested: float) -> bool:
        return self.plan.n_regions is not None or (null is not None and null.pvalue(tested) <= LEVEL)

    def _region(self, found: Candidate, null: Null | None, others: Mask) -> ScanRegion:
        study, (aim, frontier, _) = self.plan.study, found
        rows, measure = found.rows, aim.measure
        observed, expected, n_rows = (
            np.array([it[rows].sum(), it[~rows].sum()], float)
            for it in (measure.observed, measure.expected, study.frequency)
        )
        with np.errstate(divide="ignore", invalid="ignore"):
            ratio = observed[0] / expected[0] / (observed[1] / expected[1])
            means = observed[0] / n_rows[0], expected[0] / n_rows[0]
        is_number = self.plan.outcome.kind == "numbers"
        if rows.any() and not aim.family.is_member(frontier.members):
            raise SolverError("A region of the scan failed its check. Try another solver.")
        shape = aim.family.describe(frontier.members)
        effects = RegionEffects(
            study, self.plan.outcome.kind, aim, frontier.members, self.plan.workers, self.plan.time_limit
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
        found: list[Candidate],
        aims: list[Aim],
        design: Design,
        calibration: Calibration,
        null: Null | None,
    ) -> Scan:
        used = np.any([it.rows for it in found], axis=0)
        regions = tuple(self._region(it, null, used) for it in found)
        null, target = Null(np.empty(0), np.empty(0)) if null is None else null, self._target(found[0])
        quick = [aim.ladder.searcher for aim in aims if not aim.ladder.searcher.is_exact]
        measure = found[0].aim.measure
        by_row = {
            "frequency": self.plan.study.frequency,
            "observed": measure.observed,
            "expected": measure.expected,
        }
        return Scan(
            statistic=regions[0].statistic,
            pvalue=regions[0].pvalue,
            regions=regions,
            optimal=regions[0].optimal,
            families=tuple(family.name for family in self.plan.families),
            kind=self.plan.outcome.kind,
            alternative=self.plan.alternative,
            max_share=self.plan.max_share,
            search="quick" if quick else "exact",
            search_method="; ".join(dict.fromkeys(it.method for it in quick)) or ExactSearch.method,
            tested_statistic=found[0].tested,
            n_requested=calibration.total,
            **null.fields(target),
            resampling=design.name,
            family=self.plan.study.given,
            by_row=pd.DataFrame({name: self.plan.study.on_given_rows(it) for name, it in by_row.items()}),
            study=self.plan.study,
            outcome=self.plan.outcome,
        )
