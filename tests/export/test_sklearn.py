"""Converting fitted models from and to scikit-learn's."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pairs import CLASSES, COUNTS, NUMBERS, WEIGHTS, X_GAPS, X, depth_first, their_class
from sklearn.dummy import DummyRegressor
from sklearn.exceptions import NotFittedError

import clearwood as cw

LABELS = np.array(["low", "middle", "high"])[CLASSES]
FEW = {"n_estimators": 3}
CASES = {
    "classes": ("DecisionTreeClassifier", LABELS, {"criterion": "entropy"}),
    "numbers": ("DecisionTreeRegressor", NUMBERS, {}),
    "best first": ("DecisionTreeRegressor", NUMBERS, {"max_leaf_nodes": 20}),
    "medians": ("DecisionTreeRegressor", NUMBERS, {"criterion": "absolute_error"}),
    "counts": ("DecisionTreeRegressor", COUNTS, {"criterion": "poisson"}),
    "monotonic": ("DecisionTreeClassifier", CLASSES > 0, {"monotonic_cst": [1, -1, 1, 0]}),
    "two numbers": ("DecisionTreeRegressor", np.column_stack([NUMBERS, COUNTS]), {}),
    "two classes": ("RandomForestClassifier", np.column_stack([CLASSES, CLASSES > 0]), FEW),
    "forest": ("RandomForestClassifier", LABELS, FEW),
    "extra trees": ("ExtraTreesRegressor", NUMBERS, FEW),
}
each_case = pytest.mark.parametrize(("name", "y", "parameters"), CASES.values(), ids=CASES)
needs_categories = pytest.mark.skipif(
    not hasattr(their_class("DecisionTreeRegressor")(), "categorical_features"),
    reason="scikit-learn has categories from 1.10",
)


def answers(model, table):
    found = getattr(model, "predict_proba", model.predict)(table)
    return np.hstack(found) if isinstance(found, list) else found


def assert_alike(converted, source, table):
    assert type(converted).__name__ == type(source).__name__
    assert_allclose(answers(converted, table), answers(source, table), atol=1e-12)
    assert_allclose(converted.feature_importances_, source.feature_importances_, atol=1e-9)
    if hasattr(source, "classes_"):
        assert_array_equal(converted.predict(table), source.predict(table))


@each_case
def test_a_model_from_scikit_learn_predicts_as_before(name, y, parameters):
    theirs = their_class(name)(min_samples_leaf=3, random_state=0, **parameters)
    ours = cw.from_sklearn(theirs.fit(X_GAPS, y, WEIGHTS))
    assert_alike(ours, theirs, np.vstack([X, X_GAPS]))
    assert_alike(cw.to_sklearn(ours), theirs, np.vstack([X, X_GAPS]))
    here, there = (getattr(model, "estimators_", [model])[0].tree_ for model in (ours, theirs))
    for array in ("value", "impurity", "n_node_samples", "weighted_n_node_samples"):
        assert_allclose(getattr(here, array), getattr(there, array)[depth_first(there)], atol=1e-9)


@each_case
def test_a_model_handed_to_scikit_learn_predicts_as_before(name, y, parameters):
    ours = getattr(cw, name)(min_samples_leaf=3, random_state=0, **parameters)
    theirs = pickle.loads(pickle.dumps(cw.to_sklearn(ours.fit(X_GAPS, y, WEIGHTS))))
    assert isinstance(theirs, their_class(name))
    assert_alike(theirs, ours, np.vstack([X, X_GAPS]))


@pytest.mark.parametrize("splitter", ["best", "random"])
@pytest.mark.parametrize("scale", [1e-3, 1, 1e30])
def test_float64_rows_beside_a_threshold_go_where_the_float32_cast_sends_them(splitter, scale):
    theirs = their_class("DecisionTreeRegressor")(splitter=splitter, random_state=0)
    theirs.fit(X[:, :1] * scale, NUMBERS)
    single = theirs.tree_.threshold[theirs.tree_.feature == 0].astype(np.float32)
    halves = np.arange(-3, 4)[:, None] / 2 * np.spacing(single) + single
    rows = np.array([np.nextafter(halves, -np.inf), halves, np.nextafter(halves, np.inf)])
    rows, ours = rows.reshape(-1, 1), cw.from_sklearn(theirs)
    assert_array_equal(ours.apply(rows), theirs.apply(rows))
    assert_array_equal(cw.to_sklearn(ours).apply(rows), theirs.apply(rows))


@needs_categories
@pytest.mark.parametrize("n_levels", [5, 80])
@pytest.mark.parametrize(
    "name", ["DecisionTreeRegressor", "RandomForestRegressor", "ExtraTreesRegressor"]
)
def test_scikit_learns_categories_keep_their_routes_for_missing_and_unseen_levels(name, n_levels):
    codes = np.arange(len(X)) % n_levels
    shops = pd.Series([f"shop {code}" for code in codes]).mask(np.isnan(X_GAPS[:, 0]))
    frame = pd.DataFrame({"size": X[:, 0], "shop": shops.astype("category")})
    theirs = their_class(name)(categorical_features=["shop"], max_depth=4, random_state=0)
    theirs.fit(frame, NUMBERS + codes % 3)
    for table in (frame, frame.assign(shop=pd.Categorical(["new"] * len(X)))):
        assert_alike(cw.from_sklearn(theirs), theirs, table)


def test_a_quantile_forest_becomes_a_random_forest_of_its_means():
    ours = cw.QuantileForestRegressor(3, random_state=0).fit(X, NUMBERS)
    theirs = cw.to_sklearn(ours)
    assert isinstance(theirs, their_class("RandomForestRegressor"))
    assert_allclose(theirs.predict(X), ours.predict(X), atol=1e-12)


def test_column_names_survive_both_conversions():
    frame = pd.DataFrame(X, columns=list("abcd"))
    ours = cw.RandomForestRegressor(2).fit(frame, NUMBERS)
    assert cw.from_sklearn(cw.to_sklearn(ours)).feature_names_in_.tolist() == list("abcd")


def test_a_value_on_a_short_threshold_goes_left_in_scikit_learn_too():
    ours = cw.DecisionTreeRegressor().fit([[0.0], [0.2]], [1, 2])
    assert ours.tree_.threshold[0] == pytest.approx(0.1)
    assert cw.to_sklearn(ours).predict([[0.1]]) == ours.predict([[0.1]]) == 1


@pytest.mark.parametrize(
    "values",
    [["a", "b"], pd.to_datetime(["2020", "2021"]), [2**24, 2**24 + 1], [1.0, 1 + 1e-9], [0, 1e39]],
    ids=["text", "dates", "large codes", "close numbers", "beyond float32"],
)
def test_a_column_that_scikit_learn_cannot_hold_is_refused_by_name(values):
    ours = cw.DecisionTreeRegressor().fit(pd.DataFrame({"odd": values}), [1, 2])
    with pytest.raises(ValueError, match=r"cannot convert .*odd"):
        cw.to_sklearn(ours)


def test_only_fitted_trees_and_forests_are_converted():
    with pytest.raises(TypeError, match="DummyRegressor"):
        cw.from_sklearn(DummyRegressor().fit(X, NUMBERS))
    with pytest.raises(NotFittedError):
        cw.from_sklearn(their_class("RandomForestRegressor")())
    with pytest.raises(NotFittedError):
        cw.to_sklearn(cw.RandomForestRegressor())


def test_a_poisson_tree_that_drew_only_zeros_has_no_impurity():
    theirs = their_class("RandomForestRegressor")(10, criterion="poisson", random_state=0)
    theirs.fit(X[:20], np.arange(20) == 0)
    marked = [np.isinf(tree.tree_.impurity).any() for tree in theirs.estimators_]
    tree = cw.from_sklearn(theirs).estimators_[marked.index(True)]
    assert [(rule.prediction, rule.spread) for rule in cw.extract_rules(tree)] == [(0, 0)]


def test_an_impurity_that_was_rounded_below_zero_is_zero():
    theirs = their_class("DecisionTreeRegressor")(random_state=0).fit(X, COUNTS * 1234.567 + 0.1)
    assert theirs.tree_.impurity.min() < 0
    assert min(rule.spread for rule in cw.extract_rules(cw.from_sklearn(theirs))) == 0


@pytest.mark.parametrize("trained", [["a", "b", None], ["a", None, np.nan], [None, np.nan, 2]])
def test_none_stays_a_level_of_its_own_as_in_scikit_learn(trained):
    kind = their_class("DecisionTreeRegressor")
    if "categorical_features" not in kind().get_params():
        pytest.skip("scikit-learn has categories from 1.10 on")
    frame = pd.DataFrame(
        {"c": pd.Series(np.repeat(np.array(trained, object), [50, 30, 20]), dtype=object)}
    )
    theirs = kind(categorical_features=["c"]).fit(frame, np.repeat([0, 1, 2], [50, 30, 20]))
    ours = pickle.loads(pickle.dumps(cw.from_sklearn(theirs)))
    cells = pd.DataFrame({"c": pd.Series([*trained, None, np.nan] * 300, dtype=object)})
    for rows in (cells, cells[:5], cells[3:4], cells[4:5]):
        assert_array_equal(ours.predict(rows), theirs.predict(rows))
