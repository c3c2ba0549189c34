import itertools

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_diabetes

from clearwood import DecisionTreeClassifier, DecisionTreeClassifierCV, DecisionTreeRegressor


def mixed_table(seed, rows=150):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(rows, 3)).round(1), columns=list("abc"))
    X["kind"] = random.choice(list("uvwxy"), rows)
    y = (X.a * X.b > 0) + (X.kind < "w") * 1 + (random.random(rows) < 0.2)
    X.loc[random.random(rows) < 0.1, "b"] = np.nan
    return X, y, random.integers(1, 4, rows)


def fewest_errors(X, y, depth):
    errors = len(y) - np.bincount(y, minlength=1).max()
    for column, cut in itertools.product(range(X.shape[1]), [0, 1]) if depth and errors else ():
        left = X[:, column] <= cut
        errors = min(
            errors, sum(fewest_errors(X[side], y[side], depth - 1) for side in (left, ~left))
        )
    return errors


@pytest.mark.parametrize("seed", range(4))
def test_it_finds_the_optimal_tree_when_every_split_is_a_candidate(seed):
    random = np.random.default_rng(seed)
    X, y = random.integers(0, 2, (120, 5)), random.integers(0, 3, 120)
    tree = DecisionTreeClassifier(max_depth=3, lookahead=True).fit(X, y)
    assert (tree.predict(X) != y).sum() == fewest_errors(X, y, 3)


def test_it_sees_an_interaction_that_misleads_the_greedy_tree():
    random = np.random.default_rng(0)
    X = random.integers(0, 2, (400, 3))
    y = X[:, 0] ^ X[:, 1]
    X[:, 2] = np.where(random.random(400) < 0.7, y, 1 - y)
    assert DecisionTreeClassifier(max_depth=2).fit(X, y).score(X, y) < 0.8
    assert DecisionTreeClassifier(max_depth=2, lookahead=True).fit(X, y).score(X, y) == 1
    assert DecisionTreeClassifierCV(max_depth=2, lookahead=True, cv=3).fit(X, y).score(X, y) == 1


@pytest.mark.parametrize("depth", [1, 2, 3, 4, 5])
def test_it_beats_greedy_on_its_training_rows_and_keeps_the_limits(depth):
    X, y, weights = mixed_table(depth)
    limits = {"max_depth": depth, "min_samples_leaf": 4, "min_weight_fraction_leaf": 0.03}
    greedy = DecisionTreeClassifier(**limits).fit(X, y, weights)
    tree = DecisionTreeClassifier(lookahead=True, **limits).fit(X, y, weights)
    assert tree.score(X, y, weights) >= greedy.score(X, y, weights) + 0.01 * (depth > 1)
    leaves = tree.apply(X)
    assert tree.get_depth() <= depth
    assert (np.bincount(leaves)[leaves] == tree.tree_.n_node_samples[leaves]).all()
    assert tree.tree_.n_node_samples.min() >= 4
    assert tree.tree_.weighted_n_node_samples.min() >= 0.03 * weights.sum()


def test_it_lowers_squared_error_and_threads_do_not_change_it():
    X, y = load_diabetes(return_X_y=True)
    X, y = np.tile(X, (3, 1)), np.tile(y, 3)
    one, three = (
        DecisionTreeRegressor(max_depth=3, lookahead=True, n_jobs=k).fit(X, y) for k in (1, 3)
    )
    assert one.score(X, y) > DecisionTreeRegressor(max_depth=3).fit(X, y).score(X, y) + 0.005
    assert one.predict(X).tobytes() == three.predict(X).tobytes()


@pytest.mark.parametrize(
    ("parameters", "named"),
    [({}, "max_depth"), ({"max_depth": 2, "max_leaf_nodes": 3}, "max_leaf_nodes")],
)
def test_what_it_cannot_honour_is_refused_by_name(parameters, named):
    with pytest.raises(ValueError, match=named):
        DecisionTreeClassifier(lookahead=True, **parameters).fit([[0], [1]], [0, 1])
