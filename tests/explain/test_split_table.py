import numpy as np
import pandas as pd
import pytest
from naive import Cart

from clearwood import DecisionTreeClassifier, DecisionTreeRegressor, split_table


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
        ({"c": None}, "cannot be missing"),
        ({"b": 1}, "no threshold"),
        ({"z": 1}, "no column 'z'"),
    ]:
        with pytest.raises(ValueError, match=cause):
            split_table(tree, X, y, thresholds=thresholds)


@pytest.mark.parametrize("n_outputs", [1, 2])
@pytest.mark.parametrize(
    "criterion", ["gini", "entropy", "squared_error", "poisson", "absolute_error"]
)
def test_the_first_split_has_the_impurities_of_the_trees_own_nodes(criterion, n_outputs):
    random = np.random.default_rng(0)
    X, y = random.random((60, 3)), random.integers(0, 4, (60, n_outputs))
    weights = random.random(60) * (np.arange(60) % 7 > 0)
    kind = DecisionTreeClassifier if criterion in ("gini", "entropy") else DecisionTreeRegressor
    tree = kind(criterion=criterion, max_depth=1).fit(X, y, weights)
    best = split_table(tree, X, y, sample_weight=weights).iloc[0]
    found = [best.impurity + best.gain, best.left_impurity, best.right_impurity]
    assert found == pytest.approx(tree.tree_.impurity.tolist(), rel=1e-12)
