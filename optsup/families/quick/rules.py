"""Quick searches for a conjunction of conditions, and for a union of a few."""

import itertools
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from optsup.algorithms.batches import in_lanes
from optsup.algorithms.chains import Chains
from optsup.core.arrays import Array, Ints, Mask, sum_by
from optsup.core.deadline import Deadline
from optsup.core.lanes import aligned_empty
from optsup.core.literals import Literal
from optsup.core.search import Search
from optsup.families.quick.base import Quick, Rounded, narrow
from optsup.families.quick.cells import planar_bound
from optsup.families.quick.vocabulary import MOST_PLACES, Binned, Vocabulary

SECONDS_PER_STEP = 4e-11
# The terms of a union in a resample, and in the reported set.
_FEW_TERMS, _MANY_TERMS = 4, 32
# Visits to a point by `Chains.climb`, and vector operations of the search for terms, in one `refine`.
_CLIMBING_WORK, _EXCHANGE_STEPS = 5 * 10**7, 3e8


def best_threshold(words: Vocabulary, weights: Ints) -> Ints:
    """The levels of the heaviest member that one chain cuts out, at full resolution."""
    chains, record, levels = words.chains, None, np.zeros_like(words.chains.top)
    for chain, (depth, top) in enumerate(zip(chains.depth, chains.top, strict=True)):
        least = 0 if words.is_closed[words.group_of[chain]] else 1
        sums = np.cumsum(sum_by(depth, weights, top + 1)[::-1])[::-1][least:]
        if record is None or sums.max() > record:
            record, levels = sums.max(), (np.arange(len(levels)) == chain) * (least + sums.argmax())
    return levels


