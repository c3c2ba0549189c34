"""What is printed is true of the row, and is only ever text."""

import re

import numpy as np
import pandas as pd
import pytest

import clearwood as cw
from clearwood.model import conditions as wording

CLAIM = re.compile(r"k is (?:over (\S+))?(?: but )?(?:at most (\S+)|under (\S+))?(\S+)?")


def is_true(condition, value):
    low, high, beyond, exactly = CLAIM.match(condition).groups()
    if exactly:
        return value == float(exactly)
    return float(low or "-inf") < value <= float(high or "inf") and value < float(beyond or "inf")


@pytest.mark.parametrize("trained", [[0, 1], [1, 2, 7, 8], range(-3, 4), [0, 10, 15]])
def test_rules_and_reasons_on_whole_numbers_hold_for_any_number(trained):
    tree = cw.DecisionTreeRegressor().fit(pd.DataFrame({"k": trained}), range(len(trained)))
    rules = cw.extract_rules(tree)
    for value in np.arange(-40, 161, 3) / 10:
        row = pd.DataFrame({"k": [value]})
        (rule,) = (rule for rule in rules if rule.matches(row)[0])
        true = [one for one in rules if is_true(one.conditions[0], value)]
        assert rule in true
        assert len(true) == 1 or value % 1
        assert rule.prediction == tree.predict(row)[0]
        assert is_true(cw.why(tree, row).splitlines()[1].removeprefix("- "), value)


@pytest.mark.parametrize(
    ("trained", "value", "reason"),
    [
        ([1, 2, 7, 8], 3, "k is at most 4 (here: 3)"),
        ([1, 2, 7, 8], 4.4, "k is at most 4.5 (here: 4.4)"),
        ([0, 0, 1, 1], 1, "k is 1"),
        ([0, 0, 1, 1], 5, "k is over 0 (here: 5)"),
        ([False, False, True, True], True, "k is True"),
        ([False, False, True, True], 0.7, "k is over 0.5 (here: 0.7)"),
        (["2020-01-01"] * 2 + ["2020-01-02"] * 2, "2020-01-03", "k is after 2020-01-01 (here"),
        (["2020-01-01"] * 2 + ["2020-01-02"] * 2, "2020-01-01 15:00", "after 2020-01-01 12:00 ("),
    ],
)
def test_why_uses_plainer_words_where_they_are_true_of_the_row(trained, value, reason):
    tree = cw.DecisionTreeClassifier().fit(pd.DataFrame({"k": trained}), [0, 0, 1, 1])
    assert reason in cw.why(tree, pd.DataFrame({"k": [value]}))


@pytest.mark.parametrize("code", ["\x1b", "\n", "\x9b", "\u202e"], ids=ascii)
def test_control_codes_are_spelt_out(code):
    X, y = pd.DataFrame({f"z{code}z": [f"a{code}a", "b"] * 5}), [f"y{code}y", "n"] * 5
    tree, forest = cw.DecisionTreeClassifier().fit(X, y), cw.RandomForestClassifier(3).fit(X, y)
    reasons = (cw.why(model, X.iloc[0]) for model in (tree, forest))
    for text in (str(cw.extract_rules(tree)), cw.export_text(tree), *reasons):
        for letter in "zay":
            assert f"{letter}{code}{letter}" not in text
            assert ascii(f"{letter}{code}{letter}")[1:-1] in text


@pytest.mark.parametrize("ordered", [False, True])
def test_no_node_goes_through_all_the_levels_of_a_large_column(monkeypatch, ordered):
    X = pd.DataFrame({"z": pd.Categorical([f"z{k:03}" for k in range(600)], ordered=ordered)})
    tree = cw.DecisionTreeRegressor().fit(X, np.random.default_rng(0).normal(size=600))
    monkeypatch.delattr(wording.Condition, "right_levels")
    rules = cw.extract_rules(tree)
    assert sorted(rule.conditions for rule in rules) == [(f"z is {level}",) for level in X["z"]]
    assert all(tree.predict(X[rule.matches(X)]) == rule.prediction for rule in rules[::50])
    assert cw.export_graphviz(tree).count("->") == 1198
