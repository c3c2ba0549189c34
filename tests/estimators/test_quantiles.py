import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

from clearwood import QuantileForestRegressor, RandomForestRegressor

LEVELS = [0.9, 0.0, 0.05, 0.5, 0.25, 1.0]


def table(rows, seed=0):
    """The noise is skewed, and grows with the second column."""
    random = np.random.default_rng(seed)
    X = random.random((rows, 3))
    return X, 4 * X[:, 0] + (0.1 + X[:, 1]) * random.exponential(size=rows)


def neighbour_weights(training_leaves, leaves, weights):
    """Meinshausen's definition, for one row."""
    together = (training_leaves == leaves) * weights[:, None]
    together = together[:, together.any(axis=0)]
    return (together / together.sum(axis=0)).mean(axis=1)


def naive_quantiles(forest, X, y, weights, rows, levels):
    training_leaves, found = forest.apply(X), []
    for leaves in forest.apply(rows):
        shares = neighbour_weights(training_leaves, leaves, weights)
        near = np.flatnonzero(shares)[np.argsort(y[shares > 0])]
        found.append(y[near][np.searchsorted(np.cumsum(shares[near]), np.subtract(levels, 1e-9))])
    return np.array(found)


def covered(bounds, y):
    return (bounds[:, 0] <= y) & (y <= bounds[:, 1])


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("decimals", [0, 9])
@pytest.mark.parametrize(
    ("rows", "options"),
    [
        (200, {"n_estimators": 35}),
        (200, {"min_samples_leaf": 1, "bootstrap": False}),
        (5000, {"min_samples_leaf": 20, "max_samples": 500}),
        (5000, {"max_depth": 1}),
    ],
)
def test_quantiles_are_those_of_meinshausens_weights(rows, options, decimals, weighted):
    (X, y), new = table(rows), table(25, seed=1)[0]
    y = y.round(decimals)
    weights = np.random.default_rng(2).integers(0, 4, rows) * 0.3 if weighted else np.ones(rows)
    forest = QuantileForestRegressor(**{"n_estimators": 4, "random_state": 0} | options)
    forest.fit(X, y, weights if weighted else None)._check_kept()
    expected = naive_quantiles(forest, X, y, weights, new, LEVELS)
    assert np.array_equal(forest.predict_quantiles(new, LEVELS), expected)


def test_conformity_scores_come_from_the_other_samples_in_the_trees_that_left_a_sample_out():
    X, y = table(120)
    y, weights = y.round(1), np.random.default_rng(0).uniform(0.5, 2, 120)
    forest = QuantileForestRegressor(6, random_state=0).fit(X, y, weights)
    leaves, expected = forest.apply(X), []
    for row in range(120):
        if trees := [t for t, drawn in enumerate(forest.estimators_samples_) if row not in drawn]:
            others = np.where(np.arange(120) == row, 0, weights)
            shares = neighbour_weights(leaves[:, trees], leaves[row, trees], others)
            depth = min(shares[y <= y[row]].sum(), shares[y >= y[row]].sum())
            expected.append(depth or -np.abs(y[shares > 0] - y[row]).min())
    assert np.allclose(forest._kept["depths"], sorted(expected))


@pytest.mark.parametrize("cap", [np.inf, 4.0])
def test_intervals_cover_what_they_promise_and_widen_with_the_noise(cap):
    (X, y), (new, truth) = table(4000), table(6000, seed=1)
    forest = QuantileForestRegressor(random_state=0).fit(X, np.minimum(y, cap))
    inner = forest.predict_quantiles(new, [0.5, 0.5])
    for coverage, slack in [(0.5, 0.03), (0.9, 0.02), (0.998, 0.002)]:
        bounds = forest.predict_interval(new, coverage)
        assert covered(bounds, np.minimum(truth, cap)).mean() == pytest.approx(coverage, abs=slack)
        assert covered(bounds, inner.T[0]).all()
        assert covered(bounds, inner.T[1]).all()
        inner = bounds
    widths = np.ptp(forest.predict_interval(new), axis=1)
    assert widths[new[:, 1] > 0.8].mean() > 2 * widths[new[:, 1] < 0.2].mean()


def test_the_mean_is_a_random_forests_and_only_this_forest_keeps_targets():
    X, y = table(100)
    forest = QuantileForestRegressor(5, random_state=0).fit(X, y)
    plain = RandomForestRegressor(**forest.get_params()).fit(X, y)
    assert np.array_equal(forest.predict(X), plain.predict(X))
    middle = np.sort(y)[50:52].tobytes()
    assert middle in pickle.dumps(forest)
    assert middle not in pickle.dumps(plain)


