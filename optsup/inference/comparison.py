"""One table of p-values for the same statistic: by permutation, and by each bound."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from optsup.capacity.counting import Count, Counter, Kind
from optsup.capacity.vc import VCDimension, find_vc
from optsup.core.arrays import Ints, sum_by
from optsup.core.deadline import DEFAULT_TIME_LIMIT, Deadline, OutOfBudget, run_within
from optsup.core.errors import InputError, Interrupted, TooLargeError, require_choice, require_count
from optsup.core.magnitudes import from_log, log_sauer
from optsup.core.words import counted
from optsup.core.workers import Stream
from optsup.families.base import Family
from optsup.families.maximum import solve_all
from optsup.inference import bounds
from optsup.inference.calibration import Calibration, critical_value
from optsup.inference.designs.shuffles import RandomSigns
from optsup.inference.resampling import resample
from optsup.inference.results import TwoSampleTest
from optsup.inference.scores import Difference
from optsup.inference.searches import exact_search
from optsup.inference.tail import DEFAULT_EFFORT, NoTail, tail_probability
from optsup.inference.tester import Tester
from optsup.inference.two_sample import two_sample_test
from optsup.inference.wording import LEVEL

DEFAULT_METHODS = ("permutation", "tail", "vc", "rademacher", "union", "hypergeometric")
METHODS = (*DEFAULT_METHODS, "sauer", "massart", "dependent", "by_part", "normal_fit")
_BY_RESAMPLING = ("permutation", "normal_fit")
_SIGN_DRAWS, _FEWEST_SIGN_DRAWS = 256, 8
# In seconds: the most for one input of the bounds; for the count by rows; for `tail` when it is named.
_MOST_SECONDS, _BY_ROWS_EFFORT, _NAMED_TAIL_EFFORT = 15.0, 5.0, 100.0
_IF_GIVEN = "proven if your number is"


@dataclass(frozen=True)
class _Row:
    """The p-value and the ends of its interval, as logarithms."""

    kind: str
    note: str = ""
    logs: Sequence[float] = (math.nan,) * 3
    critical_value: float = math.nan


def _not_applicable(reason: str) -> _Row:
    return _Row("not applicable", reason)


@dataclass(eq=False)
class Comparison:
    """Each method is a method here. What several need is found once, within its own share of the time."""

    test: TwoSampleTest
    deadline: Deadline
    given_count: Count | float | None = None
    given_vc: VCDimension | int | None = None
    dependence: int | None = None

    @property
    def tester(self) -> Tester:
        return self.test.tester  # type: ignore[no-any-return]

    @property
    def family(self) -> Family:
        return self.tester.study.family

    def table(self, methods: Sequence[str] | None) -> pd.DataFrame:
        self._is_named, methods, rows = methods is not None, checked_methods(methods), {}
        # Simulations come last, since they can use whatever time is left.
        for method in sorted(methods, key=lambda method: method in ("tail", *_BY_RESAMPLING)):
            started = time.perf_counter()
            try:
                row = self._obstacle(method) or getattr(self, f"_{method}")()
            except (OutOfBudget, TooLargeError, NoTail) as reason:
                row = _Row("out of reach", str(reason) or "time ran out")
            logs = np.minimum(row.logs, 0)
            # The smallest float is still an upper bound, as 0 would not be.
            pvalue, low, high = np.maximum(np.exp(logs), 5e-324)
            rows[method] = {
                "pvalue": (method == "permutation" and self.test.pvalue) or pvalue,
                "low": low if logs[1] > -np.inf or np.isnan(low) else 0.0,
                "high": high,
                "critical_value": row.critical_value,
                "kind": row.kind,
                "seconds": time.perf_counter() - started,
                "log10_pvalue": logs[0] / math.log(10),
                "note": row.note,
            }
        table = pd.DataFrame.from_dict(rows, orient="index").loc[list(methods)].rename_axis("method")
        table.attrs["statistic"] = self.test.statistic
        return table

    def _obstacle(self, method: str) -> _Row | None:
        study = self.tester.study
        if method in _BY_RESAMPLING:
            return None if self.test.n_requested else _not_applicable("no resamples were asked for")
        if self.tester.groups.survey is not None:
            return _not_applicable("it does not hold with survey weights")
        if study.n_strata > 1:
            return _not_applicable("it assumes labels that are shuffled across strata")
        if study.clusters is not None or study.sampling_strata is not None:
            return _not_applicable("it assumes rows that were sampled one by one")
        return None

    @cached_property
    def solved(self) -> TwoSampleTest:
        return self.tester.with_solved_null(self.test, self.deadline)

    @cached_property
    def _counter(self) -> Counter:
        return Counter(self.tester.workers, relative_error=0.05)

    @cached_property
    def _count(self) -> Count:
        if isinstance(self.given_count, Count):
            return self.given_count
        size, method, n_points = self.given_count, "given", self.family.n_points
        if size is None:
            with suppress(TooLargeError), self.deadline.share(0.25, at_most=_MOST_SECONDS) as share:
                return self._counter.count(self.family, share)
            size, method = from_log(log_sauer(n_points, self._h) + 1e-12), "sauer"
        return Count(size, False, Kind.UPPER_BOUND, (1, size), method, n_points)

    @cached_property
    def _h(self) -> int:
        found = self.given_vc
        if found is None:
            with self.deadline.share(0.1, at_most=5) as share:
                found = find_vc(self.family, "auto", share)
        return min(found.upper if isinstance(found, VCDimension) else found, self.family.n_points)

    @cached_property
    def _multiplicity(self) -> Ints:
        return sum_by(self.family.point_of_row, self.tester.groups.frequency, self.family.n_points)

    def _row(self, bound: Callable[..., float], inputs: Sequence[Any], kind: str, note: str) -> _Row:
        """`bound(e, n1, n2, input)` at the best input, and at the ends of its interval if it has one."""
        n1, n2 = self.test.sizes
        logs = [bound(self.test.statistic, n1, n2, each) for each in inputs]
        critical = bounds.critical_value(lambda e: bound(e, n1, n2, inputs[0]), LEVEL)
        return _Row(kind, note, logs * (3 // len(logs)), critical)

    def _counted_row(self, bound: Callable[..., float], kind: str | None = None) -> _Row:
        count = self._count
        if "lower" in count.kind:
            return _not_applicable("the count leaves out large generators")
        if count.confidence_level is None:
            kind = kind or (_IF_GIVEN if count.method == "given" else "proven")
            return self._row(bound, [count.value], kind, f"size of the family: {count.kind}")
        return self._row(
            bound, [count.value, *count.interval], kind or "estimated", f"size of the family: {count.kind}"
        )

    def _permutation(self) -> _Row:
        from scipy.special import betaincinv

        test = self.test
        assert test.pvalue is not None
        ends, note = [test.pvalue] * 2, f"all {test.n_resamples:,} labellings"
        if not test.enumerated:
            reached, ran = test.n_reached, test.n_resamples
            ends[0] = betaincinv(reached, ran - reached + 1, 0.025) if reached else 0
            ends[1] = betaincinv(reached + 1, ran - reached, 0.975) if reached < ran else 1
            note = f"{counted(ran, 'resample')} by {test.resampling}"
        with np.errstate(divide="ignore"):
            logs = np.log([test.pvalue, *ends]).tolist()
        critical = critical_value(self.solved.null_distribution, self.solved.enumerated, LEVEL)
        note += ", under the quick search" * (test.search == "quick")
        return _Row("proven" if test.enumerated else "Monte Carlo", note, logs, critical)

    def _tail(self) -> _Row:
        test, effort = self.test, _NAMED_TAIL_EFFORT if self._is_named else DEFAULT_EFFORT
        arguments = self._multiplicity, test.sizes, test.statistic, test.alternative, self.tester.workers
        with self.deadline.share(0.7) as share:
            logs, note = tail_probability(self.family, *arguments, share, effort)
        return _Row("estimated", note + "; for the best set found" * (not test.optimal), logs)

    def _normal_fit(self) -> _Row:
        from scipy.special import log_ndtr

        null = self.solved.null_distribution
        if len(null) < 2 or not null.std():
            return _not_applicable("the resamples do not vary")
        fit = NormalDist(null.mean(), null.std(ddof=1))
        logs = [float(log_ndtr(-fit.zscore(self.test.tested_statistic))), math.nan, math.nan]
        return _Row("extrapolation", "a normal tail is too thin far out", logs, fit.inv_cdf(1 - LEVEL))

    def _by_dimension(self, bound: Callable[..., float], note: str = "") -> _Row:
        is_given = not isinstance(self.given_vc, VCDimension | None)
        return self._row(bound, [self._h], _IF_GIVEN if is_given else "proven", f"h <= {self._h}{note}")

    def _vc(self) -> _Row:
        is_unequal = self.test.sizes[0] != self.test.sizes[1]
        return self._by_dimension(
            bounds.log_vc_bound, "; Sauer's sum, as the groups are unequal" * is_unequal
        )

    def _sauer(self) -> _Row:
        return self._by_dimension(bounds.log_sauer_bound)

    def _rademacher(self) -> _Row:
        signs, draws = RandomSigns(self._multiplicity), np.empty(0)
        with self.deadline.share(0.25, at_most=_MOST_SECONDS) as share:
            exact = exact_search(
                self.family, self.tester.solver, signs.draw(2, np.random.default_rng(0)), share
            )
            if exact.seconds * _FEWEST_SIGN_DRAWS < _MOST_SECONDS:
                score, calibration = Difference(exact, (1,)), Calibration(_SIGN_DRAWS)
                null = resample(signs, score, calibration, 0, self.tester.workers, share, Stream.SIGNS)
                draws = null.high / signs.unit
        if len(draws) < _FEWEST_SIGN_DRAWS:
            return replace(self._massart(), note="by Massart's lemma, as simulation was too slow")
        mean, margin = draws.mean(), 2 * draws.std(ddof=1) / math.sqrt(len(draws))
        note = f"R = {mean:.3g} from {len(draws)} draws"
        return self._row(bounds.log_rademacher_bound, [mean, mean - margin, mean + margin], "estimated", note)

    def _massart(self) -> _Row:
        return self._counted_row(
            lambda e, n1, n2, size: bounds.log_rademacher_bound(e, n1, n2, bounds.massart(n1 + n2, size))
        )

    def _union(self) -> _Row:
        return self._counted_row(bounds.log_union_bound)

    def _dependent(self) -> _Row:
        if self.dependence is None:
            return _not_applicable("give dependence, the distance r at which rows are independent")
        return self._counted_row(partial(bounds.log_dependent_bound, r=self.dependence), "conjecture")

    def _hypergeometric(self) -> _Row:
        bound = partial(bounds.log_hypergeometric_bound, alternative=self.test.alternative)
        if self._count.exact:
            with suppress(OutOfBudget), self.deadline.share(0.25) as share:
                by_rows = self.family.capacity.count_by_rows(self._multiplicity, _BY_ROWS_EFFORT, share)
                return self._row(bound, [by_rows], "proven", "summed over the sets by rows covered")
        return self._counted_row(bound)

    def _by_part(self) -> _Row:
        """Each part of a union is tested by its own statistic, at an equal share of the level."""
        family, options = self.family, self.tester
        if not family.parts:
            return _not_applicable("the family is no union")
        with self.deadline.share(0.25, at_most=_MOST_SECONDS) as share:
            counts = self._counter.count_parts(family, share)
        bound = partial(bounds.log_hypergeometric_bound, alternative=options.alternative)
        logs, (weights, unit) = [], options.groups.point_weights(family.point_of_row, family.n_points)
        with self.deadline.share(0.5) as half:
            for left, view, count in zip(range(len(counts), 0, -1), family.parts, counts, strict=True):
                with half.share(1 / left) as share:
                    sides = {str(sign): sign * view.push(weights) for sign in options.signs}
                    found = solve_all(view.family, sides, float(unit), options.solver, share)
                seen = max(it.value for it in found)
                logs.append([bound(seen, *self.test.sizes, size) for size in (count.value, *count.interval)])
        kind = "proven" if all(count.confidence_level is None for count in counts) else "estimated"
        best = np.min(logs, axis=0) + math.log(len(counts))
        return _Row(
            kind, f"a test of its own; part {np.argmin(logs, axis=0)[0] + 1} is the strongest", best.tolist()
        )


def checked_methods(methods: Sequence[str] | None) -> list[str]:
    methods = DEFAULT_METHODS if methods is None else (methods,) if isinstance(methods, str) else methods
    for method in methods or [""]:
        require_choice("methods", method, METHODS)
    return list(dict.fromkeys(methods))


def needs_resamples(methods: Sequence[str] | None) -> bool:
    return any(method in _BY_RESAMPLING for method in checked_methods(methods))


def compare_bounds(
    family: Family,
    groups: Any,
    *,
    methods: Sequence[str] | None = None,
    count: Count | float | None = None,
    vc: VCDimension | int | None = None,
    dependence: int | None = None,
    time_limit: float | None = DEFAULT_TIME_LIMIT,
    **options: Any,
) -> pd.DataFrame:
    """The p-value and 5% critical value of one statistic, by permutation and by each bound.

    The test runs first, as `two_sample_test` would run it. The bounds use the time that is left, and one
    that is out of reach says so in its row.

    Parameters
    ----------
    family, groups
        As in `two_sample_test`.
    methods : sequence of str, optional
        By default "permutation", "tail", "vc", "rademacher", "union" and "hypergeometric". On request
        "sauer", "massart", "dependent" (a conjecture), "by_part" (for unions) and "normal_fit" (an
        extrapolation). "tail" estimates the permutation p-value itself, far below 1 / resamples.
    count, vc : optional
        Results of `count` and `vc_dimension`, or upper bounds of your own. Found here if not given.
    dependence : int, optional
        For "dependent": the distance r at which rows are independent.
    time_limit : float or None
        Seconds for the whole call.
    **options
        Those of `two_sample_test`.

    Returns
    -------
    pandas.DataFrame
        A row for each method: `pvalue`; `low` and `high`, its uncertainty; `critical_value`, which cannot be
        reached if above 1; `kind`; `seconds`; `log10_pvalue`, for values below the range of floats; `note`.

    Raises
    ------
    InputError
        As `two_sample_test` does, and for an unknown method.

    References
    ----------
    G. Schollmeyer, Estimating the size of meet-distributive concept lattices (talk).

    Examples
    --------
    >>> import optsup
    >>> table = optsup.compare_bounds(optsup.Orthants(range(60)), [0] * 30 + [1] * 30, rng=0)
    >>> f"{table.pvalue['permutation']:.0e}, {table.pvalue['hypergeometric']:.1e}"
    '1e-04, 1.7e-17'
    """
    for name, value, least in (("vc", vc, 0), ("dependence", dependence, 1)):
        if value is not None and not isinstance(value, VCDimension):
            require_count(name, value, least)
    if count is not None and not isinstance(count, Count) and not count >= 1:
        raise InputError(
            f"count must be the result of optsup.count, or a number of at least 1; got {count!r}."
        )
    if not needs_resamples(methods):
        options["n_resamples"] = 0
    whole = Deadline(time_limit)

    def table(test: TwoSampleTest, deadline: Deadline) -> pd.DataFrame:
        return Comparison(test, deadline, count, vc, dependence).table(methods)

    try:
        test = two_sample_test(family, groups, time_limit=time_limit, **options)
    except Interrupted as interruption:
        raise Interrupted(run_within(0, partial(table, interruption.result))) from None
    return run_within(whole.remaining, partial(table, test))
