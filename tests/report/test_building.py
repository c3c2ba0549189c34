import datetime as dt
import html
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import accuracy_score, confusion_matrix, roc_auc_score

from clearwood import build_report, read_table
from clearwood.growing import builder
from clearwood.workflow import recipes
from clearwood.workflow.findings import diagnostics, importance

PENGUINS = Path(__file__).parents[2] / "examples" / "penguins.csv"


def normal_table(n_rows, columns="abc", seed=0):
    random = np.random.default_rng(seed)
    return pd.DataFrame({name: random.normal(size=n_rows) for name in columns}), random


def lead_score(findings, scores=None):
    scores = scores or findings["scores"]["models"]["forest"]
    return scores[findings["scores"]["measures"][0]]["value"]


@pytest.fixture(scope="module")
def churn():
    """A table in which `a` raises the probability of a yes, and `b` lowers it by less."""
    table, random = normal_table(1600)
    table["y"] = np.where(random.logistic(size=1600) < 3 * table.a - table.b - 2, "yes", "no")
    report = build_report(table, "y")
    return table, report, report.to_dict()


def test_the_scores_are_those_of_the_reports_models_on_its_held_out_rows(churn):
    table, report, findings = churn
    held_out = table.iloc[report.held_out_rows]
    X, y = held_out.drop(columns="y"), held_out["y"]
    for name, model in [("tree", report.tree), ("forest", report.forest)]:
        scores = findings["scores"]["models"][name]
        assert scores["accuracy"]["value"] == pytest.approx(accuracy_score(y, model.predict(X)))
        assert scores["AUC"]["value"] == pytest.approx(
            roc_auc_score(y, model.predict_proba(X)[:, 1])
        )
    counts = [line["predicted_as"] for line in findings["mistakes"]["confusion"]]
    assert counts == confusion_matrix(y, report.forest.predict(X)).tolist()


def test_no_model_depends_on_the_held_out_rows(churn):
    table, report, _ = churn
    changed = table.copy()
    changed.loc[report.held_out_rows, ["a", "b"]] *= -3
    again, X = build_report(changed, "y"), table.drop(columns="y")
    assert (again.held_out_rows == report.held_out_rows).all()
    assert (again.forest.predict_proba(X) == report.forest.predict_proba(X)).all()
    assert (again.tree.predict_proba(X) == report.tree.predict_proba(X)).all()


def test_a_rules_rate_is_that_of_the_held_out_rows_that_meet_its_words(churn):
    table, report, findings = churn
    for rule in findings["tree"]["rules"]:
        rows = table.iloc[report.held_out_rows]
        for one in rule["conditions"]:
            for word, bound in re.findall(r"(over|at most) (\S+)", one["holds"]):
                rows = rows[(rows[one["column"]] > float(bound)) == (word == "over")]
        assert rule["held_out"]["rows"] == len(rows)
        assert rule["held_out"]["rate"] == pytest.approx((rows["y"] == "yes").mean())
    assert 2 <= len(findings["tree"]["rules"]) <= 8


def test_the_gains_table_counts_the_positives_that_the_forest_ranks_first(churn):
    table, report, findings = churn
    held_out = table.iloc[report.held_out_rows]
    chances = report.forest.predict_proba(held_out.drop(columns="y"))[:, 1]
    reached = (held_out["y"].to_numpy()[np.argsort(-chances)] == "yes").cumsum()
    lines = findings["gains"]["lines"]
    assert [one["reached"] for one in lines] == [reached[one["rows"] - 1] for one in lines]


def test_the_report_says_what_matters_which_way_and_what_is_lost_without_it(churn):
    _, _, findings = churn
    said = findings["sentences"]
    assert [one["column"] for one in findings["importance"]] == ["a", "b", "c"]
    assert findings["importance"][2]["low"] < 0 < findings["importance"][0]["low"]
    assert [" rises " in said["directions"][0], " falls " in said["directions"][1]] == [True, True]
    assert lead_score(findings, findings["trust"]["without_top_column"]["scores"]) < 0.7
    assert any("Is “a” known when the decision is made?" in one for one in said["cautions"])


def test_the_findings_survive_json_and_the_notebook_shows_the_page_in_a_frame(churn):
    _, report, findings = churn
    assert json.loads(json.dumps(findings, allow_nan=False)) == findings
    framed = re.fullmatch(r'<iframe [^>]*srcdoc="([^"]*)"></iframe>', report._repr_html_())
    assert html.unescape(framed[1]) == report.to_html()


@pytest.mark.parametrize(("n_rows", "kind"), [(20, "classes"), (400, "classes"), (400, "number")])
def test_nothing_is_found_in_noise(n_rows, kind):
    table, _ = normal_table(n_rows, "abcy")
    report = build_report(table, "y", above=0 if kind == "classes" else None)
    assert report.to_dict()["scores"]["beat_guessing"] == []
    assert "Nothing was found" in report.to_html()
    assert ("Only 20 rows could be tested" in report.to_html()) == (n_rows == 20)


def test_the_report_says_when_the_linear_model_wins():
    table, _ = normal_table(400, "abcde")
    said = build_report(table.assign(y=table.sum(axis=1)), "y").to_dict()["sentences"]
    assert said["headline"].startswith("The linear model")
    assert any("linear model wins" in one for one in said["summary"])
    assert any("close to perfect" in one for one in said["cautions"])


def test_duplicates_do_not_inflate_the_score():
    table, _ = normal_table(320, "abcy")
    findings = build_report(pd.concat([table, table]), "y").to_dict()
    assert findings["design"]["copies"] == 320
    assert lead_score(findings) < 0.05


