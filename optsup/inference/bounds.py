"""Upper bounds on P(D >= e) when two groups of n1 and n2 rows have the same law.

Each function returns the natural logarithm of its bound, which may exceed 0. Sizes of families may be Python
integers of any length. Below, N = n1 + n2, n = min(n1, n2) and m = max(n1, n2).
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from optsup.core.arrays import Floats, Ints
from optsup.core.errors import InputError, TooLargeError, require_choice, require_count
from optsup.core.magnitudes import log_sauer

MOST_ROWS = 2_000_000
__all__ = [
    "critical_value",
    "log_dependent_bound",
    "log_growth",
    "log_hypergeometric_bound",
    "log_rademacher_bound",
    "log_sauer",
    "log_sauer_bound",
    "log_union_bound",
    "log_vc_bound",
    "massart",
]


def _check(e: float, n1: int, n2: int, size: float = 1) -> None:
    require_count("n1", n1, 1)
    require_count("n2", n2, 1)
    if not e >= 0:
        raise InputError(f"e must be the size of a difference, 0 or more; got {e!r}.")
    if not size >= 1:
        raise InputError(f"The size of a family must be at least 1; got {size!r}.")


def log_growth(n_rows: int, h: int) -> float:
    """1.5 N^h / h!, Vapnik and Chervonenkis's bound on the number of sets; h is capped at N.

    Parameters
    ----------
    n_rows : int
        The number of rows.
    h : int
        The VC dimension, or an upper bound on it.

    Returns
    -------
    float
        The natural logarithm of the bound.

    Raises
    ------
    InputError
        If an argument is out of its range.

    Examples
    --------
    >>> round(log_growth(300, 27), 2)
    89.85
    """
    require_count("h", h, 0)
    return math.log(1.5) + min(h, n_rows) * math.log(n_rows) - math.lgamma(min(h, n_rows) + 1)


def log_vc_bound(e: float, n1: int, n2: int, h: int) -> float:
    """4.5 N^h / h! exp(-n e^2). That holds for equal groups; unequal ones get `log_sauer_bound`.

    Parameters
    ----------
    e : float
        The observed size of the difference.
    n1, n2 : int
        The sizes of the groups.
    h : int
        The VC dimension, or an upper bound on it.

    Returns
    -------
    float
        The natural logarithm of the bound.

    Raises
    ------
    InputError
        If an argument is out of its range.

    Examples
    --------
    >>> round(log_vc_bound(0.5, 500, 500, 2), 2)
    -110.37
    """
    _check(e, n1, n2)
    if n1 != n2:
        return log_sauer_bound(e, n1, n2, h)
    return math.log(3) + log_growth(n1 + n2, h) - n1 * e**2


def log_sauer_bound(e: float, n1: int, n2: int, h: int) -> float:
    """The union bound, with Sauer's sum of C(N, i) over i <= h as the size.

    Parameters
    ----------
    e : float
        The observed size of the difference.
    n1, n2 : int
        The sizes of the groups.
    h : int
        The VC dimension, or an upper bound on it.

    Returns
    -------
    float
        The natural logarithm of the bound.

    Raises
    ------
    InputError
        If an argument is out of its range.

    Examples
    --------
    >>> round(log_sauer_bound(0.5, 400, 500, 2), 2)
    -75.52
    """
    require_count("h", h, 0)
    return log_union_bound(e, n1, n2, 1) + log_sauer(n1 + n2, h)


def log_union_bound(e: float, n1: int, n2: int, size: float) -> float:
    """4 size exp(-n N e^2 / (2 (m + 1))).

    Parameters
    ----------
    e : float
        The observed size of the difference.
    n1, n2 : int
        The sizes of the groups.
    size : float
        The number of sets in the family.

    Returns
    -------
    float
        The natural logarithm of the bound.

    Raises
    ------
    InputError
        If an argument is out of its range.

    Examples
    --------
    >>> import math
    >>> f"{math.exp(log_union_bound(0.728, 143, 157, 5.7e15)):.1e}"
    '1.3e-15'
    """
    _check(e, n1, n2, size)
    return math.log(4) + math.log(size) - min(n1, n2) / (2 * (max(n1, n2) + 1)) * (n1 + n2) * e**2


def log_dependent_bound(e: float, n1: int, n2: int, size: float, r: int) -> float:
    """4 size exp(-(n / r) e^2), for rows that are independent once r apart. A conjecture, not a theorem.

    Parameters
    ----------
    e : float
        The observed size of the difference.
    n1, n2 : int
        The sizes of the groups.
    size : float
        The number of sets in the family.
    r : int
        The distance at which rows are independent.

    Returns
    -------
    float
        The natural logarithm of the bound.

    Raises
    ------
    InputError
        If an argument is out of its range.

    Examples
    --------
    >>> round(log_dependent_bound(0.5, 500, 500, 1000, 5), 2)
    -16.71
    """
    _check(e, n1, n2, size)
    require_count("r", r, 1)
    return math.log(4) + math.log(size) - min(n1, n2) / r * e**2


def massart(n_rows: int, size: float) -> float:
    """Massart's bound sqrt(ln size / (2 N)) on the Rademacher complexity; not a logarithm.

    Parameters
    ----------
    n_rows : int
        The number of rows.
    size : float
        The number of sets in the family.

    Returns
    -------
    float
        The bound itself.

    Examples
    --------
    >>> round(massart(10, 1000), 2)
    0.59
    """
    return math.sqrt(math.log(size) / (2 * n_rows))


def log_rademacher_bound(e: float, n1: int, n2: int, complexity: float) -> float:
    """From the complexity R = E max over sets of (the sum of one random sign for each row of the set) / N.

    Swapping two labels moves D+ by at most c = N / (n1 n2), so it concentrates around its mean (Cortes,
    Mohri, Pechyony and Rastogi's inequality). Against independent labels, the mean changes by at most
    sqrt(c) / 2, and by symmetrisation it is then at most c N R.

    Parameters
    ----------
    e : float
        The observed size of the difference.
    n1, n2 : int
        The sizes of the groups.
    complexity : float
        The Rademacher complexity R.

    Returns
    -------
    float
        The natural logarithm of the bound.

    Raises
    ------
    InputError
        If an argument is out of its range.

    Examples
    --------
    >>> round(log_rademacher_bound(0.5, 500, 500, 0.02), 2)
    -74.61
    """
    _check(e, n1, n2)
    rows = n1 + n2
    swap, spread = rows / n1 / n2, n1 / (rows - 0.5) * n2 / (1 - 0.5 / max(n1, n2))
    excess = max(0.0, e - swap * rows * complexity - math.sqrt(swap) / 2)
    return math.log(2) - 2 * excess**2 / (spread * swap**2)


def log_hypergeometric_bound(
    e: float, n1: int, n2: int, size: float | Sequence[float], *, alternative: str = "two-sided"
) -> float:
    """The sum, over the sets, of the exact chance that each shows a difference of e.

    Given one number, all sets count as the worst s.

    Parameters
    ----------
    e : float
        The observed size of the difference.
    n1, n2 : int
        The sizes of the groups.
    size : float or sequence of float
        The number of sets, or that of the sets which cover 0, 1, 2, ... rows.
    alternative : {"two-sided", "greater", "less"}
        The sides that count.

    Returns
    -------
    float
        The natural logarithm of the bound.

    Raises
    ------
    InputError
        If an argument is out of its range.

    Examples
    --------
    >>> round(log_hypergeometric_bound(0.5, 50, 50, 100), 2)
    -9.24
    """
    from scipy.special import gammaln

    n1, n2 = int(n1), int(n2)
    if (rows := n1 + n2) > MOST_ROWS:
        raise TooLargeError(f"The hypergeometric bound takes at most {MOST_ROWS:,} rows.")
    by_rows = isinstance(size, Sequence | np.ndarray)
    counts = np.array(size, object, ndmin=1)
    _check(e, n1, n2, counts.sum())
    require_choice("alternative", alternative, ("two-sided", "greater", "less"))
    if by_rows and len(counts) > rows + 1:
        raise InputError(f"size has {len(counts)} entries, but sets cover only 0 to {rows} rows.")
    covered = np.flatnonzero(counts != 0) if by_rows else np.arange(rows + 1)
    # The tolerance keeps a tie from being lost to the rounding of e.
    reach, factorials = math.ceil(min(e, 2) * n1 * n2 * (1 - 1e-12)), gammaln(np.arange(1, rows + 2))
    sides = {"greater": [(n1, n2)], "less": [(n2, n1)], "two-sided": [(n1, n2), (n2, n1)]}[alternative]
    tails = np.logaddexp.reduce([_log_tails(reach, *side, covered, factorials) for side in sides]).clip(max=0)
    if by_rows:
        return float(np.logaddexp.reduce(tails + [math.log(count) for count in counts[covered]]))
    return math.log(counts[0]) + float(tails.max())


def _log_tails(reach: int, own: int, other: int, covered: Ints, factorials: Floats) -> Floats:
    """For sets of `covered` rows: log P(the set holds so many `own` rows that its weight is `reach`
    or more).
    """

    def log_choose(n: int, k: Ints) -> Floats:
        return np.asarray(factorials[n] - factorials[k] - factorials[n - k])

    least = np.maximum(-(-(reach + covered * own) // (own + other)), covered - other)
    possible = least <= np.minimum(covered, own)
    held, rows = least[possible], covered[possible]
    first = log_choose(own, held) + log_choose(other, rows - held) - log_choose(own + other, rows)
    term, total = np.ones(len(held)), np.zeros(len(held))
    # Each term is a falling multiple of the last, so what the loop leaves is below a geometric series.
    for steps_left in range(max(3, 10**7 // (own + other)), -1, -1):
        ratio = (own - held).clip(0) / (held + 1) * (rows - held).clip(0) / (other - rows + held + 1)
        if not steps_left or (term < 1e-13).all():
            break
        total, term, held = total + term, term * ratio, held + 1
    tails = np.full(len(covered), -np.inf)
    tails[possible] = first + np.log(total + term / np.maximum(1 - ratio, 1e-300))
    return tails + 1e-13 * (own + other)  # Room for the rounding of the factorials.


def critical_value(log_bound: Callable[[float], float], level: float = 0.05) -> float:
    """The least e at which `log_bound(e)` is at most log(level); above 1 if no difference could reach it.

    Parameters
    ----------
    log_bound : callable
        From a difference e to the logarithm of a bound.
    level : float
        The level of the test.

    Returns
    -------
    float
        The critical value.

    Examples
    --------
    >>> round(critical_value(lambda e: log_union_bound(e, 157, 143, 10906096991208152)), 3)
    0.552
    """
    low, high = 0.0, 1.0
    while log_bound(high) > math.log(level):
        low, high = high, 2 * high
    for _ in range(20):
        middle = (low + high) / 2
        low, high = (middle, high) if log_bound(middle) > math.log(level) else (low, middle)
    return high
