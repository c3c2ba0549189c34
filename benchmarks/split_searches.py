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
from importlib import import_module

import numpy as np
from measuring import fastest_when_warm
from sklearn.datasets import make_classification, make_friedman1
from tables import print_header, print_row

from clearwood import RandomForestClassifier, RandomForestRegressor

NEVER = 1 << 30
ROWS, FEATURES, TREES = 20_000, 20, 10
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


def seconds_to_fit(job: str, constants: dict[str, int]) -> float:
    """Set the constants in this process, and time one job on one thread."""
    for name, value in constants.items():
        module, constant = f"clearwood.growing.{name}".rsplit(".", 1)
        getattr(import_module(module), constant)
        setattr(import_module(module), constant, value)
    if job == "five classes":
        X, y = make_classification(ROWS, FEATURES, n_informative=8, n_classes=5, random_state=0)
        forest = RandomForestClassifier(TREES, random_state=0, n_jobs=1)
    else:
        X, y = make_friedman1(ROWS, FEATURES, noise=1.0, random_state=0)
        X = np.round(X, 1) if job == "regression on 11 values" else X
        share = 1.0 if job == "regression with all features" else 1 / 3
        forest = RandomForestRegressor(TREES, max_features=share, random_state=0, n_jobs=1)
    return fastest_when_warm(lambda: forest.fit(X, y), repeats=7)


def seconds_without(job: str, constants: dict[str, int]) -> float:
    """Time a job in a process that compiles for itself."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, __file__, job, json.dumps(constants)]
        return float(subprocess.check_output(command, env=os.environ | {"NUMBA_CACHE_DIR": folder}))


def run(settings: Namespace) -> None:
    """Time each search's job with it and without it."""
    print_header("Split searches: seconds to fit", "search", "job", "with", "without", "gain")
    for name, (job, constants) in SEARCHES.items():
        if not settings.only or name in settings.only:
            without, usual = seconds_without(job, constants), seconds_to_fit(job, {})
            print_row(name, job, f"{usual:.3f}", f"{without:.3f}", f"{without / usual:.2f}")


if __name__ == "__main__":
    print(seconds_to_fit(sys.argv[1], json.loads(sys.argv[2])))