def test_threads_warm_starts_sparse_input_and_pickling_change_nothing():
    X, y = table(1500)
    expected = QuantileForestRegressor(40, random_state=0, n_jobs=1).fit(X, y).predict_interval(X)
    forest = QuantileForestRegressor(7, random_state=0, n_jobs=3, warm_start=True).fit(X, y)
    forest = pickle.loads(pickle.dumps(forest.set_params(n_estimators=40).fit(X, y)))
    assert np.array_equal(forest.predict_interval(csr_array(X)), expected)
    assert np.array_equal(forest.predict_interval(X[:1]), expected[:1])
    with pytest.raises(ValueError, match="warm_start needs the X and y"):
        forest.set_params(n_estimators=41).fit(X, -y)


def test_new_weights_in_a_warm_start_may_empty_earlier_leaves():
    X, y = table(200)
    weights = (X[:, 0] < 0.5) * 1.0
    forest = QuantileForestRegressor(3, random_state=0, warm_start=True).fit(X, y)
    forest.set_params(n_estimators=5).fit(X, y, weights)._check_kept()
    expected = naive_quantiles(forest, X, y, weights, X, LEVELS)
    assert np.array_equal(forest.predict_quantiles(X, LEVELS), expected)


def test_categories_missing_values_and_unseen_labels_have_quantiles():
    X = pd.DataFrame({"town": ["a", "b", None] * 20 + ["a"]})
    y = np.append(np.tile([0, 100, 200], 20) + np.repeat(np.arange(20), 3), 20)
    forest = QuantileForestRegressor(5, bootstrap=False).fit(X, y)
    found = forest.predict_quantiles(pd.DataFrame({"town": ["a", "b", None, "new"]}), [0, 1])
    assert found[:3].tolist() == [[0, 20], [100, 119], [200, 219]]
    assert found[3].tolist() in found[:3].tolist()


def test_edited_trees_predict_means_but_refuse_quantiles():
    X, y = table(50)
    forest = QuantileForestRegressor(4, random_state=0).fit(X, y)
    assert len(forest.estimators_) == 4
    assert forest.predict_quantiles(X, 0.5).shape == (50, 1)
    del forest.estimators_[1:]
    assert np.array_equal(forest.predict(X), forest[0].predict(X))
    for refusing in (forest, pickle.loads(pickle.dumps(forest))):
        with pytest.raises(ValueError, match="edited"):
            refusing.predict_quantiles(X, 0.5)
    assert forest.fit(X, y).predict_interval(X).shape == (50, 2)


def test_predicting_does_not_hold_a_leaf_for_every_sample_and_tree():
    forest, new = QuantileForestRegressor(200, n_jobs=1).fit(*table(20)), table(30_000)[0]
    forest.predict_interval(new[:1])
    tracemalloc.start()
    forest.predict_interval(new)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * len(new) * len(forest)


def test_too_few_samples_for_a_coverage_give_the_whole_range():
    X, y = table(12)
    with pytest.warns(UserWarning, match="too few"):
        bounds = QuantileForestRegressor(random_state=0).fit(X, y).predict_interval(X, 0.99)
    assert (bounds == [y.min(), y.max()]).all()


def test_a_constant_target_and_a_single_sample_have_one_value():
    X = table(30)[0]
    assert (QuantileForestRegressor().fit(X, [7] * 30).predict_interval(X) == 7).all()
    assert (QuantileForestRegressor().fit(X[:1], [7]).predict_quantiles(X, LEVELS) == 7).all()


def test_invalid_arguments_are_named():
    X, y = table(30)
    forest = QuantileForestRegressor(3, bootstrap=False).fit(X, y)
    for quantiles in ([5, 95], [np.nan], [], [[0.5]], "median", None):
        with pytest.raises(ValueError, match="quantiles must"):
            forest.predict_quantiles(X, quantiles)
    for coverage in (90, 1, 0, np.nan, [0.9]):
        with pytest.raises(ValueError, match="coverage must"):
            forest.predict_interval(X, coverage)
    with pytest.raises(ValueError, match="bootstrap=True"):
        forest.predict_interval(X)
    with pytest.raises(ValueError, match="one target"):
        forest.fit(X, X)


@pytest.mark.parametrize(
    "damage",
    [
        lambda array: array[:-1],
        lambda array: array[::-1],
        lambda array: array[None],
        lambda array: array.astype(np.float16),
        lambda array: array[:0],
    ],
)
def test_damaged_arrays_are_refused(damage):
    forest = QuantileForestRegressor(3, random_state=0).fit(*table(60))
    whole = forest._kept
    for name, array in whole.items():
        forest._kept = whole | {name: damage(array)}
        with pytest.raises(ValueError, match="damaged"):
            forest._check_kept()
