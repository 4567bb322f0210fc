"""The estimators as a user meets them."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, parametrize_with_checks

from optsup.core.errors import InputError, TooLargeError
from optsup.regression import ConditionalRegressor, ReferenceClassRegressor, held_out, risk_coverage
from optsup.regression.methods import METHODS


def patients(seed=0, n=600, noise=0.05):
    """The rule holds for old non-smokers, and in the north."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age": rng.choice([30, 50, 70], n),
            "smoker": rng.random(n) < 0.5,
            "region": rng.choice(["north", "south", "east", "west"], n),
            "dose": rng.uniform(0, 2, n),
            "weight": rng.normal(70, 10, n),
        }
    )
    inside = (((X.age > 50) & ~X.smoker) | (X.region == "north")).to_numpy()
    y = np.where(inside, 1.2 * X.dose + 0.3 + noise * rng.uniform(-1, 1, n), rng.normal(0, 3, n))
    return X, y, inside


def fitted(X, y, conditions=None, **options):
    return ConditionalRegressor(**{"random_state": 0, **options}).fit(X, y, conditions)


@parametrize_with_checks([ConditionalRegressor(), ReferenceClassRegressor()])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


def test_scikit_learn_contract_for_column_names():
    check_dataframe_column_names_consistency("ConditionalRegressor", ConditionalRegressor())


@pytest.mark.parametrize(
    ("method", "p"),
    [
        *((method, 2) for method in METHODS),
        ("auto", 1),
        ("auto", 30),
        ("auto", np.inf),
        ("sketch", 1),
        ("sketch", 3.5),
    ],
)
def test_planted_segment_is_recovered_and_holds_on_new_rows(method, p):
    X, y, planted = patients()
    model = fitted(
        X,
        y,
        method=method,
        p=p,
        coverage=planted.mean() if method == "mip" else 0.3,  # The MIP does not complete a segment.
        sparsity=None if method == "dense" else 1,
        condition_columns=["age", "smoker", "region"],
        predictors=["dose", "weight"],
        max_candidates=3000,
    )
    new, _, inside = patients(1)
    assert np.array_equal(pickle.loads(pickle.dumps(model)).covers(new), inside)
    assert model.coef_ == pytest.approx([0, 0, 0, 1.2, 0], abs=0.02)
    assert model.predict(new) == pytest.approx(1.2 * new.dose + 0.3, abs=0.05)


def test_exact_fit_prints_as_written():
    X, y, _ = patients(noise=0)
    first, *rest = str(fitted(X, y)).splitlines()
    assert first == "IF region = north OR (age > 50 AND NOT smoker) THEN y = 1.2*dose + 0.3"
    assert "fitted after selecting" in " ".join(rest)


def test_the_rule_is_least_squares_on_the_covered_rows():
    X, y, inside = patients()
    model = fitted(X, y, predictors=["dose"], always_include=["weight"], sparsity=1)
    expected = np.linalg.lstsq(np.column_stack([X.dose, X.weight, np.ones(len(X))])[inside], y[inside])[0]
    assert [*model.coef_[3:], model.intercept_] == pytest.approx(expected)
    assert model.result_.error == pytest.approx(np.sqrt(np.mean((model.predict(X) - y)[inside] ** 2)))
    assert np.array_equal(model.result_.rows.covered, inside)


def test_a_rule_that_holds_everywhere_needs_no_condition():
    X, _, _ = patients()
    assert fitted(X, 2 * X.dose - 1).condition_ == "TRUE"
    assert fitted(X, np.full(len(X), 3.0)).result_.rule == "3"
    assert fitted(np.ones((30, 2)), np.arange(30)).intercept_ == pytest.approx(14.5)


@pytest.mark.parametrize("method", ["auto", "max_norm", "sketch", "dense"])
def test_collinear_constant_and_wildly_scaled_columns(method):
    X, y, inside = patients(noise=0.01)
    wild = X.assign(dose=X.dose * 1e-12, copy=X.dose * 3e9, constant=0.1, weight=X.weight + 1e12)
    y = np.where(inside, y, y * (1 if method == "dense" else 1e9))
    model = fitted(wild, y, method=method, condition_columns=[0, 1, 2], max_candidates=1000)
    assert np.array_equal(model.covers(wild), inside)
    assert model.predict(wild)[inside] == pytest.approx(y[inside], abs=0.02)


