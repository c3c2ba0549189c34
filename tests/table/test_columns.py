import datetime as dt
import json
from dataclasses import asdict

import pandas as pd
import pyarrow as pa
import pytest

from clearwood import read_table
from clearwood.table import ColumnReading, apply_reading, find_column
from clearwood.table.grid import SAMPLE_ROWS


@pytest.fixture
def column(read):
    """Read cells as one column of a file, and return its values and its reading."""

    def read_cells(cells, **options):
        rows = "".join(f"{number}\t{cell}\n" for number, cell in enumerate(cells))
        table = read("id\tx\n" + rows, **options)
        return table.frame["x"], table.reading.columns[1]

    return read_cells


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234.5", "12"], [1234.5, 12]),
        (["1.234,5", "0,25"], [1234.5, 0.25]),
        (["1,234,567", "1,234"], [1234567, 1234]),
        (["1 234,5", "1\N{NO-BREAK SPACE}000"], [1234.5, 1000]),
        (["1'234.5", "12,34,567"], [1234.5, 1234567]),
        (["$1,200.50", "-$3", "($4.00)"], [1200.5, -3, -4]),
        (["336.60-", "1.5", "88-"], [-336.6, 1.5, -88]),
        (["3,5 €", "4 €"], [3.5, 4]),
        (["12%", "7.5 %"], [12, 7.5]),
        (["36.7 mm", "1,040.5 mm"], [36.7, 1040.5]),
        (["-3,5 °C", "4 °C"], [-3.5, 4]),
        (["\N{MINUS SIGN}2", "+3", " 1e3 "], [-2, 3, 1000]),
        (["\uff11\uff12\uff0e\uff15", "3"], [12.5, 3]),
        (["1.234", "2.345"], [1.234, 2.345]),
        (["9007199254740993", "1"], [9007199254740993, 1]),
        (["1"] * 2 * SAMPLE_ROWS + ["2.7"], [1] * 2 * SAMPLE_ROWS + [2.7]),
    ],
)
def test_numbers_are_read_as_people_write_them(column, cells, expected):
    assert column(cells)[0].tolist() == expected


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["2020-03-04", "2020-03-25 10:30"], ["2020-03-04", "2020-03-25 10:30"]),
        (["2020/3/4", "2020/3/25"], ["2020-03-04", "2020-03-25"]),
        (["04/03/2020", "25/03/2020"], ["2020-03-04", "2020-03-25"]),
        (["3/4/20 1:30 PM", "3/25/20"], ["2020-03-04 13:30", "2020-03-25"]),
        (["04.03.2020", "25.03.2020", "2020-03-04"], ["2020-03-04", "2020-03-25", "2020-03-04"]),
        (["4 March 2020", "Mar 25, 2020", "04-Mar-20"], ["2020-03-04", "2020-03-25", "2020-03-04"]),
        (["2020-03-04T12:00+02:00", "2020-03-04T12:00Z"], ["2020-03-04 10:00", "2020-03-04 12:00"]),
    ],
)
def test_dates_are_read_as_people_write_them(column, cells, expected):
    assert column(cells)[0].tolist() == [pd.Timestamp(date) for date in expected]


def test_an_ambiguous_comma_is_refused_until_the_mark_is_given(column):
    with pytest.raises(ValueError, match=r'"x".*"1,234".*--decimal'):
        column(["12", "1,234"])
    assert column(["12", "1,234"], decimal=",")[0][1] == 1.234
    assert column(["12", "1,234"], decimal=".")[0][1] == 1234


@pytest.mark.parametrize("copies", [1, 4 * SAMPLE_ROWS])
def test_points_that_may_mark_thousands_are_never_read_in_silence(column, small_blocks, copies):
    cells = ["12"] * copies + ["1.787", *map(str, range(980, 990))] + ["12"] * copies
    with pytest.raises(ValueError, match=r'"x".*point of "1.787".*--decimal'):
        column(cells)
    assert column(cells, decimal=",")[0][copies] == 1787
    assert column(cells, decimal=".")[0][copies] == 1.787
    assert "If it marks thousands" in column(["1.787"] * copies)[1].remarks[0]


def test_an_ambiguous_date_is_refused_until_the_order_is_given(column):
    cells = ["03/04/2020", "05/06/2020"]
    with pytest.raises(ValueError, match=r'"x".*"03/04/2020".*--date-order'):
        column(cells)
    assert column(cells, date_order="dmy")[0][0].month == 4
    assert column(cells, date_order="mdy")[0][0].month == 3


def test_clear_columns_settle_the_ambiguous_ones(read):
    frame = read("a;b;c;d\n0,5;1.234;25/12/2020;03/04/2020\n").frame
    assert (frame["b"][0], frame["d"][0].month) == (1234, 4)


