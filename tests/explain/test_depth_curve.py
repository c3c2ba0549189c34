import numpy as np
import pytest
from sklearn.datasets import load_diabetes, load_wine
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    LeaveOneOut,
    StratifiedKFold,
    validation_curve,
)

from clearwood import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    depth_curve,
)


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
    folds = (StratifiedKFold if load is load_wine else KFold)(5, shuffle=True, random_state=0)
    train, test = validation_curve(
        tree, X, y, param_name="max_depth", param_range=range(1, 7), cv=folds, scoring=scoring
    )
    expected = [np.arange(1, 7), train.mean(axis=1), test.mean(axis=1), test.std(axis=1)]
    assert curve.to_numpy() == pytest.approx(np.column_stack(expected))


def test_a_depth_curve_is_not_misled_by_a_table_sorted_by_its_target():
    X = np.arange(200.0)[:, None]
    problem = DecisionTreeRegressor(max_depth=4), X, X[:, 0]
    curve = depth_curve(*problem)
    assert curve.validation.iloc[-1] > 0.95
    assert depth_curve(*problem, cv=KFold(5)).validation.iloc[-1] < 0
    assert curve.equals(depth_curve(*problem))
    assert not curve.equals(depth_curve(*problem, random_state=1))


def test_a_depth_curve_has_no_r2_for_folds_of_one_sample():
    X = np.arange(8.0)[:, None]
    assert depth_curve(DecisionTreeRegressor(), X, X[:, 0], LeaveOneOut()).validation.isna().all()


def test_a_depth_curve_takes_one_score(table):
    with pytest.raises(ValueError, match="one score"):
        depth_curve(DecisionTreeClassifier(), *table, scoring=["accuracy", "f1_macro"])


def test_a_depth_curve_keeps_groups_whole_and_runs_to_the_full_depth(table):
    X, y = table
    groups = np.arange(len(y)) // 9
    curve = depth_curve(DecisionTreeClassifier(), X, y, groups=groups)
    assert curve.equals(depth_curve(DecisionTreeClassifier(), X, y, GroupKFold(5), groups=groups))
    assert curve.train.iloc[-1] > max(curve.train.iloc[-2], 0.99)
