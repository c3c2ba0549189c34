from itertools import product

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn import ensemble, inspection
from sklearn.datasets import load_diabetes, load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import clearwood
from clearwood import partial_dependence


@pytest.mark.parametrize(
    ("kind", "load", "features", "resolution"),
    [
        (ensemble.RandomForestRegressor, load_diabetes, [2], 100),
        (ensemble.RandomForestClassifier, load_wine, [9, 12], 7),
    ],
)
def test_dependence_is_scikit_learns_brute_answer(kind, load, features, resolution):
    X, y = load(return_X_y=True)
    theirs = kind(5, random_state=0).fit(X, y)
    options = {"kind": "both", "sample_weight": np.arange(len(X)) % 3}
    ours = clearwood.from_sklearn(theirs)
    found = partial_dependence(ours, X, features, grid_resolution=resolution, **options)
    for column, grid in zip(features, found.grid_values, strict=True):
        ends = np.quantile(X[:, column], [0.05, 0.95])
        np.testing.assert_allclose(grid, np.linspace(*ends, resolution))
    options["custom_values"] = dict(zip(features, found.grid_values, strict=True))
    expected = inspection.partial_dependence(theirs, X, features, method="brute", **options)
    np.testing.assert_allclose(found.individual, expected.individual, atol=1e-10)
    np.testing.assert_allclose(found.average, expected.average, atol=1e-10)
    summed = partial_dependence(ours, X, features, **options | {"kind": "average"})
    np.testing.assert_allclose(summed.average, expected.average, atol=1e-10)


@pytest.mark.parametrize("target", ["numbers", "two classes"])
@pytest.mark.parametrize(
    "features", [["town"], ["size", "colour"], ["owner", "town"], ["count", "colour", "owner"]]
)
def test_dependence_is_the_prediction_with_the_columns_set(mixed, forest_for, target, features):
    forest, X = forest_for(target), mixed[0]
    grids = partial_dependence(forest, X, features).grid_values
    rows = X.iloc[:5]
    custom_values = dict(zip(features, grids, strict=True))
    found = partial_dependence(forest, rows, features, custom_values=custom_values, kind="both")
    points = pd.DataFrame(product(*grids), columns=features)
    every = rows.drop(columns=features).merge(points, how="cross")[list(X)]
    expected = forest.predict(every) if target == "numbers" else forest.predict_proba(every)[:, 1:]
    np.testing.assert_allclose(found.individual.reshape(-1, len(every)), expected.T, atol=1e-10)


def test_the_grid_is_neither_truncated_nor_missing():
    days = pd.date_range("2020-01-01", periods=300)
    X = pd.DataFrame({"whole": np.arange(300), "incomplete": [np.nan, *range(299)], "day": days})
    tree = clearwood.DecisionTreeRegressor().fit(X, np.arange(300))
    whole, incomplete, day = (partial_dependence(tree, X, name).grid_values[0] for name in X)
    assert whole[0] == pytest.approx(14.95)
    assert np.isfinite(incomplete).all()
    assert day[0] == np.datetime64("2020-01-15T22:48")


def test_a_missing_or_unseen_value_can_be_on_the_grid(mixed, forest_for):
    forest, X = forest_for("number"), mixed[0]
    found = partial_dependence(forest, X, "colour", custom_values={"colour": ["pink", None]})
    expected = [forest.predict(X.assign(colour=colour)).mean() for colour in ("pink", None)]
    np.testing.assert_allclose(found.average[0], expected)


def test_the_average_is_the_same_bytes_on_any_threads(mixed, forest_for):
    forest = forest_for("number", n_estimators=50)
    one, three = (
        partial_dependence(forest.set_params(n_jobs=n), mixed[0], "size").average for n in (1, 3)
    )
    assert np.array_equal(one, three)


def test_another_librarys_model_is_answered_too():
    X = pd.DataFrame({"x": [0.0, 1, 2, 3]})
    line = LogisticRegression().fit(X, ["a", "a", "b", "b"])
    found = partial_dependence(line, X, ["x"])
    np.testing.assert_allclose(found.average[0], line.predict_proba(X)[:, 1])
    assert (found.feature_names, found.output_names) == (["x"], ["b"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"features": "sise"}, "Did you mean 'size'"),
        ({"features": [0, 0]}, "different ones"),
        ({"method": "recursion"}, "brute"),
        ({"kind": "all"}, "kind must be"),
        ({"percentiles": (0.9, 0.1)}, "rising"),
        ({"grid_resolution": 1}, "above 1"),
        ({"custom_values": {"size": ["big"]}}, 'column "size"'),
    ],
)
def test_bad_options_are_refused(mixed, forest_for, options, message):
    with pytest.raises(ValueError, match=message):
        partial_dependence(forest_for("number"), mixed[0], **{"features": "size"} | options)


@pytest.mark.parametrize("container", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
@pytest.mark.parametrize("features", ["count", "incomplete", "text", "flag", ["text", "count"]])
def test_a_pipeline_gets_the_answer_of_the_model_in_it(container, features):
    random = np.random.default_rng(0)
    X = pd.DataFrame({"count": random.integers(0, 20, 60), "incomplete": random.random(60)})
    X["text"], X["flag"] = random.choice(["b", "a", None], 60), random.random(60) < 0.5
    X.loc[:9, "incomplete"] = np.nan
    pipeline = make_pipeline(clearwood.DecisionTreeRegressor()).fit(X, random.random(60))
    table = container(X)
    found, expected = (
        partial_dependence(model, table, features, grid_resolution=4)
        for model in (pipeline, pipeline[0])
    )
    np.testing.assert_allclose(found.average, expected.average)
    assert list(map(list, found.grid_values)) == list(map(list, expected.grid_values))
    assert found.is_categorical == expected.is_categorical
    assert table["count"].to_numpy().dtype == np.int64


@pytest.mark.parametrize("X", [[[0], [1], [2], [3]], np.array([[0], [1], [2], [3], [np.nan]])])
def test_a_pipeline_takes_arrays_of_whole_numbers_or_with_missing_values(X):
    pipeline = make_pipeline(clearwood.DecisionTreeRegressor()).fit(X, np.arange(len(X)))
    found = partial_dependence(pipeline, X, 0, grid_resolution=2)
    np.testing.assert_allclose(found.grid_values[0], [0.15, 2.85])
    np.testing.assert_allclose(found.average, [[0, 3]])


def test_a_grid_of_dates_with_a_zone_can_be_given_back():
    X = pd.DataFrame({"when": pd.date_range("2024-03-01", periods=9, freq="h", tz="Asia/Tokyo")})
    tree = clearwood.DecisionTreeRegressor().fit(X, np.arange(9))
    grid = partial_dependence(tree, X, "when").grid_values[0]
    found = partial_dependence(tree, X, "when", custom_values={"when": grid})
    np.testing.assert_allclose(found.average[0], np.arange(9))


def test_a_grid_spans_the_largest_numbers():
    X = np.array([[-1.6e308], [0], [1.6e308]])
    tree = clearwood.DecisionTreeRegressor().fit(X, [1, 2, 3])
    found = partial_dependence(tree, X, 0, grid_resolution=3)
    np.testing.assert_allclose(found.grid_values[0], [-1.44e308, 0, 1.44e308])
    np.testing.assert_allclose(found.average, [[1, 2, 3]])


@pytest.mark.parametrize("features", [[True, True, False, False, False], slice(2)])
def test_columns_may_be_a_mask_or_a_slice(mixed, forest_for, features):
    found = partial_dependence(forest_for("number"), mixed[0], features, grid_resolution=2)
    assert found.feature_names == list(mixed[0].columns[:2])
