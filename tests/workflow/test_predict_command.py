import copy
import dataclasses
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import clearwood
from clearwood.table import ColumnReading, read_file
from clearwood.workflow.fit.final_model import fit_table
from clearwood.workflow.origin import COLUMN_FIELDS
from clearwood.workflow.predict import file as predicting
from clearwood.workflow.problem import ProblemOptions

PREDICT = "predict m.clearwood new.csv"
COLUMNS = ["months", "plan", "balance"]
QUICK = {"n_estimators": 20, "min_samples_leaf": 1}


@pytest.fixture(scope="module")
def fitted(customers, tmp_path_factory):
    path = tmp_path_factory.mktemp("training") / "data.csv"
    customers().to_csv(path, index=False)
    return fit_table(read_file(path), ProblemOptions("left"), "forest", QUICK, False).estimator


@pytest.fixture
def new(run, customers, fitted, monkeypatch):
    """New customers and a model, in the working folder. Files are read 64 rows at a time."""
    table = customers(300, seed=1).drop(columns="left")
    table.to_csv("new.csv", index=False)
    clearwood.save(fitted, "m.clearwood")
    read_chunks = predicting.read_chunks

    def in_small_chunks(*arguments):
        for chunk in read_chunks(*arguments):
            for first in range(0, len(chunk.written), 64):
                rows = slice(first, first + 64)
                parts = chunk.frame[rows], chunk.written[rows], chunk.first_row + first
                yield type(chunk)(*parts, [] if first else chunk.remarks)

    monkeypatch.setattr(predicting, "read_chunks", in_small_chunks)
    return table


def test_columns_are_matched_by_name_and_rows_are_kept_as_written(run, new, fitted):
    written = pd.DataFrame(
        {
            "zip": "00501",
            "balance": new["balance"].map("{:.3f}".format),
            "plan": new["plan"].str.upper(),
            "months": new["months"],
        }
    )
    written.to_csv("new.csv", index=False)
    outcome = run(PREDICT)
    assert [line.rsplit(",", 3)[0] for line in outcome.out.splitlines()] == (
        Path("new.csv").read_text().splitlines()
    )
    assert outcome.rows["prediction"].tolist() == fitted.predict(new[COLUMNS]).tolist()
    shares = outcome.rows[["probability_no", "probability_yes"]]
    assert shares.to_numpy() == pytest.approx(fitted.predict_proba(new[COLUMNS]), abs=1e-14)
    assert "training" not in outcome.err.replace("Training had no", "")


def test_columns_are_read_as_they_were_in_training(run):
    rows = [f"{day}/01/2020;{day % 7},5;{'ab'[day > 15]}" for day in range(1, 31)]
    Path("data.csv").write_text("\n".join(["day;dose;kind", *rows]))
    run("fit data.csv --target kind --output m.clearwood --model tree")
    Path("new.csv").write_text("day;dose\n01/02/2020;1,234\n02/01/2020;2,000\n")
    outcome = run(PREDICT)
    assert outcome.rows["prediction"].tolist() == ["b", "a"]
    assert 'Out of range: 1 of 2 rows (1 in "day")' in outcome.err


def test_parquet_keeps_its_types(run, new):
    new.to_parquet("new.parquet")
    assert run("predict m.clearwood new.parquet --output out.parquet").out == ""
    pd.testing.assert_frame_equal(pd.read_parquet("out.parquet"), run(PREDICT, "--output -").rows)


@pytest.mark.parametrize("count", [1, 10, 100, 1000])
def test_top_lists_the_likeliest_rows_and_of_equals_the_first(run, new, count):
    everyone = run(PREDICT, "--why").rows
    expected = everyone.sort_values("probability_yes", ascending=False, kind="stable")[:count]
    listed = run(PREDICT, f"--why --top {count}").rows
    assert listed.pop("rank").tolist() == list(range(1, min(count, 300) + 1))
    pd.testing.assert_frame_equal(listed, expected.reset_index(drop=True), check_dtype=False)


def test_a_threshold_moves_the_prediction_and_cuts_a_ranked_list_short(run, new):
    rows = run(PREDICT, "--positive NO --threshold 0.9").rows
    assert (rows["probability_no"] == 0.9).any()
    assert ((rows["prediction"] == "no") == (rows["probability_no"] >= 0.9)).all()
    listed = run(PREDICT, "--positive no --threshold 0.9 --top 300").rows
    assert set(listed["id"]) == set(rows["id"][rows["prediction"] == "no"])


