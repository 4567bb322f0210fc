"""Results as JSON that any parser accepts."""

import dataclasses
import json
import math
from collections.abc import Mapping, Set
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from typing import Any

import numpy as np
import pandas as pd

from optsup.core.tables import show
from optsup.regions import Found


def to_json(value: Any) -> str:
    """Write a result as JSON that any parser accepts.

    Parameters
    ----------
    value : object
        A result, a table, an array, or plain values in lists and dicts. A result is written by field name,
        and a DataFrame as an object of rows, keyed by its index.

    Returns
    -------
    str
        One line. NaN and infinities become null, dates become text, and integers of any size stay exact.

    Raises
    ------
    TypeError
        If something in `value` has no JSON form.

    Examples
    --------
    >>> to_json({"count": 2**70, "bound": float("inf")})
    '{"count": 1180591620717411303424, "bound": null}'
    """
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        return json.dumps(np.ma.masked_invalid(value).tolist())
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "mM":
        # `tolist` would turn nanoseconds into plain integers.
        value = list(value) if isinstance(value, np.ndarray) else pd.Series([value]).iloc[0]
    if isinstance(value, np.ndarray | np.generic | pd.Index):
        value = value.tolist()
    if value is None or value is pd.NA or value is pd.NaT:
        return "null"
    if isinstance(value, date | time | timedelta):
        return json.dumps(show(value))
    if isinstance(value, Enum):
        return to_json(value.value)
    if isinstance(value, bool | str):
        return json.dumps(value)
    if isinstance(value, int):
        # Unlike str, Decimal has no limit on the number of digits.
        return str(Decimal(value))
    if isinstance(value, float | Fraction | np.floating):
        return repr(float(value)) if math.isfinite(value) else "null"
    if isinstance(value, Decimal):
        return str(value) if value.is_finite() else "null"
    if dataclasses.is_dataclass(value):
        fields = [field.name for field in dataclasses.fields(value) if field.metadata.get("json", True)]
        fields += ["description", "details"] if isinstance(value, Found) else []
        return to_json({name: getattr(value, name) for name in fields})
    if isinstance(value, pd.DataFrame):
        return to_json(value.to_dict("index"))
    if isinstance(value, Mapping | pd.Series):
        return "{" + ", ".join(f"{_key(key)}: {to_json(item)}" for key, item in value.items()) + "}"
    if isinstance(value, Set):
        return to_json(sorted(value))
    if isinstance(value, list | tuple | range):
        return "[" + ", ".join(map(to_json, value)) + "]"
    raise TypeError(f"A {type(value).__name__} has no JSON form.")


def _key(key: Any) -> str:
    return json.dumps(key if isinstance(key, str) else to_json(key))
