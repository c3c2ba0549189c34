from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble, inspection
from sklearn.datasets import load_diabetes, load_wine
from sklearn.linear_model import LogisticRegression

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
    X = pd.DataFrame({"whole": np.arange(300), "gaps": [np.nan, *range(299)], "day": days})
    tree = clearwood.DecisionTreeRegressor().fit(X, np.arange(300))
    whole, gaps, day = (partial_dependence(tree, X, name).grid_values[0] for name in X)
    assert whole[0] == pytest.approx(14.95)
    assert np.isfinite(gaps).all()
    assert day[0] == np.datetime64("2020-01-15T22:48")


def test_a_missing_or_unseen_value_can_be_asked_about(mixed, forest_for):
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
