"""From checked rows and options to a problem in arrays, and the vocabulary that leads back."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from optsup.core import tables
from optsup.core.arrays import Floats, Ints, Mask
from optsup.core.deadline import Deadline
from optsup.core.errors import InputError, TooLargeError, require_memory
from optsup.core.literals import Literal, evaluate, scale
from optsup.core.words import counted
from optsup.regression import encoding
from optsup.regression.covering import Cover, terms_with_true
from optsup.regression.formulas import Formula, Predictor, design, hinges_of, predictors_of
from optsup.regression.inputs import Sample, chosen_columns, present, rows_needed
from optsup.regression.methods import Method, Run
from optsup.regression.problem import Pair, Problem
from optsup.regression.screening import needs_screening
from optsup.regression.weighting import Copies, observations

# An estimator, of which only the parameters are read.
Options = Any

MAX_PREDICTORS = 500


@dataclass(frozen=True, eq=False)
class Weighted:
    """The user's own rows, where the problem holds copies of them."""

    table: Floats
    truth: Mask
    weights: Floats


@dataclass(frozen=True, eq=False)
class Vocabulary:
    target: str
    predictors: list[Predictor]
    literals: list[Literal]
    units: encoding.Units
    order: Ints  # The user's row that stands at each place of the problem.
    hinges: list[Predictor] = field(default_factory=list)  # One for each of the problem's knots.
    gapped: frozenset[str] = frozenset()  # The columns that had gaps.
    baseline: Formula | None = None  # The global fit, where its prediction may enter the condition.
    weighted: Weighted | None = None

    @property
    def baseline_name(self) -> str:
        return f"predicted {self.target}"

    def formula(self, problem: Problem, pair: Pair) -> Formula:
        values, intercept = self.units.restore(pair.rule)
        coefficients = {
            predictor: float(value)
            for j, (predictor, value) in enumerate(zip(self.predictors, values, strict=True), 1)
            if value or j < problem.n_forced
        }
        if pair.bends is not None:
            bends = pair.bends * self.units.scales[-1] / self.units.scales[problem.knots[0] - 1]
            coefficients |= {
                hinge: bend for hinge, bend in zip(self.hinges, bends.tolist(), strict=True) if bend
            }
        return Formula(coefficients, intercept)


def pose(
    options: Options,
    given: Sample,
    p: float,
    solver: str,
    rng: np.random.Generator,
    deadline: Deadline,
) -> tuple[Run, Vocabulary]:
    copies = _copies(given, rng)
    sources = np.repeat(np.arange(len(given)), copies.counts)
    sample = given if given.weights is None else given[sources]
    kinds = encoding.row_kinds(sample.columns)
    order = encoding.shuffled_order(kinds, rng)
    forced, optional = _predictors(options, sample.X)
    sparsity = len(optional) if options.sparsity is None else min(int(options.sparsity), len(optional))
    columns = np.column_stack([design(forced + optional, sample.X), sample.y])
    units, no_literals = encoding.Units.of(columns), np.zeros((len(sample), 0), bool)
    true = terms_with_true(no_literals, 1)
    problem = Problem(
        units.table(columns[order]),
        no_literals,
        Cover.of(true.bits, len(sample), len(sample), 1),
        true.literals,
        observations(kinds[order], sources[order]),
        p,
        1 + len(forced),
        sparsity,
        None if options.max_error is None else options.max_error / units.scales[-1],
        solver,
    )
    source = _condition_source(options, sample)
    vocabulary = Vocabulary(
        str(sample.y.name),
        forced + optional,
        encoding.literals_of(source, options.cuts),
        units,
        sources[order],
        gapped=frozenset(name for name, column in sample.X.items() if column.hasnans),
    )
    if options.prediction_column:
        vocabulary = _with_baseline(vocabulary, problem, sample, options.cuts, deadline)
    if options.hinges:
        vocabulary, problem = _with_hinges(vocabulary, problem, columns)

    truth = evaluate(vocabulary.literals, _with_predictions(options, vocabulary, given))
    if given.weights is not None:
        table = units.table(np.column_stack([design(vocabulary.predictors, given.X), given.y]))
        vocabulary = replace(vocabulary, weighted=Weighted(table, truth, given.weights))
    needed, notes = _rows_to_cover(options.coverage, problem, copies)
    cover = Cover.of(true.bits, len(sample), needed, options.max_terms)
    problem = replace(problem, truth=truth[vocabulary.order], cover=cover)
    method = options._method(_shortcut(problem, options.k, copies))
    if needs_screening(problem.truth, options.k):
        notes.append(
            f"Of {len(vocabulary.literals):,} literals, only the most telling were combined into terms."
        )
    _require_room(method, problem)
    return Run(method, problem.with_terms(options.k), rng, deadline, notes), vocabulary


