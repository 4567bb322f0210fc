"""Text files as R, NumPy and catalogues write them: spaces, row names, comments, quotes, compression."""

import csv
import gzip

import numpy as np
import pandas as pd
import pytest

from optsup.core.errors import InputError
from optsup.io import read_table, read_two

NAMED_OR_NOT = pytest.mark.parametrize("options", [{}, {"columns": ["x", "y"]}], ids=["whole", "named"])


def values(path, **options):
    return read_table(path, **options).to_dict("list")


@pytest.mark.parametrize("suffix", ["csv.gz", "csv.bz2", "CSV.xz", "csv.zip", "zip"])
def test_compression(clean, tmp_path, assert_clean, suffix):
    clean.to_csv(path := tmp_path / f"data.{suffix}", index=False)
    assert_clean(path)


@pytest.mark.parametrize(
    ("name", "message"),
    [("a.csv.gz", "cannot be unpacked"), ("a.zip", "cannot be unpacked"), ("a.xlsx.gz", "Unpack")],
)
def test_damaged_archives(tmp_path, name, message):
    (tmp_path / name).write_bytes(gzip.compress(b"x,y\n1,2\n")[:-9])
    with pytest.raises(InputError, match=message):
        read_table(tmp_path / name)


@NAMED_OR_NOT
@pytest.mark.parametrize(
    "text",
    [
        "x y\n1.5 2\n3 4\n",
        "   x    y \n 1.5    2 \n\n   3    4\n",
        "x y\n1,5 2\n3,0 4\n",
        '"x" "y"\n"1" 1.5 2\n"2" 3 4\n',
        '"x" "y"\n"Mazda, RX4" 1.5 2\n"Fiat 128" 3 4\n',
        '"x","y"\n"7",1.5,2\n"9",3,4\n',
        '"x";"y"\n"1";1,5;2\n"2";3;4\n',
        "# x y\n1.500e+00 2.000e+00\n3.000e+00 4.000e+00\n",
        "# made today, by hand\n#x,y\n1.5,2\n3,4\n",
        "# x, y\n1.5 2\n3 4\n",
        "# x y\n1.5,2\n3,4\n",
        "#x\ty\n1.5\t2\n3\t4\n",
        "# x, in metres\n# y, in metres\nx,y\n1.5,2\n3,4\n",
        "# a; b; c\n# d; e; f\n# g; h; i\n# j; k; l\nx y\n1.5 2\n3 4\n",
        "x    y\n---- ---\n1.5  2\n3    4\n",
        "| x | y |\n|---|---|\n| 1.5 | 2 |\n| 3 | 4 |\n",
        "% iris\n@RELATION t\n@ATTRIBUTE x REAL\n@ATTRIBUTE y REAL\n@DATA\n1.5,2\n3,4\n",
    ],
)
@pytest.mark.filterwarnings("error")
def test_forms_of_one_table(save, text, options):
    assert values(save(text), **options) == {"x": [1.5, 3], "y": [2, 4]}


@NAMED_OR_NOT
@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("x\ty\nTP53\t1.5\t2\nMYC\t3\t4\n", "first cell is read as its name"),
        ("x y\n1 1.5 2\n2 3 4\n", "first cell is read as its name"),
        ("x,y\n1.5,2\n# second day\n3,4\n# end\n", "2 comments below the header, from row 3"),
        ("# x,y\n# made in May\n1.5,2\n3,4\n", "1 comment below"),
        ("x y\n1.5 2\n# day\n3 4\n", "1 comment below"),
        ("x;y\nm;kg\n---;---\n1.5;2\n3;4\n", "Row 2 is read as a row of units"),
    ],
)
def test_judgements_are_announced(save, text, note, options):
    with pytest.warns(UserWarning, match=note):
        assert values(save(text), **options) == {"x": [1.5, 3], "y": [2, 4]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x y z\n1 2 3\n4 5\n6 7 8\n", "Row 3 has 2 cells in place of 3"),
        ("x y\n1 2\n4 5 6\n6 7\n", "Row 3 has more cells"),
        ("name,x\nAnn,1,5\nBob,2,5\n", "Row 2 has more cells"),
        ("x,y\nm,kg\n1.5,2\n3,4\n", "row of units"),
        ('# say,"hi\nx,y\n1,"b"\n5,c\n', "comment in row 1 opens a quotation mark"),
        ("x,y\n1,2\n#3,4\n5,6\n", "Row 3 starts with #"),
        ("x,y\n" + "1,2\n" * 300 + "# 3,4\n", "Row 302 starts with #"),
    ],
    ids=lambda value: value[:20],
)
def test_doubts_are_named(save, text, message):
    with pytest.raises(InputError, match=message):
        read_table(save(text), columns=["x"])


