import datetime as dt
import sqlite3
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import psycopg
import pytest

from clearwood import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    RandomForestClassifier,
    load,
    to_sql,
)
from clearwood.cli import main
from clearwood.export.sql.dialects import DIALECTS


def only(*dialects):
    return pytest.mark.parametrize("database", dialects, indirect=True)


def tree_on(**columns):
    X = pd.DataFrame(columns)
    return DecisionTreeRegressor().fit(X, np.arange(len(X)))


def result_names(database, query):
    return [column[0] for column in database.execute(query).description]


def test_every_constant_is_read_as_the_very_float(database):
    random = np.random.default_rng(0)
    bits = random.integers(2**64, size=600, dtype=np.uint64).view(np.float64)
    decimals = [round(random.normal() * 1000, int(k)) for k in random.integers(-2, 16, 1200)]
    # SQLite 3.40 misses the first of these by a bit.
    edges = [0.002877, 5e-324, 2.0**53, 1e22, 1e23, -1.7976931348623157e308, 0.0, 1e-5, 1e16]
    numbers = [*bits[np.isfinite(bits)].tolist(), *map(float, decimals), *edges]
    write = DIALECTS[database.dialect]().number
    rows = ", ".join(f"({write(number)})" for number in numbers)
    assert [row[0] for row in database.execute(f"VALUES {rows}").fetchall()] == numbers


def test_single_precision_decimal_and_integer_columns_are_widened_exactly(database, assert_agrees):
    steps = np.arange(1, 200)
    tree = DecisionTreeRegressor().fit(pd.DataFrame({"x": (steps + 0.5) / 7 * 0.7}), steps)
    columns = {
        "FLOAT4": (steps / 10).astype(np.float32),
        "DECIMAL(38, 20)": [Decimal(int(step)) / 10 for step in steps],
        "SMALLINT": steps,
    }
    for kind, values in columns.items():
        X = pd.DataFrame({"x": values})
        database.load(X, types={"x": kind})
        assert_agrees(database.run(tree), tree, X)


@only("duckdb", "postgresql")
def test_nan_is_missing(database):
    tree = DecisionTreeRegressor().fit([[1], [2], [np.nan]], [0, 5, 0])
    database.execute("CREATE TABLE data AS SELECT 'NaN'::FLOAT8 AS feature_0, 0 AS \"row\"")
    assert database.run(tree)[0].tolist() == [0]


@only("sqlite")
def test_sqlite_reads_imported_text_as_numbers_or_as_missing(database):
    tree = DecisionTreeRegressor().fit([[1], [20], [np.nan]], [0, 1, 2])
    database.load(pd.DataFrame({"feature_0": ["3", "100", "1e2", "", "NA"]}))
    assert database.run(tree)[0].tolist() == [0, 1, 1, 2, 2]


def test_a_date_column_is_read_as_midnight(database, assert_agrees):
    X = pd.DataFrame({"day": [dt.date(1969, 12, 29) + dt.timedelta(k) for k in range(7)]})
    tree = DecisionTreeRegressor().fit(X[::2], range(4))
    assert_agrees(database.predict(tree, X), tree, X)


@only("duckdb")
def test_duckdb_reads_a_frames_enums_and_nanoseconds(database):
    X = pd.DataFrame({"at": pd.to_datetime(range(-3, 3), unit="ns"), "size": list("SSMMLL")})
    X["size"] = pd.Categorical(X["size"], list("SML"), ordered=True)
    database.connection.register("data", X.assign(row=range(6)))
    for name in X:
        tree = tree_on(**{name: X[name]})
        assert database.run(tree)[0].tolist() == tree.predict(X[[name]]).tolist()


@only("duckdb", "postgresql")
@pytest.mark.parametrize("labels", [("Yes", "No"), ("True", "False"), ("t", "f")])
def test_labels_imported_as_booleans_keep_their_meaning(database, labels):
    tree = tree_on(partner=[*labels, "true enough", None])
    database.load(pd.DataFrame({"partner": [True, False, None]}))
    assert database.run(tree)[0].tolist() == [0, 1, 3]


def test_labels_that_are_text_are_not_taken_for_booleans(database, assert_agrees):
    tree = tree_on(partner=["Yes", "No", *["maybe"] * 5])
    X = pd.DataFrame({"partner": ["true", "false", "Yes", "No"]})
    assert_agrees(database.predict(tree, X), tree, X)


