"""Programs as LP and MPS files."""

import errno
import itertools
import os
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from optsup.core.errors import InputError
from optsup.core.files import replacing, require_suffix
from optsup.solvers.program import Program
from optsup.solvers.registry import check_solver

SUFFIXES = (".lp", ".mps")
# Anything else could be read as a keyword, a number or an operator.
_LABEL = re.compile(r"[A-Za-z0-9_]{0,200}")


def write(program: Program, path: str | os.PathLike[str], *, labels: Sequence[str] = ()) -> None:
    """Write a program as an LP or MPS file, whole or not at all.

    Variable j is named "cj". An offset becomes the cost of one more variable, which is fixed at 1.

    Parameters
    ----------
    program : Program
        What to write.
    path : str or Path
        Its ending, `.lp` or `.mps`, picks the format.
    labels : sequence of str, optional
        For the leading variables: letters, digits and underscores to add to the name, as in "c0_label".

    Raises
    ------
    InputError
        If the ending is unknown, the file cannot be written, or a label has other characters.

    Examples
    --------
    >>> from optsup.solvers import Program, Rows, write
    >>> write(Program([3], Rows([[2]], [0], [5]), [0], [9], [True]), "small.lp", labels=["trucks"])
    >>> "c0_trucks" in open("small.lp").read()
    True
    """
    path = Path(path)
    require_suffix(path, SUFFIXES)
    if len(labels) > len(program.objective) or not all(map(_LABEL.fullmatch, labels)):
        raise InputError("Give at most one label for each variable, of letters, digits and underscores.")
    check_solver("highs")
    from highspy import ObjSense

    from optsup.solvers.highs import load, require

    highs = load(program)
    columns = np.arange(len(program.objective), dtype=np.int32)
    sense = ObjSense.kMaximize if program.maximize else ObjSense.kMinimize
    require(highs.changeColsCost(len(columns), columns, program.objective), "set the objective")
    require(highs.changeObjectiveSense(sense), "set the sense")
    if program.offset:
        # Gurobi would read a constant in an LP file as a variable's name.
        require(highs.addCol(program.offset, 1.0, 1.0, 0, columns[:0], np.zeros(0)), "set the offset")
    for column, label in itertools.zip_longest(range(highs.getNumCol()), labels):
        require(highs.passColName(column, f"c{column}_{label}" if label else f"c{column}"), "name a variable")
    with replacing(path) as draft:
        require(highs.writeModel(str(draft)), f"write {path}")
        _require_whole(draft)


def _require_whole(draft: Path) -> None:
    """HiGHS does not notice a failed write, but both formats close with a keyword."""
    with draft.open("rb") as file:
        file.seek(max(0, draft.stat().st_size - 16))
        if not file.read().rstrip().endswith((b"\nend", b"\nENDATA")):
            raise OSError(errno.EIO, "the file was cut short, perhaps by a full disk")