def test_hash_as_data(save):
    assert values(save("colour,x\n#ff0000,1\n#00ff00,2\n"))["x"] == [1, 2]
    assert values(save('name,x\n"#1",1\nb,2\n#N/A,3\n'))["x"] == [1, 2, 3]
    assert list(values(save("#,x\n1,5\n2,6\n"))) == ["#", "x"]
    assert list(values(save("# of trees,x\n1,5\n2,6\n"))) == ["# of trees", "x"]
    assert values(save("#id,x\n1,5\n2,6\n"), columns=["#id"]) == {"#id": [1, 2]}
    assert values(save("#id,x\nu,v\np,q\n"))["x"] == ["v", "q"]
    path = save("name,x\na,1\n#2,2\nc,3\n")
    assert values(path, hash_rows="keep")["x"] == [1, 2, 3]
    with pytest.warns(UserWarning, match="1 comment"):
        assert read_table(path, hash_rows="skip")["x"].to_dict() == {2: 1, 4: 3}


def test_text_with_spaces_is_one_column(save):
    assert values(save("full name\nAnn Lee\nBob Ray\n"), labels=["full name"]) == {
        "full name": ["Ann Lee", "Bob Ray"]
    }
    assert values(save("town\nNew York\nSan Jose\nLas Vegas\n")) == {
        "town": ["New York", "San Jose", "Las Vegas"]
    }


@pytest.mark.parametrize("note", [r"15\"", r"a \"b\" c"])
def test_quotation_marks_as_r_escapes_them(save, note):
    path = save(f'"note" "x"\n"1" "{note}" 5\n"2" "fine" 6\n')
    assert values(path) == {"note": [note.replace("\\", ""), "fine"], "x": [5, 6]}


@pytest.mark.parametrize("separator", [",", "\t", ";"])
@pytest.mark.parametrize("place", [0, 1, 2])
@pytest.mark.parametrize(("opens", "closes"), [(1, 2), (2, 7), (250, 290)])
def test_stray_quotation_marks_lose_no_row(save, separator, place, opens, closes):
    rows = [["x", "g"], *([str(row), "ab"[row % 2]] for row in range(1, 301))]
    for row, cells in enumerate(rows):
        cells.insert(place, {0: "note", opens: '"Never', closes: '15"'}.get(row, "fine"))
    path = save("".join(separator.join(cells) + "\n" for cells in rows))
    with pytest.raises(InputError, match=f"quotation mark in row {opens + 1} .* {closes - opens} more row"):
        read_table(path, columns=["x"], labels=["g"])
    assert values(path, columns=["x"], quotes="text")["x"] == list(range(1, 301))
    assert len(read_table(path, labels=["g"], quotes="cells")) == 300 - (closes - opens)


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("order", ["x note g", "note x g", "x g note", "g note"])
def test_prose_of_several_lines_is_one_cell(save, quoting, order):
    note = 'Well, yes, it is "good",\n# 1, of 2, I think\n\nor not, who knows, really'
    frame = pd.DataFrame({"x": range(4), "note": [note, "fine"] * 2, "g": list("abab")})[order.split()]
    assert values(save(frame.to_csv(index=False, quoting=quoting)), labels=["g"])["g"] == list("abab")


def test_savetxt(tmp_path):
    table = np.random.default_rng(0).normal(size=(300, 3))
    np.savetxt(tmp_path / "a.dat", table, header="x y z")
    np.testing.assert_array_equal(read_table(tmp_path / "a.dat"), table)


@pytest.mark.parametrize("separator", [" ", ",", "\t"])
@pytest.mark.parametrize("items", [["1", "2", "3"], ["milk", "tea", "jam"]])
def test_baskets(save, separator, items):
    has = np.array([[1, 1, 0], [1, 0, 0], [1, 1, 1], [0, 1, 1]], bool)
    path = save("".join(separator.join(np.array(items)[row]) + "\n" for row in has))
    with pytest.raises(InputError, match="--layout baskets"):
        read_table(path)
    assert values(path, layout="baskets") == dict(zip(items, has.T.tolist(), strict=True))


def test_baskets_of_two_files_need_not_share_their_items(save):
    table, _ = read_two(save("a b\n", "one.dat"), save("b c\n", "two.dat"), layout="baskets")
    assert table.to_dict("list") == {"a": [True, False], "b": [True, True], "c": [False, True]}


def test_crosses(save):
    path = save("name,a,all,none\nowl,X,x,\nbat,,x,\ncod,x,x,\n")
    assert values(path, exclude=["name"]) == {
        "a": [True, False, True],
        "all": [True] * 3,
        "none": [False] * 3,
    }
    assert read_table(save("n,chromosome\n1,X\n2,NA\n3,X\n"))["chromosome"].isna().tolist() == [
        False,
        True,
        False,
    ]


def test_context_layout(save):
    path = save("a,b,c\n1,yes,TRUE\n,no,FALSE\n")
    assert values(path, layout="context") == {name: [True, False] for name in "abc"}
    with pytest.raises(InputError, match="holds 'NA' in row 3"):
        read_table(save("a,b\n1,1\n0,NA\n"), layout="context")
