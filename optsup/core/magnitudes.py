"""Numbers past the range of floats."""

import math

import numpy as np


def from_log(logarithm: float) -> float:
    """exp, as a Python integer where a float would overflow."""
    if logarithm < 700:
        return math.exp(logarithm)
    shift = int(logarithm / math.log(2)) - 60
    return int(math.exp(logarithm - shift * math.log(2))) << shift


def log_sauer(n: int, h: int) -> float:
    """The logarithm of the most subsets that a family of VC dimension h can cut from n points.

    Parameters
    ----------
    n, h : int
        The number of points, and the VC dimension.

    Returns
    -------
    float
        The natural logarithm of Sauer's sum of C(n, i) over i <= h.

    Examples
    --------
    >>> round(math.exp(log_sauer(4, 2)))
    11
    """
    sizes = np.arange(min(h, n))
    return float(np.logaddexp.reduce(np.cumsum(np.log((n - sizes) / (sizes + 1))), initial=0))


def scientific(number: float) -> str:
    """Three digits: 1,230 or 1.23e+400."""
    if number < 1e6:
        return f"{float(f'{number:.3g}'):,.10g}"
    exponent = int(math.log10(number)) - 1
    mantissa, extra = f"{10 ** (math.log10(number) - exponent):.2e}".split("e")
    return f"{mantissa}e+{exponent + int(extra):02d}"
