"""The terms of a k-DNF: conjunctions of at most k literals, as sets of rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from optsup.core.arrays import Bits, Ints, Mask
from optsup.core.bitsets import pack, sizes, word_count
from optsup.core.errors import TooLargeError, require_count, require_memory

MAX_TERMS = 2_000_000
_REMEDY = "Lower k, or use fewer columns or cuts."


@dataclass(frozen=True, eq=False)
class Terms:
    """Distinct non-empty terms, shortest first, each spelt with as few literals as possible."""

    bits: Bits  # Terms x words: the rows that each covers.
    literals: Ints  # Terms x k: literal numbers, padded with -1.

    def __len__(self) -> int:
        return len(self.bits)

    def take(self, terms: Sequence[int] | Ints) -> "Terms":
        chosen = np.asarray(terms, np.int64)
        return Terms(self.bits[chosen], self.literals[chosen])

    def literals_of(self, term: int) -> list[int]:
        return [literal for literal in self.literals[term].tolist() if literal >= 0]

    def irredundant(self, chosen: Sequence[int] | Ints) -> list[int]:
        """Drop from `chosen`, smallest first, each term that the others cover."""
        chosen = np.unique(np.asarray(chosen, np.int64))
        chosen = chosen[np.argsort(-sizes(self.bits[chosen]), kind="stable")]
        larger = np.bitwise_or.accumulate(self.bits[chosen], axis=0)
        kept: list[int] = []
        smaller = np.zeros(self.bits.shape[1], np.uint64)
        for i in reversed(range(len(chosen))):
            others = smaller | larger[i - 1] if i else smaller
            if (self.bits[chosen[i]] & ~others).any():
                kept.append(int(chosen[i]))
                smaller = smaller | self.bits[chosen[i]]
        return kept[::-1]


def most_terms(n_literals: int, k: int) -> int:
    """How many terms there can be. Refuses more than can be listed."""
    require_count("k", k, 1)
    most = sum(math.comb(n_literals, size) for size in range(1, min(k, n_literals) + 1))
    if most > MAX_TERMS:
        raise TooLargeError(
            f"{n_literals:,} literals with k = {k} make up to {most:,} terms, and the limit is "
            f"{MAX_TERMS:,}. {_REMEDY}"
        )
    return most


def enumerate_terms(truth: Mask, k: int) -> Terms:
    """All terms over the literals whose truth values are the columns of `truth` (rows x literals)."""
    n_rows, n_literals = truth.shape
    most, k = most_terms(n_literals, k), min(k, n_literals)
    require_memory(3 * most * 8 * word_count(n_rows), f"Up to {most:,} terms on {n_rows:,} rows", _REMEDY)

    literal_bits = pack(truth.T)
    bits, spelling = literal_bits, np.arange(n_literals)[:, None]
    for size in range(1, k + 1):
        keep = _distinct_nonempty(bits)
        bits, spelling = bits[keep], spelling[keep]
        if size < k:
            # The first spelling of a set starts with the first spelling of a shorter one, so only kept
            # terms need to grow.
            last = np.where(spelling[:, -1] >= 0, spelling[:, -1], n_literals)
            parent, added = np.nonzero(last[:, None] < np.arange(n_literals))
            bits = np.vstack([bits, bits[parent] & literal_bits[added]])
            padded = np.pad(spelling, ((0, 0), (0, 1)), constant_values=-1)
            spelling = np.vstack([padded, np.column_stack([spelling[parent], added])])
    return Terms(bits, spelling)


def terms_avoiding(literal_bits: Bits, k: int, avoided: Bits) -> Terms:
    """The shortest terms that cover none of `avoided`, found without a table of all terms."""
    found: list[tuple[int, ...]] = []

    def extend(term: tuple[int, ...], covered: Bits) -> None:
        first, words = term[-1] + 1 if term else 0, np.flatnonzero(covered)
        # Most terms fail on the first few words.
        later = first + np.flatnonzero(~(literal_bits[first:, words[:16]] & covered[words[:16]]).any(axis=1))
        clear = later[~(literal_bits[later] & covered).any(axis=1)].tolist()
        found.extend((*term, literal) for literal in clear)
        if len(term) + 1 < k:
            for literal in sorted({*range(first, len(literal_bits))} - {*clear}):
                extend((*term, literal), covered & literal_bits[literal])

    extend((), avoided)
    listed = set(found)
    shortest = [
        it for it in sorted(found, key=len) if not any(it[:i] + it[i + 1 :] in listed for i in range(len(it)))
    ]
    terms = spelt(literal_bits, k, shortest)
    return terms.take(_distinct_nonempty(terms.bits))


def spelt(literal_bits: Bits, k: int, terms: Sequence[Sequence[int]]) -> Terms:
    """The terms with these numbers of literals."""
    bits, spelling = np.empty((len(terms), literal_bits.shape[1]), np.uint64), np.full((len(terms), k), -1)
    for row, term in enumerate(terms):
        bits[row], spelling[row, : len(term)] = np.bitwise_and.reduce(literal_bits[list(term)]), term
    return Terms(bits, spelling)


def _distinct_nonempty(bits: Bits) -> Ints:
    first = np.sort(np.unique(bits.view(f"V{8 * bits.shape[1]}").ravel(), return_index=True)[1])
    return first[bits[first].any(axis=1)]