def _copies(sample: Sample, rng: np.random.Generator) -> Copies:
    if sample.weights is None:
        return Copies(np.ones(len(sample), np.int64))
    kept = np.flatnonzero(sample.weights)
    kinds = encoding.row_kinds([*sample[kept].columns, pd.Series(sample.weights[kept])])
    return Copies.of(sample.weights, kept[np.argsort(kinds)], rng)


def _predictors(options: Options, frame: pd.DataFrame) -> tuple[list[Predictor], list[Predictor]]:
    """The predictors that every rule has, and those that it may have."""
    always = chosen_columns(() if options.always_include is None else options.always_include, frame)
    if options.predictors is None:
        names = [name for name, column in frame.items() if tables.is_number(present(column))]
    else:
        names = chosen_columns(options.predictors, frame)
    forced = [each for name in always for each in predictors_of(frame[name])]
    optional = [each for name in names if name not in always for each in predictors_of(frame[name])]
    if len(forced + optional) > MAX_PREDICTORS:
        raise TooLargeError(
            f"There are {len(forced + optional):,} predictors, counting each value of a text column, and the "
            f"limit is {MAX_PREDICTORS}. Name fewer in `predictors`."
        )
    return forced, optional


def _condition_source(options: Options, sample: Sample) -> pd.DataFrame:
    source = sample.X if sample.conditions is None else sample.conditions
    if options.condition_columns is None:
        return source
    return source[chosen_columns(options.condition_columns, source)]


def _with_predictions(options: Options, vocabulary: Vocabulary, sample: Sample) -> pd.DataFrame:
    source, name = _condition_source(options, sample), vocabulary.baseline_name
    if vocabulary.baseline is None:
        return source
    if name in source:
        raise InputError(f"prediction_column adds a column {name!r}, and there is one already. Rename it.")
    return source.assign(**{name: vocabulary.baseline(sample.X)})


def _with_baseline(
    vocabulary: Vocabulary, problem: Problem, sample: Sample, cuts: int | None, deadline: Deadline
) -> Vocabulary:
    """Add thresholds on the global fit's prediction, where no rounding can move a row across."""
    baseline = vocabulary.formula(problem, problem.global_pair(deadline))
    values = baseline(sample.X)
    literals = encoding.shortened(scale(pd.DataFrame({vocabulary.baseline_name: values}), cuts), values)
    return replace(vocabulary, baseline=baseline, literals=[*vocabulary.literals, *literals])


def _with_hinges(vocabulary: Vocabulary, problem: Problem, columns: Floats) -> tuple[Vocabulary, Problem]:
    found = {
        hinge: j for j, each in enumerate(vocabulary.predictors) for hinge in hinges_of(each, columns[:, j])
    }
    places, units = np.array(list(found.values()), np.int64), vocabulary.units
    knots = (np.array([hinge.knot for hinge in found]) - units.offsets[places]) / units.scales[places]
    return replace(vocabulary, hinges=list(found)), replace(problem, knots=(places + 1, knots))


def _rows_to_cover(coverage: float, problem: Problem, copies: Copies) -> tuple[int, list[str]]:
    n_rows = len(problem.table)
    needed = min(rows_needed(coverage, n_rows) + copies.margin(coverage), n_rows)
    # A rule can pass through as many rows as it has coefficients, so no fewer say anything.
    least = min(math.ceil(2 * problem.n_spent), n_rows)
    if needed >= least:
        return needed, []
    has = counted(problem.n_unknowns, "coefficient")
    return least, [f"The coverage was raised to {least / n_rows:.1%}, since the rule has {has}."]


def _shortcut(problem: Problem, k: int, copies: Copies) -> str | None:
    if needs_screening(problem.truth, k):
        return "not all terms were tried"
    return "the search saw rounded weights" if copies.variance else None


def _require_room(method: Method, problem: Problem) -> None:
    if not method.searches:
        row = 2 * (problem.width - problem.n_forced) + max(problem.n_unknowns, method.sketch_rows or 0) + 8
        require_memory(
            24 * method.max_candidates * row, "The list of rules", "Lower max_candidates or sketch_rows."
        )
