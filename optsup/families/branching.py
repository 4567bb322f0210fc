"""How the branch-and-bound routes spend their time, so that a time-out still leaves a good set and a bound.

Depth-first search proves nothing until it ends. So a hard search first proves easier things: that no set
beats some floor, and then a lower floor. Work is rationed in steps, not seconds, to keep results repeatable.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from optsup.core.arrays import Ints
from optsup.core.deadline import Deadline
from optsup.core.search import FLOOR, UNLIMITED, Search
from optsup.families.batches import in_turn
from optsup.families.rival import Rival

# Searches with the ledger's floor for a number of steps (each a few nanoseconds). True if it got to the end.
Branch = Callable[[Search, int, Deadline], bool]
_INSTANT, _QUICK, _PROBE = 30_000, 20_000_000, 50_000_000


def _attempt(
    branch: Branch, search: Search, steps: int, deadline: Deadline, floor: int | None = None
) -> bool:
    floor = search.floor if floor is None else floor
    search.ledger[FLOOR] = floor
    finished = not deadline.expired and branch(search, steps, deadline)
    search.ledger[FLOOR] = search.floor
    if finished:
        search.limit(max(search.value, floor))
    return finished


def _descend(branch: Branch, search: Search, steps: int) -> None:
    """Lower the bound for as long as each proof takes at most `steps`."""
    while not search.over:
        floor = search.cutoff + 4 * (search.bound - search.cutoff) // 5
        if not _attempt(branch, search, steps, search.deadline, floor):
            break


def exhaust(
    branch: Branch, guess: Callable[[Search], None], search: Search, rival: Rival | None = None
) -> None:
    """Settle `search`, or get as far as its deadline allows."""
    search.route = "branch and bound"
    if _attempt(branch, search, _QUICK, search.deadline) or search.settled:
        return
    guess(search)
    if search.needs_set:
        _descend(branch, search, _PROBE)
    elif rival and not search.over and rival.may_win(search):
        _attempt(branch, search, _PROBE, search.deadline)
    if search.over:
        return
    with search.deadline.share(0.8 if search.needs_set else 1) as most_of_the_time:
        to_the_end = partial(_attempt, branch, search, UNLIMITED, most_of_the_time)
        if rival and rival.may_win(search):
            rival.race(to_the_end, search, most_of_the_time)
        else:
            to_the_end()
    _descend(branch, search, UNLIMITED)


def heaviest_by_branching(
    branch: Branch,
    guess: Callable[[Search], None],
    weights: Ints,
    target: int | None,
    deadline: Deadline,
    rival: Rival | None = None,
) -> Ints:
    """`Family.heaviest`. Where exact values come at once, they are given even if not asked for."""

    def instantly(search: Search) -> None:
        _attempt(branch, search, _INSTANT, deadline)

    fully = partial(exhaust, branch, guess, rival=rival)
    found, exact = [np.empty((0, 2), np.int64)], target is not None
    for row in weights[:, None]:
        if exact:
            bounds = in_turn(instantly, row, None, deadline)
            exact = bool((bounds[:, 0] == bounds[:, 1]).all())
        found.append(bounds if exact else in_turn(fully, row, target, deadline))
    return np.concatenate(found)
