"""How long a new user waits, before and after the compiled code is cached."""

import os
import subprocess
import sys
import tempfile
from argparse import Namespace
from functools import partial
from pathlib import Path

from measuring import seconds
from tables import print_header, print_row

PENGUINS = Path(__file__).resolve().parent.parent / "examples" / "penguins.csv"
FIRST_TREE = """
from sklearn.datasets import load_iris
from clearwood import DecisionTreeClassifier

X, y = load_iris(return_X_y=True)
DecisionTreeClassifier().fit(X, y).predict(X)
"""
JOBS = {
    "tree": ["-c", FIRST_TREE],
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
    """Run each job twice, starting from an empty cache of its own."""
    print_header("First run: seconds for the whole process", "job", "empty cache", "cached")
    for name, arguments in JOBS.items():
        if settings.only and name not in settings.only:
            continue
        with tempfile.TemporaryDirectory() as folder:
            job = partial(run_python, arguments, folder)
            print_row(name, f"{seconds(job):.1f}", f"{seconds(job):.1f}")
