"""The figures are rpart 4.1's, given the same folds and the columns negated."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer, load_diabetes, load_wine
from sklearn.model_selection import GroupKFold, ShuffleSplit

from clearwood import (
    DecisionTreeClassifier,
    DecisionTreeClassifierCV,
    DecisionTreeRegressor,
    DecisionTreeRegressorCV,
    export_text,
    extract_rules,
    surrogate_importance,
)

RPART = {"min_samples_split": 20, "min_samples_leaf": 7}


def dealt(n_rows, count):
    folds = np.arange(n_rows) % count
    return [(np.flatnonzero(folds != k), np.flatnonzero(folds == k)) for k in range(count)]


def test_the_table_of_twelve_samples_is_rparts_and_one_standard_error_picks_two_splits():
    X, y = np.arange(1, 13)[:, None], [1, 2, 1, 2, 6, 7, 6, 7, 9, 9, 12, 12]
    tree = DecisionTreeRegressorCV(
        min_samples_split=4, min_samples_leaf=2, cp=0.01, cv=dealt(12, 3)
    )
    expected = [
        [0.7523992, 0, 1, 1.123560, 0.295984],
        [0.1880998, 1, 0.2476008, 0.364734, 0.141406],
        [0.0479846, 2, 0.0595010, 0.240963, 0.116959],
        [0.01, 3, 0.0115163, 0.240963, 0.116959],
    ]
    table = tree.fit(X, y).cp_table_
    assert list(table) == ["cp", "n_splits", "rel_error", "xerror", "xstd"]
    assert table.to_numpy() == pytest.approx(np.array(expected), abs=1e-6)
    assert tree.get_n_leaves() == 3


def test_the_table_for_diabetes_is_rparts():
    X, y = load_diabetes(return_X_y=True, scaled=False)
    tree = DecisionTreeRegressorCV(cp=0.02, cv=dealt(len(y), 10), **RPART).fit(X, y)
    expected = [
        [0.29154170, 0, 1.0000000, 1.0055000, 0.05058019],
        [0.08522756, 1, 0.7084583, 0.7801342, 0.05022797],
        [0.05660089, 2, 0.6232308, 0.7509613, 0.05161775],
        [0.03066113, 3, 0.5666299, 0.6512247, 0.04286424],
        [0.02030800, 4, 0.5359688, 0.6250089, 0.04124842],
        [0.02000000, 5, 0.5156608, 0.6462130, 0.04247918],
    ]
    assert tree.cp_table_.to_numpy() == pytest.approx(np.array(expected), abs=1e-6)
    assert tree.get_n_leaves() == 4
    assert tree.set_params(rule="min").fit(X, y).get_n_leaves() == 5


def test_the_table_and_the_importances_for_wine_are_rparts():
    X, y = load_wine(return_X_y=True, as_frame=True)
    tree = DecisionTreeClassifierCV(
        cp=0.01, cv=dealt(len(y), 10), risk="error", rule="min", **RPART
    )
    expected = [
        [0.49532710, 0, 1.0000000, 1.0000000, 0.06105585],
        [0.31775700, 1, 0.5046729, 0.4579439, 0.05569281],
        [0.05607477, 2, 0.1869159, 0.2803738, 0.04667644],
        [0.02803738, 3, 0.1308411, 0.1962617, 0.04022219],
        [0.01000000, 4, 0.1028037, 0.1775701, 0.03850185],
    ]
    assert tree.fit(X, y).cp_table_.to_numpy() == pytest.approx(np.array(expected), abs=1e-6)
    importances = surrogate_importance(tree, X, y)
    rparts = [64.23321, 58.11425, 44.8178, 42.57181, 35.24124, 31.03778, 28.2384, 23.18025]
    assert importances.tolist() == pytest.approx([*rparts, 20.60851, 2.412395, 1.608263, 0, 0])
    assert importances.index[0] == "flavanoids"


def test_the_brier_table_is_that_of_refitting_each_fold_with_ccp_alpha():
    X, y = load_breast_cancer(return_X_y=True)
    weights, folds = np.random.default_rng(0).uniform(1, 2, len(y)), dealt(len(y), 4)
    table = DecisionTreeClassifierCV(cv=folds, cp=0.005, **RPART).fit(X, y, weights).cp_table_
    root_impurity = 2 * np.average(y, weights=weights) * np.average(1 - y, weights=weights)
    cps = np.append(10 * table.cp[0], np.sqrt(table.cp[1:].to_numpy() * table.cp[:-1].to_numpy()))
    for cp, xerror in zip(cps, table.xerror, strict=True):
        loss = 0
        for train, test in folds:
            tree = DecisionTreeClassifier(ccp_alpha=cp * root_impurity, **RPART)
            shares = tree.fit(X[train], y[train], weights[train]).predict_proba(X[test])
            loss += weights[test] @ (2 * (shares[:, 1] - y[test]) ** 2)
        assert xerror == pytest.approx(loss / (root_impurity * weights.sum()))


@pytest.fixture(scope="module")
def rare_event():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"smokes": random.random(4000) < 0.3, "noise": random.random(4000)})
    return X, np.where(random.random(4000) < np.where(X.smokes, 0.25, 0.03), "ill", "well")


def test_the_default_risk_keeps_a_split_that_only_raises_a_rare_events_probability(rare_event):
    assert DecisionTreeClassifierCV().fit(*rare_event).get_n_leaves() == 2
    assert DecisionTreeClassifierCV(risk="error").fit(*rare_event).get_n_leaves() == 1


@pytest.mark.parametrize("risk", ["brier", "error"])
@pytest.mark.parametrize("costs", [[[0, 5], [1, 0]], {"ill": {"well": 5}, "well": {"ill": 1}}])
def test_costs_change_the_predicted_class_but_not_the_probability(rare_event, risk, costs):
    X, y = rare_event
    tree = DecisionTreeClassifierCV(costs=costs, risk=risk).fit(X, y)
    assert (tree.predict(X) == np.where(X.smokes, "ill", "well")).all()
    assert tree.predict_proba(X[X.smokes])[:, 0] == pytest.approx((y[X.smokes] == "ill").mean())
    assert tree.cp_table_.xerror[0] == pytest.approx(1, abs=1e-4)
    assert "class: ill" in export_text(tree)
    assert extract_rules(tree)[0].prediction == "ill"


@pytest.mark.parametrize(
    "costs",
    [[[0, 1]], [[1, 1], [1, 0]], [[0, -1], [1, 0]], {"ill": {}}, pd.Series({"ill": 5, "well": 1})],
)
def test_wrong_costs_are_refused(rare_event, costs):
    with pytest.raises(ValueError, match=r"costs\[true\]\[predicted\]"):
        DecisionTreeClassifierCV(costs=costs).fit(*rare_event)


@pytest.mark.parametrize("cv", [5, GroupKFold(5)])
def test_grouped_folds_do_not_reward_recognising_the_group(cv):
    random = np.random.default_rng(1)
    groups = np.repeat(np.arange(40), 10)
    X, y = random.random((40, 3))[groups], random.normal(size=40)[groups]
    assert DecisionTreeRegressorCV().fit(X, y).get_n_leaves() > 20
    assert DecisionTreeRegressorCV(cv=cv).fit(X, y, groups=groups).get_n_leaves() == 1


def test_a_splitter_that_tests_part_of_the_samples_gives_risks_on_the_same_scale():
    X, y = load_diabetes(return_X_y=True)
    tree = DecisionTreeRegressorCV(cv=ShuffleSplit(20, test_size=0.2, random_state=0)).fit(X, y)
    assert tree.cp_table_.xerror[0] == pytest.approx(1, abs=0.1)


def test_the_pruned_tree_is_the_plain_tree_at_the_chosen_cp_whatever_the_threads():
    X, y = load_diabetes(return_X_y=True)
    one, three = (DecisionTreeRegressorCV(n_jobs=threads).fit(X, y) for threads in (1, 3))
    plain = DecisionTreeRegressor(ccp_alpha=one.cp_ * y.var() * (1 + 1e-9)).fit(X, y)
    assert one.cp_table_.equals(three.cp_table_)
    assert one.predict(X) == pytest.approx(plain.predict(X))


def test_a_constant_target_gives_one_leaf_and_one_group_is_refused():
    X = np.arange(6)[:, None]
    assert DecisionTreeRegressorCV().fit(X, np.ones(6)).cp_table_.n_splits.tolist() == [0]
    with pytest.raises(ValueError, match="two groups"):
        DecisionTreeRegressorCV().fit(X, X[:, 0], groups=["a"] * 6)


def test_a_used_up_generator_of_splits_is_named():
    X = np.arange(6)[:, None]
    tree = DecisionTreeRegressorCV(cv=iter(dealt(6, 2))).fit(X, X[:, 0])
    with pytest.raises(ValueError, match="generator is used up"):
        tree.fit(X, X[:, 0])


@pytest.mark.parametrize(
    ("pruning", "plain"),
    [
        (DecisionTreeClassifierCV, DecisionTreeClassifier),
        (DecisionTreeRegressorCV, DecisionTreeRegressor),
    ],
)
def test_it_has_every_parameter_and_default_of_the_plain_tree(pruning, plain):
    """scikit-learn reads parameters from the signature, so each class spells them out."""
    assert plain().get_params().items() <= pruning().get_params().items()


@pytest.mark.parametrize("rare", ["a", "z"])
@pytest.mark.parametrize("n_rare", range(61, 67))
def test_one_leaf_under_balanced_costs_or_weights_predicts_the_common_class(rare, n_rare):
    X, y = np.zeros((400, 1)), np.where(np.arange(400) < n_rare, rare, "m")
    costs = {rare: {"m": (400 - n_rare) / n_rare}, "m": {rare: 1}}
    for tree in (
        DecisionTreeClassifierCV(costs=costs),
        DecisionTreeClassifierCV(class_weight="balanced"),
        DecisionTreeClassifier(class_weight="balanced"),
    ):
        assert tree.fit(X, y).predict(X[:1]).tolist() == ["m"]
