"""Conditional regression in arrays, as every method sees it."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from optsup.algorithms.subsets import sparse_fits
from optsup.core.arrays import Floats, Ints, Mask
from optsup.core.bitsets import pack, unpack
from optsup.core.deadline import Deadline
from optsup.regression import fitting
from optsup.regression.covering import Cover
from optsup.regression.screening import affordable_terms
from optsup.regression.tidying import whole_segment

SLACK = 1 + 1e-9  # An error equal to its limit must not be lost to rounding.
_MOST_FIRST_PICKS = 64


@dataclass(frozen=True, eq=False)
class Pair:
    """A rule, a condition, and the lp error of the one on the `size` rows of the other."""

    rule: Floats
    terms: Ints
    size: int
    error: float
    borrows: bool = False  # Other rows helped to fit the rule, so it must not be refitted.
    bends: Floats | None = None  # A coefficient for each of the problem's knots.


@dataclass(frozen=True, eq=False)
class Problem:
    """Rows come in random order, so the first rows of any term are a sample of it."""

    table: Floats  # Ones, the other `n_forced` - 1 columns of every rule, the optional ones, the target.
    truth: Mask  # Rows x literals.
    cover: Cover
    spelling: Ints  # Each term's literals, padded with -1.
    observations: Ints  # Rows with one number are copies of one observation.
    p: float
    n_forced: int
    sparsity: int  # How many optional columns a rule may use.
    max_error: float | None = None
    solver: str = "highs"
    # The column and the value of each place where a rule may bend.
    knots: tuple[Ints, Floats] = field(default_factory=lambda: (np.zeros(0, np.int64), np.zeros(0)))

    @property
    def width(self) -> int:
        return self.table.shape[1] - 1

    @property
    def n_unknowns(self) -> int:
        return self.n_forced + self.sparsity

    @property
    def n_supports(self) -> int:
        return math.comb(self.width - self.n_forced, self.sparsity)

    @cached_property
    def repeats(self) -> float:
        """How many rows carry the information of one observation."""
        return float(np.square(np.bincount(self.observations)).sum() / len(self.observations))

    @property
    def n_spent(self) -> float:
        """The rows that a rule can pass through."""
        return self.n_unknowns * self.repeats

    def in_squares(self) -> "Problem":
        """The problem that alternation solves: squares stand in for the max norm."""
        return replace(self, p=2) if math.isinf(self.p) else self

    def with_terms(self, k: int) -> "Problem":
        terms, cover = affordable_terms(self.truth, self.table, k), self.cover
        cover = Cover.of(terms.bits, len(self.table), cover.needed, cover.slots)
        return replace(self, cover=cover, spelling=terms.literals)

    def on_rows(self, rows: Mask, terms: Ints | None = None) -> "Problem":
        """The same task on some of the rows, with these terms or else with terms made afresh."""
        kept, size = np.zeros(1, np.int64) if terms is None else terms, int(rows.sum())
        bits = pack(unpack(self.cover.bits[kept], len(rows))[:, rows])
        part = replace(
            self,
            table=self.table[rows],
            truth=self.truth[rows],
            cover=Cover.of(bits, size, math.ceil(self.cover.needed * size / len(rows)), self.cover.slots),
            spelling=self.spelling[kept],
            observations=np.unique(self.observations[rows], return_inverse=True)[1],
        )
        return part.with_terms(self.spelling.shape[1]) if terms is None else part

    def holds(self, pair: Pair, truth: Mask) -> Mask:
        """Which of other rows, given as rows x literals, the pair covers."""
        return np.any([truth[:, term[term >= 0]].all(axis=1) for term in self.spelling[pair.terms]], axis=0)

    def hinges(self, table: Floats) -> Floats:
        return np.maximum(table[:, self.knots[0]] - self.knots[1], 0)

    def predictions(self, pair: Pair, table: Floats) -> Floats:
        straight = table[:, :-1] @ pair.rule
        return straight if pair.bends is None else straight + self.hinges(table) @ pair.bends

    def errors(self, pair: Pair, table: Floats) -> Floats:
        """The pair's absolute residuals on any rows."""
        if pair.bends is None:
            return fitting.residuals(table, pair.rule)
        return np.abs(self.predictions(pair, table) - table[:, -1])

    def residuals(self, rules: Floats) -> Floats:
        return fitting.residuals(self.table, rules)

    def losses(self, rule: Floats) -> Floats:
        """|residual|^p, or |residual| for the max norm. High powers use a unit that keeps them finite."""
        sizes = self.residuals(rule)
        if math.isinf(self.p):
            return sizes
        if self.p > 4:
            unit = np.partition(sizes, self.cover.needed - 1)[self.cover.needed - 1] or sizes.max() or 1
            sizes = np.minimum(sizes / unit, 1e100 ** (1 / self.p))
        return sizes**self.p

    def mild_losses(self, rule: Floats) -> Floats:
        """The losses, but squares at most: higher powers are too erratic to compare terms' means."""
        return self.residuals(rule) ** min(self.p, 2)

    def segment(self, rule: Floats, terms: Ints) -> Ints | None:
        """The whole segment that `terms` lie in, if there is one, given the rule that was fitted to them."""
        rows = self.cover.rows(terms)
        size = int(rows.sum())
        # A rule flatters its own rows, which would make all others look worse.
        sizes = self.residuals(rule) * np.where(rows, size / max(size - self.n_spent, size / 2), 1)
        return whole_segment(self.cover, sizes ** min(self.p, 2), terms, self.repeats)

    def pair(self, rule: Floats, terms: Ints) -> Pair:
        sizes = self.residuals(rule)[self.cover.rows(terms)]
        return Pair(rule, terms, len(sizes), float(fitting.lp_error(sizes, self.p)))

    def rank(self, pair: Pair) -> tuple[float, int]:
        """The least error, then the most rows, come first. Any max-norm error within the limit will do."""
        if math.isinf(self.p) and self.max_error is not None and self.meets_limit(pair):
            return self.max_error, -pair.size
        return pair.error, -pair.size

    def meets_limit(self, pair: Pair) -> bool:
        return self.max_error is None or pair.error <= self.max_error * SLACK

    def least_squares(self, grams: Floats) -> tuple[Floats, Floats]:
        """The sparse rule of each Gram matrix, and its sum of squares."""
        optional = self.width - self.n_forced
        if self.sparsity == optional:
            return sparse_fits(grams, self.width, 0, 0)
        n_starts = min(optional, _MOST_FIRST_PICKS) if self.sparsity > 1 else 0
        return sparse_fits(grams, self.n_forced, self.sparsity, n_starts)

    def weighted_fit(self, table: Floats, weights: Floats | None = None) -> Floats:
        gram = fitting.grams(fitting.shifted(table), weights)
        return fitting.unshifted(self.least_squares(gram[None])[0][0], table[0])

    def quick_fit(self, rows: Mask, near: Floats | None = None) -> Floats:
        """Least squares; for other finite p, a few rounds of reweighting from there or from `near`."""
        table = self.table[rows]
        if self.p in (2, math.inf):
            return self.weighted_fit(table)
        rule = self.weighted_fit(table) if near is None else near
        for _ in range(3 if self.p < 2 else 1):
            sizes = fitting.residuals(table, rule)
            # Undamped reweighting diverges for powers above 3.
            rule = self.weighted_fit(table, fitting.lp_weights(sizes + np.median(sizes) / 4, min(self.p, 3)))
        return rule

    def own_rules(self, terms: Ints) -> list[Floats]:
        return [self.quick_fit(self.cover.rows(term[None])) for term in terms]

    def exact_fit(
        self, table: Floats, support: tuple[int, ...], deadline: Deadline, weights: Floats | None = None
    ) -> Floats:
        rule, table = np.zeros(self.width), table[:, [*support, self.width]]
        fitted = fitting.exact_fit(table, self.p, self.solver, deadline, weights)
        rule[list(support)] = fitting.without_dust(table, fitted)
        return rule

    def refit(self, pair: Pair, deadline: Deadline) -> Pair:
        """The best rule for the pair's rows, on the columns of its own rule or of a fresh selection."""
        if pair.borrows:
            return pair
        rows = self.cover.rows(pair.terms)
        supports = {self.support(rule) for rule in (pair.rule, self.quick_fit(rows, pair.rule))}
        table = self.table[rows]
        pairs = [self.pair(self.exact_fit(table, each, deadline), pair.terms) for each in sorted(supports)]
        best = min(pairs, key=lambda pair: pair.error)
        return best if best.error <= pair.error * SLACK else pair

    def global_pair(self, deadline: Deadline) -> Pair:
        return self.refit(self.pair(self.quick_fit(self.cover.active), np.zeros(1, np.int64)), deadline)

    def support(self, rule: Floats) -> tuple[int, ...]:
        is_dense = self.n_unknowns == self.width
        return tuple(j for j in range(self.width) if is_dense or j < self.n_forced or rule[j])