def test_a_rare_class_that_is_nowhere_the_majority_still_gets_a_tree_that_finds_it():
    table, random = normal_table(6000, "ab")
    table["y"] = random.random(6000) < np.where(table.a > 1.3, 0.2, 0.003)
    findings = build_report(table, "y").to_dict()
    assert findings["scores"]["measures"][0] == "average precision"
    assert findings["scores"]["models"]["tree"]["recall"]["value"] > 0.7
    assert findings["dependence"][0]["places"][-1] > 2 > table.a.quantile(0.95)


@pytest.fixture(scope="module")
def clinics():
    """Each clinic has its own level of `y`, which says nothing about any other clinic."""
    table, random = normal_table(600, "a")
    clinic = np.arange(600) % 60
    y = random.normal(size=60)[clinic] + random.normal(size=600) / 5
    return table.assign(clinic=[f"Clinic{k}" for k in clinic], size=random.random(60)[clinic], y=y)


def test_a_repeated_entity_is_also_tested_unseen_as_group_would_and_never_named(clinics):
    report, grouped = build_report(clinics, "y"), build_report(clinics, "y", group="clinic")
    findings = report.to_dict()
    (unseen,) = findings["trust"]["unseen_entities"]
    assert lead_score(findings) > 0.8 > 0.1 > lead_score(findings, unseen["scores"])
    assert unseen["scores"] == grouped.to_dict()["scores"]["models"]["forest"]
    assert any("never seen" in one for one in findings["sentences"]["cautions"])
    assert "clinic" not in grouped.forest.feature_names_in_
    assert not re.search(r"Clinic\d", report.to_html() + json.dumps(findings))


def test_the_page_shows_no_individuals_label_or_extreme_value(tmp_path):
    table, _ = normal_table(400, "a")
    table["job"] = ["clerk", "nurse", "pilot", "baker"] * 99 + [f"Secret{k}" for k in range(4)]
    table["person"] = [f"Secret person {k}" for k in range(399)] + ["SECRET person 1"]
    table.loc[0, "a"] = 987654
    table["y"] = table.job.isin(["clerk", "Secret0", "Secret1"]) * 5 + table.a.clip(-3, 3)
    path = tmp_path / "staff.csv"
    path.write_text("Exported by Secret Agent\n\n" + table.to_csv(index=False))
    report = build_report(path, "y")
    shown = report.to_html() + json.dumps(report.to_dict())
    assert "unnamed label" in shown
    assert not re.search(r"secret|987,?654", shown, re.IGNORECASE)


def test_individuals_are_not_named_even_if_they_are_ordered_and_the_only_column():
    patients = pd.Categorical([f"Secret{row % 6}" for row in range(60)], ordered=True)
    report = build_report(pd.DataFrame({"patient": patients, "y": patients.codes * 1.5}), "y")
    assert report.tree.get_n_leaves() > 1
    assert "Secret" not in report.to_html() + json.dumps(report.to_dict())


def test_with_time_the_latest_rows_are_held_out_so_a_reversal_shows():
    table, random = normal_table(400, "a")
    days = random.permutation(400)
    table["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")
    report = build_report(table.assign(y=np.where(days < 300, table.a, -table.a)), "y", time="day")
    assert sorted(days[report.held_out_rows]) == list(range(300, 400))
    assert lead_score(report.to_dict()) < 0


def test_a_test_period_in_which_nothing_happens_is_refused():
    table, _ = normal_table(100, "a")
    with pytest.raises(ValueError, match="the same in all 25 held-out rows"):
        build_report(table.assign(day=range(100), y=table.index < 30), "y", time="day")


def test_an_analysis_on_a_sample_says_so(monkeypatch):
    monkeypatch.setattr(importance, "MAX_PERMUTED_SAMPLES", 50)
    monkeypatch.setattr(recipes, "MAX_LOOKAHEAD_CELLS", 700)
    monkeypatch.setattr(diagnostics, "REFITS", dict.fromkeys([False, True], (5, 700)))
    page = build_report(pl.from_pandas(read_table(PENGUINS)), "species").to_html()
    assert "Columns were shuffled on a random sample of 50 of 86 rows." in page
    assert "Stability was measured on a random sample of 100 of 258 rows." in page


def test_saving_never_overwrites_the_table_even_through_a_link(tmp_path):
    table, link = Path(shutil.copy(PENGUINS, tmp_path)), tmp_path / "link.html"
    link.symlink_to(table)
    report = build_report(table, "species")
    with pytest.raises(ValueError, match="would overwrite"):
        report.save(link)
    report.save(tmp_path / "page.html")
    assert table.read_bytes() == PENGUINS.read_bytes()
    assert (tmp_path / "page.html").read_text("utf-8") == report.to_html()


def test_a_tree_that_could_use_sixteen_leaves_gets_eight_without_the_best_first_grower(monkeypatch):
    monkeypatch.delattr(builder, "grow_best_first")
    table, _ = normal_table(400, "a")
    report = build_report(table.assign(y=table.a.rank()), "y")
    assert report.tree.get_n_leaves() == 8


def test_a_report_takes_the_last_day_of_the_calendar():
    days = [dt.date(2020, 1, 1) + dt.timedelta(k) if k % 3 else dt.date.max for k in range(90)]
    frame = pd.DataFrame(
        {"until": days, "x": np.arange(90) * 37 % 90 / 7, "open": np.arange(90) % 3 == 0}
    )
    assert (
        build_report(frame, "open").forest.score(frame[["until", "x"]], frame["open"].astype(str))
        == 1
    )
