"""Upsets of a partial order: with each row, all rows at least as good."""

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np

from optsup.algorithms.chains import Chains
from optsup.algorithms.contexts import Context
from optsup.algorithms.minimum_cut import heaviest_upset, heaviest_upset_values, largest_antichain
from optsup.algorithms.orders import Covers, condense, skyline
from optsup.algorithms.upset_layers import Layers
from optsup.core.arrays import Array, Bits, Ints, Mask, mask_of
from optsup.core.bitsets import pack
from optsup.core.deadline import Deadline, OutOfBudget
from optsup.core.errors import InputError, require_memory
from optsup.core.once import is_built, once
from optsup.core.search import Search
from optsup.core.tables import as_frame, booleans
from optsup.families.base import Description, index_of
from optsup.families.batches import exactly
from optsup.families.closure import ClosureSystem
from optsup.families.columns import Columns
from optsup.families.modelled import ModelRoute

if TYPE_CHECKING:
    from optsup.models.builder import SetModel

_EDGES_A_SECOND, _MOST_EDGES, _MOST_LAYERED_POINTS = 2 * 10**6, 6 * 10**7, 20_000
# The layered graph beats the cut while it has at most this many edges for each arc and point.
_EDGES_PER_ARC = 400


class Upsets(ClosureSystem):
    """The upsets of the coordinatewise order. More is better, except in the columns named in `descending`.

    D- = 0 means that group 1 stochastically dominates group 2 in the sample. One minimum cut gives each side.

    Examples
    --------
    >>> import optsup
    >>> result = optsup.supremum(optsup.Upsets([[1, 1], [1, 2], [2, 2], [3, 2]]), [0, 0, 1, 1])
    >>> result.d_plus, result.d_minus
    (1.0, 0.0)
    """

    name = "upsets"
    has_unique_generators = True
    counts_one_by_one = False
    is_ordered = True
    _columns: Columns | None = None
    _ranks: Ints | None = None
    _leq: Mask
    _is_one_of_many = False

    def __init__(self, X: Any, descending: Any = ()) -> None:
        self._columns, self.index = Columns.of(X, descending), index_of(X)
        self.coordinates, self._ranks = self._columns, self._columns.ranks
        self._falling = [
            bool(v[self._ranks[:, j].argmax()] < v.max()) for j, v in enumerate(self._columns.values)
        ]
        super().__init__(self._columns.point_of_row)

    @classmethod
    def from_order(cls, leq: Any) -> "Upsets":
        """From an N x N Boolean table in which `leq[i, j]` says that row j is at least as good as row i.

        What follows by transitivity may be left out. Rows that are each as good as the other stay together.
        """
        if (shape := np.shape(leq)) != shape[:1] * 2 or not shape:
            raise InputError(f"leq must be a square table; its shape is {shape}.")
        require_memory(6 * shape[0] ** 2, f"An order on {shape[0]:,} rows", "Give columns to Upsets instead.")
        is_clean = isinstance(leq, np.ndarray) and leq.dtype == bool and leq.size
        relation = leq if is_clean else booleans(as_frame(leq, "leq"), "Compare the rows first.")
        upsets = cls.__new__(cls)
        point_of_row, upsets._leq = condense(relation)
        ClosureSystem.__init__(upsets, point_of_row)
        upsets.index = index_of(leq)
        return upsets

    @classmethod
    def of_ranks(cls, ranks: Ints, point_of_row: Ints) -> "Upsets":
        """From distinct rows of ranks, sorted lexicographically: one of a union's many parts, kept small."""
        upsets = cls.__new__(cls)
        upsets._ranks, upsets._is_one_of_many = ranks, True
        ClosureSystem.__init__(upsets, point_of_row)
        return upsets

    @once
    def covers(self, deadline: Deadline) -> Covers:
        return (
            Covers.of_relation(self._leq) if self._ranks is None else Covers.of_ranks(self._ranks, deadline)
        )

    def close(self, points: Mask) -> Mask:
        if points.all() or not points.any():
            return points.copy()
        if self._ranks is None or is_built(self, "covers"):
            return self.covers(Deadline()).close(points)
        return skyline(self._ranks, points)[0]

    def extremes(self, points: Mask) -> Mask:
        if self._ranks is None or is_built(self, "covers"):
            return self.covers(Deadline()).minimal(self.close(points))
        return skyline(self._ranks, points)[1]

    def premise(self, points: Mask, implied: Any) -> Ints:
        return super().premise(self.extremes(points), implied)

    def describe(self, members: Mask) -> Description:
        if members.all() or not members.any():
            return Description("all rows" if members.any() else "no rows")
        minimal = np.flatnonzero(self.extremes(members))
        if self._columns is None:
            rows = np.sort(self.first_rows[minimal]).tolist()
            return Description(f"at or above one of the rows {rows}", {"minimal_rows": rows})
        falling = [name for name, falls in zip(self._columns.names, self._falling, strict=True) if falls]
        sense = f" (less counts as more in {', '.join(falling)})" if falling else ""
        details = {"minimal": self._columns.records(minimal), "descending": falling}
        return Description(f"at or above one of {self._columns.listing(minimal)}{sense}", details)

    def model(self, weights: Ints, point_of: Ints, deadline: Deadline) -> "SetModel":
        from optsup.models.upsets import upset_model

        covers = self.covers(deadline)
        return upset_model(covers.below, covers.above, weights, point_of)

    def search(self, search: Search) -> None:
        search.route = "minimum cut"
        self.offer_trivial(search)
        with suppress(OutOfBudget):
            members, bound = heaviest_upset(self.covers(search.deadline), search.weights, search.deadline)
            if search.weights[members].sum() > search.value:
                search.offer(members)
            search.limit(bound)
        self._offer_orthant(search)

    def search_by_model(self, search: Search, route: ModelRoute) -> None:
        super().search_by_model(search, route)
        self._offer_orthant(search)

    def _offer_orthant(self, search: Search) -> None:
        """A cut or LP that time stopped may have found nothing, so a good orthant stands in."""
        if not search.settled and self._ranks is not None:
            orthants = Chains.of_ranks(self._ranks.T)
            search.offer(orthants.members(orthants.climb(search.weights, 0, search.deadline.flag)))

    def heaviest(self, weights: Ints, target: int | None, deadline: Deadline) -> Ints:
        try:
            covers = self.covers(deadline)
        except OutOfBudget:
            return np.empty((0, 2), np.int64)
        if (
            len(weights) >= 8
            and not self._is_one_of_many
            and (layers := self._small_layers(deadline)) is not None
        ):
            return exactly(layers.heaviest_values(weights))
        return exactly(heaviest_upset_values(covers, weights, deadline))

    @once
    def _small_layers(self, deadline: Deadline) -> Layers | None:
        with suppress(OutOfBudget):
            size = self.n_points + len(self.covers(deadline).above)
            return self._layers(min(_EDGES_PER_ARC * size, 8 * 10**6), deadline)
        return None

    def _layers(self, most_edges: int, deadline: Deadline) -> Layers:
        """The layered graph of the first linear extension that fits: each of the longest columns
        leads once.
        """
        if self.n_points > _MOST_LAYERED_POINTS:
            raise OutOfBudget
        orders = [np.arange(self.n_points)]
        if (ranks := self._ranks) is not None:
            by_length = np.argsort(ranks.max(axis=0), kind="stable")
            orders = [
                np.lexsort(ranks.T[[*by_length[by_length != lead], lead]]) for lead in by_length[:-4:-1]
            ]
        for order in orders:
            with suppress(OutOfBudget):
                upsets = self.covers(deadline).renumbered(order).upsets()
                return Layers.build(upsets, order, most_edges, deadline)
        raise OutOfBudget

    def shatters(self, points: Array) -> bool:
        return int(self.extremes(mask_of(points, self.n_points)).sum()) == len(points)

    def shatters_all(self) -> bool:
        return (is_built(self, "covers") and not len(self.covers().above)) or self.n_points == 1

    def widest(self, search: Search) -> None:
        search.route = "minimum cut"
        antichain, bound = largest_antichain(self.covers(search.deadline), search.deadline)
        search.offer(antichain)
        search.limit(bound)

    def shattering_model(self, deadline: Deadline) -> "SetModel":
        from optsup.models.upsets import antichain_model

        doubled = self.covers(deadline).doubled()
        return antichain_model(doubled.below, doubled.above, self.n_points)

    @property
    def n_attributes(self) -> int:
        return self.n_points

    def context(self, deadline: Deadline) -> Context:
        """An attribute for each point: not being below it."""
        return Context(~self.covers(deadline).upsets() & pack(np.ones(self.n_points, bool)), self.n_points)

    def step_seconds(self) -> float:
        return 2e-7 + 1e-10 * self.n_points

    @once
    def _incomparable(self, deadline: Deadline) -> Bits:
        return ~self.covers(deadline).comparable()

    def keep_independent(self, chosen: Ints, allowed: Bits, deadline: Deadline) -> None:
        if chosen.shape[1]:
            allowed &= self._incomparable(deadline)[chosen[:, -1]]

    @once
    def _counting_layers(self, effort: float, deadline: Deadline) -> Layers:
        return self._layers(int(min(effort * _EDGES_A_SECOND, _MOST_EDGES)), deadline)

    def count_members(self, effort: float, deadline: Deadline) -> int:
        return self._counting_layers(effort, deadline).count(None, deadline)[0]

    def count_generators(self, effort: float, deadline: Deadline) -> Sequence[int]:
        layers, width = self._counting_layers(effort, deadline), largest_antichain(self.covers(), deadline)[1]
        if len(layers.tails) * width > 1e9 * effort:
            raise OutOfBudget
        return layers.count(width, deadline)

    def count_by_rows(self, multiplicity: Ints, effort: float, deadline: Deadline) -> Sequence[int]:
        layers = self._counting_layers(effort, deadline)
        if len(layers.tails) * int(multiplicity.sum()) > 5e8 * effort:
            raise OutOfBudget
        return layers.count_by_rows(multiplicity, deadline)
