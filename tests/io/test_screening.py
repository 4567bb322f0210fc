"""Incomplete rows and row ids."""

import numpy as np
import pandas as pd
import pytest

from optsup.core.errors import InputError
from optsup.io import drop_missing, read_table, refuse_row_ids
from optsup.io.screening import only_labels


def test_dropping_gaps_gives_the_file_without_them(save):
    kept, dropped = drop_missing(read_table(save("x,ok\n1,true\n2,false\n,true\n4,\n"), all_columns=True))
    assert dropped == 2
    expected = read_table(save("x,ok\n1,true\n2,false\n"), all_columns=True)
    pd.testing.assert_frame_equal(kept, expected)


def test_picking_labels_gives_the_file_without_the_others(save):
    kept = only_labels(read_table(save("x,g\n1,a\n2,b\n,c\n4.5,\n"), all_columns=True), "g", ["A", "b"])
    pd.testing.assert_frame_equal(kept, read_table(save("x,g\n1,a\n2,b\n")), check_index_type=False)


def test_dropping_every_row_names_the_column():
    with pytest.raises(InputError, match="column 'y'"):
        drop_missing(pd.DataFrame({"x": [1, np.nan], "y": np.nan}))


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("n", range(1, 11)),
        ("n", [*range(1, 11), *range(1, 11)]),
        ("n", np.random.default_rng(0).permutation(30)),
        ("PatientID", [907, 113, 552]),
        ("who", list("abcdefgh")),
    ],
)
def test_row_ids_are_refused_but_measurements_pass(name, values):
    size = len(values)
    measurements = {"age": np.resize([31, 58, 44], size), "mass": np.linspace(0.5, 9.1, size), "code": "a"}
    with pytest.raises(InputError, match=f"--exclude '{name}'"):
        refuse_row_ids(pd.DataFrame(measurements | {name: values}))


def test_saved_index_is_refused_and_can_be_excluded(clean, save):
    path = save(clean.to_csv())
    with pytest.raises(InputError, match="--exclude 'unnamed1'"):
        refuse_row_ids(read_table(path, all_columns=True))
    assert list(read_table(path, all_columns=True, exclude=["unnamed1"])) == list(clean)
