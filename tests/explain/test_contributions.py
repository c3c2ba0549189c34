from itertools import combinations
from math import comb

import numpy as np
import pytest
import shap
from scipy.sparse import csr_array
from sklearn import ensemble
from sklearn.datasets import load_diabetes, load_wine

import clearwood
from clearwood import DecisionTreeClassifier, DecisionTreeRegressor, from_sklearn, shap_values
from clearwood.explain.contributions import contributions
from clearwood.model.conditions import condition_at
from clearwood.model.prediction.predict import predict_out_of_bag
from clearwood.model.statistics import statistics_of


def brute_force(model, number, row):
    """Shapley's formula over all subsets, where an unknown column follows the weights."""
    tree, statistics, width = model.trees[number], statistics_of(model, number), len(row)
    questions = {
        node: condition_at(tree, model.schema, node)
        for node in np.flatnonzero(tree.nodes["code"] >= 0)
    }
    sides = {node: one.sends_right(row[[one.column]])[0] for node, one in questions.items()}

    def expected(node, known):
        if node not in questions:
            return statistics.values[node]
        children = node + 1, node + tree.nodes["link"][node]
        if questions[node].column in known:
            return expected(children[int(sides[node])], known)
        weighed = (statistics.weights[child] * expected(child, known) for child in children)
        return sum(weighed) / statistics.weights[node]

    subsets = [set(s) for size in range(width + 1) for s in combinations(range(width), size)]
    worth = {frozenset(known): expected(0, known) for known in subsets}
    return np.array(
        [
            sum(
                (worth[known | {column}] - worth[known]) / (width * comb(width - 1, len(known)))
                for known in worth
                if column not in known
            )
            for column in range(width)
        ]
    )


@pytest.mark.parametrize(
    "target", ["number", "numbers", "two classes", "four classes", "two outputs"]
)
def test_values_equal_brute_force_with_categories_missing_values_and_unseen_levels(
    mixed, forest_for, target
):
    forest = forest_for(target, n_estimators=2, max_depth=7)
    rows = mixed[0].iloc[:9].copy()
    rows.loc[0, "town"], rows.loc[1, "colour"], rows.loc[2, "size"] = "new", "pink", np.nan
    found = shap_values(forest, rows)
    for row, values in zip(found.data, found.values, strict=True):
        expected = np.mean([brute_force(forest._model, tree, row) for tree in range(2)], axis=0)
        np.testing.assert_allclose(values.reshape(expected.shape), expected, atol=1e-12)
    total = found.base_values + found.values.sum(axis=1)
    np.testing.assert_allclose(total.reshape(9, -1), forest._predict_values(rows), atol=1e-12)


@pytest.mark.parametrize(
    ("kind", "load"),
    [(ensemble.RandomForestClassifier, load_wine), (ensemble.ExtraTreesRegressor, load_diabetes)],
)
def test_values_equal_those_of_shap_on_a_converted_forest(kind, load):
    X, y = load(return_X_y=True)
    theirs = kind(10, random_state=0).fit(X, y)
    expected, found = shap.TreeExplainer(theirs)(X[:40]), shap_values(from_sklearn(theirs), X[:40])
    assert found.values.shape == expected.values.shape
    np.testing.assert_allclose(found.values, expected.values, atol=1e-9, rtol=0)
    np.testing.assert_allclose(found.base_values, expected.base_values, atol=1e-9, rtol=0)


@pytest.mark.parametrize("X", [np.eye(150), csr_array(np.eye(150)), np.arange(1500.0)[:, None]])
def test_values_add_up_on_very_deep_trees(X):
    y = np.arange(150.0) if X.shape[1] > 1 else np.arange(1500) % 2
    tree = DecisionTreeRegressor().fit(X, y)
    found = shap_values(tree, X[::7])
    assert tree.get_depth() > 100
    np.testing.assert_allclose(found.base_values + found.values.sum(1), y[::7], atol=1e-9, rtol=0)


def test_values_add_up_with_more_classes_than_bits_in_a_word():
    X, y = np.random.default_rng(0).normal(size=(600, 4)), np.arange(600) % 150
    tree = DecisionTreeClassifier(min_samples_leaf=3).fit(X, y)
    found = shap_values(tree, X[:20])
    total = found.base_values + found.values.sum(axis=1)
    np.testing.assert_allclose(total, tree.predict_proba(X[:20]), atol=1e-12)


def test_values_add_up_under_weights_too_uneven_for_a_float():
    X, y = np.arange(8.0)[:, None], np.arange(8.0) ** 2
    tree = DecisionTreeRegressor().fit(X, y, 10.0 ** np.array([-9, 9, -9, 0, 9, 9, -9, -9]))
    found = shap_values(tree, X)
    np.testing.assert_allclose(found.base_values + found.values[:, 0], tree.predict(X), atol=1e-9)


@pytest.mark.parametrize("kind", [DecisionTreeClassifier, clearwood.RandomForestRegressor])
def test_a_single_leaf_owes_nothing_to_any_column(kind):
    found = shap_values(kind().fit([[1, 2], [3, 4]], [1, 1]), [[0, 0]])
    assert not found.values.any()
    assert found.base_values.ravel().tolist() == [1]


def test_a_row_gets_the_same_bytes_alone_and_among_others_on_any_threads(mixed, forest_for):
    forest, X = forest_for("four classes"), mixed[0]
    together = shap_values(forest.set_params(n_jobs=3), X)
    alone = shap_values(forest.set_params(n_jobs=1), X.iloc[[77]])
    assert np.array_equal(together[77].values, alone.values)


def test_out_of_bag_values_add_up_to_the_out_of_bag_prediction(mixed, forest_for):
    for trees in (3, 40):
        forest = forest_for("two classes", n_estimators=trees)
        model, features = forest._model, forest._features(mixed[0])
        found = contributions(model, features, out_of_bag=True)
        total = found.base_values + found.values.sum(axis=1)
        np.testing.assert_allclose(total, predict_out_of_bag(model, features), atol=1e-12)


def test_contributions_print_briefly_and_are_indexed_by_rows_alone(mixed, forest_for):
    found = shap_values(forest_for("two classes"), mixed[0][:30])
    assert repr(found) == "Contributions(values of shape (30, 5, 2), output_names=['no', 'yes'])"
    for key in (np.s_[:, :, 1], np.s_[:, 0], "size"):
        with pytest.raises(TypeError, match="rows only"):
            found[key]
