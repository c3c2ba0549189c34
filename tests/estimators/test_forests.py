"""What a fitted forest offers beyond predictions."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pairs import CLASSES, NUMBERS, X
from sklearn import clone
from sklearn.metrics import mean_absolute_error

import clearwood as cw

LABELS = np.array(["low", "middle", "high"])[CLASSES]


def regressor(n_estimators=6, **parameters):
    return cw.RandomForestRegressor(n_estimators, random_state=0, **parameters).fit(X, NUMBERS)


def mean_prediction(trees):
    return np.mean([tree.predict(X) for tree in trees], axis=0)


def out_of_bag_mean(forest, method):
    left_out = np.array([~np.isin(np.arange(len(X)), rows) for rows in forest.estimators_samples_])
    answers = np.array([getattr(tree, method)(X) for tree in forest])
    return np.einsum("tr,tr...->r...", left_out / left_out.sum(axis=0), answers)


def test_a_forest_averages_its_trees_probabilities():
    forest = cw.RandomForestClassifier(6, max_depth=3, random_state=0).fit(X, LABELS)
    shares = np.mean([tree.predict_proba(X) for tree in forest.estimators_], axis=0)
    assert_allclose(forest.predict_proba(X), shares)
    assert_array_equal(forest.predict(X), forest.classes_[shares.argmax(axis=1)])
    assert set(forest[0].predict(X)) == {0, 1, 2}


def test_a_warm_start_grows_the_forest_that_one_fit_would():
    warm = regressor(2, warm_start=True).set_params(n_estimators=6).fit(X, NUMBERS)
    assert_array_equal(warm.apply(X), regressor().apply(X))
    assert_array_equal(warm.estimators_samples_, regressor().estimators_samples_)


def test_a_warm_start_cannot_remove_trees():
    with pytest.raises(ValueError, match="n_estimators=2 must be larger"):
        regressor(warm_start=True).set_params(n_estimators=2).fit(X, NUMBERS)


def test_predictions_and_pickles_follow_edits_of_the_list_of_trees():
    forest = regressor()
    del forest.estimators_[1:3]
    forest.estimators_ += regressor(max_depth=2).estimators_[:1]
    expected = mean_prediction(forest.estimators_)
    assert len(forest) == len(forest.estimators_samples_) == 5
    assert_allclose(forest.predict(X), expected)
    assert_allclose(pickle.loads(pickle.dumps(forest)).predict(X), expected)


def test_a_tree_that_is_fitted_again_in_place_changes_the_forest():
    forest = regressor()
    forest.estimators_[0].fit(X, -NUMBERS)
    assert_allclose(forest.predict(X), mean_prediction(forest.estimators_))


def test_a_tree_of_other_features_is_refused():
    forest = regressor()
    forest.estimators_.append(cw.DecisionTreeRegressor().fit(X[:, :2], NUMBERS))
    with pytest.raises(ValueError, match="the forest's columns"):
        forest.predict(X)


def test_each_tree_is_the_one_that_its_in_bag_samples_give():
    forest = regressor(max_depth=2, max_samples=400)
    for tree, rows in zip(forest, forest.estimators_samples_, strict=True):
        alone = cw.DecisionTreeRegressor(max_depth=2).fit(X[rows], NUMBERS[rows])
        assert len(rows) == 400
        assert_allclose(tree.predict(X[rows]), alone.predict(X[rows]))


@pytest.mark.parametrize("kind", [cw.RandomForestClassifier, cw.ExtraTreesClassifier])
def test_a_clone_of_a_tree_grows_it_again_from_its_in_bag_samples(kind):
    forest = kind(2, bootstrap=True, random_state=0).fit(X, CLASSES)
    rows = forest.estimators_samples_[1]
    assert_array_equal(clone(forest[1]).fit(X[rows], CLASSES[rows]).apply(X), forest[1].apply(X))


def test_out_of_bag_predictions_come_from_the_trees_that_did_not_draw_the_sample():
    forest = regressor(30, oob_score=mean_absolute_error)
    expected = out_of_bag_mean(forest, "predict")
    assert_allclose(forest.oob_prediction_, expected)
    assert forest.oob_score_ == pytest.approx(mean_absolute_error(NUMBERS, expected))


def test_out_of_bag_classes_come_from_the_trees_that_did_not_draw_the_sample():
    forest = cw.RandomForestClassifier(30, max_depth=3, oob_score=True, random_state=0)
    expected = out_of_bag_mean(forest.fit(X, LABELS), "predict_proba")
    assert_allclose(forest.oob_decision_function_, expected)
    assert forest.oob_score_ == np.mean(forest.classes_[expected.argmax(axis=1)] == LABELS)


def test_a_sample_that_every_tree_drew_is_left_out_of_the_score():
    with pytest.warns(UserWarning, match="do not have OOB scores"):
        forest = regressor(1, oob_score=True)
    scored = ~np.isnan(forest.oob_prediction_)
    assert_array_equal(np.flatnonzero(~scored), np.unique(forest.estimators_samples_))
    assert forest.oob_score_ == pytest.approx(forest.score(X[scored], NUMBERS[scored]))


def test_the_forests_paths_are_its_trees_paths_side_by_side():
    forest = regressor(max_depth=3)
    paths, starts = forest.decision_path(X)
    for number, tree in enumerate(forest):
        assert (paths[:, starts[number] : starts[number + 1]] != tree.decision_path(X)).nnz == 0
        assert_array_equal(forest.apply(X)[:, number], tree.apply(X))