@pytest.mark.parametrize("spelling", ["", "NA", "n/a", "?", "-", "NULL", "#N/A", "None", "nan"])
@pytest.mark.parametrize("value", ["1.5", "1,5", "2020-01-31", "TRUE"])
def test_missing_values_do_not_change_a_columns_kind(column, spelling, value):
    values, reading = column([value, spelling, value])
    assert values.isna().tolist() == [False, True, False]
    assert reading.kind == column([value, value])[1].kind != "category"


@pytest.mark.parametrize("code", ["-999", -999])
def test_a_further_spelling_of_missing_can_be_given(column, code):
    assert column(["1", "-999"], missing=[code])[0].isna().tolist() == [False, True]


def test_na_is_a_label_only_among_region_codes(column):
    assert column(["EU", "NA", "AS"])[0].tolist() == ["EU", "NA", "AS"]
    for labels in (["male", "female"], ["YES", "NO"], ["M", "F"]):
        assert column([*labels, "NA"])[0].isna().sum() == 1


def test_none_and_unknown_are_labels_among_labels(column):
    assert column(["Brick", "None", "unknown"])[0].notna().all()


def test_spellings_of_a_label_merge_into_the_commonest_unless_kept(column):
    cells = ["new  york", "New York", "New York", "New York "]
    values, reading = column(cells)
    assert set(values) == {"New York"}
    assert '"new  york" as "New York"' in reading.remarks[0]
    assert column(["Aa", "aa"], exact_labels=True)[0].tolist() == ["Aa", "aa"]


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ([*"123456789", "<0.1"], '"<0.1"'),
        (["$1", "€2"], "mix"),
        (["1" * 25, "2" * 25], "too many digits"),
        (["25/03/2020", "03/25/2020"], "change places"),
        (["2020-02-30", "2020-02-03"], "do not exist"),
    ],
)
def test_cells_that_would_lose_meaning_stay_as_written_with_the_cause(column, cells, cause):
    values, reading = column(cells)
    assert values.tolist() == cells
    assert cause in reading.remarks[0]


def test_many_distinct_words_are_text(column):
    assert column([f"person {n}" for n in range(2 * SAMPLE_ROWS)])[1].kind == "text"


@pytest.mark.parametrize(
    ("trained", "later", "expected"),
    [
        (["0,5", "1,5"], "1,234", 1.234),
        (["25/12/2020"], "03/04/2020", pd.Timestamp("2020-04-03")),
        (["EU", "AS", "NA"], "NA", "NA"),
        (["Oslo", "Bergen"], "OSLO", "Oslo"),
        (["Oslo", "Bergen"], "12", "12"),
    ],
)
def test_a_stored_reading_reads_later_cells_the_same_way(column, trained, later, expected):
    stored = json.dumps(asdict(column(trained)[1]))
    reading = ColumnReading(**json.loads(stored))
    assert apply_reading(reading, pa.chunked_array([[later]])).tolist() == [expected]


@pytest.mark.parametrize("later", ["many", "5%"])
def test_a_stored_reading_refuses_cells_of_another_kind(column, later):
    with pytest.raises(ValueError, match='Column "x" is read'):
        apply_reading(column(["1", "2"])[1], pa.chunked_array([[later]]))


def test_a_column_is_found_regardless_of_outer_spaces():
    frame = pd.DataFrame(columns=["species ", "mass"])
    assert find_column(frame, " species", "penguins.csv") == "species "
    with pytest.raises(ValueError, match=r'"Species" in penguins.csv. Did you mean "species"\?'):
        find_column(frame, "Species", "penguins.csv")
    with pytest.raises(ValueError, match='Its columns are "species", "mass"'):
        find_column(frame, "zzz", "penguins.csv")


def test_mixed_measures_and_codes_that_end_in_a_letter_stay_labels(column):
    _, mixed = column(["5 kg", "300 g"])
    assert 'they mix "g", "kg"' in mixed.remarks[0]
    assert column(["4G", "5G"])[1].labels == ["4G", "5G"]


@pytest.mark.parametrize("spelling", ["%d/%m/%Y", "%d %b %Y", "%Y/%m/%d", "%Y-%m-%d 01:00+01:00"])
def test_the_last_day_of_the_calendar_is_a_date(tmp_path, spelling):
    days = [dt.datetime(9999, 12, 31), dt.datetime(2020, 1, 20)]
    (tmp_path / "t.csv").write_text(
        "".join(["until,x\n", *(f"{day:{spelling}},1\n" for day in days)])
    )
    assert read_table(tmp_path / "t.csv")["until"].tolist() == days
