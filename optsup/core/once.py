"""Tables that a family builds on first use and then shares between threads."""

import functools
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from optsup.core.deadline import Deadline

T = TypeVar("T")
_POLL_SECONDS = 0.02
# A lock for each table under construction. They are kept here so that their owners stay picklable.
_building: dict[tuple[int, str], Any] = {}


def once(build: Callable[..., T]) -> Callable[..., T]:
    """Keep a method's first result. Its arguments, such as a deadline, must not affect that result.

    An exception is not kept, so a method that runs out of time should raise.
    """
    key = f"_kept_{build.__name__}"

    @functools.wraps(build)
    def get(self: Any, *arguments: Any) -> T:
        if key not in vars(self):
            with _turn((id(self), key), next((it for it in arguments if isinstance(it, Deadline)), None)):
                if key not in vars(self):
                    vars(self).setdefault(key, build(self, *arguments))
        return vars(self)[key]  # type: ignore[no-any-return]

    return get


@contextmanager
def _turn(table: tuple[int, str], deadline: Deadline | None) -> Iterator[None]:
    """Wait for another thread that builds this table, but not past the deadline.

    The method itself then meets the expired deadline, and gives up in its own way.
    """
    lock = _building.setdefault(table, threading.RLock())
    while not lock.acquire(timeout=_POLL_SECONDS):
        if deadline is not None and deadline.expired:
            yield
            return
    try:
        yield
    finally:
        _building.pop(table, None)
        lock.release()


def is_built(owner: Any, method: str) -> bool:
    return f"_kept_{method}" in vars(owner)


# The threads that hold these locks do not exist in a forked child.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_building.clear)
