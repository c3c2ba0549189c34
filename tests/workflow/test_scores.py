import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn import metrics

from clearwood.workflow.problem import ProblemOptions, make_problem
from clearwood.workflow.scores import MEASURES, Predictions, Resampled, measures_for, wilson


def posed(y, **groups):
    table = pd.DataFrame({"x": np.arange(len(y)) ** 2.5, "y": y} | groups)
    return make_problem(table, ProblemOptions("y", group=next(iter(groups), None)))


def chances(of_second):
    return Predictions(np.column_stack([1 - of_second, of_second]), (of_second > 0.5) * 1)


@pytest.mark.parametrize(
    ("measure", "oracle", "ranks"),
    [
        ("accuracy", metrics.accuracy_score, False),
        ("balanced accuracy", metrics.balanced_accuracy_score, False),
        ("recall", metrics.recall_score, False),
        ("AUC", metrics.roc_auc_score, True),
        ("average precision", metrics.average_precision_score, True),
    ],
)
def test_weighted_class_measures_match_scikit_learns_even_with_ties(measure, oracle, ranks):
    random = np.random.default_rng(0)
    stated = random.integers(9, size=300) / 10
    y, weights = (random.random(300) < stated) * 1, random.integers(3, size=(2, 300)) * 1.0
    predicted = chances(stated)
    said = stated if ranks else predicted.verdicts
    expected = [oracle(y, said, sample_weight=line) for line in weights]
    assert MEASURES[measure](posed(y), predicted, weights) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("measure", "oracle"),
    [("R²", metrics.r2_score), ("mean absolute error", metrics.mean_absolute_error)],
)
def test_weighted_number_measures_match_scikit_learns(measure, oracle):
    random = np.random.default_rng(0)
    said, weights = 1e9 + random.normal(size=300), random.integers(3, size=(2, 300)) * 1.0
    y = said + random.normal(size=300)
    expected = [oracle(y, said, sample_weight=line) for line in weights]
    assert MEASURES[measure](posed(y), Predictions(said, said), weights) == pytest.approx(expected)


@pytest.mark.parametrize("hits", [0, 7, 20])
def test_wilsons_interval_matches_scipys(hits):
    assert wilson(hits / 20, 20) == pytest.approx(
        binomtest(hits, 20).proportion_ci(method="wilson")
    )


def test_an_interval_counts_groups_not_rows():
    y, groups = np.arange(2000) % 2, np.arange(2000) // 50
    predicted = {"model": chances(np.where(groups % 4 == 0, 1 - y, y) * 1.0)}
    for problem, units in [(posed(y), 2000), (posed(y, g=groups), 40)]:
        found = Resampled(problem, predicted, ["accuracy"]).score("model", "accuracy")
        textbook = 2 * 1.96 * np.sqrt(0.75 * 0.25 / units)
        assert found.high - found.low == pytest.approx(textbook, rel=0.2)


def test_a_few_right_answers_do_not_promise_perfection():
    y = np.arange(10) % 2
    scores = Resampled(posed(y), {"model": chances(y * 1.0)}, ["accuracy"])
    assert scores.score("model", "accuracy").low < 0.75


@pytest.mark.parametrize(
    ("every", "lead"), [(2, "accuracy"), (5, "AUC"), (50, "average precision")]
)
def test_the_rarer_the_class_the_less_accuracy_counts(every, lead):
    assert measures_for(posed(np.arange(500) % every == 0))[0] == lead


def test_copies_of_a_few_right_answers_promise_no_more():
    once = pd.DataFrame({"x": np.arange(10) ** 2.5, "y": np.arange(10) % 2})
    problem = make_problem(pd.concat([once] * 3, ignore_index=True), ProblemOptions("y"))
    scores = Resampled(problem, {"model": chances(problem.y * 1.0)}, ["accuracy"])
    assert scores.score("model", "accuracy").low == pytest.approx(wilson(1, 10)[0])


def test_resamples_that_lack_a_rare_class_do_not_flatter_balanced_accuracy():
    y = np.array([0] * 30 + [1] * 30 + [2])
    verdicts = np.where(np.arange(61) % 10 == 0, 1 - y % 2, y)
    predicted = {"model": Predictions(np.eye(3)[verdicts], verdicts)}
    scores = Resampled(posed(y), predicted, ["balanced accuracy"])
    assert scores.score("model", "balanced accuracy").high < 0.7
