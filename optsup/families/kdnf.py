"""k-DNF conditions: unions of conjunctions of at most k literals."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from optsup.algorithms.chains import Chains
from optsup.algorithms.listing import Listing, as_integers
from optsup.algorithms.term_covers import TermCovers, largest
from optsup.core.arrays import Array, Bits, Ints, Mask, distinct_rows, mask_of
from optsup.core.bitsets import pack, sizes, unpack
from optsup.core.deadline import Deadline
from optsup.core.errors import require_count, require_memory
from optsup.core.literals import Literal, with_negations
from optsup.core.once import once
from optsup.core.search import Search
from optsup.core.terms import Terms
from optsup.families import quick
from optsup.families.base import Family
from optsup.families.capacity import Capacity
from optsup.families.chained import ChainSystem
from optsup.families.quick import Quick
from optsup.families.routes.terms import Complements, TermBranching
from optsup.families.ruled import OnLiterals
from optsup.regions import Rule, Shape

if TYPE_CHECKING:
    from optsup.models.builder import SetModel


class KDNF(OnLiterals):
    """Rules that are an OR of terms, each an AND of 1 to k literals: attributes or their negations.

    The rule with no terms selects no rows. The search is exhaustive, so its cost grows like the number of
    possible terms to the power `max_terms`.

    Parameters
    ----------
    B
        A Boolean table with one row for each observation. For any other table, use `from_table`.
    k
        The most literals in a term.
    max_terms
        The most terms in a rule; None for any number. The complements of the members are then a closure
        system, `closure_system`, which carries the closure and the generators.

    Attributes
    ----------
    literals
        The statements of which terms are made.

    Raises
    ------
    InputError
        If a cell is not true, false, 1 or 0.
    TooLargeError
        If there would be more than 2 million possible terms.

    Examples
    --------
    >>> import optsup, pandas as pd
    >>> B = pd.DataFrame({"old": [1, 1, 0, 0], "smoker": [1, 0, 1, 0]})
    >>> optsup.maximize(optsup.KDNF(B, k=2, max_terms=2), [1, -3, -3, 1]).description
    '(old AND smoker) OR (NOT old AND NOT smoker)'
    """

    def __init__(self, B: Any, k: int = 2, max_terms: int | None = None) -> None:
        self.k, self.max_terms = k, max_terms
        self._read_booleans(B, "B")

    @classmethod
    def from_table(
        cls,
        table: Any,
        k: int = 2,
        max_terms: int | None = 3,
        cuts: int | None = 3,
        scales: Mapping[Any, str] | None = None,
    ) -> Self:
        """Rules on any table, gaps allowed.

        Parameters
        ----------
        table, cuts, scales
            As in `Extents.from_table`.
        k, max_terms
            As in `KDNF`.

        Returns
        -------
        KDNF

        Examples
        --------
        >>> import optsup, pandas as pd
        >>> table = pd.DataFrame({"income": [10, 20, 30, None]})
        >>> optsup.maximize(optsup.KDNF.from_table(table), [1, -1, -1, 1]).description
        'income <= 10 OR income is missing'
        """
        family = object.__new__(cls)
        family.k, family.max_terms = k, max_terms
        family._read_table(table, cuts, scales)
        return family

    def _arranged(self, literals: list[Literal]) -> list[Literal]:
        # Where every column is constant, these two still select all rows and none.
        return with_negations(literals or [Literal(self._frame.columns[0], "present")])

    def _set_up(self, truth: Mask, literals: Sequence[Literal]) -> None:
        first, point_of_row = distinct_rows(truth)
        Family.__init__(self, point_of_row)
        self.literals, self.covers = literals, TermCovers(truth[first], self.k)
        self.name, self.is_complemented = f"{self.k}-DNF conditions", self.max_terms is None
        if self.max_terms is None:
            self.route = Complements(self.covers.most_terms)
        else:
            require_count("max_terms", self.max_terms, 1)
            self.name += f" (max_terms = {self.max_terms})"
            self.route = TermBranching(self.covers, self.max_terms)

    @property
    def literal_bits(self) -> Bits:
        """For each literal, the points at which it holds."""
        return self.covers.literal_bits

    @property
    def terms(self) -> Terms:
        """All distinct terms, listed on first use."""
        return self.covers.terms()

    @property
    @once
    def closure_system(self) -> ChainSystem | None:
        if self.max_terms is not None:
            return None
        what = f"A table of {len(self.terms):,} terms by {self.n_points:,} distinct rows"
        require_memory(3 * len(self.terms) * self.n_points, what, "Lower k, or use fewer columns or cuts.")
        clauses = ~unpack(self.terms.bits, self.n_points)
        return ChainSystem(self.point_of_row, Chains(clauses.view(np.uint8), np.ones(len(clauses), np.int64)))

    def separate(self, inside: Mask, outside: Mask) -> Mask | None:
        if self.max_terms is None:
            members = self.covers.join(self.covers.avoiding(outside))
            return None if (inside & ~members).any() else members
        terms = self.covers.cover(inside, outside, self.max_terms)
        return None if terms is None else self.covers.join(terms)

    def offer_trivial(self, search: Search) -> None:
        search.offer(np.zeros(self.n_points, bool))

    def describe(self, members: Mask) -> Shape:
        terms = self.covers.spelling(members, self.max_terms)
        needed = terms.irredundant(np.arange(len(terms)))
        return Rule([[self.literals[literal] for literal in terms.literals_of(term)] for term in needed])

    def model(self, weights: Ints, point_of: Ints, deadline: Deadline) -> "SetModel":
        from optsup.models.builder import require_model_size
        from optsup.models.combined import complement_model
        from optsup.models.terms import union_model

        if (system := self.closure_system) is not None:
            return complement_model(system.model(-weights, point_of, deadline, needs_empty=True), weights)
        require_model_size(sizes(self.terms.bits).sum() / 2)

        def merits(terms: Terms) -> Bits:
            covers = unpack(terms.bits, self.n_points)[:, point_of]
            return pack(np.where(weights > 0, covers, ~covers)[:, weights != 0])

        # A term is of no use beside one that covers all its positive points and no other negative one.
        useful = self.terms.take(np.sort(largest(merits(self.terms))))

        def terms_like(items: Mask) -> Ints:
            members, lacked = mask_of(point_of[items], self.n_points), ~merits(useful)
            own = merits(self.covers.spelling(members, self.max_terms))
            return np.array([(term & lacked).any(axis=1).argmin() for term in own], np.int64)

        def join(chosen: Ints) -> Mask:
            return self.covers.witnessed(useful.take(chosen))[point_of]

        assert self.max_terms is not None
        covers = unpack(useful.bits, self.n_points)[:, point_of]
        return union_model(covers, self.max_terms, weights, join, terms_like)

    def quick(self, mass: Ints) -> Quick:
        truth = unpack(self.literal_bits, self.n_points)
        return quick.unions_of_terms(truth, self.literals, self.k, self.max_terms, mass)

    @property
    def capacity(self) -> Capacity:
        return _ComplementCapacity(self) if self.is_complemented else _TermCapacity(self)


class _ComplementCapacity(Capacity):
    def _list(self, listing: Listing) -> set[int]:
        return listing.complements(self.family.closure_system.capacity._list(listing))

    def shatters(self, points: Array) -> bool:
        return bool(self.family.closure_system.capacity.shatters(points))

    def shatters_all(self) -> bool:
        # Each point needs a term that covers it alone, and a few tries mostly find one without.
        tried = range(0, self.n_points, 1 + self.n_points // 4)
        is_possible = all(self.family.is_member(mask_of(point, self.n_points)) for point in tried)
        return is_possible and int((sizes(self.family.terms.bits) == 1).sum()) == self.n_points

    def count_by_rows(self, multiplicity: Ints, effort: float, deadline: Deadline) -> Sequence[int]:
        return list(self.family.closure_system.capacity.count_by_rows(multiplicity, effort, deadline))[::-1]


class _TermCapacity(Capacity):
    def _list(self, listing: Listing) -> set[int]:
        return listing.unions(as_integers(self.family.terms.bits), self.family.max_terms)

    def most_members(self) -> int:
        total = choices = 1
        for size in range(min(self.family.max_terms, n_terms := len(self.family.terms), self.n_points)):
            choices = choices * (n_terms - size) // (size + 1)
            total += choices
        return min(total, 1 << self.n_points)

    def traces(self, points: Array) -> Mask:
        covering = unpack(self.family.covers.intents()[points], len(self.family.terms))
        traces, reached = (
            np.unique(covering.T @ (1 << np.arange(len(points)))),
            np.arange(1 << len(points)) == 0,
        )
        for _ in range(min(self.family.max_terms, len(points))):
            so_far = np.flatnonzero(reached)
            for block in np.array_split(traces, 1 + len(traces) * len(so_far) // 2**22):
                reached[so_far[:, None] | block] = True
        return reached
