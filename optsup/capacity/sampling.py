"""Random chains of minimal generators, many at a time."""

import math

import numpy as np

from optsup.core.arrays import Bits, Floats, Ints
from optsup.core.bitsets import bit, lowest_bit, popcount, sizes
from optsup.core.deadline import Deadline
from optsup.core.jit import kernel
from optsup.families.capacity import ClosureCapacity

# Large generators descend from the few small ones with many extensions, so these are copied more often
# than their share, and weighted down to match. The powers are the best found on sets with known counts;
# the second is for systems in which many extensions are not canonical.
_TWIST, _MILD_TWIST = 3.5, 1
_TWIST_PER_STEP = 0.6  # Near the last size, few steps are left in which extensions can pay off.


def grow(
    system: ClosureCapacity,
    chosen: Ints,
    allowed: Bits,
    parents: Ints,
    rng: np.random.Generator,
    deadline: Deadline,
) -> tuple[Ints, Bits]:
    """Add to a copy of each parent one of its allowed points, drawn uniformly."""
    deadline.check()
    larger, allowed = np.empty((len(parents), chosen.shape[1] + 1), np.int64), allowed.take(parents, axis=0)
    _extend(chosen, parents, rng.random(len(parents)), larger, allowed)
    system.keep_independent(larger, allowed, deadline)
    return larger, allowed


@kernel
def _extend(chosen: Ints, parents: Ints, uniform: Floats, larger: Ints, allowed: Bits) -> None:
    for row in range(len(parents)):
        count = 0
        for word in range(allowed.shape[1]):
            count += popcount(allowed[row, word])
        skip, word = int(uniform[row] * count), 0
        while skip >= popcount(allowed[row, word]):
            skip -= popcount(allowed[row, word])
            word += 1
        rest = allowed[row, word]
        for _ in range(skip):
            rest &= rest - np.uint64(1)
        for i in range(chosen.shape[1]):
            larger[row, i] = chosen[parents[row], i]
        larger[row, chosen.shape[1]] = 64 * word + lowest_bit(rest)
        allowed[row, word] ^= bit(lowest_bit(rest))


def _resample(shares: Floats, count: int, rng: np.random.Generator) -> Ints:
    """Systematic resampling: row i is copied `count * shares[i] / shares.sum()` times on average."""
    running = np.cumsum(shares)
    ends = np.minimum((running / running[-1] * count + rng.random()).astype(np.int64), count)
    return np.repeat(np.arange(len(shares)), np.diff(ends, prepend=0))


def single_size_draws(
    system: ClosureCapacity, depth: int, n_chains: int, rng: np.random.Generator, deadline: Deadline
) -> tuple[Ints, Floats]:
    """Schollmeyer's estimator: each chain's size K, and the log of depth * |ind({})| * |ind({g1})|
    ... / K!.
    """
    wanted = rng.integers(1, depth + 1, n_chains)
    draws = math.log(depth) - np.cumsum(np.log(np.arange(1, depth + 1)))[wanted - 1]
    chosen, allowed = system.root(deadline)
    alive, rows = np.arange(n_chains), np.zeros(n_chains, np.int64)
    while True:
        counts = sizes(allowed)[rows]
        with np.errstate(divide="ignore"):
            draws[alive] += np.log(counts)
        going_on = (counts > 0) & (wanted[alive] > chosen.shape[1] + 1)
        if not going_on.any():
            return wanted, draws
        chosen, allowed = grow(system, chosen, allowed, rows[going_on], rng, deadline)
        alive, rows = alive[going_on], np.arange(len(chosen))


def population_estimate(
    system: ClosureCapacity, depth: int, n_chains: int, rng: np.random.Generator, deadline: Deadline
) -> Floats:
    """Logs of unbiased estimates of the members whose canonical generator has 0, 1, ... points."""
    chosen, allowed = system.root(deadline)
    # Row i stands for `exp(scale) * weights[i]` generators of the current size.
    weights, scale, by_size = np.ones(1), 0.0, [0.0]
    for size in range(1, depth + 1):
        counts = sizes(allowed).astype(float)
        if not (extensions := weights @ counts):
            break
        if system.has_unique_generators:
            by_size.append(scale + math.log(extensions / size))
            if size == depth:
                break
        twist = min(_TWIST, _TWIST_PER_STEP * (depth - size)) if system.has_unique_generators else _MILD_TWIST
        favour = (counts / counts.max()) ** twist
        shares = weights * counts * favour
        # Sizes that no longer add to the total need only a rough figure.
        count = (
            n_chains
            if by_size[-1] > np.logaddexp.reduce(by_size) - 4
            else max(n_chains // 8, min(n_chains, 32))
        )
        parents = _resample(shares, count, rng)
        weights, scale = 1 / favour[parents], scale + math.log(shares.sum() / (count * size))
        chosen, allowed = grow(system, chosen, allowed, parents, rng, deadline)
        if not system.has_unique_generators:
            weights *= system.are_canonical(chosen, deadline)
            by_size.append(scale + math.log(weights.sum()) if weights.any() else -math.inf)
    return np.array(by_size)


def large_generator(
    system: ClosureCapacity, n_chains: int, rng: np.random.Generator, deadline: Deadline
) -> Ints:
    """A large minimal generator, from chains that strongly favour leaving many points open."""
    chosen, allowed = system.root(deadline)
    while (counts := sizes(allowed)).any() and not deadline.expired:
        parents = _resample((counts / counts.max()) ** (4 + counts.max() / 4), n_chains, rng)
        chosen, allowed = grow(system, chosen, allowed, parents, rng, deadline)
    return chosen[0]
