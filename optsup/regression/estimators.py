"""The scikit-learn estimators."""

import warnings
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.metrics import r2_score
from sklearn.utils.validation import check_is_fitted

from optsup.core.arrays import Floats, Ints, Mask
from optsup.core.deadline import Deadline, OutOfBudget, run_within
from optsup.core.errors import InputError
from optsup.core.frames import to_pandas
from optsup.core.literals import evaluate
from optsup.core.tables import column_position
from optsup.core.words import counted
from optsup.regions import Rule
from optsup.regression.base import ListRegressor
from optsup.regression.conformal import Calibration, around
from optsup.regression.fingerprints import fingerprints, seen_rows
from optsup.regression.formulas import Formula
from optsup.regression.inputs import Sample, require_level
from optsup.regression.methods import Run
from optsup.regression.posing import Vocabulary
from optsup.regression.problem import Pair
from optsup.regression.reference import ReferenceClasses
from optsup.regression.reporting import STOPPED, Reporter
from optsup.regression.results import ConditionalFit


class ConditionalRegressor(ListRegressor):
    """Find a readable condition, and a linear rule that predicts well on the rows that it covers.

    The condition is an OR of terms, and a term is an AND of literals: statements such as ``age > 50``,
    ``site = north`` or ``dose is missing``. The error of a rule is ``(mean |residual|^p)^(1/p)`` on the
    covered rows. If no condition beats the global fit (one rule for all rows) by more than chance in
    cross-validation, the default method returns the global fit and says so.

    Parameters
    ----------
    k : int
        The most literals in a term.
    sparsity : int or None
        The most predictors in the rule, besides `always_include` and the intercept; None for all.
    coverage : float
        The least share of the training rows to cover. A segment that fits equally well and ends at a clear
        edge is covered whole.
    p : float
        The norm of the error: at least 1, or `np.inf`.
    method : str
        "auto" alternates between rule and condition from many starts. "max_norm", "sketch", "low_degree" and
        "dense" are the published algorithms, and "mip" proves the best condition under the rule of "auto", on
        small inputs; these return their best condition even where it may be due to chance.
    max_terms : int or None
        The most terms. Without it "auto" tries up to 16, and the other methods take what they need.
    max_error : float or None
        The largest acceptable training error, in the target's units. Under the max norm, the condition then
        covers as many rows as it can.
    condition_columns, predictors : names or positions, or None
        The columns that may enter the condition (by default all) and the rule (by default the numeric and
        Boolean ones). A text column named in `predictors` gives a 0/1 predictor for each value but the
        commonest, and a date counts in days. A gap in a predictor counts as its training median, and with
        five or more gaps "is missing" is a further 0/1 predictor.
    always_include : names or positions
        Predictors that every rule has.
    cuts : int or None
        How many quantiles of a numeric column are thresholds; None for every value.
    prediction_column : bool
        Let the condition use the global fit's prediction, as a column called "predicted <target>".
    hinges : bool
        Let the rule bend at its predictors' quartiles, by shrunken terms ``max(0, x - q)``.
    max_candidates : int
        The longest list of rules. A longer one is sampled, and the result says that the guarantee is gone.
    sketch_rows : int or None
        For "sketch" and "low_degree", the rows behind a weighted rule; by default its coefficients plus two.
    solver : str
        The back end for linear programs (p = 1 or infinity) and for "mip".
    time_limit : float or None
        Seconds after which the best rule so far is returned.
    random_state : int, Generator or None
        Seeds the sampling and the validation folds.

    Attributes
    ----------
    result_ : ConditionalFit
        The verdict, condition, rule and figures, which is also what `print` shows.
    condition_ : str
    terms_ : tuple of tuples of Literal
    coef_ : ndarray
        The slope of each column of X, zero for those not in the rule. The coefficients of text values, of
        "is missing" and of hinges are in `result_.coefficients`.
    intercept_ : float

    References
    ----------
    Juba, Conditional sparse linear regression, ITCS 2017. Hainline, Juba, Le and Woodruff, Conditional sparse
    lp-norm regression with optimal probability, AISTATS 2019. Calderon, Juba, Li, Li and Ruan, Conditional
    linear regression, arXiv:1806.02326.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> rng = np.random.default_rng(0)
    >>> X = pd.DataFrame({"dose": rng.random(400), "smoker": rng.random(400) < 0.5})
    >>> y = np.where(X.smoker, rng.normal(size=400), 1.2 * X.dose + 0.3)
    >>> model = ConditionalRegressor(random_state=0).fit(X, y)
    >>> print(str(model).splitlines()[0])
    IF NOT smoker THEN y = 1.2*dose + 0.3
    """

    def fit(self, X: Any, y: Any, conditions: Any = None, sample_weight: Any = None) -> Self:
        """Search for the condition and the rule, and validate them.

        Parameters
        ----------
        X : table or array
            A pandas, polars or pyarrow table, or an array. Cells may be empty.
        y : array
            The numeric target, without gaps.
        conditions : table of bool, optional
            Statements to use in place of those made from `X`.
        sample_weight : array, optional
            Each row's share in the fit, the error and the coverage. Zero removes a row.

        Returns
        -------
        self

        Raises
        ------
        InputError
            If the data or the options cannot be used, or no condition meets `max_error`.
        TooLargeError
            Past 500 predictors or 2,000,000 terms.
        """

        def work(sample: Sample, run: Run, vocabulary: Vocabulary) -> None:
            problem, overall, found = run.problem, run.overall, run.best_pair()
            reporter = Reporter(run, vocabulary)
            pair = reporter.reweighted(found, run.deadline)
            reporter.require_limit(pair)
            self.result_, self._formula = reporter.describe(pair), reporter.formula(pair)
            self.condition_, self.terms_ = self.result_.condition, self.result_.literals
            slopes = {
                each.column: value
                for each, value in self._formula.coefficients.items()
                if each.literal is None and each.knot is None
            }
            self.coef_ = np.array([slopes.get(name, 0.0) for name in self._names])
            self.intercept_ = self.result_.intercept
            self._global: Formula | None = reporter.formula(reporter.reweighted(overall, run.deadline))
            self._fingerprints = fingerprints([sample.y, *(column for _, column in sample.X.items())])
            if sample.weights is not None:
                self._fingerprints = self._fingerprints[sample.weights > 0]
            self._calibration = None
            if run.scores is not None and (len(run.scores) or not run.deadline.expired):
                # The rule was not chosen to suit the uncovered rows, so their errors need no validation.
                outside = problem.errors(pair, problem.table[~problem.cover.rows(pair.terms)])
                unit = vocabulary.units.scales[-1]
                self._calibration = Calibration(run.scores * unit, outside * unit, problem.repeats)

        self._fit(X, y, conditions, sample_weight, work)
        return self

    def predict(self, X: Any) -> Floats:
        """Apply the rule to every row, covered or not.

        Parameters
        ----------
        X : table or array
            With the columns of the fit.

        Returns
        -------
        ndarray of shape (rows,)
            `covers` says where the rule is claimed to hold.
        """
        frame = self._new_rows(X)
        return self._formula(frame)

    def covers(self, X: Any, conditions: Any = None) -> Mask:
        """Say which rows satisfy the condition.

        Parameters
        ----------
        X, conditions
            As in `fit`.

        Returns
        -------
        ndarray of bool, of shape (rows,)
        """
        return self._covers(self._new_rows(X), conditions)

    def predict_interval(self, X: Any, confidence_level: float = 0.9, *, conditions: Any = None) -> Floats:
        """Give an interval for each row's target, by conformal prediction within the condition.

        Its half-width is a quantile of the errors of covered rows in cross-validation. Uncovered rows get
        their own, from the rule's errors outside the condition, which is usually much wider.

        Parameters
        ----------
        X, conditions
            As in `fit`.
        confidence_level : float
            About this share of new covered rows fall in their intervals, if they are drawn like the training
            rows. The same holds for uncovered rows.

        Returns
        -------
        ndarray of shape (rows, 2)
            The lower and upper ends; infinite if the training rows are too few for this level.

        Raises
        ------
        InputError
            If the fit ended before its validation.
        """
        frame = self._new_rows(X)
        require_level(confidence_level)
        if self._calibration is None:
            raise InputError(
                "This model has no validation errors to make intervals from: its time ran out, or it was "
                "stored by optsup 0.1. Fit it again, with a larger time_limit if need be."
            )
        widths = np.where(self._covers(frame, conditions), *self._calibration.half_widths(confidence_level))
        return around(self._formula(frame), widths)

    def score(self, X: Any, y: Any, sample_weight: Any = None, conditions: Any = None) -> float:
        """Score what the model claims: its rule, on the rows that its condition covers.

        Parameters
        ----------
        X, y, sample_weight, conditions
            As in `fit`.

        Returns
        -------
        float
            1 - (mean squared error on the covered rows) / (variance of `y` on all rows), or 0 if no row is
            covered. For the global fit this is R2. The variance is that of all rows so that models with
            different conditions are ranked by their errors.
        """
        sample = Sample.of(self._new_rows(X), X, y, conditions, sample_weight).without_weightless()
        covered = sample[self._covers(sample.X, sample.conditions)]
        if not len(covered):
            return 0.0
        loss = np.average((self._formula(covered.X) - covered.y.to_numpy()) ** 2, weights=covered.weights)
        centred = sample.y - np.average(sample.y, weights=sample.weights)
        variance = np.average(centred**2, weights=sample.weights)
        return float(1 - loss / variance if np.ptp(sample.y) else np.isclose(loss, 0))

    def _covers(self, frame: pd.DataFrame, conditions: Any) -> Mask:
        literals = [literal for term in self.terms_ for literal in term]
        return Rule(self.terms_).contains(self._condition_source(frame, conditions, literals))

    def _has_seen(self, sample: Sample) -> Mask:
        """Which rows the model was fitted to."""
        if self._fingerprints is None:  # Format 1 kept only the targets.
            return seen_rows(fingerprints([sample.y]), fingerprints([pd.Series(self.result_.rows.observed)]))
        keys = fingerprints([sample.y, *(column for _, column in sample.X.items())])
        return seen_rows(keys, self._fingerprints)

    def __str__(self) -> str:
        return repr(self.result_) if self.__sklearn_is_fitted__() else repr(self)


