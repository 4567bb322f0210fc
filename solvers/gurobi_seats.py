"""Gurobi environments, each of which may take a seat of the licence.

An environment and its models serve one thread at a time. So one is lent for each run, and another is opened
only while all are in use.
"""

import multiprocessing
import os
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import gurobipy

# Given when the environment starts, OutputFlag also hides the licence banner.
PARAMETERS = {"OutputFlag": 0, "Threads": 1, "MIPGap": 0.0, "MIPGapAbs": 0.0}
# Gurobi swaps the process's SIGINT handler as it starts, and solves in several threads can then lose Ctrl-C.
# This parameter, which gurobipy uses itself, is not in the manual; a test watches its effect.
PARAMETERS["GURO_PAR_NOSIGNALS"] = 1


class Seat:
    """An environment, which closes with the last thread or back end that has used it."""

    def __init__(self) -> None:
        self.environment = gurobipy.Env(params=PARAMETERS)
        self.in_use = threading.Lock()
        self._models: dict[weakref.ref[Any], gurobipy.Model] = {}
        # At exit, a daemon thread may still be solving.
        weakref.finalize(self, _close, self._models, self.environment, os.getpid()).atexit = False

    def model_of(self, owner: object) -> gurobipy.Model:
        """The model of `owner` here. Those of dead owners are freed now, when no other thread is solving."""
        for dead in [key for key in self._models if key() is None]:
            self._models.pop(dead).dispose()
        if (key := weakref.ref(owner)) not in self._models:
            self._models[key] = gurobipy.Model(env=self.environment)
        return self._models[key]


def _close(models: dict[Any, gurobipy.Model], environment: gurobipy.Env, process: int) -> None:
    if process == os.getpid():
        for model in models.values():
            model.dispose()
        environment.dispose()


_open: list[weakref.ref[Seat]] = []
_last_used = threading.local()


@contextmanager
def borrowed(preferred: Seat | None = None) -> Iterator[Seat]:
    seats = sorted(filter(None, (seat() for seat in tuple(_open))), key=lambda seat: seat is not preferred)
    seat = next((seat for seat in seats if seat.in_use.acquire(blocking=False)), None)
    if seat is None:
        seat = Seat()
        seat.in_use.acquire()
        _open.append(weakref.ref(seat, _forget))
    # A job's threads end with the job, and so free the licence. A user's main thread lives on.
    if threading.current_thread() is not threading.main_thread() or multiprocessing.parent_process():
        _last_used.seat = seat
    try:
        yield seat
    finally:
        seat.in_use.release()


def _forget(seat: weakref.ref[Seat]) -> None:
    if seat in _open:
        _open.remove(seat)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_open.clear)
