import json
import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from clearwood import (
    DecisionTreeClassifier,
    DecisionTreeClassifierCV,
    DecisionTreeRegressor,
    plot_tree,
)


def texts(tree, **options):
    return [box.get_text() for box in plot_tree(tree, ax=Figure().subplots(), **options)]


def test_an_internal_node_opens_with_its_split_and_a_leaf_with_its_prediction(rain_tree):
    assert texts(rain_tree) == [
        "clouds <= 0.5\ngini = 0.375\nsamples = 4\nvalue = [3, 1]",
        "class = 0\ngini = 0.0\nsamples = 3\nvalue = [3, 0]",
        "class = 1\ngini = 0.0\nsamples = 1\nvalue = [0, 1]",
    ]


@pytest.mark.parametrize(
    ("options", "box", "expected"),
    [
        ({"impurity": False}, 0, "clouds <= 0.5\nsamples = 4\nvalue = [3, 1]"),
        ({"label": "none"}, 0, "clouds <= 0.5\n0.375\n4\n[3, 1]"),
        ({"label": "root"}, 0, "clouds <= 0.5\ngini = 0.375\n"),
        ({"label": "root"}, 1, "0\n0.0\n3\n[3, 0]"),
        ({"node_ids": True}, 2, "node #2\nclass = 1"),
        ({"proportion": True}, 0, "samples = 100.0%\nvalue = [0.75, 0.25]"),
        ({"precision": 1}, 0, "gini = 0.4\n"),
        ({"feature_names": np.array(["sky", "heat"])}, 0, "sky <= 0.5"),
        ({"class_names": np.array(["dry", "wet"])}, 0, "[3, 1]\nclass = dry"),
        ({"class_names": True}, 2, "class = y[1]"),
        ({"max_depth": 0}, 1, "(...)\n1 leaf"),
    ],
)
def test_each_option_changes_the_text(rain_tree, options, box, expected):
    assert expected in texts(rain_tree, **options)[box]


def test_cut_subtrees_account_for_all_the_leaves(penguin_tree):
    cuts = re.findall(r"(\d+) lea", "\n".join(texts(penguin_tree, max_depth=0)))
    assert sum(map(int, cuts)) == penguin_tree.get_n_leaves()


@pytest.mark.parametrize(("class_weight", "total"), [(None, "samples"), ("balanced", "weight")])
def test_counts_add_up(penguins, class_weight, total):
    for text in texts(DecisionTreeClassifier(class_weight=class_weight).fit(*penguins)):
        values = json.loads(re.search(r"\[.*\]", text, re.DOTALL)[0])
        stated = float(re.search(rf"{total} = (.*)", text)[1])
        assert sum(values) == pytest.approx(stated, abs=0.002)


def test_a_threshold_has_all_its_digits_unless_a_precision_is_given():
    tree = DecisionTreeRegressor().fit([[1 / 1024], [3 / 1024]], [2e-6, 4e-6])
    assert float(texts(tree)[0].split()[2]) == 0.00195
    assert texts(tree)[1].startswith("value = 0.000002\n")
    assert "<= 0.002\n" in texts(tree, precision=3)[0]


def test_dates_are_shown_as_dates():
    X = pd.DataFrame({"day": pd.to_datetime(["2024-03-01", "2024-03-03"])})
    assert texts(DecisionTreeClassifier().fit(X, [0, 1]))[0].startswith("day <= 2024-03-0")


def test_a_long_list_of_levels_is_shortened_and_broken_between_levels():
    X = pd.DataFrame({"town": [f"New Town {k:02}" for k in range(40)]})
    root = texts(DecisionTreeRegressor().fit(X, np.arange(40) % 2))[0]
    assert root.count("New Town") == 5
    assert "and 15 more}" in root
    assert max(map(len, root.splitlines())) < 30


def test_control_characters_are_spelled_out(rain_tree):
    assert texts(rain_tree, feature_names=["a\nb\0", "c"])[0].startswith(r"a\nb\x00 <= 0.5")


def test_a_leaf_gives_a_prediction_for_each_output():
    classifier = DecisionTreeClassifier().fit([[0], [1]], [["a", "x"], ["b", "y"]])
    assert texts(classifier, filled=True)[1].startswith("class = a, x\n")
    regressor = DecisionTreeRegressor().fit([[0], [1]], [[1, 2], [3, 4]])
    assert texts(regressor, filled=True)[2].startswith("value = [3.0, 4.0]\n")


def test_the_predicted_class_is_the_cheapest_class_when_there_are_costs():
    tree = DecisionTreeClassifierCV(cv=2, costs=[[0, 1], [9, 0]])
    assert texts(tree.fit([[0]] * 8, [0] * 6 + [1] * 2))[0].startswith("class = 1\n")