@pytest.mark.parametrize("exact", [[], ["--exact-labels"]])
def test_a_files_model_reads_that_files_cells_as_predict_does(database, tmp_path, exact):
    towns = ["Évry", " Évry", "York", "york ", "NA", "?", "it's", "none given"]
    effects = np.array([0, 0, 10, 20, 40, 40, 80, 40])
    town, size = np.random.default_rng(0).integers([8, 4], size=(300, 2)).T
    X = pd.DataFrame({"town": np.take(towns, town), "size": np.take([1, 2, 3, -999.0], size)})
    table, model, answers = (str(tmp_path / name) for name in ("t.csv", "model", "out.parquet"))
    X.assign(y=effects[town] + size * 1.5).to_csv(table, index=False)
    fit = ["fit", table, "--target=y", f"--output={model}", "--set=n_estimators=3"]
    reading = ["--missing=-999", "--missing=-999.0", "--missing=none given", *exact]
    for command in [*fit, *reading], ["predict", model, table, f"--output={answers}"]:
        with pytest.raises(SystemExit, match="0"):
            main(command)
    expected = pd.read_parquet(answers)["prediction"].tolist()
    assert database.predict(load(model), X)[0].tolist() == expected
    database.load(X.assign(size=X["size"].astype(str).replace("-999.0", "NA")))
    assert database.run(load(model))[0].tolist() == expected


@only("duckdb", "sqlite")
def test_a_columns_collation_does_not_merge_labels(database, assert_agrees):
    X = pd.DataFrame({"town": [*"aAbBcCdDeEfF"]})
    tree = DecisionTreeRegressor().fit(X, [0, 1] * 6)
    database.load(X, types={"town": "TEXT COLLATE NOCASE"})
    assert_agrees(database.run(tree), tree, X)


@only("postgresql")
def test_backslashes_stay_text_under_postgresqls_old_setting(database, assert_agrees):
    X = pd.DataFrame({"town": ["a\\", "\\' OR TRUE --", "\\n"]})
    tree = DecisionTreeClassifier().fit(X, X["town"])
    database.execute("SET standard_conforming_strings = off")
    assert_agrees(database.predict(tree, X), tree, X)


@only("duckdb", "sqlite")
def test_a_label_may_hold_a_nul(database, assert_agrees):
    X = pd.DataFrame({"town": pd.Categorical.from_codes([0, 1], ["a\0b", "b"])})
    tree = DecisionTreeClassifier().fit(X, np.array(["x\0y", "y"], object))
    assert_agrees(database.predict(tree, X), tree, X)


def test_a_missing_column_is_an_error_and_not_a_string(database):
    database.load(pd.DataFrame({"other": ["a"]}))
    with pytest.raises((duckdb.Error, sqlite3.Error, psycopg.Error), match="town"):
        database.run(tree_on(town=["a", "b"]))


def test_only_the_columns_that_are_split_on_are_needed(database):
    database.load(pd.DataFrame({"x": [2.0]}))
    assert database.run(tree_on(x=[1, 2], constant=[0, 0]))[0].tolist() == [1]


@pytest.mark.parametrize(
    ("table", "written"),
    [
        ("step_1", "step_1"),
        ("source", "source"),
        ('it\'s "x"; --', '"it\'s ""x""; --"'),
        ('"a.b"', '"a.b"'),
        ('my schema."a.""b"', '"my schema"."a.""b"'),
    ],
)
def test_a_table_may_have_any_name_and_a_schema(database, table, written):
    is_sqlite = database.dialect == "sqlite"
    database.execute(
        "ATTACH ':memory:' AS \"my schema\"" if is_sqlite else 'CREATE SCHEMA "my schema"'
    )
    database.load(pd.DataFrame({"x": [2.0]}), written)
    assert database.run(tree_on(x=[1, 2]), table)[0].tolist() == [1]


def test_the_deepest_query_can_stand_in_a_view_and_a_subquery(database):
    X = pd.DataFrame({"x": np.arange(2.0**10) / 3})
    tree = DecisionTreeRegressor().fit(X, X["x"])
    database.load(X[-1:])
    query = to_sql(tree, dialect=database.dialect)
    database.execute(f"CREATE VIEW scores AS SELECT * FROM ({query}) AS scored")
    assert database.execute("SELECT prediction FROM scores").fetchall() == [(341.0,)]


