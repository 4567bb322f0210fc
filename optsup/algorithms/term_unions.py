"""The heaviest union of a few sets: local search, and exhaustive search with all terms side by side."""

from dataclasses import dataclass

import numpy as np

from optsup.algorithms.weighted_words import arrange, exact_weight, lay_out
from optsup.core.arrays import Array, Bits, Ints
from optsup.core.bitsets import popcount
from optsup.core.deadline import Deadline
from optsup.core.jit import kernel
from optsup.core.search import FLOOR, TARGET, UNSPENT, VALUE

# Greedy runs weigh negative points this many times, since a term that looks best alone often fits badly.
_PENALTIES = (1, 2, 5, 1000)


@dataclass(frozen=True, eq=False)
class WeightedTerms:
    """The terms that hold a positive point, by falling positive weight."""

    terms: Ints
    columns: Bits  # Words x terms.
    word_weights: Ints
    shares: Ints

    @classmethod
    def of(cls, intents: Bits, n_terms: int, weights: Ints) -> "WeightedTerms":
        """`intents` holds, for each point, the terms that cover it."""
        points, shares, word_weights, n_positive = lay_out(weights)
        used = np.count_nonzero(word_weights)
        table = arrange(intents, points[: 64 * used])[:n_terms]
        positive = np.bitwise_count(table[:, :n_positive]) @ word_weights[:n_positive]
        terms = np.argsort(-positive, kind="stable")[: np.count_nonzero(positive)]
        return cls(terms, np.ascontiguousarray(table[terms].T), word_weights, shares)

    def climb(self, most: int, work: int, deadline: Deadline) -> Ints:
        """Terms of a heavy union: greedy choice, then exchanges of one term, then disturbed restarts."""
        best: list[int] = []
        rng, record = np.random.default_rng(0), 0
        ceiling, attempts = np.maximum(self.shares, 0).sum(), 0
        while record < ceiling and len(self.terms) and (not attempts or (work > 0 and not deadline.expired)):
            chosen = [term for term in best if attempts >= len(_PENALTIES) and rng.random() < 0.6]
            if len(chosen) < most and attempts >= 2 * len(_PENALTIES):
                chosen.append(int(rng.integers(len(self.terms))))
            chosen, steps = self._improved(chosen, most, _PENALTIES[attempts % len(_PENALTIES)], deadline)
            if (value := self._value(chosen)) >= record:
                best, record = chosen, value
            attempts, work = attempts + 1, work - steps * (self.columns.size + 50_000)
        return self.terms[best]

    def _improved(
        self, chosen: list[int], most: int, penalty: int, deadline: Deadline
    ) -> tuple[list[int], int]:
        steps = 1
        while len(chosen) < most and (added := self._best_addition(chosen, penalty)):
            chosen, steps = chosen + added, steps + 1
        value, idle = self._value(chosen), 0
        while idle <= len(chosen) and not deadline.expired:
            rest = chosen[1:] if len(chosen) == most or idle < len(chosen) else chosen
            other = rest + self._best_addition(rest, 1)
            if (other_value := self._value(other)) > value:
                chosen, value, idle = other, other_value, 0
            else:
                chosen, idle = chosen[1:] + chosen[:1], idle + 1
            steps += 1
        return chosen, steps

    def _covered(self, chosen: list[int]) -> Bits:
        return np.asarray(np.bitwise_or.reduce(self.columns[:, chosen], axis=1))[None]

    def _value(self, chosen: list[int]) -> int:
        return int(exact_weight(self._covered(chosen), 0, self.shares))

    def _best_addition(self, chosen: list[int], penalty: int) -> list[int]:
        gains = np.empty((1, 2, len(self.terms)), np.int64)
        _gains(self.columns, self.word_weights, self._covered(chosen), 0, 0, len(self.terms), gains)
        scores = gains[0, 0] + float(penalty) * gains[0, 1]
        return [int(scores.argmax())] if scores.max() > 0 else []

    def branch(self, most: int, ledger: Ints, quota: int, flag: Array) -> tuple[Ints, bool]:
        """Raise the ledger's value.

        Returns the terms that raised it, and whether the search was completed.
        """
        best = np.full(max(1, min(most, len(self.terms))), -1)
        finished = _branch(self.columns, self.word_weights, self.shares, ledger, quota, flag, best)
        return self.terms[best[best >= 0]], finished


