"""Calling a function in another interpreter: the only way to stop library code that never looks up.

An interpreter takes about a second to start, so one that has answered is kept for the next call.
"""

import atexit
import math
import os
import pickle
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import IO, Any, TypeVar

from optsup.core.errors import SolverError
from optsup.solvers import child
from optsup.solvers.solve_state import SolveState

T = TypeVar("T")
Job = tuple[Callable[[SolveState], Any], SolveState]

_BOOTSTRAP = f"import sys; sys.path[:] = sys.argv[2:]; from {__name__} import serve; serve(sys.argv[1])"
# Orders are single bytes and the job is a file, so that writing to a busy worker never blocks.
_RUN, _STOP = b"r", b"s"
# HiGHS recurses along chains of implications, and tens of thousands of links overflow the usual 8 MB.
_STACK_BYTES = 250 * 2**20

_idle: list["_Worker"] = []
_open: set["_Worker"] = set()


def call_isolated(function: Callable[[SolveState], T], search: SolveState, grace: float = 0.2) -> T | None:
    """Return `function` of a copy of `search`, whose points and bounds are passed on to the original.

    Once the original should stop, so should the copy. A worker that has not answered `grace` seconds later
    is killed, and the result is None.
    """
    worker, result = _take_worker(), None
    try:
        result = worker.call(function, search, grace)
    finally:
        if result is None:
            worker.close()
        else:
            _idle.append(worker)
    return result


def _take_worker() -> "_Worker":
    while True:
        try:
            worker = _idle.pop()
        except IndexError:
            return _Worker()
        if worker.process.poll() is None:
            return worker
        worker.close()


class _Worker:
    def __init__(self) -> None:
        self._folder = Path(tempfile.mkdtemp(prefix="optsup-"))
        # Files that a killed solver leaves behind go with the folder.
        environment = os.environ | dict.fromkeys(("TMPDIR", "TMP", "TEMP"), str(self._folder))
        command = [sys.executable, "-c", _BOOTSTRAP, str(self._folder), *map(str, sys.path)]
        with (self._folder / "log").open("wb") as log:
            self.process = child.start(command, stdin=subprocess.PIPE, stderr=log, env=environment, bufsize=0)
        _open.add(self)
        self._messages: SimpleQueue[tuple[str, Any]] = SimpleQueue()
        threading.Thread(target=self._read_messages, daemon=True).start()

    def call(self, function: Callable[[SolveState], Any], search: SolveState, grace: float) -> Any:
        with (self._folder / "job").open("wb") as file:
            pickle.dump((function, search.detached()), file, pickle.HIGHEST_PROTOCOL)
        self._order(_RUN)
        give_up = math.inf
        while time.monotonic() < give_up:
            if give_up == math.inf and search.should_stop:
                give_up = time.monotonic() + grace
                self._order(_STOP)
                child.interrupt(self.process)
            try:
                kind, content = self._messages.get(timeout=child.POLL_SECONDS)
            except Empty:
                continue
            if kind == "point":
                search.offer(content)
            elif kind == "bound":
                search.raise_bound(content)
            elif kind == "result":
                return content
            elif give_up < math.inf:
                break  # Some solvers take an interrupt badly, and their answer is no longer needed.
            else:
                raise SolverError(content if kind == "error" else self._cause_of_death())
        return None

    def close(self) -> None:
        child.kill(self.process)
        assert self.process.stdin is not None
        self.process.stdin.close()
        shutil.rmtree(self._folder, ignore_errors=True)
        _open.discard(self)

    def _order(self, order: bytes) -> None:
        assert self.process.stdin is not None
        with suppress(OSError):  # The reader reports a dead worker.
            self.process.stdin.write(order)

    def _read_messages(self) -> None:
        assert self.process.stdout is not None
        with (
            self.process.stdout as raw,
            open(raw.fileno(), "rb", closefd=False) as pipe,
            suppress(EOFError, pickle.UnpicklingError),
        ):
            while True:
                self._messages.put(pickle.load(pipe))
        self._messages.put(("end", None))

    def _cause_of_death(self) -> str:
        last_words = (self._folder / "log").read_text(errors="replace")[-300:].strip()
        return f"The solver's process died. {last_words or 'It may have run out of memory.'}"


@atexit.register
def _close_all() -> None:
    """Busy workers too: after a second Ctrl-C, the threads that use them are not unwound."""
    for worker in tuple(_open):
        worker.close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)
    os.register_at_fork(after_in_child=_open.clear)


def serve(folder: str) -> None:
    """The worker's side of `call_isolated`."""
    # A handler that does nothing, since SIG_IGN would be inherited by the solvers that this process starts.
    signal.signal(signal.SIGINT, lambda number, frame: None)
    pipe = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Whatever a library prints must not mix with the messages.
    jobs: SimpleQueue[Job] = SimpleQueue()
    threading.Thread(target=_take_orders, args=(folder, jobs), daemon=True).start()
    threading.stack_size(_STACK_BYTES)
    with ThreadPoolExecutor(1) as deep_thread:
        while True:
            deep_thread.submit(_answer, *jobs.get(), pipe).result()


def _take_orders(folder: str, jobs: SimpleQueue[Job]) -> None:
    try:
        while order := os.read(0, 1):
            if order == _RUN:
                function, search = pickle.loads(Path(folder, "job").read_bytes())
                jobs.put((function, search))
            else:
                search.deadline.cancel()
    except Exception:
        traceback.print_exc()
        os._exit(1)
    # The pipe closes only when the parent is gone.
    shutil.rmtree(folder, ignore_errors=True)
    if sys.platform != "win32":
        os.killpg(os.getpid(), signal.SIGKILL)
    os._exit(1)


def _answer(function: Callable[[SolveState], Any], search: SolveState, pipe: IO[bytes]) -> None:
    sent = search.x

    def send(kind: str, content: Any) -> None:
        with suppress(BrokenPipeError):  # The other thread sees that the parent is gone, and cleans up.
            pipe.write(pickle.dumps((kind, content)))
            pipe.flush()

    def send_progress(value: float | None, bound: float) -> None:
        nonlocal sent
        if search.x is not sent:
            sent = search.x
            send("point", sent)
        send("bound", search.bound)

    search.on_progress = send_progress
    try:
        send("result", function(search))
    except SolverError as error:
        send("error", str(error))
