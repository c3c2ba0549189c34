"""Data that float32 holds exactly, and one estimator from each library fitted to it."""

import numpy as np
from scipy.sparse import csr_array
from sklearn import ensemble, tree

import clearwood

random = np.random.default_rng(0)
X = random.normal(size=(600, 4)).astype(np.float32).astype(np.float64)
NUMBERS = X[:, 0] - X[:, 1] + np.sin(2 * X[:, 2]) + random.normal(size=len(X)) / 2
CLASSES = np.digitize(NUMBERS + random.normal(size=len(X)), [-0.3, 1])
COUNTS = np.exp(NUMBERS / 2)
WEIGHTS = random.uniform(0.5, 2, len(X))
X_GAPS = np.where(random.random(X.shape) < 0.15, np.nan, X)
X_SPARSE = csr_array(np.where(random.random(X.shape) < 0.5, 0, X))


def their_class(name):
    return getattr(tree if name.startswith("Decision") else ensemble, name)


def fit_both(name, table, y, weights=None, **parameters):
    """Return ours, then scikit-learn's."""
    classes = getattr(clearwood, name), their_class(name)
    parameters = {"random_state": 0} | parameters
    return [kind(**parameters).fit(table, y, sample_weight=weights) for kind in classes]


def depth_first(structure, node=0):
    """List a `tree_`'s nodes in the order in which clearwood numbers them."""
    children = structure.children_left[node], structure.children_right[node]
    below = [depth_first(structure, child) for child in children if child >= 0]
    return np.concatenate([[node], *below])
