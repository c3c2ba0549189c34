"""Kinds of fault that users have reported against other tree libraries."""

import pickle
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import clearwood as cw

STEP = [0, 0, 1, 1]
NAN = np.nan


def column(*values):
    return np.array(values)[:, None]


def trees_of(model):
    return getattr(model, "estimators_", [model])


@pytest.fixture(params=["DecisionTree", "RandomForest", "ExtraTrees"])
def family(request):
    return request.param


@pytest.fixture
def make(family):
    """Make a model of each family whose trees see every row and column."""

    def build(task="Classifier", **parameters):
        if family != "DecisionTree":
            whole = {"n_estimators": 3, "bootstrap": False, "max_features": None}
            parameters = whole | parameters
        return getattr(cw, family + task)(random_state=0, **parameters)

    return build


@pytest.fixture(params=[cw.RandomForestClassifier, cw.ExtraTreesClassifier])
def bagged(request):
    return lambda **parameters: request.param(bootstrap=True, random_state=0, **parameters)


@pytest.fixture
def noisy():
    random = np.random.default_rng(0)
    X = random.normal(size=(120, 3))
    return X, X[:, 0] + random.normal(size=120)


def assert_same_splits(one, other):
    for ours, theirs in zip(trees_of(one), trees_of(other), strict=True):
        assert_array_equal(ours.tree_.feature, theirs.tree_.feature)
        assert_array_equal(ours.tree_.threshold, theirs.tree_.threshold)


@pytest.mark.parametrize("x", [1700000001 + np.arange(4), 1e-9 * np.arange(1, 5)])
def test_values_that_single_precision_would_blur_are_told_apart(make, family, x):
    model = make().fit(x[:, None], STEP)
    assert model.score(x[:, None], STEP) == 1
    assert family == "ExtraTrees" or {tree.get_n_leaves() for tree in trees_of(model)} == {2}


@pytest.mark.parametrize(
    "x", [(1.0, np.nextafter(1.0, 2)), (1.2e308, 1.6e308), (-1.6e308, 1.6e308), (0.0, 5e-324)]
)
def test_a_finite_threshold_parts_any_two_numbers(make, x):
    model = make().fit(column(*x), [0, 1])
    assert model.predict(column(*x)).tolist() == [0, 1]
    assert all(x[0] <= tree.tree_.threshold[0] < x[1] for tree in trees_of(model))


def test_the_two_zeros_are_one_value(make):
    model = make().fit(column(-0.0, -0.0, 0.0, 0.0), STEP)
    assert {tree.get_n_leaves() for tree in trees_of(model)} == {1}


@pytest.mark.parametrize(("scale", "shift"), [(1e-9, 0), (1, 1e9)])
def test_scaling_or_shifting_the_target_keeps_the_splits(make, noisy, scale, shift):
    X, y = noisy
    assert_same_splits(make("Regressor").fit(X, y), make("Regressor").fit(X, y * scale + shift))


NOTHING_TO_LEARN = {
    "constant target": ("Regressor", [[1, 2], [3, 4], [5, 6], [7, 8]] * 3, [0.1] * 12),
    "one class": ("Classifier", [[1, 2], [3, 4], [5, 6], [7, 8]] * 3, ["a"] * 12),
    "one row to classify": ("Classifier", [[1, 2]], ["a"]),
    "one row to regress": ("Regressor", [[1, 2]], [3.5]),
    "constant columns, classes": ("Classifier", [[1, 2]] * 12, STEP * 3),
    "constant columns, numbers": ("Regressor", [[1, 2]] * 12, STEP * 3),
}


@pytest.mark.parametrize("case", NOTHING_TO_LEARN)
def test_with_nothing_to_learn_there_is_one_leaf_that_can_be_explained(make, case):
    task, X, y = NOTHING_TO_LEARN[case]
    model = make(task).fit(X, y)
    tree = trees_of(model)[0]
    assert tree.get_n_leaves() == 1
    assert model.feature_importances_.tolist() == [0, 0]
    assert len(cw.export_text(tree).splitlines()) == 1
    assert str(cw.extract_rules(tree)).startswith("Always: ")
    assert "as for every row" in cw.why(tree, X[0])
    for copy in (cw.to_sklearn(model), pickle.loads(pickle.dumps(model))):
        assert_array_equal(copy.predict(X), model.predict(X))