def test_row_order_and_units_change_nothing():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 9, (200, 4)).astype(float)
    y = X[:, 0] + rng.normal(size=200).round(1) * X[:, 1]
    model, order = fitted(X, y), rng.permutation(200)
    assert str(fitted(X[order], y[order])) == str(model)
    assert np.array_equal(fitted(X * 100, y * 100).covers(X * 100), model.covers(X))


def test_validation_takes_more_terms_only_where_they_help():
    """A segment of six terms needs them all."""
    rng = np.random.default_rng(4)
    X = rng.random((3000, 12)) < 0.3
    inside = X.reshape(-1, 6, 2).all(axis=2).any(axis=1)
    y = rng.normal(size=3000) * np.where(inside, 0.1, 1)
    assert np.array_equal(fitted(X, y, sparsity=0, coverage=0.4).covers(X), inside)
    assert len(fitted(X, y, sparsity=0, coverage=0.4, max_terms=3).terms_) <= 3


def test_a_gradual_rise_in_noise_is_not_taken_for_a_segment():
    rng = np.random.default_rng(0)
    X = rng.random((3000, 3))
    y = rng.normal(size=3000) * np.exp(2 * X.sum(axis=1))
    for coverage in (0.2, 0.5, 0.8):
        assert coverage <= fitted(X, y, coverage=coverage, cuts=9).result_.coverage < coverage + 0.05


def test_a_sampled_list_says_that_the_guarantee_is_gone():
    X, y, _ = patients(n=20)
    full, sampled = (fitted(X, y, method="sketch", sparsity=1, max_candidates=n) for n in (1000, 50))
    assert full.result_.guaranteed
    assert "guarantee" not in str(full)
    assert not sampled.result_.guaranteed
    assert "guarantee no longer holds: the full list has 760 rules" in str(sampled)


def test_a_guarantee_is_claimed_only_where_its_premises_were_checked():
    X, y, _ = patients(n=20)
    limited = fitted(X, y, method="max_norm", sparsity=0, max_terms=1)
    assert fitted(X, y, method="max_norm", sparsity=0).result_.guaranteed
    assert not limited.result_.guaranteed
    assert "only without max_terms" in str(limited)
    X, y, _ = patients(n=200)
    dense = fitted(X, y, method="dense", condition_columns=["age", "smoker"], predictors=["dose"])
    assert not dense.result_.guaranteed
    assert "sub-Gaussian" in str(dense)


@pytest.mark.parametrize("method", METHODS)
def test_no_time_still_gives_a_valid_answer(method):
    X, y, _ = patients(n=100)
    model = fitted(X, y, method=method, time_limit=0)
    assert model.covers(X).mean() >= 0.25
    assert "time limit" in str(model)
    assert not model.result_.guaranteed
    assert model.result_.validated is None
    with pytest.raises(InputError, match="time_limit"):
        model.predict_interval(X)


def test_given_conditions_are_matched_by_name():
    X, y, inside = patients()
    given = pd.DataFrame({"old": X.age > 50, "smoker": X.smoker, "north": X.region == "north"})
    model = fitted(X[["dose"]], y, given)
    assert model.condition_ == "north OR (old AND NOT smoker)"
    assert np.array_equal(model.covers(X[["dose"]], given.iloc[:, ::-1]), inside)
    with pytest.raises(InputError, match="Pass them"):
        model.covers(X[["dose"]])
    with pytest.raises(InputError, match="True/False"):
        fitted(X, y, X[["age"]])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"coverage": 25}, "at most 1"),
        ({"p": 0.5}, "at least 1"),
        ({"k": 0}, "k must be"),
        ({"method": "lasso"}, "one of"),
        ({"method": "dense", "sparsity": 2}, "no sparsity"),
        ({"method": "sketch", "p": np.inf}, "finite p"),
        ({"solver": "nonesuch"}, "no solver"),
        ({"predictors": ["dosis"]}, "Did you mean 'dose'"),
        ({"hinges": True, "p": 1}, "need method 'auto' and p=2"),
        ({"max_error": 0.001}, "the best has 0.0.*Raise max_error"),
        ({"max_error": 0.1, "coverage": 0.9, "method": "max_norm"}, "covers 90.0% of the rows"),
    ],
)
def test_bad_options_name_the_remedy(options, message):
    with pytest.raises(InputError, match=message):
        fitted(*patients()[:2], **options)


