"""Unions of terms: branch and bound for a few, and for any number a search of the complements."""

import math
from typing import Any

from optsup.algorithms.term_covers import TermCovers
from optsup.algorithms.term_unions import WeightedTerms
from optsup.core.arrays import Ints
from optsup.core.deadline import Deadline
from optsup.core.search import Search
from optsup.families import costs
from optsup.families.routes.base import Route, Sets, on_complements
from optsup.families.routes.branching import Branching


class TermBranching(Branching):
    def __init__(self, covers: TermCovers, max_terms: int) -> None:
        self._covers, self._most = covers, max_terms
        self.slowdown = costs.slowdown(covers.most_terms * covers.n_points)

    @property
    def model_width(self) -> float:  # type: ignore[override]
        return len(self._covers.terms())

    def _weighted(self, weights: Ints) -> WeightedTerms:
        return WeightedTerms.of(self._covers.intents(), len(self._covers.terms()), weights)

    def _offer(self, search: Search, terms: Ints) -> None:
        search.offer(self._covers.witnessed(self._covers.terms().take(terms)))

    def guess(self, family: Sets, search: Search) -> None:
        work = min(3 * 10**8, 3000 * self._covers.terms().bits.size + 500_000 * family.n_points)
        work //= 1 if search.needs_set else 30
        self._offer(search, self._weighted(search.weights).climb(self._most, work, search.deadline))

    def branch(self, search: Search, steps: int, deadline: Deadline) -> bool:
        terms, finished = self._weighted(search.weights).branch(
            self._most, search.ledger, steps, deadline.flag
        )
        if search.needs_set:
            self._offer(search, terms)
        return finished

    def least_seconds(self, weights: Ints) -> float:
        return costs.TABLE_SECONDS * self._covers.most_terms * len(weights)

    def row_seconds(self, weights: Ints) -> float:
        return 3 * (costs.CALL_SECONDS + costs.LAYOUT_SECONDS * self._covers.terms().bits.size * 64)

    def has_small_parts(self) -> bool:
        return self._most >= costs.MANY_TERMS

    def most_steps(self) -> float:
        n_terms, words = self._covers.terms().bits.shape
        return min(math.comb(n_terms, min(self._most, n_terms // 2)), 10**100) * (words + 4) / 4


class Complements(Route):
    """The route of `family.closure_system`, whose members are the complements, under opposite weights."""

    def __init__(self, n_attributes: int) -> None:
        self._n_attributes = n_attributes

    def guess(self, family: Any, search: Search) -> None:
        on_complements(family.closure_system.guess, search)

    def search(self, family: Any, search: Search) -> None:
        on_complements(family.closure_system.search, search)

    def least_seconds(self, weights: Ints) -> float:
        return 2 * costs.TABLE_SECONDS * self._n_attributes * len(weights)

    def seconds(self, family: Any, weights: Ints, deadline: Deadline) -> float:
        if self.least_seconds(weights[0]) > costs.NEARLY_FREE / 3:
            return math.inf
        return float(family.closure_system.route.seconds(family.closure_system, -weights, deadline))
