import re

import numpy as np
import pandas as pd
import pytest

from clearwood import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    RandomForestClassifier,
    extract_rules,
    why,
)


def random_table(random, rows, levels):
    table = pd.DataFrame(
        {
            "real": random.normal(size=rows).round(2),
            "whole": random.integers(0, 9, rows).astype(float),
            "flag": pd.array(random.random(rows) < 0.5, "boolean"),
            "few": random.choice(list("abcdefgh")[:levels], rows),
            "many": np.char.add("k", random.integers(0, 10 * levels, rows).astype(str)),
            "size": pd.Categorical.from_codes(
                random.integers(0, levels, rows), list("TSRQPONM")[:levels], True
            ),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 90, rows), "D"),
        }
    )
    return table.mask(random.random(table.shape) < random.choice([0, 0.15], table.shape[1]))


@pytest.mark.parametrize("seed", range(20))
def test_every_row_matches_exactly_one_rule_whose_prediction_is_the_trees(seed):
    random = np.random.default_rng(seed)
    X, y = random_table(random, 200, 6), random.integers(0, 2 + seed % 2, 200)
    kind = DecisionTreeRegressor if seed % 4 == 0 else DecisionTreeClassifier
    tree = kind(max_depth=2 + seed % 7).fit(X, y)
    rules, unmet = extract_rules(tree), random_table(random, 500, 8)
    for table in (X, unmet.assign(whole=unmet.whole * 1.3 - 1)):
        matches = np.array([rule.matches(table) for rule in rules])
        assert (matches.sum(axis=0) == 1).all()
        predictions = np.array([rule.prediction for rule in rules])
        assert (predictions[matches.argmax(axis=0)] == tree.predict(table)).all()
    for rule in rules:
        assert rule.rows == rule.matches(X).sum()
        assert not re.search(r"inf|nan", str(rule))
        if rule.rate is None:
            assert rule.spread == pytest.approx(y[rule.matches(X)].std())
        else:
            assert rule.rate == pytest.approx((y[rule.matches(X)] == rule.prediction).mean())


def conditions(X, y):
    rules = extract_rules(DecisionTreeRegressor().fit(pd.DataFrame(X), y))
    return [
        " and ".join(rule.conditions) for rule in sorted(rules, key=lambda rule: rule.prediction)
    ]


DAYS = pd.to_datetime(["2020-03-01", "2020-03-04", "2020-03-05", "2020-03-09"])
SIZES = pd.Categorical(list("SMLXY"), list("SMLXY"), ordered=True)


@pytest.mark.parametrize(
    ("values", "y", "expected"),
    [
        ([200, 206, 207, 210], [0, 0, 1, 1], ["is under 207", "is over 206"]),
        (
            [0.1, 0.2, 0.7, 0.9],
            [0, 1, 1, 5],
            ["is at most 0.15", "is over 0.15 but at most 0.8", "is over 0.8"],
        ),
        ([1, 2, 3], [0, 1, 5], ["is under 2", "is over 1 but under 3", "is over 2"]),
        ([0, 0, 1, 1], [0, 0, 1, 1], ["is under 1", "is over 0"]),
        ([False, True], [0, 1], ["is False", "is True"]),
        ([5, 5, None, None], [0, 0, 1, 1], ["is not missing", "is missing"]),
        ([1.5, 2.5, None], [0, 1, 0], ["is at most 2 (or missing)", "is over 2"]),
        (list("abc"), [0, 1, 1], ["is a", "is b or c"]),
        (list("abcdef"), [0, 1, 1, 1, 1, 1], ["is a", "is not a"]),
        (SIZES, [0, 1, 1, 1, 1], ["is S", "is from M to Y"]),
        (DAYS, [0, 1, 1, 1], ["is before 2020-03-03", "is after 2020-03-02"]),
    ],
)
def test_conditions_on_one_column_read_as_a_range_or_a_set(values, y, expected):
    assert conditions({"x": values}, y) == [f"x {words}" for words in expected]


def churn(*rates, rows=400):
    X = pd.DataFrame({"plan": np.repeat(list("abc")[: len(rates)], rows)})
    return X, np.concatenate(
        [np.where(np.arange(rows) < rate * rows, "left", "stayed") for rate in rates]
    )


@pytest.mark.parametrize(
    ("rates", "count"),
    [((0.04, 0.15), 2), ((0.005, 0.05), 2), ((0.14, 0.15), 1), ((0.49, 0.51), 2)],
)
def test_siblings_merge_only_where_prediction_and_rate_are_alike(rates, count):
    assert len(extract_rules(DecisionTreeClassifier().fit(*churn(*rates)))) == count


@pytest.mark.parametrize("class_weight", [None, "balanced", {"left": 7}])
def test_two_classes_come_riskiest_first_with_rates_that_ignore_class_weights(class_weight):
    rules = extract_rules(
        DecisionTreeClassifier(class_weight=class_weight).fit(*churn(0.05, 0.6, 0.25))
    )
    assert rules.to_frame().positive_rate.tolist() == pytest.approx([0.6, 0.25, 0.05])
    assert str(rules[0]) == (
        "If plan is b: left (400 rows, 60% are left against 30% overall, 33% of all rows)"
    )


def test_the_positive_class_can_be_named():
    tree = DecisionTreeClassifier().fit(*churn(0.05, 0.6))
    assert extract_rules(tree, positive="stayed")[0].positive_rate == pytest.approx(0.95)
    with pytest.raises(ValueError, match="positive"):
        extract_rules(tree, positive="gone")


def test_why_gives_the_rows_rule_from_any_form_of_the_row():
    X = pd.DataFrame({"age": [20, 30, 60, 70, 75], "job": list("aabab")})
    tree = DecisionTreeClassifier().fit(X, list("xxyyz"))
    forms = [X.iloc[[1]], X.iloc[1], {"job": "a", "age": 30, "other": 1}, [30, "a"]]
    assert {why(tree, row) for row in forms} == {
        "x, because:\n- age is at most 45 (here: 30)\n"
        "In training: 2 rows, 100% right, 40% of all rows."
    }
    assert "age is missing, so the row goes with most others" in why(tree, [None, "a"])
    with pytest.raises(ValueError, match="one row"):
        why(tree, X)


def test_a_forest_has_no_rules():
    with pytest.raises(TypeError, match="single tree"):
        extract_rules(RandomForestClassifier(2).fit([[0], [1]], [0, 1]))


@pytest.mark.parametrize("explain", [extract_rules, lambda model: why(model, [0])])
def test_an_unfitted_tree_is_refused(explain):
    with pytest.raises(ValueError, match="not fitted"):
        explain(DecisionTreeClassifier())
