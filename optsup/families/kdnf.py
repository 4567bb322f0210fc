"""k-DNF conditions: unions of conjunctions of at most k literals."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from optsup.algorithms.chains import Chains
from optsup.algorithms.contexts import Context, maximal_sets
from optsup.algorithms.term_unions import WeightedTerms
from optsup.core.arrays import Array, Ints, Mask, distinct_rows
from optsup.core.bitsets import pack, sizes, unpack
from optsup.core.deadline import Deadline
from optsup.core.errors import require_count, require_memory
from optsup.core.literals import Literal, evaluate, format_dnf, scale, with_negations
from optsup.core.once import once
from optsup.core.search import Search
from optsup.core.tables import as_frame, booleans
from optsup.core.terms import enumerate_terms
from optsup.families.base import Description, Family, index_of
from optsup.families.branching import exhaust, heaviest_by_branching
from optsup.families.chained import ChainSystem
from optsup.families.rival import Rival

if TYPE_CHECKING:
    from optsup.models.builder import SetModel


class KDNF(Family):
    """Unions of at most `max_terms` conjunctions, each of 1 to k of B's Boolean columns or their negations.

    The union of no terms is the empty set. The search is exhaustive, so its cost grows like the number of
    terms to the power `max_terms`. With any number of terms, the complements are a closure system,
    `closure_system`, which carries the closure and the generators.

    Examples
    --------
    >>> import optsup, pandas as pd
    >>> B = pd.DataFrame({"old": [1, 1, 0, 0], "smoker": [1, 0, 1, 0]})
    >>> optsup.maximize(optsup.KDNF(B, k=2, max_terms=2), [1, -3, -3, 1]).description
    '(old AND smoker) OR (NOT old AND NOT smoker)'
    """

    def __new__(cls, B: Any = None, k: int = 2, max_terms: int | None = None) -> Any:
        return super().__new__(cls if cls is not KDNF else _AnyTerms if max_terms is None else _FewTerms)

    def __init__(self, B: Any, k: int = 2, max_terms: int | None = None) -> None:
        frame = as_frame(B, "B")
        self.index = index_of(B)
        truth = booleans(frame, "Use KDNF.from_table to turn such columns into literals.")
        literals = with_negations([Literal(name) for name in frame.columns])
        self._set_up(np.hstack([truth, ~truth]), literals, k, max_terms)

    @classmethod
    def from_table(
        cls,
        table: Any,
        k: int = 2,
        max_terms: int | None = 3,
        cuts: int | None = 3,
        scales: Mapping[Any, str] | None = None,
    ) -> "KDNF":
        """Literals from any table, scaled as in `Extents.from_table`, and their negations."""
        frame = as_frame(table, "table")
        literals = with_negations(scale(frame, cuts, scales))
        family: KDNF = cls.__new__(cls, max_terms=max_terms)
        if literals:
            family._set_up(evaluate(literals, frame), literals, k, max_terms)
        else:  # Every column is constant.
            family._set_up(np.ones((len(frame), 1), bool), [Literal("TRUE")], k, max_terms)
        family.index = index_of(table)
        return family

    def _set_up(self, truth: Mask, literals: Sequence[Literal], k: int, max_terms: int | None) -> None:
        if max_terms is not None:
            require_count("max_terms", max_terms, 1)
        first, point_of_row = distinct_rows(truth)
        super().__init__(point_of_row)
        self.literals, self.terms = literals, enumerate_terms(truth[first], k)
        self.k, self.max_terms = k, max_terms
        self.name = f"{k}-DNF conditions" + (f" (max_terms = {max_terms})" if max_terms else "")

    def _join(self, terms: Array) -> Mask:
        return unpack(np.bitwise_or.reduce(self.terms.bits[terms], axis=0), self.n_points)

    def _avoiding(self, points: Mask) -> Ints:
        return np.flatnonzero(~(self.terms.bits & pack(points)).any(axis=1))

    def _spelling(self, members: Mask) -> Ints:
        return self._avoiding(~members)

    def describe(self, members: Mask) -> Description:
        terms = [
            [self.literals[literal] for literal in self.terms.literals_of(term)]
            for term in self.terms.irredundant(self._spelling(members))
        ]
        text = format_dnf(terms) if terms else "no rows"
        return Description(text, {"terms": [list(map(str, term)) for term in terms]})


class _AnyTerms(KDNF):
    is_complemented = True

    @property
    @once
    def closure_system(self) -> ChainSystem:
        what = f"A table of {len(self.terms):,} terms by {self.n_points:,} distinct rows"
        require_memory(3 * len(self.terms) * self.n_points, what, "Lower k, or use fewer columns or cuts.")
        clauses = ~unpack(self.terms.bits, self.n_points)
        return ChainSystem(self.point_of_row, Chains(clauses.view(np.uint8), np.ones(len(clauses), np.int64)))

    def separate(self, inside: Mask, outside: Mask) -> Mask | None:
        members = self._join(self._avoiding(outside))
        return None if (inside & ~members).any() else members

    def model(self, weights: Ints, point_of: Ints, deadline: Deadline) -> "SetModel":
        from optsup.models.combined import complement_model

        return complement_model(
            self.closure_system.model(-weights, point_of, deadline, needs_empty=True), weights
        )

    def _on_complements(self, step: Any, search: Search) -> None:
        whole = int(search.weights.sum())
        opposite = search.branch(-search.weights, offset=whole)
        search.delegate = opposite, whole
        step(opposite)
        search.absorb(opposite, ~opposite.members, whole)
        search.limit(opposite.bound + whole)
        search.route, search.delegate = opposite.route, None

    def guess(self, search: Search) -> None:
        self._on_complements(self.closure_system.guess, search)

    def search(self, search: Search) -> None:
        self._on_complements(self.closure_system.search, search)

    def shatters(self, points: Array) -> bool:
        return self.closure_system.shatters(points)

    def shatters_all(self) -> bool:
        return self.closure_system.shatters_all()


class _FewTerms(KDNF):
    max_terms: int

    @once
    def _intents(self) -> Any:
        return Context(self.terms.bits, self.n_points).extents()

    @once
    def _witnesses(self) -> dict[bytes, Ints]:
        """The terms of the sets lately found, since finding them again is a set-cover problem."""
        return {}

    def _witnessed(self, terms: Ints) -> Mask:
        members, known = self._join(terms), self._witnesses()
        if len(known) > 1000:
            known.clear()
        known[members.tobytes()] = terms
        return members

    def _cover(self, inside: Mask, outside: Mask) -> Ints | None:
        known = self._witnesses().get(inside.tobytes())
        if known is not None and not (inside & outside).any():
            return known
        allowed = self._avoiding(outside)
        traces = self.terms.bits[allowed] & pack(inside)
        allowed = allowed[maximal_sets(traces, np.argsort(-sizes(traces), kind="stable"))]
        found = _cover(unpack(self.terms.bits[allowed], self.n_points)[:, inside], self.max_terms)
        return None if found is None else allowed[found]

    def separate(self, inside: Mask, outside: Mask) -> Mask | None:
        terms = self._cover(inside, outside)
        return None if terms is None else self._join(terms)

    def offer_trivial(self, search: Search) -> None:
        search.offer(np.zeros(self.n_points, bool))

    def _spelling(self, members: Mask) -> Ints:
        """Each term of a cover, widened to the largest that still fits, so that no literal is redundant."""
        terms, allowed = self._cover(members, ~members), self._avoiding(~members)
        assert terms is not None
        allowed = allowed[np.argsort(-sizes(self.terms.bits[allowed]), kind="stable")]
        outside = ~self.terms.bits[allowed]
        return allowed[[(outside & self.terms.bits[term]).any(axis=1).argmin() for term in terms]]

    def model(self, weights: Ints, point_of: Ints, deadline: Deadline) -> "SetModel":
        from optsup.models.builder import require_model_size
        from optsup.models.terms import union_model

        require_model_size(sizes(self.terms.bits).sum() / 2)
        covers = unpack(self.terms.bits, self.n_points)[:, point_of]
        # A term is of no use beside one that covers all its positive points and no other negative one.
        merits = pack(np.where(weights > 0, covers, ~covers)[:, weights != 0])
        useful = np.sort(maximal_sets(merits, np.argsort(-sizes(merits), kind="stable")))

        def terms_like(items: Mask) -> Ints:
            members = np.zeros(self.n_points, bool)
            members[point_of] = items
            better = [
                (merits[term] & ~merits[useful]).any(axis=1).argmin() for term in self._spelling(members)
            ]
            return np.array(better, np.int64)

        def join(chosen: Ints) -> Mask:
            return self._witnessed(useful[chosen])[point_of]

        return union_model(covers[useful], self.max_terms, weights, join, terms_like)

    def _weighted(self, search: Search) -> WeightedTerms:
        return WeightedTerms.of(self._intents(), len(self.terms), search.weights)

    def guess(self, search: Search) -> None:
        work = min(3 * 10**8, 3000 * self.terms.bits.size + 500_000 * self.n_points) // (
            1 if search.needs_set else 30
        )
        search.offer(self._witnessed(self._weighted(search).climb(self.max_terms, work, search.deadline)))

    def _branch(self, search: Search, steps: int, deadline: Deadline) -> bool:
        terms, finished = self._weighted(search).branch(self.max_terms, search.ledger, steps, deadline.flag)
        if search.needs_set:
            search.offer(self._witnessed(terms))
        return finished

    def search(self, search: Search) -> None:
        exhaust(self._branch, self.guess, search, Rival(self, len(self.terms)))

    def heaviest(self, weights: Ints, target: int | None, deadline: Deadline) -> Ints:
        rival = Rival(self, len(self.terms))
        return heaviest_by_branching(self._branch, self.guess, weights, target, deadline, rival)

    def most_members(self) -> int:
        total = choices = 1
        for size in range(min(self.max_terms, len(self.terms), self.n_points)):
            choices = choices * (len(self.terms) - size) // (size + 1)
            total += choices
        return min(total, 1 << self.n_points)

    def traces(self, points: Array) -> Mask:
        codes = unpack(self._intents()[points], len(self.terms)).T @ (1 << np.arange(len(points)))
        traces, reached = np.unique(codes), np.arange(1 << len(points)) == 0
        for _ in range(min(self.max_terms, len(points))):
            so_far = np.flatnonzero(reached)
            for block in np.array_split(traces, 1 + len(traces) * len(so_far) // 2**22):
                reached[so_far[:, None] | block] = True
        return reached


def _cover(sets: Mask, most: int) -> list[int] | None:
    """At most `most` rows of `sets` that together hold every column."""
    if not sets.shape[1]:
        return []
    held = sets.sum(axis=1)
    if np.sort(held)[::-1][:most].sum() < sets.shape[1]:
        return None
    options = np.flatnonzero(sets[:, sets.sum(axis=0).argmin()])
    for option in options[np.argsort(-held[options], kind="stable")].tolist():
        if (rest := _cover(sets[:, ~sets[option]], most - 1)) is not None:
            return [option, *rest]
    return None
