"""CBC on a model that PuLP writes.

PuLP's own call cannot be interrupted, keeps eight digits of each value, and reads a time-out as optimal in
version 3.3. So the process is started and read here.
"""

import math
import os
import re
import shutil
import subprocess
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np
import pulp

from optsup.core.arrays import Floats
from optsup.core.deadline import Deadline
from optsup.core.errors import SolverError
from optsup.solvers import child
from optsup.solvers.back_end import Optimum
from optsup.solvers.isolation import call_isolated
from optsup.solvers.program import Program, Status
from optsup.solvers.pulp_model import build_problem
from optsup.solvers.solve_state import SolveState

# With integer preprocessing, CBC 2.10.3 and cbcbox 2.929 each call a worse point optimal on some tiny models.
OPTIONS = ("-ratioGap", "0", "-allowableGap", "0", "-timeMode", "elapsed", "-preprocess", "off")
# PuLP takes over a second to build and write a larger model, and cannot be stopped meanwhile.
ISOLATED_NONZEROS = 100_000


@cache
def find_cbc() -> str | None:
    """The path of a CBC program. PuLP 3.3 finds cbcbox's only in an activated environment."""
    candidates = ["cbc", bundled_cbc()]
    with suppress(ImportError):
        import cbcbox

        candidates.insert(0, cbcbox.cbc_bin_path())
    return next(filter(starts, filter(None, map(shutil.which, candidates))), None)


@cache
def starts(executable: str) -> bool:
    """Whether this CBC runs here. The one that PuLP bundles for macOS is for Intel processors only."""
    try:
        trial = subprocess.run([executable, "-quit"], input=b"", capture_output=True, timeout=60)
    except (OSError, subprocess.TimeoutExpired):
        return False
    return trial.returncode == 0


def bundled_cbc() -> str:
    """Where PuLP 3.3 keeps its own CBC; empty in PuLP 4."""
    return getattr(getattr(pulp, "PULP_CBC_CMD", None), "pulp_cbc_path", "")


def run_cbc(executable: str, program: Program, search: SolveState) -> Optimum | Status:
    with tempfile.TemporaryDirectory(prefix="optsup-", ignore_cleanup_errors=True) as name:
        folder = Path(name)
        write = partial(_write_model, program, folder / "model.mps")
        names = call_isolated(write, search) if program.rows.matrix.nnz > ISOLATED_NONZEROS else write(search)
        if names is None:
            return Status.STOPPED
        job = _Job(executable, folder, names, program, search)
        if program.integer.any() and search.target is not None and math.isfinite(search.target):
            outcome = job.decide_target()
            if outcome is not Status.STOPPED or search.should_stop:
                return outcome
        return job.optimize()


def _write_model(program: Program, path: Path, search: SolveState) -> list[str]:
    """The names of the file's columns, which leave out unused variables and may add one of PuLP's own."""
    written = build_problem(program, search.objective.costs)[0].writeMPS(str(path))
    return written[0] if isinstance(written, tuple) else [variable.name for variable in written]


