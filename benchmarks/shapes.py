"""Forests on generated tables of awkward shapes, beside the peers."""

from argparse import Namespace
from functools import partial

import numpy as np
from contenders import OURS, installed
from data_sets import DataSet, from_arrays, load
from forests import COLUMNS, compare, print_prediction
from sklearn.datasets import load_iris, make_blobs, make_classification
from tables import print_header

SHALLOW = 6


def classes(n_rows: int, width: int, **options: object) -> DataSet:
    informative = min(max(width // 2, 2), 20)
    X, y = make_classification(
        n_rows, width, n_informative=informative, n_redundant=0, random_state=1, **options
    )
    return from_arrays(X, y, has_classes=True)


def in_order() -> DataSet:
    """Every column drifts upwards with the row's number, as in a log."""
    random = np.random.default_rng(1)
    X = np.cumsum(random.exponential(size=(100_000, 10)), axis=0)
    waves = np.sin(X[:, 0] / 500) + np.sin(X[:, 1] / 37)
    return from_arrays(X, waves + random.normal(size=len(X)) > 0, has_classes=True)


def few_valued() -> DataSet:
    frame, target, _ = classes(100_000, 30)
    return DataSet((frame / 2).round().clip(-2, 2), target, has_classes=True)


SHAPES = {
    "iris": lambda: from_arrays(*load_iris(return_X_y=True), has_classes=True),
    "narrow": partial(classes, 100_000, 2),
    "wide": partial(classes, 1000, 20_000),
    "many_classes": lambda: from_arrays(
        *make_blobs(10_000, 16, centers=1000, cluster_std=4, random_state=1), has_classes=True
    ),
    "rare": partial(classes, 200_000, 20, weights=[0.998], flip_y=0),
    "in_order": in_order,
    "few_valued": few_valued,
    "shallow": partial(classes, 200_000, 20),
    "long": partial(classes, 5_000_000, 10),
}


def run(settings: Namespace) -> None:
    """pyfru is left out, since it has no limit on depth."""
    peers = installed([peer for peer in settings.peers if peer != "pyfru"])
    print_header(f"Forest fit on {settings.threads} threads", *COLUMNS)
    results = {}
    for name, data in load(SHAPES, settings.only):
        depth = SHALLOW if name == "shallow" else None
        results[name] = compare(name, data, [OURS, *peers], settings, max_depth=depth)
    print_prediction(results, peers)
