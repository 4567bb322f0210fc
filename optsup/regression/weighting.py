"""Sample weights. The searches count rows, so they see each row written out in proportion to its weight."""

import math
from dataclasses import dataclass

import numpy as np

from optsup.core.arrays import Floats, Ints

_MOST_EXACT = 8  # The most copies, on average, in which whole weights are written out exactly.
_COPIES = 4
_MOST_ROWS = 100_000  # Past this many rows the rounding averages out without further copies.


@dataclass(frozen=True, eq=False)
class Copies:
    """How often each row is written out, and the variance that rounding gave the total."""

    counts: Ints
    variance: float = 0.0

    @classmethod
    def of(cls, weights: Floats, order: Ints, rng: np.random.Generator) -> "Copies":
        """`order` lists the rows of positive weight by their contents."""
        positive, counts = weights[order], np.zeros(len(weights), np.int64)
        if np.ptp(positive) == 0:
            positive = np.ones(len(order))
        if positive.max() < 2**53 and (positive == positive.round()).all():
            whole = positive.astype(np.int64) // np.gcd.reduce(positive.astype(np.int64))
            if whole.mean() <= _MOST_EXACT:
                counts[order] = whole
                return cls(counts)
        shuffle = rng.permutation(len(order))
        shares = positive[shuffle] / positive.max()
        shares *= np.clip(_MOST_ROWS / len(order), 1, _COPIES) / shares.mean()
        # Systematic sampling: each count is its share, rounded up or down without bias.
        counts[order[shuffle]] = np.diff(np.floor(np.cumsum(shares) + rng.random()), prepend=0)
        return cls(counts, float((shares % 1 * (1 - shares % 1)).sum()))

    def margin(self, coverage: float) -> int:
        """The further copies to cover, so that rounding does not leave the covered weight short."""
        return math.ceil(3 * math.sqrt(self.variance * coverage * (1 - coverage)))


def observations(kinds: Ints, sources: Ints) -> Ints:
    """Number the independent observations, given each row's kind and the user's row that it is a copy of.

    Identical rows count as one, or a rule would be validated on rows that it had seen. Where the table has
    only a few kinds of row, they agree by chance, and only copies count as one.
    """
    n_kinds = len(np.unique(kinds))
    labels = kinds if n_kinds >= max(30, len(np.unique(sources)) / 10) else sources
    _, first, label_of_row = np.unique(labels, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[label_of_row]
