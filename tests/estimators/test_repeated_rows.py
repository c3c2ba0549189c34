"""Intervals cover what they promise, however often the training rows repeat."""

import pickle

import numpy as np
import pytest

import clearwood as cw
from clearwood.data.duplicates import find_copies
from clearwood.data.features import MatrixFeatures

N_ROWS = 1500
REPEATS = {
    "none": np.ones(N_ROWS, int),
    "twice": np.full(N_ROWS, 2),
    "ten times": np.full(N_ROWS, 10),
    "twenty times": np.full(N_ROWS, 20),
    "half of them": 1 + np.arange(N_ROWS) % 2,
    "one very often": np.append(2000, np.ones(N_ROWS - 1, int)),
}


def table(n_rows, random):
    X = random.normal(size=(n_rows, 4))
    return X, 2 * X[:, 0] + random.normal(size=n_rows)


def coverage(forest, X, y):
    low, high = forest.predict_interval(X, 0.9).T
    return ((low <= y) & (y <= high)).mean()


@pytest.mark.parametrize("repeats", REPEATS)
def test_a_90_percent_interval_covers_new_rows(repeats):
    random = np.random.default_rng(0)
    (X, y), new = table(N_ROWS, random), table(10_000, random)
    rows = random.permutation(np.repeat(np.arange(N_ROWS), REPEATS[repeats]))
    forest = cw.QuantileForestRegressor(random_state=0).fit(X[rows], y[rows])
    assert 0.88 <= coverage(forest, *new) <= 0.92


def test_copies_are_drawn_together_unless_they_have_no_weight():
    X, y = table(100, np.random.default_rng(0))
    weights = np.append(np.ones(200), np.zeros(100))
    forest = cw.QuantileForestRegressor(40, oob_score=True, random_state=0)
    forest.fit(np.tile(X, (3, 1)), np.tile(y, 3), weights)
    assert (forest.oob_prediction_[:100] == forest.oob_prediction_[100:200]).all()
    for rows in pickle.loads(pickle.dumps(forest)).estimators_samples_:
        first, second, third = np.bincount(rows, minlength=300).reshape(3, 100)
        assert (first == second).all()
        assert not third.any()


def test_rows_that_are_equal_by_chance_are_not_copies():
    random = np.random.default_rng(0)
    X = random.integers(0, 2, (3000, 3)).astype(float)
    y = random.binomial(3, 0.45 + 0.1 * X[:, 0]).astype(float)
    assert find_copies(MatrixFeatures(X), y, None, 1) is None


@pytest.mark.parametrize(
    ("n_items", "discounted"), [(4, 0), (60, 0), (400, 0), (4, 0.3), (60, 0.3)]
)
def test_a_price_list_is_predicted_as_by_a_plain_forest(n_items, discounted):
    random = np.random.default_rng(0)
    X = random.integers(n_items, size=(3000, 1))
    y = random.uniform(10, 500, n_items)[X[:, 0]] * np.where(
        random.random(3000) < discounted, 0.9, 1
    )
    forest = cw.QuantileForestRegressor(20, random_state=0).fit(X, y)
    plain = cw.RandomForestRegressor(20, min_samples_leaf=2, random_state=0).fit(X, y)
    assert (forest.predict(X) == plain.predict(X)).all()
    assert (np.ptp(forest.predict_interval(X), axis=1) <= y / 8).all()