class Rules(Rounded):
    """One conjunction; or, given `max_terms`, a union of them, each the best on what the others leave."""

    def __init__(
        self,
        words: Vocabulary,
        mass: Ints,
        max_terms: int | None = None,
        cell_of_point: Ints | None = None,
        finish: Callable[[Search], None] | None = None,
    ) -> None:
        """`finish` is the family's own last step of `refine`."""
        self._words, self._mass, self._max_terms, self._finish = words, mass, max_terms, finish
        self._n_terms = min(max_terms or 1, _FEW_TERMS)
        self.binned = Binned(words, mass, self._n_terms, cell_of_point)
        super().__init__(self.binned.cell_of_point)
        self.seconds = self._n_terms * (
            1e-5 + 3e-9 * self.n_cells + SECONDS_PER_STEP * self.binned.conditions.steps
        )
        self.method = "a local search on binned columns"

    def vocabulary(self) -> Vocabulary:
        return self._words

    def _terms(self, lanes: Array) -> Iterator[tuple[Ints, Array, Ints]]:
        """Each term's conditions, cells and added weight, by lane. Uses up `lanes`."""
        for _ in range(self._n_terms):
            chosen, inside = self.binned.conditions.climb(lanes)
            gain = np.einsum("ij->j", lanes & inside).astype(np.int64)
            if self._max_terms:
                inside *= gain > 0
                lanes &= ~inside
            yield chosen, inside, np.maximum(gain, 0) if self._max_terms else gain

    def _values(self, small: Array, deadline: Deadline) -> Ints:
        found = [np.empty(0, np.int64)]
        for lanes, count in in_lanes(small):
            if deadline.expired:
                break
            found.append(np.sum([gain for _, _, gain in self._terms(lanes)], axis=0)[:count])
        return np.concatenate(found)

    def rule(self, cell_weights: Ints) -> tuple[list[Ints], Mask]:
        """The conditions of each term, and the cells that they hold."""
        terms, cells = [], np.zeros(self.n_cells, bool)
        for chosen, inside, gain in self._terms(next(in_lanes(narrow(cell_weights)[None]))[0]):
            if gain[0] > 0 or not self._max_terms:
                terms.append(self.binned.spelling[chosen[:, 0]])
                cells |= inside[:, 0] != 0
        return terms, cells

    def best(self, cell_weights: Ints) -> Mask:
        return self.rule(cell_weights)[1]

    def rough(self, point_weights: Ints) -> Mask:
        members = np.zeros(len(point_weights), bool)
        for term in self.rule(self.on_cells(point_weights))[0]:
            members |= self._words.members(term)
        return members

    def starts(self, weights: Ints) -> list[Ints]:
        """Different good conjunctions: that of these weights, then those of weights that chance disturbed."""
        cells = narrow(self.on_cells(weights))
        factors = np.random.default_rng(0).integers(0, 2, (16, self.n_cells), cells.dtype)
        factors[0] = 1
        found = [self.binned.conditions.climb(lanes)[0].T for lanes, _ in in_lanes(cells * factors)]
        return [self.binned.spelling[list(it)] for it in dict.fromkeys(map(tuple, np.vstack(found)))]

    def refine(self, search: Search) -> None:
        search.offer(self.rough(search.weights))
        search.offer(self._words.chains.members(best_threshold(self._words, search.weights)))
        if self._max_terms and not search.over:
            self._exchange(search)
        if self._finish and not search.over:
            self._finish(search)

    def _exchange(self, search: Search) -> None:
        """On the points themselves: greedy unions under several penalties, then each term found anew."""
        weights, rng, most = search.weights, np.random.default_rng(0), min(self._max_terms or 1, _MANY_TERMS)
        is_fine = self.n_cells == len(weights)
        binned = self.binned if is_fine else Binned(self._words, self._mass, 1, np.arange(len(weights)))
        order = np.argsort(binned.cell_of_point)
        budget, lanes = (
            _EXCHANGE_STEPS / (binned.conditions.steps + 5e5),
            aligned_empty(len(order), 1, np.int32),
        )
        small = narrow(weights[order]).astype(np.int32)[:, None]
        true = small * np.int32(max(1, 2**30 // (np.abs(small).sum() + 1)))
        every = np.arange(lanes.shape[1], dtype=np.int32)
        most = int(min(most, max(budget, _FEW_TERMS)))
        for attempt in range(int(np.clip(budget / (3 * most), 1, 12))):
            # A term that looks best alone often fits badly, so most lanes begin by shunning negative points.
            greedy = np.where(true > 0, true // (1 + every % 4) ** 2, true)
            greedy *= rng.random(lanes.shape, np.float32) < np.where(every < 4 * (attempt == 0), 1, 0.6)
            terms, count = np.zeros((most, *lanes.shape), bool), np.zeros(lanes.shape, np.int8)
            for step, term in enumerate(
                itertools.islice(itertools.cycle(terms), int(min(3 * most, budget + 1)))
            ):
                if search.deadline.expired:
                    break
                count -= term
                np.multiply(greedy if step < most else true, count == 0, out=lanes)
                inside = binned.conditions.climb(lanes)[1] != 0
                old, new = (np.einsum("ij,ij->j", lanes, it) for it in (term, inside))
                term[:] = np.where(new > old, inside, term) & (np.maximum(old, new) > 0)
                count += term
            search.offer((count[:, (true * (count > 0)).sum(axis=0).argmax()] > 0)[binned.cell_of_point])


class Intersections(Rules):
    """Any levels of chains: boxes, orthants and extents."""

    def __init__(self, chains: Chains, mass: Ints) -> None:
        super().__init__(Vocabulary.of(chains), mass)

    def _usable(self, levels: Ints, weights: Ints) -> Mask:
        """The chains that may join `levels`."""
        return np.ones(len(levels), bool)

    def refine(self, search: Search) -> None:
        words, weights, size = self._words, search.weights, self._words.chains.depth.size
        starts = [*map(words.levels, self.starts(weights))]
        starts.insert(1, best_threshold(words, weights))
        for levels in starts[:2]:
            search.offer(words.chains.members(levels))
        if len(words.columns) <= 2:
            x, y = (words.chains.depth[words.columns[side][0]] for side in (0, -1))
            search.limit(planar_bound(x, y, weights))
        starts = starts[: max(1, _CLIMBING_WORK // (10 * size))]
        for levels in starts:
            if search.over:
                break
            usable = self._usable(levels, weights)
            chains = (
                words.chains if usable.all() else Chains(words.chains.depth[usable], words.chains.top[usable])
            )
            work = min(4000 * size, _CLIMBING_WORK) // len(starts)
            search.offer(chains.members(chains.climb(weights, work, search.deadline.flag, levels[usable])))


class AnyOrthant(Intersections):
    """A limit on one side only of each column."""

    def __init__(self, ranks: Ints, mass: Ints) -> None:
        count = ranks.shape[1]
        chains, ones = both_ways(ranks), np.ones(count, np.int64)
        words = Vocabulary(chains, np.tile(np.arange(count), 2), ones, ones > 0, min(count, MOST_PLACES))
        Rules.__init__(self, words, mass)

    def _usable(self, levels: Ints, weights: Ints) -> Mask:
        # A free column is cut at the end where that gains more.
        chains = self._words.chains
        held = weights * chains.members(levels)
        gains = np.array([np.cumsum(sum_by(it, held, it.max() + 1)).min() for it in chains.depth])
        rising, falling = np.split(np.where(levels > 0, -np.inf, gains), 2)
        return np.append(rising <= falling, rising > falling)


def both_ways(ranks: Ints) -> Chains:
    """The chains of boxes."""
    return Chains.of_ranks(np.vstack([ranks.T, (ranks.max(axis=0) - ranks).T]))


def unions_of_terms(
    truth: Mask, literals: Sequence[Literal], k: int, max_terms: int | None, mass: Ints
) -> Quick:
    """For k-DNF conditions; `truth` is literals x points."""
    columns = {name: place for place, name in enumerate(dict.fromkeys(it.column for it in literals))}
    # In this order the thresholds of a column are nested.
    order = np.lexsort(
        (-truth.sum(axis=1), [it.relation for it in literals], [columns[it.column] for it in literals])
    )
    return Rules(Vocabulary.of(Chains.of_attributes(truth[order]), k), mass, max_terms or _MANY_TERMS)
