import numpy as np
import pandas as pd
import pytest

from clearwood.evaluation.intervals import wilson_interval
from clearwood.evaluation.metrics import Predictions
from clearwood.workflow.holdout import estimate_scores, held_out_folds, metrics_for
from clearwood.workflow.problem import ProblemOptions, make_problem

ROWS = np.arange(40)
MANY = np.arange(2000)


def problem_of(y, columns=None, **options):
    table = pd.DataFrame((columns or {"x": ROWS % 7}) | {"y": y})
    return make_problem(table, ProblemOptions("y", **options), "data.csv")


def draws(count, seed=0):
    return np.random.default_rng(seed).normal(size=count)


@pytest.mark.parametrize(
    ("y", "task"),
    [
        (["a", "b"] * 20, "classification"),
        (ROWS % 2 == 0, "classification"),
        (ROWS % 5, "classification"),
        (ROWS % 2 + 0.5, "classification"),
        (ROWS % 5 + 0.5, "regression"),
        (ROWS % 11, "regression"),
    ],
)
def test_the_task_follows_from_the_target(y, task):
    assert problem_of(y).task == task


def test_columns_that_cannot_predict_are_left_out_with_a_reason():
    rows, random = np.arange(200), np.random.default_rng(0)
    columns = {
        "income": random.integers(20_000, 900_000, 200),
        "paid": rows % 2,
        "number": rows,
        "shuffled": 5000 + random.permutation(rows),
        "customerID": random.integers(10**6, size=200),
        "name": [f"name {row % 190}" for row in rows],
        "note": [f"the parcel came {row % 50} days later than it was promised" for row in rows],
        "Sample label": random.integers(10**6, size=200),
        "weight": ["about 3", *map(str, rows[1:] / 8)],
        "same": 1,
        "gaps": np.nan,
    }
    problem = problem_of(rows % 3, columns)
    assert list(problem.X) == ["income", "paid"]
    assert problem.left_out == {
        "number": "a row number",
        "shuffled": "an identifier",
        "customerID": "an identifier",
        "name": "an identifier",
        "note": "free text",
        "Sample label": "an identifier",
        "weight": "numbers mixed with text",
        "same": "the same in every row",
        "gaps": "empty",
    }


def test_options_name_columns_regardless_of_outer_spaces():
    columns = {" a": ROWS % 3, "b ": ROWS % 5, "code": ROWS % 4, "day": ROWS}
    problem = problem_of(
        ROWS % 2, columns, ignore=["a"], group=" b", categorical=["code"], keep=["day"]
    )
    assert list(problem.X) == ["code", "day"]
    assert problem.X["code"].dtype == "category"


