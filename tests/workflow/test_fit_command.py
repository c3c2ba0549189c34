import os
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import roc_auc_score

import clearwood
from clearwood.report.phrases import score_text
from clearwood.runtime import threads
from clearwood.workflow import holdout as validation
from clearwood.workflow.problem import ProblemOptions, make_problem
from clearwood.workflow.recipes import choose_forest, choose_tree

FIT = "fit data.csv --target left --output m.clearwood"
QUICK = "--set n_estimators=30 --set min_samples_leaf=1"


def first_score(outcome):
    line = next(line for line in outcome.out.splitlines() if line.startswith("  "))
    text = line.split("  (")[0].split()[-1]
    return float(text.rstrip("%")) / (100 if text.endswith("%") else 1)


def same_trees(one, other):
    return one._model.trees.joined.nodes.tobytes() == other._model.trees.joined.nodes.tobytes()


@pytest.mark.parametrize(("kind", "recipe"), [("forest", choose_forest), ("tree", choose_tree)])
def test_fit_saves_the_reports_model_and_prints_the_reports_score(run, customers, kind, recipe):
    customers().to_csv("data.csv", index=False)
    outcome = run(FIT, f"--model {kind} --seed 3 --ignore balance")
    options = ProblemOptions("left", ignore=["balance"], seed=3)
    expected, saved = (
        recipe(make_problem(clearwood.read_table("data.csv"), options)),
        clearwood.load("m.clearwood"),
    )
    assert saved.get_params() == expected.get_params()
    assert same_trees(saved, expected)
    assert list(saved.feature_names_in_) == ["months", "plan"]
    assert 'Column "id" left out' in outcome.out
    report = clearwood.build_report("data.csv", "left", ignore=["balance"], seed=3).to_dict()
    scores = report["scores"]["models"][kind]
    lines = [line.strip() for line in outcome.out.splitlines() if line.startswith("  ")]
    assert len(lines) > 1
    for metric, printed in (re.split("  +", line)[:2] for line in lines):
        assert printed == score_text(metric, scores[metric]["value"])


def test_set_reads_numbers_words_and_lists(run, customers):
    customers().to_csv("data.csv", index=False)
    settings = "--set max-depth=3 --set max_features=none --set monotonic_cst=[-1,0,0]"
    assert run(FIT, QUICK, settings, "--set class_weight=balanced").status == 0
    forest = clearwood.load("m.clearwood")
    assert (len(forest), forest.max_features, forest.class_weight) == (30, None, "balanced")
    assert forest.monotonic_cst == [-1, 0, 0]
    assert max(tree.get_depth() for tree in forest) == 3


def test_setting_a_trees_depth_lifts_its_limit_on_leaves(run):
    x = np.random.default_rng(0).random(600)
    pd.DataFrame({"x": x, "left": (x * 16).astype(int) * 1.5}).to_csv("data.csv", index=False)
    run(FIT, "--model tree --set max_depth=6 --set cv=3 --set min_samples_leaf=2")
    tree = clearwood.load("m.clearwood")
    assert (tree.get_n_leaves(), tree.cv, tree.min_samples_leaf) == (16, 3, 2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--set n_estimator=5", 'Did you mean "n_estimators"?'),
        ("--set zzz=5", "It has bootstrap, "),
        ("--set max_depth", "NAME=VALUE"),
        ("--set max_depth=deep", "must be an int"),
        ("--set max_depth=2 --set max_depth=3", "twice"),
        ("--set random_state=1", "Use --seed"),
        ("--set criterion=poisson", "'gini'"),
        ("--model tree --set cv=[1]", "number of folds"),
        ("--reasons 2", "Add --scores"),
        ("--scores s.xlsx", "End its name with .csv"),
        ("--scores nowhere/s.csv", "There is no folder"),
        ("--scores M.clearwood", "both name"),
        ("--scores ./data.csv", "would overwrite data.csv"),
        ("--scores soft.csv", "would overwrite data.csv"),
        ("--output hard.csv", "would overwrite data.csv"),
        ("--scheduler tcp://127.0.0.1:1", "needs a folder"),
    ],
)
def test_a_mistake_is_one_message_and_writes_nothing(run, customers, arguments, message):
    customers(40).to_csv("data.csv", index=False)
    before = Path("data.csv").read_bytes()
    os.symlink("data.csv", "soft.csv")
    os.link("data.csv", "hard.csv")
    assert message in run(FIT, arguments).mistake
    assert {path.read_bytes() for path in Path().iterdir()} == {before}


