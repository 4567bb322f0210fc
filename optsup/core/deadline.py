"""Time limits and Ctrl-C, as one mechanism: Ctrl-C makes the deadline arrive now."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np

from optsup.core.errors import InputError, Interrupted

DEFAULT_TIME_LIMIT = 300.0
T = TypeVar("T")


class OutOfBudget(Exception):
    """A step that has no partial answer ran out of time or of its allowance of work."""


class Deadline:
    """A moment at which work should wind down. Python code asks `expired`; kernels poll `flag[0]`.

    The flag is raised on time only inside a `with` block. A copy sent to another process keeps the moment.
    """

    def __init__(self, seconds: float | None = None) -> None:
        self._end = math.inf if seconds is None else time.monotonic() + seconds
        self.flag = np.zeros(1, np.uint8)
        self._listeners: list[Callable[[], Any]] = []
        self._timers: list[threading.Timer] = []

    @property
    def remaining(self) -> float:
        """Seconds left; infinite without a limit."""
        return 0.0 if self.flag[0] else max(0.0, self._end - time.monotonic())

    @property
    def expired(self) -> bool:
        return self.remaining == 0

    def check(self) -> None:
        if self.expired:
            raise OutOfBudget

    def cancel(self) -> None:
        """Make the deadline arrive now."""
        self.flag[0] = 1
        for listener in tuple(self._listeners):
            listener()

    @contextmanager
    def notifying(self, listener: Callable[[], Any]) -> Iterator[None]:
        """Call `listener`, from another thread, if the deadline arrives during the block."""
        self._listeners.append(listener)
        try:
            if self.flag[0]:
                listener()
            yield
        finally:
            self._listeners.remove(listener)

    @contextmanager
    def share(self, fraction: float, at_most: float = math.inf) -> Iterator["Deadline"]:
        """A deadline for one step, which may use `fraction` of the time left, up to `at_most` seconds."""
        with Deadline(min(self.remaining * fraction, at_most)) as step, self.notifying(step.cancel):
            yield step

    def __enter__(self) -> "Deadline":
        timer = threading.Timer(self.remaining, self.cancel)
        timer.daemon = True
        self._timers.append(timer)
        if len(self._timers) == 1 and timer.interval < threading.TIMEOUT_MAX:
            timer.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._timers.pop().cancel()

    def __reduce__(self) -> tuple[Any, ...]:
        return _at_wall_time, (time.time() + self.remaining,)


def _at_wall_time(moment: float) -> Deadline:
    return Deadline(moment - time.time())


def run_within(time_limit: float | None, work: Callable[[Deadline], T]) -> T:
    """Run `work` under a deadline. On Ctrl-C let it wind down, then raise `Interrupted` with its result.

    The work runs in a second thread, because Python sees no signal while compiled code holds the main one.
    A second Ctrl-C does not wait.
    """
    if time_limit is not None and not time_limit >= 0:
        raise InputError(f"time_limit must be a number of seconds, or None for no limit; got {time_limit!r}.")
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(work(deadline))
        except BaseException as error:
            outcome.set_exception(error)

    with Deadline(time_limit) as deadline:
        try:
            threading.Thread(target=run, daemon=True).start()
            _wait_for(outcome)
        except KeyboardInterrupt:
            deadline.cancel()
            _wait_for(outcome)
            raise Interrupted(outcome.result()) from None
    return outcome.result()


def _wait_for(outcome: Future[Any]) -> None:
    # Short waits, since an endless one cannot be interrupted on every platform.
    while not outcome.done():
        wait([outcome], timeout=0.1)
