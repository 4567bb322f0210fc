"""CSV and JSON output."""

import csv
import json
from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction

import numpy as np
import openpyxl
import pandas as pd
import pytest

from optsup.cli.shared import check_outputs
from optsup.core.errors import InputError
from optsup.io import read_table, replacing, to_json, write_rows


def rows_of(path):
    """Quoted cells come back as text, and bare ones as numbers."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file, quoting=csv.QUOTE_NONNUMERIC))


def test_written_rows_read_back(clean, tmp_path, assert_clean):
    write_rows(clean, tmp_path / "out.csv")
    assert_clean(tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_bytes().startswith(b"\xef\xbb\xbf")


def test_rows_keep_their_numbers_and_labels(save, tmp_path):
    frame = read_table(save("row,zip\n-1.5,01234\n2,99501\n"), columns=["row"], labels=["zip"])
    write_rows(frame, tmp_path / "out.csv")
    assert rows_of(tmp_path / "out.csv") == [
        ["source_row", "row", "zip"],
        [2, -1.5, "01234"],
        [3, 2, "99501"],
    ]


@pytest.mark.parametrize("dtype", [None, object, "category"])
@pytest.mark.parametrize("text", ["=1+1", "+49 30", "-x", "@home", " =A1", "\tx"])
def test_text_never_becomes_a_formula(tmp_path, text, dtype):
    plain = 'a "b",\nc'
    write_rows(pd.DataFrame({text: [text, plain, None]}, [text, "b", "c"], dtype=dtype), tmp_path / "out.csv")
    inert = f"'{text}"
    assert rows_of(tmp_path / "out.csv") == [["row", inert], [inert, inert], ["b", plain], ["c", ""]]


@pytest.mark.parametrize(
    ("failure", "raised"), [(KeyboardInterrupt, KeyboardInterrupt), (OSError(28, "Disk full"), InputError)]
)
@pytest.mark.parametrize("before", [{}, {"out.csv": "old"}])
def test_failure_midway_leaves_the_folder_as_it_was(clean, tmp_path, monkeypatch, before, failure, raised):
    def fail(frame, path, **options):
        path.write_text("half")
        raise failure

    for name, text in before.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(pd.DataFrame, "to_csv", fail)
    with pytest.raises(raised):
        write_rows(clean, tmp_path / "out.csv")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == before


def test_replacing_keeps_suffix_link_and_permissions(save, tmp_path):
    target, link = save("old", "figure.svg"), tmp_path / "link.svg"
    target.chmod(0o600)
    link.symlink_to(target)
    with replacing(link) as temporary:
        assert temporary.suffix == ".svg"
        temporary.write_text("new")
        assert target.read_text() == "old"
    assert (target.read_text(), target.stat().st_mode & 0o777) == ("new", 0o600)


@pytest.mark.parametrize(("name", "message"), [("absent/out.csv", "no folder"), (".", "it is a folder")])
def test_unwritable_place(clean, tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        write_rows(clean, tmp_path / name)


def test_read_only_file_stays(clean, save):
    (path := save("old")).chmod(0o444)
    with pytest.raises(InputError, match="read-only"):
        write_rows(clean, path)
    assert path.read_text() == "old"


@pytest.mark.parametrize(
    ("suffix", "start"), [("tsv", b'\xef\xbb\xbf"row"\t'), ("XLSX", b"PK"), ("parquet", b"PAR1")]
)
def test_ending_names_the_format(clean, tmp_path, assert_clean, suffix, start):
    write_rows(clean, path := tmp_path / f"out.{suffix}")
    assert_clean(path)
    assert path.read_bytes().startswith(start)


def test_text_in_a_workbook_stays_text(tmp_path):
    write_rows(pd.DataFrame({"=a": ["=1+1", "#N/A"], "long": [2**60 + 1, 2**60]}), tmp_path / "out.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert [(cell.value, cell.data_type) for cell in sheet["B"]] == [
        ("=a", "s"),
        ("=1+1", "s"),
        ("#N/A", "s"),
    ]
    assert sheet["C2"].value == str(2**60 + 1)


@pytest.mark.parametrize("output", ["plot", "rows", "regions", "model"])
def test_outputs_are_checked_before_the_work(tmp_path, save, output):
    suffix = {"plot": "svg", "rows": "xlsx", "regions": "geojson", "model": "lp"}[output]
    (locked := save("old", f"locked.{suffix}")).chmod(0o444)
    source = save("data", f"in.{suffix}")
    for path, message in [
        (tmp_path / "out.pgf", "format"),
        (tmp_path / "absent" / f"out.{suffix}", "no folder"),
        (locked, "read-only"),
        (source, "already in use"),
    ]:
        with pytest.raises(InputError, match=message):
            check_outputs([str(source)], **{output: str(path)})
    check_outputs([str(source)], **{output: str(tmp_path / f"out.{suffix}")})
    assert set(tmp_path.iterdir()) == {locked, source}


def strict(text):
    return json.loads(text, parse_constant=pytest.fail)


def test_huge_integers_stay_exact():
    assert strict(to_json([3**200, np.uint64(2**64 - 1)])) == [3**200, 2**64 - 1]
    # Past 4,300 digits, Python refuses to print an int.
    assert json.loads(to_json(7**10_000), parse_int=Decimal) == 7**10_000


@pytest.mark.parametrize(
    ("value", "parsed"),
    [
        ([np.nan, np.inf, -np.inf, pd.NA, None], [None] * 5),
        (np.array([[0.1, np.nan], [np.inf, 1e-300]]), [[0.1, None], [None, 1e-300]]),
        (np.array([2**62 + 1]), [2**62 + 1]),
        (np.array([], bool), []),
        (np.array(["2024-03-01", "NaT"], "M8[ns]"), ["2024-03-01", None]),
        ({1: Fraction(1, 4), 'é"': {2, 1}}, {"1": 0.25, 'é"': [1, 2]}),
        (pd.DataFrame({"p": [0.5, np.nan]}, ["vc", "union"]), {"vc": {"p": 0.5}, "union": {"p": None}}),
    ],
)
def test_json_is_strict(value, parsed):
    assert strict(to_json(value)) == parsed


def test_result_is_written_by_field():
    @dataclass
    class Result:
        members: np.ndarray
        optimal: np.bool_
        family: object = field(metadata={"json": False})

    result = Result(np.array([True, False]), np.True_, object())
    assert to_json(result) == '{"members": [true, false], "optimal": true}'
