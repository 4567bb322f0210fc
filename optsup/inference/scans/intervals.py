"""How strong a scan's region is and how sure, by cross-validating its search."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from optsup.core.arrays import Array, Floats, Ints, Mask, distinct_rows, sum_by
from optsup.core.deadline import Deadline
from optsup.core.workers import Stream, Workers
from optsup.inference.designs.base import rounded
from optsup.inference.designs.urns import Urns
from optsup.inference.intervals import CROSS_FITTING_SPREAD, Interval, Refitter, t_quantile
from optsup.inference.scans.aims import Aim
from optsup.inference.scans.frontier import forced
from optsup.inference.searches import Searcher
from optsup.inference.study import Study


class RegionEffects(Refitter):
    """For the region of `points`. Its refits keep out of `banned`, which holds the other regions' points.

    The units are rows, clusters or, for counts, single cases. The effect is the logarithm of the ratio of
    the rates inside and outside or, for numbers, the difference of the means.
    """

    banned: Mask

    def __init__(
        self, study: Study, kind: str, aim: Aim, points: Mask, workers: Workers, time_limit: float | None
    ) -> None:
        super().__init__(study, workers, time_limit)
        self._kind, self._aim, self._points = kind, aim, points

    @cached_property
    def _entries(self) -> tuple[Urns, Ints, Ints, Floats]:
        """The kinds of unit; and for each entry its kind, its point, and what one unit brings to that point:
        size, amount searched, and amount measured.
        """
        study, measure, point = self.study, self._aim.measure, self._aim.family.point_of_row
        measured = measure.observed - measure.expected if self._kind == "numbers" else measure.observed
        values = np.array([measure.size * (self._kind != "counts"), measure.amount, measured], float)
        counts = measure.amount if self._kind == "counts" else study.frequency
        if study.clusters is not None:
            kind, sizes = study.clusters, np.ones(int(study.clusters.max()) + 1, np.int64)
        else:
            ranks = [np.unique(it / np.maximum(counts, 1), return_inverse=True)[1] for it in values[::2]]
            first, kind = distinct_rows(np.column_stack([point, *ranks]))
            sizes = sum_by(kind, counts, len(first))
        first, entry = distinct_rows(np.column_stack([kind, point]))
        each = sum_by(entry, values / np.maximum(sizes, 1)[kind], len(first))
        return Urns.of(sizes, np.zeros_like(sizes)), kind[first], point[first], each

    def _on_points(self, multipliers: Array, share: float) -> Floats:
        """Size and the two amounts by point, for these units, which are a `share` of all."""
        _, kind, point, each = self._entries
        totals = sum_by(point, each * multipliers[kind], len(self._points))
        if self._kind == "counts":
            totals[0] = share * self._problem.size
        return totals

    @cached_property
    def _problem(self) -> Any:
        return self._aim.observed_problem()

    def _searcher(self, deadline: Deadline) -> Searcher:
        weights = self._problem.tangent(self._points)
        return self.kept(
            "searcher", lambda end: self.searcher(self._aim.exact.family, weights, end), deadline
        )

    def _refit(self, searcher: Searcher, multipliers: Array, share: float, deadline: Deadline) -> Mask | None:
        """At the reported region's own slope, which is where the search over slopes would mostly end."""
        problem, (size, amount, _) = self._problem, self._on_points(multipliers, share)
        slope = problem.likelihood.slope(problem.size[self._points].sum(), problem.amount[self._points].sum())
        excess = self._aim.sign * amount - slope * size
        members, _ = searcher.member(
            forced(rounded(excess / (np.abs(excess).sum() or 1)), False, self.banned), deadline
        )
        return None if deadline.expired else members

    def _effect(self, sides: Floats) -> float:
        """From (inside, outside) x (size, amount). Half a case on each side keeps a ratio finite."""
        size, amount = sides.T
        if not size.all():
            return math.nan
        inside, outside = amount / size if self._kind == "numbers" else np.log((amount + 0.5) / size)
        return float(inside - outside)

    def _cross_fit(self, deadline: Deadline) -> tuple[float, float, float, float]:
        """The effect, its standard error, its degrees of freedom, and the reported region's apparent gain."""
        if deadline.expired or not self._points.any():
            return math.nan, math.nan, 1, math.nan
        (urns, kind, point, each), searcher = self._entries, self._searcher(deadline)
        n_folds, rounds, _ = self.plan(searcher)
        rng = self.workers.rng(Stream.FOLDS)

        def refit(fold: Ints, _: Any, deadline: Deadline) -> Any:
            members = self._refit(searcher, urns.sizes - fold, 1 - 1 / n_folds, deadline)
            return None if members is None else (fold, np.array([members, ~members]))

        found = self.refits(
            refit, (it for _ in range(rounds) for it in urns.folds(n_folds, rng)), deadline, Stream.FOLDS
        )
        if len(found) < n_folds:
            return math.nan, math.nan, 1, math.nan
        passes = len(found) / n_folds
        sides = (
            np.sum([masks @ self._on_points(fold, 1 / n_folds)[::2].T for fold, masks in found], 0) / passes
        )
        if math.isnan(effect := self._effect(sides)):
            return math.nan, math.nan, 1, math.nan

        size, amount = sides.T
        residuals = each[2] - (amount / size)[:, None] * each[0]
        scale = size if self._kind == "numbers" else amount + 0.5
        variance, n_inside = 0.0 if self._kind == "numbers" else float((0.5 / scale**2).sum()), 0.0
        for fold, masks in found:
            influence = sum_by(kind, residuals * masks[:, point] / scale[:, None], len(fold))
            variance += fold @ (influence[0] - influence[1]) ** 2 / passes
            n_inside += fold[np.unique(kind[masks[0, point]])].sum() / passes
        whole = self._on_points(urns.sizes, 1)[::2].T
        refitted = self._effect(np.mean([masks @ whole for _, masks in found], axis=0))
        gain = self._aim.sign * (self._effect(np.array([self._points, ~self._points]) @ whole) - refitted)
        is_counted = self._kind != "numbers" and self.study.clusters is None
        freedom = math.inf if is_counted else max(n_inside - 1, 1)
        return effect, CROSS_FITTING_SPREAD * math.sqrt(variance), freedom, max(gain, 0)

    def cross_fit(self, deadline: Deadline | None = None) -> tuple[float, float, float, float]:
        return self.kept("cross-fit", self._cross_fit, deadline)

    def shown(self, effect: float) -> float:
        return effect if self._kind == "numbers" else float(np.exp(effect))

    def interval(self, confidence_level: float, pvalue: float | None) -> Interval:
        effect, error, freedom, gain = self.cross_fit()
        margin = t_quantile(confidence_level, freedom) * error
        ends = [-math.inf, math.inf]
        if not math.isnan(effect):
            ends = [
                effect - margin - gain * (self._aim.sign < 0),
                effect + margin + gain * (self._aim.sign > 0),
            ]
        # The refits keep the direction that all rows chose, which flatters a region that may be chance.
        if pvalue is not None and pvalue > 1 - confidence_level + 1e-12:
            ends = [min(ends[0], 0), max(ends[1], 0)]
        return Interval(self.shown(ends[0]), self.shown(ends[1]), confidence_level)

    def edges(self, deadline: Deadline | None = None) -> Floats:
        def work(deadline: Deadline) -> Floats:
            if not self._points.any():
                return np.zeros(len(self.study.kept))
            if deadline.expired:
                return self.stability([], self._aim.family.point_of_row)
            searcher, urns = self._searcher(deadline), self._entries[0]

            def refit(_: int, rng: np.random.Generator, deadline: Deadline) -> Mask | None:
                return self._refit(searcher, urns.draw(urns.totals() // 2, 1, rng)[0], 0.5, deadline)

            masks = self.refits(refit, range(self.plan(searcher)[2]), deadline, Stream.STABILITY)
            return self.stability(masks, self._aim.family.point_of_row)

        return self.kept("edges", work, deadline)
