"""Several families on the same rows, seen on points that all of them can tell apart."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from optsup.core.arrays import Ints, distinct_rows
from optsup.core.errors import InputError
from optsup.families.base import Family, require_family


def common_index(families: Sequence[Family]) -> Any:
    return next((family.index for family in families if family.index is not None), None)


def common_points(families: Sequence[Family]) -> tuple[Ints, list[Ints]]:
    """Each row's common point, and for each family its own point at every common one."""
    for family in families:
        require_family(family)
    if len(lengths := sorted({family.n_rows for family in families})) != 1:
        raise InputError(f"The families must be built on the same rows, but have {lengths} rows.")
    distinct = {id(family.point_of_row): family.point_of_row for family in families}
    first, point_of_row = distinct_rows(np.array(list(distinct.values())).T)
    return point_of_row, [family.point_of_row[first] for family in families]
