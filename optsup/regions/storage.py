"""Cells, axes and points as JSON values that read back without loss."""

import math
from collections.abc import Mapping, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from optsup.core.axes import KINDS, Axis
from optsup.core.errors import require_choice
from optsup.core.tables import show
from optsup.regions.points import Points

VERSION = 1
_READERS: dict[str, Any] = {
    "integer": int,
    "decimal": Decimal,
    "datetime": pd.Timestamp,
    "date": date.fromisoformat,
    "time": time.fromisoformat,
    "duration": pd.Timedelta,
    "interval": lambda ends: pd.Interval(read_cell(ends[0]), read_cell(ends[1]), ends[2]),
    "float": float,
}


def write_cell(cell: Any) -> Any:
    """A cell that JSON has no type for is an object with one key, such as {"date": "2024-05-01"}."""
    cell = cell.item() if isinstance(cell, np.number | np.bool_) else cell
    if isinstance(cell, int) and abs(cell) >= 2**53:  # Many parsers would round it.
        return {"integer": str(cell)}
    if isinstance(cell, float) and not math.isfinite(cell):
        return {"float": str(cell)}
    if isinstance(cell, pd.Interval):
        return {"interval": [write_cell(cell.left), write_cell(cell.right), cell.closed]}
    if isinstance(cell, timedelta):
        return {"duration": str(pd.Timedelta(cell))}
    for kind in (Decimal, datetime, date, time):
        if isinstance(cell, kind):
            return {kind.__name__.lower(): str(cell)}
    return cell if cell is None or isinstance(cell, int | float | str) else show(cell)


def read_cell(written: Any) -> Any:
    if not isinstance(written, Mapping):
        return written
    ((kind, text),) = written.items()
    return _READERS[kind](text)


def write_plain(value: Any) -> Any:
    """Nested lists and dictionaries of anything, for reading by people and other programs."""
    if isinstance(value, Mapping):
        return {show(key): write_plain(item) for key, item in value.items()}
    value = value.tolist() if isinstance(value, np.ndarray | np.number | np.bool_) else value
    if isinstance(value, list | tuple | set | frozenset):
        return [write_plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, int | str) else show(value)


def write_axes(axes: Sequence[Axis]) -> list[dict[str, Any]]:
    return [
        {"name": axis.name, "kind": axis.kind, "span": list(axis.span)}
        | ({"categories": list(map(write_cell, axis.categories))} if axis.categories else {})
        | {key: value for key in ("zone", "places") if (value := getattr(axis, key)) is not None}
        for axis in axes
    ]


def read_axes(record: Mapping[str, Any]) -> tuple[Axis, ...]:
    axes = []
    for it in record["columns"]:
        require_choice("The kind of a column", it["kind"], KINDS)
        categories, (low, high) = tuple(map(read_cell, it.get("categories", ()))), map(float, it["span"])
        axes.append(Axis(it["name"], it["kind"], categories, it.get("zone"), it.get("places"), (low, high)))
    return tuple(axes)


def write_points(points: Points) -> list[list[Any]]:
    return [list(map(write_cell, record.values())) for record in points.records()]


def read_points(axes: Sequence[Axis], rows: Sequence[Sequence[Any]]) -> Points:
    names = [axis.name for axis in axes]
    return Points.from_records(axes, [dict(zip(names, map(read_cell, row), strict=True)) for row in rows])
