"""Where nothing is tied or rounded, a parameter gives the tree that scikit-learn's gives."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pairs import CLASSES, COUNTS, NUMBERS, WEIGHTS, X_GAPS, X_SPARSE, X, depth_first, fit_both

LIMITS = [
    {},
    {"max_depth": 3},
    {"min_samples_split": 150},
    {"min_samples_split": 0.3},
    {"min_samples_leaf": 0.11},
    {"min_weight_fraction_leaf": 0.09},
    {"max_leaf_nodes": 7},
    {"max_leaf_nodes": 7, "max_depth": 3},
    {"min_impurity_decrease": 0.01},
    {"ccp_alpha": 0.01},
    {"monotonic_cst": [1, -1, 1, 0]},
]
TWO_KINDS = [("DecisionTreeClassifier", CLASSES > 0), ("DecisionTreeRegressor", NUMBERS)]
both_kinds = pytest.mark.parametrize(("name", "y"), TWO_KINDS, ids=["classes", "numbers"])


def assert_same_tree(name, table, y, weights=WEIGHTS, **parameters):
    """Weights that are all different leave no two splits with the same gain."""
    ours, theirs = fit_both(name, table, y, weights, **{"min_samples_leaf": 30} | parameters)
    order = depth_first(theirs.tree_)
    assert len(order) > 3
    assert_array_equal(order[ours.apply(table)], theirs.apply(table))
    for array in ("feature", "impurity", "value", "n_node_samples", "weighted_n_node_samples"):
        expected = getattr(theirs.tree_, array)[order]
        assert_allclose(getattr(ours.tree_, array), expected, atol=1e-9, err_msg=array)
    for side in ("children_left", "children_right"):
        children = np.append(order, -1)[getattr(ours.tree_, side)]
        assert_array_equal(children, getattr(theirs.tree_, side)[order])
    assert (ours.decision_path(table) != theirs.decision_path(table)[:, order]).nnz == 0
    assert (ours.get_depth(), ours.get_n_leaves()) == (theirs.get_depth(), theirs.get_n_leaves())
    assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-9)
    assert_allclose(ours.predict(table), theirs.predict(table))


@both_kinds
@pytest.mark.parametrize("limit", LIMITS, ids=str)
def test_each_limit_on_growth_gives_the_same_tree(name, y, limit):
    assert_same_tree(name, X, y, **limit)


@pytest.mark.parametrize("criterion", ["gini", "entropy", "log_loss"])
def test_each_classification_criterion_gives_the_same_tree(criterion):
    assert_same_tree("DecisionTreeClassifier", X, CLASSES, criterion=criterion)


@pytest.mark.parametrize("criterion", ["squared_error", "absolute_error", "poisson"])
def test_each_regression_criterion_gives_the_same_tree(criterion):
    assert_same_tree("DecisionTreeRegressor", X, COUNTS, criterion=criterion)


@pytest.mark.parametrize("class_weight", ["balanced", {0: 3.0, 2: 0.5}], ids=str)
def test_class_weights_give_the_same_tree(class_weight):
    assert_same_tree("DecisionTreeClassifier", X, CLASSES, class_weight=class_weight)


def test_poisson_makes_no_leaf_of_zeros():
    for tree in fit_both("DecisionTreeRegressor", [[0], [0], [1]], [0, 0, 3], criterion="poisson"):
        assert tree.predict([[0], [1]]).tolist() == [1, 1]


def test_unweighted_samples_give_the_same_tree():
    assert_same_tree("DecisionTreeRegressor", X, NUMBERS, weights=None)


@both_kinds
def test_several_outputs_give_the_same_tree(name, y):
    assert_same_tree(name, X, np.column_stack([y, CLASSES]))


@both_kinds
@pytest.mark.parametrize("table", [X_GAPS, X_SPARSE], ids=["missing", "sparse"])
@pytest.mark.usefixtures("kept_sparse")
def test_missing_values_and_sparse_tables_give_the_same_tree(name, y, table):
    assert_same_tree(name, table, y)


@both_kinds
def test_the_pruning_path_is_the_same(name, y):
    ours, theirs = (
        tree.cost_complexity_pruning_path(X, y, WEIGHTS)
        for tree in fit_both(name, X, y, min_samples_leaf=30)
    )
    assert_allclose(ours.ccp_alphas, theirs.ccp_alphas, atol=1e-12)
    assert_allclose(ours.impurities, theirs.impurities)


def test_a_forest_without_randomness_is_the_same_forest():
    parameters = {"n_estimators": 2, "bootstrap": False, "max_features": None, "max_depth": 3}
    ours, theirs = fit_both("RandomForestClassifier", X, CLASSES, WEIGHTS, **parameters)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X))
    assert_allclose(ours.feature_importances_, theirs.feature_importances_)


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("DecisionTreeRegressor", {"splitter": "random", "min_samples_leaf": 5}),
        ("DecisionTreeRegressor", {"max_features": 2, "min_samples_leaf": 5}),
        ("RandomForestRegressor", {"n_estimators": 10, "max_samples": 0.5}),
        ("RandomForestClassifier", {"n_estimators": 10, "class_weight": "balanced_subsample"}),
        ("ExtraTreesRegressor", {"n_estimators": 10}),
        ("ExtraTreesClassifier", {"n_estimators": 10}),
    ],
    ids=str,
)
def test_random_growth_scores_alike_on_held_out_samples(name, parameters):
    y = CLASSES > 0 if "Classifier" in name else NUMBERS
    pairs = (fit_both(name, X[::2], y[::2], random_state=seed, **parameters) for seed in range(20))
    scores = np.array([[model.score(X[1::2], y[1::2]) for model in pair] for pair in pairs])
    differences = scores[:, 0] - scores[:, 1]
    assert abs(differences.mean()) < 4 * differences.std() / np.sqrt(len(differences))
