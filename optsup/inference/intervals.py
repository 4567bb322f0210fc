"""How large a difference is and how sure, allowing for the search that found it.

A set that was chosen for its difference overstates it. So the search is repeated without one fold of the
sampled units at a time, and each set is measured on the fold that it did not see.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np

from optsup.core.arrays import Array, Floats, Ints, Mask
from optsup.core.deadline import Deadline, run_within
from optsup.core.workers import Stream, Workers
from optsup.inference.calibration import require_level
from optsup.inference.designs.base import Cells, rounded
from optsup.inference.designs.units import Units
from optsup.inference.groups import Groups
from optsup.inference.searches import Searcher, choose, exact_search
from optsup.inference.study import Study

T = TypeVar("T")
# Each fold's rows help to choose the others' sets, which can double the variance of their mean.
CROSS_FITTING_SPREAD = math.sqrt(2)
# Modelled seconds that the refits for one set may take, and what each adds for a point to its search.
_REFIT_SECONDS, _SECONDS_A_POINT = 1.5, 3e-7
_FOLDS, _FEW_FOLDS, _MOST_ROUNDS = 10, 5, 3
_MOST_REFITS, _FEWEST_REFITS = 100, 20


@dataclass(frozen=True)
class Interval:
    """A confidence interval, which unpacks as `low, high`.

    Attributes
    ----------
    low, high : float
        The ends.
    confidence_level : float
        The share of repeated studies in which such an interval holds the true value, at least.

    Examples
    --------
    >>> import optsup
    >>> low, high = optsup.Interval(0.1, 0.3, 0.95)
    >>> high
    0.3
    """

    low: float
    high: float
    confidence_level: float

    def __iter__(self) -> Iterator[float]:
        return iter((self.low, self.high))


def t_quantile(confidence_level: float, freedom: float) -> float:
    from scipy.special import stdtrit

    require_level("confidence_level", confidence_level)
    return float(stdtrit(freedom, (1 + confidence_level) / 2))


class Refitter:
    """Repeats a search on parts of the data. That waits until it is asked for, and is then kept."""

    def __init__(self, study: Study, workers: Workers, time_limit: float | None) -> None:
        self.study, self.workers, self._time_limit = study, workers.locally(), time_limit
        self._kept: dict[Any, Any] = {}

    def kept(self, key: Any, work: Callable[[Deadline], T], deadline: Deadline | None = None) -> T:
        if key not in self._kept:
            self._kept[key] = run_within(self._time_limit, work) if deadline is None else work(deadline)
        return self._kept[key]  # type: ignore[no-any-return]

    def plan(self, searcher: Searcher) -> tuple[int, int, int]:
        """As many as are affordable: folds, rounds of them, and refits for the edges."""
        each = searcher.seconds * (3 if searcher.is_exact else 10)
        refits = int(_REFIT_SECONDS / (each + _SECONDS_A_POINT * searcher.cells.of_row.size))
        folds = _FOLDS if refits >= _FOLDS else _FEW_FOLDS
        return (
            folds,
            min(max(refits // folds, 1), _MOST_ROUNDS),
            min(max(refits, _FEWEST_REFITS), _MOST_REFITS),
        )

    def searcher(self, family: Any, weights: Ints, deadline: Deadline) -> Searcher:
        exact = exact_search(family, "auto", weights[None], deadline)
        return choose(exact, "auto", self.study.frequency, _REFIT_SECONDS / _FOLDS / 3)

    def refits(self, task: Any, items: Any, deadline: Deadline, stream: int) -> list[Any]:
        """The results that were complete in time."""
        return [it for it in self.workers.map(task, items, deadline, stream) if it is not None]

    def stability(self, masks: list[Mask], point_of_row: Ints) -> Floats:
        """Each of the user's rows' share of `masks`; 0 for a row of frequency 0."""
        shares = np.mean(masks, axis=0)[point_of_row] if masks else np.full(len(point_of_row), np.nan)
        return self.study.on_given_rows(shares)


class Effects(Refitter):
    """For the two sides of one comparison of two groups. `sets` has each sign's reported set of points."""

    sets: dict[int, Mask]

    def __init__(self, study: Study, groups: Groups, workers: Workers, time_limit: float | None) -> None:
        super().__init__(study, workers, time_limit)
        self._groups, self.sets = groups, {}

    @cached_property
    def _units(self) -> Units:
        family = self.study.family
        return Units(self.study, self._groups, Cells(family.point_of_row, family.n_points))

    def _differences(self, multipliers: Array) -> tuple[Floats, float]:
        rates, evidence = self._units.rates(multipliers)
        return self._units.differences(multipliers, rates), float(evidence[0])

    @cached_property
    def _observed(self) -> Floats:
        return self._differences(self._units.urns.sizes)[0]

    def _searcher(self, sign: int, deadline: Deadline) -> Searcher:
        weights = rounded(sign * self._observed)
        return self.kept(("searcher", sign), partial(self.searcher, self.study.family, weights), deadline)

    def _refit(self, searcher: Searcher, sign: int, multipliers: Array, deadline: Deadline) -> Mask | None:
        members, _ = searcher.member(rounded(sign * self._differences(multipliers)[0]), deadline)
        return None if deadline.expired else members

    def _cross_fit(self, sign: int, deadline: Deadline) -> tuple[float, float, float]:
        """The estimate, its standard error, and how much better the reported set looks than the refitted."""
        if deadline.expired:
            return math.nan, math.nan, math.nan
        units, searcher = self._units, self._searcher(sign, deadline)
        n_folds, rounds, _ = self.plan(searcher)
        # A fold can be measured only if it holds both groups.
        n_units = min(
            units.urns.sizes[np.unique(units.kind[own])].sum() for own in (units.is_first, ~units.is_first)
        )
        n_folds, rng = int(min(n_folds, max(n_units, 2))), self.workers.rng(Stream.FOLDS)

        def measure(fold: Ints, _: Any, deadline: Deadline) -> Any:
            members = self._refit(searcher, sign, units.urns.sizes - fold, deadline)
            return None if members is None else (members, *self._differences(fold))

        folds = (fold for _ in range(rounds) for fold in units.folds(n_folds, rng))
        found = self.refits(measure, folds, deadline, Stream.FOLDS)
        evidence = [it[2] for it in found]
        if len(found) < n_folds or not sum(evidence):
            return math.nan, math.nan, math.nan
        estimate = sign * np.average(
            [unseen[members].sum() for members, unseen, _ in found], weights=evidence
        )
        refitted = np.mean([self._observed[members].sum() for members, _, _ in found])
        gain = sign * (self._observed[self.sets[sign]].sum() - refitted)
        held_out = np.any([members & (unseen != 0) for members, unseen, _ in found[:n_folds]], axis=0)
        # The added term keeps a pure set, whose rows do not vary, from looking certain.
        error = max(units.standard_error(points) for points in (self.sets[sign], held_out))
        error = math.hypot(error, *(1 / size for size in self._groups.effective_sizes))
        return float(estimate), error * CROSS_FITTING_SPREAD, max(float(gain), 0)

    def cross_fit(self, sign: int, deadline: Deadline | None = None) -> tuple[float, float, float]:
        return self.kept(("cross-fit", sign), partial(self._cross_fit, sign), deadline)

    def of_set(self, sign: int, confidence_level: float) -> Interval:
        require_level("confidence_level", confidence_level)
        estimate, error, gain = self.cross_fit(sign)
        if math.isnan(estimate):
            return Interval(-1.0, 1.0, confidence_level)
        margin = t_quantile(confidence_level, self._units.freedom) * error
        return Interval(max(estimate - margin, -1.0), min(estimate + margin + gain, 1.0), confidence_level)

    @cached_property
    def _largest_error(self) -> float:
        """Of the difference on any one set: that of half the rows, inflated as the design demands."""
        sizes, inflation = np.array(self._groups.effective_sizes), 1.0
        if self.study.clusters is not None:
            for points in self.sets.values():
                shares = np.array(self._groups.shares(points[self.study.family.point_of_row]))
                if independent := math.sqrt((shares * (1 - shares) / sizes).sum()):
                    inflation = max(inflation, self._units.standard_error(points) / independent)
        return inflation * math.sqrt((0.25 / sizes).sum())

    def upper_limit(self, bound: float, confidence_level: float) -> float:
        """The populations' best set is one fixed set, and in the sample it showed no more than `bound`."""
        freedom = (
            self._units.freedom if self.study.clusters is not None else sum(self._groups.effective_sizes)
        )
        return min(bound + t_quantile(confidence_level, freedom) * self._largest_error, 1.0)

    def edges(self, sign: int, deadline: Deadline | None = None) -> Floats:
        def work(deadline: Deadline) -> Floats:
            if deadline.expired:
                return self.stability([], self.study.family.point_of_row)
            searcher = self._searcher(sign, deadline)

            def refit(_: int, rng: np.random.Generator, deadline: Deadline) -> Mask | None:
                return self._refit(searcher, sign, self._units.halves(1, rng)[0], deadline)

            masks = self.refits(refit, range(self.plan(searcher)[2]), deadline, Stream.STABILITY)
            return self.stability(masks, self.study.family.point_of_row)

        return self.kept(("edges", sign), work, deadline)
