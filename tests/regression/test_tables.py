"""Gaps, text, dates, weights, other libraries' tables, and the options that extend the rule."""

import pickle
import re

import numpy as np
import pandas as pd
import polars
import pyarrow
import pytest
from scipy.optimize import linprog

from optsup.core.errors import InputError
from optsup.regions import Rule
from optsup.regression import ConditionalRegressor, ReferenceClassRegressor, held_out


def fitted(X, y, sample_weight=None, **options):
    return ConditionalRegressor(random_state=0, **options).fit(X, y, sample_weight=sample_weight)


def clinic(seed=0, n=400):
    """The rule holds where the income was not given."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "dose": rng.random(n).round(3),
            "income": np.where(rng.random(n) < 0.4, np.nan, rng.integers(10, 90, n)),
            "site": rng.choice(["north", "south", "west"], n, p=[0.5, 0.3, 0.2]),
            "insured": rng.choice([True, False, None], n),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 400, n), "D"),
        }
    )
    return X, np.where(X.income.isna(), 2 * X.dose + 1, rng.normal(size=n))


def test_is_missing_is_a_literal_and_the_condition_is_a_region():
    X, y = clinic()
    model, (new, _) = fitted(X, y), clinic(1)
    assert str(model).startswith("IF income is missing THEN y = 2*dose + 1\n")
    assert isinstance(model.result_.region.shape, Rule)
    assert np.array_equal(model.result_.region.contains(new), new.income.isna())
    assert np.array_equal(model.covers(new), new.income.isna())
    assert model.predict(new.assign(site=None, insured=None, day=pd.NaT)) == pytest.approx(2 * new.dose + 1)


@pytest.mark.parametrize("library", [polars.DataFrame, pyarrow.table])
def test_other_libraries_tables_give_the_same_fit(library):
    X, y = clinic()
    cells = X.assign(day=X.day.dt.date).astype(object).where(X.notna(), None)
    table, options = library(cells.to_dict("list")), {"predictors": ["dose", "site", "day", "insured"]}
    model = fitted(table, polars.Series("y", y), **options)
    assert str(model) == str(fitted(X, y, **options))
    assert model.predict(table) == pytest.approx(2 * X.dose + 1)
    assert held_out(model, table, y).refitted
    classes = ReferenceClassRegressor(random_state=0, max_terms=1).fit(table, y)
    row = int(X.income.isna().argmax())
    assert classes.explain(table[row : row + 1]).rule == "2*dose + 1"


def test_gaps_text_and_dates_in_the_rule_equal_least_squares_on_the_stated_coding():
    X, y = clinic()
    model = fitted(X, y, coverage=1, predictors=["income", "site", "day"])
    median = X.income.quantile(0.5, "lower")
    coded = {
        "income": X.income.fillna(median),
        "[income is missing]": X.income.isna(),
        "[site = south]": X.site == "south",
        "[site = west]": X.site == "west",
        "days(day)": (X.day - pd.Timestamp("1970-01-01")).dt.days,
    }
    design = pd.DataFrame(coded).assign(one=1).to_numpy(float)
    expected = np.linalg.lstsq(design, y)[0]
    assert model.result_.coefficients == pytest.approx(dict(zip(coded, expected, strict=False)))
    assert model.predict(X) == pytest.approx(design @ expected)
    assert model.coef_ == pytest.approx([0, expected[0], 0, 0, expected[4]])
    assert f"a gap counts as the training median: income = {median:g}" in str(model)
    assert model.predict(X.assign(site="east")) == pytest.approx(model.predict(X.assign(site="north")))


def test_numerals_with_a_bad_cell_are_not_taken_for_categories():
    X, y = clinic()
    with pytest.raises(InputError, match="row 7 holds 'n/a'"):
        fitted(X.assign(dose=X.dose.astype(str).mask(X.index == 7, "n/a")), y, predictors=["dose"])


def test_a_date_may_enter_the_condition():
    X, y = clinic()
    early = X.day <= X.day.quantile(0.5, "lower")
    model = fitted(X[["dose", "day"]], np.where(early, X.dose, np.random.default_rng(0).normal(size=len(y))))
    assert re.fullmatch(r"day <= 2020-\d\d-\d\d", model.condition_)
    assert np.array_equal(model.covers(X[["dose", "day"]]), early)


def gradual(seed=0, n=300):
    rng = np.random.default_rng(seed)
    X = rng.random((n, 3))
    return rng, X, X[:, 1] + rng.normal(size=n) * np.exp(4 * X[:, 0])


@pytest.mark.parametrize("kind", [ConditionalRegressor, ReferenceClassRegressor])
def test_whole_weights_are_repeated_rows_in_any_unit_and_zero_is_no_row(kind):
    rng, X, y = gradual(n=200)
    counts = rng.integers(0, 4, len(y))
    repeated = kind(random_state=0).fit(X.repeat(counts, axis=0), y.repeat(counts))
    weighted = kind(random_state=0).fit(X, np.where(counts, y, 1e6), sample_weight=1000 * counts)
    assert "No condition" not in str(repeated)
    assert weighted.predict(X) == pytest.approx(repeated.predict(X))


@pytest.mark.parametrize("p", [1, 2])
def test_any_weights_give_the_exact_weighted_fit_and_coverage(p):
    rng, X, y = gradual(n=1000)
    weights = rng.lognormal(size=len(y)) * np.where(X[:, 0] < 0.25, 0.2, 1)
    model = fitted(X, y, weights, p=p, coverage=0.4)
    rows = model.covers(X)
    design, target, w = np.column_stack([X, np.ones(len(y))])[rows], y[rows], weights[rows]
    if p == 2:
        least = np.linalg.lstsq(design * np.sqrt(w)[:, None], target * np.sqrt(w))[1][0]
    else:  # The dual of least absolute deviations.
        least = -linprog(-target, A_eq=design.T, b_eq=np.zeros(4), bounds=np.column_stack([-w, w])).fun
    assert model.result_.error**p == pytest.approx(least / w.sum())
    assert 0.4 <= model.result_.coverage < 0.6
    assert model.result_.coverage == pytest.approx(w.sum() / weights.sum())


def test_weights_decide_which_segment_is_large_enough():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"site": rng.choice(["a", "b", "c"], 600, p=[0.1, 0.4, 0.5])})
    y = rng.normal(size=600) * X.site.map({"a": 0.01, "b": 0.2, "c": 3})
    assert fitted(X, y, np.where(X.site == "a", 7.3, 1), coverage=0.3).condition_ == "site = a"
    assert fitted(X, y, coverage=0.3).covers(X)[X.site == "b"].all()
    with pytest.raises(InputError, match="negative in row 0"):
        fitted(X, y, -np.ones(600))


def test_hinges_bend_the_rule_and_print_what_is_predicted():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.uniform(-1, 1, 800), "b": rng.random(800) < 0.5, "c": 500 + rng.random(800)})
    y = np.abs(X.a) + 2 * np.abs(X.c - 500.5) + rng.normal(size=800) * np.where(X.b, 0.05, 1)
    bent, straight = (fitted(X, y, coverage=0.45, hinges=hinges) for hinges in (True, False))
    assert bent.result_.error < straight.result_.error / 3
    printed = eval(bent.result_.rule, {"max": np.maximum, **dict(X.items())})
    assert pickle.loads(pickle.dumps(bent)).predict(X) == pytest.approx(printed, abs=0.01)
    assert bent.predict(X) == pytest.approx(bent.result_.rows.predicted)


def test_hinges_leave_a_sharp_straight_segment_alone():
    X, y = clinic()
    y = y + np.random.default_rng(1).normal(0, 0.01, len(y))
    assert fitted(X, y, hinges=True).predict(X)[X.income.isna()] == pytest.approx(
        y[X.income.isna()], abs=0.04
    )


def test_the_global_prediction_finds_a_segment_that_no_column_shows():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 6))
    y = X.sum(axis=1) + rng.normal(size=3000) * np.where(X.sum(axis=1) < 0, 0.05, 1)
    model = fitted(X[:1000], y[:1000], prediction_column=True, max_terms=1)
    assert re.fullmatch(r"predicted y <= \S{1,9}", model.condition_)
    assert "The global fit gives predicted y =" in str(model)
    assert np.array_equal(model.covers(X[:1000]), model.result_.rows.covered)
    assert held_out(model, X[1000:], y[1000:]).error < 0.15