class ReferenceClassRegressor(ListRegressor):
    """Predict each row by the rule of its own reference class: a condition that holds at that row.

    Fitting makes one list of rules. A query's class grows from an anchor, a term that the query satisfies,
    and is kept for later queries with that anchor. The fitted model therefore holds the training rows. If no
    condition beats the global fit by more than chance, the default method gives every row the global fit.

    Parameters
    ----------
    k, sparsity, coverage, p, method, max_terms, max_error, condition_columns, predictors, always_include
        As for `ConditionalRegressor`. They apply to each class.
    cuts, prediction_column, hinges, max_candidates, sketch_rows, solver, time_limit, random_state
        Likewise. The time limit holds for the fit, and again for each call that builds classes.

    References
    ----------
    Hainline, Juba, Le and Woodruff, Conditional sparse lp-norm regression with optimal probability, AISTATS
    2019.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> rng = np.random.default_rng(0)
    >>> X = pd.DataFrame({"dose": rng.random(400), "smoker": rng.random(400) < 0.5})
    >>> y = np.where(X.smoker, 2 - X.dose, 1.2 * X.dose + 0.3)
    >>> model = ReferenceClassRegressor(random_state=0).fit(X, y)
    >>> print(str(model.explain({"dose": 0.5, "smoker": True})).splitlines()[0])
    IF smoker THEN y = -1*dose + 2
    """

    __metadata_request__predict: ClassVar = {"conditions": True}

    def fit(self, X: Any, y: Any, conditions: Any = None, sample_weight: Any = None) -> Self:
        """Make the list of rules.

        Parameters
        ----------
        X, y, conditions, sample_weight
            As for `ConditionalRegressor.fit`.

        Returns
        -------
        self

        Raises
        ------
        InputError
            If the data or the options cannot be used.
        """

        def work(sample: Sample, run: Run, vocabulary: Vocabulary) -> None:
            self._classes = ReferenceClasses(run)
            self._reporter = Reporter(run, vocabulary)

        self._fit(X, y, conditions, sample_weight, work)
        return self

    def predict(self, X: Any, conditions: Any = None) -> Floats:
        """Apply to each row its own class's rule.

        Parameters
        ----------
        X, conditions
            As in `fit`.

        Returns
        -------
        ndarray of shape (rows,)

        Raises
        ------
        InputError
            If a row has no class within `max_error`.
        """
        frame = self._new_rows(X)
        return self._predicted(frame, *self._classes_of(frame, conditions))

    def predict_interval(self, X: Any, confidence_level: float = 0.9, *, conditions: Any = None) -> Floats:
        """Give an interval for each row's target, by conformal prediction within its class.

        The half-width follows the errors of the training rows that share the row's class, times one factor
        that cross-validation finds. The first call runs that validation, which takes as long as several fits.

        Parameters
        ----------
        X, conditions
            As in `fit`.
        confidence_level : float
            About this share of new rows fall in their intervals, if they are drawn like the training rows.

        Returns
        -------
        ndarray of shape (rows, 2)
            The lower and upper ends; infinite if the training rows are too few for this level.

        Raises
        ------
        InputError
            If the time limit ends the validation.
        """
        frame = self._new_rows(X)
        require_level(confidence_level)
        truth = self._truth(frame, conditions)

        def work(deadline: Deadline) -> Floats:
            pairs, class_of, errors = self._classes.with_errors(truth, deadline)
            stretch = self._classes.stretch(self._method(), confidence_level, deadline)
            widths = stretch * np.array([each.scale(confidence_level) for each in errors])
            predicted = self._predicted(frame, self._checked(pairs, class_of, frame, deadline), class_of)
            return around(predicted, widths[class_of] * self._reporter.vocabulary.units.scales[-1])

        try:
            return run_within(self.time_limit, work)
        except OutOfBudget:
            raise InputError(
                "The time ran out before the intervals were validated. Raise time_limit."
            ) from None

    def score(self, X: Any, y: Any, sample_weight: Any = None, conditions: Any = None) -> float:
        """Score the predictions. Every row has a class, so all rows count.

        Parameters
        ----------
        X, y, sample_weight, conditions
            As in `fit`.

        Returns
        -------
        float
            R2.
        """
        sample = Sample.of(self._new_rows(X), X, y, conditions, sample_weight)
        return float(r2_score(sample.y, self.predict(X, conditions), sample_weight=sample.weights))

    def explain(self, row: Any, conditions: Any = None) -> ConditionalFit:
        """Show the class and the rule of one row.

        Parameters
        ----------
        row, conditions : mapping, Series, sequence, or table of one row
            A value for each column of the fit.

        Returns
        -------
        ConditionalFit
            Its `anchor` is the term that the row satisfies.

        Raises
        ------
        InputError
            If a column is lacking, or the row has no class within `max_error`.
        """
        check_is_fitted(self)
        table = _one_row(row, self._names, "row")
        frame = self._new_rows(table if hasattr(self, "feature_names_in_") else table.to_numpy())
        if conditions is not None and self._given_names is not None:
            conditions = _one_row(conditions, self._given_names, "conditions")
        return self._reporter.describe(self._classes_of(frame, conditions)[0][0], is_anchored=True)

    def _truth(self, frame: pd.DataFrame, conditions: Any) -> Mask:
        literals = self._reporter.vocabulary.literals
        return evaluate(literals, self._condition_source(frame, conditions, literals))

    def _classes_of(self, frame: pd.DataFrame, conditions: Any) -> tuple[list[Pair], Ints]:
        truth = self._truth(frame, conditions)

        def work(deadline: Deadline) -> tuple[list[Pair], Ints, bool]:
            pairs, class_of = self._classes.of(truth, deadline)
            return self._checked(pairs, class_of, frame, deadline), class_of, deadline.expired

        pairs, class_of, stopped = run_within(self.time_limit, work)
        if stopped:
            warnings.warn(STOPPED, stacklevel=3)
        return pairs, class_of

    def _checked(
        self, pairs: list[Pair], class_of: Ints, frame: pd.DataFrame, deadline: Deadline
    ) -> list[Pair]:
        pairs = [self._reporter.reweighted(pair, deadline) for pair in pairs]
        for i, row in zip(*np.unique(class_of, return_index=True), strict=True):
            self._reporter.require_limit(pairs[i], f" for row {frame.index[row]}")
        return pairs

    def _predicted(self, frame: pd.DataFrame, pairs: list[Pair], class_of: Ints) -> Floats:
        predicted = np.empty(len(frame))
        for i in np.unique(class_of):
            predicted[class_of == i] = self._reporter.formula(pairs[i])(frame[class_of == i])
        return predicted

    def __str__(self) -> str:
        if not self.__sklearn_is_fitted__():
            return repr(self)
        if (only := self._classes.only) is not None:
            return repr(
                self._reporter.describe(self._reporter.reweighted(only, Deadline()), is_anchored=True)
            )
        return f"{self!r}, fitted. Each row has its own IF ... THEN rule, which `explain(row)` shows."


def _one_row(row: Any, names: list[str], argument: str) -> pd.DataFrame:
    if isinstance(row, Mapping | pd.Series):
        table = pd.DataFrame([dict(row)])
    elif not isinstance(table := to_pandas(row), pd.DataFrame):
        table = pd.DataFrame(np.atleast_2d(np.asarray(row, object)))
    if len(table) == 1 and any(isinstance(name, str) for name in table.columns):
        table = table.iloc[:, [column_position(name, map(str, table.columns)) for name in names]]
    if table.shape != (1, len(names)):
        raise InputError(
            f"{argument} must be one row of {counted(len(names), 'value')}; it has shape {table.shape}."
        )
    return table.set_axis(names, axis=1).infer_objects()
