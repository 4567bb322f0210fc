"""Minimal generators of a closure system: its shattered sets."""

from collections.abc import Iterator

import numpy as np

from optsup.core.deadline import DEFAULT_TIME_LIMIT, Deadline, OutOfBudget, run_within
from optsup.core.errors import TooLargeError
from optsup.families.base import Family, require_family
from optsup.families.closure import require_closure_system


def minimal_generators(family: Family, *, size: int | None = None) -> Iterator[tuple[int, ...]]:
    """The sets of rows in which no row lies in the closure of the others, one at a time.

    Parameters
    ----------
    family
        A closure system, or a `KDNF` with any number of terms.
    size
        Only those with so many rows; by default all.

    Returns
    -------
    iterator of tuples
        Row positions. Of identical rows, the first stands for all.

    Raises
    ------
    InputError
        If the family is no closure system.

    Examples
    --------
    >>> import optsup
    >>> sorted(optsup.minimal_generators(optsup.Upsets([[1, 2], [2, 1], [3, 3]])))
    [(), (0,), (0, 1), (1,), (2,)]
    """
    require_family(family)
    rows, system = family.first_rows, require_closure_system(family).capacity
    batches = system.generator_batches(Deadline(), lambda: size or 0, size)
    wanted = (np.sort(rows[chosen], axis=1) for chosen, _ in batches if size in (None, chosen.shape[1]))
    return (tuple(generator) for batch in wanted for generator in batch.tolist())


def count_generators(family: Family, *, time_limit: float | None = DEFAULT_TIME_LIMIT) -> tuple[int, ...]:
    """The exact numbers of minimal generators with 0, 1, ... h points.

    Parameters
    ----------
    family
        A closure system, or a `KDNF` with any number of terms.
    time_limit
        Seconds; None for no limit.

    Returns
    -------
    tuple of int

    Raises
    ------
    InputError
        If the family is no closure system.
    TooLargeError
        If the count does not end in time.

    Examples
    --------
    >>> import optsup
    >>> optsup.count_generators(optsup.Upsets([[1, 2], [2, 1], [3, 3]]))
    (1, 3, 1)
    """
    require_family(family)
    system = require_closure_system(family).capacity
    try:
        return tuple(
            run_within(time_limit, lambda deadline: system.count_generators(deadline.remaining, deadline))
        )
    except OutOfBudget:
        raise TooLargeError(
            "There are too many generators to count. Estimate with count(method='mingen')."
        ) from None
