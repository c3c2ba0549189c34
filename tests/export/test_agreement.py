"""SQL in real databases, and ONNX in onnxruntime, against the model itself."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble

import clearwood
from clearwood import (
    DecisionTreeClassifier,
    DecisionTreeClassifierCV,
    DecisionTreeRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from clearwood.model.nodes import FLAG_BITS

SIZES = ["XS", "S", "M", "L", "XL", "2XL", "3XL"]
AWKWARD = [
    "it's",
    'say "x"',
    "back\\slash\\",
    "a\r\nb",
    "δ18O [‰]",
    "%s ?",
    "--",
    "Yes",
    "yes",
    " ",
]


@pytest.fixture
def agrees(target, assert_agrees):
    return lambda model, X: assert_agrees(target.predict(model, X), model, X)


def mixed_table(random, rows, unseen=False):
    def labels(known, other):
        return random.choice(
            np.array([*known, *[other] * (len(known) // 3 * unseen)], object), rows
        )

    def ticks(span):
        return pd.to_timedelta(random.integers(-span, span, rows), "us")

    frame = pd.DataFrame(
        {
            "number": random.normal(size=rows),
            "count": pd.array(random.integers(-5, 9, rows), "Int64"),
            "flag": pd.array(random.random(rows) < 0.4, "boolean"),
            "text": labels(AWKWARD, "YES"),
            "town": labels([f"town {k}" for k in range(70)], "nowhere"),
            "code": pd.Categorical(labels([0, 0.1, 7, -3], 0.30000000000000004)),
            "size": pd.Categorical(labels(SIZES, "?"), SIZES + ["?"] * unseen, ordered=True),
            "day": pd.Timestamp("1970-03-01") + ticks(10**14).round("D"),
            "moment": (pd.Timestamp("2021-10-31 01:00", tz="UTC") + ticks(4 * 10**9)).tz_convert(
                "Europe/Oslo"
            ),
            "wait": ticks(10**11),
        }
    )
    return frame.mask(random.random(frame.shape) < 0.12)


def on_thresholds(model, X, random):
    """Make rows of thresholds, the floats next to them, and missing values."""
    nodes = model._model.trees.joined.nodes
    nodes = nodes[(nodes["code"] >= 0) & np.isfinite(nodes["number"])]
    rows = X[random.integers(len(X), size=400)]
    for column in range(X.shape[1]):
        cuts = nodes["number"][nodes["code"] >> FLAG_BITS == column]
        near = [cuts, np.nextafter(cuts, np.inf), np.nextafter(cuts, -np.inf), cuts * np.nan]
        if len(cuts):
            rows[:, column] = random.choice(np.concatenate(near), len(rows))
    return rows


@cache
def mixed_model(kind):
    random = np.random.default_rng(list(kind.encode()))
    X = mixed_table(random, 250)
    classes, numbers = random.choice(AWKWARD[:4], (len(X), 2)), random.normal(size=(len(X), 2))
    model, y = {
        "tree": (DecisionTreeClassifier(), classes[:, 0]),
        "regression tree": (DecisionTreeRegressor(), numbers[:, 0]),
        "forest": (RandomForestClassifier(8), classes[:, 0]),
        "impure forest": (RandomForestClassifier(7, min_samples_leaf=3), classes[:, 0]),
        "regression forest": (RandomForestRegressor(5), numbers[:, 0]),
        "two labels": (RandomForestClassifier(3, min_samples_leaf=4), classes),
        "two labels in a tree": (DecisionTreeClassifier(min_samples_leaf=4), classes),
        "two numbers": (RandomForestRegressor(3, min_samples_leaf=4), numbers),
    }[kind]
    return model.set_params(random_state=0).fit(X, y), mixed_table(random, 300, unseen=True)


@pytest.mark.parametrize(
    "kind",
    [
        "tree",
        "regression tree",
        "forest",
        "impure forest",
        "regression forest",
        "two labels",
        "two labels in a tree",
        "two numbers",
    ],
)
def test_every_kind_of_column_agrees_with_missing_values_and_unseen_labels(agrees, kind):
    agrees(*mixed_model(kind))


def test_missing_values_that_training_never_met_go_the_same_way(agrees):
    random = np.random.default_rng(0)
    X = mixed_table(random, 500).dropna()
    forest = RandomForestRegressor(3, random_state=0).fit(X, random.normal(size=len(X)))
    agrees(forest, mixed_table(random, 200, unseen=True))


@pytest.mark.parametrize("seed", range(3))
def test_values_on_and_next_to_thresholds_agree(agrees, seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(150, 3)) * 10.0 ** random.integers(-25, 25, 3)
    X[:, 0] = 1 + random.integers(99, size=len(X)) * 2.0**-52
    X[random.random(X.shape) < 0.05] = np.nan
    forest = RandomForestRegressor(3, random_state=seed).fit(X, random.normal(size=len(X)))
    agrees(forest, on_thresholds(forest, X, random))


def test_a_forest_from_scikit_learn_agrees_on_its_thresholds(agrees):
    random = np.random.default_rng(0)
    X = random.normal(size=(100, 2))
    theirs = ensemble.ExtraTreesClassifier(3, random_state=0).fit(X, random.integers(3, size=100))
    forest = clearwood.from_sklearn(theirs)
    agrees(forest, on_thresholds(forest, X, random))


@pytest.mark.parametrize("zone", [None, "Asia/Kolkata"])
@pytest.mark.parametrize("start", ["1960-05-05", "1969-12-31 23:59:59", "2024-02-29 23:59:59"])
def test_dates_a_microsecond_from_a_threshold_agree(database, assert_agrees, start, zone):
    first = pd.Timestamp(start, tz=zone)
    X = pd.DataFrame({"at": first + pd.to_timedelta(np.arange(999_950, 1_000_050), "us")})
    tree = DecisionTreeRegressor().fit(X[::2], np.arange(50))
    assert_agrees(database.predict(tree, X), tree, X)


def test_a_split_on_being_missing_alone_agrees(agrees):
    def table(label):
        labels = ["a", label, None, "a", "a", "a", "a"]
        return {
            "number": [1.0, 2.0, None, 1.0, 1.0, 1.0, 1.0],
            "text": labels,
            "ordered": pd.Categorical(labels, ["a", label], ordered=True),
        }

    for name in table("b"):
        for y in ([0, 0, 1, 0, 0, 0, 0], [0, 1, 2, 0, 0, 0, 0]):
            tree = DecisionTreeRegressor().fit(pd.DataFrame(table("b"))[[name]], y)
            agrees(tree, pd.DataFrame(table("unseen"))[[name]])


@pytest.mark.parametrize(
    "levels",
    [
        [2**53, 2**53 + 1, 2**53 + 2, 2**53 + 3],
        [True, False],
        ["1", "01", "1.0", "None"],
        [0.0, 5e-324, 1e308, -1.5],
    ],
    ids=["long integers", "booleans", "digits", "floats"],
)
def test_levels_of_other_types_agree(agrees, levels):
    X = pd.DataFrame({"level": pd.Categorical.from_codes([*range(len(levels)), -1], levels)})
    agrees(DecisionTreeRegressor().fit(X, np.arange(len(X))), X)


@pytest.mark.parametrize(
    "labels", [[-3, 2**62 + 1], [False, True], [1.0, 1e20], AWKWARD, ["", "x" * 70, "x" * 71]]
)
@pytest.mark.parametrize("model", [DecisionTreeClassifier(), RandomForestClassifier(3)])
def test_classes_keep_their_type_and_spelling(agrees, model, labels):
    X = np.arange(len(labels) * 5.0)[:, None]
    agrees(model.set_params(random_state=0).fit(X, np.repeat(labels, 5)), X)


def test_dates_as_classes_come_out_as_text(target):
    days = ["2020-01-01", "2021-06-30"]
    tree = DecisionTreeClassifier().fit([[0], [1]], np.array(days, "datetime64[D]"))
    assert target.predict(tree, np.array([[0.0], [1.0]]))[0].tolist() == days


def test_a_tie_goes_to_the_first_class(agrees):
    random = np.random.default_rng(0)
    X, new = random.random((60, 2)), random.random((100, 2))
    forest = RandomForestClassifier(2, random_state=0).fit(X, random.integers(3, size=60))
    assert (forest.predict_proba(new).max(axis=1) == 0.5).any()
    agrees(forest, new)
    agrees(DecisionTreeClassifier().fit([[0, 0], [0, 0]], ["b", "a"]), new)


def test_costs_decide_the_class(agrees):
    X = np.repeat([[0.0], [1.0], [2.0]], 60, axis=0)
    y = np.repeat(["a", "a", "b", "c"], [60, 40, 20, 60])
    costs = [[0, 1, 1], [5, 0, 5], [1, 1, 0]]
    tree = DecisionTreeClassifierCV(cv=3, costs=costs, rule="min", random_state=0).fit(X, y)
    assert tree.predict(X[::60]).tolist() == ["a", "b", "c"]
    assert tree.predict_proba(X[::60]).argmax(axis=1).tolist() == [0, 0, 2]
    agrees(tree, X[::60])


def test_trees_that_are_one_leaf_agree(agrees):
    X = pd.DataFrame({"text": ["a", "b", "a"], "number": [1.0, 2.0, 3.0]})
    agrees(DecisionTreeRegressor().fit(X, [0.1] * 3), X)
    agrees(RandomForestRegressor(3).fit(X, [0] * 3), X)
    agrees(RandomForestClassifier(3).fit(X, ["only"] * 3), X)
    forest = RandomForestClassifier(12, random_state=0).fit(X, ["x", "y", "z"])
    assert {tree.get_n_leaves() == 1 for tree in forest.estimators_} == {True, False}
    agrees(forest, X)


def test_more_trees_than_an_expression_is_deep_are_added_in_order(agrees):
    random = np.random.default_rng(0)
    X = random.random((12, 1))
    agrees(RandomForestRegressor(1100, max_depth=1, random_state=0).fit(X, random.random(12)), X)


def test_more_classes_than_a_function_takes_arguments_agree(agrees):
    X = np.arange(402.0)[:, None]
    agrees(RandomForestClassifier(2, random_state=0).fit(X, np.arange(402) // 2), X)


def test_a_tree_1500_levels_deep_agrees(agrees):
    X = np.arange(1501.0)[:, None]
    tree = DecisionTreeClassifier().fit(X, np.arange(1501) % 2)
    assert tree.get_depth() == 1500
    agrees(tree, X)


def test_a_full_tree_deeper_than_sqlite_nests_agrees(agrees):
    X = np.arange(2.0**13)[:, None]
    tree = DecisionTreeRegressor().fit(X, X[:, 0])
    assert tree.get_depth() == 13
    agrees(tree, np.append(X[::37], [[np.nan]], axis=0))


def test_awkward_column_names_agree(agrees):
    names = [
        *AWKWARD[:-3],
        "prediction",
        "probabilities",
        "x0",
        "source",
        "value_14",
        "é" * 40,
        "$x",
    ]
    X = pd.DataFrame(np.eye(len(names)), columns=names).assign(label="a")
    agrees(DecisionTreeRegressor().fit(X, np.arange(len(X))), X)


def test_single_precision_columns_get_the_answers_of_their_written_values(target, assert_agrees):
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(300, 2)).round(1), columns=["a", "b"])
    forest = RandomForestRegressor(3, random_state=0).fit(X[:40], X.sum(axis=1)[:40])
    assert_agrees(target.predict(forest, X.astype(np.float32).astype(np.float64)), forest, X)
