"""Sentences must stay true when the figures are awkward, so each test bends some."""

import numpy as np
import pandas as pd
import pytest

from clearwood import build_report
from clearwood.report.sentences import sentences


@pytest.fixture(scope="module")
def report():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(600, 3)), columns=["a", "b", "c"])
    table["y"] = (random.logistic(size=600) < 4 * table.a - 2 * table.b).astype(int)
    return build_report(table, "y")


@pytest.fixture
def findings(report):
    return report.to_dict()


def test_printing_a_report_gives_its_cautions_with_its_headline(report, findings):
    assert findings["sentences"]["cautions"][0] in repr(report)


def test_the_headline_claims_no_gain_in_a_metric_that_shows_none(findings):
    for scores in findings["scores"]["models"].values():
        scores["accuracy"]["value"] = 0.6
    assert "gains nothing in accuracy (60% against 60%)" in sentences(findings)["headline"]


def test_the_headline_is_not_the_forests_if_any_model_clearly_beats_it(findings):
    findings["scores"]["beat_guessing"] = ["tree", "linear", "forest"]
    findings["scores"]["clearly_better"] = {"tree": [], "linear": ["forest"], "forest": []}
    assert sentences(findings)["headline"].startswith("The logistic model")


def test_the_second_column_is_not_called_the_first_when_the_first_is_unsure(findings):
    findings["importance"][0]["low"] = -0.01
    findings["trust"]["without_top_column"]["scores"] = findings["scores"]["models"]["forest"]
    said = sentences(findings)
    assert said["summary"][0] == "No single column clearly matters most."
    assert "stand in" not in said["without_top_column"]


@pytest.mark.parametrize(
    ("scores", "improves"), [([0.9], False), ([0.9, 0.8, 0.7], False), ([0.7, 0.8, 0.9], True)]
)
def test_depth_keeps_improving_only_if_the_deepest_tree_is_best(findings, scores, improves):
    findings["trust"]["depth_curve"] |= {"depth": [1, 2, 3][: len(scores)], "validation": scores}
    assert ("keeps improving" in sentences(findings)["depth"]) == improves


def test_probabilities_far_from_the_rates_of_a_few_samples_are_not_called_close(findings):
    findings["mistakes"]["calibration"] = [
        {"rows": 10, "predicted": 0.4, "observed": 0.7},
        {"rows": 10, "predicted": 0.6, "observed": 0.3},
    ]
    assert "stray" in sentences(findings)["chances"]


def test_duplicates_of_a_few_samples_are_still_a_small_test_set(findings):
    findings["design"]["held_out_units"] = 15
    assert sentences(findings)["cautions"][0].startswith("Only 15 distinct rows")


def test_the_top_group_is_compared_with_held_out_rows_when_the_rate_has_drifted():
    random, days = np.random.default_rng(0), np.arange(400)
    a = random.normal(size=400)
    table = pd.DataFrame({"a": a, "day": days, "y": a > np.where(days < 300, 0, 0.7)})
    said = build_report(table, "y", time="day").to_dict()["sentences"]["tree"]
    assert f"against {table.y[300:].mean():.0%} of all held-out cases" in said[1]


def test_a_negative_r2_is_not_called_a_share_of_the_variation():
    random, days = np.random.default_rng(0), np.arange(1200)
    a = random.normal(size=1200)
    table = pd.DataFrame({"a": a, "day": days, "y": a + 1.3 * (days >= 900)})
    headline = build_report(table, "y", time="day").to_dict()["sentences"]["headline"]
    assert "accounts for none of the variation" in headline


@pytest.mark.parametrize(
    ("heights", "ending"),
    [([0.2, 0.2, 0.7, 0.7], "mostly between 2 and 3."), ([0.2, 0.4, 0.6, 0.8], "from 1 to 4.")],
)
def test_a_step_is_not_told_as_a_steady_rise(findings, heights, ending):
    series = [{"class": "1", "values": heights}]
    findings["dependence"][0] |= {"places": [1, 2, 3, 4], "values": list("1234"), "series": series}
    assert sentences(findings)["directions"][0].endswith(ending)


def test_a_blank_label_can_be_the_positive_class():
    a = np.random.default_rng(0).normal(size=60)
    report = build_report(pd.DataFrame({"a": a, "flag": np.where(a > 0.5, "", "x")}), "flag")
    assert "looking for “blank flag”" in report.to_dict()["sentences"]["task"]
    assert "Rate of “blank flag”" in report.to_html()


def test_a_class_that_was_never_tested_is_not_passed_over_in_silence():
    a = np.random.default_rng(0).normal(size=400)
    y = np.where(np.arange(400) < 20, "early", np.where(a > 0, "high", "low"))
    report = build_report(pd.DataFrame({"a": a, "day": range(400), "y": y}), "y", time="day")
    assert "The scores leave out “early”, with no row held out." in repr(report)
