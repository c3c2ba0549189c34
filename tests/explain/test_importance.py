import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.sparse import csr_array
from sklearn import ensemble, inspection
from sklearn.datasets import load_wine
from sklearn.linear_model import LinearRegression
from sklearn.metrics import brier_score_loss, f1_score, make_scorer, roc_auc_score

import clearwood
from clearwood import oob_curve, oob_importance, permutation_importance
from clearwood.explain.importance import permuted_scores


@pytest.mark.parametrize(
    ("target", "options"),
    [
        ("number", {}),
        ("number", {"scoring": "neg_mean_squared_error", "max_samples": 0.5}),
        ("number", {"scoring": "neg_mean_absolute_error", "sample_weight": np.arange(400) % 3}),
        ("numbers", {"n_repeats": 11}),
        ("two classes", {"sample_weight": np.arange(400) % 3, "max_samples": 90}),
        ("two classes", {"scoring": make_scorer(f1_score, pos_label="yes")}),
        ("two classes", {"scoring": lambda model, X, y: (model.predict(X) == y)[X.owner].mean()}),
        ("four classes", {"scoring": "neg_brier_score"}),
        ("four classes", {"scoring": "neg_log_loss"}),
        ("two outputs", {"scoring": None, "n_repeats": 1}),
    ],
)
def test_permutation_importance_is_scikit_learns(mixed, forest_for, target, options):
    X, y = mixed[0], mixed[1][target]
    if target == "two outputs":
        y = np.minimum(y, 1)
        forest = clearwood.RandomForestClassifier(8, random_state=0).fit(X, y)
    else:
        forest = forest_for(target)
    options = {"random_state": 3, "n_repeats": 2} | options
    expected = inspection.permutation_importance(forest, X, y, **options)
    found = permutation_importance(forest, X, y, **options)
    for field in expected:
        np.testing.assert_allclose(found[field], expected[field], atol=1e-10)
    assert found.feature_names == list(X)


def test_several_scores_on_scikit_learns_own_trees_a_few_groups_at_a_time(monkeypatch):
    monkeypatch.setattr(permuted_scores, "MAX_BATCH_VALUES", 3000)
    X, y = load_wine(return_X_y=True)
    X, y = X.astype(np.float32), y == 1
    theirs = ensemble.RandomForestClassifier(10, max_depth=3, random_state=0).fit(X[::2], y[::2])
    options = {"scoring": ["roc_auc", "accuracy"], "random_state": 0, "n_repeats": 2}
    expected = inspection.permutation_importance(theirs, X, y, **options)
    found = permutation_importance(clearwood.from_sklearn(theirs), csr_array(X), y, **options)
    for name in expected:
        np.testing.assert_allclose(found[name].importances, expected[name].importances, atol=1e-9)


def test_the_brier_score_of_two_classes_is_scikit_learns_whatever_the_labels(mixed, forest_for):
    X, y = mixed[0], mixed[1]["two classes"]
    scorer = make_scorer(
        brier_score_loss, response_method="predict_proba", greater_is_better=False, pos_label="yes"
    )
    forest = forest_for("two classes")
    quick, slow = (
        permutation_importance(forest, X, y, scoring=scoring, random_state=0).importances
        for scoring in ("neg_brier_score", scorer)
    )
    np.testing.assert_allclose(quick, slow, atol=1e-12)


@pytest.mark.parametrize("container", [pd.DataFrame, pl.DataFrame, pd.DataFrame.to_numpy])
def test_any_model_works_and_twins_are_permuted_together(container):
    a, noise = np.random.default_rng(0).normal(size=(2, 2000))
    X = container(pd.DataFrame({"a": a, "noise": noise, "twin": a}))
    line = LinearRegression().fit(X, a)
    found = permutation_importance(line, X, a, feature_groups={"twins": [0, 2]}, random_state=0)
    assert found.feature_names[0] == "twins"
    np.testing.assert_allclose(found.importances_mean, [2, 0], atol=0.05)


