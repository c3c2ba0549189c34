"""Input that cannot be used is refused with its cause."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

from clearwood import DecisionTreeClassifier, DecisionTreeRegressor, RandomForestClassifier

X, Y = [[1.0, 2.0], [3.0, 4.0]], [0, 1]
REFUSALS = ValueError, TypeError
DATES = pd.to_datetime(["2020-01-01", "2021-01-01"])


def corrupt(form, field, value):
    matrix = form(np.array(X))
    getattr(matrix, field)[1] = value
    return matrix


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (np.empty((0, 2)), "0 sample"),
        (np.empty((2, 0)), "0 feature"),
        ([], "X is empty"),
        (pd.DataFrame(), "X is empty"),
        (pl.DataFrame(), "X is empty"),
        (pa.table({"a": []}), "X is empty"),
        (sparse.csr_array((0, 2)), "X is empty"),
        (None, "not NoneType"),
        ("data.csv", "read_table"),
        ({"a": [1, 2]}, "not dict"),
        ([{"a": 1}, {"a": 2}], "DataFrame"),
        ([1, 2], "Reshape your data"),
        (pd.Series([1, 2]), "Reshape your data"),
        (np.zeros((2, 2, 2)), "dim 3"),
        ([[1, 2], [3]], "differ in length"),
        ([["a", 2], ["b"]], "differ in length"),
        (np.array(X) * 1j, "Complex"),
        (pd.DataFrame({"a": [1, 2j]}, dtype=object), 'column "a"'),
        (pd.DataFrame({"a": [[1], [2]]}), 'column "a".*single values'),
        (pd.DataFrame({"a": ["x", [2]]}), 'column "a".*single values'),
        (pd.DataFrame({"a": [10**400, 1]}, dtype=object), 'column "a".*too large'),
        (pd.DataFrame({"a": [DATES[0], DATES[1].tz_localize("UTC")]}), 'column "a".*time zone'),
        (pd.DataFrame({"a": [DATES[0].tz_localize("UTC"), DATES[1]]}), 'column "a".*time zone'),
        (pl.DataFrame({"a": [[1], [2]]}), 'column "a".*single values'),
        (pl.DataFrame({"a": [1, 2]}).lazy(), "collect"),
        (pl.DataFrame({"a": ["x", "y"], "b": [1.0, np.inf]}), 'infinity in column "b", row 1'),
        (np.array([[1, 2], [3, "inf"]]), "infinity in column 1, row 1"),
        (pd.DataFrame(X, columns=["a", "a"]), 'more than one column named "a"'),
        (pd.DataFrame(X, columns=["a", 1]), "string names"),
        (sparse.csr_array([[1, np.nan], [1, 1]]), "NaN or infinity"),
        (corrupt(sparse.csr_array, "indices", 9), "X is a corrupt sparse"),
        (corrupt(sparse.csr_array, "indices", -1), "X is a corrupt sparse"),
        (corrupt(sparse.csc_array, "indices", 9), "X is a corrupt sparse"),
        (corrupt(sparse.csr_array, "indptr", 9), "X is a corrupt sparse"),
        (corrupt(sparse.coo_array, "row", 9), "X is a corrupt sparse"),
        (corrupt(sparse.lil_array, "rows", [0, 9]), "X is a corrupt sparse"),
    ],
)
def test_an_unusable_table_is_refused_with_the_cause(table, cause):
    with pytest.raises(REFUSALS, match=cause):
        DecisionTreeClassifier().fit(table, Y)


@pytest.mark.parametrize(
    ("model", "y", "cause"),
    [
        (DecisionTreeClassifier, None, "y is None"),
        (DecisionTreeClassifier, "species", "y should be a 1d array"),
        (DecisionTreeClassifier, [0, 1, 1], "X has 2 rows, y has 3"),
        (DecisionTreeClassifier, [[0], [1, 1]], "rows of y differ"),
        (DecisionTreeClassifier, [0.5, 1], "use a regressor"),
        (DecisionTreeClassifier, [np.inf, 1], "y contains infinity"),
        (DecisionTreeClassifier, ["a", np.nan], "missing value"),
        (DecisionTreeClassifier, np.array(["a", 1], object), "mixes text"),
        (DecisionTreeClassifier, sparse.csr_array([[0], [1]]), "sparse y"),
        (DecisionTreeRegressor, ["a", "b"], "Use a classifier"),
        (DecisionTreeRegressor, [np.inf, 1], "infinity"),
        (DecisionTreeRegressor, [1e200, 1], "beyond 1e"),
        (DecisionTreeRegressor, [1j, 1], "Complex"),
        (DecisionTreeRegressor, DATES, "dates or durations"),
    ],
)
def test_an_unusable_target_is_refused_with_the_cause(model, y, cause):
    with pytest.raises(ValueError, match=cause):
        model().fit(X, y)


@pytest.mark.parametrize(
    "weights", [[1], [[1], [1]], [1, np.nan], [1, np.inf], [1, None], ["a", "b"], [1e30, 1], -1]
)
def test_unusable_weights_are_refused_by_name(weights):
    with pytest.raises(ValueError, match="sample_weight"):
        DecisionTreeClassifier().fit(X, Y, weights)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("criterion", "squared_error"),
        ("n_estimators", 0),
        ("max_depth", 2.5),
        ("min_samples_leaf", 0),
        ("min_samples_split", 1),
        ("max_features", "auto"),
        ("max_samples", -1),
        ("max_bins", 1),
        ("ccp_alpha", np.nan),
        ("n_jobs", 0),
        ("random_state", -1),
        ("class_weight", {0: -1}),
        ("monotonic_cst", [1]),
        ("categorical_features", "a"),
        ("categorical_features", ["c"]),
        ("categorical_features", [2]),
        ("categorical_features", [-1]),
        ("categorical_features", [0.0]),
        ("categorical_features", [True]),
        ("categorical_features", [[0], [0, 1]]),
    ],
)
def test_a_wrong_parameter_is_refused_by_name(name, value):
    with pytest.raises(ValueError, match=name):
        RandomForestClassifier(**{name: value}).fit(pd.DataFrame(X, columns=["a", "b"]), Y)


@pytest.mark.parametrize(
    ("table", "choice", "cause"),
    [
        (pd.DataFrame({"a": ["x", "y"]}), None, "column \"a\".*'x'.*categorical_features"),
        (pd.DataFrame({"a": DATES}), ["a"], 'column "a".*make them text'),
        (sparse.csr_array(X), [0], "dense array or a frame"),
    ],
)
def test_a_column_that_cannot_be_what_was_chosen_is_named(table, choice, cause):
    with pytest.raises(ValueError, match=cause):
        DecisionTreeClassifier(categorical_features=choice).fit(table, Y)


@pytest.mark.parametrize(
    ("before", "after", "cause"),
    [
        ([1, 2], ["x", "y"], "had numbers in training, but now text such as 'x'"),
        ([1, 2], DATES, "had numbers in training, but now dates"),
        ([1, 2], [1, np.inf], "row 1"),
        (["01", "02"], [1, 2], "had labels such as '01' in training, but now 1"),
        (DATES, [1, 2], "had dates in training, but now numbers"),
        (DATES, ["1/2/2020", "1/2/2021"], "had dates in training, but now text"),
        (DATES, DATES - DATES[0], "had dates in training, but now durations"),
        (DATES, DATES.tz_localize("UTC"), "time zone"),
        (DATES.tz_localize("UTC"), DATES, "time zone"),
    ],
)
def test_a_column_whose_kind_has_changed_is_named(before, after, cause):
    tree = DecisionTreeClassifier().fit(pd.DataFrame({"a": before}), Y)
    with pytest.raises(ValueError, match=f'column "a".*{cause}'):
        tree.predict(pd.DataFrame({"a": after}))


@pytest.mark.parametrize("table", [[[1]], [[1, 2, 3]], sparse.csr_array((1, 1))])
def test_a_table_of_another_width_is_refused(table):
    with pytest.raises(ValueError, match="expecting 2 features"):
        DecisionTreeClassifier().fit(X, Y).predict(table)
