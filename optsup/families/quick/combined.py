"""Quick searches made of others, and the one for a family of which nothing special is known."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from optsup.algorithms.chains import Chains
from optsup.core.arrays import Ints, Mask, distinct_rows, mask_of, sum_by
from optsup.core.deadline import Deadline
from optsup.core.search import Search
from optsup.families.quick.base import Quick
from optsup.families.quick.cells import MOST_CELLS, rank_cells
from optsup.families.quick.rules import Rules
from optsup.families.quick.vocabulary import Vocabulary

_MOST_PARTS, _REFINED_PARTS = 16, 4


class _Shared(Quick):
    """`own`, seen from other points and on other cells."""

    def __init__(self, own: Quick, point_of: Ints, cell_of_point: Ints, own_cell: Ints) -> None:
        super().__init__(cell_of_point)
        self._own, self._point_of, self._own_cell = own, point_of, own_cell
        self._is_same = np.array_equal(own_cell, np.arange(own.n_cells))
        self.seconds, self.method = own.seconds + 3e-9 * self.n_cells * (not self._is_same), own.method

    def _pushed(self, cell_weights: Ints) -> Ints:
        return cell_weights if self._is_same else sum_by(self._own_cell, cell_weights, self._own.n_cells)

    def _on_own_points(self, weights: Ints) -> Ints:
        return sum_by(self._point_of, weights, len(self._own.cell_of_point))

    def vocabulary(self) -> Vocabulary:
        words = self._own.vocabulary()
        return replace(words, chains=Chains(words.chains.depth[:, self._point_of], words.chains.top))

    def values(self, cell_weights: Ints, deadline: Deadline) -> Ints:
        return self._own.values(self._pushed(cell_weights), deadline)

    def best(self, cell_weights: Ints) -> Mask:
        return self._own.best(self._pushed(cell_weights))[self._own_cell]

    def rough(self, point_weights: Ints) -> Mask:
        return self._own.rough(self._on_own_points(point_weights))[self._point_of]

    def refine(self, search: Search) -> None:
        self._own.refine(own := Search(self._on_own_points(search.weights), search.deadline))
        search.offer(own.members[self._point_of])
        search.limit(own.bound)


def _on_shared_cells(quicks: Sequence[Quick], point_maps: Sequence[Ints], mass: Ints) -> list[Quick]:
    """The same searches on one set of cells. Point p here is point `point_maps[i][p]` of search i."""
    cells = np.array([it.cell_of_point[own] for it, own in zip(quicks, point_maps, strict=True)])
    first, shared = distinct_rows(cells.T)
    if len(first) > MOST_CELLS:
        # Cells with near numbers are near each other.
        shared = rank_cells(cells, mass)
        first = np.unique(shared, return_index=True)[1]
    return [
        _Shared(it, own, shared, row[first]) for it, own, row in zip(quicks, point_maps, cells, strict=True)
    ]


class Either(Quick):
    """For a union: the best of its parts, or of a fixed sample of them where they are many."""

    def __init__(self, parts: Sequence[Any], mass: Ints) -> None:
        """`parts` are views."""
        drawn = np.sort(np.random.default_rng(0).permutation(len(parts))[:_MOST_PARTS])
        views, self._is_whole = [parts[number] for number in drawn.tolist()], len(parts) <= _MOST_PARTS
        quicks = [view.family.quick(view.push(mass)) for view in views]
        self._parts = _on_shared_cells(quicks, [view.point_of for view in views], mass)
        super().__init__(self._parts[0].cell_of_point)
        self.seconds = sum(part.seconds for part in self._parts)
        methods = {part.method for part in self._parts}
        self.method = methods.pop() if len(methods) == 1 else "a short search in each part of the union"

    def vocabulary(self) -> Vocabulary:
        return self._parts[0].vocabulary()

    def values(self, cell_weights: Ints, deadline: Deadline) -> Ints:
        found = self._parts[0].values(cell_weights, deadline)
        for part in self._parts[1:]:
            more = part.values(cell_weights[: len(found)], deadline) if len(found) else found
            found = np.maximum(found[: len(more)], more)
        return found

    def _best_first(self, cell_weights: Ints) -> list[Quick]:
        return sorted(self._parts, key=lambda part: -part.values(cell_weights[None], Deadline())[0])

    def best(self, cell_weights: Ints) -> Mask:
        return self._best_first(cell_weights)[0].best(cell_weights)

    def rough(self, point_weights: Ints) -> Mask:
        return self._best_first(self.on_cells(point_weights))[0].rough(point_weights)

    def refine(self, search: Search) -> None:
        bounds: list[int] = []
        for part in self._best_first(self.on_cells(search.weights))[
            : None if self._is_whole else _REFINED_PARTS
        ]:
            if not (bounds and search.deadline.expired):
                part.refine(own := Search(search.weights, search.deadline))
                search.offer(own.members)
                bounds.append(own.bound)
        if self._is_whole and len(bounds) == len(self._parts):
            search.limit(max(bounds))


class Both(Rules):
    """For an apposition: rules in the words of both sides. `refine` improves each side in turn."""

    def __init__(self, closed: Any, other: Any, mass: Ints) -> None:
        """The sides are views, the first of a closure system."""
        self._sides = [(view, view.family.quick(view.push(mass))) for view in (other, closed)]
        sides = [quick.vocabulary() for _, quick in self._sides]
        self._n_other = len(sides[0].chains.top)
        super().__init__(Vocabulary.stacked(sides, [other.point_of, closed.point_of]), mass)

    def refine(self, search: Search) -> None:
        words, weights = self._words, search.weights
        search.offer(self.rough(weights))
        starts = [words.levels(start) for start in self.starts(weights)[: min(8, 1 + 3000 // len(weights))]]
        for levels in starts:
            levels[: self._n_other] = 0
        # With all rows on the closed side, the other side's own best set is tried too.
        for levels, turns in (*((it, 3) for it in starts), (np.zeros_like(words.chains.top), 2)):
            fixed = words.chains.members(levels)
            for view, quick in (2 * self._sides)[:turns]:
                if search.over:
                    return
                quick.refine(step := Search(view.push(weights * fixed), search.deadline))
                search.offer(fixed & view.lift(step.members))
                fixed = view.lift(step.members)


def sampled(family: Any, mass: Ints) -> Quick:
    """For any family: members drawn at random, and in a closure system their intersections."""
    n, rng, is_closed = family.n_points, np.random.default_rng(0), family.closure_system is family
    calls, nothing = int(np.clip(2e6 / n, 100, 2000)), np.zeros(n, bool)
    pool = [
        it
        for pair in ((nothing, ~nothing), (nothing, nothing), (~nothing, nothing))
        if (it := family.separate(*pair)) is not None
    ]
    while calls > 0:
        # A nest of members grows from one point, each time by the least of three tries.
        nest, outside = [nothing], mask_of(rng.integers(n, size=0 if is_closed else rng.integers(1, 8)), n)
        while len(free := np.flatnonzero(~nest[-1] & ~outside)) and len(nest) <= 16:
            tries = [family.separate(nest[-1] | mask_of(it, n), outside) for it in rng.choice(free, 3)]
            calls -= 3
            if not (found := [members for members in tries if members is not None]):
                break
            nest.append(min(found, key=np.count_nonzero))
        pool, calls = pool + nest[:0:-1], calls - 1
    words = Vocabulary.of(Chains.of_attributes(np.array(pool)), None if is_closed else 1)
    quick = Rules(words, mass, finish=family.guess)
    quick.method = "a search among members drawn at random"
    return quick
