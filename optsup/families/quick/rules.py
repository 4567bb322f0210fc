"""Quick searches for a conjunction of conditions, and for a union of a few."""

from collections.abc import Callable, Sequence

import numpy as np

from optsup.algorithms.batches import in_lanes
from optsup.algorithms.chains import Chains
from optsup.algorithms.conjunctions import Conditions
from optsup.core.arrays import Array, Ints, Mask, sum_by
from optsup.core.deadline import Deadline
from optsup.core.lanes import aligned_empty
from optsup.core.literals import Literal
from optsup.core.search import Search
from optsup.families.quick.base import Quick, Rounded, narrow
from optsup.families.quick.cells import planar_bound
from optsup.families.quick.vocabulary import MOST_PLACES, Binned, Vocabulary

SECONDS_PER_STEP, _THOROUGH_SECONDS = 4e-11, 1.1e-3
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
        # Where it is cheap, a union is built twice, and its terms are then exchanged.
        self._is_thorough = self._n_terms > 1 and 4 * self.seconds <= _THOROUGH_SECONDS
        self.seconds *= 4 if self._is_thorough else 1
        self.method = "a local search on binned columns"

    def vocabulary(self) -> Vocabulary:
        return self._words

    def _found(self, lanes: Array) -> tuple[Ints, Array]:
        """Terms x places x lanes of conditions, -1 for an unused term; and -1 at the cells that they hold."""
        conditions = self.binned.conditions
        if not self._max_terms:
            chosen, inside = conditions.climb(lanes)
            return chosen[None], inside
        moves = self._n_terms * (2 if self._is_thorough else 1)
        chosen, inside = _union(conditions, lanes, lanes, self._n_terms, moves, Deadline())
        if self._is_thorough:
            other, held = _union(conditions, lanes, _shunning(lanes, 3), self._n_terms, moves, Deadline())
            is_better = _weights_of(held, lanes) > _weights_of(inside, lanes)
            return np.where(is_better, other, chosen), np.where(is_better, held, inside)
        return chosen, inside

    def _values(self, small: Array, deadline: Deadline) -> Ints:
        found = [np.empty(0, np.int64)]
        for lanes, count in in_lanes(small):
            if deadline.expired:
                break
            found.append(_weights_of(self._found(lanes)[1], lanes)[:count])
        return np.concatenate(found)

    def rule(self, cell_weights: Ints) -> tuple[list[Ints], Mask]:
        """The conditions of each term, and the cells that they hold."""
        chosen, inside = self._found(next(in_lanes(narrow(cell_weights)[None]))[0])
        return [self.binned.spelling[term] for term in chosen[..., 0] if term[0] >= 0], inside[:, 0] != 0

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
        budget = _EXCHANGE_STEPS / (binned.conditions.steps + 5e5)
        most, lanes = int(min(most, max(budget, _FEW_TERMS))), aligned_empty(len(weights), 1, np.int32)
        lanes[binned.cell_of_point] = narrow(weights)[:, None]
        every = np.arange(lanes.shape[1], dtype=np.int32)
        for attempt in range(int(np.clip(budget / (3 * most), 1, 12))):
            greedy = _shunning(lanes, (1 + every % 4) ** 2)
            greedy *= rng.random(lanes.shape, np.float32) < np.where(every < 4 * (attempt == 0), 1, 0.6)
            moves = int(min(3 * most, budget + 1))
            inside = _union(binned.conditions, lanes, greedy, most, moves, search.deadline)[1]
            search.offer(inside[binned.cell_of_point, _weights_of(inside, lanes).argmax()] != 0)


def _weights_of(inside: Array, lanes: Array) -> Ints:
    return np.asarray(np.einsum("ij->j", lanes & inside), np.int64)


def _shunning(lanes: Array, penalty: int | Array) -> Array:
    """Weights under which negative points count more, since a term that looks best alone often fits badly."""
    room = np.iinfo(lanes.dtype).max // np.maximum(np.abs(lanes).sum(axis=0), 1)
    scaled = lanes * np.maximum(room, 1).astype(lanes.dtype)
    return np.where(scaled > 0, scaled // penalty, scaled)


def _union(
    conditions: Conditions, true: Array, greedy: Array, n_terms: int, moves: int, deadline: Deadline
) -> tuple[Ints, Array]:
    """Add terms under the `greedy` weights; then find each anew, given the others, under the `true` ones."""
    chosen = np.full((n_terms, conditions.n_places, true.shape[1]), -1)
    terms, lanes = np.zeros((n_terms, *true.shape), true.dtype), aligned_empty(len(true), 1, true.dtype)
    for move in range(moves):
        if deadline.expired:
            break
        term, rule = terms[move % n_terms], chosen[move % n_terms]
        own = term.copy()
        term[:] = 0
        np.bitwise_and(
            greedy if move < n_terms else true, ~np.bitwise_or.reduce(terms[: move + 1]), out=lanes
        )
        found, inside = conditions.climb(lanes)
        old, new = _weights_of(own, lanes), _weights_of(inside, lanes)
        is_new, is_old = new > np.maximum(old, 0), old >= np.maximum(new, 1)
        term[:] = inside * is_new | own * is_old
        rule[:] = np.where(is_new, found, np.where(is_old, rule, -1))
    return chosen, np.bitwise_or.reduce(terms)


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
