"""Pairs put back into the user's names, units and rows."""

from dataclasses import replace

import numpy as np

from optsup.core.arrays import Floats, Mask
from optsup.core.deadline import Deadline
from optsup.core.errors import InputError
from optsup.core.literals import Literal, format_dnf
from optsup.regression.fitting import lp_error
from optsup.regression.formulas import Formula
from optsup.regression.methods import Run
from optsup.regression.posing import Vocabulary
from optsup.regression.problem import Pair
from optsup.regression.results import Anchor, ConditionalFit, Predictions
from optsup.regression.wording import error_name, format_rule, ordinary

STOPPED = "The time limit ended the search early; this is the best found until then."
_BORROWED = "The covered rows are few for this many coefficients, so similar rows helped to fit the rule."
_BENT = "The hinges max(0, ...) are shrunk towards zero."
_STEADIED = "Uncovered rows helped to fit the rule, at a tenth of the weight."


def _verdict(run: Run, is_global: bool, global_error: float) -> str:
    if run.is_trivial:
        if global_error == 0:
            return "No condition is needed: the global fit is exact."
        if len(run.problem.cover.bits) == 1:
            return "No condition can be made from these columns, so this is the global fit."
        return "No condition was sought: the coverage takes in every row, so this is the global fit."
    if run.is_real is None:
        return "Not validated: the time limit came first, so a condition may be due to chance."
    if run.is_real:
        return "A condition was found that beats the global fit by more than chance."
    if is_global:
        return "No condition beats the global fit by more than chance, so this is the global fit."
    return "No condition beats the global fit by more than chance; this one may be due to luck."


class Reporter:
    """Describes the pairs of a finished run."""

    def __init__(self, run: Run, vocabulary: Vocabulary) -> None:
        self.vocabulary, self._problem, self._method = vocabulary, run.problem, run.method.name
        self._unit, stopped = float(vocabulary.units.scales[-1]), run.deadline.expired
        self._global_error = self.reweighted(run.global_pair, run.deadline).error
        self._guaranteed = run.guaranteed and not stopped
        self._notes = (*run.notes, STOPPED) if stopped else tuple(run.notes)
        self._is_real = run.is_real
        self._verdicts: tuple[str, str] | None = (
            _verdict(run, False, self._global_error),
            _verdict(run, True, self._global_error),
        )

    def reweighted(self, pair: Pair, deadline: Deadline) -> Pair:
        """The pair's rule and error under the user's exact weights, which the search saw only rounded."""
        if self.vocabulary.weighted is None:
            return pair
        problem, (table, covered, weights) = self._problem, self._rows(pair)
        if weights is not None and not pair.borrows and pair.bends is None:
            rows = covered & (weights > 0)
            pair = replace(
                pair, rule=problem.exact_fit(table[rows], problem.support(pair.rule), deadline, weights[rows])
            )
        return self._measured(pair)

    def _rows(self, pair: Pair) -> tuple[Floats, Mask, Floats | None]:
        """The user's rows in their order, which of them are covered, and their weights."""
        problem, weighted = self._problem, self.vocabulary.weighted
        if weighted is not None:
            return weighted.table, problem.holds(pair, weighted.truth), weighted.weights
        back = np.argsort(self.vocabulary.order)
        return problem.table[back], problem.cover.rows(pair.terms)[back], None

    def _measured(self, pair: Pair) -> Pair:
        table, rows, weights = self._rows(pair)
        if weights is not None:
            rows = rows & (weights > 0)
            weights = weights[rows]
        error = lp_error(self._problem.errors(pair, table[rows]), self._problem.p, weights)
        return replace(pair, size=int(rows.sum()), error=float(error))

    def formula(self, pair: Pair) -> Formula:
        return self.vocabulary.formula(self._problem, pair)

    def require_limit(self, pair: Pair, where: str = "") -> None:
        problem = self._problem
        if problem.max_error is not None and not problem.meets_limit(pair):
            share, limit = problem.cover.needed / len(problem.table), problem.max_error * self._unit
            raise InputError(
                f"No condition was found{where} that covers {share:.1%} of the rows with "
                f"{error_name(problem.p)} at most {ordinary(limit, 6)}; "
                f"the best has {ordinary(pair.error * self._unit)}. Raise max_error or lower the coverage."
            )

    def describe(self, pair: Pair, is_anchored: bool = False) -> ConditionalFit:
        vocabulary, problem, unit = self.vocabulary, self._problem, self._unit
        terms = tuple(
            tuple(vocabulary.literals[i] for i in row if i >= 0) for row in problem.spelling[pair.terms]
        )
        (table, covered, weights), offset = self._rows(pair), vocabulary.units.offsets[-1]
        rows = Predictions(
            table[:, -1] * unit + offset, problem.predictions(pair, table) * unit + offset, covered, weights
        )
        formula, spread = self.formula(pair), float(np.ptp(rows.observed[covered]))
        anchor, is_global = None, terms == ((),)
        if is_anchored and not is_global:
            alone = self._measured(replace(pair, terms=pair.terms[:1]))
            anchor = Anchor(format_dnf(terms[:1]), alone.size, alone.error * unit)
        # Validation speaks of the best condition, and so not of a class that had to hold a query.
        is_judged = not is_anchored or (is_global and self._is_real is False)
        return ConditionalFit(
            target=vocabulary.target,
            condition=format_dnf(terms),
            rule=format_rule(formula.named, formula.intercept, spread),
            terms=tuple(tuple(map(str, term)) for term in terms),
            coefficients=formula.named,
            intercept=formula.intercept,
            p=problem.p,
            error=pair.error * unit,
            global_error=self._global_error * unit,
            coverage=float(np.average(covered, weights=weights)),
            n_covered=pair.size,
            n_rows=len(table) if weights is None else int(np.count_nonzero(weights)),
            method=self._method,
            guaranteed=self._guaranteed,
            notes=(*self._explanations(pair, formula, terms, spread), *self._notes),
            anchor=anchor,
            rows=rows,
            verdict=self._verdicts and (self._verdicts[is_global] if is_judged else ""),
            validated=self._is_real if is_judged else None,
            literals=terms,
        )

    def _explanations(
        self, pair: Pair, formula: Formula, terms: tuple[tuple[Literal, ...], ...], spread: float
    ) -> list[str]:
        vocabulary, notes = self.vocabulary, []
        predictors, baseline = list(formula.coefficients), vocabulary.baseline
        if baseline and any(item.column == vocabulary.baseline_name for term in terms for item in term):
            rule = format_rule(baseline.named, baseline.intercept, spread)
            notes.append(f"The global fit gives {vocabulary.baseline_name} = {rule}")
            predictors += baseline.coefficients
        if pair.bends is not None:
            notes.append(f"{_BENT} {_STEADIED}" if pair.borrows else _BENT)
        elif pair.borrows:
            notes.append(_BORROWED)
        if any(each.literal for each in predictors):
            notes.append("A statement in [brackets] counts 1 where it holds, and else 0.")
        if any(each.in_days for each in predictors):
            notes.append("days(...) is a duration in days, or the days since 1970-01-01.")
        if fills := dict.fromkeys(
            f"{replace(each, knot=None)} = {ordinary(each.fill, 6, '')}"
            for each in predictors
            if each.column in vocabulary.gapped and not each.literal
        ):
            notes.append(f"In the rule, a gap counts as the training median: {', '.join(fills)}.")
        return notes
