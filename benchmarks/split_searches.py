"""What each split search gains alone: the time of a fit without it, over the time with it.

A search is switched off by the constant that says when it runs. Kernels read their constants when
they are compiled, so each such fit has a process and a cache of its own.
"""

import json
import os
import subprocess
import sys
import tempfile
from argparse import Namespace
from unittest.mock import patch

import numpy as np
from measuring import fastest_when_warm
from sklearn.datasets import make_classification, make_friedman1
from tables import print_header, print_row

from clearwood import RandomForestClassifier, RandomForestRegressor

NEVER = 1 << 30
# Samples, features and trees.
SHAPES = {"tall": (20_000, 20, 10), "wide": (500, 400, 50)}
ALWAYS_SORT = {
    "split.numeric.EXACT_BINS_PER_ROW": 0,
    "split.numeric.ROWS_PER_REPLICATED_KEY": NEVER,
    "split.numeric.MAX_SORTED_ROWS": NEVER,
}
# For each search: a job that uses it, and the constants under `clearwood.growing` that stop it.
SEARCHES = {
    "pairwise": ("regression", {"split.dense.MAX_PAIRED_ROWS": 0}),
    "exact histogram": ("regression on 11 values", ALWAYS_SORT),
    "coarse histogram": ("regression", {"split.numeric.MAX_SORTED_ROWS": NEVER}),
    "presort": ("regression with all features", {"split.presort.MAX_ROWS": 0}),
    "integer Gini": ("five classes", {"grower_factory.MAX_CLASSES": 0}),
    "small-node batch": ("five classes", {"split.integer_gini.splitter.MAX_ROWS": 0}),
}


def seconds_to_fit(job: str, n_samples: int, n_features: int, n_trees: int) -> float:
    """Time one job on one thread."""
    if job == "five classes":
        X, y = make_classification(
            n_samples, n_features, n_informative=8, n_classes=5, random_state=0
        )
        forest = RandomForestClassifier(n_trees, random_state=0, n_jobs=1)
    else:
        X, y = make_friedman1(n_samples, n_features, noise=1.0, random_state=0)
        X = np.round(X, 1) if job == "regression on 11 values" else X
        share = 1.0 if job == "regression with all features" else 1 / 3
        forest = RandomForestRegressor(n_trees, max_features=share, random_state=0, n_jobs=1)
    return fastest_when_warm(lambda: forest.fit(X, y), repeats=7)


def seconds_by_shape(job: str) -> list[float]:
    """Time a job on each of the shapes."""
    return [seconds_to_fit(job, *shape) for shape in SHAPES.values()]


def seconds_without(search: str) -> list[float]:
    """Time a search's job without it, in a process that compiles for itself."""
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"NUMBA_CACHE_DIR": folder}
        return json.loads(
            subprocess.check_output([sys.executable, __file__, search], env=environment)
        )


def run(settings: Namespace) -> None:
    """Time each search's job with it and without it."""
    print_header("Split searches: time without, over time with", "search", "job", *SHAPES)
    for name, (job, _) in SEARCHES.items():
        if not settings.only or name in settings.only:
            gains = np.divide(seconds_without(name), seconds_by_shape(job))
            print_row(name, job, *(f"{gain:.2f}" for gain in gains))


if __name__ == "__main__":
    job, constants = SEARCHES[sys.argv[1]]
    for name, value in constants.items():
        patch(f"clearwood.growing.{name}", value).start()
    print(json.dumps(seconds_by_shape(job)))
