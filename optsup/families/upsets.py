"""Upsets of a partial order: with each row, all rows at least as good."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from optsup.algorithms.census import Census
from optsup.algorithms.contexts import Context
from optsup.algorithms.minimum_cut import largest_antichain
from optsup.algorithms.orders import condense
from optsup.algorithms.upset_layers import Layers, UpsetCensus
from optsup.core.arrays import Bits, Ints, Mask
from optsup.core.bitsets import pack
from optsup.core.deadline import Deadline, OutOfBudget
from optsup.core.errors import InputError, require_memory
from optsup.core.once import once
from optsup.core.search import Search
from optsup.core.tables import as_frame, booleans
from optsup.families import costs, quick
from optsup.families.base import Family, OnColumns, index_of
from optsup.families.capacity import ClosureCapacity
from optsup.families.closure import ClosureSystem
from optsup.families.columns import Columns
from optsup.families.quick import Quick
from optsup.families.routes.cuts import MinimumCut, Order
from optsup.regions import EVERYTHING, NOTHING, Rows, Shape, Upset

if TYPE_CHECKING:
    from optsup.models.builder import SetModel


class OrderSystem(ClosureSystem):
    def _set_order(self, point_of_row: Ints, order: Order, *, may_layer: bool = True) -> None:
        Family.__init__(self, point_of_row)
        self.order, self.route = order, MinimumCut(order, may_layer=may_layer)

    def close(self, points: Mask) -> Mask:
        return self.order.close(points)

    def extremes(self, points: Mask) -> Mask:
        return self.order.minimal(points)

    def premise(self, points: Mask, implied: Any) -> Ints:
        return super().premise(self.extremes(points), implied)

    def model(self, weights: Ints, point_of: Ints, deadline: Deadline) -> "SetModel":
        from optsup.models.upsets import upset_model

        covers = self.order.covers(deadline)
        return upset_model(covers.below, covers.above, weights, point_of)

    def quick(self, mass: Ints) -> Quick:
        if self.order.ranks is not None:
            return quick.upsets(self.order.ranks.astype(np.int64, copy=False), mass)
        return quick.upsets_of_relation(np.asarray(self.order.leq), self.order.covers(Deadline()), mass)

    @property
    def capacity(self) -> ClosureCapacity:
        return _OrderCapacity(self)


class Upsets(OnColumns, OrderSystem):
    """The sets that hold, with each row, all rows that are at least as high in every column.

    D- = 0 means that group 1 stochastically dominates group 2 in the sample. One minimum cut gives each side.

    Parameters
    ----------
    X
        A table or array with one row for each observation. Columns hold numbers, dates or ordered categories.
    descending
        Names or positions of the columns in which less is better.

    Raises
    ------
    InputError
        If a cell is missing or infinite, or a column has no order.

    References
    ----------
    Schollmeyer, Jansen and Augustin (2017), Detecting stochastic dominance for poset-valued random variables
    as an example of linear programming on closure systems.

    Examples
    --------
    >>> import optsup
    >>> result = optsup.supremum(optsup.Upsets([[1, 1], [1, 2], [2, 2], [3, 2]]), [0, 0, 1, 1])
    >>> result.d_plus, result.d_minus
    (1.0, 0.0)
    """

    name = "upsets"
    is_ordered = True

    def __init__(self, X: Any, descending: Any = ()) -> None:
        self._build(X, descending)

    def _set_up(self, columns: Columns) -> None:
        self._set_order(columns.point_of_row, Order(columns.ranks))

    @classmethod
    def from_order(cls, leq: Any) -> Self:
        """The upsets of any partial order or preorder.

        Parameters
        ----------
        leq
            An N x N Boolean table in which `leq[i, j]` says that row j is at least as good as row i. What
            follows by transitivity may be left out. Rows that are each as good as the other stay together.

        Returns
        -------
        Upsets
            Its sets are described by row numbers.

        Raises
        ------
        InputError
            If the table is not square or not Boolean.

        Examples
        --------
        >>> import optsup
        >>> first_is_worst = [[0, 1, 1], [0, 0, 0], [0, 0, 0]]
        >>> optsup.count(optsup.Upsets.from_order(first_is_worst)).value
        5
        """
        if (shape := np.shape(leq)) != shape[:1] * 2 or not shape:
            raise InputError(f"leq must be a square table; its shape is {shape}.")
        require_memory(6 * shape[0] ** 2, f"An order on {shape[0]:,} rows", "Give columns to Upsets instead.")
        is_clean = isinstance(leq, np.ndarray) and leq.dtype == bool and leq.size
        relation = leq if is_clean else booleans(as_frame(leq, "leq"), "Compare the rows first.")
        upsets = object.__new__(cls)
        upsets._relate(relation, np.arange(len(relation)))
        upsets.index = index_of(leq)
        return upsets

    def _relate(self, relation: Mask, row_numbers: Ints) -> None:
        point_of_row, leq = condense(relation)
        self._set_order(point_of_row, Order(leq=leq))
        self._row_numbers, self._row_of_point = row_numbers, row_numbers[self.first_rows]

    def _restricted(self, frequency: Ints) -> Family:
        if self.order.leq is None or frequency.all():
            return super()._restricted(frequency)
        other, points = self._without_tables(), self.point_of_row[frequency > 0]
        other._relate(self.order.leq[np.ix_(points, points)], self._row_numbers[frequency > 0])
        return other

    def describe(self, members: Mask) -> Shape:
        if members.all() or not members.any():
            return EVERYTHING if members.any() else NOTHING
        minimal = np.flatnonzero(self.extremes(members))
        if self.order.ranks is None:
            rows = np.sort(self._row_of_point[minimal]).tolist()
            return Rows(f"at or above one of the rows {rows}", {"minimal_rows": rows})
        columns = self.coordinates
        tops = zip(columns.names, columns.values, columns.ranks.argmax(axis=0), strict=True)
        return Upset(
            columns.points(minimal), [name for name, values, top in tops if values[top] < values.max()]
        )


class _OrderCapacity(ClosureCapacity):
    has_unique_generators = True
    counts_one_by_one = False

    def __init__(self, family: OrderSystem) -> None:
        super().__init__(family)
        self._order, self.n_attributes = family.order, self.n_points

    def context(self, deadline: Deadline) -> Context:
        """An attribute for each point: not being below it."""
        everything = pack(np.ones(self.n_points, bool))
        return Context(~self._order.covers(deadline).upsets() & everything, self.n_points)

    def shatters_all(self) -> bool:
        # Nearly always the first few points already have another above them.
        first = np.arange(self.n_points) < 64
        return bool((self._order.close(first) == first).all()) and self.shatters(np.arange(self.n_points))

    def widest(self, search: Search) -> None:
        search.route = "minimum cut"
        antichain, bound = largest_antichain(self._order.covers(search.deadline), search.deadline)
        search.offer(antichain)
        search.limit(bound)

    def shattering_model(self, deadline: Deadline) -> "SetModel":
        from optsup.models.upsets import antichain_model

        doubled = self._order.covers(deadline).doubled()
        return antichain_model(doubled.below, doubled.above, self.n_points)

    def step_seconds(self) -> float:
        return costs.bitset_generator_seconds(self.n_points, passes=1)

    @once
    def _incomparable(self, deadline: Deadline) -> Bits:
        return ~self._order.covers(deadline).comparable()

    def keep_independent(self, chosen: Ints, allowed: Bits, deadline: Deadline) -> None:
        if chosen.shape[1]:
            allowed &= self._incomparable(deadline)[chosen[:, -1]]

    @once
    def layers(self, effort: float, deadline: Deadline) -> Layers:
        return self._order.layers(int(min(effort / costs.LAYER_EDGE_SECONDS, costs.COUNTED_EDGES)), deadline)

    def census(self, mass: Ints, effort: float, deadline: Deadline) -> Census:
        return UpsetCensus(self.layers(effort, deadline), mass)

    def count_members(self, effort: float, deadline: Deadline) -> int:
        return self.layers(effort, deadline).count(None, deadline)[0]

    def count_generators(self, effort: float, deadline: Deadline) -> Sequence[int]:
        layers, width = (
            self.layers(effort, deadline),
            largest_antichain(self._order.covers(deadline), deadline)[1],
        )
        if len(layers.tails) * width * 2 * costs.PRODUCT_SECONDS > effort:
            raise OutOfBudget
        return layers.count(width, deadline)

    def count_by_rows(self, multiplicity: Ints, effort: float, deadline: Deadline) -> Sequence[int]:
        layers = self.layers(effort, deadline)
        if len(layers.tails) * int(multiplicity.sum()) * 4 * costs.PRODUCT_SECONDS > effort:
            raise OutOfBudget
        return layers.count_by_rows(multiplicity, deadline)
