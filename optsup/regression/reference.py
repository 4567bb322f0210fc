"""Reference classes: for a query, a condition that holds there, from one list of rules for all queries.

A class grows from an anchor, a term that the query satisfies. Queries with the same anchors share the work.
"""

import math
from dataclasses import replace

import numpy as np

from optsup.core.arrays import Floats, Ints, Mask
from optsup.core.bitsets import sizes
from optsup.core.deadline import Deadline
from optsup.regression.conformal import ClassErrors, conformal_quantile
from optsup.regression.hinges import bent
from optsup.regression.methods import Method, Run, learn, polished
from optsup.regression.problem import Pair
from optsup.regression.tidying import simplified
from optsup.regression.validation import ENOUGH_ROWS, folds

_MOST_RULES = 64
_MOST_ANCHORS = 64
_SEARCH_TERMS = 4


class ReferenceClasses:
    def __init__(self, run: Run, validate: bool = True) -> None:
        problem, cover, method = run.problem, run.problem.cover, run.method
        self._problem, self._name = problem, method.name
        self._classes: dict[tuple[int, int], Pair] = {}
        self._refits: dict[Pair, Pair] = {}
        self._calibration: list[tuple[ClassErrors, Floats]] | None = None
        self.only: Pair | None = None  # The global fit, where it is every query's class.
        if run.is_trivial:
            run.is_real, self.only = False, run.overall
            return
        hints = run.fits.promising(problem, 24 if method.searches else 12)
        if method.searches:
            best = run.searched()[0] if validate else run.ladder().pairs[-1]
            if run.falls_back:
                self.only = run.overall
                return
            cover = replace(cover, slots=int(method.max_terms or max(_SEARCH_TERMS, len(best.terms))))
            rules = np.array(
                [
                    best.rule,
                    run.global_pair.rule,
                    *problem.own_rules(hints[: 0 if run.deadline.expired else None]),
                ]
            )
        else:
            rules = run.listed(hints, _MOST_RULES)
        self._problem, self._rules = replace(problem, cover=cover), rules

        counts = sizes(cover.bits)
        # A tiny anchor says little about the query.
        least = min(max(cover.needed // 8, int(3 * problem.n_spent)), cover.needed)
        anchors = np.flatnonzero(counts >= min(max(least, cover.needed * (cover.slots == 1)), counts[0]))
        # Each ranking lists (rule, anchor) choices; a query takes the first anchor that it satisfies.
        if method.searches:
            self._rankings = [self._decision_list(anchors, least, run.deadline)]
        else:
            among, self._rankings = cover.among(anchors), []
            for i, losses in enumerate(map(problem.losses, rules)):
                costs = among.maxima(losses) if math.isinf(problem.p) else among.tally(losses)[1]
                self._rankings.append((np.full(len(anchors), i), anchors[np.argsort(costs, kind="stable")]))

    def _decision_list(self, anchors: Ints, least: int, deadline: Deadline) -> tuple[Ints, Ints]:
        """Rules and anchors, each pair the best for `least` or more rows that no earlier anchor holds.

        Both means count: on the whole anchor, which joins the class, and on the rows that better anchors
        left, which are like the queries that reach it.
        """
        problem, cover = self._problem, self._problem.cover.among(anchors)
        losses, free = [problem.mild_losses(rule) for rule in self._rules], cover.active_bits.copy()
        sums = np.array([cover.tally(each) for each in losses])
        own = sums[:, 1] / sums[:, 0]
        choices: list[tuple[int, int]] = []
        least = max(least, len(cover.active) // _MOST_ANCHORS)
        while (left := sums[0, 0, 0]) and not (choices and deadline.expired):
            counts = np.maximum(sums[0, 0], 1)
            # The factors allow for the rule's fit to these rows, and for the luck of the best of many.
            caution = (1 + 2 * problem.n_spent / counts) * (1 + 5 / np.sqrt(counts / problem.repeats))
            costs = (sums[:, 1] / counts + own) * caution
            costs[:, sums[0, 0] < min(least, left / 2)] = np.inf
            rule, anchor = np.unravel_index(costs.argmin(), costs.shape)
            choices.append((int(rule), int(anchors[anchor])))
            taken = free & cover.bits[anchor]
            free ^= taken
            sums -= [cover.tally(each, taken) for each in losses]
        rules, chosen = np.array([*choices, (choices[-1][0], 0)]).T
        return rules, chosen

    def of(self, truth: Mask, deadline: Deadline) -> tuple[list[Pair], Ints]:
        """The classes of the queries (rows x literals), anchors first, and each query's class."""
        if self.only is not None:
            return [self.only], np.zeros(len(truth), np.int64)
        truth = np.pad(truth, ((0, 0), (0, 1)), constant_values=True)  # The padding -1 reads as TRUE.
        pairs: list[Pair] = []
        best, least = np.zeros(len(truth), np.int64), np.full(len(truth), np.inf)
        for rules, anchors in self._rankings:
            places, place_of = np.unique(self._first_satisfied(anchors, truth), return_inverse=True)
            found = [self._grown(int(rules[place]), int(anchors[place]), deadline) for place in places]
            # The error decides; the number of rows only breaks its ties.
            ranks = [self._problem.rank(pair) for pair in found]
            scores = np.array([error * (1 + 1e-12 / -fewer) for error, fewer in ranks])[place_of]
            best, least = np.where(scores < least, len(pairs) + place_of, best), np.minimum(scores, least)
            pairs += found
            if deadline.expired:
                break
        used, class_of = np.unique(best, return_inverse=True)
        return [self._finished(pairs[i], deadline) for i in used], class_of

    def with_errors(self, truth: Mask, deadline: Deadline) -> tuple[list[Pair], Ints, list[ClassErrors]]:
        """As `of`, with each class's errors on the training rows that would be sent to it as queries."""
        problem = self._problem
        pairs, class_of = self.of(np.vstack([truth, problem.truth]), deadline)
        described = []
        for i, pair in enumerate(pairs):
            errors = problem.errors(pair, problem.table)
            prior = float(errors[problem.cover.rows(pair.terms[:1])].mean())
            optimism = 1 + problem.n_spent / pair.size
            described.append(
                ClassErrors(errors[class_of[len(truth) :] == i], prior, optimism, problem.repeats)
            )
        return pairs, class_of[: len(truth)], described

    def stretch(self, method: Method, level: float, deadline: Deadline) -> float:
        """The factor on each class's own scale that held `level` of the rows in cross-validation."""
        if self._calibration is None:
            calibration = self._calibrated(replace(method, max_terms=self._problem.cover.slots), deadline)
            deadline.check()
            self._calibration = calibration
        scores = [unseen / own.scale(level) for own, unseen in self._calibration]
        return conformal_quantile(np.concatenate([np.zeros(0), *scores]), level, self._problem.repeats)

    def _calibrated(self, method: Method, deadline: Deadline) -> list[tuple[ClassErrors, Floats]]:
        """For each class of each fold, its errors on its training rows and on held-out ones."""
        problem, rng = self._problem, np.random.default_rng(0)
        found: list[tuple[ClassErrors, Floats]] = []
        for held_out in folds(problem):
            part = problem.on_rows(~held_out, None if self.only is None else self.only.terms)
            classes = ReferenceClasses(Run(method, part, rng, deadline), validate=False)
            pairs, class_of, described = classes.with_errors(problem.truth[held_out], deadline)
            table = problem.table[held_out]
            found += [
                (described[i], part.errors(pairs[i], table[class_of == i])) for i in np.unique(class_of)
            ]
            if deadline.expired or sum(len(unseen) for _, unseen in found) >= ENOUGH_ROWS * problem.repeats:
                break
        return found

    def _first_satisfied(self, anchors: Ints, truth: Mask) -> Ints:
        places, waiting = np.zeros(len(truth), np.int64), np.arange(len(truth))
        start = 0
        while len(waiting):  # TRUE is an anchor, so every query finds one.
            step = max(16, 2**18 // len(waiting))
            holds = np.logical_and.reduce(
                truth[waiting][:, self._problem.spelling[anchors[start : start + step]]], 2
            )
            places[waiting] = start + holds.argmax(axis=1)
            waiting, start = waiting[~holds.any(axis=1)], start + step
        return places

    def _grown(self, rule: int, anchor: int, deadline: Deadline) -> Pair:
        if (rule, anchor) in self._classes:
            return self._classes[rule, anchor]
        pair = learn(self._name, self._problem, self._rules[rule], deadline, anchor)
        if not deadline.expired:
            self._classes[rule, anchor] = pair
        return pair

    def _finished(self, pair: Pair, deadline: Deadline) -> Pair:
        if pair in self._refits:
            return self._refits[pair]
        problem, anchor = self._problem, int(pair.terms[0])
        better = pair if self._name == "mip" else polished(self._name, problem, pair, deadline, anchor)
        better = replace(better, terms=simplified(problem.cover, better.terms, int(better.terms[0])))
        better = bent(problem, problem.refit(better, deadline), deadline)
        if not deadline.expired:
            self._refits[pair] = better
        return better
