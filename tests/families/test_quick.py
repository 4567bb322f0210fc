"""What every quick search promises: against brute force on few rows, and against the exact search on more."""

import numpy as np
import oracles
import pytest
from cases import CASES, instances
from hypothesis import given, settings
from hypothesis import strategies as st

from optsup.core.arrays import sum_by
from optsup.core.deadline import Deadline
from optsup.core.search import Search


def quick_of(family):
    return family.quick(np.bincount(family.point_of_row))


def refined(quick, weights):
    quick.refine(search := Search(weights, Deadline()))
    return search


@pytest.mark.parametrize("name", CASES)
@settings(max_examples=max(4, settings().max_examples // 8))
@given(data=st.data())
def test_quick_sets_are_members_and_values_ignore_the_batch(name, data):
    family, sets, rng = data.draw(instances(name))
    quick = quick_of(family)
    rows = rng.integers(-4, 5, (19, family.n_rows))
    rows[-1] <<= 40  # This row is rounded, and the others must not be.
    weights = sum_by(family.point_of_row, rows, family.n_points)
    cells = quick.on_cells(weights)
    values = quick.values(cells, Deadline())
    assert quick.values(cells[2:-1][::-1], Deadline()).tolist() == values[2:-1][::-1].tolist()
    for i in (0, 1, -1):
        rounding = 2**-15 * family.n_rows * np.abs(rows[i]).sum()
        assert abs(cells[i][quick.best(cells[i])].sum() - values[i]) <= rounding
        assert oracles.rows_where(quick.rough(weights[i])[family.point_of_row]) in sets
    i = rng.choice([0, -1])
    search = refined(quick, weights[i])
    assert oracles.rows_where(search.members[family.point_of_row]) in sets
    assert weights[i][search.members].sum() == search.value <= oracles.heaviest(sets, rows[i]) <= search.bound