def test_reasons_are_the_largest_contributions_to_the_positive_class(run, new, fitted):
    rows = run(PREDICT, "--reasons 1").rows
    pushes = clearwood.shap_values(fitted, new[COLUMNS]).values[:, :, 1]
    for reason, push in zip(rows["reason_1"], pushes, strict=True):
        column = np.abs(push).argmax()
        assert reason.startswith(f"{COLUMNS[column]} is ")
        assert ("(+" in reason) == (push[column] > 0)
    assert "reason_2" not in rows


def test_rows_out_of_range_are_counted(run, customers, new):
    table = customers().astype({"months": float})
    table.loc[[1, 100, 399], "months"] = 99, np.nan, -1
    table.loc[[1, 2], "plan"] = "gold"
    table.to_csv("new.csv", index=False)
    assert 'Out of range: 4 of 400 rows (3 in "months", 2 in "plan")' in run(PREDICT).err


def test_the_training_table_is_recognised_in_any_order_and_format(run, customers, new):
    table = customers()
    table.sample(frac=1, random_state=0).iloc[:, ::-1].to_parquet("new.parquet")
    err = run("predict m.clearwood new.parquet").err
    assert "new.parquet is the model's training table" in err
    assert "--scores" in err
    pd.concat([table[:300], new[:75]]).to_csv("new.csv", index=False)
    assert "About 80% of the rows of new.csv were training rows" in run(PREDICT).err


def test_an_earlier_prediction_is_kept_under_another_name(run, new):
    new.assign(prediction="old", input_prediction="older").to_csv("new.csv", index=False)
    outcome = run(PREDICT)
    assert outcome.rows.loc[0, ["input_input_prediction", "input_prediction"]].tolist() == [
        "old",
        "older",
    ]
    assert set(outcome.rows["prediction"]) == {"yes", "no"}
    assert outcome.err.count('"prediction" is written as') == 1


def test_no_name_label_or_reason_becomes_a_formula(run):
    X = pd.DataFrame({"=x": [-1.5, -2.5], "note": ["@a", "@a"]})
    clearwood.save(clearwood.DecisionTreeClassifier().fit(X, ["+a", "=b"]), "m.clearwood")
    X[:1].to_csv("new.csv", index=False)
    assert run(PREDICT, "--reasons 1").out.splitlines() == [
        "'=x,note,prediction,probability_+a,probability_=b,reason_1",
        "-1.5,'@a,'+a,1,0,'=x is -1.5 (+50 points)",
    ]


def test_a_model_saved_from_python_reads_every_kind_of_column(run):
    random = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "code": pd.Categorical(random.integers(3, size=60)),
            "region": random.choice(["NA", "EU"], 60),
            "size": pd.Categorical(random.choice(["S", "L"], 60), ["S", "L"], ordered=True),
            "flag": random.random(60) < 0.5,
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(99, size=60), "D"),
            "wait": pd.to_timedelta(random.integers(99, size=60), "h"),
        }
    )
    y = random.normal(size=60)
    tree = clearwood.DecisionTreeRegressor().fit(X, y)
    clearwood.save(tree, "m.clearwood")
    X.to_csv("new.csv", index=False)
    outcome = run(PREDICT)
    assert outcome.rows["prediction"].tolist() == pytest.approx(tree.predict(X))
    assert "is the model's training table" in outcome.err
    assert run(PREDICT, "--top 1").rows["prediction"].tolist() == pytest.approx([y.max()])
    assert "predicts a number" in run(PREDICT, "--threshold 0.5").mistake


def test_a_model_fitted_on_an_array_takes_columns_by_position(run):
    tree = clearwood.DecisionTreeClassifier().fit([[0, 5], [1, 5]], [3, 4])
    clearwood.save(tree, "m.clearwood")
    Path("new.csv").write_text("a,b\n1,0\n0,1\n")
    assert run(PREDICT).rows["prediction"].tolist() == [4, 3]
    assert 'as in --positive "4"' in run(PREDICT, "--top 1").mistake
    Path("new.csv").write_text("id,feature_1,feature_0\n7,1,0\n8,0,1\n")
    assert run(PREDICT).rows["prediction"].tolist() == [3, 4]
    Path("new.csv").write_text("a,b,c\n1,0,1\n")
    assert "2 columns without names" in run(PREDICT).mistake


