"""Awkward files through the command, each with its right answer."""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from optsup.cli import main

ORTHANTS = "--group g --columns x,y --family orthants"
EXTENTS = "--all-columns --family extents"


@pytest.fixture
def run(monkeypatch):
    monkeypatch.chdir(Path(__file__).parent / "inputs")
    return lambda line: CliRunner().invoke(main, line.split(), catch_exceptions=False)


@pytest.mark.parametrize(
    "name",
    ["r_write_table.txt", "r_write_table.tsv", "savetxt.csv", "small.csv.gz", "units_row.tsv", "small.arff"],
)
def test_separated_groups(run, name):
    assert json.loads(run(f"test {name} {ORTHANTS} --resamples 0 --json").stdout)["statistic"] == 1


@pytest.mark.parametrize("family", ["extents", "orthants", "boxes", "upsets"])
@pytest.mark.parametrize("name", ["dates.csv", "dates.xlsx"])
def test_dates_are_ordered_and_print_as_dates(run, name, family):
    line = f"test {name} --group g --columns day --family {family} --resamples 0"
    assert json.loads(run(f"{line} --json").stdout)["statistic"] == 1
    assert "2024-03-0" in run(line).stdout


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("test nominal.sav --group g --columns colour --family extents", ["colour = "]),
        ("test stray_quote.tsv --group g --columns x --family orthants --quotes text", ["of 6 a", "of 6 b"]),
        (
            "test commented_row.csv --group kind --columns mass --family orthants --hash-rows skip",
            ["2 of 2 b", "0 of 2 a"],
        ),
    ],
)
def test_summaries(run, line, expected):
    printed = " ".join(run(f"{line} --resamples 0").stdout.split())
    assert all(part in printed for part in expected), printed


def test_notes_on_columns_are_no_header(run):
    assert json.loads(run("vc column_notes.tsv --columns x,y --family orthants --json").stdout)[
        "shattered_rows"
    ] in ([4, 6], [5, 6])


@pytest.mark.parametrize(
    ("line", "n_sets"),
    [
        (f"animals.ctx {EXTENTS}", 6),
        ("animals.cxt", 6),
        ("numbered_objects.cxt", 8),
        ("baskets.dat --layout baskets", 12),
        (f"animals_cross.csv {EXTENTS} --exclude name", 6),
        (f"animals_01.csv {EXTENTS} --exclude name --layout context", 6),
        (f"animals_01.csv {EXTENTS} --exclude name", 11),
    ],
)
def test_counts(run, line, n_sets):
    result = run(f"count {line} --json")
    assert json.loads(result.stdout)["value"] == n_sets
    assert ("False values (0, no) count as attributes" in result.stderr) == (n_sets == 11)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("test stray_quote.tsv --group g --columns x --family orthants", "quotation mark in row 4"),
        (
            "test commented_row.csv --group kind --columns mass,radius --family orthants",
            "Row 5 starts with #",
        ),
        ("test error_cell.xlsx --group g --columns x --family orthants --drop-missing", "holds '#DIV/0!'"),
        (f"count baskets.dat {EXTENTS}", "--layout baskets"),
    ],
)
def test_refusals(run, line, cause):
    result = run(line)
    assert result.exit_code == 1 and cause in result.stderr
