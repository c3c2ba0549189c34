"""The figures of well-known lessons on trees."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx  # noqa: PT013
from sklearn.datasets import load_breast_cancer, load_iris, load_wine
from sklearn.model_selection import StratifiedKFold, cross_val_score, train_test_split

from clearwood import (
    DecisionTreeClassifier,
    DecisionTreeClassifierCV,
    DecisionTreeRegressor,
    RandomForestClassifier,
    depth_curve,
    export_text,
    split_table,
    stability,
    surrogate_importance,
)


@pytest.fixture(scope="module")
def cancer():
    X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    return train_test_split(X, y, test_size=0.25, stratify=y, random_state=42)


@pytest.mark.parametrize(
    ("counts", "before", "after", "gain"),
    [([45, 5, 15, 35], 0.48, 0.30, 0.18), ([5, 1, 1, 5], 0.5, 0.278, 0.222)],
)
def test_gini_falls_as_it_does_by_hand(counts, before, after, gain):
    X, y = np.repeat([0, 0, 1, 1], counts)[:, None], np.repeat([0, 1, 0, 1], counts)
    tree = DecisionTreeClassifier().fit(X, y)
    best = split_table(tree, X, y).iloc[0]
    found = tree.tree_.impurity[0], best["impurity"], best["gain"]
    assert found == approx((before, after, gain), abs=5e-4)


def test_iris_is_parted_by_petal_length_and_then_petal_width():
    iris = load_iris()
    tree = DecisionTreeClassifier(max_depth=2).fit(iris.data, iris.target)
    assert export_text(tree, feature_names=iris.feature_names) == (
        "|--- petal length (cm) <= 2.45\n"
        "|   |--- class: 0\n"
        "|--- petal length (cm) >  2.45\n"
        "|   |--- petal width (cm) <= 1.75\n"
        "|   |   |--- class: 1\n"
        "|   |--- petal width (cm) >  1.75\n"
        "|   |   |--- class: 2\n"
    )
    assert tree.predict([[6.0, 2.9, 4.5, 1.5]]) == [1]


@pytest.mark.parametrize(
    ("limit", "leaves", "accuracy"),
    [
        ({}, (18, 21), (0.895, 0.944)),
        ({"max_depth": 2}, (4, 4), (0.909, 0.923)),
        ({"max_depth": 4}, (11, 14), (0.916, 0.951)),
        ({"min_samples_leaf": 10}, (10, 10), (0.937, 0.951)),
        ({"ccp_alpha": 0.01}, (5, 6), (0.916, 0.944)),
    ],
)
def test_limited_trees_on_breast_cancer_have_the_known_size_and_accuracy(
    cancer, limit, leaves, accuracy
):
    X, X_test, y, y_test = cancer
    tree = DecisionTreeClassifier(random_state=42, **limit).fit(X, y)
    assert leaves[0] <= tree.get_n_leaves() <= leaves[1]
    assert accuracy[0] <= round(tree.score(X_test, y_test), 3) <= accuracy[1]


def test_worst_radius_leads_the_importances_on_breast_cancer():
    X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    importances = DecisionTreeClassifier(max_depth=3).fit(X, y).feature_importances_
    assert importances[X.columns.get_loc("worst radius")] == approx(0.757, abs=5e-4)


# At depth 2 the lesson has at most 0.826. One held-out wine's colour is exactly the threshold
# 4.8, so it goes left and is classed rightly; scikit-learn's float32 sends it right.
@pytest.mark.parametrize(
    ("depth", "least", "most"), [(1, 0.646, 0.646), (2, 0.832, 0.832), (4, 0.877, 0.927)]
)
def test_cross_validated_accuracy_on_wine_rises_with_depth(depth, least, most):
    X, y = load_wine(return_X_y=True)
    score = cross_val_score(DecisionTreeClassifier(max_depth=depth), X, y, cv=5).mean()
    assert least <= round(score, 3) <= most
    curve = depth_curve(DecisionTreeClassifier(), X, y, StratifiedKFold(5)).set_index("depth")
    assert curve["validation"][depth] == approx(score)


@pytest.mark.parametrize(
    ("depth", "leaves", "expected"), [(1, 2, [20.3, 20.3, 16.3]), (3, 8, [18.9, 21.3, 15.8])]
)
def test_mileage_is_predicted_in_steps_that_do_not_extrapolate(depth, leaves, expected):
    random = np.random.default_rng(42)
    speed = random.uniform(20, 100, 60)
    mileage = 22 - 0.004 * (speed - 55) ** 2 + random.normal(size=60)
    tree = DecisionTreeRegressor(max_depth=depth).fit(speed[:, None], mileage)
    assert tree.get_n_leaves() == leaves
    assert tree.predict([[30], [55], [90]]) == approx(expected, abs=0.05)
    assert tree.predict([[500]]) == tree.predict([[speed.max()]])


def test_clouds_foretell_rain_better_than_temperature():
    X = pd.DataFrame(
        {
            "clouds": ["yes", "no", "yes", "no", "no", "no", "yes"],
            "temperature": ["mild", "mild", "cold", "cold", "hot", "mild", "hot"],
        }
    )
    rain = ["yes", "no", "no", "no", "no", "no", "yes"]
    tree = DecisionTreeClassifier().fit(X, rain)
    table = split_table(tree, X, rain).set_index("feature")
    clouds, temperature = table.loc["clouds"], table.loc["temperature"]
    assert sorted(clouds[["left_impurity", "right_impurity"]]) == approx([0, 4 / 9])
    assert clouds["impurity"] == approx(0.190476, abs=1e-6)
    assert temperature["level_impurities"] == approx({"cold": 0, "mild": 4 / 9, "hot": 0.5})
    assert temperature["multiway_impurity"] == approx(1 / 3)
    assert export_text(tree).startswith("|--- clouds is ")


def test_a_tree_fitted_on_a_frame_predicts_a_list():
    X = pd.DataFrame({"clouds": [1, 0, 0, 0], "temp": [10, 25, -5, 10]})
    model = DecisionTreeClassifier().fit(X, [1, 0, 0, 0])
    tree = model.tree_
    root = tree.feature[0], tree.threshold[0], tree.impurity[0], tree.n_node_samples[0]
    assert root == (0, 0.5, 0.375, 4)
    with pytest.warns(UserWarning, match="feature names"):
        assert model.predict([[0, -5]]) == [0]


def test_of_three_perfect_columns_the_first_splits_and_all_get_credit():
    X = pd.DataFrame(
        {
            "ndvi": np.r_[np.linspace(0.35, 0.55, 10), np.linspace(0.58, 0.85, 10)],
            "moisture": np.r_[np.linspace(12, 25, 10), np.linspace(27, 45, 10)],
            "temperature": np.r_[np.linspace(38, 31, 10), np.linspace(30, 22, 10)],
        }
    )
    y = ["stressed"] * 10 + ["healthy"] * 10
    tree = DecisionTreeClassifier().fit(X, y)
    assert tree.get_n_leaves() == 2
    assert export_text(tree).startswith("|--- ndvi <= 0.565\n")
    credit = surrogate_importance(tree, X, y)
    assert credit.min() > 0
    assert credit.tolist() == approx([credit.max()] * 3)


def test_a_full_tree_overfits_and_cross_validation_prunes_it(cancer):
    X, X_test, y, y_test = cancer
    full, pruned = DecisionTreeClassifier().fit(X, y), DecisionTreeClassifierCV().fit(X, y)
    deepest = depth_curve(full, X, y).iloc[-1]
    assert deepest["train"] > deepest["validation"] + 0.03
    assert pruned.get_n_leaves() < full.get_n_leaves() / 2
    assert pruned.score(X_test, y_test) > 0.9


def test_a_single_tree_is_unstable_and_a_forest_predicts_better(cancer):
    X, X_test, y, y_test = cancer
    tree = DecisionTreeClassifier(max_depth=3).fit(X, y)
    forest = RandomForestClassifier(oob_score=True, random_state=0).fit(X, y)
    assert stability(tree, X, y, n_resamples=20)["frequency"].min() < 0.5
    assert forest.score(X_test, y_test) > tree.score(X_test, y_test)
    assert forest.oob_score_ == approx(forest.score(X_test, y_test), abs=0.03)