def test_scores_of_a_pipe_are_refused_before_it_is_read(run):
    os.mkfifo("data.csv")
    assert "is a pipe" in run(FIT, "--scores s.csv").mistake


def test_scores_are_out_of_bag_and_keep_every_row_in_its_place(run, customers):
    table = customers()
    table.loc[[0, 7], "left"] = None
    table.to_csv("data.csv", index=False)
    outcome = run(FIT, QUICK, "--scores s.csv --reasons 2")
    scores = pd.read_csv("s.csv")
    added = ["prediction", "probability_no", "probability_yes", "reason_1", "reason_2"]
    pd.testing.assert_frame_equal(scores.drop(columns=added), pd.read_csv("data.csv"))
    assert scores.loc[[0, 7], added].isna().all(axis=None)
    assert "398 out of bag; 2 blank" in outcome.err

    forest, known = clearwood.load("m.clearwood"), table.dropna()
    X = known[forest.feature_names_in_]
    left_out = np.array([~np.isin(range(398), drawn) for drawn in forest.estimators_samples_])
    shares = np.array([tree.predict_proba(X)[:, 1] for tree in forest])
    expected = (shares * left_out).sum(axis=0) / left_out.sum(axis=0)
    assert scores["probability_yes"].dropna().to_numpy() == pytest.approx(expected)

    pushes = np.array([clearwood.shap_values(tree, X[:1]).values[0, :, 1] for tree in forest])
    push = pushes[left_out[:, 0]].mean(axis=0)
    name, amount = X.columns[np.abs(push).argmax()], 100 * push[np.abs(push).argmax()]
    fact, points = scores["reason_1"][1].removesuffix(" points)").split(" (")
    assert fact == f"{name} is {X[name].iloc[0]}"
    assert float(points) == pytest.approx(amount, rel=0.05)


def noise(n_units, copies, blur):
    """Units with a random class, each seen several times."""
    random, unit = np.random.default_rng(0), np.repeat(np.arange(n_units), copies)
    values = random.normal(size=(n_units, 3))[unit] + blur * random.normal(size=(len(unit), 3))
    table = pd.DataFrame(values, columns=["a", "b", "c"])
    return table.assign(left=random.integers(2, size=n_units)[unit]), unit


def test_duplicates_do_not_leak_into_each_others_scores(run):
    table = noise(200, 2, 0)[0]
    table.to_csv("data.csv", index=False)
    assert "400 cross-validated" in run(FIT, QUICK, "--scores s.csv").err
    assert roc_auc_score(table["left"], pd.read_csv("s.csv")["probability_1"]) < 0.65
    leaky = clone(clearwood.load("m.clearwood")).set_params(oob_score=True)
    assert leaky.fit(table[["a", "b", "c"]], table["left"]).oob_score_ > 0.9


def test_groups_govern_the_printed_score_and_each_rows_score(run):
    table, unit = noise(100, 4, 0.001)
    table.assign(patient=unit).to_csv("data.csv", index=False)
    assert first_score(run(FIT, QUICK, "--ignore patient")) > 0.9
    outcome = run(FIT, QUICK, "--group patient --scores s.csv")
    assert first_score(outcome) < 0.7
    assert roc_auc_score(table["left"], pd.read_csv("s.csv")["probability_1"]) < 0.7


