"""What extents, boxes and orthants share: members are intersections of levels of chains."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from optsup.algorithms.chains import Chains, keep_independent
from optsup.algorithms.contexts import Context
from optsup.core.arrays import Array, Bits, Ints, Mask, distinct_rows, mask_of
from optsup.core.bitsets import unpack
from optsup.core.deadline import Deadline
from optsup.core.errors import MEMORY_LIMIT
from optsup.core.once import once
from optsup.core.search import Search
from optsup.families import costs, quick
from optsup.families.capacity import ClosureCapacity
from optsup.families.closure import ClosureSystem
from optsup.families.quick import Quick
from optsup.families.routes.levels import LevelBranching
from optsup.families.view import View
from optsup.regions import Rows, Shape

if TYPE_CHECKING:
    from optsup.models.builder import SetModel


class ChainSystem(ClosureSystem):
    def __init__(self, point_of_row: Ints, chains: Chains) -> None:
        super().__init__(point_of_row)
        self.chains, self.route = chains, LevelBranching(chains)

    def close(self, points: Mask) -> Mask:
        return self.chains.members(self.chains.tightest(points))

    def extremes(self, points: Mask) -> Mask:
        indices, levels = np.flatnonzero(points), self.chains.tightest(points)
        least = (self.chains.depth[:, indices] == levels[:, None])[levels < self.chains.top]
        return mask_of(indices[least[least.sum(axis=1) == 1].any(axis=0)], self.n_points)

    def describe(self, members: Mask) -> Shape:
        return self._describe_levels(self.chains.essential(self.chains.tightest(members)))

    def _describe_levels(self, levels: Ints) -> Shape:
        return Rows(f"levels {levels.tolist()}")

    def model(
        self, weights: Ints, point_of: Ints, deadline: Deadline, needs_empty: bool = False
    ) -> "SetModel":
        from optsup.models.levels import chain_model

        depth, close = self.chains.depth[:, point_of], View(self, point_of).close
        return chain_model(depth, self.chains.top, weights, close, needs_empty=needs_empty)

    def quick(self, mass: Ints) -> Quick:
        return quick.intersections(self.chains, mass)

    @property
    def capacity(self) -> ClosureCapacity:
        return ChainCapacity(self)


class ChainCapacity(ClosureCapacity):
    n_attributes: int

    def __init__(self, family: Any, *, has_unique_generators: bool = False) -> None:
        super().__init__(family)
        self._chains: Chains = family.chains
        self._starts, self.has_unique_generators = self._chains.starts, has_unique_generators
        self.n_attributes = int(self._starts[-1])
        self._has_long_chains = self.n_attributes >= 3 * len(self._chains.top)

    def context(self, deadline: Deadline) -> Context:
        return self._chains.context(deadline)

    def traces(self, points: Array) -> Mask:
        codes = {(1 << len(points)) - 1}
        for depths, top in zip(
            self._chains.depth[:, points].tolist(), self._chains.top.tolist(), strict=True
        ):
            levels = {
                sum((depth >= level) << i for i, depth in enumerate(depths)) for level in {*depths, top}
            }
            codes |= {code & level for code in codes for level in levels}
        return mask_of(list(codes), 1 << len(points))

    def most_members(self) -> int:
        return 1 << min(self.n_points, int(np.ceil(np.log2(self._chains.top + 1.0).sum() + 1e-9)))

    def vc_ceiling(self) -> int:
        # Each of h shattered points needs a chain of its own, and has the attributes of the h - 1 others.
        held = np.sort((self._chains.depth > 0).sum(axis=0))[::-1]
        return min(len(self._chains.top), int((held >= np.arange(self.n_points)).sum()))

    def widest(self, search: Search) -> None:
        if self.n_points * min(self.n_points, self.n_attributes) < costs.RANKED_CELLS:
            search.limit(self._chains.context().rank())

    def shattering_model(self, deadline: Deadline) -> "SetModel":
        from optsup.models.levels import shattering_model

        return shattering_model(self._chains.depth, self._chains.top)

    def step_seconds(self) -> float:
        if self._has_long_chains and self.has_unique_generators:
            return costs.level_generator_seconds(self.n_points, len(self._chains.top))
        return super().step_seconds()

    def keep_independent(self, chosen: Ints, allowed: Bits, deadline: Deadline) -> None:
        if self._has_long_chains:
            keep_independent(self._chains.depth, self._starts, self._extents(deadline), chosen, allowed)
        else:
            super().keep_independent(chosen, allowed, deadline)

    @once
    def _extents(self, deadline: Deadline) -> Bits:
        return self.context(deadline).extents()

    def check_unique_generators(self, deadline: Deadline) -> bool:
        # The anti-exchange law, as it reads for copoints: each becomes a member by gaining its point alone.
        points = np.arange(self.n_points)
        for point, copoints in enumerate(self.context(deadline).copoints(points, points, deadline)):
            if not all(self.family.is_member(copoint | (points == point)) for copoint in copoints):
                return False
        return True

    def smaller_dual(self, deadline: Deadline) -> tuple[ClosureCapacity, Callable[[Ints], Ints]] | None:
        if not 0 < self.n_attributes < self.n_points or 4 * self.n_attributes * self.n_points > MEMORY_LIMIT:
            return None
        first, _ = distinct_rows(unpack(self._extents(deadline), self.n_points))
        has = unpack(self.context(deadline).intents, self.n_attributes)[:, first]
        # Numbered from the rarest up, more of the attribute sets that sampling meets are canonical.
        has = has[:, np.argsort(has.sum(axis=0), kind="stable")]
        dual = Chains(has.astype(np.uint8), np.ones(self.n_points, np.int64))
        return ChainSystem(np.arange(len(first)), dual).capacity, dual.context(deadline).private_attributes