@pytest.mark.parametrize("case", NOTHING_TO_LEARN)
def test_with_nothing_to_learn_a_tree_can_be_revisited(case):
    task, X, y = NOTHING_TO_LEARN[case]
    tree = getattr(cw, f"DecisionTree{task}")().fit(X, y)
    assert not (cw.split_table(tree, X, y)["gain"] > 1e-12).any()
    assert not cw.surrogate_importance(tree, X, y).any()
    assert cw.stability(tree, X, y, n_resamples=3).empty
    if len(y) > 1:
        assert cw.depth_curve(tree, X, y, cv=2)["validation"].notna().all()
        assert getattr(cw, f"DecisionTree{task}CV")().fit(X, y).get_n_leaves() == 1


@pytest.mark.parametrize("x", [(0.1, 0.7), (0.0011, 0.0012), (1700000002, 1700000003)])
def test_the_printed_threshold_is_the_one_that_routes_rows(make, x):
    tree = trees_of(make().fit(column(*x), [0, 1]))[0]
    printed = float(re.search(r"<= (\S+)", cw.export_text(tree))[1])
    # Where float32 can tell the rows apart, the next value is the next float32.
    above = min(np.nextafter(np.float32(printed), np.float32(np.inf)).item(), x[1])
    assert tree.predict(column(printed, above)).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("x", "y", "weights", "cause"),
    [
        ([1, np.inf], [0, 1], None, 'infinity in column "dose", row 1'),
        ([-np.inf, 1], [0, 1], None, 'infinity in column "dose", row 0'),
        ([1, 2], [0, NAN], None, "y contains NaN"),
        ([1, 2], [0, 1], [1, -1], "Negative values in sample_weight"),
        ([1, 2], [0, 1], [0, 0], "sample_weight must contain at least one non-zero"),
    ],
)
@pytest.mark.parametrize("task", ["Classifier", "Regressor"])
def test_an_impossible_value_is_blamed_on_its_column_or_argument(make, task, x, y, weights, cause):
    with pytest.raises(ValueError, match=cause):
        make(task).fit(pd.DataFrame({"age": [3.0, 4.0], "dose": x}), y, weights)


def test_being_missing_is_a_question_of_its_own(make):
    X = column(5, 5, NAN, NAN)
    model = make().fit(X, STEP)
    assert model.predict(X).tolist() == STEP
    tree = trees_of(model)[0]
    for text in (cw.export_text(tree), str(cw.extract_rules(tree)), cw.why(tree, [NAN])):
        assert "is missing" in text
        assert "inf" not in text


def test_missing_rows_count_in_the_impurities(make, family):
    tree = trees_of(make("Regressor").fit(column(1, 2, NAN, NAN), [0, 0, 4, 4]))[0].tree_
    assert tree.impurity[0] == pytest.approx(4)
    assert not tree.impurity[tree.feature < 0].any()
    assert family == "ExtraTrees" or tree.impurity.tolist() == [4, 0, 0]


@pytest.mark.parametrize("y", [[0, 0, 0, 1], [0, 1, 1, 1]])
def test_what_training_never_met_follows_the_larger_child(make, y):
    commoner = y[1]
    numbers = make().fit(column(*y), y)
    assert numbers.predict([[NAN]]) == cw.to_sklearn(numbers).predict([[NAN]]) == [commoner]
    labels = make().fit(pd.DataFrame({"c": ["ab"[k] for k in y]}), y)
    novel = pd.DataFrame({"c": ["z", None]})
    assert labels.predict(novel).tolist() == [commoner] * 2
    for rule in cw.extract_rules(trees_of(labels)[0]):
        assert rule.matches(novel).tolist() == [rule.prediction == commoner] * 2


def test_a_row_is_predicted_alike_whatever_levels_its_column_declares(make):
    X, y = pd.DataFrame({"c": pd.Categorical(list("abcdabcd"))}), [0, 1, 1, 0] * 2
    model = make().fit(X, y)
    alone = [model.predict(pd.DataFrame({"c": pd.Categorical([c])}))[0] for c in X["c"]]
    reordered = X.assign(c=X["c"].cat.reorder_categories(list("bdca")))
    assert alone == model.predict(reordered).tolist() == y


def test_the_region_code_na_in_a_file_is_a_category(make, tmp_path):
    path = tmp_path / "regions.csv"
    path.write_text("region,rich\n" + "EU,0\nNA,1\nAS,0\n" * 4)
    table = cw.read_table(path)
    text = cw.export_text(trees_of(make().fit(table[["region"]], table["rich"]))[0])
    assert table["region"].notna().all()
    assert "missing" not in text


@pytest.mark.parametrize(
    ("names", "cause"), [("ba", "same order"), ("abc", "unseen at fit time:\n- c"), ("a", "- b")]
)
def test_reordered_extra_or_absent_columns_are_refused(make, names, cause):
    table = pd.DataFrame({name: [1, 2, 3, 4] for name in "abc"})
    model = make().fit(table[["a", "b"]], STEP)
    with pytest.raises(ValueError, match=cause):
        model.predict(table[list(names)])