@kernel
def _gains(
    columns: Bits, weights: Ints, covered: Bits, level: int, first: int, stop: int, gains: Ints
) -> None:
    """The positive and the negative weight that each term from `first` to `stop` adds."""
    for sign in range(2):
        for term in range(np.uint64(first), np.uint64(stop)):
            gains[level, sign, term] = 0
    for word in range(len(columns)):
        free, weight = ~covered[level, word], weights[word]
        added, terms = gains[level, np.int64(weight < 0)], columns[word]
        for term in range(np.uint64(first), np.uint64(stop)):
            added[term] += weight * popcount(terms[term] & free)


@kernel
def _branch(
    columns: Bits, weights: Ints, shares: Ints, ledger: Ints, quota: int, flag: Array, best: Ints
) -> bool:
    words, n_terms = columns.shape
    most = len(best)
    covered, gains = np.zeros((most + 1, words), np.uint64), np.empty((most, 3, n_terms + 1), np.int64)
    # For each level: the term taken, the weight so far, the positive weight left, the end of the
    # useful terms.
    taken, value, left, stop = np.zeros((4, most + 1), np.int64)
    taken[0], stop[0], ledger[VALUE] = -1, n_terms, max(ledger[VALUE], 0)
    for word in range(words):
        for slot in range(64 * word, 64 * word + 64):
            left[0] += max(shares[slot], 0)
    level, fresh = 0, True
    while level >= 0:
        cutoff = max(ledger[VALUE], ledger[FLOOR])
        if fresh:
            first = taken[level] + 1
            quota -= 20 + (stop[level] - first) * (words + 4) // 4
            if quota < 0 or flag[0]:
                return False
            _gains(columns, weights, covered, level, first, stop[level], gains)
            heaviest = 0
            for term in range(np.uint64(first), np.uint64(stop[level])):
                heaviest = max(heaviest, gains[level, 0, term] + gains[level, 1, term])
            for term in range(first, stop[level] if value[level] + heaviest > ledger[VALUE] else first):
                if value[level] + gains[level, 0, term] + gains[level, 1, term] > ledger[VALUE]:
                    for word in range(words):
                        covered[level + 1, word] = covered[level, word] | columns[word, term]
                    exact = exact_weight(covered, level + 1, shares)
                    if exact > ledger[VALUE]:
                        ledger[VALUE] = exact
                        for i in range(most):
                            best[i] = taken[i] if i < level else term if i == level else -1
            if ledger[VALUE] >= ledger[TARGET]:
                return False
            if level + 1 == most:
                level, fresh = level - 1, False
                continue
            gains[level, 2, stop[level]] = 0  # Row 2: the largest positive gain from here on.
            for term in range(stop[level] - 1, first - 1, -1):
                gains[level, 2, term] = max(gains[level, 2, term + 1], gains[level, 0, term])
        term, fresh = taken[level] + 1, False
        if term == stop[level]:
            level -= 1
            continue
        taken[level] = term
        reached, further = value[level] + gains[level, 0, term] + gains[level, 1, term], most - level - 1
        positive, negative = gains[level, 0, term], gains[level, 1, term]
        if positive == 0 or value[level] + negative + left[level] <= cutoff:
            continue
        if (cutoff - reached) // further >= gains[level, 2, term + 1]:
            continue
        end = stop[level]
        while further == 1 and end > term + 8 and reached + gains[level, 2, (term + end) >> 1] <= cutoff:
            end = (term + end) >> 1
        for word in range(words):
            covered[level + 1, word] = covered[level, word] | columns[word, term]
        level, fresh = level + 1, True
        taken[level], value[level], stop[level], left[level] = term, reached, end, left[level - 1] - positive
    ledger[UNSPENT] = quota
    return True