@dataclass(frozen=True)
class _Job:
    executable: str
    folder: Path
    names: list[str]
    program: Program
    search: SolveState

    def optimize(self) -> Optimum | Status:
        options = []
        if self.program.integer.any() and self.search.x is not None:
            self._write_start(self.search.x)
            options = ["-mipStart", "start.txt"]
        return self._run(options)

    def decide_target(self) -> Optimum | Status:
        """CBC has no target, but it can seek one point below a cut-off, or prove that there is none."""
        assert self.search.target is not None
        cutoff = self.search.objective.cost_just_short_of(self.search.target)
        outcome = self._run(["-cutoff", repr(cutoff), "-maxSolutions", "1"], cutoff)
        if outcome is Status.INFEASIBLE:
            self.search.offer_bound(cutoff)
            return Status.STOPPED
        return outcome

    def _run(self, options: list[str], cutoff: float = math.inf) -> Optimum | Status:
        search = self.search
        log = self._execute(options)
        if isinstance(log, Status):
            return log
        with (self.folder / "status.txt").open(errors="replace") as file:
            headline = file.readline()
        # Cut short, CBC can take an unfinished LP for an infeasible one, and so claim a proof.
        if not search.deadline.expired:
            if headline.startswith("Optimal"):
                return Optimum(self._read_point())
            if headline.startswith(("Infeasible", "Integer infeasible")):
                return Status.INFEASIBLE
            if headline.startswith("Unbounded"):
                return Status.UNBOUNDED
            if not headline.startswith("Stopped") or "difficulties" in headline:
                raise SolverError(f"CBC failed ({headline.strip()}). Try solver 'highs'.")
        # CBC saves numbers even when it has found no feasible point.
        x = self._read_point()
        cost = float(search.objective.costs @ x) if search.offer_if_feasible(x) else math.inf
        if self.program.integer.any():
            search.offer_bound(read_bound(log, min(cost, cutoff, search.cost)))
        return Status.STOPPED

    def _execute(self, options: list[str]) -> str | Status:
        """CBC's log if it has saved an answer, and otherwise the reason that it has not."""
        deadline = self.search.deadline
        if deadline.expired:
            return Status.STOPPED
        limit = ["-seconds", repr(deadline.remaining)] if math.isfinite(deadline.remaining) else []
        action = "-solve" if self.program.integer.any() else "-initialSolve"
        command = [self.executable, "model.mps", *OPTIONS, *limit, *options, action]
        outputs = ["-solution", "status.txt", "-saveSolution", "point.bin"]
        point = self.folder / "point.bin"
        point.unlink(missing_ok=True)
        log, exit_code = _run_process([*command, *outputs], self.folder, deadline)
        if exit_code == 0 and point.exists():
            return log
        if exit_code != 0 and not deadline.expired:
            # CBC 2.10 crashes on -solution after bounds alone have shown infeasibility, and loses its log.
            log = _run_process(command, self.folder, deadline)[0]
        if deadline.expired:
            return Status.STOPPED
        if "Problem is infeasible" in log:
            return Status.INFEASIBLE
        ending = " ".join(log.split())[-200:]
        raise SolverError(f"CBC gave no answer (exit code {exit_code}: {ending}). Try solver 'highs'.")

    def _columns(self) -> list[tuple[int, int]]:
        """Each variable's position in the file and in the program."""
        return [(k, int(name[1:])) for k, name in enumerate(self.names) if name.startswith("x")]

    def _write_start(self, x: Floats) -> None:
        lines = (f"{k} x{j} {float(x[j])!r}\n" for k, j in self._columns())
        (self.folder / "start.txt").write_text("Feasible - objective value 0\n" + "".join(lines))

    def _read_point(self) -> Floats:
        # The file ends with the columns' values and then their reduced costs, as doubles.
        values = np.fromfile(self.folder / "point.bin", np.float64)[-2 * len(self.names) :]
        x = np.clip(0.0, self.program.lower, self.program.upper)
        for k, j in self._columns():
            x[j] = values[k]
        return x


def _run_process(command: list[str], folder: Path, deadline: Deadline) -> tuple[str, int]:
    """The log and the exit code. CBC is interrupted at the deadline, and killed if that does not end it."""
    # Some builds link OpenBLAS, which would start a thread for every core.
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    log, give_up = None, math.inf
    # Should this process be killed, CBC's next write to its log meets a closed pipe and ends it too.
    with child.start(
        command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, stderr=subprocess.STDOUT
    ) as cbc:
        try:
            while log is None and time.monotonic() < give_up:
                with suppress(subprocess.TimeoutExpired):
                    log = cbc.communicate(timeout=child.POLL_SECONDS)[0]
                if deadline.expired and give_up == math.inf:
                    give_up = time.monotonic() + child.GRACE_SECONDS
                    child.interrupt(cbc)
        finally:
            child.kill(cbc)
    return (log or b"").decode(errors="replace"), cbc.returncode


def read_bound(log: str, ceiling: float) -> float:
    """The lower bound that the log of an unfinished search proves.

    Some stops print the best cost, `ceiling`, in the bound's place; that proves nothing.
    """
    match = re.search(r"^Lower bound:\s+(-?\d[\d.e+-]*)", log, re.MULTILINE)
    if match is None:
        return -math.inf
    printed = float(match[1])
    rounding = max(1e-3, 1e-5 * abs(printed))  # Builds print three decimals or six digits.
    return printed - rounding if printed + rounding < min(ceiling, 1e49) else -math.inf
