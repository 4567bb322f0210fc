"""The door for tables in Python: any library and any kind of column gives the same, right answer."""

from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import optsup
from optsup.core.exact import widened
from optsup.core.tables import as_frame, require_same_index

LIBRARIES = {
    "pyarrow": lambda table: table,
    "batch": lambda table: table.to_batches()[0],
    "polars": pl.from_arrow,
    "lazy": lambda table: pl.from_arrow(table).lazy(),
    "pandas": lambda table: table.to_pandas(),
    "arrow-backed": lambda table: table.to_pandas(types_mapper=pd.ArrowDtype),
}
# Four rising values, and how the third prints.
COLUMNS = {
    "uint64": (pa.array([17 * 10**17 + it for it in range(4)], pa.uint64()), "1700000000000000002"),
    "past int64": (pa.array([2**64 - 4 + it for it in range(4)], pa.uint64()), "18446744073709551614"),
    "float32": (pa.array([0.1, 0.2, 0.3, 0.4], pa.float32()), "0.3"),
    "decimal": (pa.array([Decimal(f"1.{it}0") for it in range(4)]), "1.20"),
    "long decimal": (pa.array([Decimal(f"1.{it:022}") for it in range(4)]), f"1.{2:022}"),
    "date": (pa.array([date(2024, 1, 1 + it) for it in range(4)]), "2024-01-03"),
    "datetime": (pa.array([datetime(3024, 1, 1, it) for it in range(4)]), "3024-01-01 02:00:00"),
    "zoned": (
        pa.array([datetime(2024, 1, 1, it, tzinfo=UTC) for it in range(4)], pa.timestamp("us", "Asia/Tokyo")),
        "2024-01-01 11:00:00+09:00",
    ),
    "time": (pa.array([time(9, it) for it in range(4)]), "09:02:00"),
    "duration": (pa.array([timedelta(it) for it in range(4)]), "2 days"),
}


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("kind", COLUMNS)
def test_ordered_values_keep_their_digits_and_print_as_themselves(library, kind):
    column, third = COLUMNS[kind]
    table = LIBRARIES[library](pa.table({"v": column, "f": [0.5] * 4}))
    for build, sign in ((optsup.Orthants, 1), (optsup.ConvexSets, 1), (optsup.Extents.from_table, -1)):
        best = optsup.maximize(build(table), sign * np.array([-1, -1, (sign + 1) - 1, 1]))
        assert best.value == (2 if sign > 0 else 3)
        assert third in best.description
        assert (best.contains(table) == best.members).all()


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize(
    ("cells", "problem"),
    [
        ([1.0, np.nan], "missing"),
        ([1, None], "missing"),
        (["a", None], "missing"),
        ([1.0, -np.inf], "infinite"),
    ],
)
def test_gaps_and_infinities_are_named(library, cells, problem):
    with pytest.raises(optsup.InputError, match=f"'v' has an? {problem} value.* in row 1"):
        as_frame(LIBRARIES[library](pa.table({"v": cells})))


@pytest.mark.parametrize(
    "weights",
    [
        pd.Series(pd.arrays.ArrowExtensionArray(pa.array([1.0, np.nan]))),
        pd.Series([1, np.inf], dtype=object),
        [Decimal(1), Decimal("Infinity")],
        [Decimal(1), Decimal("NaN")],
        [1, 10**400],
        pl.Series([1.0, np.nan]),
        pa.array([1, None]),
    ],
)
def test_bad_weights_are_named(weights):
    with pytest.raises(optsup.InputError, match=r"weights.* row 1"):
        optsup.maximize(optsup.Boxes([1, 2]), weights)


def test_orders_and_huge_integers_survive():
    levels, cells = ["low", "mid", "high"], ["high", "low", "mid"]
    ordered = pa.DictionaryArray.from_arrays([2, 0, 1], levels, ordered=True)
    for table in (pl.DataFrame({"v": pl.Series(cells, dtype=pl.Enum(levels))}), pa.table({"v": ordered})):
        assert optsup.maximize(optsup.Orthants(table), [1, -1, 1]).description == "v >= mid"
    assert optsup.Boxes([[2**60, 0.5], [2**60 + 1, 0.5]]).n_points == 2
    assert as_frame(pl.DataFrame({"v": [2**60 + 1, None]}), allow_missing=True).v[0] == 2**60 + 1


@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_narrow_floats_are_read_as_they_print(dtype):
    rng = np.random.default_rng(0)
    values = np.frombuffer(rng.bytes(40_000), dtype)
    values = values[np.isfinite(values)]
    assert (widened(values).astype(dtype) == values).all()
    typed = np.array([0.1, 0.3, 12.5, 999, -0.007, 0])
    assert (widened(typed.astype(dtype)) == typed).all()


def test_the_same_index_in_another_order_is_refused():
    column = pd.Series([1, 2, 3], list("abc"))
    require_same_index(X=column, y=column.reset_index(drop=True), z=[1, 2, 3], w=column.index)
    with pytest.raises(optsup.InputError, match="X and y have the same index in another order"):
        require_same_index(X=column, y=column[::-1])
