"""Tables that are built once, among threads and across a fork."""

import pickle
import threading
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from multiprocessing import get_all_start_methods, get_context

import pytest
from numba.core.compiler_lock import global_compiler_lock

from optsup.core.deadline import Deadline, OutOfBudget
from optsup.core.errors import Interrupted
from optsup.core.once import once

forks = pytest.mark.skipif("fork" not in get_all_start_methods(), reason="needs fork")
pytestmark = [pytest.mark.timeout(300), pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")]


class Owner:
    n_built = 0

    @once
    def table(self, deadline, meanwhile=lambda: None):
        deadline.check()
        meanwhile()
        self.n_built += 1
        return [self.n_built]


@pytest.fixture
def busy():
    """An owner whose table another thread is building, and what lets that thread finish."""
    owner, started, go = Owner(), threading.Event(), threading.Event()
    with ThreadPoolExecutor(1) as pool:
        pool.submit(owner.table, Deadline(), lambda: (started.set(), go.wait()))
        started.wait()
        yield owner, go
        go.set()


def test_one_owner_does_not_wait_for_another(busy):
    assert Owner().table(Deadline()) == [1]


def test_threads_share_one_table(busy):
    owner, go = busy
    with ThreadPoolExecutor(3) as pool:
        tables = [pool.submit(owner.table, Deadline()) for _ in range(3)]
        go.set()
    assert all(table.result() is tables[0].result() for table in tables) and owner.n_built == 1


def test_waiting_ends_at_the_deadline_and_is_not_remembered(busy):
    owner, go = busy
    with pytest.raises(OutOfBudget):
        owner.table(Deadline(0))
    go.set()
    assert owner.table(Deadline()) == [1]


def succeeds_in_a_fork(work):
    process = get_context("fork").Process(target=work, daemon=True)
    process.start()
    process.join()
    return process.exitcode == 0


@forks
def test_forked_child_builds_for_itself(busy):
    assert succeeds_in_a_fork(lambda: busy[0].table(Deadline()))


@forks
def test_forked_child_can_compile_though_another_thread_was_compiling():
    import_module("optsup.core.jit")
    started = threading.Event()

    def compile_slowly():
        with global_compiler_lock:
            started.set()
            threading.Event().wait(0.2)

    threading.Thread(target=compile_slowly).start()
    started.wait()
    assert succeeds_in_a_fork(global_compiler_lock.acquire)


def test_interruption_crosses_processes():
    assert pickle.loads(pickle.dumps(Interrupted({"value": 3}))).result == {"value": 3}
