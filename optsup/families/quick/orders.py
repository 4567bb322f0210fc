"""Quick searches for upsets and stars: exact on a grid, or by rules where a grid is too coarse."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

import numpy as np

from optsup.algorithms.chains import Chains
from optsup.algorithms.minimum_cut import heaviest_upset, heaviest_upset_values
from optsup.algorithms.orders import Covers
from optsup.core.arrays import Ints, Mask, dense_ranks, distinct_rows, sum_by
from optsup.core.deadline import Deadline, OutOfBudget
from optsup.core.search import Search
from optsup.families.quick.base import Quick, wander
from optsup.families.quick.cells import grid_cells, planar_bound, quantiles
from optsup.families.quick.rules import Intersections, Rules, best_threshold, both_ways
from optsup.families.quick.vocabulary import Vocabulary

_GRID_CELLS, _STAR_CELLS, _LEAST_BINS = 1024, 400, 8
_MOST_ARCS, _ORTHANTS, _SAMPLED_POINTS = 10_000, 3, 60


class Cut(Quick):
    """The exact search on ordered cells."""

    def __init__(
        self, cell_of_point: Ints, covers: Covers, words: Vocabulary, finish: Callable[[Search], None]
    ) -> None:
        super().__init__(cell_of_point)
        self._covers, self._words, self._finish = covers, words, finish
        self.seconds = 5e-6 + 4e-8 * (self.n_cells + len(covers.above))
        self.method = f"the exact search on {self.n_cells:,} groups of nearby rows"

    def vocabulary(self) -> Vocabulary:
        return self._words

    def values(self, cell_weights: Ints, deadline: Deadline) -> Ints:
        return heaviest_upset_values(self._covers, np.ascontiguousarray(cell_weights, np.int64), deadline)

    def best(self, cell_weights: Ints) -> Mask:
        return heaviest_upset(self._covers, cell_weights, Deadline())[0]

    def refine(self, search: Search) -> None:
        search.offer(self.rough(search.weights))
        search.offer(self._words.chains.members(best_threshold(self._words, search.weights)))
        self._finish(search)


def upsets(ranks: Ints, mass: Ints) -> Quick:
    """For the upsets of distinct rows of ranks."""
    overall = sum(quantiles(column, mass)[column] for column in ranks.T) * (1024 / ranks.shape[1])
    words = Vocabulary.of(Chains.of_ranks(np.vstack([ranks.T, np.asarray(overall, np.int64)])))
    finish = partial(_cut_finely, ranks, mass)
    cell_of_point, cells = grid_cells(ranks, mass, _GRID_CELLS)
    if (cells.max(axis=0) >= np.minimum(ranks.max(axis=0), _LEAST_BINS - 1)).all():
        return Cut(cell_of_point, Covers.of_ranks(cells, Deadline()), words, finish)
    return Rules(words, mass, _ORTHANTS, finish=finish)


def _cut_finely(ranks: Ints, mass: Ints, search: Search) -> None:
    if ranks.shape[1] <= 2:
        search.limit(planar_bound(ranks[:, 0], ranks[:, -1], search.weights))
    with suppress(OutOfBudget):
        search.deadline.check()
        cell_of_point, cells = grid_cells(ranks, mass, 30_000 if ranks.shape[1] <= 3 else 10_000)
        held = sum_by(cell_of_point, search.weights, len(cells))
        members, bound = heaviest_upset(Covers.of_ranks(cells, search.deadline), held, search.deadline)
        search.offer(members[cell_of_point])
        if len(cells) == len(ranks):
            search.limit(bound)


def _cut_exactly(covers: Covers, search: Search) -> None:
    members, bound = heaviest_upset(covers, search.weights, search.deadline)
    search.offer(members)
    search.limit(bound)


def upsets_of_relation(leq: Mask, covers: Covers, mass: Ints) -> Quick:
    """For the upsets of a transitive relation."""
    finish = partial(_cut_exactly, covers)
    above, below = leq.sum(axis=1), leq.sum(axis=0)
    drawn = np.random.default_rng(0).permutation(len(leq))[:_SAMPLED_POINTS]
    heights = dense_ranks(np.column_stack([below, -above, below - above])).T
    words = Vocabulary.of(Chains.of_ranks(np.vstack([heights, leq[drawn], ~leq[:, drawn].T])))
    if len(leq) + len(covers.above) <= _MOST_ARCS:
        return Cut(np.arange(len(leq)), covers, words, finish)
    return Rules(words, mass, _ORTHANTS, finish=finish)


def _heaviest_star(ranks: Ints, centre: Ints, weights: Ints, deadline: Deadline) -> Mask:
    nearness = dense_ranks(np.hstack([np.minimum(ranks, centre), -np.maximum(ranks, centre)]))
    first, point_of = distinct_rows(nearness)
    covers = Covers.of_ranks(nearness[first], deadline)
    return heaviest_upset(covers, sum_by(point_of, weights, len(first)), deadline)[0][point_of]


def _staircases(grids: Ints) -> Ints:
    """For grids x columns x levels, at each corner: the heaviest staircase above and right of it."""
    count, width, height = grids.shape
    sums = np.zeros((width, height + 1, count), np.int64)
    np.cumsum(grids.transpose(1, 2, 0), axis=1, out=sums[:, 1:])
    found = np.zeros((width + 1, height + 1, count), np.int64)
    # best[top, base]: from the present column on, the heaviest staircase on `base` that stays below `top`.
    best = np.zeros((height + 1, height + 1, count), np.int64)
    for column in range(width - 1, -1, -1):
        for top in range(1, height + 1):
            row = best[top, :top]
            row += sums[column, top] - sums[column, :top]
            np.maximum(row, best[top - 1, :top], out=row)
        found[column] = best[height]
    return found


class Stars(Quick):
    """In the plane, four staircases around a corner of a grid; with more columns, boxes.

    `remember` is told the centre of each set that `rough` or `refine` gives out.
    """

    def __init__(self, ranks: Ints, mass: Ints, remember: Callable[[Mask, int], None] | None = None) -> None:
        self._ranks, self._mass, self._remember = ranks, mass, remember
        self._boxes, self._is_planar = Intersections(both_ways(ranks), mass), ranks.shape[1] == 2
        cell_of_point, self.seconds, self.method = (
            self._boxes.cell_of_point,
            self._boxes.seconds,
            self._boxes.method,
        )
        if self._is_planar:
            # Even few points are binned, since the cost follows from the size of the grid.
            cell_of_point, self._cells = grid_cells(ranks, mass, _STAR_CELLS, always=True)
            self._shape = self._cells.max(axis=0) + 1
            self.seconds = 1e-5 + 6e-9 * self._shape.prod() * self._shape.min()
            self.method = f"a search on a grid of {self._shape[0]} by {self._shape[1]}"
        super().__init__(cell_of_point)

    def vocabulary(self) -> Vocabulary:
        return self._boxes.vocabulary()

    def _by_corner(self, cell_weights: Ints) -> Ints:
        grids = np.zeros((len(cell_weights), *self._shape), np.int64)
        grids[:, *self._cells.T] = cell_weights
        is_tall = self._shape[1] > self._shape[0]
        grids = grids.swapaxes(1, 2) if is_tall else grids
        turns = [np.s_[::x, ::y] for x in (1, -1) for y in (1, -1)]
        found = np.split(_staircases(np.concatenate([grids[:, *turn] for turn in turns])), 4, axis=2)
        total = np.sum([part[turn] for part, turn in zip(found, turns, strict=True)], axis=0)
        return np.asarray(total.swapaxes(0, 1) if is_tall else total)

    def values(self, cell_weights: Ints, deadline: Deadline) -> Ints:
        if not self._is_planar:
            return self._boxes.values(cell_weights, deadline)
        blocks = np.split(cell_weights, range(64, len(cell_weights), 64))
        found = [self._by_corner(block).max(axis=(0, 1)) for block in blocks if not deadline.expired]
        return np.concatenate([np.empty(0, np.int64), *found])

    def _corner(self, cell_weights: Ints) -> Ints:
        """The best centre, on the scale of twice the cells' ranks."""
        values = self._by_corner(cell_weights[None])[..., 0]
        return 2 * np.array(np.unravel_index(values.argmax(), values.shape)) - 1

    def best(self, cell_weights: Ints) -> Mask:
        if not self._is_planar:
            return self._boxes.best(cell_weights)
        return _heaviest_star(2 * self._cells, self._corner(cell_weights), cell_weights, Deadline())

    def _noted(self, members: Mask, centre: int) -> Mask:
        if self._remember:
            self._remember(members, centre)
        return members

    def _middle(self, box: Mask) -> int:
        """The point nearest the middle of a box, which is a star around any of its points."""
        held = self._ranks[box] if box.any() else self._ranks
        return int(np.where(box, np.square(self._ranks - held.mean(axis=0)).sum(axis=1), np.inf).argmin())

    def _rough(self, weights: Ints) -> tuple[Mask, int]:
        box = self._boxes.rough(weights)
        if not self._is_planar:
            return box, self._middle(box)
        held = self.on_cells(weights)
        nearest = np.argsort(np.square(2 * self._cells - self._corner(held)).sum(axis=1), kind="stable")[:4]
        stars = [_heaviest_star(self._cells, self._cells[cell], held, Deadline()) for cell in nearest]
        best = int((np.array(stars) @ held).argmax())
        if held @ stars[best] < weights @ box:
            return box, self._middle(box)
        return stars[best][self.cell_of_point], self._middle(self.cell_of_point == nearest[best])

    def rough(self, point_weights: Ints) -> Mask:
        return self._noted(*self._rough(point_weights))

    def refine(self, search: Search) -> None:
        weights, dimension = search.weights, self._ranks.shape[1]
        members, centre = self._rough(weights)
        search.offer(self._noted(members, centre))
        self._boxes.refine(box := Search(weights, search.deadline))
        search.offer(self._noted(box.members, middle := self._middle(box.members)))
        if dimension <= 2:
            search.limit(planar_bound(self._ranks[:, 0], self._ranks[:, -1], weights))
        if search.over:
            return
        cell_of_point, cells = grid_cells(self._ranks, self._mass, 6000)
        held, point_in = (
            sum_by(cell_of_point, weights, len(cells)),
            np.unique(cell_of_point, return_index=True)[1],
        )

        def weigh(cell: int) -> int:
            star = _heaviest_star(cells, cells[cell], held, search.deadline)
            if held @ star > search.value:
                search.offer(self._noted(star[cell_of_point], int(point_in[cell])))
            return int(held @ star)

        tries = int(np.clip(1e6 / (len(cells) * dimension**2 + 2000), 4, 300))
        with suppress(OutOfBudget):
            wander(
                cells.astype(float), cell_of_point[[centre, middle]].tolist(), weigh, tries, search.deadline
            )