def test_groups_give_the_same_by_traversal_as_by_copying(mixed, forest_for):
    X, y, forest = mixed[0], mixed[1]["number"], forest_for("number")
    options = {"feature_groups": [["town", "size"]], "random_state": 1}
    quick = permutation_importance(forest, X, y, **options)
    slow = permutation_importance(forest, X, y, scoring=type(forest).score, **options)
    assert quick.feature_names == ["town + size", "count", "colour", "owner"]
    np.testing.assert_allclose(quick.importances, slow.importances, atol=1e-12)


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        ({"a": ["sise"]}, "Did you mean 'size'"),
        ({"a": ["size"], "b": [0]}, 'column "size" twice'),
        ({"town": ["size"]}, "another column's name"),
        ({"a": []}, "has no columns"),
        ({1: ["size"], "1": ["town"]}, "Two columns or groups are named '1'"),
        (3, "must be like"),
    ],
)
def test_bad_groups_are_refused(mixed, forest_for, groups, message):
    with pytest.raises(ValueError, match=message):
        oob_importance(forest_for("number"), mixed[0], mixed[1]["number"], feature_groups=groups)


@pytest.mark.parametrize("target", ["number", "two classes", "four classes", "numbers"])
def test_out_of_bag_importance_agrees_with_shuffling_by_hand(mixed, forest_for, target):
    X, y, forest = mixed[0], mixed[1][target], forest_for(target, n_estimators=40)
    random, by_hand = np.random.default_rng(0), np.empty((5, 40))
    truth = y if "number" in target else y[:, None] == forest.classes_
    scale = 4 if target == "four classes" else 1
    for number, (tree, drawn) in enumerate(zip(forest, forest.estimators_samples_, strict=True)):
        rows = np.setdiff1d(np.arange(len(X)), drawn)
        predict = tree.predict if "number" in target else tree.predict_proba
        part = X.iloc[rows]
        before = np.mean((predict(part) - truth[rows]) ** 2)
        for place, name in enumerate(X):
            shuffled = part.assign(**{name: random.permutation(part[name])})
            after = np.mean((predict(shuffled) - truth[rows]) ** 2)
            by_hand[place, number] = (after - before) * scale
    found = oob_importance(forest, X, y)
    assert (abs(found.importances_mean - by_hand.mean(1)) < 4 * found.importances_error).all()
    assert found.importances_mean[0] == pytest.approx(by_hand[0].mean(), rel=0.1)
    same = oob_importance(forest.set_params(n_jobs=3), X, y)
    assert np.array_equal(same.importances, found.importances)


def test_a_noise_column_of_500_levels_ranks_below_a_useful_yes_or_no():
    random = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "noise": np.char.add("k", random.integers(0, 500, 3000).astype(str)),
            "useful": random.random(3000) < 0.5,
        }
    )
    y = random.random(3000) < 0.4 + 0.2 * X.useful
    forest = clearwood.RandomForestClassifier(random_state=0).fit(X, y)
    assert forest.feature_importances_.argmax() == 0
    for scoring in (None, "roc_auc"):
        noise, useful = oob_importance(forest, X, y, scoring).importances_mean
        assert abs(noise) < useful / 2


def test_the_curve_has_the_out_of_bag_score_of_each_smaller_forest(mixed):
    X, y, weights = mixed[0], mixed[1]["two classes"], np.arange(400) % 5

    def fit(trees):
        forest = clearwood.RandomForestClassifier(trees, oob_score=True, random_state=0)
        return forest.fit(X, y, weights)

    with pytest.warns(UserWarning, match="OOB"):
        small, large = fit(3), fit(40)
    curve = oob_curve(large, X, y).set_index("trees").score
    assert curve[[3, 40]].tolist() == [small.oob_score_, large.oob_score_]
    probabilities = large.oob_decision_function_[weights > 0, 1]
    auc = oob_curve(large, X, y, "roc_auc").score.iloc[-1]
    assert auc == pytest.approx(roc_auc_score(y[weights > 0], probabilities))


