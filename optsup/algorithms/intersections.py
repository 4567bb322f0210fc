"""The heaviest intersection of attributes, by branch and bound on bitsets.

A node leaves a range of each chain's attributes undecided. Taking none of them gives its outer set, and
taking all its inner set; no member between the two beats the outer's positive plus the inner's negative
weight.
"""

import numpy as np

from optsup.algorithms.weighted_words import VECTOR_WORDS, arrange, exact_weight, lay_out
from optsup.core.arrays import Array, Bits, Ints, Mask
from optsup.core.bitsets import bit
from optsup.core.jit import kernel
from optsup.core.lanes import add, any_bits, both, load, splat, store, total, weigh, without
from optsup.core.search import FLOOR, TARGET, UNSPENT, VALUE

# A node's record of one chain: the undecided attributes, and the positive weight that the last would lose.
FIRST, STOP, LOSS = range(3)
_STACK_RECORDS = 2**24


@kernel
def _positive_outside(outer: Bits, level: int, table: Bits, row: int, signed: Bits, vectors: int) -> int:
    lost = splat(outer, 0)
    for part in range(vectors):
        lost = add(
            lost, weigh(without(load(outer, level, part), load(table, row, part)), load(signed, 0, part))
        )
    return total(lost)


@kernel
def _loses_nothing(outer: Bits, level: int, table: Bits, row: int, signed: Bits, vectors: int) -> bool:
    for part in range(vectors):
        if any_bits(both(without(load(outer, level, part), load(table, row, part)), load(signed, 2, part))):
            return False
    return True


@kernel
def branch(
    intents: Bits, starts: Ints, weights: Ints, ledger: Ints, quota: int, flag: Array, held: Mask
) -> bool:
    """Raise the ledger's value, marking the points of its set in `held`. True if the search was completed."""
    points, shares, word_weights, n_positive = lay_out(weights)
    table, words, n_chains = arrange(intents, points), len(word_weights), len(starts) - 1
    vectors, positive_vectors = words // VECTOR_WORDS, -(-n_positive // VECTOR_WORDS)
    most = max(64, min(starts[-1], len(weights) + 32 * n_chains, _STACK_RECORDS // (n_chains + words))) + 2
    # The rows of signed: positive word weights, negative ones, and all bits of the positive words.
    outer, signed = np.empty((most, words), np.uint64), np.empty((3, words), np.uint64)
    # A row of sizes: open chains, refused attributes, and the one to refuse once the child is done.
    ranges, sizes = np.empty((most * n_chains, 3), np.int64), np.empty((most, 3), np.int64)
    refused = np.empty(n_chains + 1, np.int64)
    for word in range(words):
        signed[0, word], signed[1, word] = max(word_weights[word], 0), min(word_weights[word], 0)
        signed[2, word], present = -1 if word < n_positive else 0, np.uint64(0)
        for slot in range(64 * word, 64 * word + 64):
            present |= bit(slot) * np.uint64(points[slot] >= 0)
        outer[0, word] = present
    for chain in range(n_chains):
        ranges[chain, FIRST], ranges[chain, STOP], ranges[chain, LOSS] = starts[chain], starts[chain + 1], -1
    sizes[0, 0], sizes[0, 1] = n_chains, 0
    level, fresh, cutoff = 0, True, max(ledger[VALUE], ledger[FLOOR])

    while level >= 0:
        base, count, n_refused = level * n_chains, sizes[level, 0], sizes[level, 1]
        if not fresh and sizes[level, 2] >= 0:
            refused[n_refused] = sizes[level, 2]
            sizes[level, 1] = n_refused = n_refused + 1
        quota -= 4 + count * (positive_vectors if fresh else 1)
        if quota < 0 or flag[0] or level + 1 == most:
            return False
        positive = negative = splat(outer, 0)
        for part in range(positive_vectors):
            positive = add(positive, weigh(load(outer, level, part), load(signed, 0, part)))
        for part in range(n_positive // VECTOR_WORDS, vectors):
            inner = load(outer, level, part)
            for i in range(count):
                inner = both(inner, load(table, ranges[base + i, STOP] - 1, part))
                if i & 3 == 3 and not any_bits(inner):
                    break
            negative = add(negative, weigh(inner, load(signed, 1, part)))
        slack = total(add(positive, negative)) - cutoff
        # If a refused attribute would lose no positive point, the branch that took it was at least as good.
        for i in range(n_refused if fresh and slack > 0 else 0):
            if _loses_nothing(outer, level, table, refused[i], signed, positive_vectors):
                slack = 0
                break
        if slack <= 0:
            level, fresh = level - 1, False
            continue

        kept, widest, largest = base, base, 0
        for i in range(base, base + count):
            first, stop, loss = ranges[i, FIRST], ranges[i, STOP], ranges[i, LOSS]
            if loss < 0:
                loss = _positive_outside(outer, level, table, stop - 1, signed, positive_vectors)
            if loss == 0:
                for part in range(vectors):
                    store(outer, level, part, both(load(outer, level, part), load(table, stop - 1, part)))
                fresh = True
            elif loss < slack or stop - first > 1:
                ranges[kept, FIRST], ranges[kept, STOP], ranges[kept, LOSS] = first, stop, loss
                if loss > largest:
                    widest, largest = kept, loss
                kept += 1
        if fresh:
            for part in range(n_positive // VECTOR_WORDS, vectors):
                positive = add(positive, weigh(load(outer, level, part), load(signed, 1, part)))
            value = total(positive)
            if value > ledger[VALUE]:
                value = exact_weight(outer, level, shares)
            if value > ledger[VALUE]:
                ledger[VALUE], cutoff = value, max(cutoff, value)
                for slot in range(len(points)):
                    if points[slot] >= 0:
                        held[points[slot]] = outer[level, slot >> 6] & bit(slot) != 0
                if value >= ledger[TARGET]:
                    return False
        if kept == base:
            level, fresh = level - 1, False
            continue

        # The child takes the middle attribute of the widest range, and this node goes on without it.
        first, stop = ranges[widest, FIRST], ranges[widest, STOP]
        middle, child = (first + stop) >> 1, base + n_chains
        for i in range(base, kept):
            ranges[child, FIRST] = middle + 1 if i == widest else ranges[i, FIRST]
            ranges[child, STOP], ranges[child, LOSS] = ranges[i, STOP], -1
            child += ranges[child, FIRST] < ranges[child, STOP]
        for part in range(vectors):
            store(outer, level + 1, part, both(load(outer, level, part), load(table, middle, part)))
        sizes[level + 1, 0], sizes[level + 1, 1] = child - base - n_chains, n_refused
        ranges[widest, STOP], ranges[widest, LOSS] = middle, -1
        if middle == first:
            kept -= 1
            for field in range(3):
                ranges[widest, field] = ranges[kept, field]
        sizes[level, 0], sizes[level, 2] = kept - base, middle if middle == first else -1
        level, fresh = level + 1, True
    ledger[UNSPENT] = quota
    return True
