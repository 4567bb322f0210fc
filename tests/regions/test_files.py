"""Regions in files, and `optsup apply`."""

import json

import pandas as pd
import pytest
import shapely
from click.testing import CliRunner

import optsup
from optsup.cli import main

TABLE = pd.DataFrame(
    {
        "x": [0, 2, 0, 0.7, 5, 6],
        "y": [0, 0, 2, 1.3, 5, 5],
        "day": pd.date_range("2024-02-27", periods=6),
        "size": pd.Categorical(["S", "M", "S", "M", "L", "L"], ["S", "M", "L"], ordered=True),
        "code": ["1", "1", "1", "1", "x", None],
    }
)
WEIGHTS = [1, 1, 1, 1, -9, -9]


@pytest.fixture
def found(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    families = {
        "hull": optsup.ConvexSets(TABLE[["x", "y"]]),
        "days": optsup.Boxes(TABLE[["day"]]),
        "sizes": optsup.Upsets(TABLE[["size"]], descending="size"),
        "codes": optsup.Extents.from_table(TABLE[["code"]]),
    }
    return {label: optsup.maximize(family, WEIGHTS) for label, family in families.items()}


def apply(*arguments):
    return CliRunner().invoke(main, ["apply", *arguments], catch_exceptions=False)


def test_geojson_is_read_by_shapely_and_by_optsup(found):
    with pytest.warns(UserWarning, match="'(days|sizes|codes)' is written without a geometry"):
        optsup.write_regions(found, "found.geojson")
    with open("found.geojson") as file:
        hull, *others = json.load(file)["features"]
    assert shapely.geometry.shape(hull["geometry"]).equals(shapely.Polygon([(0, 0), (2, 0), (0, 2)]))
    assert (hull["properties"]["label"], hull["properties"]["value"]) == ("hull", 4)
    assert all(it["geometry"] is None and it["properties"]["no_geometry"] for it in others)
    for shape in optsup.read_regions("found.geojson"):
        assert (shape.contains(TABLE) == found[shape.label].members).all()


def test_apply_marks_the_rows_of_a_text_file(found):
    optsup.write_regions(found, "found.json")
    TABLE[2:5].to_csv("new.csv", index=False)
    printed = apply("found.json", "new.csv", "--rows", "out.csv").output
    assert printed.count(": 2 of 3 rows") == 4 and "Wrote the 2 rows that lie in a region" in printed
    written = pd.read_csv("out.csv")
    assert written["row"].tolist() == [2, 3] and written.filter(like="in ").to_numpy().all()
    TABLE[:2].to_csv("digits.csv", index=False)  # The codes are now read as numbers.
    report = json.loads(
        apply("found.json", "digits.csv", "--region", "codes", "--query", "sql", "--json").stdout
    )
    assert [(it["n_rows"], it["query"]) for it in report["regions"]] == [(2, "\"code\" = '1'")]


def test_apply_notes_a_label_in_another_spelling(found):
    best = optsup.maximize(optsup.Extents.from_table({"sex": ["Male", "Female"]}), [1, -1])
    optsup.write_regions({"men": best}, "men.json", {"men": {"ratio": float("inf")}})
    assert optsup.read_regions("men.json")[0].figures["ratio"] is None
    pd.DataFrame({"sex": ["male", "female"], "age": [1, 2]}).to_csv("new.csv", index=False)
    assert "has 'male' but no 'Male'" in apply("men.json", "new.csv").stderr


def test_apply_names_what_is_wrong(found):
    optsup.write_regions(found, "found.json")
    TABLE.assign(x=[None, 2, 0, 0.7, 5, 6]).to_csv("gap.csv", index=False)
    assert "--drop-missing drops them" in apply("found.json", "gap.csv").output
    assert "hull: 3 of 5 rows" in apply("found.json", "gap.csv", "--drop-missing", "--region", "hull").output
    assert "Its labels are: hull, days" in apply("found.json", "gap.csv", "--region", "hul").output
    assert "already in use" in apply("found.json", "gap.csv", "--rows", "gap.csv").output


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text[:-20], "not a whole file"),
        (lambda text: '{"type": "FeatureCollection", "features": []}', "not a whole file"),
        (lambda text: text.replace('"version": 1', '"version": 2'), "Upgrade optsup"),
        (lambda text: text.replace('"corners"', '"corner"'), "'corners' is missing"),
        (lambda text: text.replace("[2.0, 0.0]", '[2.0, "a"]'), "damaged"),
        (lambda text: text.replace('"relation": "="', '"relation": "= 1 OR"'), "A relation must be"),
    ],
)
def test_a_spoilt_file_is_refused(found, tmp_path, spoil, message):
    optsup.write_regions(found, path := tmp_path / "found.json")
    path.write_text(spoil(path.read_text()))
    with pytest.raises(optsup.InputError, match=message):
        optsup.read_regions(path)