@pytest.mark.parametrize("function", [oob_curve, oob_importance, clearwood.surrogate_importance])
def test_another_table_is_noticed(mixed, forest_for, function):
    X, y = mixed[0], mixed[1]["number"]
    model = forest_for("number")
    if function is clearwood.surrogate_importance:
        model = clearwood.DecisionTreeRegressor(max_depth=2).fit(X, y)
    changed = X.copy()
    changed.loc[123, "count"] += 1
    others = {
        "X has 399 rows": (X[1:], y[1:]),
        "other values": (changed, y),
        "another order": (X[::-1], y[::-1]),
        "y differs": (X, y[::-1]),
    }
    for message, table in others.items():
        with pytest.raises(ValueError, match=message):
            function(model, *table)
    function(model, pl.from_pandas(X), list(y))


def test_models_without_bags_are_refused():
    X, y = load_wine(return_X_y=True)
    converted = clearwood.from_sklearn(ensemble.RandomForestClassifier(2).fit(X, y))
    for forest in (converted, clearwood.RandomForestClassifier(2, bootstrap=False).fit(X, y)):
        with pytest.raises(ValueError, match="bootstrap=True"):
            oob_importance(forest, X, y)
    with pytest.raises(TypeError, match="single tree"):
        oob_curve(clearwood.DecisionTreeClassifier().fit(X, y), X, y)


def test_groups_may_be_an_array_of_positions(mixed, forest_for):
    problem = forest_for("number"), mixed[0], mixed[1]["number"]
    listed = oob_importance(*problem, feature_groups=[[0, 1], [2, 3]])
    found = oob_importance(*problem, feature_groups=np.array([[0, 1], [2, 3]]))
    assert np.array_equal(found.importances, listed.importances)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scoring", ["neg_log_loss", "roc_auc_ovr"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_out_of_bag_rows_that_lack_a_rare_class_go_unscored(scoring, n_classes):
    X = np.random.default_rng(0).random((60, 2))
    y = (X[:, 0] * (n_classes - 1)).astype(int)
    y[:2] = n_classes - 1
    forest = clearwood.RandomForestClassifier(12, random_state=0).fit(X, y)
    sees_it = np.array([not {0, 1} <= set(drawn) for drawn in forest.estimators_samples_])
    assert 0 < sees_it.sum() < 12
    assert oob_importance(forest, X, y, scoring).importances.shape == (2, sees_it.sum())
    forest.estimators_ = [forest[number] for number in np.argsort(sees_it)]
    curve = oob_curve(forest, X, y, scoring)
    assert curve.score.notna().tolist() == sorted(sees_it)


@pytest.mark.parametrize("function", [oob_curve, oob_importance])
def test_a_score_that_does_not_suit_the_target_says_so(function):
    X, y = np.arange(30)[:, None], np.arange(30) // 2
    forest = clearwood.RandomForestClassifier(3, random_state=0).fit(X, y)
    with pytest.raises(ValueError, match="multiclass"):
        function(forest, X, y, "f1")


def test_a_class_without_weight_still_counts_out_of_bag():
    X, y = load_wine(return_X_y=True)
    options = {"class_weight": {0: 0, 1: 1, 2: 1}, "oob_score": True, "random_state": 0}
    forest = clearwood.RandomForestClassifier(60, **options).fit(X, y)
    assert oob_curve(forest, X, y).score.iloc[-1] == pytest.approx(forest.oob_score_)


def test_targets_and_weights_that_cannot_be_scored_are_refused():
    X, y = load_wine(return_X_y=True)
    tree = clearwood.DecisionTreeClassifier().fit(X, y)
    with pytest.raises(ValueError, match="No label in y, such as 10"):
        permutation_importance(tree, X, y + 10)
    with pytest.raises(ValueError, match="inconsistent numbers of samples"):
        permutation_importance(LinearRegression().fit(X, y), X[:100], y)
    few = {"sample_weight": np.arange(len(X)) == 0, "max_samples": 2, "random_state": 0}
    with pytest.raises(ValueError, match="Raise max_samples"):
        permutation_importance(tree, X, y, **few)
