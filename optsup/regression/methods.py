"""Each method as a list of rules and a condition learner, and the choice of the best pair."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from optsup.algorithms.covers import eliminate
from optsup.core.arrays import Floats, Ints
from optsup.core.bitsets import pack
from optsup.core.deadline import Deadline
from optsup.regression import covering, validation
from optsup.regression.alternation import DEFAULT_MOST_TERMS, Ladder, is_sharp, search
from optsup.regression.exact import exact_cover, row_kinds
from optsup.regression.hinges import bent
from optsup.regression.lists import RuleList, Sketcher, in_batches, screened, trimmed_errors
from optsup.regression.prices import Pricing
from optsup.regression.problem import SLACK, Pair, Problem
from optsup.regression.term_fits import TermFits, fit_terms
from optsup.regression.tidying import simplified

METHODS = ("auto", "max_norm", "sketch", "low_degree", "dense", "mip")
LEARNERS: dict[str, covering.Learner] = {
    "auto": covering.swap_cover,
    "sketch": covering.filter_cover,
    "low_degree": covering.low_degree_cover,
    "dense": covering.ratio_cover,
}
_AUTO_CANDIDATES = 1000
_AUTO_WORK = 1e9  # Multiplications for them: rules through very many rows are costly, and seldom of use.
_POLISH_ROUNDS = 3
_N_STARTS = 10


@dataclass(frozen=True)
class Method:
    name: str
    max_terms: int | None
    max_candidates: int
    sketch_rows: int | None
    shortcut: str | None = None  # How the problem differs from the one that the user posed, if it does.

    @property
    def searches(self) -> bool:
        """Whether the rules come from alternation rather than from a list with a guarantee."""
        return self.name in ("auto", "mip")


def learn(name: str, problem: Problem, rule: Floats, deadline: Deadline, anchor: int = -1) -> Pair:
    """`rule` with the condition that the method `name` finds for it."""
    cover, losses = problem.cover, problem.losses(rule)
    if math.isinf(problem.p):
        terms = covering.elimination_cover(cover, losses, anchor, (problem.max_error or 0) * SLACK)
    elif name == "mip":
        terms = exact_cover(cover, losses, anchor, problem.solver, deadline).terms
    else:
        terms = LEARNERS[name](cover, losses, anchor)
    return problem.pair(rule, terms)


def polished(name: str, problem: Problem, pair: Pair, deadline: Deadline, anchor: int = -1) -> Pair:
    """The best pair seen while refitting the rule and learning its condition again."""
    pairs = [pair]
    while len(pairs) <= _POLISH_ROUNDS and not deadline.expired:
        rule = problem.quick_fit(problem.cover.rows(pairs[-1].terms), pairs[-1].rule)
        pairs.append(learn(name, problem, rule, deadline, anchor))
        if set(pairs[-1].terms) == set(pairs[-2].terms):
            break
    return min(pairs, key=problem.rank)


@dataclass
class Run:
    """One method on one problem. `notes` collects what the user should know about the outcome.

    `is_real` says whether the condition beats the global fit by more than chance, or None if that is not
    known, and `scores` holds the absolute errors of covered rows in validation.
    """

    method: Method
    problem: Problem
    rng: np.random.Generator
    deadline: Deadline
    notes: list[str] = field(default_factory=list)
    guaranteed: bool = False
    is_real: bool | None = None
    scores: Floats | None = None

    def __post_init__(self) -> None:
        if self.method.name == "mip":
            row_kinds(self.problem.cover)
        self._is_complete = False
        self.global_pair = self.problem.global_pair(self.deadline)

    @cached_property
    def fits(self) -> TermFits:
        return fit_terms(self.problem, self.rng, self.deadline)

    @cached_property
    def overall(self) -> Pair:
        """The global fit, with hinges if the rules may have them."""
        return bent(self.problem, self.global_pair, self.deadline)

    @property
    def is_trivial(self) -> bool:
        problem = self.problem
        is_forced = problem.cover.needed == len(problem.table) or len(problem.cover.bits) == 1
        return is_forced or self.global_pair.error == 0

    @property
    def falls_back(self) -> bool:
        """Whether the global fit is the answer, because validation found nothing better."""
        is_allowed = self.method.name == "auto" and self.problem.meets_limit(self.global_pair)
        return is_allowed and self.is_real is False

    def best_pair(self) -> Pair:
        """The answer, with `is_real` and `scores` set to match it."""
        problem, deadline = self.problem, self.deadline
        pair = self.global_pair if self.is_trivial else self._conditional_pair()
        if pair.size == len(problem.table):
            self.is_real = None if deadline.expired and self.is_real is None else False
            self.scores = None
        elif not self.method.searches:
            pricing = Pricing.plain(problem.in_squares(), self.global_pair.rule)
            slots = min(len(pair.terms), DEFAULT_MOST_TERMS)
            self._validated(Ladder([slots], [pair], pricing, 0, is_sharp(problem, pair.rule, pair.terms)))
        if self.scores is None:
            self.scores = validation.validate_rule(problem, pair, deadline).scores(0)
        return self.overall if pair is self.global_pair else bent(problem, pair, deadline)

    def _conditional_pair(self) -> Pair:
        problem, name = self.problem, self.method.name
        pairs = self.searched() if self.method.searches else self._polished(self._raw_pairs())
        if self.falls_back:
            return self.global_pair
        if self.method.searches and math.isinf(problem.p):
            pairs = self._polished([learn(name, problem, pair.rule, self.deadline) for pair in pairs])
        if name == "mip":
            return self._proven(pairs[0].rule)
        # Later pairs are for when the first breaks the limit on the error.
        finished = []
        for pair in pairs:
            finished.append(self._finished(pair))
            if problem.meets_limit(finished[-1]) or self.deadline.expired:
                break
        return min(finished, key=problem.rank)

    def ladder(self) -> Ladder:
        problem = self.problem.in_squares()
        hints = self.fits.promising(problem, _N_STARTS)
        budget = min(
            self.method.max_candidates, _AUTO_CANDIDATES, int(_AUTO_WORK / problem.n_unknowns**3) + 2
        )
        sampled = Sketcher(replace(problem, p=2), budget, hints, self.rng, self.deadline).sketch_list().rules
        own = self.problem.own_rules(hints)
        starts = [self.global_pair.rule, *own, *screened(problem, sampled, hints[:0], 2)]
        most = self.method.max_terms or DEFAULT_MOST_TERMS
        return search(problem, np.array(starts), int(most), self.deadline)

    def searched(self) -> list[Pair]:
        """The pairs that alternation finds, the validated one first."""
        ladder = self.ladder()
        first = ladder.pairs[self._validated(ladder)]
        return [first, *(pair for pair in ladder.pairs if pair is not first)]

    def _validated(self, ladder: Ladder) -> int:
        """Which of the ladder's pairs to take; sets `is_real` and `scores` for it."""
        problem, pricing = self.problem, ladder.pricing
        is_plain = validation.is_beyond_chance(problem, ladder.pairs[ladder.usual], self.global_pair.rule)
        if is_plain and ladder.is_sharp:
            self.is_real = True
            return ladder.usual
        tested = validation.validate_search(problem, ladder, self.rng, self.deadline)
        loss = pricing.of_sizes if pricing.knee else lambda sizes: sizes ** min(problem.p, 2)
        chosen = tested.nearest_unbeaten(ladder.usual, loss)
        self.scores = tested.scores(chosen)
        if is_plain or tested.confirms(chosen):
            self.is_real = True
        elif not self.deadline.expired:
            self.is_real = False
        return chosen

    def listed(self, hints: Ints, most: float = math.inf) -> Floats:
        """The method's whole list if that is complete and holds at most `most` rules; else the best of it."""
        method = self.method
        sketcher = Sketcher(self.problem, method.max_candidates, hints, self.rng, self.deadline)
        if method.name == "dense":
            from optsup.regression.dense import dense_list

            listed = dense_list(self.problem, self.fits, self.rng, self.deadline)
        else:
            listed = (
                sketcher.max_norm_list()
                if method.name == "max_norm"
                else sketcher.sketch_list(method.sketch_rows)
            )
        if listed.shortfall is None and len(listed.rules) > most:
            listed = RuleList(
                listed.rules, f"only the best of the list's {len(listed.rules):,} rules were kept"
            )
        if listed.shortfall is None:
            self._is_complete = True
            self.guaranteed = (doubt := self._doubt()) is None
            self.notes += [f"The method's guarantee is not claimed: {doubt}."] * (doubt is not None)
            return listed.rules
        self.notes.append(f"The method's guarantee no longer holds: {listed.shortfall}.")
        return screened(self.problem, listed.rules, hints, 6)

    def _doubt(self) -> str | None:
        """What the method's theorem needs, besides a whole list of rules, and may not have."""
        if self.method.name == "dense":
            return "it needs sub-Gaussian noise and like covariances in the best condition, which is unknown"
        if self.method.max_terms is not None:
            return "it holds only without max_terms"
        return self.method.shortcut

    def _raw_pairs(self) -> list[Pair]:
        """A condition for each listed rule; in a complete list, for each that could still be the best."""
        problem = self.problem
        rules = self.listed(self.fits.promising(problem, 8))
        bounds = trimmed_errors(problem.table, rules, problem.cover.needed, problem.p)
        waiting, best = np.argsort(bounds), self.global_pair
        pairs: list[Pair] = []
        while len(waiting) and not (pairs and self.deadline.expired):
            pairs.append(learn(self.method.name, problem, rules[waiting[0]], self.deadline))
            waiting = waiting[1:]
            if self._is_complete and (len(pairs) == 1 or problem.rank(pairs[-1]) < problem.rank(best)):
                best = min(best, pairs[-1], key=problem.rank)
                waiting = waiting[bounds[waiting] <= problem.rank(best)[0] * SLACK]
                if math.isinf(problem.p) and len(waiting):
                    waiting = waiting[self._could_beat(best, rules[waiting])]
        return sorted(pairs, key=problem.rank)[:16]

    def _could_beat(self, best: Pair, rules: Floats) -> Ints:
        """The rules under which elimination leaves a smaller max-norm error or more rows, most rows first."""
        problem, limit = self.problem, self.problem.rank(best)[0]

        def reach(limit: float) -> Ints:
            bad = (pack(problem.residuals(batch) > limit) for batch in in_batches(rules, len(problem.table)))
            return np.concatenate([eliminate(problem.cover.bits, rows) for rows in bad])

        rows = reach(limit * SLACK)
        better = rows > best.size
        if limit > (problem.max_error or 0):
            better |= reach(limit / SLACK) >= problem.cover.needed
        return np.flatnonzero(better)[np.argsort(-rows[better], kind="stable")]

    def _polished(self, pairs: list[Pair]) -> list[Pair]:
        distinct = {frozenset(pair.terms): pair for pair in reversed(pairs)}
        pairs = [polished(self.method.name, self.problem, pair, self.deadline) for pair in distinct.values()]
        return sorted([*pairs, self.global_pair], key=self.problem.rank)[:3]

    def _finished(self, pair: Pair) -> Pair:
        """Refit exactly, complete the segment where the limits allow, and spell it briefly."""
        problem, cover = self.problem, self.problem.cover
        pair = problem.refit(pair, self.deadline)
        if math.isinf(problem.p):
            again = learn(self.method.name, problem, pair.rule, self.deadline)
            pair = problem.refit(min(pair, again, key=problem.rank), self.deadline)
        pair = replace(pair, terms=simplified(cover, pair.terms))
        if math.isinf(problem.p) and (problem.max_error is not None or self._is_complete):
            return pair
        grown = problem.segment(pair.rule, pair.terms)
        if grown is None or len(grown) == len(pair.terms):
            return pair
        whole = problem.refit(problem.pair(pair.rule, simplified(cover, grown)), self.deadline)
        is_short = len(whole.terms) <= (self.method.max_terms or math.inf)
        return whole if is_short and problem.meets_limit(whole) else pair

    def _proven(self, rule: Floats) -> Pair:
        problem = self.problem
        exact = exact_cover(problem.cover, problem.losses(rule), -1, problem.solver, self.deadline)
        claim = "proven" if exact.optimal and not self.method.shortcut else "not proven"
        self.notes.append(f"The condition is {claim} best under the search's rule, which was then refitted.")
        return problem.refit(problem.pair(rule, simplified(problem.cover, exact.terms)), self.deadline)
