"""How long a new user waits, before and after the compiled code is cached."""

import os
import subprocess
import sys
import tempfile
from argparse import Namespace
from functools import partial

from data_sets import PENGUINS
from measuring import fastest, seconds
from tables import print_header, print_row

FIRST_TREE = """
from sklearn.datasets import load_iris
from clearwood import DecisionTreeClassifier

X, y = load_iris(return_X_y=True)
DecisionTreeClassifier().fit(X, y).predict(X)
"""
FIRST_FOREST = FIRST_TREE.replace("DecisionTree", "RandomForest")
JOBS = {
    "tree": ["-c", FIRST_TREE],
    "scikit-learn's tree": ["-c", FIRST_TREE.replace("clearwood", "sklearn.tree")],
    "forest": ["-c", FIRST_FOREST],
    "scikit-learn's forest": ["-c", FIRST_FOREST.replace("clearwood", "sklearn.ensemble")],
    "report": ["-m", "clearwood", "report", str(PENGUINS), "--target", "species"],
}


def run_python(arguments: list[str], folder: str) -> None:
    """Run a fresh interpreter that keeps its compiled code, and any output, in a folder."""
    process = subprocess.run(
        [sys.executable, *arguments],
        env=os.environ | {"NUMBA_CACHE_DIR": folder},
        cwd=folder,
        capture_output=True,
        text=True,
    )
    if process.returncode:
        sys.exit(f"The job failed, so it has no time:\n{process.stderr}")


def run(settings: Namespace) -> None:
    """Run each job with an empty cache of its own, and then again."""
    print_header("First run: seconds for the whole process", "job", "empty cache", "cached")
    for name, arguments in JOBS.items():
        if settings.only and name not in settings.only:
            continue
        with tempfile.TemporaryDirectory() as folder:
            job = partial(run_python, arguments, folder)
            print_row(name, f"{seconds(job):.1f}", f"{fastest(job, settings.repeats):.2f}")
