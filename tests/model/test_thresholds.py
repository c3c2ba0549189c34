"""A value and its float32 copy go the same way, which is the way that the printed rule says."""

import re

import numpy as np
import pandas as pd
import pytest

import clearwood as cw

GRIDS = {
    "tenths": lambda steps: steps / 10,
    "computed tenths": lambda steps: steps * 0.1,
    "prices": lambda steps: (123_400 + steps) / 100,
    "tiny": lambda steps: steps / 1e12,
    "huge": lambda steps: steps * 1.1e11,
}


@pytest.mark.parametrize("trained_as", [np.float32, np.float64])
@pytest.mark.parametrize("grid", GRIDS)
@pytest.mark.parametrize("kind", [cw.RandomForestClassifier, cw.ExtraTreesClassifier])
def test_copies_of_a_row_in_either_precision_get_one_answer(kind, grid, trained_as):
    random = np.random.default_rng(0)
    steps = random.integers(-40, 40, (1500, 4))
    X, y = GRIDS[grid](steps), steps.sum(axis=1) + random.normal(0, 20, 1500) > 0
    forest = kind(30, random_state=0).fit(X[:200].astype(trained_as), y[:200])
    single = X.astype(np.float32)
    for copy in single, single.astype(np.float64), pd.DataFrame(single):
        assert (forest.predict_proba(copy) == forest.predict_proba(X)).all()


@pytest.mark.parametrize("trained_as", [np.float32, np.float64])
def test_the_printed_threshold_goes_left_and_the_next_float32_goes_right(trained_as):
    random = np.random.default_rng(0)
    for low, step, decimals in random.integers([-9000, 1, 0], [9000, 50, 5], (300, 3)).tolist():
        X = np.array([[low], [low + 2 * step]]) / 10**decimals
        tree = cw.DecisionTreeClassifier().fit(X.astype(trained_as), [0, 1])
        shown = float(re.search(r"<= (\S+)", cw.export_text(tree))[1])
        assert shown == pytest.approx((low + step) / 10**decimals, rel=1e-6)
        above = np.nextafter(np.float32(shown), np.float32(np.inf))
        assert tree.predict([[shown], [float(np.float32(shown))], [above]]).tolist() == [0, 0, 1]


@pytest.mark.parametrize(
    ("low", "high", "threshold"),
    [(99, 200, 150), (1_700_000_123, 1_702_460_011, 1_701_230_000), (1, 1 + 2e-9, 1 + 1e-9)],
)
def test_whole_numbers_and_values_finer_than_float32_keep_an_exact_threshold(low, high, threshold):
    tree = cw.DecisionTreeClassifier().fit([[low], [high]], [0, 1])
    assert tree.tree_.threshold[0] == threshold
    assert tree.predict([[threshold], [np.nextafter(threshold, np.inf)]]).tolist() == [0, 1]


def test_why_shows_a_float32_as_it_was_written_and_never_contradicts_the_row():
    tree = cw.DecisionTreeClassifier().fit([[0.1], [0.3]], [0, 1])
    assert "is at most 0.2 (here: 0.2)" in cw.why(tree, np.float32([0.2]))
    assert "is at most 0.2000000104308128 (here: 0.200000001)" in cw.why(tree, [0.200000001])


def test_a_threshold_given_to_split_table_takes_its_float32_copy_left():
    X, y = np.float32([[0.1], [0.2], [0.3]]), [0, 0, 1]
    table = cw.split_table(cw.DecisionTreeClassifier().fit(X, y), X, y, thresholds={0: 0.2})
    assert table.iloc[0].tolist()[1:4] == ["feature_0 <= 0.2", 2, 1]