@pytest.mark.parametrize(
    ("labels", "tags"),
    [(["no", "it's"], ["it's", "no"]), ([5, 7], [5, 7]), (["a\nb", "c"], [0, 1])],
)
def test_probabilities_are_named_by_class_where_that_is_possible(database, labels, tags):
    database.load(pd.DataFrame({"feature_0": [0.0], "id": [1]}))
    query = to_sql(
        RandomForestClassifier(2).fit([[0], [1]], labels), "data", database.dialect, keep="id"
    )
    assert result_names(database, query) == [
        "id",
        "prediction",
        *(f"probability_{t}" for t in tags),
    ]


def test_several_outputs_are_numbered(database):
    database.load(np.zeros((1, 1)))
    tree = DecisionTreeClassifier().fit([[0], [1]], [["a", "c"], ["b", "c"]])
    assert result_names(database, to_sql(tree, dialect=database.dialect)) == [
        *("prediction_0", "prediction_1"),
        *("probability_0_a", "probability_0_b", "probability_1_c"),
    ]


@only("postgresql")
def test_postgresql_tells_names_apart_by_case(database, assert_agrees):
    X = pd.DataFrame({"age": [1.0, 1.0, 2.0], "Age": [1.0, 2.0, 1.0]})
    assert_agrees(database.predict(tree_on(**X), X), tree_on(**X), X)


@pytest.mark.parametrize(
    ("columns", "options", "reason"),
    [
        ({"age": [1, 2], "Age": [0, 0]}, {}, '"age" and "Age" apart: DuckDB ignores the case'),
        ({"age": [1, 2], "Age": [0, 0]}, {"dialect": "sqlite"}, "SQLite ignores the case"),
        ({"é" * 32: [1, 2], "é" * 31 + "è": [0, 0]}, {"dialect": "postgres"}, "first 63 bytes"),
        ({"a": ["x\0", "y"]}, {"dialect": "postgresql"}, "cannot hold a NUL"),
        ({"a": pd.Categorical([2**63, 2**63 + 1])}, {"dialect": "sqlite"}, "64 bits"),
        ({"a\0": [1, 2]}, {}, "no NUL"),
        ({"": [1, 2]}, {}, "never empty"),
        ({"a": [1, 2]}, {"table": "sales."}, "never empty"),
        ({"a": ["x", 2]}, {}, "of type int and str"),
        ({"a": [1, 2]}, {"keep": ["Prediction"]}, 'already has a column "prediction"'),
        ({"a": [1, 2]}, {"keep": map(str, range(1664)), "dialect": "postgresql"}, "allows 1,664"),
        ({"a": [1, 2]}, {"dialect": "oracle"}, "Choose one of duckdb, postgresql, sqlite"),
    ],
)
def test_what_a_database_cannot_hold_is_refused(columns, options, reason):
    with pytest.raises(ValueError, match=reason):
        to_sql(tree_on(**columns), **options)


def test_kept_columns_must_be_given_by_name():
    with pytest.raises(TypeError, match="keep must be the names"):
        to_sql(tree_on(a=[1, 2]), keep=[0])


def test_a_query_over_the_size_limit_is_refused(monkeypatch):
    monkeypatch.setattr(DIALECTS["sqlite"], "max_bytes", 100)
    with pytest.raises(ValueError, match="SQLite reads at most 100"):
        to_sql(tree_on(a=[1, 2]), dialect="sqlite")


@only("sqlite")
def test_sqlite_reads_every_spelling_of_an_offset(database):
    hours = pd.Timestamp("2020-01-01", tz="UTC") + pd.to_timedelta(range(12), "h")
    tree = tree_on(at=[*hours, pd.NaT])
    zones = ["+00", "+0000", "+00:00", "Z", " UTC", "-02", "+0300", ".25-0400", " +01:00", ""]
    cells = [*(f"2020-01-01 05:00:00{zone}" for zone in zones), "\t2020-01-01T01:00+01 ", " ", None]
    database.load(pd.DataFrame({"at": cells}))
    assert database.run(tree)[0].tolist() == [5, 5, 5, 5, 5, 7, 2, 9, 4, 5, 0, 12, 12]


