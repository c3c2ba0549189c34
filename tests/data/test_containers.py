"""The same table gives the same model, whatever holds it."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from clearwood import DecisionTreeClassifier, DecisionTreeRegressor, export_text

RANDOM = np.random.default_rng(0)
NUMBERS = RANDOM.integers(0, 9, (80, 3)).astype(float)
Y = RANDOM.normal(size=80)
MIXED = pd.DataFrame(
    {
        "size": np.where(RANDOM.random(80) < 0.2, np.nan, NUMBERS[:, 0]),
        "count": NUMBERS[:, 1].astype(int),
        "city": RANDOM.choice(np.array(["Oslo", "Lima", "Åre", "", None]), 80),
    }
)


def text_of(X, y=Y, **parameters):
    tree = DecisionTreeRegressor(**parameters).fit(X, y)
    return export_text(tree, feature_names=list("abc"), max_depth=None)


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def rows_of(frame):
    return frame.astype(object).where(frame.notna(), None).to_numpy().tolist()


def in_chunks(frame):
    return pa.concat_tables([pa.table(frame[:30]), pa.table(frame[30:])])


ARRAYS = {
    "Fortran": np.asfortranarray,
    "strided": lambda X: X.repeat(2, 0).repeat(2, 1)[::2, ::2],
    "backwards": lambda X: X[::-1].copy()[::-1],
    "read-only": read_only,
    "masked": np.ma.masked_invalid,
    "list": np.ndarray.tolist,
    "tuples": lambda X: tuple(map(tuple, X)),
    "pandas": pd.DataFrame,
    "sparse pandas": lambda X: pd.DataFrame(X).astype(pd.SparseDtype(float, 0)),
    "polars": pl.DataFrame,
    "CSR": sparse.csr_array,
    "CSC matrix": sparse.csc_matrix,
    "COO": sparse.coo_array,
    "LIL": sparse.lil_array,
} | {
    dtype: lambda X, dtype=dtype: X.astype(dtype)
    for dtype in ("f2", "f4", ">f8", "longdouble", "i1", "i8", "u8", "O", "U", "S", "T")
}
TABLES = {
    "pandas": lambda frame: frame,
    "pandas objects": lambda frame: frame.astype(object),
    "pandas nullable": lambda frame: frame.convert_dtypes(),
    "pandas on Arrow": lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
    "pandas category": lambda frame: frame.astype({"city": "category"}),
    "pandas with an index": lambda frame: frame.set_axis([7] * len(frame)),
    "polars": pl.from_pandas,
    "polars NaN": lambda frame: pl.from_pandas(frame).with_columns(
        pl.col("size").fill_null(np.nan)
    ),
    "polars category": lambda frame: pl.from_pandas(frame).cast({"city": pl.Categorical}),
    "Arrow": pa.table,
    "Arrow chunks": in_chunks,
    "Arrow dictionary": lambda frame: in_chunks(frame.astype({"city": "category"})),
    "record batch": pa.record_batch,
    "rows": rows_of,
    "object array": lambda frame: frame.to_numpy(object),
}


@pytest.mark.parametrize("form", ARRAYS)
def test_every_form_of_a_matrix_gives_the_same_tree_and_predictions(form):
    X = ARRAYS[form](NUMBERS)
    assert text_of(X) == text_of(NUMBERS)
    tree = DecisionTreeRegressor().fit(X, Y)
    assert_array_equal(tree.predict(X), DecisionTreeRegressor().fit(NUMBERS, Y).predict(NUMBERS))


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize("form", TABLES)
def test_every_form_of_a_table_gives_the_same_tree_and_predictions(form):
    X, tree = TABLES[form](MIXED), DecisionTreeRegressor().fit(MIXED, Y)
    assert text_of(X) == text_of(MIXED)
    assert_array_equal(tree.predict(X), tree.predict(MIXED))


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize("form", TABLES)
def test_a_single_sample_with_missing_values_is_predicted_as_in_its_table(form):
    row = np.flatnonzero(MIXED["size"].isna() & MIXED["city"].isna())[:1]
    tree = DecisionTreeRegressor().fit(MIXED, Y)
    lone = TABLES[form](MIXED.iloc[row].reset_index(drop=True))
    assert tree.predict(lone) == tree.predict(MIXED)[row]


def test_an_array_of_text_has_numbers_where_its_text_spells_them():
    whole = MIXED.fillna({"size": 0, "city": "Rome"})
    assert text_of(whole.to_numpy().astype(str)) == text_of(whole)


@pytest.mark.parametrize("X", [np.where(NUMBERS == 3, np.nan, NUMBERS), MIXED.to_numpy(object)])
def test_masked_cells_are_missing(X):
    missing = pd.isna(X)
    assert text_of(np.ma.array(np.where(missing, 99, X), mask=missing)) == text_of(X)


def test_fitting_leaves_the_input_as_it_was():
    X = sparse.csr_array(([1.0, 2.0, 3.0], [1, 0, 0], [0, 3, 3]), shape=(2, 2))
    y, weights = read_only(Y[:2]), read_only(np.ones(2))
    DecisionTreeRegressor().fit(X, y, weights)
    assert (X.data.tolist(), X.indices.tolist()) == ([1, 2, 3], [1, 0, 0])


COLUMNS = {
    "list": list,
    "tuple": tuple,
    "objects": lambda y: np.array(y, object),
    "Series": lambda y: pd.Series(y, index=range(len(y), 0, -1)),
    "categorical": lambda y: pd.Series(y, dtype="category"),
    "nullable": lambda y: pd.Series(y).convert_dtypes(),
    "on Arrow": lambda y: pd.Series(y).convert_dtypes(dtype_backend="pyarrow"),
    "one-column frame": lambda y: pd.DataFrame({"y": y}),
    "polars": pl.Series,
    "polars frame": lambda y: pl.DataFrame({"y": y}),
    "Arrow": pa.array,
    "Arrow chunks": lambda y: pa.chunked_array([y[:2], y[2:]]),
    "Arrow dictionary": lambda y: pa.array(y).dictionary_encode(),
    "Arrow table": lambda y: pa.table({"y": y}),
}
ROWS = [[0], [1], [2], [3]]


@pytest.mark.parametrize("form", COLUMNS)
@pytest.mark.parametrize("labels", [["b", "a"], [7, -1], [True, False], [2.0, 1.0]])
def test_every_form_of_y_gives_its_own_labels_back(form, labels):
    y = labels * 2
    tree = DecisionTreeClassifier().fit(ROWS, COLUMNS[form](y))
    assert tree.classes_.tolist() == sorted(labels)
    assert tree.predict(ROWS).tolist() == y
    assert isinstance(tree.predict(ROWS).tolist()[0], bool) == isinstance(y[0], bool)


@pytest.mark.parametrize("form", COLUMNS)
def test_every_form_of_y_gives_its_own_numbers_back(form):
    y = [0.5, 2.0, -1.0, 8.0]
    assert DecisionTreeRegressor().fit(ROWS, COLUMNS[form](y)).predict(ROWS).tolist() == y


@pytest.mark.parametrize("form", COLUMNS)
@pytest.mark.parametrize("labels", [["b", "a"], [7, -1], [True, False]])
def test_a_missing_value_in_any_form_of_y_is_refused_by_row(form, labels):
    with pytest.raises(ValueError, match=r"missing value in 1 row.*first in row 2"):
        DecisionTreeClassifier().fit(ROWS, COLUMNS[form]([*labels, None, labels[0]]))


@pytest.mark.parametrize("form", ["list", "Series", "nullable", "polars", "Arrow chunks"])
def test_every_form_of_weights_counts(form):
    tree = DecisionTreeRegressor().fit([[0]] * 4, [0, 0, 0, 8], COLUMNS[form]([1, 1, 1, 5]))
    assert tree.predict([[0]]) == 5


def test_enough_bins_give_the_exact_tree():
    assert text_of(MIXED, max_bins=10) == text_of(MIXED)


@pytest.mark.usefixtures("kept_sparse")
@pytest.mark.parametrize("max_bins", [2, 4, 16])
def test_few_bins_limit_the_thresholds_alike_for_dense_and_sparse(max_bins):
    random = np.random.default_rng(1)
    X = random.normal(size=(80, 3)) * (random.random((80, 3)) < 0.6)
    assert text_of(sparse.csr_array(X), max_bins=max_bins) == text_of(X, max_bins=max_bins)
    assert DecisionTreeRegressor(max_bins=max_bins).fit(X[:, :1], Y).get_n_leaves() <= max_bins
