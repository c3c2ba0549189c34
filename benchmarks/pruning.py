"""Ten-fold pruning beside R's rpart, with rpart's limits on node sizes and no surrogates."""

import shutil
import subprocess
import tempfile
from argparse import Namespace
from functools import partial
from pathlib import Path

from data_sets import DataSet, from_arrays, in_folder, load
from measuring import fastest
from sklearn.datasets import make_friedman1
from tables import print_header, print_row

import clearwood

CPS = (0.0, 0.001, 0.01)

RPART = """
arguments <- commandArgs(TRUE)
rows <- read.csv(arguments[1], stringsAsFactors = TRUE, na.strings = "")
control <- rpart::rpart.control(
    cp = as.numeric(arguments[3]), xval = 10, maxsurrogate = 0, maxcompete = 0)
fit <- function() rpart::rpart(target ~ ., rows, method = arguments[2], control = control)
cat(min(replicate(2, system.time(fit())[["elapsed"]])))
"""


def regression() -> DataSet:
    return from_arrays(*make_friedman1(50_000, 20, noise=1.0, random_state=0), has_classes=False)


def rpart_seconds(data: DataSet, cp: float) -> float:
    with tempfile.TemporaryDirectory() as folder:
        table, script = Path(folder, "rows.csv"), Path(folder, "time.R")
        data.frame.assign(target=data.target).to_csv(table, index=False)
        script.write_text(RPART)
        command = ["Rscript", script, table, "class" if data.has_classes else "anova", str(cp)]
        return float(subprocess.run(command, capture_output=True, check=True).stdout)


def run(settings: Namespace) -> None:
    """Time the generated regression and the chosen files."""
    if not shutil.which("Rscript"):
        print("Skipping pruning: it needs R with rpart.")
        return
    title = f"Ten-fold pruning on {settings.threads} threads (rpart uses one)"
    print_header(title, "set", "cp", "our seconds", "rpart's", "our speed ratio")
    for name, data in load({"regression": regression} | in_folder(settings.data), settings.only):
        for cp in CPS:
            shared = {"min_samples_split": 20, "min_samples_leaf": 7, "n_jobs": settings.threads}
            if data.has_classes:
                tree = clearwood.DecisionTreeClassifierCV(cp=cp, risk="error", **shared)
            else:
                tree = clearwood.DecisionTreeRegressorCV(cp=cp, **shared)
            fit = partial(tree.fit, data.frame, data.target)
            fit()
            ours, theirs = fastest(fit, settings.repeats), rpart_seconds(data, cp)
            print_row(name, cp, f"{ours:.3f}", f"{theirs:.3f}", f"{theirs / ours:.1f}x")
