import os

import numpy as np
import pandas as pd
import pytest

import clearwood as cw
from clearwood.workflow.fit import folder
from clearwood.workflow.problem import ProblemOptions, make_problem

FIT = "--target y --output m --set n_estimators=10 --set min_samples_leaf=1 --categorical code"
FEATURES = ["price", "day", "moment", "code"]


@pytest.fixture
def table():
    """Make a table whose numbers and dates are all text, and some of them missing."""
    random = np.random.default_rng(0)
    price = random.normal(size=400)
    days = pd.Series(pd.Timestamp("2020-01-01") + pd.to_timedelta(random.permutation(400), "D"))
    return pd.DataFrame(
        {
            "line": np.arange(400).astype(str),
            "price": np.where(np.arange(400) % 50 == 0, "unknown", price.astype(str)),
            "day": days.dt.strftime("%Y-%m-%d").mask(days.index >= 390),
            "moment": days[::-1].dt.strftime("%Y-%m-%dT10:30+02:00").to_numpy(),
            "code": random.integers(1, 4, 400).astype(str),
            "y": np.where(price + (days.dt.month > 6) > 0.5, "yes", "no"),
        }
    )


def assert_model_parses_the_text(run, table):
    model = cw.load("m")
    assert model.feature_names_in_.tolist() == FEATURES
    assert model.is_categorical_.tolist() == [False, False, False, True]
    expected = cw.RandomForestClassifier(10, random_state=0, categorical_features="from_dtype")
    expected.fit(table[FEATURES].astype({"code": "category"}), table["y"])
    assert cw.to_sql(model) == cw.to_sql(expected)
    table.to_parquet("new.parquet")
    table.to_csv("new.csv", index=False)
    for file in ("new.parquet", "new.csv"):
        outcome = run("predict m", file)
        assert outcome.rows["prediction"].tolist() == expected.predict(table[FEATURES]).tolist()
        assert "is the model's training table" in outcome.err


def test_fit_parses_numbers_and_dates_that_parquet_stores_as_text(run, table):
    table.to_parquet("data.parquet")
    assert 'Column "line" left out: a row number' in run("fit data.parquet", FIT).out
    assert_model_parses_the_text(run, table)
    assert 'latest rows by "day"' in run("fit data.parquet --time day", FIT).out


def test_a_folder_is_parsed_as_one_file_is(run, table, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(folder, "SAMPLE_ROWS", 200)
    os.mkdir("parts")
    for start, stop in [(0, 150), (150, 390), (390, 400)]:
        table[start:stop].to_parquet(f"parts/{start:03}.parquet", index=False)
    outcome = run("fit parts", FIT)
    assert 'Column "line" left out: a row number' in outcome.out, outcome.err
    assert_model_parses_the_text(run, table)


def test_a_parquet_file_gives_the_report_of_its_frame(table, tmp_path):
    table.to_parquet(tmp_path / "data.parquet")
    of_file, of_frame = (
        cw.build_report(source, "y", time="day", categorical=["code"]).to_dict()
        for source in (tmp_path / "data.parquet", table)
    )
    assert of_file["sentences"] == of_frame["sentences"]
    assert of_file["reading"]["columns"] == of_frame["reading"]["columns"]
    kinds = [column["kind"] for column in of_file["reading"]["columns"]]
    assert kinds[:5] == ["number", "number", "date", "date", "category"]


def test_dates_with_and_without_a_time_zone_stay_text(run, table):
    table.loc[0, "moment"] = "2020-01-01"
    table.to_parquet("data.parquet")
    assert 'Column "moment" left out: an identifier' in run("fit data.parquet", FIT).out


def test_long_codes_of_digits_stay_identifiers_and_entities(table):
    codes = np.random.default_rng(0).integers(10**9, 10**10, 400).astype(str)
    problem = make_problem(
        table.assign(acct=codes, card=codes[:40].repeat(10)), ProblemOptions("y")
    )
    assert problem.left_out["acct"] == "an identifier"
    assert "card" in problem.entities


@pytest.mark.parametrize("labels", [["1", "2", "none", "unknown"], ["2020-01-01", "2021-01-01"]])
@pytest.mark.parametrize("task", [None, "classification"])
def test_parsing_a_target_drops_no_class(table, labels, task):
    problem = make_problem(table.assign(y=np.resize(labels, 400)), ProblemOptions("y", task))
    assert problem.classes.tolist() == labels
    assert len(problem.y) == 400


@pytest.mark.parametrize(
    ("labels", "found"), [(["+1", "-1"], 1), (["1.0", "0.0"], 1), (["1.10", "2"], "1.1")]
)
def test_the_positive_class_may_be_spelt_as_in_the_table(table, labels, found):
    options = ProblemOptions("y", positive=labels[0])
    assert make_problem(table.assign(y=np.resize(labels, 400)), options).positive == found


def test_the_sql_of_a_reports_tree_runs_on_its_table_of_text(table):
    duckdb = pytest.importorskip("duckdb")
    tree = cw.build_report(table, "y").tree
    connection = duckdb.connect()
    connection.from_df(table.astype(object)).create("data")
    found = connection.sql(cw.to_sql(tree, "data", dialect="duckdb")).df()["prediction"]
    assert found.tolist() == tree.predict(table[tree.feature_names_in_]).tolist()


@pytest.mark.parametrize("source", ["data.parquet", "parts"])
@pytest.mark.parametrize("decimals", [0, 3], ids=["classes", "numbers"])
def test_a_target_stored_as_text_gives_the_model_of_its_numbers(run, source, decimals):
    pytest.importorskip("distributed")
    x = np.random.default_rng(0).normal(size=(200, 2))
    y = pd.Series(x.sum(axis=1).round(decimals) + 0.0).mask(np.arange(200) % 40 == 0)
    table = pd.DataFrame(x, columns=["a", "b"])
    os.mkdir("parts")
    predictions = []
    for target in (y, y.map(repr).where(y.notna(), "N/A")):
        for file in ("data.parquet", "parts/0.parquet"):
            table.assign(y=target).to_parquet(file)
        outcome = run("fit", source, "--target y --output m --set n_estimators=5")
        assert outcome.status == 0, outcome.err
        predictions.append(cw.load("m").predict(table).tolist())
    assert predictions[0] == predictions[1]
