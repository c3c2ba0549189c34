"""`split_table`, `depth_curve` and `stability`, beside doing each the long way."""

import numpy as np
import pandas as pd
import pytest
from naive import Cart
from sklearn.datasets import load_diabetes, load_wine
from sklearn.model_selection import GroupKFold, validation_curve

from clearwood import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    RandomForestClassifier,
    depth_curve,
    split_table,
    stability,
    surrogate_importance,
)


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"a": random.random(90).round(2), "b": random.choice(list("uvwx"), 90)})
    X["c"] = np.where(random.random(90) < 0.2, np.nan, random.integers(0, 5, 90))
    return X, ((X.a > 0.5) * 1 + (X.b == "u") + (random.random(90) < 0.3)).to_numpy()


@pytest.mark.parametrize("node", [0, 1, 2])
def test_each_columns_gain_is_the_best_that_a_naive_search_finds(table, node):
    X, y = table
    weights = 1.0 + np.arange(len(y)) % 3
    tree = DecisionTreeClassifier(min_samples_leaf=2).fit(X, y, weights)
    found = split_table(tree, X, y, node, sample_weight=weights)
    rows = frozenset(tree.decision_path(X)[:, node].nonzero()[0].tolist())
    cells = X.astype(object).where(X.notna(), None).T.to_numpy().tolist()
    cart = Cart(cells, [y.tolist()], weights.tolist(), "gini", min_rows=2)
    best = pd.DataFrame(cart.questions(rows)).groupby("column").gain.max() / cart.weight(rows)
    assert dict(zip(found.feature, found.gain, strict=True)) == pytest.approx(
        best.rename(dict(enumerate(X))).to_dict()
    )
    assert found.gain.is_monotonic_decreasing
    assert found.feature[0] == X.columns[tree.tree_.feature[node]]
    assert found.left_rows[0] == tree.tree_.n_node_samples[node + 1]


def test_a_given_threshold_replaces_the_best_one(table):
    X, y = table
    tree = DecisionTreeRegressor(max_depth=1).fit(X, y)
    row = split_table(tree, X, y, thresholds={"a": 0.2}).set_index("feature").loc["a"]
    assert (row.question, row.left_rows) == ("a <= 0.2", (X.a <= 0.2).sum())
    assert [row.left_impurity, row.right_impurity] == pytest.approx(
        [y[X.a <= 0.2].var(), y[X.a > 0.2].var()]
    )
    for thresholds, cause in [
        ({"a": 7}, "one way"),
        ({"b": 1}, "no threshold"),
        ({"z": 1}, "columns are"),
    ]:
        with pytest.raises(ValueError, match=cause):
            split_table(tree, X, y, thresholds=thresholds)


@pytest.mark.parametrize(
    ("tree", "load", "scoring"),
    [
        (DecisionTreeClassifier(class_weight="balanced"), load_wine, None),
        (DecisionTreeClassifier(min_samples_leaf=0.05), load_wine, "neg_log_loss"),
        (DecisionTreeClassifier(max_features=3, random_state=0), load_wine, None),
        (DecisionTreeRegressor(), load_diabetes, None),
        (DecisionTreeRegressor(ccp_alpha=40.0), load_diabetes, "neg_mean_absolute_error"),
    ],
)
def test_a_depth_curve_has_the_scores_of_refitting_at_each_depth(tree, load, scoring):
    X, y = load(return_X_y=True, as_frame=True)
    curve = depth_curve(tree, X, y, scoring=scoring, max_depth=6)
    train, test = validation_curve(
        tree, X, y, param_name="max_depth", param_range=range(1, 7), scoring=scoring
    )
    expected = [np.arange(1, 7), train.mean(axis=1), test.mean(axis=1), test.std(axis=1)]
    assert curve.to_numpy() == pytest.approx(np.column_stack(expected))


def test_a_depth_curve_keeps_groups_whole_and_runs_to_the_full_depth(table):
    X, y = table
    groups = np.arange(len(y)) // 9
    curve = depth_curve(DecisionTreeClassifier(), X, y, groups=groups)
    assert curve.equals(depth_curve(DecisionTreeClassifier(), X, y, GroupKFold(5), groups=groups))
    assert curve.train.iloc[-1] > max(curve.train.iloc[-2], 0.99)


def test_a_real_split_is_stable_and_one_on_noise_is_not():
    random = np.random.default_rng(0)
    X = (
        pd.DataFrame(random.random((400, 9)))
        .add_prefix("x")
        .assign(kind=random.choice(list("abcd"), 400))
    )
    y = 4 * (X.kind < "c") + 2 * ((X.kind < "c") & (X.x0 > 0.5)) + random.normal(size=400)
    found = stability(DecisionTreeRegressor(max_depth=2).fit(X, y), X, y, 40).set_index("question")
    assert found.frequency.iloc[0] == 1
    assert found.frequency.iloc[1] < 0.6
    assert found.frequency.iloc[2] > 0.9
    assert (found.feature_frequency >= found.frequency).all()


def test_resampling_whole_groups_exposes_a_split_that_rests_on_one_group():
    groups = np.repeat(np.arange(8), 30)
    X, y = (groups == 0)[:, None] * 1.0, groups == 0
    tree = DecisionTreeClassifier().fit(X, y)
    assert stability(tree, X, y).frequency[0] == 1
    assert stability(tree, X, y, groups=groups).frequency[0] == pytest.approx(
        1 - (7 / 8) ** 8, abs=0.15
    )


@pytest.mark.parametrize("explain", [split_table, stability, surrogate_importance, depth_curve])
def test_a_forest_or_other_columns_are_refused(table, explain):
    X, y = table
    with pytest.raises(TypeError, match="single"):
        explain(RandomForestClassifier(2).fit(X, y), X, y)
    with pytest.raises(ValueError, match="feature names should match"):
        explain(DecisionTreeClassifier().fit(X, y), X.rename(columns={"a": "z"}), y)
