"""The verdict, the score, held-out figures and prediction intervals."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV

from optsup.core.errors import InputError
from optsup.regression import ConditionalRegressor, ReferenceClassRegressor, held_out, screening
from optsup.regression.conformal import conformal_quantile
from optsup.regression.intervals import error_interval, share_interval


def fitted(X, y, conditions=None, sample_weight=None, **options):
    return ConditionalRegressor(random_state=0, **options).fit(X, y, conditions, sample_weight)


def trial(seed, n=600, quiet=0.1):
    """One rule for non-smokers and noise for smokers."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"dose": rng.random(n), "smoker": rng.random(n) < 0.6, "age": rng.random(n)})
    return X, np.where(X.smoker, rng.normal(0, 1, n), 1.2 * X.dose + rng.normal(0, quiet, n))


def held(intervals, y):
    return (intervals[:, 0] <= y) & (y <= intervals[:, 1])


def test_without_a_segment_the_global_fit_is_returned():
    """Heavy tails, a skewed target and repeated rows each mislead a plainer validation."""
    models = []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(200, 3))
        line = X @ [1, -2, 0.5]
        models += [
            fitted(X, rng.normal(size=200)),
            fitted(X, line + rng.standard_cauchy(200)),
            fitted(X, rng.random(200) < 0.3),
            fitted(X.repeat(3, axis=0), (line + rng.normal(size=200)).repeat(3)),
            fitted(X, line + rng.normal(size=200), sample_weight=rng.lognormal(size=200)),
        ]
    overall = [model for model in models if model.condition_ == "TRUE"]
    assert len(overall) >= 18
    assert all(model.result_.validated is False for model in overall)
    assert all(str(model).startswith("No condition beats the global fit") for model in overall)


def test_the_fallback_is_least_squares_on_all_rows_for_both_regressors():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 2))
    y = X[:, 0] + rng.normal(size=300)
    design = np.column_stack([X, np.ones(300)])
    for model in (fitted(X, y), ReferenceClassRegressor(random_state=0).fit(X, y)):
        assert model.predict(X) == pytest.approx(design @ np.linalg.lstsq(design, y)[0])
        assert str(model).startswith("No condition beats")
        assert np.ptp(model.predict_interval(X), axis=1) == pytest.approx(2 * 1.645, rel=0.15)


def test_a_condition_that_is_returned_on_request_is_called_luck():
    X, y = np.random.default_rng(0).normal(size=(2, 200, 3))
    for options in ({"method": "sketch", "max_candidates": 500}, {"max_error": 0.9 * y[:, 0].std()}):
        model = fitted(X, y[:, 0], **options)
        assert model.condition_ != "TRUE"
        assert "luck" in str(model).splitlines()[0]


def test_an_exact_segment_is_found_in_very_few_rows():
    X, y = trial(0, 24, quiet=0)
    assert fitted(X[["dose", "smoker"]], y, sparsity=1).condition_ == "NOT smoker"


def test_a_faint_segment_is_still_found():
    X, y = trial(0, 1000, quiet=0.6)
    model = fitted(X, y)
    assert model.result_.validated
    assert X.smoker[model.covers(X)].mean() < 0.1


def test_screening_keeps_a_pair_that_shows_in_neither_literal_alone(monkeypatch):
    monkeypatch.setattr(screening, "_MOST_WORDS", 0)
    monkeypatch.setattr(screening, "_KEPT_TERMS", 200)
    rng = np.random.default_rng(0)
    X = rng.random((600, 40)) < 0.5
    inside = X[:, 7] == X[:, 31]
    model = fitted(X, rng.normal(size=600) * np.where(inside, 0.1, 1), predictors=[])
    assert np.array_equal(model.covers(X), inside)
    assert "most telling" in str(model)
    assert fitted(X, rng.normal(size=600), predictors=[]).condition_ == "TRUE"


def test_a_fitted_model_is_measured_as_it_is_on_new_rows():
    (X, y), (new, target) = trial(0), trial(1, 200)
    model = fitted(X, y)
    result, covered = held_out(model, new, target), model.covers(new)
    assert (result.fit, result.refitted, result.n_held_out) == (model.result_, False, 200)
    assert result.error == pytest.approx(np.sqrt(np.mean((model.predict(new) - target)[covered] ** 2)))
    overall = fitted(X, y, coverage=1).predict(new)
    assert result.global_error == pytest.approx(np.sqrt(np.mean((overall - target) ** 2)))
    mixed = held_out(model, pd.concat([X[:50], new], ignore_index=True), np.append(y[:50], target))
    assert (mixed.n_seen, mixed.error) == (50, result.error)
    assert "Left out: 50 rows" in str(mixed)


