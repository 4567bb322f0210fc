"""A family's model, and the assembly of its sparse rows from whole arrays."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import coo_array, csr_array

from optsup.core.arrays import Array, Floats, Ints, Mask
from optsup.core.errors import require_memory
from optsup.solvers.program import LazyRows, Program, Rows

# Our copies of a matrix entry, and a solver's.
_BYTES_PER_ENTRY = 150


@dataclass(frozen=True, eq=False)
class SetModel:
    """A program whose optimum is a heaviest set of points. It may overlook the empty set.

    `variable_of[p]` stands for point p's membership, or is -1 if p has no weight. It need only be at most
    the truth for a positive point, and at least the truth for a negative one.

    A flow model has no such variables. Its leading ones are `edges` between two points each, and `measure`
    gives the objective that adds up any values over the set.
    """

    program: Program
    variable_of: Ints
    decode: Callable[[Floats], Mask]
    encode: Callable[[Mask], Floats] | None = None
    lazy: LazyRows | None = None
    suits_any_weights: bool = False
    measure: Callable[[Ints], Floats] | None = None
    edges: tuple[Ints, Ints] | None = None
    may_be_infeasible: bool = False

    def objective(self, weights: Ints) -> Floats:
        if self.measure is not None:
            return self.measure(weights)
        return objective_of(self.variable_of, weights, len(self.program.objective))


def objective_of(variable_of: Ints, weights: Ints, size: int) -> Floats:
    return np.bincount(variable_of[variable_of >= 0], weights[variable_of >= 0], size).astype(float)


def require_model_size(entries: float) -> None:
    require_memory(
        entries * _BYTES_PER_ENTRY,
        f"A model with about {entries:,.0f} coefficients",
        "Use solver 'auto', or fewer or more coarsely rounded rows.",
    )


class Builder:
    """Variables between 0 and 1, and rows on them."""

    def __init__(self) -> None:
        self.size = 0
        self._integer: list[Mask] = [np.empty(0, bool)]
        self._entries: list[list[Array]] = [[np.empty(0, int)] for _ in range(3)]
        self._sides: list[list[Array]] = [[np.empty(0)] for _ in range(2)]
        self._n_rows = 0

    def variables(self, count: int, *, integer: bool | Mask = True) -> Ints:
        self._integer.append(np.broadcast_to(integer, count))
        self.size += count
        return np.arange(self.size - count, self.size)

    def variables_for(self, points: Mask, *, integer: bool = True) -> Ints:
        """One for each marked point, and -1 for the others."""
        variable_of = np.full(len(points), -1)
        variable_of[points] = self.variables(int(points.sum()), integer=integer)
        return variable_of

    def rows(
        self, count: int, *entries: tuple[Any, Any, Any], lower: Any = -np.inf, upper: Any = np.inf
    ) -> None:
        """Add `count` rows.

        An entry is (rows among them, variables, coefficients); `...` means all in order.
        """
        for rows, variables, coefficients in entries:
            numbers = self._n_rows + (np.arange(count) if rows is ... else np.asarray(rows, int))
            for kept, values in zip(
                self._entries, np.broadcast_arrays(numbers, variables, coefficients), strict=True
            ):
                kept.append(values.ravel())
        for kept, side in zip(self._sides, (lower, upper), strict=True):
            kept.append(np.broadcast_to(side, count))
        self._n_rows += count

    def include(self, program: Program) -> Ints:
        """Copy in another program's variables and rows; returns the variables' new numbers."""
        variables, rows = self.variables(len(program.integer), integer=program.integer), program.rows
        matrix = coo_array(rows.matrix)
        self.rows(
            len(rows.lower),
            (matrix.row, variables[matrix.col], matrix.data),
            lower=rows.lower,
            upper=rows.upper,
        )
        return variables

    def all_rows(self) -> Rows:
        rows, variables, coefficients = map(np.concatenate, self._entries)
        matrix = csr_array((coefficients.astype(float), (rows, variables)), shape=(self._n_rows, self.size))
        matrix.eliminate_zeros()
        return Rows(matrix, *map(np.concatenate, self._sides))

    def program(self, variable_of: Ints, weights: Ints) -> Program:
        objective, integer = objective_of(variable_of, weights, self.size), np.concatenate(self._integer)
        return Program(objective, self.all_rows(), np.zeros(self.size), np.ones(self.size), integer)


def chosen(x: Floats, variable_of: Ints, among: Mask | bool = True) -> Mask:
    """The points whose variable is 1."""
    return np.asarray((np.append(x, 0)[variable_of] > 0.5) & among)


def memberships(members: Mask, variable_of: Ints, size: int) -> Floats:
    """A solution in which the points' own variables are set, and all others are 0."""
    return objective_of(variable_of, members.astype(np.int64), size)
