"""The format of a pickled regressor, and the way up from earlier ones."""

from dataclasses import replace
from typing import Any

import numpy as np

from optsup.core.errors import InputError
from optsup.regression.formulas import Formula, Predictor
from optsup.regression.posing import Vocabulary
from optsup.regression.problem import Problem

FORMAT = 2


def upgraded(state: dict[str, Any]) -> dict[str, Any]:
    """An estimator's attributes in the present format. Format 1 carried no number."""
    state = dict(state)
    if (version := state.pop("_format", 1)) > FORMAT:
        raise InputError(
            f"This model is stored in format {version}, and this optsup reads up to {FORMAT}. Upgrade optsup."
        )
    if version == 1:
        state |= {"hinges": False, "prediction_column": False, "_baseline": None}
        if "result_" in state:
            _upgrade_conditional(state)
        if "_classes" in state:
            _upgrade_reference(state["_classes"], state["_reporter"])
    return state


def _upgrade_conditional(state: dict[str, Any]) -> None:
    """Format 1 kept no medians, global fit or validation errors, and claimed too much for some methods."""
    fit = state["result_"]
    guaranteed = fit.guaranteed and fit.method != "dense" and state["max_terms"] is None
    state["result_"] = replace(fit, literals=state["terms_"], guaranteed=guaranteed)
    state["_formula"] = Formula(
        {Predictor(name): value for name, value in fit.coefficients.items()}, fit.intercept
    )
    state |= dict.fromkeys(("_global", "_calibration", "_fingerprints"))


def _upgrade_reference(classes: Any, reporter: Any) -> None:
    spelling, old = vars(classes).pop("_spelling"), reporter.vocabulary
    for holder in (classes, reporter):
        problem = holder._problem
        holder._problem = Problem(
            **vars(problem), spelling=spelling, observations=np.arange(len(problem.table))
        )
    classes.only = classes._calibration = reporter._verdicts = reporter._is_real = None
    reporter._guaranteed &= reporter._method != "dense"
    predictors = [Predictor(name) for name in old.predictors]
    reporter.vocabulary = Vocabulary(old.target, predictors, old.literals, old.units, old.order)
