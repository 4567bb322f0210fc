"""Rules as pandas queries and as SQL, which are run, and must pick the rows that `contains` picks."""

import json
import sqlite3
from contextlib import closing
from datetime import date, time
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from optsup import InputError
from optsup.core.literals import Literal, scale, with_negations
from optsup.regions import Rule, Shape

TEXTS = [
    "O'Hara",
    'say "x"',
    "a`b`",
    "'; DROP TABLE t; --",
    "@x & y | z #",
    "back\\",
    "two\nlines",
    "ü",
    "",
    None,
]
NAMES = [
    "a b",
    'q"; DROP TABLE t; --',
    "it's",
    "back`tick",
    "a#b",
    "class",
    "index",
    "1st",
    "@ü",
    "x` > 0 or `y",
]
STEPS = np.arange(10) % 4
COLUMNS = {
    "text": pd.Series(TEXTS),
    "float": pd.Series([0.1, -2.5, 1e-7, 1 / 3, np.nan] * 2),
    "whole": pd.Series([2**60 + it for it in range(9)] + [None], dtype="Int64"),
    "flag": pd.Series([True, False, None, True, False] * 2, dtype=object),
    "masked flag": pd.Series([True, False, None, True, False] * 2, dtype="boolean"),
    "ordered": pd.Series(pd.Categorical(TEXTS, TEXTS[:-1], ordered=True)),
    "datetime": pd.Series(pd.to_datetime("2024-02-28") + pd.to_timedelta(STEPS * 12, "h")),
    "zoned": pd.Series(pd.Timestamp("2024-02-28", tz="Asia/Tokyo") + pd.to_timedelta(STEPS, "h")),
    "date": pd.Series([date(2024, 1, 1 + it) for it in STEPS]),
    "time": pd.Series([time(8 + it) for it in STEPS]),
}
PANDAS_ONLY = {
    "bins": pd.Series(pd.cut(STEPS, [-1, 0, 2, 9])),
    "float32": pd.Series(STEPS / 10, dtype="float32"),
    "decimal": pd.Series([Decimal(f"0.{it}0") for it in STEPS]),
    "duration": pd.Series(pd.to_timedelta(STEPS - 1, "D")),
}


def rules(frame):
    literals = with_negations(scale(frame, None))
    yield from (Rule([[literal]]) for literal in literals)
    yield from (Rule([]), Rule([[]]), Rule([literals[:2], literals[-1:], literals[1:3]]))


def check(frame, with_sql=True):
    with closing(sqlite3.connect(":memory:")) as database:
        if with_sql:
            frame.to_sql("t", database, index_label="position")
        for rule in rules(frame):
            expected = np.flatnonzero(rule.contains(frame)).tolist()
            rule = Shape.from_dict(json.loads(json.dumps(rule.to_dict())))
            assert np.flatnonzero(rule.contains(frame)).tolist() == expected
            assert frame.query(rule.to_query()).index.tolist() == expected, rule.to_query()
            if with_sql:
                found = database.execute(f"SELECT position FROM t WHERE {rule.to_sql()} ORDER BY position")
                assert [position for (position,) in found] == expected, rule.to_sql()


@pytest.mark.parametrize("kind", COLUMNS | PANDAS_ONLY)
def test_every_kind_of_value(kind):
    column = (COLUMNS | PANDAS_ONLY)[kind]
    check(column.where(column.index != 3).to_frame("x"), kind in COLUMNS)


@pytest.mark.parametrize("name", NAMES)
def test_awkward_names(name):
    check(pd.DataFrame({name: ["a", "`", None]}))


def test_a_long_rule_parses_and_can_be_joined_to_another_condition():
    rule = Rule([[Literal("x", "=", 2 * value)] for value in range(1100)])
    with closing(sqlite3.connect(":memory:")) as database:
        pd.DataFrame({"x": range(10)}).to_sql("t", database)
        assert database.execute(f"SELECT x FROM t WHERE {rule.to_sql()} AND x > 6").fetchall() == [(8,)]


@pytest.mark.parametrize("relation", ["<", "<=", ">", ">="])
@pytest.mark.parametrize("suffix", ["", " 00:00:00"])
def test_midnight_against_dates_that_are_kept_as_text(relation, suffix):
    frame = pd.DataFrame({"day": [f"2024-01-0{day}{suffix}" for day in (1, 2, 3)]})
    rule = Rule([[Literal("day", relation, pd.Timestamp("2024-01-02"))]])
    expected = frame.day[rule.contains(frame)].tolist()
    assert frame.query(rule.to_query()).day.tolist() == expected
    with closing(sqlite3.connect(":memory:")) as database:
        frame.to_sql("t", database)
        assert pd.read_sql(f"SELECT day FROM t WHERE {rule.to_sql()}", database).day.tolist() == expected


def test_a_gap_meets_neither_a_comparison_nor_its_negation():
    frame = pd.DataFrame({"x": [1, 2, None]})
    held = {str(it): Rule([[it]]).contains(frame).tolist() for it in scale(frame, 9)}
    assert held == {
        "x > 1": [False, True, False],
        "x <= 1": [True, False, False],
        "x is missing": [False, False, True],
        "x is present": [True, True, False],
    }


def test_what_a_language_cannot_hold_is_refused():
    with pytest.raises(InputError, match="cannot name the column"):
        Rule([[Literal("two\nlines")]]).to_query()
    with pytest.raises(InputError, match="NUL"):
        Rule([[Literal("x", "=", "a\0")]]).to_sql()