def test_rows_without_weight_were_not_seen():
    X, y = trial(0)
    result = held_out(fitted(X, y, sample_weight=np.arange(600) < 400), X, y)
    assert (result.refitted, result.n_seen, result.n_held_out) == (False, 400, 200)


def test_on_its_own_rows_a_fitted_model_is_refitted_to_some_and_says_so():
    X, y = trial(0)
    model = fitted(X, y)
    for rows in (slice(None), slice(None, None, -2)):
        result = held_out(model, X[rows].astype({"smoker": int}), y[rows])
        assert result.refitted
        assert result.fit.n_rows + result.n_held_out == len(y[rows])
        assert "fitted to the other rows" in str(result)


def test_rows_that_agree_by_chance_are_not_taken_for_training_rows():
    X, new = np.random.default_rng(0).integers(0, 3, (2, 300, 4))
    result = held_out(fitted(X[:, 1:], X[:, 0]), new[:, 1:], new[:, 0])
    assert (result.refitted, result.n_held_out) == (False, 300)


@pytest.mark.parametrize(("draw", "square"), [("standard_normal", 1), ("laplace", 2)])
def test_confidence_intervals_hold_their_level(draw, square):
    rng, ones = np.random.default_rng(0), np.ones(60)
    errors = np.array([error_interval(abs(getattr(rng, draw)(size=60)), ones, 2, 0.95) for _ in range(1000)])
    shares = np.array([share_interval(rng.random(60) < 0.2, ones, 0.95) for _ in range(1000)])
    assert 0.92 < held(errors, np.sqrt(square)).mean() < 0.99
    assert 0.94 < held(shares, 0.2).mean() < 0.99


def test_score_counts_the_covered_rows_and_is_r2_for_the_global_fit():
    X, y = trial(0)
    model, overall = fitted(X, y), fitted(X, y, coverage=1)
    assert model.score(X, y) == pytest.approx(1 - model.result_.error**2 / y.var())
    assert overall.score(X, y, X.age) == pytest.approx(r2_score(y, overall.predict(X), sample_weight=X.age))
    assert model.score(X[X.smoker], y[X.smoker]) == 0


@pytest.mark.parametrize("kind", [ConditionalRegressor, ReferenceClassRegressor])
def test_grid_search_routes_conditions_and_prefers_the_planted_rule(kind):
    X, y = trial(0, 300)
    search = GridSearchCV(kind(random_state=0), {"coverage": [1, 0.25]}, cv=2, error_score="raise")
    with sklearn.config_context(enable_metadata_routing=True):
        search.fit(X[["dose"]], np.where(X.smoker, y + 2 * X.dose - 5, y), conditions=X[["smoker"]])
    assert search.best_params_ == {"coverage": 0.25}


def test_conformal_quantile_is_the_textbook_rank():
    scores = np.arange(1.0, 20)
    assert [conformal_quantile(scores, level) for level in (0.5, 0.9, 0.95, 0.96)] == [10, 18, 19, np.inf]


@pytest.mark.parametrize("kind", [ConditionalRegressor, ReferenceClassRegressor])
def test_prediction_intervals_hold_inside_and_outside_a_segment(kind):
    model, (new, y) = kind(random_state=0).fit(*trial(0, 1500)), trial(1, 6000)
    intervals = model.predict_interval(new, confidence_level=0.8)
    assert intervals.shape == (6000, 2)
    for rows in (new.smoker, ~new.smoker):
        assert held(intervals, y)[rows].mean() == pytest.approx(0.8, abs=0.05)
    assert np.median(np.ptp(intervals, axis=1)[~new.smoker]) == pytest.approx(2 * 1.28 * 0.1, rel=0.15)
    with pytest.raises(InputError, match="between 0 and 1"):
        model.predict_interval(new, 90)


def test_prediction_intervals_allow_for_the_search():
    """With few rows and no sharp segment, the training errors would hold far fewer than 90%."""
    shares = []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(2200, 6))
        y = rng.normal(size=2200) * np.exp(X[:, 0])
        model = fitted(X[:200], y[:200])
        shares.append(held(model.predict_interval(X[200:]), y[200:])[model.covers(X[200:])].mean())
    assert 0.87 < np.mean(shares) < 0.95
