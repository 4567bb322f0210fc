"""Turn a cover that merely has enough rows into the whole segment, spelt with few terms."""

import math
from dataclasses import replace

import numpy as np

from optsup.core.arrays import Floats, Ints
from optsup.core.bitsets import pack, sizes
from optsup.core.terms import Terms
from optsup.regression.covering import Cover

_DRIFT = 1.25  # How many times worse a segment may be than the part of it that was selected.
_MOST_ADDED = 64


def whole_segment(cover: Cover, losses: Floats, chosen: Ints, repeats: float) -> Ints | None:
    """`chosen` and the terms that fit as well, if they end at a clear edge or take in every row.

    A cover stops at the coverage asked for, with whichever terms of a segment noise has favoured. Where the
    loss rises gradually there is no segment to complete, and the answer is None. An observation stands in
    `repeats` rows.
    """
    first = cover.rows(chosen)
    inside = losses[first]
    level = inside.mean() * (1 + 1e-9)
    spread = min(inside.std(), 2 * level)
    # Few of all terms pass this by chance.
    tolerance = spread * math.sqrt(repeats * (2 * math.log(len(cover.bits)) + 4))
    drift = max(_DRIFT, 1 + 3 * math.sqrt(2 * repeats / len(inside)))  # Few rows can be luckier.
    for _ in range(_MOST_ADDED):
        rows = cover.rows(chosen)
        if losses[rows].mean() > drift * level:
            break
        new, totals = cover.tally(losses, pack(~rows))
        # A handful of rows can fit by chance, unless the fit is exact.
        terms = np.flatnonzero(new >= (max(5 * repeats, len(inside) / 200) if level else 1))
        means = totals[terms] / new[terms]
        alike = terms[means <= level + tolerance * np.sqrt(1 / new[terms] + 1 / len(inside))]
        if not len(alike):
            added = losses[rows & ~first]
            if len(added) and added.mean() > level + tolerance * math.sqrt(1 / len(added) + 1 / len(inside)):
                break
            return chosen if rows.all() or _is_edge(level, new, totals) else None
        chosen = np.append(chosen, alike[new[alike].argmax()])
    return None


def _is_edge(level: float, new: Floats, totals: Floats) -> bool:
    """Whether even the best sizeable step outside is far worse than `level`, or as bad as the rest is.

    `new` and `totals` tally the rows outside, so those of TRUE are all of them.
    """
    sizeable = new >= new[0] / 16
    nearest = (totals[sizeable] / new[sizeable]).min()
    return bool(nearest > min(10 * level, max(2.5 * level, totals[0] / new[0] / 2.5)))


def simplified(cover: Cover, chosen: Ints, anchor: int = -1) -> Ints:
    """The rows of `chosen` again, from as few and as large terms as greedy set cover finds."""
    union = cover.union(chosen)
    size = int(sizes(union))
    if size == len(cover.active):
        return np.zeros(1, np.int64)
    inside = np.flatnonzero(~(cover.bits & ~union).any(axis=1))
    again = replace(cover, needed=size, slots=size).fewest(inside, anchor)
    return min((_pruned(cover, terms, anchor) for terms in (again, chosen)), key=len)


def _pruned(cover: Cover, chosen: Ints, anchor: int) -> Ints:
    """Without redundant terms. The anchor stays, since the query may satisfy no other."""
    others = np.setdiff1d(chosen, [anchor])
    bits = cover.bits[others] & ~cover.bits[anchor] if anchor >= 0 else cover.bits[others]
    kept = others[Terms(bits, others[:, None]).irredundant(np.arange(len(others)))]
    return np.append(anchor, kept) if anchor >= 0 else kept
