"""The condition learners on their own: the best rows for losses that are already known."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from optsup.core.deadline import DEFAULT_TIME_LIMIT, Deadline, run_within
from optsup.core.errors import InputError, require_choice, require_count
from optsup.core.literals import evaluate, format_dnf
from optsup.core.tables import as_column, numbers, require_same_index
from optsup.core.words import counted
from optsup.regions import Found, Rule
from optsup.regression import covering, encoding
from optsup.regression.exact import exact_cover
from optsup.regression.inputs import features, rows_needed
from optsup.regression.tidying import simplified
from optsup.regression.wording import ordinary, paragraph
from optsup.solvers import chosen_solver

GREEDY: dict[str, covering.Learner] = {
    "swap": covering.swap_cover,
    "ratio": covering.ratio_cover,
    "filter": covering.filter_cover,
    "low_degree": covering.low_degree_cover,
}


@dataclass(frozen=True, eq=False, repr=False)
class BestCondition(Found):
    """The condition of least mean loss that `best_condition` found. It is a region, with `contains(table)`.

    Attributes
    ----------
    condition : str
    n_terms : int
    members : ndarray of bool
        The covered rows.
    shape : Rule
        The condition, for new rows.
    loss : float
        Their mean loss.
    bound : float
        Proven: no condition within the limits has a lower mean loss.
    optimal : bool
        Whether `loss` reaches that bound.

    Examples
    --------
    >>> found = best_condition([[0], [0], [1], [1]], [5, 7, 1, 2], coverage=0.5)
    >>> found.condition, found.loss, found.optimal
    ('x0 = 1', 1.5, True)
    """

    condition: str
    n_terms: int
    loss: float
    bound: float
    optimal: bool

    def __repr__(self) -> str:
        status = "proven best" if self.optimal else f"none has less than {ordinary(self.bound)}"
        rows = counted(int(self.members.sum()), "row")
        return f"{paragraph(self.condition)}\nCovers {rows} with mean loss {ordinary(self.loss)} ({status})."


def best_condition(
    X: Any,
    losses: Any,
    *,
    k: int = 2,
    coverage: float = 0.25,
    max_terms: int | None = None,
    cuts: int | None = 3,
    method: str = "mip",
    solver: str = "auto",
    time_limit: float | None = DEFAULT_TIME_LIMIT,
) -> BestCondition:
    """Find the readable condition under which any fixed model does best.

    Among the ORs of ANDs of statements about the columns that cover enough rows, it has the least mean loss.
    It is not validated: choose it on some rows, and measure it on others.

    Parameters
    ----------
    X : table or array
    losses : array
        Each row's loss under the model, such as its squared error.
    k, coverage, max_terms, cuts, solver, time_limit
        As for `ConditionalRegressor`.
    method : str
        "mip" is exact, and for small inputs. "swap", "ratio", "filter" and "low_degree" are greedy.

    Returns
    -------
    BestCondition

    Raises
    ------
    InputError
        If a loss is negative or missing.
    TooLargeError
        If the terms or the exact model would be too large.

    References
    ----------
    Zhang, Mathew and Juba, AAAI 2017, for the greedy covers.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"a": [True, True, False, False], "b": [True, False, True, False]})
    >>> best_condition(X, [1, 9, 9, 3], coverage=0.5)
    (a AND b) OR (NOT a AND NOT b)
    Covers 2 rows with mean loss 2 (proven best).
    """
    require_choice("method", method, ("mip", *GREEDY))
    if max_terms is not None:
        require_count("max_terms", max_terms, 1)
    frame, name = features(X), chosen_solver(solver)
    require_same_index(X=X, losses=losses)
    column = as_column(losses, "losses", len(frame))
    values, needed = numbers(column, "losses").astype(float), rows_needed(coverage, len(frame))
    if values.min() < 0:
        raise InputError(f"losses is negative in row {column.index[values.argmin()]}. Pass absolute errors.")

    def work(deadline: Deadline) -> BestCondition:
        literals = encoding.literals_of(frame, cuts)
        terms = covering.terms_with_true(evaluate(literals, frame), k)
        cover = covering.Cover.of(terms.bits, len(frame), needed, max_terms)
        if method == "mip":
            exact = exact_cover(cover, values, -1, name, deadline)
            chosen, bound = exact.terms, exact.bound
        else:
            chosen, bound = GREEDY[method](cover, values, -1), float(np.sort(values)[:needed].mean())
        chosen = simplified(cover, chosen)
        members = cover.rows(chosen)
        loss = float(values[members].mean())
        rule = Rule([literals[i] for i in terms.literals_of(term)] for term in chosen)
        text = format_dnf(rule.terms)
        return BestCondition(members, rule, text, len(chosen), loss, min(bound, loss), loss <= bound)

    return run_within(time_limit, work)
