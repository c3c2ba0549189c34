"""Interleaved traversal, partitioning and the fast path for small inputs give one answer."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn import ensemble

from clearwood import RandomForestClassifier, RandomForestRegressor, from_sklearn
from clearwood.data.small_inputs import read_few_rows
from clearwood.model.prediction import batch_traversal as blocks


@pytest.mark.parametrize("missing", [False, True])
@pytest.mark.parametrize("width", [5, 60])
@pytest.mark.parametrize("n_rows", [1, 3, 100, 300, 5000])
def test_any_number_of_samples_reaches_scikit_learns_leaves(n_rows, width, missing, monkeypatch):
    monkeypatch.setattr(blocks, "MIN_SORTED_NODES", 0)
    random = np.random.default_rng(0)
    X = random.normal(size=(n_rows + 200, width)).astype(np.float32)
    X[random.random(X.shape) < 0.1 * missing] = np.nan
    theirs = ensemble.RandomForestRegressor(12, max_features=2, random_state=0)
    ours = from_sklearn(theirs.fit(X[:200], random.normal(size=200)))
    assert np.array_equal(ours.apply(X[200:]), theirs.apply(X[200:]))
    np.testing.assert_allclose(ours.predict(X[200:]), theirs.predict(X[200:]), atol=1e-12)


@pytest.fixture(scope="module")
def shop():
    random, n = np.random.default_rng(0), 4000
    X = pd.DataFrame(
        {
            "price": np.where(random.random(n) < 0.2, np.nan, random.normal(size=n)),
            "count": random.integers(9, size=n).astype(np.int32),
            "town": np.char.add("t", random.integers(80, size=n).astype(str)),
            "size": pd.Categorical(random.choice(["S", "M", None], n), ["S", "M"], ordered=True),
            "floor": pd.Categorical(random.choice([3, 7, 9], n)),
            "member": random.random(n) < 0.5,
        }
    )
    forest = RandomForestClassifier(12, random_state=0, n_jobs=1)
    return X, forest.fit(X, random.integers(3, size=n))


@pytest.mark.parametrize("container", [pd.DataFrame, pl.from_pandas, pa.table])
@pytest.mark.parametrize("n_rows", [1, 4, 30])
def test_a_few_rows_get_the_same_bytes_that_they_get_among_many(shop, container, n_rows):
    X, forest = shop
    expected = forest.predict_proba(X)
    for first in range(0, 120, n_rows):
        rows = container(X.iloc[first : first + n_rows].reset_index(drop=True))
        assert read_few_rows(rows, forest._model.schema) is not None
        assert np.array_equal(forest.predict_proba(rows), expected[first : first + n_rows])


def test_an_unusual_row_is_read_or_refused_by_the_general_path(shop):
    X, forest = shop
    unseen = X.assign(town="elsewhere")
    assert np.array_equal(forest.predict_proba(unseen[:1]), forest.predict_proba(unseen)[:1])
    for bad, message in [
        (X.assign(price=np.inf), "infinity"),
        (X.assign(price="dear"), "had numbers"),
        (X.assign(price=pd.Timestamp("2020-01-01")), "now dates"),
        (X[X.columns[::-1]], "same order"),
    ]:
        with pytest.raises(ValueError, match=message):
            forest.predict(bad[:1])


@pytest.mark.parametrize("container", [np.array, list])
def test_a_row_of_numbers_is_still_checked(container):
    forest = RandomForestRegressor(2).fit([[0, 1], [1, 0]], [0, 1])
    for bad, message in [([[np.inf, -np.inf]], "infinity"), ([[1, 2, 3]], "3 features")]:
        with pytest.raises(ValueError, match=message):
            forest.predict(container(bad))
    assert forest.predict(container([[1e308, 1e308]])).shape == (1,)
