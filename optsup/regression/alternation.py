"""The practical search: alternate between the rule and the condition, for rising numbers of terms."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from optsup.core.arrays import Floats, Ints
from optsup.core.deadline import Deadline
from optsup.regression.covering import Pool, cheapest
from optsup.regression.prices import Pricer, Pricing
from optsup.regression.problem import Pair, Problem

DEFAULT_MOST_TERMS = 16
_ROUNDS = 4
_USUAL_TERMS = 3
_GAIN = 0.98  # More terms are worth validating only if they cut the training loss to this share.
_MANY_TERMS = 2000
_CLOSE = 1.5  # A segment is no segment if more terms cut its loss by more than this factor.


@dataclass(frozen=True, eq=False)
class Iterate:
    score: float
    rule: Floats
    terms: Ints


class Alternation:
    """Alternates from any start, remembering the work that starts and numbers of terms have in common."""

    def __init__(self, problem: Problem, pricing: Pricing, deadline: Deadline) -> None:
        self.problem, self.pricer, self.deadline = problem, Pricer(problem, pricing), deadline
        self._fits: dict[frozenset[int], Iterate] = {}
        self._pools: dict[bytes, Pool] = {}
        self._steps: dict[tuple[bytes, int], Iterate] = {}

    def run(self, rule: Floats, slots: int) -> Iterate:
        """The best iterate, since the loop need not be monotone."""
        iterates = [self._step(rule, slots)]
        while len(iterates) < _ROUNDS and not self.deadline.expired:
            if (iterate := self._step(iterates[-1].rule, slots)) in iterates:
                break
            iterates.append(iterate)
        return min(iterates, key=lambda iterate: iterate.score)

    def climb(self, starts: Floats, most_terms: int) -> dict[int, Iterate]:
        """The best iterate for each number of terms that improves on fewer."""
        rungs: dict[int, Iterate] = {}
        least = math.inf
        for slots in _ladder(most_terms):
            best = self.best([*starts, *(rung.rule for rung in list(rungs.values())[-1:])], slots)
            if not rungs or best.score < _GAIN * least:
                rungs[slots], least = best, best.score
        return rungs

    def best(self, starts: Sequence[Floats], slots: int) -> Iterate:
        """Out of time, only the first start and the last are tried: the global and the latest fit."""
        tried = (
            rule for i, rule in enumerate(starts, 1) if i in (1, len(starts)) or not self.deadline.expired
        )
        return min((self.run(rule, slots) for rule in tried), key=lambda iterate: iterate.score)

    def pair(self, iterate: Iterate, shortlist: Ints) -> Pair:
        pair = self.problem.pair(iterate.rule, iterate.terms)
        return replace(pair, terms=shortlist[pair.terms], borrows=self.pricer.borrows(pair.size))

    def _step(self, rule: Floats, slots: int) -> Iterate:
        key = rule.tobytes()
        if (key, slots) not in self._steps:
            if key not in self._pools:
                if len(self._pools) * len(self.problem.table) > 2**21:  # A pool takes about 100 bytes a row.
                    del self._pools[next(iter(self._pools))]
                self._pools[key] = Pool(self.problem.cover, self.pricer.prices(rule))
            self._steps[key, slots] = self._fit(self._pools[key].search(slots), rule)
        return self._steps[key, slots]

    def _fit(self, terms: Ints, near: Floats) -> Iterate:
        problem, key = self.problem, frozenset(terms.tolist())
        if key not in self._fits:
            rows = problem.cover.rows(terms)
            rule, size = self.pricer.fit(rows, near), int(rows.sum())
            if self.pricer.pricing.knee:
                score = float(self.pricer.prices(rule)[rows].mean())
            else:
                score = problem.pair(rule, terms).error ** 2
            if not self.pricer.borrows(size):  # A rule flatters its own rows, the more so the fewer they are.
                score *= (size / max(size - problem.n_spent, 1)) ** 2
            self._fits[key] = Iterate(score, rule, terms)
        return self._fits[key]


@dataclass(frozen=True, eq=False)
class Ladder:
    """The best pair for each useful number of terms, and which of them to take unless validation objects."""

    slots: list[int]
    pairs: list[Pair]
    pricing: Pricing
    usual: int
    is_sharp: bool  # The usual pair lies in a segment with a clear edge, and no other is much better.


def search(problem: Problem, starts: Floats, most_terms: int, deadline: Deadline) -> Ladder:
    """Start 0 is the global fit."""
    plain = Pricing.plain(problem, starts[0])
    shortlist = _shortlist(Alternation(problem, plain, deadline), starts, most_terms, len(starts))
    narrow = replace(problem, cover=problem.cover.among(shortlist))
    alternation = Alternation(narrow, plain, deadline)
    rungs = alternation.climb(starts, most_terms)
    close = [slots for slots, rung in rungs.items() if rung.score <= _CLOSE * rungs[max(rungs)].score]
    tried = dict.fromkeys([*close, *rungs])
    sharp = next((slots for slots in tried if is_sharp(narrow, rungs[slots].rule, rungs[slots].terms)), None)
    if not sharp and (smooth := plain.smoothed(problem)) != plain and not deadline.expired:
        alternation = Alternation(narrow, smooth, deadline)
        rungs = alternation.climb(starts, most_terms)
    usual = sharp or max(slots for slots in rungs if slots <= _USUAL_TERMS)
    return Ladder(
        list(rungs),
        [alternation.pair(rung, shortlist) for rung in rungs.values()],
        alternation.pricer.pricing,
        list(rungs).index(usual),
        sharp in close,
    )


def pairs_from(
    problem: Problem, starts: Floats, pricing: Pricing, ladder: Sequence[int], deadline: Deadline
) -> list[Pair]:
    """The best pair for each of the numbers of terms in `ladder`."""
    shortlist = _shortlist(Alternation(problem, Pricing(pricing.knee), deadline), starts, max(ladder), 1)
    alternation = Alternation(replace(problem, cover=problem.cover.among(shortlist)), pricing, deadline)
    found: list[Iterate] = []
    for slots in ladder:
        found.append(alternation.best([*starts, *(last.rule for last in found[-1:])], slots))
    return [alternation.pair(iterate, shortlist) for iterate in found]


def is_sharp(problem: Problem, rule: Floats, terms: Ints) -> bool:
    """Whether the pair lies in a segment that ends at a clear edge."""
    segment = problem.segment(rule, terms)
    return segment is not None and not problem.cover.rows(segment).all()


def _ladder(most: int) -> list[int]:
    rungs = {base << shift for base in (1, 3) for shift in range(most.bit_length())}
    return sorted({most, *(rung for rung in rungs if rung < most)})


def _shortlist(alternation: Alternation, starts: Floats, most_terms: int, n_followed: int) -> Ints:
    """Of many terms, those that are cheap under some start, or the rules that the first starts lead to."""
    cover, kept = alternation.problem.cover, []
    if len(cover.bits) <= _MANY_TERMS:
        return np.arange(len(cover.bits))
    for i, start in enumerate(starts):
        for rule in [start, alternation.run(start, min(most_terms, 4)).rule] if i < n_followed else [start]:
            kept.append(cheapest(cover.tally(alternation.pricer.prices(rule)), cover.needed))
        if alternation.deadline.expired:
            break
    return np.unique(np.concatenate(kept))
