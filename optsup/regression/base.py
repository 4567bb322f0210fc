"""What the two estimators share: their options, their input, and how they are stored."""

import math
from collections.abc import Callable, Iterable
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from optsup.core import tables
from optsup.core.deadline import DEFAULT_TIME_LIMIT, Deadline, run_within
from optsup.core.errors import InputError, require_choice, require_count
from optsup.core.frames import has_names, to_pandas
from optsup.core.literals import Literal
from optsup.core.seeds import generator
from optsup.core.words import counted
from optsup.regression import stored
from optsup.regression.formulas import Formula
from optsup.regression.inputs import Sample, condition_frame, features, require_number, rows_needed
from optsup.regression.methods import METHODS, Method, Run
from optsup.regression.posing import Vocabulary, pose
from optsup.solvers import chosen_solver


class ListRegressor(RegressorMixin, BaseEstimator):
    # Under scikit-learn's metadata routing, `conditions` can mean nothing else, so it need not be requested.
    __metadata_request__fit: ClassVar = {"conditions": True}
    __metadata_request__score: ClassVar = {"conditions": True}

    def __init__(
        self,
        *,
        k: int = 2,
        sparsity: int | None = None,
        coverage: float = 0.25,
        p: float = 2,
        method: str = "auto",
        max_terms: int | None = None,
        max_error: float | None = None,
        condition_columns: Any = None,
        predictors: Any = None,
        always_include: Any = (),
        cuts: int | None = 3,
        prediction_column: bool = False,
        hinges: bool = False,
        max_candidates: int = 20_000,
        sketch_rows: int | None = None,
        solver: str = "auto",
        time_limit: float | None = DEFAULT_TIME_LIMIT,
        random_state: Any = None,
    ) -> None:
        self.k = k
        self.sparsity = sparsity
        self.coverage = coverage
        self.p = p
        self.method = method
        self.max_terms = max_terms
        self.max_error = max_error
        self.condition_columns = condition_columns
        self.predictors = predictors
        self.always_include = always_include
        self.cuts = cuts
        self.prediction_column = prediction_column
        self.hinges = hinges
        self.max_candidates = max_candidates
        self.sketch_rows = sketch_rows
        self.solver = solver
        self.time_limit = time_limit
        self.random_state = random_state

    def __sklearn_is_fitted__(self) -> bool:
        return getattr(self, "_is_fitted", False)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_format": stored.FORMAT}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(stored.upgraded(state))

    def _check_options(self) -> float:
        """The norm to use, if the options are legal and agree."""
        require_choice("method", self.method, METHODS)
        require_count("k", self.k, 1)
        require_count("max_candidates", self.max_candidates, 1)
        for name, least in (("sparsity", 0), ("max_terms", 1), ("sketch_rows", 1), ("cuts", 1)):
            if getattr(self, name) is not None:
                require_count(name, getattr(self, name), least)
        for name in ("prediction_column", "hinges"):
            require_choice(name, getattr(self, name), (False, True))
        rows_needed(self.coverage, 1)
        require_number("p", self.p, lambda p: p >= 1, "a number of at least 1, or infinity")
        if self.max_error is not None:
            require_number("max_error", self.max_error, lambda x: 0 <= x < math.inf, "None or at least 0")
        if self.method == "dense" and (self.p != 2 or self.sparsity is not None):
            raise InputError(
                "Method 'dense' needs p=2 and no sparsity. Use 'auto' or 'sketch' for other rules."
            )
        if self.method == "max_norm" and self.p not in (2, math.inf):
            raise InputError(f"Method 'max_norm' minimises the largest error. Leave out p={self.p}.")
        if math.isinf(self.p) and self.method not in ("auto", "max_norm"):
            raise InputError(f"Method {self.method!r} needs a finite p. Use 'max_norm' or 'auto'.")
        if self.hinges and (self.method != "auto" or self.p != 2):
            raise InputError("Hinges are fitted by least squares, so they need method 'auto' and p=2.")
        return math.inf if self.method == "max_norm" else float(self.p)

    def _method(self, shortcut: str | None = None) -> Method:
        return Method(self.method, self.max_terms, int(self.max_candidates), self.sketch_rows, shortcut)

    def _fit(
        self, X: Any, y: Any, conditions: Any, weights: Any, work: Callable[[Sample, Run, Vocabulary], None]
    ) -> None:
        """Check the input, pose the problem, and hand it to `work` under the time limit."""
        self._is_fitted = False
        p, solver = self._check_options(), chosen_solver(self.solver)
        rng = generator(self.random_state, "random_state")
        sample = Sample.of(self._frame(X, reset=True), X, y, conditions, weights)
        self._names = list(sample.X.columns)
        self._given_names = None if sample.conditions is None else list(sample.conditions.columns)

        def pose_and_work(deadline: Deadline) -> ListRegressor:
            run, vocabulary = pose(self, sample, p, solver, rng, deadline)
            self._baseline: tuple[str, Formula] | None = None
            if vocabulary.baseline:
                self._baseline = vocabulary.baseline_name, vocabulary.baseline
            work(sample, run, vocabulary)
            self._is_fitted = True
            return self

        run_within(self.time_limit, pose_and_work)

    def _frame(self, X: Any, reset: bool) -> pd.DataFrame:
        """`X` checked, and its column names and count recorded or compared."""
        X = to_pandas(X)
        if isinstance(X, pd.DataFrame) and not X.columns.has_duplicates:
            return features(validate_data(self, X, reset=reset, skip_check_array=True))
        frame = features(X)
        validate_data(self, np.empty((0, frame.shape[1])), reset=reset, skip_check_array=True)
        return frame

    def _new_rows(self, X: Any) -> pd.DataFrame:
        check_is_fitted(self)
        return self._frame(X, reset=False).set_axis(self._names, axis=1)

    def _condition_source(
        self, frame: pd.DataFrame, conditions: Any, literals: Iterable[Literal]
    ) -> pd.DataFrame:
        """The columns that `literals` speak of, for new rows."""
        source = self._given(frame, conditions)
        if self._baseline and any(literal.column == self._baseline[0] for literal in literals):
            return source.assign(**{self._baseline[0]: self._baseline[1](frame)})
        return source

    def _given(self, frame: pd.DataFrame, conditions: Any) -> pd.DataFrame:
        names = self._given_names
        if names is None:
            if conditions is not None:
                raise InputError("The model made its conditions from X. Leave out `conditions`.")
            return frame
        if conditions is None:
            raise InputError(
                "The model was fitted with `conditions`. Pass them for these rows too; inside GridSearchCV "
                "and the like, that needs sklearn.set_config(enable_metadata_routing=True)."
            )
        tables.require_same_index(X=frame, conditions=conditions)
        given = condition_frame(conditions, len(frame))
        if has_names(conditions) and set(names) & set(given.columns):
            given = given.iloc[:, [tables.column_position(name, given.columns) for name in names]]
        if given.shape[1] != len(names):
            raise InputError(
                f"conditions has {counted(given.shape[1], 'column')}, but had {len(names)} in fit."
            )
        return given.set_axis(names, axis=1)
