import numpy as np
import pandas as pd
import pytest

from clearwood.report.problem import held_out_rows, pose_problem, record_numbers

ROWS = np.arange(40)


def pose(y, task=None, **columns):
    table = pd.DataFrame((columns or {"x": ROWS % 7}) | {"y": y})
    return pose_problem(table, "y", "data.csv", task)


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
    assert pose(y).task == task


def test_columns_that_cannot_predict_are_left_out_with_a_reason():
    names = [f"name {row}" for row in ROWS]
    problem = pose(ROWS % 2, x=ROWS % 7, number=ROWS, name=names, same=1, gaps=np.nan)
    assert list(problem.X) == ["x"]
    assert problem.left_out == {
        "number": "a row number",
        "name": "an identifier or free text",
        "same": "the same in every row",
        "gaps": "empty",
    }


def test_rows_without_a_target_are_counted_and_left_out():
    problem = pose(["a", "b", None, "a"] * 10)
    assert (problem.rows_without_target, len(problem.X), len(problem.y)) == (10, 30, 30)


@pytest.mark.parametrize(
    ("y", "arguments", "cause"),
    [
        (1, {}, "same value in every row"),
        (np.where(ROWS < 3, ROWS, np.nan), {}, "Only 3 rows"),
        ([f"name {row}" for row in ROWS], {}, "too many for classes"),
        (ROWS.astype("datetime64[D]"), {}, "dates or durations"),
        (["a", "b"] * 20, {"task": "regression"}, "must be classification"),
        (ROWS % 2, {"number": ROWS}, '"number" is a row number'),
        (ROWS % 2, {"x": np.where(ROWS == 4, np.inf, 0)}, '"x" .* infinite in data row 5'),
        (np.where(ROWS == 4, np.inf, ROWS), {}, '"y" .* infinite in data row 5'),
    ],
)
def test_a_table_that_poses_no_problem_is_refused_with_the_cause(y, arguments, cause):
    with pytest.raises(ValueError, match=cause):
        pose(y, **arguments)


def test_a_quarter_of_each_class_is_held_out():
    problem = pose(["rare"] * 8 + ["common"] * 32, x=ROWS**2)
    held_out = problem.y[held_out_rows(problem, record_numbers(problem.X), 0)]
    assert sorted(held_out) == ["common"] * 8 + ["rare"] * 2


def test_copies_of_a_record_stay_together_even_if_their_targets_differ():
    problem = pose(ROWS % 2, x=ROWS // 2)
    held_out = held_out_rows(problem, record_numbers(problem.X), 0)
    assert held_out.sum() == 10
    assert held_out[::2].tolist() == held_out[1::2].tolist()
