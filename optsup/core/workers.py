"""Seeded tasks on all cores, or on whatever joblib back end is active."""

import copy
import functools
import itertools
from collections.abc import Callable, Iterable, Iterator
from enum import IntEnum
from typing import Any, TypeVar

import numpy as np

from optsup.core.deadline import Deadline
from optsup.core.errors import InputError
from optsup.core.seeds import generator

T = TypeVar("T")
Task = Callable[[Any, np.random.Generator, Deadline], T]


class Stream(IntEnum):
    """Jobs that must not share random numbers. A family's parts count on from `CHAINS`."""

    RESAMPLES = 0
    SECOND_DESIGN = 1
    PILOT = 2
    FOLDS = 3
    STABILITY = 4
    SIGNS = 5
    TAIL = 6
    CHAINS = 10


class Workers:
    """Runs numbered tasks. A task's random numbers depend on its number alone, so any pool gives one result.

    Create it in the caller's thread: joblib keeps the active back end per thread.
    """

    def __init__(self, workers: int, rng: Any) -> None:
        from joblib.parallel import get_active_backend

        if not isinstance(workers, int | np.integer) or workers == 0:
            raise InputError(f"workers must be a number of cores, or -1 for all; got {workers!r}.")
        self._entropy = generator(rng).integers(2**63, size=2).tolist()
        self.count = workers
        back_end = get_active_backend(prefer="threads")[0]
        # Results are read as they come, which joblib's "multiprocessing" cannot offer; loky's processes can.
        self._back_end = back_end if back_end.supports_return_generator else "loky"

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_back_end": "threading"}

    def locally(self) -> "Workers":
        """The same random numbers on this machine's threads, for work that may outlive a cluster."""
        return copy.copy(self)

    def rng(self, stream: int) -> np.random.Generator:
        """For a job that is not split into tasks."""
        return np.random.default_rng(np.random.SeedSequence(self._entropy, spawn_key=(stream,)))

    def map(self, task: Task[T], items: Iterable[Any], deadline: Deadline, stream: int) -> Iterator[T]:
        """`task(item, rng, deadline)` in order, until the deadline; the first item always runs."""
        from joblib import Parallel, delayed

        numbered = itertools.takewhile(lambda pair: not (pair[0] and deadline.expired), enumerate(items))
        run = delayed(functools.partial(_run, task, self._entropy, stream, deadline))
        pool = Parallel(self.count, backend=self._back_end, return_as="generator", batch_size=1)
        return pool(itertools.starmap(run, numbered))


def _run(task: Task[T], entropy: list[int], stream: int, deadline: Deadline, number: int, item: Any) -> T:
    rng = np.random.default_rng(np.random.SeedSequence(entropy, spawn_key=(stream, number)))
    with deadline:
        return task(item, rng, deadline)
