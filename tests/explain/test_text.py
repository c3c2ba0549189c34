"""A tree as indented text."""

import pandas as pd
import pytest
from pairs import CLASSES, NUMBERS, WEIGHTS, X, their_class
from sklearn import tree as sklearn_tree

import clearwood as cw


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"max_depth": 0},
        {"max_depth": 1, "show_weights": True},
        {"spacing": 1, "decimals": 4},
        {"feature_names": list("abcd"), "class_names": list("xyz"), "show_weights": True},
    ],
    ids=str,
)
@pytest.mark.parametrize("name", ["DecisionTreeClassifier", "DecisionTreeRegressor"])
def test_the_layout_is_scikit_learns(name, options):
    y = CLASSES if "Classifier" in name else NUMBERS
    theirs = their_class(name)(max_depth=4, min_samples_leaf=30).fit(X, y, WEIGHTS)
    options = {"decimals": 2} | options
    expected = sklearn_tree.export_text(theirs, **options)
    assert cw.export_text(cw.from_sklearn(theirs), **options) == expected


def test_names_are_the_models_own_and_small_numbers_keep_their_digits():
    tree = cw.DecisionTreeRegressor().fit(pd.DataFrame({"dose": [0.001, 0.003]}), [0.0004, 7])
    assert cw.export_text(tree).splitlines() == [
        "|--- dose <= 0.002",
        "|   |--- value: [0.00040]",
        "|--- dose >  0.002",
        "|   |--- value: [7.00]",
    ]


def test_a_forest_is_refused_with_the_way_to_one_of_its_trees():
    with pytest.raises(TypeError, match=r"estimators_\[0\]"):
        cw.export_text(cw.RandomForestRegressor(2).fit(X, NUMBERS))


@pytest.mark.parametrize(
    "options",
    [{"feature_names": ["a"]}, {"class_names": ["a"]}, {"spacing": 0}, {"spacing": None}],
    ids=str,
)
def test_a_wrong_option_is_refused_by_name(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        cw.export_text(cw.DecisionTreeClassifier(max_depth=1).fit(X, CLASSES), **options)
