"""Numbers as the decimals that were typed: a float stands for its shortest spelling.

A column of numbers is an array of int64, of float64, or of Python integers and Decimals.
"""

import math
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from optsup.core.arrays import Array, Floats, Ints

# Below this, a decimal's digits survive the trip through a float.
_SHORT = 10**15
# Every power of ten that a float holds exactly, and the floats nearest to their inverses.
_TENS = np.array([float(10**places) for places in range(23)])
_TENTHS = np.array([float(f"1e-{places}") for places in range(23)])
_WEIGHT_BITS = 52


def short_decimals(values: Array, computed: bool = True) -> tuple[Ints, int] | None:
    """Integers and a number of decimal places that spell `values` exactly, if short ones do.

    With `computed`, multiples of 0.1, 0.01, ... made in floating point, as in 3 * 0.1, count as typed.
    """
    if values.dtype.kind != "f":
        return None if values.dtype == object else (values.astype(np.int64), 0)
    largest = float(np.abs(values).max(initial=0))

    def spelt(some: Floats, places: Any) -> Any:
        digits = np.rint(some * _TENS[places])
        fits = (digits / _TENS[places] == some).all(axis=-1)
        return fits | (digits * _TENTHS[places] == some).all(axis=-1) if computed else fits

    # A few values rule out most numbers of places, which saves as many passes over all of them.
    possible = np.flatnonzero(min(largest, _SHORT) * _TENS < _SHORT)
    for places in possible[spelt(values.ravel()[:: 1 + values.size // 32], possible[:, None])].tolist():
        if spelt(values.ravel(), places):
            return np.rint(values * _TENS[places]).astype(np.int64), places
    return None


def computed_places(values: Array) -> int | None:
    """The decimal places of a column that holds computed multiples, such as 3 * 0.1; else None."""
    if values.dtype.kind != "f" or (short := short_decimals(values)) is None:
        return None
    return None if (short[0] / _TENS[short[1]] == values).all() else short[1]


def as_typed(values: Array, places: int | None) -> Array:
    """`values` with each computed multiple of 10^-places moved to the decimal that it stands for."""
    if places is None or values.dtype.kind != "f":
        return values
    digits = np.rint(np.clip(values, -_SHORT, _SHORT) * _TENS[places])
    is_multiple = (digits * _TENTHS[places] == values) & (np.abs(digits) < _SHORT)
    return np.where(is_multiple, digits / _TENS[places], values)


def widened(values: Array) -> Floats:
    """Floats of any width as float64. A plain cast would turn the 0.1 that was typed into 0.10000000149."""
    wide = values.astype(float)
    if values.itemsize >= 8:
        return wide
    left = np.flatnonzero(np.isfinite(wide) & (wide != 0))
    for digits in range(np.finfo(values.dtype).precision, 10):
        places = digits - 1 - np.floor(np.log10(np.abs(wide[left]))).astype(int)
        up, down = _TENS[np.clip(places, 0, 22)], _TENS[np.clip(-places, 0, 22)]
        short = np.rint(wide[left] * up / down) * down / up
        with np.errstate(over="ignore"):
            fits = (short.astype(values.dtype) == values[left]) & (np.abs(places) < 20)
        wide[left[fits]], left = short[fits], left[~fits]
    wide[left] = values[left].astype(str).astype(float)
    return wide


def _exactly(number: Any) -> int | Decimal:
    if isinstance(number, float | np.floating):
        return Decimal(str(number))
    return number if isinstance(number, Decimal) else int(number)


def narrowest(numbers: Sequence[Any]) -> Array:
    """Python numbers as a column of the fastest type that loses nothing."""
    if all(type(number) is float for number in numbers):
        return np.array(numbers, float)
    exact = np.array([_exactly(number) for number in numbers], object)
    if all(-(2**63) <= number < 2**63 and number == int(number) for number in exact):
        return exact.astype(np.int64)
    floats = to_floats(exact)
    return floats if all(_exactly(a) == b for a, b in zip(floats.tolist(), exact, strict=True)) else exact


def to_floats(values: Array) -> Floats:
    """The nearest floats; infinite for numbers past their range."""
    return np.array([float(Decimal(it)) for it in values]) if values.dtype == object else values.astype(float)


def comparable(*columns: Array) -> list[Array]:
    """The columns in one type, in which they compare exactly."""
    if len({column.dtype for column in columns}) == 1:
        return list(columns)
    if all(it.dtype == float or (it.dtype != object and (np.abs(it / 2**53) < 1).all()) for it in columns):
        return [column.astype(float, copy=False) for column in columns]
    return [np.array([_exactly(number) for number in column.tolist()], object) for column in columns]


def _fractions(values: Array) -> tuple[Array, int]:
    """Numerators, as int64 if they are short, and their one denominator."""
    if (short := short_decimals(values, computed=False)) is not None:
        return short[0], 10 ** short[1]
    ratios = [_exactly(value).as_integer_ratio() for value in values.tolist()]
    unit = math.lcm(*{denominator for _, denominator in ratios})
    return np.array([numerator * (unit // denominator) for numerator, denominator in ratios], object), unit


def common_integers(columns: Sequence[Array]) -> tuple[Array, int]:
    """Rows x columns of integers, int64 if all are below 2^62, and how many of them make one."""
    parts = [_fractions(column) for column in columns]
    unit = math.lcm(*(own for _, own in parts))
    is_short = all(
        max(1, -int(tops.min(initial=0)), int(tops.max(initial=0))) * (unit // own) < 2**62
        for tops, own in parts
    )
    dtype = np.int64 if is_short else object
    return np.column_stack([tops.astype(dtype) * (unit // own) for tops, own in parts]), unit


def lattice(column: Array) -> Array:
    """The column as small integers from 0, after a shift and a stretch, which no convex set notices."""
    integers = _fractions(column)[0]
    if integers.dtype != object and int(integers.max()) - int(integers.min()) >= 2**63:
        integers = integers.astype(object)
    integers = integers - integers.min()
    return np.asarray(integers // (np.gcd.reduce(integers) or 1))


# How far `unit_floats` may be from the truth.
UNIT_ERROR = 2.0**-40


def unit_floats(column: Array) -> Floats:
    """The column shifted and stretched into [0, 1], in order and to within `UNIT_ERROR`."""
    if column.dtype.kind == "f" and short_decimals(column, computed=False) is None:
        low, high = float(column.min()), float(column.max())
        # Python integers are needed only where the values differ in their last digits alone.
        if 4 * math.ulp(max(-low, high)) / UNIT_ERROR < high - low < math.inf:
            return np.asarray(np.ldexp(column - low, -math.frexp(high - low)[1]))
    integers = lattice(column)
    unit = 1 << int(integers.max()).bit_length()
    return np.asarray(integers / (unit if integers.dtype == object else float(unit)), float)


def integer_weights(weights: Array) -> tuple[Ints, float]:
    """Integers, and how many of them make one: exact for short decimals, else rounded at 2^-52 of
    the total.
    """
    total = float(np.abs(weights, dtype=float).sum())
    if (short := short_decimals(weights)) is not None and total * 10 ** short[1] < 2**61:
        return short[0], 10 ** short[1]
    per_unit = 2.0 ** min(_WEIGHT_BITS - math.frexp(total)[1], 1023)
    return np.rint(weights * per_unit).astype(np.int64), per_unit