@only("sqlite")
def test_sqlite_reads_the_last_moment_of_9999(database):
    tree = tree_on(at=pd.to_datetime(["2020-01-01", "2021-01-01"]))
    database.load(pd.DataFrame({"at": ["9999-12-31 23:59:59.999999", "9999-12-31T23:59:59.9999Z"]}))
    assert database.run(tree)[0].tolist() == [1, 1]


@only("sqlite")
def test_sqlite_reads_booleans_as_words_and_words_as_booleans(database):
    database.load(pd.DataFrame({"b": ["false", "TRUE", "f", " True", "1", "", None]}))
    assert database.run(tree_on(b=[False, True, None]))[0].tolist() == [0, 1, 0, 1, 1, 2, 2]
    database.load(pd.DataFrame({"b": [0, 1]}))
    assert database.run(tree_on(b=["No", "Yes", *["maybe"] * 5]))[0].tolist() == [0, 1]


@pytest.mark.parametrize(
    ("trained", "cell"),
    [
        ([1.0, 2.0], "1,200"),
        ([False, True], "perhaps"),
        (["1", "2"], "$5"),
        (pd.to_datetime(["2020-01-01", "2020-02-01"]), "now"),
        (["2020-01-01", "2020-02-01"], "2020-13-01"),
    ],
)
def test_text_that_spells_no_value_is_an_error_and_not_missing(database, trained, cell):
    database.load(pd.DataFrame({"x": [cell]}))
    with pytest.raises((sqlite3.Error, duckdb.Error, psycopg.Error)):
        database.run(tree_on(x=trained))


@pytest.mark.parametrize(
    "cells",
    [
        ["1.5", " ", "?", "\t20\N{NO-BREAK SPACE}", "-3e2", None],
        ["2020-01-01", "", "2020-01-01T06:30:00", " 2021-05-05 ", "NaT"],
        ["2020-01-01 05:00:00+00", "", "2020-01-01T05:00:00-0200", "2020-01-01 05:30:00Z"],
    ],
    ids=["numbers", "dates", "zones"],
)
def test_a_column_that_was_text_in_training_may_be_text_in_the_database(
    database, assert_agrees, cells
):
    tree, X = tree_on(x=cells), pd.DataFrame({"x": cells})
    assert_agrees(database.predict(tree, X), tree, X)


def test_a_files_labels_may_be_padded_with_any_space(database, tmp_path):
    towns = ["New York", "Ayr", "山\N{IDEOGRAPHIC SPACE}田"]
    table, model = tmp_path / "t.csv", tmp_path / "model"
    X = pd.DataFrame({"town": [*towns, None, *["Bath"] * 5] * 20})
    X.assign(y=[0.5, 1.5, 2.5, 3.5, *[4.5] * 5] * 20).to_csv(table, index=False)
    with pytest.raises(SystemExit, match="0"):
        main(["fit", str(table), "--target=y", "--task=regression", f"--output={model}"])
    pads = ["\t", "\N{NO-BREAK SPACE}", "\r\n", "\N{EM SPACE}"]
    cells = [f"{pad}{town}{pad}" for pad in pads for town in [*towns, "NA"]]
    database.load(pd.DataFrame({"town": [*cells, "new \t\N{NO-BREAK SPACE}york"]}))
    assert database.run(load(model))[0].tolist() == [0.5, 1.5, 2.5, 3.5] * 4 + [0.5]


@only("postgresql")
@pytest.mark.parametrize("trained", [["ab", "c"], ["ab  ", "c   "]])
def test_fixed_width_text_matches_labels_with_or_without_its_padding(database, trained):
    database.load(pd.DataFrame({"code": ["ab", "c"]}), types={"code": "char(4)"})
    assert database.run(tree_on(code=[*trained, *["long"] * 5]))[0].tolist() == [0, 1]


@only("duckdb", "postgresql")
@pytest.mark.parametrize("kind", ["DATE", "TIMESTAMP", "TIMESTAMPTZ"])
def test_infinite_dates_are_the_earliest_and_the_latest(database, kind):
    tree = tree_on(at=pd.to_datetime(["2020-01-01", "2021-01-01", None]))
    database.load(pd.DataFrame({"at": ["-infinity", "infinity", None]}), types={"at": kind})
    assert database.run(tree)[0].tolist() == [0, 1, 2]