def test_bad_data_name_column_and_row():
    X, y, _ = patients()
    with pytest.raises(InputError, match=r"'dose' has an infinite value .* row 7"):
        fitted(X.assign(dose=X.dose.mask(X.index == 7, np.inf)), y)
    with pytest.raises(InputError, match=r"y has a missing value .* row 7"):
        fitted(X, np.where(X.index == 7, np.nan, y))
    with pytest.raises(InputError, match="another order"):
        fitted(X, pd.Series(y)[::-1])
    with pytest.raises(InputError, match="'dose' must hold numbers, but row 7"):
        fitted(X.assign(dose=X.dose.astype(object).mask(X.index == 7, "n/a")), y)
    with pytest.raises(InputError, match="length 599"):
        fitted(X, y[1:])
    with pytest.raises(InputError, match="'smoker'"):
        fitted(X, y).covers(X.assign(smoker="no"))
    with pytest.raises(TooLargeError, match="Lower k"):
        fitted(np.random.default_rng(0).random((50, 60)), np.arange(50), k=4)


def regimes(seed, n=900):
    """Three regions with a rule each, of which one is noisier."""
    X = patients(seed, n)[0][["smoker", "region", "dose"]].replace("west", "east")
    mean = X.dose * X.region.map({"north": 2, "south": -3, "east": 0}) + 5 * (X.region == "east")
    noise = np.random.default_rng(seed).uniform(-1, 1, n) * np.where(X.region == "south", 0.1, 0.03)
    return X, mean + noise, mean


@pytest.mark.parametrize("method", METHODS)
def test_each_query_gets_the_rule_of_its_own_regime(method):
    X, y, _ = regimes(0)
    options = {"condition_columns": ["smoker", "region"], "predictors": ["dose"], "max_candidates": 2000}
    model = ReferenceClassRegressor(method=method, coverage=0.2, random_state=0, **options).fit(X, y)
    new, _, mean = regimes(1, 40)
    predicted = model.predict(new)
    assert predicted == pytest.approx(mean, abs=0.06)
    assert np.array_equal(pickle.loads(pickle.dumps(model)).predict(new), predicted)
    explained = model.explain(new.iloc[3])
    assert explained.intercept + explained.coefficients["dose"] * new.dose[3] == pytest.approx(predicted[3])
    assert explained.coverage >= 0.2
    assert explained.anchor.error < 0.12


@pytest.mark.parametrize("max_terms", [None, 1])
def test_every_class_holds_at_its_query(max_terms):
    rng = np.random.default_rng(0)
    X = rng.random((150, 3))
    y = rng.normal(size=150) * np.exp(5 * X[:, 0])
    model = ReferenceClassRegressor(max_terms=max_terms, random_state=0).fit(X, y)
    assert model.explain([0, 0, 0]).condition != "TRUE"
    for query in rng.uniform(-1, 2, (20, 3)):
        result = model.explain(query)
        values = {"TRUE": True, **{f"x{j}": value for j, value in enumerate(query)}}
        assert eval(result.condition.replace("AND", "and").replace("OR", "or"), values)
        assert result.coverage >= 0.25
        assert len(result.terms) <= (max_terms or 16)


def test_held_out_figures_are_those_of_unseen_rows():
    X, y, inside = patients()
    result = held_out(ConditionalRegressor(random_state=0), X, y)
    assert (result.fit.n_rows, result.n_held_out) == (450, 150)
    assert result.fit.n_covered + round(150 * result.coverage) == inside.sum()
    assert result.loss == pytest.approx(0.05**2 / 3, rel=0.4)
    assert result.global_loss > result.global_loss_covered > 100 * result.loss
    curve = risk_coverage(ConditionalRegressor(random_state=0), X, y, coverages=(1, 0.25))
    assert [point.loss for point in curve.results] == pytest.approx([result.loss, result.global_loss])


def test_a_readable_segment_of_real_data_beats_the_global_fit(data):
    frame = pd.read_csv(data / "cpusmall.csv")
    model = ConditionalRegressor(coverage=0.5, sparsity=2, random_state=0)
    result = held_out(model, frame.drop(columns="usr"), frame.usr)
    assert result.coverage > 0.45
    assert result.loss < min(result.global_loss / 5, result.global_loss_covered / 2)


def test_reference_classes_predict_real_data_better_than_the_global_fit(data):
    """cpusmall has a rare regime, which the easy anchors of the common one would swallow."""
    table = pd.read_csv(data / "cpusmall.csv").to_numpy()
    train, test = table[::2], table[1::2]
    errors = [
        np.square(model.fit(train[:, :-1], train[:, -1]).predict(test[:, :-1]) - test[:, -1]).mean()
        for model in (ReferenceClassRegressor(random_state=0), ConditionalRegressor(coverage=1))
    ]
    assert errors[0] < 0.85 * errors[1]
