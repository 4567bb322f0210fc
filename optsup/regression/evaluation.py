"""Error and coverage on held-out rows, beside the global fit."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone

from optsup.core.arrays import Floats, Mask
from optsup.core.errors import InputError
from optsup.core.seeds import generator
from optsup.core.words import counted
from optsup.regression.encoding import row_kinds, shuffled_order
from optsup.regression.estimators import ConditionalRegressor
from optsup.regression.fitting import lp_error
from optsup.regression.inputs import Sample, features, require_level, require_number
from optsup.regression.intervals import NO_INTERVAL, error_interval, share_interval
from optsup.regression.results import HeldOut, Predictions, RiskCoverage


def held_out(
    model: ConditionalRegressor,
    X: Any,
    y: Any,
    *,
    conditions: Any = None,
    sample_weight: Any = None,
    test_size: float = 0.25,
    confidence_level: float = 0.95,
) -> HeldOut:
    """Measure a model on rows that it has not seen, beside the global fit.

    A fitted model is measured as it is, on those of the rows that it was not fitted to. If there are none, or
    the model is not fitted, a copy is fitted to some rows and measured on the others. The result says which.

    Parameters
    ----------
    model : ConditionalRegressor
        Never changed. Its `random_state` seeds the split.
    X, y, conditions, sample_weight
        As for `ConditionalRegressor.fit`.
    test_size : float
        The share of the rows to hold out when a copy is fitted.
    confidence_level : float
        The level of the intervals.

    Returns
    -------
    HeldOut
        Coverage and error, with intervals. The global fit has the same predictors, sparsity and norm.

    Raises
    ------
    InputError
        If the rows are too few to split, or do not match the fitted model's columns.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> rng = np.random.default_rng(0)
    >>> X = pd.DataFrame({"dose": rng.random(400), "smoker": rng.random(400) < 0.5})
    >>> y = np.where(X.smoker, rng.normal(size=400), 1.2 * X.dose + 0.3)
    >>> model = ConditionalRegressor(random_state=0).fit(X[:300], y[:300])
    >>> result = held_out(model, X[300:], y[300:])
    >>> result.fit is model.result_, result.n_held_out, result.error
    (True, 100, 0.0)
    """
    sample = _checked(model, X, y, conditions, sample_weight, test_size, confidence_level)
    if model.__sklearn_is_fitted__():
        rows = replace(sample, X=model._new_rows(X)).without_weightless()
        if not (seen := model._has_seen(rows)).all():
            return _measured(model, rows[~seen], False, int(seen.sum()), confidence_level)
    train, test = _split(sample, test_size, model.random_state)
    return _measured(_fitted(model, train), test, True, 0, confidence_level)


def risk_coverage(
    model: ConditionalRegressor,
    X: Any,
    y: Any,
    *,
    coverages: Iterable[float] | None = (0.1, 0.2, 0.3, 0.5, 0.7, 0.9, 1.0),
    conditions: Any = None,
    sample_weight: Any = None,
    test_size: float = 0.25,
    confidence_level: float = 0.95,
) -> RiskCoverage:
    """Fit a copy of a model for each of several coverages, and measure all on the same held-out rows.

    Parameters
    ----------
    model : ConditionalRegressor
        Only its options are used, also if it is fitted.
    X, y, conditions, sample_weight, test_size, confidence_level
        As for `held_out`.
    coverages : iterable of float, or None
        The shares of the rows to ask for; None for the model's own.

    Returns
    -------
    RiskCoverage
        Prints as a table, and `optsup.plot` draws it.

    Raises
    ------
    InputError
        If `coverages` is empty, or the rows are too few to split.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.arange(200.0)[:, None]
    >>> curve = risk_coverage(ConditionalRegressor(random_state=0), X, abs(X[:, 0] - 120), coverages=[0.3, 1])
    >>> [round(result.error) for result in curve.results][0]
    0
    """
    sample = _checked(model, X, y, conditions, sample_weight, test_size, confidence_level)
    requested = (model.coverage,) if coverages is None else tuple(sorted(coverages))
    if not requested:
        raise InputError("coverages is empty; give at least one share of the rows.")
    train, test = _split(sample, test_size, model.random_state)
    models = (_fitted(model, train, coverage=coverage) for coverage in requested)
    return RiskCoverage(requested, tuple(_measured(each, test, True, 0, confidence_level) for each in models))


def _checked(
    model: Any, X: Any, y: Any, conditions: Any, weights: Any, test_size: float, level: float
) -> Sample:
    if not isinstance(model, ConditionalRegressor):
        raise InputError(f"model must be a ConditionalRegressor; got a {type(model).__name__}.")
    require_number("test_size", test_size, lambda share: 0 < share < 1, "a share between 0 and 1")
    require_level(level)
    return Sample.of(features(X), X, y, conditions, weights)


def _split(sample: Sample, test_size: float, seed: Any) -> tuple[Sample, Sample]:
    sample = sample.without_weightless()
    n_test = math.ceil(test_size * len(sample))
    if len(sample) - n_test < 2:
        raise InputError(
            f"With {counted(len(sample), 'row')}, too few are left after holding out {test_size:.0%}."
        )
    order = shuffled_order(row_kinds(sample.columns), generator(seed, "random_state"))
    return sample[np.sort(order[n_test:])], sample[np.sort(order[:n_test])]


def _fitted(model: ConditionalRegressor, rows: Sample, **options: Any) -> ConditionalRegressor:
    return clone(model).set_params(**options).fit(rows.X, rows.y, rows.conditions, rows.weights)


def _measured(
    model: ConditionalRegressor, test: Sample, refitted: bool, n_seen: int, level: float
) -> HeldOut:
    p = model.result_.p
    observed, weights = test.y.to_numpy(), np.ones(len(test)) if test.weights is None else test.weights
    predicted, covered = model._formula(test.X), model._covers(test.X, test.conditions)
    overall = None if model._global is None else model._global(test.X)
    figures = {"coverage": float(np.average(covered, weights=weights))}
    intervals = {"coverage": share_interval(covered, weights, level)}
    cases: dict[str, tuple[Floats | None, Mask]] = {
        "error": (predicted, covered),
        "global_error_covered": (overall, covered),
        "global_error": (overall, np.ones(len(test), bool)),
    }
    for name, (values, rows) in cases.items():
        figures[name], intervals[name] = math.nan, NO_INTERVAL
        if values is not None and rows.any():
            sizes = np.abs(values - observed)[rows]
            sizes[sizes <= 1e-13 * np.abs(observed[rows]).max()] = 0  # Rounding.
            figures[name] = float(lp_error(sizes, p, weights[rows]))
            intervals[name] = error_interval(sizes, weights[rows], p, level)
    return HeldOut(
        fit=model.result_,
        refitted=refitted,
        n_held_out=len(test),
        n_seen=n_seen,
        intervals=intervals,
        confidence_level=level,
        rows=Predictions(observed, predicted, covered, test.weights),
        **figures,
    )
