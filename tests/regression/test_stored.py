"""Regressors pickled by release 0.1.0 open, print and predict as they did."""

import pickle
from pathlib import Path

import pandas as pd
import pytest

from optsup.core.errors import InputError
from optsup.regression import ConditionalRegressor, held_out

FOLDER = Path(__file__).parent / "stored"
EXPECTED = pd.read_csv(FOLDER / "expected-v1.csv")
X = EXPECTED[["age", "smoker", "site", "dose"]]
CAUTION = (
    "The coefficients were fitted after selecting the condition on the same rows, so the training error is "
    "optimistic and the usual standard errors do not apply."
)


@pytest.fixture(params=["as stored", "stored again"])
def stored(request):
    def load(name):
        model = pickle.loads((FOLDER / f"{name}-v1.pkl").read_bytes())
        return model if request.param == "as stored" else pickle.loads(pickle.dumps(model))

    return load


def test_conditional_regressor(stored):
    model = stored("conditional")
    assert model.predict(X) == pytest.approx(EXPECTED.conditional)
    assert model.covers(X).tolist() == EXPECTED.covers.tolist()
    assert repr(model) == "ConditionalRegressor(random_state=0, sparsity=1)"
    assert str(model).splitlines() == [
        "IF age > 30 AND NOT smoker THEN y = 1.2*dose + 0.3",
        "Covers 133 of 240 training rows (55.4%) with RMS error 0; the global fit has 0.7092 on all.",
        CAUTION,
    ]


def test_reference_class_regressor(stored):
    model = stored("reference")
    assert model.predict(X) == pytest.approx(EXPECTED.reference)
    assert str(model) == (
        "ReferenceClassRegressor(random_state=0, sparsity=1), fitted. Each row has its own IF ... THEN rule, "
        "which `explain(row)` shows."
    )
    assert str(model.explain(X.iloc[5])).splitlines() == [
        "IF (age <= 30 AND site = north) OR (age > 50 AND NOT smoker) THEN y = 0.03382*age - 1.42",
        "Covers 107 of 240 training rows (44.6%) with RMS error 0.4364; the global fit has 0.7092 on all.",
        "The query satisfies age <= 30 AND site = north: 35 rows, with RMS error 0.5909.",
        CAUTION,
    ]


def test_what_is_new_works_on_a_stored_model_or_says_why_not(stored):
    model = stored("conditional")
    assert model.get_params()["hinges"] is False
    assert model.result_.region.contains(X).tolist() == EXPECTED.covers.tolist()
    assert held_out(model, X, EXPECTED.conditional + 1).error == pytest.approx(1)
    assert model.predict(X.assign(site=None)) == pytest.approx(EXPECTED.conditional)
    with pytest.raises(InputError, match="Fit it again"):
        model.predict_interval(X)
    assert stored("reference").predict_interval(X).mean(axis=1) == pytest.approx(EXPECTED.reference)


def test_a_later_format_is_refused():
    model = ConditionalRegressor()
    with pytest.raises(InputError, match="Upgrade optsup"):
        model.__setstate__(model.__getstate__() | {"_format": 99})
