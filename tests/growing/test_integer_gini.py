"""Where rows can be counted, a search of its own must find what the general one finds."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from clearwood import DecisionTreeClassifier, ExtraTreesClassifier, RandomForestClassifier
from clearwood.growing import builder, grower_factory

LIMITS = [{}, {"min_samples_leaf": 4}, {"min_weight_fraction_leaf": 0.002}]


def problem(n_rows, n_classes, seed):
    random = np.random.default_rng(seed)
    normal = random.normal(size=(8, n_rows))
    X = pd.DataFrame(
        {
            "many": normal[0],
            "noise": normal[1],
            "twin": normal[0],
            "hundreds": normal[2].round(2),
            "few": normal[3].round(),
            "mostly zero": normal[4] * (random.random(n_rows) < 0.1),
            "gaps": np.where(random.random(n_rows) < 0.2, np.nan, normal[5]),
            "flag": normal[6] > 1,
            "constant": 1.0,
            "levels": pd.Categorical(normal[7].round()),
            "many levels": pd.Categorical(random.integers(70, size=n_rows)),
        }
    )
    signal = normal[[0, 2, 5, 7]].sum(axis=0) + random.normal(size=n_rows)
    return X, np.floor(signal * n_classes / 8).astype(int) % n_classes


def assert_same_either_way(estimator, monkeypatch, *training):
    def splits():
        tree = estimator.fit(*training)._model.trees.joined
        branches = tree.nodes[tree.nodes["code"] >= 0]
        return branches, tree.leaf_rows, tree.levels

    counted = splits()
    monkeypatch.setattr(grower_factory, "MAX_CLASSES", 0)
    for ours, general in zip(counted, splits(), strict=True):
        assert_array_equal(ours, general)


@pytest.mark.parametrize("limits", LIMITS, ids=str)
@pytest.mark.parametrize("n_classes", [2, 5, 32])
@pytest.mark.parametrize("kind", [RandomForestClassifier, ExtraTreesClassifier])
def test_a_forest_is_the_one_that_the_general_search_grows(kind, n_classes, limits, monkeypatch):
    forest = kind(2, random_state=0, **limits)
    assert_same_either_way(forest, monkeypatch, *problem(6000, n_classes, seed=n_classes))


@pytest.mark.parametrize("limits", LIMITS, ids=str)
@pytest.mark.parametrize("n_classes", [2, 9])
def test_a_weighted_tree_settles_ties_as_the_general_search_does(n_classes, limits, monkeypatch):
    X, y = problem(20_000, n_classes, seed=1)
    weights = np.random.default_rng(0).integers(4, size=len(y))
    assert_same_either_way(DecisionTreeClassifier(**limits), monkeypatch, X, y, weights)


def test_weights_too_large_to_count_give_the_same_tree():
    X, y = problem(500, 3, seed=2)
    X = X.drop(columns="many levels")
    light, heavy = (DecisionTreeClassifier().fit(X, y, np.full(500, w)) for w in (2**16, 2**18))
    assert_array_equal(light.tree_.threshold, heavy.tree_.threshold)


def test_a_tree_does_not_depend_on_how_many_are_grown_in_one_call(monkeypatch):
    X, y = problem(300, 3, seed=3)
    together = RandomForestClassifier(9, random_state=0, min_samples_leaf=3).fit(X, y)
    monkeypatch.setattr(builder, "ROWS_PER_BATCH", 1)
    monkeypatch.setattr(builder, "QUICK_CELLS", 0)
    apart = RandomForestClassifier(9, random_state=0, min_samples_leaf=3).fit(X, y)
    assert_array_equal(together.apply(X), apart.apply(X))
    assert_array_equal(together.predict_proba(X), apart.predict_proba(X))