def test_in_time_no_row_is_scored_from_its_future(run):
    random = np.random.default_rng(0)
    day = random.permutation(200)
    table = pd.DataFrame({"day": day, "clock": day + random.random(200), "left": day * 1.0})
    table.to_csv("data.csv", index=False)
    assert first_score(run(FIT, QUICK, "--time day --scores s.parquet")) < 0
    predictions = pd.read_parquet("s.parquet")["prediction"]
    assert predictions.isna().tolist() == (day < 20).tolist()
    assert (predictions[day >= 20] < day[day >= 20] // 20 * 20).all()


@pytest.mark.parametrize(
    "how", ["--model tree", "--set n_estimators=2", f"{QUICK} --set bootstrap=false"]
)
def test_rows_that_are_never_out_of_bag_are_cross_validated(run, customers, how):
    table = customers(120)
    table.to_csv("data.csv", index=False)
    assert "cross-validated" in run(FIT, how, "--scores s.csv").err
    scores = pd.read_csv("s.csv")
    assert (scores["probability_no"] + scores["probability_yes"]).tolist() == pytest.approx(
        [1] * 120
    )
    assert 0.5 < roc_auc_score(table["left"], scores["probability_yes"]) < 0.9


def test_a_class_that_a_fold_never_saw_has_no_probability_there(run, customers):
    table = customers(80)
    table.loc[5, "left"] = "moved"
    table.to_csv("data.csv", index=False)
    run(FIT, QUICK, "--set bootstrap=false --scores s.csv")
    assert pd.read_csv("s.csv")["probability_moved"][5] == 0


def test_the_origin_holds_the_target_and_no_identifier(run, customers):
    customers(80).to_csv("data.csv", index=False)
    run("fit data.csv --target months --above 30 --output m.clearwood", QUICK)
    origin = clearwood.load("m.clearwood").origin_
    assert (origin["target"], origin["positive"], origin["above"]) == ("months", "above 30", 30)
    assert [column["name"] for column in origin["columns"]] == ["plan", "balance", "left"]
    assert b"C000" not in Path("m.clearwood").read_bytes()


def test_a_folder_is_fitted_on_a_cluster_and_predicts_like_any_model(run, customers):
    distributed = pytest.importorskip("distributed")
    table = customers()
    os.mkdir("parts")
    table[:150].to_parquet("parts/a.parquet")
    table[150:].to_parquet("parts/b.parquet")
    command = "fit parts --target left --output m.clearwood"
    assert "--scores cannot" in run(command, "--scores s.csv").mistake
    assert "--model tree cannot" in run(command, "--model tree").mistake
    assert "--header-line cannot" in run(command, "--header-line 1").mistake
    assert "would overwrite" in run(command, "--output parts/a.parquet").mistake
    local = {
        "processes": False,
        "host": "127.0.0.1",
        "protocol": "tcp",
        "dashboard_address": "127.0.0.1:0",
    }
    with distributed.LocalCluster(n_workers=1, **local) as cluster:
        outcome = run(command, QUICK, f"--scheduler {cluster.scheduler_address}")
    assert "30 trees (min_samples_leaf=1) on 400 rows and 3 columns" in outcome.out, outcome.err
    table.to_csv("data.csv", index=False)
    outcome = run("predict m.clearwood data.csv")
    assert (outcome.rows["prediction"] == table["left"]).mean() > 0.95
    assert "is the model's training table" in outcome.err


@pytest.mark.parametrize("kind", ["forest", "tree"])
def test_n_jobs_limits_every_model_that_is_tried(run, customers, monkeypatch, kind):
    customers().to_csv("data.csv", index=False)
    monkeypatch.delenv("NUMBA_NUM_THREADS", raising=False)
    monkeypatch.setattr(threads, "usable_cores", lambda: 8)
    allowed, predict = [], validation.predictions_of

    def watched(model, problem):
        allowed.append(threads.thread_count(model.n_jobs))
        return predict(model, problem)

    monkeypatch.setattr(validation, "predictions_of", watched)
    assert run(FIT, f"--model {kind} --set n_jobs=1").status == 0
    assert set(allowed) == {1}
    assert threads.thread_count(None) == 8


def test_rules_go_by_fits_positive_class(run, customers):
    customers().to_csv("data.csv", index=False)
    run(FIT, "--model tree --positive no")
    assert "% are no against" in run("rules m.clearwood").out
    assert "% are yes against" in run("rules m.clearwood --positive YES").out


def test_a_tree_that_finds_nothing_predicts_the_majority_class(run):
    random = np.random.default_rng(1)
    noise = pd.DataFrame({"a": random.random(400).round(2), "b": random.random(400).round(2)})
    noise.assign(y=np.where(random.random(400) < 0.2, "yes", "no")).to_csv("a.csv", index=False)
    assert run("fit a.csv --target y --model tree --output m").status == 0
    assert run("rules m").out.startswith("Always: no")


def test_scores_of_a_balanced_forest_are_all_out_of_bag_and_unbiased(run):
    random = np.random.default_rng(0)
    noise = pd.DataFrame(random.random((2000, 3)), columns=list("abc"))
    noise.assign(y=np.where(random.random(2000) < 0.1, "yes", "no")).to_csv("a.csv", index=False)
    done = run("fit a.csv --target y --set class_weight=balanced --output m --scores s.csv")
    assert "Rows scored: 2,000 out of bag." in done.err
    scores = pd.read_csv("s.csv")
    assert abs(roc_auc_score(scores["y"], scores["probability_yes"]) - 0.5) < 0.06
