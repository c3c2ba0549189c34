"""Quantiles and 90% intervals beside quantile-forest, each with its own defaults."""

from argparse import Namespace
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec

import numpy as np
from data_sets import (
    DataSet,
    Split,
    fill_missing,
    from_arrays,
    in_folder,
    integer_coded,
    load,
    split,
    split_rows,
)
from measuring import WARM_UP_ROWS, fastest, timed
from sklearn.datasets import make_friedman1
from sklearn.metrics import mean_pinball_loss
from tables import print_header, print_row

import clearwood

LEVELS = [0.05, 0.25, 0.5, 0.75, 0.95]
USUAL_SETS = ["regression", "ames", "california_housing", "diamonds"]
# A small set is split again until this many rows were held out, or coverage would be noise.
FEWEST_HELD_OUT = 2500
MOST_SPLITS = 10


def regression() -> DataSet:
    return from_arrays(*make_friedman1(10_000, 10, noise=1.0, random_state=0), has_classes=False)


def ours(data: Split, shared: dict) -> tuple[np.ndarray, np.ndarray]:
    forest = clearwood.QuantileForestRegressor(**shared).fit(data.X_train, data.y_train)
    return forest.predict_quantiles(data.X_test, LEVELS), forest.predict_interval(data.X_test)


def theirs(data: Split, shared: dict) -> tuple[np.ndarray, np.ndarray]:
    from quantile_forest import RandomForestQuantileRegressor

    forest = RandomForestQuantileRegressor(**shared).fit(data.X_train, data.y_train)
    quantiles = forest.predict(data.X_test, LEVELS)
    return quantiles, quantiles[:, [0, -1]]


def measured(job: Callable[[], tuple[np.ndarray, np.ndarray]], truth: np.ndarray) -> list[float]:
    """Return the coverage, the mean width, the mean pinball loss of the levels, and the seconds."""
    elapsed, (quantiles, bounds) = timed(job)
    losses = [
        mean_pinball_loss(truth, predicted, alpha=level)
        for level, predicted in zip(LEVELS, quantiles.T, strict=True)
    ]
    covered = (bounds[:, 0] <= truth) & (truth <= bounds[:, 1])
    return [covered.mean(), np.ptp(bounds, axis=1).mean(), np.mean(losses), elapsed]


def splits_of(data: DataSet, seed: int) -> tuple[Split, Split]:
    """Split the table as it comes, and with codes and filled gaps as the peer needs it."""
    train, test = split_rows(len(data.target), seed)
    frame, coded, y = data.frame, integer_coded(data.frame), data.target
    filled = Split(coded[train], y[train], coded[test], y[test], False)
    fill_missing(filled)
    return Split(frame.iloc[train], y[train], frame.iloc[test], y[test], False), filled


def run(settings: Namespace) -> None:
    """Measure the generated regression and the chosen files."""
    if not find_spec("quantile_forest"):
        print("Skipping intervals: it needs quantile-forest.")
        return
    shared = {"n_estimators": settings.trees or 100, "n_jobs": settings.threads, "random_state": 0}
    title = f"90% intervals, {shared['n_estimators']} trees on {settings.threads} threads"
    figures = ("coverage", "width", "pinball loss", "fit + predict, seconds")
    print_header(f"{title}: ours / quantile-forest's", "set", *figures, "our speed ratio")
    ours(split(*make_friedman1(WARM_UP_ROWS, random_state=0), False), shared)
    loaders = {"regression": regression} | in_folder(settings.data)
    for name, data in load(loaders, settings.only or USUAL_SETS):
        if data.has_classes:
            continue
        n_held_out = len(split_rows(len(data.target))[1])
        scores = []
        for seed in range(min(-(-FEWEST_HELD_OUT // n_held_out), MOST_SPLITS)):
            own, filled = splits_of(data, seed)
            jobs = partial(ours, own, shared), partial(theirs, filled, shared)
            scores.append([measured(job, own.y_test) for job in jobs])
        coverages, widths, losses, _ = np.mean(scores, axis=0).T
        firsts = np.array(scores[-1])[:, -1]
        times = [fastest(job, settings.repeats, t) for job, t in zip(jobs, firsts, strict=True)]
        columns = (coverages, ".1%"), (widths, ",.5g"), (losses, ",.4g"), (times, ".2f")
        cells = [" / ".join(format(one, style) for one in pair) for pair, style in columns]
        print_row(name, *cells, f"{times[1] / times[0]:.1f}x")
