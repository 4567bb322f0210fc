"""One sparse description of an LP or MIP, and one result type, for every back end."""

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from enum import Enum

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from scipy.sparse import csr_array, vstack

from optsup.core.arrays import Array, Floats, Mask
from optsup.core.errors import InputError

FEASIBILITY_TOLERANCE = 1e-6
COMPARISONS = {"<": operator.le, ">": operator.ge, "=": operator.eq}


@dataclass(frozen=True, eq=False)
class Rows:
    """`lower <= matrix @ x <= upper`; an infinite side is no constraint.

    Attributes
    ----------
    matrix : scipy.sparse.csr_array
        The coefficients, a row for each constraint. A dense array is converted.
    lower, upper : numpy.ndarray
        The two sides of each row.
    """

    matrix: csr_array
    lower: Floats
    upper: Floats

    def __post_init__(self) -> None:
        matrix = csr_array(self.matrix, dtype=np.float64)
        if matrix.ndim != 2:
            raise InputError(f"matrix must have two dimensions; got shape {matrix.shape}.")
        if not np.isfinite(matrix.data).all():
            raise InputError("matrix holds NaN or infinity; every coefficient must be finite.")
        # HiGHS refuses repeated entries. The copy keeps the caller's arrays as they were.
        if not matrix.has_canonical_format:
            matrix = matrix.copy()
            matrix.sum_duplicates()
        object.__setattr__(self, "matrix", matrix)
        _normalize_sides(self, "row", matrix.shape[0])

    def violation(self, x: Floats) -> Floats:
        """How far a point is outside each row.

        Parameters
        ----------
        x : numpy.ndarray
            A value for each variable.

        Returns
        -------
        numpy.ndarray
            Zero or less where it meets the row.
        """
        activity = self.matrix @ x
        return np.maximum(self.lower - activity, activity - self.upper)

    def by_sense(self) -> Iterator[tuple[str, csr_array, Floats]]:
        """The rows as blocks with one right-hand side, as most solvers take them.

        Yields
        ------
        tuple
            "=", "<" or ">", a matrix, and its right-hand sides.
        """
        equal = self.lower == self.upper
        for sense, sides in (("=", self.upper), ("<", self.upper), (">", self.lower)):
            chosen = np.flatnonzero(equal if sense == "=" else ~equal & np.isfinite(sides))
            if len(chosen):
                yield sense, self.matrix[chosen], sides[chosen]


def stack_rows(blocks: list[Rows]) -> Rows:
    return Rows(
        vstack([block.matrix for block in blocks], format="csr"),
        np.concatenate([block.lower for block in blocks]),
        np.concatenate([block.upper for block in blocks]),
    )


@dataclass(frozen=True, eq=False)
class Program:
    """Optimise `objective @ x + offset` subject to `rows`, `lower <= x <= upper` and `integer`.

    Attributes
    ----------
    objective : numpy.ndarray
        The coefficient of each variable.
    rows : Rows
        The constraints.
    lower, upper : numpy.ndarray
        The bounds of each variable, which may be infinite.
    integer : numpy.ndarray
        True for the variables that must be whole.
    maximize : bool, default True
        False minimises.
    offset : float, default 0
        A constant in the objective.
    has_good_start : bool, default False
        A hint that solves will start near the optimum, so that a back end may skip its own heuristics.
    has_tight_relaxation : bool, default False
        A hint that the LP without integrality usually has a whole optimum. It is then solved first.
    """

    objective: Floats
    rows: Rows
    lower: Floats
    upper: Floats
    integer: Mask
    maximize: bool = True
    offset: float = 0.0
    has_good_start: bool = False
    has_tight_relaxation: bool = False

    def __post_init__(self) -> None:
        size = self.rows.matrix.shape[1]
        object.__setattr__(self, "objective", finite_vector("objective", self.objective, size))
        object.__setattr__(self, "integer", _vector("integer", self.integer, size, bool))
        _normalize_sides(self, "variable", size)
        if not np.isfinite(self.offset):
            raise InputError(f"offset must be finite; got {self.offset}.")

    def with_rows(self, rows: Rows) -> "Program":
        """Add constraints.

        Parameters
        ----------
        rows : Rows
            Over the same variables.

        Returns
        -------
        Program
            A new program; this one stays as it is.
        """
        return replace(self, rows=stack_rows([self.rows, rows]))

    def is_feasible(self, x: Floats) -> bool:
        """Whether `x` meets the rows, the bounds and integrality, within the solvers' tolerance.

        Parameters
        ----------
        x : numpy.ndarray
            A value for each variable.

        Returns
        -------
        bool
            True if nothing is missed by more than 1e-6.
        """
        errors = (self.rows.violation(x), self.lower - x, x - self.upper, abs(x - x.round())[self.integer])
        return all((error <= FEASIBILITY_TOLERANCE).all() for error in errors)


class Status(Enum):
    """Why a solve ended: OPTIMAL, TARGET, STOPPED, INFEASIBLE or UNBOUNDED.

    TARGET means that a point reached the target, or the bound shows that none can. STOPPED means that the
    time ran out.
    """

    OPTIMAL = "optimal"
    TARGET = "target"
    STOPPED = "stopped"
    INFEASIBLE = "infeasible"
    UNBOUNDED = "unbounded"


@dataclass(frozen=True, eq=False)
class Solution:
    """What a solve found.

    Attributes
    ----------
    status : Status
        Why it ended.
    x : numpy.ndarray or None
        The best feasible point found, if any.
    value : float or None
        The objective there.
    bound : float
        A value that no feasible point beats.
    """

    status: Status
    x: Floats | None
    value: float | None
    bound: float


# Given a candidate that meets the rows so far: rows that it violates, or None to accept it.
LazyRows = Callable[[Floats], Rows | None]
# Told the incumbent's value (None if there is none yet) and a valid bound, as they improve.
OnProgress = Callable[[float | None, float], None]


def finite_vector(name: str, values: ArrayLike, size: int) -> Floats:
    vector = _vector(name, values, size, np.float64)
    _refuse(name, vector, ~np.isfinite(vector), "every entry must be finite")
    return vector


def _vector(name: str, values: ArrayLike, size: int, dtype: DTypeLike) -> Array:
    vector = np.asarray(values, dtype)
    if vector.shape != (size,):
        raise InputError(f"{name} must have shape ({size},) to match the matrix; got {vector.shape}.")
    return np.ascontiguousarray(vector)


def _normalize_sides(owner: Rows | Program, kind: str, size: int) -> None:
    for side, absent in (("lower", -np.inf), ("upper", np.inf)):
        name = f"{kind} {side}"
        vector = _vector(name, getattr(owner, side), size, np.float64)
        _refuse(name, vector, np.isnan(vector) | (vector == -absent), f"use {absent} for no bound")
        object.__setattr__(owner, side, vector)


def _refuse(name: str, vector: Floats, bad: Mask, remedy: str) -> None:
    if bad.any():
        first = int(bad.argmax())
        raise InputError(f"{name}[{first}] is {vector[first]}; {remedy}.")
