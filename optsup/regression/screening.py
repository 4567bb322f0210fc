"""The terms of a problem. Where they are too many to hold, only the most telling literals are combined."""

import math

import numpy as np
from scipy.stats import rankdata

from optsup.core.arrays import Floats, Ints, Mask, distinct_rows
from optsup.core.bitsets import word_count
from optsup.core.terms import MAX_TERMS, Terms
from optsup.regression import fitting
from optsup.regression.covering import terms_with_true

_MOST_WORDS = 2**23  # 64 MB of terms, which a search reads some hundred times.
_KEPT_TERMS = 20_000
_WORK = 4e9  # Multiplications for one table of pairs.
_HEAD_START = 1.5  # The best of a literal's many pairs scores about this much more by chance.


def _count(n_literals: int, k: int) -> int:
    return sum(math.comb(n_literals, size) for size in range(1, k + 1))


def needs_screening(truth: Mask, k: int) -> bool:
    n_rows, n_literals = truth.shape
    n_terms = _count(n_literals, min(k, n_literals))
    return k > 1 and _KEPT_TERMS < n_terms <= MAX_TERMS and n_terms * word_count(n_rows) > _MOST_WORDS


def affordable_terms(truth: Mask, table: Floats, k: int) -> Terms:
    """TRUE and the terms of at most k literals: all of them, or those of the most telling literals."""
    if not needs_screening(truth, k):
        return terms_with_true(truth, k)
    n_kept = max(size for size in range(truth.shape[1]) if _count(size, k) <= _KEPT_TERMS)
    signed = table[:, -1] - table[:, :-1] @ fitting.lp_fits(table[None], 2)[0]
    kept = _most_telling(truth, signed, n_kept)
    terms = terms_with_true(truth[:, kept], k)
    return Terms(terms.bits, np.append(kept, -1)[terms.literals])


def _most_telling(truth: Mask, signed: Floats, count: int) -> Ints:
    """The literals on which, alone or in a pair, the residuals' size or sign depends most.

    Pairs are scored too, because a condition such as "a equals b" shows in neither literal alone.
    """
    first, kind = distinct_rows((truth ^ truth[0]).T)  # A literal and its negation tell the same.
    n_rows = int(_WORK / max(len(first), 100) ** 2)
    columns = truth[:n_rows, first].astype(np.float32)
    columns -= columns.mean(axis=0)
    columns /= np.maximum(columns.std(axis=0), 0.1)
    scores = np.zeros(len(first))
    for signal in (np.abs(signed[:n_rows]), signed[:n_rows]):
        ranks = (rankdata(signal) - (len(signal) + 1) / 2) * math.sqrt(12 / len(signal) ** 3)
        weighted = columns * ranks[:, None].astype(np.float32)
        pairs = np.abs(np.triu(weighted.T @ columns, 1))
        alone = np.abs(weighted.sum(axis=0)) + _HEAD_START
        scores = np.max([scores, alone, pairs.max(axis=0), pairs.max(axis=1)], axis=0)
    return np.sort(np.lexsort((kind, -scores[kind]))[:count])
