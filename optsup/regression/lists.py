"""List regression: rules fitted to a few rows each, so that one of them suits the unknown segment."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from optsup.core.arrays import Array, Floats, Ints
from optsup.core.deadline import Deadline
from optsup.regression import fitting
from optsup.regression.problem import Problem

WEIGHTS = (1.0, 2.0, 4.0, 8.0)
_BATCH_CELLS = 2**18
_SCREEN_ROWS = 512


@dataclass(frozen=True, eq=False)
class RuleList:
    """`rules`, and what cost the method its guarantee, if anything did."""

    rules: Floats
    shortfall: str | None = None


@dataclass(frozen=True, eq=False)
class Sketcher:
    """Makes lists of up to `budget` rules. Half of a sampled list comes from inside the terms `hints`."""

    problem: Problem
    budget: int
    hints: Ints
    rng: np.random.Generator
    deadline: Deadline

    def max_norm_list(self) -> RuleList:
        """The basic solutions of the max-norm LP (Juba 2017): s + 1 rows, each off by +e or by -e."""
        size = self.problem.n_unknowns + 1
        # Rows may repeat, which stands for a smaller basis where the predictors are collinear.
        full = self._count(size, repeats=True) * 2 ** (size - 1)
        patterns = None
        if full <= self.budget:
            patterns = np.array([(1.0, *rest) for rest in itertools.product((1, -1), repeat=size - 1)])
        rules = []
        for supports, tables, signs in self._sketches(size, patterns, self.budget, repeats=True):
            if signs is None:
                # The best signs for these rows alone are those of their least-squares residuals.
                fitted = tables[..., :-1] @ fitting.lp_fits(tables, 2)[..., None]
                signs = np.where(fitted[..., 0] < tables[..., -1], -1.0, 1.0)
            with_signs = np.concatenate([tables[..., :-1], signs[..., None], tables[..., -1:]], axis=-1)
            rules.append(self._widened(supports, fitting.lp_fits(with_signs, 2)[:, :-1]))
        return self._listed(rules, full, self.budget)

    def sketch_list(self, n_rows: int | None = None) -> RuleList:
        """Rules through s rows, and lp fits to `n_rows` weighted rows (Hainline, Juba, Le and Woodruff 2019).

        The first kind carries the guarantee: its best is optimal for p = 1, and within a factor s + 1 of
        the least loss for p = 2.
        """
        unknowns, rules = self.problem.n_unknowns, []
        full = self._count(unknowns)
        share = full if full <= self.budget else self.budget // 2 + 1
        for supports, tables, _ in self._sketches(
            unknowns, np.ones((1, 1)) if full == share else None, share
        ):
            rules.append(self._widened(supports, fitting.lp_fits(tables, 2)))
        size, left, grid = min(n_rows or unknowns + 2, len(self.problem.table)), self.budget - share, None
        if self._count(size) * len(WEIGHTS) ** size <= left:
            grid = np.array([row for row in itertools.product(WEIGHTS, repeat=size) if min(row) == 1])
        for supports, tables, weights in self._sketches(size, grid, left):
            weights = self.rng.choice(WEIGHTS, tables.shape[:2]) if weights is None else weights
            rules.append(self._widened(supports, fitting.lp_fits(tables, self.problem.p, weights)))
        return self._listed(rules, full, share)

    def _count(self, size: int, repeats: bool = False) -> int:
        problem = self.problem
        n_rows = len(problem.table) + repeats * (size - 1)
        return problem.n_supports * math.comb(n_rows, size)

    def _sketches(
        self, size: int, patterns: Floats | None, count: int, repeats: bool = False
    ) -> Iterator[tuple[Ints, Floats, Floats | None]]:
        """Batches of columns and their small tables: all, once with each of `patterns`, or `count` drawn."""
        problem = self.problem
        optional = range(problem.n_forced, problem.width)
        if patterns is None:
            rows, picks = self._draw_rows(count, size), self._draw_columns(count)
        else:
            choose = itertools.combinations_with_replacement if repeats else itertools.combinations
            all_rows = np.array(list(choose(range(len(problem.table)), size)), int).reshape(-1, size)
            all_picks = np.array(list(itertools.combinations(optional, problem.sparsity)), int)
            i, j, k = np.indices((len(all_rows), len(all_picks), len(patterns))).reshape(3, -1)
            rows, picks, patterns = all_rows[i], all_picks[j], patterns[k]
        step = max(1, _BATCH_CELLS // (size * problem.n_unknowns))
        for start in range(0, len(rows), step):
            part = slice(start, start + step)
            supports = np.hstack([np.tile(np.arange(problem.n_forced), (len(rows[part]), 1)), picks[part]])
            columns = np.pad(supports, ((0, 0), (0, 1)), constant_values=problem.width)
            tables = problem.table[rows[part, :, None], columns[:, None]]
            yield supports, tables, None if patterns is None else patterns[part]
            if self.deadline.expired:
                return

    def _draw_rows(self, count: int, size: int) -> Ints:
        rows = self.rng.integers(len(self.problem.table), size=(count, size))
        for offset, term in enumerate(self.hints):
            part = rows[2 * offset :: 2 * len(self.hints)]
            part[:] = self.rng.choice(np.flatnonzero(self.problem.cover.rows(term[None])), part.shape)
        return rows

    def _draw_columns(self, count: int) -> Ints:
        problem = self.problem
        keys = self.rng.random((count, problem.width - problem.n_forced), np.float32)
        return problem.n_forced + np.sort(np.argsort(keys, axis=1)[:, : problem.sparsity], axis=1)

    def _widened(self, supports: Ints, coefficients: Floats) -> Floats:
        rules = np.zeros((len(supports), self.problem.width))
        np.put_along_axis(rules, supports, coefficients, axis=1)
        return rules

    def _listed(self, batches: list[Floats], full: int, affordable: int) -> RuleList:
        rules = np.vstack(batches)
        if full <= affordable:
            return RuleList(np.unique(rules, axis=0))
        size = f"{full:,}" if full < 10**9 else f"about 1e{round(math.log10(full))}"
        return RuleList(rules, f"the full list has {size} rules, so {len(rules):,} were sampled")


def in_batches(rules: Floats, n_rows: int) -> list[Floats]:
    step = max(1, _BATCH_CELLS // n_rows)
    return [rules[start : start + step] for start in range(0, len(rules), step)]


def trimmed_errors(table: Floats, rules: Floats, needed: int, p: float) -> Array:
    """Each rule's error on its own best `needed` rows, which no condition can beat."""
    return np.concatenate(
        [
            fitting.lp_error(np.partition(fitting.residuals(table, batch), needed - 1)[:, :needed], p)
            for batch in in_batches(rules, len(table))
        ]
    )


def screened(problem: Problem, rules: Floats, hints: Ints, count: int) -> Floats:
    """The `count` rules of least trimmed error and the best for each term of `hints`, on sampled rows."""
    sample = problem.table[:_SCREEN_ROWS]
    needed = math.ceil(problem.cover.needed * len(sample) / len(problem.table))
    needed = min(max(needed, 2 * problem.n_unknowns), len(sample))
    best = np.argsort(trimmed_errors(sample, rules, needed, problem.p))[:count].tolist()
    for term in hints:
        # The triangular factor has the same sums of squares as the rows, and is much smaller.
        rows = problem.table[problem.cover.rows(term[None])][:_SCREEN_ROWS]
        signed = np.pad(rules, ((0, 0), (0, 1)), constant_values=-1) @ np.transpose(
            np.linalg.qr(rows, mode="r")
        )
        best.append(int(np.einsum("ij,ij->i", signed, signed).argmin()))
    return rules[list(dict.fromkeys(best))]
