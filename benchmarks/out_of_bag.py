"""Fitting plus out-of-bag importance, beside R's ranger and pyfru."""

import shutil
import subprocess
import tempfile
from argparse import Namespace
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import data_sets
import numpy as np
import pandas as pd
from contenders import OURS, ArrowForest, make_forest
from measuring import fastest
from tables import print_header, print_row

import clearwood

USUAL_SETS = ["digits", "adult", "california_housing", "letter", "telco_churn"]

# Of two classes the score is the Brier score, as ours is. No node is too small to split, but ranger
# stops where all the columns that it drew are constant, and we draw others. So on a table of
# few-valued columns, such as adult, its trees are smaller and its importances differ.
RANGER = """
arguments <- commandArgs(TRUE)
rows <- read.csv(arguments[1])
counts <- as.integer(arguments[-1])
if (counts[1] > 0) rows$target <- factor(rows$target)
grow <- function() ranger::ranger(
    dependent.variable.name = "target", data = rows, probability = counts[1] == 2,
    num.trees = counts[2], mtry = counts[3], num.threads = counts[4], min.node.size = 1,
    importance = "permutation", verbose = FALSE, seed = 1)
cat(system.time(forest <- grow())[["elapsed"]], forest$variable.importance)
"""


def by_ranger(X: np.ndarray, y: np.ndarray, counts: list[int]) -> np.ndarray:
    """Give the seconds, and then each column's importance."""
    with tempfile.TemporaryDirectory() as folder:
        table, script = Path(folder, "rows.csv"), Path(folder, "time.R")
        pd.DataFrame(X).assign(target=y).to_csv(table, index=False)
        script.write_text(RANGER)
        command = ["Rscript", script, table, *map(str, counts)]
        return np.array(
            subprocess.run(command, capture_output=True, check=True).stdout.split(), float
        )


def compare(name: str, data: data_sets.Split, settings: Namespace) -> None:
    X, y, has_classes, trees = data.X_train, data.y_train, data.has_classes, settings.trees or 100
    tries, classes = int(X.shape[1] ** 0.5), len(set(y)) if has_classes else 0

    def fit_and_rank(scoring: str | None = None) -> object:
        forest = make_forest(OURS, has_classes, trees, settings.threads)
        return clearwood.oob_importance(
            forest.set_params(max_features=tries).fit(X, y), X, y, scoring
        )

    found = fit_and_rank("accuracy" if classes > 2 else None)
    fit_and_rank()
    own, cells = fastest(fit_and_rank, settings.repeats), ["not installed"] * 4
    if shutil.which("Rscript"):
        seconds, *theirs = by_ranger(X, y, [classes, trees, tries, settings.threads])
        # A column that moved no row in any of our trees has no standard error.
        moved = found.importances_error > 0
        gaps = abs(found.importances_mean - theirs)[moved]
        distances = gaps / (found.importances_error[moved] * 2**0.5)
        cells[0] = f"{seconds / own:.1f}x"
        cells[2:] = (
            f"{np.corrcoef(found.importances_mean, theirs)[0, 1]:.4f}",
            f"{distances.max():.1f}",
        )
    if find_spec("pyfru"):
        kind = type(make_forest("pyfru", has_classes, trees, settings.threads).forest)
        peer = kind(trees, tries, calculate_importance=True, seed=0, threads=settings.threads)
        job = partial(ArrowForest(peer, has_classes).fit, X, y)
        cells[1] = f"{fastest(job, settings.repeats) / own:.1f}x"
    print_row(name, f"{own:.3f}", *cells)


def run(settings: Namespace) -> None:
    """Every library tries the square root of the number of columns at a node."""
    agreement = ("correlation with ranger's", "largest gap, in standard errors")
    title = f"Fit and importance on {settings.threads} threads"
    print_header(title, "set", "our seconds", "ranger", "pyfru", *agreement)
    loaders = data_sets.built_in() | data_sets.in_folder(settings.data)
    for name, (frame, target, has_classes) in data_sets.load(loaders, settings.only or USUAL_SETS):
        data = data_sets.split(data_sets.integer_coded(frame), target, has_classes)
        data_sets.fill_missing(data)
        compare(name, data, settings)