def test_a_model_fitted_on_an_array_reads_a_pipe_only_once(run):
    tree = clearwood.DecisionTreeClassifier().fit([[0, 5], [1, 5]], [3, 4])
    clearwood.save(tree, "m.clearwood")
    reader, writer = os.pipe()
    os.write(writer, b"feature_1,feature_0\n1,0\n0,1\n")
    os.close(writer)
    outcome = run(f"predict m.clearwood /dev/fd/{reader}")
    os.close(reader)
    assert outcome.rows["prediction"].tolist() == [3, 4]


def test_several_outputs_are_numbered(run):
    X = pd.DataFrame({"x": [0, 1], "z": [2, 2]})
    tree = clearwood.DecisionTreeRegressor().fit(X, [[1, 10], [2, 20]])
    clearwood.save(tree, "m.clearwood")
    X.to_csv("new.csv", index=False)
    assert run(PREDICT).out == "x,z,prediction_0,prediction_1\n0,2,1,10\n1,2,2,20\n"
    assert "predicts 2 columns" in run(PREDICT, "--why").mistake


def test_a_list_that_no_row_qualifies_for_is_a_header(run, new):
    new[new["months"] > 40].to_csv("new.csv", index=False)
    rows = run(PREDICT, "--why --top 3 --threshold 1").rows
    assert len(rows) == 0
    assert {"id", "rank", "prediction", "probability_yes", "reason_3"} <= set(rows)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--output new.csv", "would overwrite new.csv"),
        ("--output soft.csv", "would overwrite new.csv"),
        ("--output hard.csv", "would overwrite m.clearwood"),
        ("--output .", "is a folder"),
        ("--output out.xlsx", "End its name with .csv"),
        ("--positive maybe", '"no", "yes"'),
        ("--threshold 30", "from 0 to 1"),
        ("--threshold nan", "from 0 to 1"),
        ("--decimal x", "decimal mark"),
    ],
)
def test_a_mistake_is_one_message_and_changes_no_file(run, new, arguments, message):
    os.symlink("new.csv", "soft.csv")
    os.link("m.clearwood", "hard.csv")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert message in run(PREDICT, arguments).mistake
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize(("cell", "message"), [("inf", "data row 251"), ("lots", '"lots"')])
def test_a_bad_cell_far_down_leaves_the_old_output(run, new, cell, message):
    new.assign(balance=new["balance"].astype(str).mask(new.index == 250, cell)).to_csv("new.csv")
    Path("out.csv").write_text("old")
    assert message in run(PREDICT, "--output out.csv").mistake
    assert Path("out.csv").read_text() == "old"
    assert len(os.listdir()) == 3


def test_a_missing_column_and_swapped_arguments_are_named(run, new):
    new.rename(columns={"months": "month"}).to_csv("new.csv", index=False)
    assert '"month" is "months"' in run(PREDICT).mistake
    assert "not a clearwood model" in run("predict new.csv m.clearwood").mistake
    assert "absent.csv" in run("predict m.clearwood absent.csv").mistake


def test_the_origin_keeps_all_of_a_columns_reading():
    fields = {field.name for field in dataclasses.fields(ColumnReading)}
    assert fields - {"remarks"} == set(COLUMN_FIELDS)


@pytest.mark.parametrize("wrong", [None, "x", -1, [[]], {"a": 1}])
def test_a_damaged_origin_is_refused_or_harmless(run, new, fitted, wrong):
    new[:5].to_csv("new.csv", index=False)
    parts = [lambda o: o, lambda o: o["rows"], lambda o: o["columns"][1], lambda o: o["columns"][2]]
    statuses = set()
    for part in parts:
        for key in part(fitted.origin_):
            damaged = copy.copy(fitted)
            damaged.origin_ = copy.deepcopy(fitted.origin_)
            part(damaged.origin_)[key] = wrong
            clearwood.save(damaged, "m.clearwood")
            outcome = run(PREDICT)
            assert outcome.status == 0 or "m.clearwood is damaged" in outcome.mistake
            statuses.add(outcome.status)
    assert 1 in statuses


def test_a_closed_pipe_ends_quietly_and_the_input_is_not_appended_to(run, new):
    command = [sys.executable, "-m", "clearwood", *PREDICT.split()]
    reader, writer = os.pipe()
    os.close(reader)
    complaints = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, text=True).stderr
    os.close(writer)
    assert [line for line in complaints.splitlines() if "compil" not in line] == []
    shutil.copy("new.csv", "before.csv")
    with open("new.csv", "ab") as same:
        assert b"itself" in subprocess.run(command, stdout=same, stderr=subprocess.PIPE).stderr
    assert Path("new.csv").read_bytes() == Path("before.csv").read_bytes()