@pytest.mark.parametrize("task", ["Classifier", "Regressor"])
def test_whole_weights_give_the_tree_of_repeated_rows(noisy, task):
    X, y = noisy
    y, counts = y > 0 if task == "Classifier" else y, np.arange(len(y)) % 4
    tree = getattr(cw, f"DecisionTree{task}")
    weighted, repeated = tree().fit(X, y, counts), tree().fit(X.repeat(counts, 0), y.repeat(counts))
    assert_same_splits(weighted, repeated)
    assert_allclose(weighted.tree_.value, repeated.tree_.value)


def test_rows_of_weight_zero_move_no_threshold(make, noisy):
    X, y = noisy
    kept = np.arange(len(y)) % 3 > 0
    assert_same_splits(make("Regressor").fit(X, y, kept), make("Regressor").fit(X[kept], y[kept]))


def test_rows_of_weight_zero_are_never_drawn(bagged, noisy):
    X, y = noisy
    kept = np.arange(len(y)) % 3 > 0
    forest = bagged(n_estimators=20).fit(X, y > 0, kept)
    assert kept[np.concatenate(forest.estimators_samples_)].all()


@pytest.mark.parametrize("class_weight", ["balanced", "balanced_subsample", {0: 0, 1: 1}])
def test_a_tiny_sample_with_class_weights_still_gives_probabilities(bagged, noisy, class_weight):
    X, y = noisy
    forest = bagged(n_estimators=20, max_samples=1, class_weight=class_weight).fit(X, y > 2)
    assert_allclose(forest.predict_proba(X).sum(axis=1), 1)


def test_rows_that_are_never_out_of_bag_are_counted_and_left_out(bagged, noisy):
    X, y = noisy[0], noisy[1] > 0
    with pytest.warns(UserWarning, match="OOB") as caught:
        forest = bagged(n_estimators=3, oob_score=True).fit(X, y)
    always = np.all([np.isin(range(len(y)), rows) for rows in forest.estimators_samples_], axis=0)
    assert f"{always.sum()} of {len(y)}" in str(caught[0].message)
    assert np.isnan(forest.oob_decision_function_[always]).all()
    assert forest.oob_score_ == np.mean(
        forest.oob_decision_function_[~always].argmax(axis=1) == y[~always]
    )


@pytest.mark.filterwarnings("ignore:Some inputs do not have OOB")
@pytest.mark.parametrize("class_weight", ["balanced", "balanced_subsample"])
def test_under_balanced_resampling_no_drawn_row_is_out_of_bag(bagged, noisy, class_weight):
    X, y = noisy
    forest = bagged(n_estimators=1, oob_score=True, class_weight=class_weight).fit(X, y > 1.5)
    drawn = np.unique(forest.estimators_samples_[0])
    assert_array_equal(np.flatnonzero(np.isnan(forest.oob_decision_function_[:, 0])), drawn)
    assert forest[0].tree_.n_node_samples[0] == len(drawn)


@pytest.mark.parametrize("name", ["R&D <5%", "a,b", 'it\'s "x"', "$x$", "δ18O [‰]", "</script>"])
def test_a_column_is_named_as_it_was_typed(make, name):
    X = pd.DataFrame({name: [1, 2, 3, 4]})
    tree = trees_of(make().fit(X, STEP))[0]
    for text in (cw.export_text(tree), str(cw.extract_rules(tree)), cw.why(tree, X[:1])):
        assert f" {name} " in text


@pytest.mark.parametrize(
    "model",
    [cw.DecisionTreeClassifier(), cw.RandomForestClassifier(n_estimators=2, bootstrap=False)],
)
def test_a_tree_1500_levels_deep_is_explained_and_copied(model):
    X, y = np.arange(1501)[:, None], np.arange(1501) % 2
    tree = trees_of(model.fit(X, y))[0]
    assert tree.get_depth() == 1500
    assert cw.export_text(tree, max_depth=None).count("class:") == 1501
    assert len(cw.extract_rules(tree)) == 1501
    assert "because" in cw.why(tree, [1500])
    for copy in (cw.to_sklearn(model), pickle.loads(pickle.dumps(model))):
        assert_array_equal(copy.predict(X), y)


@pytest.mark.parametrize("tree", [cw.DecisionTreeClassifier(), cw.DecisionTreeRegressor()])
def test_a_split_that_gains_nothing_gives_no_negative_alpha(tree):
    path = tree.cost_complexity_pruning_path(column(*[0] * 5, *[1] * 10), [0, 0, 1, 1, 1] * 3)
    assert path.ccp_alphas.min() >= 0
