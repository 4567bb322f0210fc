"""Recognise the rows that a model was fitted to, without keeping them."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from optsup.core.arrays import Bits, Mask
from optsup.core.tables import is_number, numbers
from optsup.regression.inputs import present


def fingerprints(columns: Sequence[pd.Series]) -> Bits:
    """A hash of each row's values, whatever their types and labels."""
    keys = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        cells = present(column)
        values = (
            numbers(cells, "X").astype(float) + 0.0
            if is_number(cells)
            else cells.astype(str).to_numpy(object)
        )
        keys *= np.uint64(1_000_003)
        keys[column.notna().to_numpy()] ^= pd.util.hash_array(values)
    return keys


def seen_rows(keys: Bits, fitted: Bits) -> Mask:
    """Which rows are among the `fitted` ones; none, if no more of them match than new rows would.

    A new row matches by chance about as often as a fitted row has a twin (Good and Turing).
    """
    kinds, counts = np.unique(fitted, return_counts=True)
    places = np.minimum(np.searchsorted(kinds, keys), len(kinds) - 1)
    matches = kinds[places] == keys
    # A fitted row accounts for one row only.
    seen = matches & (pd.Series(keys).groupby(keys).cumcount().to_numpy() < counts[places])
    chance = counts[counts > 1].sum() / len(fitted)
    spread = math.sqrt(chance * (1 - chance) * (1 / len(keys) + 2 / len(fitted)))
    return seen & (seen.sum() == len(fitted) or matches.mean() > chance + 3 * spread)
