"""The model on HiGHS, racing a branch and bound that has not ended at once.

Branching drowns where the best set is made of many small parts, and there the model is nearly exact.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

import numpy as np

from optsup.core.deadline import Deadline
from optsup.core.search import VALUE, Search
from optsup.families import costs
from optsup.families.routes.base import Sets
from optsup.families.routes.modelled import ModelRoute, solvers_are_exact

if TYPE_CHECKING:
    from optsup.models.builder import SetModel


def gap(search: Search) -> float:
    """In points of average weight."""
    return (
        (search.bound - search.cutoff)
        * np.count_nonzero(search.weights)
        / float(np.abs(search.weights).sum() or 1)
    )


def may_win(n_cells: float, search: Search) -> bool:
    """The relaxation keeps much of the positive weight, so it is tight only if the best set does too."""
    keeps_much = 4 * search.cutoff >= np.maximum(search.weights, 0).sum()
    return bool(n_cells <= costs.RIVAL_CELLS and keeps_much and solvers_are_exact(search.weights))


def race(
    family: Sets, prove: Callable[[], bool], search: Search, deadline: Deadline, is_favoured: bool
) -> bool:
    """`prove()`, with the model beside it. The first to end cancels `deadline`, unless it gave up."""
    model = family.model(search.weights, np.arange(family.n_points), deadline)
    is_likely = is_favoured or gap(search) <= costs.NARROW_GAP / 3
    if model.program.rows.matrix.nnz > costs.RIVAL_NONZEROS * (5 if is_likely else 1):
        return prove()
    own, went_on = search.branch(search.weights, deadline), True
    if search.needs_set:
        own.offer(search.members)
    with ThreadPoolExecutor(1) as pool:
        solving = pool.submit(_solve, family, model, own, search, is_favoured and search.needs_set)
        try:
            went_on = prove()
        finally:
            if went_on or not _is_promising(own, search):
                deadline.cancel()
    if not search.settled:
        solving.result()
        if own.value > search.value:
            search.absorb(own, own.members)
        search.limit(max(own.bound, search.floor))
        search.route = own.route if search.settled else search.route
    if not search.needs_set:  # By how much a target was passed would depend on the winner.
        search.ledger[VALUE] = min(search.value, search.target)
    return went_on


def _is_promising(own: Search, branching: Search) -> bool:
    """Whether the model is ahead, or close to its end."""
    return (own.needs_set and own.bound < branching.bound) or gap(own) <= costs.NARROW_GAP


def _solve(family: Sets, model: "SetModel", own: Search, branching: Search, is_trusted: bool) -> None:
    """Unless trusted, give up the core after a trial that does not promise much."""
    deadline = own.deadline
    if not own.needs_set:
        family.guess(own)
    if not is_trusted:
        with deadline.share(1, at_most=costs.RIVAL_TRIAL_SECONDS) as own.deadline:
            ModelRoute("highs").solve(lambda: model, own)
        own.deadline = deadline
    if is_trusted or _is_promising(own, branching):
        ModelRoute("highs").solve(lambda: model, own)
    if own.settled:
        deadline.cancel()
