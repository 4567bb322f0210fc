"""Dates and times in files."""

from datetime import date, time

import pandas as pd
import pytest

from optsup.core.errors import InputError
from optsup.io import read_table, read_two, write_rows

MOMENTS = pd.Series(
    pd.to_datetime(["2023-12-31 09:05:00", "2024-01-02 17:30:00", None, "2024-05-13 00:00:00"])
)


@pytest.fixture
def read(save):
    def read(cells, **options):
        return read_table(save("n;x\n" + "".join(f"1;{cell}\n" for cell in cells)), columns=["x"], **options)[
            "x"
        ]

    return read


@pytest.mark.parametrize("clock", ["", " %H:%M", " %H:%M:%S.%f", " %I:%M %p", "T%H:%M:%S"])
@pytest.mark.parametrize(
    "day",
    [
        "%Y-%m-%d",
        "%Y/%m/%d",
        "%d.%m.%Y",
        "%d/%m/%Y",
        "%m/%d/%Y",
        "%m/%d/%y",
        "%d-%b-%y",
        "%d%b%Y",
        "%d %B %Y",
        "%b %d, %Y",
    ],
)
def test_spellings(read, day, clock):
    expected = MOMENTS if clock else MOMENTS.dt.normalize()
    assert read(MOMENTS.dt.strftime(day + clock).fillna("NA")).tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1/2/2024", "1/13/2024", "2024-01-14"], ["2024-01-02", "2024-01-13", "2024-01-14"]),
        (["1.2.2024", "3.4.2024"], ["2024-02-01", "2024-04-03"]),
        (["2024-3-1", "2024-03-02 ", "1 Sept 2024"], ["2024-03-01", "2024-03-02", "2024-09-01"]),
        (["2023-12", "2024-01"], ["2023-12-01", "2024-01-01"]),
        (["Dec 2023", "May 2024"], ["2023-12-01", "2024-05-01"]),
        (["2024-03-01T01:00+02:00", "2024-02-29T23:30Z"], ["2024-02-29 23:00Z", "2024-02-29 23:30Z"]),
        (["2024-03-01 01:00:00 UTC"], ["2024-03-01 01:00Z"]),
    ],
)
def test_values(read, cells, expected):
    assert read(cells).tolist() == list(map(pd.Timestamp, expected))


def test_one_offset_from_utc_is_kept(read):
    assert str(read(["2024-03-01 01:00+02:00"]).iloc[0]) == "2024-03-01 01:00:00+02:00"


def test_times_of_day(read):
    assert read(["9:05", "10:00:30", "1:00 PM"]).tolist() == [time(9, 5), time(10, 0, 30), time(13)]


def test_lengths_of_time(read):
    assert read(["25:30:00", "1:10:05"]).dt.total_seconds().tolist() == [91_800, 4_205]


def test_day_or_month_first_is_for_the_user_to_say(read):
    cells = ["01/01/2024", "01/02/2024"]
    with pytest.raises(
        InputError, match=r"'01/02/2024' in row 3.*01 February 2024 or 02 January 2024.*--dates"
    ):
        read(cells)
    assert [read(cells, dates=order).iloc[1].month for order in ("dmy", "mdy")] == [2, 1]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["2024-02-28", "2024-02-29", "2024-02-30"], "'2024-02-30' in row 4, which is not a date"),
        (["2024-02-28", "soon", "2024-02-29"], "'soon' in row 3, which is not a date"),
        (["13/01/2024", "14/01/2024", "01/15/2024"], "'01/15/2024' in row 4"),
        (["2024-03-01 01:00Z", "2024-03-01 02:00"], "without the time zone"),
        (["2024-03-01", "12:30", "2024-03-02"], "'12:30' in row 3"),
        (["2024-03-01T00:00:00.123456789", "9999-12-31"], "'9999-12-31' in row 3"),
        (["24/03/01", "24/03/02"], "--dates dmy or --dates ymd"),
    ],
)
def test_refusals(read, cells, message):
    with pytest.raises(InputError, match=message):
        read(cells)


@pytest.mark.parametrize(
    "cells", [["2010-11", "2011-12"], ["1.2.10", "1.3.11"], ["45-67-8901", "55-66-7788"], ["25:30", "26:10"]]
)
def test_codes_stay_labels(read, cells):
    assert read(cells).tolist() == cells


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "parquet"])
def test_written_dates_read_back(tmp_path, suffix):
    days = [date(2024, 3, day) for day in (1, 2, 3, 4)]
    frame = pd.DataFrame({"moment": MOMENTS, "day": days, "time": [time(hour) for hour in (9, 10, 11, 23)]})
    write_rows(frame, path := tmp_path / f"rows.{suffix}")
    expected = frame.assign(day=pd.to_datetime(days))
    assert read_table(path, exclude=["row"]).to_dict("list") == expected.to_dict("list")


def test_dates_of_two_files_are_one_column(save, tmp_path):
    pd.DataFrame({"day": pd.to_datetime(["2024-03-02"]).as_unit("ms")}).to_parquet(tmp_path / "b.parquet")
    table, _ = read_two(save("day\n2024-03-01\n"), tmp_path / "b.parquet")
    assert table["day"].dt.day.tolist() == [1, 2]


def test_dates_in_a_workbook_beside_decimal_commas(tmp_path):
    pd.DataFrame({"when": MOMENTS, "x": "1,5"}).to_excel(tmp_path / "a.xlsx", index=False)
    assert read_table(tmp_path / "a.xlsx").to_dict("list") == {"when": MOMENTS.tolist(), "x": [1.5] * 4}
