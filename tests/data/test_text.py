"""Text that spells numbers or ISO dates is read as those; codes and categories are not."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import clearwood as cw
from clearwood.data.containers import describe, open_table
from clearwood.data.schema import Kind

CONTAINERS = {
    "objects": lambda cells: pd.DataFrame({"x": pd.Series(cells, dtype=object)}),
    "strings": lambda cells: pd.DataFrame({"x": pd.Series(cells, dtype="string")}),
    "polars": lambda cells: pl.DataFrame({"x": cells}),
    "arrow": lambda cells: pa.table({"x": cells}),
    "rows": lambda cells: [[cell] for cell in cells],
}


def read(X, *arguments):
    schema, features = describe(open_table(X), *arguments)
    return Kind(schema.kinds[0]), features.columns(0, 1)[0]


@pytest.mark.parametrize("container", CONTAINERS.values(), ids=CONTAINERS)
def test_numbers_are_read_and_blanks_are_missing(container):
    cells = ["29.85", " ", "", None, "?", "N/A", "-3", "+.5", "1E3", "\N{NO-BREAK SPACE}0\t", "7."]
    kind, values = read(container(cells))
    assert kind == Kind.NUMBER
    np.testing.assert_array_equal(values, [29.85, *[np.nan] * 5, -3, 0.5, 1000, 0, 7])


@pytest.mark.parametrize("container", CONTAINERS.values(), ids=CONTAINERS)
def test_iso_dates_are_read(container):
    cells = ["1970-01-02", " ", "1970-01-01T00:01", "1970-01-01 00:00:01.2500001", "9999-12-31"]
    kind, values = read(container(cells))
    assert kind == Kind.DATE
    np.testing.assert_array_equal(values, [86_400, np.nan, 60, 1.25, 253_402_214_400])


def test_offsets_are_converted_to_utc_and_must_be_on_all_dates_or_none():
    zones = ["Z", " UTC", "+01", "+0100", "-01:30", " +01:00"]
    cells = [f"1970-01-01 02:00:00{zone}" for zone in zones]
    assert (read(pd.DataFrame({"x": cells}))[1] / 3600).tolist() == [2, 2, 1, 1, 3.5, 1]
    with pytest.raises(ValueError, match=r'column "x".*only some of its dates have a time zone'):
        read(pd.DataFrame({"x": [*cells, "1970-01-01"]}))


@pytest.mark.parametrize(
    "cells",
    [
        ["007", "12"],
        ["12345678901234567", "12345678901234568"],
        [*map(str, range(20)), "3+"],
        ["3.1", "3.9", "3.10", ""],
        ["1_000", "2"],
        ["2020-02-30", "2020-01-01"],
        ["2020-01-01", "5"],
        ["?", "-"],
        pd.Categorical(["1", "2"]),
    ],
    ids=str,
)
def test_codes_and_categories_stay_labels(cells):
    assert read(pd.DataFrame({"x": cells}))[0] == Kind.CATEGORY


@pytest.mark.parametrize(
    "cells",
    [["3.1", " 3.1 ", "3.9"], ["3.1", "3.10", *map(str, range(31))]],
    ids=["padding", "many"],
)
def test_padding_or_two_spellings_among_many_labels_are_one_number(cells):
    kind, values = read(pd.DataFrame({"x": cells}))
    assert (kind, values[0], values[1]) == (Kind.NUMBER, 3.1, 3.1)


def test_a_whole_number_with_and_without_a_point_is_one_number():
    kind, values = read(pd.DataFrame({"x": ["0", "0.0", "-0", "1.5"]}))
    assert (kind, list(values)) == (Kind.NUMBER, [0, 0, 0, 1.5])


@pytest.mark.parametrize("categorical", ["from_dtype", None])
def test_booleans_with_blanks_are_booleans_with_missing_values(categorical):
    X = pd.DataFrame({"x": [False, True, "", np.True_, " "]})
    schema, features = describe(open_table(X), categorical)
    assert (schema.kinds[0], schema.from_text) == (Kind.BOOLEAN, set())
    np.testing.assert_array_equal(features.columns(0, 1)[0], [0, 1, np.nan, 1, np.nan])
    y = [0, 1, 2, 1, 2]
    assert cw.DecisionTreeClassifier().fit(X, y).predict(X).tolist() == y


def test_categorical_features_keeps_text_as_labels_and_reads_the_other_columns():
    X = pd.DataFrame({"a": ["1", "2"], "b": ["007", " "], "c": ["2020-01-01", ""]})
    kinds = describe(open_table(X), ["a"])[0].kinds
    assert kinds.tolist() == [Kind.CATEGORY, Kind.NUMBER, Kind.DATE]


def test_text_gives_the_model_of_the_values_and_either_predicts():
    random = np.random.default_rng(0)
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(900, size=400), "D")
    typed = pd.DataFrame({"total": random.random(400).round(4) * 8, "day": days})
    y = typed["total"] + typed["day"].dt.year
    text = typed.astype(str)
    typed.iloc[::50], text.iloc[::50] = np.nan, " "
    forests = [cw.RandomForestRegressor(5, random_state=0).fit(X, y) for X in (typed, text)]
    for forest in forests:
        for rows in (slice(None), slice(1), slice(1, 2)):
            assert (forest.predict(text[rows]) == forests[0].predict(typed[rows])).all()
        with pytest.raises(ValueError, match=r"\"total\".*now text such as '1,200'"):
            forest.predict(text.assign(total="1,200"))


def test_a_report_reads_a_frames_text_alike():
    total = np.random.default_rng(0).random(200).round(4)
    frame = pd.DataFrame({"total": [" ", *map(str, total[1:])], "y": total > 0.5})
    frame["day"] = np.datetime_as_string(np.datetime64("2020-01-01") + np.arange(200) * 7 % 200)
    report = cw.build_report(frame, "y")
    assert report.forest._model.schema.kinds.tolist() == [Kind.NUMBER, Kind.DATE]
    assert report.to_dict()["scores"]["models"]["forest"]["accuracy"]["value"] > 0.95
