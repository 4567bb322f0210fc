"""Excel, Parquet, Stata and SPSS files."""

import sys
from decimal import Decimal

import pandas as pd
import pyreadstat
import pytest

from optsup.core.errors import InputError
from optsup.core.tables import is_ordered
from optsup.io import read_table
from optsup.io.header import Request
from optsup.io.table import one_file

HEALTH = {1: "poor", 2: "fair", 3: "good"}
WRITERS = {"dta": pyreadstat.write_dta, "sav": pyreadstat.write_sav}


@pytest.fixture
def workbook(tmp_path):
    def workbook(sheets, **options):
        path = tmp_path / "data.xlsx"
        with pd.ExcelWriter(path) as writer:
            for name, frame in sheets.items():
                frame.to_excel(writer, sheet_name=name, index=False, **options)
        return path

    return workbook


def test_workbook(clean, workbook, assert_clean):
    path = workbook({"Data": clean})
    assert assert_clean(path.rename(path.with_suffix(".XLSX")))[0] == 2


def test_workbook_with_title_and_margins(clean, workbook, assert_clean):
    rows = [["Field study", "", ""], [""] * 3, [" X", "Y ", "Group"], [""] * 3, *clean.to_numpy().tolist()]
    assert assert_clean(workbook({"Data": pd.DataFrame(rows)}, header=False, startrow=2, startcol=1))[0] == 7


@pytest.mark.parametrize("text", ["2.25", "2,25", " 2.25 "])
def test_number_stored_as_text(clean, workbook, assert_clean, text):
    frame = clean.astype(object)
    frame.loc[1, "x"] = text
    assert_clean(workbook({"Data": frame}))


@pytest.mark.parametrize("bad", ["2.2x", pd.Timestamp("2021-02-25")])
def test_bad_cell_in_a_workbook(clean, workbook, bad):
    frame = clean.astype(object)
    frame.loc[1, "x"] = bad
    with pytest.raises(InputError, match="in row 3, which is not a number"):
        read_table(workbook({"Data": frame}), columns=["x"])


def test_sheet_with_the_named_columns_is_found(clean, workbook, assert_clean):
    assert_clean(workbook({"About": pd.DataFrame({"Notes": ["x"]}), "Empty": pd.DataFrame(), "Data": clean}))


def test_rival_sheets_need_a_choice(clean, workbook, assert_clean):
    path = workbook({"Old": clean.head(3), "New": clean})
    with pytest.raises(InputError, match=r"xlsx: The data could be on any of the sheets Old, New.*--sheet"):
        read_table(path, columns=["x"])
    with pytest.raises(InputError, match="The sheets are: Old, New"):
        read_table(path, columns=["x"], sheet="Newer")
    for sheet in ("new", 2, "2"):
        assert_clean(path, sheet=sheet)


@pytest.mark.parametrize(
    "stored",
    [
        lambda frame: frame,
        lambda frame: frame.astype({"x": "float32", "y": "uint8", "group": "category"}),
        lambda frame: frame.set_index("group"),
        lambda frame: frame.assign(x=[Decimal(str(value)) for value in frame["x"]]),
    ],
    ids=["plain", "narrow", "index", "decimal"],
)
def test_parquet(clean, tmp_path, assert_clean, stored):
    stored(clean).to_parquet(tmp_path / "data.parquet")
    assert_clean(tmp_path / "data.parquet")


def test_parquet_keeps_an_order(tmp_path):
    health = pd.Categorical(["good", "poor", "fair"], list(HEALTH.values()), ordered=True)
    pd.DataFrame({"health": health}).to_parquet(tmp_path / "data.parquet")
    assert read_table(tmp_path / "data.parquet", all_columns=True)["health"].cat.codes.tolist() == [2, 0, 1]


@pytest.mark.parametrize("suffix", WRITERS)
def test_stata_and_spss(clean, tmp_path, assert_clean, suffix):
    WRITERS[suffix](clean, str(path := tmp_path / f"data.{suffix}"))
    assert_clean(path)


def test_stata_single_precision_means_what_was_typed(clean, tmp_path, assert_clean):
    clean.astype({"x": "float32"}).to_stata(tmp_path / "data.dta", write_index=False, version=118)
    assert_clean(tmp_path / "data.dta")


@pytest.mark.parametrize("suffix", WRITERS)
def test_value_labels_are_ordered_by_code(tmp_path, suffix):
    frame = pd.DataFrame({"health": [3, 1, 2, None], "pain": [0, 4, 10, 7]})
    labels = {"health": HEALTH, "pain": {0: "none", 10: "worst"}}
    WRITERS[suffix](frame, str(path := tmp_path / f"data.{suffix}"), variable_value_labels=labels)
    read = read_table(path, all_columns=True)
    assert read["health"].dtype == pd.CategoricalDtype(["poor", "fair", "good"], ordered=True)
    assert read["health"].cat.codes.tolist() == [2, 0, 1, -1]
    assert read["pain"].tolist() == [0, 4, 10, 7]


def test_spss_missing_code_is_no_level(tmp_path):
    pyreadstat.write_sav(
        pd.DataFrame({"health": [1, 9, 3]}),
        str(path := tmp_path / "data.sav"),
        variable_value_labels={"health": HEALTH | {9: "refused"}},
        missing_ranges={"health": [9]},
    )
    health = read_table(path, all_columns=True)["health"]
    assert health.isna().tolist() == [False, True, False]
    assert list(health.cat.categories) == ["poor", "good"]


@pytest.mark.parametrize(
    ("suffix", "package", "extra"),
    [
        ("xlsx", "openpyxl", "excel"),
        ("parquet", "pyarrow", "parquet"),
        ("dta", "pyreadstat", "spss"),
        ("sav", "pyreadstat", "spss"),
    ],
)
def test_damaged_file_and_missing_reader(save, monkeypatch, suffix, package, extra):
    path = save("x,y\n1,2\n", f"data.{suffix}")
    with pytest.raises(InputError, match="cannot be read as"):
        read_table(path, all_columns=True)
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(InputError, match=rf"pip install '\.\[{extra}\]'"):
        read_table(path, all_columns=True)


def test_error_cells_are_read_as_in_csv(workbook):
    assert read_table(workbook({"Data": pd.DataFrame({"x": [1, "#N/A", 3], "y": 0})}))["x"].isna().sum() == 1
    with pytest.raises(InputError, match="holds '#VALUE!' in row 3"):
        read_table(workbook({"Data": pd.DataFrame({"x": [1, "#VALUE!", 3], "y": 0})}))


def test_spss_measure_says_which_columns_have_an_order(tmp_path):
    pyreadstat.write_sav(
        pd.DataFrame({"health": [3, 1, 2], "colour": [3, 1, 2], "zone": [7, 8, 9]}),
        str(path := tmp_path / "data.sav"),
        variable_value_labels={"health": HEALTH, "colour": {1: "red", 2: "green", 3: "blue"}},
        variable_measure={"health": "ordinal", "colour": "nominal", "zone": "nominal"},
    )
    table = one_file(path, Request())
    assert [name for name, column in table.frame.items() if is_ordered(column)] == ["health"]
    assert table.nominal == {"colour", "zone"}


def test_lists_in_parquet_are_labels(tmp_path):
    pd.DataFrame({"tags": [[1], [2, 3], None]}).to_parquet(tmp_path / "data.parquet")
    assert read_table(tmp_path / "data.parquet")["tags"].nunique() == 2
