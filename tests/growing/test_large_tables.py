"""Sizes at which pure Python is too slow, beside a plain NumPy search at some of the nodes."""

import numpy as np
import pytest

from clearwood import DecisionTreeClassifier, DecisionTreeRegressor, RandomForestRegressor

ROWS = 140_000


@pytest.fixture(scope="module")
def table():
    """Codes of one, two and three bytes, and enough of them for the row-major copy."""
    random = np.random.default_rng(0)
    X = random.normal(size=(ROWS, 26))
    X[:, 0], X[:, 1], X[:, 2] = X[:, 0] > 1, X[:, 1].round(), X[:, 2].round(2)
    X[:, 3] = np.maximum(X[:, 3], 0.5)
    X[:, 4] = 1e9 + X[:, 4] * 1e-3
    signal = X[:, 0] + X[:, 1] * X[:, 2] + X[:, 3] + np.sin(9 * X[:, 5]) + (X[:, 4] > 1e9)
    return X, signal + random.standard_t(3, ROWS)


def greatest_gain(X, targets, weights):
    centred = (targets - np.average(targets, axis=0, weights=weights)) * weights[:, None]
    gains = []
    for values in X.T:
        order = np.argsort(values)
        left, sums = np.cumsum(weights[order])[:-1], np.cumsum(centred[order], axis=0)[:-1]
        gain = (sums**2).sum(axis=1) * (1 / left + 1 / (weights.sum() - left))
        gains.append(gain[np.diff(values[order]) > 0].max(initial=0))
    return max(gains)


def assert_best_splits(tree, X, targets, weights):
    nodes, leaves = tree.tree_, tree.apply(X)
    risks = nodes.impurity * nodes.weighted_n_node_samples
    branches = np.flatnonzero(nodes.children_left >= 0)
    by_size = branches[np.argsort(-nodes.n_node_samples[branches])]
    for node in by_size[np.geomspace(2, len(by_size), 40).astype(int) - 1]:
        last = node
        while nodes.children_right[last] >= 0:
            last = nodes.children_right[last]
        rows = np.flatnonzero((leaves >= node) & (leaves <= last) & (weights > 0))
        gain = risks[node] - risks[node + 1] - risks[nodes.children_right[node]]
        assert len(rows) == nodes.n_node_samples[node]
        assert gain == pytest.approx(greatest_gain(X[rows], targets[rows], weights[rows]), rel=1e-7)


@pytest.mark.parametrize("classes", [2, 5], ids=["two classes", "five classes"])
def test_a_classifier_takes_the_best_split_at_every_size_of_node(table, classes):
    X, signal = table
    y = np.digitize(signal, np.quantile(signal, np.linspace(0, 1, classes + 1)[1:-1] ** 0.3))
    assert_best_splits(DecisionTreeClassifier().fit(X, y), X, np.eye(classes)[y], np.ones(ROWS))


def test_a_forests_tree_takes_the_best_split_of_its_bootstrap_sample(table):
    X, y = table
    forest = RandomForestRegressor(1, random_state=0).fit(X, y)
    counts = np.bincount(forest.estimators_samples_[0], minlength=ROWS)
    assert_best_splits(forest.estimators_[0], X, y[:, None], counts * 1.0)


def test_exact_splits_follow_an_oscillation_that_bins_erase():
    random = np.random.default_rng(0)
    X = random.random((40_000, 1))
    y = np.sin(1000 * np.pi * X[:, 0]) + 0.1 * random.normal(size=len(X))
    exact, binned = (
        DecisionTreeRegressor(max_bins=bins).fit(X[::2], y[::2]) for bins in (None, 256)
    )
    assert exact.score(X[1::2], y[1::2]) > 0.9
    assert binned.score(X[1::2], y[1::2]) < 0.1
