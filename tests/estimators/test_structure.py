import pickle

import pandas as pd
import pytest
import sklearn.tree
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_diabetes

from clearwood import DecisionTreeRegressor


def test_the_views_methods_answer_as_scikit_learns_do():
    X, y = load_diabetes(return_X_y=True)
    X = X.astype("float32")
    ours = DecisionTreeRegressor(max_depth=2).fit(X, y).tree_
    theirs = sklearn.tree.DecisionTreeRegressor(max_depth=2, random_state=0).fit(X, y).tree_
    for view in (ours, pickle.loads(pickle.dumps(ours))):
        assert_array_equal(view.apply(X), theirs.apply(X))
        assert_array_equal(view.decision_path(X).toarray(), theirs.decision_path(X).toarray())
        assert_allclose(view.predict(X), theirs.predict(X))
        for normalize in (True, False):
            assert_allclose(
                view.compute_feature_importances(normalize),
                theirs.compute_feature_importances(normalize),
            )


def test_the_left_levels_are_those_that_reach_the_left_child():
    X = pd.DataFrame({"colour": ["red", "green", "blue", "amber"]})
    view = DecisionTreeRegressor(max_depth=1).fit(X, [0, 1, 0, 1]).tree_
    assert view.left_levels(0) == sorted(X.colour[view.apply(X) == view.children_left[0]])
    with pytest.raises(ValueError, match="Node 1 is not a split on a category"):
        view.left_levels(1)


def test_the_view_cannot_be_edited():
    view = DecisionTreeRegressor().fit([[0], [1]], [0, 1]).tree_
    with pytest.raises(ValueError, match="read-only"):
        view.threshold[0] = 9
    with pytest.raises(AttributeError, match="read-only"):
        view.max_depth = 9