def test_a_repeated_entity_is_still_noticed_when_its_column_is_ignored():
    columns = {"x": draws(40), "patient": ROWS // 4, "colour": ROWS % 8, "lists": [[1]] * 40}
    problem = problem_of(ROWS % 2, columns, ignore=["patient", "colour", "lists"])
    assert list(problem.entities) == ["patient"]


def test_rows_without_a_target_are_counted_and_left_out():
    problem = problem_of(["a", "b", None, "a"] * 10)
    assert (problem.rows_without_target, len(problem.X)) == (10, 30)
    assert problem.rows.tolist() == [row for row in ROWS if row % 4 != 2]


def test_a_value_equal_to_the_median_is_not_above_it():
    problem = problem_of(ROWS % 5, above="median")
    assert (problem.threshold, problem.positive) == (2, "above 2")
    assert problem.y[:5].tolist() == ["at most 2"] * 3 + ["above 2"] * 2


@pytest.mark.parametrize(
    ("y", "options", "positive", "classes"),
    [
        (["stay"] * 30 + ["go"] * 10, {}, "go", ["go", "stay"]),
        (["Yes"] * 24 + ["No"] * 16, {}, "Yes", ["No", "Yes"]),
        (ROWS % 2, {"positive": "0"}, 0, [0, 1]),
        (["red", "green", "blue", "blue"] * 10, {"positive": "Red"}, "red", ["not red", "red"]),
    ],
)
def test_the_positive_class_is_the_named_one_the_yes_or_the_rarer(y, options, positive, classes):
    problem = problem_of(y, **options)
    assert (problem.positive, problem.classes.tolist()) == (positive, classes)


@pytest.mark.parametrize(
    ("y", "columns", "options", "cause"),
    [
        (1, None, {}, "same value in every row"),
        (np.where(ROWS < 3, ROWS, np.nan), None, {}, "Only 3 rows"),
        ([f"name {row}" for row in ROWS], None, {}, "too many for classes"),
        (ROWS.astype("datetime64[D]"), None, {}, "dates or durations"),
        (["a", "b"] * 20, None, {"task": "regression"}, "must be classification"),
        (ROWS % 2, {"number": ROWS}, {}, '"number" is a row number'),
        (ROWS % 2, {"x": np.where(ROWS == 4, np.inf, 0)}, {}, '"x" .* infinite in data row 5'),
        (np.where(ROWS == 4, np.inf, ROWS), None, {}, '"y" .* infinite in data row 5'),
        (ROWS, None, {"above": "39"}, "No value .* is above 39"),
        (ROWS, None, {"above": "mean"}, '"median" or a number'),
        (ROWS, None, {"positive": "1"}, "no class to name"),
        (ROWS % 2, None, {"positive": "2"}, 'classes are "0", "1"'),
        (ROWS % 2, None, {"group": "y"}, "is the target"),
        (ROWS % 2, {"x": ROWS % 7, "g": ROWS % 3}, {"group": "g"}, "only 3 different"),
        (ROWS % 2, {"x": ROWS % 7, "t": ["a", "b"] * 20}, {"time": "t"}, "holds text"),
        (ROWS % 2, {"x": ROWS % 7, "t": ROWS}, {"time": "t", "categorical": ["t"]}, "Drop one"),
        (ROWS % 5, None, {"above": "2", "categorical": ["y"]}, "--above needs numbers"),
    ],
)
def test_a_table_that_makes_no_problem_is_refused_with_the_cause(y, columns, options, cause):
    with pytest.raises(ValueError, match=cause):
        problem_of(y, columns, **options)


def test_a_quarter_of_each_class_is_held_out():
    problem = problem_of(["rare"] * 200 + ["common"] * 1800, {"x": draws(2000)})
    ((train, test),) = held_out_folds(problem)
    assert sorted(problem.y[test]) == ["common"] * 450 + ["rare"] * 50
    assert sorted([*train, *test]) == MANY.tolist()


def test_every_row_of_a_small_table_is_tested_once():
    folds = held_out_folds(problem_of(ROWS % 2, {"x": draws(40)}))
    assert sorted(np.concatenate([test for _, test in folds])) == ROWS.tolist()


@pytest.mark.parametrize("copies", [2, 10])
@pytest.mark.parametrize(
    "options", [{}, {"group": "g"}, {"time": "t"}, {"group": "g", "time": "t"}]
)
def test_no_fold_shares_a_record_or_a_group_or_trains_on_the_future(copies, options):
    columns = {name: np.repeat(draws(2000 // copies, k), copies) for k, name in enumerate("ab")}
    columns |= {"g": MANY // 15, "t": MANY // 7}
    unused = [name for name in "gt" if name not in options.values()]
    problem = problem_of(MANY % 2, columns, ignore=unused, **options)
    for train, test in held_out_folds(problem) + problem.cv.k_fold(5):
        assert not set(columns["a"][train]) & set(columns["a"][test])
        assert "group" not in options or not set(columns["g"][train]) & set(columns["g"][test])
        assert "time" not in options or columns["t"][train].max() < columns["t"][test].min()


def test_rows_that_repeat_because_columns_have_few_values_are_split_freely():
    problem = problem_of(MANY % 2, {"a": MANY % 5, "b": MANY % 7})
    ((train, test),) = held_out_folds(problem)
    assert (len(train), len(test)) == (1500, 500)


@pytest.mark.parametrize(
    ("every", "primary"), [(2, "accuracy"), (5, "AUC"), (50, "average precision")]
)
def test_the_rarer_the_class_the_less_accuracy_counts(every, primary):
    assert metrics_for(problem_of(np.arange(500) % every == 0, {"x": draws(500)}))[0] == primary


def test_duplicates_of_a_few_correct_predictions_do_not_narrow_the_interval():
    problem = problem_of(np.tile(ROWS[:10] % 2, 3), {"x": np.tile(draws(10), 3)})
    scores = estimate_scores(problem, Predictions(np.eye(2)[problem.y], problem.y), ["accuracy"])
    assert scores["accuracy"].low == pytest.approx(wilson_interval(1, 10)[0])
