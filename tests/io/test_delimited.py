"""CSV files as people save them."""

import csv
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from optsup.core.errors import InputError
from optsup.io import read_table

DIALECTS = {
    "comma": {},
    "quoted": {"quoting": csv.QUOTE_ALL},
    "semicolon": {"sep": ";"},
    "tab": {"sep": "\t"},
    "pipe": {"sep": "|"},
    "semicolon, decimal comma": {"sep": ";", "decimal": ","},
    "tab, decimal comma": {"sep": "\t", "decimal": ","},
    "comma, quoted decimal comma": {"decimal": ","},
}
LAYOUTS = {
    "plain": lambda text, sep: text,
    "title": lambda text, sep: "Field study, 2021\n\n" + text,
    "padded title": lambda text, sep: f"Field study{sep}{sep}\n{sep}{sep}\n" + text,
    "title that is a column's name": lambda text, sep: "group\n" + text,
    "sep line": lambda text, sep: f"sep={sep}\n" + text,
    "empty rows": lambda text, sep: "\n" + text.replace("\n", "\n\n"),
    "rows of separators": lambda text, sep: text.replace("\n", f"\n{sep}{sep}\n", 3),
    "row of spaces": lambda text, sep: text.replace("\n", "\n   \n", 2),
    "empty columns": lambda text, sep: "".join(f"{sep}{line}{sep}\n" for line in text.splitlines()),
    "Windows line ends": lambda text, sep: text.replace("\n", "\r\n"),
    "Mac line ends": lambda text, sep: text.replace("\n", "\r"),
    "no last line end": lambda text, sep: text.rstrip(),
    "capitals in the header": lambda text, sep: text.replace("x", "X").replace("group", "GROUP"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_layout_in_every_dialect(clean, save, assert_clean, dialect, layout):
    text = clean.to_csv(index=False, lineterminator="\n", **DIALECTS[dialect])
    assert_clean(save(LAYOUTS[layout](text, DIALECTS[dialect].get("sep", ","))))


@pytest.mark.parametrize("padded", [", ", " , ", " ; ", " \t", ",\u00a0"])
def test_stray_spaces(clean, save, assert_clean, padded):
    assert_clean(save(clean.to_csv(index=False).replace(",", padded)))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
def test_encodings(clean, save, assert_clean, encoding):
    assert_clean(save(clean.to_csv(index=False), encoding=encoding))


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_first_accent_far_down(save, encoding):
    path = save("x,town\n" + "1,Leeds\n" * 40_000 + "2,Köln\n", encoding=encoding)
    assert read_table(path, labels=["town"])["town"].iloc[-1] == "Köln"


def test_other_code_pages_by_name(save):
    path = save("x,town\n1,Łódź\n2,Plzeň\n", encoding="cp1250")
    assert read_table(path, labels=["town"], encoding="cp1250")["town"].tolist() == ["Łódź", "Plzeň"]


def test_rows_are_numbered_as_in_a_spreadsheet(save):
    path = save('Title\n\nx,note\n1,"two\nlines"\n\n2,b\n')
    assert read_table(path, columns=["x"]).index.tolist() == [4, 6]


def test_header_is_found_without_names_to_look_for(clean, save):
    frame = read_table(save("Field study,,\n,,\n" + clean.to_csv(index=False)), all_columns=True)
    pd.testing.assert_frame_equal(frame.reset_index(drop=True), clean)


def test_doubtful_header_is_announced(save):
    with pytest.warns(UserWarning, match="Row 2 is read as the header"):
        read_table(save("a,b,\nu,v,w\np,q,r\ns,t,z\n"), all_columns=True)


def test_floats_keep_their_last_digit(save):
    values = (np.random.default_rng(0).normal(size=2000) * np.logspace(-12, 12, 2000)).tolist()
    path = save("x,y\n" + "".join(f"{value!r},1\n" for value in values))
    assert read_table(path, columns=["x"])["x"].tolist() == values


def test_one_column(save):
    assert read_table(save("Body mass\n1.5\n2\n"), columns=["body mass"])["body mass"].tolist() == [1.5, 2]


def test_note_below_the_table_is_left_out_aloud(clean, save, assert_clean):
    with pytest.warns(UserWarning, match="Row 11 is read as a note: 'Source: own survey'"):
        assert_clean(save(clean.to_csv(index=False) + "\nSource: own survey\n"))


def test_row_of_missing_values_is_not_blank(save):
    assert len(read_table(save("x,y\n1,2\nNA,NA\n3,4\n"), all_columns=True)) == 3


def test_exclude(clean, save):
    frame = read_table(save(clean.to_csv(index=False)), all_columns=True, exclude=["Y"], labels=["group"])
    assert list(frame) == ["x", "group"]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "is empty"),
        ("x,y\n", {}, "no rows of data"),
        ("1.5,2\n3.5,4\n", {}, "Row 1 holds numbers, not column names"),
        ("x,y\n1,2\n3,4,5\n6,7\n", {}, "Row 3 has more cells"),
        ("x,y\n" + "1,2\n" * 300 + "3,4,5,6,7\n", {}, "Row 302 has more cells"),
        ("x\n1,5\n2,5\n3,25\n", {"columns": ["x"]}, "Row 2 has more cells"),
        ('x,y\n1,a\n2,"b\n3,c\n', {}, "row 3 is never closed"),
        ("x:y\n1:2\n3:4\n", {"columns": ["x"]}, "single column 'x:y'"),
        ("x,y,x\n1,2,3\n", {}, "Columns 1 and 3 are both named 'x'"),
        ("x,y\n1,2\nx,y\n3,4\n", {}, "Row 3 repeats the header"),
        ("name,x\na,1\nb,2\nTotal,3\n", {"exclude": ["name"]}, "Row 4 starts with 'Total'"),
        ("height,weight\n1,2\n", {"columns": ["hieght"]}, "Did you mean 'height'"),
        ("HEIGHT,WEIGHT\n1,2\n", {"columns": ["hieght"]}, "Did you mean 'HEIGHT'"),
        ("x,y\n1,2\n", {"decimal": ";"}, "--decimal must be"),
        ("x,y\n1,2\n", {"sheet": 1}, "Leave out --sheet"),
        ("x,y\n1,2\n", {"encoding": "klingon"}, "no encoding 'klingon'"),
        ("x,y\n1,a\n2,é\n", {"encoding": "ascii"}, "Line 3 is not ascii"),
        ("x,y\n1,\0\0\1\2\n", {"encoding": "utf-8"}, "not text"),
        ("height,weight\n1,2\n", {"exclude": ["wieght"]}, "Did you mean 'weight'"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_refusals_name_the_cause(save, text, options, message):
    with pytest.raises(InputError, match=message):
        read_table(save(text), all_columns=True, **options)


def test_refusals_name_the_file(tmp_path, save):
    for path, message in [
        (tmp_path / "absent.csv", "There is no such file"),
        (tmp_path, "This is a folder"),
        (save("", "old.xls"), "Files ending in .xls are not read"),
    ]:
        with pytest.raises(InputError) as caught:
            read_table(path, all_columns=True)
        assert str(caught.value).startswith(f"{path}: {message}")


def test_reading_csv_loads_no_other_reader(save):
    script = (
        "import sys; from optsup.io import read_table; read_table(sys.argv[1], columns=['x']); "
        "print({'openpyxl', 'pyreadstat', 'pyarrow.parquet', 'scipy', 'numba'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", script, save("x,y\n1,2\n")]
    assert subprocess.check_output(command, text=True).strip() == "set()"


@pytest.mark.parametrize("name", ["credit-g", "mushroom", "nmes1988", "space_ga"])
def test_real_files_against_pandas(data, name):
    frame = read_table(data / f"{name}.csv", all_columns=True).reset_index(drop=True)
    pd.testing.assert_frame_equal(frame, pd.read_csv(data / f"{name}.csv"), check_dtype=False)
